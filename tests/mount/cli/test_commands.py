"""info, plan, probe and stats."""

import contextlib
import json
import os
import pty
import re
import subprocess

import netCDF4
import numpy as np
import pytest
import zarr

from support.mounts import NETCDF4, environment, zarrfs
from support.readers import read
from support.stores import noise, sharding
from support.tools import ZARRFS, needs_zarr3

SHAPE = (96, 120, 160)
JOBS = {"map": 48, "series": (slice(None), 60, 80), "scan": ...}


def output(*arguments):
    result = zarrfs(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def as_json(*arguments):
    return json.loads(output(*arguments, "--json"))


def on_terminal(*arguments, **settings):
    ours, theirs = pty.openpty()
    command, env = [ZARRFS, *map(str, arguments)], environment(TERM="xterm", **settings)
    with subprocess.Popen(command, stdout=theirs, env=env) as process:
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):  # a terminal gives its text in pieces, and then EIO
            while piece := os.read(ours, 1 << 16):
                screen += piece
    os.close(ours)
    assert process.returncode == 0
    return screen.decode()


@pytest.fixture
def field(v2):
    return v2.array("v", noise(SHAPE), (8, 60, 80), "time y x").consolidate()


def url(server, store):
    return f"{server.url}/bucket/{store.path.name}"


def test_info_tells_the_chunks_that_the_files_have(v3, mount):
    v3.array("v", (SHAPE, "f4"), (16, 60, 80), "time y x", codecs=[sharding([8, 20, 40])])
    v3.array("odd", ((3,), "f4"), codecs=[{"name": "magic"}]).array("y", noise(120), dims="y")
    options = ["--isel", "time=8..", "--chunk-size", "64K", "--chunk-ratio", "3"]
    info, mounted = as_json("info", v3, *options), mount(v3, *options)
    v, y = info["variables"]
    assert (v["shape"], v["shards"], v["chunks"]["source"]) == (
        [88, 120, 160],
        [16, 60, 80],
        [8, 20, 40],
    )
    assert (v["bytes"], v["is_coordinate"], y["is_coordinate"]) == (88 * 120 * 160 * 4, False, True)
    assert "odd: left out" in info["notes"][0]
    for view in NETCDF4:
        with netCDF4.Dataset(mounted / view) as file:
            assert file["v"].chunking() == v["chunks"][view.removesuffix(".nc")]


def test_tables_are_aligned_and_coloured_only_on_a_terminal(v2):
    v2.array("気温\x1b[31m", noise((3, 4)), dims="y x").array("b", noise(4000), dims="z")
    plain = output("info", v2)
    heading, first, second = plain.splitlines()[2:5]
    assert heading.index("Type") == first.index("float32") == second.index("float32") + 2
    assert "\x1b" not in plain + on_terminal("info", v2, NO_COLOR=1)
    assert "\x1b[1mVariable" in on_terminal("info", v2)


def test_warm_shows_a_bar_only_on_a_terminal(field, tmp_path):
    arguments = ["warm", field, "--cache-dir", tmp_path / "cache", "--immutable"]
    assert f"[{'#' * 30}] 100%  48 of 48 chunks" in on_terminal(*arguments)
    assert output(*arguments).startswith("48 chunks: 0 bytes added")


def test_a_mount_on_a_terminal_says_which_file_suits_which_tool(field, tmp_path):
    (mountpoint := tmp_path / "mnt").mkdir()
    for start, speaks in [(on_terminal, True), (output, False)]:
        try:
            assert bool(re.search(r"mnt/maps.nc +.*CDO", start(field, mountpoint))) == speaks
        finally:
            subprocess.run(["fusermount3", "-u", mountpoint], check=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("inof store", 'no command "inof"; did you mean "info"?'),
        ("info", "a store is needed"),
        ("stats", "a mount point is needed"),
        ("stats a b", "too many arguments"),
        ("info a --watch", "--watch is not an option of info"),
        ("stats a --vars b", "--vars is not an option of stats"),
        (f"plan a --probe {os.devnull}", "zarrfs probe --json"),
    ],
)
def test_a_bad_command_is_a_usage_error(arguments, cause):
    result = zarrfs(*arguments.split())
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("chunks", [(96, 10, 20), (1, 120, 160), (8, 30, 40), None])
def test_plan_foresees_requests_and_bytes(v3, served, server, chunks):
    layout = {} if chunks else {"codecs": [sharding([8, 30, 40])]}
    v3.array("v", noise(SHAPE), chunks or (32, 120, 80), "time y x", **layout).consolidate()
    options = ["--chunk-size", "256K", "--isel", "y=15.."]
    planned = as_json("plan", url(server, v3), *options)["variables"][0]
    for job, where in (JOBS | {"series": (slice(None), 52, 80)}).items():
        view = planned[job]["recommended_file"]
        read(served(v3, *options) / view, "v", where)
        requests, cost = server.requests(), planned[job]["files"][view]
        assert cost["downloaded_bytes"] == pytest.approx(sum(r.sent for r in requests), rel=0.1)
        assert cost["requests"] == pytest.approx(len(requests), rel=0.1 if chunks else 0.5)


