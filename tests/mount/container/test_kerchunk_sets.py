"""Kerchunk sets as people write them, in JSON and in Parquet, and what is wrong with some."""

import base64
import gzip
import json
import shutil

import numcodecs
import numpy as np
import pytest

from support.mounts import refusal
from support.readers import assert_same, assert_unreadable, read
from support.references import documents, set_for, steps_in, write_json, write_parquet
from support.stores import BYTES, Store, noise, sharding, write
from support.tools import needs_kerchunk

VALUES = noise((6, 4, 5), "i4")
SIZE = VALUES[0].nbytes
PLAIN = documents(VALUES, [1, 4, 5], fill_value=-1)


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "bucket/steps 0.bin", VALUES.tobytes())
    return tmp_path / "bucket"


def as_text(references):
    return {k: json.dumps(v) if isinstance(v, dict) else v for k, v in references.items()}


def sorted_json(references):
    return json.dumps({"version": 1, "refs": references}, sort_keys=True, indent=1).encode()


SPELLINGS = {
    "version 0": lambda refs: json.dumps(as_text(refs)).encode(),
    "version 0 with objects": lambda refs: json.dumps(refs).encode(),
    "indented, with the version last": sorted_json,
    "with a byte-order mark": lambda refs: b"\xef\xbb\xbf\r\n" + sorted_json(refs),
    "escaped slashes": lambda refs: sorted_json(as_text(refs)).replace(b"/", b"\\/"),
    "leading slashes": lambda refs: sorted_json({f"/{k}": v for k, v in refs.items()}),
    "sizes as reals": lambda refs: sorted_json(refs).replace(b" 80\n", b" 8.0e1\n"),
    "with notes": lambda refs: json.dumps({"meta": [1, {"a": "]"}], "refs": refs}).encode(),
    "nested keys": lambda refs: sorted_json({k.replace(".0", "/0"): v for k, v in refs.items()}),
    "gzip": lambda refs: gzip.compress(sorted_json(refs)),
    "gzip in two members": lambda refs: b"".join(
        map(gzip.compress, [sorted_json(refs)[:99], sorted_json(refs)[99:]])
    ),
    "zstd": lambda refs: numcodecs.Zstd().encode(sorted_json(refs)),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_set(mount, folder, spelling):
    references = set_for("steps 0.bin", VALUES) | {".zattrs": {"gap": float("nan"), "a": '"}'}}
    write(folder / "set", SPELLINGS[spelling](references))
    assert_same(read(mount(folder / "set") / "data.nc", "a"), VALUES)


def every_kind_of_value(folder):
    expected = VALUES.copy()
    expected[2], expected[5] = np.arange(20).reshape(4, 5), -1
    write(folder / "whole", VALUES[3].tobytes())
    return expected, PLAIN | {
        "a/0.0.0": [str(folder / "steps 0.bin"), 0, SIZE],
        "a/1.0.0": "base64:" + base64.b64encode(VALUES[1]).decode(),
        "a/2.0.0": expected[2].tobytes().decode(),
        "a/3.0.0": ["./below/../whole"],
        "a/4.0.0": [(folder / "steps 0.bin").as_uri(), 4 * SIZE, SIZE],
    }


@pytest.mark.parametrize("writer", [write_json, pytest.param(write_parquet, marks=needs_kerchunk)])
def test_every_kind_of_value(mount, folder, writer):
    expected, references = every_kind_of_value(folder)
    assert_same(read(mount(writer(folder / "set", references)) / "data.nc", "a"), expected)


def test_templates_and_gen(mount, folder):
    templates = {"file": "steps {{n}}.{{end}}", "end": "bin", "name": "steps 0"}
    references = PLAIN | {
        "a/0.0.0": ["{{name}}.{{ end }}", 0, SIZE],
        "a/1.0.0": ["{{ file(n=7 - 7, end='b' ~ \"in\") }}", SIZE, SIZE],
        "a/2.0.0": ["overridden"],
    }
    item = {
        "key": "a/{{ 2 + i * 2 + j }}.{{zero}}.0",
        "url": "{{name}}.bin",
        "offset": "{{ (i + 1) * 160 + -(-j // 1) * 80 + -7 % 4 - 1 }}",
        "length": str(SIZE),
        "dimensions": {"i": {"start": 1, "stop": -1, "step": -1}, "j": [0, 1], "zero": ["0"]},
    }
    write(folder / "set", {"refs": references, "gen": [item], "templates": templates, "version": 1})
    assert_same(read(mount(folder / "set") / "data.nc", "a"), VALUES)


def test_a_set_made_from_a_sharded_store_refers_to_its_documents_too(mount, folder):
    store = Store(folder / "store", 3)
    store.array("a", VALUES, (3, 4, 5), "t y x", codecs=[sharding([1, 2, 5], [BYTES])])
    references = {key: [f"store/{key}"] for key in ["zarr.json", "a/zarr.json", "a/c/0/0/0"]}
    shard = (store.path / "a/c/1/0/0").read_bytes()
    write(folder / "padded", b"before" + shard + b"after")
    for last in ["padded", 6, len(shard)], "base64:" + base64.b64encode(shard).decode():
        mounted = mount(write_json(folder / "set", references | {"a/c/1/0/0": last}))
        assert_same(read(mounted / "maps.nc", "a"), VALUES)


def with_gen(**item):
    return json.dumps({"refs": PLAIN, "gen": [{"key": "k", "url": "u", **item}]}).encode()


def with_chunk(value, **others):
    return json.dumps({"refs": PLAIN | {"a/0.0.0": value}, **others}).encode()


WRONG = {
    "at byte 200, where the text ends": with_chunk(["f"])[:200],
    "compressed text is damaged": gzip.compress(with_chunk(["f"]))[:-6],
    "the end of the text": with_chunk(["f"]) * 2,
    "a/0.0.0: a string, an object or a reference": with_chunk(None),
    "a/0.0.0: [URL] or [URL, OFFSET, LENGTH]": with_chunk(["f", 1]),
    "a/0.0.0: an offset or a length": with_chunk(["f", -1, 80]),
    "version 2 is not supported": with_chunk(["f"], version=2),
    "a known name is expected": with_chunk(["{{unknown}}"]),
    "200 operands": with_chunk(["{{f()}}"], templates={"f": "{{f()}}"}),
    "only + - * // % and ~": with_gen(key="{{i|int}}", dimensions={"i": [1]}),
    "more references than the limit": with_gen(dimensions={k: {"stop": 10**9} for k in "ij"}),
    "zip://": with_chunk(["zip://a::s3://bucket/b.zip"]),
    "no Kerchunk set": b'{"type": "FeatureCollection"}',
    "a netCDF or GRIB file needs references": b"\x89HDF\r\n",
    "a catalogue needs --catalog": b"[era5]\nstore = era5.zarr\n",
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_wrong_set_is_refused_with_the_cause(folder, cause):
    write(folder / "set", WRONG[cause])
    assert cause in refusal(folder / "set")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (["steps 0.bin", 0, 0], "to 0 bytes"),
        (["steps 0.bin", 0, SIZE - 4], "76 bytes where the metadata calls for 80"),
        ("base64:AA!A", "not base64"),
        ("", "to 0 bytes"),
    ],
)
def test_a_wrong_reference_fails_alone(mount, folder, value, cause):
    references = set_for("steps 0.bin", VALUES) | {"a/5.0.0": value}
    mounted = mount(write_json(folder / "set", references), "--no-prefetch")
    assert_unreadable(mounted, "a", "a/5.0.0", cause, where=5)


