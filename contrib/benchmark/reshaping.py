"""The benchmark's jobs for lists of points, other orders of dimensions, and other chunks."""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask
import netCDF4
import numpy as np
import xarray

import stores
from race import Contenders, Races
from results import Result, Row, Target, at_most
from rig import start_clock

CURVILINEAR = (3000, 4000)
SERIES_CHUNKS = {"time": stores.SHAPE[0], "lat": 10, "lon": 50}
PEER_THREADS = 60


def write_curvilinear(path: Path) -> None:
    if path.exists():
        return
    row, column = np.ix_(*map(np.arange, CURVILINEAR))
    lat, lon = 20 + row / 100 + column / 900, -120 + column / 70 - row / 800
    grid = ("y", "x")
    coordinates = {
        "lat": (grid, lat.astype("f4"), {"units": "degrees_north"}),
        "lon": (grid, lon.astype("f4"), {"units": "degrees_east"}),
    }
    cells = np.arange(lat.size, dtype="i4").reshape(CURVILINEAR)
    xarray.Dataset({"v": (grid, cells)}, coordinates).chunk(500).to_zarr(path)
    stores.backdate(path)


class ReshapingJobs(Races):
    def write_points(self, lat: Any, lon: Any) -> Path:
        path = self.rig.folder / "points.csv"
        np.savetxt(path, np.c_[lat, lon], "%.6f", ",", header="lat,lon", comments="")
        return path

    def points_through_zarrfs(self, store: str, table: Path) -> Result:
        start = start_clock()
        with (
            self.rig.zarrfs_mount(store, "--points", str(table)),
            netCDF4.Dataset(self.rig.mountpoint / "series.nc") as file,
        ):
            answer = float(file["v"][:].sum(dtype="f8"))
            return self.rig.finish(Result(time.perf_counter() - start, answer, 0))

    def points_through_xarray(self, table: Path) -> Result:
        self.rig.begin()
        start = start_clock()
        lat, lon = (xarray.DataArray(own) for own in np.loadtxt(table, delimiter=",", skiprows=1).T)
        with dask.config.set(scheduler="threads", num_workers=PEER_THREADS):
            v = xarray.open_zarr(self.rig.url("small")).v.sel(lat=lat, lon=lon, method="nearest")
            answer = float(v.values.sum(dtype="f8"))
        return self.rig.finish(Result(time.perf_counter() - start, answer, 0))

    def points(self) -> Iterator[Row]:
        grid, random = xarray.open_zarr(self.rig.stores / "small.zarr"), np.random.default_rng(0)
        table = self.write_points(*(random.choice(grid[n].values, 1000) for n in ("lat", "lon")))
        contenders: Contenders = {
            "zarrfs": partial(self.points_through_zarrfs, "small", table),
            "xarray": partial(self.points_through_xarray, table),
        }
        row = self.race("series at 1,000 points", "small", contenders)
        row.targets.append(row.speed_target(3))
        yield row

    def many_points(self) -> Iterator[Row]:
        write_curvilinear(path := self.rig.stores / "curvilinear.zarr")
        grid, random = xarray.open_zarr(path), np.random.default_rng(0)
        cells = random.integers(0, grid.v.size, 100_000)
        places = (grid[name].values.flat[cells] for name in ("lat", "lon"))
        table = self.write_points(
            *(own + random.uniform(-0.003, 0.003, own.size) for own in places)
        )
        run = partial(self.points_through_zarrfs, "curvilinear", table)
        row = self.alone("100,000 points", "12 million cells", run)
        assert row.ours.answer == cells.sum()
        row.targets.append(Target("under 10 s", "", row.ours.seconds < 10))
        yield row

    def reordered(self) -> Iterator[Row]:
        for store in "maps", "series":
            scan = partial(self.rig.through_zarrfs, "netcdf4", "scan", store, "data.nc")
            contenders: Contenders = {
                "zarrfs": partial(scan, "--order", "time,lon,lat"),
                "in the store's order": scan,
            }
            row = self.race("scan as time, lon, lat", store, contenders)
            ratio = row.ours.seconds / row.others["in the store's order"].seconds
            row.targets.append(at_most(1.5, ratio, "a plain scan"))
            yield row

    def rechunked(self, write: Callable[[Path], object]) -> Result:
        path = self.rig.folder / "export.zarr"
        shutil.rmtree(path, ignore_errors=True)
        self.rig.begin()
        start = start_clock()
        write(path)
        result = self.rig.finish(Result(time.perf_counter() - start, 0, 0))
        found = xarray.open_zarr(path, chunks=None)
        assert found.v.encoding["chunks"] == tuple(SERIES_CHUNKS.values())
        assert found.equals(xarray.open_zarr(self.rig.stores / "maps.zarr", chunks=None))
        shutil.rmtree(path)
        return result

    def rechunk_with_zarrfs(self, path: Path) -> None:
        chunks = ",".join(f"{name}={length}" for name, length in SERIES_CHUNKS.items())
        options = ["--chunks", chunks, "--memory", "512M"]
        subprocess.check_call([self.rig.zarrfs, "export", self.rig.url("maps"), path, *options])

    def rechunk_with_xarray(self, path: Path) -> None:
        with dask.config.set(scheduler="threads", num_workers=PEER_THREADS):
            dataset = xarray.open_zarr(self.rig.url("maps")).drop_encoding()
            dataset.chunk(SERIES_CHUNKS).to_zarr(path, zarr_format=2)

    def rechunk(self) -> Iterator[Row]:
        contenders: Contenders = {
            "zarrfs": partial(self.rechunked, self.rechunk_with_zarrfs),
            "xarray": partial(self.rechunked, self.rechunk_with_xarray),
        }
        row = self.race("export in series chunks, in 512M", "maps", contenders)
        share = row.ours.sent / stores.stored_bytes(self.rig.stores, "maps")
        row.targets.append(at_most(1.1, share, "the store's bytes"))
        yield row
