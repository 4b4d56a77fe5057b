"""The disk cache and the pool: what outlasts a mount, and what many daemons download together."""

import concurrent.futures
import hashlib
import os
import signal
import stat
import struct
import subprocess
import time
import zlib
from pathlib import Path

import numpy as np
import pytest

from support.mounts import zarrfs
from support.readers import assert_same, read
from support.servers import delaying_proxy, memcached
from support.stores import BYTES, Store, noise, sharding
from support.tools import needs_root

pytestmark = pytest.mark.threads

VALUES, NEW = noise((48, 400, 400)), noise((48, 400, 400), seed=1)


def write(store, values=VALUES):
    """Chunks of 1.3 MB, which is past memcached's item limit; or shards of small ones."""
    if store.format == 3:
        return store.array(
            "a", values, (12, 400, 400), "t y x", codecs=[sharding([2, 200, 200], [BYTES])]
        )
    return store.array("a", values, (2, 400, 400), "t y x", compressor=None)


def scan(mounted, expected=VALUES):
    """Through plain reads, which threads may make."""
    for step, values in enumerate(expected):
        name = "c." * os.path.exists(mounted / "maps.zarr/zarr.json") + f"{step}.0.0"
        assert Path(mounted / f"maps.zarr/a/{name}").read_bytes() == values.tobytes()


def scan_together(mounts):
    with concurrent.futures.ThreadPoolExecutor() as threads:
        list(threads.map(scan, mounts))


def downloaded(server):
    """As a share of the store, since the last call."""
    return sum(entry.sent for entry in server.requests("/a/[0-9c]")) / VALUES.nbytes


def entries(folder):
    return sorted(folder.glob("v1-*/*/*/" + "?" * 64))


@pytest.fixture
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def disk(cache):
    return ["--cache-dir", cache]


@pytest.fixture
def servers():
    with memcached("-m", "256") as first, memcached("-m", "256") as second:
        yield dict([first, second])


@pytest.fixture
def pool(servers):
    return ["--cache-pool", ",".join(servers)]


@pytest.fixture(params=["disk", "pool"])
def tier(request):
    return request.getfixturevalue(request.param)


def test_four_daemons_download_once_and_a_fifth_not_at_all(store, served, server, tier):
    mounts = [served(write(store) if n == 0 else store, *tier) for n in range(4)]
    server.script(delay=(0.05, 0.1), rate=90e6)
    scan_together(mounts)
    assert 1 <= downloaded(server) <= 1.15
    assert sum(mounted.stats()["tier_waits"] for mounted in mounts) > 0
    scan(served(store, *tier))
    assert 0 < downloaded(server) < 0.01
    scan(served(store, *tier, "--immutable"))
    assert server.requests() == []


def test_a_tier_takes_no_thread_for_each_request(v2, served, server, tier):
    values = noise((300, 8, 8))
    mounted = served(v2.array("a", values, (1, 8, 8), "t y x"), *tier)
    server.script(holds=True)
    with concurrent.futures.ThreadPoolExecutor() as threads:
        reading = threads.submit(Path(mounted / "data.zarr/a/0.0.0").read_bytes)
        most, held = 0, set()
        while len(held) <= 200 and not reading.done():
            held |= {entry.path for entry in server.requests()}
            most = max(most, mounted.status_of_daemon("Threads"))
            time.sleep(0.02)
        server.script()
    assert reading.result() == values.tobytes()
    assert len(held) > 200 > 50 > most


def test_a_slow_tier_is_not_given_up_for_the_length_of_its_queue(v2, served):
    values = noise((400, 8, 8))
    v2.array("a", values, (1, 8, 8), "t y x")
    with memcached() as (address, _), delaying_proxy(address) as (proxy, delay):
        for seconds in [0, 0.14]:  # for each answer, and so seven seconds for the last in the queue
            delay[0] = seconds
            mounted = served(v2, "--cache-pool", proxy, "--immutable")
            assert Path(mounted / "data.zarr/a/0.0.0").read_bytes() == values.tobytes()
        assert (mounted.stats()["tier_hits"], mounted.stats()["tier_errors"]) == (400, 0)


