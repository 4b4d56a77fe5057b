"""Each kind of store, with the addresses and credentials that people use for it."""

import json
import os
import shutil
from urllib.parse import quote

import pytest

from support.mounts import refusal, zarrfs
from support.readers import assert_same, read
from support.servers import KEYS
from support.stores import Store, edit, noise, sharding

VALUES = noise((6, 8))
AWKWARD = "größe + 50% & more?#"


def check(mounted, name="a"):
    assert_same(read(mounted / "data.nc", name), VALUES)


@pytest.fixture
def nested(store):
    store.array("a", VALUES, (4, 4), "y x").group(AWKWARD)
    return store.array(f"{AWKWARD}/{AWKWARD}", VALUES, (4, 4), "y x")


@pytest.mark.parametrize("ending", ["", "/", "//", "/zarr.json", "/.zmetadata", "/.zgroup"])
def test_an_address_may_end_in_slashes_or_a_document(nested, server, mount, ending):
    name = nested.consolidate().path.name
    for root in [nested.path.parent, f"file://{nested.path.parent}", f"{server.url}/bucket"]:
        check(mount(f"{root}/{name}{ending}"))
    check(mount(f"s3://bucket/{name}{ending}", "--endpoint-url", server.url + "/"))


def test_an_address_may_name_a_subgroup_or_one_array(nested, mount):
    check(mount(nested.path / AWKWARD), AWKWARD)
    check(mount(nested.path / "a"), "data")


def test_a_subgroup_is_found_through_the_root_where_nothing_lists(nested, server, mount):
    check(mount(f"{server.url}/bucket/{nested.consolidate().path.name}/{quote(AWKWARD)}"), AWKWARD)


@pytest.mark.parametrize("spell", [str, quote])
def test_a_url_may_have_spaces_raw_or_escaped(tmp_path, nginx, mount, spell):
    Store(tmp_path / "my größe.zarr").array("a", VALUES).consolidate()
    check(mount(f"{nginx.url}/{spell('my größe.zarr')}"))


def test_a_token_goes_with_every_request_and_is_never_shown(nested, server, mount):
    mounted = mount(f"{server.url}/bucket/{nested.consolidate().path.name}/?sig=s3cr%2Bt")
    check(mounted)
    assert {request.query["sig"] for request in server.requests()} == {"s3cr+t"}
    with open("/proc/mounts") as mounts:
        assert "s3cr" not in mounts.read()


def test_nginx_is_listed_through_its_index_pages(nested, nginx, mount):
    check(mount(f"{nginx.url}/bucket/{nested.path.name}"), f"{AWKWARD}/{AWKWARD}")


def test_https_is_verified(v3, nginx, mount, tmp_path):
    v3.array("a", VALUES, codecs=[sharding([2, 2])]).consolidate()
    address = f"{nginx.secure_url}/bucket/v3.zarr"
    refused = zarrfs(address, tmp_path)
    assert (refused.returncode, "certificate" in refused.stderr) == (1, True)
    check(mount(address, AWS_CA_BUNDLE=nginx.certificate))


def test_a_server_may_ignore_ranges(v3, server, served):
    mounted = served(v3.array("a", VALUES, codecs=[sharding([2, 2])]))
    server.script(ignores_range=True)
    check(mounted)


def test_a_listing_is_followed_through_its_pages(store, server, served):
    for n in range(7):
        store.array(f"a{n}", VALUES)
    server.script(page_size=2)
    assert {f"a{n}" for n in range(7)} < set(os.listdir(served(store) / "data.zarr"))


def test_stale_consolidated_metadata_can_be_bypassed(store, mount):
    store.array("old", VALUES).consolidate().array("a", VALUES)
    assert not os.path.exists(mount(store) / "data.zarr/a")
    check(mount(store, "--no-consolidated"))


@pytest.mark.parametrize("consolidated", [True, False])
def test_a_byte_order_mark_and_crlf_change_nothing(store, mount, consolidated):
    store.array("a", VALUES)
    for path in (store.consolidate() if consolidated else store).path.rglob("*z[agm]*"):
        text = json.dumps(json.loads(path.read_text()), indent=1)
        path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b"\r\n")
    check(mount(store))


