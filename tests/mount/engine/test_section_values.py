"""Sections of chunks give the values of one version of the chunk, or an error.

ZARRFS_SECTION_DRAWS sets how many chunks are drawn.
"""

import contextlib
import os
import struct

import numpy as np
import pytest
import zarr

from support import blosc
from support.readers import assert_same, assert_unreadable, read
from support.stores import Store, compressible, write

pytestmark = pytest.mark.threads

DRAWS = int(os.environ.get("ZARRFS_SECTION_DRAWS", 24))
DIMS = "time level y x"
VALUES = compressible((1, 32, 256, 256))
BLOSC = blosc.codec(block=1 << 15)


def draw_settings(random):
    compressor = blosc.codec(
        name=str(random.choice(["lz4", "lz4hc", "blosclz", "zstd", "zlib"])),
        shuffle=int(random.integers(3)),
        block=int(random.choice([0, 1 << 15, 1 << 16, 1 << 17, 100_000, 77_777, 9_000])),
        level=int(random.choice([0, 1, 1, 1, 3])),  # 0 only copies
    )
    order = str(random.choice(["C", "F"]))
    return {"compressor": compressor if random.random() < 0.85 else None, "order": order}


def draw_shape(random, dtype):
    """Of a chunk of 2 to 4 MiB, which seldom ends with a whole block."""
    shape = [int(n) for n in random.integers([1, 2, 20], [4, 40, 200])]
    elements = random.integers(2 << 20, 4 << 20) / dtype.itemsize
    return (*shape, int(elements / np.prod(shape)) + 1)


def draw_values(random, shape, dtype):
    """Now and then they do not compress, and Blosc copies them."""
    if random.random() < 0.15 and dtype.kind != "f":
        return np.frombuffer(random.bytes(np.prod(shape) * dtype.itemsize), dtype).reshape(shape)
    return random.integers(120, size=shape).astype(dtype)


def draw_box(random, shape, order):
    """Narrow where that takes few sections."""
    outer = [0, 1] if order == "C" else [3, 2]
    box = []
    for d, length in enumerate(shape):
        start, step = int(random.integers(length)), int(random.choice([1, 1, 2, 7]))
        most = 1 + length // 8 if d in outer else length
        box.append(slice(start, min(start + 1 + int(random.integers(most)), length), step))
    return tuple(box)


def read_box(mounted, box, view):
    if view != "data.nc":
        return read(mounted / view, "a", box)
    ranges = [f"{d}={s.start}..{s.stop - 1}" for d, s in zip(DIMS.split(), box, strict=True)]
    return read(mounted / f"isel/{','.join(ranges)}/data.nc", "a")[
        tuple(slice(None, None, s.step) for s in box)
    ]


def replace(path, contents):
    write(path.with_name("new"), contents)
    path.with_name("new").rename(path)


@pytest.mark.parametrize("seed", range(DRAWS))
def test_random_boxes_of_a_chunk_that_is_replaced(tmp_path, served, server, seed):
    random = np.random.default_rng(seed)
    dtype = np.dtype(random.choice(["u1", "<i2", ">i2", "<f4", ">f4", "<i4", "<f8", ">i8"]))
    shape, settings = draw_shape(random, dtype), draw_settings(random)
    stores = [Store(tmp_path / f"bucket/{name}.zarr") for name in ("old", "new")]
    for store in stores:
        store.array("a", draw_values(random, shape, dtype), None, DIMS, **settings)
        chunk = store.path / "a/0.0.0.0"
        if settings["compressor"] and random.random() < 0.7:
            write(chunk, blosc.reordered(chunk.read_bytes(), random.permutation))
    versions = [zarr.open(store.path, mode="r")["a"][...] for store in stores]
    mounted = served(stores[0], "--as-stored")
    turn, possible = random.integers(1, 8), [0, 1]
    for n in range(6):
        if n == turn:
            replace(stores[0].path / "a/0.0.0.0", chunk.read_bytes())
        box = draw_box(random, shape, settings["order"])
        view = random.choice(["data.nc", "data.nc", "maps.nc", "series.nc"])
        with contextlib.suppress(*[OSError, RuntimeError] * int(n >= turn)):
            found = read_box(mounted, box, view)
            possible = [v for v in possible if np.array_equal(found, versions[v][box])]
            assert possible, (box, view)
    assert 0 in possible


@pytest.mark.parametrize("compressor", [BLOSC, None], ids=["blosc", "plain"])
def test_a_chunk_that_is_replaced_after_its_table_is_read_anew(v2, served, server, compressor):
    v2.array("a", VALUES + 1, None, DIMS, compressor=compressor)
    (v2.path / "a/0.0.0.0").rename(v2.path / "a/new")
    mounted = served(v2.array("a", VALUES, None, DIMS, compressor=compressor))
    server.script(aliases=[["0.0.0.0$", "new"]], unaliased=1)
    assert_same(read(mounted / "maps.nc", "a", (0, 7)), VALUES[0, 7] + 1)
    assert "if-match" in server.requests("/a/0")[1].headers


