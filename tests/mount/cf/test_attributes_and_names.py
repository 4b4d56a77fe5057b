"""Attributes, names, masks and dimensions, as docs/mapping.md states them."""

import base64
import json
import struct

import h5netcdf
import netCDF4
import numpy as np
import pytest
import xarray as xr

from support.mounts import NETCDF, NETCDF4, zarrfs
from support.readers import DEFAULT_FILL, assert_same, attributes, read
from support.stores import noise
from support.tools import needs_zarr3, run, run_java

VALUES = np.array([0, 1, 1e20], "f4")


def as_base64(number):
    return base64.b64encode(struct.pack("<d", number)).decode()


def typed(mounted, name="a", view="data.nc"):
    found = attributes(mounted / view, name)
    return {
        key: (np.asarray(value).dtype.str[1:], np.asarray(value).tolist())
        for key, value in found.items()
    }


def dimensions(path):
    with netCDF4.Dataset(path) as file:
        return {name: variable.dimensions for name, variable in file.variables.items()}


@pytest.mark.parametrize(
    ("format", "array", "options", "mask", "as_stored"),
    [
        ("v2", {"fill_value": 1e20}, [], 1e20, 1e20),
        ("v2", {"fill_value": 0}, ["--fill-is-data"], None, None),
        ("v2", {"fill_value": 0, "dims": None}, [], None, None),
        ("v2", {"fill_value": None}, [], None, None),
        ("v2", {"fill_value": 0, "attributes": {"_FillValue": 1e20}}, [], 1e20, 1e20),
        ("v3", {"fill_value": 1e20}, [], 1e20, None),
        ("v3", {"attributes": {"_FillValue": as_base64(1e20)}}, [], 1e20, 1e20),
        ("v3", {"attributes": {"_FillValue": 1e20}}, [], 1e20, 1e20),
    ],
)
def test_the_mask_follows_the_convention_of_the_format(
    request, mount, format, array, options, mask, as_stored
):
    store = request.getfixturevalue(format).array("a", VALUES, **{"dims": "x"} | array)
    mounted = mount(store, *options)
    for view in ["data.nc", "classic.nc"]:
        assert_same(attributes(mounted / view, "a")["_FillValue"], np.float32(mask or DEFAULT_FILL))
        assert typed(mounted, view=f"as-stored/yes/{view}").get("_FillValue") == (
            as_stored and ("f4", float(np.float32(as_stored)))
        )


@needs_zarr3
@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.parametrize("format", ["2", "3"])
def test_zarr_format_translates_the_mask(store, mount, dtype, masked, format):
    mask = {"_FillValue": as_base64(1) if dtype == "f4" else 1} if masked else {}
    options = {"fill_value": 1 if masked else None} if store.format == 2 else {"attributes": mask}
    mounted = mount(
        store.array("a", np.arange(3, dtype=dtype), dims="x", **options), "--zarr-format", format
    )
    shown = xr.open_zarr(mounted / "data.zarr", zarr_format=int(format), consolidated=True)
    xr.testing.assert_identical(shown, xr.open_zarr(store.path, consolidated=False))
    assert shown.a.isnull().values.tolist() == [False, masked, False]


def test_attributes_that_must_match_the_variable_do_even_as_stored(v2, mount):
    stated = {"missing_value": -9.0, "valid_range": [0, 9], "flag_masks": [1, 2], "valid_max": 0.5}
    packing = {"scale_factor": 1, "add_offset": "2.5"}
    v2.array("a", noise(3, "i2"), attributes=stated | packing).array("b", VALUES, attributes=stated)
    mounted = mount(
        v2.array("c", noise(3, "i1"), attributes={"_Unsigned": "true", "_FillValue": 255}),
        "--as-stored",
    )
    assert typed(mounted) == {
        "missing_value": ("i2", -9),
        "valid_range": ("i2", [0, 9]),
        "flag_masks": ("i2", [1, 2]),
        "valid_max": ("f8", 0.5),
        "scale_factor": ("f8", 1),
        "add_offset": ("f8", 2.5),
    }
    assert {dtype for dtype, _ in typed(mounted, "b").values()} == {"f4"}
    assert typed(mounted, "c")["_FillValue"] == ("i1", -1)


def test_every_kind_of_json_value_is_kept(store, mount):
    native = {"int": 1, "wide": -(2**63), "unsigned": 2**64 - 1, "real": 1.0, "mixed": [1, 2.5]}
    native |= {
        "infinite": np.inf,
        "flag": True,
        "words": ["a", "", "é"],
        "text": "NaN",
        "empty": "",
    }
    other = {
        "object": {"a": [1, None]},
        "null": None,
        "none": [],
        "ragged": [1, "a"],
        "vast": 2**70 + 1,
    }
    shown = typed(mount(store.array("a", VALUES, attributes=native | other)))
    assert {key: shown[key][1] for key in native} == native
    assert [shown[key][0] for key in list(native)[:7]] == ["i4", "i8", "u8", "f8", "f8", "f8", "i1"]
    assert {key: json.loads(shown[key][1]) for key in other} == other


