"""An administrator's list of datasets, and mounts that users share."""

import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

import netCDF4
import numpy as np
import pytest

from support.mounts import as_user, zarrfs
from support.namespaces import isolated
from support.readers import assert_same, read
from support.stores import Store, noise
from support.tools import PROJECT, needs_root, run

pytestmark = pytest.mark.threads

VALUES = noise((6, 4, 5))


def small(path, values=VALUES):
    store = Store(path).array("time", np.arange(6), dims="time")
    return store.array(
        "a", values, (1, *values.shape[1:]), "time y x", compressor=None
    ).consolidate()


@pytest.fixture
def catalog(tmp_path):
    small(tmp_path / "bucket/a.zarr")
    return tmp_path / "datasets.ini"


@pytest.fixture
def listed(catalog, mount):
    def start(text, *options, **settings):
        catalog.write_text(text)
        return mount(catalog, "--catalog", *options, **settings)

    return start


def names(folder):
    return sorted(name for name in os.listdir(folder) if name != ".zarrfs")


def test_each_section_is_a_folder_with_its_own_options(listed):
    mounted = listed(
        """
        [ocean/north]
        store = bucket/a.zarr
        isel = y=0..1
        [ocean/south]
        store = bucket/*.zarr
        files = classic.nc
        no-views = false
        [all]
        store = bucket
        browse = true
        """,
        *["--isel", "time=2..3", "--files", "maps.nc, series.nc", "--no-views"],
    )
    assert (names(mounted.path), names(mounted / "ocean")) == (["all", "ocean"], ["north", "south"])
    assert names(mounted / "ocean/north") == ["maps.nc", "series.nc"]
    assert not os.path.exists(mounted / "ocean/north/data.nc")
    assert_same(read(mounted / "ocean/north/maps.nc", "a"), VALUES[:, :2])
    assert_same(read(mounted / "ocean/south/isel/x=1/classic.nc", "a"), VALUES[2:4, :, 1])
    assert not os.path.exists(mounted / "ocean/south/isel/x=1/maps.nc")
    assert_same(read(mounted / "all/a.zarr/maps.nc", "a"), VALUES[2:4])
    assert "series.nc" not in zarrfs("plan", mounted / "ocean/south").stdout


def test_defaults_hold_for_every_section_and_a_section_may_join_stores(listed, tmp_path):
    small(tmp_path / "b.zarr").array("time", np.arange(6, 12), dims="time").consolidate()
    both = "[both]\nstore = b.zarr\nstore = bucket/a.zarr\n"
    mounted = listed(f"{both}[DEFAULT]\numask = 077\n[open]\nstore = b.zarr\numask = 0\ngid = 7")
    modes = {name: os.stat(mounted / name).st_mode & 0o777 for name in names(mounted.path)}
    assert modes == {"both": 0o500, "open": 0o555}
    assert_same(read(mounted / "both/maps.nc", "time"), np.arange(12))
    assert "[open] has a gid, but is open to all" in mounted.log()


