"""Listings, `info` and `plan` of a folder, and why a path is not there."""

import json
import os
import shutil

import numpy as np
import pytest

from support.mounts import zarrfs
from support.readers import assert_same, read
from support.stores import noise
from support.tools import run

VALUES = noise((40, 6, 8))


@pytest.fixture
def nested(v2):
    v2.array("time", np.arange(40), dims="time", attributes={"units": "days since 2020-01-01"})
    v2.array("lat", np.arange(6) * 10, dims="lat").array("100%", noise(2), dims="n")
    v2.group("g").group("g/inner").group("g/sel").array("g/inner/b", VALUES[0], dims="lat x")
    return v2.array("t2m", VALUES, (10, 3, 4), "time lat x").consolidate()


def test_the_top_lists_values_and_each_leads_somewhere(nested, mount):
    mounted = mount(nested)
    expected = {
        "vars": ["100%25", "g%2Finner%2Fb", "lat", "t2m", "time"],
        "group": ["g", "g%2Finner", "g%2Fsel"],
        "split": ["time=day", "time=month", "time=year"],
        "forecast": [],
        "sel": [],
    }
    for keyword, names in expected.items():
        entries = sorted(os.scandir(mounted / keyword), key=lambda entry: entry.name)
        assert [entry.name for entry in entries] == names
        assert [entry.inode() for entry in entries] == [e.stat().st_ino for e in entries]
        assert os.listdir(mounted / f"vars/t2m/{keyword}") == []


def test_a_walk_of_the_tree_ends_and_downloads_no_data(nested, served, server):
    mounted = served(nested)
    assert mounted / "split/time=month/2020-02.nc" in run("find", mounted.path).splitlines()
    run("du", "-s", mounted.path)
    assert server.requests("/t2m/") == []


def test_a_subgroup_may_follow_its_group_unless_a_folder_has_its_name(nested, mount):
    mounted = mount(nested)
    assert_same(read(mounted / "group/g/inner/sel/lat=10/data.nc", "b"), VALUES[0, 1])
    assert os.path.samefile(mounted / "group/g/inner/..", mounted / "group/g")
    assert os.listdir(mounted / "group/g/sel") == []
    assert not os.path.exists(mounted / "vars/t2m/g")


def test_df_shows_the_size_of_the_values(v2, mount):
    usage = shutil.disk_usage(mount(v2.array("a", ((1 << 20, 1 << 10), "f4"), (1, 1024))).path)
    assert usage == (1 << 32, 1 << 32, 0)


def answer(*arguments):
    result = zarrfs(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("end", ["", "maps.nc", "sel", "split/time=month"])
def test_info_of_a_folder_is_that_of_the_same_options(nested, mount, end):
    path = mount(nested) / f"vars/t2m/sel/time=2020-02,lat=0,40/{end}"
    expected = answer("info", nested, "--vars", "t2m", "--sel", "time=2020-02,lat=0,40")
    assert answer("info", path) == expected
    assert "9 x 2 x 8" in zarrfs("info", path).stdout


def test_plan_of_a_folder_needs_no_address_and_takes_options(nested, served, tmp_path):
    rates = {"connection_bytes_per_second": 1e6, "link_bytes_per_second": 2e6}
    times = {"latency_seconds": 0.5, "seconds_per_connection": 0}
    (tmp_path / "probe").write_text(json.dumps(rates | times))
    path = served(nested) / "vars/t2m/rename/t2m=tas"
    options = ["--isel", "time=0,39,lat=0", "--probe", tmp_path / "probe"]
    [planned] = answer("plan", path, *options)["variables"]
    assert (planned["name"], planned["latency_seconds"]) == ("tas", 0.5)
    assert (planned["scan"]["least_chunks"], planned["scan"]["files"]["data.nc"]["requests"]) == (
        4,
        4,
    )
    assert "tas: 40 x 6 x 8, stored in chunks of 10 x 3 x 4" in zarrfs("plan", path).stdout


def test_a_zarr_view_is_still_read_as_a_store(nested, mount):
    path = mount(nested) / "vars/t2m/maps.zarr"
    described = answer("info", path)
    assert described["store"] == path
    assert [v["chunks"]["source"] for v in described["variables"] if v["name"] == "t2m"] == [
        [1, 6, 8]
    ]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("vars/t2/maps.nc", 'vars/t2: there is no variable "t2"; did you mean "t2m"?'),
        ("sel/tme=2020/maps.nc", 'did you mean "time"?'),
        ("vars/t2m/sel/lat=12/data.nc", "the nearest value is 10"),
        ("sle/lat=10", 'did you mean "sel"?'),
        ("vars/t2m/map.nc", 'did you mean "maps.nc"?'),
        ("nan_fill/1e20", 'did you mean "nan-fill"?'),
        ("split/time=month/2020-2.nc", 'did you mean "2020-02.nc"?'),
    ],
)
@pytest.mark.parametrize("command", ["info", "plan"])
def test_a_mistyped_path_gets_its_reason(nested, mount, command, path, cause):
    refused = zarrfs(command, mount(nested) / path)
    assert (refused.returncode, cause in refused.stderr) == (1, True), refused.stderr


def test_a_reason_is_that_of_the_commands_own_call(nested, mount):
    mounted = mount(nested)
    for name in [f"t{number}" for number in range(120)]:  # more than the log and the mount keep
        assert not os.path.exists(mounted / f"vars/{name}")
    assert 'no file or folder "sle"' in zarrfs("info", mounted / "sle").stderr
    assert 'no variable "t0"' in zarrfs("info", mounted / "vars/t0").stderr


def test_warm_takes_only_the_chunks_of_a_list(nested, server, tmp_path):
    address = f"{server.url}/bucket/v2.zarr"
    options = ["--vars", "t2m", "--isel", "time=35,2,lat=0,x=0....9", "--immutable"]
    assert zarrfs("warm", address, "--cache-dir", tmp_path / "cache", *options).returncode == 0
    keys = sorted(entry.path.split("/")[-1] for entry in server.requests("/t2m/"))
    assert keys == ["0.0.0", "3.0.0"]
