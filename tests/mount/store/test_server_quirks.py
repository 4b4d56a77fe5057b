"""S3, Google, Azure and web servers as they really behave."""

import contextlib
import gzip
import os
import re
import shutil
from urllib.parse import quote

import numpy as np
import pytest

import simulator
from support.faults import refusal
from support.mounts import zarrfs
from support.readers import assert_same, read
from support.servers import KEYS
from support.stores import noise, sharding

VALUES = noise((6, 8))
AWKWARD = "größe + 50% & more"


def check(mounted, name="a"):
    assert_same(read(mounted / "data.nc", name), VALUES)


def assert_fails(mounted, cause):
    with pytest.raises(RuntimeError):
        check(mounted)
    assert cause in mounted.log()


@pytest.fixture
def sharded(v3):
    v3.array(AWKWARD, VALUES)
    return v3.array("a", VALUES, (6, 4), codecs=[sharding([2, 2])])


@pytest.fixture
def signed(sharded, server, mount):
    return lambda *options: mount(
        "s3://bucket/v3.zarr", *options, AWS_ENDPOINT_URL=server.url, **KEYS
    )


@pytest.mark.parametrize(
    "fault",
    [
        refusal(
            301,
            "PermanentRedirect",
            when="/us-east-1/",
            headers={"x-amz-bucket-region": "eu-west-3"},
        ),
        refusal(
            400,
            "",
            when="/us-east-1/",
            body="<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-3</Region></Error>",
        ),
        refusal(
            403,
            "RequestTimeTooSkewed",
            when="date': '(?!2090)",
            headers={"Date": "Sun, 02 Jul 2090 12:00:00 GMT"},
        ),
        refusal(400, "RequestTimeout", times=5),
        refusal(200, "", when="list-type", body="<ListBucketResult><Common", times=2),
        refusal(
            200,
            "",
            when="list-type",
            times=1,
            body="<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>0</NextContinuationToken></ListBucketResult>",
        ),
    ],
    ids=["region-header", "region-body", "clock", "timeout", "cut-page", "empty-page"],
)
def test_what_s3_lets_a_client_correct_is_corrected(signed, server, fault):
    server.script(faults=[fault])
    check(signed())


@pytest.mark.parametrize(
    ("code", "options", "cause"),
    [
        ("AccessDenied", [], "--forbidden-is-missing"),
        ("InvalidObjectState", ["--forbidden-is-missing"], "archived"),
        ("SignatureDoesNotMatch", ["--forbidden-is-missing"], "secret access key"),
        ("RequestTimeTooSkewed", ["--forbidden-is-missing", "--timeout", "200ms"], "clock"),
    ],
)
def test_a_403_is_an_error(signed, server, code, options, cause):
    server.script(faults=[refusal(403, code, match="a/c/0/1")])
    assert_fails(signed(*options), cause)


def test_forbidden_is_missing_reads_a_denied_chunk_as_fill(signed, server):
    server.script(faults=[refusal(403, "AccessDenied", match="a/c/0/1")])
    found = read(signed("--forbidden-is-missing") / "data.nc", "a")
    assert_same(found[:, :4], VALUES[:, :4])
    assert not found[:, 4:].any()


def test_a_redirect_is_followed_without_credentials(sharded, server, mount, tmp_path):
    sharded.consolidate()
    with contextlib.closing(simulator.Client(tmp_path)) as other:
        moved = {"Location": f"http://localhost:{other.port}/bucket/v3.zarr/a/c/0/1"}
        server.script(faults=[refusal(307, "TemporaryRedirect", match="a/c/0/1", headers=moved)])
        check(mount(server.url.replace("//", "//me:pass@") + "/bucket/v3.zarr"))
        assert_fails(mount("s3://bucket/v3.zarr", AWS_ENDPOINT_URL=server.url, **KEYS), "HTTP 307")
        followed = other.requests()
    assert followed
    assert [request for request in followed if "authorization" in request.headers] == []


