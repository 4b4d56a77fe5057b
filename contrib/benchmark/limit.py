"""The least time in which any reader could scan a store here: the CPU seconds that it must cost."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from typing import Any

import numcodecs
import numpy as np

import stores
from results import Target, at_most
from rig import Rig, children_cpu
from servers import REQUESTS_ON_A_CONNECTION

MARGIN = 1.15


@dataclass
class Limit:
    cpu: dict[str, float]  # seconds, by who spends them
    cores: int

    @property
    def seconds(self) -> float:
        return sum(self.cpu.values()) / self.cores

    def target(self, scan_seconds: float) -> Target:
        return at_most(MARGIN, scan_seconds / self.seconds, "the limit")

    def __str__(self) -> str:
        terms = " + ".join(f"{name} {seconds:.2f}" for name, seconds in self.cpu.items())
        return f"limit {self.seconds:.2f} s = ({terms}) CPU s / {self.cores} cores"


def download(rig: Rig, store: str) -> dict[str, float]:
    """curl discards every object. Few connections and one trusted certificate keep it cheap."""
    files = stores.chunk_files(rig.stores, store)
    urls = (f"{rig.endpoint}/{file.relative_to(rig.stores)}" for file in files)
    config = "".join(f"url = {url}\noutput = {os.devnull}\n" for url in urls)
    connections = max(16, len(files) // REQUESTS_ON_A_CONNECTION)
    command = ["curl", "--disable", "--no-progress-meter", "--fail", "--fail-early", "--parallel"]
    command += ["--parallel-immediate", "--parallel-max", str(connections), "--config", "-"]
    command += ["--cacert", str(rig.certificate.path)]
    server, client = rig.server.cpu(), children_cpu()
    subprocess.run(command, input=config, text=True, check=True)
    return {"server": rig.server.cpu() - server, "download": children_cpu() - client}


def chunks_in_shard(shard: bytes, count: int) -> list[bytes]:
    """Its index is at the end, before a checksum of four bytes."""
    index = np.frombuffer(shard[-4 - 16 * count : -4], "<u8").reshape(count, 2)
    return [shard[start : start + size] for start, size in index.tolist()]


def decode(rig: Rig, store: str) -> float:
    """On one thread, from memory, and into one buffer."""
    layout = stores.LAYOUTS[store]
    chunks = [file.read_bytes() for file in stores.chunk_files(rig.stores, store)]
    out = np.ones(layout["chunks"], "f4")
    numcodecs.blosc.use_threads = False
    codec: Any = numcodecs.Blosc()
    if "shards" in layout:
        count = int(np.prod(layout["shards"])) // out.size
        chunks = [chunk for shard in chunks for chunk in chunks_in_shard(shard, count)]
        codec = numcodecs.Zstd()
    start = time.process_time()
    for chunk in chunks:
        codec.decode(chunk, out)
    return time.process_time() - start


def measure_limit(rig: Rig, store: str, rounds: int) -> Limit:
    local = str(stores.local_file(rig.stores))
    runs = []
    for _ in range(rounds):
        run = download(rig, store) | {"decoding": decode(rig, store)}
        runs.append(run | {"reader": rig.read("netcdf4", "scan", local).reader_cpu})
    cpu = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    return Limit(cpu, len(os.sched_getaffinity(0)))
