"""Which chunks are loaded before they are read, and which are never loaded."""

import contextlib
import itertools
import os
import random
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest

from support.readers import assert_same, read
from support.stores import compressible, noise, sharding

pytestmark = pytest.mark.threads

GRID = (12, 10, 10)  # chunks, each of one step
VALUES = noise((12, 320, 320))
STEPS = noise((600, 32, 32))
BLOSC = {"id": "blosc", "cname": "lz4", "shuffle": 1}

WALKS = {
    "forward": list(np.ndindex(GRID))[:100],
    "backward": list(np.ndindex(GRID))[:-100:-1],
    "strided": list(np.ndindex(GRID))[5::13],
    "sub-box": list(itertools.product(range(12), range(2, 6), range(3, 6))),
    "time-first": [(t, y, x) for y in range(3) for x in range(4) for t in range(12)],
}


@pytest.fixture
def tiled(v2):
    return v2.array("a", VALUES, (1, 32, 32), "time y x", compressor=None).consolidate()


@pytest.fixture
def stepped(v2):
    for name in "abc":
        v2.array(name, STEPS, (1, 32, 32), "time y x", compressor=None)
    return v2.consolidate()


def open_variables(path):
    file = netCDF4.Dataset(path)
    file.set_auto_maskandscale(False)
    return file


def cell(index):
    t, y, x = index
    return t, slice(32 * y, 32 * y + 32), slice(32 * x, 32 * x + 32)


@pytest.mark.parametrize("walk", WALKS.values(), ids=WALKS)
@pytest.mark.parametrize("view", ["data.nc", "data.zarr"])
def test_a_walk_is_foreseen(tiled, mount, walk, view):
    mounted = mount(tiled, "--chunks", "time=1")
    with open_variables(mounted / "data.nc") as file:
        for index in walk:
            path = Path(mounted / "data.zarr/a/{}.{}.{}".format(*index))
            found = file["a"][cell(index)].tobytes() if view == "data.nc" else path.read_bytes()
            assert found == VALUES[cell(index)].tobytes()
    assert mounted.stats()["cache_misses"] <= len(walk) / 5


def test_interleaved_variables_are_each_foreseen(stepped, mount):
    mounted = mount(stepped)
    with open_variables(mounted / "maps.nc") as file:
        for step, name in itertools.product(range(50), "abc"):
            assert_same(file[name][step], STEPS[step])
    assert mounted.stats()["cache_misses"] <= 3 * 2


def test_readers_in_different_places_are_each_foreseen(stepped, mount):
    mounted = mount(stepped)
    for step, start in itertools.product(range(40), range(0, 600, 100)):
        assert_same(read(mounted / "maps.zarr", "a", start + step), STEPS[start + step])
    assert mounted.stats()["cache_misses"] <= 6 * 5


@pytest.mark.large
def test_a_series_is_foreseen_though_the_edges_of_its_reads_move(v3, mount):
    """Whether a read's pages reach the next chunk changes from step to step."""
    values = noise((800, 100, 200))
    mounted = mount(
        v3.array("a", values, (400, 100, 200), "time y x", codecs=[sharding([8, 10, 200])])
    )
    assert_same(read(mounted / "classic.nc", "a", (slice(None), 25, 100)), values[:, 25, 100])
    assert mounted.stats()["cache_misses"] <= 20  # of about 250 chunks


def test_a_second_pass_is_foreseen_like_the_first(v2, mount):
    v2.array("a", noise((60, 256, 256)), (1, 256, 256), "time y x", compressor=None)
    mounted = mount(v2, "--memory", "6M", "--spill-size", "0")
    for step in [*range(60)] * 2:
        Path(mounted / f"maps.zarr/a/{step}.0.0").read_bytes()
    assert mounted.stats()["cache_misses"] < 20 < 100 < mounted.stats()["chunks_decoded"]


