"""A netCDF file that is newer than its Kerchunk set is held against its own header."""

import json
import os

import netCDF4
import pytest

from support.readers import assert_same, assert_unreadable, read
from support.stores import noise
from support.tools import needs_kerchunk

pytestmark = needs_kerchunk

VALUES = noise((6, 20, 30), "i2")
STORAGES = {
    "chunked": ("NETCDF4", {"chunksizes": (1, 10, 30)}),
    "contiguous": ("NETCDF4", {"contiguous": True}),
    "records": ("NETCDF3_CLASSIC", {}),
}


def write(path, storage, history="", scale=0.5, order=range(6)):
    format, settings = STORAGES[storage]
    with netCDF4.Dataset(path, "w", format=format) as file:
        lengths = [None if storage == "records" else 6, 20, 30]
        names = [file.createDimension(*each) for each in zip("tyx", lengths, strict=True)]
        file.history = history
        for name in "a", "b":
            variable = file.createVariable(name, "i2", names, **settings)
            variable.scale_factor = scale
            variable.set_auto_scale(False)
            for step in order:
                variable[step] = VALUES[step]
                file.sync()


def write_set(path, storage, rename=lambda key: key):
    from kerchunk.hdf import SingleHdf5ToZarr
    from kerchunk.netCDF3 import NetCDF3ToZarr

    scanner = NetCDF3ToZarr if storage == "records" else SingleHdf5ToZarr
    found = scanner(str(path), inline_threshold=0).translate()["refs"]
    renamed = {rename(key): value for key, value in found.items()}
    path.with_name("set.json").write_text(json.dumps(renamed))
    os.utime(path.with_name("set.json"), (1e9, 1e9))
    return path.with_name("set.json")


@pytest.mark.parametrize("name", ["a", "renamed"])
@pytest.mark.parametrize("storage", STORAGES)
def test_a_mere_copy_reads_without_a_warning(mount, tmp_path, storage, name):
    write(tmp_path / "a.nc", storage)
    mounted = mount(
        write_set(tmp_path / "a.nc", storage, lambda key: key.replace("a/", name + "/"))
    )
    assert_same(read(mounted / "data.nc", name), VALUES)
    assert "newer" not in mounted.log()


@pytest.mark.parametrize("has_cache", [False, True])
@pytest.mark.parametrize(
    ("storage", "change"),
    [
        *[(storage, {"history": "longer " * 700}) for storage in STORAGES],
        *[(storage, {"scale": 0.25}) for storage in STORAGES],
        ("chunked", {"order": range(5, -1, -1)}),
    ],
)
def test_a_rewritten_file_is_an_error(mount, tmp_path, storage, change, has_cache):
    write(tmp_path / "a.nc", storage)
    references = write_set(tmp_path / "a.nc", storage)
    write(tmp_path / "a.nc", storage, **change)
    mounted = mount(references, *["--cache-dir", tmp_path / "cache"] * has_cache)
    assert_unreadable(mounted, "a", "a.nc: the file has changed since the reference was written")
