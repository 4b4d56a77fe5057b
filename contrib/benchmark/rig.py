"""Runs one contender on one job against the simulated store, and measures it."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
import xarray

import simulator
import stores
import tls_front

BUNDLE_VARIABLES = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "TENSORSTORE_CA_BUNDLE"]
S3 = {"delay": (0.05, 0.1), "rate": 90e6, "aliases": stores.ALIASES}
WORKER = Path(__file__).with_name("worker.py")
EXPORTED = ["v", *stores.DIMENSIONS]
Ranges = Mapping[str, tuple[Any, Any]]


@dataclass
class Result:
    seconds: float
    answer: float
    peak: int  # resident bytes: of the daemon if there is a mount, else of the reader
    requests: int = 0
    sent: int = 0
    sent_in_band: int = 0  # in answers of 8 to 40 MiB
    cpu: float = 0  # seconds of the daemon, since it began
    connections: int = 0


class Rig:
    def __init__(self, zarrfs: Path, baseline: Path | None, folder: Path, is_plain: bool) -> None:
        self.baseline = baseline
        self.zarrfs, self.folder, self.mountpoint = zarrfs, folder, folder / "mount"
        self.mountpoint.mkdir(parents=True, exist_ok=True)
        self.stores = folder / "stores"
        stores.make(self.stores)
        self.server = simulator.Client(self.stores)
        self.certificate = tls_front.make_certificate(folder / "tls")
        bundle = tls_front.make_bundle(folder / "tls/bundle.pem", self.certificate.path)
        os.environ.update(dict.fromkeys(BUNDLE_VARIABLES, str(bundle)))
        self.front = tls_front.TlsFront(
            folder / "tls", self.server.port, self.certificate, is_logged=False
        )
        self.endpoint = self.server.url if is_plain else self.front.url
        self.conditions: dict[str, Any] = {}
        self.daemon: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        self.front.close()
        self.server.close()

    def with_baseline(self, run: Callable[[], Result]) -> Result:
        assert self.baseline
        ours, self.zarrfs = self.zarrfs, self.baseline
        try:
            return run()
        finally:
            self.zarrfs = ours

    def url(self, store: str) -> str:
        return f"{self.endpoint}/{store}.zarr"

    @contextlib.contextmanager
    def mounted(self, command: Sequence[Any]) -> Iterator[None]:
        self.server.script(**S3)
        with subprocess.Popen(list(map(str, command))) as self.daemon:
            try:
                while not self.mountpoint.is_mount():
                    assert self.daemon.poll() is None, "the mount failed"
                    time.sleep(0.01)
                yield
            finally:
                self.daemon.terminate()
        self.daemon = None

    def zarrfs_mount(self, store: str, *options: str) -> contextlib.AbstractContextManager[None]:
        return self.mounted([self.zarrfs, "-f", self.url(store), self.mountpoint, *options])

    def begin(self) -> None:
        self.server.script(**S3 | self.conditions)

    def stats(self) -> dict[str, int]:
        """The counters of the mount, if it is one of zarrfs."""
        path = self.mountpoint / ".zarrfs/stats.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def finish(self, result: Result) -> Result:
        requests = self.server.requests("/v/|/chunks/")
        result.requests, result.sent = len(requests), sum(entry.sent for entry in requests)
        result.sent_in_band = sum(r.sent for r in requests if 8 << 20 <= r.sent <= 40 << 20)
        if self.daemon:
            times = Path(f"/proc/{self.daemon.pid}/stat").read_text().split()[13:15]
            result.connections = self.stats().get("connections", 0)
            result.cpu = sum(map(int, times)) / os.sysconf("SC_CLK_TCK")
            status = Path(f"/proc/{self.daemon.pid}/status").read_text()
            result.peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) << 10
        return result

    def plan(self, store: str) -> Any:
        self.server.script(**S3)
        probe, asked = self.folder / "probe.json", [self.url(store), "--json"]
        probe.write_bytes(subprocess.check_output([self.zarrfs, "probe", *asked]))
        output = subprocess.check_output([self.zarrfs, "plan", *asked, "--probe", probe])
        return json.loads(output)["variables"][0]

    def read(
        self,
        reader: str,
        job: str,
        location: str,
        shares: Sequence[str] = ["0/1"],
        linger: float = 0,
    ) -> Result:
        """Starts a process for each share, and lets them go together once all have opened.

        Requests are counted until `linger` seconds after the last has ended.
        """
        command = [sys.executable, "-W", "ignore", str(WORKER), reader, job, location]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self.server.script(**S3)
        workers: list[Any] = [subprocess.Popen([*command, share], **pipes) for share in shares]
        for worker in workers:
            assert worker.stdout.readline() == b"ready\n", f"{reader} could not open {location}"
        self.begin()
        for worker in workers:
            worker.stdin.write(b"\n")
        results = [Result(**json.loads(worker.communicate()[0])) for worker in workers]
        answers = dict(zip(shares, (result.answer for result in results), strict=True))
        assert all(answers[s] == r.answer for s, r in zip(shares, results, strict=True))
        time.sleep(linger)
        slowest = max(result.seconds for result in results)
        return self.finish(Result(slowest, sum(answers.values()), results[0].peak))

    def direct(self, reader: str, job: str, store: str) -> Result:
        return self.read(reader, job, self.url(store))

    def through_zarrfs(
        self,
        reader: str,
        job: str,
        store: str,
        view: str,
        *options: str,
        shares: Sequence[str] = ["0/1"],
    ) -> Result:
        command = [self.zarrfs, "-f", self.url(store), self.mountpoint, *options]
        with self.mounted(command):
            return self.read(reader, job, str(self.mountpoint / view), shares)

    def through_rclone(self, job: str, store: str) -> Result:
        """rclone lists the store, which the simulator answers as S3 would."""
        remote = f":s3,provider=Other,list_version=2,endpoint='{self.endpoint}':{store}.zarr"
        rclone = Path(sys.prefix) / "bin/rclone"
        quiet = ["--config", os.devnull, "--log-level", "ERROR", "--read-only", "--no-modtime"]
        with self.mounted([rclone, "mount", remote, self.mountpoint, *quiet]):
            return self.read("dask", job, str(self.mountpoint))

    def cdo_timmean(self, path: Path) -> Result:
        command = ["cdo", "-s", "outputf,%.6f", "-fldsum", "-timmean", str(path)]
        self.begin()
        start = time.perf_counter()
        answer = float(subprocess.check_output(command))
        return self.finish(Result(time.perf_counter() - start, answer, 0))

    def exported(self, write: Callable[[Path], object]) -> Result:
        """Times it from the store's address to the finished file."""
        path = self.folder / "export.nc"
        path.unlink(missing_ok=True)
        self.begin()
        start = time.perf_counter()
        write(path)
        seconds = time.perf_counter() - start
        with xarray.open_dataset(path) as file:
            answer = zlib.crc32(b"".join(file[name].values.tobytes() for name in EXPORTED))
        return self.finish(Result(seconds, answer, 0))

    def export(self, store: str, ranges: Ranges) -> Result:
        selection = ",".join(f"{name}={low}..{high}" for name, (low, high) in ranges.items())
        command = [str(self.zarrfs), "export", self.url(store), "--sel", selection]
        return self.exported(lambda path: subprocess.check_call([*command, path]))

    def export_with_xarray(self, store: str, ranges: Ranges, threads: int | None) -> Result:
        slices = {name: slice(*ends) for name, ends in ranges.items()}
        with dask.config.set(scheduler="threads", num_workers=threads):
            return self.exported(
                lambda path: xarray.open_zarr(self.url(store)).sel(slices).to_netcdf(path)
            )
