"""Repositories that Icechunk writes, in both formats."""

import contextlib
import datetime
import json
import os
import shutil
import time

import h5py
import numpy as np
import pytest

import simulator
from icechunk_writer import Repository, split_every
from support.mounts import refusal, zarrfs
from support.readers import assert_same, assert_unreadable, read
from support.references import assert_like_originals, climate
from support.servers import KEYS
from support.stores import BYTES, Store, noise, sharding, write
from support.tools import needs_icechunk, needs_zarr3

OLD, NEW = noise((8, 200, 200), seed=1), noise((8, 200, 200), seed=2)
SIZE = OLD[0].nbytes

pytestmark = needs_icechunk


@pytest.fixture(params=[1, 2])
def create(request, tmp_path):
    return lambda **config: Repository(tmp_path / "bucket/repo", request.param, **config)


@pytest.fixture
def plain(tmp_path):
    """A folder with the array `a` alone, to be committed."""

    def make(values, chunks=(1, 200, 200), **settings):
        shutil.rmtree(tmp_path / "plain", ignore_errors=True)
        return Store(tmp_path / "plain", 3).array("a", values, chunks, **settings)

    return make


@needs_zarr3
def test_a_dataset_on_minio_equals_the_original(create, minio, mount, tmp_path):
    dataset = climate(steps=12)
    dataset.to_netcdf(tmp_path / "original.nc")
    dataset.tas.encoding |= {"chunks": (2, 9, 12), "shards": (4, 18, 24)}
    dataset.pr.encoding |= {"chunks": (1, 18, 20)}
    dataset.to_zarr(tmp_path / "plain", zarr_format=3, consolidated=False)
    repository = create(manifest=split_every(2))
    repository.commit(tmp_path / "plain")
    assert len(list((repository.path / "manifests").iterdir())) > 8
    address = minio.upload(repository.path, "icechunk", tmp_path.name)
    mounted = mount(address, "--endpoint-url", minio.url, **KEYS)
    assert_like_originals(mounted, [tmp_path / "original.nc"])


def test_scalars_groups_inline_shards_and_absent_chunks(create, mount, plain):
    store = plain(OLD[:, :2, :4], (2, 2, 4), codecs=[sharding([1, 2, 2], [BYTES])])
    store.group("g").array("g/s", np.array(2.5)).array("never", ((3,), "i4"))
    repository = create()
    repository.commit(store, deleted=["a/c/1/0/0"])
    assert not (repository.path / "chunks").exists()
    mounted, expected = mount(repository), OLD[:, :2, :4].copy()
    expected[2:4] = 0
    assert_same(read(mounted / "data.nc", "a"), expected)
    assert read(mounted / "data.nc", "g/s") == 2.5
    assert read(mounted / "data.nc", "never").tolist() == [0, 0, 0]


def test_revisions(create, mount, plain, nginx):
    repository = create()
    first = repository.commit(plain(np.full(3, 1), (3,)))
    between = datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=2)))
    for call in ("createTag", "v 1"), ("createTag", "gone"), ("createBranch", "side"):
        repository.call(*call, first)
    repository.call("deleteTag", "gone")
    repository.commit(plain(np.full(3, 2), (3,)), "side")
    last = repository.commit(plain(np.full(3, 3), (3,)), message="The last")
    revisions = {"main": 3, "side": 2, "v 1": 1, first: 1, first.lower(): 1}
    revisions |= {between.isoformat(): 1, str(between.year + 1): 3}
    for revision, value in revisions.items():
        mounted = mount(f"{nginx.url}/bucket/repo/", "--revision", revision)
        assert read(mounted / "data.nc", "a")[0] == value, revision
    info = json.loads(zarrfs("info", repository, "--json").stdout)
    assert (info["branches"], info["tags"]) == (["main", "side"], ["v 1"])
    assert (info["container"], info["revision"]["snapshot"]) == ("icechunk", last)
    assert "Branches: main, side\nTags: v 1\n" in zarrfs("info", mounted.path).stdout
    assert '"gone"' in refusal(repository, "--revision", "gone")
    assert 'did you mean "side"' in refusal(repository, "--revision", "sid")
    assert "no commit as early as 2001" in refusal(repository, "--revision", "2001")
    assert "0" * 20 in refusal(repository, "--revision", "0" * 20)