def test_a_rewritten_chunk_is_read_fresh(store, served, server, tier):
    scan(served(write(store), *tier))
    old = {
        path: path.rename(f"{path}~") for path in store.path.glob("a/**/[0-9]*") if path.is_file()
    }
    write(store, NEW)
    for path in sorted(old)[1:]:
        old[path].rename(path)
    changed = 12 if store.format == 3 else 2
    mounted = served(store, *tier)
    scan(mounted, np.concatenate([NEW[:changed], VALUES[changed:]]))
    assert (downloaded(server), mounted.stats()["tier_stale"]) == (
        pytest.approx(changed / 48, 0.01),
        1,
    )


def test_a_deleted_chunk_is_absent_and_absence_is_not_kept(v2, served, tier):
    chunk = v2.array("a", np.ones(3, "i4"), fill_value=0).path / "a/0"
    assert read(served(v2, *tier) / "data.nc", "a").all()
    hidden = chunk.rename(chunk.with_name("hidden"))
    for options in [[], ["--immutable"]]:
        assert not read(served(v2, *tier, *options) / "data.nc", "a").any()
    hidden.rename(chunk)
    assert read(served(v2, *tier, "--immutable") / "data.nc", "a").all()


def test_an_immutable_store_may_be_appended_to(store, served, server, disk):
    sharded = {"codecs": [sharding([2], [BYTES])]} if store.format == 3 else {}
    for length, keys in [(10, "012"), (13, "23")]:
        store.array("a", np.arange(length), (4,), "t", **sharded)
        found = read(served(store, *disk, "--immutable") / "data.nc", "a")
        assert found.tolist() == [*range(length)]
        assert {entry.path[-1] for entry in server.requests("/a/[0-9c]")} == set(keys)


def test_a_local_store_is_known_by_its_real_path(tmp_path, mount, disk, cache):
    link = tmp_path / "latest"
    for n in range(2):
        store = Store(tmp_path / f"{n}.zarr").array("a", np.full(3, n))
        link.unlink(missing_ok=True), link.symlink_to(store.path)
        for path in [link, f"{tmp_path}/./{n}.zarr"]:
            assert read(mount(path, *disk, "--immutable") / "data.nc", "a").tolist() == [n] * 3
    assert len(entries(cache)) == 2


def test_an_entry_is_checked_once_a_generation(v2, served, server, disk):
    scan(served(write(v2), *disk))
    mounted = served(v2, *disk, "--memory", "20M", "--spill-size", "0")
    scan(mounted)
    scan(mounted)
    assert (len(server.requests()), mounted.stats()["tier_hits"] > 30) == (24, True)


def test_what_cannot_be_checked_is_not_kept(v2, served, server, mount, disk, cache):
    server.script(has_etags=False)
    read(served(v2.array("a", noise(9)), *disk) / "data.nc", "a")
    read(mount(v2.array("a", noise(9)), *disk) / "data.nc", "a")  # as it is only just written
    assert entries(cache) == []


def test_what_cannot_be_checked_serves_only_immutable_mounts(store, served, server, tier):
    server.script(has_etags=False)
    scan(served(write(store), *tier, "--immutable"))
    scan(served(write(store, NEW), *tier, "--immutable"))
    scan(served(store, *tier), NEW)


@pytest.mark.parametrize("age", [1, 9])
def test_a_new_object_is_not_kept_by_the_servers_own_clock(store, served, server, disk, cache, age):
    times = {
        "Last-Modified": "Mon, 01 Jun 2020 00:00:00 GMT",
        "Date": f"Mon, 01 Jun 2020 00:00:0{age} GMT",
    }
    server.script(headers=times)
    scan(served(write(store), *disk))
    assert bool(entries(cache)) == (age == 9)


