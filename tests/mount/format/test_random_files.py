"""Files by netCDF4-python, h5py and h5netcdf read through a mount as they do themselves."""

import os
import shutil

import pytest

from support.files import assert_shown_as_stored, draw_file

DRAWS = int(os.environ.get("ZARRFS_FILE_DRAWS", 30))


@pytest.mark.parametrize("seed", range(DRAWS))
def test_random_files(mount, tmp_path, seed):
    is_netcdf = draw_file(tmp_path / "drawn", seed)
    mounted = mount(tmp_path / "drawn", "--as-stored")
    view = ["data.nc", "maps.nc", "native.nc"][seed % 3]
    # HDF5 reads an unwritten chunk of strings only in a file that it may write to.
    copy = shutil.copy(tmp_path / "drawn", tmp_path / "copy")
    assert_shown_as_stored(mounted / view, copy, is_netcdf, "r+")
