"""GeoTIFFs, by GDAL and tifffile. GDAL judges the original and the view."""

import datetime
import json
import os

import netCDF4
import numpy as np
import pytest
import xarray as xr

from support import samples
from support.files import pick
from support.judges import dates_in, reals
from support.mounts import refusal, zarrfs
from support.readers import assert_same, assert_unreadable, read
from support.stores import noise
from support.tools import needs_rioxarray, run

pytestmark = needs_rioxarray

SAMPLES = samples.folder("ZARRFS_FILES")
PUBLIC = [name for name in samples.manifest(SAMPLES) if name.startswith("tiff/")]
SYSTEMS = [
    "EPSG:4326",
    "EPSG:32633",
    "+proj=aea +lat_1=29.5 +lat_2=45.5 +lat_0=23 +lon_0=-96 +datum=NAD83",
    "+proj=sinu +R=6371007.181",
    "+proj=laea +lat_0=50 +lon_0=15 +x_0=1000 +datum=WGS84 +units=ft",
]


def write_tiff(path, values, west=10, crs="EPSG:4326", tags=(), scales=None, **settings):
    import rasterio

    transform = rasterio.Affine(0.25, 0, west, 0, -0.125, 50)
    shape = dict(zip(["count", "height", "width"], values.shape, strict=True))
    settings = {"driver": "GTiff", "dtype": values.dtype, **shape, **settings}
    with rasterio.open(path, "w", crs=crs, transform=transform, **settings) as file:
        file.update_tags(**dict(tags))
        if scales:
            file.scales, file.offsets = scales, [3] * len(scales)
        file.write(values)
    return path


