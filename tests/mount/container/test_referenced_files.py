"""The files that references point to: how they are asked for, cached and checked."""

import gzip
import json
import os
import time

import numpy as np
import pytest

from support.mounts import zarrfs
from support.readers import assert_same, assert_unreadable, read
from support.references import documents, set_for, steps_in, write_json, write_parquet
from support.stores import noise, write
from support.tools import needs_kerchunk, run

pytestmark = pytest.mark.threads

VALUES, NEW = noise((8, 200, 200)), noise((8, 200, 200), seed=1)
WRITERS = [write_json, pytest.param(write_parquet, marks=needs_kerchunk)]


def write_old(path, values):
    """Old enough for a cache to keep it."""
    write(path, values.tobytes())
    os.utime(path, (time.time() - 60 - float(values.flat[0]) % 50,) * 2)


@pytest.fixture
def many(tmp_path):
    values = noise((2400, 64, 128))
    references = documents(values, [1, 64, 128])
    for n, part in enumerate(np.split(values, 3)):
        write_old(tmp_path / f"bucket/{n}.bin", part)
        references |= steps_in(f"s3://bucket/{n}.bin", part, 800 * n)
    return values, references


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("view", ["data.nc", "maps.nc", "classic.nc"])
@pytest.mark.large
def test_neighbouring_references_share_requests(
    server, mount, options, tmp_path, many, writer, view
):
    values, references = many
    writer(tmp_path / "bucket/set", references)
    server.script(delay=(0.01, 0.01))
    mounted = mount("s3://bucket/set", *options)
    run("ncks", "-O", "-C", "-v", "a", "-d", "time,0,,1", mounted / view, tmp_path / "copy.nc")
    requests = server.requests()
    assert len(requests) < 120
    assert sum(request.sent for request in requests) < 1.05 * values.nbytes
    assert_same(read(str(tmp_path / "copy.nc"), "a"), values)


def test_cdo_stepping_through_neighbours_shares_requests(server, mount, options, tmp_path, many):
    write_json(tmp_path / "bucket/set", many[1])
    server.script(delay=(0.01, 0.01))
    mounted = mount("s3://bucket/set", *options, "--unlimited", "time")
    means = run("cdo", "-s", "outputf,%.3f,1", "-fldmean", mounted / "maps.nc").split()
    assert len(server.requests()) < 120
    np.testing.assert_allclose(list(map(float, means)), many[0].mean((1, 2), "f8"), atol=1e-3)


def test_a_warm_cache_is_checked_by_the_file_and_not_by_the_chunk(
    server, mount, options, tmp_path, many
):
    write_json(tmp_path / "bucket/set", many[1])
    options += "--cache-dir", tmp_path / "cache"
    assert zarrfs("warm", "s3://bucket/set", *options).returncode == 0
    server.requests()
    assert_same(read(mount("s3://bucket/set", *options) / "data.nc", "a"), many[0])
    asked = server.requests("bin")
    assert {request.sent for request in asked} == {1}
    assert len(asked) < 20


@pytest.mark.parametrize("writer", WRITERS)
def test_plan_probe_and_export_follow_references(server, options, tmp_path, many, writer):
    writer(tmp_path / "bucket/set", many[1])
    plan = zarrfs("plan", "s3://bucket/set", *options, "--json")
    assert plan.returncode == 0, plan.stderr
    scan = json.loads(plan.stdout)["variables"][0]["scan"]["files"]["data.nc"]
    assert (scan["downloaded_bytes"], scan["requests"] < 120) == (many[0].nbytes, True)
    server.requests()
    assert zarrfs("probe", "s3://bucket/set", *options, "--budget", "2M").returncode == 0
    assert len(server.requests("bin")) > 20
    assert zarrfs("export", "s3://bucket/set", tmp_path / "out.nc", *options).returncode == 0
    assert_same(read(str(tmp_path / "out.nc"), "a"), many[0])


