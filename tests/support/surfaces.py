"""Datasets on every kind of grid, with the true place of each cell by pyproj or healpy.

Each value of `v` is its own place in the store.
"""

import json
from dataclasses import dataclass

import numpy as np
import xarray as xr

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
LAMBERT = {
    "grid_mapping_name": "lambert_conformal_conic",
    "standard_parallel": [33.0, 45.0],
    "longitude_of_central_meridian": -97.5,
    "latitude_of_projection_origin": 38.5,
    "earth_radius": 6371229.0,
}
ROTATED = {
    "grid_mapping_name": "rotated_latitude_longitude",
    "grid_north_pole_latitude": 39.25,
    "grid_north_pole_longitude": -162.0,
}
POLAR = {
    "grid_mapping_name": "polar_stereographic",
    "straight_vertical_longitude_from_pole": -45.0,
    "latitude_of_projection_origin": 90.0,
    "standard_parallel": 70.0,
}
SATELLITE = {
    "grid_mapping_name": "geostationary",
    "perspective_point_height": 35786023.0,
    "longitude_of_projection_origin": -75.0,
    "latitude_of_projection_origin": 0.0,
    "sweep_angle_axis": "x",
}
ROWS, COLUMNS, STEPS = 21, 30, 3


@dataclass
class Surface:
    dataset: xr.Dataset
    lat: np.ndarray
    lon: np.ndarray

    @property
    def dims(self):
        return self.dataset.v.dims[1:]

    @property
    def cells(self):
        """Those that have a place, as numbers."""
        return np.flatnonzero(np.isfinite(self.lat))

    def places_near(self, cells, random):
        """Each lies a little off its cell's centre."""
        spacing = np.nanmedian(np.abs(np.diff(np.sort(self.lat.ravel()))))
        off = random.uniform(-1, 1, (2, len(cells))) * max(spacing, 1e-4)
        if self.lat.ndim == 1:  # cells of a mesh may lie closer than that
            north, east = (np.subtract.outer(own[cells], own) for own in (self.lat, self.lon))
            east = ((east + 180) % 360 - 180) * np.cos(np.radians(self.lat))
            room = np.sort(np.hypot(north, east))[:, 1] / 4
            off = np.clip(off, -room, room)
        return self.lat.ravel()[cells] + off[0], self.lon.ravel()[cells] + off[1]

    def write(self, store, chunk=4):
        for name, variable in self.dataset.variables.items():
            chunks = [min(chunk, n) for n in variable.shape] if name == "v" else None
            store.array(name, variable.values, chunks, variable.dims, variable.attrs)
        store.consolidate()
        return store


def with_values(dims, lat, lon, variables, time="time", **about):
    values = np.arange(STEPS * lat.size, dtype="i4").reshape(STEPS, *lat.shape)
    times = (time, np.arange(STEPS) * 6.0, {"units": "hours since 2020-01-01"})
    dataset = xr.Dataset({"v": ((time, *dims), values, about), **variables}, {time: times})
    return Surface(dataset, lat, lon)


def unproject(crs, x, y):
    import pyproj

    lon, lat = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(*np.meshgrid(x, y))
    return np.where(np.isfinite(lat), lat, np.nan), np.where(np.isfinite(lat), lon, np.nan)


def projected(mapping, step, units="m", scale=1, middle=(0, 0), has_places=False):
    import pyproj

    y = middle[1] - step * (np.arange(ROWS) - 10.2)
    x = middle[0] + step * (np.arange(COLUMNS) - 14.3)
    lat, lon = unproject(pyproj.CRS.from_cf(mapping), x * scale, y * scale)
    dims = ("rlat", "rlon") if mapping is ROTATED else ("y", "x")
    names = ["grid_latitude", "grid_longitude"]
    names = names if mapping is ROTATED else [f"projection_{dim}_coordinate" for dim in dims]
    variables = {
        dim: (dim, values, {"standard_name": name, "units": units})
        for dim, values, name in zip(dims, (y, x), names, strict=True)
    }
    variables["crs"] = ((), np.int32(0), mapping)
    about = {"grid_mapping": "crs"}
    if has_places:
        variables |= {"lat": (dims, lat, NORTH), "lon": (dims, lon, EAST)}
        about["coordinates"] = "lat lon"
    return with_values(dims, lat, lon, variables, **about)


def utm():
    """As Sentinel has it: a code and a transform, and no axes."""
    transform = [600.0, 0, 399960, 0, -600, 5800020]
    x, y = 399960 + 600 * (np.arange(COLUMNS) + 0.5), 5800020 - 600 * (np.arange(ROWS) + 0.5)
    about = {"proj:code": "EPSG:32633", "spatial:transform": transform}
    return with_values(("y", "x"), *unproject(32633, x, y), {}, **about)


