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


def with_levels(folder, number, step, half_levels, **about):
    """Two days on three levels, which are stored from the ground up, or with a step of -1 down."""
    part = Part(folder, number, 2, [2 * number, 2 * number + 1])
    part.add("lev", [900.0, 700.0, 500.0][::step], "lev", units="hPa")
    part.add("v", np.tile([1.0, 2.0, 3.0][::step], (2, 1)), "time lev")
    part.add("half", half_levels, "half", **about)
    part.add("w", np.tile([1.0, 2.0, 3.0, 4.0][::step], (2, 1)), "time half")


def test_half_levels_that_are_only_numbered_cannot_be_reversed(tmp_path):
    with_levels(tmp_path, 0, 1, [1, 2, 3, 4])
    with_levels(tmp_path, 1, -1, [1, 2, 3, 4])
    assert "the coordinate lev differs" in refused(tmp_path)


def test_half_levels_with_a_coordinate_go_by_that(tmp_path, mount):
    for number, step in enumerate([1, -1]):
        with_levels(tmp_path, number, step, [1000.0, 800.0, 600.0, 400.0][::step], units="hPa")
    assert shown(mount(tmp_path / "part*") / "maps.nc", "w") == [[1, 2, 3, 4]] * 4


def test_a_mesh_is_not_reversed_under_its_connectivity(tmp_path):
    for number, step in enumerate([1, -1]):
        part = Part(tmp_path, number, 2, [number])
        part.add("node", [10, 20, 30, 40, 50, 60][::step], "node")
        part.add("v", [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][::step]], "time node")
    part.add("faces", [[0, 1, 2]], "face corner", cf_role="face_node_connectivity")
    assert "the coordinate node differs" in refused(tmp_path)


@formats
@pytest.mark.parametrize("later", [[[4, 3], [3, 2]], [[3, 4], [2, 3]]])
def test_bounds_along_a_reversed_axis_begin_where_the_first_stores_do(
    tmp_path, mount, format, later
):
    for number, (days, bounds) in enumerate([([0.5, 1.5], [[0, 1], [1, 2]]), ([3.5, 2.5], later)]):
        part = Part(tmp_path, number, format, days, time={"bounds": "time_bnds"})
        part.add("time_bnds", np.array(bounds, "f8"), "time nv").add("v", days, "time")
    path = mount(tmp_path / "part*") / "maps.nc"
    assert shown(path, "time_bnds") == [[0, 1], [1, 2], [2, 3], [3, 4]]


def test_the_terms_of_bounds_are_turned_with_them(tmp_path, mount):
    for number, step in enumerate([1, -1]):
        part = Part(tmp_path, number, 2, [2 * number, 2 * number + 1])
        edges = np.arange(1000.0, 300, -100)
        layers = np.stack([edges[:-1], edges[1:]], 1)
        part.add("lev", layers.mean(1)[::step], "lev", units="hPa", bounds="lev_bnds")
        part.add("lev_bnds", layers[::step, ::step], "lev nv")
        part.add("b_bnds", layers[::step, ::step] / 1000, "lev nv")
        part.add("v", np.ones((2, 6)), "time lev")
    path = mount(tmp_path / "part*") / "maps.nc"
    assert shown(path, "lev_bnds") == layers.tolist()
    assert shown(path, "b_bnds") == (layers / 1000).tolist()


def test_a_store_of_one_step_does_not_stand_among_the_steps_of_another(tmp_path):
    Part(tmp_path, 0, 2, [0, 1, 2]).add("v", np.ones((3, 2)), "time x")
    mean = Part(tmp_path, 1, 2, [0.5]).add("v", [5.0, 5.0], "x")
    mean.add("time", np.array(0.5), "", units="days since 2015-01-01")
    assert "overlap without lining up" in refused(tmp_path)
