"""Random shapes, source chunks, virtual chunks and offsets, against NumPy."""

import os
import random

import h5py
import numpy as np
import pytest

from support.readers import assert_everywhere, assert_same
from support.stores import BYTES, ZSTD, cells, noise, sharding

ARRAYS_PER_STORE = 12
LONGEST = [0, 300, 40, 14, 8, 5]  # by rank


def add_random_array(store, name, rank, chance):
    shape = [chance.randint(1, LONGEST[rank]) for _ in range(rank)]
    chunks = [chance.randint(max(1, length // 6), length + 2) for length in shape]
    values = noise(shape, chance.choice(["i1", "u2", "i4", "f4", "f8"]), chance.randrange(1000))
    options = {"fill_value": 0, "absent": lambda cell: not cell.any()}
    if rank and chance.random() < 0.5:
        values[: chunks[0]] = 0
    if store.format == 2:
        options["order"] = chance.choice("CF")
    elif rank and chance.random() < 0.6:
        options["codecs"] = [sharding(chunks, [BYTES, ZSTD], chance.choice(["start", "end"]))]
        chunks = [length * chance.randint(1, 2) for length in chunks]
    dims = [f"{name}_{d}" for d in range(rank)]
    store.array(name, values, chunks, dims, **options)
    tile = [chance.randint(max(1, length // 5), length) for length in shape]
    return values, dict(zip(dims, tile, strict=True))


def check_unaligned_reads(path, start, expected, chance):
    """O_DIRECT hands the daemon these very offsets, which may split an element."""
    file = os.open(path, os.O_RDONLY | os.O_DIRECT)
    try:
        for _ in range(4):
            offset = chance.randrange(len(expected))
            size = chance.randint(1, len(expected) - offset)
            assert os.pread(file, size, start + offset) == expected[offset : offset + size]
    finally:
        os.close(file)


def check_chunks(mounted, store, name, values, tile, chance):
    index, cell = chance.choice(list(cells(values, tile)))
    key = ".".join(["c"] * (store.format == 3) + [str(i) for i in index]) or "0"
    check_unaligned_reads(mounted / f"data.zarr/{name}/{key}", 0, cell.tobytes(), chance)
    with h5py.File(mounted / "data.nc") as file:
        dataset = file[name]
        corner = tuple(i * length for i, length in zip(index, tile, strict=True))
        found = dataset.id.get_chunk_info_by_coord(corner) if tile else None
        start = found.byte_offset if tile else dataset.id.get_offset()
        shown = cell.astype("i4") if (cell.dtype, store.format) == ("u2", 3) else cell  # no mark
        check_unaligned_reads(mounted / "data.nc", start, shown.tobytes(), chance)
        where = tuple(slice(*sorted(chance.sample(range(n + 1), 2))) for n in values.shape)
        assert_same(dataset[where], values[where])


@pytest.mark.parametrize("seed", range(6))
def test_every_view_agrees_with_numpy(store, mount, seed):
    chance = random.Random(f"{seed} {store.format}")
    arrays = {
        f"a{n}": add_random_array(store, f"a{n}", n % 6, chance) for n in range(ARRAYS_PER_STORE)
    }
    chunks = ",".join(f"{dim}={n}" for _, tile in arrays.values() for dim, n in tile.items())
    limits = ["--chunk-size", chance.choice(["200", "3K", "16M"]), "--memory", "1M"]
    mounted = mount(store, "--chunks", chunks, "--time-dim", "a3_0", *limits)
    for name, (values, tile) in arrays.items():
        check_chunks(mounted, store, name, values, list(tile.values()), chance)
        assert_everywhere(mounted, store, name, np.asarray(values))
