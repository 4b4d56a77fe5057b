"""Joined stores that mark their gaps in different ways."""

import numpy as np
import pytest
import xarray

from support.joins import Part, maps, refused, shown
from support.mounts import zarrfs
from support.readers import assert_same, read
from support.stores import Store, edit
from support.tools import HAS_ZARR3


def series(folder, number, format, values, attributes=None, **settings):
    """Its second chunk is absent."""
    part = Part(folder, number, format, np.arange(4) + 4 * number)
    values = np.concatenate([values, np.full(2, 77, values.dtype)])
    return part.array(
        "v", values, [2], "time", attributes, lambda cell: (cell == 77).all(), **settings
    )


# (format, the first two values, attributes, fill_value, the four values that it means)
CONVENTIONS = [
    (2, np.array([0, -9999], "f4"), {}, None, [0, -9999, 0, 0]),
    (2, np.array([0, 5], "f4"), {}, 0, [0, 5, 0, 0]),
    (2, np.array([0, 5], "f4"), {}, "NaN", [0, 5, None, None]),
    (2, np.array([0, 5], "i2"), {}, 0, [None, 5, None, None]),
    (3, np.array([0, 5], "i2"), {}, 0, [0, 5, 0, 0]),
    (3, np.array([0, 5], "f4"), {}, None, [0, 5, None, None]),
    (3, np.array([-9999, 5], "f4"), {}, -9999, [None, 5, None, None]),
    (3, np.array([-1, 5], "i2"), {"nodata": 5}, 0, [-1, None, 0, 0]),
    (2, np.array([1, 9], "i2"), {"valid_max": 8, "scale_factor": 1}, None, [1, None, 0, 0]),
    # A range that may be packed or not allows 1 to 2 and 100 to 200.
    (3, np.array([150, 50], "i2"), {"valid_range": [1.0, 2.0], "scale_factor": 0.01}, 2, None),
]


@pytest.mark.parametrize("first", range(len(CONVENTIONS)))
def test_each_store_keeps_its_own_gaps(tmp_path, mount, first):
    expected = []
    for number, n in enumerate([first, first - 1, first - 4]):
        format, values, said, fill, meant = CONVENTIONS[n]
        series(tmp_path, number, format, values, said, fill_value=fill)
        expected += meant or [1.5, None, 0.02, 0.02]
        if number > 0:
            mounted = mount(tmp_path / "part*")
            assert shown(mounted / "maps.nc", "v") == expected
            assert shown(mounted / "classic.nc", "v") == expected


@pytest.mark.skipif(not HAS_ZARR3, reason="needs zarr 3")
def test_the_zarr_views_do_not_mask_one_store_by_the_fill_of_another(tmp_path, mount):
    for number, fill in enumerate([0, None]):
        series(tmp_path, number, 2, np.array([0, 5], "f4"), fill_value=fill)
    mounted = mount(tmp_path / "part*")
    assert_same(xarray.open_zarr(mounted / "data.zarr").v, [0, 5, 0, 0] * 2)
    assert "is taken for data; if it marks gaps, give --fill-is-data=no" in mounted.log()
    gapped = mount(tmp_path / "part*", "--fill-is-data=no")
    assert shown(gapped / "data.nc", "v") == [None, 5, None, None, 0, 5, 0, 0]


def test_a_valid_range_is_read_by_the_values_of_its_own_store(tmp_path, mount):
    for number, said in enumerate([{"valid_range": [5000, 30000]}, {}]):
        series(tmp_path, number, 3, np.array([280, 290], "f4"), said, fill_value="NaN")
    assert shown(mount(tmp_path / "part*") / "data.nc", "v") == [280, 290, None, None] * 2


def test_a_stack_does_not_make_a_gap_of_zero_by_naming_a_dimension(tmp_path, mount):
    for number in range(2):
        Store(tmp_path / f"part{number}.zarr").array("v", np.array([0, number], "i2"), fill_value=0)
    assert shown(mount(tmp_path / "part*", "--stack", "run") / "data.nc", "v") == [[0, 0], [0, 1]]


@pytest.mark.parametrize(("dtype", "big"), [("i8", -(2**62) - 1), ("u8", 2**63 + 1)])
def test_marks_of_64_bits_are_compared_exactly(tmp_path, mount, dtype, big):
    for number in range(2):
        series(tmp_path, number, 2, np.array([big, big + 1], dtype), fill_value=big + number)
    expected = [None, big + 1, None, None, big, None, None, None]
    assert shown(mount(tmp_path / "part*") / "data.nc", "v") == expected
    for number in range(2):
        edit(tmp_path / f"part{number}.zarr/v/.zattrs", flag_masks=[big + number])
    assert "flag_masks" in refused(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda part: part.add("v", np.ones((2, 2, 2)), "time lat lon", scale_factor=2.0),
        lambda part: part.add("v", np.ones((2, 2, 2), "f4"), "time lat lon"),
        lambda part: part.add("time", [0.0, 1.0], "time", units="days since 2016-01-01"),
    ],
)
def test_as_stored_refuses_a_join_that_needs_a_conversion(tmp_path, mount, change):
    maps(tmp_path, 0, 2)
    second = maps(tmp_path, 1, 2)
    stored = mount(tmp_path / "part*", "--as-stored")
    assert read(stored / "data.nc", "v")[:, 0, 0].tolist() == [1, 2, 3, 4]
    change(second)
    assert "--as-stored converts nothing" in refused(tmp_path, "--as-stored")
    assert zarrfs("info", tmp_path / "part*").returncode == 0
    mounted = mount(tmp_path / "part*")
    with pytest.raises(OSError, match="as-stored"):
        read(mounted / "as-stored/yes/data.nc", "v")
    assert "has been converted" in mounted.errors()
