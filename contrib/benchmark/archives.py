"""The benchmark's jobs for archives of ordinary netCDF files, timed from the address on."""

import contextlib
import datetime
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dask
import fsspec
import kerchunk.hdf
import netCDF4
import numpy as np
import xarray
import zarr
from kerchunk.combine import MultiZarrToZarr

import stores
from race import Contenders, Races
from results import Result, Row, Target
from rig import start_clock

FIRST_DAY = datetime.date(1971, 1, 1)
YEAR, QUARTER_DEGREE, TINY = 365, (720, 1440), (18, 36)
POINT = (slice(None), 360, 720)
PEER_THREADS = 60
Job = Callable[[Any], float]


def name_of(day: int) -> str:
    return (FIRST_DAY + datetime.timedelta(day)).strftime("%Y/v.%Y%m%d.nc")


def write_day(path: Path, day: int, values: Any) -> None:
    """As OISST has it: packed, shuffled and deflated, in one chunk."""
    with netCDF4.Dataset(path, "w") as file:
        for name, length in zip(stores.DIMENSIONS, (None, *values.shape), strict=True):
            file.createDimension(name, length)
            file.createVariable(name, "f4", [name])[:] = np.arange(length) / 8 if length else [day]
        file["lat"].units, file["lon"].units = "degrees_north", "degrees_east"
        file["time"].units = f"days since {FIRST_DAY} 12:00:00"
        settings: dict[str, Any] = {"compression": "zlib", "chunksizes": (1, *values.shape)}
        v = file.createVariable("v", "i2", stores.DIMENSIONS, fill_value=-999, **settings)
        v.setncatts({"scale_factor": 1 / 64, "add_offset": 280.0, "units": "K"})
        v[0] = values


def write_archive(folder: Path, days: int, grid: tuple[int, int]) -> None:
    if (folder / name_of(days - 1)).exists():
        return
    values = stores.field((8, *grid))
    for day in range(days):
        (folder / name_of(day)).parent.mkdir(parents=True, exist_ok=True)
        write_day(folder / name_of(day), day, values[day % len(values)] + day % 5)
    stores.backdate(folder)


def series(v: Any) -> float:
    return float(np.asarray(v[POINT]).sum(dtype="f8"))


def mean(v: Any) -> float:
    """A netCDF variable is read map by map, and a Dask array in its own way."""
    is_lazy = hasattr(v, "compute")
    maps = [np.nansum(v, dtype="f8")] if is_lazy else (v[n].sum() for n in range(len(v)))
    return float(sum(map(float, maps)) / np.prod(v.shape))


class ArchiveJobs(Races):
    def archive(self, days: int, grid: tuple[int, int]) -> str:
        name = f"days-{days}-{grid[0]}"
        write_archive(self.rig.stores / name, days, grid)
        return name

    @contextlib.contextmanager
    def opened(self, archive: str, is_dated: bool, view: str) -> Iterator[Any]:
        pattern = f"s3://{archive}/*/v.{'{time:%Y%m%d}' if is_dated else '*'}.nc"
        options = ["--endpoint-url", self.rig.endpoint, "--no-sign-request"]
        with (
            self.rig.mounted([self.rig.zarrfs, "-f", pattern, self.rig.mountpoint, *options]),
            netCDF4.Dataset(self.rig.mountpoint / view) as file,
        ):
            yield file

    def finish(self, start: float, answer: float) -> Result:
        """Counts the requests for files, and not those for listings."""
        seconds = time.perf_counter() - start
        sizes = [a.sent for a in self.rig.server.answers() if re.search(r"\.nc$", a.path)]
        return self.rig.finish(Result(seconds, answer, 0, len(sizes), sum(sizes)))

    def opening(self, archive: str, is_dated: bool) -> Result:
        start = start_clock()
        with self.opened(archive, is_dated, "maps.nc") as file:
            return self.finish(start, len(file["time"][:]))

    def open_files(self) -> Iterator[Row]:
        for days, is_dated in (20_000, True), (2_000, True), (1_000, False), (100, False):
            run = partial(self.opening, self.archive(days, TINY), is_dated)
            with self.rig.with_listings():
                row = self.alone("mount and open" + ", dated" * is_dated, f"{days} files", run)
            ours = row.ours
            if is_dated:
                holds = ours.seconds < 5 and ours.peak < 100 << 20 and ours.requests < 50
                row.targets.append(Target("under 5 s, 100 MiB and 50 requests", "", holds))
            else:
                each = ours.requests / days
                row.targets.append(Target("3 requests a file", f"{each:.2f}", each <= 3))
            yield row

    def through_zarrfs(self, archive: str, is_dated: bool, job: Job) -> Result:
        start = start_clock()
        with self.opened(archive, is_dated, "series.nc" if job is series else "maps.nc") as file:
            file.set_always_mask(False)
            return self.finish(start, job(file["v"]))

    def urls(self, archive: str) -> list[str]:
        """The peers are spared the listing."""
        self.rig.begin()
        return [f"{self.rig.endpoint}/{archive}/{name_of(day)}" for day in range(YEAR)]

    def through_mfdataset(self, archive: str, job: Job) -> Result:
        urls, start = self.urls(archive), start_clock()
        settings: dict[str, Any] = {"data_vars": "minimal", "coords": "minimal", "join": "override"}
        settings |= {"compat": "override", "combine": "nested", "concat_dim": "time"}
        with dask.config.set(scheduler="threads", num_workers=PEER_THREADS):
            system = fsspec.filesystem("http")
            files = dask.compute(*(dask.delayed(system.open)(url) for url in urls))
            with xarray.open_mfdataset(files, engine="h5netcdf", parallel=True, **settings) as all:
                return self.finish(start, job(all["v"].data))

    def through_kerchunk(self, archive: str, job: Job) -> Result:
        def scan(url: str) -> Any:
            with fsspec.open(url) as file:
                return kerchunk.hdf.SingleHdf5ToZarr(file, url, inline_threshold=8192).translate()

        urls, start = self.urls(archive), start_clock()
        scheme = urls[0].split(":")[0]
        remote = {"remote_protocol": scheme, "remote_options": {"asynchronous": True}}
        # It fails on a _FillValue that is an array of one, as each is, under today's NumPy.
        kerchunk.hdf.encode_fill_value = lambda fill, dtype: np.ravel(fill)[0].item()
        zarr.config.set({"async.concurrency": 100})
        with dask.config.set(scheduler="threads", num_workers=PEER_THREADS):
            sets = dask.compute(*map(dask.delayed(scan), urls))
            names = {"concat_dims": ["time"], "identical_dims": ["lat", "lon"]}
            joined = MultiZarrToZarr(list(sets), **names, remote_protocol=scheme).translate()
            options = {"fo": joined, **remote}
            all = xarray.open_zarr("reference://", storage_options=options, consolidated=False)
            return self.finish(start, job(all["v"].data))

    def read_files(self) -> Iterator[Row]:
        archive = self.archive(YEAR, QUARTER_DEGREE)
        for title, job, speed in ("one series", series, 10), ("mean", mean, 3):
            contenders: Contenders = {
                "zarrfs": partial(self.through_zarrfs, archive, True, job),
                "zarrfs, undated": partial(self.through_zarrfs, archive, False, job),
                "open_mfdataset": partial(self.through_mfdataset, archive, job),
                "kerchunk": partial(self.through_kerchunk, archive, job),
            }
            with self.rig.with_listings():
                row = self.race(title, f"{YEAR} files", contenders)
            row.targets.append(row.speed_target(speed, among=["open_mfdataset"]))
            yield row
