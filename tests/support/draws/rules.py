"""The only places where the truth may be other than what the user meant.

In each, two users who mean different things get the same array, and docs/mapping.md says which of
them is believed. A rule looks at the store as the writer left it, and counts only if zarrfs has
printed its warning.
"""

import json
from typing import NamedTuple

import numpy as np

from support.draws.values import PRIVATE_MARKS


class Rule(NamedTuple):
    name: str
    warning: str
    cells: np.ndarray
    are_gaps: bool


def metadata(path):
    """The format of `v`, its fill_value and its attributes."""
    if (path / "v/zarr.json").exists():
        array = json.loads((path / "v/zarr.json").read_text())
        return 3, array["fill_value"], array.get("attributes", {})
    keys = ["v/.zarray", "v/.zattrs"]
    if path.is_file():
        texts = map(json.loads(path.read_text())["refs"].get, keys)
    else:
        texts = [(path / key).read_text() for key in keys]
    array, about = map(json.loads, texts)
    return 2, array["fill_value"], about


def follow(draw, printed):
    format, fill, about = metadata(draw.path)
    for rule in [*of_fill(draw, format, fill, about), *of_range(draw, about)]:
        cells = rule.cells & (np.isnan(draw.values) != rule.are_gaps)
        if rule.warning in printed and cells.any():
            draw.values[cells] = np.nan if rule.are_gaps else draw.unpacked(draw.stored[cells])
            draw.choices.setdefault("overruled by", []).append(rule.name)


def valid_cells_of(draw, mark):
    """A mark that is taken for data may still lie outside the valid range."""
    way, ends = draw.choices["range"], draw.choices.get("ends")
    if way in (None, "leftover", "of a byte"):
        return draw.stored == mark
    value = draw.unpacked(mark) if way in ("unpacked", "physical limits") else mark
    return (draw.stored == mark) & ((way == "one end" or ends[0] <= value) and value <= ends[1])


def of_fill(draw, format, fill, about):
    if "_FillValue" in about or about.get("missing_value") == fill:
        return
    is_zero, is_by_gdal = draw.stored == 0, about.keys() & {"_CRS", "AREA_OR_POINT"}
    if format == 2 and fill == 0:
        # zarr-python's default, or a mark that xarray or Kerchunk was given.
        zeros = valid_cells_of(draw, 0)
        if "missing_value" in about:
            yield Rule("a v2 fill of 0 beside a mark", "0 is taken for data", zeros, False)
        elif draw.stored.dtype.kind == "f" and not is_by_gdal:
            yield Rule("a v2 fill of 0 in reals", "0 is taken for data", zeros, False)
        elif not is_by_gdal:
            yield Rule("a v2 fill of 0 in integers", "0 is taken for a gap", is_zero, True)
    elif format == 3 and fill == 0 and is_by_gdal and "program" not in draw.choices:
        # Another writer's default, under the attributes with which GDAL means a nodata of 0.
        yield Rule("a v3 fill of 0 like GDAL's", "0 is taken for a gap", is_zero, True)
    elif format == 3 and fill in PRIVATE_MARKS and not draw.epsg:
        # A mark, or the value that most cells have.
        cells = valid_cells_of(draw, fill)
        yield Rule("an unusual v3 fill", f"{fill:g} is taken for data", cells, False)
    elif format == 3 and fill == "NaN" and "program" in draw.choices:
        # Given reals and no nodata, GDAL 3.13 writes this fill, and still leaves out the chunks of
        # zeros. It reads them as gaps itself.
        chunk_of_row = np.arange(draw.shape[1]) // draw.chunks[1]
        is_absent = [not (draw.path / f"v/c/{n}/0").exists() for n in chunk_of_row]
        cells = is_zero & np.array(is_absent)[:, None]
        yield Rule("GDAL's lost zeros", "left out chunks of zeros", cells, True)


def of_range(draw, about):
    way, ends = draw.choices["range"], draw.choices.get("ends")
    if way == "of a byte":
        # On reals it is their own, or left over from the bytes that they were unpacked from.
        yield Rule("a byte's range on reals", "left over from packing", draw.is_outlier, False)
    if not way or "scale_factor" not in about or draw.stored.dtype.kind == "f":
        return
    # On packed integers it is in either unit, if both fit the type.
    limits, stated = np.iinfo(draw.stored.dtype), np.array(ends, "f8")
    stated[0] = -np.inf if way == "one end" else stated[0]
    readings = [stated, np.sort((stated - draw.offset) / draw.scale).round(6)]
    finite = np.extract(np.isfinite(readings), readings)
    if limits.min <= finite.min() and finite.max() <= limits.max and not (np.array(ends) % 1).any():
        kept = [(low <= draw.stored) & (draw.stored <= high) for low, high in readings]
        cells = draw.is_outlier & np.any(kept, 0)
        yield Rule("a range in either unit", "what both readings exclude", cells, False)
