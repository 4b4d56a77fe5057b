"""The benchmark's jobs. Each returns rows: zarrfs beside what it is held against."""

import contextlib
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4

import stores
from minio_server import Minio
from rig import Result, Rig

Contenders = dict[str, Callable[[], Result]]
MIB = 1 << 20
LONG_RUN = 6  # seconds
OURS = ["zarrfs", "baseline"]
PEERS = ["tensorstore", "zarr"]
ALL_PEERS = [*PEERS, "dask", "dask-load", "rclone", "fsspec", "fsspec-dask"]


@dataclass
class Row:
    job: str
    store: str
    ours: Result
    others: dict[str, Result] = field(default_factory=dict)
    remark: str = ""


def band_of(result: Result) -> str:
    return f"{result.sent_in_band / result.sent:.0%} of the bytes in requests of 8-40 MiB"


class Jobs:
    def __init__(self, rig: Rig, layouts: list[str], rounds: int, with_peers: bool) -> None:
        self.rig, self.layouts, self.rounds, self.with_peers = rig, layouts, rounds, with_peers

    def race(self, job: str, store: str, contenders: Contenders) -> Row:
        """Alternates the contenders and keeps each one's best. All must give one answer.

        One that takes many seconds and is far behind another is not run again.
        """
        if self.rig.baseline:
            baseline = partial(self.rig.with_baseline, contenders["zarrfs"])
            contenders = contenders | {"baseline": baseline}
        if not self.with_peers:
            contenders = {name: run for name, run in contenders.items() if name not in ALL_PEERS}
        runs: dict[str, list[Result]] = {name: [] for name in contenders}
        for _ in range(self.rounds):
            fastest = min((r.seconds for results in runs.values() for r in results), default=0)
            for name, run in contenders.items():
                seconds = min((result.seconds for result in runs[name]), default=0)
                if name in OURS or seconds < max(2 * fastest, LONG_RUN):
                    runs[name].append(run())
        answers = {name: {result.answer for result in results} for name, results in runs.items()}
        assert len(set.union(*answers.values())) == 1, f"{job} of {store}: {answers}"
        best = {name: min(results, key=lambda r: r.seconds) for name, results in runs.items()}
        best["zarrfs"].peak = max(result.peak for result in runs["zarrfs"])
        return Row(job, store, best.pop("zarrfs"), best)

    def against_peers(self, title: str, job: str, view: str, peers: list[str]) -> Iterator[Row]:
        for store in self.layouts:
            contenders: Contenders = {
                "zarrfs": partial(self.rig.through_zarrfs, "netcdf4", job, store, view)
            }
            contenders |= {name: partial(self.rig.direct, name, job, store) for name in peers}
            if (job, store) == ("scan", "series"):  # elsewhere even Dask's streaming is far behind
                contenders["dask-load"] = partial(self.rig.direct, "dask-load", job, store)
            yield self.race(title, store, contenders)

    def scan(self) -> Iterator[Row]:
        return self.against_peers("scan", "scan", "data.nc", PEERS)

    def steps(self) -> Iterator[Row]:
        """zarr-python has no cache, and would download a chunk for each of its steps."""
        return self.against_peers("240 steps", "steps", "maps.nc", PEERS[:1])

    def map(self) -> Iterator[Row]:
        return self.against_peers("one map", "map", "maps.nc", PEERS)

    def series(self) -> Iterator[Row]:
        return self.against_peers("one series", "series", "series.nc", PEERS)

    def dask(self) -> Iterator[Row]:
        for store in self.layouts:
            contenders: Contenders = {
                "zarrfs": partial(self.rig.through_zarrfs, "dask", "scan", store, "data.zarr"),
                "dask": partial(self.rig.direct, "dask", "scan", store),
            }
            if store == "series":  # it takes minutes over the layouts with many objects
                contenders["rclone"] = partial(self.rig.through_rclone, "scan", store)
            yield self.race("Dask scan", store, contenders)

    def export(self) -> Iterator[Row]:
        """A quarter of the grid over 720 steps."""
        ranges = {"time": ("2020-01-01", "2020-01-30"), "lat": (0, 9.9), "lon": (0, 29.9)}
        contenders: Contenders = {
            "zarrfs": partial(self.rig.export, "maps", ranges),
            "xarray": partial(self.rig.export_with_xarray, "maps", ranges, threads=None),
            "xarray, 60 threads": partial(self.rig.export_with_xarray, "maps", ranges, threads=60),
        }
        yield self.race("export", "maps", contenders)

    def shards(self) -> Iterator[Row]:
        for memory in ["4G", "384M", "64M"]:
            for job, view in [("scan", "data.nc"), ("all-steps", "maps.nc")]:
                run = partial(
                    self.rig.through_zarrfs, "netcdf4", job, "sharded", view, "--memory", memory
                )
                row = self.race(f"{job} in {memory}", "sharded", {"zarrfs": run})
                row.remark = band_of(row.ours)
                yield row

    def connections(self) -> Iterator[Row]:
        """The server answers so late that each of 512 chunks gets a connection of its own."""
        self.rig.conditions = {"delay": (3, 3)}
        with self.rig.zarrfs_mount("points"):
            result = self.rig.read("netcdf4", "scan", str(self.rig.mountpoint / "data.nc"))
        self.rig.conditions = {}
        remark = f"{result.connections} connections, {result.cpu:.2f} CPU seconds since the start"
        yield Row("512 requests at once", "points", result, remark=remark)

    def minio(self) -> Iterator[Row]:
        with contextlib.closing(Minio(self.rig)) as server:
            for store in self.layouts:
                yield Row("cdo from MinIO", store, server.cdo_timmean(store, self.rounds))

    def stalls(self) -> Iterator[Row]:
        def stalling(run: Callable[[], Result]) -> Result:
            self.rig.conditions = {"faults": [{"action": "stall", "share": 0.01}]}
            result = run()
            self.rig.conditions = {}
            return result

        ours = partial(self.rig.through_zarrfs, "netcdf4", "scan", "maps", "data.nc")
        peer = partial(stalling, partial(self.rig.direct, PEERS[0], "scan", "maps"))
        contenders: Contenders = {"zarrfs": partial(stalling, ours), "zarrfs, calm": ours}
        yield self.race("scan, stalls", "maps", contenders | {PEERS[0]: peer})

    def cdo(self) -> Iterator[Row]:
        rig, local = self.rig, self.rig.folder / "local.nc"
        with netCDF4.Dataset(local, "w") as file:
            for name, length in zip(stores.DIMENSIONS, stores.SHAPE, strict=True):
                file.createDimension(name, None if name == "time" else length)
            file.createVariable("time", "f8", ["time"]).units = "hours since 2020-01-01"
            file["time"][:] = range(stores.SHAPE[0])
            variable = file.createVariable("v", "f4", stores.DIMENSIONS, chunksizes=(1, 200, 600))
            variable[:] = stores.field(stores.SHAPE)
        for store in self.layouts:
            again: dict[Path, list[Result]] = {}  # by the program

            def cold(store: str = store, again: dict[Path, list[Result]] = again) -> Result:
                with rig.zarrfs_mount(store):
                    first, second = (rig.cdo_timmean(rig.mountpoint / "maps.nc") for _ in range(2))
                again.setdefault(rig.zarrfs, []).append(second)
                return first

            row = self.race(
                "cdo", store, {"zarrfs": cold, "local": partial(rig.cdo_timmean, local)}
            )
            best = {program: min(runs, key=lambda r: r.seconds) for program, runs in again.items()}
            others = {"local": row.others.pop("local")}
            others |= {"baseline": best[rig.baseline]} if rig.baseline else {}
            yield row
            yield Row("cdo, again", store, best[rig.zarrfs], others)
        local.unlink()

    def processes(self) -> Iterator[Row]:
        for store in self.layouts:
            run = partial(self.rig.through_zarrfs, "netcdf4", "all-steps", store, "maps.nc")
            parts = partial(run, shares=[f"{n}/12" for n in range(12)])
            race = self.race("12 readers, parts", store, {"zarrfs": parts, "one reader": run})
            one = race.others["one reader"]
            same = Row("12 readers, same", store, run(shares=["0/1"] * 12), {"one reader": one})
            assert same.ours.answer == one.answer
            for row, work in [(same, 12), (race, 1)]:
                throughput = work * one.seconds / row.ours.seconds
                row.remark = f"{throughput:.2f}x the throughput, "
                row.remark += f"{row.ours.sent / one.sent:.2f}x the bytes"
                row.remark += f", {band_of(row.ours)}" if store == "sharded" else ""
                yield row

    def little_memory(self) -> Iterator[Row]:
        run = partial(self.rig.through_zarrfs, "netcdf4", "all-steps", "series", "maps.nc")
        contenders: Contenders = {"zarrfs": partial(run, "--memory", "256M"), "ample memory": run}
        row = self.race("all steps in 256M", "series", contenders)
        row.remark = (
            f"{row.ours.sent / stores.stored_bytes(self.rig.stores, 'series'):.2f}x the store"
        )
        yield row

    def scattered(self) -> Iterator[Row]:
        for reader, view in [("h5py", "data.nc"), ("netcdf4", "classic.nc")]:
            run = partial(self.rig.through_zarrfs, reader, "scattered", "series", view)
            yield self.race(f"100,000 values, {reader} on {view}", "series", {"zarrfs": run})

    def repeating(self, title: str, store: str, *options: str) -> Row:
        result = self.rig.through_zarrfs("netcdf4", "chunks", store, "data.nc", *options)
        assert result.answer == stores.repeated_sums(self.rig.stores, store).sum()
        return Row(title, store, result)

    def sizes(self) -> Iterator[Row]:
        yield self.repeating("four chunks of 154 MB", "huge-chunks")
        for store in ["once", "ten-times"]:
            scan = partial(self.repeating, "scan in 512M", store, "--memory", "512M")
            yield min((scan() for _ in range(self.rounds)), key=lambda row: row.ours.seconds)

    def link(self) -> Iterator[Row]:
        self.rig.conditions = {"link_rate": 125e6}
        for store in self.layouts:
            run = partial(self.rig.through_zarrfs, "netcdf4", "chunks", store, "data.nc")
            row = self.race("scan at 1 Gbit/s", store, {"zarrfs": run})
            row.remark = f"{row.ours.sent / row.ours.seconds / 125e6:.0%} of the link"
            yield row
        self.rig.conditions = {}

    def plan(self) -> Iterator[Row]:
        """What `zarrfs plan` foresees after `zarrfs probe`, over what then happens."""
        for store in self.layouts:
            planned = self.rig.plan(store)
            for job in ["map", "series", "scan"]:
                for view, cost in planned[job]["files"].items():
                    with self.rig.zarrfs_mount(store):
                        found = self.rig.read(
                            "netcdf4", job, str(self.rig.mountpoint / view), linger=0.5
                        )
                    ratios = [
                        f"{cost['requests'] / found.requests:.2f}x the requests",
                        f"{cost['downloaded_bytes'] / found.sent:.2f}x the bytes",
                        f"{cost['seconds'] / found.seconds:.2f}x the time",
                    ]
                    yield Row(f"plan: {job}, {view}", store, found, remark=", ".join(ratios))

    def true_means(self) -> Any:
        steps = stores.REPEATING["full-size"][0][0]
        return stores.repeated_sums(self.rig.stores, "full-size") / steps

    def full_size_mean(self, title: str, *options: str) -> Row:
        read = partial(self.rig.through_zarrfs, "netcdf4", "mean", "full-size", "data.nc")
        result = read("--memory", "2G", *options)
        assert result.answer == zlib.crc32(self.true_means().tobytes())
        return Row(title, "full-size", result)

    def full_size(self) -> Iterator[Row]:
        yield self.full_size_mean("mean over time")
        with self.rig.zarrfs_mount("full-size", "--memory", "2G"):
            result = self.rig.cdo_timmean(self.rig.mountpoint / "maps.nc")
        assert math.isclose(result.answer, self.true_means().sum(), rel_tol=1e-8)
        yield Row("cdo timmean", "full-size", result)

    def sweep(self) -> Iterator[Row]:
        """The full-size store's objects are 3.3 MB, so request sizes are swept on others."""
        for lat, lon in [(10, 100), (10, 200), (10, 400), (10, 600), (20, 600), (50, 1000)]:
            title = f"chunk size {2160 * lat * lon * 4 / MIB:.0f}"
            yield self.full_size_mean(title, "--chunks", f"time=2160,lat={lat},lon={lon}")
        for store, size in [(s, 2**n) for s in ["sharded", "huge-chunks"] for n in range(8)]:
            options = ["--request-size", f"{size}M"]
            result = self.rig.through_zarrfs("netcdf4", "chunks", store, "data.nc", *options)
            yield Row(f"request size {size}", store, result)
