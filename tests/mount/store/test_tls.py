"""HTTPS: which certificates are trusted, and how many connections and handshakes a job takes."""

import contextlib
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support.mounts import environment, zarrfs
from support.readers import assert_same, read
from support.stores import noise
from support.tools import ZARRFS, needs_root, run
from tls_front import Certificate, TlsFront, make_bundle, make_certificate

pytestmark = [pytest.mark.threads, pytest.mark.curl_or_fuse]

VALUES = noise((300, 16, 16))
VARIABLES = ["AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"]
UNSET = dict.fromkeys([*VARIABLES, "SSL_CERT_DIR"], "")
PROTOCOLS = ["TLSv1.2", "TLSv1.3"]
CAUSES = {
    "wrong-name": "subject name",
    "expired": "certificate has expired",
    "unknown-issuer": "self.signed certificate",
}


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    made = {name: make_certificate(folder / name) for name in ["expired", "unknown-issuer"]}
    made["good"] = make_certificate(folder / "good", "IP:127.0.0.1,DNS:store.test")
    made["wrong-name"] = make_certificate(folder / "wrong-name", "DNS:elsewhere.test")
    valid, expired = made["expired"], folder / "expired.pem"
    run("openssl", "x509", "-in", valid.path, "-signkey", valid.key, "-days", -1, "-out", expired)
    made["expired"] = Certificate(expired, valid.key)
    return made


@pytest.fixture(scope="module")
def trusting(certificates, tmp_path_factory):
    """The environment of a user whose bundle has all but the unknown issuer."""
    known = [made.path for name, made in certificates.items() if name != "unknown-issuer"]
    bundle = make_bundle(tmp_path_factory.mktemp("bundle") / "bundle.pem", *known)
    return UNSET | {"SSL_CERT_FILE": bundle}


@pytest.fixture
def front(v2, server, certificates, tmp_path_factory):
    """Starts nginx before a store of 300 maps. It has the store's `address`."""
    v2.array("a", VALUES, (1, 16, 16), "time y x").consolidate()
    with contextlib.ExitStack() as stack:

        def start(name="good", **settings):
            folder = tmp_path_factory.mktemp("nginx")
            started = TlsFront(folder, server.port, certificates[name], **settings)
            started.address = f"{started.url}/bucket/v2.zarr"
            return stack.enter_context(contextlib.closing(started))

        yield start


def read_in_turn(mounted, steps):
    """Each is one request. In so small a netCDF file, several maps share a page."""
    for step in steps:
        assert_same(read(mounted / "maps.zarr", "a", step), VALUES[step])


@pytest.mark.parametrize("cores", [1, 12])
def test_an_open_connection_is_used_before_another_is_made(front, mount, trusting, cores):
    nginx = front(requests=1000)
    mounted = mount(nginx.address, "--no-prefetch", "--cores", cores, **trusting)
    at_mount = mounted.stats()["handshakes"]
    read_in_turn(mounted, range(50))
    stats = mounted.stats()
    assert 1 <= at_mount <= 4
    assert stats["handshakes"] == stats["connections"] <= at_mount + stats["hedges"]
    assert len(nginx.connections()) <= stats["handshakes"]


def test_plain_http_has_no_handshakes(v2, served):
    stats = served(v2.array("a", VALUES)).stats()
    assert stats["handshakes"] == 0 < stats["connections"]


def test_later_connections_resume_a_session_on_every_loop(front, server, mount, trusting):
    nginx = front(protocol="TLSv1.2")  # whose sessions, unlike tickets, serve more than once
    mounted = mount(nginx.address, "--cores", 12, **trusting)
    before = nginx.connections()
    server.script(delay=[0.2, 0.2])
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    later = nginx.connections() - before
    tasks = Path(f"/proc/{mounted.daemon.pid}/task").iterdir()
    assert [(task / "comm").read_text() for task in tasks].count("zarrfs-network\n") == 4
    assert 16 <= len(later) <= mounted.stats()["handshakes"]
    assert sum(connection.is_resumed for connection in later) >= len(later) / 2


def test_a_burst_shares_its_connections(front, server, mount, trusting):
    nginx = front()
    server.script(delay=[0.02, 0.02])
    mounted = mount(nginx.address, "--cores", 1, **trusting)
    assert_same(read(mounted / "series.nc", "a", (slice(None), 3, 3)), VALUES[:, 3, 3])
    assert mounted.stats()["handshakes"] <= 0.75 * len(VALUES)


