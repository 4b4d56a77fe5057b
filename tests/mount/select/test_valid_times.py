"""Forecasts by valid time against xarray, on runs that are short, absent or half written."""

import datetime
import os

import netCDF4
import numpy as np
import pytest
import xarray as xr

from support.files import pick
from support.grib import encode, grid_keys
from support.mounts import NETCDF, refusal
from support.readers import assert_same
from support.tools import HAS_ZARR3, needs_kerchunk, needs_zarr3, run

pytestmark = [needs_zarr3, needs_kerchunk]

DRAWS = int(os.environ.get("ZARRFS_FORECAST_DRAWS", 12))
HOUR = np.timedelta64(3600, "s")


def draw_archive(random):
    runs = np.datetime64("2024-02-28T00", "s") + np.sort(random.choice(12, 8, False)) * 6 * HOUR
    leads = np.array(pick(random, [[0, 3, 6, 12, 24], [6, 12, 18], [0, 6, 12, 18]])) * HOUR
    values = random.integers(1, 999, (len(runs), len(leads), 2, 5, 8)).astype("f4")
    for n in range(1, len(runs)):
        kind = pick(random, ["whole", "whole", "short", "absent", "one member", "gap"])
        end = int(random.integers(1, len(leads)))
        lacking = {
            "short": np.s_[end:],
            "absent": ...,
            "one member": np.s_[end:, 1],
            "gap": end - 1,
        }
        values[n][lacking.get(kind, np.s_[:0])] = np.nan
    coordinates = {"init": runs, "step": leads, "member": [0, 1]}
    coordinates |= {"lat": np.linspace(90, -90, 5), "lon": np.arange(8.0) * 45}
    return xr.DataArray(values, coordinates, name="t")


def write_grib(folder, archive):
    for index in np.ndindex(*archive.shape[:3]):
        field = archive[index]
        start, lead = field.init.values.astype("M8[s]").item(), int(field.step / HOUR)
        if field.notnull().any():
            keys = {"dataDate": int(f"{start:%Y%m%d}"), "hour": start.hour, "forecastTime": lead}
            keys |= {"productDefinitionTemplateNumber": 1, "number": index[2], **grid_keys(5, 8)}
            with (folder / f"{start:%Y%m%d%H}.f{lead}").open("ab") as file:
                file.write(encode(field.values.astype("f8"), **keys))
    return folder / "{time:%Y%m%d%H}.f{lead}"


def write_zarr(folder, archive, random):
    order = pick(random, [archive.dims, ("member", "step", "init", "lat", "lon")])
    chunks = {"init": pick(random, [1, 3]), "step": pick(random, [1, 9]), "member": 1}
    encoding = {"t": {"chunks": [chunks.get(name, 4) for name in order]}}
    halves = [slice(None)] if random.integers(2) else [slice(5), slice(5, None)]
    for n, half in enumerate(halves):
        archive.isel(init=half).transpose(*order).to_zarr(folder / f"{n}.zarr", encoding=encoding)
    return folder / "*.zarr"


def along_valid_time(archive, pairs):
    runs, leads = (xr.DataArray(list(each), dims="time") for each in zip(*pairs, strict=True))
    picked = archive.isel(init=runs, step=leads)
    return picked.assign_coords(time=picked.init + picked.step)


def assert_shows(folder, view, expected):
    with xr.open_dataset(
        f"{folder}/{view}", engine="netcdf4" if view in NETCDF else "zarr"
    ) as found:
        assert_same(found.time.values.astype("M8[s]"), expected.time.values.astype("M8[s]"))
        assert_same(found.t.transpose("time", "member", ...), expected.transpose("time", ...))
    stamps = run("cdo", "-s", "showtimestamp", f"{folder}/isel/member=0/maps.nc").split()
    assert stamps == list(np.datetime_as_string(expected.time.values, "s"))


@pytest.mark.parametrize("seed", range(DRAWS))
def test_random_archives(mount, tmp_path, seed):
    random = np.random.default_rng(seed)
    archive = draw_archive(random)
    is_grib = seed % 3 == 0
    mounted = mount(
        write_grib(tmp_path, archive) if is_grib else write_zarr(tmp_path, archive, random)
    )
    archive = archive.dropna("init", how="all") if is_grib else archive
    written = archive.notnull().any(["lat", "lon"])
    view = pick(random, [*NETCDF, *["data.zarr"] * HAS_ZARR3])

    lead = int(random.integers(archive.step.size))
    expected = along_valid_time(archive, [(n, lead) for n in range(archive.init.size)])
    assert_shows(mounted / f"forecast/lead={int(archive.step[lead] / HOUR)}h", view, expected)

    best = {}
    for step, n in np.argwhere(written.any("member").values.T):
        best.setdefault((archive.init[n] + archive.step[step]).item(), (n, step))
    expected = along_valid_time(archive, [best[valid] for valid in sorted(best)])
    assert_shows(mounted / "forecast/best", view, expected)
    assert_shows(
        mounted / "forecast/best/isel/time=1....2", view, expected.isel(time=slice(1, None, 2))
    )

    last = np.flatnonzero(written.isel(step=-1).all("member"))[-1]
    expected = along_valid_time(archive, [(last, step) for step in range(archive.step.size)])
    assert_shows(mounted / "forecast/complete", view, expected)


@pytest.mark.parametrize("runs", [2, 14])
def test_netcdf_files_of_one_lead_each(mount, tmp_path, runs):
    """As the National Water Model has them, each with its valid time."""
    for day, lead in np.ndindex(runs, 3):
        with netCDF4.Dataset(tmp_path / f"202001{day + 1:02}.f{6 * lead:03}.nc", "w") as file:
            names = [file.createDimension("time", 1), file.createDimension("reach", 4)]
            file.createVariable("time", "f8", ["time"])[:] = 24 * day + 6 * lead
            file["time"].units = "hours since 2020-01-01"
            file.createVariable("flow", "f4", names)[:] = 10 * day + lead
    mounted = mount(tmp_path / "{time:%Y%m%d}.f{lead}.nc")
    with xr.open_dataset(mounted / "forecast/best/data.nc") as found:
        assert_same(found.flow[:, 0], np.add.outer(10 * np.arange(runs), range(3)).ravel())
        assert found.time[4].values.astype("M8[s]").item() == datetime.datetime(2020, 1, 2, 6)
    os.rename(tmp_path / "20200101.f012.nc", tmp_path / "20200101.f018.nc")
    assert "not as its name foretells" in refusal(tmp_path / "{time:%Y%m%d}.f{lead}.nc")


def test_a_sum_that_lacks_lead_0_comes_from_the_run_before(mount, v2):
    values = np.arange(1.0, 10).reshape(3, 3)
    v2.array("init", np.arange(3), dims="init", attributes={"units": "days since 2020-01-01"})
    v2.array("step", np.array([0, 12, 24]), dims="step", attributes={"units": "hours"})
    v2.array("t", values, dims="init step")
    v2.array("rain", values + np.array([np.nan, 0, 0]), dims="init step")
    with xr.open_dataset(mount(v2) / "forecast/best/isel/time=0..5/maps.nc") as found:
        assert_same(found.t, [1, 2, 4, 5, 7, 8])
        assert_same(found.rain, [np.nan, 2, 3, 5, 6, 8])
