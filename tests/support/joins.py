"""A small dataset, and stores that each hold a part of it in a form of their own."""

import datetime
import itertools

import cftime
import netCDF4
import numpy as np

from support.mounts import refusal
from support.readers import in_order, values_of
from support.stores import BYTES, Store, sharding

DIMS = ["member", "time", "lat", "lon"]
START = datetime.datetime(2019, 12, 20)

# Each holds every multiple of a half from 200 to 350 exactly: (type, scale, offset, gap).
PACKINGS = [
    ("f4", None, None, np.nan),
    ("f8", None, None, -999.0),
    (">f4", None, None, 1e20),
    ("i2", 0.5, 250.0, -32768),
    ("i2", 0.25, 0.0, 32767),
    ("u2", 0.5, 100.0, 0),
    ("i4", 0.125, -10.0, -1),
]

# (units, hours in one, epoch, type)
CLOCKS = [
    ("hours since 2019-12-20", 1, START, "i4"),
    ("days since 1850-01-01", 24, datetime.datetime(1850, 1, 1), "f8"),
    ("minutes since 2020-01-01 06:00:00", 1 / 60, datetime.datetime(2020, 1, 1, 6), "i8"),
    ("seconds since 1970-01-01", 1 / 3600, datetime.datetime(1970, 1, 1), "f8"),
]


class Original:
    def __init__(self, random, members=3, steps=40):
        self.random = random
        self.coordinates = {
            "member": np.arange(1, members + 1),
            "time": np.arange(steps) * 18,  # hours
            "lat": np.linspace(60, -60, random.integers(2, 8)),
            "lon": np.arange(random.integers(2, 9)) * 22.5,
        }
        shape = [len(values) for values in self.coordinates.values()]
        self.variables = {name: random.integers(400, 700, shape) / 2 for name in "ab"}
        for values in self.variables.values():
            values[random.random(shape) < 0.1] = np.nan

    def dates(self, where=slice(None)):
        return [START + datetime.timedelta(hours=int(h)) for h in self.coordinates["time"][where]]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def cuts(self, dim):
        length = len(self.coordinates[dim])
        inner = self.random.choice(range(1, length), self.random.integers(1, min(length, 5)), False)
        return [slice(*ends) for ends in itertools.pairwise([0, *sorted(inner), length])]

    def add_time(self, store, where, step=1):
        units, hours, epoch, dtype = self.pick(CLOCKS)
        dates = self.dates(where)[::step]
        since = np.array([(date - epoch).total_seconds() / 3600 for date in dates])
        counts = since / hours if hours >= 1 else since * round(1 / hours)
        store.array("time", counts.astype(dtype), dims="time", attributes={"units": units})

    def add_variable(self, store, name, values, dims):
        dtype, scale, offset, gap = self.pick(
            PACKINGS[: 2 if store.format == 3 else 3] + PACKINGS[3:]
        )
        attributes = {"units": "K"} | (
            {"scale_factor": scale, "add_offset": offset} if scale else {}
        )
        stored = np.where(np.isnan(values), gap, (values - (offset or 0)) / (scale or 1))
        chunks = [int(self.random.integers(1, length + 2)) for length in values.shape]
        settings = {"fill_value": "NaN" if np.isnan(gap) else gap}
        if store.format == 3 and not np.isnan(gap):
            attributes["missing_value"] = gap
        if store.format == 3 and self.random.random() < 0.4:
            settings["codecs"] = [sharding(chunks, [BYTES])]
            chunks = [2 * length for length in chunks]
        if store.format == 2 and self.random.random() < 0.4:
            settings["order"] = "F"
        store.array(name, stored.astype(dtype), chunks, dims, attributes, **settings)

    def write(self, path, names="ab", time=slice(None), member=slice(None)):
        """A member that is one index leaves its dimension out."""
        store = Store(path, self.pick([2, 3]))
        dims = DIMS[isinstance(member, int) :]
        self.add_time(store, time)
        for dim, units in [("lat", "degrees_north"), ("lon", "degrees_east")]:
            values = self.coordinates[dim].astype(self.pick(["f4", "f8"]))
            store.array(dim, values, dims=dim, attributes={"units": units})
        if "member" in dims:
            store.array("member", self.coordinates["member"][member], dims="member")
        for name in names:
            self.add_variable(store, name, self.variables[name][member, time], dims)
        return store.consolidate() if self.random.random() < 0.5 else store

    def write_reoriented(self, path, names, time):
        """With some axes reversed, and each variable's dimensions in an order of its own."""
        store = Store(path, self.pick([2, 3]))
        steps = {dim: self.pick([1, -1]) for dim in DIMS}
        self.add_time(store, time, steps["time"])
        for dim in ["member", "lat", "lon"]:
            store.array(dim, self.coordinates[dim][:: steps[dim]], dims=dim)
        for name in names:
            order = self.random.permutation(4)
            values = self.variables[name][:, time][tuple(np.s_[::s] for s in steps.values())]
            self.add_variable(store, name, values.transpose(order), [DIMS[d] for d in order])


def text(values, format, is_fixed):
    """The values and the settings of an array of strings."""
    values = np.array(values, str if is_fixed else object)
    if format == 2 or not is_fixed:
        return values, {}
    kind = {"name": "fixed_length_utf32", "configuration": {"length_bytes": values.itemsize}}
    return values, {"data_type": kind, "fill_value": ""}


class Part(Store):
    """A store with the given days of 2015."""

    def __init__(self, folder, number, format, days, attributes=None, time=None):
        super().__init__(folder / f"part{number}.zarr", format, attributes)
        units = {"units": "days since 2015-01-01"} | (time or {})
        self.add("time", np.array(days, "f8"), "time", **units)

    def add(self, name, values, dims, chunks=None, **attributes):
        values = np.asarray(values)
        fill = {"fill_value": "NaN"} if values.dtype.kind == "f" else {}
        return self.array(name, values, chunks, dims.split(), attributes, **fill)

    def add_text(self, name, values, dims, is_fixed=False, **attributes):
        values, settings = text(values, self.format, is_fixed)
        return self.array(name, values, None, dims.split(), attributes, **settings)


def refused(folder, *options):
    message = refusal(folder / "part*", *options)
    assert "part0.zarr" in message
    assert "part1.zarr" in message
    return message


def maps(folder, number, format, time=None, root=None, **attributes):
    """Two days of a map, whose values count the days from 1."""
    days = np.array([0, 1]) + 2 * number
    part = Part(folder, number, format, days, root, time)
    part.add("lat", [-10.0, 10.0], "lat", units="degrees_north")
    part.add("lon", [0.0, 180.0], "lon", units="degrees_east")
    return part.add("v", np.ones((2, 2, 2)) + days[:, None, None], "time lat lon", **attributes)


def shown(path, name):
    """What netCDF4-python makes of a variable, as lists with None for gaps."""
    with netCDF4.Dataset(path) as file:
        variable = file[name]
        if variable.dtype in (str, "S1"):
            return np.asarray(values_of(variable)).astype(str).tolist()
        return in_order(variable, ["member"]).tolist()


def contents(path, names="ab"):
    """What a netCDF file means: its dates, and its variables with NaN for gaps."""
    with netCDF4.Dataset(path) as file:
        time = file["time"]
        dates = cftime.num2pydate(np.atleast_1d(time[:]), time.units)
        return list(dates), {
            n: np.ma.filled(in_order(file[n], ["member"]).astype("f8"), np.nan) for n in names
        }
