"""Runs one contender on one job against the simulated store, and measures it."""

import contextlib
import json
import mmap
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import dask
import xarray

import line
import simulator
import stores
import tls_front
from results import Result
from servers import Nginx, Server, cpu_seconds

BUNDLE_VARIABLES = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "TENSORSTORE_CA_BUNDLE"]
WORKER = Path(__file__).with_name("worker.py")
EXPORTED = ["v", *stores.DIMENSIONS]
HANG_UP = 0.3  # seconds in which the server learns that a client has gone
TOUCHED_BYTES = 3 * 10**9
Ranges = Mapping[str, tuple[Any, Any]]


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def touch_memory() -> None:
    """A virtual machine's host takes back memory two seconds after it is freed, and whoever uses
    it next is slowed. Small pages would be taken from the gaps, and leave the huge ones cold."""
    with mmap.mmap(-1, TOUCHED_BYTES, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[:: mmap.PAGESIZE] = bytes(-(-TOUCHED_BYTES // mmap.PAGESIZE))


def start_clock() -> float:
    touch_memory()
    return time.perf_counter()


class Rig:
    def __init__(self, zarrfs: Path, baseline: Path | None, folder: Path, is_plain: bool) -> None:
        self.baseline, self.is_plain = baseline, is_plain
        self.zarrfs, self.folder, self.mountpoint = zarrfs, folder, folder / "mount"
        self.mountpoint.mkdir(parents=True, exist_ok=True)
        self.stores = folder / "stores"
        stores.make(self.stores)
        self.tls = tempfile.TemporaryDirectory(prefix="zarrfs-benchmark-")
        addresses = [line.LOOPBACK.address, line.SERVER_ADDRESS]
        names = ",".join(f"IP:{address}" for address in addresses)
        self.certificate = tls_front.make_certificate(Path(self.tls.name), names)
        bundle = tls_front.make_bundle(Path(self.tls.name) / "bundle.pem", self.certificate.path)
        os.environ.update(dict.fromkeys(BUNDLE_VARIABLES, str(bundle)))
        os.environ.update(AWS_EC2_METADATA_DISABLED="true", no_proxy=",".join(addresses))
        self.server: Server = self.nginx()
        self.daemon: subprocess.Popen[bytes] | None = None
        self.latest: Result | None = None  # of the current mount
        self.counted_cpu = 0.0  # of the daemon, in the results so far

    def close(self) -> None:
        self.server.close()
        self.tls.cleanup()

    def nginx(self, **conditions: Any) -> Nginx:
        return Nginx(self.stores, self.certificate, self.is_plain, **conditions)

    @contextlib.contextmanager
    def served_by(self, server: Server) -> Iterator[None]:
        """Takes the place of the usual server, and is closed afterwards."""
        usual, self.server = self.server, server
        try:
            yield
        finally:
            self.server = usual
            server.close()

    @contextlib.contextmanager
    def on_the_line(self) -> Iterator[None]:
        with line.built() as route, self.served_by(self.nginx(route=route)):
            yield

    @contextlib.contextmanager
    def with_listings(self) -> Iterator[None]:
        with (
            contextlib.closing(simulator.Client(self.stores)) as lister,
            self.served_by(self.nginx(lister=lister)),
        ):
            yield

    @property
    def endpoint(self) -> str:
        return self.server.url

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
        """Downloads that are under way at the end are added to the mount's last result."""
        self.begin()
        assert not self.mountpoint.is_mount(), f"{self.mountpoint} is in use by another run"
        self.latest, self.counted_cpu = None, 0
        with subprocess.Popen([*self.server.route.at_client, *map(str, command)]) as self.daemon:
            try:
                while not self.mountpoint.is_mount():
                    assert self.daemon.poll() is None, "the mount failed"
                    time.sleep(0.01)
                yield
            finally:
                self.daemon.terminate()
        self.daemon = None
        time.sleep(HANG_UP)
        if self.latest:
            self.count_answers(self.latest)

    def zarrfs_mount(self, store: str, *options: str) -> contextlib.AbstractContextManager[None]:
        return self.mounted([self.zarrfs, "-f", self.url(store), self.mountpoint, *options])

    def begin(self) -> None:
        self.server.answers()

    def stats(self) -> dict[str, int]:
        """The counters of the mount, if it is one of zarrfs."""
        path = self.mountpoint / ".zarrfs/stats.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def count_answers(self, result: Result) -> None:
        sizes = [a.sent for a in self.server.answers() if re.search("/v/|/chunks/", a.path)]
        result.requests += len(sizes)
        result.sent += sum(sizes)
        result.sent_in_band += sum(size for size in sizes if 8 << 20 <= size <= 40 << 20)

    def finish(self, result: Result) -> Result:
        self.count_answers(result)
        if self.daemon:
            stats, cpu = self.stats(), cpu_seconds(self.daemon.pid)
            result.connections = stats.get("connections", 0)
            result.spilled = stats.get("spill_written_bytes", 0)
            result.cpu, self.counted_cpu, self.latest = cpu - self.counted_cpu, cpu, result
            status = Path(f"/proc/{self.daemon.pid}/status").read_text()
            result.peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) << 10
        return result

    def plan(self, store: str) -> Any:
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
        command = [*self.server.route.at_client, sys.executable, "-W", "ignore", str(WORKER)]
        command += [reader, job, location]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with contextlib.ExitStack() as stack:
            workers: list[Any] = []
            for share in shares:
                workers.append(stack.enter_context(subprocess.Popen([*command, share], **pipes)))
                stack.callback(workers[-1].kill)
            for worker in workers:
                assert worker.stdout.readline() == b"ready\n", f"{reader} could not open {location}"
            touch_memory()
            self.begin()
            for worker in workers:
                worker.stdin.write(b"\n")
            results = [Result(**json.loads(worker.communicate()[0])) for worker in workers]
        answers = dict(zip(shares, (result.answer for result in results), strict=True))
        assert all(answers[s] == r.answer for s, r in zip(shares, results, strict=True))
        time.sleep(linger)
        slowest = max(result.seconds for result in results)
        cpu = sum(result.reader_cpu for result in results)
        return self.finish(Result(slowest, sum(answers.values()), results[0].peak, reader_cpu=cpu))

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
        with self.zarrfs_mount(store, *options):
            return self.read(reader, job, str(self.mountpoint / view), shares)

    def through_rclone(self, job: str, store: str) -> Result:
        rclone = Path(sys.prefix) / "bin/rclone"
        quiet = ["--config", os.devnull, "--log-level", "ERROR", "--read-only", "--no-modtime"]
        with self.with_listings():
            remote = f":s3,provider=Other,list_version=2,endpoint='{self.endpoint}':{store}.zarr"
            with self.mounted([rclone, "mount", remote, self.mountpoint, *quiet]):
                return self.read("dask", job, str(self.mountpoint))

    def cdo(self, operator: str, path: Path) -> Result:
        """Its answer is the sum of the map that the operator gives."""
        command = ["cdo", "-s", "outputf,%.6f", "-fldsum", operator, str(path)]
        self.begin()
        start = start_clock()
        answer = float(subprocess.check_output(command))
        return self.finish(Result(time.perf_counter() - start, answer, 0))

    def exported(self, write: Callable[[Path], object]) -> Result:
        """Times it from the store's address to the finished file."""
        path = self.folder / "export.nc"
        path.unlink(missing_ok=True)
        self.begin()
        start = start_clock()
        write(path)
        seconds = time.perf_counter() - start
        with xarray.open_dataset(path) as file:
            answer = zlib.crc32(b"".join(file[name].values.tobytes() for name in EXPORTED))
        return self.finish(Result(seconds, answer, 0))

    def export(self, store: str, ranges: Ranges) -> Result:
        selection = ",".join(f"{name}={low}..{high}" for name, (low, high) in ranges.items())
        command = [str(self.zarrfs), "export", self.url(store), "--sel", selection]
        cpu_at_start = children_cpu()
        result = self.exported(lambda path: subprocess.check_call([*command, path]))
        result.cpu = children_cpu() - cpu_at_start
        return result

    def export_with_xarray(self, store: str, ranges: Ranges, threads: int | None) -> Result:
        slices = {name: slice(*ends) for name, ends in ranges.items()}
        with dask.config.set(scheduler="threads", num_workers=threads):
            return self.exported(
                lambda path: xarray.open_zarr(self.url(store)).sel(slices).to_netcdf(path)
            )