@pytest.fixture
def large_attributes(v2, mount):
    large = {"text": "é" * 150_000, "numbers": list(range(20_000)), "words": ["w"] * 5000}
    large |= {f"small{n}": n for n in range(40)}
    return large, mount(v2.group("", large).array("a", VALUES, dims="x", attributes=large))


def test_very_large_attributes(large_attributes):
    large, mounted = large_attributes
    for owner in [None, "a"]:
        shown = typed(mounted, owner)
        assert {key: shown[key][1] for key in large} == large
    with h5netcdf.File(mounted / "data.nc") as file:
        assert file["a"].attrs["numbers"].tolist() == large["numbers"]
    assert attributes(mounted / "classic.nc")["text"] == large["text"]


def test_very_large_attributes_in_netcdf_java(large_attributes):
    assert "19998, 19999;" in run_java("ucar.nc2.NCdumpW", large_attributes[1] / "data.nc")


def test_only_illegal_names_change_and_references_follow(v2, mount, tmp_path):
    names = {"-lat": "_lat_2", "_lat": "_lat", "2m t:x": "2m t:x", "e\u0301 ": "é_"}
    for name in names:
        v2.array(name, VALUES, dims=["-lat"])
    odd = {
        "a/b": 1,
        "NAME": 2,
        "CLASS": 3,
        "_NCProperties": "x",
        "n" * 300: 4,
        "coordinates": "_lat -lat",
    }
    mounted = mount(v2.array("a", VALUES, dims=["-lat"], attributes=odd))
    for view in ["data.nc", "classic.nc"]:
        run("nccopy", "-4", mounted / view, tmp_path / "copy.nc")
        assert dimensions(tmp_path / "copy.nc") == dict.fromkeys(
            ["a", *names.values()], ("_lat_2",)
        )
        shown = attributes(tmp_path / "copy.nc", "a")
        assert [key[:6] for key in shown] == [
            "a_b",
            "NAME_",
            "CLASS_",
            "nnnnnn",
            "coordi",
            "_FillV",
        ]
        assert shown["coordinates"] == "_lat _lat_2"
    assert '-lat: is called "_lat_2" in netCDF' in mounted.notes()


def test_missing_repeated_and_conflicting_dimensions(v3, mount):
    v3.array("bare", noise((3, 3, 4))).array("half", noise((3, 5)), dims=[None, "x"])
    v3.array("early", noise(7), dims="x").array("x", noise(5), dims="x")
    mounted = mount(
        v3.array("square", noise((5, 5)), dims="x x").array("y", noise((5, 2)), dims="x y")
    )
    for view in NETCDF:
        assert dimensions(mounted / view) == {
            "bare": ("dim_3", "dim_3_2", "dim_4"),
            "early": ("x_7",),
            "half": ("dim_3", "x"),
            "square": ("x", "x"),
            "x": ("x",),
            "y": ("y", "x") if view == "maps.nc" else ("x", "y"),
        }
        values = read(mounted / view, "y")
        assert_same(values.T if view == "maps.nc" else values, noise((5, 2)))
    assert "has the lengths 5 and 7" in mounted.log()


def test_groups_share_a_dimension_only_where_it_is_the_same(store, mount):
    store.array("x", noise(4), dims="x").group("same").group("other", {"level": 1}).group(
        "other/empty"
    )
    store.array("same/a", noise(4), dims="x").array("other/a", noise(2), dims="x")
    mounted = mount(store)
    with netCDF4.Dataset(mounted / "data.nc") as file:
        assert [list(file[name].dimensions) for name in ["same", "other"]] == [[], ["x"]]
        assert (file["other"].level, list(file["other"].groups)) == (1, ["empty"])
        assert_same(file["other/a"][:], noise(2))
    assert "/same/: left out of classic.nc" in mounted.notes()


def test_nczarr_annotations_give_names_types_and_scalars(v2, mount):
    types = {"_nczarr_attr": {"types": {"gain": "<f4", "scale_factor": "<f4", "n": "<i2"}}}
    v2.array("a", VALUES, attributes={"gain": "NaN", "scale_factor": 0.1, "n": 1} | types)
    v2.array("b", VALUES, _NCZARR_ARRAY={"dimrefs": ["/g/x"]}).array(
        "c", VALUES[1:2], dims="_scalar_"
    )
    mounted = mount(v2)
    assert {key: dtype for key, (dtype, _) in typed(mounted).items()} == {
        "gain": "f4",
        "scale_factor": "f4",
        "n": "i2",
        "_FillValue": "f4",
    }
    for view in NETCDF:
        assert [dimensions(mounted / view)[name] for name in "bc"] == [("x",), ()]
        assert read(mounted / view, "c") == 1


