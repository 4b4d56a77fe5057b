"""zarrfs export: whole ordinary files, or none."""

import os
import pty
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr

from support.mounts import environment, zarrfs
from support.readers import assert_same, read
from support.stores import compressible, noise
from support.tools import ZARRFS, run, run_java

VALUES = compressible((90, 40, 60))
DAYS = {"units": "days since 2020-01-01"}


@pytest.fixture
def daily(store):
    store.array("time", np.arange(90), dims="time", attributes=DAYS)
    store.array("names", np.array(["a", "Zürich", ""], object), dims="station")
    store.array("scalar", noise(()), dims=[]).array("none", noise((0, 3)), dims="empty station")
    store.array("b", noise((40, 60), "i2"), dims="y x", attributes={"scale_factor": 0.5})
    return store.array("a", VALUES, (7, 16, 25), "time y x").consolidate()


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/file.nc"


def export(store, *arguments):
    result = zarrfs("export", store, *arguments)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ([], "netCDF-4"),
        (["--deflate", "1"], "netCDF-4"),
        (["--classic"], "64-bit offset"),
        (["--classic", "5"], "cdf5"),
    ],
    ids=str,
)
def test_an_export_holds_what_the_mount_shows(daily, mount, out, options, kind):
    selection = ["--sel", "time.month=1,3", "--isel", "x=50..,..9"]
    export(daily, *options, out, *selection)
    mounted = mount(daily, *selection)
    view = mounted / ("maps.nc" if kind == "netCDF-4" else "classic.nc")
    with xr.open_dataset(out) as found, xr.open_dataset(view) as expected:
        history = f"zarrfs export {daily} {' '.join(selection)}"
        xr.testing.assert_identical(found, expected.assign_attrs(history=history))
        assert_same(found.a.values, VALUES[np.r_[:31, 60:90]][..., np.r_[50:60, :10]])
        size = found.a.nbytes
    assert run("ncdump", "-k", out).strip() == kind
    assert run("cdo", "-s", "outputf,%g", "-timmean", "-selname,a", out) == run(
        "cdo", "-s", "outputf,%g", "-timmean", "-selname,a", view
    )
    assert out.stat().st_size < (0.7 if "--deflate" in options else 1.1) * size + 40_000
    with out.open("rb") as file:
        assert os.lseek(file.fileno(), 0, os.SEEK_HOLE) == out.stat().st_size
    assert os.listdir(out.parent) == [out.name]


def test_other_readers_take_a_compressed_export_with_many_chunks(v2, out):
    values = compressible((5000, 3, 4))
    v2.array("text", np.array([b"ab", b"cde"]), dims="n").array("a", values, (99, 3, 4), "time y x")
    export(v2, out, "--deflate", "9")
    with h5py.File(out) as file:
        assert (file["a"].chunks, file["a"].compression_opts) == ((1, 3, 4), 9)
        assert_same(file["a"][:], values)
    assert read(str(out), "text").tobytes() == b"ab\0cde"
    dump = run_java("ucar.nc2.NCdumpW", out, "-v", "a(4999,2,3)")
    assert re.search(rf"\b{values[-1, -1, -1]}\b", dump)


def test_an_export_can_be_changed_like_any_file(daily, out):
    export(daily, out, "--vars", "a", "--chunks", "time=10", "--unlimited", "time")
    with netCDF4.Dataset(out, "a") as file:
        assert file["a"].chunking()[0] == 10
        file["a"][90] = 7
        file["a"].note = "added"
    assert_same(read(str(out), "a"), np.concatenate([VALUES, np.full((1, 40, 60), 7)]))


def test_only_overwrite_replaces_a_file(daily, out):
    out.write_text("mine")
    refused = zarrfs("export", daily, out)
    assert (refused.returncode, "--overwrite" in refused.stderr) == (1, True)
    assert zarrfs("export", daily, out, "--overwrite", "--vars", "c").returncode == 2
    assert out.read_text() == "mine"
    out.chmod(0o600)
    export(daily, out, "--overwrite")
    assert_same(read(str(out), "a"), VALUES)
    assert out.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "a file to write is needed"),
        (["OUT", "--classic", "--deflate", "1"], "has no compression"),
        (["OUT", "--classic"], "would lose g/c"),
        (["OUT", "--deflate", "10"], "from 0 to 9"),
        (["OUT", "--vars", "huge"], "would take 3.6\xa0PiB"),
        (["OUT/file.nc"], "cannot write in"),
        (["/dev/null", "--overwrite"], "is not a plain file"),
    ],
    ids=str,
)
def test_what_cannot_be_written_is_refused_at_once(v2, out, arguments, cause):
    v2.group("g").array("g/c", noise(2)).array("huge", ((10**9, 1000, 1000), "f4"), (1, 1000, 1000))
    refused = zarrfs("export", v2, *(word.replace("OUT", str(out)) for word in arguments))
    assert (refused.returncode > 0, cause in refused.stderr) == (True, True), refused.stderr
    assert os.listdir(out.parent) == []


@pytest.mark.parametrize(
    "options", [[], ["--deflate", "4"], ["--classic=5"], ["--chunks", "time=10", "--deflate", "1"]]
)
def test_a_folder_of_a_mount_gives_the_same_file_as_its_store(daily, mount, out, options):
    through = out.with_name("through.nc")
    export(daily, out, "--isel", "time=3..", *options)
    export(mount(daily) / "isel/time=3..", through, *options)
    assert through.read_bytes() == out.read_bytes()
    assert_same(read(str(through), "a"), VALUES[3:])


