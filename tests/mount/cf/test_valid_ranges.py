"""A valid range masks what it was meant to, in every tool, and never a good value."""

import netCDF4
import numpy as np
import pytest

from support.means import assert_means, with_axes
from support.readers import assert_same, read


@pytest.mark.parametrize(
    ("values", "dtype", "about", "mean"),
    [
        ([0, 5000, 10000, 10001], "i2", {"scale_factor": 0.01, "valid_range": [0.0, 100.0]}, 50),
        ([0, 5000, 5000, 10000], "i2", {"scale_factor": 0.01, "valid_range": ["0.0", "100.0"]}, 50),
        ([0, 50, 100, 101], "i2", {"scale_factor": 0.01, "valid_range": [0, 100]}, 0.5),
        ([-3, 0, 3, 4], "i1", {"scale_factor": -0.35, "add_offset": 1, "valid_min": 0.0}, 0.65),
        ([-1, 1, 0, 0], "i2", {"add_offset": 1e5, "valid_range": [-32767.0, 32767.0]}, 1e5),
        ([20, 40, 254, 255], "u1", {"scale_factor": 0.1, "valid_range": [0.0, 100.0]}, 3),
        ([10, 30, 10001, 32767], "i2", {"scale_factor": 10, "valid_range": [0.0, 10000.0]}, 200),
        ([99000, 101000] * 2, "f4", {"valid_min": -32767, "valid_max": 32767}, 100000),
        ([299, 301] * 2, "f4", {"valid_range": [7500, 65535]}, 300),
        ([299, 301] * 2, "f8", {"valid_range": [15000, 20000]}, 300),
        ([5, 15] * 2, "f4", {"valid_range": [185.16, 331.16], "units": "degC"}, 10),
        ([280, 290] * 2, "f4", {"valid_min": -3.0, "valid_max": 45.0, "units": "K"}, 285),
        ([-1, 3, 50, 1], "f4", {"valid_min": -3.0, "valid_max": 45.0, "units": "K"}, 1),
        ([990, 1010] * 2, "f4", {"valid_range": [87000.0, 115000.0], "units": "hPa"}, 1000),
        ([99000, 101000] * 2, "f4", {"valid_range": [870.0, 1150.0], "units": "Pa"}, 100000),
        ([-5, 1] * 2, "f8", {"valid_range": [0, 65535]}, -2),
        ([0, 100, -1, 101], "f4", {"valid_range": [0, 100]}, 50),
        ([2, 10, 1, 11], "i2", {"valid_range": "[ 2 10]"}, 6),
        ([2, 10, 1, 11], "i2", {"valid_range": "{2,10}"}, 6),
        ([1, 3, 0, 4], "u1", {"valid_range": [0.5, 3.5]}, 2),
        ([-4, 2] * 2, "i1", {"valid_range": [0, 255]}, -1),
        ([1, 3] * 2, "i2", {"valid_range": [9, 0]}, 2),
    ],
)
def test_a_valid_range_drops_no_good_value(store, mount, tmp_path, values, dtype, about, mean):
    mounted = mount(with_axes(store, np.array(values, dtype), about))
    assert_means(mounted, mean, tmp_path, ["maps.nc"])
    assert_same(read(mounted / "as-stored/yes/maps.nc", "v")[0].ravel(), values)


def test_a_range_on_signed_bytes_holds_in_a_classic_file(v3, mount, tmp_path):
    mounted = mount(with_axes(v3, np.array([1, 2, 3, 90], "i1"), {"valid_max": 89}))
    assert_means(mounted, 2, tmp_path, ["classic.nc"])


def test_where_both_readings_fit_only_what_both_exclude_is_masked(store, mount):
    about = {"scale_factor": 0.01, "valid_range": [50.0, 100.0]}
    values = np.array([49, 50, 100, 101, 4999, 5000, 10000, 10001], "i2")
    mounted = mount(store.array("v", values, dims="x", attributes=about))
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        assert file["v"][:].tolist() == [None, 0.5, 1, None, None, 50, 100, None]
    assert "v: the valid range may be in packed units or not" in mounted.log()


@pytest.mark.parametrize(("most", "is_doubtful"), [(255, True), (65535, False)])
def test_the_range_of_a_byte_may_be_meant_for_reals(store, mount, most, is_doubtful):
    mounted = mount(store.array("v", np.ones(2), dims="x", attributes={"valid_range": [0, most]}))
    assert ("left over from packing" in mounted.log()) == is_doubtful


@pytest.mark.parametrize("about", [{"valid_range": [0, 1]}, {"valid_min": 0, "valid_max": 1}])
def test_the_stale_range_of_an_axis_masks_nothing(store, mount, about):
    mounted = mount(store.array("x", np.arange(4.0), dims="x", attributes=about))
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        assert file["x"][:].tolist() == [0, 1, 2, 3]
