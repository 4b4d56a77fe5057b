"""Every tool sees the right dates, or the mount says why it cannot."""

import os
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

from support import judges
from support.draws import numpy_time
from support.mounts import NETCDF, zarrfs
from support.readers import assert_same, attributes, read
from support.tools import run

DATES = np.array(["2020-01-31T12:00:01", "2020-02-01"], "M8[ns]")
NANOSECONDS = {"units": "nanoseconds since 1970-01-01"}


def add_times(store, name, values, dims=None, about=None):
    changes = numpy_time(values) if store.format == 3 and values.dtype.kind in "Mm" else {}
    return store.array(name, values, None, dims or name, about, **changes)


def with_times(store, values, about=None):
    return add_times(store, "time", values, about=about).array(
        "v", np.ones((len(values), 2)), dims="time x"
    )


def cdo_stamps(path):
    return run("cdo", "-s", "showtimestamp", path).split()


@pytest.mark.parametrize(
    ("values", "about"),
    [
        (DATES, None),
        (DATES.astype("M8[10ms]"), None),
        (DATES.view("i8"), NANOSECONDS),
        (DATES.view("i8") / 1e6, {"units": "ms since 1970-01-01T00:00:00Z"}),
        (np.array([1, 43200]), {"units": "s since 2020-01-31 13:00 +01:00"}),
    ],
)
def test_cdo_reads_times_in_any_unit(store, mount, values, about):
    mounted = mount(with_times(store, values, about))
    for view in NETCDF:
        assert cdo_stamps(mounted / view) == ["2020-01-31T12:00:01", "2020-02-01T00:00:00"]
        assert read(mounted / view, "time").dtype == "f8"
    assert run("cdo", "-s", "showdate", "-monmean", mounted / "maps.nc").split() == [
        "2020-01-31",
        "2020-02-01",
    ]
    assert read(mounted / "as-stored/yes/maps.nc", "time").dtype == (
        values.dtype if about else "i8"
    )
    assert "time: " in mounted.notes()


def test_durations_and_missing_times_decode_as_they_did(store, mount):
    leads = np.array([0, 6 * 3600, "NaT"], "m8[s]").astype("m8[ns]")
    add_times(store, "lead", leads)
    add_times(store, "valid", DATES[0] + leads, "lead")
    add_times(store, "counted", (DATES[0] + leads).view("i8"), "lead", NANOSECONDS)
    store.array(
        "delay", np.array([1500, 2000, 0]), dims="lead", attributes={"units": "milliseconds"}
    )
    mounted = mount(store)
    for view in NETCDF:
        assert_same(read(mounted / view, "lead"), [0, 21600, np.nan])
        assert_same(read(mounted / view, "delay"), [1500, 2000, 0])
        with xr.open_dataset(mounted / view, decode_timedelta=True) as shown:
            assert_same(shown.lead, leads)
            assert_same(shown.valid, DATES[0] + leads)
            assert_same(shown.counted, DATES[0] + leads)


@pytest.fixture
def fractions(store):
    return with_times(store, DATES + np.array([400, -1], "m8[ms]"))


def test_times_that_are_not_whole_seconds_keep_their_fractions(fractions, mount):
    mounted = mount(fractions)
    assert "times have fractions of a second" in mounted.notes()
    assert cdo_stamps(mounted / "maps.nc")[0] == "2020-01-31T12:00:01"
    assert_same(
        np.rint(read(mounted / "maps.nc", "time") * 1000), DATES.view("i8") // 10**6 + [400, -1]
    )


def test_times_finer_than_a_double_holds_are_warned_of(store, mount):
    mounted = mount(with_times(store, DATES + np.timedelta64(1, "ns")))
    assert "time: times are shown to a microsecond" in mounted.log()
    assert_same(read(mounted / "as-stored/yes/maps.nc", "time"), DATES.view("i8") + 1)


def test_round_times_is_an_option_and_a_folder(fractions, mount):
    for path in [
        mount(fractions, "--round-times") / "maps.nc",
        mount(fractions) / "round-times/yes/maps.nc",
    ]:
        assert cdo_stamps(path) == ["2020-01-31T12:00:01", "2020-02-01T00:00:00"]


def test_an_inexact_time_unit_fails_unless_times_are_rounded(fractions, mount, tmp_path):
    assert "cannot be shown exactly" in zarrfs(fractions, tmp_path, "--time-unit", "hours").stderr
    mounted = mount(fractions)
    assert not os.path.exists(mounted / "time-unit/hours/maps.nc")
    assert "--time-unit cannot be applied" in Path(mounted / ".zarrfs/errors").read_text()
    for folder in ["time-unit/hours/round-times/yes", "round-times/yes/time-unit/hours"]:
        assert cdo_stamps(mounted / f"{folder}/maps.nc") == [
            "2020-01-31T12:00:00",
            "2020-02-01T00:00:00",
        ]


def test_times_before_the_epoch_round_to_the_nearest(store, mount):
    with_times(store, np.array([-1600, -1400, 1499]), {"units": "milliseconds since 2000-01-01"})
    assert_same(read(mount(store, "--round-times") / "maps.nc", "time"), [-2, -1, 1])


