"""One store of a join is changed at random. The join is then right, or it is refused."""

import os
from dataclasses import dataclass, field

import netCDF4
import numpy as np
import pytest

from support.joins import Part, shown
from support.mounts import NETCDF, zarrfs
from support.readers import attributes

SEEDS = range(int(os.environ.get("ZARRFS_PERTURBATIONS", 18)))

SPELLINGS = [
    ["m/s", "m s-1", "m s**-1", "m.s^-1", "metre/second"],
    ["kg m-2 s-1", "kg/m2/s", "kg/(m^2 s)"],
    ["hPa", "mbar", "millibars", "mb", "100 Pa"],
    ["K", "kelvin", "degK"],
    ["degC", "Celsius", "degree_Celsius"],
    ["Pa", "N/m2"],
]
STATEMENTS = ["proj:epsg", "proj:code", "_CRS", "crs_wkt", "parameters"]


@dataclass
class Plan:
    """What one store is to hold. A grid is one row of cells; a list of stations has no row."""

    days: np.ndarray
    values: np.ndarray
    cells: np.ndarray
    height: np.ndarray
    units: str
    statement: str
    zone: int = 33
    root: dict = field(default_factory=lambda: {"source": "a model", "history": "written"})
    said: dict = field(default_factory=lambda: {"comment": "hourly", "version": 1})


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.naming = self.pick(["axis", "names", "numbers", "grid"])
        self.is_stack = self.random.random() < 0.25
        self.lacks_time = not self.is_stack and self.random.random() < 0.25
        self.spellings = self.pick(SPELLINGS)
        count, stores = self.random.integers(2, 7), self.random.integers(2, 5)
        cells = self.pick([1, 1000, 14105700]) + self.pick([1, 30]) * np.arange(1, count + 1)
        height = self.random.permutation(1000)[:count].astype("f8")
        units, statement = self.pick(self.spellings), self.pick(STATEMENTS)
        self.plans, day = [], 0
        for _ in range(stores):
            steps = 1 if self.lacks_time else 2 if self.is_stack else self.random.integers(1, 4)
            values = self.random.integers(1, 10**6, (steps, count)).astype("f8")
            self.plans.append(Plan(day + np.arange(steps), values, cells, height, units, statement))
            day += 0 if self.is_stack else steps
        self.changed = self.pick(self.plans)

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def other_than(self, own, choices):
        return self.pick([choice for choice in choices if choice != own])

    def georeferencing(self, part, plan):
        """Returns the attributes that the data gets."""
        code = f"EPSG:326{plan.zone}"
        parameters = {
            "grid_mapping_name": "transverse_mercator",
            "longitude_of_central_meridian": 6 * plan.zone - 183,
            "scale_factor_at_central_meridian": 0.9996,
            "false_easting": 500000.0,
        }
        own = {"proj:epsg": 32600 + plan.zone, "proj:code": code, "_CRS": {"url": code}}
        if plan.statement in own:
            return {plan.statement: own[plan.statement]}
        part.add(
            "crs", 0, "", **(parameters if plan.statement == "parameters" else {"crs_wkt": code})
        )
        return {"grid_mapping": "crs"}

    def write(self, folder, number, plan):
        part = Part(folder, number, self.pick([2, 3]), plan.days, plan.root)
        dims, shape, said = "station", (-1,), plan.said | {"units": plan.units}
        if self.naming == "grid":
            dims, shape, said = "y x", (1, -1), said | self.georeferencing(part, plan)
            part.add("y", [4e6], "y").add("x", plan.cells.astype(self.pick(["f4", "f8"])), "x")
        elif self.naming == "names":
            names = [f"gauge {cell}" for cell in plan.cells]
            part.add_text("name", names, dims, self.pick([True, False]))
        else:
            name = "station" if self.naming == "axis" else "station_id"
            part.add(name, plan.cells.astype(self.pick(["i4", "i8", "f8"])), dims)
        part.add("height", plan.height.reshape(shape).astype(self.pick(["i2", "f4"])), dims)
        values = plan.values.reshape(len(plan.days), *shape)
        values, dims = (values[0], dims) if self.lacks_time else (values, f"time {dims}")
        part.add("v", values, dims, [int(self.random.integers(1, 4)) for _ in values.shape], **said)


# Each changes a plan, and returns whether the change is harmless.


def reorder_stations(draw, plan):
    order = np.roll(np.arange(len(plan.cells)), draw.random.integers(1, len(plan.cells)))
    plan.cells, plan.height, plan.values = (
        plan.cells[order],
        plan.height[order],
        plan.values[:, order],
    )
    return False


