"""Google's own credentials, tokens that commands print, and logins with ~/.netrc."""

import base64
import contextlib
import json
from urllib.parse import parse_qsl

import pytest

from support.faults import redirect, refusal, reply
from support.mounts import zarrfs
from support.readers import assert_same, assert_unreadable, read
from support.servers import KEYS
from support.stores import noise
from support.tools import run
from tls_front import TlsFront, make_bundle, make_certificate

pytestmark = pytest.mark.threads

VALUES = noise((4, 6))
PATH = "/bucket/v2.zarr"


@pytest.fixture(autouse=True)
def data(v2):
    return v2.array("a", VALUES, (2, 3)).consolidate()


def check(mounted):
    assert_same(read(mounted / "data.nc", "a"), VALUES)


def seen(server, header="authorization", match="^/bucket"):
    return {request.headers.get(header) for request in server.requests(match)}


def token(text):
    return json.dumps({"access_token": text, "expires_in": 3599, "token_type": "Bearer"})


@pytest.fixture
def google(server, mount):
    return lambda *options, **settings: mount(
        f"gs:/{PATH}", "--endpoint-url", server.url, *options, **settings
    )


def decode(part):
    return base64.urlsafe_b64decode(part + "==")


def test_a_service_account_proves_itself_with_its_key(google, server, other_server, tmp_path):
    key = run("openssl", "genpkey", "-algorithm", "RSA")
    account = {"type": "service_account", "client_email": "me@project.test", "private_key": key}
    (tmp_path / "account").write_text(
        json.dumps(account | {"token_uri": f"{other_server.url}/token"})
    )
    other_server.script(faults=[reply("^/token$", token("robot"))])
    check(google(GOOGLE_APPLICATION_CREDENTIALS=tmp_path / "account"))
    assert seen(server) == {"Bearer robot"}

    form = dict(parse_qsl(other_server.requests()[0].body))
    assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    signed, signature = form["assertion"].rsplit(".", 1)
    header, claims = (json.loads(decode(part)) for part in signed.split("."))
    assert (header["alg"], claims["iss"], claims["aud"]) == (
        "RS256",
        "me@project.test",
        f"{other_server.url}/token",
    )
    assert (claims["exp"] - claims["iat"], claims["scope"].split("/")[-1]) == (
        3600,
        "devstorage.read_only",
    )
    (tmp_path / "key").write_text(key)
    (tmp_path / "signature").write_bytes(decode(signature))
    run(
        "openssl",
        "dgst",
        "-sha256",
        "-prverify",
        "key",
        "-signature",
        "signature",
        input=signed,
        cwd=tmp_path,
    )


@pytest.fixture
def gcloud_login(other_server, tmp_path):
    user = {
        "type": "authorized_user",
        "client_id": "id",
        "client_secret": "s",
        "refresh_token": "1//a",
    }
    text = json.dumps(user | {"token_uri": f"{other_server.url}/token"})
    (tmp_path / "application_default_credentials.json").write_text(text)
    return {"CLOUDSDK_CONFIG": tmp_path}


def test_gclouds_login_is_used_and_renewed(google, server, other_server, gcloud_login):
    other_server.script(faults=[reply("^/token$", token("first"), "refresh_token=1%2F%2Fa")])
    mounted = google(**gcloud_login)
    assert seen(server) == {"Bearer first"}
    other_server.script(faults=[reply("^/token$", token("second"))])
    server.script(faults=[refusal(401, "AuthenticationRequired", when="Bearer first")])
    check(mounted)


def test_a_lapsed_google_login_reads_public_buckets(google, server, other_server, gcloud_login):
    other_server.script(faults=[refusal(400, "", body='{"error": "invalid_grant"}')])
    check(google(**gcloud_login))
    assert seen(server) == {None}
    server.script(faults=[refusal(403, "AccessDenied")])
    with pytest.raises(AssertionError, match=r"application-default login.*invalid_grant"):
        google(**gcloud_login)


