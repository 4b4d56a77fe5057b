"""What a join checks, and what becomes of a variable or an attribute that differs."""

from collections import Counter

import netCDF4
import numpy as np
import pytest
import xarray

from support.joins import Part, maps, refused, shown
from support.mounts import NETCDF, refusal
from support.readers import assert_same, attributes, read
from support.stores import Store
from support.tools import HAS_ZARR3, run

formats = pytest.mark.parametrize("format", [2, 3])


def means(mounted):
    printed = run("cdo", "-s", "outputf,%g", "-fldmean", "-selname,v", mounted / "maps.nc")
    return [float(word) for word in printed.split()]


@formats
@pytest.mark.parametrize("form", ["bare", "as the National Water Model", "equal hours"])
def test_data_without_the_dimension_gains_it_in_stores_of_one_step(tmp_path, mount, format, form):
    flows = np.outer([1, 1, 1] if form == "equal hours" else [1, 2, 3], [1.0, 2.0, 3.0])
    for day, flow in enumerate(flows):
        part = Part(tmp_path, day, format, [day]).add("feature_id", [101, 205, 309], "feature_id")
        part.add("streamflow", flow, "feature_id", chunks=[2])
        if form == "as the National Water Model":
            part.add("reference_time", [0], "reference_time", units=f"days since 2014-12-1{day}")
            part.add("streamflow", (flow * 4).astype("i4"), "feature_id", scale_factor=0.25)
            part.add("latitude", [40.0, 41.0, 42.0], "feature_id")
    mounted = mount(tmp_path / "part*")
    for view in NETCDF:
        assert shown(mounted / view, "streamflow") == flows.tolist()
    assert shown(mounted / "sel/time=2015-01-03/maps.nc", "streamflow") == flows[2].tolist()
    if form == "as the National Water Model":
        assert shown(mounted / "maps.nc", "latitude") == [40, 41, 42]
        assert shown(mounted / "maps.nc", "reference_time") == [0, 1, 2]


@formats
@pytest.mark.parametrize("option", [[], ["--overlap", "last"], ["--stack", "member"]])
@pytest.mark.parametrize("form", ["names", "fixed names, counted", "numbers", "places"])
def test_stations_in_another_order_are_refused(tmp_path, format, form, option):
    for number, order in enumerate([[0, 1], [1, 0]]):
        part = Part(tmp_path, number, format, [0 if "--stack" in option else number])
        part.add("v", np.array([[5.0, 16.0]])[:, order], "time station")
        if "names" in form:
            part.add_text("name", np.array(["Oslo", "Rome"])[order], "station", "fixed" in form)
        if "counted" in form:
            part.add("station", [0, 1], "station")
        if form == "numbers":
            part.add("usgs", np.array([1384, 16235])[order], "station")
        if form == "places":
            part.add("lat", np.array([59.9, 41.9])[order], "station")
    assert "do not have the same cells" in refused(tmp_path, *option)


@formats
@pytest.mark.parametrize(("name", "values"), [("lat", [59.9, 41.9]), ("station_id", [1384, 16235])])
def test_stores_of_two_single_stations_are_only_stacked(tmp_path, mount, format, name, values):
    for number, value in enumerate(values):
        Part(tmp_path, number, format, [number]).add("v", [5.0], "time").add(name, value, "")
    assert f"{name} differs" in refused(tmp_path)
    Part(tmp_path, 1, format, [0])
    assert shown(mount(tmp_path / "part*", "--stack", "site") / "data.nc", name) == values


