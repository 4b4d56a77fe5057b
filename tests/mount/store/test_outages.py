"""Storms of faults, outages, and limits on the rate."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

from support.mounts import NETCDF
from support.readers import assert_same, read
from support.stores import noise, sharding
from support.tools import find

pytestmark = [pytest.mark.threads, pytest.mark.curl_or_fuse]

VALUES = noise((24, 60, 80))
READ = """import sys, netCDF4, numpy
found = netCDF4.Dataset(sys.argv[1])["a"][int(sys.argv[3]) :]
sys.exit(not numpy.array_equal(found, numpy.load(sys.argv[2])[int(sys.argv[3]) :]))"""
STORM = [
    {"action": "status", "share": 0.1},
    {"action": "cut", "share": 0.1},
    {"action": "reset", "share": 0.05},
    {"action": "stall", "share": 0.02, "seconds": 30},
]


def test_twelve_readers_get_the_right_values_through_a_storm(store, served, server, tmp_path):
    shards = {"codecs": [sharding([2, 10, 10])]} if store.format == 3 else {}
    mounted = served(store.array("a", VALUES, (4, 20, 20), "time y x", **shards).consolidate())
    server.script(delay=[0, 0.02], faults=STORM)
    np.save(tmp_path / "values.npy", VALUES)
    readers = [
        subprocess.Popen(
            [sys.executable, "-c", READ, mounted / NETCDF[n % 4], tmp_path / "values.npy", str(n)]
        )
        for n in range(12)
    ]
    assert [reader.wait() for reader in readers] == [0] * 12
    assert mounted.stats()["retries"] > 5
    assert mounted.stats()["read_errors"] == 0


@pytest.mark.parametrize("action", ["reset", "status", "stall"])
def test_an_outage_fails_reads_and_then_heals(v2, served, server, action):
    v2.array("a", VALUES, (12, 30, 20), "time y x")
    mounted = served(v2, "--timeout", "1s", "--connections", "4")
    server.script(faults=[{"action": action, "seconds": 60}])
    with pytest.raises(RuntimeError):
        read(mounted / "data.nc", "a")
    assert "a" in os.listdir(mounted / "maps.zarr")
    assert "--timeout" in (mounted.path / ".zarrfs/errors").read_text()
    assert len(server.requests()) < 12 * 6  # the queued did not each retry for a whole timeout
    server.script()
    time.sleep(1.1)  # a failure is remembered for a second
    assert_same(read(mounted / "data.nc", "a"), VALUES)


def test_unmounting_in_an_outage_ends_the_daemon(v2, served, server):
    mounted = served(v2.array("a", noise((40, 64, 64)), (1, 64, 64), "time y x"))
    server.script(faults=[{"action": "stall", "match": r"a/([2-9]|\d\d)\.", "seconds": 600}])
    read(mounted / "maps.nc", "a", slice(2))  # which leaves prefetches hanging
    subprocess.run(["fusermount3", "-uz", mounted.path], check=True)
    assert mounted.daemon.wait(30) == 0


@pytest.mark.parametrize("view", [*NETCDF, "data.zarr"])
def test_gdal_sees_a_truncated_chunk_or_shard_as_an_error(store, mount, tmp_path, view):
    shards = {"codecs": [sharding([10, 10])]} if store.format == 3 else {}
    store.array("a", VALUES[0], (30, 40), "y x", **shards)
    path = store.path / ("a/c/1/1" if shards else "a/1.1")
    path.write_bytes(path.read_bytes()[:-20])
    mounted = mount(store, "--zarr-format", "2")
    command = [find("gdal_translate"), "-q", mounted / view, tmp_path / "copy.tif"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0
    assert mounted.stats()["read_errors"] > 0


def test_max_rate_holds_downloads_back(v2, served):
    values = noise((8, 256, 256))
    mounted = served(
        v2.array("a", values, (1, 256, 256), compressor=None), "--max-rate", "1M", "--timeout", "1s"
    )
    start = time.monotonic()
    assert_same(read(mounted / "data.nc", "a"), values)
    assert time.monotonic() - start > 1.8  # a floor, which no slow machine can break
    assert mounted.stats()["retries"] == 0


def test_the_log_goes_to_a_file_with_repeats_folded(v2, mount, tmp_path):
    v2.array("a", VALUES[0])
    (v2.path / "a/0.0").write_bytes(b"not zlib")
    mounted = mount(v2, "--log-file", tmp_path / "log")
    for _ in range(20):
        with pytest.raises(OSError, match="Input/output"):
            (mounted.path / "data.zarr/a/0.0").read_bytes()
    mounted.close()
    lines = (tmp_path / "log").read_text().splitlines()
    assert len(lines) <= 4
    assert lines[-1].endswith("more times)")