def test_the_bundle_is_read_once_and_tickets_are_used(front, mount, trusting, tmp_path):
    bundle = tmp_path / "bundle.pem"
    bundle.write_bytes(trusting["SSL_CERT_FILE"].read_bytes())
    nginx = front(requests=1)
    mounted = mount(nginx.address, **trusting | {"SSL_CERT_FILE": bundle})
    bundle.unlink()
    read_in_turn(mounted, [5, 77, 31, 200])
    assert sum(connection.is_resumed for connection in nginx.connections()) >= 3
    assert mounted.stats()["handshakes"] == mounted.stats()["requests"] - mounted.stats()["hedges"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("fault", CAUSES)
def test_a_bad_certificate_fails_the_mount(front, server, trusting, tmp_path, fault, protocol):
    refused = zarrfs(front(fault, protocol=protocol).address, tmp_path, **trusting)
    assert refused.returncode == 1
    assert re.search(CAUSES[fault], refused.stderr)
    assert server.requests() == []


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("fault", CAUSES)
def test_a_bad_certificate_fails_later_connections(front, server, mount, trusting, fault, protocol):
    """Each read would also resume the session of the one before, if that were kept."""
    good = front(protocol=protocol)
    mounted = mount(good.address, **trusting)
    read_in_turn(mounted, [0])
    good.close()
    bad = front(fault, protocol=protocol, port=good.port)
    server.requests()
    for step in [100, 17, 250]:
        with pytest.raises(RuntimeError):
            read(mounted / "maps.nc", "a", step)
    assert re.search(CAUSES[fault], (mounted.path / ".zarrfs/errors").read_text())
    assert server.requests() == []
    bad.close()
    front(protocol=protocol, port=good.port)
    read_in_turn(mounted, [60])


@pytest.mark.parametrize("variable", VARIABLES)
def test_each_variable_names_the_bundle_and_outranks_the_next(front, certificates, variable):
    address, place = front().address, VARIABLES.index(variable)
    good, other = certificates["good"].path, certificates["unknown-issuer"].path
    for own, later, status in [(good, other, 0), (other, good, 1)]:
        settings = UNSET | {variable: own} | dict.fromkeys(VARIABLES[place + 1 :], later)
        assert zarrfs("info", address, **settings).returncode == status


def test_a_missing_bundle_is_named(front, tmp_path):
    refused = zarrfs("info", front().address, **UNSET | {"SSL_CERT_FILE": tmp_path / "gone.pem"})
    assert (refused.returncode, "gone.pem" in refused.stderr) == (1, True)


@pytest.mark.parametrize("library", ["GnuTLS/3.7.9", "OpenSSL/0.9.8"])
def test_a_libcurl_on_another_tls_library_is_refused(v2, server, tmp_path, library):
    source, preloaded = tmp_path / "version.c", tmp_path / "version.so"
    source.write_text(f"""#include <curl/curl.h>
        static curl_version_info_data data = {{ .ssl_version = "{library}" }};
        curl_version_info_data *curl_version_info(CURLversion age) {{ return &data; }}""")
    run("cc", "-shared", "-fPIC", "-o", preloaded, source)
    address = f"http://127.0.0.1:{server.port}/bucket/v2.zarr"
    refused = zarrfs("info", address, LD_PRELOAD=preloaded, ASAN_OPTIONS="verify_asan_link_order=0")
    assert refused.returncode == 1
    assert f"libcurl is built on {library}, and zarrfs needs" in refused.stderr
    assert server.requests() == []


@pytest.fixture
def ca_folder(certificates, tmp_path):
    folder = tmp_path / "authorities"
    folder.mkdir()
    (folder / "ours.pem").write_bytes(certificates["good"].path.read_bytes())
    run("openssl", "rehash", folder)
    return folder


def test_a_ca_folder_is_trusted_beside_the_bundle(front, ca_folder):
    address = front().address
    assert zarrfs("info", address, **UNSET).returncode == 1
    assert zarrfs("info", address, **UNSET | {"SSL_CERT_DIR": ca_folder}).returncode == 0


def run_with_mounted(source, target, *arguments, **settings):
    """Runs zarrfs where it alone sees `source` in the place of `target`."""
    script = f"mount --bind {source} {target} && {shlex.join([ZARRFS, *map(str, arguments)])}"
    command = ["unshare", "--mount", "sh", "-c", script]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True)


