"""Cost follows what is read, not what is stored."""

import json
import os
import subprocess

import h5py
import numcodecs
import numpy as np
import pytest

from support.mounts import NETCDF4
from support.readers import assert_everywhere, read
from support.stores import noise, write
from support.tools import run

ERA5 = (1323648, 37, 721, 1440)


def repeat_array(store, name, count):
    """Consolidated metadata for many arrays like one."""
    path = store.consolidate().path / ".zmetadata"
    whole = json.loads(path.read_text())
    for document in [".zarray", ".zattrs"]:
        model = whole["metadata"].pop(f"{name}/{document}")
        whole["metadata"] |= {f"v{n:05}/{document}": model for n in range(count)}
    write(path, whole)


@pytest.fixture
def era5(v2):
    blosc = numcodecs.Blosc("lz4")
    dims = "time level lat lon"
    v2.array("v", (ERA5, "f4"), (1, *ERA5[1:]), dims, compressor=blosc.get_config())
    repeat_array(v2, "v", 273)
    last = np.zeros(ERA5[1:], "f4")
    last[-1, -1, -1] = 287.5
    write(v2.path / f"v00272/{ERA5[0] - 1}.0.0.0", blosc.encode(last))
    return v2


def test_the_last_value_of_55_petabytes_takes_a_few_requests(era5, served, server):
    mounted = served(era5)
    for view in NETCDF4:
        assert os.stat(mounted / view).st_size > 55e15
        assert read(mounted / view, "v00272", (-1, -1, -1, -1)) == 287.5
    requests = server.requests()
    assert len({request.path for request in requests}) <= 32  # the hours in a chunk of series.nc
    assert len([request for request in requests if "1323647" in request.path]) < 10


def test_a_folder_of_too_many_chunks_is_not_listed_in_part(era5, mount):
    mounted = mount(era5)
    with pytest.raises(OSError, match="Input/output"):
        os.listdir(mounted / "maps.zarr/v00272")
    assert "can still be opened by name" in mounted.log()
    assert read(mounted / "maps.zarr", "v00272", (-1, -1, -1, -1)) == 287.5


def test_ten_thousand_variables_mount_from_one_document(v2, server, mount):
    repeat_array(v2.array("v", ((5, 4), "i2"), dims="time x", fill_value=7), "v", 10000)
    mounted = mount(f"{server.url}/bucket/v2.zarr")
    assert len(server.requests()) <= 4
    assert len(os.listdir(mounted / "data.zarr")) == 10003
    with h5py.File(mounted / "maps.nc") as file:
        assert file["v09999"][4, 3] == 7
        assert file["v09999"].maxshape == (5, 4)


def test_one_read_may_touch_more_chunks_than_memory_holds(v2, mount):
    values = noise((20, 300))
    v2.array("a", values, (1, 1), "y x", compressor=None)
    assert_everywhere(mount(v2, "--memory", "1M"), v2, "a", values)


@pytest.mark.parametrize("view", ["maps.nc", "classic.nc"])
def test_cp_makes_a_valid_sparse_copy(v2, mount, tmp_path, view):
    values = noise((30, 100, 120))
    mounted = mount(
        v2.array("a", values, (4, 50, 50), "time y x").array("b", values[0], dims="y x")
    )
    run("cp", mounted / view, tmp_path / view)
    assert (tmp_path / view).stat().st_blocks * 512 < 2 * values.nbytes
    assert subprocess.run(["cmp", mounted / view, tmp_path / view]).returncode == 0