def test_a_local_chunk_is_read_fresh_though_its_time_is_set_back(v2, mount, disk, cache):
    for value in [1, 2]:
        os.utime(v2.array("a", np.full(3, value), compressor=None).path / "a/0", (0, 0))
        time.sleep(3.1 if value == 1 else 0)  # so that it is kept
        assert read(mount(v2, *disk) / "data.nc", "a").tolist() == [value] * 3
        assert value == 2 or len(entries(cache)) == 1


def test_stores_that_differ_only_in_their_service_share_nothing(tmp_path, mount, server, disk):
    for n in range(2):
        Store(tmp_path / f"{n}/bucket/s.zarr").array("a", np.full(3, n)).consolidate()
        options = ["--endpoint-url", f"{server.url}/{n}", "--no-sign-request", "--immutable"]
        assert (
            read(mount("s3://bucket/s.zarr", *options, *disk) / "data.nc", "a").tolist() == [n] * 3
        )


def pack(name, data, version):
    """An entry, from the description in docs/cluster.md."""
    entry = data + version + name.encode() + b"zarrfs1\n" + struct.pack("<I", len(version))
    return entry + struct.pack("<I", zlib.crc32(entry))


def test_format_1_is_as_the_manual_says(v2, served, server, disk, cache):
    fields = ["1", f"s3://bucket/v2.zarr\n{server.url}", "a/0", "", "", "0:3;"]
    name = hashlib.sha256("".join(field + "\0" for field in fields).encode()).hexdigest()
    path = cache / f"v1-uid{os.geteuid()}" / name[:2] / name[2] / name
    v2.array("a", np.arange(3), (4,), compressor=None)
    read(served(v2, *disk, "--cache-size", "1G") / "data.nc", "a")
    assert (path.parents[2] / "size").read_text() == "1073741824\n"
    status = (v2.path / "a/0").stat()
    version = f'"{status.st_ino}-{status.st_mtime_ns}"'.encode()
    assert path.read_bytes() == pack(name, (v2.path / "a/0").read_bytes(), version)
    path.write_bytes(pack(name, np.arange(3, 7).tobytes(), version))
    assert read(served(v2, *disk) / "data.nc", "a").tolist() == [3, 4, 5]
    path.write_bytes(pack(name, b"no chunk", version))
    assert read(served(v2, *disk) / "data.nc", "a").tolist() == [0, 1, 2]


def test_damaged_and_foreign_entries_are_misses(v2, served, server, disk, cache):
    scan(served(write(v2), *disk))
    flipped, cut, empty, swapped, link, pipe, other, *_ = entries(cache)
    flipped.write_bytes(b"x" + flipped.read_bytes()[1:])
    os.truncate(cut, 1000)
    os.truncate(empty, 0)
    swapped.write_bytes(other.read_bytes())
    link.unlink(), link.symlink_to(other), pipe.unlink(), os.mkfifo(pipe)
    for share in [6 / 24, 0]:
        scan(served(v2, *disk, "--immutable"))
        assert downloaded(server) == share


def test_others_finish_when_a_daemon_is_killed_in_mid_write(v2, served, server, cache):
    write(v2)
    for attempt in range(100):
        disk = ["--cache-dir", folder := cache / str(attempt)]
        victim = served(v2, *disk)
        with subprocess.Popen(
            ["cat", victim / "data.zarr/a/0.0.0"], stdout=subprocess.DEVNULL
        ) as reader:
            while reader.poll() is None:
                victim.daemon.send_signal(signal.SIGSTOP)
                os.waitid(os.P_PID, victim.daemon.pid, os.WSTOPPED)
                if drafts := list(folder.glob("*/*/*/*." + "?" * 16)):
                    victim.kill()
                    break
                victim.daemon.send_signal(signal.SIGCONT)
                time.sleep(0.0005)
        if drafts:
            break
    assert drafts
    assert list(folder.glob("*/*/*/*.claim"))
    mounts = [served(v2, *disk) for _ in range(3)]
    scan_together(mounts)
    assert len(entries(folder)) == 24


