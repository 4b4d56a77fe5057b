"""Nobody waits for another's read, for longer than --timeout, or beyond the reach of a signal."""

import concurrent.futures
import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from support.mounts import environment
from support.readers import assert_same, read
from support.stores import compressible, noise
from support.tools import ZARRFS, needs_root, run

pytestmark = [pytest.mark.threads, pytest.mark.curl_or_fuse]

VALUES = noise((40, 300, 300))
STALL = [{"action": "stall", "seconds": 600}]
SOON = 20  # seconds; on an idle machine it is under one, and --timeout is 60
NETCDF_READER = "import sys, netCDF4; netCDF4.Dataset(sys.argv[1])['a'][int(sys.argv[2])]"


def until(condition):
    while not condition():
        time.sleep(0.02)


@contextlib.contextmanager
def running(*command):
    """With SIGINT at its default, which a shell does not leave to a job in the background."""
    arguments = ["env", "--default-signal=INT", *map(str, command)]
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def step_reader(path, step):
    return running(sys.executable, "-c", NETCDF_READER, path, step)


@pytest.fixture
def maps(v2):
    v2.array("run", np.arange(3), dims="run").array("time", np.arange(40.0), dims="time")
    return v2.array("a", VALUES, (1, 300, 300), "time y x").consolidate()


def chunk_file(mounted, step):
    return Path(mounted / f"maps.zarr/a/{step}.0.0")


@pytest.mark.parametrize("action", ["stall", "status"])
def test_reads_resume_after_an_outage_though_the_store_is_slow(maps, served, server, action):
    mounted = served(maps, "--timeout", "3s")
    server.script(faults=[{"action": action, "seconds": 600}])
    with pytest.raises(RuntimeError):
        read(mounted / "data.nc", "a", 0)
    server.script(delay=[1.8, 1.8])
    time.sleep(1.1)  # a failure is remembered for a second
    for step in [39, 20]:
        assert chunk_file(mounted, step).read_bytes() == VALUES[step].tobytes()


def test_a_store_may_take_nearly_the_whole_timeout_to_answer(maps, served, server):
    mounted = served(maps, "--timeout", "9s")
    server.script(delay=[6, 6])
    assert chunk_file(mounted, 5).read_bytes() == VALUES[5].tobytes()


def test_one_probe_finds_that_hung_requests_are_lost(maps, served, server):
    mounted = served(maps, "--connections", "4", "--no-prefetch")
    server.script(faults=[STALL[0] | {"times": 4}])
    with concurrent.futures.ThreadPoolExecutor() as threads:
        found = list(threads.map(lambda step: chunk_file(mounted, step).read_bytes(), range(4)))
    assert b"".join(found) == VALUES[:4].tobytes()
    assert len(server.requests()) == 8


def test_a_long_queue_fails_within_one_timeout_without_being_sent(maps, served, server):
    mounted = served(maps, "--timeout", "1s", "--connections", "2")
    server.script(faults=STALL)
    with pytest.raises(RuntimeError):
        read(mounted / "series.nc", "a", (slice(None), 0, 0))
    assert len(server.requests()) <= 6  # of 40


def test_a_lookup_that_waits_holds_up_no_listing_and_can_be_killed(maps, served, server):
    mounted = served(maps)
    server.script(faults=STALL)
    with running("stat", mounted / "sel/time=3..5") as waiting:
        until(server.requests)
        folders = [mounted / name for name in ["", "sel", "isel/time=3..5", ".zarrfs"]]
        subprocess.run(["ls", "-l", *folders], check=True, timeout=SOON, stdout=subprocess.DEVNULL)
        assert waiting.poll() is None
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(SOON) == -signal.SIGINT


def test_cached_data_is_read_while_hundreds_of_reads_wait(v2, served, server):
    values = compressible((400, 128, 256))
    v2.array("a", values, (1, 128, 256), "time y x")
    mounted = served(v2, "--memory", "64M", "--no-prefetch")
    assert_same(read(mounted / "maps.nc", "a", 0), values[0])
    server.script(faults=STALL)
    with contextlib.ExitStack() as stack:
        for step in range(1, 400):
            descriptor = os.open(chunk_file(mounted, step), os.O_RDONLY)
            stack.callback(os.close, descriptor)
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_WILLNEED)
        with step_reader(mounted / "native.nc", 0) as reader:
            assert reader.wait(SOON) == 0


@pytest.mark.parametrize("view", ["maps.nc", "data.nc"])
def test_ctrl_c_ends_a_program_that_handles_it(maps, served, server, view):
    mounted = served(maps)
    server.script(faults=STALL)
    with step_reader(mounted / view, 7) as reader:
        until(server.requests)
        reader.send_signal(signal.SIGINT)
        assert reader.wait(SOON) != 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_reader_of_a_zarr_view_can_be_killed(maps, served, server, ending):
    mounted = served(maps)
    server.script(faults=STALL)
    with running("cat", chunk_file(mounted, 3)) as reader:
        until(server.requests)
        reader.send_signal(ending)
        assert reader.wait(SOON) == -ending


@needs_root
def test_a_reader_that_the_daemon_cannot_see_can_be_killed(maps, server, tmp_path):
    (mountpoint := tmp_path / "mount").mkdir()
    command = [
        "unshare",
        "--pid",
        "--kill-child",
        ZARRFS,
        "-f",
        f"{server.url}/bucket/v2.zarr",
        mountpoint,
    ]
    with subprocess.Popen(command, env=environment(ASAN_OPTIONS="detect_leaks=0")) as daemon:
        try:
            until(mountpoint.is_mount)
            server.script(faults=STALL)
            with running("cat", mountpoint / "maps.zarr/a/3.0.0") as reader:
                until(server.requests)
                reader.kill()
                assert reader.wait(SOON) == -signal.SIGKILL
        finally:
            run("fusermount3", "-uz", mountpoint)
            daemon.kill()


@pytest.fixture
def long_chunks(v2):
    """One map needs 120 chunks of 1.7 MB, which the server answers from one file."""
    chunks = (2160, 10, 20)
    v2.array("a", noise(chunks), chunks, "time y x", compressor=None)
    return v2.array(
        "a", ((2160, 100, 240), "f4"), chunks, "time y x", compressor=None
    ).consolidate()


@pytest.mark.parametrize("view", ["maps.nc", "maps.zarr"])
def test_a_map_on_a_slow_line_starves_no_point_and_ends_with_its_reader(
    long_chunks, served, server, view
):
    mounted = served(long_chunks)
    server.script(delay=[0.05, 0.1], link_rate=5e6, aliases=[(r"a/0\.\d+\.\d+", "a/0.0.0")])

    def downloaded():
        return mounted.stats()["downloaded_bytes"]

    whole = (
        running("cat", mounted / "maps.zarr/a/5.0.0")
        if view == "maps.zarr"
        else step_reader(mounted / view, 5)
    )
    with whole:
        until(lambda: downloaded() > 25e6)
        before = downloaded()
        assert len(read(mounted / "series.nc", "a", (slice(None), 99, 239))) == 2160
        assert downloaded() - before < 5 * (1.73e6 + 0.1 * 5e6)  # as the line is full, this is time
    before, after = downloaded(), None
    while after != (after := downloaded()):
        time.sleep(1.5)
    assert after - before < 15e6
