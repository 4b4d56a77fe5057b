"""A selection finds the gaps and the times that the netCDF files show."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest

from support.mounts import refusal
from support.readers import read
from support.tools import run


def numbered(store, name, values, about, **changes):
    dimension = "time" if name == "time" else "station"
    store.array(name, np.asarray(values), dims=dimension, attributes=about, **changes)
    numbers = np.arange(len(values), dtype="f4")
    return store.array("i", numbers, dims=dimension, attributes={"coordinates": name})


def found(mounted, path):
    return read(mounted / f"{path}/maps.nc", "i").tolist()


@pytest.mark.parametrize(
    ("values", "about", "changes"),
    [
        ([10.0, -999, 30, 500], {"missing_value": -999}, {}),
        ([10.0, np.nan, 30, 500], {}, {}),
        ([10.0, -9999, 30, 500], {}, {"fill_value": -9999}),
        ([10.0, -7, 30, 500], {"valid_min": 0.0}, {}),
        (np.array([20, -32767, 60, 1000], "i2"), {"scale_factor": 0.5, "_FillValue": -32767}, {}),
    ],
)
def test_a_gap_in_a_coordinate_lies_in_no_range(store, mount, values, about, changes):
    mounted = mount(numbered(store, "height", values, about, **changes))
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        assert file["height"][:].tolist() == [10, None, 30, 500]
    assert found(mounted, "sel/height=..100") == [0, 2]
    assert found(mounted, "near/height=-5") == 0


def test_a_fill_that_is_data_can_be_selected(store, mount):
    mounted = mount(numbered(store, "height", [10.0, -99, 30], {}, fill_value=-99))
    assert found(mounted, "sel/height=..20") == [0]
    assert found(mounted, "fill-is-data/yes/sel/height=..20") == [0, 1]


@pytest.mark.parametrize(
    ("values", "about"),
    [
        (np.arange(24, dtype="i1"), {"units": "months since 2019-11-01"}),
        (np.arange(24, dtype="f4") + 718.5, {"units": "months since 1960-01-01"}),
        (np.arange(24) * 61 + 737365 * 2, {"units": "days since 1-1-1", "scale_factor": 0.5}),
        (np.arange(24) * 30 + 5, {"units": "days after 2019-11-01", "calendar": "360-day"}),
        (np.arange(24) * 30.5 + 5, {"units": "days since 2019-11-01", "calendar": "no_leap"}),
    ],
)
def test_dates_are_selected_and_split_as_cdo_shows_them(store, mount, values, about):
    mounted = mount(numbered(store, "time", values, about))
    dates = run("cdo", "-s", "showdate", mounted / "maps.nc").split()
    in_2020 = [i for i, date in enumerate(dates) if date.startswith("2020")]
    assert len(in_2020) == 12
    assert found(mounted, "sel/time=2020") == in_2020
    assert read(mounted / "split/time=year/2020.nc", "i").tolist() == in_2020
    assert np.ravel(found(mounted, f"sel/time={dates[3]}")).tolist() == [3]


@pytest.mark.parametrize(
    ("folder", "unit", "values"),
    [
        ("round-times/yes", "milliseconds", [43_200_000, 86_399_600, 90_000_000]),
        ("time-unit/hours/round-times/yes", "minutes", [1409, 1410, 1500]),
    ],
)
def test_rounded_times_are_selected_as_they_are_shown(store, mount, folder, unit, values):
    mounted = mount(numbered(store, "time", values, {"units": f"{unit} since 2020-01-31"}))
    assert found(mounted, "sel/time=2020-02") == [2]
    assert found(mounted, f"{folder}/sel/time=2020-02") == [1, 2]
    dates = run("cdo", "-s", "showdate", Path(mounted / f"{folder}/split/time=month/2020-02.nc"))
    assert dates.split() == ["2020-02-01"]


@pytest.mark.parametrize(("unit", "each"), [("nanoseconds", 10**9), ("milliseconds", 1000)])
def test_a_duration_needs_its_unit_if_the_files_count_in_another(store, mount, unit, each):
    mounted = mount(numbered(store, "lead", np.arange(4) * 21600 * each, {"units": unit}))
    assert read(mounted / "maps.nc", "lead").tolist() == [0, 21600, 43200, 64800]
    assert found(mounted, "sel/lead=0..43200s") == [0, 1, 2]
    assert found(mounted, f"as-stored/yes/sel/lead=0..{21600 * each}") == [0, 1]
    for text in ["0..43200", "21600", "0..18h..43200"]:
        assert "count this in seconds" in refusal(store, "--sel", f"lead={text}")
