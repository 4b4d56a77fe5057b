"""Stores that say where and when their values are in other ways than CF's."""

import netCDF4
import numpy as np
import pytest

from support.joins import Part, refused, shown
from support.mounts import refusal

formats = pytest.mark.parametrize("format", [2, 3])


def stations(folder, number, format):
    part = Part(folder, number, format, [2 * number, 2 * number + 1])
    return part.add("v", [[1.0, 2.0]] * 2, "time cell")


@formats
@pytest.mark.parametrize("name", ["time_bnds", "time_bound"])
def test_undeclared_bounds_count_from_their_stores_date(tmp_path, mount, format, name):
    for number in range(2):
        time = {"units": f"days since 201{number}-01-01"}
        part = Part(tmp_path, number, format, [0.5], time=time)
        part.add(name, [[0.0, 1.0]], "time nv").add("v", [1.0], "time")
    with netCDF4.Dataset(mount(tmp_path / "part*") / "maps.nc") as file:
        assert file[name][:].tolist() == [[0, 1], [365, 366]]
        assert file[name].units == file["time"].units


@pytest.mark.parametrize(
    ("calendar", "epochs", "first"),
    [("julian", ["0001"], 730000), ("standard", ["2010", "2011"], 0)],
)
def test_bounds_in_plain_days_count_from_their_axis(tmp_path, mount, calendar, epochs, first):
    meant = []
    for number, epoch in enumerate(epochs):
        time = {"units": f"days since {epoch}-01-01", "calendar": calendar, "bounds": "edges"}
        part = Part(tmp_path, number, 2, [first + 0.5], time=time).add("v", [1.0], "time")
        part.add("edges", [[first, first + 1.0]], "time nv", units="days")
        meant.append(netCDF4.num2date([first, first + 1], time["units"], calendar).tolist())
    with netCDF4.Dataset(mount(tmp_path / "part*") / "maps.nc") as file:
        assert netCDF4.num2date(file["edges"][:], file["time"].units, calendar).tolist() == meant


@pytest.mark.parametrize("folder", ["", "isel/time=0/"])
def test_undeclared_bounds_move_with_their_epoch(tmp_path, mount, folder):
    time = {"units": "days since 0001-01-01", "calendar": "julian"}
    part = Part(tmp_path, 0, 2, [730000.5], time=time).add("v", [1.0], "time")
    part.add("time_bnds", [[730000.0, 730001.0]], "time nv")
    with netCDF4.Dataset(mount(part) / f"{folder}maps.nc") as file:
        assert (file["time_bnds"][:] - file["time"][...]).ravel().tolist() == [-0.5, 0.5]


def test_valid_times_are_in_the_calendar_type_of_their_runs(tmp_path, mount):
    part = Part(tmp_path, 0, 2, [730], time={"calendar_type": "NOLEAP"})
    part.add("step", [0, 24], "step", units="hours").add("v", [[1.0, 2.0]], "time step")
    with netCDF4.Dataset(mount(part) / "forecast/2017-01-01T00/maps.nc") as file:
        time = file["time"]
        assert str(netCDF4.num2date(time[1], time.units, time.calendar)) == "2017-01-02 00:00:00"


@pytest.mark.parametrize(("dtype", "kind"), [("M8[s]", "dates"), ("m8[s]", "durations")])
def test_numpy_times_beside_plain_numbers_are_refused_as_such(tmp_path, dtype, kind):
    for number, own in enumerate([dtype, "i8"]):
        Part(tmp_path, number, 2, [number]).add("v", np.array([1], own), "time")
    assert f"v holds {kind} in only one" in refused(tmp_path)


def test_parts_by_volume_are_not_parts_by_mass(tmp_path):
    for number, units in enumerate(["ppmv", "mg/kg"]):
        Part(tmp_path, number, 2, [number]).add("v", [1.0], "time", units=units)
    assert "has the units" in refused(tmp_path)


