"""Exports to tables and to Zarr stores, and what `info` tells of coordinates."""

import csv
import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest
import xarray as xr
import zarr

from support.mounts import environment, zarrfs
from support.readers import assert_same, attributes
from support.stores import noise
from support.surfaces import rectilinear
from support.tools import ZARRFS, needs_zarr3


def export(source, path, *options):
    result = zarrfs("export", source, path, *options)
    assert result.returncode == 0, result.stderr
    return path


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def test_a_table_has_iso_dates_unpacked_values_and_empty_gaps(v2, tmp_path):
    about = {"units": "days since 2000-02-29", "calendar": "360_day", "bounds": "b"}
    v2.array("time", np.array([0.5, 1]), dims="time", attributes=about)
    v2.array("b", np.zeros((2, 2)), dims="time nv")
    packed = {"scale_factor": 0.01, "add_offset": 273.15, "_FillValue": -1, "coordinates": "s"}
    v2.array("t", np.array([[-267, 5], [-1, 0]], "i2"), dims="time n", attributes=packed)
    v2.array("s", np.array([[b"a", b","], [b"b", b""]]), dims="n length")
    v2.array("=f", np.array([0.1, np.nan], "f4"), dims="n")
    v2.array("big", np.array(2**63 - 1), dims=[])
    big = str(2**63 - 1)
    assert rows_of(export(v2, tmp_path / "a.CSV")) == [
        ["time", "s", "'=f", "big", "t"],
        ["2000-02-29T12:00:00", "a,", "0.1", big, "270.48"],
        ["2000-02-29T12:00:00", "b", "", big, "273.2"],
        ["2000-02-30T00:00:00", "a,", "0.1", big, ""],
        ["2000-02-30T00:00:00", "b", "", big, "273.15"],
    ]


