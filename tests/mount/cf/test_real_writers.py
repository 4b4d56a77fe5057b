"""Random datasets mean the same in every tool, in the files that a plain mount shows.

ZARRFS_DRAWS says how many the real writers make. A sixth as many again are written by hand.
A test's name has its seed.
"""

import os

import cftime
import numpy as np
import pytest

from support import judges
from support.draws import handmade, libraries, rasters, rules
from support.draws.truth import Draw
from support.mounts import NETCDF
from support.tools import needs_kerchunk, needs_rioxarray, needs_zarr3

DRAWS = int(os.environ.get("ZARRFS_DRAWS", 18))
WRITERS = [
    (libraries.by_xarray, needs_zarr3),
    (libraries.by_xarray_from_netcdf, needs_zarr3),
    (libraries.by_zarr_python, needs_zarr3),
    (libraries.by_kerchunk, needs_kerchunk),
    (rasters.by_gdal, needs_rioxarray),
    (rasters.by_rioxarray, needs_rioxarray),
]
JUDGES = {"Python": judges.by_python, "NCO": judges.by_nco, "NCL": judges.by_ncl}
JUDGES |= {"CDO": judges.by_cdo, "GDAL": judges.by_gdal}


def fits_the_mixed_calendar(dates):
    """Whether the same dates lie as far apart there, so that a nearby epoch serves both."""
    try:
        mixed = [cftime.datetime(*date.timetuple()[:6], calendar="standard") for date in dates]
    except ValueError:
        return False
    return list(np.diff(mixed)) == list(np.diff(dates))


def is_out_of_order(draw, view):
    return draw.order != (0, 1, 2) and not view.endswith("maps.nc")


def excuses(draw, view, printed):
    """What a tool gets wrong in any netCDF file of this data, if zarrfs has warned of it."""
    excused = {}
    # NCL has a 30 February and a 36 December in this calendar, under each of its names.
    if draw.calendar == "all_leap" and "NCL's cd_calendar misreads" in printed:
        excused["NCL"] = "dates"
    # NCO takes both calendars for the mixed one, and CDO the Julian. That shows where the steps
    # pass a 29 February which only one of the two has.
    misled = {"julian": ["CDO", "NCO"], "proleptic_gregorian": ["NCO"]}.get(draw.calendar)
    if misled and not fits_the_mixed_calendar(draw.dates) and "dates are off" in printed:
        excused |= dict.fromkeys(misled, "dates")
    if (
        is_out_of_order(draw, view)
        and draw.order[0] != 0
        and "CDO and GDAL need time as the first dimension" in printed
    ):
        excused |= dict.fromkeys(["CDO", "GDAL"], "all")
    # 64-bit integers make a classic file CDF-5, which GDAL refuses to open.
    if view.endswith("classic.nc") and draw.stored.dtype in ("i8", "u8"):
        excused["GDAL"] = "all"
    return excused


def is_close(found, true):
    """To the precision of a float, in which some tools unpack."""
    return np.shape(found) == np.shape(true) and np.allclose(found, true, 1e-6, 1e-5, True)


def are_in_place(draw, view, cells):
    """Wherever GDAL puts a cell, the truth has that value there. It takes the last axis for x."""
    x, y, values = cells.T[[1, 0, 2] if is_out_of_order(draw, view) else [0, 1, 2]]
    x = x + 360 * (x < draw.x[0] - 180)  # it shows 200 east as -160
    at_row, at_column = abs(y[:, None] - draw.y) < 1e-6, abs(x[:, None] - draw.x) < 1e-6
    true = draw.values[0, at_row.argmax(1), at_column.argmax(1)]
    are_on_grid = len(cells) == draw.values[0].size == at_row.sum() == at_column.sum()
    return are_on_grid and is_close(np.where(np.isnan(true), np.nan, values), true)


def mistakes(draw, view, found):
    """The findings that differ from the truth, each beside the truth."""
    numbers = {"values": draw.values, "means": np.nanmean(draw.values, (1, 2))}
    facts = {"y": list(draw.y), "x": list(draw.x)}
    facts |= {"epsg": draw.epsg} if draw.epsg else {}
    facts |= {"in degrees": [draw.is_in_degrees] * 2} if draw.is_in_degrees is not None else {}
    if draw.dates:
        facts["dates"] = judges.stamps(draw.dates)
        facts["bounds"] = draw.bounds and judges.stamps(draw.bounds)
    wrong = [key for key in numbers.keys() & found if not is_close(found[key], numbers[key])]
    wrong += [key for key in facts.keys() & found if not np.array_equal(found[key], facts[key])]
    if "cells" in found and not are_in_place(draw, view, found["cells"]):
        wrong.append("cells")
    truth = numbers | facts | {"cells": (draw.x, draw.y, draw.values[0])}
    return {key: f"{found[key]}, and not {truth[key]}" for key in wrong}


def case(seed, writer, marks=()):
    return pytest.param(writer, seed, marks=marks, id=f"{seed}-{writer.__name__}")


CASES = [case(seed, *WRITERS[seed % len(WRITERS)]) for seed in range(DRAWS)]
CASES += [case(seed, handmade.by_hand) for seed in range(DRAWS // 6)]


@pytest.mark.parametrize(("writer", "seed"), CASES)
def test_every_tool_finds_the_truth(mount, tmp_path, writer, seed):
    draw = Draw(seed, tmp_path)
    writer(draw)
    mounted = mount(draw.path)
    rules.follow(draw, mounted.log())
    view = draw.cut() + draw.choose("view", NETCDF)
    print(draw)
    excused, wrong = excuses(draw, view, mounted.log()), []
    for tool, judge in JUDGES.items():
        if excused.get(tool) == "all":
            continue
        try:
            found = mistakes(draw, view, judge(mounted / view, draw.dims, tmp_path))
        except Exception as error:  # the other tools still have their say
            found = {"all": repr(error)}
        wrong += [
            f"{tool}, {key}: {text}" for key, text in found.items() if key != excused.get(tool)
        ]
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)
