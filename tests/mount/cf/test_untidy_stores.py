"""Stores rebuilt from public bug reports, read in place from the folder that ZARRFS_CASES names.

Each is also rewritten in the other Zarr format. The other tests build each of these kinds.
"""

import base64
import os
import struct
from functools import partial

import netCDF4
import numpy as np
import pytest
import zarr

from support import judges, samples
from support.draws import numpy_time
from support.mounts import NETCDF, refusal, zarrfs
from support.readers import attributes, read
from support.stores import Store
from support.tools import needs_zarr3, run

CASES = samples.folder("ZARRFS_CASES")

pytestmark = [needs_zarr3, pytest.mark.samples("ZARRFS_CASES")]


# Here a fill_value of 0 is a library's default, which in v3 comes with no _FillValue.
UNMARKED = ["default_zero_fill_on_reals"]


def fill_in_v3(array, about, is_mark):
    """As xarray has it, a v2 fill_value is a _FillValue too. Under a null, absent chunks are 0."""
    fill = array.metadata.to_dict()["fill_value"]
    if fill is not None and is_mark:
        coded = array.dtype.kind == "f" and base64.b64encode(struct.pack("<d", float(fill)))
        about["_FillValue"] = coded.decode() if coded else fill
    if array.dtype.kind == "U":
        size = {"length_bytes": array.dtype.itemsize}
        return {
            "data_type": {"name": "fixed_length_utf32", "configuration": size},
            "fill_value": "",
        }
    return {"fill_value": fill or 0}


def fill_in_v2(array, about):
    """The fill_value is the mark, and null where v3 has only its default."""
    fill, mark = array.metadata.to_dict()["fill_value"], about.pop("_FillValue", None)
    if isinstance(mark, str):
        (mark,) = struct.unpack("<d", base64.b64decode(mark))
    assert mark is None or np.array_equal(mark, array.fill_value, equal_nan=True)
    return {"fill_value": fill if fill or mark is not None else None}


def in_other_format(source, path, is_mark):
    """With the same stored values, attributes, chunks and absent chunks."""
    group = zarr.open_group(source, mode="r", use_consolidated=False)
    store = Store(path, 5 - group.metadata.zarr_format, dict(group.attrs))
    for name, array in group.arrays():
        about, values = dict(array.attrs), np.asarray(array[...], array.dtype)
        dims = about.pop("_ARRAY_DIMENSIONS", None)
        if store.format == 2:
            dims, changes = list(array.metadata.dimension_names or []), fill_in_v2(array, about)
        elif values.dtype.kind == "M":
            changes = numpy_time(values)
        else:
            changes = fill_in_v3(array, about, is_mark)
        keys = map(array.metadata.encode_chunk_key, np.ndindex(array.cdata_shape))
        absent = iter([not (source / name / key).exists() for key in keys])
        values = values.astype(object) if values.dtype.kind == "T" else values
        store.array(name, values, array.chunks, dims, about, partial(next, absent), **changes)
    return store.path


def cdo_mean(path, folder):
    return float(run("cdo", "-s", "outputf,%g", "-timmean", "-fldmean", path))


def nco_mean(path, folder):
    """ncra needs records. Where time is not unlimited, ncwa is the tool for this."""
    with netCDF4.Dataset(path) as file:
        has_records = file.dimensions["time"].isunlimited()
    assert has_records or not path.endswith("maps.nc")
    run(*["ncra"] if has_records else ["ncwa", "-b", "-a", "time"], "-O", path, folder / "mean.nc")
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


@pytest.fixture(params=[2, 3], ids=["v2", "v3"])
def in_format(request, tmp_path):
    """Gives the address of stores in one format: their own, or that of their copies."""

    def address(name, folder, pattern):
        stores = sorted(folder.glob(pattern))
        if (stores[0] / "zarr.json").exists() != (request.param == 3):
            folder = tmp_path / "copies"
            for store in stores:
                in_other_format(store, folder / store.name, name not in UNMARKED)
        return folder / (pattern if len(stores) > 1 else stores[0].name)

    return address


@pytest.mark.parametrize("name", RIGHT)
def test_a_case_gives_its_right_value(mount, tmp_path, in_format, name):
    mounted = mount(in_format(name, CASES, f"{name}.zarr"))
    observe, right = RIGHT[name]
    for view in NETCDF:
        assert observe(mounted / view, tmp_path) == right, view


