"""A bucket, a web server or a local tree as folders, in which each store is a dataset."""

import concurrent.futures
import errno
import itertools
import json
import os
import shutil
import time
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray

from support.mounts import zarrfs
from support.readers import assert_same, read
from support.servers import KEYS
from support.stores import Store, noise, write
from support.tools import PROJECT, run

pytestmark = pytest.mark.threads

VALUES = noise((6, 4, 5))


def small(path, format=2):
    store = Store(path, format)
    store.array("time", np.arange(6), dims="time", attributes={"units": "days since 2020-01-30"})
    return store.array("a", VALUES, (2, 4, 5), "time y x")


def names(folder):
    return sorted(name for name in os.listdir(folder) if name != ".zarrfs")


@pytest.fixture
def tree(tmp_path):
    top = tmp_path / "bucket"
    small(top / "ocean/north & south.zarr").consolidate()
    small(top / "ocean/v20190308", 3)
    shutil.make_archive(str(top / "packed"), "zip", top / "ocean/v20190308")
    write(top / "notes.txt", b"not a store")
    write(top / "other.json", b'{"not": "references"}')
    write(top / "ocean/empty/readme", b"")
    return top


@pytest.fixture
def browsed(tree, server, mount):
    def start(*options):
        return mount(
            "s3://bucket", "--browse", "--endpoint-url", server.url, "--no-sign-request", *options
        )

    return start


@pytest.mark.parametrize("service", ["local", "web", "s3"])
def test_each_store_is_a_folder_that_holds_what_its_own_mount_would(
    tree, browsed, nginx, mount, service
):
    addresses = {"local": tree, "web": f"{nginx.url}/bucket"}
    mounted = browsed() if service == "s3" else mount(addresses[service], "--browse")
    assert names(mounted.path) == ["ocean", "other.json", "packed.zip"]
    assert names(mounted / "ocean") == ["empty", "north & south.zarr", "v20190308"]
    assert names(mounted / "ocean/empty") == []
    for name in ["ocean/north & south.zarr", "ocean/v20190308", "packed.zip"]:
        alone = mount(tree / name)
        for folder in ["", "/.zarrfs", "/split"]:
            assert os.listdir(mounted / (name + folder)) == os.listdir(f"{alone.path}{folder}")
        for file in ["maps.nc", "isel/time=1..2/classic.nc", ".zarrfs/fingerprint"]:
            assert Path(mounted / name, file).read_bytes() == Path(alone / file).read_bytes()
        assert_same(read(mounted / f"{name}/series.nc", "a"), VALUES)
    with pytest.raises(OSError, match="Input/output"):
        os.listdir(mounted / "other.json")
    assert "other.json: " in mounted.errors()
    assert mounted.errors("other.json") == mounted.errors()
    assert mounted.errors("packed.zip") == ""


def test_a_store_at_the_top_is_shown_as_ever(tree, mount):
    assert_same(read(mount(tree / "ocean/v20190308", "--browse") / "maps.nc", "a"), VALUES)


def test_a_listing_enters_no_child_and_is_kept(browsed, server):
    mounted = browsed()
    server.requests()
    for _ in range(2):
        run("ls", "-l", mounted.path, mounted / "ocean")
        assert not os.path.exists(mounted / "ocean/.hidden")
    assert [request.query["prefix"] for request in server.requests()] == ["ocean/"]


def test_find_and_du_end_and_download_no_data(tree, browsed, server):
    (tree / "other.json").unlink()
    shutil.copytree(PROJECT / "contrib/samples/forecast.zarr", tree / "forecast.zarr")
    info = json.loads(zarrfs("info", tree / "forecast.zarr", "--json").stdout)
    data = "|".join(["a", *(v["name"] for v in info["variables"] if not v["is_coordinate"])])
    mounted = browsed()
    assert "forecast.zarr/vars" in run("find", mounted.path, "-ls")
    run("du", "-s", mounted.path)
    assert not server.requests(rf"/({data})/(c/|\d)")


