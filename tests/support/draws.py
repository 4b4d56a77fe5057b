"""Random datasets as archives hold them, each with the truth that it was drawn from.

A draw has a variable `v` on `time` and a horizontal grid. The truth is in plain terms: dates, the
centres of the cells, and values with NaN for the gaps.
"""

import base64
import datetime
import itertools
import random
import struct

import cftime
import numpy as np

from support.stores import Store

CALENDARS = ["standard", "proleptic_gregorian", "gregorian", "julian", "noleap", "365_day"]
CALENDARS += ["all_leap", "360_day"]
NANOSECONDS = {"nanoseconds": 1, "microseconds": 10**3, "milliseconds": 10**6, "seconds": 10**9}
NANOSECONDS |= {"minutes": 60 * 10**9, "hours": 3600 * 10**9, "days": 86400 * 10**9}
NUMPY_UNITS = dict(zip(NANOSECONDS, ["ns", "us", "ms", "s", "m", "h", "D"], strict=True))
SYMBOLS = {"milliseconds": "ms", "seconds": "s", "minutes": "min", "hours": "hr", "days": "d"}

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
# A corner and the size of a cell.
GRIDS = {4326: (10, 40, 0.25), 32633: (500000, 4000000, 30), 3035: (4321000, 3210000, 1000)}
GRIDS |= {3413: (-200000, -900000, 6250), 5070: (100000, 1500000, 90), 3857: (10**6, 5 * 10**6, 50)}


def numpy_time(values):
    """The arguments with which `Store.array` writes NumPy's times in v3."""
    unit, count = np.datetime_data(values.dtype)
    name = "numpy.datetime64" if values.dtype.kind == "M" else "numpy.timedelta64"
    settings = {"unit": unit, "scale_factor": count}
    return {"data_type": {"name": name, "configuration": settings}, "fill_value": "NaT"}