@needs_zarr3
@pytest.mark.parametrize("options", [[], ["--no-prefetch"]], ids=str)
def test_plan_follows_the_order_in_which_a_writer_has_filled_its_shards(
    tmp_path, server, mount, options
):
    path = tmp_path / "bucket/morton.zarr"
    layout = {
        "shards": (32, 120, 160),
        "chunks": (8, 15, 20),
        "dimension_names": ["time", "y", "x"],
    }
    zarr.open_group(path, mode="w").create_array("v", data=noise(SHAPE), **layout)
    zarr.consolidate_metadata(path)
    address = f"{server.url}/bucket/morton.zarr"
    cost = as_json("plan", address, *options)["variables"][0]["map"]["files"]["maps.nc"]
    mounted = mount(address, *options)
    server.requests()
    read(mounted / "maps.nc", "v", 48)
    requests = server.requests()
    assert cost["requests"] == len(requests) > 8
    assert cost["downloaded_bytes"] == pytest.approx(sum(r.sent for r in requests), rel=0.01)


def test_plan_says_what_is_costly_and_how_much_memory_it_takes(v2, server):
    whole = {"compressor": {"id": "shuffle", "elementsize": 4}}  # of its full size, and no sections
    v2.array("v", noise((2160, 10, 100)), dims="time y x", **whole)
    v2.array("v", ((5136, 721, 1152), "f4"), (2160, 10, 100), "time y x", **whole)
    server.script(aliases=[(r"/v/\d.*", "/v/0.0.0")])
    address, slab = url(server, v2.consolidate()), 73 * 12 * 2160 * 10 * 100 * 4

    def stepping(*options):
        return as_json("plan", address, "--request-size", "16M", *options)["variables"][0]["scan"][
            "files"
        ]["maps.nc"]

    fits, spills, repeats = (
        stepping("--memory", memory, "--spill-size", spill)
        for memory, spill in [("8G", "0"), ("1G", "8G"), ("1G", "0")]
    )
    assert [c["working_set"] for c in (fits, spills, repeats)] == ["fits", "spills", "repeats"]
    assert (fits["working_set_bytes"], fits["requests"], spills["requests"]) == (slab, 2628, 2628)
    assert fits["seconds"] < spills["seconds"] < repeats["seconds"] / 100
    text = output("plan", address)
    assert re.search(r"For a map, .*\n  It is costly .* 876 of the store's chunks", text)
    assert "For a series, read series.nc with --memory 256M or more.\nFor a scan" in text


def test_plan_of_a_petabyte_asks_for_a_few_bytes(v2, server):
    v2.array("v", ((10**7, 10**4, 10**4), "f4"), (1, 500, 500), "time y x").consolidate()
    scan = as_json("plan", url(server, v2))["variables"][0]["scan"]
    assert scan["files"]["data.nc"]["requests"] == pytest.approx(4e9, rel=0.01)
    assert len(server.requests()) < 100


def test_probe_keeps_to_its_budget_and_plan_takes_its_result(field, served, server, tmp_path):
    server.script(delay=(0.02, 0.02))
    probe = as_json("probe", url(server, field), "--budget", "4M")
    assert (
        sum(entry.sent for entry in server.requests("/v/")) == probe["downloaded_bytes"] <= 4 << 20
    )
    assert probe["latency_seconds"] >= 0.02
    assert [trial["concurrency"] for trial in probe["by_concurrency"]][:3] == [1, 4, 16]
    assert read(served(field, *probe["options"].split()) / "data.nc", "v").shape == SHAPE
    assert re.search(
        r"16 +[\d.]+\s\w+ +#+\n", output("probe", url(server, field), "--budget", "1M")
    )

    (saved := tmp_path / "probe.json").write_text(
        json.dumps(probe | {"link_bytes_per_second": 1e4})
    )
    cost = as_json("plan", field, "--probe", saved)["variables"][0]["scan"]["files"]["data.nc"]
    assert cost["seconds"] == pytest.approx(cost["downloaded_bytes"] / 1e4, rel=0.01)


def test_stats_shows_the_counters_and_watches_until_the_unmount(field, mount):
    mounted = mount(field)
    command = [ZARRFS, "stats", mounted.path, "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watcher:
        assert json.loads(watcher.stdout.readline())["chunks_decoded"] == 0
        assert np.any(read(mounted / "data.nc", "v"))
        while json.loads(watcher.stdout.readline())["chunks_decoded"] < 48:
            pass
        requests = mounted.stats()["requests"]
        assert re.search(rf"^Requests +{requests} ", output("stats", mounted.path), re.MULTILINE)
        mounted.close()
        assert watcher.wait(10) == 0
    assert "not a zarrfs mount" in zarrfs("stats", mounted.path).stderr
