"""A variable of four cells, whose mean tells which of them a tool has skipped."""

import numpy as np
import pytest

from support import judges
from support.mounts import NETCDF

DIMS = ["time", "lat", "lon"]


def with_axes(store, values, about=None, chunks=None, **changes):
    """Each step of `v` has these four values."""
    units = {"time": "days since 2020-01-01", "lat": "degrees_north", "lon": "degrees_east"}
    for name in DIMS:
        stated = {"units": units[name], "calendar": "standard"}
        store.array(name, np.arange(2.0), dims=name, attributes=stated)
    return store.array("v", np.stack([values.reshape(2, 2)] * 2), chunks, DIMS, about, **changes)


def assert_means(mounted, expected, folder, views=NETCDF):
    for view in views:
        for judge in [judges.by_python, judges.by_cdo, judges.by_gdal, judges.by_nco]:
            means = list(judge(mounted / view, DIMS, folder)["means"])
            assert means == pytest.approx([expected] * 2), (judge, view)
