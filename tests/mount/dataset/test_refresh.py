"""Generations: --refresh and SIGHUP."""

import os
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
import zarr

from support.mounts import zarrfs
from support.readers import assert_everywhere, assert_same, read
from support.stores import Store, compressible, edit, noise, sharding

pytestmark = pytest.mark.threads

OLD, NEW = noise((4, 200, 200), seed=1), noise((6, 200, 200), seed=2)


def until(condition):
    while not condition():
        time.sleep(0.02)


def write(store, values):
    return store.array("a", values, (1, 200, 200), "time y x").consolidate()


def test_sighup_shows_the_new_store_and_open_files_keep_the_old(store, mount):
    mounted = mount(write(store, OLD))
    assert_everywhere(mounted, store, "a", OLD)
    with h5py.File(mounted / "maps.nc") as kept:
        write(store, NEW)
        assert_same(read(mounted / "data.nc", "a"), OLD)
        mounted.refresh()
        assert_everywhere(mounted, store, "a", NEW)
        assert_same(kept["a"][:], OLD)


def test_a_timed_refresh_forgets_that_a_chunk_was_absent(v2, mount):
    mounted = mount(v2.array("a", ((3,), "i4"), fill_value=0), "--refresh", "100ms")
    assert not read(mounted / "data.nc", "a").any()
    v2.array("b", np.ones(3, "i4"))
    (v2.path / "b/0").rename(v2.path / "a/0")
    until(lambda: read(mounted / "data.nc", "a").all())
    assert read(mounted / "data.nc", "a").tolist() == [1, 1, 1]


def test_the_only_store_of_a_mount_is_followed_when_it_is_renamed(v2, mount, tmp_path):
    mounted = mount(write(v2, OLD))
    v2.path.rename(tmp_path / "old")
    write(Store(v2.path), NEW)
    with h5py.File(mounted / "maps.nc") as kept:
        mounted.refresh()
        assert_same(read(mounted / "data.nc", "a"), NEW)
        assert_same(kept["a"][:], OLD)


def test_a_store_that_its_own_mount_covers_can_be_refreshed(v2):
    assert zarrfs(write(v2, OLD), v2.path, "--refresh", "100ms").returncode == 0
    try:
        before = os.stat(v2.path / "data.nc").st_ino
        until(lambda: os.stat(v2.path / "data.nc").st_ino != before)
        assert_same(read(str(v2.path / "data.nc"), "a"), OLD)
    finally:
        subprocess.run(["fusermount3", "-uz", v2.path], check=True)


def test_a_failed_refresh_keeps_the_files(v2, served, server):
    mounted = served(write(v2, OLD), "--timeout", "100ms")
    server.script(faults=[{"action": "status", "match": r"/\.z"}])
    mounted.daemon.send_signal(signal.SIGHUP)
    until(lambda: "cannot refresh" in mounted.log())
    assert_same(read(mounted / "data.nc", "a"), OLD)


def write_compressed(store, values):
    codecs = {"codecs": [sharding([2, 100, 200])]} if store.format == 3 else {}
    return store.array("a", values, (2, 200, 200), "time y x", **codecs).consolidate()


def chunk_bytes(server):
    """Since the last call. Checking a version takes one byte, and an index a few dozen."""
    return sum(entry.sent for entry in server.requests("/a/[0-9c]") if entry.sent > 100)


@pytest.mark.parametrize("options", [[], ["--memory", "3M"]], ids=["memory", "spill file"])
def test_a_refresh_downloads_no_unchanged_chunk_again(store, served, server, options):
    values = compressible((40, 200, 200))
    mounted = served(write_compressed(store, values), "--zarr-format", "2", *options)
    where = slice(0, None, 2) if options else ...  # half of each chunk, so that it is spilled
    for refreshes in range(3):
        # In a netCDF file, the kernel may read ahead into the other halves.
        assert_same(read(mounted / "maps.zarr", "a", where), values[where])
        assert (chunk_bytes(server) == 0) == (refreshes > 0)
        mounted.refresh()


def test_a_refresh_downloads_only_what_was_rewritten_or_appended(store, served, server, tmp_path):
    values = compressible((8, 200, 200))
    mounted = served(write_compressed(store, values[:6]))
    assert_same(read(mounted / "data.nc", "a"), values[:6])
    each = chunk_bytes(server) / 3
    old = values[:6].copy()
    values[2] += 1
    new = write_compressed(Store(tmp_path / "new", store.format), values).path
    for path in new.rglob("*"):
        target = store.path / path.relative_to(new)
        if path.is_file() and not (target.exists() and target.read_bytes() == path.read_bytes()):
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
    with h5py.File(mounted / "series.nc") as kept:
        mounted.refresh()
        assert_same(read(mounted / "maps.nc", "a"), values)
        assert_same(kept["a"][:], old)
    assert chunk_bytes(server) == pytest.approx(2 * each, 0.1)


