"""Several stores, or a pattern, as one dataset."""

import json
import os
import shutil
from pathlib import Path

import cftime
import netCDF4
import numpy as np
import pytest
import xarray
import zarr

from support.joins import Original, contents
from support.mounts import NETCDF, refusal, zarrfs
from support.readers import assert_everywhere, assert_same, assert_unreadable, attributes, read
from support.stores import Store, edit, noise
from support.tools import HAS_ZARR3, run

SEEDS = range(int(os.environ.get("ZARRFS_JOINS", 18)))


def cut_up(original, folder, way):
    """Writes the stores, under names in no order. Returns the options that join them."""
    names = iter(original.random.permutation(100))
    if way == "stack":
        for member, label in enumerate(["r2", "r9", "r10"]):
            original.write(folder / f"{label}.zarr", member=member)
        return ["--stack", "member"]
    for variables in original.pick([["ab"], ["a", "b"]]):
        for part in original.cuts(way):
            path = folder / f"{next(names)}.zarr"
            original.write(path, variables, **{way: part})
            if original.random.random() < 0.2:
                os.rename(shutil.make_archive(str(path), "zip", path), f"{path}.zip")
                shutil.rmtree(path)
    return []


def assert_holds(path, original, members=slice(None), steps=slice(None), lons=slice(None)):
    dates, variables = contents(path)
    assert dates == original.dates(steps), path
    for name, values in variables.items():
        assert_same(values, original.variables[name][members, steps, :, lons], f"{name} in {path}")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_dataset_that_is_cut_into_stores_is_joined_again(seed, tmp_path, mount):
    original, way = Original(np.random.default_rng(seed)), ["time", "member", "stack"][seed % 3]
    mounted = mount(tmp_path / "*", *cut_up(original, tmp_path, way))
    for view in NETCDF:
        assert_holds(mounted / view, original)
    for view in ["data.zarr", "series.zarr"] if HAS_ZARR3 else []:
        dataset = xarray.open_zarr(mounted / view)
        assert list(dataset.time.values) == list(np.array(original.dates(), "M8[ns]"))
        assert_same(dataset.a, original.variables["a"], view)

    first, last = sorted(original.random.choice(40, 2, replace=False))
    days = "..".join(date.isoformat() for date in np.array(original.dates())[[first, last]])
    steps = slice(first, last + 1)
    assert_holds(mounted / f"sel/time={days}/series.nc", original, steps=steps)
    chosen = f"isel/member=1..2,lon=1..1,time={first}..{last}/chunks/time=7/data.nc"
    assert_holds(mounted / chosen, original, slice(1, 3), steps, slice(1, 2))
    assert_holds(mounted / "isel/member=2/classic.nc", original, 2)
    for number, piece in enumerate(sorted(Path(mounted / "split/time=9").iterdir())):
        assert_holds(piece, original, steps=slice(9 * number, 9 * number + 9))
    assert number == 4


def year(folder, number, values=None, lat=(10.0, 20.0), format=2, start=0, time=None, **attributes):
    store = Store(folder / f"{number}.zarr", format, {"title": f"The year {number}"})
    days = {"units": f"days since {number}-01-01", "calendar": "noleap"} | (time or {})
    store.array("time", np.arange(start, start + 365.0, 73), dims="time", attributes=days)
    store.array("lat", np.array(lat), dims="lat", attributes={"units": "degrees_north"})
    store.array("mask", np.arange(len(lat)), dims="lat")
    values = noise((5, len(lat)), seed=number) if values is None else values
    return store.array("t", values, (2, 2), "time lat", {"units": "K"} | attributes).consolidate()


