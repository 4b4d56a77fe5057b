"""The benchmark's jobs over a workstation's line: parts of large chunks, and small extracts."""

import math
from collections.abc import Iterator, Sequence

import line
import stores
import worker
from race import Races
from results import Result, Row, at_least

HOURS = stores.LEVELS_SHAPE[0]
SLOW_PEER = ["zarr"]  # one is enough where the line's rate decides, and each takes minutes


def judge_part(row: Row, whole_bytes: float, fewer: float, faster: float | None = None) -> Row:
    """Without peers, ours is held against the whole chunks, and their time at the line's rate."""
    peer = row.fastest_peer()
    if not peer:
        peer = Result(whole_bytes / line.RATE, 0, 0, sent=round(whole_bytes))
        row.remark = f"whole chunks are {peer.sent / 1e6:.1f} MB, at least {peer.seconds:.1f} s"
    row.targets.append(at_least(fewer, peer.sent / row.ours.sent, "fewer bytes"))
    if faster:
        row.targets.append(at_least(faster, peer.seconds / row.ours.seconds, "faster"))
    return row


class LineJobs(Races):
    """The caller puts the rig on the line."""

    def hour_bytes(self) -> float:
        return stores.stored_bytes(self.rig.stores, "levels") / HOURS

    def true_sum(self, job: str) -> float:
        return stores.levels_sum(self.rig.stores, worker.LEVELS_SELECTIONS[job])

    def part(self, title: str, job: str, view: str, peers: Sequence[str] | None = None) -> Row:
        row = self.against_peers(f"line: {title}", job, "levels", view, peers)
        assert row.ours.answer == self.true_sum(job)
        return row

    def part_map(self) -> Iterator[Row]:
        row = self.part("one level's map", "level-map", "maps.nc")
        yield judge_part(row, self.hour_bytes(), fewer=15, faster=8)

    def level_map_by_cdo(self) -> Result:
        path = self.rig.mountpoint / f"sel/level={stores.PRESSURES[worker.LEVEL]}/maps.nc"
        with self.rig.zarrfs_mount("levels"):
            return self.rig.cdo(f"-seltimestep,{worker.HOUR + 1}", path)

    def part_map_cdo(self) -> Iterator[Row]:
        """Unlike the peers' time, CDO's includes its start and the opening of the file."""
        peers = self.peers("level-map", "levels")
        contenders = {"zarrfs": self.level_map_by_cdo, **peers}
        row = self.race("line: one level's map, cdo", "levels", contenders, unlike=[*peers])
        assert math.isclose(row.ours.answer, self.true_sum("level-map"), rel_tol=1e-7)
        yield judge_part(row, self.hour_bytes(), fewer=15, faster=8)

    def part_point(self) -> Iterator[Row]:
        row = self.part("one point, 24 hours", "level-point", "series.nc", SLOW_PEER)
        yield judge_part(row, HOURS * self.hour_bytes(), fewer=100, faster=50)

    def part_region(self) -> Iterator[Row]:
        """A chunk of maps.nc is all of a level, which libnetcdf would read whole."""
        row = self.part("a region of one level, 24 hours", "level-region", "series.nc", SLOW_PEER)
        yield judge_part(row, HOURS * self.hour_bytes(), fewer=50)

    def part_series(self) -> Iterator[Row]:
        row = self.against_peers("line: one map", "map", "series", "maps.nc", SLOW_PEER)
        yield judge_part(row, stores.stored_bytes(self.rig.stores, "series"), fewer=6)

    def extracts(self, title: str, job: str, view: str, speeds: dict[str, float]) -> Iterator[Row]:
        """Only on the stores that have a target. Of the others a peer downloads everything."""
        for store in filter(speeds.__contains__, self.layouts):
            row = self.against_peers(f"line: {title}", job, store, view)
            row.targets.append(row.speed_target(speeds[store]))
            yield row

    def line_map(self) -> Iterator[Row]:
        speeds = dict.fromkeys(["maps", "small", "sharded"], 0.95)
        return self.extracts("one map", "map", "maps.nc", speeds)

    def line_series(self) -> Iterator[Row]:
        speeds = dict.fromkeys(["series", "small", "sharded"], 0.95)
        return self.extracts("one series", "series", "series.nc", speeds)

    def line_steps(self) -> Iterator[Row]:
        speeds = {"maps": 5.0, "small": 1.0, "sharded": 1.0}
        return self.extracts("240 steps", "steps", "maps.nc", speeds)