def test_a_catalogue_as_people_write_it(listed):
    lines = [
        "\ufeff; ours",
        "[ /ocean//a b/ ]  # north",
        '\tStore="bucket/a.zarr" ; old',
        "no_views\u00a0=\u00a0Yes # none",
        "",
    ]
    mounted = listed("\r\n".join(lines))
    assert_same(read(mounted / "ocean/a b/maps.nc", "a"), VALUES)
    assert not os.path.exists(mounted / "ocean/a b/sel")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (
            "store = bucket/a.zarr\nregoin = x",
            'line 3: there is no key "regoin"; did you mean "region"?',
        ),
        ("store = bucket/a.zarr\nmemory = 1G", "memory is for the whole mount"),
        ("store = bucket/a.zarr\nbrowse = maybe", "neither true nor false"),
        ("store = bucket/a.zarr\nvars = a\nvars = b", "vars is given twice"),
        ("store = bucket/a.zarr\n[bad]\nvars = a", "line 3: this key or section is given twice"),
        ("store = bucket/a.zarr\ngid = nobody-at-all", "line 3: gid: there is no such group"),
        ("store = bucket/a.zarr\nvars = b", 'no variable "b"'),
        ("store bucket/a.zarr", "line 2: this is not KEY = VALUE"),
        ("store[2] = bucket/a.zarr", "line 2: there is no such key"),
        ("store = bucket/a.zarr\nsel[lat] = 1", "line 3: there is no such key"),
        ("vars = a", "store = ADDRESS"),
        ("store = bucket/gone.zarr", "No such file"),
        ("store = s3://bucket/a.zarr\nprofile = gone", "gone"),
    ],
)
def test_a_broken_entry_fails_alone_with_its_cause(listed, lines, cause):
    mounted = listed(f"[bad]\n{lines}\n[good]\nstore = bucket/a.zarr")
    run("ls", "-l", mounted.path)
    with pytest.raises(OSError, match="Input/output"):
        os.stat(mounted / "bad/maps.nc")
    assert cause in mounted.errors("bad")
    assert cause in zarrfs("info", mounted / "bad").stderr
    assert_same(read(mounted / "good/maps.nc", "a"), VALUES)


def test_what_is_no_catalogue_is_refused(catalog, tmp_path):
    catalog.write_text("store = a.zarr")
    for arguments, cause in [
        ([catalog], "no INI file"),
        ([tmp_path / "gone.ini"], "No such file"),
        ([tmp_path / "bucket/a.zarr"], "use --browse"),
        ([catalog, "--profile", "mine"], "in the sections that they are for"),
    ]:
        (tmp_path / "mnt").mkdir(exist_ok=True)
        assert cause in zarrfs(arguments[0], tmp_path / "mnt", "--catalog", *arguments[1:]).stderr


def test_a_hangup_adds_changes_and_removes_entries_and_open_files_go_on(listed, catalog):
    def entry(name, rest=""):
        return f"[{name}]\nstore = bucket/a.zarr\n{rest}\n"

    mounted = listed(entry("kept") + entry("changed") + entry("old/removed"))
    assert not os.path.exists(mounted / "added")
    with contextlib.ExitStack() as stack:
        files = [
            stack.enter_context(netCDF4.Dataset(mounted / f"{name}/maps.nc"))
            for name in ["kept", "changed", "old/removed"]
        ]
        catalog.write_text(entry("kept") + entry("changed", "isel = time=1") + entry("added"))
        mounted.hang_up(lambda: names(mounted.path) == ["added", "changed", "kept"])
        for file in files:
            assert_same(file["a"][:], VALUES)
    assert not os.path.exists(mounted / "old")
    assert_same(read(mounted / "changed/maps.nc", "a"), VALUES[1])
    catalog.write_text("[broken")
    mounted.hang_up(lambda: "the catalogue stays as it was" in mounted.errors())
    assert_same(read(mounted / "added/maps.nc", "a"), VALUES)


NO_CATALOGUES = {
    "empty": (b"", "empty of datasets"),
    "comments": (b"# [a]\n\n", "empty of datasets"),
    "NUL": (b"[a]\nstore = bucket/a.zarr\n\0[b]\nstore = b.zarr", "line 3: there is a NUL"),
    "UTF-16": ("[a]\nstore = bucket/a.zarr".encode("utf-16"), "UTF-16"),
    "UTF-16BE": ("[a]\nstore = bucket/a.zarr".encode("utf-16-be"), "UTF-16"),
}


@pytest.mark.parametrize("kind", NO_CATALOGUES)
def test_a_spoilt_file_is_refused_and_the_old_catalogue_stays(listed, catalog, tmp_path, kind):
    text, cause = NO_CATALOGUES[kind]
    mounted = listed("[old]\nstore = bucket/a.zarr")
    catalog.write_bytes(text)
    (tmp_path / "mnt").mkdir()
    assert cause in zarrfs(catalog, tmp_path / "mnt", "--catalog").stderr
    mounted.hang_up(lambda: "the catalogue stays as it was" in mounted.errors())
    assert cause in mounted.errors()
    assert_same(read(mounted / "old/maps.nc", "a"), VALUES)


