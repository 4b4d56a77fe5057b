"""The benchmark's jobs for archives of GRIB and GeoTIFF files, timed from the address on."""

import contextlib
import datetime
import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np

import stores
from archives import FIRST_DAY, YEAR
from race import Contenders, Races
from results import Result, Row, Target
from rig import start_clock
from support import grib

RUNS, LEADS = 120, 200
COG_SIZE, PLACE = 2048, ("20.01", "10.01")


def write_month(folder: Path) -> None:
    archive = grib.Archive(folder, runs=RUNS, leads=range(LEADS), shape=(5, 8), levels=[500])
    if not archive.path(RUNS - 1, LEADS - 1).exists():
        stores.backdate(archive.write("idx").folder)


def write_fields(path: Path) -> None:
    """At a quarter of a degree, in the packing that GFS has."""
    if path.exists():
        return
    path.parent.mkdir()
    keys = {**grib.grid_keys(721, 1440), "packingType": "grid_complex_spatial_differencing"}
    with path.open("wb") as file:
        for lead, values in enumerate(stores.field((100, 721, 1440))):
            file.write(grib.encode(values.astype("f8"), **keys, forecastTime=lead))


def cog_name(day: int) -> str:
    return (FIRST_DAY + datetime.timedelta(day)).strftime("rain.%Y%m%d.tif")


def write_cogs(folder: Path, distinct: int = 8) -> None:
    if (folder / cog_name(YEAR - 1)).exists():
        return
    folder.mkdir()
    source = folder / "source.nc"
    with netCDF4.Dataset(source, "w") as file:
        values = stores.field((distinct, COG_SIZE, COG_SIZE))
        for name, length in zip(stores.DIMENSIONS, values.shape, strict=True):
            file.createDimension(name, length)
        file.createVariable("time", "f4", ["time"])[:] = range(distinct)
        file.createVariable("v", "f4", stores.DIMENSIONS)[:] = values
    placed = ["-a_srs", "EPSG:4326", "-a_ullr", "0", "50", "50", "0"]
    for day in range(distinct):
        command = ["gdal_translate", "-q", "-of", "COG", "-co", "COMPRESS=DEFLATE", *placed]
        subprocess.check_call([*command, "-b", str(day + 1), source, folder / cog_name(day)])
    for day in range(distinct, YEAR):
        os.link(folder / cog_name(day % distinct), folder / cog_name(day))
    source.unlink()
    stores.backdate(folder)


class GribAndTiffJobs(Races):
    @contextlib.contextmanager
    def mounted(self, address: str) -> Iterator[Path]:
        options = ["--endpoint-url", self.rig.endpoint, "--no-sign-request"]
        with self.rig.mounted([self.rig.zarrfs, "-f", address, self.rig.mountpoint, *options]):
            yield self.rig.mountpoint

    def finish(self, start: float, answer: float) -> Result:
        """Counts neither listings nor the questions whether a TIFF has a sidecar."""
        seconds = time.perf_counter() - start
        answers = self.rig.server.answers()
        sizes = [
            a.sent for a in answers if "." in a.path and not a.path.endswith((".aux.xml", ".msk"))
        ]
        return self.rig.finish(Result(seconds, answer, 0, len(sizes), sum(sizes)))

    def open_month(self) -> Result:
        start = start_clock()
        with (
            self.mounted(f"s3://forecasts/{grib.DATED}") as top,
            netCDF4.Dataset(top / "maps.nc") as file,
        ):
            assert file["t2m"].shape[:2] == (RUNS, LEADS)
            return self.finish(start, 0)

    def open_forecasts(self) -> Iterator[Row]:
        write_month(self.rig.stores / "forecasts")
        with self.rig.with_listings():
            row = self.alone("mount and open", f"{RUNS} runs of {LEADS} leads", self.open_month)
        row.targets.append(Target("under 5 s", "", row.ours.seconds < 5))
        yield row

    def copy_with_cdo(self, path: Path, start: float) -> Result:
        copy = self.rig.folder / "export.nc"
        subprocess.check_call(["cdo", "-s", "-w", "-O", "-f", "nc", "copy", path, copy])
        result = self.finish(start, 0)
        result.answer = round(self.rig.cdo("-timmean", copy).answer, -3)
        copy.unlink()
        return result

    def copy_from_mount(self, path: Path) -> Result:
        start = start_clock()
        with self.mounted(str(path)) as top:
            return self.copy_with_cdo(top / "maps.nc", start)

    def decode_grib(self) -> Iterator[Row]:
        path = self.rig.stores / "fields/gfs.grib2"
        write_fields(path)
        contenders: Contenders = {
            "zarrfs": partial(self.copy_from_mount, path),
            "CDO alone": lambda: self.copy_with_cdo(path, time.perf_counter()),
        }
        yield self.race("cdo -f nc copy, local", "100 GRIB fields", contenders)

    def series_from_mount(self) -> Result:
        start, near = time.perf_counter(), "near/lon={},lat={}/series.nc".format(*PLACE)
        with (
            self.mounted("s3://cogs/rain.{time:%Y%m%d}.tif") as top,
            netCDF4.Dataset(top / near) as file,
        ):
            return self.finish(start, float(file["data"][:].sum(dtype="f8")))

    def series_from_gdal(self, processes: int) -> Result:
        def value_of(day: int) -> bytes:
            command = ["gdallocationinfo", "--config", "GDAL_DISABLE_READDIR_ON_OPEN", "EMPTY_DIR"]
            address = f"/vsicurl/{self.rig.endpoint}/cogs/{cog_name(day)}"
            return subprocess.check_output([*command, "-valonly", "-wgs84", address, *PLACE])

        self.rig.begin()
        start = start_clock()
        with ThreadPoolExecutor(processes) as pool:
            values = np.array([*map(float, pool.map(value_of, range(YEAR)))], "f4")
        return self.finish(start, float(values.sum(dtype="f8")))

    def cog_series(self) -> Iterator[Row]:
        write_cogs(self.rig.stores / "cogs")
        contenders: Contenders = {
            "zarrfs": self.series_from_mount,
            "gdallocationinfo": partial(self.series_from_gdal, 16),
        }
        with self.rig.with_listings():
            row = self.race("one series", f"{YEAR} COGs", contenders)
        each = row.ours.requests / YEAR
        row.targets.append(Target("a header and a tile of each", f"{each:.2f}", each <= 2))
        yield row
