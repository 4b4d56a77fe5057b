"""A file is a store like any other: what it costs, how it is kept, and how it fails."""

import json
import os
import shutil

import h5py
import netCDF4
import numpy as np
import pytest

from support.archives import Manner, assert_shows, days_from, write_days, write_file
from support.files import backdate
from support.mounts import refusal, zarrfs
from support.readers import assert_same, assert_unreadable, read
from support.servers import memcached
from support.stores import noise

VALUES = noise((12, 301, 400))
FORMATS = ["NETCDF3_64BIT_OFFSET", "NETCDF4"]
DATES = days_from((2020, 2, 25), 8)


def write_large(path, format="NETCDF4", values=VALUES, unlimited=False, **storage):
    path.parent.mkdir(exist_ok=True)
    with netCDF4.Dataset(path, "w", format=format) as file:
        for name, length in zip(["time", "y", "x"], values.shape, strict=True):
            file.createDimension(name, None if unlimited and name == "time" else length)
        for name in "a", "b":
            file.createVariable(name, "f4", ["time", "y", "x"], **storage)[:] = values
    backdate(path)


@pytest.mark.parametrize(("format", "unlimited"), [*zip(FORMATS, [True, False], strict=True)])
def test_a_variable_without_chunks_is_read_by_ranges(
    mount, server, bucket, options, format, unlimited
):
    write_large(bucket / "a.nc", format, unlimited=unlimited)
    mounted = mount("s3://bucket/a.nc", *options)
    assert len(server.requests()) <= 2
    assert_same(read(mounted / "maps.nc", "b", 11), VALUES[11])
    asked = server.requests()
    assert (len(asked), sum(request.sent for request in asked)) == (1, VALUES[11].nbytes)
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    assert len(server.requests()) <= len(VALUES)


def test_an_index_is_read_with_its_variable_and_neighbours_share_requests(
    mount, server, bucket, options
):
    write_large(bucket / "a.nc", chunksizes=(1, 20, 50), compression="zlib")
    mounted = mount("s3://bucket/a.nc", *options)
    assert sum(request.sent for request in server.requests()) <= 3 * 2**16
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    asked = server.requests()
    assert len(asked) <= 50  # for 1,536 chunks, whose index has two levels
    assert sum(request.sent for request in asked) <= 0.55 * (bucket / "a.nc").stat().st_size


@pytest.mark.parametrize("quirk", ["ignores_range", "hides_size", "is_chunked"])
@pytest.mark.parametrize("steps", [0, 3])
def test_servers_that_tell_less(mount, server, bucket, options, quirk, steps):
    values = VALUES[:steps] if steps else VALUES[:1, :9, :9]
    write_large(bucket / "a.nc", values=values, compression="zlib")
    server.script(**{quirk: True})
    assert_same(read(mount("s3://bucket/a.nc", *options) / "data.nc", "b"), values)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_is_known_by_its_content(mount, bucket, options, format):
    write_file(bucket / "202002.CHRTOUT_DOMAIN1", DATES, Manner(format))
    for address in bucket, "s3://bucket":
        assert_shows(mount(f"{address}/202002.CHRTOUT_DOMAIN1", *options) / "maps.nc", DATES)


@pytest.mark.parametrize("tier", ["disk", "pool"])
def test_a_second_node_reads_no_header_and_no_index(mount, server, bucket, options, tmp_path, tier):
    write_large(bucket / "a.nc", chunksizes=(1, 20, 50), compression="zlib")
    with memcached() as (pool, _):
        options += ["--cache-dir", tmp_path / "cache"] if tier == "disk" else ["--cache-pool", pool]
        first = mount("s3://bucket/a.nc", *options, "--no-prefetch")
        assert_same(read(first / "maps.nc", "a", 3), VALUES[3])
        server.requests()
        first.refresh()
        second = mount("s3://bucket/a.nc", *options, "--no-prefetch")
        assert_same(read(second / "maps.nc", "a", 3), VALUES[3])
        assert [request.sent for request in server.requests()] == [1, 1]
        write_large(bucket / "new.nc", values=VALUES + 1, chunksizes=(2, 301, 9))
        os.replace(bucket / "new.nc", bucket / "a.nc")
        assert_same(read(mount("s3://bucket/a.nc", *options) / "maps.nc", "a", 3), VALUES[3] + 1)


@pytest.mark.parametrize("storage", [{}, {"chunksizes": (1, 20, 50)}])
@pytest.mark.parametrize("is_local", [False, True])
def test_an_open_file_never_mixes_versions(mount, bucket, options, storage, is_local):
    write_large(bucket / "a.nc", **storage)
    mounted = mount(bucket / "a.nc" if is_local else "s3://bucket/a.nc", *options)
    assert_same(read(mounted / "maps.nc", "a", 0), VALUES[0])
    write_large(bucket / "new.nc", values=VALUES + 1, **storage)
    os.replace(bucket / "new.nc", bucket / "a.nc")
    for name in "a", "b":
        assert_unreadable(mounted, name, "has changed since its header was read", where=9)
    mounted.refresh()
    assert_same(read(mounted / "maps.nc", "a"), VALUES + 1)


