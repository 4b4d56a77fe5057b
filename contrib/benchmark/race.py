"""Runs contenders in turn, and takes the median of each."""

from collections.abc import Callable, Sequence
from functools import partial

from results import PEERS, Result, Row, median
from rig import Rig

Contenders = dict[str, Callable[[], Result]]
LONG_RUN = 60  # seconds


class Races:
    """The base of each group of jobs. A job is a method that yields rows."""

    def __init__(self, rig: Rig, layouts: list[str], rounds: int, with_peers: bool) -> None:
        self.rig, self.layouts, self.rounds, self.with_peers = rig, layouts, rounds, with_peers

    def race(self, job: str, store: str, contenders: Contenders, unlike: Sequence[str] = ()) -> Row:
        """All must give one answer, except those named in `unlike`, which do another job.

        A contender other than zarrfs that takes over a minute is run only once.
        """
        if self.rig.baseline:
            baseline = partial(self.rig.with_baseline, contenders["zarrfs"])
            contenders = contenders | {"baseline": baseline}
        if not self.with_peers:
            contenders = {name: run for name, run in contenders.items() if name not in PEERS}
        runs: dict[str, list[Result]] = {name: [] for name in contenders}
        for _ in range(self.rounds):
            for name, run in contenders.items():
                if name == "zarrfs" or all(result.seconds < LONG_RUN for result in runs[name]):
                    runs[name].append(run())
        answers = {name: {r.answer for r in runs[name]} for name in runs if name not in unlike}
        assert len(set.union(*answers.values())) == 1, f"{job} of {store}: {answers}"
        medians = {name: median(results) for name, results in runs.items()}
        return Row(job, store, medians.pop("zarrfs"), medians)

    def alone(self, job: str, store: str, run: Callable[[], Result]) -> Row:
        return self.race(job, store, {"zarrfs": run})

    def peers(self, job: str, store: str, names: Sequence[str] | None = None) -> Contenders:
        """zarr-python has no cache, and would download a chunk for each of many steps."""
        names = names or (["tensorstore"] if job == "steps" else ["tensorstore", "zarr"])
        if (job, store) == ("scan", "series"):  # elsewhere even Dask's streaming is far behind
            names = [*names, "dask-load"]
        return {name: partial(self.rig.direct, name, job, store) for name in names}

    def against_peers(
        self, title: str, job: str, store: str, view: str, names: Sequence[str] | None = None
    ) -> Row:
        ours = partial(self.rig.through_zarrfs, "netcdf4", job, store, view)
        return self.race(title, store, {"zarrfs": ours, **self.peers(job, store, names)})
