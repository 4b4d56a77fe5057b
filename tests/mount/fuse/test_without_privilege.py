"""`zarrfs run`, mounts on a descriptor, and what each way of failing to mount says."""

import contextlib
import ctypes
import errno
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.mounts import environment, zarrfs
from support.tools import PROJECT, ZARRFS, needs_root, run

SAMPLE = PROJECT / "contrib/sample.zarr"
MEAN = "cdo -s outputf,%.1f -fldmean -seltimestep,6"
STRANGER = 4001

# Each is a command to put in front. They change only the namespaces that they make.
POWERLESS = ["setpriv", "--bounding-set", "-all,+setfcap", "--inh-caps", "-all"]
NO_UNSHARING = """
import ctypes, os, struct, sys
number = {"x86_64": 272, "aarch64": 97, "ppc64le": 282}[os.uname().machine]
steps = (0x20, 0, 0, 0), (0x15, 0, 1, number), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
assert ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code)), 0, 0) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""
NO_NAMESPACES = ["/usr/bin/python3", "-c", NO_UNSHARING]
HIDE_HELPER = 'mount --bind /dev/null "$(command -v fusermount3)" && exec "$@"'
NO_HELPER = ["unshare", "--mount", "sh", "-c", HIDE_HELPER, "sh"]
WAYS = [
    pytest.param([], id="as it is"),
    pytest.param([*NO_HELPER, *POWERLESS], id="user namespace", marks=needs_root),
    pytest.param(NO_NAMESPACES, id="no namespace", marks=needs_root),
]


def start(way, folder, script):
    """Under nohup, the program would inherit a signal that no shell can trap."""
    command = ["env", "--default-signal", *way, ZARRFS, "run", SAMPLE, folder]
    command += ["--", "sh", "-c", script]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(command, text=True, env=environment(RUN_IN=folder), **pipes)


def processes_of(folder):
    """All that `start` has made, by number, with their names and parents."""
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"RUN_IN={folder}\0".encode() in (path / "environ").read_bytes():
                found[int(path.name)] = (path / "stat").read_text().split()[1:4:2]
    return found


def assert_nothing_is_left(folder):
    while processes_of(folder):
        time.sleep(0.01)
    assert str(folder) not in Path("/proc/mounts").read_text()


@pytest.mark.parametrize("way", WAYS)
def test_run_mounts_for_its_program_and_passes_on_the_status(way, tmp_path):
    with start(way, tmp_path, f"{MEAN} {tmp_path}/maps.nc; setsid sleep 999 & exit 7") as process:
        assert (*process.communicate(), process.returncode) == ("292.1\n", "", 7)
    assert processes_of(tmp_path) == {}
    assert_nothing_is_left(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_signals_reach_the_program_while_it_can_still_read(tmp_path, number):
    trap = f"trap '{MEAN} {tmp_path}/maps.nc; exit 3' {number}"
    for script, expected in (trap, ("292.1\n", 3)), (":", ("", -number)):
        with start([], tmp_path, f"{script}; echo up; sleep 999 & wait") as process:
            assert process.stdout.readline() == "up\n"
            process.send_signal(number)
            assert (process.stdout.read(), process.wait()) == expected
        assert_nothing_is_left(tmp_path)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("victim", ["command", "keeper", "daemon", "program"])
def test_nothing_is_left_after_a_kill(way, victim, tmp_path):
    script = f"exec 3<{tmp_path}/maps.nc; setsid sleep 999 & echo $$ $PPID; wait"
    with start(way, tmp_path, script) as process:
        program, keeper = map(int, process.stdout.readline().split())
        assert (str(tmp_path) in Path("/proc/mounts").read_text()) == (way == NO_NAMESPACES)
        [daemon] = (
            n for n, of in processes_of(tmp_path).items() if of == ["(zarrfs)", str(keeper)]
        )
        numbers = {"command": process.pid, "keeper": keeper, "daemon": daemon, "program": program}
        os.kill(numbers[victim], signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    assert_nothing_is_left(tmp_path)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ([SAMPLE, ".", "--", "no-such-program"], 127, "cannot run no-such-program"),
        ([SAMPLE, ".", "--vars", "x", "--", "echo", "ran"], 2, 'no variable "x"'),
        (["absent.zarr", ".", "--", "echo", "ran"], 1, "absent.zarr"),
        ([SAMPLE, ".", "echo"], 2, "a program is needed"),
    ],
)
def test_what_goes_wrong_before_the_program_starts(tmp_path, words, status, cause):
    result = zarrfs("run", *(tmp_path if word == "." else word for word in words))
    assert (result.returncode, result.stdout, cause in result.stderr) == (status, "", True)


@needs_root
@pytest.mark.parametrize(
    ("way", "command", "words"),
    [
        ([*NO_HELPER, *POWERLESS], [], ["fusermount3 is not installed", "zarrfs run"]),
        (POWERLESS, [], ["fusermount3 has failed", "zarrfs run"]),
        ([*NO_HELPER, *NO_NAMESPACES, *POWERLESS], ["run"], ["no user namespace", "not installed"]),
    ],
)
def test_a_failure_to_mount_names_its_cause_and_cure(tmp_path, way, command, words):
    line = [*way, ZARRFS, *command, SAMPLE, tmp_path, *["--", "true"] * len(command)]
    result = subprocess.run(line, capture_output=True, text=True, env=environment())
    assert result.returncode == 1
    assert [word for word in [*words, "zarrfs export"] if word not in result.stderr] == []


@pytest.fixture
def open_folder():
    """Any user can run the program and read the store in it."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        shutil.copy(ZARRFS, name)
        shutil.copytree(SAMPLE, f"{name}/a.zarr")
        os.mkdir(f"{name}/mnt")
        yield Path(name)


