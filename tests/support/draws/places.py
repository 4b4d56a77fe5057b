"""Grids in degrees and metres, and the ways in which people say where they lie."""

import numpy as np

from support.draws.truth import Variable

WGS84 = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]'
)
UTM33 = (
    f'PROJCS["WGS 84 / UTM zone 33N",{WGS84},PROJECTION["Transverse_Mercator"],'
    'PARAMETER["latitude_of_origin",0],PARAMETER["central_meridian",15],'
    'PARAMETER["scale_factor",0.9996],PARAMETER["false_easting",500000],'
    'PARAMETER["false_northing",0],UNIT["metre",1],AUTHORITY["EPSG","32633"]]'
)
WKT = {4326: WGS84, 32633: UTM33}
# A projection, a corner and the size of a cell. The second has cells at 0 north and 0 east.
GRIDS = [(4326, 10, 60, 0.125), (4326, -0.09375, 0.09375, 0.0625), (4326, 200, -20, 0.0625)]
GRIDS += [(32633, 500000, 4000000, 30), (3035, 4321000, 3210000, 1000)]
GRIDS += [(3413, -200000, -900000, 6250), (5070, 100000, 1500000, 90), (3857, 10**6, 5 * 10**6, 50)]

NEED_AXES = ["cf", "bare", "_CRS", "_CRS url"]
WAYS = [*NEED_AXES, "proj", "spatial", "spatial node", "box", "spatial_ref"]


def draw_grid(draw, codes=None, is_north_up=False):
    """Returns its transform, in rasterio's order."""
    grids = [grid for grid in GRIDS if not codes or grid[0] in codes]
    draw.epsg, left, top, size = draw.choose("grid", grids)
    down = -size if is_north_up else draw.choose("y step", [-size, -size, size])
    draw.y = top + down * (np.arange(draw.shape[1]) + 0.5)
    draw.x = left + size * (np.arange(draw.shape[2]) + 0.5)
    draw.is_in_degrees = draw.epsg == 4326
    return [size, 0, left, 0, down, top]


def add_places(draw, ways=WAYS, axis_types=("f8", "f4", "i8")):
    way = draw.choose("georeference", ways)
    codes = {"cf": [4326], "_CRS": WKT, "spatial_ref": WKT}.get(way)
    transform = draw_grid(draw, codes, is_north_up=way == "box")
    names = [("y", "x"), ("Y", "X")]
    if draw.is_in_degrees or way == "bare":  # some call their metres so too
        names += [("lat", "lon"), ("latitude", "longitude")]
    draw.dims[1:] = draw.choose("names", names)
    draw.order = draw.choose("order", [(0, 1, 2)] * 6 + [(0, 2, 1), (1, 2, 0)])
    if way in NEED_AXES or draw.maybe("axes"):
        add_axes(draw, axis_types, has_units=way == "cf")
    if way in ("cf", "bare"):
        draw.epsg = None
        if way == "bare" and draw.is_in_degrees and draw.dims[2] in "xX":
            draw.is_in_degrees = None
    else:
        state_georeference(draw, way, transform)


def add_axes(draw, types, has_units):
    is_whole = not (draw.x % 1).any() and not (draw.y % 1).any()
    dtype = draw.choose("axis type", [dtype for dtype in types if is_whole or dtype[0] == "f"])
    for name, values, way in zip(draw.dims[1:], [draw.y, draw.x], ["north", "east"], strict=True):
        about = {"units": f"degrees_{way}"} if has_units else {}
        draw.coordinates[name] = Variable([name], values.astype(dtype), about)


def state_georeference(draw, way, transform):
    size, _, left, _, down, top = transform
    holder = draw.group_attributes if draw.maybe("on the group") else draw.attributes
    if way == "_CRS":
        draw.attributes["_CRS"] = {"wkt": WKT[draw.epsg]}
    elif way == "_CRS url":
        draw.attributes["_CRS"] = {"url": f"http://www.opengis.net/def/crs/EPSG/0/{draw.epsg}"}
    elif way == "proj":
        holder |= {"proj:epsg": draw.epsg, "proj:transform": [*transform, 0, 0, 1]}
    elif way == "spatial_ref":
        about = {"crs_wkt": WKT[draw.epsg], "GeoTransform": f"{left} {size} 0 {top} 0 {down}"}
        draw.coordinates["spatial_ref"] = Variable([], np.zeros((), "i4"), about)
        draw.attributes[draw.choose("link", ["grid_mapping", "coordinates"])] = "spatial_ref"
    else:
        draw.group_attributes["proj:code"] = f"EPSG:{draw.epsg}"
        holder["spatial:dimensions"] = draw.dims[1:]
        if way == "box":
            holder["spatial:bbox"] = [
                left,
                top + down * len(draw.y),
                left + size * len(draw.x),
                top,
            ]
        elif way == "spatial":
            holder["spatial:transform"] = transform
        else:
            holder["spatial:transform"] = [size, 0, draw.x[0], 0, down, draw.y[0]]
            holder["spatial:registration"] = "node"
