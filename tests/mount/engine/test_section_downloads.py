"""Only the needed sections of large chunks are downloaded: how many bytes, in how many requests."""

import json
import os

import netCDF4
import numpy as np
import pytest

from support import blosc
from support.mounts import zarrfs
from support.readers import assert_same, read
from support.references import documents, write_json
from support.servers import memcached
from support.stores import BYTES, Store, compressible, sharding, write
from support.tools import run

pytestmark = pytest.mark.threads

HOURS = {"units": "hours since 2020-01-01"}
VALUES = compressible((2, 32, 256, 256))  # a map is a 32nd of a chunk of 8 MiB
CHUNKS, DIMS = (1, 32, 256, 256), "time level y x"
BLOSC = blosc.codec(block=1 << 15)


def stored_size(store, name="a"):
    files = (store.path / name).rglob("*")
    return sum(f.stat().st_size for f in files if f.is_file() and f.name[0].isdigit())


def sent(server):
    return sum(request.sent for request in server.requests("/a/[0-9c]|/file"))


@pytest.fixture(scope="module")
def hour(tmp_path_factory):
    """One hour of ARCO-ERA5's layout, and its store, in which that is every hour."""
    values = compressible((1, 37, 721, 1440)).astype("f4")
    store = Store(tmp_path_factory.mktemp("era5") / "v2.zarr")
    dims, settings = "time level lat lon", {"compressor": blosc.codec(block=0)}
    store.array("a", values, None, dims, **settings)
    store.array("a", ((24, *values.shape[1:]), "f4"), values.shape, dims, **settings)
    store.array("time", np.arange(24), dims="time", attributes=HOURS)
    store.array("level", np.arange(37) * 25, dims="level", attributes={"units": "hPa"})
    for n in range(1, 24):
        os.link(store.path / "a/0.0.0.0", store.path / f"a/{n}.0.0.0")
    return values[0], store


@pytest.fixture
def era5(hour, tmp_path, served):
    (tmp_path / "bucket").mkdir()
    (tmp_path / "bucket/v2.zarr").symlink_to(hour[1].path)
    return served(hour[1])


@pytest.mark.large
class TestLevels:
    def test_one_map(self, hour, era5, server):
        assert_same(read(era5 / "maps.nc", "a", (5, 20)), hour[0][20])
        assert sent(server) * 15 < stored_size(hour[1]) / 24

    def test_one_map_through_cdo(self, hour, era5, server):
        one = ["[", "-select,level=500,timestep=1", era5 / "maps.nc", "]"]
        printed = run("cdo", "-s", "outputf,%.0f", "-fldsum", *one)
        assert float(printed) == hour[0][20].sum(dtype="f8")
        assert sent(server) * 15 < stored_size(hour[1]) / 24

    def test_a_day_at_one_point(self, hour, era5, server):
        found = read(era5 / "series.nc", "a", (slice(None), 20, 300, 700))
        assert_same(found, [hour[0][20, 300, 700]] * 24)
        assert sent(server) * 100 < stored_size(hour[1])

    @pytest.mark.parametrize("path", ["series.nc", "isel/lat=100..259,lon=0..239/maps.nc"])
    def test_a_day_in_one_region(self, hour, era5, server, path):
        region = (slice(100, 260), slice(240))
        server.script(link_rate=12.5e6)  # a faster line is given more to download ahead
        found = read(era5 / path, "a", (slice(None), 20, *(() if "/" in path else region)))
        assert_same(found, [hour[0][20][region]] * 24)
        assert sent(server) * 50 < stored_size(hour[1])


@pytest.fixture
def series(v2):
    """Chunks that are long in time, each of nine blocks."""
    values = compressible((2160, 20, 200))
    return values, v2.array("a", values, (2160, 10, 50), "time y x", compressor=blosc.codec())


def test_one_map_of_chunks_that_are_long_in_time(series, served, server):
    values, store = series
    assert_same(read(served(store) / "maps.nc", "a", 1080), values[1080])
    assert sent(server) * 6 < stored_size(store)


@pytest.mark.parametrize("step", [1, -1])
def test_a_walk_through_time_takes_each_byte_once_and_spills_nothing(series, served, server, step):
    values, store = series
    mounted = served(store, "--memory", "24M", "--spill-size", "0")
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        for n in range(2160)[::step]:
            assert_same(file["a"][n], values[n])
    assert sent(server) <= 1.01 * stored_size(store)


@pytest.mark.large
def test_a_slab_that_is_larger_than_the_memory_is_downloaded_once(v2, served, server):
    """Each map is several chunks of maps.nc, and the round trip is long beside a chunk."""
    chunk = compressible((2160, 10, 50))
    v2.array("a", chunk, chunk.shape, "time y x", compressor=BLOSC)
    v2.array("a", ((4320, 80, 500), "i4"), chunk.shape, "time y x", compressor=BLOSC)
    server.script(aliases=[[r"/a/\d.*", "/a/0.0.0"]], delay=[0.02, 0.02])
    mounted = served(v2, "--memory", "64M", "--spill-size", "0")
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        for n in range(4320):
            assert_same(file["a"][n][70:, 450:], chunk[n % 2160])
    assert sent(server) <= 1.1 * 160 * stored_size(v2)