@formats
def test_a_static_field_gains_the_dimension_only_if_it_differs(tmp_path, mount, format):
    for number in range(3):
        part = maps(tmp_path, number, format).add("ice", np.eye(2) * (number // 2), "lat lon")
        part.add("land", np.eye(2, dtype=["i1", "f4", "f8"][number]), "lat lon")
    mounted = mount(tmp_path / "part*")
    ice = np.multiply.outer([0, 0, 0, 0, 1, 1], np.eye(2))
    for view in NETCDF + (["data.zarr", "series.zarr"] if HAS_ZARR3 else []):
        assert_same(read(mounted / view, "land"), np.eye(2), view)
        assert_same(read(mounted / view, "ice"), ice, view)
    assert_same(read(mounted / "isel/time=3..4,lat=1/data.nc", "ice"), ice[3:5, 1])
    assert "ice: differs between the stores" in mounted.notes()


@pytest.mark.parametrize("changed", [None, 0, 550, 1099])
def test_a_large_field_is_compared_by_three_chunks_of_each_store(tmp_path, server, mount, changed):
    for number in range(3):
        field = np.ones((1100, 1000), "i1")
        if number == 2 and changed is not None:
            field[changed] = 2
        part = Part(tmp_path, number, 2, [2 * number, 2 * number + 1])
        part.add("land", field, "y x", chunks=[100, 1000]).add("v", [1.0, 2.0], "time")
        part.consolidate()
    mounted = mount(f"{server.url}/part{{0..2}}.zarr")
    assert len(server.requests("/land/")) == 3 * 3
    assert ("compared by a sample" in mounted.log()) == (changed is None)
    land = read(mounted / "maps.nc", "land")
    if changed is None:
        assert land.shape == (1100, 1000)
    else:
        assert land[:, changed, 0].tolist() == [1, 1, 1, 1, 2, 2]


def test_a_join_asks_once_for_what_it_compares_and_never_for_data(tmp_path, server, mount):
    for number in range(20):
        part = Part(tmp_path, number, 2, [number]).add("id", [7, 9], "id")
        part.add("flow", [1.0, number], "id").add("lat", [40.0, 41.0], "id")
        part.add("crs", 0, "", grid_mapping_name="latitude_longitude").consolidate()
    server.script(delay=(0.05, 0.05))
    mount(f"{server.url}/part{{0..19}}.zarr")
    chunks = [request for request in server.requests() if request.path.endswith("/0")]
    asked = Counter(request.path.split("/")[-2] for request in chunks)
    assert asked.pop("crs", 0) <= 1
    assert asked == {"id": 20, "lat": 20, "time": 20}
    assert max(request.in_flight for request in chunks if "/lat/" in request.path) >= 10


def test_a_refresh_compares_again(tmp_path, mount):
    for number in range(2):
        maps(tmp_path, number, 2).add("ice", np.eye(2), "lat lon")
    mounted = mount(tmp_path / "part*")
    assert_same(read(mounted / "maps.zarr", "ice"), np.eye(2))
    maps(tmp_path, 2, 2).add("ice", 2 * np.eye(2), "lat lon")
    mounted.refresh()
    assert read(mounted / "maps.nc", "ice")[:, 0, 0].tolist() == [1, 1, 1, 1, 2, 2]
    with pytest.raises(OSError, match="Input/output"):
        open(mounted / "maps.zarr/ice/0.0").close()


@formats
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (np.array([6701900.0, 14105700]), np.array([6701900.0, 14105701])),
        (np.array([0.5, 16000000.25]), np.array([0.5, 16000000.5])),
        (np.array([1, 16000000], "f4"), np.array([1, 16000001], "f4")),
        (np.array([1, 2**60], "i8"), np.array([1, 2**60 + 1], "u8")),
        (np.array([1e5, 0.02, 0.01], "f4"), np.array([1e5, 0.02, 0.015], "f4")),
    ],
)
def test_close_numbers_are_not_equal(tmp_path, format, first, second):
    for number, gauges in enumerate([first, second]):
        part = Part(tmp_path, number, format, [number]).add("gauge", gauges, "gauge")
        part.add("v", np.ones((1, len(gauges))), "time gauge")
    assert "the coordinate gauge differs" in refused(tmp_path)


