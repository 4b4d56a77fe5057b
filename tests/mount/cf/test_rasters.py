"""Rasters lie where their store says, for GDAL and CDO, whole or cut."""

import json
import os
from pathlib import Path

import netCDF4
import numpy as np
import pytest

from support import judges
from support.draws import UTM33
from support.mounts import NETCDF
from support.readers import assert_same, attributes, read
from support.tools import run

VALUES = np.arange(1, 13, dtype="u2").reshape(3, 4)
AFFINE = [10, 0, 600000, 0, -10, 5300040]
PLACED = {"proj:code": "EPSG:32632", "spatial:transform": AFFINE}


def first_cell(path, name="v"):
    return judges.gdal_cells(path, name)[0].tolist(), judges.epsg_of(judges.gdalinfo(path, name))


def test_a_raster_as_gdal_writes_it(mount, tmp_path):
    (tmp_path / "grid.asc").write_text(
        "ncols 3\nnrows 2\nxllcorner 500000\nyllcorner 4000000\ncellsize 30\n1 2 3\n4 5 6\n"
    )
    run(
        "gdal_translate",
        "-of",
        "Zarr",
        "-a_srs",
        "EPSG:32633",
        tmp_path / "grid.asc",
        tmp_path / "v.zarr",
    )
    mounted = mount(tmp_path / "v.zarr")
    for view in NETCDF:
        assert first_cell(mounted / view) == ([500015, 4000045, 1], 32633)


@pytest.mark.parametrize("dims", ["y x", "row column", None])
@pytest.mark.parametrize(
    "about",
    [
        {"proj:epsg": 32632, "proj:transform": [*AFFINE, 0, 0, 1]},
        {"proj:code": "epsg:32632", "spatial:bbox": [600000, 5300010, 600040, 5300040]},
        PLACED
        | {"spatial:transform": [10, 0, 600005, 0, -10, 5300035], "spatial:registration": "node"},
    ],
    ids=["STAC", "box", "nodes"],
)
def test_a_transform_becomes_axes_and_follows_a_cut(store, mount, about, dims):
    mounted = mount(store.array("v", VALUES, dims=dims, attributes=about))
    y, x = dims.split() if dims else ("dim_3", "dim_4")
    for view in ["maps.nc", "classic.nc"]:
        assert first_cell(mounted / view) == ([600005, 5300035, 1], 32632)
    for folder in [f"isel/{y}=1..,{x}=2..", f"vars/v/sel/{x}=600020..,{y}=..5300030"]:
        assert first_cell(mounted / f"{folder}/data.nc") == ([600025, 5300025, 7], 32632)
    assert read(mounted / f"isel/{x}=1/data.nc", x) == 600015


@pytest.mark.parametrize("code", [32632, 3035, 3413, 3857, 5070, 2263, 4326])
def test_cdo_finds_the_longitudes_and_latitudes(v3, mount, code):
    affine = [0.5, 0, 10, 0, -0.5, 50] if code == 4326 else [100, 0, 600000, 0, -100, 900000]
    mounted = mount(
        v3.array("v", VALUES, dims="y x", attributes={"proj:epsg": code, "proj:transform": affine})
    )
    centre = f"{affine[2] + affine[0] / 2} {affine[5] + affine[4] / 2}"
    expected = run(
        "gdaltransform", "-s_srs", f"EPSG:{code}", "-t_srs", "EPSG:4326", "-output_xy", input=centre
    )
    cells = run(
        "cdo",
        "-s",
        "outputtab,nohead,lon:12,lat:12,value",
        "-setgridtype,curvilinear",
        mounted / "maps.nc",
    )
    lon, lat, value = map(float, cells.split()[:3])
    assert [(lon + 180) % 360 - 180, lat, value] == pytest.approx(
        [*map(float, expected.split()), 1], abs=1e-3
    )


