"""Boxes and nearest cells on the grids of ocean models: seams, halos, folds and dropped land."""

import numpy as np
import pytest

from support.mounts import refusal
from support.readers import assert_same, read, views
from support.tools import run

EAST, NORTH = {"units": "degrees_east"}, {"units": "degrees_north"}


def numbered(store, lat, lon, dims="y x", north=NORTH, east=EAST, **changes):
    """Each value of `cell` is its own place in the store."""
    cells = np.arange(lat.size, dtype="f4").reshape(lat.shape)
    store.array("nav_lat", lat, (7, 11), dims, north, **changes)
    store.array("nav_lon", lon, (7, 11), dims, east, **changes)
    store.array("cell", cells, (7, 11), dims, {"coordinates": "nav_lat nav_lon"})
    return cells


def globe(first=75, halo=0):
    """Its columns start at this longitude, and lean a little, as a displaced pole makes them."""
    y, x = np.mgrid[:18, -halo : 72 + halo]
    lon = (first + 5.0 * (x % 72) + 0.1 * y + 180) % 360 - 180
    return -42.0 + 5 * y + 0.5 * np.sin(np.radians(lon)), lon


@pytest.mark.parametrize(
    ("first", "least", "west", "east"), [(75, -180, 60, 90), (180, 0, 165, 200), (0, -180, -20, 12)]
)
def test_a_box_across_the_seam_of_the_indices_is_that_of_cdo(
    store, mount, first, least, west, east
):
    """CDO needs the box in the grid's own convention, and zarrfs takes any."""
    lat, lon = globe(first)
    numbered(store, lat, (lon - least) % 360 + least)
    mounted = mount(store)
    box = f"-sellonlatbox,{west},{east},-20,0"
    expected = np.array(run("cdo", "-s", "outputf,%g", box, mounted / "maps.nc").split(), "f4")
    assert 20 <= expected.size <= 40
    for view in views(store):
        found = read(
            mounted / f"sel/lat=-20..0,lon={west % 360}..{(east + 180) % 360 - 180}/{view}", "cell"
        )
        assert_same(found.ravel(), expected, view)


@pytest.mark.parametrize("halo", [0, 1, 2])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_box_has_each_place_once_whatever_the_halo(store, mount, halo, is_transposed):
    turn = np.transpose if is_transposed else np.asarray
    cells = turn(numbered(store, *map(turn, globe(halo=halo))))
    found = read(mount(store) / "sel/lat=-20..0,lon=60..89/maps.nc", "cell")
    assert_same(turn(found), cells[5:9, halo + np.array([69, 70, 71, 0, 1, 2])])


def test_a_regional_grid_has_no_seam(store, mount):
    lat, lon = (values[:, :70] for values in globe())
    cells = numbered(store, lat, lon)
    found = read(mount(store) / "sel/lat=-20..0,lon=50..89/maps.nc", "cell")
    assert_same(found, cells[5:9, [0, 1, 2, 67, 68, 69]])


def test_the_row_that_a_fold_repeats_is_left_out(store, mount):
    lat, lon = (np.vstack([values, values[-1, ::-1]]) for values in globe())
    cells = numbered(store, lat, lon)
    found = read(mount(store) / "sel/lat=35..50,lon=100..110/maps.nc", "cell")
    assert_same(found, cells[16:18, 5:7])


@pytest.mark.parametrize(
    ("place", "about"),
    [
        ((-1, -1), {}),
        ((0, 0), {}),
        ((1.5, -2.5), {}),
        ((-999, -999), {}),
        ((1e20, 1e20), {}),
        ((np.nan, np.nan), {}),
        ((2.5, 2.5), {"missing_value": 2.5}),
    ],
    ids=str,
)
def test_dropped_land_is_no_place(store, mount, place, about):
    lat, lon = np.mgrid[-20.0:21:2, -30.0:31:2]
    for land in np.s_[:4, :5], np.s_[16:, 22:]:
        lat[land], lon[land] = place
    cells = numbered(store, lat + 0, lon + 0, north=NORTH | about, east=EAST | about)
    mounted = mount(store)
    assert_same(read(mounted / "sel/lat=-3..3,lon=-3..3/maps.nc", "cell"), cells[9:12, 14:17])
    assert_same(read(mounted / "sel/lat=-3..3/maps.nc", "cell"), cells[9:12])
    assert read(mounted / "near/lat=-0.9,lon=-0.9/maps.nc", "cell") == cells[10, 15]
    assert read(mounted / "near/lat=1.5,lon=-2.5/maps.nc", "cell") == cells[11, 14]
    assert "no cell lies in the box" in refusal(store, "--sel", "lat=-1.5..-0.5,lon=-1.5..-0.5")


@pytest.mark.parametrize("rows", ["1", "1..1", "0..2"])
def test_dropped_land_is_no_place_after_a_cut(store, mount, rows):
    lat, lon = np.mgrid[-20.0:21:2, -30.0:31:2]
    lat[:4, :5] = lon[:4, :5] = -1
    numbered(store, lat, lon)
    found = read(mount(store) / f"isel/y={rows}/sel/lon=-3..3/maps.nc", "nav_lon")
    assert set(found.ravel()) == {-2, 0, 2}


def test_a_box_that_holds_only_dropped_land_selects_nothing(store):
    lat, lon = np.mgrid[-20.0:21:2, -30.0:31:2]
    lat[:4, :5] = lon[:4, :5] = -1
    numbered(store, lat, lon)
    options = ["--isel", "y=0..3,x=0..4", "--sel", "lat=-3..3,lon=-3..3"]
    assert "no cell lies in the box" in refusal(store, *options)


def test_a_pole_that_is_a_whole_row_is_a_place(store, mount):
    lat, lon = np.mgrid[60.0:91:5, 0.0:360:30]
    lon[-1] = 0
    cells = numbered(store, lat, lon)
    assert_same(read(mount(store) / "sel/lat=84..90/maps.nc", "cell"), cells[-2:])


def test_packed_places_with_gaps(store, mount):
    lat, lon = (np.round(values * 10).astype("i2") for values in np.mgrid[40:44:0.1, -2:2:0.1])
    lat[:5, :5] = lon[:5, :5] = -32767
    packing = {"scale_factor": float(np.float32(0.1)), "missing_value": -32767}
    cells = numbered(store, lat, lon, north=NORTH | packing, east=EAST | packing)
    mounted = mount(store)
    assert_same(read(mounted / "sel/lat=..41.3,lon=359..0.7/maps.nc", "cell"), cells[:14, 10:28])
    assert read(mounted / "near/lat=42.01,lon=1.49/maps.nc", "cell") == cells[20, 35]
