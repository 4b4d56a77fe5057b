#!/usr/bin/env python3
"""Writes sample.zarr: a year of made-up monthly temperatures, packed, in a sharded v3 store."""

from pathlib import Path

import numpy as np
import xarray as xr

time = xr.date_range("2020-01-01", periods=12, freq="MS")
lat, lon = np.arange(-85.0, 90, 10), np.arange(5.0, 360, 10)
month, y, x = np.ix_(np.arange(12), np.radians(lat), np.radians(lon))
kelvin = 255 + 45 * np.cos(y) - np.cos(month * np.pi / 6) * (12 * np.sin(y) + 2) + 3 * np.sin(2 * x)

xr.Dataset(
    {"tas": (("time", "lat", "lon"), kelvin, {"standard_name": "air_temperature", "units": "K"})},
    {
        "time": time,
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    },
    {"title": "A made-up climate, for trying zarrfs", "Conventions": "CF-1.8"},
).to_zarr(
    Path(__file__).with_name("sample.zarr"),
    mode="w",
    zarr_format=3,
    encoding={
        "tas": {
            "dtype": "int16",
            "scale_factor": 0.01,
            "add_offset": 273.15,
            "_FillValue": -32768,
            "chunks": (3, 9, 18),
            "shards": (6, 18, 36),
        },
        "lat": {"_FillValue": None},
        "lon": {"_FillValue": None},
    },
)
