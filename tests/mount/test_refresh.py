"""Generations: --refresh and SIGHUP."""

import os
import signal
import subprocess
import time

import h5py
import numpy as np
import zarr

from support.mounts import zarrfs
from support.readers import assert_everywhere, assert_same, read
from support.stores import Store, noise

OLD, NEW = noise((4, 200, 200), seed=1), noise((6, 200, 200), seed=2)


def until(condition):
    while not condition():
        time.sleep(0.02)


def hang_up(mounted):
    before = os.stat(mounted / "data.nc").st_ino
    mounted.daemon.send_signal(signal.SIGHUP)
    until(lambda: os.stat(mounted / "data.nc").st_ino != before)


def write(store, values):
    return store.array("a", values, (1, 200, 200), "time y x").consolidate()


def test_sighup_shows_the_new_store_and_open_files_keep_the_old(store, mount):
    mounted = mount(write(store, OLD))
    assert_everywhere(mounted, store, "a", OLD)
    with h5py.File(mounted / "maps.nc") as kept:
        write(store, NEW)
        assert_same(read(mounted / "data.nc", "a"), OLD)
        hang_up(mounted)
        assert_everywhere(mounted, store, "a", NEW)
        assert_same(kept["a"][:], OLD)


def test_a_timed_refresh_forgets_that_a_chunk_was_absent(v2, mount):
    mounted = mount(v2.array("a", ((3,), "i4"), fill_value=0), "--refresh", "100ms")
    assert not read(mounted / "data.nc", "a").any()
    v2.array("b", np.ones(3, "i4"))
    (v2.path / "b/0").rename(v2.path / "a/0")
    until(lambda: read(mounted / "data.nc", "a").all())
    assert read(mounted / "data.nc", "a").tolist() == [1, 1, 1]


def test_a_refresh_says_when_a_local_store_has_been_replaced(v2, mount, tmp_path):
    mounted = mount(write(v2, OLD))
    v2.path.rename(tmp_path / "old")
    write(Store(v2.path), NEW)
    mounted.daemon.send_signal(signal.SIGHUP)
    until(lambda: "is now another folder" in mounted.log())
    assert_same(read(mounted / "data.nc", "a"), OLD)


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


def test_an_old_generation_gives_its_memory_back(v2, mount):
    values = noise((100, 200, 200))
    mounted = mount(write(v2, values), "--memory", "48M")  # of which 6M may stay, as free buffers
    assert_same(read(mounted / "maps.nc", "a"), values)
    assert mounted.stats()["memory_bytes"] > values.nbytes
    hang_up(mounted)
    os.stat(mounted / "maps.nc")  # by which the kernel lets go of the old one
    until(lambda: mounted.stats()["memory_bytes"] < values.nbytes / 2)


def test_a_zarr_reader_from_before_a_refresh_finds_its_values_in_place(v2, mount):
    mounted = mount(write(v2, NEW[:2]))
    before = zarr.open(mounted / "series.zarr", mode="r")["a"]
    write(v2, NEW)
    hang_up(mounted)
    assert_same(before[:], NEW[:2])
    assert_same(read(mounted / "series.zarr", "a"), NEW)
