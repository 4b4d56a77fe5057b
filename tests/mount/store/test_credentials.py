"""Each source of credentials, against the scripted server as S3 and as every issuer."""

import datetime
import json
import os
import re
import time
from pathlib import Path

import pytest

from support.faults import refusal, reply
from support.mounts import zarrfs
from support.readers import assert_same, read
from support.servers import KEYS
from support.stores import noise

VALUES = noise((4, 6))
ADDRESS = "s3://bucket/v2.zarr"


def issued(name, seconds=3600):
    expiry = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=seconds)
    parts = {"AccessKeyId": name, "SecretAccessKey": "s3cret", "SessionToken": f"t0ken-{name}"}
    return parts | {"Expiration": expiry.isoformat()}


def as_xml(parts):
    return "<R><Credentials>{}</Credentials></R>".format(
        "".join(f"<{k}>{v}</{k}>" for k, v in parts.items())
    )


def signers(server):
    headers = [request.headers.get("authorization", "") for request in server.requests("^/bucket")]
    return {re.sub(r".*Credential=(\w+)/.*", r"\1", header) for header in headers}


@pytest.fixture
def start(v2, server, mount, tmp_path):
    v2.array("a", VALUES, (2, 3)).consolidate()

    def with_config(config="", *options, **settings):
        (tmp_path / "config").write_text(config)
        usual = {"AWS_CONFIG_FILE": tmp_path / "config", "AWS_ENDPOINT_URL": server.url}
        return mount(ADDRESS, *options, **usual | settings)

    return with_config


def test_the_environment_outranks_a_profile_unless_it_is_named(start, server):
    config = "[profile p]\naws_access_key_id=filed\naws_secret_access_key=s3cret\n"
    start(config, AWS_PROFILE="p", **KEYS)
    assert signers(server) == {"tester"}
    start(config, "--profile", "p", **KEYS)
    assert signers(server) == {"filed"}


def test_a_process_is_run_again_before_its_keys_expire(start, server, tmp_path):
    (tmp_path / "the keys").write_text(json.dumps(issued("first", seconds=3)))
    script = tmp_path / "issue"
    script.write_text(f"#!/bin/sh\ncat '{tmp_path}/the keys' && echo >> {tmp_path}/runs\n")
    script.chmod(0o700)
    mounted = start(f"[default]\ncredential_process = {script} --as 'some one'\n")
    assert signers(server) == {"first"}
    (tmp_path / "the keys").write_text(json.dumps(issued("second")))
    while len((tmp_path / "runs").read_text()) < 2:
        time.sleep(0.05)
    time.sleep(0.5)
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    assert signers(server) == {"second"}


def test_an_expired_token_makes_it_read_the_profile_again(start, server, tmp_path):
    config = (
        "[default]\naws_access_key_id={}\naws_secret_access_key=s3cret\naws_session_token=t0ken\n"
    )
    mounted = start(config.format("old"))
    server.script(
        faults=[{"action": "status", "when": "=old/", "status": 400, "code": "ExpiredToken"}]
    )
    (tmp_path / "config").write_text(config.format("new"))
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    assert signers(server) == {"old", "new"}


def test_a_token_that_stays_expired_fails_at_once(start, server):
    server.script(faults=[refusal(400, "ExpiredToken")])
    config = "[default]\naws_access_key_id=a\naws_secret_access_key=b\naws_session_token=c\n"
    with pytest.raises(AssertionError, match="log in again"):
        start(config, "--timeout", "1h")


def test_web_identity_then_a_second_role(start, server, tmp_path):
    (tmp_path / "jwt").write_text("a+b\n")
    first = reply("^/$", as_xml(issued("web")), "WebIdentityToken=a%2Bb'")
    server.script(
        faults=[first, reply("^/$", as_xml(issued("chained")), "=web/.*/sts/.*ExternalId=x")]
    )
    start(AWS_ROLE_ARN="arn:1", AWS_WEB_IDENTITY_TOKEN_FILE=tmp_path / "jwt")
    assert signers(server) == {"web"}
    start(
        "[default]\nrole_arn=arn:2\nsource_profile=base\nexternal_id=x\n"
        f"[profile base]\nrole_arn=arn:1\nweb_identity_token_file={tmp_path}/jwt\n"
    )
    assert signers(server) == {"chained"}