def change_a_static_field(draw, plan):
    plan.height = plan.height.copy()
    plan.height[draw.random.integers(len(plan.height))] += 1000
    return True


def move_a_coordinate(draw, plan):
    first = draw.pick([0, len(plan.cells) - 1])
    step = plan.cells[1] - plan.cells[0]
    plan.cells = plan.cells + step * (np.arange(len(plan.cells)) >= first)
    return False


def move_the_time(draw, plan):
    plan.days = plan.days + draw.pick([-1, 1])
    return False


def change_the_projection(draw, plan):
    draw.naming, plan.zone, plan.statement = "grid", 34, draw.pick(STATEMENTS)
    return False


def restate_the_projection(draw, plan):
    draw.naming, plan.statement = "grid", draw.other_than(plan.statement, STATEMENTS)
    return True


def respell_the_units(draw, plan):
    plan.units = draw.other_than(plan.units, draw.spellings)
    return True


def change_the_units(draw, plan):
    plan.units = draw.pick(draw.other_than(draw.spellings, SPELLINGS))
    return False


def change_attributes(draw, plan):
    plan.root = draw.pick([{}, plan.root | {"history": "again"}, plan.root | {"id": 7}])
    own_range = [plan.values.min(), plan.values.max()]
    plan.said = plan.said | draw.pick(
        [{"version": 2}, {"valid_range": own_range}, {"missing_value": -1.0}, {"nodata": -9999}]
    )
    return True


CHANGES = [
    reorder_stations,
    change_a_static_field,
    move_a_coordinate,
    move_the_time,
    change_the_projection,
    restate_the_projection,
    respell_the_units,
    change_the_units,
    change_attributes,
]


def assert_true_to_each_store(draw, path):
    """Each step has its own store's values, at its cells, in its units and its zone."""
    values, height = (np.array(shown(path, name)) for name in ["v", "height"])
    days, count = shown(path, "time"), len(draw.changed.cells)
    name = {"axis": "station", "names": "name", "numbers": "station_id", "grid": "x"}[draw.naming]
    cells = [float(str(cell).removeprefix("gauge ")) for cell in shown(path, name)]
    said, root = attributes(path, "v"), attributes(path)
    assert values.size == sum(plan.values.size for plan in draw.plans)
    for number, plan in enumerate(draw.plans):
        steps = [days.index(day) for day in plan.days]
        own = values[number][steps] if draw.is_stack else values[steps]
        assert cells in (plan.cells.tolist(), plan.cells[::-1].tolist())
        order = [cells.index(cell) for cell in plan.cells]
        assert own.reshape(-1, count)[:, order].tolist() == plan.values.tolist()
        rows = height.reshape(-1, count)[:, order]
        for row in rows if len(rows) == 1 else rows[[number] if draw.is_stack else steps]:
            assert row.tolist() == plan.height.tolist()
        assert any({said["units"], plan.units} <= set(spellings) for spellings in SPELLINGS)
        assert root.items() <= plan.root.items()
        assert said.get("version", plan.said["version"]) == plan.said["version"]
        if draw.naming == "grid":
            mapping = attributes(path, said["grid_mapping"])
            assert f"326{plan.zone}" in mapping.get("crs_wkt", "") or (
                mapping["longitude_of_central_meridian"] == 6 * plan.zone - 183
            )
    assert said["comment"] == "hourly"
    with netCDF4.Dataset(path) as file:
        assert file["v"].dimensions[draw.is_stack and not path.endswith("maps.nc")] == "time"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_join_with_one_changed_store_is_right_or_refused(seed, tmp_path, mount):
    draw = Draw(seed)
    is_harmless = CHANGES[seed % len(CHANGES)](draw, draw.changed)
    for number, plan in enumerate(draw.plans):
        draw.write(tmp_path, number, plan)
    options = ["--stack", "member"] if draw.is_stack else []
    opened = zarrfs("info", tmp_path / "part*", *options)
    if opened.returncode == 0:
        assert_true_to_each_store(draw, mount(tmp_path / "part*", *options) / draw.pick(NETCDF))
        return
    assert not is_harmless, opened.stderr
    assert opened.returncode == 1
    assert "cannot be joined" in opened.stderr
    assert opened.stderr.count(".zarr") == 2
    changed = next(n for n, plan in enumerate(draw.plans) if plan is draw.changed)
    assert f"part{changed}.zarr" in opened.stderr