def test_links_lead_neither_in_circles_nor_into_the_mount(tree, mount):
    for link, target in [
        ("ocean/up", ".."),
        ("ocean/empty/over", "../../land"),
        ("land/back", "../ocean/empty"),
        ("latest", "ocean/v20190308"),
    ]:
        (tree / link).parent.mkdir(exist_ok=True)
        (tree / link).symlink_to(target)
    mounted = mount(tree, "--browse", "--no-views", "--files", "maps.nc")
    (tree / "land/mount").symlink_to(mounted / "land")
    (tree / "other.json").unlink()
    mounted.hang_up(lambda: "other.json" not in names(mounted.path))
    found = run(
        "find",
        "-L",
        ".",
        "-name",
        ".zarrfs",
        "-prune",
        "-o",
        "-type",
        "d",
        "-print",
        cwd=mounted.path,
    )
    assert {"./land/back", "./ocean/empty/over"} < set(found.split("\n"))
    assert not {"./ocean/up", "./land/back/over", "./land/mount"} & set(found.split("\n"))
    assert_same(read(mounted / "latest/maps.nc", "a"), VALUES)
    assert "would cover" in zarrfs(tree / "ocean", tree, "--browse").stderr


def test_a_hangup_finds_new_stores_and_a_removed_one_is_never_fill(tree, browsed):
    mounted = browsed()
    assert names(mounted / "ocean")[0] == "empty"
    chunk = Path(mounted / "ocean/north & south.zarr/data.zarr/a/0.0.0")
    assert chunk.read_bytes()
    shutil.rmtree(tree / "ocean")
    small(tree / "ocean/new.zarr")
    mounted.hang_up(lambda: names(mounted / "ocean") == ["new.zarr"])
    assert_same(read(mounted / "ocean/new.zarr/maps.nc", "a"), VALUES)
    assert not Path(mounted / "ocean/v20190308").exists()
    with pytest.raises(OSError, match="Input/output"):
        chunk.read_bytes()


def test_a_listing_that_fails_is_an_error_and_not_an_empty_folder(browsed, server):
    mounted = browsed()
    server.script(faults=[{"action": "status", "status": 403, "code": "AccessDenied"}])
    for _ in range(3):
        with pytest.raises(OSError, match="Input/output") as caught:
            os.stat(mounted / "ocean/v20190308")
    assert caught.value.errno == errno.EIO
    assert "ocean: s3://bucket/ocean cannot be listed" in mounted.errors()
    assert len(server.requests("^/bucket/?$")) == 1


@pytest.mark.large
def test_a_prefix_with_100000_children_lists_completely(tmp_path, server, mount):
    (tmp_path / "bucket").mkdir()
    server.script(made_up_folders=100_000)
    mounted = mount("s3://bucket", "--browse", "--endpoint-url", server.url, "--no-sign-request")
    assert names(mounted.path) == [f"{number:09}" for number in range(100_000)]
    assert len(server.requests()) == 100


def test_idle_datasets_are_closed_and_come_back_the_same(tmp_path, browsed, server):
    for number in range(30):
        small(tmp_path / f"bucket/many/{number}").group(
            "", {"history": "x" * 100_000}
        ).consolidate()
    mounted = browsed("--memory", "8M")
    first = Path(mounted / "many/0/maps.nc")
    before = first.stat(), first.read_bytes()
    with netCDF4.Dataset(mounted / "many/1/maps.nc") as kept:
        for number in range(2, 30):
            run("ls", "-l", mounted / f"many/{number}")
        server.requests()
        while not server.requests("many/0/.zmetadata"):
            time.sleep(2)
            assert (first.stat(), first.read_bytes()) == before
        assert_same(kept["a"][:], VALUES)
        assert_same(read(mounted / "many/1/data.nc", "a"), VALUES)
    assert not server.requests("many/1/.zmetadata")


def test_the_commands_take_the_folders_of_a_mount(tree, browsed, server, tmp_path):
    mounted = browsed("--cache-dir", tmp_path / "cache", "--immutable")
    folder = mounted / "ocean/v20190308"
    assert (
        json.loads(zarrfs("info", folder, "--json").stdout)["store"]
        == "s3://bucket/ocean/v20190308"
    )
    assert "holds datasets" in zarrfs("info", mounted / "ocean").stderr
    assert 'did you mean "ocean"' in zarrfs("info", mounted / "ocaen/x").stderr
    assert 'no variable "b"' in zarrfs("info", folder, "--vars", "b").stderr
    assert "Kerchunk" in zarrfs("info", mounted / "other.json").stderr

    server.requests()
    assert zarrfs("warm", folder, "--isel", "time=0..1").returncode == 0
    assert len(server.requests("/a/c/")) == 1
    assert "For a map" in zarrfs("plan", folder).stdout
    stored = json.loads(zarrfs("info", folder, "--json").stdout)["store"]
    given = [
        "--isel",
        "time=1..4",
        "--overwrite",
        "--endpoint-url",
        server.url,
        "--no-sign-request",
    ]
    for options in [], ["--classic"]:
        for address, name in [(folder, "through.nc"), (stored, "direct.nc")]:
            result = zarrfs("export", address, tmp_path / name, *given, *options)
            assert result.returncode == 0, result.stderr
        assert (tmp_path / "through.nc").read_bytes() == (tmp_path / "direct.nc").read_bytes()
    assert_same(read(str(tmp_path / "through.nc"), "a"), VALUES[1:5])
    assert "ocean/v20190308" in zarrfs("stats", mounted.path).stdout
    assert "mounted with" in zarrfs("warm", browsed() / "packed.zip").stderr


