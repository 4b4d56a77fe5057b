"""The benchmark's jobs. Each returns rows: zarrfs beside what it is held against."""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import netCDF4

import stores
from rig import Result, Rig

Contenders = dict[str, Callable[[], Result]]
MIB = 1 << 20
PEERS = ["tensorstore", "zarr"]


@dataclass
class Row:
    job: str
    store: str
    ours: Result
    others: dict[str, Result] = field(default_factory=dict)
    remark: str = ""


class Jobs:
    def __init__(self, rig: Rig, layouts: list[str], rounds: int) -> None:
        self.rig, self.layouts, self.rounds = rig, layouts, rounds

    def race(
        self, job: str, store: str, contenders: Contenders, once: Contenders | None = None
    ) -> Row:
        """Alternates the contenders and keeps each one's best. All must give one answer."""
        runs: dict[str, list[Result]] = {name: [run()] for name, run in (once or {}).items()}
        for _ in range(self.rounds):
            for name, run in contenders.items():
                runs.setdefault(name, []).append(run())
        answers = {name: {result.answer for result in results} for name, results in runs.items()}
        assert len(set.union(*answers.values())) == 1, f"{job} of {store}: {answers}"
        best = {name: min(results, key=lambda r: r.seconds) for name, results in runs.items()}
        best["zarrfs"].peak = max(result.peak for result in runs["zarrfs"])
        return Row(job, store, best.pop("zarrfs"), best)

    def against_peers(self, title: str, job: str, view: str) -> Iterator[Row]:
        """zarr-python is far behind in most jobs, and runs once."""
        for store in self.layouts:
            ours = partial(self.rig.through_zarrfs, "netcdf4", job, store, view)
            peer, slower = (partial(self.rig.direct, name, job, store) for name in PEERS)
            contenders: Contenders = {"zarrfs": ours, PEERS[0]: peer}
            if (job, store) == ("scan", "series"):  # elsewhere even Dask's streaming is far behind
                contenders["dask-load"] = partial(self.rig.direct, "dask-load", job, store)
            yield self.race(title, store, contenders, {PEERS[1]: slower})

    def scan(self) -> Iterator[Row]:
        return self.against_peers("scan", "scan", "data.nc")

    def steps(self) -> Iterator[Row]:
        for store in self.layouts:
            ours = partial(self.rig.through_zarrfs, "netcdf4", "steps", store, "maps.nc")
            peer = partial(self.rig.direct, PEERS[0], "steps", store)
            yield self.race("240 steps", store, {"zarrfs": ours}, {PEERS[0]: peer})

    def map(self) -> Iterator[Row]:
        return self.against_peers("one map", "map", "maps.nc")

    def series(self) -> Iterator[Row]:
        return self.against_peers("one series", "series", "series.nc")

    def dask(self) -> Iterator[Row]:
        for store in self.layouts:
            ours = partial(self.rig.through_zarrfs, "dask", "scan", store, "data.zarr")
            peers: Contenders = {"dask": partial(self.rig.direct, "dask", "scan", store)}
            if store == "series":  # it takes minutes over the layouts with many objects
                peers["rclone"] = partial(self.rig.through_rclone, "scan", store)
            by_chunk = partial(self.rig.through_zarrfs, "netcdf4", "chunks", store, "data.nc")
            contenders: Contenders = {"zarrfs": ours, "data.nc by chunks": by_chunk}
            if store == "series":  # the only close race
                contenders["dask"] = peers.pop("dask")
            yield self.race("Dask scan", store, contenders, peers)

    def stalls(self) -> Iterator[Row]:
        def stalling(run: Callable[[], Result]) -> Result:
            self.rig.conditions = {"faults": [{"action": "stall", "share": 0.01}]}
            result = run()
            self.rig.conditions = {}
            return result

        ours = partial(self.rig.through_zarrfs, "netcdf4", "scan", "maps", "data.nc")
        peer = partial(stalling, partial(self.rig.direct, PEERS[0], "scan", "maps"))
        contenders: Contenders = {"zarrfs": partial(stalling, ours), "zarrfs, calm": ours}
        yield self.race("scan, stalls", "maps", contenders, {PEERS[0]: peer})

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
            again: list[Result] = []

            def cold(store: str = store, again: list[Result] = again) -> Result:
                with rig.zarrfs_mount(store):
                    first, second = (rig.cdo_timmean(rig.mountpoint / "maps.nc") for _ in range(2))
                again.append(second)
                return first

            row = self.race(
                "cdo", store, {"zarrfs": cold, "local": partial(rig.cdo_timmean, local)}
            )
            yield Row("cdo", store, row.ours)
            yield Row("cdo, again", store, min(again, key=lambda r: r.seconds), row.others)
        local.unlink()

    def processes(self) -> Iterator[Row]:
        for store in self.layouts:
            run = partial(self.rig.through_zarrfs, "netcdf4", "all-steps", store, "maps.nc")
            one = run()
            for title, shares in [
                ("same", ["0/1"] * 12),
                ("parts", [f"{n}/12" for n in range(12)]),
            ]:
                many = run(shares=shares)
                assert many.answer == one.answer
                throughput = one.seconds / many.seconds * (12 if title == "same" else 1)
                remark = f"{throughput:.2f}x the throughput, {many.sent / one.sent:.2f}x the bytes"
                yield Row(f"12 readers, {title}", store, many, {"one reader": one}, remark)

    def little_memory(self) -> Iterator[Row]:
        run = partial(self.rig.through_zarrfs, "netcdf4", "all-steps", "series", "maps.nc")
        contenders: Contenders = {"zarrfs": partial(run, "--memory", "256M"), "ample memory": run}
        row = self.race("all steps in 256M", "series", contenders)
        row.remark = (
            f"{row.ours.sent / stores.stored_bytes(self.rig.stores, 'series'):.2f}x the store"
        )
        yield row

    def scattered(self) -> Iterator[Row]:
        h5py, classic = (
            self.rig.through_zarrfs(reader, "scattered", "series", view)
            for reader, view in [("h5py", "data.nc"), ("netcdf4", "classic.nc")]
        )
        assert h5py.answer == classic.answer
        yield Row("100,000 values, h5py", "series", h5py)
        yield Row("100,000 values, classic.nc", "series", classic)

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
            result = self.rig.through_zarrfs("netcdf4", "chunks", store, "data.nc")
            used = result.sent / result.seconds / 125e6
            yield Row("scan at 1 Gbit/s", store, result, remark=f"{used:.0%} of the link")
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
        """The full-size store's objects are 3.3 MB, so request sizes are swept on others too."""
        for lat, lon in [(10, 100), (10, 200), (10, 400), (10, 600), (20, 600), (50, 1000)]:
            title = f"chunk size {2160 * lat * lon * 4 / MIB:.0f}"
            yield self.full_size_mean(title, "--chunks", f"time=2160,lat={lat},lon={lon}")
        for size in [2**n for n in range(8)]:
            yield self.full_size_mean(f"request size {size}", "--request-size", f"{size}M")
        for store, size in [(s, 2**n) for s in ["sharded", "huge-chunks"] for n in range(8)]:
            options = ["--request-size", f"{size}M"]
            result = self.rig.through_zarrfs("netcdf4", "chunks", store, "data.nc", *options)
            yield Row(f"request size {size}", store, result)
