"""What CDO, NCO, GDAL and netCDF4-python make of a file whose variable is `v`."""

import json
import re

import cftime
import netCDF4
import numpy as np

from support.tools import run


def stamps(dates):
    return [date.strftime("%Y-%m-%dT%H:%M:%S") for date in np.ravel(dates)]


def dates_in(file, name="time"):
    """Bounds are read in the units of their axis, as CF has it."""
    time = file["time"]
    assert not np.ma.is_masked(file[name][:])
    return stamps(cftime.num2date(file[name][:], time.units, getattr(time, "calendar", "standard")))


def describe(path, dims):
    with netCDF4.Dataset(path) as file:
        variable = file["v"]
        across = tuple(variable.dimensions.index(name) for name in dims[1:])
        bounds = getattr(file["time"], "bounds", None)
        return {
            "means": np.ma.filled(variable[:].astype("f8").mean(across), np.nan),
            "dates": dates_in(file),
            "bounds": bounds and dates_in(file, bounds),
            "y": np.ma.filled(file[dims[1]][:].astype("f8"), np.nan),
            "x": np.ma.filled(file[dims[2]][:].astype("f8"), np.nan),
        }


def by_python(path, dims, folder):
    return describe(path, dims)


def by_cdo(path, dims, folder):
    """Its copy shows how it has read the axes and the bounds."""
    run("cdo", "-s", "-O", "-f", "nc4", "-b", "F64", "-selname,v", path, folder / "cdo.nc")
    means = run(
        "cdo", "-s", "--double", "outputf,%.12g,1", "-fldmean,weights=false", "-selname,v", path
    )
    dates = run("cdo", "-s", "showtimestamp", path).split()
    return describe(folder / "cdo.nc", dims) | {
        "means": list(map(float, means.split())),
        "dates": dates,
    }


def by_nco(path, dims, folder):
    script = (
        f"mean=double(v).avg(${dims[1]},${dims[2]});ys=double({dims[1]})+0;xs=double({dims[2]})+0"
    )
    run("ncap2", "-O", "-4", "-v", "-s", script, path, folder / "nco.nc")
    listing = run("ncks", "--dt_fmt=3", "-H", "-C", "-v", "time", path)
    with netCDF4.Dataset(folder / "nco.nc") as file:
        found = {
            key: np.ma.filled(file[name][:], np.nan)
            for key, name in [("means", "mean"), ("y", "ys"), ("x", "xs")]
        }
    return found | {"dates": re.findall(r'"(\d{4}-[^"]+?)(?:\.0+)?"', listing.split("data:")[1])}


def gdalinfo(path, name="v"):
    options = ["--config", "GDAL_PAM_ENABLED", "NO", "-json", "-stats"]
    return json.loads(run("gdalinfo", *options, f"NETCDF:{path}:{name}"))


def gdal_cells(path, name="v"):
    """The first band as rows of x, y and the stored value, from the top left."""
    text = run(
        "gdal_translate",
        "-q",
        "-b",
        "1",
        "-ot",
        "Float64",
        "-of",
        "XYZ",
        f"NETCDF:{path}:{name}",
        "/vsistdout/",
    )
    return np.array([line.split() for line in text.splitlines()], "f8")


def epsg_of(info):
    found = re.search(r'ID\["EPSG",(\d+)\]\]$', info.get("coordinateSystem", {}).get("wkt", ""))
    return found and int(found[1])


def by_gdal(path, dims, folder):
    info = gdalinfo(path)
    about, bands = info["metadata"][""], [band["metadata"][""] for band in info["bands"]]
    scale, offset = info["bands"][0].get("scale", 1), info["bands"][0].get("offset", 0)
    times = [float(band["NETCDF_DIM_time"]) for band in bands]
    cells = gdal_cells(path)
    cells[:, 2] = cells[:, 2] * scale + offset
    return {
        "means": [float(band["STATISTICS_MEAN"]) * scale + offset for band in bands],
        "dates": stamps(cftime.num2date(times, about["time#units"], about["time#calendar"])),
        "cells": cells,
        "epsg": epsg_of(info),
    }
