"""Archives of files, joined by their own times, or foretold from the dates in their names."""

import datetime
import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import cftime
import netCDF4
import numpy as np
import pytest

from support.archives import (
    DAY,
    LAT,
    Manner,
    assert_shows,
    days_from,
    field_at,
    write_days,
    write_file,
)
from support.files import pick
from support.judges import dates_in, reals, stamps
from support.mounts import NETCDF, refusal
from support.readers import assert_same, assert_unreadable, read
from support.tools import run

DRAWS = int(os.environ.get("ZARRFS_ARCHIVE_DRAWS", 12))
DAILY = "*/v.{time:%Y%m%d}.nc"
DATES = days_from((2020, 2, 10), 40)
UNSAMPLED = 7


def draw_manner(random, start, is_packed):
    manner = Manner(
        format=pick(random, ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", *["NETCDF4"] * 3])
    )
    unit, epoch = pick(random, ["days", "hours", "seconds"]), pick(random, [1970, start.year])
    manner.units = f"{unit} since {epoch}-{pick(random, ['01', '03'])}-01"
    manner.fill = pick(random, [-999, -999, -32767])
    if is_packed:
        packing = {"scale_factor": pick(random, [0.25, 0.125]), "add_offset": -random.integers(9.0)}
        manner.dtype, manner.packing = "i2", {key: float(n) for key, n in packing.items()}
    if manner.format == "NETCDF4":
        chunks = [int(random.integers(1, most + 1)) for most in (40, 5, 8)]
        manner.storage = {"chunksizes": chunks, "compression": pick(random, [None, "zlib"])}
    return manner


def add_months(date, months):
    year, month = divmod(date.year * 12 + date.month - 1 + months, 12)
    return date.replace(year=year, month=month + 1)


def edges_of(kind, start, n):
    """Where the steps of the nth file begin and end."""
    first = (
        start + n * DAY
        if kind.endswith("day")
        else add_months(start, n * (1 + 11 * ("year" in kind)))
    )
    if kind.startswith("month"):
        return [add_months(first, m) for m in range(13 if "year" in kind else 2)]
    step = DAY / 4 if kind.startswith("hours") else DAY
    end = first + DAY if kind.endswith("day") else add_months(first, 12 if "year" in kind else 1)
    return [first + k * step for k in range((end - first) // step + 1)]


KINDS = {
    "one day": "%Y/%j/v.nc",
    "hours of a day": "v_%Y-%m-%d.nc",
    "days of a month": "%Y/v.%Y%m.nc",
    "days of a year": "v_%Y0101.nc",
    "month": "v_%Y%m%d.nc",
    "months of a year": "%Y.nc",
}


@pytest.mark.parametrize("seed", range(DRAWS))
def test_random_archives(mount, bucket, seed):
    random = np.random.default_rng(seed)
    kind = list(KINDS)[seed % len(KINDS)]
    calendar = pick(random, ["standard", "standard", "noleap", "360_day", "proleptic_gregorian"])
    day = (2, 20) if kind.endswith("day") else (1, 1)
    start = cftime.datetime(pick(random, [1996, 2000, 2003]), *day, calendar=calendar)
    share, packed = pick(random, [0, 0.5, 1]), pick(random, [0, 0.3, 1])
    dates, bounds = [], []
    for n in np.flatnonzero(random.random(22) > 0.15):
        edges = edges_of(kind, start, int(n))
        own = [list(pair) for pair in itertools.pairwise(edges)]
        steps = [low + (high - low) * share for low, high in own]
        manner = draw_manner(random, edges[0], random.random() < packed)
        name = KINDS[kind].replace("%j", f"{edges[0].dayofyr:03}")
        write_file(bucket / edges[0].strftime(name), steps, manner, own)
        dates, bounds = dates + steps, bounds + own
    plain = mount(bucket / ("*/" * KINDS[kind].count("/") + "*.nc"))
    dated = mount(bucket / f"{{time:{KINDS[kind]}}}")
    assert "is foretold" in dated.notes()
    for mounted in plain, dated:
        assert_shows(mounted / pick(random, NETCDF), dates, bounds)


def opened(server):
    return {request.path for request in server.requests(r"\.nc")}


def test_only_the_files_that_are_read_are_opened(mount, server, bucket, options):
    dates = days_from((2019, 12, 1), 130)
    write_days(bucket, dates)
    mounted = mount(f"s3://bucket/{DAILY}", *options)
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        assert dates_in(file) == stamps(dates)
    assert len(opened(server)) == 4
    assert_shows(mounted / "sel/time=2020-01/maps.nc", dates[31:62])
    assert opened(server) == {date.strftime("/bucket/%Y%m/v.%Y%m%d.nc") for date in dates[31:62]}


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_without_a_date_a_small_file_takes_two_requests(mount, server, bucket, options, format):
    write_days(bucket, DATES, manner=lambda n: Manner(format))
    assert_shows(mount("s3://bucket/*/*.nc", *options) / "data.nc", DATES)
    assert len(server.requests(r"\.nc")) <= 2 * len(DATES)


def test_a_deep_pattern_is_listed_flat_and_only_where_it_is_selected(
    mount, server, bucket, options
):
    dates = days_from((2019, 12, 1), 130)
    write_days(bucket, dates, "%Y/%m/%d/v.nc")
    pattern = "s3://bucket/{time:%Y/%m/%d}/v.nc"

    def listed():
        return sorted(r.query.get("prefix", "") for r in server.requests() if r.query)

    assert_shows(mount(pattern, *options) / "maps.nc", dates, where=77)
    assert listed() == ["", "2019/", "2020/"]
    assert_shows(mount(pattern, *options, "--sel", "time=2020-03") / "maps.nc", dates[91:122])
    days = [prefix for prefix in listed() if prefix.count("/") == 3]
    assert days == ["2020/02/29/", "2020/04/01/"]


def test_a_file_that_reaches_into_the_selection_is_found(mount, bucket):
    dates = days_from((2020, 1, 1), 100)
    write_file(bucket / "202001/v.nc", dates)
    for empty in "202002", "202003", "202004":
        (bucket / empty).mkdir()
    mounted = mount(bucket / "{time:%Y%m}/v.nc", "--sel", "time=2020-04")
    assert_shows(mounted / "maps.nc", dates[91:])


def test_a_flat_listing_that_finds_little_is_given_up(mount, server, bucket, options):
    write_days(bucket, DATES[:3], "%Y/%m%d/v.nc")
    (bucket / "2020/0000").mkdir()
    for n in range(5000):
        (bucket / f"2020/0000/{n}").touch()
    assert_shows(mount("s3://bucket/*/02*/v.nc", *options) / "maps.nc", DATES[:3])
    assert len([r for r in server.requests() if r.query and "delimiter" not in r.query]) == 3


BELYING = {
    "is not as its name foretells": lambda path, date: write_file(path, [date + DAY / 2]),
    "has 2 steps": lambda path, date: write_file(path, [date, date + DAY / 4]),
    "lat differs": lambda path, date: write_file(path, [date], Manner(lat=LAT + 1)),
    "has the units": lambda path, date: write_file(
        path, [date], Manner(attributes={"units": "degC"})
    ),
    "has the calendars": lambda path, date: write_file(path, days_from((2020, 2, 17), 1, "noleap")),
    "is truncated": lambda path, date: os.truncate(path, 5000),
    "no Zarr store is there": lambda path, date: path.unlink(),
}


@pytest.mark.parametrize("cause", BELYING)
def test_a_file_that_belies_the_sample_is_an_error_that_names_it(mount, bucket, options, cause):
    write_days(bucket, DATES)
    mounted = mount(f"s3://bucket/{DAILY}", *options)
    path = bucket / "202002/v.20200217.nc"
    BELYING[cause](path, DATES[UNSAMPLED])
    assert_unreadable(mounted, "v", path.name, cause, where=UNSAMPLED)
    assert_shows(mounted / f"isel/time={UNSAMPLED + 1}../maps.nc", DATES[UNSAMPLED + 1 :])


@pytest.mark.parametrize(
    "manner",
    [
        Manner(lat=LAT[::-1]),
        Manner(fill=1e20),
        Manner(dtype="f8"),
        Manner(dtype="i2", packing={"scale_factor": 0.25, "add_offset": 3.0}),
    ],
)
def test_a_later_file_may_write_the_same_in_another_way(mount, bucket, manner):
    write_days(bucket, DATES, manner=lambda n: manner if n == UNSAMPLED else None)
    assert_shows(mount(bucket / DAILY) / "series.nc", DATES)


def test_a_value_of_a_later_file_is_never_taken_for_the_mark_of_the_others(mount, bucket):
    write_days(bucket, DATES, manner=lambda n: Manner(fill=1e20) if n == UNSAMPLED else None)
    with netCDF4.Dataset(bucket / "202002/v.20200217.nc", "a") as file:
        file["v"][0, 0, 0] = -999
    assert_unreadable(mount(bucket / DAILY), "v", "v.20200217.nc", "-999", where=UNSAMPLED)


def test_a_variable_that_a_later_file_lacks_is_missing_there(mount, bucket):
    write_days(bucket, DATES)
    with netCDF4.Dataset(bucket / "202002/v.20200217.nc", "a") as file:
        file.renameVariable("v", "w")
    expected = field_at(DATES)
    expected[UNSAMPLED] = np.nan
    with netCDF4.Dataset(mount(bucket / DAILY) / "data.nc") as file:
        assert_same(reals(file["v"]), expected)


def test_irregular_steps_have_every_file_opened(mount, bucket):
    dates = [date + datetime.timedelta(seconds=n * n) for n, date in enumerate(DATES)]
    write_days(bucket, dates, manner=lambda n: Manner(units="seconds since 2020-01-01"))
    mounted = mount(bucket / DAILY)
    assert "foretold" not in mounted.notes()
    assert_shows(mounted / "maps.nc", dates)


@pytest.mark.threads
def test_readers_share_the_openings_across_a_refresh(mount, server, bucket, options):
    write_days(bucket, DATES[:30])
    mounted = mount(f"s3://bucket/{DAILY}", *options)
    server.script(delay=[0, 0.05])
    with ThreadPoolExecutor() as pool:
        copies = [pool.submit(run, "cksum", mounted / name) for name in NETCDF * 2]
        mounted.refresh()
    assert [copy.result() for copy in copies[:5]] == [copy.result() for copy in copies[5:]]
    assert_same(read(mounted / "maps.zarr", "v", 3), np.nan_to_num(field_at(DATES)[3], nan=-999))
    write_days(bucket, DATES[30:])
    mounted.refresh()
    assert_shows(mounted / "data.nc", DATES)
    assert read(mounted / "maps.zarr", "v").shape[0] == len(DATES)


def write_undated(path, date, time):
    """One map, which says its time as GOES or WRF does, or not at all."""
    path.parent.mkdir(exist_ok=True)
    with netCDF4.Dataset(path, "w") as file:
        names = [file.createDimension("y", 5), file.createDimension("x", 8)]
        if time == "characters":
            names.insert(0, file.createDimension("Time", None))
            text = np.array([list(date.strftime("%Y-%m-%d_%H:%M:%S"))], "S1")
            file.createVariable("Times", "S1", ["Time", file.createDimension("n", 19)])[:] = text
        v = file.createVariable("v", "f8", names)
        v[:] = field_at([date]).reshape(-1, 5, 8)[... if time == "characters" else 0]
        if time == "scalar":
            t = file.createVariable("t", "f8")
            t.setncatts({"units": "seconds since 2000-01-01 12:00:00", "bounds": "time_bounds"})
            t[...], v.coordinates = cftime.date2num(date, t.units), "t"
            ends = file.createVariable("time_bounds", "f8", [file.createDimension("two", 2)])
            ends[:] = t[...] + [-30, 30]


@pytest.mark.parametrize("count", [3, 20])
@pytest.mark.parametrize(
    ("time", "pattern"),
    [
        ("scalar", "*.nc"),
        ("characters", "*.nc"),
        *[(time, "{time:%Y%j%H}.nc") for time in ["scalar", "characters", "name"]],
    ],
)
def test_time_from_wherever_a_file_keeps_it(mount, bucket, time, pattern, count):
    dates = DATES[:count]
    for date in dates:
        write_undated(bucket / f"2020{date.dayofyr:03}12.nc", date, time)
    mounted = mount(bucket / pattern)
    assert run("cdo", "-s", "showtimestamp", mounted / "maps.nc").split() == stamps(dates)
    assert_same(read(mounted / "series.nc", "v"), field_at(dates))
    assert_same(read(mounted / "vars/v/isel/y=0/data.nc", "v"), field_at(dates)[:, 0])


def test_zarr_stores_are_dated_by_their_names_too(mount, bucket):
    import xarray

    for date in DATES[:15]:
        day = xarray.Dataset({"v": (["y", "x"], field_at([date])[0])})
        day.to_zarr(bucket / date.strftime("%Y-%m-%dT%H.zarr"))
    mounted = mount(bucket / "{time:%Y-%m-%dT%H}.zarr")
    assert "is foretold" in mounted.notes()

    assert_same(read(mounted / "data.nc", "v"), field_at(DATES[:15]))


@pytest.mark.parametrize(("name", "count"), [("*", 1), ("*", 3), ("{time:%Y%m%d}", 14)])
def test_members_are_stacked_and_joined(mount, bucket, name, count):
    packed = Manner(dtype="i2", packing={"scale_factor": 0.25, "add_offset": 0.0})
    members, dates = ["r1", "r2", "r10"], DATES[:count]
    for offset, member in enumerate(members):
        manners = [None, packed, Manner("NETCDF3_CLASSIC")]
        write_days(bucket, dates, f"{member}/v_{member}_%Y%m%d.nc", lambda n: manners[n % 3])  # noqa: B023
        for path in bucket.glob(f"{member}/*"):
            with netCDF4.Dataset(path, "a") as file:
                file["v"][:] += offset
    mounted = mount(bucket / f"{{member}}/v_{{member}}_{name}.nc")
    expected = np.array([field_at(dates) + offset for offset in range(3)])
    for view in NETCDF:
        with netCDF4.Dataset(mounted / view) as file:
            first = ("time", "member") if view == "maps.nc" else ("member", "time")
            assert file["v"].dimensions == (*first, "lat", "lon")
            assert_same(np.moveaxis(reals(file["v"]), first.index("member"), 0), expected, view)
    assert read(mounted / "data.nc", "member").tolist() == members
    with netCDF4.Dataset(mounted / "sel/member=r10/isel/lat=1..3/maps.nc") as file:
        assert_same(reals(file["v"]), expected[2, :, 1:4])


def test_members_with_other_steps_are_refused(bucket):
    write_days(bucket, DATES[:3], "a/%d.nc")
    write_days(bucket, DATES[:2], "b/%d.nc")
    assert "the coordinate time differs" in refusal(bucket / "{member}/*.nc")


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("*/v.{time}.nc", "needs a format"),
        ("*/v.{time:%y%m%d}.nc", "knows only %Y"),
        ("*/v.*{time:%m%d}.nc", "lacks the part of a date before it"),
        ("*/v.{time:%Y%d%m}.nc", "for %m"),
        ("{time:%Y%m}/v.{time:%Y%m%d}.nc", "v.20200210.nc: its date has both 3 and 2"),
        ("{a}/{b}.{c}.nc", "only two new dimensions"),
        ("*/w.{time:%Y%m%d}.nc", "nothing matches"),
    ],
)
def test_wrong_patterns(bucket, pattern, cause):
    write_days(bucket, DATES[:5])
    (bucket / "202003").mkdir()
    if "both" in cause:
        shutil.copy(bucket / "202002/v.20200210.nc", bucket / "202003")
    assert cause in refusal(bucket / pattern)


def test_twins_are_left_out_by_the_pattern_over_http(mount, nginx, bucket):
    write_days(bucket, DATES)
    write_file(bucket / "202003/v.20200320_preliminary.nc", DATES[-1:])
    assert_shows(mount(f"{nginx.url}/bucket/{DAILY}") / "maps.nc", DATES)


@pytest.mark.parametrize("days", [1, 3, 14])
def test_two_names_make_two_dimensions(mount, tmp_path, days):
    """The models and their members differ in packing."""
    expected = np.arange(3 * 2 * days * 2.0).reshape(3, 2, days, 2)
    for model, member, day in np.ndindex(expected.shape[:3]):
        path = tmp_path / f"{'ABC'[model]}/r{member}/v.202001{day + 1:02}.nc"
        path.parent.mkdir(parents=True, exist_ok=True)
        with netCDF4.Dataset(path, "w") as file:
            file.createDimension("time"), file.createDimension("x", 2)
            file.createVariable("time", "f8", ["time"]).units = "days since 2020-01-01"
            v = file.createVariable("v", "i2", ["time", "x"], fill_value=-1)
            v.scale_factor = 0.5 ** (1 + (model == 1) * (member + day % 2))
            file["time"][0], v[0] = day, expected[model, member, day]
    mounted = mount(tmp_path / "{model}/{member}/v.{time:%Y%m%d}.nc")
    for view in "maps.nc", "series.nc", "data.nc":
        with netCDF4.Dataset(mounted / view) as file:
            order = [file["v"].dimensions.index(name) for name in ("model", "member", "time", "x")]
            assert_same(file["v"][:].transpose(order), expected)
    with netCDF4.Dataset(mounted / "sel/model=C,B,member=r1/data.nc") as file:
        assert_same(file["v"][:], expected[[2, 1], 1])
