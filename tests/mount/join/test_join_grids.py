"""Joined stores must lie in one place, however each states it."""

import numpy as np
import pytest

from support.joins import Part, refused, shown
from support.readers import attributes, read
from support.tools import run

formats = pytest.mark.parametrize("format", [2, 3])

UTM_33 = {
    "grid_mapping_name": "transverse_mercator",
    "longitude_of_central_meridian": 15,
    "scale_factor_at_central_meridian": 0.9996,
    "false_easting": 500000,
    "semi_major_axis": 6378137,
    "inverse_flattening": 298.257223563,
}


def raster(folder, number, format, where, said, name="v", day=None):
    """`said` is on the array, on the root or on a grid mapping."""
    part = Part(
        folder, number, format, [number if day is None else day], (where == "root") and said
    )
    if not any("ransform" in key for key in said):
        part.add("x", [500005.0, 500015.0], "x").add("y", [4000015.0, 4000005.0], "y")
    if where not in ("root", "array"):
        part.add(where, 0, "", **said)
    own = {"array": said, "root": {}}.get(where, {"grid_mapping": where})
    return part.add(name, np.full((1, 2, 2), number + 1.0), "time y x", **own)


def corner(x):
    return {"proj:epsg": 32633, "proj:transform": [10, 0, x, 0, -10, 4000020]}


@formats
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("array", {"proj:epsg": 32633}), ("array", {"proj:code": "EPSG:32634"})),
        (("root", {"proj:code": "EPSG:32633"}), ("array", {"_CRS": {"url": "EPSG:32634"}})),
        (("crs", UTM_33), ("root", {"proj:epsg": 32634})),
        (("crs", UTM_33), ("utm", UTM_33 | {"false_northing": 1e7})),
        (("crs", UTM_33), ("crs", UTM_33 | {"inverse_flattening": 0})),
        (("root", {"crs": "epsg:32633"}), ("root", {"crs": "epsg:32634"})),
        (("array", corner(500000)), ("crs", {"GeoTransform": "500010 10 0 4000020 0 -10"})),
        (("array", {"proj:epsg": 32633}), ("array", corner(500010))),
    ],
)
def test_grids_in_other_places_are_refused(tmp_path, format, first, second):
    raster(tmp_path, 0, format, *first), raster(tmp_path, 1, format, *second)
    assert "they place" in refused(tmp_path)


@pytest.mark.parametrize("where", ["root", "spatial_ref"])
def test_a_variable_does_not_get_the_place_of_another(tmp_path, where):
    for number, name in enumerate("ab"):
        raster(tmp_path, number, 3, where, {"spatial_ref": f"EPSG:3263{3 + number}"}, name, day=0)
    assert "they place" in refused(tmp_path)


@formats
def test_one_place_may_be_stated_in_many_ways(tmp_path, mount, format):
    ways = [
        ("root", {"proj:code": "epsg:32633"}),
        ("crs", {"crs_wkt": run("gdalsrsinfo", "-o", "wkt1", "--single-line", "EPSG:32633")}),
        ("utm", UTM_33),
        ("array", corner(500000)),
        ("array", {}),
    ]
    for number, way in enumerate(ways):
        raster(tmp_path, number, format, *way)
    mounted = mount(tmp_path / "part*")
    assert read(mounted / "maps.nc", "v")[:, 0, 0].tolist() == [1, 2, 3, 4, 5]
    assert "UTM zone 33N" in run("gdalinfo", f"NETCDF:{mounted / 'maps.nc'}:v")
    assert "has no georeferencing in" in mounted.log()


def test_tiles_join_by_their_axes_and_lose_their_transforms(tmp_path, mount):
    for number in range(2):
        west = 500000 + 20 * number
        part = raster(tmp_path, number, 2, "array", corner(west), day=0)
        part.add("x", [west + 5.0, west + 15.0], "x").add("y", [4000015.0, 4000005.0], "y")
    mounted = mount(tmp_path / "part*")
    assert shown(mounted / "maps.nc", "v") == [[[1, 1, 2, 2]] * 2]
    assert "proj:transform" not in attributes(mounted / "maps.nc", "v")