@pytest.mark.parametrize(("disabled", "expected"), [("", "Bearer machine"), ("true", None)])
def test_googles_instance_account_unless_disabled(google, server, other_server, disabled, expected):
    path = "^/computeMetadata/v1/instance/service-accounts/default/token$"
    other_server.script(faults=[reply(path, token("machine"), "'metadata-flavor': 'Google'")])
    check(google(GCE_METADATA_HOST=f"127.0.0.1:{other_server.port}", NO_GCE_CHECK=disabled))
    assert seen(server) == {expected}


@pytest.mark.parametrize("status", [429, 503])
def test_an_instance_service_that_is_not_ready_is_asked_again(google, server, other_server, status):
    other_server.script(faults=[refusal(status, "", times=2), reply("token$", token("machine"))])
    check(google(GCE_METADATA_HOST=f"127.0.0.1:{other_server.port}", NO_GCE_CHECK=""))
    assert seen(server) == {"Bearer machine"}


def test_the_project_that_pays_is_named_as_google_needs_it(google, server):
    server.script(
        faults=[refusal(400, "UserProjectMissing", when="^(?!.*(user-p|userP)roject': 'mine')")]
    )
    with pytest.raises(AssertionError, match="--billing-project"):
        google("--token-command", "echo t")
    check(google("--token-command", "echo t", "--billing-project", "mine"))
    server.requests()
    check(
        google("--billing-project", "mine", **{k.replace("AWS", "GS"): v for k, v in KEYS.items()})
    )
    assert seen(server, "x-goog-user-project") == {None}


def test_a_token_that_is_refused_again_fails_at_once(google, server):
    mounted = google("--token-command", "date +%N", "--timeout", "1h")
    server.script(faults=[refusal(401, "AuthenticationRequired")])
    assert_unreadable(mounted, "a", "the credentials are refused")


def test_refusals_during_a_renewal_start_no_other(google, server, tmp_path):
    (tmp_path / "command").write_text("echo old")
    mounted = google("--token-command", f"sh {tmp_path}/command")
    (tmp_path / "command").write_text(f"echo run >> {tmp_path}/runs; sleep 1; echo new")
    server.script(faults=[refusal(401, "AuthenticationRequired", when="Bearer old")])
    check(mounted)
    assert (tmp_path / "runs").read_text() == "run\n"


@pytest.mark.parametrize("form", ["{}", '"{}"', '{{"msft:expiry": "soon", "token": "{}"}}'])
def test_a_command_gives_azures_sas_in_any_usual_form(data, azurite, mount, tmp_path, form):
    address = azurite.upload(data.path, f"renewed{len(form)}", "a.zarr")
    (tmp_path / "token").write_text(form.format(azurite.signature("rl")))
    options = ["--endpoint-url", azurite.url, "--token-command", f"cat {tmp_path}/token"]
    check(mount(address, *options, AZURE_STORAGE_ACCOUNT=azurite.account))


@pytest.mark.parametrize(
    ("first", "second", "fault"),
    [
        ("se=1&sig=old", "se=2&sig=new", refusal(403, "AuthenticationFailed", when="'sig': 'old'")),
        (
            "old",
            '{"accessToken": "new"}',
            refusal(401, "InvalidAuthenticationInfo", when="Bearer old"),
        ),
    ],
)
def test_an_azure_token_that_expires_is_renewed(server, mount, tmp_path, first, second, fault):
    (tmp_path / "token").write_text(first)
    server.script(faults=[refusal(404, "BlobNotFound", match=r"(json|\.z[ag]\w+)$")])
    options = ["--endpoint-url", server.url, "--token-command", f"cat {tmp_path}/token"]
    mounted = mount("az://bucket@tester/v2.zarr", *options)
    server.script(faults=[fault])
    (tmp_path / "token").write_text(second)
    check(mounted)
    assert "new" in repr(server.requests()[-1])


@pytest.fixture
def hosts(server, other_server, tmp_path):
    """The two scripted servers behind TLS, under different names, and the setting to trust them."""
    with contextlib.ExitStack() as stack:
        urls, certificates = [], []
        for address, behind in [("127.0.0.1", server), ("127.0.0.2", other_server)]:
            made = make_certificate(tmp_path / address, f"IP:{address}")
            front = TlsFront(
                tmp_path / address, behind.port, made, addresses=("127.0.0.1", "127.0.0.2")
            )
            stack.callback(front.close)
            urls.append(f"https://{address}:{front.port}")
            certificates.append(made.path)
        yield *urls, {"AWS_CA_BUNDLE": make_bundle(tmp_path / "bundle", *certificates)}


