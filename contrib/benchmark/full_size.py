"""The benchmark's jobs on stores that are larger than the daemon's memory."""

import math
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import stores
from race import Contenders, Races
from results import Result, Row, Target, at_most

MIB = 1 << 20
MEMORY = ["--memory", "2G"]


class FullSizeJobs(Races):
    def repeating(self, title: str, store: str, *options: str) -> Row:
        run = partial(self.rig.through_zarrfs, "netcdf4", "chunks", store, "data.nc", *options)
        row = self.alone(title, store, run)
        assert row.ours.answer == stores.repeated_sums(self.rig.stores, store).sum()
        return row

    def sizes(self) -> Iterator[Row]:
        yield self.repeating("four chunks of 154 MB", "huge-chunks")
        for store in ["once", "ten-times"]:
            yield self.repeating("scan in 512M", store, "--memory", "512M")

    def true_means(self) -> Any:
        steps = stores.REPEATING["full-size"][0][0]
        return stores.repeated_sums(self.rig.stores, "full-size") / steps

    def mean_by_chunks(self, *options: str) -> Result:
        result = self.rig.through_zarrfs(
            "netcdf4", "mean", "full-size", "data.nc", *MEMORY, *options
        )
        assert result.answer == zlib.crc32(self.true_means().tobytes())
        return result

    def mean_by_cdo(self, *options: str) -> Result:
        with self.rig.zarrfs_mount("full-size", *MEMORY, *options):
            result = self.rig.cdo("-timmean", self.rig.mountpoint / "maps.nc")
        assert math.isclose(result.answer, self.true_means().sum(), rel_tol=1e-8)
        return result

    def cdo_against_chunks(self, title: str, *options: str) -> Row:
        contenders: Contenders = {
            "zarrfs": partial(self.mean_by_cdo, *options),
            "chunk-wise": self.mean_by_chunks,
        }
        row = self.race(title, "full-size", contenders, unlike=["chunk-wise"])
        ours, stored = row.ours, stores.stored_bytes(self.rig.stores, "full-size")
        row.remark = f"{ours.sent / stored:.2f}x the store's bytes"
        row.targets = [
            at_most(2, ours.seconds / row.others["chunk-wise"].seconds, "the chunk-wise time"),
            Target("no spill file", f"{ours.spilled / 1e6:.0f} MB", ours.spilled == 0),
        ]
        return row

    def full_size(self) -> Iterator[Row]:
        yield self.alone("mean over time", "full-size", self.mean_by_chunks)

    def full_size_cdo(self) -> Iterator[Row]:
        yield self.cdo_against_chunks("cdo timmean")

    def full_size_no_spill(self) -> Iterator[Row]:
        yield self.cdo_against_chunks("cdo timmean, --spill-size 0", "--spill-size", "0")

    def sweep(self) -> Iterator[Row]:
        """The full-size store's objects are 3.3 MB, so request sizes are swept on others."""
        for lat, lon in [(10, 100), (10, 200), (10, 400), (10, 600), (20, 600), (50, 1000)]:
            run = partial(self.mean_by_chunks, "--chunks", f"time=2160,lat={lat},lon={lon}")
            yield self.alone(f"chunk size {2160 * lat * lon * 4 / MIB:.0f}", "full-size", run)
        for store, size in [(s, 2**n) for s in ["sharded", "huge-chunks"] for n in range(8)]:
            run = partial(self.rig.through_zarrfs, "netcdf4", "chunks", store, "data.nc")
            yield self.alone(
                f"request size {size}", store, partial(run, "--request-size", f"{size}M")
            )