@pytest.mark.parametrize("memory", ["64M", "3M"], ids=["memory", "spill file"])
def test_two_revisions_in_one_mount_keep_their_own_chunks(create, mount, plain, tmp_path, memory):
    repository, values = create(), noise((40, 200, 200))
    first = repository.commit(plain(values, (2, 200, 200)))
    repository.commit(plain(values + 1, (2, 200, 200)))
    entry = f"store = {repository.path}\n"
    (tmp_path / "both.ini").write_text(f"[main]\n{entry}[old]\n{entry}revision = {first}\n")
    mounted = mount(tmp_path / "both.ini", "--catalog", "--memory", memory)
    main, old = mounted / "main/maps.nc", mounted / "old/maps.nc"
    half = slice(0, None, 2)  # of each chunk, so that it is spilled
    assert_same(read(main, "a", half), values[half] + 1)
    with h5py.File(old) as kept:
        before = os.stat(main).st_ino
        mounted.hang_up(lambda: os.stat(main).st_ino != before)
        assert_same(read(main, "a", half), values[half] + 1)
        assert_same(kept["a"][:], values)


def test_a_commit_changes_nothing_that_an_open_file_shows(create, server, mount, plain, options):
    repository = create(manifest=split_every(1))
    repository.commit(plain(OLD))
    mounted = mount("s3://bucket/repo", *options, "--no-prefetch")
    with h5py.File(mounted / "native.nc") as kept:
        assert_same(kept["a"][0], OLD[0])
        repository.commit(plain(NEW))
        assert_same(kept["a"][2], OLD[2])
        assert_same(read(mounted / "native.nc", "a", 4), OLD[4])
        mounted.refresh()
        assert_same(read(mounted / "native.nc", "a"), NEW)
        assert_same(kept["a"][:], OLD)


def test_only_what_a_commit_has_changed_is_downloaded(
    create, server, mount, plain, options, tmp_path
):
    repository = create()
    repository.commit(plain(OLD))
    options += "--cache-dir", tmp_path / "cache"
    mounted = mount("s3://bucket/repo", *options[:3])
    assert zarrfs("warm", "s3://bucket/repo", *options).returncode == 0
    assert_same(read(mounted / "data.nc", "a"), OLD)
    repository.commit(plain(NEW, absent=lambda cell: cell[0, 0, 0] != NEW[3, 0, 0]))
    expected = np.concatenate([OLD[:3], NEW[3:4], OLD[4:]])
    mounted.refresh()
    server.requests()
    for reader in mounted, mount("s3://bucket/repo", *options):
        assert_same(read(reader / "data.nc", "a"), expected)
        folders = [request.path.split("/")[3] for request in server.requests("chunks|manifests")]
        assert folders == ["manifests", "chunks"]


def test_manifests_are_loaded_on_demand(create, server, mount, plain, options):
    create(manifest=split_every(2)).commit(plain(OLD, (1, 50, 200)))
    mounted = mount("s3://bucket/repo", *options, "--no-prefetch")
    assert not server.requests("manifests")
    assert_same(read(mounted / "isel/dim_8=4..5/data.nc", "a"), OLD[4:6])
    assert len(server.requests("manifests")) == 2


@pytest.mark.parametrize("folder", ["chunks", "manifests"])
@pytest.mark.parametrize("fault", ["missing", "cut", "swapped"])
def test_a_missing_or_damaged_file_is_never_fill(create, mount, plain, folder, fault):
    repository = create(manifest=split_every(4))
    repository.commit(plain(OLD))
    file, second, *_ = (repository.path / folder).iterdir()
    other = second.read_bytes() if folder == "manifests" else bytes(file.stat().st_size)
    file.write_bytes(other if fault == "swapped" else file.read_bytes()[:-5])
    if fault == "missing":
        file.unlink()
    assert_unreadable(mount(repository), "a", f"{folder}/{file.name}")


def test_a_damaged_snapshot_fails_the_mount(create, plain):
    repository = create()
    snapshot = repository.path / "snapshots" / repository.commit(plain(OLD))
    data = snapshot.read_bytes()
    snapshot.write_bytes(data[:-5])
    assert f"snapshots/{snapshot.name}: the file is damaged" in refusal(repository)
    snapshot.write_bytes(data[:36] + b"\3" + data[37:])
    assert "format 3" in refusal(repository)


def virtual(location, count=8, size=SIZE, **expected):
    chunk = {"location": location, "length": size, **expected}
    return {"/a": [chunk | {"index": [n, 0, 0], "offset": n * size} for n in range(count)]}


def container(prefix, kind, **settings):
    entry = {"urlPrefix": prefix, "store": {"type": kind, "field0": settings}}
    return {"virtualChunkContainers": {prefix: entry}}


