"""Archives that are shaped like GFS's, with both kinds of index and with none."""

import csv
import re
import time

import netCDF4
import numpy as np
import pytest

from support.files import backdate
from support.grib import DATED, Archive, encode, grid_keys
from support.judges import reals
from support.mounts import refusal, zarrfs
from support.readers import assert_same, assert_unreadable, read
from support.servers import KEYS
from support.tools import needs_kerchunk, run

pytestmark = needs_kerchunk

INDEXES = ["idx", "index", None]
T2M, INTERVAL, TOTAL = -4, -2, -1


def expected(archive, field, runs=None):
    field %= len(archive.fields)
    runs = runs or range(len(archive.runs))
    return np.array([[archive.values(field, n, lead) for lead in archive.leads] for n in runs])


def small(folder, index, **settings):
    return Archive(folder / "bucket", leads=range(0, 21, 3), levels=[500], **settings).write(index)


@pytest.mark.large
@pytest.mark.parametrize("index", INDEXES)
def test_one_field_over_all_leads_from_minio(mount, minio, tmp_path, index):
    archive = Archive(tmp_path / "gfs", shape=(46, 90)).write(index)
    address = minio.upload(archive.folder, "forecasts", str(index))
    mounted = mount(f"{address}/{DATED}", "--endpoint-url", minio.url, **KEYS)
    table = ["-s", "outputtab,date,time,lat,lon,value"]
    ours = run("cdo", *table, mounted / "vars/t2m/forecast/2024-02-29T00/maps.nc")
    paths = [archive.path(2, lead) for lead in archive.leads]
    theirs = [run("cdo", *table, "-selname,2t", path).splitlines()[1:] for path in paths]
    assert_same(ours.splitlines()[1:], np.concatenate(theirs))
    if index:
        sizes = [path.stat().st_size for path in archive.folder.rglob(f"*.{index}")]
        allowed = 1.2 * 20 * len(archive.templates[T2M]) + 25 * max(sizes) + paths[1].stat().st_size
        assert mounted.stats()["downloaded_bytes"] <= allowed


@pytest.mark.parametrize("pattern", [DATED, "*/*/*.grib2"])
@pytest.mark.parametrize("index", INDEXES)
def test_statistics_are_absent_at_first_and_have_their_periods(mount, tmp_path, index, pattern):
    archive = small(tmp_path, index)
    mounted = mount(archive.folder / pattern)
    with netCDF4.Dataset(mounted / "data.nc") as file:
        assert file["t2m"].dimensions == ("time", "lead", "latitude", "longitude")
        for name, field in {"t2m": T2M, "tp_interval": INTERVAL, "tp_total": TOTAL}.items():
            assert_same(reals(file[name]), expected(archive, field), name)
    with netCDF4.Dataset(mounted / "vars/tp_interval/forecast/latest/maps.nc") as file:
        hours = (file[file["time"].bounds][:] - file["reference_time"][:]) / 3600
        assert_same(hours.T, [[0, 0, 0, 6, 6, 12, 12], archive.leads])
    stamps = run("cdo", "-s", "showtimestamp", mounted / "vars/tp_interval/forecast/best/maps.nc")
    assert stamps.split()[:2] == ["2024-02-28T15:00:00", "2024-02-28T18:00:00"]


def test_the_best_forecast_loses_no_rain_at_the_start_of_a_run(mount, tmp_path):
    mounted = mount(small(tmp_path, "idx").folder / DATED)
    path = mounted / "forecast/best/maps.nc"
    for name, first in ("t2m", 0), ("tp_interval", 1), ("tp_interval_period", 1):
        alone = mounted / f"vars/{name.removesuffix('_period')}/forecast/best/maps.nc"
        assert_same(read(path, name)[first:], read(alone, name), name)
    options = "--near", "lat=0,lon=0", "--vars", "t2m,tp_interval", "--forecast", "best"
    zarrfs("export", tmp_path / "bucket" / DATED, tmp_path / "a.csv", *options)
    with (tmp_path / "a.csv").open() as file:
        row = list(csv.DictReader(file))[2]
    period = [row[f"tp_interval_period_{end}"][11:16] for end in ("start", "end")]
    assert (period, {"lead", "reference_time"} & set(row)) == (["12:00", "18:00"], set())


