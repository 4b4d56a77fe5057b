"""A daemon under the limits of a batch job, and trees of stores that strain them."""

import contextlib
import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np

from support.stores import Store
from support.tools import ZARRFS, find

IS_FULL_SIZE = bool(os.environ.get("ZARRFS_FULL_SIZE"))


@contextlib.contextmanager
def limited(folder, *limits):
    """The mounts that start meanwhile have these limits, which are options of prlimit."""
    wrapper = folder / "limited"
    wrapper.write_text(f'#!/bin/sh\nexec {find("prlimit")} {" ".join(limits)} {ZARRFS} "$@"\n')
    wrapper.chmod(0o755)
    with mock.patch("support.mounts.ZARRFS", str(wrapper)):
        yield


def count_descriptors(mounted):
    return len(list(Path(f"/proc/{mounted.daemon.pid}/fd").iterdir()))


def write_days(folder, count):
    """A store for each day, whose `a` is the day's number."""
    first = Store(folder / "00000.zarr")
    days = {"units": "days since 2000-01-01"}
    first.array("time", np.zeros(1, "<i4"), dims="time", attributes=days, compressor=None)
    first.array("a", np.zeros(1, "<i4"), dims="time", compressor=None).consolidate()
    for day in range(1, count):
        path = folder / f"{day:05}.zarr"
        for name in ["time", "a"]:
            (path / name).mkdir(parents=True)
            (path / name / "0").write_bytes(day.to_bytes(4, "little"))
        for name in [".zmetadata", ".zgroup"]:
            shutil.copyfile(first.path / name, path / name)
    return f"{folder}/*.zarr"
