"""Metadata, references, zip directories and coordinates stay within --memory, and are counted.

ZARRFS_FULL_SIZE=1 runs these with the sizes of real archives, which takes minutes.
"""

import concurrent.futures
import contextlib
import errno
import json
import os
import shutil
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

from support.readers import read
from support.references import documents, write_json
from support.stores import Store, noise, write
from support.tools import run

FULL = bool(os.environ.get("ZARRFS_FULL_SIZE"))
MEMORY = 64 if FULL else 8  # MiB
MIB = 1 << 20
COUNT = 20 if FULL else 6
VALUES = noise((4,))
NAME = "a" if FULL else "a" * 250  # so that fewer keys take as much room


def start(mount, *arguments):
    return mount(*arguments, "--memory", f"{MEMORY}M")


@pytest.fixture
def idle_mib(tmp_path, mount):
    """Of a daemon that has shown a tiny store."""
    mounted = start(mount, Store(tmp_path / "tiny").array("a", VALUES))
    run("ls", "-l", mounted.path)
    return mounted.resident_mib()


def counted_mib(mounted):
    return mounted.stats()["memory_bytes"] / MIB


def eventually(check):
    """What is unused is freed by a thread of the daemon, a moment later."""
    for _ in range(100):
        if check():
            return True
        time.sleep(0.1)
    return False


def assert_counted(mounted, idle_mib):
    def figures():
        return counted_mib(mounted), mounted.resident_mib() - idle_mib

    def agree():
        counted, resident = figures()
        return abs(counted - resident) <= resident / 4 + (0 if FULL else 2)  # one huge page

    assert eventually(agree), figures()


def reference_set(path, count=1_000_000 if FULL else 25_000):
    write(path.parent / "values", VALUES.tobytes())
    references = {f"{NAME}/{n}": [str(path.parent / "values"), 0, 16] for n in range(count)}
    return write_json(path, documents(((4 * count,), "f4"), [4], NAME) | references)


def large_zip(path, count=200_000 if FULL else 20_000):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for key, document in documents(((4 * count,), "f4"), [4], NAME).items():
            archive.writestr(key, json.dumps(document))
        for n in range(count):
            archive.writestr(f"{NAME}/{n}", VALUES.tobytes())
    return path


def long_attributes(path, count=500_000 if FULL else 60_000):
    Store(path.with_suffix(""), attributes={"_NCProperties": [0] * count}).array("a", VALUES)
    return Path(shutil.make_archive(path.with_suffix(""), "zip", path.with_suffix("")))


def copies(path, count=COUNT):
    names = [f"{n}{path.suffix}" for n in range(count)]
    for name in names:
        os.link(path, path.parent / name)
    return names


def promised_mib(idle_mib):
    """The manual allows 64 MiB beside the budget, which would hide all at a small size."""
    return 1.1 * MEMORY + (64 if FULL else idle_mib + 10)


def at_once(work, items):
    with concurrent.futures.ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(work, items))


@pytest.mark.resident_memory
@pytest.mark.parametrize(
    ("make", "name"), [(reference_set, "a.json"), (large_zip, "a.zip"), (long_attributes, "a.zip")]
)
def test_large_datasets_make_room_for_each_other(tmp_path, mount, idle_mib, make, name):
    names = copies(make(tmp_path / "many" / name))
    mounted = start(mount, tmp_path / "many", "--browse")
    with open(mounted / f"{name}/data.nc", "rb"):
        assert_counted(mounted, idle_mib)
        one = counted_mib(mounted)
    for other in names:
        run("ls", "-l", mounted / other)
    assert mounted.peak_mib() < promised_mib(idle_mib) + one
    assert eventually(lambda: mounted.resident_mib() < idle_mib + MEMORY / 2)


@pytest.mark.threads
def test_datasets_in_use_stay_open_however_large(tmp_path, mount):
    names = copies(reference_set(tmp_path / "many/a.json", 5000), 4)
    mounted = mount(tmp_path / "many", "--browse", "--memory", "4M")
    with contextlib.ExitStack() as stack:
        paths = [mounted.path / f"{name}/data.zarr/{NAME}/0" for name in names]
        files = at_once(lambda path: path.open("rb"), paths)
        for file in map(stack.enter_context, files):
            assert file.read(16) == VALUES.tobytes()


def test_a_zarr_reader_of_two_large_sets_does_not_open_them_for_each_chunk(tmp_path, server, mount):
    references = documents(((4 * 9000,), "f4"), [4], NAME)
    references |= {f"{NAME}/{n}": "0123456789abcdef" for n in range(9000)}
    names = copies(write_json(tmp_path / "bucket/a.json", references), 2)
    options = ["--endpoint-url", server.url, "--no-sign-request", "--memory", "4M"]
    mounted = mount("s3://bucket", "--browse", *options)

    def read_both():
        for name in names:
            chunk = Path(mounted / f"{name}/data.zarr/{NAME}/0").read_bytes()
            assert chunk[:16] == b"0123456789abcdef"

    for _ in range(3):
        read_both()
    server.requests()
    read_both()
    assert not server.requests()


def test_chunks_are_cached_beside_metadata_that_is_larger_than_the_memory(v2, served):
    v2.group("", {"numbers": [0] * 100_000}).array("a", VALUES)
    mounted = served(v2, "--memory", "4M")
    # Opening a netCDF file takes several replies of 1 MiB at once, which may rightly evict it.
    for view in "data.zarr", "maps.zarr", "series.zarr":
        assert Path(mounted / f"{view}/a/0").read_bytes() == VALUES.tobytes()
    assert counted_mib(mounted) > 8
    assert mounted.stats()["chunks_decoded"] == 1


