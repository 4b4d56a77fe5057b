"""Views on demand: what the folders offer, what they cost, and split/."""

import errno
import os
import signal
import time
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest

from support.mounts import NETCDF, ZARR, zarrfs
from support.readers import assert_same, read
from support.stores import Store, noise
from support.tools import run

pytestmark = pytest.mark.threads

KEYWORDS = ["chunks", "forecast", "group", "isel", "near", "rename", "sel", "split", "vars"]
VALUES = noise((400, 6, 8))
DAYS = {"units": "days since 2019-12-15", "calendar": "noleap"}


@pytest.fixture
def daily(store):
    store.array("time", np.arange(400), (150,), "time", DAYS)
    store.array("b", noise((6, 8)), dims="y x")
    return store.array("a", VALUES, (50, 4, 4), "time y x").consolidate()


def errors(mounted):
    return Path(mounted / ".zarrfs/errors").read_text()


def test_a_folder_holds_the_same_files(daily, mount):
    mounted = mount(daily)
    files = sorted([*NETCDF, *ZARR, *KEYWORDS])
    assert sorted(os.listdir(mounted / "vars/a/isel/y=1")) == files
    assert sorted(os.listdir(mounted.path)) == [".zarrfs", *files]


def test_no_views_leaves_only_the_files(daily, mount):
    mounted = mount(daily, "--no-views")
    assert sorted(os.listdir(mounted.path)) == sorted([".zarrfs", *NETCDF, *ZARR])
    assert not os.path.exists(mounted / "chunk-size/1M")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("vars/b", 'no variable "b"'),
        ("vars/..%2Fb", "no variable"),
        ("group/%2E%2E", "no group"),
        ("isel/time=31", "selects nothing"),
        ("sel/time=2020-02", "runs from 2020-01-01T00:00:00 to 2020-01-31T00:00:00"),
        ("chunks/tmie=1", 'did you mean "time"?'),
        ("isel/y=1/isel/y=0", 'no dimension "y"'),
        ("split/time=week", "year, month, day or a number"),
        ("split/y=day", "no coordinate"),
        ("vars/100%", "%25"),
        ("vars/a%0Aforged", "a\\x0aforged"),
        ("vars/a/" * 33, "limit of 32"),
    ],
)
def test_a_folder_only_narrows_and_a_bad_one_says_why(daily, mount, path, cause):
    mounted = mount(daily, "--vars", "a", "--sel", "time=2020-01")
    with pytest.raises(FileNotFoundError):
        os.stat(mounted / path)
    assert cause in errors(mounted)
    assert_same(read(mounted / "isel/time=-999..999/maps.nc", "a"), VALUES[17:48])


def test_an_outage_does_not_make_a_folder_absent(daily, served, server):
    mounted = served(daily, "--timeout", "100ms")
    server.script(faults=[{"action": "status", "match": "/time/"}])
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        os.stat(mounted / "sel/time=2020")
    server.script()
    time.sleep(1.1)  # for which a failure is remembered
    assert_same(read(mounted / "sel/time=2020/maps.nc", "a"), VALUES[17:382])


def test_folders_share_the_cache(daily, served, server):
    mounted = served(daily)
    read(mounted / "data.nc", "a")
    server.requests()
    assert_same(read(mounted / "isel/x=3/chunks/y=2/data.nc", "a"), VALUES[:, :, 3])
    assert server.requests() == []


@pytest.mark.parametrize(
    ("path", "shape"),
    [
        ("chunks/time=7,x=3/chunks/y=-1,x=5", [7, 6, 5]),
        ("chunk-size/800", [50, 4, 4]),
        ("chunk-size/768/chunk-ratio/4", [21, 3, 3]),
        ("time-dim/x/chunk-size/9600/chunks/y=1/chunk-ratio/8", [400, 6, 1]),
    ],
)
def test_folders_set_the_chunks(daily, mount, path, shape):
    with netCDF4.Dataset(mount(daily) / f"{path}/data.nc") as file:
        assert file["a"].chunking() == shape
        assert_same(file["a"][:], VALUES)


@pytest.mark.parametrize(
    ("split", "count", "first", "last"),
    [
        ("time=year", 3, "2019.nc", "2021.nc"),
        ("time=month", 14, "2019-12.nc", "2021-01.nc"),
        ("time=day", 400, "2019-12-15.nc", "2021-01-18.nc"),
        ("time=33", 13, "000-032.nc", "396-399.nc"),
    ],
)
@pytest.mark.large
def test_ncrcat_rebuilds_a_split_variable(daily, mount, tmp_path, split, count, first, last):
    files = sorted(Path(mount(daily) / f"split/{split}").glob("*.nc"))
    assert (len(files), files[0].name, files[-1].name) == (count, first, last)
    run("ncrcat", *files, tmp_path / "joined.nc")
    assert_same(read(str(tmp_path / "joined.nc"), "a"), VALUES)
    assert_same(read(str(tmp_path / "joined.nc"), "time"), np.arange(400))


