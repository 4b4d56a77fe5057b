"""What is downloaded, spilled and held stays in proportion to what is read."""

import concurrent.futures
import time
from pathlib import Path

import netCDF4
import numpy as np
import pytest

from support.readers import assert_same, read
from support.stores import compressible, sharding
from support.tools import run

BLOSC = {"id": "blosc", "cname": "lz4", "shuffle": 1}
ALIASES = [(r"a/\d+\.0\.0", "a/0.0.0")]
RUNS = [range(3), range(50, 62), range(300, 100, -1)]
EXTRACTS = [(view, steps) for view in ["maps.nc", "native.nc", "classic.nc"] for steps in RUNS]
EXTRACTS += [("maps.nc", range(0, 400, 7))]  # in classic.nc, the kernel reads both neighbours too


def one_map_a_chunk(store, steps, shape):
    """The server answers every chunk from the first. Returns its values and its stored size."""
    values = compressible((1, *shape))
    store.array("a", values, values.shape, "time y x", compressor=BLOSC)
    store.array("a", ((steps, *shape), "i4"), values.shape, "time y x", compressor=BLOSC)
    hours = np.arange(steps, dtype="i4")
    store.array("time", hours, dims="time", attributes={"units": "hours since 2020-01-01"})
    store.consolidate()
    return values[0], (store.path / "a/0.0.0").stat().st_size


def downloaded(mounted):
    """Once the mount has come to rest."""
    total = None
    while total != (total := mounted.stats()["downloaded_bytes"]):
        time.sleep(0.3)
    return total


def allowed(size):
    return 1.5 * size + (16 << 20)


@pytest.mark.parametrize("shape", [(721, 1440), (145, 192)], ids=["large", "small"])
@pytest.mark.parametrize(("view", "steps"), EXTRACTS, ids=str)
def test_an_extract_downloads_little_more_than_its_chunks(v2, served, server, view, shape, steps):
    values, size = one_map_a_chunk(v2, 2000, shape)
    mounted = served(v2)
    server.script(aliases=ALIASES)
    with netCDF4.Dataset(mounted / view) as file:
        for step in steps:
            assert file["a"][step][-1, -1] == values[-1, -1]
        assert downloaded(mounted) <= allowed(len(steps) * size)


@pytest.mark.parametrize(
    ("command", "view", "steps"),
    [
        ("ncra -d time,0,2", "maps.nc", 3),
        ("ncra -d time,0,2", "native.nc", 3),
        ("cdo -seldate,2020-01-05T00:00:00,2020-01-05T23:00:00", "maps.nc", 24),
        ("cdo -selday,3,4,20,21", "maps.nc", 96),
        ("cdo -selday,3,4,20,21", "classic.nc", 96),
        ("cdo -selhour,0,1,2,3,4,5,12", "native.nc", 7 * 31),
    ],
)
def test_everyday_extracts(v2, served, server, tmp_path, command, view, steps):
    _, size = one_map_a_chunk(v2, 31 * 24, (361, 720))
    mounted = served(v2)
    server.script(aliases=ALIASES)
    run(*command.split(), mounted / view, tmp_path / "extract.nc")
    assert steps * size <= downloaded(mounted) <= allowed(steps * size)


@pytest.mark.parametrize(
    ("shape", "box", "steps"),
    [
        ((600, 1080), 1080, 3),
        ((721, 1440), 1440, 14),
        ((721, 1440), 220, 2),
        ((721, 1440), 220, 14),
    ],
    ids=str,
)
def test_readahead_into_prefetched_maps_leaves_a_margin(
    v2, served, server, tmp_path, shape, box, steps
):
    whole = {"compressor": {"id": "shuffle", "elementsize": 4}}  # of its full size, and no sections
    v2.array("a", np.ones((1, *shape), "i4"), (1, *shape), "time y x", **whole)
    v2.array("a", ((99, *shape), "i4"), (1, *shape), "time y x", **whole)
    v2.array("time", np.arange(99), dims="time", attributes={"units": "hours since 2020-01-01"})
    mounted = served(v2.consolidate())
    server.script(aliases=ALIASES)
    path = mounted / f"isel/y=..{min(box, shape[0]) - 1},x=..{box - 1}/maps.nc"
    run("ncra", "-d", f"time,20,{19 + steps}", path, tmp_path / "mean.nc")
    size = steps * 4 * shape[0] * shape[1]
    assert size < downloaded(mounted) <= 0.9 * allowed(size)


