"""Small CF datasets of the kinds that archives hold. Each has a variable `v` along `time`."""

import numpy as np
import xarray as xr

from support.stores import noise

LAT = ("lat", np.linspace(-70, 70, 8), {"units": "degrees_north", "standard_name": "latitude"})
LON = ("lon", np.arange(0.0, 360, 30), {"units": "degrees_east", "standard_name": "longitude"})


def dataset(coordinates, calendar="standard", **attributes):
    about = {"units": "days since 2000-01-01", "calendar": calendar, "standard_name": "time"}
    coordinates = {"time": ("time", np.arange(6) * 20, about), **coordinates}
    result = xr.Dataset(coords=coordinates, attrs={"Conventions": "CF-1.8"})
    shape = tuple(result.sizes.values())
    return result.assign(v=(tuple(result.sizes), noise(shape), {"units": "K", **attributes}))


def gaps():
    result = dataset({"lat": LAT, "lon": LON})
    result.v[:2, :3, :4] = result.v[:, 5, 5] = np.nan
    result.v.encoding["_FillValue"] = np.float32(1e20)
    return result


def packed():
    result = gaps()
    result.v.encoding = {
        "dtype": "i2",
        "scale_factor": 0.01,
        "add_offset": 280.0,
        "_FillValue": -32768,
    }
    return result


def bounds():
    result = dataset({"lat": LAT, "lon": LON})
    for name, reach in [("time", 10), ("lat", 10), ("lon", 15)]:
        result[name].attrs["bounds"] = f"{name}_bnds"
        result[f"{name}_bnds"] = ((name, "bnds"), result[name].values[:, None] + [-reach, reach])
    return result


def days360():
    return dataset({"lat": LAT, "lon": LON}, "360_day")


def projected():
    axes = {
        name: (
            name,
            np.arange(length) * 5e5,
            {"units": "m", "standard_name": f"projection_{name}_coordinate"},
        )
        for name, length in [("y", 7), ("x", 9)]
    }
    result = dataset(axes, grid_mapping="crs")
    y, x = np.meshgrid(np.arange(7.0), np.arange(9.0), indexing="ij")
    mapping = {
        "grid_mapping_name": "lambert_conformal_conic",
        "standard_parallel": [30.0, 60.0],
        "longitude_of_central_meridian": 10.0,
        "latitude_of_projection_origin": 45.0,
    }
    places = {
        "lat": (("y", "x"), 30 + 4 * y + x / 9, LAT[2]),
        "lon": (("y", "x"), 5 * x + y / 7, LON[2]),
    }
    return result.assign(crs=((), 0, mapping)).assign_coords(places)


def stations():
    names = np.array(["Oslo", "Zürich", "São Paulo", "Perth", "Lima"], object)
    return dataset(
        {
            "name": ("station", names, {"cf_role": "timeseries_id"}),
            "lat": ("station", [59.9, 47.4, -23.6, -32.0, -12.0], LAT[2]),
            "lon": ("station", [10.8, 8.5, 313.4, 115.9, 283.0], LON[2]),
        }
    )


def levels():
    about = {"units": "hPa", "positive": "down", "axis": "Z"}
    return dataset({"level": ("level", [1000, 850, 500], about), "lat": LAT, "lon": LON})


DATASETS = {
    make.__name__: make for make in [packed, gaps, bounds, days360, projected, stations, levels]
}
