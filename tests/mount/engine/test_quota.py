"""Whoever causes a download pays for it."""

import re
from pathlib import Path

import numpy as np
import pytest

from support.mounts import as_user, zarrfs
from support.stores import Store, noise
from support.tools import needs_root

pytestmark = pytest.mark.threads

OVER = "Disk quota exceeded"
CHUNK = 4 * 256 * 256


def archive(path):
    """The coordinate x and each run take CHUNK bytes."""
    store, plain = Store(path), {"compressor": None}
    store.array(
        "init_time", np.arange(4), dims="init_time", attributes={"units": "days since 2020-01-01"}
    )
    store.array("lead_time", np.arange(2), dims="lead_time", attributes={"units": "hours"})
    store.array("x", np.arange(CHUNK / 8), dims="x", **plain)
    store.array("names", np.array(["a", "b"], object), dims="lead_time")  # loaded on opening
    values = noise((4, 2, CHUNK // 8))
    store.array(
        "a", values, (1, *values.shape[1:]), "init_time lead_time x", fill_value="NaN", **plain
    )
    return store.consolidate()


@pytest.fixture
def site(tmp_path, server, mount):
    def start(*options):
        archive(tmp_path / "bucket/a.zarr")
        archive(tmp_path / "bucket/b.zarr")
        text = f"[d]\nstore = {server.url}/bucket/a.zarr\n[e]\nstore = {server.url}/bucket/b.zarr\n"
        (tmp_path / "site.ini").write_text(text)
        return mount(tmp_path / "site.ini", "--catalog", "--allow-other", "--no-prefetch", *options)

    return start


def downloaded(mounted):
    metrics = Path(mounted / ".zarrfs/metrics").read_text()
    found = re.findall(r'user_downloaded_bytes_total.*uid="(\d+)"} ([1-9]\d*)', metrics)
    return {int(user): int(size) for user, size in found}


CAUSES = {
    "coordinate": ("ls d/sel/x=5..9", CHUNK),
    "latest run": ("ls d/forecast/latest", CHUNK),
    "plan": ("cat d/.zarrfs-plan", CHUNK),
    "export": ("cat d/.zarrfs-export | wc -c", CHUNK),
    "opening": ("ls e", 1),
}


@needs_root
@pytest.mark.parametrize("cause", CAUSES)
def test_a_download_is_counted_for_the_user_who_causes_it(site, cause):
    mounted, (script, least) = site(), CAUSES[cause]
    as_user(4001, mounted, "ls d")
    before = downloaded(mounted)
    as_user(4002, mounted, script)
    after = downloaded(mounted)
    assert after.pop(4002, 0) >= least
    assert after == before


@needs_root
@pytest.mark.parametrize("cause", CAUSES)
def test_nothing_is_downloaded_past_the_quota_and_others_go_on(site, server, cause):
    mounted, (script, _) = site("--quota", "512K"), CAUSES[cause]
    as_user(4001, mounted, "cat d/isel/init_time={0,1}/data.zarr/a/0.0 | wc -c")
    server.requests()
    assert OVER in as_user(4001, mounted, script)
    assert not server.requests(r"/\d[\d.]*$")
    assert OVER not in as_user(4002, mounted, script)
    assert server.requests(r"/\d[\d.]*$")


def test_mounting_and_refreshing_are_under_no_quota(tmp_path, served):
    mounted = served(archive(tmp_path / "bucket/a.zarr"), "--quota", "1", "--sel", "x=5..9")
    mounted.refresh()
    assert len(Path(mounted / "isel/init_time=0/data.zarr/a/0.0").read_bytes()) == 2 * 5 * 4
    assert zarrfs("info", mounted.path).returncode == 0


@pytest.mark.parametrize(
    ("option", "cause"), [("--no-views", "makes no plans"), ("--quota=1", "--quota of")]
)
def test_plan_says_why_a_mount_refuses(tmp_path, served, server, option, cause):
    mounted = served(archive(tmp_path / "bucket/a.zarr"), option)
    zarrfs("plan", mounted.path)  # which spends the quota
    server.requests()
    result = zarrfs("plan", mounted.path)
    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
    assert not server.requests()


def test_warm_stops_at_the_quota_of_its_user(tmp_path, v2, served, server):
    v2.array("a", noise((40, CHUNK // 4)), (1, CHUNK // 4), compressor=None).consolidate()
    options = ["--cache-dir", tmp_path / "cache", "--immutable", f"--quota={10 * CHUNK}"]
    mounted = served(v2, *options)
    result = zarrfs("warm", mounted.path)
    assert (result.returncode, "--quota of" in result.stderr) == (1, True), result.stderr
    assert len(server.requests("/a/")) == 10


@needs_root
def test_the_log_and_the_table_of_users_name_who_met_the_quota(site):
    mounted = site("--quota", "512K")
    as_user(65534, mounted, "cat d/isel/init_time={0,1,2}/data.zarr/a/0.0 | wc -c")
    as_user(4002, mounted, "cat d/isel/init_time=3/data.zarr/a/0.0 | wc -c")
    assert re.search(r"--quota of .* \(user nobody\)\n", mounted.log())
    rows = zarrfs("stats", mounted.path).stdout.split("\nUser ")[1].splitlines()[1:]
    failed = {row.split()[0]: row.split()[-1] != "0" for row in rows}
    assert (failed["nobody"], failed["4002"], rows[0].split()[0]) == (True, False, "nobody")
