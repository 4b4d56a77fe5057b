"""What each form of a selection finds or refuses. test_compositions.py puts them together."""

import itertools
import random
from pathlib import Path

import cftime
import netCDF4
import numpy as np
import pytest
import xarray as xr

from support.compositions import CALENDARS
from support.mounts import refusal, zarrfs
from support.readers import assert_same, attributes, read, views
from support.stores import noise


@pytest.mark.parametrize("seed", range(4))
def test_a_selection_downloads_only_the_chunks_that_it_touches(store, served, server, seed):
    chance, values, chunks = random.Random(seed), noise((60, 40, 50)), (4, 7, 6)
    store.array("a", values, chunks, "time y x").consolidate()
    for view in views(store):
        ends = [sorted(chance.choices(range(length), k=2)) for length in values.shape]
        text = "time={}..{},y={}..{},x={}..{}".format(*itertools.chain(*ends))
        where = tuple(slice(low, high + 1) for low, high in ends)
        mounted = served(store)
        assert_same(read(mounted / f"isel/{text}/{view}", "a"), values[where])
        touched = [range(a // n, b // n + 1) for (a, b), n in zip(ends, chunks, strict=True)]
        keys = [entry.path.split("/a/")[1].lstrip("c/") for entry in server.requests()]
        found = [tuple(map(int, key.replace("/", ".").split("."))) for key in keys]
        assert set(found) == set(itertools.product(*touched)), view
        assert len(found) - len(set(found)) <= mounted.stats()["hedges"], view


def indices(mounted, selection):
    return read(mounted / f"sel/{selection}/data.nc", "i").tolist()


def indexed(store, values, **about):
    store.array("x", np.asarray(values), dims="x", attributes=about)
    return store.array("i", np.arange(len(values)), dims="x")


@pytest.mark.parametrize("calendar", [*CALENDARS, "365_day", "Gregorian"])
def test_every_calendar_agrees_with_cftime(v2, mount, calendar):
    days, units = np.arange(0, 800_000, 997), "days since 0001-01-01"
    days = np.unique([*days, *range(577_730, 577_742)])  # around the reform of 1582
    mounted = mount(indexed(v2, days, units=units, calendar=calendar))
    dates = cftime.num2date(days, units, calendar.lower())
    names = [f"{date.year:04}-{date.month:02}-{date.day:02}" for date in dates]
    assert sorted(p.stem for p in Path(mounted / "split/x=day").iterdir()) == names
    for i in [*range(0, len(days), 97), *range(578, 594)]:
        assert indices(mounted, f"x={names[i]}") == i


HOURS = np.arange(72)
DAYS = [0, 59], {"units": "days since 2001-01-01"}
LONGITUDES = np.arange(0, 360, 45), {"units": "degrees_east"}


@pytest.mark.parametrize(
    ("values", "about"),
    [
        (HOURS, {"units": "hours since 2020-06-01"}),
        (HOURS, {"units": "Hour Since 2020-6-1 0:0:0.0 UTC"}),
        (HOURS, {"units": "hrs since 2020-05-31T18:00:00-06:00"}),
        (HOURS + 1, {"units": "h since 2020-06-01 00:00 +1"}),
        (HOURS / 24 + 62243, {"units": "days since 1850-01-01T00:00:00Z"}),
        ((HOURS / 24).astype("f4"), {"units": "days since 2020-06-01"}),
        ((HOURS / 24 + 152).astype("f4"), {"units": "days since 2020-01-01"}),
        ((HOURS / 24 + 62243).astype("f4"), {"units": "days since 1850-1-1"}),
        (HOURS * 2, {"units": "minutes since 2020-06", "scale_factor": 30}),
        (HOURS * 3600 * 10**9, {"units": "nanoseconds since 2020-06-01 00:00:00.000000000"}),
        (np.datetime64("2020-06-01", "ns") + HOURS.astype("m8[h]"), {}),
        (np.datetime64("2020-06-01", "h") + HOURS, {}),
    ],
)
def test_times_are_found_however_they_are_stored_or_written(v2, mount, values, about):
    mounted = mount(indexed(v2, values, **about))
    for text in ["2020-06-02T07", "2020-06-02T0700", "2020-6-2 7:00:00", "20200602T070000Z"]:
        assert indices(mounted, f"x={text}") == 31
    assert indices(mounted, "x=2020-06-02") == [*range(24, 48)]
    assert indices(mounted, "x=2020-06-03T22..2020-06") == [70, 71]
    assert indices(mounted, " x = .. 2020-06-01T01%3A00 ,") == [0, 1]


@pytest.mark.parametrize(
    ("values", "about", "text", "expected"),
    [
        ([50.0, 45, 40, 35], {}, "35..45", [1, 2, 3]),
        ([50.0, 45, 40, 35], {}, "44..", [0, 1]),
        ([-3, -2, -1, 0], {}, "-1.5..-9", [0, 1]),
        (np.array([35.0, 35.1], "f4"), {}, "35.1", 1),
        ([2**60, 2**60 + 1], {}, str(2**60 + 1), 1),
        ([10, 20, 30], {"scale_factor": 0.5, "add_offset": 100.0}, "110", 1),
        ([10, 20, 30], {"scale_factor": -0.5}, "-12..0", [0, 1]),
        ([349, 350, 351], {"scale_factor": float(np.float32(0.1))}, "35.1", 2),
        ([349, 350, 351], {"scale_factor": float(np.float32(0.1))}, "34.9..35", [0, 1]),
        (np.arange(5) * 0.1, {}, "0.1..0.3", [1, 2, 3]),
        (np.array([0.1, 0.2, 0.3], "f4").astype("f8"), {}, "0.1..0.3", [0, 1, 2]),
        ([9.0, 10, 11], {}, "9..9.999999", [0]),
        ([1, 2, 2, 3], {}, "2", [1, 2]),
        ([1000, 850, 700, 500], {}, "500, 850", [3, 1]),
        ([1000, 850, 700, 500], {}, "500,1000..850,500", [3, 0, 1, 3]),
        ([7, 3, 9, 5], {}, "5,7", [3, 0]),
        (np.array(["Oslo", "Lima", "Pune"], object), {}, "Pune,Oslo", [2, 0]),
        (np.arange(40, dtype="f4") * 0.1 + 300, {}, "300.5..302..0.5", [5, 10, 15, 20]),
        (np.cumsum([0.1] * 2000), {}, "....50", [0, 500, 1000, 1500]),
        ([0, 1, 2, 3, 6, 9, 12], {"units": "hours"}, "0..12h..180min", [0, 3, 4, 5, 6]),
        (HOURS, {"units": "hours since 2020-06-01"}, "2020-06-01T05..2021-01-01..1d", [5, 29, 53]),
        ([0, 21600, 43200], {"units": "seconds"}, "6h", 1),
        ([0, 21600, 43200], {"units": "seconds"}, "0..6h", [0, 1]),
        ([0, 6, 12], {"units": "hours"}, "6..12h", [1, 2]),
        (np.arange(4).astype("m8[h]"), {}, "1h..120min", [1, 2]),
        (*LONGITUDES, "-20..100", [0, 1, 2]),
        (*LONGITUDES, "330..100", [0, 1, 2]),
        ([-180, 0, 180], {"units": "degrees_east"}, "-10..190", [1, 2]),
        ([0, 365], {"units": "days since 1-1-1", "calendar": "noleap"}, "0002", [1]),
        (LONGITUDES[0][::-1], LONGITUDES[1], "100..300", [1, 2, 3, 4]),
        (np.arange(1440), LONGITUDES[1], "10..11", [10, 11]),
        (*DAYS, "2001-02-28T1400-10", 1),
        (*DAYS, "2001-03..2000", [0, 1]),
        (
            (np.arange(8) / 48 + 43981).astype("f4"),
            {"units": "days since 1900-01-01"},
            "2020-06-01T0030..2020-06-01T0230",
            [1, 2, 3, 4, 5],
        ),
        (np.array(["Oslo", "Zürich"], object), {}, "Zürich", 1),
        (np.array(["Oslo", "Zürich"]), {}, "Z%C3%BCrich", 1),
        (np.array([b"a  ", b"b  ", b"c  "]), {}, "b..c", [1, 2]),
        (np.arange("2020-11", "2021-03", dtype="M8[M]"), {}, "2021", [2, 3]),
        ([0, 31, 60], {"units": "days since 2020-01-01"}, "2020-02", [1]),
        ([0.5, 1.5], {"units": "days since 2020-01-01"}, "2020-01-02", [1]),
        ([0, 1, 2], {"units": "months since 2000-01-30", "calendar": "360_day"}, "2000-02-30", 1),
    ],
)
def test_a_label_finds_its_indices(v2, mount, values, about, text, expected):
    assert indices(mount(indexed(v2, values, **about)), f"x={text}") == expected


@pytest.mark.parametrize(
    ("values", "about", "text", "cause"),
    [
        ([3, 1, 2], {}, "1..2", "not sorted"),
        ([1, np.nan, 2], {}, "1..2", "not sorted"),
        ([1, 2, 1], {}, "1", "several places"),
        ([1, 2, 3], {}, "7..9", "runs from 1 to 3"),
        (np.arange(5) * 0.1, {}, "0.3", "the nearest value is 0.30000000000000004"),
        ([1, 2, 3], {}, "1:2", "a range is written a..b"),
        ([1, 2, 3], {}, "1...2", "is not DIMENSION=VALUE"),
        (np.array(["Oslo", "Lima"], object), {}, "oslo", 'did you mean "Oslo"?'),
        (np.array(list("123456789"), object), {}, "2..10", '"10"'),
        (*DAYS, "2001-02-29", "the calendar has no"),
        (*DAYS, "01-02-2001", "not a date"),
        (*DAYS, "2001-02..03", "a year of four digits"),
        (*DAYS, "2001-02-01..03-01", "a year of four digits"),
        (*DAYS, "2001-03-01T0000..1200", "write both ends in full"),
        (*DAYS, "2001-03-01T0000..2100", "write both ends in full"),
        (*DAYS, "2001-03-01..0315", "write both ends in full"),
        (*DAYS, "2001-02-28T14-10", "ambiguous"),
        (*DAYS, "2001-02-27T1800-30", "the calendar has no"),
        ([0, 1], {"units": "days since the flood"}, "2001", "units cannot be read"),
        ([0, 21600, 43200], {"units": "seconds"}, "6..12h", "give both ends a unit"),
        (*LONGITUDES, "-80", "the nearest value is 270"),
        (*LONGITUDES, "..-5", "selects nothing"),
        ([1, 2, 3], {}, "1,7", "x=1,...: this selects nothing"),
        ([1, 2, 3], {}, "1..3..0", "not a stride"),
        ([1, 2, 3], {}, "1..3..", "is not DIMENSION=VALUE"),
        ([1, 2, 3], {}, "1..3,1..3", "longer than the dimension"),
        (*DAYS, "2001..2002..6", "not a stride such as 6h"),
        (np.array(["a", "b"], object), {}, "a..b..2", "text has no stride"),
        ([0, 1.3], {"units": "months since 2001-01-01"}, "2001", "no fixed length"),
        ([0, 1], {"units": "days since 2001", "calendar": "lunar"}, "2001", "not supported"),
    ],
)
def test_a_bad_label_is_refused_with_its_reason(v2, mount, values, about, text, cause):
    mounted = mount(indexed(v2, values, **about), "--as-stored")  # some have no translation
    assert not Path(mounted / f"sel/x={text}").exists()
    assert cause in Path(mounted / ".zarrfs/errors").read_text()
    refused = zarrfs("info", v2, "--sel", f"x={text}")
    assert (refused.returncode > 0, cause in refused.stderr) == (True, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0..9..4", [0, 4, 8]),
        ("9..2..3", [2, 5, 8]),
        ("-3....2", [7, 9]),
        ("....99", [0]),
        ("7,-1,0..1", [7, 9, 0, 1]),
    ],
)
def test_strides_and_lists_of_indices(v2, mount, text, expected):
    mounted = mount(indexed(v2, np.arange(10)))
    assert read(mounted / f"isel/x={text}/data.nc", "i").tolist() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x.month=06,12", [5, 11, 17]),
        ("x.season=jjas,x.year=2002", [17, 18, 19]),
        ("x.month=11..,..1", [0, 10, 11, 12]),
        ("x.month=1..12..6,x=2001", [0, 6]),
        ("x.day=16,x.hour=0,x.season=DJF", [0, 1, 11, 12, 13]),
    ],
)
def test_parts_of_dates_filter_in_the_stores_order(v2, mount, text, expected):
    about = {"units": "days since 2001-01-16", "calendar": "360_day"}
    assert indices(mount(indexed(v2, np.arange(20) * 30, **about)), text) == expected


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("sel", "x.mnth=1", 'did you mean "month"?'),
        ("sel", "x.month=13", "from 1 to 12"),
        ("sel", "x.month=11..2", 'write "11..,..2"'),
        ("sel", "x.year=..2020..5", "needs a first year"),
        ("sel", "x.season=summer", "DJF, MAM"),
        ("sel", "x.hour=6", "selects nothing"),
        ("sel", "i.hour=6", "holds no dates"),
        ("sel", "6,x=2001", "is not DIMENSION=VALUE"),
        ("isel", "x=0..1..-1", "0..743..6"),
        ("near", "x=2001..2002", "is not DIMENSION=VALUE"),
        ("near", "x=2002-01-01", "more than two cells outside"),
        ("rename", "ii=j", 'did you mean "i"?'),
        ("rename", "i=x", 'two variables would be called "x"'),
        ("rename", "i=.zattrs", "is not a name"),
        ("rename", "i=a b", "is not a name"),
        ("forecast", "latest", "no dimension holds durations"),
        ("isel", "x=0" + ",0" * 10_000, "past the limit of 10000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_selection_is_refused_with_its_reason(v2, option, text, cause):
    refused = zarrfs("info", indexed(v2, DAYS[0], **DAYS[1]), f"--{option}", text)
    assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr


def test_one_hour_of_a_million_steps_costs_one_load_and_little_memory(v2, served, server):
    hours = np.delete(np.arange(1_000_050), range(5, 1_000_000, 20_000))  # with some gaps
    v2.array("time", hours, (100_000,), "time", {"units": "hours since 1900-01-01"})
    mounted = served(v2.array("a", ((len(hours), 2), "f4"), (1000, 2), "time x").consolidate())
    assert Path(mounted / "sel/time=1950").exists()
    before = mounted.stats()
    for hour in range(24):
        assert Path(mounted / f"sel/time.hour={hour}").exists()
    after = mounted.stats()
    assert (after["cache_hits"], after["requests"]) == (before["cache_hits"], before["requests"])
    assert after["memory_bytes"] - before["memory_bytes"] < 24 * 8000
    assert_same(read(mounted / "sel/time.hour=6/data.nc", "time"), hours[hours % 24 == 6])


@pytest.mark.resident_memory
def test_zarr_views_remember_little_of_each_selection(v2, mount):
    v2.array("time", np.arange(200_000), dims="time", attributes={"units": "hours since 1900-1-1"})
    mounted = mount(v2.array("a", ((200_000,), "f4"), (1000,), "time"), "--memory", "32M")
    for year in range(2000, 2080):
        path = f"sel/time.hour=0,1,5,6,10,11,15,16,20,21,time.year=..{year}/maps.zarr/.zmetadata"
        assert Path(mounted / path).read_text()
    assert mounted.peak_mib() < 1.1 * 32 + 64


def test_new_names_hold_in_attributes_options_and_every_view(store, mount):
    about = {"coordinates": "h", "cell_methods": "valid_time: mean", "grid_mapping": "crs"}
    store.array("2m_temperature", noise((3, 2)), dims="valid_time x", attributes=about)
    store.array("valid_time", np.arange(3), dims="valid_time", attributes={"bounds": "edges"})
    store.array("edges", noise((3, 2)), dims="valid_time side")
    store.array("h", noise(2), dims="x").array("crs", noise(()), dims=[])
    names = "2m_temperature=t2m,valid_time=time,edges=h,h=edges"
    mounted = mount(store, "--unlimited", "valid_time", "--rename", names, "--vars", "t2m")
    for view in views(store):
        with xr.open_dataset(mounted / view, engine="zarr" if "zarr" in view else None) as found:
            assert (found.t2m.dims, set(found.t2m.coords)) == (("time", "x"), {"time", "edges"})
            assert (found.time.attrs["bounds"], found.t2m.cell_methods) == ("h", "time: mean")
            assert_same(found.t2m.values, noise((3, 2)))
    with netCDF4.Dataset(mounted / "rename/time=t/series.nc") as file:
        assert file.dimensions["t"].isunlimited()


def test_a_dimension_that_had_no_name_gets_one(v2, mount):
    mounted = mount(v2.array("a", noise((3, 4))))
    for view, engine in [("data.nc", "netcdf4"), ("data.zarr", "zarr")]:
        with xr.open_dataset(mounted / f"rename/dim_3=y,dim_4=x/{view}", engine=engine) as found:
            assert found.a.dims == ("y", "x")


def names_in(path):
    with xr.open_dataset(path, decode_cf=False) as dataset:
        return " ".join(sorted(dataset.variables))


def test_variables_bring_what_they_need(v2, mount):
    about = {"coordinates": "lat", "grid_mapping": "crs: y", "cell_measures": "area: cells"}
    v2.array("a", noise((2, 3)), dims="time y", attributes=about)
    v2.array("time", noise(2), dims="time", attributes={"bounds": "edges"})
    v2.array("edges", noise((2, 2)), dims="time side").array("crs", noise(()), dims=[])
    for name in ["y", "lat", "cells", "area", "other"]:
        v2.array(name, noise(3), dims="y")
    mounted = mount(v2)
    assert names_in(mounted / "vars/a/data.nc") == "a cells crs edges lat time y"
    assert names_in(mounted / "vars/other, area/classic.nc") == "area other y"


def test_a_group_brings_the_coordinates_that_it_inherits(store, mount):
    store.array("time", np.arange(5) * 10, dims="time").array("unused", noise(5), dims="time")
    for level, step in enumerate([1, 2]):
        store.group(f"g{level}").group(f"g{level}/inner", {"level": level})
        store.array(f"g{level}/inner/x", np.arange(0, 8, step), dims="x")
        store.array(f"g{level}/inner/a", noise((5, 8 // step)), (2, 3), "time x")
    mounted = mount(store)
    assert names_in(mounted / "group/g1%2Finner/maps.nc") == "a time x"
    assert attributes(mounted / "group/g1/group/inner/classic.nc") == {"level": 1}
    for view in views(store):
        found = read(mounted / f"sel/time=10..20,x=2..5/group/g1%2Finner/{view}", "a")
        assert_same(found, noise((5, 4))[1:3, 1:3])
    found = read(mounted / "vars/g0%2Finner%2Fa/sel/x=2..5/data.nc", "g0/inner/a")
    assert_same(found, noise((5, 8))[:, 2:6])


def test_a_dropped_dimension_keeps_the_mask(v2, mount):
    mounted = mount(v2.array("a", np.array([1, -9], "i2"), dims="x", fill_value=-9))
    for view, engine in [("data.nc", "netcdf4"), ("data.zarr", "zarr")]:
        with xr.open_dataset(mounted / f"isel/x=1/{view}", engine=engine) as found:
            assert np.isnan(found.a.values)


@pytest.mark.parametrize("text", ["100..-1", "5..-100", "100..", "..-100", "10"])
def test_indices_past_the_end_select_nothing(v2, text):
    assert (
        "selects nothing"
        in zarrfs("info", indexed(v2, np.arange(10)), "--isel", f"x={text}").stderr
    )


def test_a_fill_value_is_a_missing_label(store, mount):
    mask = {"_FillValue": "QIy1eB2vFUQ="} if store.format == 3 else {}  # 1e20, as xarray has it
    store.array("x", np.array([5, 10, 1e20], "f4"), dims="x", attributes=mask, fill_value=1e20)
    assert "a missing value at index 2" in zarrfs("info", store, "--sel", "x=10..").stderr


def test_as_stored_a_cut_raster_loses_the_transform_that_would_misplace_it(v2, mount):
    v2.array("crs", noise(()), dims=[], attributes={"GeoTransform": "0 1 0 0 0 -1"})
    v2.array("t", np.arange(2), dims="t", attributes={"bounds": "edges"})
    v2.array("edges", noise((2, 2)), dims="t side", attributes={"coordinates": "crs"})
    mounted = mount(
        v2.array("a", noise((2, 4, 4)), dims="t y x", attributes={"grid_mapping": "crs"}),
        "--as-stored",
    )
    for path, is_kept in [("isel/t=1,x=0..2", True), ("isel/x=1..2", False), ("isel/y=0", False)]:
        assert ("GeoTransform" in attributes(mounted / f"{path}/data.nc", "crs")) == is_kept


def test_as_stored_transforms_go_wherever_they_are_and_whatever_the_order_of_the_axes(v2, mount):
    affine = [1, 0, 0, 0, -1, 0]
    v2.group("geo").array("geo/crs", noise(()), dims=[], attributes={"GeoTransform": "0 1 0"})
    v2.group("g", {"spatial:transform": affine, "transform": "log"})
    about = {"grid_mapping": "../geo/crs", "transform": affine}
    mounted = mount(
        v2.array("g/a", noise((4, 4, 3)), dims="y x band", attributes=about), "--as-stored"
    )
    for path, is_kept in [("isel/y=1..", False), ("isel/y=..2", True)]:
        with netCDF4.Dataset(mounted / f"{path}/group/g/data.nc") as file:
            assert ("GeoTransform" in file["crs"].ncattrs()) == is_kept
            assert ("transform" in file["a"].ncattrs()) == is_kept
            assert ("spatial:transform" in file.ncattrs()) == is_kept
            assert file.transform == "log"


def test_paths_in_attributes_still_lead_there_from_a_group(v2, mount):
    v2.group("geo").group("g", {"coordinates": "/geo/lat"}).group("g/inner").array(
        "crs", noise(()), dims=[]
    )
    about = {"coordinates": "/geo/lat /g/inner/height /geo/a", "grid_mapping": "../crs: /geo/lat"}
    for name in ["geo/lat", "geo/a", "g/inner/height"]:
        v2.array(name, np.arange(3), dims="x")
    path = mount(v2.array("g/a", noise(3, "i2"), dims="x", attributes=about)) / "group/g/data.nc"
    assert (read(path, "lat").tolist(), attributes(path)) == ([0, 1, 2], {"coordinates": "lat"})
    assert attributes(path, "a") == {
        "coordinates": "lat /inner/height /../geo/a",  # whose name is taken
        "grid_mapping": "crs: lat",
    }


def test_a_series_in_a_region_downloads_one_column(v2, served, server):
    values = noise((5000, 12, 12))
    mounted = served(v2.array("a", values, (5000, 4, 4), "time y x").consolidate())
    with netCDF4.Dataset(mounted / "isel/y=2..,x=1../series.nc") as file:
        assert_same(file["a"][:, 1, 1].data, values[:, 3, 2])
    assert len(server.requests("/a/")) == 1
    with netCDF4.Dataset(mounted / "isel/time=..23,y=1..,x=1../series.nc") as file:
        assert file["a"].chunking() == [24, 4, 4]  # and not a few bytes each


def test_a_group_has_each_name_once_and_follows_paths(v2, mount):
    v2.array("lat", noise(3), dims="lat", attributes={"bounds": "edges"}).array("crs", noise(()))
    v2.group("g", {"coordinates": "lon far"}).array("g/far", noise(2), dims="z")
    for name in ["edges", "g/edges", "g/lon", "g/a"]:
        v2.array(name, noise(3), dims="lat", attributes={"grid_mapping": "/crs"})
    mounted = mount(v2)
    listing = [path.name for path in Path(mounted / "group/g/data.zarr").glob("[a-z]*")]
    assert listing == ["a", "crs", "edges", "far", "lat", "lon"]
    assert names_in(mounted / "group/g/vars/a/data.nc") == "a crs lat lon"  # g/edges is not lat's


def test_a_cut_gives_no_variable_the_coordinate_of_another(v2, mount):
    v2.array("x", np.arange(10), dims="x").group("g").array("g/w", noise(5), dims="x")
    mounted = mount(v2)
    assert names_in(mounted / "isel/x=0..2/group/g/data.nc") == "w"
    with netCDF4.Dataset(mounted / "isel/x=0..2/data.nc") as file:
        assert file["g/w"].get_dims()[0].group().name == "g"


def test_a_dropped_time_and_its_bounds_change_unit_together(v2, mount):
    about = {"units": "seconds since 2020-01-01", "bounds": "edges"}
    v2.array("time", np.array([0, 86400]), dims="time", attributes=about)
    v2.array("edges", np.array([[0, 1], [1, 2]]) * 86400, dims="time side")
    path = mount(v2, "--time-unit", "days") / "vars/edges/isel/time=1/data.nc"
    assert (read(path, "time"), read(path, "edges").tolist()) == (1, [1, 2])


@pytest.mark.parametrize("epoch", ["2000-01-01 +00:00", "2000-01-01_06:00:00", "2000-01-01 -0500"])
def test_dates_select_from_every_epoch_that_cftime_reads(v2, mount, epoch):
    units = f"hours since {epoch}"
    mounted = mount(v2.array("time", np.arange(48), dims="time", attributes={"units": units}))
    expected = cftime.date2num(cftime.datetime(2000, 1, 2, 3), units)
    assert read(mounted / "sel/time=2000-01-02T03/maps.nc", "time") == expected


@pytest.mark.parametrize(
    ("epoch", "date", "seconds"),
    [
        ("2016-12-31", "2017-01-01T000000", 86401),
        ("2017-01-01", "2016-12-31T000000", -86401),
        ("1972-01-01", "2020-01-01T000000", 17532 * 86400 + 27),
    ],
)
def test_the_utc_calendar_counts_leap_seconds(v2, mount, epoch, date, seconds):
    units = {"units": f"seconds since {epoch}", "calendar": "utc"}
    mounted = mount(v2.array("time", seconds + np.arange(0, 40), dims="time", attributes=units))
    assert read(mounted / f"sel/time={date}/as-stored/yes/maps.nc", "time") == seconds


def test_time_stands_for_the_only_coordinate_of_dates(store, mount):
    days = {"units": "days since 2020-01-01"}
    store.array("valid_time", np.arange(0.0, 90, 15), dims="valid_time", attributes=days)
    mounted = mount(store.array("a", np.arange(6), dims="valid_time"))
    for path, expected in {
        "sel/time=2020-01/maps.nc": [0, 1, 2],
        "sel/time.month=2/maps.nc": [3],
        "isel/time=4../maps.nc": [4, 5],
        "near/time=2020-01-17/maps.nc": 1,
        "split/time=month/2020-03.nc": [4, 5],
    }.items():
        assert read(mounted / path, "a").tolist() == expected
    store.array("issued", np.arange(2.0), dims="issued", attributes=days)
    assert 'may be "issued" or "valid_time"' in zarrfs("info", store, "--sel", "time=2020").stderr
    store.array("time", np.zeros(()), dims=[], attributes=days)
    assert "only a single value" in zarrfs("info", store, "--sel", "time=2020").stderr


@pytest.mark.parametrize("path", ["isel/lat=1..", "sel/lat=10..20", "near/lat=12"])
def test_a_cut_drops_the_extents_that_it_makes_untrue(store, mount, path):
    about = {"geospatial_lat_min": 0, "time_coverage_start": "2020-01-01", "title": "kept"}
    store.group("", about).array("lat", np.arange(3.0) * 10, None, "lat", {"actual_range": [0, 20]})
    store.array("time", np.arange(2), None, "time", {"units": "days since 2020-01-01"})
    mounted = mount(store.array("a", noise((2, 3)), None, "time lat", {"actual_range": [1, 400]}))
    assert set(attributes(mounted / f"{path}/maps.nc")) == {"time_coverage_start", "title"}
    assert set(attributes(mounted / "isel/time=1/maps.nc")) == {"geospatial_lat_min", "title"}
    for name in ["lat", "a"]:
        assert "actual_range" not in attributes(mounted / f"{path}/maps.nc", name)
        assert "actual_range" in attributes(mounted / "isel/lat=0../maps.nc", name)


@pytest.mark.parametrize(
    ("values", "dimension", "about", "refused", "allowed"),
    [
        ([1, 3], "station", {"sample_dimension": "obs"}, "obs=1..", "vars/a/isel/obs=1.."),
        ([0, 1, 1, 0], "obs", {"instance_dimension": "station"}, "station=0", "isel/obs=1.."),
        ([0, 1, 4, 5], "obs", {"compress": "station x"}, "station=0", "isel/obs=1.."),
    ],
)
def test_a_cut_that_would_give_values_to_other_stations_is_refused(
    store, mount, values, dimension, about, refused, allowed
):
    store.array("tie", np.array(values), dims=dimension, attributes=about)
    store.array("height", noise(2), dims="station").array("a", noise(4), dims="obs")
    for options in [["--isel", refused], ["--vars", "a,height", "--isel", "station=1"]]:
        assert "would give them to others" in refusal(store, *options)
    mounted = mount(store)
    assert not Path(mounted / "split/station=1").exists()
    assert_same(read(mounted / f"{allowed}/data.nc", "a"), noise(4)[1:])
    assert read(mounted / "vars/height/isel/station=1/data.nc", "height") == noise(2)[1]