def test_a_name_that_looks_like_a_formula_stays_text(v2, tmp_path):
    names = ["=1+1", "+a", "-b", "@c", 'd "e"']
    with (tmp_path / "p.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["name", "lat", "lon"], *([name, -6, 0] for name in names)])
    options = ["--points", tmp_path / "p.csv", "--isel", "time=0"]
    table = rows_of(export(rectilinear().write(v2), tmp_path / "a.csv", *options))
    assert [row[2] for row in table] == ["name", "'=1+1", "'+a", "'-b", "'@c", 'd "e"']
    assert table[1][0] == "-6"


def test_a_long_table_has_every_value_exactly_also_from_a_mount(v2, mount, tmp_path):
    values = noise((3, 170, 400), "f4")
    v2.array("v", values, [2, 50, 70], "z y x")
    path = export(v2, tmp_path / "a.csv")
    table = np.loadtxt(path, "f4", delimiter=",", skiprows=1)
    assert_same(table, np.c_[np.argwhere(np.ones_like(values)), values.ravel()])
    assert export(mount(v2).path, tmp_path / "b.csv").read_bytes() == path.read_bytes()


@needs_zarr3
@pytest.mark.parametrize(
    "options", [[], ["--zarr-format", "3"], ["--zarr-format", "2", "--deflate", "1"]]
)
def test_a_store_is_compressed_consolidated_and_in_the_chosen_chunks(
    store, mount, tmp_path, options
):
    store.array("label", np.array(["a", "bc", ""], object), dims="time")
    store.array("one", np.array(1.5), dims=[])
    store.array("none", np.zeros(0), dims="empty")
    store.group("g")
    store.array("g/w", np.arange(3), dims="time")
    rectilinear().write(store)
    options = ["--chunks", "time=-1,lat=10,lon=7", "--sel", "lat=-50..50", *options]
    path = export(store, f"{tmp_path}/a.zarr/", *options)
    with xr.open_zarr(path, consolidated=True) as found, xr.open_zarr(str(store)) as whole:
        xr.testing.assert_equal(found, whole.sel(lat=slice(50, -50)))
        assert found.v.encoding["chunks"] == (3, 10, 7)
        assert found.history == f"zarrfs export {store} --sel lat=-50..50"
    assert "Blosc" in str(zarr.open(path)["v"].compressors)
    assert zarr.open(path)["g/w"][:].tolist() == [0, 1, 2]
    again = export(mount(store).path, tmp_path / "b.zarr", *options)
    assert subprocess.run(["diff", "-r", path, again]).returncode == 0


@pytest.mark.large
def test_rechunking_in_little_memory_downloads_the_store_once(v2, server, tmp_path):
    values = noise((200, 200, 300), "f4")
    v2.array("v", values, [1, 200, 300], "time y x", compressor=None)
    options = ["--endpoint-url", server.url, "--no-sign-request", "--memory", "16M"]
    chunks = ["--chunks", "time=-1,y=20,x=50"]
    path = export(f"s3://bucket/{v2.path.name}", tmp_path / "a.zarr", *options, *chunks)
    assert_same(zarr.open(path)["v"][:], values)
    assert sum(request.sent for request in server.requests("/v/")) <= 1.1 * values.nbytes


@pytest.mark.parametrize("name", ["a.csv", "a.zarr"])
def test_a_failure_or_a_signal_leaves_nothing(v2, tmp_path, name):
    (folder := tmp_path / "out").mkdir()
    v2.array("v", ((10**4, 10**4), "i1"), [10, 10], "y x")
    command = [ZARRFS, "export", str(v2), folder / name, "--chunk-size", "100"]
    with subprocess.Popen(command, env=environment()) as process:
        while not any(path.is_file() and path.stat().st_size for path in folder.rglob("*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
    assert (process.returncode, os.listdir(folder)) == (-signal.SIGTERM, [])
    (v2.path / "v/0.9").write_bytes(b"damaged")
    result = zarrfs(*command[1:])
    assert (result.returncode, os.listdir(folder)) == (1, [])


def test_only_a_store_is_overwritten_and_it_is_replaced_whole(v2, tmp_path):
    rectilinear().write(v2)
    (path := tmp_path / "a.zarr").mkdir()
    assert "is not a Zarr store" in zarrfs("export", v2, path, "--overwrite").stderr
    path.rmdir()
    assert "--overwrite replaces" in zarrfs("export", v2, export(v2, path)).stderr
    export(v2, path, "--overwrite", "--vars", "lon")
    assert [name for name in os.listdir(path) if name[0] != "."] == ["lon"]
    assert not list(tmp_path.glob(".zarrfs*"))


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.tif", [], "gdal_translate"),
        ("a.grib2", [], "cdo -f grb2"),
        ("a.csv", ["--deflate", "1"], "takes no"),
        ("a.zarr", ["--classic"], "for a netCDF file"),
        ("a.csv", [], "other does not fit in a table of v"),
    ],
)
def test_what_cannot_be_written_is_refused(v2, tmp_path, name, options, cause):
    v2.array("other", np.zeros(2), dims="depth")
    result = zarrfs("export", rectilinear().write(v2), tmp_path / name, *options)
    assert (cause in result.stderr, (tmp_path / name).exists()) == (True, False), result.stderr


def test_the_history_has_the_source_and_no_secret(v2, server, tmp_path):
    v2.describe("", ".zgroup", {}, {"history": "made"})
    address = f"{server.url}/bucket/{rectilinear().write(v2).path.name}"
    path = export(f"{address}?sig=hunter2", tmp_path / "a.nc", "--attrs", "v:a=b c")
    assert attributes(str(path))["history"] == f"made\nzarrfs export {address} --attrs 'v:a=b c'"


def test_info_tells_ranges_and_units_of_270_variables_in_300_lines(v2):
    for n in range(270):
        about = {"units": "K", "long_name": f"Field {n}"}
        v2.array(f"f{n}", ((3, 21, 30), "f4"), None, "time lat lon", about, fill_value="NaN")
    lines = [
        " ".join(line.split())
        for line in zarrfs("info", rectilinear().write(v2)).stdout.splitlines()
    ]
    assert len(lines) <= 300
    assert "f7 float32 time, lat, lon 3 x 21 x 30 7.4 KiB K Field 7" in lines
    assert {"lat 60 -60 -6", "time 2020-01-01T00:00:00 2020-01-01T12:00:00 6h"} <= set(lines)
    listed = json.loads(zarrfs("info", v2, "--json").stdout)["coordinates"]
    assert {"name": "lon", "from": "0", "to": "348", "step": "12"} in listed