def write_rows(folder, rows, record_size, **settings):
    """As GDAL does: every column nullable, and no padding."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    write(folder / ".zmetadata", {"metadata": PLAIN, "record_size": record_size})
    (folder / "a").mkdir(exist_ok=True)
    kinds = {"path": pa.string(), "offset": pa.int64(), "size": pa.int64(), "raw": pa.binary()}
    table = pa.Table.from_pylist(rows, pa.schema(kinds.items()))
    pq.write_table(table, folder / "a/refs.0.parq", **settings)
    return folder


def rows_of(values):
    spans = steps_in("steps 0.bin", values).values()
    return [dict(zip(["path", "offset", "size"], span, strict=True)) for span in spans]


@needs_kerchunk
@pytest.mark.parametrize(
    "settings",
    [
        {"compression": "snappy"},
        {"compression": "none", "use_dictionary": False, "row_group_size": 4},
        {"compression": "gzip", "data_page_version": "2.0", "write_page_checksum": True},
        {"compression": "lz4", "data_page_size": 1, "write_batch_size": 2, "version": "1.0"},
    ],
    ids=str,
)
def test_parquet_with_other_settings(mount, folder, settings):
    rows, expected = rows_of(VALUES), VALUES.copy()
    rows[1], rows[3], expected[3] = {"raw": VALUES[1].tobytes()}, {}, -1
    mounted = mount(write_rows(folder / "set", rows, 100, **settings))
    assert_same(read(mounted / "data.nc", "a"), expected)


@needs_kerchunk
def test_parquet_files_are_loaded_on_demand_and_one_never_written_is_fill(server, folder, mount):
    references = PLAIN | steps_in("steps 0.bin", VALUES[:4])
    write_parquet(folder / "set", references, record_size=2)
    mounted = mount(f"{server.url}/bucket/set", "--no-prefetch", "--no-consolidated")
    assert not server.requests("parq")
    assert_same(read(mounted / "isel/time=2..3/data.nc", "a"), VALUES[2:4])
    assert [request.path for request in server.requests("parq")] == ["/bucket/set/a/refs.1.parq"]
    assert (read(mounted / "isel/time=4../data.nc", "a") == -1).all()


@needs_kerchunk
@pytest.mark.parametrize("fault", ["cut", "page", "rows", "encoding"])
def test_a_damaged_parquet_file_is_an_error(mount, folder, fault):
    settings = {"write_page_checksum": True}
    if fault == "encoding":
        settings |= {"use_dictionary": False, "column_encoding": {"size": "DELTA_BINARY_PACKED"}}
    rows = rows_of(VALUES[: 5 if fault == "rows" else 6])
    file = write_rows(folder / "set", rows, 100, **settings) / "a/refs.0.parq"
    data = file.read_bytes()
    file.write_bytes({"cut": data[:-9], "page": data.replace(b"steps", b"stops")}.get(fault, data))
    causes = {"cut": "refs.0.parq: this is no Parquet", "page": "CRC", "rows": "no row 5"}
    assert_unreadable(mount(folder / "set"), "a", causes.get(fault, "encoding 5"))


@pytest.mark.parametrize("key", ["a/0/0/0", "a/0.0", "a/c.0.0.0"])
def test_keys_that_name_no_chunk_are_refused(folder, key):
    references = documents(VALUES, [1, 4, 5], dimension_separator=".") | {key: ["steps 0.bin"]}
    assert f"the key {key} names no chunk" in refusal(write_json(folder / "set", references))


def test_a_stray_v3_document_hides_no_array(mount, folder):
    references = set_for("steps 0.bin", VALUES) | {"zarr.json": {"zarr_format": 3}}
    assert_same(read(mount(write_json(folder / "set", references)) / "data.nc", "a"), VALUES)


def test_a_list_of_sets_is_refused_as_such(folder):
    write(folder / "set", json.dumps([PLAIN]).encode())
    assert "has to be combined first" in refusal(folder / "set")


@needs_kerchunk
def test_parquet_that_is_rewritten_under_a_mount_misplaces_nothing(mount, folder):
    def cells(columns):
        references = documents(((6, columns), "i4"), [1, 1])
        for row, column in np.ndindex(6, columns):
            references[f"a/{row}.{column}"] = ["steps 0.bin", 80 * row + 4 * column, 4]
        return write_parquet(folder / f"set {columns}", references)

    mounted = mount(cells(4))
    shutil.copytree(cells(5), folder / "set 4", dirs_exist_ok=True)
    assert_unreadable(mounted, "a", ".zmetadata has changed since it was read")
    mounted.refresh()
    assert_same(read(mounted / "data.nc", "a"), VALUES[:, 0])


@needs_kerchunk
def test_an_absent_parquet_file_is_warned_of(mount, folder):
    path = write_parquet(folder / "set", PLAIN | steps_in("steps 0.bin", VALUES))
    (path / "a/refs.0.parq").unlink()
    mounted = mount(path)
    assert (read(mounted / "data.zarr", "a") == -1).all()
    assert "refs.0.parq is absent" in mounted.log()


@needs_kerchunk
def test_a_parquet_file_that_is_deleted_under_the_mount_is_an_error(mount, folder):
    path = write_parquet(folder / "set", PLAIN | steps_in("steps 0.bin", VALUES))
    mounted = mount(path)
    shutil.rmtree(path / "a")
    assert_unreadable(mounted, "a", "refs.0.parq: the file is missing")


@pytest.mark.parametrize("form", [write_json, pytest.param(write_parquet, marks=needs_kerchunk)])
def test_a_large_variable_without_chunks_is_read_in_ranges(mount, folder, form):
    values = noise((3, 1400, 1500), "i4")
    write(folder / "large", b"head" + values.tobytes())
    references = documents(values, values.shape) | {"a/0.0.0": ["large", 4, values.nbytes]}
    mounted = mount(form(folder / "set", references))
    assert read(mounted / "native.nc", "a", (2, 900, 7)) == values[2, 900, 7]
    assert mounted.stats()["downloaded_bytes"] < values.nbytes / 4
    assert_same(read(mounted / "data.nc", "a"), values)


def test_records_that_interleave_share_requests(mount, folder):
    records = noise((2000, 250), "i4")
    write(folder / "records", records.tobytes())
    references = documents(records[:, 0], [1])
    references |= {f"a/{n}": ["records", 1000 * n, 4] for n in range(2000)}
    mounted = mount(write_json(folder / "set", references))
    assert_same(read(mounted / "data.nc", "a"), records[:, 0])
    assert mounted.stats()["requests"] < 40
