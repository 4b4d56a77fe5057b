#!/usr/bin/env python3
"""Writes the made-up data of the guide: sample.zarr, and those in samples/."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
AIR = {"standard_name": "air_temperature", "units": "K"}
SEA = {"standard_name": "sea_surface_temperature", "units": "K"}
PACKED = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 273.15, "_FillValue": -32768}


def grid(step: float) -> dict[str, Any]:
    return {
        "lat": ("lat", np.arange(step / 2 - 90, 90, step), NORTH),
        "lon": ("lon", np.arange(step / 2, 360, step), EAST),
    }


def climate(place: xr.Dataset, month: Any) -> xr.DataArray:
    y, x = place.lat * np.pi / 180, place.lon * np.pi / 180
    kelvin = 255 + 45 * np.cos(y) - np.cos(month * np.pi / 6) * (12 * np.sin(y) + 2)
    return xr.DataArray(kelvin + 3 * np.sin(2 * x))


def write(name: str, title: str, dataset: xr.Dataset, attributes: Any, **encoding: Any) -> None:
    """The attributes and the encoding are those of the one variable."""
    [variable] = dataset.data_vars
    dataset[variable].attrs = attributes
    encodings = {key: {"_FillValue": None} for key in dataset.coords if key in ("lat", "lon")}
    dataset.assign_attrs(title=f"{title}, for trying zarrfs", Conventions="CF-1.8").to_zarr(
        Path(__file__).parent / name,
        mode="w",
        zarr_format=3,
        encoding=encodings | {variable: encoding},
    )


def monthly() -> xr.Dataset:
    months = xr.Dataset(coords={"time": xr.date_range("2020", periods=12, freq="MS"), **grid(10)})
    return months.assign(tas=climate(months, months.time.dt.month - 1).transpose("time", ...))


def year(number: int) -> xr.Dataset:
    starts = xr.date_range(str(number), periods=12, freq="MS")
    months = xr.Dataset(coords={"time": starts, **grid(30)})
    kelvin = climate(months, months.time.dt.month - 1) + (number - 2020) / 2
    return months.assign(tas=kelvin.transpose("time", ...))


def levels() -> xr.Dataset:
    pressure = ("level", [1000.0, 850, 700, 500], {"units": "hPa", "positive": "down"})
    hours = xr.date_range("2020-06-01", periods=24, freq="h")
    air = xr.Dataset(coords={"time": hours, "level": pressure, **grid(30)})
    kelvin = climate(air, 5) + (air.level - 1000) / 14 - np.cos(air.time.dt.hour * np.pi / 12)
    return air.assign(t=kelvin.transpose("time", "level", ...))


def gauges() -> xr.Dataset:
    numbers, days = np.arange(1, 21), np.arange(31)
    flow = 10 * numbers + np.round(5 * np.sin(days / 5), 1)[:, None]
    return xr.Dataset(
        {"flow": (("time", "station"), flow)},
        {
            "time": xr.date_range("2020-06-01", periods=len(days)),
            "gauge": ("station", np.array([f"G{number:03}" for number in numbers], object)),
            "lat": ("station", 47 + numbers / 4, NORTH),
            "lon": ("station", 9 - numbers / 8, EAST),
        },
    )


def forecast() -> xr.Dataset:
    """The last two runs are on the axis, and have not been written yet."""
    starts = xr.date_range("2025-01-01", periods=8, freq="6h")
    leads = np.arange(0, 25, 12).astype("m8[h]").astype("m8[ns]")
    runs = xr.Dataset(coords={"init_time": starts, "lead_time": leads, **grid(30)})
    kelvin = climate(runs, 0) - np.sin((runs.init_time + runs.lead_time).dt.hour * np.pi / 12)
    written = kelvin.where(runs.init_time <= starts[5]).transpose("init_time", "lead_time", ...)
    return runs.assign(t2m=written)


def ocean() -> xr.Dataset:
    row, column = np.ix_(np.arange(30), np.arange(40))
    sea = xr.Dataset(
        coords={
            "time": xr.date_range("2020", periods=3, freq="MS"),
            "lat": (("y", "x"), 20 + row + column / 4, NORTH),
            "lon": (("y", "x"), -70 + 1.5 * column - row / 4, EAST),
        }
    )
    kelvin = climate(sea, sea.time.dt.month - 1).transpose("time", ...)
    return sea.assign(sst=kelvin)


def rain() -> xr.Dataset:
    days = xr.Dataset(
        coords={
            "time": xr.date_range("2020-06-01", periods=5),
            "lat": ("lat", np.arange(45.125, 53, 0.25), NORTH),
            "lon": ("lon", np.arange(4.125, 13, 0.25), EAST),
        }
    )
    return days.assign(pr=days.time.dt.day + (53 - days.lat) / 2 + days.lon / 4)


def lambert() -> xr.Dataset:
    """HRRR's projection, with coarser cells and no latitudes."""
    mapping = {
        "grid_mapping_name": "lambert_conformal_conic",
        "standard_parallel": 38.5,
        "longitude_of_central_meridian": -97.5,
        "latitude_of_projection_origin": 38.5,
        "earth_radius": 6371229.0,
    }
    axes = {
        name: (name, 1e5 * np.arange(-n, n + 1), {"standard_name": f"projection_{name}_coordinate"})
        for name, n in {"y": 15, "x": 26}.items()
    }
    hours = xr.date_range("2020-06-01", periods=3, freq="h")
    air = xr.Dataset(coords={"time": hours, **axes, "crs": ((), 0, mapping)})
    air.x.attrs["units"] = air.y.attrs["units"] = "m"
    return air.assign(t2m=295 - air.time.dt.hour - air.y / 1e5 + air.x / 1e6)


