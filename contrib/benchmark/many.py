"""The benchmark's jobs for joined stores and for catalogues."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
import xarray
import zarr

import simulator
import stores
from race import Contenders, Races
from results import Result, Row
from rig import start_clock
from servers import SIMULATED_S3

YEARS = 40
STEPS_IN_A_YEAR = stores.SHAPE[0] // YEARS
CHUNKS = (STEPS_IN_A_YEAR, 50, 100)
ENTRIES = 50


def write_years(root: Path) -> None:
    """Each counts its time from an epoch of its own. one.zarr has the same chunks."""
    values = stores.field(stores.SHAPE)
    (root / "years").mkdir(exist_ok=True)
    for year, part in enumerate(np.split(values, YEARS)):
        path = root / f"years/{1980 + year}.zarr"
        stores.write(path, part.shape, part, chunks=CHUNKS)
        zarr.open_array(path / "time").attrs["units"] = f"hours since {1980 + year}-01-01"
        zarr.consolidate_metadata(path)
        stores.backdate(path)
    stores.write(root / "one.zarr", stores.SHAPE, values, chunks=CHUNKS)


class ManyStoreJobs(Races):
    def years_in_a_bucket(self) -> list[str]:
        return ["s3://years/*.zarr", "--endpoint-url", self.rig.endpoint, "--no-sign-request"]

    def mounted_years(self) -> contextlib.AbstractContextManager[None]:
        pattern, *options = self.years_in_a_bucket()
        return self.rig.mounted([self.rig.zarrfs, "-f", pattern, self.rig.mountpoint, *options])

    def open_years(self) -> Result:
        start = start_clock()
        with self.mounted_years(), netCDF4.Dataset(self.rig.mountpoint / "data.nc") as file:
            return self.rig.finish(Result(time.perf_counter() - start, len(file["time"][:]), 0))

    def scan_years(self) -> Result:
        with self.mounted_years():
            return self.rig.read("netcdf4", "scan", str(self.rig.mountpoint / "data.nc"))

    def open_with_xarray(self, parallel: bool) -> Result:
        urls = [self.rig.url(f"years/{1980 + year}") for year in range(YEARS)]
        self.rig.begin()
        start = start_clock()
        dataset = xarray.open_mfdataset(urls, engine="zarr", parallel=parallel, zarr_format=2)
        return Result(time.perf_counter() - start, dataset.sizes["time"], 0)

    def joined(self) -> Iterator[Row]:
        if not (self.rig.stores / "one.zarr").exists():
            write_years(self.rig.stores)
        opening: Contenders = {
            "zarrfs": self.open_years,
            "open_mfdataset": partial(self.open_with_xarray, parallel=False),
            "open_mfdataset, parallel": partial(self.open_with_xarray, parallel=True),
        }
        scanning: Contenders = {
            "zarrfs": self.scan_years,
            "as one store": partial(self.rig.through_zarrfs, "netcdf4", "scan", "one", "data.nc"),
            "open_mfdataset": partial(self.rig.direct, "mfdataset", "scan", "years/{}"),
        }
        with self.rig.with_listings():
            yield self.race("mount and open", "40 stores", opening)
            yield self.race("scan", "40 stores", scanning)

    def mounted_catalog(self, entries: dict[str, str]) -> contextlib.AbstractContextManager[None]:
        path = self.rig.folder / "catalog.ini"
        path.write_text("".join(f"[{name}]\nstore = {url}\n" for name, url in entries.items()))
        return self.rig.mounted([self.rig.zarrfs, "-f", path, self.rig.mountpoint, "--catalog"])

    def scan_beside(self, other: simulator.Client, is_silent: bool) -> Result:
        """The other entry's server falls silent in the middle of a scan."""
        entries = {"well": self.rig.url("maps"), "other": f"{other.url}/small.zarr"}
        other.script(**SIMULATED_S3)
        with self.mounted_catalog(entries), contextlib.ExitStack() as stack:
            if is_silent:
                command = ["cat", f"{self.rig.mountpoint}/other/data.nc"]
                reader = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
                stack.callback(reader.kill)
                time.sleep(2)
                other.script(faults=[{"action": "stall", "seconds": 60}])
                time.sleep(1)
            return self.rig.read("netcdf4", "scan", str(self.rig.mountpoint / "well/data.nc"))

    def idle(self, count: int) -> Result:
        """Its answer is the number of threads, once those that come and go have gone."""
        with self.mounted_catalog({str(n): self.rig.url("maps") for n in range(count)}):
            start = start_clock()
            for folder in self.rig.mountpoint.glob("[0-9]*"):
                with netCDF4.Dataset(folder / "maps.nc") as file:
                    file["time"][:]
            seconds = time.perf_counter() - start
            time.sleep(20)
            assert self.rig.daemon
            threads = len(list(Path(f"/proc/{self.rig.daemon.pid}/task").iterdir()))
            return self.rig.finish(Result(seconds, threads, 0))

    def catalog(self) -> Iterator[Row]:
        with contextlib.closing(simulator.Client(self.rig.stores)) as other:
            contenders: Contenders = {
                "zarrfs": partial(self.scan_beside, other, is_silent=True),
                "with no silent server": partial(self.scan_beside, other, is_silent=False),
            }
            yield self.race("scan beside a silent server", "maps", contenders)
        many, one = self.idle(ENTRIES), self.idle(1)
        remark = f"{many.answer} threads; one entry has {one.answer} and {one.peak >> 20} MiB"
        yield Row(f"open {ENTRIES} entries, then idle", "maps", many, remark=remark)