@pytest.mark.parametrize(
    ("bucket", "host"),
    [("plain", "plain.s3.eu-west-3.amazonaws.com"), ("with.dots", "s3.eu-west-3.amazonaws.com")],
)
def test_the_host_suits_amazons_certificates(server, tmp_path, bucket, host):
    """The scripted server is the proxy, and refuses, so nothing leaves the machine."""
    settings = {"AWS_ENDPOINT_URL": "", "AWS_REGION": "eu-west-3", "https_proxy": server.url}
    assert zarrfs(f"s3://{bucket}/a", tmp_path, "--timeout", "100ms", **settings).returncode == 1
    assert {(request.method, request.path) for request in server.requests()} == {
        ("CONNECT", f"{host}:443")
    }


@pytest.mark.parametrize("ignores_range", [False, True])
def test_content_encoding_is_undone(sharded, server, mount, ignores_range):
    for path in filter(os.path.isfile, sharded.consolidate().path.rglob("*")):
        path.write_bytes(gzip.compress(path.read_bytes()))
    server.script(headers={"Content-Encoding": "gzip"}, ignores_range=ignores_range)
    mounted = mount(f"{server.url}/bucket/v3.zarr")
    check(mounted)
    check(mounted, AWKWARD)


def test_a_server_needs_no_etag_and_a_changed_size_is_still_seen(v3, server, served):
    server.script(has_etags=False)
    old, layout = noise((2, 300, 300)), {"dims": "time y x", "codecs": [sharding([1, 300, 300])]}
    mounted = served(v3.array("a", old, **layout))
    assert_same(read(mounted / "maps.nc", "a", 0), old[0])
    v3.array("a", old * 0 + 1, **layout)
    assert (read(mounted / "maps.nc", "a", 1) == 1).all()


def test_a_web_page_is_never_taken_for_data(v2, server, served):
    mounted = served(v2.array("a", VALUES, compressor=None))
    server.script(faults=[refusal(200, "", body="\n<!doctype html>".ljust(VALUES.nbytes))])
    assert_fails(mounted, "a web page")


@pytest.mark.parametrize("start", [b"<html>", b"\n<!DOCTYPE html>"])
@pytest.mark.parametrize("kind", [{}, {"Content-Type": "application/octet-stream"}], ids=str)
def test_a_plain_chunk_may_begin_like_a_page(v2, server, served, start, kind):
    values = np.frombuffer(start.ljust(64), "u1")
    server.script(headers=kind)
    assert_same(read(served(v2.array("a", values, compressor=None)) / "data.nc", "a"), values)


def test_ranges_of_an_object_whose_size_is_not_told(sharded, server, served):
    server.script(hides_size=True)
    mounted = served(sharded)
    check(mounted)
    assert any("range" in request.headers for request in server.requests())


def test_a_zip_whose_size_is_not_told(v2, server, mount, tmp_path):
    shutil.make_archive(tmp_path / "a", "zip", v2.array("a", VALUES).path)
    server.script(hides_size=True)
    assert_same(read(mount(f"{server.url}/a.zip") / "data.nc", "a"), VALUES)


@pytest.mark.parametrize("address", ["az://bucket@tester/v2.zarr", "{url}/bucket/v2.zarr"])
def test_azures_data_lake_has_its_own_word_for_absent(v2, server, mount, address):
    v2.array("a", VALUES).consolidate()
    server.script(faults=[refusal(404, "PathNotFound", match=r"(json|\.z[ag]\w+)$")])
    mounted = mount(address.format(url=server.url), "--endpoint-url", server.url)
    assert_same(read(mounted / "data.nc", "a"), VALUES)


