"""What CDO, NCO, GDAL, NCL and netCDF4-python make of a file whose variable is `v`.

`dims` ends with those of y and x. Before them may come `time`, or the bands of a raster. Each judge
returns the `means` of the steps by the tool's own arithmetic, and whatever else the tool shows.
"""

import datetime
import json
import re
from pathlib import Path

import cftime
import netCDF4
import numpy as np

from support.tools import run


def stamps(dates):
    return [date.strftime("%Y-%m-%dT%H:%M:%S") for date in np.ravel(dates)]


def stamp_of(year, month, day, hour, minute, second, calendar):
    """To a millisecond: a writer's reals, or a tool's, may give a whole minute as 59.999999 s."""
    try:
        date = cftime.datetime(*map(int, [year, month, day, hour, minute]), calendar=calendar)
    except ValueError as error:
        return str(error)
    date += datetime.timedelta(milliseconds=round(float(second) * 1000))
    return date.isoformat()


def dates_in(file, name="time"):
    """Bounds are read in the units of their axis, as CF has it."""
    time = file["time"]
    assert not np.ma.is_masked(file[name][:])
    return stamps(cftime.num2date(file[name][:], time.units, getattr(time, "calendar", "standard")))


def reals(variable):
    return np.ma.filled(variable[:].astype("f8"), np.nan)


def maps_of(variable, dims):
    """As steps, rows and columns."""
    values = reals(variable).transpose([variable.dimensions.index(name) for name in dims])
    return values.reshape(-1, *values.shape[-2:])


def describe(path, dims):
    with netCDF4.Dataset(path) as file:
        y, x = file[dims[-2]], file[dims[-1]]
        found = {"values": maps_of(file["v"], dims), "y": reals(y), "x": reals(x)}
        found["in degrees"] = [getattr(axis, "units", "").startswith("degree") for axis in (y, x)]
        if "time" in dims:
            bounds = getattr(file["time"], "bounds", None)
            found |= {"dates": dates_in(file), "bounds": bounds and dates_in(file, bounds)}
        return found


def by_python(path, dims, folder):
    with netCDF4.Dataset(path) as file:
        across = tuple(file["v"].dimensions.index(name) for name in dims[-2:])
        means = np.ma.filled(file["v"][:].astype("f8").mean(across), np.nan)
    return describe(path, dims) | {"means": np.ravel(means)}


def by_cdo(path, dims, folder):
    """Its copy shows how it has read the values, the axes and the bounds."""
    run("cdo", "-s", "-O", "-f", "nc4", "-b", "F64", "-selname,v", path, folder / "cdo.nc")
    operators = ["outputf,%.12g,1", "-fldmean,weights=false", "-selname,v"]
    means = run("cdo", "-s", "--double", *operators, path)
    found = describe(folder / "cdo.nc", dims) | {"means": list(map(float, means.split()))}
    if "time" in dims:
        found["dates"] = run("cdo", "-s", "showtimestamp", path).split()
    return found


def by_nco(path, dims, folder):
    y, x = dims[-2:]
    script = f"vs=double(v)*1;mean=double(v).avg(${y},${x});ys=double({y})+0;xs=double({x})+0"
    run("ncap2", "-O", "-4", "-v", "-s", script, path, folder / "nco.nc")
    with netCDF4.Dataset(folder / "nco.nc") as file:
        file.set_auto_scale(False)
        found = {"values": maps_of(file["vs"], dims), "means": np.ravel(reals(file["mean"]))}
        found |= {"y": reals(file["ys"]), "x": reals(file["xs"])}
    return found | ({"dates": nco_dates(path)} if "time" in dims else {})


def nco_dates(path):
    listing = run("ncks", "--dt_fmt=3", "-H", "-C", "-v", "time", path)
    with netCDF4.Dataset(path) as file:
        calendar = getattr(file["time"], "calendar", "standard")
    dates = re.findall(r'"(\d{4})-(\d+)-(\d+)T(\d+):(\d+):([\d.]+)"', listing.split("data:")[1])
    return [stamp_of(*date, calendar) for date in dates]


def by_ncl(path, dims, folder):
    """NCL reports an error in its output, and goes on. -s spares it the libraries for plots."""
    names = ",".join(f'"{name}"' for name in dims)
    script = Path(__file__).with_name("judge.ncl")
    output = run("ncl", "-Q", "-n", "-s", f'path="{path}"', f"dims=(/{names}/)", script)
    assert "fatal:" not in output, output[output.find("fatal:") :]
    found = {}
    for key, text in re.findall(r"^(\w+)=(.*)", output, re.MULTILINE):
        found.setdefault(key, []).append(text if key == "calendar" else float(text))
    found["values"] = np.reshape(found["values"], (-1, len(found["y"]), len(found["x"])))
    if "time" in dims:
        (calendar,) = found.pop("calendar", ["standard"])
        found["dates"] = [stamp_of(*t, calendar) for t in np.reshape(found.pop("clock"), (-1, 6))]
    return found


def gdalinfo(path, name="v"):
    options = ["--config", "GDAL_PAM_ENABLED", "NO", "-json", "-stats"]
    return json.loads(run("gdalinfo", *options, f"NETCDF:{path}:{name}"))


def gdal_cells(path, name="v"):
    """The first band as rows of x, y and the stored value, from the top left."""
    options = ["-q", "-b", "1", "-ot", "Float64", "-of", "XYZ"]
    text = run("gdal_translate", *options, f"NETCDF:{path}:{name}", "/vsistdout/")
    return np.array([line.split() for line in text.splitlines()], "f8")


def epsg_of(info):
    found = re.search(r'ID\["EPSG",(\d+)\]\]$', info.get("coordinateSystem", {}).get("wkt", ""))
    return found and int(found[1])


def by_gdal(path, dims, folder):
    info, cells = gdalinfo(path), gdal_cells(path)
    first, bands = info["bands"][0], [band["metadata"][""] for band in info["bands"]]
    if first["metadata"].get("IMAGE_STRUCTURE", {}).get("PIXELTYPE") == "SIGNEDBYTE":
        cells[:, 2] = cells[:, 2].astype("u1").view("i1")  # before 3.7 that is up to the caller
    scale, offset = first.get("scale", 1), first.get("offset", 0)
    cells[:, 2] = cells[:, 2] * scale + offset
    means = [float(band["STATISTICS_MEAN"]) * scale + offset for band in bands]
    found = {"means": means, "cells": cells, "epsg": epsg_of(info)}
    if "time" in dims:
        about, times = info["metadata"][""], [float(band["NETCDF_DIM_time"]) for band in bands]
        calendar = about.get("time#calendar", "standard")
        found["dates"] = stamps(cftime.num2date(times, about["time#units"], calendar))
    return found