def rectilinear(west=0.0, **more):
    lat, lon = np.linspace(60, -60, ROWS), west + np.arange(COLUMNS) * 12
    variables = {
        "lat": ("lat", lat, NORTH | {"bounds": "lat_bnds"}),
        "lat_bnds": (("lat", "nv"), np.add.outer(lat, [3, -3])),
        "lon": ("lon", lon, EAST),
    }
    about = {"coordinates": " ".join(more)} if more else {}
    places = np.meshgrid(lat, lon, indexing="ij")
    return with_values(("lat", "lon"), *places, variables | more, **about)


def with_many_coordinates():
    """As cfgrib writes them."""
    valid = ("time", np.arange(STEPS) * 6.0, {"units": "hours since 2020-01-01"})
    scalars = {name: ((), 2.0, {"units": "m"}) for name in "abcdefghij"}
    return rectilinear(valid_time=valid, **scalars)


def curvilinear():
    row, column = np.ix_(np.arange(ROWS), np.arange(COLUMNS))
    lat, lon = 20 + row + column / 4.1, 160 + 1.5 * column - row / 4.1
    lon = (lon + 180) % 360 - 180
    variables = {"lat": (("j", "i"), lat, NORTH), "lon": (("j", "i"), lon, EAST)}
    return with_values(("j", "i"), lat, lon, variables, coordinates="lat lon")


def wrf():
    grid, dims = projected(LAMBERT, 30e3), ("Time", "south_north", "west_east")
    lat, lon = (np.stack([each.astype("f4")] * STEPS) for each in (grid.lat, grid.lon))
    variables = {"XLAT": (dims, lat, {"units": "degree_north"})}
    variables |= {"XLONG": (dims, lon, {"units": "degree_east"})}
    places = lat[0].astype("f8"), lon[0].astype("f8")
    return with_values(dims[1:], *places, variables, time="Time", coordinates="XLONG XLAT")


def unstructured():
    random = np.random.default_rng(0)
    lat, lon = np.degrees(np.arcsin(random.uniform(-1, 1, 500))), random.uniform(-180, 180, 500)
    variables = {"clat": ("cell", np.radians(lat), {"units": "radian"})}
    variables |= {"clon": ("cell", np.radians(lon), {"units": "radian"})}
    return with_values(("cell",), lat, lon, variables, coordinates="clon clat")


def healpix(is_nested, cells=None):
    import healpy

    pixels = np.arange(768) if cells is None else cells
    lon, lat = healpy.pix2ang(8, pixels, is_nested, lonlat=True)
    mapping = {"grid_mapping_name": "healpix", "healpix_nside": 8, "healpix_order": "nest"}
    if not is_nested:
        mapping = {"grid_mapping_name": "healpix", "refinement_level": 3, "indexing_scheme": "ring"}
    variables = {"crs": ((), np.int32(0), mapping)}
    variables |= {} if cells is None else {"cell": ("cell", cells)}
    return with_values(("cell",), lat, lon, variables, grid_mapping="crs")


KINDS = {
    "rectilinear": rectilinear,
    "many coordinates": with_many_coordinates,
    "curvilinear": curvilinear,
    "unstructured": unstructured,
    "wrf": wrf,
    "lambert": lambda: projected(LAMBERT, 90, "km", 1000),
    "lambert with places": lambda: projected(LAMBERT, 90e3, has_places=True),
    "rotated": lambda: projected(ROTATED, 1.1, "degrees", middle=(-5, 0)),
    "polar": lambda: projected(POLAR, 200e3),
    "satellite": lambda: projected(SATELLITE, 0.013, "rad", SATELLITE["perspective_point_height"]),
    "utm": utm,
    "healpix": lambda: healpix(True),
    "part of healpix": lambda: healpix(False, np.arange(700, 100, -1)),
}


def write_points(path, lat, lon):
    rows = (f"P{n},{float(y)},{float(x)}\n" for n, (y, x) in enumerate(zip(lat, lon, strict=True)))
    path.write_text("name,lat,lon\n" + "".join(rows))
    return path


def write_polygons(path, *polygons):
    features = [
        {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": rings}}
        for rings in polygons
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def star(lon, lat, radius, random):
    """A closed ring around a place, whose longitudes run on across the seam."""
    angles = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    reach = radius * random.uniform(0.55, 1, 9)
    ring = np.c_[lon + reach * np.cos(angles), np.clip(lat + reach * np.sin(angles), -90, 90)]
    return [*ring.tolist(), ring[0].tolist()]


def are_inside(rings, lat, lon):
    """By GDAL, which burns the polygon into one tiny cell around each place."""
    from rasterio import Affine, features

    shape = {"type": "Polygon", "coordinates": rings}
    (west, south), (east, north) = np.min(rings[0], 0), np.max(rings[0], 0)
    lon = (lon - west) % 360 + west
    inside = (lon <= east) & (lat >= south) & (lat <= north)
    for at in map(tuple, np.argwhere(inside)):
        cell = Affine(1e-5, 0, lon[at] - 5e-6, 0, -1e-5, lat[at] + 5e-6)
        inside[at] = features.rasterize([shape], (1, 1), transform=cell)[0, 0]
    return inside