@needs_root
def test_a_closed_device_is_not_taken_for_a_missing_one(open_folder):
    closed = 'mount -t tmpfs none /dev && install -m 600 /proc/version /dev/fuse && exec "$@"'
    user = ["setpriv", f"--reuid={STRANGER}", f"--regid={STRANGER}", "--clear-groups"]
    line = ["unshare", "--mount", "sh", "-c", closed, "sh", *user, "./zarrfs", "a.zarr", "mnt"]
    said = subprocess.run(line, capture_output=True, text=True, cwd=open_folder).stderr
    assert ("closed to you" in said, "zarrfs export" in said, "modprobe" in said) == (
        True,
        True,
        False,
    )


@pytest.fixture
def on_descriptor(open_folder):
    """As a container's runtime does it: writable, and with no check of permissions."""
    device, libc = os.open("/dev/fuse", os.O_RDWR), ctypes.CDLL(None)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    assert libc.mount(b"test", bytes(open_folder / "mnt"), b"fuse", 0, options) == 0
    user = {"user": STRANGER, "group": STRANGER, "extra_groups": [], "cwd": open_folder}

    def serve(*words):
        command = ["./zarrfs", *words, f"/dev/fd/{device}", "-f"]
        return subprocess.Popen(
            command, pass_fds=[device], env=environment(), stderr=subprocess.PIPE, text=True, **user
        )

    yield serve
    os.close(device)
    libc.umount2(bytes(open_folder / "mnt"), 2)


@needs_root
@pytest.mark.curl_or_fuse
def test_a_passed_descriptor_is_served_and_refuses_writes(on_descriptor, open_folder):
    file, new = open_folder / "mnt/maps.nc", open_folder / "mnt/new"
    changes = [file.unlink, new.touch, new.mkdir, lambda: file.open("r+"), lambda: file.chmod(0)]
    changes += [lambda: file.rename(new), lambda: new.symlink_to("a"), lambda: os.truncate(file, 0)]
    with on_descriptor("a.zarr") as daemon:
        try:
            assert run(*MEAN.split(), file) == "292.1\n"
            for change in changes:
                with pytest.raises(OSError, match=os.strerror(errno.EROFS)):
                    change()
            assert (os.access(file, os.R_OK), os.access(file, os.W_OK)) == (True, False)
        finally:
            run("umount", "-l", file.parent)
    assert daemon.returncode == 0


@needs_root
@pytest.mark.parametrize("option", ["--umask=027", "--gid=0", "--allow-other", "-oallow_root"])
def test_permissions_are_refused_on_a_descriptor(on_descriptor, option):
    with on_descriptor("a.zarr", option) as daemon:
        assert ("cannot be enforced" in daemon.stderr.read(), daemon.wait()) == (True, 2)


@needs_root
def test_a_closed_entry_of_a_catalogue_stays_closed_on_a_descriptor(on_descriptor, open_folder):
    (open_folder / "c.ini").write_text("[a]\nstore = a.zarr\n[b]\nstore = a.zarr\numask = 077\n")
    with on_descriptor("c.ini", "--catalog") as daemon:
        try:
            assert (open_folder / "mnt/a/maps.nc").read_bytes()[1:4] == b"HDF"
            with pytest.raises(OSError, match="Input/output"):
                (open_folder / "mnt/b/maps.nc").read_bytes()
        finally:
            daemon.terminate()
        assert "umask cannot be enforced" in daemon.stderr.read()