def test_a_mistyped_line_takes_no_dataset_away(listed, catalog):
    mounted = listed("[old]\nstore = bucket/a.zarr")
    catalog.write_text("[old]\nstore = bucket/a.zarr\nisel[time] = 1")
    mounted.hang_up(lambda: "line 3" in mounted.errors())
    assert_same(read(mounted / "old/maps.nc", "a"), VALUES)


@pytest.mark.parametrize("is_in_file", [False, True])
@pytest.mark.parametrize(
    ("address", "host"),
    [("gs://bucket", "storage.googleapis.com"), ("az://bucket@me", "me.blob.core.windows.net")],
)
def test_a_shared_endpoint_is_for_one_cloud(
    listed, server, other_server, address, host, is_in_file
):
    """The second server is the proxy, which sees the host that is asked for, and refuses."""
    text = f"[amazon]\nstore = s3://bucket/a.zarr\n[other]\nstore = {address}/a.zarr\n"
    text += f"[DEFAULT]\nendpoint-url = {server.url}" * is_in_file
    options = [] if is_in_file else ["--endpoint-url", server.url]
    proxy = {"https_proxy": other_server.url, "no_proxy": "127.0.0.1"}
    mounted = listed(text, *options, "--no-sign-request", "--timeout", "0.1s", **proxy)
    assert not os.path.exists(mounted / "other/maps.nc")
    assert ({r.path for r in other_server.requests()}, server.requests()) == ({f"{host}:443"}, [])
    assert_same(read(mounted / "amazon/maps.nc", "a"), VALUES)


def test_each_entry_is_refreshed_at_its_own_pace(listed, tmp_path):
    mounted = listed(
        "[live]\nstore = bucket/a.zarr\nrefresh = 0.1s\n[still]\nstore = bucket/a.zarr"
    )
    assert names(mounted / "live") == names(mounted / "still")
    Store(tmp_path / "bucket/a.zarr").array("b", VALUES).consolidate()
    while "b" not in names(mounted / "live/vars"):
        time.sleep(0.05)
    assert "b" not in names(mounted / "still/vars")


def test_credentials_reach_only_the_host_of_their_entry(listed, server, other_server, tmp_path):
    (tmp_path / "keys").write_text(
        "[first]\naws_access_key_id = FIRST\naws_secret_access_key = x\n"
    )
    entries = [
        f"[signed]\nstore = s3://bucket/a.zarr\nendpoint-url = {server.url}\nprofile = first",
        f"[public]\nstore = s3://bucket/a.zarr\nendpoint-url = {other_server.url}",
        "no-sign-request = true",
        f"[web]\nstore = {other_server.url}/bucket/a.zarr",
    ]
    mounted = listed("\n".join(entries), AWS_SHARED_CREDENTIALS_FILE=tmp_path / "keys")
    for name in ["signed", "public", "web"]:
        assert_same(read(mounted / f"{name}/maps.nc", "a"), VALUES)
    assert all("FIRST" in request.headers["authorization"] for request in server.requests())
    assert {"authorization" in request.headers for request in other_server.requests()} == {False}


def test_a_silent_server_holds_up_no_other_entry(listed, server, other_server, tmp_path):
    Store(tmp_path / "bucket/long.zarr").array(
        "a", noise(3000), (1,), compressor=None
    ).consolidate()
    entries = {"silent": other_server, "unopened": other_server, "well": server}
    text = "".join(f"[{name}]\nstore = {at.url}/bucket/long.zarr\n" for name, at in entries.items())
    mounted = listed(text, "--connections", "16", "--timeout", "10m")
    os.stat(mounted / "silent/data.zarr/a/0")
    other_server.script(faults=[{"action": "stall", "seconds": 600}])
    with contextlib.ExitStack() as stack:
        for path in ["silent/data.zarr/a/0", "unopened/maps.nc"]:
            reader = stack.enter_context(subprocess.Popen(["cat", mounted / path]))
            stack.callback(reader.kill)
        while not other_server.requests("long.zarr"):
            time.sleep(0.02)
        mounted.hang_up(lambda: True)
        run("ls", "-l", mounted.path)
        assert_same(read(mounted / "well/data.nc", "a"), noise(3000))
        assert reader.poll() is None