@pytest.mark.parametrize("is_local", [True, False])
@pytest.mark.parametrize("fault", ["missing", "short", "changed"])
def test_a_bad_target_is_an_error_that_names_it(mount, options, tmp_path, fault, is_local):
    target = tmp_path / "bucket/steps.bin"
    write_old(target, VALUES)
    path = write_json(tmp_path / "bucket/set", set_for("steps.bin", VALUES))
    address = path if is_local else "s3://bucket/set"
    mounted = mount(address, *options, "--no-prefetch", "--forbidden-is-missing")
    if fault == "changed":
        assert_same(read(mounted / "maps.nc", "a", 0), VALUES[0])
    target.unlink()
    if fault != "missing":
        write_old(target, VALUES[:7] if fault == "short" else NEW)
    causes = {"short": "truncated", "changed": "changed since it was first read"}
    cause = causes.get(fault, "No such file" if is_local else "missing")
    name = f"a/7.0.0: {target if is_local else 's3://bucket/steps.bin'}: "
    assert_unreadable(mounted, "a", name, cause, where=7)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("is_newer", [False, True])
def test_a_target_that_is_newer_than_its_set_is_warned_of(nginx, tmp_path, writer, is_newer):
    write_old(tmp_path / "site/steps.bin", VALUES)
    path = writer(tmp_path / "site/set", set_for("steps.bin", VALUES))
    for file in [path, *path.glob(".zmetadata")] * is_newer:
        os.utime(file, (time.time() - 5000,) * 2)
    for address in path, f"{nginx.url}/site/set":
        result = zarrfs("export", address, tmp_path / "out.nc", "--overwrite")
        assert result.returncode == 0, result.stderr
        assert ("steps.bin is newer than the references" in result.stderr) == is_newer


def test_a_denied_target_is_never_fill(server, mount, options, tmp_path):
    write_json(tmp_path / "bucket/set", set_for("s3://private/steps.bin", VALUES))
    fault = {"action": "status", "match": "private", "status": 403, "code": "AccessDenied"}
    server.script(faults=[fault])
    mounted = mount("s3://bucket/set", *options, "--forbidden-is-missing")
    assert_unreadable(mounted, "a", "s3://private/steps.bin", "--allow-references")


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("has_cache", [False, True])
def test_a_refresh_follows_new_references_and_new_files(
    mount, options, tmp_path, writer, has_cache
):
    references = set_for("steps.bin", VALUES)
    write_old(tmp_path / "bucket/steps.bin", VALUES)
    writer(tmp_path / "bucket/set", references)
    mounted = mount("s3://bucket/set", *options, *["--cache-dir", tmp_path / "cache"] * has_cache)
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    backwards = {f"a/{n}.0.0": references[f"a/{7 - n}.0.0"] for n in range(8)}
    writer(tmp_path / "bucket/set", references | backwards)
    mounted.refresh()
    assert_same(read(mounted / "data.nc", "a"), VALUES[::-1])
    write_old(tmp_path / "bucket/steps.bin", NEW)
    mounted.refresh()
    assert_same(read(mounted / "data.nc", "a"), NEW[::-1])


@pytest.mark.parametrize(
    "script", [{"ignores_range": True}, {"is_chunked": True}, {"has_etags": False}], ids=str
)
def test_a_set_on_a_simple_web_server(server, mount, tmp_path, script):
    write_old(tmp_path / "site/a b+c.bin", VALUES)
    write_json(tmp_path / "site/sets/set", set_for("../a b+c.bin", VALUES))
    server.script(**script)
    assert_same(read(mount(f"{server.url}/site/sets/set") / "data.nc", "a"), VALUES)


def test_a_set_that_the_server_sends_compressed(server, mount, tmp_path):
    path = write_json(tmp_path / "set.json", set_for("steps.bin", VALUES))
    write(tmp_path / "steps.bin", gzip.compress(VALUES.tobytes(), 1))
    write(path, gzip.compress(path.read_bytes()))
    server.script(headers={"Content-Encoding": "gzip"})
    assert_same(read(mount(f"{server.url}/set.json") / "data.nc", "a"), VALUES)
