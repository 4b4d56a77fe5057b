"""forecast/: one run by valid time, and which run is the latest."""

import os

import netCDF4
import numpy as np
import pytest
import xarray as xr

from support.mounts import NETCDF, refusal, zarrfs
from support.readers import assert_same, read, views
from support.stores import noise, sharding
from support.tools import run

RUNS = {"units": "hours since 2025-01-01"}
NAMES = [("init_time", "lead_time"), ("time", "prediction_timedelta"), ("run", "time")]


def archive(store, values, names=NAMES[0], chunks=(1, 2, 3, 4), **changes):
    store.array(names[0], np.arange(len(values)) * 6, dims=[names[0]], attributes=RUNS)
    leads = np.arange(values.shape[1]) * 90
    store.array(names[1], leads, dims=[names[1]], attributes={"units": "minutes"})
    store.array("lat", np.arange(6.0), dims="lat", attributes={"units": "degrees_north"})
    store.array("lon", np.arange(8.0), dims="lon", attributes={"units": "degrees_east"})
    dims = [*names, "lat", "lon"]
    return store.array("a", values, chunks, dims, **{"fill_value": "NaN", **changes}).consolidate()


def is_empty(cell):
    return np.isnan(cell).all()


@pytest.mark.parametrize("names", NAMES, ids=str)
def test_a_run_has_valid_times_in_every_view_and_for_cdo(store, mount, names):
    values = noise((7, 4, 6, 8))
    folder = mount(archive(store, values, names)).path / "forecast/2025-01-02T06"
    stamps = [f"2025-01-02T{time}:00" for time in ["06:00", "07:30", "09:00", "10:30"]]
    for view in views(store):
        engine = "netcdf4" if view in NETCDF else "zarr"
        with xr.open_dataset(folder / view, engine=engine, decode_timedelta=False) as found:
            assert found.a.dims == ("time", "lat", "lon")
            assert_same(found.a.values, values[5])
            assert_same(found.time.values, np.array(stamps, "M8[ns]"))
            start = found.a["reference_time" if names[0] == "time" else names[0]]
            assert start == np.datetime64(stamps[0])
    for view in NETCDF:
        assert run("cdo", "-s", "showtimestamp", folder / view).split() == stamps
    text = run("cdo", "-s", "outputf,%.9g", folder / "sel/time.hour=9..10/maps.nc")
    assert_same(np.array(text.split(), "f4"), values[5, 2:].ravel())


def test_a_lead_time_may_be_chosen_before_the_run_or_after(v2, mount):
    mounted = mount(archive(v2, noise((7, 4, 6, 8))))
    for path in ["sel/lead_time=3h/forecast/latest", "forecast/latest/sel/lead_time=3h"]:
        with xr.open_dataset(mounted / f"{path}/data.nc", decode_timedelta=False) as found:
            assert_same(found.a.values, noise((7, 4, 6, 8))[6, 2])
            assert found.a.time == np.datetime64("2025-01-02T15")


@pytest.mark.parametrize("how", ["absent", "written as gaps", "in one shard", "in one chunk"])
@pytest.mark.parametrize("written", [range(40), range(23), [*range(5), 30], [0], [17]], ids=str)
def test_the_latest_run_is_the_last_that_holds_values(v3, mount, how, written):
    values = np.full((40, 4, 6, 8), np.nan, "f4")
    values[written] = noise((len(written), 4, 6, 8))
    shards = [sharding([1, 2, 3, 4])]
    options = {
        "absent": {"absent": is_empty},
        "written as gaps": {},
        "in one shard": {"chunks": values.shape, "codecs": shards, "absent": is_empty},
        "in one chunk": {"chunks": values.shape},
    }
    mounted = mount(archive(v3, values, **options[how]))
    assert_same(read(mounted / "forecast/latest/maps.nc", "a"), values[written[-1]])


def test_land_and_an_empty_first_step_do_not_hide_a_run(v2, served, server):
    values = noise((300, 4, 6, 8))
    values[200:] = values[:, :2] = values[..., 3:, 4:] = np.nan
    mounted = served(archive(v2, values, absent=is_empty))
    assert os.path.exists(mounted / "forecast/latest")
    assert sum(entry.sent > 0 for entry in server.requests("/a/")) < 20
    assert_same(read(mounted / "forecast/latest/maps.nc", "a"), values[199])