def test_fifty_datasets_idle_with_the_threads_of_one(listed, server, mount):
    def settled_threads(mounted):
        """Without libfuse's, which come and go with the calls."""
        tasks = Path(f"/proc/{mounted.daemon.pid}/task").iterdir()
        return [
            name for task in tasks if (name := (task / "comm").read_text()).startswith("zarrfs-")
        ]

    alone = mount(f"{server.url}/bucket/a.zarr")
    mounted = listed("".join(f"[{n}]\nstore = {server.url}/bucket/a.zarr\n" for n in range(50)))
    for folder in [alone.path, *(mounted.path / str(number) for number in range(50))]:
        assert_same(read(str(folder / "maps.nc"), "a"), VALUES)
    assert set(settled_threads(mounted)) <= set(settled_threads(alone))
    assert mounted.peak_mib() < 64


def test_counters_and_metrics_name_the_dataset(listed):
    mounted = listed('[one]\nstore = bucket/a.zarr\n[t"wo]\nstore = bucket/a.zarr')
    size = len(Path(mounted / "one/data.zarr/a/0.0.0").read_bytes())
    os.listdir(mounted / 't"wo')
    counted = {"read_bytes": size, "read_errors": 0, "downloaded_bytes": VALUES.nbytes}
    assert mounted.stats()["datasets"] == {"one": counted, 't"wo': dict.fromkeys(counted, 0)}
    metrics = Path(mounted / ".zarrfs/metrics").read_text()
    found = re.findall(
        r'zarrfs_dataset_read_bytes_total\{store=".*",dataset="(.*)"\} (\d+)', metrics
    )
    assert found == [("one", str(size)), (r"t\"wo", "0")]


@needs_root
def test_each_user_meets_only_their_own_quota(listed, server, tmp_path):
    small(tmp_path / "bucket/large.zarr", noise((6, 512, 512)))
    entry = f"[d]\nstore = {server.url}/bucket/large.zarr\nchunks = time=1"
    mounted = listed(entry, "--allow-other", "--quota", "2M", "--no-prefetch")
    script = "for step in {}; do cat d/data.zarr/a/$step.0.0 | wc -c; done"
    assert as_user(4001, mounted, script.format("0 1 2 0")).split()[:4] == ["1048576"] * 2 + [
        "0",
        "1048576",
    ]
    assert len(server.requests("/a/")) == 2
    assert "Disk quota exceeded" in as_user(4001, mounted, "cat d/data.zarr/a/3.0.0")
    assert "--quota" in as_user(4001, mounted, "cat d/.zarrfs/errors")
    assert (
        as_user(4002, mounted, script.format("2 3") + "; cat .zarrfs/errors").split()
        == ["1048576"] * 2
    )


def test_prefetch_keeps_to_the_quota(served, server, v2):
    mounted = served(
        v2.array("a", noise((256, 256, 256)), (1, 256, 256), compressor=None), "--quota", "8M"
    )
    with pytest.raises(RuntimeError):
        read(mounted / "maps.nc", "a")
    assert 8 << 20 <= sum(request.sent for request in server.requests()) <= 10 << 20