@formats
@pytest.mark.parametrize("units", ["seconds since 1970-01-01", "1"])
def test_close_times_are_not_equal(tmp_path, mount, format, units):
    for number in range(2):
        Part(tmp_path, number, format, [1.6e9 + number], time={"units": units}).add(
            "v", [number], "time"
        )
    assert shown(mount(tmp_path / "part*") / "data.nc", "v") == [0, 1]
    assert "--stack needs equal ones" in refused(tmp_path, "--stack", "member")


@formats
def test_coordinates_are_equal_to_the_precision_of_the_coarser_type(tmp_path, mount, format):
    exact = 5300005.3 + 0.7 * np.arange(3)
    for number, y in enumerate([exact, exact.astype("f4"), np.nextafter(exact, 0)]):
        Part(tmp_path, number, format, [number]).add("y", y, "y").add("v", [[1.0] * 3], "time y")
    assert shown(mount(tmp_path / "part*") / "data.nc", "y") == exact.tolist()


@formats
@pytest.mark.parametrize("form", ["ends", "range", "own epochs"])
def test_ranges_describe_the_whole(tmp_path, mount, format, form):
    for number in range(2):
        days = [2.0 * number, 2.0 * number + 1]
        time = {"valid_min": days[0], "valid_max": days[1]} if form == "ends" else {}
        root = {"time_coverage_start": f"2015-01-0{2 * number + 1}", "source": "a model"}
        root |= {"time_coverage_end": f"2015-01-0{2 * number + 2}", "time_coverage_duration": "P2D"}
        values = [day + 1 for day in days]
        time = time or {"valid_range": days, "actual_range": days}
        part = maps(tmp_path, number, format, time, root, actual_range=values, valid_range=values)
        if form == "own epochs":
            units = f"days since 2015-01-0{2 * number + 1}"
            part.add("time", [0.0, 1.0], "time", units=units, valid_max=1.0, actual_range=[0, 1])
    mounted = mount(tmp_path / "part*")
    assert shown(mounted / "maps.nc", "time") == [0, 1, 2, 3]
    assert np.array(shown(mounted / "maps.nc", "v"))[:, 0, 0].tolist() == [1, 2, 3, 4]
    assert attributes(mounted / "maps.nc", "v")["actual_range"].tolist() == [1, 4]
    assert attributes(mounted / "maps.nc") == {
        "time_coverage_start": "2015-01-01",
        "time_coverage_end": "2015-01-04",
        "source": "a model",
    }
    if HAS_ZARR3:
        assert xarray.open_zarr(mounted / "data.zarr").time.attrs == {
            "ends": {"valid_min": 0, "valid_max": 3},
            "range": {"valid_range": [0, 3], "actual_range": [0, 3]},
        }.get(form, {})


def test_another_quantity_under_one_name_is_warned_of(tmp_path, mount):
    for number, method in enumerate(["time: mean", "time: maximum"]):
        maps(tmp_path, number, 2, cell_methods=method, long_name="wind")
    mounted = mount(tmp_path / "part*")
    assert "v: may not be one quantity: the attribute cell_methods" in mounted.log()
    assert set(attributes(mounted / "maps.nc", "v")) == {"long_name", "_FillValue", "crs"}


@formats
@pytest.mark.parametrize(
    "spellings",
    [["m/s", "m s-1", "m s**-1", "meters per second"], ["degC", "degrees C", "Celsius", "°C"]],
)
def test_units_may_be_spelled_differently(tmp_path, mount, format, spellings):
    for number, units in enumerate(spellings):
        maps(tmp_path, number, format, units=units)
    mounted = mount(tmp_path / "part*")
    assert means(mounted) == list(range(1, 9))
    assert attributes(mounted / "maps.nc", "v")["units"] == spellings[0]


@pytest.mark.parametrize(
    "units",
    [("m/s", "km/h"), ("Pa", "hPa"), ("kg/kg", "mol/mol"), ("m", ""), ("apples", "pears")],
)
def test_other_units_are_refused(tmp_path, units):
    for number, own in enumerate(units):
        maps(tmp_path, number, 2, units=own)
    assert "v has the units" in refused(tmp_path)


