"""The command line: one clear message for each mistake, and nothing left mounted."""

import ctypes
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.mounts import environment, zarrfs
from support.readers import read
from support.stores import noise, write
from support.tools import PROJECT, ZARRFS, run
from tls_front import free_port


@pytest.fixture
def refused(tmp_path):
    def attempt(store, *options, status=1):
        (tmp_path / "mnt").mkdir(exist_ok=True)
        result = zarrfs(store, tmp_path / "mnt", *options)
        assert not (tmp_path / "mnt").is_mount()
        assert (result.returncode, result.stderr.count("\n")) == (status, 1), result.stderr
        return result.stderr

    return attempt


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--bogus", "unknown option --bogus"),
        ("--mem 1G", "unknown option --mem"),
        ("-x", "unknown option -x"),
        ("--memory", "--memory needs a value"),
        ("--memory lots", "--memory: "),
        ("--no-prefetch=1", "takes no value"),
        ("--connections 0", "from 1 to"),
        ("--timeout soon", "--timeout: "),
        ("--classic 3", "neither 2 nor 5"),
        ("--nan-fill inf", "neither nan nor a number"),
        ("--fill-is-data=perhaps", "neither yes nor no"),
        ("--as-stored --time-unit hours", "translates nothing"),
        ("--chunks time", "DIMENSION=LENGTH"),
        ("--chunks time=0", "DIMENSION=LENGTH"),
        ("--chunks time=1,time=2", "two lengths"),
        ("--chunks tim=1", 'no dimension "tim"; did you mean "time"?'),
        ("--chunks time=-1,x=-1", "4 GiB"),
        ("--time-dim t", 'no dimension "t"'),
        ("--unlimited t", 'no dimension "t"'),
        ("-o chunks=time=1,x=2", "%2C"),
        ("-o vars=a,b", "a comma in the value of vars"),
        ("-o max_read=1", "unknown option -o max_read"),
        ("--memroy 1G", "did you mean --memory?"),
        ("-o no_prefech", "did you mean --no-prefetch?"),
        ("--json", "--json is not an option of mounting"),
        ("--vars A", 'no variable "A"; did you mean "a"?'),
        ("--group g", 'no group "g"; there are none'),
        ("--isel depth=1", 'no dimension "depth"; there are time, x'),
        ("--isel x=0:10", "a range such as 0..743"),
        ("--sel x=1", "no coordinate"),
        ("--chunk-ratio 0", "a ratio above 0"),
        ("--chunk-ratio 1 --chunks x=1", "cannot both"),
    ],
)
def test_a_bad_option_is_a_usage_error(v2, refused, options, cause):
    v2.array("a", ((100000, 100000), "f4"), (10, 10), "time x")
    assert cause in refused(v2, *options.split(), status=2)


def test_a_wrong_address_names_its_cause(refused, server, tmp_path):
    assert "No such file" in refused(tmp_path / "absent")
    assert "no Zarr store" in refused(tmp_path)
    assert "no Zarr store" in refused(f"{server.url}/absent.zarr")
    assert "cannot reach" in refused(f"http://127.0.0.1:{free_port()}/a.zarr")
    assert "not supported" in refused("ftp://127.0.0.1/a.zarr", status=2)


def test_broken_metadata_names_its_document(v2, refused):
    write(v2.array("a", noise(3)).path / "a/.zarray", b'{"shape": [3,')
    assert "a/.zarray: " in refused(v2)


def test_a_store_with_nothing_to_show_says_why(v2, refused):
    v2.array("a\nb", ((3,), "f4"), compressor={"id": "magic"})
    assert 'a\\x0ab: left out: codec "magic"' in refused(v2)


def test_a_missing_mount_point_is_named(v2, tmp_path):
    result = zarrfs(v2, tmp_path / "absent")
    assert (result.returncode, "create the folder" in result.stderr) == (1, True)


def test_a_missing_fuse_device_is_explained(v2, tmp_path):
    unshare = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() else [])
    script = 'mount -t tmpfs none /dev && exec "$@"'
    command = [*unshare, "sh", "-c", script, "sh", ZARRFS, v2.path, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, env=environment())
    if result.stderr.startswith(("unshare:", "mount:")):
        pytest.skip("needs a mount namespace")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "/dev/fuse" in result.stderr
    assert "modprobe" in result.stderr


@pytest.mark.parametrize(
    "options",
    [
        ["--chunks", " time = 3 , x=-1,"],
        ["--chunks=time=3", "--chunks", "x=99"],
        ["-o", "rw,_netdev,x-systemd.automount,chunks=time=3%2Cx=-1,no_prefetch,memory=1GiB"],
    ],
)
def test_spellings_of_an_option_mean_the_same(v2, mount, options):
    mounted = mount(v2.array("a", noise((9, 8, 7)), (2, 2, 2), "time y x"), *options)
    assert "a:_ChunkSizes = 3, 2, 7 ;" in run("ncdump", "-hs", mounted / "data.nc")


def test_the_mount_is_read_only(v2, mount):
    with pytest.raises(OSError, match="Read-only"):
        os.open(mount(v2) / "data.nc", os.O_RDWR)


def test_the_manual_has_every_option_and_counter(v2, mount):
    manual = (PROJECT / "docs/usage.md").read_text()
    flags = set(re.findall(r"--[a-z-]+", zarrfs("--help").stdout))
    assert flags == set(re.findall(r"^\| (?:`-\w`, )?`(--[a-z-]+)", manual, re.MULTILINE))
    assert [key for key in mount(v2).stats() if f"`{key}`" not in manual] == []


def test_a_signal_that_finds_another_thread_ends_the_daemon(v2, mount):
    mounted = mount(v2.array("a", noise(3)))
    read(mounted / "data.nc", "a")
    daemon = mounted.daemon
    tasks = Path(f"/proc/{daemon.pid}/task").iterdir()
    decoder = next(task for task in tasks if "decoder" in (task / "comm").read_text())
    time.sleep(0.2)  # for the file to be released, since any request would wake libfuse
    assert ctypes.CDLL(None).tgkill(daemon.pid, int(decoder.name), signal.SIGTERM) == 0
    assert daemon.wait(20) == 0