@pytest.fixture
def empty(plain, tmp_path):
    write(tmp_path / "files/a b.bin", OLD.tobytes())
    return plain((OLD.shape, OLD.dtype), codecs=[BYTES])


def test_virtual_chunks_share_requests(create, server, mount, empty, options):
    create(**container("s3://files/", "S3")).commit(empty, virtual=virtual("s3://files/a%20b.bin"))
    mounted = mount("s3://bucket/repo", *options, AWS_ENDPOINT_URL=server.url)
    assert_same(read(mounted / "data.nc", "a"), OLD)
    assert len(server.requests("files")) <= 2


def test_a_location_may_be_relative_to_a_named_container(mount, empty, options, tmp_path):
    repository = Repository(tmp_path / "bucket/repo", 1, **container("s3://files/", "S3"))
    repository.commit(empty, virtual=virtual("vcc://named/a%20b.bin"))
    assert_unreadable(mount(repository, *options), "a", 'no virtual chunk container "named"')
    config = repository.path / "config.yaml"  # the library for Node cannot give names
    config.write_text(config.read_text().replace("name: null", "name: named"))
    assert_same(read(mount(repository, *options) / "data.nc", "a"), OLD)


def test_thousands_of_virtual_chunks_have_compressed_locations(
    create, mount, plain, options, tmp_path
):
    values = noise((3000, 2, 2))
    for n, part in enumerate(np.split(values, 100)):
        write(tmp_path / f"files/a/long/way/down/{n}.bin", part.tobytes())
    chunks = virtual("", 3000, 16)
    for n, chunk in enumerate(chunks["/a"]):
        chunk |= {"location": f"s3://files/a/long/way/down/{n // 30}.bin", "offset": n % 30 * 16}
    create().commit(plain((values.shape, "f4"), (1, 2, 2), codecs=[BYTES]), virtual=chunks)
    assert_same(read(mount("s3://bucket/repo", *options) / "data.nc", "a"), values)


@pytest.mark.parametrize("is_local", [False, True])
@pytest.mark.parametrize("check", ["etagChecksum", "lastModified"])
def test_a_virtual_chunk_whose_file_has_changed_is_an_error(
    create, minio, mount, empty, tmp_path, check, is_local
):
    file, s3 = tmp_path / "files/a b.bin", minio.client()
    address = minio.upload(file.parent, "virtual", tmp_path.name)
    status = file.stat()
    tag = s3.head_object(Bucket="virtual", Key=f"{tmp_path.name}/{file.name}")["ETag"].strip('"')
    tag = (
        f"{status.st_ino:x}-{status.st_mtime_ns // 1000:x}-{status.st_size:x}" if is_local else tag
    )
    expected = {check: tag if check == "etagChecksum" else (written := int(time.time()))}
    location = file.as_uri() if is_local else f"{address}/a%20b.bin"
    (repository := create()).commit(empty, virtual=virtual(location, **expected))
    given = (
        repository,
        "--endpoint-url",
        minio.url,
        "--allow-references",
        f"{address},{file.parent}",
    )
    assert_same(read(mount(*given, **KEYS) / "data.nc", "a"), OLD)
    while check == "lastModified" and time.time() < written + 1.1:
        time.sleep(0.05)
    write(file, NEW.tobytes())
    minio.upload(file.parent, "virtual", tmp_path.name)
    os.utime(file, (time.time() + 5,) * 2)
    assert_unreadable(mount(*given, **KEYS), "a", "a b.bin: the file has changed since")
    if is_local and check == "etagChecksum":  # as when an old copy is put back
        os.utime(file, (time.time() - 500,) * 2)
        assert_unreadable(mount(*given, **KEYS), "a", "a b.bin: the file has changed since")


def test_a_native_chunk_that_is_a_link_to_elsewhere_needs_leave(create, mount, plain, tmp_path):
    (repository := create()).commit(plain(OLD))
    chunk = next((repository.path / "chunks").iterdir())
    (tmp_path / "files").mkdir(exist_ok=True)
    chunk.symlink_to(chunk.rename(tmp_path / "files/moved"))
    assert_unreadable(mount(repository), "a", f"--allow-references {tmp_path}/files/")
    allowed = mount(repository, "--allow-references", tmp_path / "files")
    assert_same(read(allowed / "data.nc", "a"), OLD)


