"""Sets that Kerchunk writes for netCDF and TIFF files, served by MinIO, against the originals."""

import io
import json

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest

from support.readers import assert_same, read
from support.references import (
    assert_like_originals,
    climate,
    documents,
    write_json,
    write_parquet,
)
from support.servers import KEYS
from support.stores import noise
from support.tools import needs_kerchunk, run

pytestmark = needs_kerchunk


@pytest.fixture(autouse=True)
def _scalar_fill_values(monkeypatch):
    """Kerchunk 0.2.9 takes netCDF's _FillValue for a scalar, which the latest NumPy refuses."""
    from kerchunk import hdf, utils

    def encode(value, dtype):
        return utils.encode_fill_value(np.squeeze(value)[()], dtype)

    monkeypatch.setattr(hdf, "encode_fill_value", encode)


def combined(folder, format):
    from kerchunk.combine import MultiZarrToZarr
    from kerchunk.hdf import SingleHdf5ToZarr
    from kerchunk.netCDF3 import NetCDF3ToZarr

    paths, sets = [folder / f"part{n}.nc" for n in range(3)], []
    for n, path in enumerate(paths):
        dataset = climate(6 * n)
        for name in dataset if format == "NETCDF4" else []:
            dataset[name].encoding |= {"zlib": True, "shuffle": True, "chunksizes": (2, 10, 16)}
        dataset.to_netcdf(path, format=format, unlimited_dims=["time"] * (format != "NETCDF4"))
        scanner = SingleHdf5ToZarr if format == "NETCDF4" else NetCDF3ToZarr
        sets.append(scanner(str(path), inline_threshold=100).translate())
    joined = MultiZarrToZarr(sets, concat_dims=["time"], identical_dims=["lat", "lon"])
    return paths, joined.translate()["refs"]


def upload(minio, folder, references, form):
    """The files and the set, whose references then name the bucket."""
    prefix = folder.parent.name
    text = json.dumps(references).replace(str(folder), f"s3://archive/{prefix}")
    if form == "json":
        write_json(folder / "set", json.loads(text))
    else:
        write_parquet(folder / "set", json.loads(text), record_size=7, engine=form)
    return minio.upload(folder, "archive", prefix) + "/set"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.mark.parametrize(
    ("format", "form"),
    [
        ("NETCDF4", "json"),
        ("NETCDF4", "fastparquet"),
        ("NETCDF4", "pyarrow"),
        ("NETCDF3_64BIT", "json"),
    ],
)
def test_many_netcdf_files_read_as_one(minio, mount, folder, format, form):
    paths, references = combined(folder, format)
    address = upload(minio, folder, references, form)
    assert_like_originals(mount(address, "--endpoint-url", minio.url, **KEYS), paths)


@pytest.mark.parametrize("way", ["embed", "encode", "null"])
def test_strings_of_an_hdf5_file(mount, folder, way):
    """In the three forms that Kerchunk writes with zarr 2. With zarr 3, it fails on strings."""
    from kerchunk.codecs import FillStringsCodec

    names = ["Åre", "", "Tromsø and more", "x"]
    with h5py.File(folder / "names.h5", "w") as file:
        file["name"] = np.array(names, h5py.string_dtype())
        start = file["name"].id.get_offset()
    ids = np.frombuffer((folder / "names.h5").read_bytes()[start : start + 64], "S16")
    known = {id.decode(): name for id, name in zip(ids, names, strict=True)}
    codec, chunk = (
        FillStringsCodec("S16", known if way == "encode" else None),
        ["names.h5", start, 64],
    )
    if way == "embed":
        codec = numcodecs.JSON()
        chunk = codec.encode(np.array(names, object)).decode()
    references = documents(((4,), "O"), [4], "name", filters=[codec.get_config()])
    references["name/0"] = chunk
    mounted = mount(write_json(folder / "set.json", references))
    assert read(mounted / "data.nc", "name").tolist() == ([""] * 4 if way == "null" else names)


TIFFS = {
    "plain, big-endian": ("u2", {"byteorder": ">"}),
    "deflate with differences": ("i2", {"compression": "zlib", "predictor": 2}),
    "the same, big-endian": ("i4", {"compression": "zlib", "predictor": 2, "byteorder": ">"}),
    "LZW with byte planes": ("f4", {"compression": "lzw", "predictor": 3}),
    "zstd with byte planes": ("f8", {"compression": "zstd", "predictor": 3}),
    "packbits": ("u1", {"compression": "packbits"}),
    "lzma": ("f4", {"compression": "lzma"}),
    "pixels of three samples": ("u1", {"compression": "lzw", "predictor": 2, "photometric": "rgb"}),
    "and of three reals": ("f4", {"compression": "lzw", "predictor": 3, "photometric": "rgb"}),
}


