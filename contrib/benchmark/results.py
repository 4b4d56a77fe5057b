"""What a run measures, and the rows of the table, each with its targets."""

import dataclasses
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

PEERS = ["tensorstore", "zarr", "dask", "dask-load", "rclone", "fsspec", "fsspec-dask"]
PEERS += ["xarray", "xarray, 60 threads", "open_mfdataset", "open_mfdataset, parallel", "kerchunk"]
PEERS += ["gdallocationinfo"]

HEADER = """\
| Job | Store | Seconds | Requests | MB | Peak MiB | CPU s | Others, and their time over ours \
| Target |
|---|---|--:|--:|--:|--:|--:|---|---|"""


@dataclass
class Result:
    seconds: float
    answer: float
    peak: int  # resident bytes: of the daemon if there is a mount, else of the reader
    requests: int = 0
    sent: int = 0
    sent_in_band: int = 0  # in answers of 8 to 40 MiB
    cpu: float = 0  # seconds of the daemon, since it began or since the mount's last result
    reader_cpu: float = 0
    connections: int = 0
    spilled: int = 0  # bytes
    runs: Sequence[float] = ()  # in a median, the seconds of each run

    @property
    def range(self) -> tuple[float, float]:
        return min(self.runs or [self.seconds]), max(self.runs or [self.seconds])

    def describe_seconds(self) -> str:
        least, most = self.range
        return f"{self.seconds:.2f} " + (
            f"[{least:.2f}-{most:.2f}]" if len(self.runs) > 1 else "[once]"
        )


def median(results: Sequence[Result]) -> Result:
    """The median of each figure, and the highest peak."""
    medians = {
        figure.name: (statistics.median if figure.type is float else statistics.median_high)(
            getattr(result, figure.name) for result in results
        )
        for figure in dataclasses.fields(Result)
        if figure.name not in ("peak", "runs")
    }
    peak = max(result.peak for result in results)
    return Result(**medians, peak=peak, runs=[result.seconds for result in results])


@dataclass
class Target:
    wanted: str
    found: str = ""
    holds: bool | None = None  # None if what it is held against was not run

    def __or__(self, other: "Target") -> "Target":
        wanted, found = f"{self.wanted}, or {other.wanted}", f"{self.found}, {other.found}"
        return Target(wanted, found, self.holds or other.holds)

    def __str__(self) -> str:
        if self.holds is None:
            return f"{self.wanted}: not judged without peers"
        return f"{self.wanted}: {'holds' if self.holds else '**missed**'} ({self.found})"


def at_least(bound: float, ratio: float | None, what: str) -> Target:
    wanted = f"at least {bound:g}x {what}"
    return Target(wanted) if ratio is None else Target(wanted, f"{ratio:.2f}x", ratio >= bound)


def at_most(bound: float, ratio: float | None, what: str) -> Target:
    wanted = f"at most {bound:g}x {what}"
    return Target(wanted) if ratio is None else Target(wanted, f"{ratio:.2f}x", ratio <= bound)


@dataclass
class Row:
    job: str
    store: str
    ours: Result
    others: dict[str, Result] = field(default_factory=dict)
    remark: str = ""
    targets: list[Target] = field(default_factory=list)

    def fastest_peer(self, among: Sequence[str] = PEERS) -> Result | None:
        peers = (result for name, result in self.others.items() if name in among)
        return min(peers, key=lambda result: result.seconds, default=None)

    def speed_target(self, bound: float, among: Sequence[str] = PEERS) -> Target:
        peer = self.fastest_peer(among)
        ratio = peer.seconds / self.ours.seconds if peer else None
        return at_least(bound, ratio, "the peer's speed")

    def lag_target(self, seconds: float) -> Target:
        wanted, peer = f"within {seconds:g} s of the peer", self.fastest_peer()
        if not peer:
            return Target(wanted)
        lag = self.ours.seconds - peer.seconds
        return Target(wanted, f"{lag:+.2f} s", lag <= seconds)

    def describe_other(self, name: str) -> str:
        ours, other = self.ours, self.others[name]
        figures = [f"{other.seconds / ours.seconds:.2f}x"]
        if other.sent and abs(other.sent - ours.sent) > 0.05 * ours.sent:
            figures.append(f"{other.sent / 1e6:.1f} MB")
        if name == "baseline":
            figures.append(f"{other.cpu:.2f} CPU s")
        return f"{name} {other.describe_seconds()} ({', '.join(figures)})"

    def __str__(self) -> str:
        ours = self.ours
        others = map(self.describe_other, sorted(self.others, key=lambda n: self.others[n].seconds))
        cells = [self.job, self.store, ours.describe_seconds(), str(ours.requests)]
        cells += [f"{ours.sent / 1e6:.1f}", str(ours.peak >> 20)]
        cells += [f"{ours.cpu:.2f}", "; ".join(filter(None, [*others, self.remark]))]
        return f"| {' | '.join(cells)} | {'; '.join(map(str, self.targets))} |"