@pytest.mark.parametrize("seed", range(3))
def test_random_reads_set_nothing_off(stepped, served, server, seed):
    mounted = served(stepped)
    with open_variables(mounted / "maps.nc") as file:
        for step in random.Random(seed).sample(range(600), 100):
            assert_same(file["a"][step], STEPS[step])
    assert len(server.requests()) <= 105


def test_a_reader_who_jumps_about_does_not_stop_anothers_walk(v2, mount):
    values = noise((400, 16, 32))
    mounted = mount(v2.array("a", values, (1, 16, 32), "time y x", compressor=None))
    assert_same(read(mounted / "isel/time=200..400/maps.nc", "a"), values[200:])
    with h5py.File(mounted / "maps.nc") as file:
        offsets = [file["a"].id.get_chunk_info(step).byte_offset for step in range(400)]
    misses, jumps = mounted.stats()["cache_misses"], random.Random(0)
    walker, jumper = (os.open(mounted / "maps.nc", os.O_DIRECT) for _ in range(2))
    for step in range(100):
        assert os.pread(walker, values[0].nbytes, offsets[step]) == values[step].tobytes()
        for offset in jumps.sample(offsets[200:], 60):
            os.pread(jumper, values[0].nbytes, offset)
    os.close(walker), os.close(jumper)
    assert mounted.stats()["cache_misses"] - misses < 10


def test_the_kernels_readahead_in_a_classic_file_sets_nothing_off(v2, served, server):
    values = noise((300, 145, 289))
    v2.array("a", values, (1, 145, 289), "time y x", compressor=None)
    requests = []
    for options in [[], ["--no-prefetch"]]:
        with open_variables(served(v2, *options) / "classic.nc") as file:
            for step in random.Random(0).sample(range(0, 300, 10), 12):
                assert_same(file["a"][step], values[step])
        requests.append(len(server.requests()))
    assert requests[0] <= 1.25 * requests[1]


def test_no_prefetch_loads_only_what_is_read(stepped, served, server):
    assert_same(read(served(stepped, "--no-prefetch") / "maps.nc", "a", slice(50)), STEPS[:50])
    assert len(server.requests()) == 50


@pytest.mark.parametrize("view", ["data.nc", "classic.nc"])
def test_scattered_values_cost_requests_by_chunk(v2, served, server, view):
    mounted = served(v2.array("a", VALUES, (6, 160, 160), "time y x"))
    with (h5py.File if view == "data.nc" else open_variables)(mounted / view) as file:
        for index in np.random.default_rng(0).integers(VALUES.shape, size=(2000, 3)).tolist():
            assert file["a"][tuple(index)] == VALUES[tuple(index)]
    assert len(server.requests()) == 8


@pytest.mark.parametrize(("spill", "once"), [("1G", True), ("0", False)])
def test_stepping_through_a_slab_larger_than_memory(v2, served, server, tmp_path, spill, once):
    mounted = served(
        v2.array("a", VALUES, (12, 64, 64), "time y x"),
        *["--memory", "3M", "--spill-dir", tmp_path, "--spill-size", spill],
    )
    with open_variables(mounted / "maps.nc") as file:
        for step in range(12):
            assert_same(file["a"][step], VALUES[step])
    assert (len(server.requests()) <= 26) == once
    assert mounted.log().count("--spill-size of") == (not once)
    assert list(tmp_path.glob("zarrfs-*")) == []


def test_slabs_that_fit_only_one_at_a_time_are_warned_of(v2, served):
    values = VALUES[:, :200, :200].transpose(1, 2, 0)
    for name in "abcd":
        v2.array(name, values, (50, 50, 12), "y x time")
    mounted = served(v2, "--memory", "4M", "--spill-size", "0")
    with open_variables(mounted / "maps.nc") as file:
        for step in range(3):
            for name in "abcd":
                assert_same(file[name][step], values[..., step])
    assert mounted.log().count("--spill-size of 1.9") == 1


