"""The daemon keeps within a limit on threads, and a thread that it is refused is no crash."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from support.limits import IS_FULL_SIZE, limited, write_days
from support.mounts import environment
from support.readers import read
from support.tools import ZARRFS, find, needs_root

UNUSED_USER = 4977


@pytest.mark.threads
def test_a_catalogue_of_large_joins_is_refreshed_within_64_threads(mount, server, tmp_path):
    """Root is not held to the limit, so the threads are counted."""
    joins, days = (16, 500) if IS_FULL_SIZE else (3, 70)
    write_days(tmp_path / "bucket", days)
    entry = f"store = s3://bucket/*.zarr\nendpoint-url = {server.url}\nno-sign-request = true\n"
    (tmp_path / "joins.ini").write_text("".join(f"[{n}]\n{entry}" for n in range(joins)))
    with limited(tmp_path, "--nproc=64"):
        mounted = mount(tmp_path / "joins.ini", "--catalog", "--memory", "16G")
    files = [mounted / f"{number}/data.nc" for number in range(joins)]
    stale = {file: os.stat(file).st_ino for file in files}
    server.script(delay=(0.02, 0.02))
    mounted.daemon.send_signal(signal.SIGHUP)
    most = 0
    while stale := {file: old for file, old in stale.items() if os.stat(file).st_ino == old}:
        most = max(most, mounted.status_of_daemon("Threads"))
        time.sleep(0.01)
    print(f"{most} threads at most")
    assert 0 < most <= 64
    server.script()
    assert read(files[-1], "a").tolist() == list(range(days))


@needs_root
def test_a_join_is_exported_or_refused_whatever_threads_are_left():
    """The limit is 64, and the user's other processes take ever more of it."""
    user = {"user": UNUSED_USER, "group": UNUSED_USER, "extra_groups": []}
    outcomes, others = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        stores, program = write_days(folder / "days", 70), shutil.copy(ZARRFS, folder)
        try:
            for left in [64, 20, 12, 10, 9, 8, 6, 3, 2, 1]:
                while len(others) < 64 - left:
                    others.append(subprocess.Popen(["sleep", "600"], **user))
                output = folder / f"{left}.nc"
                result = subprocess.run(
                    [find("prlimit"), "--nproc=64", program, "export", stores, output],
                    # LeakSanitizer needs a thread for itself.
                    env=environment(LSAN_OPTIONS="detect_leaks=0"),
                    capture_output=True,
                    text=True,
                    **user,
                )
                outcomes.append(result.returncode)
                if result.returncode == 0:
                    assert np.array_equal(read(str(output), "a"), np.arange(70))
                else:
                    assert (result.returncode, "ulimit -u" in result.stderr) == (1, True), result
        finally:
            for other in others:
                other.kill()
                other.wait()
    assert outcomes[:3] == [0, 0, 0]
    assert outcomes[-1] == 1
