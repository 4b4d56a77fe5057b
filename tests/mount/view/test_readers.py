"""Stores as xarray writes them, on MinIO: every reader must see what zarr-python sees."""

import re

import h5netcdf
import numpy as np
import pytest
import xarray as xr
import zarr

from support.mounts import NETCDF, NETCDF4, ZARR
from support.readers import assert_same, read, with_nan, with_system
from support.servers import KEYS
from support.stores import noise
from support.tools import PREFIX, needs_zarr3, run, run_java

pytestmark = needs_zarr3

SHAPE = (70, 23, 31)
LAYOUTS = {
    "v2": (2, {"chunks": (16, 10, 12)}),
    "v3": (3, {"chunks": (16, 10, 12)}),
    "sharded": (3, {"chunks": (8, 5, 6), "shards": (32, 15, 18)}),
}


@pytest.fixture(scope="module", params=LAYOUTS)
def source(request, tmp_path_factory):
    values = noise(SHAPE)
    values[:16, :10, :12] = np.nan  # whole chunks of it, which the writer leaves out
    dataset = xr.Dataset(
        {"t": (("time", "lat", "lon"), values, {"units": "K"})},
        {
            "time": np.datetime64("2020-01-01", "ns") + np.arange(70) * np.timedelta64(6, "h"),
            "lat": ("lat", np.linspace(-55, 55, 23), {"units": "degrees_north"}),
            "lon": ("lon", np.linspace(0, 300, 31), {"units": "degrees_east"}),
        },
        {"title": "Größe", "big": 2**63 - 1, "nothing": np.nan},
    )
    path = tmp_path_factory.mktemp("source") / f"{request.param}.zarr"
    format, encoding = LAYOUTS[request.param]
    dataset.to_zarr(path, zarr_format=format, encoding={"t": encoding})
    return path


@pytest.fixture(scope="module")
def expected(source):
    return zarr.open(source, mode="r")["t"][:]


@pytest.fixture(scope="module")
def mounted(source, minio, lasting_mount):
    """data.nc has 70 x 8 x 8 chunks that fit neither the source's nor the array: three levels."""
    address = minio.upload(source, "readers", source.name)
    chunks = ["--chunks", "time=1,lat=3,lon=4"]
    return lasting_mount(address, "--endpoint-url", minio.url, *chunks, **KEYS)


def parse_values(text):
    words = re.findall(r"[^\s,;{}]+", text)
    values = [np.nan if word == "_" else float(word) for word in words]
    return with_nan(np.array(values, "f4").reshape(SHAPE))


@pytest.mark.parametrize("view", NETCDF)
@pytest.mark.parametrize("ncdump", ["ncdump", str(PREFIX / "bin/ncdump")], ids=["debian", "conda"])
def test_ncdump(mounted, expected, view, ncdump):
    text = run(ncdump, "-p", "9", "-v", "t", mounted / view)
    assert_same(parse_values(text.split("\n t =")[1]), expected)


@pytest.mark.parametrize("view", NETCDF)
def test_nco(mounted, expected, view, tmp_path):
    run("ncks", "-3", "-C", "-v", "t", "--no_tmp_fl", "-M", mounted / view, tmp_path / "copy.nc")
    assert_same(read(str(tmp_path / "copy.nc"), "t"), expected)


@pytest.mark.parametrize("view", NETCDF)
def test_cdo(mounted, expected, view):
    assert_same(parse_values(run("cdo", "-s", "outputf,%.9g,1", mounted / view)), expected)
    assert run("cdo", "-s", "showtimestamp", mounted / view).split()[-1] == "2020-01-18T06:00:00"


@pytest.mark.parametrize("view", NETCDF)
def test_netcdf4_python(mounted, expected, view):
    assert_same(read(mounted / view, "t"), expected)


@pytest.mark.parametrize("view", NETCDF4)
def test_h5netcdf(mounted, expected, view):
    with h5netcdf.File(mounted / view) as file:
        assert file["t"].dimensions == ("time", "lat", "lon")
        assert_same(with_nan(file["t"][:]), expected)


@pytest.mark.parametrize("view", NETCDF4)
def test_netcdf_java(mounted, expected, view):
    text = run_java("ucar.nc2.NCdumpW", mounted / view, "-v", "t")
    assert re.search(r"float t\(time=70, lat=23, lon=31\)", text)
    assert_same(parse_values(text.split(" t =")[-1]), expected)


@pytest.mark.parametrize("view", NETCDF + ZARR)
def test_xarray(mounted, source, view):
    engine = "zarr" if view in ZARR else "netcdf4"
    with xr.open_dataset(mounted / view, engine=engine) as shown:
        xr.testing.assert_identical(shown.load(), with_system(xr.open_zarr(source).load(), view))


def test_the_chunks_are_those_asked_for(mounted):
    assert "t:_ChunkSizes = 1, 3, 4 ;" in run("ncdump", "-hs", mounted / "data.nc")
    assert zarr.open(mounted / "data.zarr", mode="r")["t"].chunks == (1, 3, 4)
