"""The benchmark's jobs on loopback. Each yields rows: zarrfs beside what it is held against."""

import contextlib
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path

import stores
from limit import Limit, measure_limit
from minio_server import Minio
from race import Contenders, Races
from results import Result, Row, Target, at_most, median
from servers import SharedLink

GIGABIT = 125e6  # bytes a second
ONCE = 1.01  # every byte is downloaded once, but for a few hedged requests

# The targets for the fastest peer's time over ours.
SCAN_SPEEDS = {"series": 1.1, "maps": 1.2, "small": 1.3, "sharded": 1.3}
DASK_SPEEDS = {"series": 0.9, "maps": 2, "small": 3, "sharded": 4}
STEPS_SPEEDS = {"series": 2, "maps": 20, "small": 1.2, "sharded": 1.4}


def band_of(result: Result) -> str:
    return f"{result.sent_in_band / result.sent:.0%} of the bytes in requests of 8-40 MiB"


def band_target(result: Result) -> Target:
    share = result.sent_in_band / result.sent
    return Target("70% of the bytes in requests of 8-40 MiB", f"{share:.0%}", share >= 0.7)


class Jobs(Races):
    @cached_property
    def limits(self) -> dict[str, Limit]:
        """Those that have been measured, by store."""
        return {}

    def limit_of(self, store: str) -> Limit:
        if store not in self.limits:
            self.limits[store] = measure_limit(self.rig, store, self.rounds)
        return self.limits[store]

    def limit(self) -> Iterator[Row]:
        for store in self.layouts:
            run = partial(self.rig.through_zarrfs, "netcdf4", "scan", store, "data.nc")
            row = self.alone("scan, against the limit", store, run)
            row.remark = str(self.limit_of(store))
            row.targets.append(self.limit_of(store).target(row.ours.seconds))
            yield row

    def scan(self) -> Iterator[Row]:
        """A scan that misses its speed may still be near the limit, which is then measured."""
        for store in self.layouts:
            row = self.against_peers("scan", "scan", store, "data.nc")
            target = row.speed_target(SCAN_SPEEDS[store])
            if target.holds is False:
                row.remark = str(self.limit_of(store))
                target |= self.limit_of(store).target(row.ours.seconds)
            row.targets.append(target)
            yield row

    def steps(self) -> Iterator[Row]:
        for store in self.layouts:
            row = self.against_peers("240 steps", "steps", store, "maps.nc")
            row.targets.append(row.speed_target(STEPS_SPEEDS[store]))
            yield row

    def map(self) -> Iterator[Row]:
        for store in self.layouts:
            row = self.against_peers("one map", "map", store, "maps.nc")
            row.targets.append(row.speed_target(2) if store == "series" else row.lag_target(0.1))
            yield row

    def series(self) -> Iterator[Row]:
        for store in self.layouts:
            row = self.against_peers("one series", "series", store, "series.nc")
            row.targets.append(row.lag_target(0.1))
            yield row

    def dask(self) -> Iterator[Row]:
        for store in self.layouts:
            contenders: Contenders = {
                "zarrfs": partial(self.rig.through_zarrfs, "dask", "scan", store, "data.zarr"),
                "dask": partial(self.rig.direct, "dask", "scan", store),
            }
            if store == "series":  # it takes minutes over the layouts with many objects
                contenders["rclone"] = partial(self.rig.through_rclone, "scan", store)
            row = self.race("Dask scan", store, contenders)
            row.targets.append(row.speed_target(DASK_SPEEDS[store], among=["dask"]))
            yield row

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
                row = self.alone(f"{job} in {memory}", "sharded", run)
                row.remark = band_of(row.ours)
                yield row

    def connections(self) -> Iterator[Row]:
        """The server answers so late that each of 512 chunks gets a connection of its own."""
        run = partial(self.rig.through_zarrfs, "netcdf4", "scan", "points", "data.nc")
        with self.rig.served_by(self.rig.nginx(delay=(3, 3))):
            row = self.alone("512 requests at once", "points", run)
        row.remark = f"{row.ours.connections} connections"
        yield row

    def minio(self) -> Iterator[Row]:
        with contextlib.closing(Minio(self.rig)) as server:
            for store in self.layouts:
                yield self.alone("cdo from MinIO", store, server.cdo_timmean(store))

    def stalls(self) -> Iterator[Row]:
        def stalling(run: Callable[[], Result]) -> Result:
            with self.rig.served_by(self.rig.nginx(stalling=0.01)):
                return run()

        ours = partial(self.rig.through_zarrfs, "netcdf4", "scan", "maps", "data.nc")
        peer = partial(stalling, partial(self.rig.direct, "tensorstore", "scan", "maps"))
        contenders: Contenders = {"zarrfs": partial(stalling, ours), "zarrfs, calm": ours}
        row = self.race("scan, stalls", "maps", contenders | {"tensorstore": peer})
        row.targets.append(row.speed_target(4))
        yield row

    def cdo_cold_and_again(self, store: str) -> tuple[Row, Row]:
        rig = self.rig
        repeats: dict[Path, list[Result]] = {}  # by the program

        def twice() -> Result:
            with rig.zarrfs_mount(store):
                first, second = (rig.cdo("-timmean", rig.mountpoint / "maps.nc") for _ in range(2))
            assert first.answer == second.answer
            repeats.setdefault(rig.zarrfs, []).append(second)
            return first

        scans = self.peers("scan", store)
        contenders: Contenders = {
            "zarrfs": twice,
            "local": lambda: rig.cdo("-timmean", stores.local_file(rig.stores)),
        }
        cold = self.race("cdo", store, contenders | scans, unlike=[*scans])
        others = {"local": cold.others.pop("local")}
        others |= {"baseline": median(repeats[rig.baseline])} if rig.baseline else {}
        return cold, Row("cdo, again", store, median(repeats[rig.zarrfs]), others)

    def cdo(self) -> Iterator[Row]:
        """The peers only scan the store."""
        for store in self.layouts:
            cold, again = self.cdo_cold_and_again(store)
            if store in ("series", "sharded"):
                peer = cold.fastest_peer()
                over_peer = cold.ours.seconds / peer.seconds if peer else None
                cold.targets.append(at_most(1.25, over_peer, "the time of the peer's scan"))
                over_local = again.ours.seconds / again.others["local"].seconds
                again.targets.append(at_most(1.5, over_local, "the time on a local file"))
            if store == "sharded":
                cold.targets.append(band_target(cold.ours))
            yield from (cold, again)

    def processes(self) -> Iterator[Row]:
        for store in self.layouts:
            run = partial(self.rig.through_zarrfs, "netcdf4", "all-steps", store, "maps.nc")
            parts = partial(run, shares=[f"{n}/12" for n in range(12)])
            race = self.race("12 readers, parts", store, {"zarrfs": parts, "one reader": run})
            same = self.alone("12 readers, same", store, partial(run, shares=["0/1"] * 12))
            one = same.others["one reader"] = race.others["one reader"]
            assert same.ours.answer == one.answer
            for row, work in [(same, 12), (race, 1)]:
                row.remark = f"{work * one.seconds / row.ours.seconds:.2f}x the throughput"
                row.remark += f", {band_of(row.ours)}" if store == "sharded" else ""
                row.targets.append(at_most(ONCE, row.ours.sent / one.sent, "one reader's bytes"))
                yield row

    def little_memory(self) -> Iterator[Row]:
        run = partial(self.rig.through_zarrfs, "netcdf4", "all-steps", "series", "maps.nc")
        contenders: Contenders = {"zarrfs": partial(run, "--memory", "256M"), "ample memory": run}
        row = self.race("all steps in 256M", "series", contenders)
        stored = stores.stored_bytes(self.rig.stores, "series")
        peak, bound = row.ours.peak >> 20, int(1.1 * 256) + 64
        row.targets = [
            at_most(ONCE, row.ours.sent / stored, "the store's bytes"),
            Target(f"a peak of at most {bound} MiB", f"{peak} MiB", peak <= bound),
        ]
        yield row

    def scattered(self) -> Iterator[Row]:
        for reader, view in [("h5py", "data.nc"), ("netcdf4", "classic.nc")]:
            run = partial(self.rig.through_zarrfs, reader, "scattered", "series", view)
            yield self.alone(f"100,000 values, {reader} on {view}", "series", run)

    def link(self) -> Iterator[Row]:
        rig = self.rig
        with rig.served_by(SharedLink(rig.stores, rig.certificate, rig.is_plain, GIGABIT)):
            for store in self.layouts:
                run = partial(rig.through_zarrfs, "netcdf4", "chunks", store, "data.nc")
                row = self.alone("scan at 1 Gbit/s", store, run)
                row.remark = f"{row.ours.sent / row.ours.seconds / GIGABIT:.0%} of the link"
                yield row

    def lingering(self, job: str, store: str, view: str) -> Result:
        with self.rig.zarrfs_mount(store):
            return self.rig.read("netcdf4", job, str(self.rig.mountpoint / view), linger=0.5)

    def plan(self) -> Iterator[Row]:
        """What `zarrfs plan` foresees after `zarrfs probe`, over what then happens."""
        for store in self.layouts:
            planned = self.rig.plan(store)
            for job in ["map", "series", "scan"]:
                for view, cost in planned[job]["files"].items():
                    run = partial(self.lingering, job, store, view)
                    row = self.alone(f"plan: {job}, {view}", store, run)
                    found = row.ours
                    ratios = [
                        f"{cost['requests'] / found.requests:.2f}x the requests",
                        f"{cost['downloaded_bytes'] / found.sent:.2f}x the bytes",
                        f"{cost['seconds'] / found.seconds:.2f}x the time",
                    ]
                    row.remark = ", ".join(ratios)
                    yield row
