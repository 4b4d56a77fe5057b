"""Each data type, in netCDF and in both Zarr formats."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

from support.mounts import NETCDF
from support.readers import assert_everywhere, assert_same, attributes, read
from support.stores import noise
from support.tools import HAS_ZARR3, run

WORDS = ["", "Zürich", "東京", "a b", "🌍"]
FORMATS = ["2", "3"] if HAS_ZARR3 else ["2"]


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
def test_numbers_pass_through_to_their_limits(store, mount, dtype):
    values = noise((7, 9), dtype)
    limits = np.finfo(dtype) if dtype[0] == "f" else np.iinfo(dtype)
    values[0, :2], values[4:, 5:] = [limits.min, limits.max], limits.max
    fill = {"fill_value": values[0, 1].item(), "absent": lambda cell: cell[0, 0] == limits.max}
    assert_everywhere(mount(store.array("a", values, (4, 5), "y x", **fill)), store, "a", values)


def test_every_float16_widens_exactly(store, mount):
    values = np.arange(1 << 16, dtype="u2").view("f2")
    mounted = mount(store.array("a", values, [5000], "x", {"_FillValue": -9999}))
    for view in NETCDF:
        assert_same(read(mounted / view, "a"), np.where(np.isnan(values), -10000, values))
        assert_same(read(mounted / f"as-stored/yes/{view}", "a"), values)
    assert attributes(mounted / "data.nc", "a")["_FillValue"] == np.float16(-9999) == -10000


def test_bool_comes_back_as_bool_and_false_is_no_mask(store, mount):
    values = noise(9) > 280
    mounted = mount(store.array("a", values, dims="x", fill_value=False))
    for view in NETCDF:
        with xr.open_dataset(mounted / view) as shown:
            assert (shown.a.dtype, shown.a.values.tolist()) == (bool, values.tolist())


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("NaN", np.nan),
        (np.nan, np.nan),
        ("-Infinity", -np.inf),
        ("0x3fc00000", 1.5),
        ([2], 2),
        ("3", 3),
    ],
)
def test_spellings_of_a_fill_value(store, mount, spelling, expected):
    mounted = mount(store.array("a", ((3,), "f4"), fill_value=spelling), "--as-stored")
    assert_everywhere(mounted, store, "a", np.full(3, expected))


@pytest.mark.parametrize("unit", ["ns", "10ms", "s", "h", "D", "2W", "M", "Y"])
def test_datetime64_becomes_cf_time(v2, mount, unit):
    values = np.array([-131, -1, 0, 1, 2, 59, 260, "NaT"], f"M8[{unit}]")
    mounted = mount(v2.array("a", values, [3], "x"))
    assert_same(read(mounted / "data.zarr", "a"), values)
    for view in NETCDF:
        shown = attributes(mounted / view, "a")
        word, epoch = shown["units"].split(" since ")
        step = np.timedelta64(1, "D" if word == "days" else word[0]) / np.timedelta64(1, "ns")
        numbers = read(mounted / view, "a")
        assert np.isnan(numbers[-1])
        elapsed = np.rint(numbers[:-1] * step).astype("m8[ns]")
        assert_same(np.datetime64(epoch) + elapsed, values[:-1])


def test_timedelta64_gets_units(v3, mount):
    kind = {"name": "numpy.timedelta64", "configuration": {"unit": "m", "scale_factor": 15}}
    mounted = mount(v3.array("a", np.arange(3), dims="x", data_type=kind, fill_value="NaT"))
    assert attributes(mounted / "data.nc", "a")["units"] == "minutes"
    assert attributes(mounted / "data.nc", "a")["dtype"] == "timedelta64[s]"
    assert_same(read(mounted / "data.nc", "a"), [0, 15, 30])


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("dtype", ["<U6", ">U6", "O"])
def test_text_reads_as_the_same_strings(v2, mount, dtype, format):
    values = np.array([WORDS, WORDS[::-1]], dtype)
    v2.array("a", values, (1, 3), "time x", order="F").array("x", values[0], dims="x")
    mounted = mount(v2.array("one", values[0, 1, ...], dims=""), "--zarr-format", format)
    assert_same(read(mounted / "maps.zarr", "a"), values.astype("O"))
    for view in NETCDF:
        assert (
            "Zürich"
            in run("ncdump", mounted / view)
            .encode()
            .decode("unicode_escape")
            .encode("latin1")
            .decode()
        )
        with xr.open_dataset(mounted / view) as shown:
            assert shown.a.values.tolist() == values.tolist()
            assert (shown.x.values.tolist(), shown.one.item()) == (WORDS, "Zürich")


def test_v3_strings_with_absent_chunks(v3, mount):
    values = np.array([*WORDS[1:], "none", "none"], object)
    v3.array("a", values, [2], "x", fill_value="none", absent=lambda cell: cell[0] == "none")
    assert_everywhere(mount(v3), v3, "a", values)


def test_bytes_are_characters_with_a_length_dimension_unless_single(v2, mount):
    values = np.array([b"ab", b"", b"cdefg"])
    mounted = mount(v2.array("a", values, [2], "x").array("b", values.astype("S1"), dims="x"))
    for view in NETCDF:
        with netCDF4.Dataset(mounted / view) as file:
            assert (file["a"].dimensions, file["b"].dimensions) == (("x", "string5"), ("x",))
        assert read(mounted / view, "a").tobytes() == values.tobytes()


def test_too_many_strings_are_left_out_without_a_download(v2, served):
    mounted = served(v2.array("a", ((10**9,), object), [1000]).array("b", noise(1)))
    assert "a: left out: strings of variable length are limited" in mounted.notes()
    assert mounted.stats()["cache_misses"] == 0


def test_scalars_and_empty_arrays(store, mount):
    store.array("one", noise(()), dims="").array("none", ((0, 3), "f4"), dims="n x")
    mounted = mount(store.array("inner", ((3, 0), "i2"), dims="x m"))
    assert_everywhere(mounted, store, "one", noise(()))
    assert_everywhere(mounted, store, "none", np.empty((0, 3)))
    assert read(mounted / "data.nc", "inner").shape == (3, 0)
    assert "inner: left out of classic.nc" in mounted.notes()
    run("ncvalidator", mounted / "classic.nc")


def test_complex_numbers_are_in_the_zarr_views_only(v2, mount):
    values = (noise(4) + 1j).astype("c8")
    mounted = mount(v2.array("a", values))
    assert_same(read(mounted / "data.zarr", "a"), values)
    assert "a: left out of netCDF" in mounted.log()
