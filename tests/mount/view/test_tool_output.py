"""For CF datasets, each tool must say of the mount what it says of a real netCDF file."""

import json
import re

import netCDF4
import numpy as np
import pytest
import xarray as xr
from scipy.io import netcdf_file

from support.cf import DATASETS
from support.mounts import NETCDF, ZARR
from support.readers import DEFAULT_FILL, values_of, with_system
from support.tools import HAS_ZARR3, run, run_java

R_SCRIPT = """library(ncdf4)
for (path in commandArgs(TRUE)) {
  file <- nc_open(path)
  values <- ncvar_get(file, "v")
  cat(dim(values), sprintf("%.9g", values), file$dim$time$vals, "\\n")
}"""
WITH_RECORDS = ["data.nc", "maps.nc"]


class Case:
    def __init__(self, name, format, folder, mount):
        self.name, self.folder = name, folder
        self.store, self.real = folder / "store.zarr", str(folder / "real.nc")
        original = with_system(DATASETS[name](), "data.nc")
        original.v.encoding.setdefault("_FillValue", DEFAULT_FILL)  # where xarray would write NaN
        original.to_netcdf(self.real, unlimited_dims=["time"])
        dataset = DATASETS[name]()
        dataset.v.encoding["chunks"] = [(length + 2) // 3 for length in dataset.v.shape]
        dataset.to_zarr(self.store, **{"zarr_format": format} if HAS_ZARR3 else {})
        self.mount = mount(self.store)

    def compare(self, views, observe):
        expected = observe(self.real)
        assert expected
        for view in views:
            assert observe(self.mount / view) == expected, view

    def output_of(self, *command):
        def observe(path):
            output = self.folder / "output.nc"
            output.unlink(missing_ok=True)
            run(*[path if word == "IN" else word for word in command], output)
            return contents(output)

        return observe


def contents(path):
    """Unpacked and masked values, with text joined: how it is stored is the writer's choice."""
    with netCDF4.Dataset(path) as file:
        return {
            name: np.ma.asarray(values_of(variable)).tolist()
            for name, variable in file.variables.items()
        }


@pytest.fixture(
    scope="module", params=[(name, 2 + n % 2) for n, name in enumerate(DATASETS)], ids=str
)
def case(request, tmp_path_factory, lasting_mount):
    return Case(*request.param, tmp_path_factory.mktemp("case"), lasting_mount)


@pytest.mark.parametrize(
    ("command", "views"),
    [
        ("ncks -d time,1,3 IN", NETCDF),
        ("ncra IN", WITH_RECORDS),
        ("ncrcat IN IN", WITH_RECORDS),
        ("ncwa -a time IN", NETCDF),
        ("nccopy IN", NETCDF),
        ("cdo -s timmean IN", NETCDF),
        ("cdo -s fldmean IN", NETCDF),
        ("cdo -s seldate,2000-02-01,2000-03-20 IN", NETCDF),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_command_writes_the_same_values(case, command, views):
    case.compare(views, case.output_of(*command.split()))


def test_cdo_remapbil(case):
    method = "remapnn" if case.name == "stations" else "remapbil"  # which needs a regular grid
    case.compare(NETCDF, case.output_of("cdo", "-s", f"{method},r36x18", "IN"))


def test_cdo_sinfon(case):
    case.compare(NETCDF, lambda path: run("cdo", "-s", "sinfon", path).splitlines()[1:])


def test_gdalinfo(case):
    def observe(path):
        command = ["--config", "GDAL_PAM_ENABLED", "NO", "-json", "-checksum", "-stats"]
        info = json.loads(run("gdalinfo", *command, f"NETCDF:{path}:v"))
        keys = ["checksum", "noDataValue", "scale", "offset", "mean", "type"]
        bands = [[band.get(key) for key in keys] for band in info["bands"]]
        return info["size"], info.get("geoTransform"), info.get("coordinateSystem"), bands

    case.compare(NETCDF, observe)


def test_r_ncdf4(case):
    paths = [case.real, *(case.mount / view for view in NETCDF)]
    expected, *shown = run("Rscript", "-e", R_SCRIPT, *paths).splitlines()
    assert shown == [expected] * len(NETCDF)


def test_netcdf_java(case):
    def observe(path):
        return run_java("ucar.nc2.NCdumpW", path, "-v", "v").split("data:")[1].rsplit("}", 1)[0]

    case.compare(["maps.nc", "classic.nc"], observe)


def test_pnetcdf(case, monkeypatch):
    for name, value in {"btl": "self", "pml": "ob1", "ess_singleton_isolated": "1"}.items():
        monkeypatch.setenv(f"OMPI_MCA_{name}", value)  # one process, and no network
    assert "is a valid NetCDF classic CDF-2 file" in run("ncvalidator", case.mount / "classic.nc")
    dumps = [
        run("ncmpidump", "-v", "v", case.mount / "classic.nc"),
        run("ncdump", "-v", "v", case.real),
    ]
    shown, expected = (re.findall(r"[^\s,;}]+", dump.split("\n v =")[1]) for dump in dumps)
    assert shown == expected


def test_scipy(case):
    with netcdf_file(case.mount / "classic.nc") as file, netCDF4.Dataset(case.real) as real:
        real.set_auto_maskandscale(False)
        np.testing.assert_array_equal(file.variables["v"][:].copy(), real["v"][:])


def test_xarray_finds_every_view_identical_to_the_source(case):
    source = xr.open_zarr(case.store, chunks=None).load()
    for view in NETCDF + ZARR:
        with xr.open_dataset(
            case.mount / view, engine="zarr" if view in ZARR else "netcdf4"
        ) as shown:
            xr.testing.assert_identical(shown.load(), with_system(source, view))