def curvilinear(path, rows, columns):
    y, x = np.mgrid[:rows, :columns]
    store, chunks = Store(path), (rows // 10, columns // 2)
    plain = {"compressor": None}
    store.array("lat", 60 * y / rows + x / columns, chunks, "y x", {"units": "degrees_N"}, **plain)
    store.array("lon", 90 * x / columns + y / rows, chunks, "y x", {"units": "degrees_E"}, **plain)
    cells = (y * columns + x).astype("i4")
    return store.array("cell", cells, chunks, "y x", {"coordinates": "lat lon"}, **plain)


ROWS, COLUMNS = (4000, 3000) if FULL else (1000, 600)
GRID_MIB = 2 * 8 * ROWS * COLUMNS / MIB


def find_cell(mounted, row, folder=""):
    """Through the Zarr view, since libnetcdf is not for threads."""
    place = f"lat={60 * row / ROWS},lon={row / ROWS}"
    chunk = Path(mounted / f"{folder}near/{place}/data.zarr/cell/0").read_bytes()
    assert np.frombuffer(chunk, "i4")[0] == row * COLUMNS


@pytest.mark.threads
@pytest.mark.parametrize("together", [at_once, lambda *job: list(map(*job))], ids=["once", "turn"])
def test_lookups_share_a_grid_that_is_larger_than_the_memory(tmp_path, mount, idle_mib, together):
    mounted = start(mount, curvilinear(tmp_path / "grid", ROWS, COLUMNS), "--no-prefetch")
    before = mounted.stats()["downloaded_bytes"]
    together(lambda row: find_cell(mounted, row), range(16))
    assert mounted.stats()["downloaded_bytes"] - before < 1.25 * GRID_MIB * MIB
    if mounted.peak_mib():
        assert mounted.peak_mib() < promised_mib(idle_mib) + GRID_MIB
        assert_counted(mounted, idle_mib)


@pytest.mark.threads
def test_lookups_in_several_large_grids_take_turns(tmp_path, mount, idle_mib):
    grid = curvilinear(tmp_path / "grid", ROWS, COLUMNS)
    for n in range(5):
        shutil.copytree(grid.path, tmp_path / f"many/{n}", copy_function=os.link)
    mounted = start(mount, tmp_path / "many", "--browse")
    at_once(lambda n: find_cell(mounted, n, f"{n}/"), range(5))
    assert mounted.peak_mib() < promised_mib(idle_mib) + GRID_MIB


@pytest.mark.resident_memory
def test_a_join_does_not_grow_with_refreshes(tmp_path, mount, idle_mib):
    for n in range(10_000 if FULL else 300):
        store = Store(
            tmp_path / f"many/{n}.zarr", attributes={"numbers": [0] * (0 if FULL else 300)}
        )
        store.array("time", np.array([n]), dims="time", attributes={"units": "days since 2000-1-1"})
        store.array("a", ((1, 4), "f4"), dims="time x").consolidate()
    mounted = start(mount, tmp_path / "many/*.zarr")
    assert_counted(mounted, idle_mib)
    first, peaks = mounted.resident_mib(), []
    for _ in range(6 if FULL else 3):
        mounted.refresh()
        assert eventually(lambda: mounted.resident_mib() < 1.4 * first), first
        peaks.append(mounted.peak_mib())
    assert peaks[-1] <= 1.1 * peaks[0]


def test_revised_lists_of_stations_are_compared_without_sorting(tmp_path, mount):
    """A sorted copy of each of two lists shows in the peak, and takes a second for each store."""
    heights = noise((2_700_000,))
    for n in range(2):
        store = Store(tmp_path / f"many/{n}.zarr")
        store.array("time", np.array([n]), dims="time", attributes={"units": "days since 2000-1-1"})
        store.array("a", ((1, heights.size), "f4"), dims="time station")
        store.array("height", heights + n, [100_000], "station", {"units": "m"}, compressor=None)
    mounted = mount(tmp_path / "many/*.zarr", "--memory", "8M")
    assert "height: differs between the stores" in mounted.notes()
    assert mounted.peak_mib() < 1.1 * 8 + 64


def wide_stores(tmp_path, count):
    """The frozen shapes of each take a twentieth of 1 MiB."""
    store = Store(tmp_path / "many/0")
    for n in range(60):
        store.array(f"{n:0200}", ((4,), "f4"))
    for n in range(1, count):
        shutil.copytree(store.path, tmp_path / f"many/{n}", copy_function=os.link)
    return tmp_path / "many"


def test_zarr_views_that_are_only_listed_keep_no_shapes(tmp_path, mount):
    mounted = mount(wide_stores(tmp_path, 1) / "0", "--memory", "1M")
    for n in range(1, 9):
        assert len(os.listdir(mounted / f"chunks/dim_4={n}/data.zarr")) > 60
    assert json.loads(Path(mounted / "data.zarr/.zgroup").read_text())


def test_the_shapes_that_readers_have_seen_have_one_limit_for_all_datasets(tmp_path, mount):
    mounted = mount(wide_stores(tmp_path, 6), "--browse", "--memory", "1M")

    def read_group(n):
        return Path(mounted / f"{n}/data.zarr/.zgroup").read_text()

    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        list(map(read_group, range(6)))
    assert "fill a quarter of --memory" in mounted.log()
    assert read_group(0)
    assert read(mounted / "5/data.nc", "0" * 200).shape == (4,)