def test_the_store_is_not_sent_an_identity_token(server, tmp_path):
    (tmp_path / "jwt").write_text("token")
    identity = {"AWS_ROLE_ARN": "arn:1", "AWS_WEB_IDENTITY_TOKEN_FILE": tmp_path / "jwt"}
    fenced = {"AWS_ENDPOINT_URL": "", "https_proxy": server.url}  # the proxy refuses
    assert (
        zarrfs(ADDRESS, tmp_path, "--endpoint-url", server.url, **identity, **fenced).returncode
        == 1
    )
    assert [request.path for request in server.requests()] == ["sts.us-east-1.amazonaws.com:443"]


def test_a_role_is_assumed_from_a_real_token_service(v2, minio, mount, tmp_path):
    address = minio.upload(v2.array("a", VALUES).path, "roles", "a.zarr")
    (tmp_path / "config").write_text(
        "[profile p]\nrole_arn=arn:aws:iam::0:role/r\ncredential_source=Environment\n"
    )
    settings = {"AWS_CONFIG_FILE": tmp_path / "config", "AWS_ENDPOINT_URL": minio.url}
    assert_same(read(mount(address, "--profile", "p", **settings, **KEYS) / "data.nc", "a"), VALUES)


def test_a_container_role(start, server):
    server.script(faults=[reply("^/keys$", json.dumps(issued("box")), "'authorization': 'pass'")])
    uri = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{server.url}/keys"}
    start(AWS_CONTAINER_AUTHORIZATION_TOKEN="pass", **uri)
    assert signers(server) == {"box"}


@pytest.mark.parametrize(("disabled", "expected"), [("false", "machine"), ("true", "")])
def test_an_instance_role_unless_disabled(start, server, disabled, expected):
    roles, session = "^/latest/meta-data/iam/security-credentials/", "metadata-token': 'session'"
    answers = [
        reply("^/latest/api/token$", "session", "PUT"),
        reply(f"{roles}$", "reader", session),
    ]
    server.script(
        faults=[*answers, reply(f"{roles}reader$", json.dumps(issued("machine")), session)]
    )
    start(AWS_EC2_METADATA_SERVICE_ENDPOINT=server.url, AWS_EC2_METADATA_DISABLED=disabled)
    assert signers(server) == {expected}


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("services = gone", "[services gone], which the config file lacks"),
        ("credential_process = false", "credential_process: false failed"),
        ("credential_process = echo s3cret", "has no AccessKeyId"),
        ("role_arn = arn:1", "no credentials to assume its role"),
        ("role_arn=a\nsource_profile=b\n[profile b]\nrole_arn=a\nsource_profile=default", "circle"),
    ],
)
def test_a_profile_that_cannot_work_says_why(tmp_path, config, cause):
    (tmp_path / "config").write_text(f"[default]\n{config}\n")
    result = zarrfs(ADDRESS, tmp_path, AWS_CONFIG_FILE=tmp_path / "config")
    assert (result.returncode, cause in result.stderr, "s3cret" in result.stderr) == (
        1,
        True,
        False,
    )


def test_no_secret_is_shown_even_if_the_service_quotes_it(start, server):
    mounted = start("", "--log-level", "debug", AWS_SESSION_TOKEN="t0ken", **KEYS)
    body = "<Error><Code>Odd</Code><Message>t0ken</Message></Error>"
    server.script(faults=[{"action": "status", "status": 400, "body": body}])
    with pytest.raises(RuntimeError):
        read(mounted / "data.nc", "a")
    files = [Path("/proc/mounts"), mounted.log_path, *(mounted.path / ".zarrfs").iterdir()]
    shown = "".join(path.read_text() for path in files)
    assert "HTTP 400 Odd" in shown
    assert "t0ken" not in shown
    assert KEYS["AWS_SECRET_ACCESS_KEY"] not in shown


