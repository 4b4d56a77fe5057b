"""No output has a password, however the line that holds it is mistyped."""

import os
import re
from pathlib import Path

import pytest

from support.mounts import refusal, zarrfs
from support.references import set_for, write_json
from support.stores import noise

SECRET = re.compile("hunter|sesame|48213", re.IGNORECASE)
ADDRESSES = [
    "http://me:hunter2@{host}/gone.zarr",
    "http://me:hunter/sesame@{host}/a.zarr",
    "http://me:48213#sesame@{host}/a.zarr",
    "http://me:hunter?sesame@{host}/a.zarr",
    "http:/me:hunter2@{host}/a.zarr",
    "http//me:hunter2@{host}/a.zarr",
    "<http://me:hunter2@{host}/a.zarr>",
    "'http://me:hunter2@{host}/a.zarr",
    "“http://{host}/a.zarr?token=hunter2”",
    "zip::http://me:hunter2@{host}/a.zip",
    "{host}/a.zarr?token=hunter2",
    "http://{host}/a.zarr&token=hunter2",
    "http://{host}/*.zarr?token=hunter2",
    "az://box@me:48213/sesame@{host}/a.zarr",
    "az://box#sig=hunter2",
    "s3://KEY:hunter/sesame@bucket/a.zarr",
    "s3://bucket/a.zarr?X-Amz-Signature=hunter2",
]
LINES = [
    "store: http://{host}/a.zarr?token=hunter2",
    "http://me:hunter2@{host}/a.zarr",
    "http://{host}/a.zarr?token=hunter2",
    "store = http://{host}/a.zarr?token=\n  hunter2",
    "store = http://me:hunter\n  sesame@{host}/a.zarr",
    "store = a.zarr\ntoken-command: echo hunter2",
    "store = a.zarr\ntoken-command echo key=hunter2",
    "store = http://{host}/a.zarr\ntoken-command = hunter2",
    "store = a.zarr\nvars = http://me:hunter2@{host}/a.zarr",
    "store = s3://bucket/a.zarr\nendpoint-url = http://me:hunter2@{host}",
    "store = a.zarr\n[me:hunter=sesame@{host}]",
    "store = a.zarr\n[http://me:hunter2@{host}/a.zarr]",
]


@pytest.fixture
def host(server):
    return server.url.removeprefix("http://")


def test_a_catalogue_names_the_line(mount, tmp_path, host):
    lines = [*LINES, *(f"store = {address}" for address in ADDRESSES)]
    text = "".join(f"[e{n}]\n{line.format(host=host)}\n" for n, line in enumerate(lines))
    (tmp_path / "datasets.ini").write_text(text)
    mounted = mount(tmp_path / "datasets.ini", "--catalog", "--log-level", "debug")
    outputs = []
    for n in range(len(lines)):
        result = zarrfs("info", mounted / f"e{n}")
        assert result.returncode == 1, lines[n]
        outputs += [result.stderr, mounted.errors(f"e{n}")]
    assert "datasets.ini, line 2: " in outputs[0]
    outputs += [file.read_text() for file in (mounted.path / ".zarrfs").iterdir()]
    assert not SECRET.findall("".join([*outputs, mounted.log(), *os.listdir(mounted.path)]))


@pytest.mark.parametrize("address", ADDRESSES)
def test_a_command_line(v2, tmp_path, host, address):
    address = address.format(host=host)
    v2.array("a", noise(3))
    (tmp_path / "mnt").mkdir()
    for arguments in [
        ["info", address, "--log-level", "debug"],
        ["info", v2, address],
        ["info", v2, "--chunks", address],
        [address, tmp_path / "mnt", "--catalog"],
        [v2, address],
    ]:
        result = zarrfs(*arguments)
        assert result.returncode in (1, 2), arguments
        assert not SECRET.search(result.stdout + result.stderr), result.stderr


@pytest.mark.parametrize("address", ADDRESSES)
def test_a_reference(tmp_path, host, address):
    path = write_json(tmp_path / "set.json", set_for(address.format(host=host), noise((1, 3))))
    result = zarrfs("export", path, tmp_path / "out.nc", "--log-level=debug", "--timeout=0.1s")
    assert result.returncode == 1
    assert "a/0.0" in result.stderr
    assert not SECRET.search(result.stderr), result.stderr


@pytest.mark.parametrize(
    "command", [["--token-command", "echo sesame"], ["-otoken-command=echo sesame"]]
)
def test_a_running_daemon_shows_none_in_its_arguments(v2, mount, server, host, command):
    v2.array("a", noise(3)).consolidate()
    mounted = mount(f"http://me:hunter2@{host}/bucket/v2.zarr?token=48213", *command)
    assert {request.query["token"] for request in server.requests()} == {"48213"}
    arguments = Path(f"/proc/{mounted.daemon.pid}/cmdline").read_text()
    assert str(mounted.path) in arguments
    assert not SECRET.search(arguments)


def test_an_ordinary_address_is_still_named(tmp_path, server):
    for address in tmp_path / "my data/gone.zarr", f"{server.url}/model=a/gone.zarr":
        assert f"{address}: " in refusal(address)
