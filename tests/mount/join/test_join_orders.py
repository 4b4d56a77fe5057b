"""Stores with one grid in different orders, and variables with different steps."""

import netCDF4
import numpy as np
import pytest

from support.joins import Original, Part, contents, maps, refused, shown
from support.mounts import NETCDF, zarrfs
from support.readers import assert_same

formats = pytest.mark.parametrize("format", [2, 3])


@pytest.mark.parametrize("seed", range(10))
def test_reversed_and_transposed_stores_are_shown_as_the_first(seed, tmp_path, mount):
    original = Original(np.random.default_rng(seed))
    first, *others = original.cuts("time")
    first = slice(0, max(first.stop, 2))
    original.write(tmp_path / "0.zarr", time=first)
    for number, steps in enumerate(others, 1):
        original.write_reoriented(tmp_path / f"{number}.zarr", "ab", steps)
    mounted = mount(tmp_path / "*.zarr", "--overlap", "first")
    cuts = dict.fromkeys(NETCDF, np.s_[:]) | {
        "isel/time=3..38..5,lon=1..1/series.nc": np.s_[:, 3:39:5, :, 1:2],
        "isel/member=0..2..2/chunks/time=7,lat=2/data.nc": np.s_[::2],
    }
    for view, cut in cuts.items():
        for name, values in contents(mounted / view)[1].items():
            assert_same(values, original.variables[name][cut], f"{name} in {view}")
    assert contents(mounted / "maps.nc")[0] == original.dates()


def southward(folder, format):
    part = Part(folder, 1, format, [2, 3])
    part.add("lat", [10.0, -10.0], "lat", units="degrees_north")
    part.add("lon", [0.0, 180.0], "lon", units="degrees_east")
    return part.add("v", np.arange(8.0).reshape(2, 2, 2), "time lat lon", chunks=[2, 1, 2])


@formats
@pytest.mark.parametrize("is_fixed", [False, True])
def test_labels_are_reversed_with_their_axis(tmp_path, mount, format, is_fixed):
    maps(tmp_path, 0, format).add_text("zone", ["south", "north"], "lat", is_fixed)
    southward(tmp_path, format).add_text("zone", ["north", "south"], "lat")
    path = mount(tmp_path / "part*") / "maps.nc"
    assert shown(path, "zone") == ["south", "north"]
    assert shown(path, "v")[2:] == [[[2, 3], [0, 1]], [[6, 7], [4, 5]]]


def test_warming_a_reversed_store_takes_the_chunks_that_are_shown(tmp_path):
    maps(tmp_path, 0, 2)
    southward(tmp_path, 2)
    (tmp_path / "part1.zarr/v/0.0.0").write_bytes(b"damaged")
    for lat in [-10, 10]:
        options = [f"--sel=lat={lat}..{lat}", "--cache-dir", tmp_path / "cache"]
        assert ("v/0.0.0" in zarrfs("warm", tmp_path / "part*", *options).stderr) == (lat == 10)


@formats
@pytest.mark.parametrize("obstacle", ["staggered", "gathered", "transform", "no axis", "as stored"])
def test_a_store_that_cannot_be_reversed_whole_is_refused(tmp_path, format, obstacle):
    maps(tmp_path, 0, format)
    part = southward(tmp_path, format)
    if obstacle == "staggered":
        part.add("wind", np.ones((2, 3, 2)), "time edge lon")
    if obstacle == "gathered":
        part.add("land", [3], "land", compress="lat lon")
    if obstacle == "transform":
        place = {"proj:transform": [180, 0, -90, 0, -20, 20], "proj:code": "EPSG:4326"}
        part.add("w", np.ones((2, 2)), "lat lon", **place)
    if obstacle == "no axis":
        Part(tmp_path, 2, format, [4, 5]).add("v", np.ones((2, 2, 2)), "time lat lon")
    options = ["--as-stored"] if obstacle == "as stored" else []
    assert "the coordinate lat differs" in refused(tmp_path, *options)


@formats
def test_variables_with_different_steps_have_gaps_at_each_others(tmp_path, mount, format):
    for number, days in enumerate([[0, 0.5, 1], [1.5, 2]]):
        Part(tmp_path, number, format, days).add("wind", np.array(days) + 10, "time", chunks=[2])
    Part(tmp_path, 2, format, [0.25, 1, 1.75, 2.5]).add("rain", [1, 2, 3, 4], "time", chunks=[3])
    assert "the stores have different steps" in zarrfs("info", tmp_path / "part*").stdout
    mounted = mount(tmp_path / "part*")
    for view in NETCDF:
        assert shown(mounted / view, "time") == [0, 0.25, 0.5, 1, 1.5, 1.75, 2, 2.5]
        assert shown(mounted / view, "wind") == [10, None, 10.5, 11, 11.5, None, 12, None]
        assert shown(mounted / view, "rain") == [None, 1, None, 2, None, 3, None, 4]


@pytest.mark.parametrize("option", [[], ["--overlap", "last"]])
@pytest.mark.parametrize("days", [[0.5, 1.5], [0, 2], [0.5], [1, 1.5, 2]])
def test_one_variable_at_interleaved_steps_is_refused(tmp_path, days, option):
    for number, own in enumerate([[0, 1, 2], days]):
        Part(tmp_path, number, 2, own).add("v", np.ones(len(own)), "time")
    assert "overlap without lining up" in refused(tmp_path, *option)


@formats
def test_a_field_of_one_step_is_static_only_if_every_step_has_it(tmp_path, mount, format):
    for day in range(2):
        part = Part(tmp_path, day, format, [day]).add("x", [1.0, 2.0], "x")
        part.add("v", [[day, day]], "time x").add("height", [5.0, 6.0], "x")
        if day == 0:
            part.add("pressure", [990.0, 980.0], "x")
    path = mount(tmp_path / "part*") / "maps.nc"
    assert shown(path, "pressure") == [[990, 980], [None, None]]
    with netCDF4.Dataset(path) as file:
        assert file["height"].dimensions == ("x",)