def test_an_extract_from_shards(v3, served):
    values = compressible((600, 128, 256))
    v3.array("a", values, (200, 128, 256), "time y x", codecs=[sharding([1, 128, 256])])
    size = sum(path.stat().st_size for path in v3.path.glob("a/c/*/0/0")) / 600
    mounted = served(v3)
    assert_same(read(mounted / "maps.nc", "a", slice(210)), values[:210])
    assert downloaded(mounted) <= allowed(210 * size)


def test_one_points_series_spills_little_and_more_points_do_not_download_for_ever(
    v2, served, server, tmp_path
):
    values, size = one_map_a_chunk(v2, 2160, (200, 600))
    mounted = served(v2, "--memory", "128M", "--spill-dir", tmp_path)
    server.script(aliases=ALIASES)
    for y in [100, 10, 50, 150]:
        series = read(mounted / "series.nc", "a", (slice(None), y, 300))
        assert_same(series, np.full(2160, values[y, 300]))
        assert y != 100 or mounted.stats()["spill_written_bytes"] < 150e6
    assert downloaded(mounted) < 2.5 * 2160 * size


@pytest.mark.parametrize("view", ["data.nc", "maps.nc", "series.nc", "native.nc", "data.zarr"])
@pytest.mark.parametrize("shape", [(1000000,), (2000, 50, 50)], ids=["line", "cube"])
def test_one_value_in_tiny_chunks_costs_a_bounded_number_of_requests(v2, mount, view, shape):
    chunks = (1, 1, 10)[-len(shape) :]
    v2.array(
        "a",
        (shape, "i1"),
        chunks,
        ["time", "y", "x"][-len(shape) :],
        fill_value=7,
        dimension_separator=".",
    )
    mounted = mount(v2)
    assert read(mounted / view, "a", (0,) * len(shape)) == 7
    downloaded(mounted)
    assert mounted.stats()["requests"] < 5000


@pytest.mark.parametrize("chunk", [10, 4000])
@pytest.mark.parametrize("tiles", [1, 2])
def test_few_requests_are_made_ahead_of_a_tile_of_small_chunks(v2, mount, chunk, tiles):
    mounted = mount(v2.array("a", ((20000 * chunk,), "i1"), (chunk,), "time", fill_value=7))
    with netCDF4.Dataset(mounted / "data.nc") as file:
        (length,) = file["a"].chunking()
        assert (file["a"][length - 1 : length - 1 + tiles].data == 7).all()
        downloaded(mounted)
    assert mounted.stats()["requests"] < {1: 1.1, 2: 2.5}[tiles] * tiles * length / chunk


def test_native_has_the_stores_own_chunks(v3, mount):
    v3.array("a", ((100, 40, 60), "f4"), (10, 40, 30), "time y x", codecs=[sharding([5, 8, 10])])
    with netCDF4.Dataset(mount(v3) / "native.nc") as file:
        assert file["a"].chunking() == [5, 8, 10]


@pytest.mark.parametrize("passes", [1, 2])
def test_memory_keeps_its_promise_with_400_readers(v2, served, server, passes):
    values, _ = one_map_a_chunk(v2, 400, (512, 512))
    mounted = served(v2, "--memory", "64M")
    server.script(aliases=ALIASES, delay=[0.05, 0.1])
    paths = [Path(mounted / f"maps.zarr/a/{step}.0.0") for step in range(400)] * passes
    with concurrent.futures.ThreadPoolExecutor(400) as threads:
        assert all(threads.map(lambda path: path.read_bytes() == values.tobytes(), paths))
    assert mounted.peak_mib() <= 1.1 * 64 + 64