def values_of(name):
    def observe(path, folder):
        with netCDF4.Dataset(path) as file:
            return judges.reals(file[name]).ravel().tolist()

    return observe


def by_cdo(*operators):
    def observe(path, folder):
        return list(
            map(float, run("cdo", "-s", "outputf,%g", *operators, "-selname,v", path).split())
        )

    return observe


def gdal_mean(path, folder):
    return judges.gdalinfo(path)["bands"][0]["mean"]


def plain_mean(path, folder):
    return round(np.nanmean(values_of("v")(path, folder)), 6)


def cell_count(path, folder):
    return read(path, "v").size


def first_date_in_nco(path, folder):
    return judges.nco_dates(path)[0]


def first_date_in_cdo(path, folder):
    return run("cdo", "-s", "showdate", path).split()[0]


# The selection, what is asked of its files, and the right answer.
GUESSES = {
    "hourly_flow_without_time_dimension": (
        "sel/time=2020-01-01T02/",
        values_of("streamflow"),
        [3, 6, 9],
    ),
    "valid_range_of_joined_times": ("", values_of("time"), [0, 1, 2, 3]),
    "speed_spelled_differently": ("", by_cdo("-fldmean"), [1, 2, 3, 4]),
    "expver_scalar_in_one_store": ("", by_cdo("-fldmean"), [1, 2, 3, 4]),
    "longitude_bounds_clipped_in_one_store": ("", by_cdo("-fldmean"), [1, 2, 3, 4]),
    "dry_days_under_null_fill": ("", cdo_mean, 2),
    "default_zero_fill_on_reals": ("", cdo_mean, 2),
    "nodata_in_v3_fill": ("", gdal_mean, 200),
    "nan_gaps_in_nco": ("", nco_first_cell, 10),
    "packed_range_as_reals_on_bytes": ("", cdo_mean, 3),
    "packed_range_left_on_kelvins": ("", cdo_mean, 300),
    "metres_named_lat_and_lon": ("", cdo_mean, 5.5),
    "tropics_in_radians": ("sel/lat=-30..30/", by_cdo("-fldmax"), [25]),
    "box_around_dropped_land": ("sel/lat=-3..3,lon=-3..3/", plain_mean, 20.3),
    "box_across_index_seam": ("sel/lat=-20..0,lon=60..90/", cell_count, 30),
    "proleptic_days_since_year_one": ("", first_date_in_nco, "2020-01-01T00:00:00"),
    "calendar_spelled_no_leap": ("", first_date_in_cdo, "2020-01-01"),
}


@pytest.fixture
def guess(in_format):
    """Gives the address of one of the inputs on which a guess would go wrong."""
    return lambda name: in_format(name, CASES / "guesses" / name, "part*.zarr")


@pytest.mark.parametrize("name", GUESSES)
def test_nothing_is_guessed(mount, tmp_path, guess, name):
    mounted = mount(guess(name))
    selection, observe, right = GUESSES[name]
    for view in NETCDF:
        assert observe(mounted / (selection + view), tmp_path) == right, view


def assert_refused_with_both_names(address):
    message = refusal(address)
    assert "part0.zarr" in message
    assert "part1.zarr" in message


@pytest.mark.parametrize("name", ["gauges_with_close_numbers", "two_utm_zones"])
def test_stores_of_different_places_are_not_joined(guess, name):
    assert_refused_with_both_names(guess(name))


def test_stations_in_another_order_keep_their_values_or_are_refused(mount, tmp_path, guess):
    address = guess("stations_in_another_order")
    if zarrfs("info", address).returncode:
        assert_refused_with_both_names(address)
        return
    mounted = mount(address)
    for view in NETCDF:
        assert values_of("v")(mounted / view, tmp_path) == [5, 16, 5, 16], view


def test_a_forecast_along_valid_time_is_right_or_refused(mount, guess):
    mounted, folder = mount(guess("forecast_along_valid_time")), "forecast/2020-01-02T00/"
    if not os.path.exists(mounted / (folder + "data.nc")):
        assert "valid_time" in mounted.errors()
        return
    for view in NETCDF:
        assert read(mounted / (folder + view), "v")[..., 0, 0].ravel().tolist() == [0, 112, 224]
