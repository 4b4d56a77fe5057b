"""GRIB messages as chunks. ecCodes writes them, and judges."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from support.mounts import environment
from support.readers import assert_same, assert_unreadable, read
from support.references import documents, write_json
from support.servers import KEYS
from support.stores import noise, write
from support.tools import ZARRFS, needs_kerchunk, run

ROWS, COLUMNS = 19, 36
GRID = {
    "Ni": COLUMNS,
    "Nj": ROWS,
    "latitudeOfFirstGridPointInDegrees": 90,
    "latitudeOfLastGridPointInDegrees": -90,
    "longitudeOfFirstGridPointInDegrees": 0,
    "longitudeOfLastGridPointInDegrees": 350,
    "iDirectionIncrementInDegrees": 10,
    "jDirectionIncrementInDegrees": 10,
}
SOUTH_FIRST = {
    "jScansPositively": 1,
    "latitudeOfFirstGridPointInDegrees": -90,
    "latitudeOfLastGridPointInDegrees": 90,
}
WHOLE = noise((ROWS, COLUMNS), "f8").round()

pytestmark = needs_kerchunk


def message(values, edition=2, **keys):
    import eccodes

    handle = eccodes.codes_grib_new_from_samples(f"regular_ll_sfc_grib{edition}")
    for key, value in GRID.items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set_values(handle, WHOLE.ravel())  # so that it can be packed anew
    more = {"bitsPerValue": 16, "missingValue": -1e6, "bitmapPresent": int(np.isnan(values).any())}
    for key, value in (keys | more).items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set_values(handle, np.nan_to_num(values, nan=-1e6).ravel())
    assert {key: eccodes.codes_get(handle, key) for key in keys} == keys
    return eccodes.codes_get_message(handle)


def test_grib_files_on_minio_read_as_one_netcdf_file(minio, mount, tmp_path):
    from kerchunk.combine import MultiZarrToZarr
    from kerchunk.grib2 import scan_grib

    paths, sets = [tmp_path / f"files/{day}.grib2" for day in range(3)], []
    for day, path in enumerate(paths):
        fields = noise((2, ROWS, COLUMNS), seed=day)
        fields[:, 3, :9] = np.nan
        date = {"dataDate": 20200101 + day}
        write(path, b"".join(message(f, **date, dataTime=1200 * n) for n, f in enumerate(fields)))
        sets += scan_grib(str(path))
    joined = MultiZarrToZarr(sets, concat_dims=["time"], identical_dims=["latitude", "longitude"])
    text = json.dumps(joined.translate()).replace(f"{tmp_path}/files", f"s3://grib/{tmp_path.name}")
    write(tmp_path / "files/set.json", text.encode())
    address = minio.upload(tmp_path / "files", "grib", tmp_path.name) + "/set.json"
    mounted = mount(address, "--endpoint-url", minio.url, **KEYS)

    settings = {"engine": "cfgrib", "indexpath": "", "values_dtype": np.dtype("f8")}
    original = xr.concat([xr.load_dataset(path, **settings) for path in paths], "time").t
    shown = xr.load_dataset(mounted / "maps.nc").t
    for name in "time", "latitude", "longitude":
        assert_same(shown[name], original[name])
    assert_same(shown, original)
    ours, theirs = (
        run("cdo", "-s", "--double", "outputf,%.9f,1", "[", "-fldmean", *source, "]")
        for source in (["-selname,t", mounted / "maps.nc"], ["-mergetime", "[", *paths, "]"])
    )
    assert (ours, len(ours.split())) == (theirs, 6)


def mount_message(mount, folder, data, shape=(ROWS, COLUMNS), var="t"):
    write(folder / "message", data)
    codec = {"id": "grib", "var": var, "dtype": "float64"}
    references = documents((shape, "f8"), shape, filters=[codec]) | {"a/0.0": ["message"]}
    return mount(write_json(folder / "set", references))


@pytest.mark.parametrize(
    "keys",
    [
        {"edition": 1},
        {"packingType": "grid_complex_spatial_differencing"},
        {"packingType": "grid_jpeg"},
        {"packingType": "grid_png"},
        {"packingType": "grid_ccsds"},
    ],
    ids=str,
)
def test_every_packing_keeps_its_gaps_and_a_true_9999(mount, tmp_path, keys):
    values = WHOLE.copy()
    values[0, :2] = np.nan, 9999
    data = message(values, **keys)
    if "spatial" in str(keys):  # here ecCodes miswrites a bitmap, and writes 9999 as a gap
        values[0, 1] = 0
        data = message(np.nan_to_num(values, nan=9999), **keys)
    mounted = mount_message(mount, tmp_path, data)
    assert_same(read(mounted / "data.zarr", "a"), values)


def test_a_message_with_two_fields_gives_each_variable_its_own(mount, tmp_path):
    u, v = message(WHOLE, shortName="u"), message(WHOLE + 7, shortName="v")
    at = 16
    while v[at + 4] != 4:  # the sections from the product's on are repeated
        at += int.from_bytes(v[at : at + 4])
    both = u[16:-4] + v[at:]
    both = u[:8] + (16 + len(both)).to_bytes(8) + both
    for var, values in ("v", WHOLE + 7), ("u", WHOLE):
        mounted = mount_message(mount, tmp_path / var, both, var=var)
        assert_same(read(mounted / "data.zarr", "a"), values)
    assert_unreadable(mount_message(mount, tmp_path, both), "a", "has 2 fields")


def test_rows_that_alternate_all_run_one_way(mount, tmp_path):
    stored = WHOLE.copy()
    stored[1::2] = stored[1::2, ::-1]
    mounted = mount_message(mount, tmp_path, message(stored, alternativeRowScanning=1))
    assert_same(read(mounted / "data.zarr", "a"), WHOLE)


@pytest.mark.parametrize("is_adjusted", [False, True])
def test_gribberish_keeps_values_and_coordinates_together(v3, mount, is_adjusted):
    shapes = {"t": (ROWS, COLUMNS), "latitude": (ROWS,), "longitude": (COLUMNS,)}
    for name, shape in shapes.items():
        settings = {"var": name, "north_up": is_adjusted, "adjust_longitude_range": is_adjusted}
        codecs = [{"name": "gribberish", "configuration": settings}]
        if name == "t":
            codecs.insert(0, {"name": "scale_offset", "configuration": {"offset": -273}})
        v3.array(name, (shape, "f4"), codecs=codecs)
        write(v3.path / name / "c" / "/".join("0" * len(shape)), message(WHOLE, **SOUTH_FIRST))
    t, latitude, longitude = (read(mount(v3) / "data.zarr", name) for name in shapes)
    assert (latitude[0], longitude[0]) == ((90, -180) if is_adjusted else (-90, 0))
    rows, columns = (latitude + 90) // 10, longitude % 360 // 10
    assert_same(t, WHOLE[np.ix_(rows.astype(int), columns.astype(int))] - 273)


@pytest.mark.parametrize("fault", ["cut", "shifted", "shape"])
def test_a_wrong_message_is_an_error(mount, tmp_path, fault):
    data = message(WHOLE)
    data = {"cut": data[:-9], "shifted": data[1:]}.get(fault, data)
    mounted = mount_message(mount, tmp_path, data, (ROWS - (fault == "shape"), COLUMNS))
    assert_unreadable(mounted, "a", "has 684 points" if fault == "shape" else "no whole GRIB")


def test_the_daemon_outlives_its_helpers_and_ends_them(mount, tmp_path):
    def helpers():
        tasks = Path(f"/proc/{mounted.daemon.pid}/task").glob("*/children")
        return [int(pid) for task in tasks for pid in task.read_text().split()]

    mounted = mount_message(mount, tmp_path, message(WHOLE))
    for _ in range(4):
        for pid in helpers():
            os.kill(pid, signal.SIGKILL)
        mounted.refresh()
        assert_same(read(mounted / "data.zarr", "a"), WHOLE)
    left = helpers()
    mounted.close()
    assert left
    assert not any(Path(f"/proc/{pid}").exists() for pid in left)


def test_without_the_helper_grib_arrays_are_left_out_with_the_cause(v3, tmp_path):
    v3.array("t", ((2, 2), "f4"), codecs=[{"name": "gribberish"}]).array("b", WHOLE)
    alone = shutil.copy(ZARRFS, tmp_path)
    assert "t: left out: gribberish: GRIB needs" in run(alone, "info", v3, env=environment())