@pytest.fixture
def aws(tmp_path):
    """The environment with a stand-in for Amazon's command line, which prints the file `keys`."""
    script = tmp_path / "bin/aws"
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\necho "$*" >{tmp_path}/asked; cat {tmp_path}/keys\n')
    script.chmod(0o700)
    return {"PATH": f"{script.parent}:{os.environ['PATH']}"}


LOGINS = {
    "sso_session = work": "aws sso login",
    "sso_start_url = https://login.test/start": "aws sso login",
    "login_session = arn:aws:iam::0:user/me": "aws login",
}


@pytest.mark.parametrize("setting", LOGINS)
def test_a_login_gets_its_keys_from_amazons_command_line(start, server, tmp_path, aws, setting):
    (tmp_path / "keys").write_text(json.dumps(issued("session") | {"Version": 1}))
    start(f"[profile my work]\n{setting}\n", AWS_PROFILE="my work", **aws)
    assert signers(server) == {"session"}
    asked = (tmp_path / "asked").read_text()
    assert asked == "configure export-credentials --format process --profile=my work\n"


def test_a_login_outranks_older_keys_while_it_lasts(start, server, tmp_path, aws):
    config = "[default]\nsso_session=work\naws_access_key_id=older\naws_secret_access_key=b\n"
    start(config, **aws)
    assert signers(server) == {"older"}
    (tmp_path / "keys").write_text(json.dumps(issued("session") | {"Version": 1}))
    start(config, **aws)
    assert signers(server) == {"session"}


@pytest.mark.parametrize(("setting", "cure"), LOGINS.items())
def test_a_lapsed_login_reads_public_buckets_and_names_its_cure(start, server, aws, setting, cure):
    mounted = start(f"[default]\n{setting}\n", **aws)
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    assert (signers(server), cure in mounted.log()) == ({""}, True)
    with pytest.raises(AssertionError, match=f"{cure} --profile default.*--no-sign-request"):
        start(f"[default]\n{setting}\n", "--profile", "default", **aws)
    server.script(faults=[refusal(403, "AccessDenied")])
    with pytest.raises(AssertionError, match=f"AccessDenied: .*{cure}"):
        start(f"[default]\n{setting}\n", **aws)


def test_a_profile_may_name_its_services(start, server, other_server):
    config = f"""
[default]
services = mine
endpoint_url = {server.url}
[services mine]
sts =
  endpoint_url = {server.url}
s3 =
  endpoint_url = {other_server.url}
"""
    assert_same(read(start(config, AWS_ENDPOINT_URL="") / "data.nc", "a"), VALUES)
    assert (server.requests(), bool(other_server.requests())) == ([], True)


def test_a_profile_may_put_the_bucket_in_the_host_name(start, server):
    """The scripted server is the proxy, so no name is looked up."""
    server.script(aliases=[(r"^http://bucket\.store\.test", "/bucket")])
    config = "[default]\nendpoint_url = http://store.test\ns3 =\n    addressing_style = virtual\n"
    mounted = start(config, AWS_ENDPOINT_URL="", http_proxy=server.url, **KEYS)
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    assert {request.headers["host"] for request in server.requests()} == {"bucket.store.test"}


@pytest.mark.parametrize(
    ("config", "host"),
    [
        ("use_dualstack_endpoint = true", "bucket.s3.dualstack.us-east-1.amazonaws.com"),
        ("s3 =\n  use_dualstack_endpoint = True", "bucket.s3.dualstack.us-east-1.amazonaws.com"),
        ("use_fips_endpoint = true", "bucket.s3-fips.us-east-1.amazonaws.com"),
        ("s3 =\n  addressing_style = path", "s3.us-east-1.amazonaws.com"),
    ],
)
def test_a_profile_may_choose_among_amazons_hosts(start, server, config, host):
    """The scripted server is the proxy, and refuses, so nothing leaves the machine."""
    with pytest.raises(AssertionError):
        start(
            f"[default]\n{config}\n", "--timeout=0.1s", AWS_ENDPOINT_URL="", https_proxy=server.url
        )
    assert {request.path for request in server.requests()} == {f"{host}:443"}
