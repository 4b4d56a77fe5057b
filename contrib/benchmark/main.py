"""Times zarrfs beside the Zarr libraries on a simulated S3 store, and prints a Markdown table."""

import argparse
import contextlib
from pathlib import Path

import plots
import stores
from jobs import Row
from many import ManyStoreJobs
from rig import Rig

JOBS = ["scan", "dask", "steps", "map", "series", "stalls", "cdo", "processes", "little_memory"]
JOBS += ["shards", "connections", "scattered", "sizes", "link", "minio", "plan", "full_size"]
JOBS += ["sweep", "export", "references", "icechunk", "large_sets", "codecs", "joined", "catalog"]
SHORT_JOBS = ["scan", "steps", "map", "series"]


def describe(row: Row) -> str:
    ours = row.ours
    others = [
        f"{name} {other.seconds:.2f} s ({other.seconds / ours.seconds:.2f}x)"
        for name, other in sorted(row.others.items(), key=lambda item: item[1].seconds)
    ]
    cells = [row.job, row.store, f"{ours.seconds:.2f}", ours.requests, f"{ours.sent / 1e6:.1f}"]
    cells += [ours.peak >> 20, "; ".join(filter(None, [*others, row.remark]))]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser("contrib/benchmark/run", description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS)
    parser.add_argument("--short", action="store_true", help="the main jobs, once each")
    parser.add_argument("--layouts", nargs="+", choices=stores.LAYOUTS, default=[*stores.LAYOUTS])
    parser.add_argument("--rounds", type=int, help="runs to take the best of (3)")
    parser.add_argument("--http", action="store_true", help="plain HTTP in place of HTTPS")
    parser.add_argument("--zarrfs", type=Path, default=Path("build/release/zarrfs"))
    parser.add_argument(
        "--baseline", type=Path, help="an older zarrfs, to run in turn with this one"
    )
    parser.add_argument("--no-peers", action="store_true", help="run only zarrfs and the baseline")
    parser.add_argument(
        "--folder", type=Path, default=Path("build/benchmark"), help="needs 7 GB, and /var/tmp 20"
    )
    options = parser.parse_args()

    rig = Rig(options.zarrfs.resolve(), options.baseline, options.folder.resolve(), options.http)
    rounds = options.rounds or (1 if options.short else 3)
    jobs, rows = ManyStoreJobs(rig, options.layouts, rounds, not options.no_peers), []
    print("| Job | Store | Seconds | Requests | MB | Peak MiB | Others, and their time over ours |")
    print("|---|---|--:|--:|--:|--:|---|")
    with contextlib.closing(rig):
        for name in options.jobs or (SHORT_JOBS if options.short else JOBS):
            for row in getattr(jobs, name)():
                print(describe(row), flush=True)
                rows.append(row)
    plots.draw_comparison(rows, rig.folder / "comparison.svg")
    plots.draw_sweeps(rows, rig.folder / "sweep.svg")


if __name__ == "__main__":
    main()
