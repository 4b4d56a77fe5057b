"""units, unpack, order, sort, calendar, attrs, prefixes and time=written."""

import os

import netCDF4
import numpy as np
import pytest
import xarray as xr

from support.judges import gdal_cells
from support.mounts import refusal
from support.readers import assert_same, attributes, read, views
from support.surfaces import LAMBERT, rectilinear
from support.tools import needs_zarr3, run

PACKED = {"scale_factor": 0.5, "add_offset": 270, "_FillValue": -1, "valid_range": [0, 100]}


def days(store, values, units="days since 2020-02-27", **about):
    store.array("time", np.array(values), dims="time", attributes={"units": units, **about})
    store.array("v", np.arange(len(values), dtype="f4") + 1, dims="time")
    return store


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("unpack/yes", [270, 275, np.nan, np.nan]),
        ("units/t=degC", [-3.15, 1.85, np.nan, np.nan]),
        ("units/t=degC/units/t=degF/unpack/yes", [26.33, 35.33, np.nan, np.nan]),
        ("attrs/t:add_offset=0,t:valid_range=/unpack/yes", [0, 5, np.nan, 100]),
        (
            "attrs/t:units_metadata=temperature: difference/units/t=degC/unpack/yes",
            [270, 275, np.nan, np.nan],
        ),
    ],
)
def test_gaps_stay_gaps_when_values_are_converted(store, mount, folder, expected):
    store.array("t", np.array([0, 10, -1, 200], "i2"), [3], "x", PACKED | {"units": "K"})
    mounted = mount(store)
    for view in views(store):
        np.testing.assert_allclose(read(mounted / f"{folder}/{view}", "t"), expected, rtol=1e-13)
    assert not {"scale_factor", "valid_range"} & set(attributes(mounted / f"{folder}/maps.nc", "t"))


def test_a_float_stays_one_and_absent_chunks_are_converted_too(v2, mount):
    v2.array("p", np.array([1e5, 5e4], "f4"), [1], "x", {"units": "Pa"}, lambda c: c[0] < 6e4)
    found = read(mount(v2, "--units", "p=hPa") / "maps.nc", "p")
    assert (found.tolist(), found.dtype) == ([1000, 0], "f4")


def test_coordinates_are_converted_with_their_bounds_and_then_select(v2, mount):
    v2.array("p", np.array([850, 500]), dims="p", attributes={"units": "mb", "bounds": "b"})
    v2.array("b", np.array([[900, 800], [600, 400]]), dims="p nv")
    v2.array("v", np.array([1, 2]), dims="p")
    path = mount(v2) / "units/p=Pa/sel/p=50000..60000/maps.nc"
    assert (read(path, "b").tolist(), read(path, "v").tolist()) == ([[60000, 40000]], [2])


@pytest.mark.parametrize(
    ("own", "wanted"),
    [("K", "m"), ("kg m-2 s-1", "mm/day"), ("kg/kg", "mol/mol"), ("s", "Hz"), ("K", "furlongz")],
)
def test_impossible_units_are_refused_with_both_names(v2, own, wanted):
    v2.array("t", np.zeros(2), dims="x", attributes={"units": own})
    assert f'"{own}" cannot become "{wanted}"' in refusal(v2, "--units", f"t={wanted}")


def test_attributes_mend_a_store(v2, mount):
    v2.array("pr", np.array([1e-5, -9]), dims="x", attributes={"units": "kg m-2 s-1", "old": 1})
    mended = "pr:units=mm s-1,pr:missing_value=-9,pr:old=,pr:long_name=Rain, daily,:title=12"
    path = mount(v2, "--attrs", mended, "--units", "pr=mm/day") / "maps.nc"
    np.testing.assert_allclose(read(path, "pr"), [0.864, np.nan])
    about = attributes(path, "pr")
    assert (about["long_name"], about["units"], "old" in about) == ("Rain, daily", "mm/day", False)
    assert attributes(path)["title"] == "12"
    assert "has to be a number" in refusal(v2, "--attrs", "pr:scale_factor=a lot")