def test_files_join_with_zarr_and_come_from_a_list(mount, bucket, tmp_path):
    import xarray

    write_days(bucket, DATES, "%d of %m.nc")
    with xarray.open_dataset(bucket / "01 of 03.nc") as day:
        day.to_zarr(bucket / "first.zarr")
    names = [path.name for path in bucket.glob("*") if not path.name.startswith("01")]
    text = "\ufeff# granules\r\n\r\n" + "".join(f"  {name} \r\n" for name in names)
    (bucket / "list.txt").write_bytes(text.encode())
    assert_shows(mount(f"@{bucket}/list.txt") / "series.nc", DATES)
    (tmp_path / "site.ini").write_text("[all]\nstore = @bucket/list.txt\n")
    assert_shows(mount(tmp_path / "site.ini", "--catalog") / "all/maps.nc", DATES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"# nothing\n", "has no address"),
        ("a.nc\n".encode("utf-16"), "save it as UTF-8"),
        (b"\nftp://host/a.nc\n", "line 2 of the list"),
        (None, "cannot be read"),
    ],
)
def test_a_wrong_list(tmp_path, text, cause):
    if text:
        (tmp_path / "list").write_bytes(text)
    assert cause in refusal(f"@{tmp_path}/list")


def test_files_are_browsed(mount, bucket, options):
    write_days(bucket, DATES, "%m/%d.NC")
    (bucket / "03/README").write_text("no store")
    mounted = mount("s3://bucket", "--browse", *options)
    assert sorted(os.listdir(mounted / "03")) == ["01.NC", "02.NC", "03.NC"]
    assert_shows(mounted / "03/02.NC/maps.nc", DATES[6:7])


@pytest.mark.parametrize("count", [8, 30])
def test_the_commands(mount, server, bucket, options, tmp_path, count):
    dates = days_from((2020, 2, 25), count)
    write_days(bucket, dates, manner=lambda n: Manner(storage={"compression": "zlib"}))
    given = ["s3://bucket/*/v.{time:%Y%m%d}.nc", *options]
    described = json.loads(zarrfs("info", *given, "--json").stdout)
    assert (described["container"], len(described["stores"])) == ("hdf5", count)
    assert "maps.nc" in zarrfs("plan", *given).stdout
    assert zarrfs("export", *given, tmp_path / "out.nc").returncode == 0
    assert_shows(tmp_path / "out.nc", dates)
    given += ["--cache-dir", tmp_path / "cache"]
    assert zarrfs("warm", *given).returncode == 0
    server.requests()
    assert_shows(mount(*given) / "data.nc", dates)
    assert max(request.sent for request in server.requests(r"\.nc")) == 1


@pytest.mark.parametrize("format", [*FORMATS, "NETCDF3_64BIT_DATA"])
def test_a_truncated_file_is_refused_by_name(tmp_path, format):
    write_file(tmp_path / "whole.nc", DATES, Manner(format))
    content = (tmp_path / "whole.nc").read_bytes()
    for size in 0, 3, 30, 200, len(content) // 2, len(content) - 1:
        (tmp_path / "cut.nc").write_bytes(content[:size])
        message = refusal(tmp_path / "cut.nc")
        assert "cut.nc: " in message
        assert size < 30 or "truncated" in message or "damaged" in message


def test_damage_is_found_by_the_checksums(tmp_path):
    write_file(tmp_path / "a.nc", DATES)
    content = (tmp_path / "a.nc").read_bytes()
    (tmp_path / "a.nc").write_bytes(content.replace(b"since 1990", b"since 1991"))
    assert "a.nc: the file is damaged: a checksum" in refusal(tmp_path / "a.nc")


@pytest.mark.resident_memory
def test_a_small_file_cannot_ask_for_much_memory(mount, tmp_path):
    """Each group is in the one above it twice, so there would be a billion paths."""
    (tmp_path / "files").mkdir()
    with h5py.File(tmp_path / "files/a.h5", "w") as file:
        group = file
        for _ in range(30):
            group["b"] = inner = group.create_group("a")
            group = inner
    mounted = mount(tmp_path / "files", "--browse")
    with pytest.raises(OSError, match="Input/output"):
        os.listdir(mounted / "a.h5")
    assert "a.h5: the file is damaged, or its metadata is past the limit" in mounted.errors()
    assert mounted.peak_mib() < 400


def test_a_count_of_records_that_was_left_open(mount, tmp_path):
    write_file(tmp_path / "a.nc", DATES, Manner("NETCDF3_CLASSIC"))
    shutil.copy(tmp_path / "a.nc", tmp_path / "streamed.nc")
    with (tmp_path / "streamed.nc").open("r+b") as file:
        file.write(b"CDF\1\xff\xff\xff\xff")
    assert_shows(mount(tmp_path / "streamed.nc") / "maps.nc", DATES)


@pytest.mark.parametrize("others", [0, 1])
def test_records_are_padded_unless_there_is_one_variable(mount, tmp_path, others):
    values = np.arange(700 * 3, dtype="i2").reshape(700, 3)
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format="NETCDF3_CLASSIC") as file:
        names = [file.createDimension("time", None), file.createDimension("x", 3)]
        for name in "ab"[: 1 + others]:
            file.createVariable(name, "i2", names)[:] = values
    assert_same(read(mount(tmp_path / "a.nc") / "data.nc", "ab"[others]), values)