def test_a_walk_through_time_takes_growing_runs(v2, served, server):
    values = compressible((4096, 10, 100))
    v2.array("a", values, (4096, 10, 50), "time y x", compressor=BLOSC)
    with netCDF4.Dataset(served(v2) / "maps.nc") as file:
        for n in range(4096):
            assert_same(file["a"][n], values[n])
    blocks = len(blosc.starts_of((v2.path / "a/0.0.0").read_bytes()))
    assert len(server.requests("/a/0.0.0")) <= blocks / 4


def test_a_scan_takes_each_chunk_in_one_request(v2, served, server):
    mounted = served(v2.array("a", VALUES, CHUNKS, DIMS, compressor=BLOSC))
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    assert len(server.requests("/a/")) == 2


def test_neighbouring_blocks_share_a_request(v2, served, server):
    mounted = served(v2.array("a", VALUES, CHUNKS, DIMS, compressor=BLOSC))
    chunk = v2.path / "a/0.0.0.0"
    write(chunk, blosc.reordered(chunk.read_bytes(), range))
    found = read(mounted / "isel/time=0,level=4..11/data.nc", "a")
    assert_same(found.squeeze(), VALUES[0, 4:12])
    assert len(server.requests("/a/")) == 2


def transposed(order):
    return {"name": "transpose", "configuration": {"order": order}}


V3_BLOSC = {"name": "blosc", "configuration": {"cname": "zstd", "clevel": 1, "blocksize": 1 << 17}}
BIG_ENDIAN = {"name": "bytes", "configuration": {"endian": "big"}}
FORMS = {
    "blosc": (2, {"compressor": BLOSC}),
    "plain": (2, {"compressor": None}),
    "plain big-endian": (3, {"codecs": [BIG_ENDIAN]}),
    "transposed": (3, {"codecs": [transposed([1, 0, 3, 2]), BYTES, V3_BLOSC]}),
    "blosc in shards": (3, {"codecs": [sharding(CHUNKS, [BYTES, V3_BLOSC])]}),
    "plain in shards": (3, {"codecs": [sharding(CHUNKS, [BYTES], "start")]}),
}


def in_form(tmp_path, form):
    format, settings = FORMS[form]
    chunks = VALUES.shape if "shards" in form else CHUNKS
    return Store(tmp_path / "bucket/s.zarr", format).array("a", VALUES, chunks, DIMS, **settings)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_chunk(tmp_path, served, server, form):
    store = in_form(tmp_path, form)
    assert_same(read(served(store) / "maps.nc", "a", (1, 7)), VALUES[1, 7])
    assert sent(server) * 10 < stored_size(store) / 2


@pytest.mark.parametrize("compressor", [BLOSC, None], ids=["blosc", "plain"])
def test_in_fortran_order_a_column_is_cheap(v2, served, server, compressor):
    mounted = served(v2.array("a", VALUES, CHUNKS, DIMS, compressor=compressor, order="F"))
    assert_same(read(mounted / "isel/x=9/data.nc", "a").squeeze(), VALUES[..., 9])
    assert sent(server) * 10 < stored_size(v2)


@pytest.mark.parametrize("compressor", [BLOSC, None], ids=["blosc", "plain"])
def test_behind_references(v2, tmp_path, mount, server, compressor):
    v2.array("a", VALUES, CHUNKS, DIMS, compressor=compressor)
    chunks = [(v2.path / f"a/{n}.0.0.0").read_bytes() for n in range(2)]
    write(tmp_path / "bucket/file", b"header" + b"".join(chunks))
    references = documents(VALUES, CHUNKS, compressor=compressor)
    references["a/.zattrs"] = {"_ARRAY_DIMENSIONS": DIMS.split()}
    for n, chunk in enumerate(chunks):
        place = [6 + n * len(chunks[0]), len(chunk)]
        references[f"a/{n}.0.0.0"] = [f"{server.url}/bucket/file", *place]
    write_json(tmp_path / "bucket/set.json", references)
    mounted = mount(f"{server.url}/bucket/set.json")
    assert_same(read(mounted / "maps.nc", "a", (1, 7)), VALUES[1, 7])
    assert sent(server) * 10 < len(chunks[1])


def test_a_chunk_under_a_checksum_is_downloaded_whole(v3, served, server):
    codecs = [BYTES, V3_BLOSC, {"name": "numcodecs.crc32", "configuration": {}}]
    mounted = served(v3.array("a", VALUES[:1], CHUNKS, DIMS, codecs=codecs))
    assert_same(read(mounted / "maps.nc", "a", (0, 7)), VALUES[0, 7])
    assert sent(server) == stored_size(v3)