@pytest.mark.parametrize("code", [32733, 3035, 3413, 5041, 5070, 2154, 3395, 6933])
def test_the_cf_parameters_alone_give_the_same_projection(v3, mount, tmp_path, code):
    mounted = mount(
        v3.array("v", VALUES, dims="y x", attributes=PLACED | {"proj:code": f"EPSG:{code}"})
    )
    run(
        "ncatted",
        "-a",
        "crs_wkt,crs,d,,",
        "-a",
        "proj_params,crs,d,,",
        mounted / "maps.nc",
        tmp_path / "cf.nc",
    )
    corners = [
        judges.gdalinfo(path)["wgs84Extent"]["coordinates"][0][0]
        for path in [mounted / "maps.nc", tmp_path / "cf.nc"]
    ]
    assert corners[0] == pytest.approx(corners[1], abs=1e-4)


def test_the_levels_of_a_pyramid_inherit_and_move(v3, mount):
    levels = [
        {"asset": str(n), "spatial:transform": [10 << n, 0, 600000, 0, -10 << n, 5300040]}
        for n in range(2)
    ]
    v3.group("", PLACED | {"multiscales": {"layout": levels}, "spatial:dimensions": ["y", "x"]})
    for level in "01":
        v3.group(level).array(f"{level}/v", VALUES, dims="y x")
    mounted = mount(v3)
    assert first_cell(mounted / "group/0/classic.nc") == ([600005, 5300035, 1], 32632)
    assert first_cell(mounted / "isel/x=1../group/1/maps.nc") == ([600030, 5300030, 2], 32632)
    root = json.loads(Path(mounted / "isel/x=1../data.zarr/zarr.json").read_text())
    assert [
        level["spatial:transform"][2] for level in root["attributes"]["multiscales"]["layout"]
    ] == [600010, 600020]


def test_a_cut_leaves_no_transform_that_it_has_not_moved(v3, mount):
    spellings = {
        "rows": [AFFINE[:3], AFFINE[3:], [0, 0, 1]],
        "text": "10 0 600000 0 -10 5300040",
        "python": "Affine(10.0, 0.0, 6e+05,\n       0.0, -10.0, 5300040.0)",
        "printed": "| 10.00, 0.00, 600000.00|\n| 0.00,-10.00, 5300040.00|",
    }
    levels = [
        {"asset": "0", "spatial:transform": AFFINE},
        {"asset": "1/v", "spatial:transform": spellings["rows"]},
        {"asset": "2", "spatial:transform": AFFINE},
    ]
    v3.group("", {"multiscales": {"layout": levels}})
    for level, dims in [("0", "y x"), ("1", "y x"), ("2", "row column")]:
        v3.group(level).array(f"{level}/v", VALUES, dims=dims)
    for name, transform in (spellings | {"other": "log10(1 + x)"}).items():
        v3.array(name, VALUES, dims="y x", attributes={"transform": transform})
    mounted = mount(v3)

    def shown(view):
        def about(name):
            return json.loads((mounted.path / view / "data.zarr" / name).read_text())["attributes"]

        own = {name: about(f"{name}/zarr.json").get("transform") for name in [*spellings, "other"]}
        layout = about("zarr.json")["multiscales"]["layout"]
        return own, [level.get("spatial:transform") for level in layout]

    moved, left = [10, 0, 600010, 0, -10, 5300040], dict.fromkeys(spellings)
    left["other"] = "log10(1 + x)"
    assert shown("isel/x=1..") == (left | {"text": moved}, [moved, None, AFFINE])
    assert shown("as-stored/yes/isel/x=1..") == (left, [None, None, AFFINE])
    assert shown("as-stored/yes/isel/x=..1") == shown(".")


