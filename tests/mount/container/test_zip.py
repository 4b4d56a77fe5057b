"""Zarr stores in zips."""

import os
import shutil
import zipfile

import pytest
import zarr

from support.mounts import refusal
from support.readers import assert_everywhere, assert_same, assert_unreadable, read
from support.references import assert_like_originals, climate
from support.servers import KEYS
from support.stores import BYTES, Store, compressible, noise, sharding
from support.tools import needs_zarr3

VALUES, NEW = noise((8, 200, 200)), noise((8, 200, 200), seed=1)
METHODS = {"stored": zipfile.ZIP_STORED, "deflated": zipfile.ZIP_DEFLATED}


class Unseekable:
    """So that sizes and CRCs come after the data, as a streaming writer has them."""

    def __init__(self, file):
        self.write, self.flush = file.write, file.flush


def pack(store, method=zipfile.ZIP_STORED, top="", is_streamed=False, more=None):
    path = store.path.with_name("store.zip")
    with (
        path.with_name("new").open("wb") as file,
        zipfile.ZipFile(Unseekable(file) if is_streamed else file, "w", method) as out,
    ):
        out.comment = b"A comment with PK\5\6 in it" * is_streamed
        for entry in sorted(store.path.rglob("*")):
            out.write(entry, f"{top}{entry.relative_to(store.path)}")
        for name, data in (more or {}).items():
            out.writestr(name, data)
    return path.with_name("new").rename(path)


def fill(store, values=VALUES):
    return store.array("a", values, (1, 200, 200), "time y x")


@needs_zarr3
@pytest.mark.parametrize("format", [2, 3])
def test_zarr_pythons_zip_on_minio_equals_the_original(minio, mount, tmp_path, format):
    climate().to_netcdf(tmp_path / "original.nc")
    (tmp_path / "out").mkdir()
    with zarr.storage.ZipStore(tmp_path / "out/data", mode="w") as store:
        climate().to_zarr(store, zarr_format=format)
    with zipfile.ZipFile(tmp_path / "out/data") as written:
        assert len(set(written.namelist())) < len(written.namelist())
    address = minio.upload(tmp_path / "out", "zips", tmp_path.name) + "/data"
    mounted = mount(address, "--endpoint-url", minio.url, **KEYS)
    assert_like_originals(mounted, [tmp_path / "original.nc"])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("top", ["", "./", "some/data.zarr/"])
def test_a_zipped_folder(store, mount, method, top):
    fill(store).group("g").array("g/b", NEW[0], absent=lambda cell: False)
    more = {"README": "text", "__MACOSX/some/._.zgroup": "x", "__MACOSX/._.zmetadata": "x"}
    mounted = mount(pack(store, METHODS[method], top, is_streamed=bool(top), more=more))
    assert_everywhere(mounted, store, "a", VALUES)
    assert_same(read(mounted / "data.nc", "g/b"), NEW[0])


def test_zip64(v2, mount, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    path = pack(fill(v2))
    assert b"PK\6\6" in path.read_bytes()[-200:]
    assert_same(read(mount(path) / "data.nc", "a"), VALUES)


def test_the_last_of_a_rewritten_entry_counts(v2, mount, tmp_path):
    newer = fill(Store(tmp_path / "newer"), NEW).path / "a/0.0.0"
    mounted = mount(pack(fill(v2), more={"a/0.0.0": newer.read_bytes()}))
    assert_same(read(mounted / "data.nc", "a", slice(2)), [NEW[0], VALUES[1]])


@pytest.mark.parametrize("method", METHODS)
def test_a_remote_zip_is_read_by_ranges_also_within_a_shard(v3, server, mount, method):
    values = compressible((16, 200, 200))
    v3.array("a", values, (8, 200, 200), "time y x", codecs=[sharding([1, 200, 200], [BYTES])])
    size = pack(v3, METHODS[method]).stat().st_size
    mounted = mount(f"{server.url}/bucket/store.zip", "--no-prefetch")
    assert_same(read(mounted / "isel/time=9/data.nc", "a"), values[9])
    sent = sum(request.sent for request in server.requests()) - 70_000
    assert sent < size / (15 if method == "stored" else 1.9)
    assert_same(read(mounted / "data.nc", "a"), values)


def test_a_server_without_ranges_sends_the_zip_whole(v2, server, mount):
    pack(fill(v2))
    server.script(ignores_range=True)
    assert_same(read(mount(f"{server.url}/bucket/store.zip") / "data.nc", "a"), VALUES)
    assert len(server.requests()) == 2


@pytest.mark.parametrize("method", METHODS)
def test_a_changed_bit_fails_the_crc(v2, mount, method):
    path = pack(v2.array("a", VALUES, (1, 200, 200), compressor=None), METHODS[method])
    data = bytearray(path.read_bytes())
    data[len(data) * 7 // 16] ^= 1
    path.write_bytes(data)
    assert_unreadable(mount(path), "a", "a/3.0.0", "CRC")


def test_a_replaced_zip_is_an_error_until_a_refresh_which_keeps_what_is_the_same(v2, server, mount):
    pack(fill(v2))
    mounted = mount(f"{server.url}/bucket/store.zip", "--no-prefetch")
    assert_same(read(mounted / "isel/time=0..3/data.nc", "a"), VALUES[:4])
    changed = VALUES.copy()
    changed[0] = NEW[0]
    pack(fill(v2, changed), top="moved/")
    assert_unreadable(mounted, "a", "the zip has changed", where=7)
    mounted.refresh()
    server.requests()
    assert_same(read(mounted / "isel/time=0..3/data.nc", "a"), changed[:4])
    assert len(server.requests()) == 1


def test_a_cache_serves_a_zip_with_no_request_for_its_chunks(v2, server, mount, tmp_path):
    pack(fill(v2))
    for expected in 8, 0:
        mounted = mount(f"{server.url}/bucket/store.zip", "--cache-dir", tmp_path / "cache")
        server.requests()
        assert_same(read(mounted / "data.nc", "a"), VALUES)
        assert len(server.requests()) == expected


def test_what_is_wrong_with_a_zip_is_named(v2, tmp_path):
    fill(v2)
    assert "method 12 is not supported" in refusal(pack(v2, zipfile.ZIP_BZIP2))
    assert "several Zarr stores" in refusal(pack(v2, top="a/", more={"b/.zgroup": "{}"}))
    os.truncate(path := pack(v2), 500_000)
    assert "no whole zip" in refusal(path)
    path.write_bytes(pack(v2).read_bytes().replace(b"PK\1\2", b"PK\1\3", 1))
    assert "damaged" in refusal(path)
    assert "no Zarr store" in refusal(
        shutil.make_archive(tmp_path / "x", "zip", v2.path / "..", "store.zip")
    )