def test_a_missing_database_of_units_is_named(tmp_path):
    maps(tmp_path, 0, 2, units="m/s"), maps(tmp_path, 1, 2, units="m s-1")
    assert "UDUNITS-2" in refusal(tmp_path / "part*", UDUNITS2_XML_PATH=tmp_path / "absent.xml")


@formats
@pytest.mark.parametrize("fixed", [(True, True), (False, True), (True, False)])
@pytest.mark.parametrize("scalar", [0, 1])
def test_a_label_may_be_a_scalar_in_one_store(tmp_path, mount, format, fixed, scalar):
    for number in range(2):
        labels, dims = ("0001", "") if number == scalar else (["é", "00005"], "time")
        part = maps(tmp_path, number, format, coordinates="expver")
        part.add_text("expver", labels, dims, fixed[number])
    mounted = mount(tmp_path / "part*")
    labels = np.roll(["0001", "0001", "é", "00005"], 2 * scalar).tolist()
    for view in ["maps.nc", "classic.nc"]:
        assert shown(mounted / view, "expver") == labels
    if HAS_ZARR3:
        assert read(mounted / "data.zarr", "expver").tolist() == labels
    assert means(mounted) == [1, 2, 3, 4]


@formats
def test_labels_that_differ_on_an_equal_axis_gain_the_dimension(tmp_path, mount, format):
    for number, names in enumerate([["Oslo", "Rome"], ["Oslo", "Roma"]]):
        part = Part(tmp_path, number, format, [number]).add("station", [1384, 16235], "station")
        part.add_text("name", names, "station").add("v", [[5.0, 16.0]], "time station")
    mounted = mount(tmp_path / "part*")
    assert shown(mounted / "data.nc", "name") == [["Oslo", "Rome"], ["Oslo", "Roma"]]


@formats
@pytest.mark.parametrize(
    ("west", "vertices", "is_kept"), [(0, "bnds", False), (-90, "nv", True), (0, "nv", False)]
)
def test_bounds_do_not_stop_a_join_of_equal_axes(tmp_path, mount, format, west, vertices, is_kept):
    for number, (edge, name) in enumerate([(-90, "bnds"), (west, vertices)]):
        part = maps(tmp_path, number, format, time={"bounds": "time_bnds"})
        part.add("lon", [0.0, 180.0], "lon", units="degrees_east", bounds="lon_bnds")
        part.add("lon_bnds", [[edge, 90.0], [90.0, 270.0]], f"lon {name}")
        part.add("time_bnds", np.array([[0.0, 1], [1, 2]]) + 2 * number, f"time {name}")
    mounted = mount(tmp_path / "part*")
    assert means(mounted) == [1, 2, 3, 4]
    assert shown(mounted / "maps.nc", "time_bnds") == [[day, day + 1] for day in range(4)]
    assert ("bounds" in attributes(mounted / "maps.nc", "lon")) == is_kept
    assert ("lon_bnds: left out: it differs" in mounted.log()) != is_kept


@pytest.mark.parametrize("declaring", [0, 1])
def test_bounds_that_only_one_store_declares_are_bounds_in_all(tmp_path, mount, declaring):
    for number in range(2):
        time = {"units": f"days since 2015-01-0{number + 1}"}
        part = Part(
            tmp_path, number, 2, [0], time=time | {"bounds": "b"} if number == declaring else time
        )
        part.add("b", [[0.0, 1.0]], "time nv").add("v", [1.0], "time")
    assert shown(mount(tmp_path / "part*") / "data.nc", "b") == [[0, 1], [1, 2]]