def years(*numbers):
    return np.concatenate([noise((5, 2), seed=number) for number in numbers])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"start": -365}, "they overlap"),
        ({"start": -146}, "they overlap"),
        ({"start": -100}, "overlap without lining up"),
        ({"lat": (10.0, 20.5)}, "the coordinate lat differs"),
        ({"lat": (30.0, 10.0)}, "the coordinate lat differs"),
        ({"lat": (10.0, 20.0, 30.0)}, "the coordinate lat differs"),
        ({"units": "degC"}, 'the units "K" and "degC"'),
        ({"time": {"calendar": "360_day"}}, "the calendars noleap and 360_day"),
        ({"values": np.zeros((5, 2), "S3")}, "types that cannot be converted"),
    ],
)
def test_what_cannot_be_joined_rightly_is_refused_with_both_names(tmp_path, changes, cause):
    first, second = year(tmp_path, 2001), year(tmp_path, 2002, **changes)
    message = refusal(first, second)
    assert cause in message
    assert str(first) in message
    assert str(second) in message


def test_what_the_stores_share_is_kept_and_a_gap_is_noted(tmp_path, mount):
    stores = [year(tmp_path, number) for number in [2004, 2001, 2002]]
    mounted = mount(stores)
    assert_everywhere(mounted, stores[0], "t", years(2001, 2002, 2004))
    assert "title" not in attributes(mounted / "maps.nc")
    assert "the attribute title is left out" in mounted.notes()
    assert_same(read(mounted / "maps.nc", "mask"), [0, 1])
    assert (
        f"2002-10-20T00:00:00 in {stores[2]} and 2004-01-01T00:00:00 in {stores[0]}"
        in mounted.notes()
    )
    assert mounted.notes().count("gap between") == 1
    dates = run("cdo", "-s", "showdate", mounted / "maps.nc").split()
    assert dates[::5] == ["2001-01-01", "2002-01-01", "2004-01-01"]


def add_coordinate(store, name, values, dims, **attributes):
    store.array(name, np.array(values), dims=dims, attributes=attributes)
    edit(store.path / "t/.zattrs", coordinates=name)
    return store.consolidate()


@pytest.mark.parametrize(
    ("dims", "first", "second", "attributes"),
    [
        ("lat", [b"A", b"B"], [b"B", b"A"], {"cf_role": "timeseries_id"}),
        ("lat", [0.0, 1e3], [5e5, 6e5], {"standard_name": "projection_x_coordinate"}),
        ([], 500.0, 850.0, {"units": "hPa"}),
    ],
)
def test_other_coordinates_must_agree_too(tmp_path, dims, first, second, attributes):
    for number, values in [(2001, first), (2002, second)]:
        add_coordinate(year(tmp_path, number), "c", values, dims, **attributes)
    assert "the coordinate c differs" in refusal(tmp_path / "*")


def test_a_height_that_differs_between_variables_is_left_out(tmp_path, mount):
    add_coordinate(year(tmp_path / "a", 2001), "height", 2.0, [], positive="up")
    wind = add_coordinate(year(tmp_path / "b", 2001), "height", 10.0, [], positive="up")
    (wind.path / "t").rename(wind.path / "u")
    wind.consolidate()
    mounted = mount(tmp_path / "*/2001.zarr")
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        assert set(file.variables) == {"time", "lat", "mask", "t", "u"}
    assert "height: left out: it differs" in mounted.notes()


def test_a_store_without_an_attribute_hides_no_difference_between_others(tmp_path):
    for number, flags in [
        (2001, {}),
        (2002, {"flag_meanings": "a b"}),
        (2003, {"flag_meanings": "b a"}),
    ]:
        year(tmp_path, number, **flags)
    assert "flag_meanings" in refusal(tmp_path / "*")


def test_grid_mappings_are_compared_whatever_their_names(tmp_path):
    for number, name in [(2001, "mercator"), (2002, "sinusoidal")]:
        store = year(tmp_path, number, grid_mapping=name)
        store.array(
            name, np.array(0), dims=[], attributes={"grid_mapping_name": name}
        ).consolidate()
    assert "grid_mapping_name" in refusal(tmp_path / "*")