def test_a_mended_coordinate_is_not_taken_for_the_stored_one(v2, mount):
    mounted = mount(days(v2, [0, 1, 2]))
    assert read(mounted / "sel/time=2020-02-28/maps.nc", "v") == 2
    mended = "attrs/time:units=days since 2020-02-28"
    assert read(mounted / f"{mended}/sel/time=2020-02-28/maps.nc", "v") == 1


@pytest.mark.parametrize(("calendar", "hours"), [("360_day", 96), ("noleap", 48), ("standard", 72)])
def test_dates_are_counted_in_their_own_calendar(v2, mount, calendar, hours):
    store = days(v2, [0, 1], "days since 2020-03-01", calendar=calendar)
    path = mount(store) / "units/time=hours since 2020-02-27/maps.nc"
    assert read(path, "time").tolist() == [hours, hours + 24]
    assert attributes(path, "time")["units"] == "hours since 2020-02-27"
    assert "cannot become" in refusal(store, "--units", "time=hours")


def test_noleap_leaves_out_the_day_and_moves_the_bounds(v2, mount):
    days(v2, [0.5, 1.5, 2.5, 3.5], bounds="time_bnds")
    v2.array("time_bnds", np.add.outer(np.arange(4), [0, 1]), dims="time nv")
    path = mount(v2) / "calendar/noleap/maps.nc"
    assert read(path, "v").tolist() == [1, 2, 4]
    assert read(path, "time_bnds").tolist() == [[0, 1], [1, 2], [2, 3]]
    assert run("cdo", "-s", "showdate", path).split() == ["2020-02-27", "2020-02-28", "2020-03-01"]
    assert "360_day" in refusal(v2, "--attrs", "time:calendar=360_day", "--calendar", "noleap")


@pytest.mark.parametrize(
    ("first", "stamp", "kept"),
    [(0, 1, [1, 2, 4]), (0, 0, [1, 2, 4]), (0.5, 1, [1, 3, 4]), (0.5, 0, [1, 2, 4])],
)
def test_noleap_leaves_out_the_total_of_that_day_wherever_it_is_stamped(
    v2, mount, first, stamp, kept
):
    bounds = np.add.outer(np.arange(4.0) + first, [0, 1])
    days(v2, bounds[:, stamp], bounds="time_bnds").array("time_bnds", bounds, dims="time nv")
    path = mount(v2) / "calendar/noleap/maps.nc"
    assert read(path, "v").tolist() == kept
    assert_same(read(path, "time_bnds"), bounds[:3])
    assert_same(read(path, "time"), bounds[:3, stamp])


def test_bounds_follow_a_mended_coordinate(v2, mount):
    days(v2, [0.5], bounds="time_bnds")
    v2.array("time_bnds", np.eye(2)[1:], None, "time nv", {"units": "days since 2020-02-27"})
    path = mount(v2, "--attrs", "time:units=days since 2021-01-01") / "maps.nc"
    with xr.open_dataset(path) as file:
        assert file.time_bnds.dt.year.values.tolist() == [[2021, 2021]]


@pytest.mark.parametrize("folder", ["2020-02-27", "lead=1d", "best"])
@pytest.mark.parametrize(
    ("before", "hours"),
    [("units/step=minutes", 24), ("attrs/step:units=days/units/step=hours", 576)],
)
def test_a_forecast_goes_by_the_present_units_of_its_leads(v2, mount, folder, before, hours):
    v2.array("init", np.zeros(1), dims="init", attributes={"units": "days since 2020-02-27"})
    v2.array("step", np.array([24]), dims="step", attributes={"units": "hours", "bounds": "b"})
    v2.array("b", np.array([[0, 24]]), dims="step nv", attributes={"units": "hours"})
    v2.array("v", np.ones((1, 1)), dims="init step")
    path = mount(v2) / f"{before}/forecast/{folder.replace('1d', f'{hours}h')}/maps.nc"
    start = np.datetime64("2020-02-27", "s").astype(int)
    assert read(path, "time").tolist() == [start + 3600 * hours]
    assert read(path, "time_bnds").tolist() == [[start, start + 3600 * hours]]
    assert "calendar after forecast" in refusal(v2, "--calendar", "noleap", "--forecast", "best")


