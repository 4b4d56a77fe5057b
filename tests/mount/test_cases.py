"""Stores rebuilt from public bug reports, read in place from the folder that ZARRFS_CASES names.

Each is also rewritten in the other Zarr format. The other tests build each of these kinds.
"""

import json
import os
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import zarr

from support import judges
from support.draws import numpy_time
from support.mounts import NETCDF
from support.readers import attributes, read
from support.stores import Store
from support.tools import needs_zarr3, run

CASES = Path(os.environ["ZARRFS_CASES"])

pytestmark = needs_zarr3


def in_other_format(source, path):
    """As xarray would convert it: a v2 fill_value is a v3 _FillValue."""
    group = zarr.open_group(source, mode="r", use_consolidated=False)
    store = Store(path, 5 - group.metadata.zarr_format, dict(group.attrs))
    for name, array in group.arrays():
        about, values = dict(array.attrs), array[...]
        dims = about.pop("_ARRAY_DIMENSIONS", None) or list(array.metadata.dimension_names)
        changes = numpy_time(values) if values.dtype.kind == "M" else {}
        if store.format == 3 and not changes:
            fill = json.loads((source / name / ".zarray").read_text())["fill_value"]
            about |= {} if fill is None else {"_FillValue": fill}
            changes = {"fill_value": fill or 0}
        store.array(name, values, None, dims, about, **changes)
    return store


def cdo_mean(path, folder):
    return float(run("cdo", "-s", "outputf,%g", "-timmean", "-fldmean", path))


def nco_mean(path, folder):
    """ncra needs records, which some of the files have only on request."""
    path = Path(path)
    run("ncra", "-O", path.parent / "unlimited/time" / path.name, folder / "mean.nc")
    return str(folder / "mean.nc")


def nco_first_cell(path, folder):
    with netCDF4.Dataset(nco_mean(path, folder)) as file:
        return file["v"][:].flat[0]


def nco_axes(path, folder):
    with netCDF4.Dataset(nco_mean(path, folder)) as file:
        return file["time"][:].tolist(), file["lat"][:].tolist()


def means(path, folder):
    bands = judges.gdalinfo(path)["bands"]
    return cdo_mean(path, folder), np.mean([band["mean"] for band in bands])


def monthly_dates(path, folder):
    return run("cdo", "-s", "showdate", "-monmean", path).split()


def time_for_ncview(path, folder):
    with netCDF4.Dataset(path) as file:
        return read(path, "time").dtype, judges.dates_in(file)[0]


def first_bounds(path, folder):
    run("cdo", "-s", "-O", "copy", path, folder / "copy.nc")
    with netCDF4.Dataset(folder / "copy.nc") as file:
        return judges.dates_in(file, "time_bnds")[:2]


def first_cell(name):
    return lambda path, folder: (
        judges.gdal_cells(path, name)[0].tolist(),
        judges.epsg_of(judges.gdalinfo(path, name)),
    )


RIGHT = {
    "missing_value_beside_nan_fill": (cdo_mean, 10),
    "missing_value_only": (nco_first_cell, 10),
    "nan_without_fillvalue": (means, (10, 10)),
    "nan_for_nco": (nco_first_cell, 10),
    "valid_range_in_unpacked_units": (cdo_mean, 50),
    "datetime64_ns": (monthly_dates, ["2020-01-31", "2020-02-01"]),
    "int64_time": (time_for_ncview, ("f8", "2020-01-31T00:00:00")),
    "bounds_in_other_units": (first_bounds, ["2015-01-01T00:00:00", "2015-02-01T00:00:00"]),
    "zero_fill_on_axes": (nco_axes, ([30], [-10, 0, 10])),
    "raster_by_gdal": (first_cell("raster_by_gdal"), ([500015, 4000045, 1], 32633)),
    "raster_with_proj_attributes": (first_cell("b04"), ([600005, 5300035, 1], 32632)),
    "lone_surrogates": (lambda path, folder: attributes(path, "v")["place"], "FÅR"),
}


@pytest.mark.parametrize("is_converted", [False, True])
@pytest.mark.parametrize("name", RIGHT)
def test_a_case_gives_its_right_value(mount, tmp_path, name, is_converted):
    store = CASES / f"{name}.zarr"
    mounted = mount(in_other_format(store, tmp_path / "other.zarr") if is_converted else store)
    observe, right = RIGHT[name]
    for view in NETCDF:
        folder = "nan-fill/1e20/" if name == "nan_for_nco" else ""
        assert observe(mounted / (folder + view), tmp_path) == right, view
