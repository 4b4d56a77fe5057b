"""Writes a first corpus for the targets of containers and their codecs, with the makers' tools."""

import gzip
import itertools
import json
import sys
import tempfile
import zipfile
from pathlib import Path

import imagecodecs
import numcodecs
import numpy as np

from icechunk_writer import Repository, split_every
from mount.container import test_icechunk, test_zip
from mount.container import test_kerchunk_sets as sets
from mount.store import test_reach
from mount.zarr import test_pcodec
from support import pcodec
from support.references import documents, set_for, write_parquet
from support.stores import BYTES, Store, noise, write

SMALL = noise((4, 6), "i2") // 1000


def kerchunk(scratch):
    references = sets.every_kind_of_value(scratch)[1]
    dimensions = {"i": {"start": 1, "stop": 9, "step": 2}, "j": [1, "a"]}
    item = {"key": "{{i // 2 % 3}}.{{j ~ 'b'}}", "url": "{{f(c=-(i + 1) * 2)}}", "offset": "{{i}}"}
    formulas = {
        "templates": {"f": "{{c}}"},
        "gen": [item | {"length": 4, "dimensions": dimensions}],
    }
    yield gzip.compress(json.dumps(formulas).encode())
    yield json.dumps(
        formulas | {"refs": {".zattrs": "base64:e30=", "\U0001f600/0": ["{{f(c=1)}}"]}}
    ).encode()
    yield from (spell(references) for spell in sets.SPELLINGS.values())


def parquet(scratch):
    for engine in "fastparquet", "pyarrow":
        folder = write_parquet(scratch / engine, set_for("f", sets.VALUES), 8, engine)
        yield (folder / "a/refs.0.parq").read_bytes()
    rows = [*sets.rows_of(sets.VALUES), {"raw": b"abc"}, {}]
    for codec, version, uses in itertools.product(
        ["none", "snappy"], ["1.0", "2.0"], [False, True]
    ):
        settings = {"compression": codec, "data_page_version": version, "use_dictionary": uses}
        settings |= {"store_schema": False, "write_statistics": False, "row_group_size": 6}
        yield (
            sets.write_rows(scratch / "rows", rows, 9, **settings) / "a/refs.0.parq"
        ).read_bytes()


def repositories(scratch):
    store = Store(scratch / "plain", 3).array("s", SMALL[0, 0]).array("n", noise(300))
    store.array("a", SMALL[:, None], (1, 1, 6), codecs=[BYTES])
    config = test_icechunk.container("s3://b/", "S3", endpointUrl="http://host")
    for format in 1, 2:
        repository = Repository(scratch / str(format), format, manifest=split_every(2), **config)
        virtual = test_icechunk.virtual("s3://b/f", 2, 12, etagChecksum="e")
        repository.call("createTag", "t", repository.commit(store, virtual=virtual))
        yield repository.path


def decompressed(path):
    """So that the fuzzer changes the FlatBuffer, and not the zstd frame around it."""
    data = path.read_bytes()
    return data[:38] + b"\0" + imagecodecs.zstd_decode(data[39:])


def icechunk(scratch):
    for folder in repositories(scratch):
        files = [*folder.glob("repo"), *folder.glob("snapshots/*"), *folder.glob("manifests/*")]
        yield files[0].read_bytes()
        yield from map(decompressed, files)


def config(scratch):
    first, second = repositories(scratch)
    yield (first / "config.yaml").read_bytes()
    repo = decompressed(second / "repo")
    start = repo.index(b"inline_chunk_threshold_bytes")
    yield repo[start : start + int.from_bytes(repo[start - 4 : start], "little")]


def zips(scratch):
    store = Store(scratch / "store").array("a", SMALL, (2, 6))
    for limit, method in itertools.product([1 << 31, 10], test_zip.METHODS.values()):
        zipfile.ZIP64_LIMIT = limit
        yield test_zip.pack(store, method, "top/", is_streamed=limit > 10).read_bytes()


def streams(scratch):
    for (mode, (dtypes, parameter)), delta in itertools.product(
        test_pcodec.MODES.items(), pcodec.DELTAS
    ):
        for dtype in dtypes:
            yield pcodec.encode(test_pcodec.sample(dtype)[:270], mode, parameter, delta)


def references(scratch):
    urls = [*test_reach.LOCAL.values(), "az://c@a.dfs.core.windows.net/k?s", "s3://b/k/%2e"]
    yield from (url.encode() for url in [*urls, "https://u:p@Host:443/a/./b/..;/%252e?q#f"])


def filters(scratch):
    def line(document, stored):
        return json.dumps(document).encode() + b"\n" + bytes(stored)

    def v2(values, **changes):
        return documents(values, values.shape, **changes)["a/.zarray"]

    names = np.array(["a", "é"], object)
    for name, predictor in itertools.product(
        ["lzw", "packbits", "lz4h5", "lzf"], ["delta", "floatpred"]
    ):
        filter = {"id": f"imagecodecs_{predictor}", "shape": [4, 6], "axis": -1, "dist": 1}
        document = v2(
            SMALL, filters=[filter], compressor={"id": f"imagecodecs_{name}", "header": False}
        )
        yield line(document, getattr(imagecodecs, f"{name}_encode")(SMALL.tobytes()))
    yield line(v2(names, filters=[{"id": "json2"}]), numcodecs.JSON().encode(names))
    heap = {"id": "fill_hdf_strings", "id_map": {"\1\0\2": "a"}}
    yield line(v2(names, filters=[heap]), b"\1\0\2".ljust(16, b"\0") * 2)
    cast = {"data_type": "int16", "scalar_map": {"decode": [[0, "NaN"]]}}
    codecs = [{"name": "scale_offset", "configuration": {"scale": 2, "offset": 1}}]
    codecs += [{"name": "cast_value", "configuration": cast}, BYTES]
    grid = {
        "name": "rectilinear",
        "configuration": {"kind": "inline", "chunk_shapes": [[4, [1, 2]], 6]},
    }
    store = Store(scratch / "v3", 3).array("a", ((6, 6), "f4"), codecs=codecs, chunk_grid=grid)
    yield line(json.loads((store.path / "a/zarr.json").read_text()), SMALL.tobytes())


TARGETS = {"zip": zips, "pcodec": streams}
TARGETS |= {
    make.__name__: make for make in [kerchunk, parquet, icechunk, config, references, filters]
}

for target, make in TARGETS.items():
    with tempfile.TemporaryDirectory() as scratch:
        for n, seed in enumerate(make(Path(scratch))):
            write(Path(sys.argv[1], target, str(n)), seed)