@pytest.mark.parametrize("index", ["idx", "index"])
def test_only_indexes_tell_what_is_written(mount, server, options, tmp_path, index):
    archive = small(tmp_path, index, shape=(46, 90))
    for lead in archive.leads[3:]:
        archive.path(3, lead).unlink()
    mounted = mount(f"s3://bucket/{DATED}", *options)
    server.requests()
    assert read(mounted / "forecast/complete/maps.nc", "reference_time") == 1709164800
    assert_same(read(mounted / "forecast/best/maps.nc", "lead"), [0, 3] * 4 + [6, 15, 18])
    assert max(request.sent for request in server.requests(r"grib2$")) <= 512


@pytest.mark.parametrize("change", ["reordered", "shorter", "longer", "other run"])
@pytest.mark.parametrize("lead", [6, 9])
@pytest.mark.parametrize("index", ["idx", "index"])
def test_a_stale_index_gives_no_wrong_value(mount, tmp_path, index, lead, change):
    archive = small(tmp_path, index)
    fields = list(range(len(archive.fields)))
    order = {"reordered": [6, *fields[1:6], 0, *fields[7:]], "shorter": fields[1:]}
    archive.write_file(0, lead, None, order.get(change, [0, *fields] if "lo" in change else fields))
    if change == "other run":
        archive.path(0, lead).write_bytes(archive.path(1, lead).read_bytes())
    mounted = mount(archive.folder / DATED, "--overlap", "last")
    for step, wanted in enumerate(expected(archive, T2M)[0]):
        view = mounted / f"isel/time=0,lead={step}/maps.nc"
        try:
            found = read(view, "t2m")
        except RuntimeError:
            assert re.search(r"f\d+\.grib2.* (index seems stale|another run)", mounted.errors())
            time.sleep(1.1)  # for so long a failure is remembered
            found = wanted if change == "other run" else read(view, "t2m")
        assert np.array_equal(found, wanted) or (change == "other run" and np.isnan(found).all())


def test_a_scan_is_made_once_and_kept(mount, server, options, tmp_path):
    archive = small(tmp_path, None, runs=2, shape=(46, 90))
    backdate(*archive.folder.rglob("*.grib2"))
    options += ["--cache-dir", tmp_path / "cache"]
    for scans in 14, 0:
        mounted = mount(f"s3://bucket/{DATED}", *options)
        assert_same(read(mounted / "maps.nc", "t2m"), expected(archive, T2M))
        assert_same(read(mounted / "series.nc", "t"), expected(archive, 0))
        assert (
            sum(r.sent > 6 * len(archive.templates[0]) for r in server.requests("grib2$")) == scans
        )


def test_a_file_on_another_grid_is_an_error_and_no_gap(mount, tmp_path):
    archive = small(tmp_path, None)
    Archive(archive.folder, leads=archive.leads, levels=[500], shape=(5, 8)).write_file(2, 6, None)
    mounted = mount(archive.folder / DATED)
    assert_unreadable(mounted, "t2m", "gfs.f006.grib2 has fields on another grid", where=(2, 2))


def write_member(path, member, lead, **keys):
    keys = {"productDefinitionTemplateNumber": 1, "number": member, "forecastTime": lead, **keys}
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        file.write(encode(np.arange(40.0) + 100 * member + lead, **grid_keys(5, 8), **keys))


@pytest.mark.parametrize("leads", [2, 6])
@pytest.mark.parametrize("name", ["{member}/f{lead}", "*/f{lead}", "all/f{lead}"])
def test_ensembles(mount, tmp_path, name, leads):
    for member, lead in np.ndindex(3, leads):
        folder = "all" if "all" in name else f"p{member}"
        write_member(tmp_path / folder / f"f{lead}", member, lead)
    values = read(mount(tmp_path / name) / "data.nc", "t")
    assert_same(values[0, :, :, 0, 0], np.add.outer(np.arange(leads), [0, 100, 200]))


def test_one_field_in_two_files_is_refused(mount, tmp_path):
    write_member(tmp_path / "a.grib", 0, 0)
    write_member(tmp_path / "b.grib", 0, 0, bitsPerValue=8)
    assert "a.grib and " in refusal(tmp_path / "*.grib")
    assert read(mount(tmp_path / "*.grib", "--overlap", "last") / "data.nc", "t").shape == (1, 5, 8)
