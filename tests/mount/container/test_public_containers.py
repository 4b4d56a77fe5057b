"""Containers and streams by other writers, in the folder that ZARRFS_CONTAINERS names.

Its MANIFEST.tsv says what each should give. The references in them name real buckets, so every
mount here has an endpoint of the test's own.
"""

import contextlib
import shutil
import zipfile
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import zarr

import simulator
from icechunk_writer import Repository
from support import samples
from support.mounts import refusal
from support.readers import assert_same, assert_unreadable, read
from support.stores import write
from support.tools import needs_icechunk, needs_kerchunk, needs_zarr3

pytestmark = pytest.mark.samples("ZARRFS_CONTAINERS")

SAMPLES = samples.folder("ZARRFS_CONTAINERS")
NAMES = samples.manifest(SAMPLES)


def named(part):
    names = [name for name in NAMES if part in name]
    assert names or not SAMPLES
    return names


@pytest.fixture
def bucket():
    with contextlib.closing(simulator.Client(SAMPLES / "icechunk")) as client:
        yield client


@pytest.mark.parametrize("name", named("test-repo"))
def test_branches_tags_and_a_virtual_chunk(mount, bucket, name):
    given = SAMPLES / name, "--map-references", f"s3://testbucket={bucket.url}/testbucket"
    mounted = mount(*given)
    assert_same(read(mounted / "data.nc", "group1/small_chunks"), [84] * 5)
    assert_same(read(mounted / "data.nc", "group1/big_chunks"), np.full((10, 10), 42))
    assert [request.path for request in bucket.requests()] == ["/testbucket/can_read_old/chunk-1"]
    for revision in "my-branch", "it works!", "it also works!":
        shown = read(mount(*given, "--revision", revision) / "data.nc", "group1/small_chunks")
        assert_same(shown, [84, 84, 84, 84, 8])
    assert "deleted" in refusal(*given, "--revision", "deleted")


@needs_icechunk
@pytest.mark.parametrize("name", named("split-repo"))
def test_split_manifests_in_each_commit(mount, tmp_path, name):
    copy = Repository(shutil.copytree(SAMPLES / name, tmp_path / "copy"), int(name[-1]))
    found = []
    for commit in copy.call("ancestry", {"branch": "main"})[:-1]:
        path = mount(SAMPLES / name, "--revision", commit["id"]) / "data.nc"
        found.append([{*read(path, f"group1/{array}").flat} for array in ["split", "small_chunks"]])
    assert found[:3] == [[{14}, {3}], [{12}, {1}], [{120}, {0}]]


def assert_same_arrays(mounted, folder_mount):
    """Chunk by chunk, and with the same notes."""
    root = Path(folder_mount / "data.zarr")
    files = [path.relative_to(root) for path in root.rglob("*") if path.is_file()]
    assert len(files) > 2
    assert mounted.notes() == folder_mount.notes()
    for file in files:
        assert (mounted.path / "data.zarr" / file).read_bytes() == (root / file).read_bytes(), file


@needs_icechunk
@needs_zarr3
@pytest.mark.parametrize("name", named("expire-repo"))
def test_a_repository_after_expiry(mount, tmp_path, name):
    copy = Repository(
        shutil.copytree(SAMPLES / name, tmp_path / "copy"), int(name.split("-v")[1][0])
    )
    copy.call("copyOut", tmp_path / "plain")
    mounted = mount(SAMPLES / name)
    members = zarr.open_group(tmp_path / "plain").members(max_depth=None)
    arrays = [(path, node) for path, node in members if isinstance(node, zarr.Array)]
    assert arrays
    for path, array in arrays:
        assert_same(read(mounted / "data.zarr", path), array[...])


def test_the_layout_of_icechunk_0_1_is_refused():
    assert "Icechunk 0.1" in refusal(SAMPLES / named("single_array")[0])


def test_a_set_with_a_relative_target(mount):
    mounted = mount(SAMPLES / "cfdm/example_field_0.kerchunk")
    with netCDF4.Dataset(SAMPLES / "cfdm/example_field_0.nc") as original:
        for name, variable in original.variables.items():
            assert_same(read(mounted / "data.nc", name), variable[...], name)


@needs_kerchunk
def test_a_parquet_set_asks_for_the_rows_that_pyarrow_finds(mount, server):
    import pyarrow.parquet as pq

    folder = SAMPLES / "pythia/combined.parq"
    mounted = mount(folder, "--endpoint-url", server.url, "--no-prefetch")
    for array in filter(Path.is_dir, folder.iterdir()):
        rows = pq.read_table(array / "refs.0.parq").to_pylist()
        if rows[0]["raw"]:
            chunk = Path(mounted / f"data.zarr/{array.name}/0").read_bytes()
            assert chunk == b"".join(row["raw"] or b"" for row in rows)
            continue
        server.requests()
        with pytest.raises(OSError, match="Input/output"):
            read(mounted / "maps.zarr", array.name, 0)
        start, size = rows[0]["offset"], rows[0]["size"]
        asked = {(request.path, request.headers["range"]) for request in server.requests()}
        assert (rows[0]["path"].removeprefix("s3:/"), f"bytes={start}-{start + size - 1}") in asked
    assert_unreadable(mounted, "T2", "the file is missing")