@needs_root
@pytest.mark.system_ca_folder
def test_the_systems_ca_folder_is_trusted_beside_another_bundle(front, ca_folder, certificates):
    settings = UNSET | {"AWS_CA_BUNDLE": certificates["unknown-issuer"].path}
    result = run_with_mounted(ca_folder, "/etc/ssl/certs", "info", front().address, **settings)
    assert result.returncode == 0, result.stderr


@needs_root
def test_connections_spread_over_the_hosts_addresses(front, server, trusting, tmp_path):
    addresses = tuple(f"127.0.0.{n}" for n in range(1, 33))
    nginx, hosts = front(addresses=addresses, requests=10), tmp_path / "hosts"
    hosts.write_text("".join(f"{address} store.test\n" for address in [*addresses, "127.0.0.99"]))
    server.script(delay=[0.01, 0.01])
    address = nginx.address.replace("127.0.0.1", "store.test")
    options = ["--cache-dir", tmp_path / "cache", "--immutable", "--connections", 1]
    result = run_with_mounted(hosts, "/etc/hosts", "warm", address, *options, **trusting)
    assert result.returncode == 0, result.stderr
    assert len({connection.address for connection in nginx.connections()}) > 1


def test_probe_counts_its_connections_and_plan_pays_for_them(front, trusting, tmp_path):
    nginx = front(requests=1000)
    probe = json.loads(zarrfs("probe", nginx.address, "--json", **trusting).stdout)
    assert probe["handshakes"] == probe["connections"] >= len(nginx.connections()) > 16
    assert re.search(r"Opened \d+ connections", zarrfs("probe", nginx.address, **trusting).stdout)

    def planned_seconds(cost):
        (saved := tmp_path / "probe").write_text(
            json.dumps(probe | {"seconds_per_connection": cost})
        )
        plan = zarrfs("plan", nginx.address, "--json", "--probe", saved, **trusting).stdout
        return json.loads(plan)["variables"][0]["series"]["files"]["series.nc"]["seconds"]

    assert planned_seconds(1) > planned_seconds(0.001) + 10


def test_the_trace_has_each_request_and_no_secret(front, server, mount, trusting):
    address = front().address.replace("//", "//me:s3cret@") + "?sig=s3cret"
    mounted = mount(address, "--log-level", "debug", **trusting)
    server.script(faults=[{"action": "status", "match": "a/7.0.0", "times": 1}])
    read_in_turn(mounted, [7])
    lines = re.findall(r"debug: (?:request|hedge) for (.*)", mounted.log())
    times = r"the first after [\d.]+ ms, the last after [\d.]+ ms"
    assert len(lines) == mounted.stats()["requests"]
    assert "; new connection (" in lines[0]
    assert lines[-2].startswith("a/7.0.0, bytes all: HTTP 503; 0 bytes")
    assert re.fullmatch(rf"a/7.0.0, bytes all: HTTP 200; \d+ bytes, {times}; reused .*", lines[-1])
    assert "s3cret" not in mounted.log()


def test_the_trace_of_a_signed_request_has_its_range_and_no_token(v2, server, mount):
    v2.array("a", noise((256, 256)), compressor=None)
    keys = dict.fromkeys(["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"], "s3cret")
    options = ["--endpoint-url", server.url, "--log-level", "debug", "--request-size", "128K"]
    mounted = mount("s3://bucket/v2.zarr", *options, AWS_ACCESS_KEY_ID="me", **keys)
    read(mounted / "data.nc", "a")
    assert "request for a/0.0, bytes 131072-262143: HTTP 206; 131072 bytes" in mounted.log()
    assert "s3cret" not in mounted.log()


def test_connections_keep_within_the_limit_on_open_files(front, server, trusting):
    server.script(delay=[0.1, 0.1])
    command = ["prlimit", "--nofile=200", ZARRFS, "probe", front().address, "--json"]
    result = subprocess.run(command, env=environment(**trusting), capture_output=True, text=True)
    assert "ulimit -n" in result.stderr
    assert 16 < json.loads(result.stdout)["connections"] < 200
