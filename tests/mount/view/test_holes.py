"""Files are little larger than their data, and the kernel's readahead still downloads nothing."""

import math
import mmap
import os
import random
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.mounts import NETCDF4, zarrfs
from support.readers import assert_same, read
from support.stores import compressible, noise
from support.tools import run

HOURS = {"units": "hours since 2020-01-01"}
WINDOW, LARGE_PAGE = 128 << 10, 64 << 10
MAPS = [(50, 100), (145, 192), (181, 200), (200, 600), (361, 730), (721, 1440)]


def allowed(size):
    return 1.3 * size + (10 << 20)


@pytest.mark.parametrize("shape", MAPS, ids=str)
@pytest.mark.parametrize("steps", [1, 2160], ids=["maps", "series"])
def test_a_file_is_little_larger_than_its_data(v2, mount, shape, steps):
    v2.array("time", np.arange(8640), dims="time", attributes=HOURS)
    chunks = (steps, *(shape if steps == 1 else (length // 5 + 1 for length in shape)))
    for n in range(30):
        v2.array(f"a{n}", ((8640, *shape), "f4"), chunks, "time y x")
    mounted, step = mount(v2), 30 * 4 * shape[0] * shape[1]
    # HDF5 stores edge chunks whole, and here two chunks of 111 rows line up with the store's.
    padding = 222 / 181 if (steps, shape) == (2160, (181, 200)) else 1
    for view in NETCDF4:
        assert os.stat(mounted / view).st_size <= allowed(8640 * step * padding), view
    assert os.stat(mounted / "split/time=day/2020-01-05.nc").st_size <= allowed(24 * step * padding)


@pytest.mark.parametrize("chunks", [(1, 25, 50), (90, 4, 4), (31, 3, 5), (1, 10, 10)], ids=str)
@pytest.mark.parametrize("variables", [1, 2])
def test_a_month_in_small_chunks_is_little_larger_than_its_data(v2, mount, chunks, variables):
    v2.array("time", np.arange(90) * 24, dims="time", attributes=HOURS)
    for n in range(variables):
        v2.array(f"a{n}", ((90, 50, 100 // variables), "f4"), chunks, "time y x", fill_value=n)
    mounted = mount(v2, "--sel", "time=2020-01")
    for view in NETCDF4:
        assert os.stat(mounted / view).st_size <= 0.95 * allowed(31 * 50 * 100 * 4), view
    assert (read(mounted / "native.nc", f"a{variables - 1}") == variables - 1).all()


@pytest.mark.parametrize(
    ("shape", "steps", "free_pages"),
    [
        ((721, 1440), 99, 1),
        ((361, 730), 99, 0),
        ((181, 360), 99, 0),
        ((145, 192), 99, 0),
        ((150, 200), 3, 0),
    ],
    ids=str,
)
def test_chunks_share_no_page_of_64_kib(v2, mount, shape, steps, free_pages):
    """Nor with another variable's. A free page between them also keeps readahead from starting."""
    v2.array("time", np.arange(steps), dims="time", attributes=HOURS)
    for name in "ab":
        v2.array(name, ((steps, *shape), "f4"), (1, *shape), "time y x")
    path = mount(v2) / "maps.nc"
    starts = sorted(start for name in ["a", "b", "time"] for start in chunk_starts(path, name))
    pages = math.ceil(4 * math.prod(shape) / LARGE_PAGE)
    assert {start % LARGE_PAGE for start in starts} == {0}
    assert min(np.diff(starts)) >= (pages + free_pages) * LARGE_PAGE
    assert os.stat(path).st_size <= allowed(2 * steps * 4 * math.prod(shape))


@pytest.mark.parametrize("command", ["cp", "rsync", "rsync -S"])
def test_a_month_is_copied_out_whole_and_small(v2, mount, tmp_path, command):
    values = noise((90, 50, 100))
    v2.array("time", np.arange(90) * 24, dims="time", attributes=HOURS)
    mounted = mount(v2.array("a", values, (1, 50, 100), "time y x"))
    run(*command.split(), mounted / "split/time=month/2020-01.nc", tmp_path / "copy.nc")
    mounted.close()
    assert (tmp_path / "copy.nc").stat().st_size <= allowed(values[:31].nbytes)
    assert_same(read(str(tmp_path / "copy.nc"), "a"), values[:31])
    assert zarrfs("export", v2, tmp_path / "export.nc", "--sel", "time=2020-01").returncode == 0
    assert (tmp_path / "export.nc").stat().st_size <= 1.1 * values[:31].nbytes


def one_map_a_chunk(store, served, server, shape, *options):
    values = compressible((1, *shape))
    store.array("a", values, values.shape, "time y x", compressor=None)
    store.array("a", ((60, *shape), "i4"), values.shape, "time y x", compressor=None)
    mounted = served(store.consolidate(), *options)
    server.script(aliases=[(r"a/\d+\.0\.0", "a/0.0.0")])
    return mounted, values[0]


def steps_downloaded(server):
    return {int(entry.path.split("/")[-1].split(".")[0]) for entry in server.requests("/a/")}


@pytest.mark.parametrize("shape", [(10, 10), *MAPS], ids=str)
@pytest.mark.parametrize("stride", [1, 2, 7])
def test_readahead_downloads_no_chunk(v2, served, server, shape, stride):
    mounted, values = one_map_a_chunk(
        v2, served, server, MAPS[3] if shape == (10, 10) else shape, "--no-prefetch"
    )
    path = mounted / f"isel/y=..{shape[0] - 1},x=..{shape[1] - 1}/maps.nc"
    for found in read(path, "a", slice(5, 40, stride)):
        assert_same(found, values[: shape[0], : shape[1]])
    assert steps_downloaded(server) == set(range(5, 40, stride))
    assert mounted.stats()["read_errors"] == 0


def chunk_starts(path, name="a"):
    with h5py.File(path) as file:
        chunks = file[name].id
        return [chunks.get_chunk_info(n).byte_offset for n in range(chunks.get_num_chunks())]


def ask_ahead(mounted, file, offset):
    """Has the kernel send one request, as it does when it reads ahead, and waits for the answer."""

    def answers():
        stats = mounted.stats()
        return stats["reads"] + stats["readahead_refused"]

    before = answers()
    os.posix_fadvise(file, offset, WINDOW, os.POSIX_FADV_WILLNEED)
    while answers() == before:
        time.sleep(0.002)


@pytest.mark.threads
@pytest.mark.parametrize("shape", [(181, 200), (181, 300)], ids=str)
def test_readahead_downloads_no_chunk_in_whatever_order_it_is_seen(v2, served, server, shape):
    """A map of two windows, and a third past it. The last is overtaken by another jump."""
    mounted, _ = one_map_a_chunk(v2, served, server, shape, "--no-prefetch")
    starts = chunk_starts(mounted / "maps.nc")
    orders = {0: [0, 1, 2], 15: [1, 0, 2], 30: [0, 2, 1], 45: [0, 1], 57: [0]}
    with open(mounted / "maps.nc", "rb") as file:
        for step, window in [*((s, w) for s, order in orders.items() for w in order), (45, 2)]:
            ask_ahead(mounted, file.fileno(), starts[step] + window * WINDOW)
    assert steps_downloaded(server) == set(orders)


@pytest.mark.parametrize("how", ["read", "mmap", "direct", "sendfile"])
def test_no_reader_sees_a_refusal_even_if_it_reads_through_the_holes(
    v2, served, server, tmp_path, how
):
    mounted, values = one_map_a_chunk(v2, served, server, (361, 730), "--no-prefetch")
    starts = chunk_starts(mounted / "maps.nc")
    file = os.open(mounted / "maps.nc", os.O_DIRECT if how == "direct" else 0)
    for step in random.Random(0).sample(range(0, 57, 3), 10):
        start, size = starts[step], starts[step + 3] - starts[step]
        if how == "mmap":
            with mmap.mmap(file, size, prot=mmap.PROT_READ, offset=start) as mapped:
                found = mapped[:]
        elif how == "sendfile":
            with (tmp_path / "sent").open("wb") as sent:
                assert os.sendfile(sent.fileno(), file, start, size) == size
            found = Path(sent.name).read_bytes()
        else:
            found = os.pread(file, size, start)
        assert found == values.tobytes().ljust(size // 3, b"\0") * 3
    os.close(file)
    assert how != "read" or mounted.stats()["readahead_refused"] > 0