@pytest.mark.parametrize("form", ["blosc", "plain", "plain in shards"])
@pytest.mark.parametrize("quirk", ["ignores_range", "hides_size", "has_etags"])
def test_a_server_that_lacks_something(tmp_path, served, server, form, quirk):
    store = in_form(tmp_path, form)
    server.script(**{quirk: quirk != "has_etags"})
    mounted = served(store)
    for level in 7, 20, 30:
        assert_same(read(mounted / "maps.nc", "a", (1, level)), VALUES[1, level])
    is_held_by_index = "shards" in form and quirk != "ignores_range"  # and so has sections
    assert len(server.requests("/a/[1c]")) <= (5 if is_held_by_index else 3)


def test_a_small_chunk_is_not_worth_a_long_round_trip(v2, served, server):
    v2.array("a", VALUES[:, :9], (1, 9, 256, 256), DIMS, compressor=BLOSC)
    server.script(delay=[0.4, 0.4])
    assert_same(read(served(v2.consolidate()) / "maps.nc", "a", (1, 7)), VALUES[1, 7])
    assert len(server.requests("/a/")) == 1


@pytest.fixture(params=["disk", "pool"])
def tier(request, tmp_path_factory):
    if request.param == "disk":
        yield ["--cache-dir", tmp_path_factory.mktemp("cache")]
    else:
        with memcached("-m", "256") as (address, _):
            yield ["--cache-pool", address]


@pytest.mark.parametrize("form", ["blosc", "plain", "blosc in shards", "plain in shards"])
def test_a_tier_keeps_sections(tmp_path, served, server, tier, form):
    store = in_form(tmp_path, form)
    for most in stored_size(store) / 20, 10:
        assert_same(read(served(store, *tier) / "maps.nc", "a", (1, 7)), VALUES[1, 7])
        assert sent(server) < most
    assert_same(read(served(store, *tier) / "data.nc", "a"), VALUES)
    assert sent(server) < 0.99 * stored_size(store)


@pytest.mark.parametrize("form", ["blosc", "plain", "blosc in shards", "plain in shards"])
def test_a_tier_serves_sections_from_whole_chunks(tmp_path, served, server, tier, form):
    store = in_form(tmp_path, form)
    scanned = served(store, *tier)
    assert_same(read(scanned / "data.nc", "a"), VALUES)
    assert scanned.stats()["chunks_decoded"] == 2
    assert_same(read(served(store, *tier) / "maps.nc", "a", (1, 7)), VALUES[1, 7])
    assert sent(server) < 10


def address_of(store, server):
    return [f"s3://bucket/{store.path.name}", "--endpoint-url", server.url, "--no-sign-request"]


def test_warm_loads_the_sections_of_its_selection(tmp_path, served, server, tier):
    store = in_form(tmp_path, "blosc")
    warmed = zarrfs("warm", *address_of(store, server), *tier, "--isel", "level=7")
    assert warmed.stdout.startswith("2 chunks"), warmed.stderr
    assert sent(server) * 10 < stored_size(store)
    assert_same(read(served(store, *tier) / "maps.nc", "a", (slice(None), 7)), VALUES[:, 7])
    assert sent(server) < 10


def test_export_loads_the_sections_of_its_selection(tmp_path, server):
    store, path = in_form(tmp_path, "blosc"), str(tmp_path / "out.nc")
    exported = zarrfs("export", *address_of(store, server), path, "--isel", "level=7")
    assert exported.returncode == 0, exported.stderr
    assert_same(read(path, "a").squeeze(), VALUES[:, 7])
    assert sent(server) * 10 < stored_size(store)


@pytest.mark.large
@pytest.mark.parametrize(("job", "view"), [("map", "maps.nc"), ("series", "series.nc")])
def test_plan_counts_sections(hour, era5, server, job, view):
    planned = zarrfs("plan", *address_of(hour[1], server), "--json")
    cost = json.loads(planned.stdout)["variables"][0][job]["files"][view]
    server.requests()
    read(era5 / view, "a", (12, 18) if job == "map" else (slice(None), 18, 360, 720))
    assert 0.6 < cost["downloaded_bytes"] / sent(server) < 1.6


def test_plan_knows_that_a_walk_keeps_only_sections(series, server):
    planned = zarrfs("plan", *address_of(series[1], server), "--json", "--memory", "24M")
    cost = json.loads(planned.stdout)["variables"][0]["scan"]["files"]["maps.nc"]
    assert cost["working_set"] == "fits"
    assert cost["working_set_bytes"] < series[0].nbytes / 6


def test_a_quota_counts_sections(tmp_path, served):
    mounted = served(in_form(tmp_path, "plain"), "--quota", "1M", "--no-prefetch")
    for level in 3, 9, 21:
        assert_same(read(mounted / "maps.nc", "a", (1, level)), VALUES[1, level])
    with pytest.raises((OSError, RuntimeError)):
        read(mounted / "maps.nc", "a", 0)