@needs_root
def test_a_closed_entry_shows_others_nothing(listed):
    closed = "gid = 4001\numask = 027\n"
    entries = f"[open]\nstore = bucket/a.zarr\n[team]\nstore = bucket/a.zarr\n{closed}"
    mounted = listed(f"{entries}[lost]\nstore = bucket/secret.zarr\n{closed}", "--allow-other")
    everything = "head -c3 {open,team,lost}/classic.nc;"
    everything += "cat {lost/,}.zarrfs/errors .zarrfs/{metrics,stats.json}"
    member = as_user(4001, mounted, everything)
    assert (member.count("CDF"), "secret.zarr" in member) == (2, True)
    other = as_user(4002, mounted, everything)
    assert (other.count("CDF"), other.count("Permission denied")) == (1, 3)
    assert "secret" not in other
    assert re.findall(r'"(open|team|lost)"', other) == ["open"] * 4


@needs_root
def test_the_site_of_the_manual(tmp_path):
    """Its buckets are served on this node's own loopback, and its group is made up for it."""
    page = (PROJECT / "docs/cluster.md").read_text()
    blocks = [re.sub(r"(?m)^    ", "", text) for text in re.findall(r"(?m)(?:^    .*\n\n?)+", page)]
    (tmp_path / "datasets.ini").write_text(next(block for block in blocks if block.startswith("[")))
    (tmp_path / "fstab").write_text(next(block for block in blocks if ",catalog," in block))
    for path in ["weather/era5.zarr", "models/CMIP6/a.zarr", "licensed/radar.zarr"]:
        small(tmp_path / path)
    for number in range(2):
        small(tmp_path / f"weather/rain/{number}.zarr").array(
            "time", np.arange(6) + 6 * number, dims="time"
        ).consolidate()
    script = f"""
        mkdir /run/etc /run/work
        mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/work none /etc
        mkdir /etc/zarrfs /mnt/data; cp datasets.ini /etc/zarrfs; groupadd -g 4001 radar
        sed -i 's,/lustre,/run,; s, /data , /mnt/data ,' fstab
        exec 3< <(python3 {PROJECT}/contrib/simulator.py .); read -r port <&3
        export AWS_ENDPOINT_URL=http://127.0.0.1:$port AWS_SHARED_CREDENTIALS_FILE=/run/keys
        printf '[radar]\\naws_access_key_id=A\\naws_secret_access_key=B' >/run/keys
        mount -T fstab -a
        for user in 4001 4002; do for folder in era5 rain cmip6/a.zarr licensed/radar; do
            setpriv --reuid $user --regid $user --clear-groups \\
                ncdump -h /mnt/data/$folder/maps.nc | grep -oP '\\d+(?= currently)' || echo -
        done; done
        printf '[new]\\nstore = s3://weather/era5.zarr\\n' >>/etc/zarrfs/datasets.ini
        {next(block for block in blocks if "pkill" in block)}
        until [ -f /mnt/data/new/maps.nc ]; do sleep 0.05; done
        umount /mnt/data
    """
    checked = "ok cmip6 ok era5 ok licensed/radar ok new ok rain"
    assert isolated(script, cwd=tmp_path).split() == f"6 12 6 6 6 12 6 - {checked}".split()


def test_info_checks_every_entry(tmp_path):
    sound = (
        f"[a]\nstore = {PROJECT}/contrib/sample.zarr\n[in/b]\nstore = {PROJECT}/contrib/samples\n"
    )
    (path := tmp_path / "c.ini").write_text(sound + "browse = yes\n")
    result = zarrfs("info", path, "--catalog")
    assert (result.returncode, result.stdout.split()) == (0, ["ok", "a", "ok", "in/b"])
    path.write_text(
        sound + f"[c]\nstore = x\nvras = t\n[d]\nstore = {PROJECT}/contrib/sample.zarr\nvars = t\n"
    )
    result = zarrfs("info", path, "--catalog", "--json")
    found = json.loads(result.stdout)
    assert (result.returncode, found["sound"]) == (1, ["a"])
    assert [line.split(":")[0] for line in found["broken"]] == ["c", "d", "in/b"]
    assert "3 of the catalogue's 4 entries are broken" in result.stderr