def test_a_zarr_view_gets_moved_attributes_and_no_new_arrays(v2, mount):
    about = PLACED | {"spatial:bbox": [600000, 5300010, 600040, 5300040], "spatial:shape": [3, 4]}
    mounted = mount(v2.group("", about).array("v", VALUES, dims="y x"))
    assert json.loads(
        Path(mounted / "isel/y=1..,x=1..2/data.zarr/.zattrs").read_text()
    ) == about | {
        "spatial:transform": [10, 0, 600010, 0, -10, 5300030],
        "spatial:bbox": [600010, 5300010, 600030, 5300030],
        "spatial:shape": [2, 2],
    }
    assert [name for name in os.listdir(mounted / "data.zarr") if name[0] != "."] == ["v"]
    assert json.loads(Path(mounted / "isel/x=1/data.zarr/v/.zattrs").read_text()) == {
        "_ARRAY_DIMENSIONS": ["y"]
    }
    with netCDF4.Dataset(mounted / "as-stored/yes/data.nc") as file:
        assert list(file.variables) == ["v"]


def test_stored_axes_win_over_a_stale_transform(store, mount):
    store.array("x", 700005 + 10 * np.arange(4), dims="x").array(
        "y", 5300035 - 10 * np.arange(3), dims="y"
    )
    mounted = mount(store.array("v", VALUES, dims="y x", attributes=PLACED))
    assert first_cell(mounted / "maps.nc") == ([700005, 5300035, 1], 32632)


@pytest.mark.parametrize(
    "other",
    [[10, 0, 700000, 0, -10, 5300040], [10, 2, 600000, 1, -10, 5300040]],
    ids=["shifted", "rotated"],
)
def test_rasters_that_disagree_share_no_axis(store, mount, other):
    store.array("v", VALUES, dims="y x", attributes=PLACED)
    mounted = mount(
        store.array("w", VALUES, dims="y x", attributes=PLACED | {"spatial:transform": other})
    )
    assert "w: has no axes in netCDF" in mounted.log()
    for name, (a, b, c, d, e, f) in {"v": AFFINE, "w": other}.items():
        assert judges.gdalinfo(mounted / "isel/x=1../maps.nc", name)["geoTransform"] == [
            c + a,
            a,
            b,
            f + d,
            d,
            e,
        ]


def test_each_piece_of_a_split_raster_has_its_own_corner(v2, mount):
    about = {"crs_wkt": UTM33, "GeoTransform": "980 10 0 30 0 -10"}
    v2.array("crs", np.zeros((), "i4"), dims=[], attributes=about)
    mounted = mount(v2.array("v", VALUES, dims="y x", attributes={"grid_mapping": "crs"}))
    assert attributes(mounted / "split/x=2/2-3.nc", "crs")["GeoTransform"] == "1000 10 0 30 0 -10"
    assert first_cell(mounted / "split/x=2/0-1.nc") == ([985, 25, 1], 32633)


@pytest.mark.parametrize(
    "code", ["EPSG:999999", "+init=/etc/passwd:1", "WGS 84", 7.5, {"type": "x"}]
)
def test_an_unknown_system_leaves_the_axes_and_a_warning(v3, mount, code):
    mounted = mount(v3.array("v", VALUES, dims="y x", attributes=PLACED | {"proj:code": code}))
    assert first_cell(mounted / "maps.nc") == ([600005, 5300035, 1], None)
    assert "v: has no coordinate reference system in netCDF" in mounted.log()


def test_arrays_that_are_no_rasters_inherit_nothing(v3, mount):
    v3.group("", PLACED).array("v", VALUES, dims="y x").array("table", VALUES, dims="time band")
    mounted = mount(v3.array("crs", np.arange(2), dims="n"))
    assert "grid_mapping" not in attributes(mounted / "maps.nc", "table")
    assert attributes(mounted / "maps.nc", "v")["grid_mapping"] == "crs_2"
    assert_same(read(mounted / "maps.nc", "crs"), [0, 1])


def test_a_subgroup_is_not_placed_by_its_parents_axes(v3, mount):
    v3.group("g")
    for name, east in {"a": 600000, "g/b": 700000, "g/c": 800000}.items():
        about = PLACED | {"spatial:transform": [10, 0, east, 0, -10, 5300040]}
        v3.array(name, VALUES, dims="y x", attributes=about)
    mounted = mount(v3)
    assert first_cell(mounted / "maps.nc", "a")[0] == [600005, 5300035, 1]
    assert first_cell(mounted / "group/g/maps.nc", "b")[0] == [700005, 5300035, 1]


