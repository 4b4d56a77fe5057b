"""Stores written by hand, in the odd encodings that converters and old libraries leave."""

import base64
import struct

import numpy as np

from support.draws.places import add_places
from support.draws.times import add_times, numpy_time
from support.draws.values import Values
from support.stores import Store, never

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f4", "f8"]


def by_hand(draw):
    store = Store(draw.path, draw.choose("format", [2, 3]))
    add_times(draw)
    add_places(draw)
    values = Values(draw, TYPES)
    fill = add_marks(draw, values, store.format)
    values.add_nans()
    values.finish()
    store.group("", draw.group_attributes)
    for name, coordinate in draw.coordinates.items():
        write_coordinate(draw, store, name, coordinate)
    dims, stored, about = draw.variable()
    if stored.dtype.kind == "u" and not fill and draw.maybe("_Unsigned"):
        stored, about = stored.view(f"i{stored.itemsize}"), about | {"_Unsigned": "true"}
    is_absent = absence_rule(fill, store.format, about)
    store.array("v", stored, draw.in_order(draw.chunks), dims, about, is_absent, fill_value=fill)


def write_coordinate(draw, store, name, coordinate):
    """Writers leave a fill of 0 on axes, and converters copy it into the attributes."""
    dims, values, about = coordinate
    fill = draw.choose(f"{name} fill", ["default", "zero", "zero attribute"]) if dims else "default"
    changes = {"fill_value": 0} if fill != "default" else {}
    if values.dtype.kind == "M":
        changes = numpy_time(values) if store.format == 3 else {}
    elif fill == "zero attribute":
        about = about | {"_FillValue": 0}
    store.array(name, values, None, dims, about, **changes)


def absence_rule(fill, format, about):
    """Which chunks the writer leaves out. A null in v3 is a NaN that JSON could not hold."""
    if fill == "NaN" or (fill is None and format == 3):
        return lambda chunk: np.isnan(chunk).all()
    return never if fill else lambda chunk: not chunk.any()


def add_marks(draw, values, format):
    """Returns the array's fill_value."""
    marks = [250, 251, 252] if values.dtype.kind == "u" else [-99, -100, -101]
    if values.is_real and values.dtype.itemsize > 2:
        marks = [1e20, -9999.9, -1.0]
    marks[0] = draw.choose("first mark", [marks[0], marks[0], 0])
    way = draw.choose("gaps", ["none", "fill", "missing", "both", "several", "fill and several"])
    unmarked = [None, "NaN"] if values.is_real else [None] if format == 2 else [0]
    fill = draw.choose("unmarked fill", unmarked)
    if way in ("fill", "both", "fill and several"):
        values.add_gaps(marks[0])
        if format == 2 and draw.maybe("in fill_value"):
            fill = marks[0]
        else:
            coded = base64.b64encode(struct.pack("<d", marks[0])).decode()
            draw.attributes["_FillValue"] = coded if values.is_real and format == 3 else marks[0]
    if way in ("missing", "both"):
        values.add_gaps(marks[1])
        spellings = [marks[1], float(marks[1]), str(marks[1])]
        draw.attributes["missing_value"] = draw.choose("missing", spellings)
    if "several" in way:
        values.add_gaps(*marks[1:])
        draw.attributes["missing_value"] = marks[1:]
    return fill