class Draw:
    def __init__(self, seed, path):
        self.random, self.choices = random.Random(seed), {}
        self.store = Store(path, self.choose("format", [2, 3]))
        self.shape = self.random.randint(2, 4), *self.random.sample(range(3, 7), 2)
        self.attributes, self.group_attributes = {}, {}
        self.draw_time()
        self.draw_grid()
        self.draw_values()
        self.store.group("", self.group_attributes)
        self.draw_selection()

    def __repr__(self):
        return repr(self.choices)

    def choose(self, name, options):
        self.choices[name] = self.random.choice(options)
        return self.choices[name]

    def add_axis(self, name, values, dims, attributes):
        """Writers leave a fill of 0 on axes, and converters copy it into the attributes."""
        fill = self.choose(f"{name} fill", ["default", "zero", "zero attribute"])
        changes = {"fill_value": 0} if fill != "default" else {}
        if values.dtype.kind == "M":
            changes = numpy_time(values) if self.store.format == 3 else {}
        elif fill == "zero attribute":
            attributes = attributes | {"_FillValue": 0}
        self.store.array(name, values, None, dims, attributes, **changes)

    def draw_time(self):
        self.calendar = self.choose("calendar", CALENDARS)
        step = self.choose("step", [1, 90, 3600, 6 * 3600, 86400, 31 * 86400])
        year, month, day = (self.random.randint(*ends) for ends in [(1890, 2100), (1, 12), (1, 28)])
        start = cftime.datetime(year, month, day, calendar=self.calendar)
        edges = [start + datetime.timedelta(seconds=step * n) for n in range(self.shape[0] + 1)]
        is_centred = step % 2 == 0 and self.choose("centred", [True, False])
        self.dates = [
            edge + datetime.timedelta(seconds=step // 2 * is_centred) for edge in edges[:-1]
        ]
        bounds = self.choose("bounds", [None, "own units", "own units", "no units"])
        self.bounds = bounds and [list(pair) for pair in itertools.pairwise(edges)]
        both = self.dates + edges
        encode, attributes = self.draw_time_encoding(
            "time", both if bounds == "no units" else self.dates
        )
        self.add_axis(
            "time", encode(self.dates), "time", attributes | ({"bounds": "edges"} if bounds else {})
        )
        if bounds == "own units":
            encode, attributes = self.draw_time_encoding("edges", edges)
        if bounds:
            self.add_axis(
                "edges",
                encode(self.bounds),
                "time side",
                attributes if bounds == "own units" else {},
            )

    def draw_time_encoding(self, name, dates):
        """Returns a function that encodes dates exactly, and the attributes that go with it."""
        is_numpy = self.calendar == "proleptic_gregorian" and self.choose(
            f"{name} numpy", [0, 1, 1]
        )
        epochs = [
            cftime.datetime(year, 1, 1, calendar=self.calendar) for year in (1970, 1900, 2000)
        ]
        epoch = (
            epochs[0] if is_numpy else self.choose(f"{name} epoch", [*epochs, dates[0], dates[0]])
        )

        def elapsed(date):
            return (date - epoch) // datetime.timedelta(seconds=1) * 10**9

        whole = [
            unit
            for unit, size in NANOSECONDS.items()
            if not any(elapsed(date) % size for date in dates)
        ]
        unit = self.choose(f"{name} unit", whole)
        most = max(abs(elapsed(date)) for date in dates) // NANOSECONDS[unit]
        types = [
            dtype
            for dtype, bits in [("i8", 63), ("i8", 63), ("f8", 53), ("i4", 31), ("f4", 24)]
            if most < 2**bits
        ]
        dtype = f"M8[{NUMPY_UNITS[unit]}]" if is_numpy else self.choose(f"{name} type", types)

        def encode(values):
            return np.vectorize(lambda date: elapsed(date) // NANOSECONDS[unit], ["i8"])(
                values
            ).astype(dtype)

        spelling = self.choose(
            f"{name} spelling", [unit, unit, unit.title(), unit[:-1], SYMBOLS.get(unit, unit)]
        )
        text = f"{spelling} since {self.spell_epoch(name, epoch)}"
        return encode, {} if is_numpy else {"units": text, "calendar": self.calendar}

    def spell_epoch(self, name, epoch):
        forms = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.000000"]
        forms += ["%Y-%m-%dT%H:%M:%S+00:00", "%Y-%m-%d %H:%M:%S -05:30"]
        form = self.choose(f"{name} epoch form", forms)
        return (epoch - datetime.timedelta(hours=5.5 * form.endswith("30"))).strftime(form)

    def draw_grid(self):
        ways = [
            "cf",
            "bare",
            "_CRS",
            "_CRS url",
            "proj",
            "spatial",
            "spatial node",
            "box",
            "rioxarray",
        ]
        way = self.choose("georeference", ways)
        codes = [4326] if way == "cf" else [*WKT] if way in ("_CRS", "rioxarray") else [*GRIDS]
        code = self.choose("epsg", codes)
        self.epsg = None if way in ("cf", "bare") else code
        left, top, size = GRIDS[code]
        down = -size if way == "box" else self.choose("y step", [-size, -size, size])
        self.y = top + down * (np.arange(self.shape[1]) + 0.5)
        self.x = left + size * (np.arange(self.shape[2]) + 0.5)
        names = self.choose(
            "names", [("y", "x"), ("Y", "X")] + [("lat", "lon")] * 2 * (code == 4326)
        )
        self.dims = ["time", *names]
        self.order = self.choose("order", [(0, 1, 2)] * 4 + [(0, 2, 1), (1, 2, 0)])
        self.state_georeference(way, code, [size, 0, left, 0, down, top])
        if way in ("cf", "bare", "_CRS", "_CRS url") or self.choose("axes", [False, True]):
            is_whole = not (self.x % 1).any() and not (self.y % 1).any()
            dtype = self.choose("axis type", ["f8", "f4"] + ["i8"] * is_whole)
            for name, values, units in zip(names, [self.y, self.x], ["north", "east"], strict=True):
                about = {"units": f"degrees_{units}"} if way == "cf" else {}
                self.add_axis(name, values.astype(dtype), name, about)

    def state_georeference(self, way, code, transform):
        size, _, left, _, down, top = transform
        holder = (
            self.attributes
            if self.choose("holder", ["array", "group"]) == "array"
            else self.group_attributes
        )
        if way == "_CRS":
            self.attributes["_CRS"] = {"wkt": WKT[code]}
        elif way == "_CRS url":
            self.attributes["_CRS"] = {"url": f"http://www.opengis.net/def/crs/EPSG/0/{code}"}
        elif way == "proj":
            holder |= {"proj:epsg": code, "proj:transform": [*transform, 0, 0, 1]}
        elif way == "rioxarray":
            about = {"crs_wkt": WKT[code], "GeoTransform": f"{left} {size} 0 {top} 0 {down}"}
            self.store.array("spatial_ref", np.zeros((), "i8"), dims=[], attributes=about)
            self.attributes[self.choose("link", ["grid_mapping", "coordinates"])] = "spatial_ref"
        elif way not in ("cf", "bare"):
            self.group_attributes["proj:code"] = f"EPSG:{code}"
            holder["spatial:dimensions"] = self.dims[1:]
            if way == "box":
                holder["spatial:bbox"] = [
                    left,
                    top + down * len(self.y),
                    left + size * len(self.x),
                    top,
                ]
            elif way == "spatial":
                holder["spatial:transform"] = transform
            else:
                holder["spatial:transform"] = [size, 0, self.x[0], 0, down, self.y[0]]
                holder["spatial:registration"] = "node"

    def draw_values(self):
        self.dtype = np.dtype(
            self.choose(
                "type", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f4", "f8"]
            )
        )
        is_real = self.dtype.kind == "f"
        packings = [None] if is_real else [None, (0.5, 0), (0.25, 270), (-0.5, 100)]
        self.packing = self.choose("packing", packings)
        self.scale, self.offset = self.packing or (1, 0)
        if self.packing:
            self.attributes |= {"scale_factor": self.scale} | (
                {"add_offset": self.offset} if self.offset else {}
            )
        least = (
            2 ** (8 * self.dtype.itemsize - 1) - 40
            if self.dtype.kind == "u" and self.dtype.itemsize < 4
            else 10
        )
        numbers = np.random.default_rng(self.random.getrandbits(32))
        stored = numbers.integers(least, least + 80, self.shape).astype(self.dtype)
        self.values = stored.astype("f8") * self.scale + self.offset
        changes = self.draw_gaps(stored)
        self.draw_range(stored, least)
        stored = stored.transpose(self.order).copy()
        if (
            self.dtype.kind == "u"
            and not changes.get("fill_value")
            and self.choose("_Unsigned", [False, True])
        ):
            stored = stored.view(f"i{self.dtype.itemsize}")
            self.attributes["_Unsigned"] = "true"
        dims = [self.dims[d] for d in self.order]
        chunks = [1 if d == 0 else 2 for d in self.order]
        is_absent = self.absence_rule(changes["fill_value"])
        self.store.array("v", stored, chunks, dims, self.attributes, is_absent, **changes)

    def absence_rule(self, fill):
        """Which chunks the writer leaves out. Under a null fill, GDAL leaves out those of zeros."""
        if fill is None and "_CRS" in self.attributes:
            return lambda chunk: not chunk.any()
        if self.dtype.kind == "f" and fill in (None, "NaN"):
            return lambda chunk: np.isnan(chunk).all()
        return lambda chunk: False

    def make_gaps(self, stored, mark):
        """The last row stays whole, so that every step has a mean. A chunk becomes all gaps."""
        cells = [(self.random.randrange(self.shape[0]), slice(2), slice(2))]
        cells += [
            (step, self.random.randrange(self.shape[1] - 1), self.random.randrange(self.shape[2]))
            for step in range(self.shape[0])
        ]
        for cell in cells:
            stored[cell], self.values[cell] = mark, np.nan

    def draw_gaps(self, stored):
        """Returns the changes to the array's metadata."""
        is_real = self.dtype.kind == "f"
        marks = [250, 251, 252] if self.dtype.kind == "u" else [-99, -100, -101]
        if self.dtype.itemsize > 2 and is_real:
            marks = [1e20, -9999.9, -1.0]
        marks[0] = self.choose("first mark", [marks[0], marks[0], 0])
        ways = ["none", "fill", "missing", "both", "several", "fill and several"]
        way = self.choose("gaps", ways)
        changes = {
            "fill_value": self.choose("unmarked fill", [None, "NaN"])
            if is_real
            else None
            if self.store.format == 2
            else 0
        }
        used = []
        if way in ("fill", "both", "fill and several"):
            used.append(marks[0])
            if self.store.format == 2 and self.choose("in fill_value", [True, False]):
                changes["fill_value"] = marks[0]
            else:
                coded = base64.b64encode(struct.pack("<d", marks[0])).decode()
                self.attributes["_FillValue"] = (
                    coded if is_real and self.store.format == 3 else marks[0]
                )
        if way in ("missing", "both"):
            used.append(marks[1])
            self.attributes["missing_value"] = self.choose(
                "missing", [marks[1], float(marks[1]), str(marks[1])]
            )
        if "several" in way:
            used += marks[1:]
            self.attributes["missing_value"] = marks[1:]
        if is_real and self.choose("NaN", [True, False]):
            used.append(np.nan)
        for mark in used:
            self.make_gaps(stored, mark)
        return changes

    def draw_range(self, stored, least):
        ways = [None, None, "ordinary", "one end"] + ["unpacked"] * 2 * bool(self.packing)
        way = self.choose("range", ways + ["leftover"] * (self.dtype.kind == "f"))
        ends = [least, least + 79]
        if way == "leftover":
            ends = self.choose("leftover", [[-32767, 32767], [0, 65535], [-128, 127]])
            stored[0, -1, -1] = self.values[0, -1, -1] = -50 if ends[0] == 0 else 40000
        elif way:
            self.make_gaps(stored, least + 100)
        if way == "unpacked":
            ends = sorted(float(end * self.scale + self.offset) for end in ends)
        if way == "one end":
            self.attributes["valid_max"] = ends[1]
        elif way and self.choose("pair", [True, False]):
            self.attributes["valid_range"] = ends
        elif way:
            self.attributes |= {"valid_min": ends[0], "valid_max": ends[1]}

    def draw_selection(self):
        self.folder = ""
        if self.choose("cut", [False, False, True]):
            self.folder = f"isel/{self.dims[1]}=1..,{self.dims[2]}=1../"
            self.values, self.y, self.x = self.values[:, 1:, 1:], self.y[1:], self.x[1:]
