"""The rule for references: what it forbids is refused with no request, and read once allowed."""

import contextlib

import pytest

import simulator
from support.mounts import refusal
from support.readers import assert_same, assert_unreadable, read
from support.references import set_for, write_json, write_parquet
from support.servers import KEYS
from support.stores import noise, write
from support.tools import needs_kerchunk

VALUES = noise((2, 3, 4))


@pytest.fixture
def other(tmp_path):
    """A second server, which has the file."""
    write(tmp_path / "elsewhere/open/f.bin", VALUES.tobytes())
    write(tmp_path / "elsewhere/opened/f.bin", VALUES.tobytes())
    with contextlib.closing(simulator.Client(tmp_path / "elsewhere")) as client:
        yield client


def assert_reads(mounted):
    assert_same(read(mounted / "data.nc", "a"), VALUES)


def assert_beyond_reach(mount, address, *options, advice="--allow-references"):
    """At mount, or else when it is read."""
    try:
        mounted = mount(address, *options)
    except AssertionError as failure:
        message = str(failure)
    else:
        assert_unreadable(mounted, "a")
        message = mounted.log()
    assert advice in message


LOCAL = {
    "absolute": "{root}/secret/f.bin",
    "a URL": "file://{root}/secret/f.bin",
    "dots": "../secret/f.bin",
    "dots in a URL": "file://{root}/sets/../secret/f.bin",
    "encoded dots": "file://{root}/sets/%2e%2E/secret/f.bin",
    "an encoded slash": "file://{root}/sets/..%2Fsecret/f.bin",
    "a link to the file": "link.bin",
    "a link to its folder": "linked/f.bin",
    "a folder whose name begins alike": "{root}/sets2/f.bin",
    "through /proc": "/proc/self/root{root}/secret/f.bin",
}


@pytest.mark.parametrize("writer", [write_json, pytest.param(write_parquet, marks=needs_kerchunk)])
@pytest.mark.parametrize("kind", LOCAL)
def test_a_local_set_stays_in_its_folder(mount, tmp_path, kind, writer):
    write(tmp_path / "secret/f.bin", VALUES.tobytes())
    path = writer(tmp_path / "sets/set", set_for(LOCAL[kind].format(root=tmp_path), VALUES))
    (tmp_path / "sets/link.bin").symlink_to("../secret/f.bin")
    (tmp_path / "sets/linked").symlink_to(tmp_path / "secret")
    (tmp_path / "sets2").symlink_to("secret")
    assert_beyond_reach(mount, path, advice=f"--allow-references {tmp_path}/secret/")
    assert_beyond_reach(mount, path, "--allow-references", tmp_path / "sec")
    assert_reads(mount(path, "--allow-references", tmp_path / "secret"))


def test_links_that_stay_in_the_folder_are_followed(mount, tmp_path):
    write(tmp_path / "real/blobs/1", VALUES.tobytes())
    (tmp_path / "real/f.bin").symlink_to(tmp_path / "real/blobs/1")
    (tmp_path / "alias").symlink_to("real")
    write_json(tmp_path / "real/set", set_for(tmp_path / "alias/f.bin", VALUES))
    assert_reads(mount(tmp_path / "real/set"))
    assert_reads(mount(tmp_path / "alias/set"))


def test_a_remote_set_reaches_no_local_file(server, mount, tmp_path):
    write(tmp_path / "f.bin", VALUES.tobytes())
    write_json(tmp_path / "set", set_for(tmp_path / "f.bin", VALUES))
    assert "--allow-references" in refusal(f"{server.url}/set")
    assert_reads(mount(f"{server.url}/set", "--allow-references", tmp_path.as_uri()))


def test_a_cache_does_not_give_one_set_what_another_was_allowed(mount, tmp_path):
    write(tmp_path / "secret/f.bin", VALUES.tobytes())
    path = write_json(tmp_path / "sets/set", set_for("link.bin", VALUES))
    (tmp_path / "sets/link.bin").symlink_to("../secret/f.bin")
    cache = "--cache-dir", tmp_path / "cache", "--immutable"
    allowed = mount(path, *cache, "--allow-references", tmp_path / "secret")
    assert_reads(allowed)
    assert allowed.stats()["tier_written_bytes"] == VALUES.nbytes
    assert_beyond_reach(mount, path, *cache)


@pytest.mark.parametrize("writer", [write_json, pytest.param(write_parquet, marks=needs_kerchunk)])
@pytest.mark.parametrize("user", ["", "{own}@", "{own}%2F@"])
def test_another_host_needs_leave(server, other, mount, tmp_path, writer, user):
    user = user.format(own=server.url.removeprefix("http://"))
    url = other.url.replace("//", f"//{user}")
    writer(tmp_path / "site/set", set_for(f"{url}/open/f.bin", VALUES))
    address = server.url.replace("//", "//me:secret@") + "/site/set?token=secret"
    assert_beyond_reach(mount, address, advice=f"--allow-references {other.url}/open/")
    assert not other.requests()
    assert_reads(mount(address, "--allow-references", f"{other.url}/open"))
    assert [(r.query, r.headers.get("authorization")) for r in other.requests()] == [({}, None)]


def test_the_sets_own_origin_gets_its_password_and_token(server, mount, tmp_path):
    write(tmp_path / "files/f.bin", VALUES.tobytes())
    write_json(tmp_path / "sets/set", set_for(f"{server.url.upper()}/files/f.bin", VALUES))
    assert_reads(mount(server.url.replace("//", "//me:secret@") + "/sets/set?token=t"))
    [request] = server.requests("bin")
    assert (request.query, "authorization" in request.headers) == ({"token": "t"}, True)


