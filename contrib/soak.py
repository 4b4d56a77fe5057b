#!/usr/bin/env python3
"""Mixed readers, faults and refreshes on one mount: soak.py ZARRFS [MINUTES].

Prints the daemon's memory and descriptors each minute. Fails on a wrong value, a failed read,
growth, or memory past the bound. Needs NumPy, numcodecs and netCDF4.
"""

import contextlib
import json
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import netCDF4
import numcodecs
import numpy as np

import simulator

SHAPE = (960, 200, 300)
CHUNKS = {"a": (24, 50, 100), "b": (960, 20, 50)}  # those of b are read in sections
MEMORY_MIB = 128
FAULTS = [
    {"action": "status", "share": 0.1},
    {"action": "cut", "share": 0.1},
    {"action": "reset", "share": 0.05},
    {"action": "stall", "share": 0.02},
]
VALUES = np.random.default_rng(0).integers(0, 4000, SHAPE, "i4")


def write_store(root: Path) -> None:
    codec = numcodecs.Blosc("lz4")
    array = {"zarr_format": 2, "shape": SHAPE, "dtype": "<i4", "order": "C"}
    documents: dict[str, Any] = {".zgroup": {"zarr_format": 2}}
    for name, chunk in CHUNKS.items():
        documents[f"{name}/.zarray"] = array | {"chunks": chunk, "compressor": codec.get_config()}
        documents[f"{name}/.zattrs"] = {"_ARRAY_DIMENSIONS": ["time", "y", "x"]}
        (root / name).mkdir(parents=True)
        for index in np.ndindex(*np.array(SHAPE) // chunk):
            where = tuple(slice(i * n, (i + 1) * n) for i, n in zip(index, chunk, strict=True))
            stored = codec.encode(VALUES[where].copy())
            (root / name / ".".join(map(str, index))).write_bytes(stored)
    (root / ".zmetadata").write_text(json.dumps({"metadata": documents}))


def read_until(mount: Path, view: str, end: float) -> None:
    chance = random.Random(view)
    while time.monotonic() < end:
        start, y, x = map(chance.randrange, SHAPE)
        steps = range(start, min(start + 100, SHAPE[0]))
        habits: dict[str, Any] = {"maps.nc": steps, "series.nc": [(slice(None), y, x)]}
        with netCDF4.Dataset(mount / view) as file:
            variable = file[chance.choice([*CHUNKS])]
            for where in habits.get(view, [steps]):
                assert np.array_equal(variable[where], VALUES[where]), (view, where)
        time.sleep(0.2)


def watch(daemon: int, minutes: int) -> list[tuple[int, int]]:
    """The most resident MiB and descriptors of each minute."""
    peaks = []
    for minute in range(1, minutes + 1):
        samples = []
        for _ in range(60):
            time.sleep(1)
            resident = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{daemon}/status").read_text())
            samples.append((int(resident[0]) >> 10, len(os.listdir(f"/proc/{daemon}/fd"))))
        peaks.append((max(mib for mib, _ in samples), max(files for _, files in samples)))
        print(f"minute {minute}: {peaks[-1][0]} MiB, {peaks[-1][1]} descriptors", flush=True)
    return peaks


def soak(zarrfs: str, folder: Path, url: str, minutes: int) -> None:
    mount = folder / "mount"
    mount.mkdir()
    options = ["--memory", f"{MEMORY_MIB}M", "--refresh", "15s", "--spill-size", "256M"]
    with subprocess.Popen([zarrfs, "-f", url, str(mount), *options]) as daemon:
        try:
            while not mount.is_mount():
                assert daemon.poll() is None
                time.sleep(0.01)
            views = ["data.nc", "maps.nc", "series.nc", "classic.nc"]
            jobs = [(mount, view, time.monotonic() + 60 * minutes) for view in views]
            with multiprocessing.get_context("fork").Pool(len(jobs)) as pool:
                reading = pool.starmap_async(read_until, jobs)
                peaks = watch(daemon.pid, minutes)
                reading.get()
            print(json.loads((mount / ".zarrfs/stats.json").read_text()))
        finally:
            daemon.terminate()
    early, late = (np.max(half, axis=0) for half in np.array_split(peaks, 2))
    assert daemon.returncode == 0
    assert max(early[0], late[0]) <= 1.1 * MEMORY_MIB + 64, "memory is past the bound"
    assert (late <= 1.1 * early + 16).all(), "memory or descriptors grow"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_store(Path(name) / "a.zarr")
        with contextlib.closing(simulator.Client(Path(name))) as server:
            server.script(delay=(0.02, 0.05), faults=FAULTS)
            soak(sys.argv[1], Path(name), f"{server.url}/a.zarr", int([*sys.argv, "20"][2]))


if __name__ == "__main__":
    main()
