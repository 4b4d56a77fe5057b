"""Archives: one field over time, cut into netCDF files that may each be written otherwise."""

import datetime
from dataclasses import dataclass, field

import cftime
import netCDF4
import numpy as np

from support.files import backdate

LAT, LON = np.linspace(-60, 60, 5), np.arange(0.0, 360, 45)
DAY = datetime.timedelta(days=1)
EPOCH = "days since 1990-01-01"


def field_at(dates):
    """Quarters, which every packing here holds exactly. One cell is a gap, and moves."""
    days = cftime.date2num(dates, EPOCH, dates[0].calendar)
    hours = np.round(np.asarray(days, "f8") * 24).astype(int)
    cells = np.arange(LAT.size * LON.size).reshape(LAT.size, LON.size)
    values = (hours[:, None, None] * 7 + cells * 3) % 400 / 4
    return np.where(cells == hours[:, None, None] % 37, np.nan, values)


@dataclass
class Manner:
    format: str = "NETCDF4"
    dtype: str = "f4"
    fill: float = -999
    packing: dict = field(default_factory=dict)
    storage: dict = field(default_factory=dict)
    units: str = EPOCH
    lat: np.ndarray = field(default_factory=LAT.copy)
    attributes: dict = field(default_factory=lambda: {"units": "K"})


def write_file(path, dates, manner=None, bounds=None):
    manner, calendar = manner or Manner(), dates[0].calendar
    path.parent.mkdir(parents=True, exist_ok=True)
    with netCDF4.Dataset(path, "w", format=manner.format) as file:
        for name, length in {"time": None, "lat": len(LAT), "lon": len(LON), "nv": 2}.items():
            file.createDimension(name, length)
        time = file.createVariable("time", "f8", ["time"])
        time.setncatts({"units": manner.units, "calendar": calendar})
        time[:] = cftime.date2num(dates, manner.units, calendar)
        if bounds is not None:
            time.bounds = "time_bnds"
            numbers = cftime.date2num(bounds, manner.units, calendar)
            file.createVariable("time_bnds", "f8", ["time", "nv"])[:] = numbers
        for name, values, units in ("lat", manner.lat, "north"), ("lon", LON, "east"):
            file.createVariable(name, "f8", [name])[:] = values
            file[name].units = f"degrees_{units}"
        dimensions = ["time", "lat", "lon"]
        v = file.createVariable(
            "v", manner.dtype, dimensions, fill_value=manner.fill, **manner.storage
        )
        v.setncatts(manner.attributes | manner.packing)
        values = field_at(dates)[:, :: -1 if manner.lat[0] > 0 else 1]
        v[:] = np.ma.array(np.nan_to_num(values), mask=np.isnan(values))
    backdate(path)


def days_from(start, count, calendar="standard", hour=12):
    first = cftime.datetime(*start, hour, calendar=calendar)
    return [first + n * DAY for n in range(count)]


def write_days(folder, dates, name="%Y%m/v.%Y%m%d.nc", manner=lambda n: None):
    for n, date in enumerate(dates):
        write_file(folder / date.strftime(name), [date], manner(n))


def assert_shows(path, dates, bounds=None, where=...):
    with netCDF4.Dataset(path) as file:
        time, calendar = file["time"], dates[0].calendar
        wanted = cftime.date2num(dates, time.units, calendar)
        np.testing.assert_allclose(time[:], wanted, rtol=1e-15)
        if bounds is not None:
            units = getattr(file["time_bnds"], "units", time.units)
            wanted = cftime.date2num(bounds, units, calendar)
            np.testing.assert_allclose(file["time_bnds"][:], wanted, rtol=1e-15)
        shown = np.ma.filled(file["v"][where].astype("f8"), np.nan)
        values = field_at(dates)[:, :: -1 if file["lat"][0] > 0 else 1]
        np.testing.assert_array_equal(shown, values[where])