def assert_as_in_gdal(mounted, path):
    import pyproj
    import rasterio

    with rasterio.open(path) as own, netCDF4.Dataset(mounted / "maps.nc") as file:
        values = own.read(masked=True).astype("f8").filled(np.nan) * own.scales[0] + own.offsets[0]
        np.testing.assert_allclose(reals(file["data"]).reshape(values.shape), values, rtol=1e-12)
        info = json.loads(run("gdalinfo", "-json", "-nomd", f"NETCDF:{mounted / 'maps.nc'}:data"))
        np.testing.assert_allclose(info["geoTransform"], own.transform.to_gdal(), rtol=1e-9)
        systems = [own.crs.to_wkt(), info["coordinateSystem"]["wkt"]]
        middle = own.xy(own.height // 2, own.width // 2)
        places = [pyproj.Transformer.from_crs(s, 4326, always_xy=True) for s in systems]
        np.testing.assert_allclose(*(each.transform(*middle) for each in places), atol=1e-7)


@pytest.mark.samples("ZARRFS_FILES")
@pytest.mark.parametrize("name", PUBLIC)
def test_public_files(mount, name):
    if name == "tiff/cog.tif":
        assert "cog.tif: TIFF's compression JPEG is not supported" in refusal(SAMPLES / name)
    else:
        assert_as_in_gdal(mount(SAMPLES / name), SAMPLES / name)


@pytest.mark.parametrize("seed", range(int(os.environ.get("ZARRFS_FILE_DRAWS", 24))))
def test_random_files(mount, tmp_path, seed):
    random = np.random.default_rng(seed)
    dtype = pick(random, ["u1", "i2", "u2", "i4", "f4", "f8"])
    values = random.integers(0, 99, (pick(random, [1, 1, 3]), 45, 70)).astype(dtype)
    settings = {
        "compress": pick(random, ["none", "lzw", "deflate", "zstd", "packbits", "lzma"]),
        "interleave": pick(random, ["pixel", "band"]),
        "endianness": pick(random, ["little", "big"]),
        "bigtiff": pick(random, ["yes", "no"]),
        "nodata": pick(random, [None, 0, 7]),
        "blockysize": pick(random, [16, 32]),
        "tags": {"AREA_OR_POINT": pick(random, ["Area", "Point"])},
        "scales": pick(random, [None, [0.5] * len(values)]),
        "photometric": "minisblack",
    }
    if settings["compress"] in ("lzw", "deflate", "zstd"):
        settings["predictor"] = int(random.integers(1, 3 + ("f" in dtype)))
    if random.integers(2):
        settings |= {"tiled": True, "blockxsize": 32, "sparse_ok": True}
        values[:, :32, :32] = settings["nodata"] or 0
    path = write_tiff(tmp_path / "a", values, crs=SYSTEMS[seed % len(SYSTEMS)], **settings)
    assert_as_in_gdal(mount(path), path)


def write_days(folder, count, shape=(1, 40, 50), **settings):
    folder.mkdir()
    days = [datetime.datetime(2020, 2, 20) + datetime.timedelta(n) for n in range(count)]
    for n, day in enumerate(days):
        write_tiff(folder / f"rain.{day:%Y.%m.%d}.tif", noise(shape, seed=n), **settings)
    return days


@pytest.mark.parametrize("count", [3, 30])
def test_a_series_takes_a_header_and_a_tile_of_each_file(mount, server, tmp_path, count):
    days = write_days(tmp_path / "bucket", count, (1, 400, 400), driver="COG", blocksize=128)
    options = ["--endpoint-url", server.url, "--no-sign-request"]
    mounted = mount("s3://bucket/rain.{time:%Y.%m.%d}.tif", *options)
    with netCDF4.Dataset(mounted / "near/lat=20.06,lon=80.1/series.nc") as file:
        assert dates_in(file) == [day.isoformat() for day in days]
        series = file["data"][:]
    asked = server.requests("tif$")
    assert len(asked) <= 2 * count
    assert sum(request.sent for request in asked) <= count * (2**16 + 1.5 * 128 * 128 * 4)
    for n, path in list(enumerate(sorted((tmp_path / "bucket").iterdir())))[::7]:
        assert (
            np.float32(run("gdallocationinfo", "-valonly", "-wgs84", path, 80.1, 20.06))
            == series[n]
        )


@pytest.mark.parametrize("change", [{"west": 10.25}, {"crs": "EPSG:32633"}], ids=str)
@pytest.mark.parametrize("count", [9, 30])
def test_files_on_other_grids_are_refused(mount, tmp_path, count, change):
    write_days(tmp_path / "days", count)
    write_tiff(tmp_path / "days/rain.2020.02.27.tif", noise((1, 40, 50)), **change)
    pattern = tmp_path / "days/rain.{time:%Y.%m.%d}.tif"
    if count == 9:
        assert "rain.2020.02.27.tif" in refusal(pattern)
    else:
        assert_unreadable(mount(pattern), "data", "rain.2020.02.27.tif", where=7)


def test_what_would_mislead_is_refused_or_warned_of(mount, tmp_path):
    import tifffile

    values = noise((2, 9, 9))
    assert "one number for their scale" in refusal(
        write_tiff(tmp_path / "a", values, scales=[1, 2])
    )
    assert "LERC" in refusal(write_tiff(tmp_path / "b", values, compress="lerc"))
    tifffile.imwrite(tmp_path / "c", values, photometric="minisblack")
    mounted = mount(tmp_path / "c")
    assert_same(read(mounted / "data.nc", "data"), values[0])
    assert "only the first of several images" in mounted.log()


def test_damaged_files_never_end_the_daemon(mount, tmp_path):
    content = write_tiff(
        tmp_path / "a", noise((1, 9, 9)), crs=SYSTEMS[2], compress="lzw"
    ).read_bytes()
    random = np.random.default_rng(0)
    (tmp_path / "files").mkdir()
    for n in range(60):
        damaged = np.frombuffer(content, "u1").copy()
        damaged[random.integers(4, len(content), 4)] = random.integers(0, 256, 4)
        (tmp_path / f"files/{n}.tif").write_bytes(damaged[: None if n else -1].tobytes())
    mounted, failed = mount(tmp_path / "files", "--browse"), []
    for name in os.listdir(mounted.path):
        try:
            (mounted.path / name / "data.nc").read_bytes()
        except OSError:
            failed.append(name)
    assert "0.tif" in failed
    assert len(failed) < 60
    assert mounted.daemon.poll() is None


@pytest.mark.parametrize("given", [["-a_nodata", 3], ["-a_scale", 0.1], ["-stats"]])
def test_a_sidecar_that_changes_the_values_is_not_passed_over(mount, tmp_path, given):
    source, path = write_tiff(tmp_path / "a.tif", noise((1, 4, 5))), tmp_path / "b.tif"
    run("gdal_translate", "-co", "PROFILE=GeoTIFF", *given, source, path)
    assert (tmp_path / "b.tif.aux.xml").exists()
    if given != ["-stats"]:
        assert ".aux.xml beside it gives a" in refusal(path)
        run("gdal_translate", path, path := source)
    assert_as_in_gdal(mount(path), path)


@pytest.mark.parametrize("place", ["inside", "after the overviews", "beside"])
def test_the_cells_under_a_mask_are_not_taken_for_data(mount, tmp_path, place):
    import rasterio

    path, copy = write_tiff(tmp_path / "a.tif", noise((1, 40, 50))), tmp_path / "b.tif"
    if place == "after the overviews":
        run("gdaladdo", path, 2, 4)
        assert_as_in_gdal(mount(path), path)
    settings = rasterio.Env(GDAL_TIFF_INTERNAL_MASK=place != "beside")
    with settings, rasterio.open(path, "r+") as file:
        file.write_mask(np.eye(40, 50) == 0)
    assert "mask, which zarrfs does not apply; gdalwarp -dstnodata" in refusal(path)
    run("gdalwarp", "-dstnodata", -999, "-ts", 50, 40, path, copy)
    with netCDF4.Dataset(mount(copy) / "maps.nc") as file:
        assert_same(np.isnan(reals(file["data"])), np.eye(40, 50) == 1)


def test_a_sidecar_with_other_units_is_refused(mount, tmp_path):
    import rasterio

    with rasterio.open(path := write_tiff(tmp_path / "a.tif", noise((1, 4, 5))), "r+") as file:
        file.units = ["m"]
    sidecar = (
        '<PAMDataset><PAMRasterBand band="1"><UnitType>{}</UnitType></PAMRasterBand></PAMDataset>'
    )
    (tmp_path / "a.tif.aux.xml").write_text(sidecar.format("ft"))
    assert "gives a UnitType of its own" in refusal(path)
    (tmp_path / "a.tif.aux.xml").write_text(sidecar.format("m"))
    assert_as_in_gdal(mount(path), path)


def test_zarr_has_the_places_of_a_tiff(tmp_path):
    import rioxarray

    path = write_tiff(tmp_path / "a.tif", noise((1, 4, 5)), crs="EPSG:32633")
    assert zarrfs("export", path, tmp_path / "a.zarr", "--isel", "x=2..4").returncode == 0
    with (
        xr.open_zarr(tmp_path / "a.zarr", decode_coords="all") as copy,
        rioxarray.open_rasterio(path) as own,
    ):
        assert (copy.data.rio.crs, list(copy.x), list(copy.y)) == (
            own.rio.crs,
            list(own.x[2:]),
            list(own.y),
        )


def test_a_file_without_a_place_does_not_take_that_of_the_others(mount, tmp_path):
    import tifffile

    write_days(tmp_path / "days", 30)
    tifffile.imwrite(path := tmp_path / "days/rain.2020.02.27.tif", noise((40, 50)))
    pattern = tmp_path / "days/rain.{time:%Y.%m.%d}.tif"
    assert_unreadable(mount(pattern), "data", path.name, where=7)
    path.with_suffix(".tfw").write_text("1\n0\n0\n-1\n100.5\n49.5\n")
    assert ".tfw beside it gives its place" in refusal(path)
