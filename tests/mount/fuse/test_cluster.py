"""Many nodes and many users: mount namespaces stand for nodes, and setuid for users."""

import contextlib
import ctypes
import errno
import hashlib
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from support.mounts import NETCDF, zarrfs
from support.namespaces import isolated
from support.stores import Store, noise
from support.tools import PROJECT, find, needs_root, run

VALUES = noise((12, 60, 50), "i2").astype("i4")
CONTRIB = PROJECT / "contrib/cluster"


@pytest.fixture
def data(v2):
    v2.array("time", np.arange(12), dims="time", attributes={"units": "days since 2020-01-25"})
    return v2.array("a", VALUES, (5, 16, 50), "time y x").consolidate()


def node(tmp_path, store, *options):
    """A program that runs its arguments on a node: where /mnt is a mount that no other can see."""
    mounting = " ".join(map(str, ["zarrfs", store, "/mnt", *options]))
    script = f"{mounting} >/dev/null; trap 'umount -l /mnt' EXIT; \"$@\""
    (tmp_path / "node.sh").write_text(script)
    return f"unshare --mount bash -e {tmp_path}/node.sh"


def walk(root):
    """Everything that stat() and read() show of a folder's files, but the device."""
    found = {}
    for path in [Path(root), *Path(root).rglob("*")]:
        if ".zarrfs" not in path.parts:
            status = path.stat()
            digest = path.is_file() and hashlib.sha256(path.read_bytes()).digest()
            found[path.relative_to(root)] = (*status[:2], *status[3:], status.st_blocks, digest)
    return found


def test_nodes_show_the_same_bytes_inodes_and_times(data, mount):
    first, second = mount(data), mount(data, "--memory", "5M", "--no-prefetch", TZ="Asia/Tokyo")
    folders = ["", "split/time=3", "isel/y=3", "isel/y=4"]
    expected = [walk(first / folder) for folder in folders]
    assert [walk(second / folder) for folder in reversed(folders)] == expected[::-1]
    inodes = [entry[1] for found in expected for entry in found.values()]
    assert len(set(inodes)) == len(inodes)
    assert all(entry.inode() == entry.stat().st_ino for entry in os.scandir(first / "isel/y=3"))


def fingerprint(mounted):
    return Path(mounted / ".zarrfs/fingerprint").read_text()


def test_the_fingerprint_follows_the_layout_alone(data, mount, served, tmp_path):
    usual = fingerprint(mount(data))
    mirror = Store(tmp_path / "mirror").array("a", VALUES, (5, 16, 50), "time y x", compressor=None)
    mirror.array("time", np.arange(12), dims="time", attributes={"units": "days since 2020-01-25"})
    alike = [
        served(data),
        mount(mirror, "--chunk-size", "17M"),
        mount(data, "--expect", usual.strip()),
    ]
    assert {fingerprint(mounted) for mounted in alike} == {usual}
    options = ["--chunks y=7", "--classic 5", "--zarr-format 3", "--isel y=0..9", "--isel y=1..10"]
    assert len({usual, *(fingerprint(mount(data, *o.split())) for o in options)}) == 6
    refused = zarrfs("info", data, "--expect", usual.strip(), "--chunks", "y=7")
    assert (refused.returncode, "the fingerprint is" in refused.stderr) == (1, True)


DASK = """
import sys, distributed, xarray
with distributed.Client(sys.argv[1]) as client:
    client.wait_for_workers(2)
    for view, engine in [("data.zarr", "zarr"), ("maps.nc", "netcdf4")]:
        dataset = xarray.open_dataset(f"/mnt/{view}", engine=engine, chunks={})
        print(int(dataset.a.astype("i8").sum()))
    stats = client.run(lambda: open("/mnt/.zarrfs/stats.json").read())
    print(sum('"chunks_decoded": 0,' not in text for text in stats.values()))
    client.shutdown()
"""


@needs_root
def test_dask_workers_each_read_their_own_mount(data, tmp_path):
    pytest.importorskip("distributed")
    on_node, dask = node(tmp_path, data, "--chunks", "time=1"), f"{sys.executable} -m dask"
    script = f"""
        {dask} scheduler --host 127.0.0.1 --no-dashboard >&2 &
        for n in 1 2; do
            {on_node} {dask} worker 127.0.0.1:8786 --nthreads 1 --no-nanny --no-dashboard >&2 &
        done
        {on_node} {sys.executable} -c "$1" 127.0.0.1:8786
    """
    assert isolated(script, DASK, cwd=tmp_path).split() == [str(VALUES.sum())] * 2 + ["2"]


@needs_root
def test_mpi_ranks_read_classic_collectively_from_their_own_mounts(data, tmp_path):
    run("mpicc", PROJECT / "tests/support/collective.c", "-lpnetcdf", "-o", tmp_path / "sum")
    program = f"{node(tmp_path, data)} ./sum /mnt/classic.nc"
    script = f"mpirun --allow-run-as-root --oversubscribe -n 3 {program}"
    shares = [part.ravel().astype("i8") for part in np.split(VALUES, 3, axis=1)]
    expected = sum(part @ (np.arange(part.size) % 7 + rank) for rank, part in enumerate(shares))
    assert isolated(script, cwd=tmp_path).split() == [str(expected)]


