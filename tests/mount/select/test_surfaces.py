"""Points, boxes and polygons on every kind of grid, against pyproj, healpy and GDAL."""

import os

import numpy as np
import pytest
import xarray as xr

from support import surfaces
from support.mounts import refusal
from support.readers import assert_same, attributes, read
from support.surfaces import KINDS, STEPS, are_inside, star, write_points, write_polygons
from support.tools import needs_rioxarray, run

pytestmark = needs_rioxarray

DRAWS = int(os.environ.get("ZARRFS_SURFACE_DRAWS", len(KINDS)))


@pytest.fixture(params=range(DRAWS), ids=lambda n: f"{[*KINDS][n % len(KINDS)]}-{n}")
def drawn(request):
    return KINDS[[*KINDS][request.param % len(KINDS)]](), np.random.default_rng(request.param)


def series_at(surface, cells):
    return surface.dataset.v.values.reshape(STEPS, -1)[:, cells]


def chunks_of(surface, cells):
    return set(zip(*(at // 4 for at in np.unravel_index(cells, surface.lat.shape)), strict=True))


def downloaded(server):
    keys = (request.path.split("/v/0.")[1] for request in server.requests("/v/0"))
    return {tuple(map(int, key.split("."))) for key in keys}


def test_points_take_their_cells_and_download_no_others(drawn, v2, served, server, tmp_path):
    surface, random = drawn
    cells = random.choice(surface.cells, 12)
    lat, lon = surface.places_near(cells, random)
    mounted = served(surface.write(v2), "--points", write_points(tmp_path / "p.csv", lat, lon))
    for view in "maps.nc", "series.nc", "classic.nc", "data.zarr":
        assert_same(read(mounted / view, "v"), series_at(surface, cells), view)
    assert downloaded(server) == chunks_of(surface, cells)
    assert read(mounted / "series.nc", "name").tolist() == [f"P{n}" for n in range(12)]
    assert_same(read(mounted / "sel/name=P7,P2/maps.nc", "v"), series_at(surface, cells[[7, 2]]))


def test_cdo_gives_the_places_of_one_point_and_of_several(drawn, v2, mount):
    surface, random = drawn
    mounted = mount(surface.write(v2))
    for count in 1, 3:
        cells = random.choice(surface.cells, count)
        lat, lon = (",".join(map(str, each)) for each in surface.places_near(cells, random))
        path = mounted / f"near/lat={lat},lon={lon}/series.nc"
        lines = run("cdo", "-s", "outputtab,date,lat,lon,value", "-selname,v", path).splitlines()
        table = np.array([line.split()[1:] for line in lines[1:]], "f8").reshape(STEPS, count, 3)
        assert lines[1].split()[0] == "2020-01-01"
        assert_same(table[..., 2], series_at(surface, cells))
        if "clat" not in surface.dataset:  # whose radians CDO prints as they are
            assert np.allclose(table[0, :, 0], surface.lat.flat[cells], atol=1e-3)
            assert np.allclose((table[0, :, 1] - surface.lon.flat[cells] + 1) % 360, 1, atol=1e-2)


def middle_and_radius(surface, random):
    cell = random.choice(surface.cells)
    radius = min((np.nanmax(surface.lat) - np.nanmin(surface.lat)) * random.uniform(0.2, 0.5), 50)
    return surface.lon.flat[cell], surface.lat.flat[cell], radius


def test_a_box_has_the_rows_and_columns_of_its_cells(drawn, v2, mount):
    surface, random = drawn
    lon, lat, radius = middle_and_radius(surface, random)
    inside = (abs(surface.lat - lat) <= radius) & ((surface.lon - lon + radius) % 360 <= 2 * radius)
    box = f"sel/lat={lat - radius}..{lat + radius},lon={lon - radius}..{lon + radius}"
    shown = read(mount(surface.write(v2)) / f"{box}/maps.nc", "v")[0]
    assert set(shown.flat) >= set(np.flatnonzero(inside))
    for side in range(shown.ndim):
        for end in 0, -1:
            assert inside.flat[np.take(shown, end, side)].any()


def test_a_mask_shows_the_cells_inside_and_downloads_no_others(drawn, v2, served, server, tmp_path):
    surface, random = drawn
    lon, lat, radius = middle_and_radius(surface, random)
    other = middle_and_radius(surface, random)
    polygons = [[star(lon, lat, radius, random), star(lon, lat, radius / 3, random)]]
    polygons += [[star(*other[:2], other[2] / 2, random)]]
    inside = np.any([are_inside(rings, surface.lat, surface.lon) for rings in polygons], 0)
    for corner in (corner for rings in polygons for ring in rings for corner in ring):
        corner[0] = (corner[0] + 180) % 360 - 180
    mounted = served(surface.write(v2), "--mask", write_polygons(tmp_path / "m.json", *polygons))
    for view in "maps.nc", "series.nc", "classic.nc", "data.zarr":
        shown = read(mounted / view, "v").reshape(STEPS, -1)
        assert_same(np.sort(shown[:, np.isfinite(shown[0])]), series_at(surface, inside.ravel()))
    assert downloaded(server) == chunks_of(surface, np.flatnonzero(inside))


@pytest.mark.parametrize("kind", ["rectilinear", "curvilinear", "wrf", "satellite", "utm"])
def test_a_point_outside_is_named(v2, tmp_path, kind):
    surface = KINDS[kind]()
    cell = surface.cells[len(surface.cells) // 2]
    places = [surface.lat.flat[cell]] * 8 + [-89], [surface.lon.flat[cell]] * 8 + [100]
    message = refusal(surface.write(v2), "--points", write_points(tmp_path / "a.csv", *places))
    assert "point 9, P8, at lat=-89,lon=100" in message
    assert "outside the data" in message


@pytest.mark.parametrize("kind", ["curvilinear", "unstructured", "lambert with places"])
def test_many_points_take_the_nearest_by_great_circle(v2, mount, tmp_path, kind):
    surface, random = KINDS[kind](), np.random.default_rng(1)
    cells = random.choice(surface.cells, 3000)
    lat = np.clip(surface.lat.flat[cells] + random.uniform(-0.9, 0.9, 3000), -90, 90)
    lon = surface.lon.flat[cells] + random.uniform(-0.9, 0.9, 3000)
    y, x = np.radians(surface.lat.reshape(-1, 1)), np.radians(surface.lon.reshape(-1, 1) - lon)
    cosines = np.sin(y) * np.sin(np.radians(lat)) + np.cos(y) * np.cos(np.radians(lat)) * np.cos(x)
    mounted = mount(surface.write(v2), "--points", write_points(tmp_path / "a.csv", lat, lon))
    assert_same(read(mounted / "maps.nc", "v")[0], cosines.argmax(0))


def test_healpix_gives_the_cell_that_holds_a_place(v2, mount, tmp_path):
    import healpy

    lat, lon = np.random.default_rng(0).uniform([-90, -180], [90, 360], (500, 2)).T
    points = write_points(tmp_path / "a.csv", lat, lon)
    mounted = mount(KINDS["healpix"]().write(v2), "--points", points)
    assert_same(read(mounted / "maps.nc", "v")[0], healpy.ang2pix(8, lon, lat, True, lonlat=True))


def test_some_healpix_cells_are_not_taken_for_the_first_ones(v2, mount):
    mounted = mount(KINDS["healpix"]().write(v2))
    assert "grid_mapping" in attributes(mounted / "isel/time=0/maps.nc", "v")
    assert "grid_mapping" not in attributes(mounted / "isel/cell=192..383/maps.nc", "v")


@pytest.mark.parametrize("kind", ["wrf", "rectilinear"])
def test_a_staggered_variable_is_not_passed_over(v2, tmp_path, kind):
    surface = KINDS[kind]()
    dataset, dims = surface.dataset, (surface.dims[0], "stag")
    if kind == "wrf":
        dataset["XLAT_U"] = dims, surface.lat, {"units": "degree_north"}
        dataset["XLONG_U"] = dims, surface.lon - 0.1, {"units": "degree_east"}
        dataset["u"] = dims, surface.lat, {"coordinates": "XLONG_U XLAT_U"}
    else:
        dataset["stag"] = "stag", surface.lon[0] - 6, {"units": "degrees_east"}
        dataset["u"] = dims, surface.lat
    surface.write(v2)
    points = write_points(tmp_path / "points.csv", surface.lat[3, 3:5], surface.lon[3, 3:5])
    basin = write_polygons(tmp_path / "basin.json", [[[-99, 36], [-95, 36], [-97, 42], [-99, 36]]])
    for option in ("--points", points), ("--mask", basin):
        assert "choose" in refusal(v2, *option)


def test_stations_of_a_plain_grid_can_be_searched_again(v2, mount):
    mounted = mount(KINDS["rectilinear"]().write(v2))
    path = mounted / "near/lat=60,0,lon=0,24/near/lat=1,lon=25/maps.nc"
    assert_same(read(path, "v"), read(mounted / "near/lat=0,lon=24/maps.nc", "v"))


def test_a_grid_that_moves_needs_a_time(v2, mount):
    surface = surfaces.wrf()
    surface.dataset.XLAT[2] += 0.25
    place = f"lat={surface.lat[5, 5]},lon={surface.lon[5, 5]}"
    assert "choose a time" in refusal(surface.write(v2), "--near", place)
    assert read(mount(v2) / f"isel/Time=2/near/{place}/maps.nc", "v") == surface.dataset.v[2, 6, 5]


def test_a_station_file_is_read_by_nco_r_and_xarray(v2, mount, tmp_path):
    points = write_points(tmp_path / "a.csv", [60, 0], [12, -12])
    path = mount(surfaces.rectilinear().write(v2), "--points", points) / "series.nc"
    assert 'name = "P0", "P1"' in run("ncks", "-H", "-C", "-v", "name", path)
    script = f'f <- ncdf4::nc_open("{path}"); for (v in c("name", "lon", "v")) '
    found = run("Rscript", "-e", script + 'cat(ncdf4::ncvar_get(f, v), "")')
    assert found.split() == ["P0", "P1", "12", "348", "1", "329", "631", "959", "1261", "1589"]
    with xr.open_dataset(path) as file:
        assert (file.featureType, file["name"].cf_role) == ("timeSeries", "timeseries_id")
        assert set(file.v.coords) == {"time", "lat", "lon", "name"}


def test_gdal_gives_a_plain_grid_its_system(v2, mount):
    path = mount(surfaces.rectilinear(-174).write(v2)) / "maps.nc"
    assert run("gdalsrsinfo", "-o", "epsg", f"NETCDF:{path}:v").split() == ["EPSG:4326"]
