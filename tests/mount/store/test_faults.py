"""Only a chunk that the store says is absent reads as fill."""

import errno
import os
import threading
import time
from pathlib import Path

import pytest

from support.mounts import NETCDF, ZARR
from support.readers import assert_same, read, views
from support.stores import BYTES, CRC32C, noise, sharding

pytestmark = pytest.mark.threads

VALUES = noise((40, 60))
PASSING = [{"action": "status"}, {"action": "cut"}, {"action": "reset"}]


def assert_fails(mounted, view, name="a"):
    with pytest.raises((OSError, RuntimeError)):
        read(mounted / view, name)


@pytest.mark.parametrize("fault", PASSING, ids=lambda fault: fault["action"])
def test_a_passing_fault_is_retried(store, served, server, fault):
    server.script(faults=[fault | {"share": 0.3}])
    mounted = served(store.array("a", VALUES, (10, 10)).consolidate())
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    assert mounted.stats()["chunks_absent"] == 0
    assert mounted.stats()["retries"] > 0 or fault["action"] == "reset"  # libcurl's own retry


@pytest.mark.parametrize(
    ("status", "code"), [(503, "SlowDown"), (403, "AccessDenied"), (404, "NoSuchBucket")]
)
def test_a_lasting_fault_is_eio_and_a_log_line_until_it_ends(v2, served, server, status, code):
    mounted = served(v2.array("a", VALUES, (20, 30), fill_value=0), "--timeout", "300ms")
    server.script(faults=[{"action": "status", "match": "a/1.1", "status": status, "code": code}])
    with pytest.raises(OSError, match="Input/output") as raised:
        Path(mounted / "data.zarr/a/0.0").read_bytes()
    assert raised.value.errno == errno.EIO
    for text in [mounted.log(), Path(mounted / ".zarrfs/errors").read_text()]:
        assert "s3://bucket/v2.zarr: a/1.1: " in text
        assert code in text
    server.script()
    time.sleep(1.1)  # a failure is remembered for a second
    assert_same(read(mounted / "data.nc", "a"), VALUES)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"", lambda data: data[::-1]]
)
def test_a_damaged_chunk_is_an_error_in_every_view(store, mount, damage):
    store.array("a", VALUES, (20, 30))
    path = store.path / ("a/1.1" if store.format == 2 else "a/c/1/1")
    path.write_bytes(damage(path.read_bytes()))
    mounted = mount(store)
    for view in views(store):
        assert_fails(mounted, view)


@pytest.mark.parametrize(("position", "cause"), [(100, "checksum"), (-10, "shard index")])
def test_one_wrong_bit_in_a_shard_is_an_error(v3, mount, position, cause):
    v3.array("a", VALUES, codecs=[sharding([20, 30], [BYTES, CRC32C])])
    data = bytearray((v3.path / "a/c/0/0").read_bytes())
    data[position] ^= 1
    (v3.path / "a/c/0/0").write_bytes(data)
    mounted = mount(v3, "--zarr-format", "2")
    for view in NETCDF + ZARR:
        assert_fails(mounted, view)
    assert "a/c/0/0: " in mounted.log()
    assert cause in mounted.log()


def test_a_replaced_shard_is_not_read_through_its_old_index(v3, served):
    old, new = noise((2, 300, 300), seed=1), noise((2, 300, 300), seed=2).round()
    layout = {"dims": "time y x", "codecs": [sharding([1, 300, 300])]}
    mounted = served(v3.array("a", old, **layout))
    assert_same(read(mounted / "maps.nc", "a", 1), old[1])
    v3.array("a", new, **layout)
    assert_same(read(mounted / "maps.nc", "a", 0), new[0])


def test_a_failure_to_read_metadata_fails_the_mount(v2, server, served):
    v2.array("a", VALUES).array("b", VALUES)
    server.script(faults=[{"action": "status", "match": "b/.zattrs"}])
    with pytest.raises(AssertionError, match=r"b/\.zattrs: .*503"):
        served(v2, "--timeout", "200ms")


def test_stalled_reads_hold_up_nothing_else_and_end_with_the_daemon(v2, served, server):
    mounted = served(v2.array("a", VALUES, (1, 60), "y x"), "--chunks", "y=1")
    server.script(faults=[{"action": "stall", "seconds": 100}])
    failures = []

    def wait_for(row):
        try:
            Path(mounted / f"data.zarr/a/{row}.0").read_bytes()
        except OSError as error:
            failures.append(error)

    threads = [threading.Thread(target=wait_for, args=[row]) for row in range(40)]
    for thread in threads:
        thread.start()
    while mounted.stats()["cache_misses"] + mounted.stats()["cache_joins"] < 40:
        time.sleep(0.01)
    assert "a" in os.listdir(mounted / "maps.zarr")
    mounted.close()
    for thread in threads:
        thread.join()
    assert len(failures) == 40
