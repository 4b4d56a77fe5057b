"""However a store marks its gaps, the tools skip exactly those cells."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest

from support import judges
from support.mounts import NETCDF, zarrfs
from support.readers import assert_same, attributes, read
from support.stores import write
from support.tools import run

DIMS = ["time", "lat", "lon"]


def with_axes(store, values, about=None, **changes):
    """Each step of `v` has these four values."""
    units = {"time": "days since 2020-01-01", "lat": "degrees_north", "lon": "degrees_east"}
    for name in DIMS:
        store.array(
            name,
            np.arange(2.0),
            dims=name,
            attributes={"units": units[name], "calendar": "standard"},
        )
    return store.array("v", np.stack([values.reshape(2, 2)] * 2), None, DIMS, about, **changes)


def assert_means(mounted, expected, folder, for_nco=""):
    for view in NETCDF:
        for judge in [judges.by_python, judges.by_cdo, judges.by_gdal, judges.by_nco]:
            path = mounted / ((for_nco if judge is judges.by_nco else "") + view)
            assert list(judge(path, DIMS, folder)["means"]) == pytest.approx([expected] * 2), (
                judge,
                view,
            )


@pytest.mark.parametrize(
    ("values", "dtype", "about", "fill"),
    [
        ([8, 12, -9999, np.nan], "f4", {"missing_value": -9999.0}, "NaN"),
        ([800, 1200, -999900, 1000], "i4", {"missing_value": -999900, "scale_factor": 0.01}, None),
        ([8, 12, -1, -2], "i2", {"_FillValue": -1, "missing_value": -2}, None),
        ([10, 1e20, -1, np.nan], "f8", {"missing_value": [1e20, -1]}, "NaN"),
    ],
    ids=["missing_value beside NaN", "only missing_value", "both", "several"],
)
def test_all_marks_become_one_fill(store, mount, tmp_path, values, dtype, about, fill):
    mounted = mount(with_axes(store, np.array(values, dtype), about, fill_value=fill))
    assert_means(mounted, 10, tmp_path)
    assert "_FillValue" in mounted.notes()
    assert_same(read(mounted / "as-stored/yes/maps.nc", "v")[0].ravel(), np.array(values, dtype))


def test_bare_nan_is_a_gap_and_the_notes_name_the_folder_for_nco(store, mount, tmp_path):
    mounted = mount(with_axes(store, np.array([8, 12, 10, np.nan], "f4")))
    assert (
        "v: gaps are NaN, which NCO cannot skip; for NCO, read the files in nan-fill/1e20/"
        in mounted.notes()
    )
    assert_means(mounted, 10, tmp_path, for_nco="nan-fill/1e20/")
    run("ncra", mounted / "nan-fill/1e20/maps.nc", tmp_path / "mean.nc")
    assert read(str(tmp_path / "mean.nc"), "v")[0, 0, 0] == 8


@pytest.mark.parametrize("about", [{}, {"_FillValue": 0}, {"missing_value": 0}])
def test_a_zero_on_an_axis_is_no_gap(store, mount, tmp_path, about):
    for name, values in {"time": [0.0, 60], "lat": [-10.0, 0, 10]}.items():
        store.array(name, np.array(values), dims=name, attributes=about, fill_value=0)
    mounted = mount(store.array("v", np.ones((2, 3)), dims="time lat"))
    run("ncra", mounted / "maps.nc", tmp_path / "mean.nc")
    with netCDF4.Dataset(tmp_path / "mean.nc") as file:
        assert (file["time"][:].tolist(), file["lat"][:].tolist()) == ([30], [-10, 0, 10])
    assert read(mounted / "sel/lat=0/maps.nc", "lat") == 0


@pytest.mark.parametrize(
    ("dtype", "absent"), [("f2", np.nan), ("f4", np.nan), ("f8", np.nan), ("i2", 0)]
)
def test_absent_chunks_under_a_null_fill(store, mount, dtype, absent):
    def is_zero(cell):
        return not cell.any()

    store.array("v", np.array([1, 0], dtype), [1], "x", absent=is_zero, fill_value=None)
    mounted = mount(
        store.array("x", np.array([-1.0, 0]), [1], "x", absent=is_zero, fill_value=None)
    )
    for view in NETCDF:
        assert_same(read(mounted / view, "v"), [1, absent])
        assert_same(read(mounted / view, "x"), [-1, 0])
        for folder in ["as-stored", "fill-is-data"]:
            assert_same(read(mounted / f"{folder}/yes/{view}", "v"), [1, 0])
    assert (
        f"v: the fill_value is null, so an absent chunk reads as {absent}".lower()
        in mounted.notes().lower()
    )


@pytest.mark.parametrize(
    ("values", "dtype", "about", "mean"),
    [
        ([0, 5000, 10000, 10001], "i2", {"scale_factor": 0.01, "valid_range": [0.0, 100.0]}, 50),
        ([0, 5000, 5000, 10000], "i2", {"scale_factor": 0.01, "valid_range": ["0.0", "100.0"]}, 50),
        ([0, 50, 100, 101], "i2", {"scale_factor": 0.01, "valid_range": [0, 100]}, 0.5),
        ([-3, 0, 3, 4], "i1", {"scale_factor": -0.35, "add_offset": 1, "valid_min": 0.0}, 1),
        ([-1, 1, 0, 0], "i2", {"add_offset": 1e5, "valid_range": [-32767.0, 32767.0]}, 1e5),
        ([99000, 101000] * 2, "f4", {"valid_min": -32767, "valid_max": 32767}, 100000),
        ([-5, 1] * 2, "f8", {"valid_range": [0, 65535]}, -2),
        ([0, 100, -1, 101], "f4", {"valid_range": [0, 100]}, 50),
        ([1, 3, 0, 4], "u1", {"valid_range": [0.5, 3.5]}, 2),
        ([-4, 2] * 2, "i1", {"valid_range": [0, 255]}, -1),
        ([1, 3] * 2, "i2", {"valid_range": [9, 0]}, 2),
    ],
)
def test_a_valid_range_drops_no_good_value(store, mount, tmp_path, values, dtype, about, mean):
    mounted = mount(with_axes(store, np.array(values, dtype), about))
    for judge in [judges.by_python, judges.by_cdo, judges.by_gdal]:
        assert judge(mounted / "maps.nc", DIMS, tmp_path)["means"][0] == pytest.approx(mean), judge
    assert judges.by_nco(mounted / "nan-fill/1e20/classic.nc", DIMS, tmp_path)["means"][
        0
    ] == pytest.approx(mean)
    assert_same(read(mounted / "maps.nc", "v")[0].ravel(), values)


def test_unsigned_values_in_a_signed_type(store, mount, tmp_path):
    about = {"_Unsigned": "true", "_FillValue": -1, "valid_range": [0, -6]}
    mounted = mount(
        with_axes(store, np.array([30000, 50000, 65535, 40000], "u2").view("i2"), about)
    )
    assert_means(mounted, 40000, tmp_path)


def test_the_zarr_views_keep_the_marks_of_the_store(v2, mount):
    values = np.array([8, 12, -9999, np.nan], "f4")
    mounted = mount(with_axes(v2, values, {"missing_value": -9999, "valid_min": -32767}))
    assert_same(read(mounted / "maps.zarr", "v")[0].ravel(), values)
    assert '"valid_min":-32767' in Path(mounted / "maps.zarr/v/.zattrs").read_text()


def test_more_marks_than_the_limit_are_warned_of(store, mount):
    mounted = mount(
        store.array(
            "v",
            np.arange(50, dtype="i2"),
            dims="x",
            attributes={"missing_value": list(range(1, 41))},
        )
    )
    assert "v: of its missing values, only the first 32 are masked" in mounted.log()


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (rb"F\udcc3\udc85R", "FÅR"),
        (rb"\udcb0C \ud83d \udc00 \ude00\ud83d", "\ufffdC \ufffd \ufffd \ufffd\ufffd"),
        (b"\xb0C \xed\xb3\x83\xed\xb2\x85", "\ufffdC Å"),
        (rb"\ud83d\ude00 \\udcc3 \udcc3\udc85", "\U0001f600 \\udcc3 Å"),
    ],
)
def test_text_that_is_not_unicode_does_not_fail_the_mount(store, mount, written, shown):
    store.array("v", np.arange(2), dims="x", attributes={"place": "@", "@": ["@", "b"]})
    for path in store.consolidate().path.rglob("*"):
        if path.name in (".zattrs", ".zmetadata", "zarr.json"):
            path.write_bytes(path.read_bytes().replace(b"@", written))
    mounted = mount(store)
    found = attributes(mounted / "maps.nc", "v")
    assert (found["place"], found[shown]) == (shown, [shown, "b"])
    assert 'v: attribute "place" was not Unicode' in mounted.notes()


@pytest.mark.parametrize(
    ("listed", "beside", "cause"),
    [
        ({"v/.zchunkstore": {"v/0": {"offset": 0, "size": 16}}}, {}, "kept in other files"),
        ({"v/0": ["data.nc", 0, 16]}, {}, "kept in other files"),
        ({"v/.zattrs": {"_EXTERNAL_ARRAY_LINK": {"url": "data.h5"}}}, {}, "kept in another file"),
        ({"\udcff/.zgroup": {"zarr_format": 2}}, {}, "is not UTF-8"),
    ],
)
def test_chunks_that_are_kept_elsewhere_do_not_read_as_fill(tmp_path, listed, beside, cause):
    array = {"zarr_format": 2, "shape": [2], "chunks": [2], "dtype": "<i8", "fill_value": None}
    documents = {".zgroup": {"zarr_format": 2}, "v/.zarray": array}
    write(tmp_path / "set/.zmetadata", {"metadata": documents | listed} | beside)
    refused = zarrfs("info", tmp_path / "set")
    assert (refused.returncode, cause in refused.stderr) == (1, True), refused.stderr


def test_the_zeros_that_gdal_leaves_out_are_no_gaps(v2, mount):
    v2.array("v", ((2, 2), "f4"), dims="y x", attributes={"_CRS": {"url": "EPSG:4326"}})
    assert_same(read(mount(v2) / "maps.nc", "v"), np.zeros((2, 2)))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_netcdfs_default_fill_stays_a_gap(store, mount, dtype):
    values = np.array([10, netCDF4.default_fillvals[dtype]], dtype)
    with netCDF4.Dataset(mount(store.array("v", values, dims="x")) / "maps.nc") as file:
        assert file["v"][:].tolist() == [10, None]