@pytest.mark.parametrize("compressor", [BLOSC, None], ids=["blosc", "plain"])
def test_a_chunk_that_is_replaced_after_a_read_waits_for_a_refresh(v2, served, compressor):
    mounted = served(v2.array("a", VALUES, None, DIMS, compressor=compressor))
    assert_same(read(mounted / "maps.nc", "a", (0, 7)), VALUES[0, 7])
    v2.array("a", VALUES + 1, None, DIMS, compressor=compressor)
    assert_unreadable(mounted, "a", "a/0.0.0.0", "refresh the mount", where=(0, 20))
    mounted.refresh()
    for level in 7, 20:
        assert_same(read(mounted / "maps.nc", "a", (0, level)), VALUES[0, level] + 1)


def test_a_chunk_that_is_deleted_after_a_read_is_no_fill(v2, served):
    mounted = served(v2.array("a", VALUES, None, DIMS, compressor=BLOSC))
    assert_same(read(mounted / "maps.nc", "a", (0, 7)), VALUES[0, 7])
    (v2.path / "a/0.0.0.0").unlink()
    assert_unreadable(mounted, "a", "a/0.0.0.0", where=(0, 20))


def test_an_absent_chunk_is_fill(v2, served):
    mounted = served(
        v2.array("a", (VALUES.shape, "i4"), None, DIMS, compressor=BLOSC, fill_value=5)
    )
    assert (read(mounted / "maps.nc", "a", (0, 7)) == 5).all()


def test_an_unchanged_chunk_keeps_its_sections_through_a_refresh(v2, served, server):
    mounted = served(v2.array("a", VALUES, None, DIMS, compressor=BLOSC))
    read(mounted / "maps.nc", "a", (0, 7))
    mounted.refresh()
    server.requests()
    assert_same(read(mounted / "maps.nc", "a", (0, 7)), VALUES[0, 7])
    assert sum(request.sent for request in server.requests("/a/0")) < 2000


def with_start(n, start):
    def damage(chunk):
        starts = blosc.starts_of(chunk)
        starts[n] = start(starts, len(chunk))
        return blosc.with_starts(chunk, starts)

    return damage


def with_word(offset, value):
    return lambda chunk: chunk[:offset] + struct.pack("<I", value) + chunk[offset + 4 :]


DAMAGES = {
    "past the end": with_start(40, lambda starts, size: size),
    "in the table": with_start(40, lambda starts, size: 20),
    "given twice": with_start(14, lambda starts, size: starts[40]),
    "off by one": with_start(14, lambda starts, size: starts[14] + 1),
    "decoded size": with_word(4, 1 << 22),
    "no block size": with_word(8, 0),
    "stored size": with_word(12, 1 << 20),
    "cut short": lambda chunk: chunk[:-1000],
    "only a header": lambda chunk: chunk[:16],
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_table_is_an_error(v2, served, damage):
    chunk = v2.array("a", VALUES, None, DIMS, compressor=BLOSC).path / "a/0.0.0.0"
    write(chunk, DAMAGES[damage](chunk.read_bytes()))
    assert_unreadable(served(v2), "a", "a/0.0.0.0", where=(0, 7))


@pytest.mark.parametrize("hides_size", [False, True])
@pytest.mark.parametrize("compressor", [None, blosc.codec(level=0)], ids=["plain", "copied"])
@pytest.mark.parametrize("resume_at", [4996, 5004])
def test_a_chunk_of_another_size_is_an_error(
    v2, served, server, tmp_path, resume_at, compressor, hides_size
):
    """All values after the damage have moved. A disk cache must not let the second mount pass."""
    chunk = v2.array("a", VALUES, None, DIMS, compressor=compressor).path / "a/0.0.0.0"
    write(chunk, chunk.read_bytes()[:5000] + chunk.read_bytes()[resume_at:])
    server.script(hides_size=hides_size)
    for _ in range(2):
        mounted = served(v2, "--cache-dir", tmp_path / "cache")
        assert_unreadable(mounted, "a", "a/0.0.0.0", where=(0, 7))


@pytest.mark.parametrize("is_vague", [False, True])
def test_a_chunk_that_is_shorter_than_a_table_may_be(v2, served, server, is_vague):
    values = np.full_like(VALUES, 3)
    v2.array("a", values, None, DIMS, compressor=blosc.codec("zstd", block=1 << 20))
    server.script(hides_size=is_vague, has_etags=not is_vague)
    assert_same(read(served(v2) / "maps.nc", "a", (0, 7)), values[0, 7])