def test_a_split_follows_what_is_above_it(daily, mount):
    folder = Path(mount(daily) / "isel/time=20..,x=2/chunks/time=10/split/time=month")
    with netCDF4.Dataset(folder / "2020-01.nc") as file:
        assert (file["a"].chunking(), file.dimensions["time"].isunlimited()) == ([10, 4], True)
        assert_same(file["a"][:], VALUES[20:48, :, 2])
    for name in ["2019-12.nc", "2020-1.nc", "2020-01", "2020-01-01.nc", "2020-257.nc", "x"]:
        assert not (folder / name).exists()


def test_a_split_of_descending_times_with_strings(v2, mount):
    words = np.array(["a" * 10 ** (n % 5) for n in range(6)], object)
    v2.array("time", np.arange(6)[::-1] * 15, dims="time", attributes=DAYS)
    folder = Path(mount(v2.array("a", words, dims="time")) / "split/time=month")
    found = [read(str(path), "a").tolist() for path in sorted(folder.iterdir())]
    assert found == [words[4:].tolist(), words[2:4].tolist(), words[:2].tolist()]


@pytest.mark.large
def test_listing_55000_days_builds_one_file(v2, served, server):
    hours = {"units": "hours since 1900-01-01"}
    v2.array("time", np.arange(55_000 * 24, dtype="i4"), dims="time", attributes=hours)
    v2.array("a", ((55_000 * 24, 721, 1440), "f4"), (1, 721, 1440), "time y x")
    mounted = served(v2.consolidate())
    sizes = {entry.name: entry.stat().st_size for entry in os.scandir(mounted / "split/time=day")}
    assert (len(sizes), max(sizes)) == (55_000, "2050-08-01.nc")
    assert mounted.stats()["views"] <= 1  # none, if the listing outlasted it
    assert len(server.requests()) == 1
    with h5py.File(mounted / "split/time=day/2050-08-01.nc") as file:
        assert (file["time"][0], file.id.get_filesize()) == (54_999 * 24, sizes["1900-01-01.nc"])


def test_views_are_dropped_and_come_back_the_same(daily, served, server):
    mounted = served(daily, "--memory", "2M")
    path = mounted / "sel/time=2020-01"
    with h5py.File(f"{path}/series.nc") as kept:
        assert_same(read(f"{path}/maps.nc", "a", 0), VALUES[17])
        for step in range(200):
            os.stat(mounted / f"isel/time={step}/data.nc")
        stats = mounted.stats()
        assert stats["views"] < 20
        assert 200 * 2048 < stats["memory_bytes"] <= stats["memory_limit_bytes"]
        assert_same(kept["a"][:], VALUES[17:48])
    server.script(faults=[{"action": "status", "match": "/time/", "status": 403}])
    assert_same(read(f"{path}/maps.nc", "a"), VALUES[17:48])


def test_a_refresh_holds_the_labels_against_the_new_store(v2, mount):
    v2.array("time", np.arange(5), dims="time").array("a", VALUES[:5], dims="time y x")
    mounted = mount(v2)
    with h5py.File(mounted / "sel/time=3../maps.nc") as kept:
        assert_same(kept["a"][:], VALUES[3:5])
        v2.array("time", np.arange(9), dims="time").array("a", VALUES[:9], dims="time y x")
        mounted.daemon.send_signal(signal.SIGHUP)
        while len(read(mounted / "sel/time=3../data.nc", "time")) == 2:
            time.sleep(0.02)
        assert_same(read(mounted / "sel/time=3../maps.nc", "a"), VALUES[3:9])
        assert_same(kept["a"][:], VALUES[3:5])


def test_cdo_reads_a_forecast_once_its_extra_dimensions_are_fixed(store, mount):
    values = noise((3, 4, 5, 6, 8))
    coordinates = {
        "init_time": (np.arange(3), {"units": "days since 2020-06-01"}),
        "member": (np.arange(4), {"standard_name": "realization"}),
        "lead_time": (np.arange(5) * 6, {"units": "hours"}),
        "lat": (np.arange(6.0), {"units": "degrees_north"}),
        "lon": (np.arange(8.0), {"units": "degrees_east"}),
    }
    for name, (labels, about) in coordinates.items():
        store.array(name, labels, dims=name, attributes=about)
    mounted = mount(store.array("a", values, (1, 2, 2, 4, 4), [*coordinates]))
    for selection, expected in [
        ("member=3,lead_time=12h", values[:, 3, 2]),
        ("init_time=2020-06-02,member=1", values[1, 1]),
        ("member=2", values[:, 2]),
    ]:
        for view in NETCDF:
            text = run("cdo", "-s", "outputf,%.9g", mounted / f"sel/{selection}/{view}")
            assert_same(np.array(text.split(), "f4"), expected.ravel(), f"{selection} {view}")


def test_a_zarr_view_whose_start_has_moved_is_refused(v2, mount):
    mounted = mount(v2.array("a", VALUES[:5], dims="time y x"))
    for path in ["isel/time=-3..", "isel/time=2.."]:
        assert_same(read(mounted / f"{path}/data.zarr", "a"), VALUES[2:5])
    v2.array("a", VALUES[:9], dims="time y x")
    mounted.daemon.send_signal(signal.SIGHUP)
    while len(read(mounted / "data.nc", "a")) == 5:
        time.sleep(0.02)
    assert_same(read(mounted / "isel/time=2../data.zarr", "a"), VALUES[2:9])
    assert_same(read(mounted / "isel/time=-3../data.nc", "a"), VALUES[6:9])
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        os.stat(mounted / "isel/time=-3../data.zarr/a/0.0.0")