def test_an_endpoint_that_the_repository_names_needs_leave(create, server, mount, empty):
    settings = {"endpointUrl": server.url, "allowHttp": True, "forcePathStyle": True}
    repository = create(**container("s3://files/", "S3Compatible", **settings))
    repository.commit(empty, virtual=virtual("s3://files/a%20b.bin"))
    advice = f"--allow-references {server.url}/files/"
    for leave in [], ["--allow-references", "s3://files"]:
        mounted = mount(repository, *leave, **KEYS)
        assert advice in mounted.notes()
        assert_unreadable(mounted, "a", "a/c/0/0/0", advice)
    assert not server.requests()
    assert_same(read(mount(repository, *advice.split(), **KEYS) / "data.nc", "a"), OLD)
    assert not any("authorization" in request.headers for request in server.requests())


@pytest.fixture
def elsewhere(tmp_path):
    """Another service, which has other values in a bucket of the same name."""
    write(tmp_path / "elsewhere/files/a b.bin", NEW.tobytes())
    with contextlib.closing(simulator.Client(tmp_path / "elsewhere")) as client:
        yield client


@pytest.mark.parametrize("is_local", [False, True])
def test_a_containers_endpoint_outranks_the_users(
    create, elsewhere, mount, empty, options, is_local
):
    settings = {"endpointUrl": elsewhere.url, "allowHttp": True, "forcePathStyle": True}
    repository = create(**container("s3://files/", "S3Compatible", **settings))
    repository.commit(empty, virtual=virtual("s3://files/a%20b.bin"))
    given = repository if is_local else "s3://bucket/repo", *options
    assert_unreadable(mount(*given), "a", f"--allow-references {elsewhere.url}/files/")
    assert_same(read(mount(*given, "--allow-references", elsewhere.url) / "data.nc", "a"), NEW)


def test_a_container_on_amazon_is_not_asked_at_the_repositorys_endpoint(
    create, elsewhere, mount, empty, options
):
    create(**container("s3://files/", "S3")).commit(empty, virtual=virtual("s3://files/a%20b.bin"))
    mounted = mount("s3://bucket/repo", *options, AWS_ENDPOINT_URL=elsewhere.url)
    assert_same(read(mounted / "data.nc", "a"), NEW)


@pytest.mark.parametrize(
    ("is_path", "root"), [(False, "http://files.store.test"), (True, "http://store.test/files")]
)
def test_a_container_says_where_the_buckets_name_goes(create, server, mount, empty, is_path, root):
    settings = {"endpointUrl": "http://store.test", "allowHttp": True, "forcePathStyle": is_path}
    repository = create(**container("s3://files/", "S3Compatible", **settings))
    repository.commit(empty, virtual=virtual("s3://files/a%20b.bin"))
    server.script(aliases=[(f"^{root}", "/files")])
    proxies = {"http_proxy": server.url, "https_proxy": server.url}
    for leave in ["--allow-references", root], ["--endpoint-url", "http://store.test"]:
        assert_same(read(mount(repository, *leave, **proxies) / "data.nc", "a"), OLD)
        assert {request.path for request in server.requests()} == {f"{root}/a b.bin"}


def test_a_container_whose_reader_pays_needs_leave(create, server, mount, empty):
    repository = create(**container("s3://files/", "S3", requesterPays=True))
    repository.commit(empty, virtual=virtual("s3://files/a%20b.bin"))
    given = repository, "--endpoint-url", server.url
    assert_unreadable(mount(*given, **KEYS), "a", "reader pays", "--allow-references s3://files/")
    assert not server.requests()
    mounted = mount(*given, "--allow-references", "s3://files", **KEYS)
    assert_same(read(mounted / "data.nc", "a"), OLD)
    assert {request.headers["x-amz-request-payer"] for request in server.requests()} == {
        "requester"
    }


@pytest.mark.parametrize("name", ["x-api-key", "range"])
def test_a_containers_headers_are_sent_unless_they_choose_bytes(create, server, mount, empty, name):
    prefix = f"{server.url}/files/"
    repository = create(**container(prefix, "Http", opts={}, headers={name: "sesame"}))
    repository.commit(empty, virtual=virtual(f"{prefix}a%20b.bin"))
    mounted = mount(repository, "--allow-references", prefix)
    if name == "range":
        assert_unreadable(mounted, "a", "one of its headers")
    else:
        assert_same(read(mounted / "data.nc", "a"), OLD)
        assert {request.headers[name] for request in server.requests()} == {"sesame"}
    assert "sesame" not in mounted.log() + mounted.notes()


def test_a_virtual_chunk_in_a_local_file_needs_leave(create, mount, empty, tmp_path):
    repository = create()
    repository.commit(empty, virtual=virtual((tmp_path / "files/a b.bin").as_uri()))
    assert_unreadable(mount(repository), "a", f"--allow-references {tmp_path}/files/")