@pytest.mark.parametrize("address", ["gs://bucket", "http://storage.googleapis.com/bucket"])
def test_anonymous_requests_get_past_googles_cache(v2, server, mount, address):
    v2.array("a", VALUES).consolidate()
    server.script(aliases=[("^http://[^/]+", "")])
    proxies = {"http_proxy": server.url, "https_proxy": server.url}
    mounted = mount(f"{address}/v2.zarr", "--endpoint-url", server.url, **proxies)
    mounted.refresh()
    queries = [str(request.query) for request in server.requests("zmetadata")]
    assert len(set(queries)) == len(queries) > 1


def test_google_anonymously_never_sees_amazons_keys(sharded, server, mount):
    check(mount("gs://bucket/v3.zarr", "--endpoint-url", server.url, **KEYS), AWKWARD)
    assert {request.headers.get("authorization") for request in server.requests()} == {None}


def test_google_with_a_token_that_is_renewed_on_401(sharded, server, mount, tmp_path):
    (tmp_path / "token").write_text("first\n")
    command = ["--token-command", f"cat {tmp_path}/token"]
    mounted = mount("gs://bucket/v3.zarr", "--endpoint-url", server.url, *command)
    server.script(faults=[refusal(401, "AuthenticationRequired", when="Bearer first'")])
    (tmp_path / "token").write_text("second\n")
    check(mounted)
    assert server.requests()[-1].headers["authorization"] == "Bearer second"


def test_google_with_hmac_keys(sharded, minio, mount):
    address = minio.upload(sharded.path, "google", "a.zarr").replace("s3:", "gs:")
    keys = {name.replace("AWS", "GS"): value for name, value in KEYS.items()}
    check(mount(address, "--endpoint-url", minio.url, **keys), AWKWARD)


def test_azure_with_a_key_a_sas_or_a_connection_string(sharded, azurite, mount, tmp_path):
    (sharded.path / "a/c/0/1").unlink()
    address = azurite.upload(sharded.path, "private", "some where/a.zarr")
    endpoint, account = ["--endpoint-url", azurite.url], {"AZURE_STORAGE_ACCOUNT": azurite.account}
    connection = (
        f"AccountName={azurite.account};AccountKey={azurite.key};BlobEndpoint={azurite.url};"
    )
    for mounted in [
        mount(address, *endpoint, AZURE_STORAGE_KEY=azurite.key, **account),
        mount(address, *endpoint, AZURE_STORAGE_SAS_TOKEN="?" + azurite.signature("rl"), **account),
        mount(
            address.replace("private", "private@tester") + "?" + azurite.signature("rl"), *endpoint
        ),
        mount(address, AZURE_STORAGE_CONNECTION_STRING=connection),
    ]:
        check(mounted, AWKWARD)
        assert_same(read(mounted / "data.nc", "a"), VALUES * ([1] * 4 + [0] * 4))
    refused = zarrfs(address, tmp_path, *endpoint, **account)
    assert (refused.returncode, "AZURE_STORAGE_KEY" in refused.stderr) == (1, True)


def test_azure_anonymously(sharded, azurite, mount):
    address = azurite.upload(sharded.path, "public", "a.zarr", public=True)
    check(mount(address, "--endpoint-url", azurite.url, AZURE_STORAGE_ACCOUNT=azurite.account))


def test_azure_is_never_asked_for_a_suffix(sharded, server, mount):
    sharded.consolidate()
    server.script(
        faults=[refusal(404, "BlobNotFound", match=r"/\.z"), refusal(400, "Bad", when="bytes=-")]
    )
    check(mount("az://bucket@tester/v3.zarr", "--endpoint-url", server.url))


@pytest.mark.parametrize(("status", "code"), [(403, "AuthenticationFailed"), (404, "NoSuchBucket")])
def test_a_bucket_behind_a_plain_url_is_not_absent_for_any_refusal(
    sharded, server, mount, status, code
):
    server.script(faults=[refusal(status, code, match="a/c/")])
    address = f"{server.url}/bucket/{sharded.consolidate().path.name}"
    assert_fails(mount(address, "--forbidden-is-missing"), code)