@pytest.mark.large
def test_large_chunks_get_the_memory_that_small_ones_had(v2, mount):
    values = noise((200, 400, 400))
    v2.array("small", values, (1, 50, 400), "time y x", compressor=None)
    v2.array("large", values, (4, 400, 400), "time y x", compressor=None)
    mounted = mount(v2, "--memory", "110M", "--spill-size", "0")
    for name in ["small", "large"]:
        assert_same(read(mounted / "maps.nc", name), values)
    assert mounted.peak_mib() <= 1.1 * 110 + 64


@pytest.mark.parametrize("stalls", [1, 2])
def test_a_stalled_request_gets_a_hedge(tiled, served, server, stalls):
    mounted = served(tiled)
    server.script(faults=[{"action": "stall", "match": "a/3.3.3", "times": stalls, "seconds": 60}])
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    stats = mounted.stats()
    assert stats["retries"] == 0
    assert stalls <= stats["hedges"] <= stats["requests"] / 20


@pytest.mark.parametrize(("options", "misses"), [([], 0), (["--no-prefetch"], 3)])
def test_the_coordinates_are_loaded_together(stepped, served, server, options, misses):
    for name, length in zip(["time", "y", "x"], STEPS.shape, strict=True):
        stepped.array(name, np.arange(length, dtype="i4"), dims=name)
    mounted = served(stepped.consolidate(), *options)
    for name in ["time", "y", "x"]:
        assert read(mounted / "maps.nc", name)[7] == 7
    assert (mounted.stats()["cache_misses"], len(server.requests())) == (misses, 3)


def test_a_scan_of_shards_asks_for_many_chunks_at_once(v3, served, server):
    values = noise((400, 64, 64))
    v3.array("a", values, (40, 64, 64), "time y x", codecs=[sharding([2, 32, 32])])
    assert_same(read(served(v3) / "maps.nc", "a"), values)
    assert len(server.requests()) <= 40  # of 800 chunks, in 10 shards


def test_a_scan_keeps_its_chunks_as_stored_and_can_be_repeated(v2, served, server):
    values = compressible((400, 256, 256))
    v2.array("a", values, (1, 256, 256), "time y x", compressor=BLOSC)
    mounted = served(v2)
    for view in ["maps.nc", "data.nc"]:
        assert_same(read(mounted / view, "a"), values)
    assert len({request.path for request in server.requests()}) == 400
    assert mounted.stats()["requests"] - mounted.stats()["hedges"] < 420


@pytest.mark.parametrize("compressor", [BLOSC, BLOSC | {"blocksize": 9999}, {"id": "zstd"}])
def test_one_map_does_not_keep_its_long_chunks_decoded(v2, served, server, compressor):
    values = compressible((600, 128, 320))
    v2.array("a", values, (600, 32, 32), "time y x", compressor=compressor)
    server.script(ignores_range=True)  # so that the chunks come whole
    mounted = served(v2)
    # In maps.nc the kernel may read ahead into the next map, which is a second use of each chunk.
    assert_same(read(mounted / "maps.zarr", "a", 333), values[333])
    stored = sum(request.sent for request in server.requests())
    assert mounted.stats()["memory_bytes"] < stored + 0.75 * values.nbytes
    assert_same(read(mounted / "maps.nc", "a", slice(330, 340)), values[330:340])
    assert mounted.stats()["chunks_decoded"] <= 2 * 40
    assert server.requests() == []


@pytest.mark.large
def test_steps_through_long_blosc_chunks_decode_only_their_sections(v2, served, server):
    values = compressible((1200, 124, 310))
    v2.array("a", values, (1200, 31, 31), "time y x", compressor=BLOSC)
    mounted = served(v2)
    with open_variables(mounted / "maps.nc") as file:
        for step in range(200):
            assert_same(file["a"][step], values[step])
    stored = sum(request.sent for request in server.requests())
    assert mounted.stats()["memory_bytes"] < stored + values.nbytes / 2