def test_converted_valid_times_are_still_no_runs(v2):
    about = {"units": "days since 2020-02-27"}
    v2.array("t", np.ones(1), dims="t", attributes=about)
    v2.array("step", np.array([24]), dims="step", attributes={"units": "hours"})
    v2.array("start", np.zeros((1, 1)), dims="t step", attributes=about)
    v2.array("v", np.ones((1, 1)), dims="t step")
    options = "--units", "t=hours since 2020-01-01", "--forecast", "best"
    assert "holds valid times" in refusal(v2, *options)


@needs_zarr3
def test_a_new_fill_value_masks_in_zarr_views_too(store, mount):
    store.array("v", np.array([1, -9], "i2"), dims="x")
    with xr.open_zarr(mount(store) / "attrs/v:_FillValue=-9/maps.zarr") as found:
        assert_same(found.v.values, np.array([1, np.nan], "f4"))


def test_what_would_move_a_grid_is_refused(v2):
    v2.array("x", np.arange(2.0), dims="x", attributes={"units": "km", "axis": "X"})
    v2.array("y", np.arange(2.0), dims="y", attributes={"units": "km", "axis": "Y"})
    v2.array("crs", np.int32(0), attributes=LAMBERT | {"false_easting": 400})
    v2.array("v", np.eye(2), dims="y x", attributes={"grid_mapping": "crs"})
    assert "would move the grid" in refusal(v2, "--units", "x=m")
    assert "cannot be changed" in refusal(v2, "--attrs", "v:proj:code=EPSG:32633")


def test_noleap_does_not_lose_a_month(v2):
    assert "longer than a day" in refusal(days(v2, [-27, 2, 33]), "--calendar", "noleap")


def test_maps_and_splits_have_the_order_that_cdo_and_gdal_need(v2, mount):
    surface = rectilinear(-174)
    usual = surface.dataset.v
    surface.dataset["v"] = usual.transpose("lon", "lat", "time")
    mounted = mount(surface.write(v2))
    assert_same(read(mounted / "data.nc", "v"), usual.T)
    assert_same(read(mounted / "as-stored/yes/maps.nc", "v"), usual.T)
    assert_same(read(mounted / "order/lon,lat,time/maps.nc", "v"), usual.T)
    assert_same(
        np.array(run("cdo", "-s", "output", mounted / "maps.nc").split(), int), usual.values.flat
    )
    assert gdal_cells(mounted / "maps.nc")[1].tolist() == [-162, 60, 1]
    for folder in "split/time=2,prefix=a_", "classic/2/split/prefix=a_,time=2":
        assert sorted(os.listdir(mounted / folder)) == ["a_0-1.nc", "a_2-2.nc"]
        with netCDF4.Dataset(mounted / f"{folder}/a_0-1.nc") as file:
            assert_same(file["v"][:], usual[:2])
            assert file.dimensions["time"].isunlimited()


def test_sorting_keeps_cdo_s_weights(v2, mount):
    mounted = mount(rectilinear().write(v2))
    folders = "sel/lat=0..60", "sel/lat=0..60/sort/lat,-lon"
    means = {run("cdo", "-s", "output", "-fldmean", mounted / f"{f}/maps.nc") for f in folders}
    assert len(means) == 1
    with xr.open_dataset(mounted / f"{folders[1]}/maps.nc") as file:
        assert (file.lat[0], file.lon[0], file.v[0, 0, 0]) == (0, 348, 329)


@pytest.mark.parametrize("order", [1, -1])
def test_written_leaves_out_the_padding_and_keeps_gaps(v2, mount, order):
    values = np.full(400, np.nan)
    values[[30, 31, 32, 200, 201]] = 1
    about = {"units": "days since 2020-01-01"}
    v2.array("time", np.arange(400)[::order], dims="time", attributes=about)
    v2.array("v", values, [7], "time", absent=lambda c: np.isnan(c).all(), fill_value="NaN")
    assert_same(read(mount(v2) / "sel/time=written/maps.nc", "v"), values[30:202])
