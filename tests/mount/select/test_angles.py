"""Selections name places in degrees, whether the store has degrees, radians or neither."""

import numpy as np
import pytest

from support.mounts import refusal
from support.readers import assert_same, attributes, read, views
from support.tools import run

LAT, LON = (values.ravel() for values in np.mgrid[-85.0:90:10, -175.0:180:10])
RADIAN = {"units": "radian"}


def mesh(store, names, lat, lon, north, east):
    store.array(names[0], lat, (100,), "cell", north).array(names[1], lon, (100,), "cell", east)
    about = {"coordinates": " ".join(names)}
    return store.array("i", np.arange(len(lat), dtype="f4"), (100,), "cell", about)


@pytest.mark.parametrize(
    ("names", "north", "east", "dtype"),
    [
        (
            ("clat", "clon"),
            RADIAN | {"standard_name": "latitude"},
            RADIAN | {"standard_name": "longitude"},
            "f8",
        ),
        (("latCell", "lonCell"), {"units": "rad"}, {"units": "rad"}, "f4"),
        (("latCell", "lonCell"), {}, {}, "f8"),
        (("lat", "lon"), {"units": "Radians"}, {}, "f4"),
        (("lat", "lon"), {}, {}, "f4"),
    ],
)
def test_a_mesh_in_radians_is_selected_in_degrees(store, mount, names, north, east, dtype):
    lat, lon = np.radians(LAT).astype(dtype), np.radians(LON % 360).astype(dtype)
    mounted = mount(mesh(store, names, lat, lon, north, east))
    inside = np.flatnonzero((abs(LAT) <= 25) & (LON >= -15) & (LON <= 35))
    for view in views(store):
        assert_same(read(mounted / f"sel/lat=-25..25,lon=-15..35/{view}", "i"), inside)
        assert_same(read(mounted / f"sel/lat=-25..25,lon=-15..35/{view}", names[0]), lat[inside])
    nearest = int(read(mounted / "near/lat=52.5,lon=-13.4/maps.nc", "i"))
    assert (LAT[nearest], LON[nearest]) == (55, -15)
    for name in names:
        assert attributes(mounted / "maps.nc", name)["units"] == "radian"
    text = run("cdo", "-s", "outputtab,nohead,lat", mounted / "sel/lat=20..30/maps.nc")
    assert np.allclose(np.array(text.split(), float), [25] * 36)


def plane(store, lat, lon, north=None, east=None):
    store.array("lat", lat, dims="lat", attributes=north)
    store.array("lon", lon, dims="lon", attributes=east)
    cells = np.arange(len(lat) * len(lon), dtype="f4").reshape(len(lat), -1)
    store.array("i", cells, dims="lat lon")
    return cells


@pytest.mark.parametrize("about", [RADIAN, {}], ids=str)
def test_axes_in_radians_wrap_and_stay_radians(store, mount, about):
    lat, lon = np.radians(np.arange(-75.0, 90, 30)), np.radians(np.arange(0.0, 360, 30))
    cells = plane(store, lat, lon, about, about | {"bounds": "edges"})
    store.array("edges", lon[:, None] + np.radians([-15, 15]), dims="lon side")
    mounted = mount(store)
    box = mounted / "sel/lat=-15..45,lon=-60..30"
    assert_same(read(f"{box}/maps.nc", "i"), cells[2:5, [10, 11, 0, 1]])
    assert np.allclose(np.degrees(read(f"{box}/maps.nc", "lon")), [-60, -30, 0, 30])
    assert np.allclose(np.degrees(read(f"{box}/maps.nc", "edges")[0]), [-75, -45])
    assert read(f"{box}/sel/lat=15,lon=-30/maps.nc", "i") == cells[3, 11]
    assert attributes(f"{box}/maps.nc", "lon")["units"] == "radian"
    assert read(mounted / "near/lat=50,lon=-40/maps.nc", "i") == cells[4, 11]
    assert "runs from -75 to 75 degrees" in refusal(store, "--sel", "lat=0.26")


@pytest.mark.parametrize(
    ("first", "north", "east"),
    [
        (4e6, {}, {}),
        (0, {"units": "km"}, {"units": "km"}),
        (0, {"units": "m"}, {}),
        (4e6, {"units": "degrees_north"}, {"units": "degrees_east"}),
        (4e6, {"units": "degrees"}, {"units": "degrees"}),
    ],
)
def test_lengths_that_are_named_lat_and_lon_do_not_go_round(store, mount, first, north, east):
    lat, lon = first + np.arange(5.0, 80, 20), np.arange(0.0, 360, 30)
    cells = plane(store, lat, lon, north, east)
    mounted = mount(store)
    for path, columns in {"lon=-60..30": [0, 1], "lon=330..270": [9, 10, 11]}.items():
        assert_same(read(mounted / f"sel/{path}/maps.nc", "i"), cells[:, columns])
    assert "selects nothing" in refusal(store, "--sel", "lon=-30")
    for path in ["maps.nc", "vars/lon/maps.nc", "sel/lon=0..30/isel/lat=0/maps.nc"]:
        assert attributes(mounted / path, "lon").get("units") == east.get("units")


def test_stations_in_metres_have_no_great_circle(store):
    mesh(store, ("lat", "lon"), 5e6 + 1e3 * LAT, 4e5 + 1e3 * LON, {}, {})
    assert "do not hold degrees" in refusal(store, "--near", "lat=50,lon=10")


@pytest.mark.parametrize(
    ("scale", "about", "cause"),
    [(1 / 171, {}, "degrees or radians"), (1, RADIAN, "degrees or radians")],
)
def test_numbers_that_may_be_either_are_refused(store, scale, about, cause):
    mesh(store, ("lat", "lon"), LAT * scale, LON * scale, about, about)
    assert cause in refusal(store, "--sel", "lat=0..1")
    assert cause in refusal(store, "--near", "lat=0,lon=0")


def test_a_small_box_of_degrees_does_not_come_to_look_like_radians(store, mount):
    lat, lon = np.arange(-40, 40) * 0.371, np.arange(-40, 40) * 0.371
    cells = plane(store, lat, lon)
    path = mount(store) / "sel/lat=-1..1,lon=-1..1/sel/lat=0..1,lon=0..1/maps.nc"
    assert_same(read(path, "i"), cells[40:43, 40:43])
    assert attributes(path, "lat")["units"] == "degrees_north"