def test_a_bearer_token_follows_redirects_only_on_its_own_host(hosts, server, other_server, mount):
    home, elsewhere, trust = hosts
    server.script(
        aliases=[("^/cache", "")],
        faults=[
            refusal(401, "", when="^(?!.*Bearer hf_secret)", body=""),
            redirect("^/bucket.*a/0.0", f"/cache{PATH}/a/0.0"),
            redirect("a/0.1", f"{elsewhere}{PATH}/a/0.1"),
        ],
    )
    assert "--token-command" in zarrfs("info", home + PATH, **trust).stderr
    check(mount(home + PATH, "--token-command", "echo hf_secret", **trust))
    assert seen(other_server) == {None}


@pytest.mark.parametrize("headers", [{}, {"WWW-Authenticate": 'Bearer error="invalid_token"'}])
def test_a_token_that_meets_a_403_is_renewed(hosts, server, mount, tmp_path, headers):
    home, _, trust = hosts
    (tmp_path / "token").write_text("old")
    options = "--token-command", f"cat {tmp_path}/token", "--forbidden-is-missing"
    mounted = mount(home + PATH, *options, **trust)
    server.script(faults=[refusal(403, "", body="", headers=headers, when="Bearer old")])
    (tmp_path / "token").write_text("new")
    check(mounted)


@pytest.mark.parametrize(
    "fault",
    [
        refusal(403, "", body="", headers={"WWW-Authenticate": "Bearer"}),
        refusal(403, "", body="<Error><Code>AccessDenied</Code>Request has expired</Error>"),
    ],
)
def test_a_lapsed_token_is_never_a_missing_chunk(server, mount, fault):
    mounted = mount(f"{server.url}{PATH}?signature=1", "--forbidden-is-missing")
    server.script(faults=[fault])
    assert_unreadable(mounted, "a", "the token in the address is wrong or has expired")


@pytest.mark.parametrize("status", [403, 404])
@pytest.mark.parametrize("options", [[], ["--netrc"]])
def test_a_login_page_is_never_a_missing_chunk(server, other_server, mount, status, options):
    other_server.script(faults=[refusal(status, "", body="<html>")])
    mounted = mount(server.url + PATH, "--forbidden-is-missing", *options)
    server.script(faults=[redirect("a/0.0", f"{other_server.url}/login")])
    assert_unreadable(mounted, "a", f"HTTP {status} from another host")

    mounted = mount(server.url + PATH, "--forbidden-is-missing", *options)
    server.script(faults=[redirect("a/0.0", f"{other_server.url}/mirror/a/0.0")])
    assert_same(read(mounted / "data.nc", "a")[2:], VALUES[2:])


def test_azures_variables_serve_only_the_account_that_they_name(server, mount):
    server.script(faults=[refusal(404, "BlobNotFound", match=r"(json|\.z[ag]\w+)$")])
    settings = {"AZURE_STORAGE_ACCOUNT": "mine", "AZURE_STORAGE_SAS_TOKEN": "sig=secret"}
    for account, is_sent in [("mine", True), ("other", False)]:
        check(mount(f"az://bucket@{account}/v2.zarr", "--endpoint-url", server.url, **settings))
        assert ("secret" in repr(server.requests())) == is_sent


def test_no_token_is_sent_in_the_clear(server, mount):
    mounted = mount(server.url + PATH, "--token-command", "echo secret")
    check(mounted)
    assert (seen(server), "is not sent" in mounted.log()) == ({None}, True)


def write_set(data, first, others):
    """The first chunk is at one address of the store, and the others at another."""
    references = json.loads((data.path / ".zmetadata").read_text())["metadata"]
    for path in data.path.glob("a/?.?"):
        references[f"a/{path.name}"] = [f"{first if path.name == '0.0' else others}/a/{path.name}"]
    (data.path.parent / "set.json").write_text(json.dumps(references))
    return data.path.parent / "set.json"