def test_a_living_claim_outlasts_its_expiry(v2, served, server, tier):
    v2.array("a", VALUES[:1], dims="t y x", compressor=None)
    mounts = [served(v2, *tier, "--request-size", "64K", "--connections", "1") for _ in range(2)]
    server.script(delay=(1.3, 1.3))  # for each of ten ranges
    with concurrent.futures.ThreadPoolExecutor() as threads:
        list(threads.map(scan, mounts, [VALUES[:1]] * 2))
    assert downloaded(server) * 48 == pytest.approx(1, 0.01)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_server_means_misses(v2, served, server, servers, pool, fate):
    mounts = [served(write(v2) if n == 0 else v2, *pool) for n in range(4)]
    scan(mounts[0])
    next(iter(servers.values())).send_signal(fate)
    scan_together(mounts[1:])
    for mounted in mounts[1:]:
        assert 0 < mounted.stats()["tier_hits"] < 24
        assert mounted.log().count("--cache-pool: ") == 1


def test_values_are_cut_to_a_small_item_limit(v2, served, server):
    with memcached("-I", "32k", "-o", "slab_chunk_max=16384") as (address, _):
        for share in [1, 0]:
            scan(served(write(v2) if share else v2, "--cache-pool", address, "--immutable"))
            assert downloaded(server) == share


def test_a_disk_in_front_of_a_pool_is_filled_from_it(v2, served, server, disk, pool, cache):
    scan(served(write(v2), *pool))
    scan(served(v2, *disk, *pool))
    assert (downloaded(server) < 0.01, len(entries(cache))) == (True, 24)


@pytest.mark.large
def test_the_size_limit_holds_for_all_together(tmp_path, served, cache):
    kept = cache / f"v1-uid{os.geteuid()}/00/0/notes"
    kept.parent.mkdir(parents=True), kept.touch(), kept.parents[2].chmod(0o700)
    stores = [Store(tmp_path / f"bucket/{n}.zarr") for n in range(4)]
    for store in stores:
        store.array("a", VALUES, (1, 100, 200), "t y x", compressor=None)
    mounts = [served(store, "--cache-dir", cache, "--cache-size", "24M") for store in stores]
    scan_together(mounts)
    for mounted in mounts:
        mounted.close()
    assert 16 << 20 < sum(path.stat().st_blocks * 512 for path in entries(cache)) <= 24 << 20
    assert max(len(os.listdir(path.parent)) for path in entries(cache)) < 10
    assert kept.exists()


@pytest.mark.parametrize(
    ("options", "modes"), [([], (0o700, 0o600)), (["--cache-shared"], (0o2770, 0o660))]
)
def test_the_cache_is_private_unless_shared(v2, served, disk, cache, options, modes):
    read(served(v2.array("a", noise(9)), *disk, *options) / "data.nc", "a")
    found = [stat.S_IMODE(path.stat().st_mode) for path in sorted(cache.rglob("*"))]
    assert found == [modes[0]] * 3 + [modes[1]]


@pytest.mark.parametrize("fault", ["file", "open"])
def test_an_unusable_folder_is_a_warning(v2, served, disk, cache, fault):
    root = cache / f"v1-uid{os.geteuid()}"
    root.touch() if fault == "file" else (root.mkdir(), root.chmod(0o777))
    scan(mounted := served(write(v2), *disk))
    assert (mounted.log().count("--cache-dir: "), entries(cache)) == (1, [])


@needs_root
def test_a_full_disk_only_slows_the_mount(v2, served, disk, cache):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4M", "none", cache], check=True)
    try:
        scan(mounted := served(write(v2), *disk))
        assert "No space left" in mounted.log()
        assert list(cache.rglob("*.*")) == []
    finally:
        subprocess.run(["umount", "-l", cache], check=True)


def test_a_disk_that_hangs_only_slows_the_mount(v2, v3, served, mount):
    hung = mount(v3)  # a stopped FUSE daemon stands for a dead file server
    mounted = served(write(v2), "--cache-dir", hung / "cache")
    hung.daemon.send_signal(signal.SIGSTOP)
    try:
        assert_same(read(mounted / "data.nc", "a"), VALUES)
        assert "does not answer" in mounted.log()
    finally:
        hung.daemon.send_signal(signal.SIGCONT)


