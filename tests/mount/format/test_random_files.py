"""Files by netCDF4-python, h5py and h5netcdf read through a mount as they do themselves."""

import os

import pytest

from support.files import assert_shown_as_stored, draw_file

DRAWS = int(os.environ.get("ZARRFS_FILE_DRAWS", 30))


@pytest.mark.parametrize("seed", range(DRAWS))
def test_random_files(mount, tmp_path, seed):
    is_netcdf = draw_file(tmp_path / "drawn", seed)
    mounted = mount(tmp_path / "drawn", "--as-stored")
    view = ["data.nc", "maps.nc", "native.nc"][seed % 3]
    assert_shown_as_stored(mounted / view, tmp_path / "drawn", is_netcdf)
