"""Reads stored values back through outside libraries."""

import netCDF4
import numpy as np
import pytest
import zarr

from support.mounts import NETCDF, ZARR
from support.tools import HAS_ZARR3

DEFAULT_FILL = netCDF4.default_fillvals["f8"]


def values_of(variable, where=...):
    """netCDF4-python 1.6 splits UTF-8 characters in the wrong places, so they are joined here."""
    variable.set_auto_chartostring(False)
    values = variable[where]
    if variable.dtype == "S1" and "_Encoding" in variable.ncattrs():
        joined = np.ascontiguousarray(values).view(f"S{variable.shape[-1]}")[..., 0]
        return np.char.decode(joined, "utf-8")
    return values


def in_order(variable, dimensions):
    """Its values with these dimensions first, since maps.nc moves time to the front."""
    axes = [variable.dimensions.index(name) for name in dimensions if name in variable.dimensions]
    return np.moveaxis(variable[...], axes, range(len(axes)))


def with_nan(values):
    """In place of the finite fill by which a netCDF view shows it."""
    return np.where(values == DEFAULT_FILL, values.dtype.type("nan"), values)


def read(path, name, where=...):
    """Stored values, with no packing applied, and no mask but the one that stands for NaN."""
    if path.endswith(".zarr"):
        return np.asarray(zarr.open(path, mode="r")[name][where])
    with netCDF4.Dataset(path) as file:
        file.set_auto_maskandscale(False)
        values = np.asarray(values_of(file[name], where))
        if values.dtype.kind == "f" and getattr(file[name], "_FillValue", 0) == DEFAULT_FILL:
            return with_nan(values)
        return values


def attributes(path, name=None):
    with netCDF4.Dataset(path) as file:
        owner = file[name] if name else file
        return {key: owner.getncattr(key) for key in owner.ncattrs()}


def views(store):
    """The views of a mount that this Python can read."""
    return NETCDF + (ZARR if store.format == 2 or HAS_ZARR3 else [])


def assert_same(actual, expected, where=""):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, where
    if expected.dtype.kind in "OUT":
        assert actual.tolist() == expected.tolist(), where
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=where)


def assert_everywhere(mount, store, name, expected):
    for view in views(store):
        assert_same(read(mount / view, name), expected, f"{name} in {view}")


def assert_unreadable(mounted, name, *words, where=...):
    """The read fails, and the log has these words."""
    with pytest.raises((OSError, RuntimeError)):
        read(mounted / "maps.nc", name, where)
    for word in words:
        assert word in mounted.log()


def with_system(dataset, view):
    """The source as a netCDF view shows it: GDAL is told the system of a plain grid."""
    shown = dataset.copy()
    for variable in shown.data_vars.values():
        if view in NETCDF and variable.dims[-2:] == ("lat", "lon") and variable["lat"].ndim == 1:
            variable.attrs["crs"] = "EPSG:4326"
    return shown
