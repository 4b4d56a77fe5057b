"""Local stores take no descriptor while idle, and a folder that is replaced is never mixed in."""

import os
import shutil
import subprocess
import time

import h5py
import numpy as np
import pytest
import xarray as xr

from support.limits import IS_FULL_SIZE, count_descriptors, limited, write_days
from support.mounts import zarrfs
from support.readers import assert_same, read
from support.stores import noise
from support.stores import write as write_file

STORES, DESCRIPTORS = (10_000, 1024) if IS_FULL_SIZE else (200, 128)
OLD, NEW = noise((4, 200, 200), seed=1), noise((4, 200, 200), seed=2)


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    write_days(folder, STORES)
    return folder


@pytest.fixture
def mount_limited(mount, tmp_path):
    with limited(tmp_path, f"--nofile={DESCRIPTORS}"):
        yield mount


def test_more_stores_than_descriptors_are_browsed(days, mount_limited):
    mounted = mount_limited(days, "--browse")
    for day in range(STORES):
        chunk = mounted.path / f"{day:05}.zarr/data.zarr/a/0"
        assert np.frombuffer(chunk.read_bytes(), "i4").tolist() == [day]
    print(f"{count_descriptors(mounted)} descriptors")
    assert count_descriptors(mounted) < 20


def test_more_stores_than_descriptors_are_joined(days, mount_limited):
    mounted = mount_limited(f"{days}/*.zarr")
    mounted.refresh()
    assert read(mounted / "data.nc", "a").tolist() == list(range(STORES))
    print(f"{count_descriptors(mounted)} descriptors")
    assert count_descriptors(mounted) < 20


def test_reference_sets_hold_no_descriptor(tmp_path, mount):
    array = {"zarr_format": 2, "shape": [1], "chunks": [1], "dtype": "<i4", "order": "C"}
    array |= {"compressor": None, "filters": None, "fill_value": None}
    refs = {".zgroup": {"zarr_format": 2}, "a/.zarray": array, "a/0": ["values", 0, 4]}
    write_file(tmp_path / "sets/values", np.array([7], "<i4").tobytes())
    for number in range(20):
        write_file(tmp_path / f"sets/{number}.json", {"version": 1, "refs": refs})
    entries = "".join(f"[{number}]\nstore = sets/{number}.json\n" for number in range(20))
    (tmp_path / "sets.ini").write_text(entries)
    mounted = mount(tmp_path / "sets.ini", "--catalog")
    for number in range(20):
        assert read(mounted / f"{number}/data.nc", "a").tolist() == [7]
    assert count_descriptors(mounted) < 20


def test_the_members_of_a_join_may_lie_under_its_mount(tmp_path):
    write_days(tmp_path / "days", 2)
    assert zarrfs(*sorted((tmp_path / "days").iterdir()), tmp_path / "days").returncode == 0
    try:
        assert read(str(tmp_path / "days/data.nc"), "a").tolist() == [0, 1]
    finally:
        subprocess.run(["fusermount3", "-uz", tmp_path / "days"], check=True)


def write(path, values, first=0):
    steps = ("time", first + np.arange(len(values)), {"units": "days since 2000-01-01"})
    dataset = xr.Dataset({"a": (("time", "y", "x"), values)}, {"time": steps})
    dataset.to_zarr(path, mode="w", encoding={"a": {"chunks": (1, 200, 200)}})


def rewrite(path):
    write(path, NEW)


def rename_into_place(path):
    write(path.parent.parent / "new", NEW)
    path.rename(path.parent.parent / "old")
    (path.parent.parent / "new").rename(path)


def copy_into_place(path):
    """At once, so that the new folder is likely to get the inode of the old."""
    write(path.parent.parent / "new", NEW)
    shutil.rmtree(path)
    shutil.copytree(path.parent.parent / "new", path)


@pytest.fixture(params=["alone", "catalogue", "browse", "join"])
def shown(request, tmp_path, mount):
    """Mounts stores/a.zarr, and gives the mount and the folder of its views."""

    def start():
        stores = tmp_path / "stores"
        write(stores / "b.zarr", OLD, first=len(OLD))
        (tmp_path / "site.ini").write_text("[a.zarr]\nstore = stores/a.zarr\n")
        arguments, folder = {
            "alone": ([stores / "a.zarr"], ""),
            "catalogue": ([tmp_path / "site.ini", "--catalog"], "a.zarr/"),
            "browse": ([stores, "--browse"], "a.zarr/"),
            "join": ([f"{stores}/*.zarr"], ""),
        }[request.param]
        return mount(*arguments, "--no-prefetch"), folder

    return start


def refresh(mounted, file):
    before, deadline = os.stat(file).st_ino, time.monotonic() + 20
    mounted.hang_up(lambda: os.stat(file).st_ino != before or time.monotonic() > deadline)


def assert_old_or_unreadable(variable, step):
    try:
        values = variable[step]
    except OSError:
        return
    assert_same(values, OLD[step])


@pytest.mark.threads
@pytest.mark.parametrize("replace", [rewrite, rename_into_place, copy_into_place])
def test_a_replaced_store_comes_back_and_open_files_never_read_it(shown, replace, tmp_path):
    write(tmp_path / "stores/a.zarr", OLD)
    mounted, folder = shown()
    with h5py.File(mounted / f"{folder}maps.nc") as kept:
        assert_same(kept["a"][0], OLD[0])
        replace(tmp_path / "stores/a.zarr")
        assert_old_or_unreadable(kept["a"], 2)
        refresh(mounted, mounted / f"{folder}data.nc")
        assert_same(read(mounted / f"{folder}data.nc", "a")[: len(NEW)], NEW)
        for step in range(len(OLD)):
            assert_old_or_unreadable(kept["a"], step)


def test_open_files_keep_the_store_that_a_changed_link_led_to(shown, tmp_path):
    link = tmp_path / "stores/a.zarr"
    write(tmp_path / "old", OLD)
    write(tmp_path / "new", NEW)
    link.parent.mkdir()
    link.symlink_to(tmp_path / "old")
    mounted, folder = shown()
    with h5py.File(mounted / f"{folder}maps.nc") as kept:
        link.unlink()
        link.symlink_to(tmp_path / "new")
        refresh(mounted, mounted / f"{folder}data.nc")
        assert_same(read(mounted / f"{folder}data.nc", "a")[: len(NEW)], NEW)
        assert_same(kept["a"][: len(OLD)], OLD)
