"""Longitudes in either convention, boxes on curvilinear grids and at stations, and near/."""

import json
import os

import numpy as np
import pytest
import xarray as xr

from support.judges import gdal_cells
from support.mounts import zarrfs
from support.readers import assert_same, attributes, read, views
from support.stores import noise
from support.tools import run

EAST, NORTH = {"units": "degrees_east"}, {"units": "degrees_north"}
GLOBE, TENTHS = np.arange(0, 360, 45), np.arange(3600) / 10


@pytest.mark.parametrize(
    ("values", "about", "path", "indices", "shown"),
    [
        (GLOBE, {}, "sel/lon=-45..50", [7, 0, 1], [-45, 0, 45]),
        (GLOBE, {}, "sel/lon=310..50", [7, 0, 1], [-45, 0, 45]),
        (GLOBE, {}, "sel/lon=-90", 6, -90),
        (GLOBE, {}, "sel/lon=-50..-100", [7, *range(6)], [-45, *GLOBE[:6]]),
        (GLOBE, {}, "sel/lon=310..410", [7, 0, 1], [315, 360, 405]),
        (GLOBE, {}, "sel/lon=170..-130", [4, 5], [-180, -135]),
        (GLOBE, {}, "sel/lon=700..770/sel/lon=0..50", [0, 1], [0, 45]),
        (GLOBE, {}, "sel/lon=45,-45", [1, 7], [45, -45]),
        (GLOBE, {}, "sel/lon=-180..180..90", [4, 6, 0, 2], [-180, -90, 0, 90]),
        (GLOBE, {}, "sel/lon=50..10", [*range(2, 8), 0], [*GLOBE[2:], 360]),
        (GLOBE, {}, "sel/lon=-10..", list(range(8)), GLOBE),
        (GLOBE, {}, "sel/lon=-100..50/sel/lon=270..315", [6, 7], [270, 315]),
        (GLOBE, {}, "near/lon=-50", 7, -45),
        (GLOBE, {}, "near/lon=359", 0, 0),
        (GLOBE[::-1], {}, "sel/lon=-45..50", [6, 7, 0], [45, 0, -45]),
        (GLOBE[::-1], {}, "sel/lon=280..100", [5, 6, 7, 0], [90, 45, 0, -45]),
        (GLOBE, {}, "sel/lon=360..0", list(range(8)), GLOBE),
        (np.arange(-5, 45, 5), {}, "sel/lon=350..10", [0, 1, 2, 3], [-5, 0, 5, 10]),
        (np.arange(-5, 45, 5), {}, "sel/lon=30..0", [7, 8, 9, 0, 1], [30, 35, 40, 355, 360]),
        (TENTHS, {}, "sel/lon=-1..1/sel/lon=-0.3../isel/lon=0", 3597, None),
        (TENTHS.astype("f4"), {}, "sel/lon=-1..1/sel/lon=..-0.3/isel/lon=-1", 3597, None),
        (TENTHS.astype("f4"), {}, "sel/lon=-1..1/sel/lon=-1..0..0.4", [3590, 3594, 3598], None),
        (TENTHS.astype("f4").astype("f8"), {}, "sel/lon=100..101..0.4", [1000, 1004, 1008], None),
        (np.arange(600) / 12, {}, "sel/lon=0..50..0.1667", list(range(0, 600, 2)), None),
        (GLOBE - 180, {}, "sel/lon=130..-130", [7, 0, 1], [135, 180, 225]),
        (GLOBE - 180, {}, "sel/lon=270..360", [2, 3, 4], [270, 315, 360]),
        (np.arange(0, 361, 90), {}, "sel/lon=-90..90", [3, 0, 1], [-90, 0, 90]),
        (np.roll(GLOBE, 3), {}, "sel/lon=-45..50", [2, 3, 4], [-45, 0, 45]),
        (GLOBE.astype("u2"), {}, "sel/lon=-45..0", [7, 0], [-45, 0]),
        (GLOBE // 5, {"scale_factor": 5, "valid_min": 0}, "sel/lon=-45..0", [7, 0], [-45, 0]),
        (np.array([0, 350.1, 350.2], "f4"), {}, "sel/lon=-9.9", 1, np.float32(350.1) - 360),
        (np.array([0, 349, 350.1], "f4"), {}, "sel/lon=-20..0/sel/lon=-12..-9.9", [1, 2], None),
    ],
)
def test_longitudes_are_shown_as_they_are_written(v2, mount, values, about, path, indices, shown):
    v2.array("lon", values, dims="lon", attributes=EAST | about)
    mounted = mount(v2.array("i", np.arange(len(values)), (len(values) // 3,), "lon"))
    for view, engine in [("data.nc", "netcdf4"), ("classic.nc", "netcdf4"), ("data.zarr", "zarr")]:
        with xr.open_dataset(mounted / f"{path}/{view}", engine=engine) as found:
            assert found.i.values.tolist() == indices
            assert shown is None or found.lon.values.tolist() == np.asarray(shown).tolist()


def test_bounds_follow_and_cdo_finds_the_same_mean_as_with_its_own_box(store, mount):
    lon, lat = np.arange(5.0, 360, 10), np.arange(-85.0, 90, 10)
    store.array("lon", lon, dims="lon", attributes=EAST | {"bounds": "edges"})
    store.array("edges", np.stack([lon - 5, lon + 5], 1), (7, 2), "lon side")
    store.array("lat", lat, dims="lat", attributes=NORTH)
    mounted = mount(store.array("a", noise((18, 36)), (5, 7), "lat lon"))
    for view in views(store):
        edges = read(mounted / f"sel/lon=-20..10/{view}", "edges")
        assert edges.tolist() == [[-20, -10], [-10, 0], [0, 10]]
    mean = ["cdo", "-s", "outputf,%.4f", "-fldmean"]
    expected = run(*mean, "-sellonlatbox,-20,40,30,70", mounted / "maps.nc")
    assert run(*mean, mounted / "sel/lat=30..70,lon=-20..40/maps.nc") == expected


@pytest.mark.parametrize("first", [5, -175])
def test_a_range_of_longitudes_goes_east_as_in_cdo(store, mount, first):
    store.array("lon", np.arange(36.0) * 10 + first, dims="lon", attributes=EAST)
    store.array("lat", np.arange(2.0), dims="lat", attributes=NORTH)
    mounted = mount(store.array("a", np.arange(72.0).reshape(2, 36), (2, 7), "lat lon"))
    for west, east in [(50, 10), (350, 10), (170, -170), (20, -20), (-10, -40), (300, 200)]:
        box = f"-sellonlatbox,{west},{east},-90,90"
        expected = run("cdo", "-s", "outputf,%g", box, mounted / "maps.nc").split()
        path = mounted / f"sel/lon={west}..{east}/maps.nc"
        assert_same(read(path, "a").ravel(), np.array(expected, float), box)
        assert set(np.diff(read(path, "lon"))) == {10}


@pytest.mark.parametrize("dims", ["time lon side", "side time lon"])
@pytest.mark.parametrize("about", [{"bounds": "lon_bnds"}, {}], ids=str)
def test_bounds_follow_however_they_are_stored(v2, mount, dims, about):
    edges = xr.DataArray([(GLOBE[:, None] + [-22.5, 22.5]) % 360] * 2, dims=["time", "lon", "side"])
    v2.array("lon", GLOBE, dims="lon", attributes=EAST | about)
    mounted = mount(v2.array("lon_bnds", edges.transpose(*dims.split()).values, dims=dims))
    with xr.open_dataset(mounted / "sel/lon=-45..0/data.nc") as found:
        shown = found.lon_bnds.transpose(*edges.dims).values
    assert shown.tolist() == [[[-67.5, -22.5], [-22.5, 22.5]]] * 2


@pytest.mark.parametrize("text", ["lon=0,360", "lon=-45..0,315", "lon=-45,675"])
def test_one_cell_under_two_longitudes_is_refused(v2, text):
    v2.array("lon", GLOBE, dims="lon", attributes=EAST)
    assert "one cell by two longitudes" in zarrfs("info", v2, "--sel", text).stderr


@pytest.mark.parametrize("has_axes", [False, True])
def test_the_x_of_a_raster_in_degrees_is_a_longitude(v2, mount, has_axes):
    about = {"proj:code": "EPSG:4326", "spatial:transform": [30, 0, 0, 0, -10, 60]}
    if has_axes:
        v2.array("x", np.arange(15.0, 360, 30), dims="x").array("y", np.array([55.0, 45]), dims="y")
    values = noise((2, 12))
    mounted = mount(v2.array("v", values, dims="y x", attributes=about))
    for path in ["sel/x=-20..20", "sel/lon=-20..20", "sel/x=-50..50/sel/lon=345..15"]:
        assert read(mounted / f"{path}/maps.nc", "x").tolist() == [-15, 15]
        assert_same(read(mounted / f"{path}/maps.nc", "v"), values[:, [11, 0]])
    assert read(mounted / "near/lat=44,lon=-14/maps.nc", "v") == values[1, 11]


def test_a_raster_that_leaves_its_grid_is_still_placed_rightly(v2, mount):
    about = {"proj:code": "EPSG:4326", "spatial:transform": [30, 0, 0, 0, -10, 60]}
    values = noise((6, 12))
    mounted = mount(v2.array("v", values, dims="y x", attributes=about))
    path = "isel/x=1....2,y=0....3"
    for x, y, value in gdal_cells(mounted / f"{path}/maps.nc"):
        assert np.float32(value) == values[int((60 - y) // 10), int(x // 30)]
    assert "spatial:transform" not in attributes(mounted / f"{path}/maps.nc", "v")
    assert read(mounted / f"{path}/maps.zarr", "y").tolist() == [55, 25]


def great_circle(lat, lon, north, east):
    a, b, c = np.radians(lat), np.radians(north), np.radians(lon - east)
    return np.arccos(np.clip(np.sin(a) * np.sin(b) + np.cos(a) * np.cos(b) * np.cos(c), -1, 1))


@pytest.fixture
def ocean(store):
    """A turned grid across the seam of longitudes from 0 to 360, with no places on its land."""
    y, x = np.mgrid[:20, :30]
    lat, lon = 50 + y + 0.3 * x, (2 * x - 0.8 * y - 20) % 360
    lat[:3, :3] = lon[:3, :3] = np.nan
    store.array("nav_lat", lat, (8, 8), "y x", NORTH | {"bounds": "corners"})
    store.array("corners", noise((20, 30, 4)), dims="y x corner", attributes=NORTH)
    store.array("nav_lon", lon, (8, 8), "y x", EAST)
    store.array("a", noise((3, 20, 30)), (1, 8, 8), "time y x", {"coordinates": "nav_lat nav_lon"})
    return lat, lon


@pytest.mark.parametrize("text", ["lat=58..63,lon=-6..9", "nav_lon=354..9,nav_lat=63..58"])
def test_a_box_on_a_curvilinear_grid_is_the_smallest_that_holds_its_cells(
    store, ocean, mount, text
):
    lat, lon = ocean
    rows, columns = np.nonzero((lat >= 58) & (lat <= 63) & ((lon >= 354) | (lon <= 9)))
    box = np.s_[..., rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    mounted = mount(store)
    for view in views(store):
        assert_same(read(mounted / f"sel/{text}/{view}", "a"), noise((3, 20, 30))[box])
        assert_same(read(mounted / f"sel/{text}/{view}", "nav_lon"), lon[box])


def test_the_nearest_cell_is_that_by_great_circle(store, ocean, mount):
    mounted, chance = mount(store), np.random.default_rng(0)
    for north, east in zip(chance.uniform(60, 68, 12), chance.uniform(-12, 18, 12), strict=True):
        y, x = np.unravel_index(np.nanargmin(great_circle(*ocean, north, east)), (20, 30))
        with xr.open_dataset(mounted / f"near/lat={north},lon={east}/series.nc") as found:
            assert_same(found.a.values, noise((3, 20, 30))[:, y, x])
            assert (found.a.nav_lat, found.a.nav_lon) == (ocean[0][y, x], ocean[1][y, x])


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("near", "lat=40,lon=10", "too far outside the data: the nearest cell is"),
        ("near", "lat=60", "one latitude and one longitude"),
        ("near", "lat=100,lon=10", "from -90 to 90"),
        ("sel", "lat=60,lon=0..10", "near finds one cell"),
        ("sel", "lat=0..10,lon=0..10", "no cell lies in the box"),
        ("sel", "a=1", "only a latitude or longitude may have several"),
    ],
)
def test_what_a_curvilinear_grid_refuses(store, ocean, option, text, cause):
    assert cause in zarrfs("info", store, f"--{option}", text).stderr


@pytest.mark.parametrize("place", ["lat=80,lon=60", "lat=-30,lon=60"])
def test_land_that_a_model_has_dropped_makes_no_cell_larger(v2, place):
    lat, lon = np.mgrid[50.0:56, 10.0:16]
    lat[4:, 4:] = lon[4:, 4:] = -1
    v2.array("lat", lat, dims="y x").array("lon", lon, dims="y x")
    assert "too far outside the data" in zarrfs("info", v2, "--near", place).stderr


def test_a_station_may_be_repeated_for_each_of_a_million_observations(v2, mount):
    rows = np.arange(1_000_000)
    v2.array("lat", 50.0 + rows % 5, dims="obs").array("lon", 10.0 + 0 * rows, dims="obs")
    mounted = mount(v2.array("i", rows, dims="obs"))
    assert read(mounted / "near/lat=55.5,lon=10/data.nc", "i") == 4
    assert not os.path.exists(mounted / "near/lat=60,lon=10")


@pytest.fixture
def gauges(store):
    names = np.array(["G014", "G007", "G021", "G003"], object if store.format == 3 else "S4")
    store.array("gauge", names, dims="station")
    store.array("lat", np.array([52.5, 48.1, 50.0, 51.5], "f4"), dims="station", attributes=NORTH)
    store.array("lon", np.array([13.4, 11.6, 8.3, 359.9], "f4"), dims="station", attributes=EAST)
    store.array("height", np.array([30, 500, 90, 10]), dims="station")
    about = {"coordinates": "gauge lat lon"}
    return store.array("i", np.arange(4), (2,), "station", about)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("sel/gauge=G003,G014", [3, 0]),
        ("sel/gauge=G007", 1),
        ("sel/height=20..100", [0, 2]),
        ("sel/lat=49..53,lon=-5..10", [2, 3]),
        ("sel/lon=350..12", [1, 2, 3]),
        ("sel/lon=12..10", [0, 2, 3]),
        ("near/lat=51,lon=-1", 3),
        ("near/lon=13,lat=60", 0),
        ("near/height=400", 1),
    ],
)
def test_stations_are_found_by_name_and_by_place(gauges, mount, path, expected):
    mounted = mount(gauges)
    for view in views(gauges):
        assert read(mounted / f"{path}/{view}", "i").tolist() == expected
    with xr.open_dataset(mounted / f"{path}/data.nc") as found:
        assert found.i.dims == (("station",) if isinstance(expected, list) else ())
        assert_same(found.i.lon.values, np.array([13.4, 11.6, 8.3, 359.9], "f4")[expected])


def test_a_place_far_from_all_stations_is_refused(gauges):
    assert "the nearest station is" in zarrfs("info", gauges, "--near", "lat=65,lon=13").stderr


def test_lat_and_lon_stand_for_the_stores_own_names_unless_it_has_several(v2):
    v2.array("latitude", np.arange(5.0), dims="latitude").array("lon_u", GLOBE, None, "x", EAST)
    v2.array("lon_v", GLOBE + 5, None, "x", EAST)
    described = json.loads(zarrfs("info", v2, "--sel", "lat=1..2", "--json").stdout)
    assert described["variables"][0]["shape"] == [2]
    assert 'may be "lon_u" or "lon_v"' in zarrfs("info", v2, "--sel", "lon=0").stderr
