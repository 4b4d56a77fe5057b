"""Past a stated limit there is a refusal that names it, and no attempt at the job."""

import os

import numcodecs
import pytest

from support.mounts import zarrfs
from support.readers import read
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