MODELS = [f"MODEL-{number}" for number in range(10)]
PERIODS = {"historical": (1850, "CMIP"), "ssp585": (2015, "ScenarioMIP")}


def cmip_path(model, experiment, member=1, variable="tas"):
    run_path = f"{PERIODS[experiment][1]}/INST/{model}/{experiment}/r{member}i1p1f1"
    return f"{run_path}/Amon/{variable}/gn/v20190308"


def write_cmip(top, model, experiment, member, variable):
    store = Store(top / cmip_path(model, experiment, member, variable), 2, {"source_id": model})
    start = PERIODS[experiment][0]
    days = np.arange(12) * 30.0 + 15 + (2014 - start) * 365 * (start < 2014)
    units = {"units": f"days since {start}-01-01", "calendar": "noleap", "bounds": "time_bnds"}
    store.array("time", days, dims="time", attributes=units)
    store.array("time_bnds", np.stack([days - 15, days + 15], 1), dims="time bnds")
    store.array("lat", np.linspace(-80, 80, 9), dims="lat", attributes={"units": "degrees_north"})
    store.array("lon", np.arange(12) * 30.0, dims="lon", attributes={"units": "degrees_east"})
    values = noise((12, 9, 12), seed=[MODELS.index(model), start, member])
    store.array(variable, values, None, "time lat lon", {"units": "K"}, fill_value=1e20)
    return store.consolidate()


@pytest.mark.large
def test_a_cmip_tree_of_500_stores(tmp_path, minio, mount):
    variables = ["tas", "pr", "psl", "uas", "vas"]
    stores = [
        write_cmip(tmp_path, *key)
        for key in itertools.product(MODELS, PERIODS, range(1, 6), variables)
    ]
    s3 = minio.client()
    s3.create_bucket(Bucket="cmip")
    files = [
        path
        for store in stores
        for path in store.path.rglob("*")
        if path.name in (".zmetadata", ".zgroup", "0", "0.0", "0.0.0")
    ]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda f: s3.put_object(
                    Bucket="cmip", Key=str(f.relative_to(tmp_path)), Body=f.read_bytes()
                ),
                files,
            )
        )

    mounted = mount(
        "s3://cmip", "--browse", "--endpoint-url", minio.url, "--memory", "128M", **KEYS
    )
    assert (names(mounted.path), mounted.stats()["requests"]) == (["CMIP", "ScenarioMIP"], 1)
    for model in MODELS:
        loop = f'for file in */*/{model}/*/*/*/*/*/*; do ncdump -h "$file/maps.nc"; done'
        assert run("bash", "-ec", loop, cwd=mounted.path).count("source_id") == 50
    assert mounted.stats()["requests"] <= 12 * 500
    assert mounted.peak_mib() <= 128 * 1.1 + 64

    sections = [
        f"[{model}]\nstore = s3://cmip/*/INST/{model}/*/r1i1p1f1/Amon/tas/gn/v*\n"
        for model in MODELS[:3]
    ]
    (tmp_path / "models.ini").write_text("".join(sections))
    joined = mount(tmp_path / "models.ini", "--catalog", "--endpoint-url", minio.url, **KEYS)
    run(
        "cdo",
        "-s",
        "ensmean",
        *(joined / f"{model}/maps.nc" for model in MODELS[:3]),
        tmp_path / "mean.nc",
    )
    models = [
        xarray.concat(
            [xarray.open_zarr(tmp_path / cmip_path(model, period)).tas for period in PERIODS],
            "time",
        )
        for model in MODELS[:3]
    ]
    with xarray.open_dataset(tmp_path / "mean.nc") as mean:
        expected = xarray.concat(models, "model").astype("f8").mean("model")
        np.testing.assert_allclose(mean.tas, expected, rtol=1e-7)
        assert list(mean.time.values) == list(expected.time.values)
