"""One server's trouble, or one slow download, holds up nothing else."""

import contextlib
import os
import signal
import subprocess
import time

import pytest

from support.readers import assert_same, assert_unreadable, read
from support.stores import Store, noise, sharding
from support.tools import find

pytestmark = [pytest.mark.threads, pytest.mark.curl_or_fuse]

VALUES = noise((40, 4, 5))
STALL = {"action": "stall", "seconds": 600}
SILENT = range(128)


@pytest.fixture
def site(tmp_path, mount, server, other_server):
    """A catalogue of 128 entries on the other server, and one that is well."""
    Store(tmp_path / "bucket/a.zarr").array("a", VALUES, (1, 4, 5), "time y x").consolidate()
    entries = dict.fromkeys(SILENT, other_server) | {"well": server}
    (tmp_path / "site.ini").write_text(
        "".join(f"[{name}]\nstore = {at.url}/bucket/a.zarr\n" for name, at in entries.items())
    )
    return lambda *options: mount(tmp_path / "site.ini", "--catalog", *options)


@contextlib.contextmanager
def readers_of(mounted, file):

    with contextlib.ExitStack() as stack:
        readers = []
        for path in [mounted / f"{name}/{file}" for name in SILENT]:
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            readers.append(stack.enter_context(subprocess.Popen(["cat", path], **quiet)))
        stack.callback(lambda: [reader.kill() for reader in readers])
        yield readers


@pytest.mark.parametrize("asked", ["opening", "chunks", "refresh"])
def test_128_entries_on_a_silent_server_hold_up_no_other(site, other_server, asked, tmp_path):
    mounted = site("--connections", "64", "--timeout", "10m")
    for name in SILENT if asked != "opening" else []:
        os.stat(mounted / f"{name}/data.zarr/a/0.0.0")
    other_server.script(faults=[STALL])
    with contextlib.ExitStack() as stack:
        if asked == "refresh":
            mounted.daemon.send_signal(signal.SIGHUP)
        else:
            stack.enter_context(readers_of(mounted, "data.zarr/a/0.0.0"))
        while mounted.status_of_daemon("Threads") < 64 and asked != "chunks":
            time.sleep(0.02)
        time.sleep(0.3)  # for the requests to go out
        start = time.monotonic()
        copy = tmp_path / "copy.nc"
        subprocess.run([find("nccopy"), mounted / "well/data.nc", copy], check=True, timeout=20)
        assert_same(read(str(copy), "a"), VALUES)
        print(f"the healthy entry took {time.monotonic() - start:.2f} s")
        assert 0 < max(entry.in_flight for entry in other_server.requests()) <= 32
        assert mounted.status_of_daemon("Threads") < 128


def test_entries_that_queue_for_a_silent_server_time_out_together(site, other_server):
    mounted = site("--connections", "4", "--timeout", "1s")
    other_server.script(faults=[STALL])
    with readers_of(mounted, "data.nc") as readers:
        assert {reader.wait() for reader in readers} == {1}
    assert len(other_server.requests()) < len(SILENT)


def test_a_request_times_out_while_max_rate_holds_another_back(v2, served, server):
    """The other takes 15 seconds at this rate."""
    v2.array("slow", noise(250_000), compressor=None).array("silent", noise(3), compressor=None)
    v2.consolidate()
    mounted = served(v2, "--max-rate", "64K", "--timeout", "1s", "--no-prefetch")
    server.script(faults=[STALL | {"match": "silent/0"}])
    with subprocess.Popen(
        ["cat", mounted / "data.zarr/slow/0"], stdout=subprocess.DEVNULL
    ) as reader:
        try:
            while not server.requests("slow/0"):
                time.sleep(0.02)
            assert_unreadable(mounted, "silent", "--timeout")
            assert reader.poll() is None
            assert mounted.stats()["downloaded_bytes"] < 900_000
        finally:
            reader.kill()


@pytest.mark.parametrize("has_ranges", [True, False])
def test_downloads_that_max_rate_pauses_are_whole(v3, mount, server, has_ranges):
    """Without ranges, the wanted bytes end in the middle of a response."""
    values = noise((8, 100, 100))
    v3.array("a", values, (4, 100, 100), "time y x", codecs=[sharding([1, 100, 100])])
    server.script(ignores_range=not has_ranges)
    address = f"{server.url}/bucket/{v3.consolidate().path.name}"
    mounted = mount(address, "--max-rate", "1M", "--no-prefetch")
    assert_same(read(mounted / "isel/time=1/data.nc", "a"), values[1])
    assert_same(read(mounted / "data.nc", "a"), values)
    assert mounted.stats()["retries"] == 0