def test_a_version_that_comes_back_is_not_shown_for_the_time_between(store, served, tmp_path):
    """The scripted server makes an ETag of a file's inode and time, which a rename keeps."""
    old, new = compressible((2, 200, 200)), compressible((2, 200, 200)) + 1
    mounted = served(write_compressed(store, old))
    chunk = store.path / ("a/0.0.0" if store.format == 2 else "a/c/0/0/0")
    assert_same(read(mounted / "data.nc", "a"), old)
    chunk.rename(tmp_path / "old")
    write_compressed(store, new)
    mounted.refresh()
    with h5py.File(mounted / "maps.nc") as between:
        chunk.rename(tmp_path / "new")
        (tmp_path / "old").rename(chunk)
        mounted.refresh()
        assert_same(read(mounted / "data.nc", "a"), old)
        (tmp_path / "new").rename(chunk)
        assert_same(between["a"][:], new)


def test_a_refresh_shows_a_deleted_chunk_and_a_new_meaning_of_the_same_bytes(v2, served):
    values = compressible((2, 50))
    mounted = served(v2.array("a", values, (1, 50), "y x", fill_value=0).array("b", values))
    for name in "ab":
        assert_same(read(mounted / "data.nc", name), values)
    (v2.path / "a/1.0").unlink()
    edit(v2.path / "b/.zarray", dtype=">i4")
    mounted.refresh()
    assert_same(read(mounted / "data.nc", "a"), values * [[1], [0]])
    assert_same(read(mounted / "data.nc", "b"), values.byteswap())


@pytest.mark.parametrize("kept", ["plain", "compressed", "on disk"])
def test_a_refresh_shows_chunks_of_one_size_and_age_that_were_renamed(
    v2, nginx, mount, tmp_path, kept
):
    values = np.repeat([[1], [2], [3]], 50, axis=1).astype("u1")
    v2.array(
        "a", values, (1, 50), **{} if kept == "compressed" else {"compressor": None}
    ).consolidate()
    assert len({path.stat().st_size for path in v2.path.glob("a/*.0")}) == 1
    for path in v2.path.glob("a/*.0"):
        os.utime(path, (1e9, 1e9))
    mounted = mount(
        f"{nginx.url}/bucket/v2.zarr", *["--cache-dir", tmp_path / "cache"] * (kept == "on disk")
    )
    assert_same(read(mounted / "data.nc", "a"), values)
    shutil.copy2(v2.path / "a/1.0", v2.path / "a/0.0")
    mounted.refresh()
    assert_same(read(mounted / "data.nc", "a"), values[[1, 1, 2]])


def test_a_server_that_refuses_the_check_gives_the_chunk_again(v2, served, server):
    mounted = served(write(v2, OLD))
    server.script(faults=[{"action": "status", "status": 501, "when": "'range'"}])
    for _ in range(2):
        assert_same(read(mounted / "data.nc", "a"), OLD)
        mounted.refresh()


def test_a_refresh_keeps_chunks_whose_keys_are_nested_unsaid(v2, served, server):
    v2.array("a", OLD, (1, 200, 200), dimension_separator="/")
    mounted = served(v2.array("a", (OLD.shape, "f4"), (1, 200, 200)))
    for refreshes in range(2):
        assert_same(read(mounted / "data.nc", "a"), OLD)
        assert (chunk_bytes(server) == 0) == (refreshes > 0)
        mounted.refresh()


def test_a_refresh_keeps_nothing_that_cannot_be_checked(v2, served, server):
    mounted = served(v2.array("a", OLD, compressor=None))
    server.script(has_etags=False)
    assert_same(read(mounted / "data.nc", "a"), OLD)
    v2.array("a", NEW[:4], compressor=None)
    mounted.refresh()
    assert_same(read(mounted / "data.nc", "a"), NEW[:4])


def test_a_zarr_reader_from_before_a_refresh_finds_its_values_in_place(v2, mount):
    mounted = mount(write(v2, NEW[:2]))
    before = zarr.open(mounted / "series.zarr", mode="r")["a"]
    write(v2, NEW)
    mounted.refresh()
    assert_same(before[:], NEW[:2])
    assert_same(read(mounted / "series.zarr", "a"), NEW)