@pytest.mark.parametrize("calendar", ["noleap", "360_day", "julian", "standard", "all_leap"])
def test_bounds_get_the_units_of_their_axis(store, mount, tmp_path, calendar):
    about = {"units": "days since 2015-01-16 12:00", "calendar": calendar, "bounds": "edges"}
    with_times(store, np.array([0, 31]), about)
    store.array(
        "edges",
        np.array([[1, 481], [481, 961]]),
        dims="time side",
        attributes={"units": "hours since 2015-01-01"},
    )
    mounted = mount(store)
    for view in NETCDF:
        run("cdo", "-s", "-O", "copy", mounted / view, tmp_path / "copy.nc")
        with netCDF4.Dataset(tmp_path / "copy.nc") as file:
            assert judges.dates_in(file)[0] == "2015-01-16T12:00:00"
            assert judges.dates_in(file, file["time"].bounds)[:2] == [
                "2015-01-01T01:00:00",
                "2015-01-21T01:00:00",
            ]


def test_bounds_in_a_calendar_of_their_own_are_no_bounds(store, mount):
    with_times(store, np.arange(2), {"units": "days since 2015-01-01", "bounds": "edges"})
    about = {"units": "days since 2000-01-01", "calendar": "360_day"}
    mounted = mount(store.array("edges", np.ones((2, 2)), dims="time side", attributes=about))
    assert 'time: has no bounds in netCDF, since "edges" cannot be put' in mounted.log()
    assert "bounds" not in attributes(mounted / "maps.nc", "time")


def test_julian_dates_count_from_an_epoch_that_cdo_gets_right(store, mount):
    about = {"units": "days since 1900-01-01", "calendar": "julian"}
    assert cdo_stamps(mount(with_times(store, np.array([60]), about)) / "maps.nc") == [
        "1900-03-01T00:00:00"
    ]
    assert "know no julian calendar" in mount(with_times(store, np.array([0, 60]), about)).log()


def test_every_piece_of_a_long_axis_has_the_same_units(v2, mount):
    times = np.arange(1500) * 3600 * 10**9
    mounted = mount(with_times(v2, times, NANOSECONDS))
    assert_same(read(mounted / "maps.nc", "time"), times / 1e9)
    assert (
        attributes(mounted / "split/time=month/1970-02.nc", "time")["units"]
        == "seconds since 1970-01-01"
    )


def test_only_times_that_may_be_inexact_are_downloaded_at_mount(v2, mount):
    with_times(v2, np.arange(2), {"units": "hours since 1900-01-01"})
    assert mount(v2).stats()["chunks_decoded"] == 0
    assert mount(with_times(v2, DATES)).stats()["chunks_decoded"] == 1


def test_a_damaged_time_axis_does_not_fail_the_mount(v2, mount):
    (with_times(v2, DATES).path / "time/0").write_bytes(b"damaged")
    mounted = mount(v2)
    assert "they cannot be decoded" in mounted.log()
    assert_same(read(mounted / "maps.nc", "v"), np.ones((2, 2)))


def test_identifiers_stay_64_bit_integers(store, mount):
    store.array("gauge", np.array([2**60 + 1]), dims="gauge").array(
        "lat", np.array([45]), dims="lat"
    )
    mounted = mount(store.array("x", np.array([2**60 + 1]), dims="x"))
    for name in ["gauge", "x"]:
        assert read(mounted / "maps.nc", name).tolist() == [2**60 + 1]
    assert read(mounted / "maps.nc", "lat").dtype == "f8"


def test_the_format_options_are_folders(v2, mount):
    mounted = mount(with_times(v2, np.array([0, 120]), {"units": "minutes since 2000-01-01"}))
    assert_same(read(mounted / "time-unit/hours/maps.nc", "time"), [0, 2])
    assert_same(read(mounted / "time-unit/seconds/maps.nc", "time"), [0, 7200])
    assert "UNLIMITED" not in run("ncdump", "-h", mounted / "unlimited/none/maps.nc")
    assert "UNLIMITED" in run("ncdump", "-h", mounted / "unlimited/time/classic.nc")
    assert run("ncdump", "-k", mounted / "classic/5/classic.nc") == "cdf5\n"
    assert os.path.exists(mounted / "zarr-format/3/data.zarr/zarr.json")
    assert read(mounted / "as-stored/yes/as-stored/no/maps.nc", "time").dtype == "f8"
    for folder in ["as-stored/maybe", "nan-fill/inf", "time-unit/eons", "unlimited/y", "classic/3"]:
        with pytest.raises(FileNotFoundError):
            os.stat(mounted / folder)


def test_rounded_times_lose_the_fraction_of_their_epoch(v2, mount):
    about = {"units": "milliseconds since 2020-01-31 23:59:49.6"}
    mounted = mount(with_times(v2, np.array([0, 9600, 10300]), about), "--round-times")
    stamps = run("cdo", "-s", "showtimestamp", mounted / "maps.nc").split()
    assert stamps == ["2020-01-31T23:59:50", "2020-01-31T23:59:59", "2020-02-01T00:00:00"]


def test_dates_can_be_padded_under_nan_fill(v2, mount):
    add_times(v2, "seen", np.repeat(DATES, 2), "x")
    shown = read(mount(v2) / "nan-fill/1e20/chunks/x=3/data.nc", "seen")
    assert_same(shown, np.repeat(DATES, 2).astype("M8[s]").view("i8"))