@pytest.mark.parametrize("is_local", [False, True])
def test_the_token_of_a_set_goes_to_one_host(hosts, server, other_server, mount, data, is_local):
    home, elsewhere, trust = hosts
    path = write_set(data, home + PATH, elsewhere + PATH)
    options = "--token-command", "echo t", "--allow-references", f"{home},{elsewhere}"
    check(mount(path if is_local else f"{home}/bucket/set.json", *options, **trust))
    assert (seen(server), seen(other_server)) == ({"Bearer t"}, {None})


@pytest.mark.parametrize(
    ("bucket", "host"),
    [("gs://bucket", "storage.googleapis.com"), ("az://bucket@tester", "tester.blob.core")],
)
def test_the_endpoint_of_a_set_is_not_that_of_another_cloud(
    server, other_server, mount, data, bucket, host
):
    """The other server is the proxy, which sees the host asked for and reaches none."""
    write_set(data, f"s3:/{PATH}", f"{bucket}/v2.zarr")
    options = "--endpoint-url", server.url, "--allow-references", bucket, "--timeout", "1s"
    secrets = {k.replace("AWS", "GS"): v for k, v in KEYS.items()}
    secrets["AZURE_STORAGE_SAS_TOKEN"] = "sig=secret"
    mounted = mount("s3://bucket/set.json", *options, https_proxy=other_server.url, **secrets)
    assert_unreadable(mounted, "a")
    assert not server.requests("a/(1|0.1)")
    assert host in repr(other_server.requests())


def test_a_login_as_earthdatas_takes_netrc_and_cookies(
    hosts, server, other_server, mount, tmp_path
):
    home, login, trust = hosts
    basic = "Basic " + base64.b64encode(b"me:secret").decode()
    (tmp_path / "netrc").write_text("machine 127.0.0.2\n  login me\n  password secret\n")

    def begin_session(name):
        server.script(
            faults=[
                redirect(
                    "^/welcome", f"{PATH}/.zmetadata", **{"Set-Cookie": f"session={name}; Path=/"}
                ),
                redirect(r"\.zmetadata", f"{login}/authorize", f"^(?!.*session={name})"),
                refusal(
                    404, "NoSuchKey", match=r"/(zarr\.json|\.z\w+)$", when=f"^(?!.*session={name})"
                ),
                refusal(403, "AccessDenied", when=f"^(?!.*session={name})"),
            ]
        )

    begin_session("first")
    other_server.script(
        faults=[redirect("^/authorize", f"{home}/welcome", basic), refusal(401, "", body="")]
    )
    assert "--netrc" in zarrfs("info", home + PATH, NETRC=tmp_path / "netrc", **trust).stderr
    assert "in ~/.netrc" in zarrfs("info", home + PATH, "--netrc", **trust).stderr
    other_server.requests()
    mounted = mount(home + PATH, "--netrc", NETRC=tmp_path / "netrc", **trust)
    check(mounted)
    assert seen(server, match="") == {None}
    assert [request.headers.get("cookie") for request in other_server.requests()] == [None]
    begin_session("second")
    mounted.refresh()
    check(mounted)


def test_a_profile_may_name_the_certificates_to_trust(hosts, mount, tmp_path):
    home, _, trust = hosts
    profiles = f"[profile trusting]\nca_bundle = {trust['AWS_CA_BUNDLE']}\n[profile other]\n"
    (tmp_path / "config").write_text(profiles)
    entry = f"[{{0}}]\nstore = s3:/{PATH}\nendpoint-url = {home}\nprofile = {{0}}\n"
    (tmp_path / "datasets.ini").write_text(entry.format("trusting") + entry.format("other"))
    mounted = mount(tmp_path / "datasets.ini", "--catalog", AWS_CONFIG_FILE=tmp_path / "config")
    assert_same(read(mounted / "trusting/data.nc", "a"), VALUES)
    assert "certificate" in zarrfs("info", mounted / "other").stderr
