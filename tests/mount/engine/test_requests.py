"""What is downloaded, and in how many requests."""

import os
import subprocess
import sys

import pytest

from support.mounts import NETCDF
from support.readers import assert_same, read
from support.stores import BYTES, noise, sharding
from support.tools import PREFIX, run

pytestmark = pytest.mark.threads

MIB = 1 << 20
READ_ONE_MAP = "import netCDF4, sys; print(netCDF4.Dataset(sys.argv[1])['a'][5].sum(dtype='f8'))"


@pytest.fixture
def values():
    return noise((24, 200, 300))


@pytest.fixture
def maps(v2, values):
    v2.array("time", noise(24, "f8"), dims="time")
    return v2.array("a", values, (1, 100, 100), "time y x", compressor=None).consolidate()


@pytest.mark.parametrize("view", NETCDF)
def test_opening_a_file_downloads_no_data(maps, served, server, view):
    mounted = served(maps)
    for ncdump in {"ncdump", str(PREFIX / "bin/ncdump")}:
        assert "float a(time, y, x)" in run(ncdump, "-h", mounted / view)
    read(mounted / view, "time")
    assert [request.path for request in server.requests()] == ["/bucket/v2.zarr/time/0"]


def test_twelve_processes_download_a_map_once(maps, values, served, server):
    mounted = served(maps)
    server.script(delay=[0.3, 0.3])

    command = [sys.executable, "-c", READ_ONE_MAP, mounted / "maps.nc"]
    readers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(12)]
    assert {float(reader.communicate()[0]) for reader in readers} == {values[5].sum(dtype="f8")}
    keys = sorted(request.path.rsplit("/", 1)[1] for request in server.requests())
    assert keys == [f"5.{y}.{x}" for y in range(2) for x in range(3)]


def test_views_share_the_cache(maps, values, served, server):
    mounted = served(maps)
    for view in [*NETCDF, "data.zarr"]:
        assert_same(read(mounted / view, "a"), values)
        assert_same(read(mounted / view, "time"), noise(24, "f8"))
    requests, stats = server.requests(), mounted.stats()
    assert len(requests) == stats["chunks_decoded"] == 24 * 6 + 1
    of_a = sum(request.sent for request in requests if "/a/" in request.path)
    assert stats["downloaded_bytes"] >= of_a == values.nbytes


def test_hundreds_of_small_chunks_are_in_flight_at_once(v2, served, server):
    values = noise((20, 400))
    mounted = served(v2.array("a", values, (20, 1), "y x"), "--connections", "300")
    server.script(delay=[1, 1])
    assert_same(read(mounted / "data.nc", "a"), values)
    assert 200 <= max(request.in_flight for request in server.requests()) <= 300


def test_a_large_object_comes_in_parallel_ranges_of_one_version(v2, served, server):
    values = noise((10, 1024, 1024))
    mounted = served(v2.array("a", values, compressor=None), "--request-size", "8M")
    server.script(delay=[0.2, 0.2])
    assert_same(read(mounted / "data.nc", "a"), values)
    first, *rest = server.requests()
    assert [request.sent for request in [first, *rest]] == [8 * MIB] * 5
    assert all("if-match" in request.headers for request in rest)
    assert max(request.in_flight for request in rest) >= 4


def test_neighbours_in_a_shard_share_a_request(v3, values, served, server):
    mounted = served(
        v3.array("a", values, dims="time y x", codecs=[sharding([24, 20, 30], [BYTES])])
    )
    assert_same(read(mounted / "maps.nc", "a", 3), values[3])
    assert len(server.requests()) <= 4  # the index, and 100 chunks


def test_a_point_in_a_shard_costs_the_index_and_one_chunk(v3, values, served, server):
    mounted = served(
        v3.array("a", values, dims="time y x", codecs=[sharding([24, 20, 30], [BYTES])])
    )
    assert_same(read(mounted / "series.nc", "a", (slice(None), 77, 99)), values[:, 77, 99])
    assert [request.sent for request in server.requests()] == [100 * 16 + 4, 24 * 20 * 30 * 4]


def test_the_cache_stays_inside_its_memory(maps, values, served):
    mounted = served(maps, "--memory", "4M", "--chunk-size", "256K")
    assert_same(read(mounted / "data.nc", "a"), values)
    stats = mounted.stats()
    assert stats["cache_evictions"] > 0
    assert stats["memory_bytes"] <= stats["memory_limit_bytes"] == 4 * MIB


def test_a_zarr_view_lists_every_chunk_and_finds_no_other(maps, served, server):
    mounted = served(maps)
    assert set(os.listdir(mounted / "maps.zarr/a")) == {".zarray", ".zattrs"} | {
        f"{step}.0.0" for step in range(24)
    }
    for name in ["24.0.0", "01.0.0", "0.0", "0.0.0.0", "-0.0.0", "c.0.0.0", "0..0"]:
        assert not os.path.exists(mounted / f"maps.zarr/a/{name}")
    assert server.requests() == []
