"""The size of the requests for shards, whatever their order and the memory."""

import random

import numpy as np
import pytest

from support.readers import assert_same, read
from support.stores import Store, compressible, reorder_shard, sharding

MIB = 1 << 20
SHAPE, SHARD, CHUNK = (1024, 256, 256), (128, 256, 256), [16, 64, 64]
GRID = (8, 4, 4)
COUNT = int(np.prod(GRID))
CODECS = [sharding(CHUNK)]


def morton(number):
    index = np.unravel_index(number, GRID)
    return sum((at >> bit & 1) << (3 * bit + d) for d, at in enumerate(index) for bit in range(3))


ORDERS = {
    "row-major": range(COUNT),
    "morton": sorted(range(COUNT), key=morton),
    "shuffled": random.Random(0).sample(range(COUNT), COUNT),
}


@pytest.fixture(scope="module")
def values():
    return compressible(SHAPE)


@pytest.fixture(params=ORDERS)
def shards(request, tmp_path, values):
    store = Store(tmp_path / "bucket/v3.zarr", 3)
    store.array("a", values, SHARD, "time y x", codecs=CODECS)
    for path in store.path.glob("a/c/*/0/0"):
        reorder_shard(path, COUNT, ORDERS[request.param])
    return store


def test_a_scan_asks_in_the_band_and_a_map_only_for_its_chunks(shards, values, served, server):
    stored = sum(path.stat().st_size for path in shards.path.glob("a/c/*/0/0"))
    for view, memory, delay in [("data.nc", "1G", 0), ("maps.nc", "48M", 0.02)]:
        mounted = served(shards, "--memory", memory, "--chunk-size", "4M")
        server.script(delay=[0, delay])
        assert_same(read(mounted / view, "a"), values)
        sizes = [request.sent for request in server.requests() if request.sent]
        in_band = sum(size for size in sizes if 8 * MIB <= size <= 40 * MIB)
        assert in_band >= 0.74 * stored, f"{view}: {[size >> 10 for size in sizes]}"
        assert mounted.stats()["downloaded_bytes"] <= 1.1 * stored, view

    assert_same(read(served(shards) / "maps.nc", "a", 500), values[500])
    assert sum(request.sent for request in server.requests()) <= 1.15 * stored / (8 * GRID[0])