@pytest.mark.parametrize(
    ("shape", "dims", "options", "expected"),
    [
        ((9, 4, 5), "t y x", [], ["data.nc", "maps.nc", "native.nc"]),
        ((90, 1000, 1000), "t y x", [], ["maps.nc"]),
        ((4, 9, 5), "y t x", [], ["maps.nc"]),
        ((4, 9, 5), "y t x", ["--order", "y,t,x"], []),
        ((9, 4, 5), "t y x", ["--unlimited", "none"], []),
        ((9, 4, 5), "t y x", ["--unlimited", "t"], NETCDF),
    ],
)
def test_time_is_unlimited_where_that_is_harmless(v2, mount, shape, dims, options, expected):
    length = shape[dims.split().index("t")]
    v2.array("t", np.arange(length), dims="t", attributes={"units": "days since 2000-01-01"})
    mounted = mount(v2.array("a", (shape, "f4"), (shape[0], 4, 5), dims), *options)
    assert [
        view for view in NETCDF if "UNLIMITED" in run("ncdump", "-h", mounted / view)
    ] == expected


@pytest.mark.parametrize("fill", ["NaN", None, -1])
def test_nan_fill_lets_nco_skip_nan(v2, mount, tmp_path, fill):
    v2.array("a", np.array([1, np.nan, 3], "f4"), dims="time", fill_value=fill)
    mounted = mount(v2, "--nan-fill", "-9999")
    for view in NETCDF:
        run("ncwa", "-O", mounted / view, tmp_path / "mean.nc")
        assert read(str(tmp_path / "mean.nc"), "a") == 2
    assert np.isnan(read(mounted / "data.zarr", "a")[1])


def test_time_unit_lets_cdo_read_nanoseconds_or_is_refused(v2, mount, tmp_path):
    times = (np.array([0, 90]) + 1_600_000_020) * 10**9
    about = {"units": "nanoseconds since 1970-01-01", "bounds": "edges"}
    v2.array("time", times, dims="time", attributes=about).array("a", noise((2, 3)), dims="time x")
    v2.array("edges", np.stack([times, times + 10**9], 1), dims="time side")
    assert_same(read(mount(v2, "--as-stored") / "maps.nc", "time"), times)
    mounted = mount(v2, "--time-unit", "s")
    for view in NETCDF:
        stamps = run("cdo", "-s", "showtimestamp", mounted / view).split()
        assert stamps == ["2020-09-13T12:27:00", "2020-09-13T12:28:30"]
    assert_same(read(mounted / NETCDF4[0], "edges")[:, 1], times // 10**9 + 1)
    refused = zarrfs(v2, tmp_path, "--time-unit", "minutes")
    assert (refused.returncode, "cannot be shown exactly" in refused.stderr) == (1, True)


@pytest.mark.parametrize(("gap", "about"), [(-1000, {"missing_value": -1000}), (-(2**63), {})])
def test_time_unit_keeps_a_missing_time_missing(v3, mount, gap, about):
    about = about | {"units": "milliseconds since 2000-01-01", "add_offset": 0}
    v3.array("time", np.array([3000, gap]), dims="time", attributes=about)
    mounted = mount(v3, "--time-unit", "seconds")
    assert_same(read(mounted / "data.nc", "time"), [3, np.nan])
    assert read(mounted / "as-stored/yes/data.nc", "time").tolist() == [3000, gap]


def test_time_unit_counts_the_offset_of_a_time(v3, mount, tmp_path):
    about = {"units": "milliseconds since 2000-01-01", "add_offset": 500}
    v3.array("time", np.array([3000]), dims="time", attributes=about)
    assert "cannot be shown exactly" in zarrfs(v3, tmp_path, "--time-unit", "seconds").stderr
    v3.array("time", np.array([3500]), dims="time", attributes=about)
    assert_same(read(mount(v3, "--time-unit", "seconds") / "maps.nc", "time"), [4])


def test_nan_fill_never_masks_a_true_value(v3, mount):
    v3.array("a", np.array([0, np.nan], "f4")).array("b", np.array([1, np.nan, 2], "f4"), dims="x")
    mounted = mount(v3, "--nan-fill", "0", "--chunks", "x=2")
    assert_same(read(mounted / "data.nc", "b"), [1, 0, 2])
    with pytest.raises(RuntimeError):
        read(mounted / "data.nc", "a")
    assert "choose another --nan-fill" in mounted.log()


def test_contradictions_in_the_metadata_are_warned_of(v2, mount):
    v2.array("a", VALUES, dims="x", fill_value=0, attributes={"_FillValue": 1})
    log = mount(v2.array("b", VALUES, dims="x y")).log()
    assert "a: netCDF masks the _FillValue 1, where xarray masks the fill_value 0" in log
    assert "b: _ARRAY_DIMENSIONS does not match" in log