def test_forbidden_is_missing_does_not_cover_listed_metadata(v2, server, served):
    server.script(faults=[refusal(403, "AccessDenied", match="a/.zattrs")])
    with pytest.raises(AssertionError, match="AccessDenied"):
        served(v2.array("a", VALUES), "--forbidden-is-missing")


def test_a_server_may_give_neither_ranges_nor_sizes(v3, server, served):
    mounted = served(v3.array("a", VALUES, codecs=[sharding([2, 2])]))
    server.script(ignores_range=True, is_chunked=True)
    check(mounted)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (refusal(401, "Unauthorized"), "the credentials are refused; check the keys"),
        (
            refusal(301, "PermanentRedirect", headers={"x-amz-bucket-region": "eu-west-3"}),
            "for the region eu-west-3; check --endpoint-url",
        ),
        (refusal(301, "PermanentRedirect"), "check --endpoint-url and --region"),
        (refusal(400, "PathStyleRequestNotAllowed"), "addressing_style = virtual"),
    ],
)
def test_a_permanent_refusal_fails_at_once_with_its_cure(signed, server, fault, cause):
    mounted = signed("--timeout", "1h")
    server.script(faults=[fault])
    assert_fails(mounted, cause)
    assert len(server.requests()) <= 30


def test_a_region_that_no_refusal_names_is_asked_for(signed, server):
    named = refusal(403, "", when="HEAD", body="", headers={"x-amz-bucket-region": "af-south-1"})
    server.script(
        faults=[named, refusal(400, "IllegalLocationConstraintException", when="/us-east-1/")]
    )
    check(signed())
    assert [request.path for request in server.requests() if request.method == "HEAD"] == [
        "/bucket"
    ]


def test_a_tenants_bucket_is_signed_as_ceph_checks_it(sharded, server, mount):
    botocore = pytest.importorskip("botocore.session")
    sharded.consolidate().path.parent.rename(sharded.path.parent.with_name("tenant:bucket"))
    check(mount("s3://tenant:bucket/v3.zarr", AWS_ENDPOINT_URL=server.url, **KEYS))
    sent = server.requests("zarr.json")[0]
    signed_names = re.search("SignedHeaders=([^,]*)", sent.headers["authorization"])[1].split(";")
    request = botocore.botocore.awsrequest.AWSRequest(
        "GET", server.url + quote(sent.path), {name: sent.headers[name] for name in signed_names}
    )
    request.context["timestamp"] = sent.headers["x-amz-date"]
    keys = botocore.botocore.credentials.Credentials(*KEYS.values())
    signer = botocore.botocore.auth.S3SigV4Auth(keys, "s3", "us-east-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert sent.headers["authorization"].endswith(signer.signature(text, request))


def test_a_bucket_of_s3_express_is_refused_by_name(server):
    fenced = {"AWS_ENDPOINT_URL": "", "https_proxy": server.url}
    assert "S3 Express" in zarrfs("info", "s3://data--usw2-az1--x-s3/a", **fenced, **KEYS).stderr
    assert not server.requests()


@pytest.mark.parametrize(
    ("header", "code", "is_absent"),
    [
        ("x-ms-error-code", "WebContentNotFound", True),
        ("X-Error-Code", "EntryNotFound", True),
        ("X-Error-Code", "RevisionNotFound", False),
    ],
)
def test_websites_name_an_absent_key_in_their_own_words(
    sharded, server, mount, header, code, is_absent
):
    sharded.consolidate()
    absent = refusal(404, "", body="<!DOCTYPE html>", headers={header: code}, match="a/c/0/1")
    server.script(faults=[absent])
    mounted = mount(f"{server.url}/bucket/v3.zarr")
    if is_absent:
        assert_same(read(mounted / "data.nc", "a"), VALUES * ([1] * 4 + [0] * 4))
    else:
        assert_fails(mounted, code)