@pytest.mark.parametrize("memory", ["1G", "48M"])
@pytest.mark.parametrize("blocksize", [0, 9999])
def test_sections_have_the_right_values_in_any_order(v2, mount, memory, blocksize):
    values = compressible((601, 120, 300))
    v2.array("a", values, (601, 31, 31), "time y x", compressor=BLOSC | {"blocksize": blocksize})
    with open_variables(mount(v2, "--memory", memory) / "maps.nc") as file:
        for step in random.Random(1).sample(range(601), 601):
            assert_same(file["a"][step], values[step])


@pytest.mark.parametrize("seed", range(3))
def test_a_part_of_a_blosc_chunk_has_the_right_values(v2, mount, seed):
    dtype, name = [("i2", "zstd"), ("f4", "blosclz"), ("f8", "lz4")][seed]
    values = compressible((701, 41, 41)).astype(dtype)
    compressor = BLOSC | {"cname": name, "shuffle": seed, "clevel": 1}
    v2.array("a", values, values.shape, "time y x", compressor=compressor)
    for x in range(1, 30):
        (v2.path / f"a/0.0.{x}").hardlink_to(v2.path / "a/0.0.0")
    v2.array("a", ((701, 41, 41 * 30), dtype), values.shape, "time y x", compressor=compressor)
    for step in [0, 700, *random.Random(seed).sample(range(701), 3)]:
        mounted = mount(v2)
        assert_same(read(mounted / "maps.nc", "a", step), np.tile(values[step], 30))


def test_a_truncated_blosc_chunk_fails_even_where_its_part_is_whole(v2, mount):
    chunks = (700, 32, 32)
    v2.array("a", compressible(chunks), chunks, "time y x", compressor=BLOSC)
    v2.array("a", ((700, 32, 32 * 30), "i4"), chunks, "time y x", compressor=BLOSC)
    chunk = v2.path / "a/0.0.0"
    chunk.write_bytes(chunk.read_bytes()[:-100])
    with pytest.raises(RuntimeError):
        read(mount(v2) / "maps.nc", "a", 0)


def test_a_large_first_map_is_not_taken_for_a_scan(v2, served, server):
    values = compressible((4, 1024, 1024))
    v2.array("a", values, (1, 1024, 1024), "time y x", compressor=BLOSC)
    assert_same(read(served(v2) / "maps.nc", "a", 0), values[0])
    assert len(server.requests()) == 1


@pytest.mark.parametrize("spill", ["0", "1G"])
def test_a_bad_chunk_that_was_prefetched_fails_only_its_own_reads(v2, mount, spill):
    values = compressible((200, 128, 128))
    v2.array("a", values, (1, 128, 128), "time y x", compressor=BLOSC)
    good = (v2.path / "a/150.0.0").read_bytes()
    for step, stored in [(140, b""), (150, good[:-9])]:
        (v2.path / f"a/{step}.0.0").write_bytes(stored)
    mounted = mount(v2, "--memory", "4M", "--spill-size", spill)
    for view in ["maps.nc", "classic.nc"]:
        assert_same(read(mounted / view, "a", slice(135)), values[:135])
    with pytest.raises(RuntimeError):
        read(mounted / "maps.nc", "a", 140)
    (v2.path / "a/150.0.0").write_bytes(good)
    assert_same(read(mounted / "maps.nc", "a", 150), values[150])


def test_readers_who_take_turns_through_one_page_cache_keep_their_credit(v2, mount):
    values = noise((400, 256, 512))
    mounted = mount(v2.array("a", values, (1, 256, 512), "time y x", compressor=None))
    with h5py.File(mounted / "maps.nc") as file:
        offsets = [file["a"].id.get_chunk_info(step).byte_offset for step in range(400)]
    with contextlib.ExitStack() as stack:
        readers = [stack.enter_context(open(mounted / "maps.nc", "rb", 0)) for _ in range(12)]
        for step, reader in enumerate(random.Random(0).choices(readers, k=400)):
            assert (
                os.pread(reader.fileno(), values[0].nbytes, offsets[step]) == values[step].tobytes()
            )
    assert mounted.stats()["cache_misses"] < 10