def test_a_groups_system_is_not_put_on_axes_that_contradict_it(v3, mount):
    v3.group("plain", {"proj:code": "EPSG:32633"}).group("swath", {"proj:code": "EPSG:4326"})
    v3.array("plain/v", VALUES, dims="lat lon")
    v3.array("swath/v", VALUES, dims="y x", attributes={"coordinates": "lon"})
    v3.array("swath/lon", VALUES, dims="y x")
    for path, length in {"plain/lat": 3, "plain/lon": 4, "swath/y": 3, "swath/x": 4}.items():
        v3.array(path, np.arange(float(length)), dims=path.split("/")[1])
    mounted = mount(v3)
    for group in ["plain", "swath"]:
        assert "grid_mapping" not in attributes(mounted / "maps.nc", f"{group}/v")


def test_one_column_of_stored_axes_loses_a_transform_that_may_be_stale(v2, mount):
    about = {"crs_wkt": UTM33, "GeoTransform": "0 10 0 30 0 -10"}
    v2.array("crs", np.zeros((), "i4"), dims=[], attributes=about)
    v2.array("y", np.arange(5.0, 35, 10), dims="y").array("x", np.arange(505.0, 545, 10), dims="x")
    mounted = mount(v2.array("v", VALUES, dims="y x", attributes={"grid_mapping": "crs"}))
    assert "GeoTransform" not in attributes(mounted / "isel/x=2..2/maps.nc", "crs")


LATITUDES, LONGITUDES = np.array([0.0, 40, 80]), np.arange(4.0)


@pytest.mark.parametrize("names", ["lat lon", "latitude longitude"])
def test_cdo_weights_a_mean_though_latitude_has_no_units(store, mount, names):
    y, x = names.split()
    store.array(y, LATITUDES, dims=y).array(x, LONGITUDES, dims=x)
    mounted = mount(store.array("v", VALUES.astype("f4"), dims=names))
    weights = np.diff(np.sin(np.radians([-20, 20, 60, 90])))
    mean = float(run("cdo", "-s", "outputf,%g", "-fldmean", mounted / "maps.nc"))
    assert mean == pytest.approx(np.average(VALUES.mean(axis=1), weights=weights), rel=0.001)
    point = run("cdo", "-s", "outputtab,lat,lon,value", mounted / f"near/{y}=41,{x}=1.1/maps.nc")
    assert point.split()[-3:] == ["40", "1", "6"]
    assert "degrees_north" in mounted.notes()
    assert "units" not in attributes(mounted / "as-stored/yes/maps.nc", y)


def test_cdo_places_a_curvilinear_grid_without_units(store, mount):
    lon, lat = np.meshgrid(LONGITUDES, LATITUDES)
    store.array("lat", lat, dims="j i").array("lon", lon, dims="j i")
    mounted = mount(store.array("v", VALUES, dims="j i", attributes={"coordinates": "lat lon"}))
    cells = run("cdo", "-s", "outputtab,lat,lon,value", mounted / "maps.nc")
    assert cells.split()[-3:] == ["80", "3", "12"]


@pytest.mark.parametrize(
    ("of_axis", "of_array"),
    [({"standard_name": "grid_latitude"}, {}), ({}, {"grid_mapping": "pole"})],
)
def test_a_rotated_axis_named_lat_is_given_no_units(store, mount, of_axis, of_array):
    pole = {"grid_mapping_name": "rotated_latitude_longitude"}
    store.array("pole", np.zeros((), "i4"), dims=[], attributes=pole)
    store.array("lat", LATITUDES, dims="lat", attributes=of_axis)
    mounted = mount(store.array("v", VALUES, dims="lat lon", attributes=of_array))
    assert "units" not in attributes(mounted / "maps.nc", "lat")