@pytest.mark.parametrize("kind", TIFFS)
def test_a_tiff(minio, mount, folder, kind):
    import tifffile

    dtype, settings = TIFFS[kind]
    values = noise((300, 280, 3)[: 2 + ("photometric" in settings)], dtype)
    values[40:200] = values[40, 0]  # so that there is something to compress
    tifffile.imwrite(folder / "image.tif", values, tile=(128, 256), **settings)
    with tifffile.imread(folder / "image.tif", aszarr=True) as store, io.StringIO() as out:
        store.write_fsspec(out, str(folder))  # which is all that kerchunk.tiff calls
        address = upload(minio, folder, json.loads(out.getvalue()), "json")
    mounted = mount(address, "--endpoint-url", minio.url, **KEYS)
    assert_same(read(mounted / "data.nc", "data"), tifffile.imread(folder / "image.tif"))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("lzf", {"header": False}),
        ("lzf", {"header": True}),
        ("lz4h5", {"blocksize": 4096}),
        ("bz2", {}),
        ("deflate", {}),
    ],
)
def test_the_other_filters_of_hdf5(mount, folder, name, settings):
    import imagecodecs

    values = np.concatenate([noise(3000, "i2"), np.arange(9000, dtype="i2") % 300])
    (folder / "chunk").write_bytes(getattr(imagecodecs, f"{name}_encode")(values, **settings))
    codec = {"id": f"imagecodecs_{name}", **settings}
    references = documents(values, [len(values)], compressor=codec) | {"a/0": ["chunk"]}
    assert_same(read(mount(write_json(folder / "set", references)) / "data.nc", "a"), values)


@pytest.mark.parametrize("form", ["json", "pyarrow"])
@pytest.mark.parametrize("dtype", ["i2", "u4", "f4"])
def test_what_a_netcdf_file_never_wrote_is_a_gap(minio, mount, folder, dtype, form):
    from kerchunk.hdf import SingleHdf5ToZarr

    with netCDF4.Dataset(folder / "part.nc", "w") as file:
        file.createDimension("x", 4)
        file.createVariable("v", dtype, "x", chunksizes=[2], zlib=True)[:2] = [0, 5]
    with h5py.File(folder / "plain.h5", "w") as file:
        file.create_dataset("v", (4,), dtype, chunks=(2,))[:2] = [0, 5]
    for name, absent in {"part.nc": None, "plain.h5": 0}.items():
        references = SingleHdf5ToZarr(str(folder / name), inline_threshold=0).translate()["refs"]
        mounted = mount(
            upload(minio, folder, references, form), "--endpoint-url", minio.url, **KEYS
        )
        with netCDF4.Dataset(mounted / "maps.nc") as file:
            assert file["v"][:].tolist() == [0, 5, absent, absent]


@pytest.mark.parametrize("dtype", ["i2", "f8"])
def test_the_valid_range_of_a_netcdf3_file_masks_as_it_does_there(mount, folder, dtype):
    from kerchunk.netCDF3 import NetCDF3ToZarr

    with netCDF4.Dataset(folder / "part.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("x", 4)
        file.createVariable("v", dtype, "x")[:] = [1, 2, 10, 11]
        file["v"].valid_range = np.array([2, 10], dtype)
    write_json(folder / "set.json", NetCDF3ToZarr(str(folder / "part.nc")).translate()["refs"])
    with netCDF4.Dataset(mount(folder / "set.json") / "maps.nc") as file:
        assert file["v"][:].tolist() == [None, 2, 10, None]


@pytest.mark.parametrize("length", [4, 400], ids=["inlined", "referenced"])
def test_what_a_netcdf3_file_never_wrote_is_a_gap_in_cdo(mount, folder, length):
    from kerchunk.netCDF3 import NetCDF3ToZarr

    with netCDF4.Dataset(folder / "part.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("x", length)
        file.createVariable("v", "i2", "x")[:2] = [0, 5]
    write_json(folder / "set.json", NetCDF3ToZarr(str(folder / "part.nc")).translate()["refs"])
    mounted = mount(folder / "set.json")
    assert float(run("cdo", "-s", "outputf,%g", "-fldmean", mounted / "maps.nc")) == 2.5
