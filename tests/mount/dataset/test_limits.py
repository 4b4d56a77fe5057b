"""Past a stated limit there is a refusal that names it, and no attempt at the job."""

import json
import os
import zipfile

import numcodecs
import pytest

from support.mounts import zarrfs
from support.readers import read
from support.references import documents, write_json
from support.stores import sharding, write


def refusal(store, tmp_path):
    result = zarrfs(store, tmp_path)
    assert result.returncode == 1
    return result.stderr


@pytest.mark.parametrize(
    ("shape", "settings", "limit"),
    [
        ((1,) * 17, {}, "limit of 16"),
        ((1 << 29,), {}, "limit of 2 GiB"),
        ((1 << 40, 1 << 40), {"chunks": (1, 1)}, "limit of 8 EiB"),
        ((1 << 25,), {"codecs": [sharding([1])]}, "limit of 16777216"),
        ((1,), {"codecs": [{"name": "crc32c"}] * 33}, "limit of 32"),
    ],
    ids=["rank", "chunk", "array", "shard", "codecs"],
)
def test_an_array(v3, tmp_path, shape, settings, limit):
    assert limit in refusal(v3.array("a", (shape, "f4"), **settings), tmp_path)


def test_the_size_of_a_document(v3, tmp_path):
    os.truncate(v3.path / "zarr.json", 1 << 40)
    assert "past the limit of 268435456" in refusal(v3, tmp_path)


def zipped(path, attributes, count):
    """Groups that each have these attributes."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for group in ["", *(f"{n}/" for n in range(count))]:
            archive.writestr(f"{group}.zgroup", json.dumps({"zarr_format": 2}))
            archive.writestr(f"{group}.zattrs", attributes if group else "{}")
    return path


@pytest.mark.parametrize("item", ["0,", "[0],"])
def test_a_long_list_is_not_parsed(tmp_path, mount, item):
    (tmp_path / "many").mkdir()
    zipped(tmp_path / "many/a.zip", '{"a":[' + item * ((5 << 20) // len(item)) + "0]}", 6)
    mounted = mount(tmp_path / "many", "--browse", "--memory", "64M")
    with pytest.raises(OSError, match="Input/output"):
        os.listdir(mounted / "a.zip")
    assert ".zattrs: a list is past the limit of 1000000 items" in mounted.log()
    assert mounted.peak_mib() <= 134


def test_the_values_of_all_documents(v2, tmp_path):
    """The root's leave too little room for the group's, though each is below the limit."""
    v2.group("", {"a": [0] * 1000}).group("b")
    write(v2.path / "b/.zattrs", b"{" + b'"":0,' * 9_999_500 + b'"":0}')
    assert "metadata is past the limit of 1 GiB or 10000000 JSON values" in refusal(v2, tmp_path)


def test_documents_that_are_too_large_to_fetch_together(v2, mount):
    for name in "abc":
        v2.array(name, ((1,), "f4"))
    write(v2.path / "b/.zattrs", b'{"title": "kept"' + b" " * (12 << 20) + b"}")
    assert b"kept" in (mount(v2).path / "data.zarr/b/.zattrs").read_bytes()
    v2.consolidate()
    write(v2.path / ".zmetadata", (v2.path / ".zmetadata").read_bytes() + b" " * (17 << 20))
    assert b"kept" in (mount(v2).path / "data.zarr/b/.zattrs").read_bytes()


def test_a_gen_that_makes_one_key_again_and_again(tmp_path):
    item = {"key": "a/0", "url": "file", "dimensions": {"i": {"stop": 29_000_000}}}
    path = write_json(tmp_path / "a.json", documents(((1,), "f4"), [1]), gen=[item])
    assert "makes keys again, past the limit of 100000" in refusal(path, tmp_path)


def test_the_depth_of_groups_even_in_a_loop(v3, tmp_path):
    (v3.path / "again").symlink_to(".")
    assert "deeper than the limit of 32" in refusal(v3, tmp_path)


def test_the_depth_of_json(v3, tmp_path):
    write(v3.path / "zarr.json", b"[" * 100_000 + b"]" * 100_000)
    assert "limit of" in refusal(v3, tmp_path)


def test_the_count_of_groups(v2, tmp_path):
    write(v2.path / ".zmetadata", {"metadata": {f"{n}/.zgroup": {} for n in range(200_001)}})
    assert "limit of 200000" in refusal(v2, tmp_path)


def test_a_stored_chunk_is_not_downloaded(v2, served):
    write(v2.array("a", ((10,), "f4")).path / "a/0", b"")
    os.truncate(v2.path / "a/0", 1 << 40)
    mounted = served(v2)
    with pytest.raises(RuntimeError):
        read(mounted / "data.nc", "a")
    assert "past the limit of" in mounted.log()
    assert mounted.stats()["downloaded_bytes"] < 1 << 20


def test_a_chunk_cannot_decode_to_more_than_its_size(v2, mount):
    v2.array("a", ((10,), "f4"), compressor={"id": "zstd"})
    write(v2.path / "a/0", numcodecs.Zstd().encode(bytes(1 << 28)))
    mounted = mount(v2)
    with pytest.raises(RuntimeError):
        read(mounted / "data.nc", "a")
    assert mounted.stats()["memory_bytes"] < 1 << 23
