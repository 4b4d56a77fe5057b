"""GDAL and rioxarray. Each is told what the data is, and keeps its defaults."""

import xarray as xr

from support.draws.libraries import RANGE, draw_netcdf, to_zarr
from support.draws.places import add_axes, draw_grid
from support.draws.times import add_times_as_objects
from support.draws.values import Values
from support.tools import run

TYPES = ["u1", "u1", "i2", "i2", "u2", "i4", "f4", "f4", "f4", "f8"]
GDAL_BLOCK = 256


def draw_raster(draw):
    """Returns its transform and its nodata."""
    from rasterio.transform import Affine

    transform = Affine(*draw_grid(draw, is_north_up=True))
    values = Values(draw, TYPES)
    nodata = values.draw_mark() if draw.maybe("nodata") else None
    values.add_gaps(*[nodata] * (nodata is not None))
    values.add_nans()
    values.finish()
    return transform, nodata


def draw_geotiff(draw):
    import rasterio

    transform, nodata = draw_raster(draw)
    count, height, width = draw.shape
    profile = {"count": count, "height": height, "width": width, "dtype": draw.stored.dtype.name}
    profile |= {"crs": f"EPSG:{draw.epsg}", "transform": transform, "nodata": nodata}
    path = draw.folder / "source.tif"
    with rasterio.open(path, "w", **profile) as file:
        file.write(draw.stored)
        if "scale_factor" in draw.attributes:
            file.scales, file.offsets = [draw.scale] * count, [draw.offset] * count
        # As GDAL carries a list over from netCDF, or from HDF4.
        form = draw.choose("list", ["{{{},{}}}", "{}, {}"])
        for name in draw.attributes.keys() & RANGE:
            ends = draw.attributes[name]
            file.update_tags(**{name: form.format(*ends) if name == "valid_range" else ends})
    return path


def by_gdal(draw):
    """The system's GDAL, and rasterio's, which is recent enough to write the final form of v3."""
    import rasterio.shutil

    program = draw.choose("program", ["gdal_translate", "gdalmdimtranslate", *["rasterio"] * 3])
    if program == "gdalmdimtranslate":
        # It copies no scalar, so a grid's place reaches the store only by CF's own means.
        draw.settled = {"axes": True, "link": "grid_mapping"}
        run(program, "-q", "-of", "Zarr", draw_netcdf(draw, is_copied=True), draw.path)
        return
    # One band: given several, GDAL 3.13 fails to write their nodata and packing.
    draw.shape, draw.dims = (1, 3 * GDAL_BLOCK + 3, draw.shape[2]), ["Y", "X"]
    draw.chunks = 1, GDAL_BLOCK, GDAL_BLOCK
    source = draw_geotiff(draw)
    if program == "rasterio":
        format = draw.choose("format", ["ZARR_V2", "ZARR_V3", "ZARR_V3"])
        rasterio.shutil.copy(source, draw.path, driver="Zarr", format=format)
    else:
        run(program, "-q", "-of", "Zarr", source, draw.path)


def by_rioxarray(draw):
    import rioxarray

    if draw.choose("source", ["GeoTIFF", "GeoTIFF", "memory"]) == "memory":
        to_zarr(draw, georeferenced_in_memory(draw).to_dataset(name="v"))
        return
    bands = draw.choose("bands", [1, 1, 3])
    draw.shape, draw.dims = (bands, *draw.shape[1:]), ["band", "y", "x"]
    options = draw.choose("opened", [{}, {}, {"masked": True}, {"mask_and_scale": True}])
    with rioxarray.open_rasterio(draw_geotiff(draw), **options) as raster:
        if bands == 1 and draw.maybe("squeezed"):
            raster, draw.dims = raster.squeeze(), ["y", "x"]
        to_zarr(draw, raster.to_dataset(name="v"))


def georeferenced_in_memory(draw):
    add_times_as_objects(draw, may_have_bounds=False)
    _, nodata = draw_raster(draw)
    add_axes(draw, ["f8"], has_units=False)
    dims, stored, about = draw.variable()
    raster = xr.DataArray(stored, draw.coordinates, dims, attrs=about)
    return raster.rio.write_crs(draw.epsg).rio.write_nodata(nodata)
