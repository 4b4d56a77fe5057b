"""A mount whose daemon the test owns, so that a sanitizer's verdict is seen."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

from support.tools import ZARRFS

NETCDF4 = ["data.nc", "maps.nc", "series.nc", "native.nc"]
NETCDF = [*NETCDF4, "classic.nc"]
ZARR = ["data.zarr", "maps.zarr", "series.zarr"]


def environment(**settings):
    """Nothing of the user's cloud or proxy set-up, and nothing that could leave the machine."""
    kept = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    if not any(name.endswith("_proxy") for name in settings):
        kept |= {
            "https_proxy": "http://127.0.0.1:1",
            "no_proxy": "127.0.0.1,127.0.0.2,localhost,test",
        }
    clouds = ("AWS_", "AZURE_", "GS_", "GOOGLE_", "GCE_", "HF_")
    return {k: v for k, v in kept.items() if not k.startswith(clouds)} | {
        "NO_GCE_CHECK": "true",
        "CLOUDSDK_CONFIG": os.devnull,
        "NETRC": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        **{name: str(value) for name, value in settings.items()},
    }


def zarrfs(*arguments, **settings):
    command = [ZARRFS, *map(str, arguments)]
    env = environment(**settings)
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=60)


class Mount:
    def __init__(self, store, folder, options, settings):
        self.path = folder / "mount"
        self.path.mkdir(parents=True)
        self.log_path, self.status = folder / "log", 0
        stores = store if isinstance(store, list) else [store]
        command = [ZARRFS, "-f", *map(str, [*stores, self.path, *options])]
        with self.log_path.open("w") as log:
            self.daemon = subprocess.Popen(command, stderr=log, env=environment(**settings))
        try:
            while not self.path.is_mount():
                assert self.daemon.poll() is None, self.log()
                time.sleep(0.002)
        except BaseException:
            self.daemon.kill()
            raise

    def __truediv__(self, name):
        return str(self.path / name)

    def log(self):
        return self.log_path.read_text()

    def notes(self):
        return (self.path / ".zarrfs/notes.txt").read_text()

    def stats(self):
        return json.loads((self.path / ".zarrfs/stats.json").read_text())

    def status_of_daemon(self, field):
        text = Path(f"/proc/{self.daemon.pid}/status").read_text()
        return int(text.split(f"\n{field}:")[1].split()[0])

    def peak_mib(self):
        """Of resident memory; 0 under a sanitizer, which takes its own."""
        is_sanitized = "san.so" in Path(f"/proc/{self.daemon.pid}/maps").read_text()
        return 0 if is_sanitized else self.status_of_daemon("VmHWM") >> 10

    def resident_mib(self):
        return self.status_of_daemon("VmRSS") / 1024

    def refresh(self):
        before = os.stat(self / "data.nc").st_ino
        self.hang_up(lambda: os.stat(self / "data.nc").st_ino != before)

    def hang_up(self, is_done):
        """Sends SIGHUP, and waits for what it is to bring about."""
        self.daemon.send_signal(signal.SIGHUP)
        while not is_done():
            time.sleep(0.02)

    def errors(self, folder=""):
        return (self.path / folder / ".zarrfs/errors").read_text()

    def kill(self):
        self.status = -signal.SIGKILL
        self.daemon.kill()

    def close(self):
        if self.daemon.poll() is None:
            self.daemon.terminate()
        try:
            assert self.daemon.wait(60) == self.status, self.log()
        finally:
            self.daemon.kill()
            subprocess.run(["fusermount3", "-uzq", self.path], check=False)


def as_user(user, mounted, script):
    options = {"user": user, "group": user, "extra_groups": [], "cwd": mounted.path}
    result = subprocess.run(["bash", "-c", script], capture_output=True, text=True, **options)
    return result.stdout + result.stderr


def refusal(store, *options, **settings):
    """What zarrfs says of a store that it will not open."""
    result = zarrfs("info", store, *options, **settings)
    assert result.returncode in (1, 2), result.stdout + result.stderr
    return result.stderr