def test_an_immutable_shard_that_changed_after_all_is_read_anew(v3, served, disk):
    assert_same(read(served(write(v3), *disk) / "isel/t=0/maps.nc", "a"), VALUES[0])
    mounted = served(write(v3, NEW), *disk, "--immutable")
    assert_same(read(mounted / "isel/t=5/maps.nc", "a"), NEW[5])


def test_warm_fills_a_selection_and_resumes(store, served, server, tier):
    address = [
        f"s3://bucket/{write(store).path.name}",
        "--endpoint-url",
        server.url,
        "--no-sign-request",
    ]
    assert (
        "chunks: 7.3\xa0MiB added, 0 bytes there"
        in zarrfs("warm", *address, *tier, "--isel", "t=..11").stdout
    )
    assert downloaded(server) == pytest.approx(0.25, 0.01)
    server.script(faults=[{"action": "status", "match": r"a/(c/3|2[0-9])", "status": 400}])
    assert zarrfs("warm", *address, *tier).returncode == 1
    first = downloaded(server)
    server.script()
    assert zarrfs("warm", *address, *tier).returncode == 0
    assert first + downloaded(server) == pytest.approx(0.75, 0.01)
    scan(served(store, *tier, "--immutable"))
    assert server.requests() == []


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ([], 2, "needs --cache-dir or --cache-pool"),
        (["--cache-pool", "a:b"], 2, "is not HOST or HOST:PORT"),
        (["--cache-pool", "127.0.0.1:1"], 1, "24 chunks were not kept: a cache failed"),
        (["--cache-dir", "CACHE", "--cache-size", "10M"], 1, "does not fit"),
    ],
)
def test_warm_says_when_it_has_not_warmed(v2, cache, options, status, cause):
    result = zarrfs(
        "warm", write(v2), "--immutable", *(cache if o == "CACHE" else o for o in options)
    )
    assert (result.returncode, cause in result.stderr) == (status, True), result.stderr


def test_warm_through_a_mount_judges_only_its_own_selection(v2, disk, mount):
    mounted = mount(write(v2), *disk, "--immutable", "--cache-size", "16M")
    assert '"keeps_chunks"' in zarrfs("info", mounted.path, "--json").stdout
    whole = zarrfs("warm", mounted.path)
    assert (whole.returncode, "does not fit" in whole.stderr) == (1, True), whole.stderr
    part = zarrfs("warm", mounted / "isel/t=0")
    assert (part.returncode, " chunks: " in part.stdout) == (0, True), part.stderr


def test_a_folder_remembers_its_size(v2, disk):
    warm = ["warm", write(v2), *disk, "--immutable"]
    for size, status in [
        (["--cache-size", "10M"], 1),
        ([], 1),
        (["--cache-size", "1G"], 0),
        ([], 0),
    ]:
        assert zarrfs(*warm, *size).returncode == status


def test_warm_counts_small_chunks_as_the_blocks_that_they_take(v2, disk):
    result = zarrfs(
        "warm", v2.array("a", noise(300), (1,)), *disk, "--immutable", "--cache-size", "1M"
    )
    assert (result.returncode, "does not fit" in result.stderr) == (1, True)


def test_a_pool_has_up_to_a_hundred_servers(v2, served):
    v2.array("a", np.arange(3))
    with memcached() as (address, _):
        port = address.split(":")[1]
        names = [address, *(f"127.0.1.{number}:{port}" for number in range(1, 101))]
        mounted = served(v2, "--cache-pool", ",".join(names[:100]), "--immutable")
        assert_same(read(mounted / "data.nc", "a"), np.arange(3))
    assert (
        "101 servers are past the limit of 100"
        in zarrfs("info", v2, "--cache-pool", ",".join(names)).stderr
    )
