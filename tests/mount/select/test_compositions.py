"""Random selections, as options and as folders and in any order, against xarray."""

import os
import random

import cftime
import numpy as np
import pytest
import xarray as xr

from support import compositions
from support.compositions import CALENDARS, as_in_maps, has_dates, random_step
from support.mounts import NETCDF, refusal
from support.readers import assert_same, read, views
from support.stores import Store

SEEDS = int(os.environ.get("ZARRFS_COMPOSITIONS", 18))


def meaning(variable):
    if not has_dates(variable):
        return variable.values
    return np.asarray(cftime.num2date(variable.values, variable.units, variable.calendar), object)


def assert_shows(path, expected):
    engine = "netcdf4" if path.name in NETCDF else "zarr"
    expected = as_in_maps(expected) if path.name == "maps.nc" else expected
    with xr.open_dataset(path, engine=engine, decode_times=False) as found:
        assert set(found.data_vars) == set(expected.data_vars), path
        assert set(found.coords) == set(expected.coords), path
        for name in found.variables:
            assert found[name].dims == expected[name].dims, path
            if name == "b":  # whose units may have been converted by a tenth
                np.testing.assert_allclose(found.b, expected.b, 1e-15, err_msg=str(path))
            else:
                assert_same(meaning(found[name]), meaning(expected[name]), f"{name} in {path}")


def touched(places, shape, cell):
    indices = np.unravel_index(np.ravel(places), shape)
    return set(
        zip(*(index // length for index, length in zip(indices, cell, strict=True)), strict=True)
    )


@pytest.fixture(params=range(SEEDS))
def drawn(request, tmp_path):
    """Every calendar comes plain in both formats, and sharded."""
    chance, kind = random.Random(request.param), request.param // len(CALENDARS) % 3
    whole = compositions.random_dataset(chance, CALENDARS[request.param % len(CALENDARS)])
    store = Store(tmp_path / "bucket/drawn.zarr", 3 if kind else 2)
    chunk = compositions.write(store, whole, chance, is_sharded=kind == 2)
    return chance, whole, store, chunk, [length * (1 + (kind == 2)) for length in chunk]


def compose(dataset, chance, most):
    steps = []
    for _ in range(chance.randint(1, most)):
        kind, value, dataset = random_step(dataset, chance)
        steps.append((kind, value))
    return steps, dataset


def as_path(steps):
    return "".join(f"{kind}/{value}/" for kind, value in steps)


def test_compositions_equal_xarray(drawn, mount):
    chance, whole, store, *_ = drawn
    options, part = compose(whole, chance, 2)
    if [kind for kind, _ in options] == ["chunks"] * 2:  # which may contradict each other
        options.pop()
    flags = [word for kind, value in options for word in [f"--{kind}", value]]
    if flags[0] == "--units" and flags[1].startswith("b=") and "--vars" in flags:
        assert 'no variable "b"' in refusal(store, *flags)  # as any option that would do nothing
        flags = flags[2:]
    mounted = mount(store, *flags, "--memory", "2M")
    for _ in range(3):
        steps, expected = compose(part, chance, 3)
        for view in views(store):
            assert_shows(mounted.path / as_path(steps) / view, expected)
        dimension = chance.choice(sorted(expected.sizes) or [None])
        if dimension:
            last = max((mounted.path / as_path(steps) / f"split/{dimension}=2").iterdir())
            first = int(last.name.split("-")[0])
            with xr.open_dataset(last, decode_times=False) as found:
                rest = as_in_maps(expected).a.isel({dimension: slice(first, None)})
                assert_same(found.a.values, rest.values)


def test_only_the_chunks_that_are_touched_are_downloaded(drawn, served, server):
    chance, whole, store, chunk, stored_object = drawn
    for view in chance.sample(views(store), 3):
        steps, expected = compose(whole, chance, 4)
        if ("forecast", "latest") in steps:  # which samples chunks to find its run
            continue
        mounted = served(store)
        path = mounted / (as_path(steps) + view)
        for name in set(expected.variables) - {"a"}:
            read(path, name)
        before = mounted.stats()["chunks_decoded"]
        assert_same(read(path, "a"), (as_in_maps(expected) if view == "maps.nc" else expected).a)
        keys = [entry.path.split("/a/")[1].lstrip("c/") for entry in server.requests("/a/")]
        found = {tuple(map(int, key.replace("/", ".").split("."))) for key in keys}
        assert found == touched(expected.a, whole.a.shape, stored_object), path
        decoded = mounted.stats()["chunks_decoded"] - before
        assert decoded <= len(touched(expected.a, whole.a.shape, chunk)) + len(found), path