@pytest.mark.parametrize(
    "path",
    [
        "opened",
        "open/../opened",
        "open/%2e%2e/opened",
        "open/.%252e/opened",
        "open/..%2fopened",
        "open/..%5copened",
        "open/..;/opened",
    ],
)
def test_leave_for_a_prefix_is_not_for_its_neighbours(other, tmp_path, path):
    written = write_json(tmp_path / "sets/set", set_for(f"{other.url}/{path}/f.bin", VALUES))
    message = refusal(written, "--allow-references", f"{other.url}/open")
    assert "beyond the reach" in message or '".."' in message
    assert not other.requests()


@pytest.mark.parametrize("own", ["{url}/bucket/set", "s3://bucket/set"])
def test_a_redirect_needs_leave_too(server, other, mount, tmp_path, own):
    write_json(tmp_path / "bucket/set", set_for("f.bin", VALUES))
    moved = {"Location": f"{other.url}/open/f.bin?signature=a%2Fb"}
    server.script(faults=[{"action": "status", "match": "bin", "status": 307, "headers": moved}])
    given = own.format(url=server.url), "--endpoint-url", server.url
    assert_beyond_reach(mount, *given, advice=f"--allow-references {other.url}/open/")
    assert not other.requests()
    assert_reads(mount(*given, "--allow-references", other.url))
    assert [request.query for request in other.requests()] == [{"signature": "a/b"}]


@pytest.mark.parametrize("to", ["/g.bin", "f.bin", "file:///etc/passwd"])
def test_a_redirect_within_the_origin_is_followed_but_not_for_ever(server, mount, tmp_path, to):
    write(tmp_path / "g.bin", VALUES.tobytes())
    write_json(tmp_path / "set", set_for("f.bin", VALUES))
    fault = {"action": "status", "match": "f.bin", "status": 302, "headers": {"Location": to}}
    server.script(faults=[fault])
    mounted = mount(f"{server.url}/set")
    if to == "/g.bin":
        assert_reads(mounted)
    else:
        assert_unreadable(mounted, "a", "too many times" if to == "f.bin" else "beyond the reach")


def test_credentials_go_only_to_the_own_bucket_and_to_those_named(server, mount, tmp_path):
    references = set_for("s3://other/deep/f.bin", VALUES)
    references["a/0.0.0"][0] = "s3://bucket/f.bin"
    for name in "other/deep/f.bin", "bucket/f.bin":
        write(tmp_path / name, VALUES.tobytes())
    write_json(tmp_path / "bucket/sets/set", references)

    def signed(*options):
        given = "--endpoint-url", server.url, "--requester-pays", *options
        assert_reads(mount("s3://bucket/sets/set", *given, **KEYS))
        telling = {"authorization", "x-amz-request-payer"}
        return {r.path for r in server.requests("bin") if telling & r.headers.keys()}

    assert signed() == signed("--allow-references", "s3://other/de") == {"/bucket/f.bin"}
    assert signed("--allow-references", "s3://other/deep/") == {
        "/bucket/f.bin",
        "/other/deep/f.bin",
    }


@pytest.mark.parametrize(
    "url",
    [
        "s3://bucket/../other/f.bin",
        "s3://../f.bin",
        "s3://bucket/",
        "s3://bucket%2F..%2Fother/f.bin",
        "az://container@{host}/f.bin",
        "ftp://{host}/f.bin",
    ],
)
def test_a_bucket_is_no_way_round(server, other, tmp_path, url):
    host = other.url.removeprefix("http://")
    write_json(tmp_path / "bucket/set", set_for(url.format(host=host), VALUES))
    refusal("s3://bucket/set", "--endpoint-url", server.url, **KEYS)
    assert {request.path.split("/")[2] for request in server.requests()} == {"set"}
    assert not other.requests()


@pytest.mark.parametrize(
    ("old", "url"),
    [
        ("s3://moved/year=2020", "s3://moved/year=2020/f.bin"),
        ("https://gone.invalid/", "https://gone.invalid/f.bin"),
        ("/old disk", "file:///old%20disk/f.bin"),
        ("bucket/data", "bucket/data/f.bin"),
        ("ftp://gone.invalid/pub", "ftp://gone.invalid/pub/f.bin"),
    ],
)
def test_moved_files_are_read_from_their_new_place(other, mount, tmp_path, old, url):
    path = write_json(tmp_path / "sets/set", set_for(url, VALUES))
    for new in f"{other.url}/open", tmp_path / "elsewhere/open/":
        assert_reads(mount(path, "--map-references", f"s3://unused=/nowhere, {old}={new}"))
    assert len(other.requests()) == 1


def test_a_reference_into_the_mount_itself_is_refused(mount, tmp_path):
    path = write_json(tmp_path / "set", set_for("link.bin", VALUES))
    mounted = mount(path, "--allow-references", "/")
    (tmp_path / "link.bin").symlink_to(mounted / "data.nc")
    assert_unreadable(mounted, "a", "under the mount point")


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--allow-references", "s3://", "no valid bucket"),
        ("--allow-references", "ftp://host", "ftp:// is not supported"),
        ("--map-references", "s3://a", "write OLD=NEW"),
        ("--map-references", "s3://a=", "empty"),
        ("--revision", "main", "for Icechunk repositories"),
    ],
)
def test_a_wrong_option_names_its_cause(v2, option, value, cause):
    assert cause in refusal(v2, option, value)