@pytest.mark.parametrize("bounded", [2001, 2002])
def test_bounds_keep_their_dates_where_the_time_gets_other_units(tmp_path, mount, bounded):
    for number, unit in [(2001, "days"), (2002, "hours")]:
        time = {"units": f"{unit} since {number}-01-01"} | (
            {"bounds": "b"} if number == bounded else {}
        )
        store = year(tmp_path, number, time=time)
        if number == bounded:
            store.array(
                "b", np.arange(0.0, 365, 73)[:, None] + [0, 24], dims="time two"
            ).consolidate()
    mounted, row = mount(tmp_path / "*"), 5 * (bounded - 2001)
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        units = getattr(file["b"], "units", file["time"].units)
        end = cftime.num2date(file["b"][row, 1], units, "noleap")
    assert str(end) == {2001: "2001-01-25 00:00:00", 2002: "2002-01-02 00:00:00"}[bounded]


def test_stores_of_one_step_are_stacked_by_their_scalar_time(tmp_path, mount):
    for day in [9, 10]:
        store = Store(tmp_path / f"{day}.zarr").array("t", noise(2, seed=day), dims="x")
        add_coordinate(store, "time", 0, [], units=f"days since 2020-01-{day:02}")
    assert "by a scalar coordinate" in refusal(tmp_path / "*")
    mounted = mount(tmp_path / "*", "--stack", "time")
    assert_same(read(mounted / "sel/time=2020-01-10/maps.nc", "t"), noise(2, seed=10))


@pytest.mark.parametrize(
    ("change", "folder"),
    [
        (lambda path: year(path, 2000), ""),
        (lambda path: shutil.rmtree(path / "2001.zarr"), ""),
        (lambda path: year(path, 2004, scale_factor=2.0), ""),
        (lambda path: shutil.rmtree(path / "2003.zarr"), "sel/time=2003/"),
    ],
)
def test_a_zarr_reader_is_not_misled_by_a_refresh_that_moves_the_stores(
    tmp_path, mount, change, folder
):
    year(tmp_path, 2001), year(tmp_path, 2002)
    mounted = mount(tmp_path / "*.zarr")
    array = zarr.open(mounted / "maps.zarr", mode="r")["t"]
    year(tmp_path, 2003)
    mounted.refresh()
    assert_same(array[:], years(2001, 2002))
    zarr.open(mounted / f"{folder}maps.zarr", mode="r")
    change(tmp_path)
    mounted.refresh()
    with pytest.raises(OSError, match="Input/output"):
        Path(mounted / f"{folder}maps.zarr/t/0.0").read_bytes()
    assert_same(read(mounted / "sel/time=2002/maps.nc", "t"), years(2002))


def test_a_variable_that_some_years_lack_is_missing_there(tmp_path, mount):
    year(tmp_path, 2001)
    year(tmp_path, 2002).array("n", np.ones(5, "i2"), dims="time").consolidate()
    with netCDF4.Dataset(mount(tmp_path / "*.zarr") / "maps.nc") as file:
        assert file["n"][:].tolist() == [None] * 5 + [1] * 5


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.zarr", [2001, 2002, 2010]),
        ("200?.zarr", [2001, 2002]),
        ("{2010,2001}.zarr/", [2001, 2010]),
        ("20{01..02}*", [2001, 2002]),
        ("../b*/*0.zarr", [2010]),
    ],
)
def test_patterns_match_as_in_a_shell(tmp_path, mount, nginx, pattern, found):
    for number in [2001, 2002, 2010]:
        year(tmp_path / "bucket", number)
    (tmp_path / "bucket/2001.txt").touch()
    is_local = "?" in pattern or pattern.startswith("..")
    for base in [tmp_path, *([] if is_local else [nginx.url])]:
        assert_same(read(mount(f"{base}/bucket/{pattern}") / "data.nc", "t"), years(*found))


def test_a_path_that_exists_as_written_is_no_pattern(tmp_path, mount, nginx):
    year(tmp_path, 2001)
    year(tmp_path, 2002).path.rename(tmp_path / "*.zarr")
    for base in [tmp_path, nginx.url]:
        assert_same(read(mount(f"{base}/*.zarr") / "data.nc", "t"), years(2002))


