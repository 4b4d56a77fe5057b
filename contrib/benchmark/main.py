"""Times zarrfs beside the Zarr libraries on a simulated S3 store, and prints a Markdown table.

Seconds are the median of alternating runs, with their range. CPU seconds are the daemon's.
"""

import argparse
import contextlib
import importlib.metadata
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import line
import plots
import stores
from archives import ArchiveJobs
from containers import ContainerJobs
from full_size import FullSizeJobs
from grib_and_tiff import GribAndTiffJobs
from jobs import Jobs
from line_jobs import LineJobs
from many import ManyStoreJobs
from race import Races
from reshaping import ReshapingJobs
from results import HEADER, Row
from rig import BUNDLE_VARIABLES, Rig

PART_JOBS = ["part_map", "part_map_cdo", "part_point", "part_region", "part_series"]
GROUPS: dict[type[Races], list[str]] = {
    Jobs: [
        *["limit", "scan", "dask", "steps", "map", "series", "stalls", "cdo", "processes"],
        *["little_memory", "shards", "connections", "scattered", "link", "minio", "plan", "export"],
    ],
    LineJobs: [*PART_JOBS, "line_map", "line_series", "line_steps"],
    FullSizeJobs: ["sizes", "full_size", "full_size_cdo", "full_size_no_spill", "sweep"],
    ContainerJobs: ["references", "icechunk", "large_sets", "codecs"],
    ManyStoreJobs: ["joined", "catalog"],
    ArchiveJobs: ["open_files", "read_files"],
    GribAndTiffJobs: ["open_forecasts", "decode_grib", "cog_series"],
    ReshapingJobs: ["points", "many_points", "reordered", "rechunk"],
}
JOBS = {name: group for group, names in GROUPS.items() for name in names}
SHORT_JOBS = ["scan", "steps", "map", "series"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("contrib/benchmark/run", description=__doc__)
    add = parser.add_argument
    add("--jobs", nargs="+", choices=JOBS, metavar="JOB", help=", ".join(JOBS))
    add("--short", action="store_true", help="the main jobs, once each")
    add("--layouts", nargs="+", choices=stores.LAYOUTS, default=[*stores.LAYOUTS])
    add("--rounds", type=int, help="runs to take the median of (3)")
    add("--http", action="store_true", help="plain HTTP in place of HTTPS")
    add("--zarrfs", type=Path, default=Path("build/release/zarrfs"), help="in place of a new build")
    add("--baseline", type=Path, help="an older zarrfs, to run in turn with this one")
    add(
        "--no-peers",
        action="store_true",
        help="run only zarrfs and the baseline; the part_ jobs are then held against the stored "
        "size of the whole chunks, and its time at the line's rate",
    )
    add("--folder", type=Path, default=Path("build/benchmark"), help="needs 9 GB, and /var/tmp 20")
    add("--serve", action="store_true", help="run no job, but serve the stores until interrupted")
    return parser.parse_args()


def print_access(title: str, rig: Rig) -> None:
    command = [*rig.server.route.at_client, str(rig.zarrfs), "-f", rig.url("levels")]
    print(f"{title}:\n    {shlex.join(command)} MOUNTPOINT", flush=True)


def serve(rig: Rig) -> None:
    print("Stores:", *sorted(path.name for path in rig.stores.glob("*.zarr")))
    settings = (f"{name}={os.environ[name]}" for name in [*BUNDLE_VARIABLES, "no_proxy"])
    print(f"For any client:\n    export {shlex.join(settings)}")
    print_access("On loopback", rig)
    with contextlib.ExitStack() as stack, contextlib.suppress(KeyboardInterrupt):
        if obstacle := line.obstacle():
            print(f"Only there: {obstacle}.", flush=True)
        else:
            stack.enter_context(rig.on_the_line())
            print_access("Over the line", rig)
        signal.pause()


def run_jobs(rig: Rig, options: argparse.Namespace) -> Iterator[Row]:
    rounds = options.rounds or (1 if options.short else 3)
    groups = {group: group(rig, options.layouts, rounds, not options.no_peers) for group in GROUPS}
    for name in options.jobs or (SHORT_JOBS if options.short else JOBS):
        is_on_the_line = JOBS[name] is LineJobs
        if is_on_the_line and (obstacle := line.obstacle()):
            print(f"Skipping {name}: {obstacle}.", file=sys.stderr)
            continue
        with rig.on_the_line() if is_on_the_line else contextlib.nullcontext():
            yield from getattr(groups[JOBS[name]], name)()


def compare(rig: Rig, options: argparse.Namespace) -> None:
    if not options.no_peers:
        libraries = ["tensorstore", "zarr", "xarray", "dask", "fsspec"]
        versions = (f"{name} {importlib.metadata.version(name)}" for name in libraries)
        print(f"Peers: {', '.join(versions)}.\n")
    print(HEADER, flush=True)
    rows = []
    for row in run_jobs(rig, options):
        print(row, flush=True)
        rows.append(row)
    plots.draw_comparison(rows, rig.folder / "comparison.svg")
    plots.draw_sweeps(rows, rig.folder / "sweep.svg")


def main() -> None:
    options = parse_options()
    for ending in signal.SIGTERM, signal.SIGHUP:  # so that mounts and namespaces are removed
        signal.signal(ending, signal.default_int_handler)
    rig = Rig(options.zarrfs.resolve(), options.baseline, options.folder.resolve(), options.http)
    with contextlib.closing(rig):
        if options.serve:
            serve(rig)
        else:
            compare(rig, options)


if __name__ == "__main__":
    main()
