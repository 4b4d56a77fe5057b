"""Random untidy datasets mean the same in every tool. ZARRFS_DRAWS says how many are drawn."""

import os
import re

import numpy as np
import pytest

from support import judges
from support.draws import Draw
from support.mounts import NETCDF

DRAWS = int(os.environ.get("ZARRFS_DRAWS", 36))


def check_cells(draw, cells):
    """Wherever GDAL puts a cell, the truth has that value there."""
    assert len(cells) == draw.values[0].size
    for x, y, value in cells:
        (row,), (column,) = (
            np.flatnonzero(abs(draw.y - y) < 1e-6),
            np.flatnonzero(abs(draw.x - x) < 1e-6),
        )
        assert np.isnan(draw.values[0, row, column]) or value == draw.values[0, row, column]


def check(draw, found):
    np.testing.assert_allclose(found["means"], np.nanmean(draw.values, (1, 2)), rtol=1e-7)
    assert found["dates"] == judges.stamps(draw.dates)
    if "bounds" in found:
        assert found["bounds"] == (draw.bounds and judges.stamps(draw.bounds))
    if "cells" in found:
        check_cells(
            draw, found["cells"] if draw.order == (0, 1, 2) else found["cells"][:, [1, 0, 2]]
        )
        assert draw.epsg in (None, found["epsg"])
    else:
        np.testing.assert_allclose(found["x"], draw.x, rtol=1e-12)
        np.testing.assert_allclose(found["y"], draw.y, rtol=1e-12)


def path_for(tool, view, notes):
    """Where no file can satisfy a tool, the notes name the folder that does."""
    advice = rf"^v: .*; for [\w ]*{tool}[\w ]*, read (the files|it) in (\S+)"
    found = re.findall(advice, notes, re.MULTILINE)
    return "".join(folder for what, folder in found if what != "it" or "classic" in view) + view


@pytest.mark.parametrize("seed", range(DRAWS))
def test_every_tool_finds_the_truth(mount, tmp_path, seed):
    draw = Draw(seed, tmp_path / "store.zarr")
    mounted, view = mount(draw.store), draw.folder + draw.choose("view", NETCDF)
    tools = {"Python": judges.by_python, "NCO": judges.by_nco}
    if draw.order[0] == 0:
        tools |= {"CDO": judges.by_cdo, "GDAL": judges.by_gdal}
    else:
        assert "v: CDO and GDAL need time as its first dimension" in mounted.notes()
    for tool, judge in tools.items():
        path = path_for(tool, view, mounted.notes())
        print(judge.__name__, path, draw)
        check(draw, judge(mounted / path, draw.dims, tmp_path))