def test_runs_are_listed_by_names_that_lead_to_them(v2, mount):
    values = noise((3, 4, 6, 8))
    mounted = mount(archive(v2, values))
    names = os.listdir(mounted / "forecast")
    assert names == ["2025-01-01T00", "2025-01-01T06", "2025-01-01T12", "latest"]
    for name, expected in zip(names, [*values, values[-1]], strict=True):
        assert_same(read(mounted / f"forecast/{name}/data.nc", "a"), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("latest", "no run was found to hold values"),
        ("2025-01-01", "several runs lie in this period"),
        ("2025-01-01T07", "the nearest value is 2025-01-01T06:00:00"),
    ],
)
def test_a_run_that_is_not_one_is_refused(v2, text, cause):
    archive(v2, np.full((3, 4, 6, 8), np.nan, "f4"), absent=is_empty)
    assert cause in zarrfs("info", v2, "--forecast", text).stderr


def with_dates(store, name, sign, about=None):
    """Beside the dimension's dates: those, plus or minus the lead times."""
    hours = np.arange(3)[:, None] * 6 + sign * np.arange(4) * 1.5
    return store.array(name, hours, dims="time step", attributes=RUNS | (about or {})).consolidate()


@pytest.mark.parametrize(
    ("name", "sign", "cause"),
    [
        ("init_time", -1, "holds valid times, as init_time shows"),
        ("t0", -1, "holds valid times, as t0 shows"),
        ("valid_time", 0, "holds valid times, as valid_time shows"),
        ("valid_time", 2, "the valid times are in doubt"),
    ],
)
def test_lead_times_are_not_added_to_dates_that_others_show_to_be_valid(
    store, mount, name, sign, cause
):
    with_dates(archive(store, noise((3, 4, 6, 8)), ("time", "step")), name, sign)
    for options in [[], ["--vars", "a"], ["--isel", "step=0"]]:
        assert cause in refusal(store, *options, "--forecast", "2025-01-01T06")
    assert os.listdir(mount(store) / "forecast") == []


@pytest.mark.parametrize(
    ("name", "about"),
    [("valid_time", {}), ("time", {"standard_name": "time"}), ("t", {"long_name": "Valid date"})],
)
def test_dates_that_are_marked_as_valid_take_no_lead_times_unless_renamed(
    store, mount, name, about
):
    archive(store, noise((3, 4, 6, 8)), (name, "step"))
    store.array(name, np.arange(3) * 6, dims=name, attributes=RUNS | about).consolidate()
    assert "marked as valid times" in refusal(store, "--forecast", "latest")
    path = mount(store) / f"rename/{name}=init_time/forecast/latest/maps.nc"
    assert_same(read(path, "a"), noise((3, 4, 6, 8))[2])


def test_stored_valid_times_outweigh_a_standard_name(store, mount):
    archive(store, noise((3, 4, 6, 8)), ("time", "step"))
    store.array("time", np.arange(3) * 6, dims="time", attributes=RUNS | {"standard_name": "time"})
    path = mount(with_dates(store, "valid_time", 1)) / "forecast/latest/maps.nc"
    with xr.open_dataset(path, decode_timedelta=False) as found:
        assert_same(found.time.values, found.valid_time.values)
        assert_same(found.a.values, noise((3, 4, 6, 8))[2])


def test_the_periods_of_waves_are_no_lead_times(store):
    archive(store, noise((3, 4, 6, 8)), ("time", "period"))
    about = {"units": "s", "standard_name": "sea_surface_wave_period"}
    store.array("period", np.arange(4), dims="period", attributes=about).consolidate()
    assert "no dimension holds durations" in refusal(store, "--forecast", "latest")


def test_the_bounds_of_lead_times_become_those_of_valid_times(store, mount):
    archive(store, noise((3, 4, 6, 8)), ("time", "step"))
    leads = np.arange(1, 5) * 6
    store.array("step", leads, dims="step", attributes={"units": "hours", "bounds": "spans"})
    store.array("spans", leads[:, None] + [-6, 0], dims="step side").consolidate()
    path = mount(store) / "forecast/2025-01-01T06/isel/time=1../maps.nc"
    with xr.open_dataset(path, decode_timedelta=False) as found:
        hours = (found[found.time.bounds] - np.datetime64("2025-01-01")) / np.timedelta64(1, "h")
    assert hours.values.tolist() == [[12, 18], [18, 24], [24, 30]]


def test_options_that_name_the_lead_times_hold_for_the_valid_times(store, mount):
    mounted = mount(archive(store, noise((3, 4, 6, 8))))
    with netCDF4.Dataset(mounted / "unlimited/lead_time/forecast/latest/classic.nc") as file:
        assert file.dimensions["time"].isunlimited()
    with netCDF4.Dataset(mounted / "time-dim/lead_time/forecast/latest/series.nc") as file:
        assert file["a"].chunking()[0] == 4
