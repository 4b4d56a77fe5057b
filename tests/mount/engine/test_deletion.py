"""What is deleted under a mount is an error and never fill, as is what is written anew."""

import os
import shutil
import time

import numpy as np
import pytest

from support.readers import assert_same, assert_unreadable, read
from support.servers import KEYS
from support.stores import Store, noise, sharding

pytestmark = pytest.mark.threads

VALUES = noise((4, 200, 200))
SPARSE = VALUES * np.array([0, 1, 0, 1], "f4")[:, None, None]
GONE = "has been deleted"


def is_zero(cell):
    return not cell.any()


def write(store, values=VALUES, first_day=0, **layout):
    days = {"units": "days since 2020-01-01"}
    store.array("time", first_day + np.arange(len(values)), dims="time", attributes=days)
    layout = {"chunks": (1, *values.shape[1:]), "fill_value": 0} | layout
    return store.array("a", values, dims="time y x", absent=is_zero, **layout)


def strip(store):
    """Leaves the consolidated metadata alone, as some publishers do."""
    for path in [*store.path.glob("*/zarr.json"), *store.path.glob("**/.z[ag]*")]:
        path.unlink()
    return store


def read_step(mounted, step):
    """From a file of its own, so that nothing is read ahead."""
    return read(mounted / f"isel/time={step}/data.nc", "a")


@pytest.fixture(params=["local", "web", "s3"])
def opened(request, mount):
    def start(store):
        if request.param == "s3":
            return request.getfixturevalue("served")(store)
        if request.param == "web":
            return mount(f"{request.getfixturevalue('nginx').url}/bucket/{store.path.name}")
        return mount(store)

    return start


@pytest.mark.parametrize("deleted", ["", "a"], ids=["store", "array"])
@pytest.mark.parametrize("is_consolidated", [False, True], ids=["listed", "consolidated"])
def test_a_deleted_store_or_array_is_an_error(store, opened, is_consolidated, deleted):
    write(store)
    mounted = opened(store.consolidate() if is_consolidated else store)
    shutil.rmtree(store.path / deleted)
    assert_unreadable(mounted, "a", GONE)


@pytest.mark.parametrize("has_index", [False, True])
def test_deleted_shards_are_an_error(v3, served, has_index):
    mounted = served(write(v3, chunks=VALUES.shape, codecs=[sharding([1, 200, 200])]))
    if has_index:
        assert_same(read_step(mounted, 0), VALUES[0])
    shutil.rmtree(v3.path / "a")
    assert_unreadable(mounted, "a", GONE)


def test_a_deleted_member_of_a_join_is_an_error_and_the_others_read(minio, mount, tmp_path):
    for number, format in enumerate([2, 3]):
        member = write(Store(tmp_path / str(number), format), first_day=4 * number).consolidate()
        minio.upload(member.path, "deleted", f"{number}.zarr")
    mounted = mount("s3://deleted/*.zarr", "--endpoint-url", minio.url, **KEYS)
    s3 = minio.client()
    for item in s3.list_objects_v2(Bucket="deleted", Prefix="1.zarr/")["Contents"]:
        s3.delete_object(Bucket="deleted", Key=item["Key"])
    assert_same(read_step(mounted, 2), VALUES[2])
    assert_unreadable(mounted, "a", "s3://deleted/1.zarr: a/c/", GONE, where=6)


def test_a_store_deleted_from_azure_is_an_error(v3, azurite, mount):
    address = azurite.upload(write(v3).consolidate().path, "deleted", "v3.zarr", public=True)
    mounted = mount(address, "--endpoint-url", azurite.url, AZURE_STORAGE_ACCOUNT=azurite.account)
    for path in filter(lambda path: path.is_file(), v3.path.rglob("*")):
        azurite.delete(f"{address.removeprefix('az://')}/{path.relative_to(v3.path)}")
    assert_unreadable(mounted, "a", GONE)


def test_the_only_array_of_a_consolidated_store_is_missed_too(store, opened):
    mounted = opened(store.array("a", VALUES, fill_value=0).consolidate())
    shutil.rmtree(store.path / "a")
    assert_unreadable(mounted, "a", GONE)


