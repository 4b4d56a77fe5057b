"""Who reads past the page cache, and what must work all the same: mmap(), signals, being killed."""

import mmap
import os
import platform
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.io

from support.mounts import NETCDF
from support.stores import noise
from support.tools import run

pytestmark = [pytest.mark.threads, pytest.mark.curl_or_fuse]

VALUES = noise((8, 512, 512))
OPEN = "import netCDF4, sys; a = netCDF4.Dataset(sys.argv[1])['a']; "
READERS = {
    "netcdf4": OPEN + "a[:]",
    "h5py": "import h5py, sys; h5py.File(sys.argv[1])['a'][:]",
    "both": "import netCDF4, h5py, sys; h5py.File(sys.argv[1])['a'][:]",
    "zarr": "import sys; open(sys.argv[1] + '/a/0.0.0', 'rb').read()",
}
MAP_SHARED = """
import mmap
file = open(sys.argv[1], "rb")
mapped = mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED, mmap.PROT_READ)
assert mapped.find(a[:].tobytes()) > 0 and mapped[:] == file.read()
"""
WITH_A_TIMER = """
import signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
"""


def version_in(text):
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", text).groups()))


def can_map_direct():
    return version_in(platform.release()) >= (6, 6)


@pytest.fixture
def mounted(v2, served):
    return served(v2.array("a", VALUES, (1, 512, 512), "time y x", compressor=None))


def python(script, *arguments):
    return [sys.executable, "-c", script, *arguments]


@pytest.mark.parametrize(
    ("reader", "view", "is_direct"),
    [
        ("netcdf4", "data.nc", True),
        ("netcdf4", "maps.nc", False),
        ("netcdf4", "classic.nc", False),
        ("h5py", "data.nc", False),
        ("both", "data.nc", False),
    ],
)
def test_only_libnetcdf_reads_large_chunks_directly(mounted, reader, view, is_direct):
    totals = []
    for _ in range(2):
        subprocess.run(python(READERS[reader], mounted / view), check=True)
        totals.append(mounted.stats()["read_bytes"])
    has_read_twice = totals[1] - totals[0] >= VALUES.nbytes
    assert has_read_twice == (is_direct and can_map_direct())


def test_ncdump_keeps_the_page_cache_for_its_repeated_reads(v2, mount):
    mounted = mount(v2.array("a", np.zeros((2, 512, 512), "i4"), (1, 512, 512), "time y x"))
    run(
        "cksum", mounted / "data.nc"
    )  # all of it, so that the kernel has nothing left to read ahead
    once = mounted.stats()["read_bytes"]
    run("ncdump", mounted / "data.nc")
    assert mounted.stats()["read_bytes"] == once


@pytest.mark.parametrize("flags", [mmap.MAP_SHARED, mmap.MAP_PRIVATE])
@pytest.mark.parametrize("view", NETCDF)
def test_every_netcdf_file_can_be_mapped(mounted, view, flags):
    with open(mounted / view, "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, flags, mmap.PROT_READ)
        with mapped:
            assert mapped[: 12 << 20] == os.pread(file.fileno(), 12 << 20, 0)


def test_a_chunk_file_can_be_mapped_where_the_kernel_allows_it(mounted):
    path = mounted / "maps.zarr/a/0.0.0"
    if can_map_direct():
        assert (np.memmap(path, "f4", "r") == VALUES[0].ravel()).all()
    assert (np.memmap(path, "f4", "c") == VALUES[0].ravel()).all()


def test_a_direct_reader_can_map_its_file_shared(mounted):
    subprocess.run(python(OPEN + "a[0]\n" + MAP_SHARED, mounted / "data.nc"), check=True)


def test_scipy_maps_the_classic_file(mounted):
    file = scipy.io.netcdf_file(mounted / "classic.nc", mmap=True)
    assert np.array_equal(file.variables["a"][:].copy(), VALUES)
    file.close()


def test_a_signal_that_is_handled_fails_no_read(mounted, server):
    server.script(delay=[0.8, 0.8])
    script = OPEN + "pass\n" + WITH_A_TIMER + "a[:]; signal.setitimer(signal.ITIMER_REAL, 0)"
    subprocess.run(python(script, mounted / "data.nc"), check=True)
    assert mounted.stats()["read_bytes"] < VALUES.nbytes + (8 << 20)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize(("reader", "view"), [("netcdf4", "data.nc"), ("zarr", "data.zarr")])
def test_a_reader_can_be_killed_in_an_outage(mounted, server, reader, view, ending):
    """Also after another signal, which uses up the one interrupt that FUSE sends."""
    server.script(faults=[{"action": "stall", "seconds": 600}])
    with subprocess.Popen(python(WITH_A_TIMER + READERS[reader], mounted / view)) as process:
        while not server.requests():
            time.sleep(0.05)
        time.sleep(0.1)
        process.send_signal(ending)
        assert process.wait(20) == -ending  # long before --timeout
    assert mounted.stats()["read_errors"] == 0


def test_the_loads_of_a_killed_reader_are_withdrawn(mounted, server):
    server.script(faults=[{"action": "status"}])
    with subprocess.Popen(
        python(READERS["netcdf4"], mounted / "isel/time=1..6/data.nc")
    ) as process:
        while not server.requests():
            time.sleep(0.05)
        process.kill()
    time.sleep(2)
    server.script()
    time.sleep(3.5)  # the longest backoff
    assert (server.requests(), mounted.stats()["read_errors"]) == ([], 0)