def test_the_daemon_goes_to_the_background_with_relative_paths(v2, tmp_path, monkeypatch):
    v2.array("a", VALUES)
    monkeypatch.chdir(tmp_path)
    os.mkdir("mnt")
    assert zarrfs("bucket/v2.zarr", "mnt").returncode == 0
    try:
        assert_same(read("mnt/data.nc", "a"), VALUES)
    finally:
        os.system("fusermount3 -u mnt")
    assert not os.path.ismount("mnt")


def test_requester_pays_is_sent_and_signed(v2, server, mount):
    v2.array("a", VALUES)
    check(mount("s3://bucket/v2.zarr", "--requester-pays", AWS_ENDPOINT_URL=server.url, **KEYS))
    for request in server.requests():
        assert request.headers["x-amz-request-payer"] == "requester"
        assert "x-amz-request-payer" in request.headers["authorization"]


class TestMinio:
    @pytest.fixture
    def address(self, v2, minio):
        v2.array("a", VALUES, (4, 4)).array(AWKWARD, VALUES, (4, 4))
        return minio.upload(v2.path, "private", f"some where/{AWKWARD}.zarr")

    def test_awkward_keys_are_listed_and_signed(self, address, minio, mount):
        check(mount(address, AWS_ENDPOINT_URL=minio.url, **KEYS), AWKWARD)

    def test_a_profile_gives_keys_a_session_token_and_the_endpoint(
        self, address, minio, mount, tmp_path
    ):
        role = {"RoleArn": "arn:aws:iam::0:role/tests", "RoleSessionName": "tests"}
        keys = minio.client("sts").assume_role(**role)["Credentials"]
        (tmp_path / "config").write_text(f"[profile work]\nendpoint_url = {minio.url}\n")
        (tmp_path / "credentials").write_text(
            f"[work]\naws_access_key_id = {keys['AccessKeyId']}\n"
            f"aws_secret_access_key={keys['SecretAccessKey']}\n"
            f"aws_session_token = {keys['SessionToken']}\n"
        )
        files = {
            "AWS_CONFIG_FILE": tmp_path / "config",
            "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "credentials",
        }
        check(mount(address, "--profile", "work", AWS_ENDPOINT_URL="", **files))

    def test_a_public_bucket_needs_no_keys(self, v2, minio, mount):
        address = minio.upload(v2.array("a", VALUES).path, "public", "a.zarr")
        rule = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
        rule["Resource"] = ["arn:aws:s3:::public", "arn:aws:s3:::public/*"]
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        minio.client().put_bucket_policy(Bucket="public", Policy=policy)
        check(mount(address, "--no-sign-request", AWS_ENDPOINT_URL=minio.url))
        assert "anonymous" in mount(address, AWS_ENDPOINT_URL=minio.url).log()

    @pytest.mark.parametrize(
        ("change", "keys", "cause"),
        [
            (("", ""), {}, "credentials"),
            (("", ""), KEYS | {"AWS_SECRET_ACCESS_KEY": "wrong"}, "secret"),
            (("private", "absent"), KEYS, "bucket"),
            (("where", "else"), KEYS, "no Zarr store"),
        ],
    )
    def test_a_refusal_names_its_cause(self, address, minio, tmp_path, change, keys, cause):
        result = zarrfs(address.replace(*change), tmp_path, AWS_ENDPOINT_URL=minio.url, **keys)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert cause in result.stderr
        assert not tmp_path.is_mount()


def test_a_deleted_local_store_is_an_error_and_not_fill(v2, mount):
    mounted = mount(v2.array("a", VALUES, fill_value=0))
    shutil.rmtree(v2.path)
    with pytest.raises(RuntimeError):
        check(mounted)


@pytest.mark.parametrize("value", [{"name": "other"}, ["other"], "other", 1], ids=str)
def test_a_v3_node_with_an_unknown_field_is_not_read(v3, mount, value):
    v3.array("a", noise(3), harmless={"must_understand": False}).group("g").array("g/b", noise(3))
    v3.array("c", noise(3), novelty=value)
    edit(v3.path / "g/zarr.json", novelty=value)
    mounted = mount(v3)
    assert_same(read(mounted / "data.nc", "a"), noise(3))
    assert 'c, g: left out: extension "novelty"' in mounted.log()
    assert 'g/b: left out: the group /g/: extension "novelty"' in mounted.log()
    edit(v3.path / "zarr.json", novelty=value)
    assert 'extension "novelty" is not supported' in refusal(v3)