@needs_root
def test_a_line_of_fstab_lets_in_whom_it_names(data, tmp_path):
    options = "defaults,_netdev,nofail,x-systemd.automount,noatime,group,suid,dev,rw,vars=a"
    (tmp_path / "fstab").write_text(
        f"{data}/ /mnt/team fuse.zarrfs {options},allow_other,uid=4001,gid=4000,umask=027 0 0\n"
        f"{data} /mnt/all fuse.zarrfs allow_other 0 0\n"
        f"{data} /mnt/root fuse.zarrfs defaults 0 0\n"
    )
    script = """
        mkdir /mnt/{team,all,root}; mount -T fstab -a; mount -T fstab -a
        for folder in team all root; do findmnt -rn -o SOURCE,VFS-OPTIONS /mnt/$folder; done
        for who in 4001:1 4002:4000 4003:4003; do for folder in team all root; do
            setpriv --reuid ${who%:*} --regid ${who#*:} --clear-groups \\
                head -c 3 /mnt/$folder/isel/y=1/classic.nc || printf -- -
        done; echo; done
        umount /mnt/*
    """
    *mounts, owner, member, other = isolated(script, cwd=tmp_path).splitlines()
    assert [line.split()[0] for line in mounts] == [str(data)] * 3
    assert all(" ro,nosuid,nodev" in line for line in mounts)
    assert (owner, member, other) == ("CDFCDF-", "CDFCDF-", "-CDF-")


@needs_root
def test_users_find_their_own_errors_and_root_finds_all(data):
    script = f"""
        mkdir /mnt/all; zarrfs {data} /mnt/all --allow-other
        as() {{ setpriv --reuid $1 --regid $1 --clear-groups "${{@:2}}"; }}
        as 4001 zarrfs info /mnt/all/vars/first 2>&1 | grep -o 'no variable "first"'
        as 4002 test ! -e /mnt/all/vars/second
        for user in 4001 4002 4003 0; do
            echo $(as $user grep -o 'vars/[a-z]*' /mnt/all/.zarrfs/errors | uniq)
        done
        umount /mnt/all
    """
    assert isolated(script).splitlines() == [
        'no variable "first"',
        "vars/first",
        "vars/second",
        "",
        "vars/first vars/second",
    ]


def test_systemd_is_told_once_the_files_can_be_read(data, mount, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address := f"\0zarrfs-test-{os.getpid()}")
        mounted = mount(data, NOTIFY_SOCKET="@" + address[1:])
        assert manager.recv(100) == b"READY=1"
    assert os.path.exists(mounted / "data.nc")


@needs_root
def test_the_unit_is_valid_and_its_commands_recover_from_a_crash(data, tmp_path):
    unit = (CONTRIB / "zarrfs@.service").read_text().replace("%i", "era5")
    commands = dict(re.findall(r"(?m)^(ExecStart\w*|ExecStop\w*)=-?(.*)", unit))
    script = f"""
        cp {CONTRIB}/zarrfs@.service /run
        {find("systemd-analyze")} verify --man=no /run/zarrfs@era5.service 2>&1
        STORE={data} MOUNTPOINT=/mnt/era5 OPTIONS=
        for signal in KILL TERM; do
            {commands["ExecStartPre"]}
            {commands["ExecStart"]} &
            until [ -f /mnt/era5/data.nc ]; do kill -0 $!; sleep 0.02; done
            echo up; kill -$signal $!; wait $! || true
            {commands["ExecStopPost"]} || true
        done
        ls /mnt/era5
    """
    assert isolated(script).split() == ["up", "up"]


@needs_root
def test_slurm_mounts_for_a_job_and_unmounts_after_it(data):
    script = f"""
        export SLURM_JOB_ID=7 SLURM_JOB_UID=4001 ZARRFS_STORES=/run/stores
        echo "# name store options" >/run/stores; echo "era5 {data} --vars a" >>/run/stores
        SLURM_JOB_COMMENT='zarrfs=era5,../etc,$(false)' {CONTRIB}/slurm-prolog
        for user in 4001 4002; do
            setpriv --reuid $user --regid $user --clear-groups \\
                head -c 3 /run/zarrfs/7/era5/classic.nc || echo -
        done
        ls /run/zarrfs/7; {CONTRIB}/slurm-epilog; ls /run/zarrfs
    """
    assert isolated(script).split() == ["CDF-", "era5"]


GANESHA = """
NFS_CORE_PARAM { Protocols = 4; Enable_NLM = false; Enable_RQUOTA = false; Enable_UDP = false; }
NFSV4 { Graceless = true; RecoveryRoot = /run/recovery; }
NFS_KRB5 { Active_krb5 = false; }
"""