@pytest.mark.parametrize("second", [{"calendar": "noleap"}, {"calendar_type": "365_day"}])
def test_a_calendar_type_outlives_the_join(tmp_path, mount, second):
    for number, time in enumerate([{"calendar_type": "NOLEAP"}, second]):
        Part(tmp_path, number, 2, [730 + number], time=time).add("v", [1.0], "time")
    with netCDF4.Dataset(mount(tmp_path / "part*") / "maps.nc") as file:
        time = file["time"]
        assert str(netCDF4.num2date(time[0], time.units, time.calendar)) == "2017-01-01 00:00:00"


@pytest.mark.parametrize("name", ["latCell", "nav_lon", "x", "northing", "reachID", "rivid"])
def test_other_cells_are_refused_under_a_models_own_names(tmp_path, name):
    for number in range(2):
        stations(tmp_path, number, 2).add(name, [7 + number, 20], "cell")
    assert f"{name} differs" in refused(tmp_path)


@pytest.mark.parametrize("units", ["1", "", "count"])
def test_an_axis_that_only_counts_does_not_vouch_for_the_stations(tmp_path, units):
    for number, names in enumerate([["Oslo", "Rome"], ["Rome", "Oslo"]]):
        part = stations(tmp_path, number, 3).add("cell", [1, 2], "cell", units=units)
        part.add_text("name", names, "cell")
    assert "name differs" in refused(tmp_path)


def test_text_along_no_cells_may_differ(tmp_path, mount):
    for number in range(2):
        stations(tmp_path, number, 2).add_text("sources", [f"{number}.nc"], "source")
    sources = shown(mount(tmp_path / "part*") / "maps.nc", "sources")
    assert sources == [["0.nc"], ["0.nc"], ["1.nc"], ["1.nc"]]


@pytest.mark.parametrize(("name", "attributes"), [("level", {}), ("h", {"units": "m"})])
def test_one_variable_at_two_levels_is_refused_behind_another(tmp_path, name, attributes):
    for number, (variable, level, day) in enumerate([("t", 2, 0), ("u", 10, 0), ("u", 100, 1)]):
        part = Part(tmp_path, number, 2, [day]).add(name, level, "", **attributes)
        part.add(variable, [1.0], "time", coordinates=name)
    message = refusal(tmp_path / "part*")
    assert all(word in message for word in ["part1.zarr", "part2.zarr", f"{name} differs"])


def test_an_axis_by_arange_equals_the_rounded_one(tmp_path, mount):
    for number, lon in enumerate([np.arange(-1800, 1800) / 10, np.arange(-180, 180, 0.1)]):
        part = Part(tmp_path, number, 2, [number]).add("lon", lon, "lon")
        part.add("v", np.full((1, 3600), number), "time lon")
    assert shown(mount(tmp_path / "part*") / "sel/lon=179.9/maps.nc", "v") == [0, 1]


@pytest.mark.parametrize(("name", "values"), [("Slope", [0.1, 0.01]), ("Units", "KC")])
def test_a_scale_or_unit_of_the_stores_own_that_differs_is_warned_of(tmp_path, mount, name, values):
    for number, value in enumerate(values):
        Part(tmp_path, number, 2, [number]).add("v", [1], "time", **{name: value})
    assert f"may not be one quantity: the attribute {name}" in mount(tmp_path / "part*").log()


@formats
def test_a_list_that_is_revised_and_then_reordered_is_refused(tmp_path, format):
    for number, heights in enumerate([[10.0, 20.0], [10.0, 21.0], [21.0, 10.0]]):
        stations(tmp_path, number, format).add("elevation", heights, "cell")
    message = refusal(tmp_path / "part*")
    assert all(word in message for word in ["part1.zarr", "part2.zarr", "elevation differs"])


@formats
def test_times_from_different_origins_are_not_joined_by_their_numbers(tmp_path, format):
    for number in range(2):
        time = {"units": "days", "time_origin": f"01-JAN-201{number}"}
        Part(tmp_path, number, format, [number], time=time).add("v", [1.0], "time")
    assert "time_origin" in refusal(tmp_path / "part*")