def test_a_split_across_time_cannot_be_joined_along_it(daily, mount):
    with netCDF4.Dataset(mount(daily) / "split/y=2/2-3.nc") as file:
        assert_same(file["a"][:], VALUES[:, 2:4])
        assert not any(dimension.isunlimited() for dimension in file.dimensions.values())


@pytest.mark.large
def test_a_loop_over_more_points_than_memory_has_folders_for(v2, mount):
    values = noise((200, 200))
    mounted = mount(v2.array("a", values, dims="y x"), "--memory", "8M")
    for y, x in np.ndindex(100, 200):
        os.stat(mounted / f"isel/y={y},x={x}")
    assert read(mounted / "isel/y=0,x=1/data.nc", "a") == values[0, 1]


@pytest.mark.parametrize(
    ("options", "path", "version"),
    [([], "classic/2/", 2), ([], "classic/5/isel/y=0../", 5), (["--classic", "2"], "", 2)],
)
def test_a_split_under_classic_is_in_that_format(daily, mount, tmp_path, options, path, version):
    files = sorted(Path(mount(daily, *options) / f"{path}split/time=month").iterdir())
    for file in files:
        contents = file.read_bytes()
        assert (contents[:4], len(contents)) == (b"CDF" + bytes([version]), file.stat().st_size)
    run("ncvalidator", files[-1])
    run("ncrcat", *files, tmp_path / "joined.nc")
    assert_same(read(str(tmp_path / "joined.nc"), "a"), VALUES)


def test_classic_pieces_of_one_length_may_differ_in_size(store, mount):
    numbers = np.array([1, 2, 2**40, 2**41])
    store.array("a", np.arange(4, dtype="i4"), dims="id").array("id", numbers, dims="id")
    files = sorted(Path(mount(store) / "classic/2/split/id=2").iterdir())
    assert len({file.stat().st_size for file in files}) == 2
    assert_same(np.concatenate([read(str(file), "id") for file in files]), numbers)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("zarr-format/2/split/time=year", "zarr-format/ cannot act on a split"),
        ("chunks/y=1/vars/a/classic/2/split/time=year", "chunks/ cannot act on a split"),
        ("classic/5/vars/a/chunk-size/1M/split/time=year", "chunk-size/ cannot act on a split"),
        ("classic/2/split/time=year", "would lose g/c"),
        ("as-stored/yes/nan-fill/1e20", "as-stored translates nothing"),
        ("as-stored/yes/vars/a/time-unit/hours", "as-stored translates nothing"),
        ("as-stored/yes/round-times/yes", "as-stored translates nothing"),
        ("vars/b/chunk-ratio/4", "needs a variable with time"),
        ("unlimited/y/classic.nc", "cannot be unlimited in the classic format"),
    ],
)
def test_a_folder_that_could_not_act_is_refused(daily, mount, path, cause):
    mounted = mount(daily.group("g").array("g/c", noise(6), dims="y").consolidate())
    assert not os.path.exists(mounted / path)
    assert cause in errors(mounted)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--classic --chunks y=2", "has no chunks"),
        ("--classic 5 --chunk-ratio 4", "has no chunks"),
        ("--zarr-format 2", "takes no --zarr-format"),
        ("--classic --unlimited x", "cannot be unlimited in the classic format"),
        ("--vars b --chunk-ratio 4", "needs a variable with time"),
    ],
)
def test_an_option_that_could_not_act_on_an_export_is_refused(daily, tmp_path, options, cause):
    result = zarrfs("export", daily, tmp_path / "out.nc", *options.split())
    assert (cause in result.stderr, (tmp_path / "out.nc").exists()) == (True, False), result.stderr


@pytest.mark.parametrize("format", [2, 3])
@pytest.mark.parametrize(("given", "other"), [("yes", "no"), ("no", "yes")])
def test_a_folder_cannot_undo_what_a_join_has_made_of_fills(tmp_path, mount, format, given, other):
    stores = [Store(tmp_path / f"{day}.zarr", format) for day in range(2)]
    for day, store in enumerate(stores):
        store.array("time", np.array([day]), dims="time", attributes=DAYS)
        store.array("a", np.array([[7.0 + day, 1]]), dims="time x", fill_value=7 + day)
    assert not os.path.exists(mount(stores) / f"fill-is-data/{given}")
    mounted = mount(stores, f"--fill-is-data={given}")
    assert not os.path.exists(mounted / f"fill-is-data/{other}")
    assert f"mount them with --fill-is-data={other}" in errors(mounted)
    with netCDF4.Dataset(mounted / f"fill-is-data/{given}/maps.nc") as file:
        assert file["a"][:, 0].tolist() == ([7, 8] if given == "yes" else [None, None])