def write_stations() -> None:
    rows = (
        f"S{n + 1:03},{46 + n * 37 % 601 / 100:g},{5 + n * 53 % 701 / 100:g}" for n in range(300)
    )
    (Path(__file__).parent / "samples/stations.csv").write_text(
        "\n".join(["name,lat,lon", *rows, ""])
    )


def write_models() -> None:
    for model, member, number in itertools.product(range(3), range(3), [2020, 2021]):
        part = year(number).isel(time=[0, 6], lat=[2, 3], lon=[0, 1]) + model + member / 10
        path = Path(__file__).parent / f"samples/models/{'ABC'[model]}/r{member + 1}/{number}.nc"
        path.parent.mkdir(parents=True, exist_ok=True)
        part.assign(tas=part.tas.assign_attrs(AIR)).to_netcdf(path, format="NETCDF3_CLASSIC")


RAIN, MAPPED = {"long_name": "rainfall", "units": "mm day-1"}, AIR | {"grid_mapping": "crs"}
write("samples/rain.zarr", "Made-up rain", rain(), RAIN, dtype="f4", chunks=(5, 16, 18))
write("samples/lambert.zarr", "A made-up night", lambert(), MAPPED, **PACKED, chunks=(3, 31, 53))
write_stations()
write_models()
SHARDED = {"chunks": (3, 9, 18), "shards": (6, 18, 36)}
write("sample.zarr", "A made-up climate", monthly(), AIR, **PACKED, **SHARDED)
write("samples/levels.zarr", "A made-up day", levels(), AIR, **PACKED, chunks=(24, 2, 6, 12))
write("samples/gauges.zarr", "A made-up river", gauges(), {"units": "m3 s-1"}, chunks=(31, 10))
write("samples/forecast.zarr", "Made-up runs", forecast(), AIR, dtype="f4", chunks=(1, 3, 6, 12))
write("samples/ocean.zarr", "A made-up ocean", ocean(), SEA, **PACKED, chunks=(3, 15, 40))
for each in 2020, 2021, 2022:
    write(
        f"samples/years/{each}.zarr",
        "A made-up year",
        year(each),
        AIR,
        **PACKED,
        chunks=(12, 6, 12),
    )