@needs_root
def test_ganesha_exports_the_same_bytes(data, tmp_path):
    (tmp_path / "ganesha.conf").write_text(
        GANESHA
        + (CONTRIB / "ganesha.conf")
        .read_text()
        .replace("/data/", "/mnt/")
        .replace("10.0.0.0/8", "127.0.0.1")
    )
    script = f"""
        mkdir /mnt/era5 /run/recovery; zarrfs {data} /mnt/era5 --allow-other
        {find("ganesha.nfsd")} -F -f ganesha.conf -L ganesha.log -p /run/ganesha.pid &
        until {find("nfs-ls")} 'nfs://127.0.0.1/era5?version=4' >listing; do
            kill -0 $!; sleep 0.1
        done
        for path; do
            nfs-cat "nfs://127.0.0.1/era5/$path?version=4" | cmp - /mnt/era5/$path && echo same
        done
        umount -l /mnt/era5
    """
    paths = [*NETCDF, "data.zarr/a/0.0.0", "split/time=month/2020-02.nc"]
    assert isolated(script, *paths, cwd=tmp_path).split() == ["same"] * len(paths)
    assert "series.zarr" in (tmp_path / "listing").read_text()


LIBC = ctypes.CDLL(None, use_errno=True)


def handle_of(path):
    handle = ctypes.create_string_buffer((128).to_bytes(4, "little"), 136)
    assert LIBC.name_to_handle_at(-100, path.encode(), handle, ctypes.byref(ctypes.c_int()), 0) == 0
    return handle


def open_handle(mounted, handle):
    """The path and the inode that a handle leads to, or the error."""
    root = os.open(mounted.path, os.O_RDONLY)
    file = LIBC.open_by_handle_at(root, handle, os.O_RDONLY)
    os.close(root)
    if file < 0:
        return ctypes.get_errno()
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, file)
        is_folder = os.path.isdir(f"/proc/self/fd/{file}")
        return os.fstat(file).st_ino, sorted(os.listdir(file)) if is_folder else os.read(file, 4096)


@needs_root
def test_handles_survive_eviction_and_a_restart_but_never_find_another_file(data, mount):
    first = mount(data, "--chunks", "time=1")
    paths = [
        *NETCDF,
        "data.zarr/a",
        "data.zarr/a/11.3.0",
        "maps.zarr/.zmetadata",
        "isel",
        ".zarrfs",
    ]
    handles, on_demand = (
        [handle_of(first / path) for path in paths],
        handle_of(first / "isel/y=1/data.nc"),
    )
    expected = [open_handle(first, handle) for handle in handles]
    assert all(isinstance(found, tuple) for found in expected)
    run("mount", "-i", "-o", "remount,ro", first.path)  # which empties its cache of names
    assert [open_handle(first, handle) for handle in handles] == expected

    restarted, changed = mount(data, "--chunks", "time=1"), mount(data)
    os.stat(restarted / "isel/y=2/data.nc")
    assert [open_handle(restarted, handle) for handle in handles] == expected
    assert open_handle(restarted, on_demand) == errno.ESTALE
    assert {open_handle(changed, handles[n]) for n in [0, 5, 6]} == {errno.ESTALE}


@needs_root
def test_a_scan_does_not_starve_another_users_point_and_each_is_billed(v2, served, server):
    v2.array("scan", noise(1000), (1,), "x", compressor=None).array(
        "point", noise(1), compressor=None
    )
    mounted = served(v2.consolidate(), "--allow-other", "--connections", "4")
    server.script(delay=(0.05, 0.05))

    def reading(user, name):
        command = ["cat", f"data.zarr/{name}/0"]
        return subprocess.Popen(command, user=user, cwd=mounted.path, stdout=subprocess.DEVNULL)

    with reading(4001, "scan") as scan:
        while not server.requests():
            time.sleep(0.01)
        assert reading(4002, "point").wait() == 0
        assert len(server.requests()) < 200
        server.script()
        assert scan.wait() == 0
    metrics = Path(mounted / ".zarrfs/metrics").read_text()
    billed = re.findall(r'zarrfs_user_(\w+)_bytes_total\{store=".*",uid="(\d+)"\} (\d+)', metrics)
    assert sorted(billed) == [
        (kind, *bill)
        for kind in ["downloaded", "read"]
        for bill in [("4001", "4000"), ("4002", "4")]
    ]


def test_metrics_have_every_counter_and_keep_the_stores_name_as_text(tmp_path, mount):
    mounted = mount(Store(tmp_path / 'a"}\\\nb'))
    lines = [
        line
        for line in Path(mounted / ".zarrfs/metrics").read_text().splitlines()
        if line[0] != "#"
    ]
    parsed = [
        re.fullmatch(r'zarrfs_(\w+?)(?:_total)?\{store="(?:[^"\\]|\\["\\])*"\} \d+', line)
        for line in lines
    ]
    assert [match[1] for match in parsed] + ["users"] == list(mounted.stats())