def test_mistakes_with_several_stores_name_their_cause(tmp_path):
    stores = [year(tmp_path, number) for number in [2001, 2002, 2003]]
    assert "nothing matches" in refusal(tmp_path / "*.zar")
    assert f"{tmp_path}/2004.zarr" in refusal(tmp_path / "{2001,2004}.zarr")
    assert "limit of 10000" in refusal(tmp_path / "{1..999}{1..999}{1..999}")
    assert "cannot have a wildcard" in refusal("s3://bucket-*/a.zarr", "--no-sign-request")
    assert "--stack needs equal ones" in refusal(*stores, "--stack", "run")
    assert "a mount point is needed" in zarrfs(*stores).stderr


def test_stacked_stores_are_labelled_in_natural_order(tmp_path, mount):
    for run_number in [10, 2, 1]:
        year(tmp_path / f"r{run_number}i1", 2001, noise((5, 2), seed=run_number))
    mounted = mount(tmp_path / "r*i*/2001.zarr", "--stack", "member")
    with xarray.open_dataset(mounted / "maps.nc") as dataset:
        assert dataset.member.values.tolist() == ["1_1", "2_1", "10_1"]
        assert dataset.t.dims == ("time", "member", "lat")
    assert_same(read(mounted / "sel/member=10_1/maps.nc", "t"), noise((5, 2), seed=10))
    assert "--stack would put them side by side" in refusal(tmp_path / "r*/2001.zarr")


@pytest.fixture
def bucket(tmp_path, server):
    for number in range(2001, 2009):
        year(tmp_path / "bucket", number)
    return ["s3://bucket/*.zarr", "--endpoint-url", server.url, "--no-sign-request"]


def test_metadata_is_read_at_once_and_data_only_where_it_is_selected(bucket, server, mount):
    server.script(delay=(0.3, 0.3))
    mounted = mount(*bucket)
    assert max(request.in_flight for request in server.requests()) >= 8
    server.script()
    assert_same(read(mounted / "sel/time=2003..2004/data.nc", "t"), years(2003, 2004))
    assert {request.path.split("/")[2] for request in server.requests("/t/")} == {
        "2003.zarr",
        "2004.zarr",
    }


def test_a_failed_read_names_its_store_and_leaves_the_others(bucket, server, mount):
    mounted = mount(*bucket, "--no-prefetch")
    server.script(faults=[{"action": "status", "match": "2005.zarr/t/", "status": 400}])
    assert_unreadable(mounted, "t", "s3://bucket/2005.zarr")
    assert_same(read(mounted / "sel/time=2006/maps.nc", "t"), years(2006))


def test_a_refresh_matches_the_pattern_again(tmp_path, mount):
    year(tmp_path, 2001)
    mounted = mount(tmp_path / "*.zarr")
    with netCDF4.Dataset(mounted / "data.nc") as before:
        year(tmp_path, 2002)
        mounted.refresh()
        assert_same(before["t"][:], years(2001))
    assert_same(read(mounted / "data.nc", "t"), years(2001, 2002))


def test_the_commands_take_patterns(bucket, server, mount, tmp_path):
    info = json.loads(zarrfs("info", *bucket, "--json").stdout)
    assert info["stores"] == [f"s3://bucket/{number}.zarr" for number in range(2001, 2009)]
    plan = json.loads(zarrfs("plan", *bucket, "--json").stdout)
    assert plan["variables"][0]["scan"]["least_chunks"] == 8 * 3
    exported = zarrfs("export", *bucket, tmp_path / "out.nc", "--sel", "time=2007..2008")
    assert exported.returncode == 0, exported.stderr
    assert_same(read(str(tmp_path / "out.nc"), "t"), years(2007, 2008))
    cache = ["--cache-dir", tmp_path / "cache", "--immutable"]
    assert zarrfs("warm", *bucket, *cache).returncode == 0
    alone = mount("s3://bucket/2003.zarr", *bucket[1:], *cache)
    server.requests()
    assert_same(read(alone / "data.nc", "t"), years(2003))
    assert not server.requests()
