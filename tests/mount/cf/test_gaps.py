"""However a store marks its gaps, the tools skip exactly those cells."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest

from support.means import assert_means, with_axes
from support.mounts import NETCDF, zarrfs
from support.readers import DEFAULT_FILL, assert_same, attributes, read
from support.stores import write
from support.tools import run

CRS = {"_CRS": {"url": "EPSG:4326"}}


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


@pytest.mark.parametrize(("dtype", "fill"), [("f4", None), ("f8", "NaN"), ("f2", "NaN")])
def test_nan_is_shown_as_a_fill_that_nco_skips(store, mount, tmp_path, dtype, fill):
    values = np.array([[8, 12], [np.nan, np.nan], [10, np.nan]], dtype)
    mounted = mount(store.array("v", values, dims="time x", fill_value=fill))
    run("ncra", mounted / "maps.nc", tmp_path / "mean.nc")
    assert read(str(tmp_path / "mean.nc"), "v").tolist() == [[9, 12]]
    assert attributes(mounted / "maps.nc", "v")["_FillValue"] == DEFAULT_FILL
    with netCDF4.Dataset(mounted / "nan-fill/nan/maps.nc") as file:
        file.set_auto_mask(False)
        assert np.isnan(file["v"]._FillValue)
        assert_same(file["v"][:], values)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "u1"])
@pytest.mark.parametrize("chunks", [(2, 300), (3, 130), (5, 3)], ids=str)
def test_gaps_are_masked_in_long_rows_and_short_ones(v3, mount, dtype, chunks):
    values = np.random.default_rng(0).integers(12, size=(5, 300)).astype(dtype)
    values[3:] = 9
    about = {"missing_value": [7, 3], "valid_range": [1, 8]}
    v3.array("v", values, chunks, "y x", about, lambda cell: (cell == 9).all(), fill_value=9)
    expected = np.where(np.isin(values, [1, 2, 4, 5, 6, 8]), values, 7)
    mounted = mount(v3)
    for view in [*NETCDF, "chunks/y=2,x=200/data.nc"]:
        assert_same(read(mounted / view, "v"), expected, view)
    assert_same(read(mounted / "isel/x=0..299..2/maps.nc", "v"), expected[:, ::2])


@pytest.mark.parametrize("about", [{}, {"_FillValue": 0}, {"missing_value": 0}])
def test_a_zero_on_an_axis_is_no_gap(store, mount, tmp_path, about):
    for name, values in {"time": [0.0, 60], "lat": [-10.0, 0, 10]}.items():
        store.array(name, np.array(values), dims=name, attributes=about, fill_value=0)
    mounted = mount(store.array("v", np.ones((2, 3)), dims="time lat"))
    run("ncra", mounted / "maps.nc", tmp_path / "mean.nc")
    with netCDF4.Dataset(tmp_path / "mean.nc") as file:
        assert (file["time"][:].tolist(), file["lat"][:].tolist()) == ([30], [-10, 0, 10])
    assert read(mounted / "sel/lat=0/maps.nc", "lat") == 0


def is_zero(cell):
    return not cell.any()


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i2"])
def test_absent_chunks_under_a_null_fill(store, mount, dtype):
    absent = np.nan if store.format == 3 and dtype != "i2" else 0
    store.array("v", np.array([1, 0], dtype), [1], "x", absent=is_zero, fill_value=None)
    mounted = mount(
        store.array("x", np.array([-1.0, 0]), [1], "x", absent=is_zero, fill_value=None)
    )
    for view in NETCDF:
        assert_same(read(mounted / view, "v"), [1, absent])
        assert_same(read(mounted / view, "x"), [-1, 0])


@pytest.mark.parametrize("fill", [None, 0])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_dry_days_count_in_a_mean(store, mount, tmp_path, dtype, fill):
    fill = fill if store.format == 2 else 0
    rain = np.array([0, 0, 0, 8], dtype)
    mounted = mount(with_axes(store, rain, chunks=(1, 1, 2), absent=is_zero, fill_value=fill))
    assert_means(mounted, 2, tmp_path)
    assert ("fill-is-data/no" in mounted.log()) == (store.format == 2 and fill == 0)


@pytest.mark.parametrize(
    ("dtype", "about"),
    [("i2", {}), ("f4", {"scale_factor": 1.0001}), ("f4", CRS), ("f4", {"AREA_OR_POINT": "Area"})],
    ids=["integers", "packed", "by GDAL", "by rioxarray"],
)
def test_a_v2_fill_of_zero_is_a_gap_where_writers_mean_it(v2, mount, dtype, about):
    mounted = mount(with_axes(v2, np.array([0, 0, 0, 8], dtype), about, fill_value=0))
    assert attributes(mounted / "maps.nc", "v")["_FillValue"] == 0
    assert attributes(mounted / "fill-is-data/yes/maps.nc", "v").get("_FillValue") != 0
    assert ("fill-is-data/yes" in mounted.log()) == ("_CRS" not in about)


@pytest.mark.parametrize(
    ("changes", "mean", "warning"),
    [
        ({"fill_value": 0}, 8, "0 is taken for a gap, as in GDAL"),
        ({"fill_value": 0, "storage_transformers": []}, 2, "0 is taken for data"),
        ({"fill_value": None}, 2, ""),
    ],
    ids=["GDAL's nodata", "a copy by xarray", "no nodata"],
)
@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_zeros_in_a_v3_raster_of_gdals(v3, mount, tmp_path, dtype, changes, mean, warning):
    mounted = mount(with_axes(v3, np.array([0, 0, 0, 8], dtype), CRS, **changes))
    assert_means(mounted, mean, tmp_path, ["maps.nc"])
    assert warning in mounted.log() if warning else "fill_value" not in mounted.log()


@pytest.mark.parametrize("about", [CRS, {}])
def test_a_warning_tells_of_the_zeros_that_gdal_loses_in_v3(v3, mount, about):
    mounted = mount(with_axes(v3, np.ones(4, "f4"), about, fill_value="NaN"))
    assert ("left out chunks of zeros" in mounted.log()) == bool(about)


@pytest.mark.parametrize("about", [{}, {"scale_factor": 0.5}])
def test_a_saturated_pixel_is_no_gap(v3, mount, tmp_path, about):
    mounted = mount(with_axes(v3, np.array([65535, 1, 0, 0], "u2"), about, fill_value=0))
    assert_means(mounted, 16384 * about.get("scale_factor", 1), tmp_path, ["maps.nc", "native.nc"])
    assert read(mounted / "as-stored/yes/maps.nc", "v").dtype == "u2"


@pytest.mark.parametrize(
    ("values", "dtype", "about", "mean"),
    [
        ([0, 200, 206, 212], "u2", {"_FillValue": 0, "add_offset": -100}, 3),
        ([0, 200, 206, 212], "i4", {"_FillValue": 0, "add_offset": -100}, 3),
        ([0, 200, 206, 212], "f4", {"_FillValue": 0, "add_offset": -100}, 3),
        ([20, 40, 46, 52], "i2", {"_FillValue": 20, "add_offset": 1e5}, 100023),
        ([255, 10, 16, 22], "u1", {"_FillValue": 255, "add_offset": 250}, 258),
        ([50, -6, 0, 6], "i1", {"valid_range": [-60, 19], "add_offset": 130}, 130),
    ],
)
def test_a_value_that_unpacks_to_the_mark_is_no_gap(
    v3, mount, tmp_path, values, dtype, about, mean
):
    mounted = mount(with_axes(v3, np.array(values, dtype), about | {"scale_factor": 0.5}))
    assert_means(mounted, mean, tmp_path, ["maps.nc", "classic.nc"])


@pytest.mark.parametrize("options", [["--fill-is-data=no"], ["-o", "fill-is-data=no"], []])
def test_a_user_can_say_that_the_fill_marks_gaps(store, mount, options):
    mounted = mount(with_axes(store, np.array([0, 0, 0, 8], "f4"), fill_value=0), *options)
    path = mounted / ("maps.nc" if options else "fill-is-data/no/maps.nc")
    assert attributes(path, "v")["_FillValue"] == 0


def test_a_catalogue_can_say_so_too(v2, mount, tmp_path):
    with_axes(v2, np.array([0, 0, 0, 8], "f4"), fill_value=0)
    (tmp_path / "site.ini").write_text(f"[rain]\nstore = {v2}\nfill-is-data = no\n")
    mounted = mount(tmp_path / "site.ini", "--catalog")
    assert attributes(mounted / "rain/maps.nc", "v")["_FillValue"] == 0


@pytest.mark.parametrize(
    ("dtype", "fill", "about", "is_gap"),
    [
        ("f4", -9999, {}, True),
        ("f8", 1e20, {}, True),
        ("i2", -32768, {}, True),
        ("i2", 42, {"_CRS": {"url": "EPSG:4326"}}, True),
        ("f4", -1, {"proj:code": "EPSG:4326"}, True),
        ("i2", 42, {}, False),
        ("f4", 1, {}, False),
    ],
)
def test_a_v3_fill_that_was_chosen_as_nodata_is_a_gap(
    v3, mount, tmp_path, dtype, fill, about, is_gap
):
    mounted = mount(with_axes(v3, np.array([fill, 100, 200, 300], dtype), about, fill_value=fill))
    assert_means(mounted, 200 if is_gap else (fill + 600) / 4, tmp_path, ["maps.nc"])
    assert (f"the fill_value {fill} is taken for data" in mounted.log()) != is_gap


@pytest.mark.parametrize("about", [{"nodata": -7}, {"nodatavals": [-7]}, {"GDAL_NODATA": "-7"}])
def test_nodata_in_an_attribute_is_a_gap(store, mount, tmp_path, about):
    mounted = mount(with_axes(store, np.array([-7, 1, 2, 3], "i2"), about))
    assert_means(mounted, 2, tmp_path, ["maps.nc"])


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


def test_more_marks_than_the_limit_leave_the_variable_out(store, mount):
    mounted = mount(
        store.array(
            "v",
            np.arange(50, dtype="i2"),
            dims="x",
            attributes={"missing_value": list(range(1, 41))},
        )
    )
    assert "v: left out of netCDF: past the limit of 32 marks" in mounted.log()
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        assert "v" not in file.variables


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