@pytest.mark.parametrize("name", named(".zip"))
def test_a_zip_equals_its_folder(mount, tmp_path, name):
    zipfile.ZipFile(SAMPLES / name).extractall(tmp_path)
    roots = [path.parent for path in tmp_path.rglob("*") if path.name in (".zgroup", "zarr.json")]
    assert_same_arrays(mount(SAMPLES / name), mount(min(roots)))


def halves():
    number, values = np.float32(0.1), []
    for _ in range(2000):
        number = (number * np.float32(77.7) + np.float32(0.1)) % np.float32(2)
        values.append(-1 - number if number < 1 else number)
    return np.array(values, "f2")


def waves():
    last, before, values = np.float32(0), np.float32(0), []
    for i in range(2000):
        last, before = last * np.float32(1.99) - before + np.float32(i * 47 % 77 - 38), last
        values.append(int(last + np.float32(10000)))
    return np.array(values, "i4")


def changed(values, change):
    values[1337] += values.dtype.type(change)
    return values


TEN = [1121827092, 729032807, 3968137854, 2875434067, 3775328080]
TEN += [431649926, 1048116090, 1906978350, 14752788, 1180462487]
STREAMS = {
    "v0_0_0_classic": lambda: np.r_[0:1000, 2000:3000].astype("i4"),
    "v0_0_0_delta_float_mult": lambda: changed(np.arange(2000, dtype="f4"), 1.001),
    "v0_1_0_delta_int_mult": lambda: changed(np.arange(2000, dtype="i4") * 1000, -1),
    "v0_3_0_f16": halves,
    "v0_3_0_float_quant": lambda: ((x := halves().astype("f4")).view("u4") + (abs(x) < 1.1)).view(
        "f4"
    ),
    "v0_4_0_lookback_delta": lambda: np.array(TEN * 100, "u4"),
    "v0_4_5_uniform_type": lambda: np.arange(1, 6, dtype="u4"),
    "v0_4_8_minor_version": lambda: np.arange(1, 6, dtype="u4"),
    "v1_0_0_conv1": waves,
    "v1_0_0_dict": lambda: np.array([8924659283, 234897984367, 9827358920] * 1000, "u8"),
    "v1_0_0_i8": lambda: np.r_[-128:-63, 64:128].astype("i1"),
    "v1_0_0_u8": lambda: np.r_[0:65, 192:256].astype("u1"),
}


def test_every_pcodec_stream_decodes_exactly(v2, mount):
    cases = {SAMPLES / f"pcodec/assets/{name}.pco": make() for name, make in STREAMS.items()}
    for path in SAMPLES.glob("numcodecs/pcodec/codec.*/encoded.*.dat"):
        cases[path] = np.load(path.parents[1] / f"array{path.suffixes[0]}.npy").ravel("A")
    assert len(cases) == 72
    cases[SAMPLES / "pcodec/assets/v0_1_1_standalone_versioned.pco"] = np.zeros(1, "f4")
    for n, (path, values) in enumerate(cases.items()):
        v2.array(f"a{n}", (values.shape, values.dtype), compressor={"id": "pcodec"})
        write(v2.path / f"a{n}/0", path.read_bytes())
    mounted = mount(v2)
    for n, (path, values) in enumerate(list(cases.items())[:-1]):
        assert Path(mounted / f"data.zarr/a{n}/0").read_bytes() == values.tobytes(), path
    assert_unreadable(mounted, "a72", "a72/0: pcodec: the data is empty")  # it holds no numbers


@pytest.mark.parametrize("name", named("array_pcodec"))
def test_a_store_with_pcodec(mount, name):
    assert_same(read(mount(SAMPLES / name) / "data.nc", "data"), np.arange(100).reshape(10, 10))


@needs_kerchunk
@pytest.mark.parametrize("name", named(".grib2"))
def test_a_grib_file_equals_what_eccodes_reads(mount, tmp_path, name):
    import eccodes
    from kerchunk.grib2 import scan_grib

    write(tmp_path / "set", found := scan_grib(str(SAMPLES / name))[0])
    references = found["refs"]
    mounted = mount(tmp_path / "set", "--allow-references", SAMPLES)
    with (SAMPLES / name).open("rb") as file:
        handle = eccodes.codes_grib_new_from_file(file)
    keys = {"latitude": "latitudes", "longitude": "longitudes"}
    arrays = [key.split("/")[0] for key in references if '"grib"' in str(references[key])]
    assert arrays
    for array in arrays:
        expected = eccodes.codes_get_array(handle, keys.get(array, "values"))
        expected[expected == 9999] = np.nan
        shown = read(mounted / "data.zarr", array).ravel()
        np.testing.assert_allclose(shown, expected, rtol=1e-12 * (array in keys), err_msg=array)