def test_a_store_with_only_consolidated_metadata_may_be_sparse(store, opened):
    store.array("never", ((3,), "i4"), fill_value=0)
    mounted = opened(strip(write(store, SPARSE).consolidate()))
    assert read(mounted / "data.nc", "never").tolist() == [0, 0, 0]
    assert_same(read(mounted / "data.nc", "a"), SPARSE)


@pytest.mark.parametrize("deleted", ["", "a"], ids=["store", "array"])
def test_a_store_with_only_consolidated_metadata_is_missed_too(store, served, deleted):
    mounted = served(strip(write(store).consolidate()))
    assert_same(read_step(mounted, 0), VALUES[0])
    shutil.rmtree(store.path / deleted)
    assert_unreadable(mounted, "a", GONE)


def test_absent_chunks_share_their_question(store, served, server):
    mounted = served(store.array("a", ((300, 50), "f4"), (1, 50), fill_value=0).consolidate())
    start = time.monotonic()
    assert not read(mounted / "data.nc", "a").any()
    assert 1 <= len(server.requests(r"/\.z|zarr\.json")) <= 2 + (time.monotonic() - start) / 3


def test_without_an_answer_an_absent_chunk_is_an_error(v2, served, server):
    mounted = served(write(v2, SPARSE).consolidate(), "--timeout", "200ms")
    server.script(faults=[{"action": "status", "match": "a/.zarray"}])
    assert_unreadable(mounted, "a", "may have been deleted: a/.zarray", "503", where=0)


def test_what_seemed_absent_is_forgotten_with_the_array(v2, served, tmp_path):
    """A chunk file of this size is read directly, so the kernel keeps none of it."""
    values = noise((3, 300, 300)) * np.array([0, 1, 1], "f4")[:, None, None]
    mounted = served(write(v2, values), "--no-prefetch", "--chunks", "time=1")
    chunks = mounted.path / "data.zarr/a"
    assert not any((chunks / "0.0.0").read_bytes())
    (v2.path / "a").rename(tmp_path / "away")
    time.sleep(3)  # for which the last answer serves
    for name in ["1.0.0", "0.0.0"]:
        with pytest.raises(OSError, match="Input/output"):
            (chunks / name).read_bytes()


def write_later(store, *values, **changes):
    """As a few seconds after the mount."""
    shutil.rmtree(store.path / "a")
    store.array("a", *values, **{"dims": "time y x", "fill_value": 0} | changes)
    for path in (store.path / "a").rglob("*"):
        os.utime(path, (time.time() + 5,) * 2)


@pytest.mark.parametrize(
    ("values", "changes", "cause"),
    [
        (VALUES, {"attributes": {"scale_factor": 2}}, "scale_factor"),
        (VALUES, {"attributes": {"units": "degC"}}, "units"),
        (VALUES.astype("i4"), {}, "type"),
        (VALUES, {"chunks": (2, 100, 200)}, "chunks"),
        (VALUES[:2], {}, "shape"),
        (VALUES, {"fill_value": -1}, "fill value"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_array_written_anew_is_an_error_until_a_refresh(
    store, nginx, mount, values, changes, cause
):
    write(store).consolidate()
    mounted = mount(f"{nginx.url}/bucket/{store.path.name}" if store.format == 2 else store)
    write_later(store, values, **{"chunks": (1, 200, 200)} | changes)
    assert_unreadable(mounted, "a", f"differs in its {cause};")
    if cause != "shape":  # which no longer suits the time axis
        store.consolidate()
        mounted.refresh()
        assert_same(read(mounted / "data.nc", "a"), values)


def test_an_array_that_has_only_grown_and_been_described_reads_on(store, mount):
    mounted = mount(write(store, VALUES[:3]).consolidate())
    write_later(store, VALUES + 1, (1, 200, 200), attributes={"history": "appended"})
    assert_same(read(mounted / "data.nc", "a"), VALUES[:3] + 1)