def test_a_file_of_a_mount_is_exported_in_its_own_chunks(v2, mount, out):
    values = compressible((40, 300, 400))  # several steps, of several reads each
    mounted = mount(v2.array("a", values, (20, 200, 200), "time y x"))
    for options in [], ["--deflate", "1"]:
        export(mounted / "native.nc", out, "--overwrite", *options)
        with h5py.File(out) as file, h5py.File(mounted / "native.nc") as view:
            assert file["a"].chunks == view["a"].chunks != (1, 300, 400)
            assert_same(file["a"][:], values)


@pytest.mark.parametrize(
    ("folder", "options", "status", "cause"),
    [
        ("", ["--vars", "a"], 1, "a/70.0.0"),
        ("", ["--classic"], 2, "would lose g/c"),
        ("vars/huge/chunks/t=10,j=1000,i=1000", ["--deflate", "1"], 2, "past the limit of 16"),
        ("vars/a/split/time=10", [], 1, "neither a split"),
    ],
    ids=str,
)
def test_a_mount_says_why_an_export_fails(v2, mount, out, folder, options, status, cause):
    v2.group("g").array("g/c", noise(2)).array("a", VALUES, (1, 40, 60), "time y x")
    v2.array("huge", ((10, 1000, 1000), "f4"), (1, 1000, 1000), "t j i")
    (v2.path / "a/70.0.0").write_bytes(b"damaged")
    refused = zarrfs("export", mount(v2, "--memory", "64M") / folder, out, *options)
    assert (refused.returncode, cause in refused.stderr) == (status, True), refused.stderr
    assert os.listdir(out.parent) == []


@pytest.mark.parametrize("options", [[], ["--deflate", "1"]], ids=str)
def test_a_damaged_chunk_or_a_full_disk_leaves_no_file(v2, out, options):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    v2.array("a", VALUES, (1, 40, 60), "time y x")
    command = [ZARRFS, "export", v2.path, out, *options]
    full = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_files)
    assert (full.returncode, "File too large" in full.stderr) == (1, True), full.stderr
    (v2.path / "a/70.0.0").write_bytes(b"damaged")
    damaged = zarrfs(*command[1:])
    assert (damaged.returncode, "a/70.0.0" in damaged.stderr) == (1, True), damaged.stderr
    assert os.listdir(out.parent) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_file_and_a_terminal_shows_progress(v2, server, out, ending):
    v2.array("a", VALUES, (1, 40, 60), "time y x").consolidate()
    server.script(faults=[{"action": "stall", "seconds": 600, "match": "/a/7"}])
    terminal, output = pty.openpty()
    command = [ZARRFS, "export", f"{server.url}/bucket/v2.zarr", out]

    def take_signals():
        signal.signal(ending, signal.SIG_DFL)

    with subprocess.Popen(
        command, stdout=output, env=environment(), preexec_fn=take_signals
    ) as job:
        assert re.search(r"\[#* *\] +\d+%.* of [\d.]+\sKiB", os.read(terminal, 1000).decode())
        assert [name.startswith(".") for name in os.listdir(out.parent)] == [True]
        job.send_signal(ending)
        assert job.wait(10) == -ending
    os.close(terminal)
    os.close(output)
    assert os.listdir(out.parent) == []


@pytest.mark.parametrize("command", ["export", "warm"])
def test_a_mount_stops_the_work_of_a_command_that_is_killed(v2, served, server, out, command):
    v2.array("a", VALUES, (1, 40, 60), "time y x").consolidate()
    mounted = served(v2, "--cache-dir", out.parent / "cache", "--immutable")
    server.script(faults=[{"action": "stall", "seconds": 600, "match": "/a/7"}])
    arguments = [ZARRFS, command, mounted.path, *[out] * (command == "export")]
    with subprocess.Popen(arguments, env=environment()) as job:
        while mounted.stats()["chunks_decoded"] == 0:
            assert job.poll() is None
        job.kill()
    server.script()
    export(mounted.path, out)  # which would otherwise wait for the same stalled requests
    assert_same(read(str(out), "a"), VALUES)


@pytest.mark.parametrize("chunks", [(1, 256, 512), (1280, 16, 32)], ids=["maps", "series"])
def test_ten_times_the_memory_is_exported_within_it(v2, server, out, chunks):
    values, blosc = compressible(chunks), {"id": "blosc", "cname": "lz4", "shuffle": 1}
    v2.array("a", values, chunks, "time y x", compressor=blosc)
    v2.array("a", ((1280, 256, 512), "i4"), chunks, "time y x", compressor=blosc).consolidate()
    server.script(aliases=[(r"a/\d+\.\d+\.\d+", "a/0.0.0")])
    options = ["--memory", "64M", "--spill-dir", out.parent]
    command = [ZARRFS, "export", f"{server.url}/bucket/v2.zarr", out, *options]
    peak, is_sanitized = 0, False
    with subprocess.Popen(command, env=environment()) as job:
        while job.poll() is None:
            status = Path(f"/proc/{job.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            is_sanitized |= "san.so" in Path(f"/proc/{job.pid}/maps").read_text()
            time.sleep(0.02)
    assert (job.returncode, is_sanitized or peak >> 10 <= 1.1 * 64 + 64) == (0, True), peak
    assert len(server.requests("/a/")) <= 1.1 * 1280 * 256 * 512 / values.size
    assert_same(read(str(out), "a", np.s_[-1, -16:, -32:]), values[-1, -16:, -32:])
    out.unlink()
