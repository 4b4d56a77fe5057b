"""ncview and GrADS show the right date and value for a store as xarray writes it by default."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from support.mounts import NETCDF
from support.tools import HAS_ZARR3, find, run

TRACED = 1000  # from the number of a display to that of its xtrace
VALUES = (np.arange(3)[:, None, None] * 100 + np.arange(12).reshape(3, 4) + 7).astype("f4")


@pytest.fixture(scope="module", params=[2, 3])
def written(request, tmp_path_factory, lasting_mount):
    """All three axes are 64-bit integers in the store, and two have no attributes."""
    times = np.datetime64("2020-01-31T06", "ns") + np.arange(3) * np.timedelta64(1, "D")
    axes = {"time": times, "lat": [10, 20, 30], "lon": [0, 5, 10, 15]}
    store = tmp_path_factory.mktemp("viewers") / "store.zarr"
    xr.Dataset({"v": (list(axes), VALUES)}, axes).to_zarr(
        store, **{"zarr_format": request.param} if HAS_ZARR3 else {}
    )
    return lasting_mount(store)


@pytest.mark.parametrize("view", NETCDF)
def test_grads(written, view):
    script = f"sdfopen {written / view}\nset t 2\nset lat 20\nset lon 10\nq dims\nd v\nquit\n"
    output = run("grads", "-bl", input=script)
    assert "Time = 06Z01FEB2020" in output
    assert f"Result value = {VALUES[1, 1, 2]:g} " in output


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(
        [find(command[0]), *map(str, command[1:])], stderr=subprocess.DEVNULL, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def display():
    options = ["-displayfd", 1, "-nolisten", "tcp", "-screen", 0, "1280x1024x24"]
    with running("Xvfb", *options, stdout=subprocess.PIPE, text=True) as server:
        number = int(server.stdout.readline())
        yield number
        Path(f"/tmp/.X11-unix/X{number + TRACED}").unlink(missing_ok=True)  # xtrace leaves it


@pytest.mark.parametrize("view", NETCDF)
def test_ncview(written, display, tmp_path, view):
    """xtrace lies between ncview and the screen, and logs the text that it draws."""
    trace, traced = tmp_path / "trace", display + TRACED
    screen = {"env": os.environ | {"DISPLAY": f":{display}", "HOME": str(tmp_path)}}
    trace.touch()
    with running(
        "xtrace",
        "-n",
        "-d",
        f":{display}",
        "-D",
        f":{traced}",
        "-o",
        trace,
        find("ncview"),
        written / view,
        **screen,
    ):
        while "frame 1/3" not in trace.read_text():
            time.sleep(0.05)
        picture = run(
            "xdotool", "search", "--sync", "--onlyvisible", "--name", re.escape(view), **screen
        ).split()[0]
        run("xdotool", "mousemove", "--window", picture, 5, 5, **screen)
        while "Current: (i=" not in trace.read_text():
            time.sleep(0.05)
    assert "frame 1/3 31-Jan-2020 06:00:00" in trace.read_text()
    assert f"Current: (i=0, j=2) {VALUES[0, 2, 0]:g} (x=0, y=30)" in trace.read_text()
