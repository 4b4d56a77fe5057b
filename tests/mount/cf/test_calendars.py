"""However an axis states its calendar and its epoch, CDO, NCO and cftime find the same dates."""

import re

import netCDF4
import numpy as np
import pytest

from support import judges
from support.mounts import refusal
from support.readers import assert_same, read
from support.tools import run

COMMON_MONTHS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]


def with_times(store, values, about):
    store.array("time", np.array(values), dims="time", attributes=about)
    return store.array("v", np.ones((len(values), 2)), dims="time x")


def assert_dates(path, expected):
    listing = run("ncks", "--dt_fmt=3", "-H", "-C", "-v", "time", path).split("data:")[1]
    assert re.findall(r"\d{4}-[\d-]+T[\d:]+", listing) == expected
    assert run("cdo", "-s", "showtimestamp", path).split() == expected
    with netCDF4.Dataset(path) as file:
        assert judges.dates_in(file) == expected


@pytest.mark.parametrize(
    ("number", "units", "about", "date"),
    [
        (737424, "days since 0001-01-01", {"calendar": "proleptic_gregorian"}, "2020-01-01T00"),
        (
            24 * 189926,
            "hours since 1500-01-01",
            {"calendar": "Proleptic Gregorian"},
            "2020-01-01T00",
        ),
        (-365243, "days since 1850-01-01", {"calendar": "proleptic_gregorian"}, "0849-12-31T00"),
        (365 * 170, "days since 1850-01-01", {"calendar": "no_leap"}, "2020-01-01T00"),
        (365 * 170, "days since 1850-01-01", {"calendar": "NOLEAP "}, "2020-01-01T00"),
        (365 * 170, "days since 1850-01-01", {"calendar_type": "noleap"}, "2020-01-01T00"),
        (360 * 170, "days since 1850-01-01", {"calendar": "360"}, "2020-01-01T00"),
        (365 * 170, "days since 1850-01-01", {"month_lengths": COMMON_MONTHS}, "2020-01-01T00"),
        (59, "days since 2020-01-01", {"month_lengths": [30] * 12}, "2020-02-30T00"),
        (0.5, "seconds since 2020-01-01 05:59:59.5 +06:00", {}, "2020-01-01T00"),
        (750, "ms since 2019-12-31T18:59:59.25-05:00", {}, "2020-01-01T00"),
        (1514764827, "seconds since 1972-01-01", {"calendar": "utc"}, "2020-01-01T00"),
        (61, "seconds since 2016-12-31 23:59:00", {"calendar": "utc"}, "2017-01-01T00"),
        (31, "days after 2020-01-01", {}, "2020-02-01T00"),
        (6, "hours from 2020-01-01 00:00", {}, "2020-01-01T06"),
        (721, "months since 1960-01-01", {}, "2020-02-01T00"),
        (20, "years since 2000-01-01", {}, "2020-01-01T00"),
        (2, "days since 2020-01-01", {"scale_factor": 0.25, "add_offset": 1}, "2020-01-02T12"),
    ],
)
def test_the_tools_agree_on_the_date(store, mount, number, units, about, date):
    mounted = mount(with_times(store, [number], {"units": units, **about}))
    assert_dates(mounted / "maps.nc", [f"{date}:00:00"])
    assert mounted.log() == ""


@pytest.mark.parametrize(
    ("about", "cause"),
    [
        ({"calendar": "martian"}, "martian"),
        ({"month_lengths": [34, 31, 32, 30, 29, 27, 28, 28, 28, 32, 32, 34]}, "no tool knows"),
        ({"calendar": "360_day", "month_lengths": COMMON_MONTHS}, "not those of the calendar"),
    ],
)
def test_a_calendar_that_tools_would_misread_is_refused(store, mount, about, cause):
    assert cause in refusal(with_times(store, [40], {"units": "days since 2020-01-01", **about}))
    assert_same(read(mount(store, "--as-stored") / "maps.nc", "time"), [40])


@pytest.mark.parametrize("calendar", ["all_leap", "366_day"])
def test_a_warning_names_the_calendar_that_ncl_misreads(v3, mount, calendar):
    mounted = mount(with_times(v3, [59], {"units": "days since 2001-01-01", "calendar": calendar}))
    assert_dates(mounted / "maps.nc", ["2001-02-29T00:00:00"])
    assert "time: NCL's cd_calendar misreads" in mounted.log()


@pytest.mark.parametrize("path", ["/time_bnds", "./time_bnds"])
def test_bounds_that_are_named_by_a_path_follow_their_axis(store, mount, tmp_path, path):
    day = 86400 * 10**9
    with_times(store, [day // 2], {"units": "nanoseconds since 2020-01-01", "bounds": path})
    mounted = mount(store.array("time_bnds", np.array([[0, day]]), dims="time side"))
    run("cdo", "-s", "copy", mounted / "maps.nc", tmp_path / "copy.nc")
    with netCDF4.Dataset(tmp_path / "copy.nc") as file:
        found = judges.dates_in(file, file["time"].bounds)
    assert found == ["2020-01-01T00:00:00", "2020-01-02T00:00:00"]


def test_bounds_that_name_no_dimension_follow_their_axis(store, mount, tmp_path):
    with_times(store, [0.5, 1.5], {"units": "days since 2020-01-01", "bounds": "edges"})
    mounted = mount(store.array("edges", np.array([[0.0, 1], [1, 2]])))
    run("cdo", "-s", "copy", mounted / "isel/time=1../maps.nc", tmp_path / "copy.nc")
    with netCDF4.Dataset(tmp_path / "copy.nc") as file:
        found = judges.dates_in(file, file["time"].bounds)
    assert found == ["2020-01-02T00:00:00", "2020-01-03T00:00:00"]


def test_a_step_that_was_never_written_does_not_change_the_dates_of_the_others(store, mount):
    about = {"units": "days since 0001-01-01", "calendar": "proleptic_gregorian"}
    mounted = mount(with_times(store, [737424.0, netCDF4.default_fillvals["f8"]], about))
    listing = run("ncks", "--dt_fmt=3", "-H", "-C", "-dtime,0", "-vtime", mounted / "maps.nc")
    assert "2020-01-01T00:00:00" in listing