@pytest.mark.parametrize("shift", [0, 0.5])
def test_variables_side_by_side_must_agree_on_what_they_share(tmp_path, mount, shift):
    for number in range(4):
        part = Part(tmp_path, number, 2, [number // 2], time={"bounds": "time_bnds"})
        part.add("time_bnds", np.array([[0.0, 1]]) + number // 2 - shift * (number == 3), "time nv")
        part.add("ab"[number % 2], [[1.0, 2.0]], "time x").add("ice", [number // 2, 7], "x")
    mounted = mount(tmp_path / "part*")
    assert shown(mounted / "data.nc", "ice") == [[0, 7], [1, 7]]
    with netCDF4.Dataset(mounted / "data.nc") as file:
        assert ("time_bnds" in file.variables) == (shift == 0)
    part.add("ice", [5, 7], "x")
    assert "ice differs" in refusal(tmp_path / "part*")
    assert "ice differs" in refusal(tmp_path / "part{2,3}.zarr")


def test_a_store_that_does_not_name_its_stations_is_warned_of(tmp_path, mount):
    for number in range(2):
        part = Part(tmp_path, number, 2, [number]).add("v", [[5.0, 16.0]], "time station")
    part.add_text("name", ["Oslo", "Rome"], "station")
    assert f"name: is not in {tmp_path}/part0.zarr" in mount(tmp_path / "part*").log()


@pytest.mark.parametrize("seed", range(6))
def test_the_chosen_store_wins_where_stores_overlap(tmp_path, mount, seed):
    random, side = np.random.default_rng(seed), ["first", "last"][seed % 2]
    parts, expected = [], {}
    for number in random.permutation(5).tolist():
        start = random.integers(12)
        days = np.arange(start, start + random.integers(1, 9))
        part = Part(tmp_path, number, random.choice([2, 3]).item(), days)
        part.add("v", 100.0 * number + days, "time", [3], coordinates="run").add("run", number, "")
        own = dict.fromkeys(days.tolist(), number)
        expected = own | expected if side == "first" else expected | own
        parts.append(part)
    mounted = mount(parts, *(["--overlap", side] if seed < 3 else ["-o", f"overlap={side}"]))
    days = sorted(expected)
    for view in ["data.nc", "series.nc", "classic.nc"]:
        assert shown(mounted / view, "time") == days
        assert shown(mounted / view, "v") == [100 * expected[day] + day for day in days]
        assert shown(mounted / view, "run") == [expected[day] for day in days]
    assert "--overlap first or last" in refusal(*parts)


def test_overlap_is_a_key_of_catalogues_and_goes_by_the_matched_names(tmp_path, mount):
    for number in range(2):
        Part(tmp_path, number, 2, [0, 1]).add("v", [number, 5], "time")
    sections = [f"[{side}]\nstore = part*\noverlap = {side}\n" for side in ["first", "last"]]
    (tmp_path / "all.ini").write_text("".join(sections))
    mounted = mount(tmp_path / "all.ini", "--catalog")
    assert [shown(mounted / f"{side}/data.nc", "v") for side in ["first", "last"]] == [
        [0, 5],
        [1, 5],
    ]
    assert "neither first nor last" in refusal(tmp_path / "part*", "--overlap", "mean")
    assert "nothing to decide" in refusal(tmp_path / "part*", "--overlap=last", "--stack=member")


def test_a_time_that_is_a_scalar_in_one_store_is_one_step(tmp_path, mount):
    Part(tmp_path, 0, 2, [0, 1]).add("v", [[1.0, 2.0], [3.0, 4.0]], "time x")
    Part(tmp_path, 1, 2, []).add("time", 0, "", units="days since 2015-01-03").add(
        "v", [5.0, 6.0], "x"
    )
    mounted = mount(tmp_path / "part*")
    assert shown(mounted / "data.nc", "time") == [0, 1, 2]
    assert shown(mounted / "data.nc", "v") == [[1, 2], [3, 4], [5, 6]]


def test_a_slope_in_only_some_stores_is_warned_of(mount, tmp_path):
    for day, about in enumerate([{}, {"Slope": 0.1}]):
        store = Store(tmp_path / f"{day}.zarr", 2)
        store.array("time", np.array([day]), None, "time", {"units": "days since 2020-01-01"})
        store.array("v", np.ones(1), None, "time", about)
    assert "may not be one quantity: the attribute Slope" in mount(tmp_path / "*.zarr").log()
