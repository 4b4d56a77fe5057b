"""Single GRIB files: each message with the values, places and dates that ecCodes gives."""

import datetime
import itertools
import os

import netCDF4
import numpy as np
import pytest

from support import samples
from support.grib import Archive, encode, grid_keys, section_at
from support.judges import reals
from support.mounts import refusal, zarrfs
from support.readers import assert_same, assert_unreadable
from support.stores import noise
from support.tools import needs_kerchunk, run

pytestmark = needs_kerchunk

SAMPLES = samples.folder("ZARRFS_FILES")
PUBLIC = [name for name in samples.manifest(SAMPLES) if name.startswith("grib/")]
WHOLE = noise((5, 8), "f8").round() + 50


def each_field(path):
    import eccodes

    eccodes.codes_grib_multi_support_on()
    with open(path, "rb") as file:
        while handle := eccodes.codes_grib_new_from_file(file):
            yield handle
            eccodes.codes_release(handle)
        eccodes.codes_grib_multi_support_reset_file(file)
    eccodes.codes_grib_multi_support_off()


def seconds_of(date, time):
    found = datetime.datetime.strptime(f"{date}{time:04}+0000", "%Y%m%d%H%M%z")
    return int(found.timestamp())


def describe_field(handle):
    """Its run and valid time, its level and member or None, and its values in rows."""
    import eccodes

    def get(key):
        return eccodes.codes_get(handle, key) if eccodes.codes_is_defined(handle, key) else None

    eccodes.codes_set(handle, "missingValue", 1e30)
    values = eccodes.codes_get_values(handle)
    if get("alternativeRowScanning"):
        rows = values.reshape(get("Nj"), -1)
        rows[1::2] = rows[1::2, ::-1].copy()
    dates = (seconds_of(get(f"{a}Date"), get(f"{a}Time")) for a in ("data", "validity"))
    return (*dates, get("level"), get("number"), np.where(values == 1e30, np.nan, values))


def coordinate_at(file, variable, index, is_wanted):
    for name in [*variable.dimensions, *getattr(variable, "coordinates", "").split()]:
        if name in file.variables and is_wanted(file[name]):
            where = dict(zip(variable.dimensions, index, strict=False))
            return float(file[name][tuple(where[d] for d in file[name].dimensions)])
    return None


def named(standard_name):
    return lambda variable: getattr(variable, "standard_name", "") == standard_name


def shown_fields(file):
    for variable in file.get_variables_by_attributes(GRIB_stepType=lambda text: text is not None):
        rank = variable.ndim - (1 if variable.dimensions[-1].startswith("values") else 2)
        for index in np.ndindex(*variable.shape[:rank]):
            start, lead, member = (
                coordinate_at(file, variable, index, named(name))
                for name in ("forecast_reference_time", "forecast_period", "realization")
            )
            valid = start + lead * {"hours": 3600, "minutes": 60}[file["lead"].units]
            assert coordinate_at(file, variable, index, named("time")) in (None, valid)
            level = coordinate_at(file, variable, index, lambda v: getattr(v, "axis", "") == "Z")
            if not np.isnan(values := reals(variable[index]).ravel()).all():
                yield variable.name, (start, valid, level, member), values


def places_of(file, name):
    variable = file[name]
    names = [*variable.dimensions, *variable.coordinates.split()]
    lat, lon = (next(file[n][:] for n in names if n.startswith(s)) for s in ("latit", "longit"))
    return (
        np.meshgrid(lon, lat)[::-1]
        if variable.ndim > 2
        and lat.ndim == 1
        and (not variable.dimensions[-1].startswith("values"))
        else (lat, lon)
    )


def assert_same_places(found, expected, degrees):
    np.testing.assert_allclose(np.ravel(found[0]), np.ravel(expected[0]), atol=degrees)
    turns = (np.ravel(found[1]) - np.ravel(expected[1]) + 180) % 360 - 180
    np.testing.assert_allclose(turns, 0, atol=degrees)


def assert_shows_all(view, path):
    import eccodes

    with netCDF4.Dataset(view) as file:
        shown, grids = list(shown_fields(file)), set()
        for handle in each_field(path):
            *keys, values = describe_field(handle)
            name = shown.pop(
                next(
                    n
                    for n, (_, own, found) in enumerate(shown)
                    if own[:2] == tuple(keys[:2])
                    and own[3] == keys[3]
                    and (own[2] is None or round(own[2]) == keys[2])
                    and np.array_equal(found, values.astype("f4"), equal_nan=True)
                )
            )[0]
            grid = eccodes.codes_get(handle, "md5GridSection")
            if grid not in grids and eccodes.codes_get(handle, "gridType") != "unstructured_grid":
                places = [
                    eccodes.codes_get_array(handle, key) for key in ("latitudes", "longitudes")
                ]
                assert_same_places(places_of(file, name), places, 2e-3)
            grids.add(grid)
        assert not shown


@pytest.mark.samples("ZARRFS_FILES")
@pytest.mark.parametrize("name", [name for name in PUBLIC if not name.endswith(".idx")])
def test_public_files(mount, name):
    assert_shows_all(mount(SAMPLES / name) / "maps.nc", SAMPLES / name)


@pytest.mark.samples("ZARRFS_FILES")
def test_files_of_one_variable_and_step_each(mount, tmp_path):
    folder = SAMPLES / "grib/steps"
    (tmp_path / "all").write_bytes(b"".join(path.read_bytes() for path in folder.iterdir()))
    assert_shows_all(mount(folder / "*") / "maps.nc", tmp_path / "all")


PROJECTED = {"Nx": 8, "Ny": 5, "latitudeOfFirstGridPointInDegrees": 40, "jScansPositively": 1}
PROJECTED |= {"longitudeOfFirstGridPointInDegrees": 250, "DxInMetres": 90000, "DyInMetres": 70000}
CONE = {"Latin1InDegrees": 30, "Latin2InDegrees": 60, "LoVInDegrees": 262, "LaDInDegrees": 30}
CORNERS = {"latitudeOfFirstGridPointInDegrees": 4, "latitudeOfLastGridPointInDegrees": -4}
CORNERS |= {"longitudeOfFirstGridPointInDegrees": 354, "longitudeOfLastGridPointInDegrees": 8}
CORNERS |= {"Ni": 8, "Nj": 5, "iDirectionIncrementInDegrees": 2, "jDirectionIncrementInDegrees": 2}
POLE = {"latitudeOfSouthernPoleInDegrees": -40, "longitudeOfSouthernPoleInDegrees": 10}
POLAR = {"LaDInDegrees": 60, "orientationOfTheGridInDegrees": 255}
GRIDS = {
    "regular": ("GRIB2", CORNERS),
    "regular 1": ("GRIB1", CORNERS),
    "rotated": ("GRIB2", {"gridType": "rotated_ll", **CORNERS, **POLE}),
    "rotated 1": ("rotated_ll_sfc_grib1", {**CORNERS, **POLE}),
    "lambert": ("GRIB2", {"gridType": "lambert", "shapeOfTheEarth": 6, **PROJECTED, **CONE}),
    "polar": ("GRIB2", {"gridType": "polar_stereographic", **PROJECTED, **POLAR}),
}


@pytest.mark.parametrize("grid", GRIDS)
def test_grids(mount, tmp_path, grid):
    sample, keys = GRIDS[grid]
    (tmp_path / "a").write_bytes(encode(np.where(WHOLE == 50, np.nan, WHOLE), sample, **keys))
    assert_shows_all(mount(tmp_path / "a") / "data.nc", tmp_path / "a")


@pytest.mark.parametrize("sample", ["regular_gg_sfc_grib1", "reduced_gg_pl_32_grib2"])
def test_gaussian_grids(mount, tmp_path, sample):
    count = 8192 if "regular" in sample else 6114
    (tmp_path / "a").write_bytes(encode(np.arange(count) % 99.0, sample))
    assert_shows_all(mount(tmp_path / "a") / "data.nc", tmp_path / "a")


@pytest.mark.parametrize("grid", ["regular", "lambert"])
def test_every_scanning_mode_puts_each_value_at_its_place(mount, tmp_path, grid):
    """ecCodes places only the plainest mode rightly, so the others are made from that."""
    keys = GRIDS[grid][1]
    (tmp_path / "plain").write_bytes(encode(WHOLE, **keys))
    with netCDF4.Dataset(mount(tmp_path / "plain") / "data.nc") as file:
        lat, lon = places_of(file, "t")
    for mode in itertools.product([0, 1], repeat=4):
        turn = np.s_[:: -1 if mode[0] else 1, :: -1 if mode[1] else 1]
        stored = (WHOLE[turn].T if mode[2] else WHOLE[turn]).copy()
        stored[1::2] = stored[1::2, :: -1 if mode[3] else 1].copy()
        own = keys | {"jScansPositively": keys.get("jScansPositively", 0) ^ mode[0]}
        own |= {"iScansNegatively": mode[1], "jPointsAreConsecutive": mode[2]}
        for end, at in [("First", 0), ("Last", -1)][: 1 + (grid == "regular")]:
            own[f"latitudeOf{end}GridPointInDegrees"] = float(lat[turn][at, at])
            own[f"longitudeOf{end}GridPointInDegrees"] = float(lon[turn][at, at] % 360)
        path = tmp_path / str(mode)
        path.write_bytes(encode(stored, **own, alternativeRowScanning=mode[3]))
        assert zarrfs("export", path, f"{path}.nc").returncode == 0
        with netCDF4.Dataset(f"{path}.nc") as file:
            assert_same(file["t"][0], WHOLE[turn], mode)
            assert_same_places(places_of(file, "t"), (lat[turn], lon[turn]), 1e-5)


def test_fields_that_ecCodes_names_alike_are_told_apart(mount, tmp_path):
    rain = {"productDefinitionTemplateNumber": 8, "parameterCategory": 1, "parameterNumber": 8}
    rain |= {"typeOfStatisticalProcessing": 1, "centre": 7}
    fields = {
        "t_surface": {},
        "t_surface_2": {},
        "t_isobaricInhPa": {"typeOfLevel": "isobaricInhPa", "level": 500},
        "tp_1h": {**rain, "stepRange": "11-12"},
        "tp_6h": {**rain, "stepRange": "6-12"},
        "tp_total": {**rain, "stepRange": "0-12"},
        **{
            f"sp_percentileValue{n}": {"productDefinitionTemplateNumber": 6, "percentileValue": n}
            | {"parameterCategory": 3, "parameterNumber": 0}
            for n in (10, 90)
        },
    }
    messages = [
        encode(WHOLE + n, **grid_keys(5, 8), **{"forecastTime": 12} | keys)
        for n, keys in enumerate(fields.values())
    ]
    (tmp_path / "a.grb").write_bytes(b"".join(messages))
    mounted = mount(tmp_path / "a.grb")
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        for n, name in enumerate(fields):
            assert_same(file[name][0], WHOLE + n, name)
    with netCDF4.Dataset(mounted / "vars/tp_6h/maps.nc") as file:
        assert_same(file[file["time"].bounds][0] - file["time"][0], [-6 * 3600, 0])


def test_values_with_more_digits_than_a_float_are_doubles(mount, tmp_path):
    values = WHOLE + 2**25 * (WHOLE > 50)
    (tmp_path / "a").write_bytes(encode(values, **grid_keys(5, 8), bitsPerValue=30))
    with netCDF4.Dataset(mount(tmp_path / "a") / "maps.nc") as file:
        assert_same(file["t"][0], values)


def test_cdo_gives_the_dates_and_values_of_the_original(mount, tmp_path):
    archive, whole = Archive(tmp_path, levels=[500, 850]), tmp_path / "whole.grib2"
    whole.write_bytes(b"".join(archive.message(n, 0, lead) for lead in (3, 6) for n in range(13)))
    table = ["-s", "outputtab,date,time,lat,lon,value", "-selname,t"]
    ours = run("cdo", *table, "-sellevel,850", mount(whole) / "maps.nc")
    assert_same(ours.split(), run("cdo", *table, "-sellevel,85000", whole).split())


def test_a_truncated_or_damaged_file_is_refused_by_name(tmp_path):
    message = encode(WHOLE, **grid_keys(5, 8))
    for content in [
        message + message[:-1],
        message + message[:5],
        message + b"GRUB" + message[4:] + message,
        message[:-4] + b"7778",
        message[: section_at(message, 4)] + b"\xff" + message[section_at(message, 4) + 1 :],
    ]:
        (tmp_path / "a.grib").write_bytes(content)
        assert "a.grib: the file is truncated or damaged" in refusal(tmp_path / "a.grib")


@pytest.mark.parametrize("packing", ["grid_simple", "grid_complex_spatial_differencing"])
def test_damaged_messages_never_end_the_daemon(mount, tmp_path, packing):
    message = encode(WHOLE, **grid_keys(5, 8), packingType=packing)
    random = np.random.default_rng(0)
    (tmp_path / "files").mkdir()
    for n in range(40):
        damaged = np.frombuffer(message, "u1").copy()
        damaged[random.integers(16, len(message), 3)] = random.integers(0, 256, 3)
        (tmp_path / f"files/{n}.grib").write_bytes(damaged.tobytes())
    mounted, failures = mount(tmp_path / "files", "--browse"), 0
    for name in os.listdir(mounted.path):
        try:
            (mounted.path / name / "data.nc").read_bytes()
        except OSError:
            failures += 1
    assert 0 < failures < 40
    assert mounted.daemon.poll() is None


def test_a_file_that_changes_is_never_mixed(mount, tmp_path):
    (tmp_path / "a").write_bytes(encode(WHOLE, **grid_keys(5, 8)))
    mounted = mount(tmp_path / "a")
    (tmp_path / "a").write_bytes(encode(WHOLE + 1, **grid_keys(5, 8)))
    os.utime(tmp_path / "a", (1e9, 1e9))
    assert_unreadable(mounted, "t", "has changed since")


@pytest.mark.parametrize(
    "keys",
    [
        {"indicatorOfUnitOfTimeRange": 3, "forecastTime": 1},
        {"sample": "GRIB1", "unitOfTimeRange": 3, "P1": 1, "timeRangeIndicator": 0},
        {"productDefinitionTemplateNumber": 8, "typeOfStatisticalProcessing": 0, "forecastTime": 0}
        | {"indicatorOfUnitForTimeRange": 3, "lengthOfTimeRange": 1}
        | {
            f"{part}OfEndOfOverallTimeInterval": n
            for part, n in [("year", 2024), ("month", 3), ("day", 1), ("hour", 0)]
        },
    ],
)
def test_a_month_is_not_30_days(mount, tmp_path, keys):
    (tmp_path / "a").write_bytes(
        encode(WHOLE, dataDate=20240201, dataTime=0, **grid_keys(5, 8), **keys)
    )
    assert run("cdo", "-s", "showdate", mount(tmp_path / "a") / "maps.nc").split() == ["2024-03-01"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({"forecastTime": 48}, "lead times"), ({"number": 3}, "members"), (None, "edition")],
)
def test_a_file_that_the_sample_has_no_room_for_is_named(mount, tmp_path, keys, cause):
    for day in range(1, 21):
        usual = {"dataDate": 20240100 + day, "dataTime": 0, **grid_keys(5, 8)}
        member = usual | {"productDefinitionTemplateNumber": 1}
        messages = [encode(WHOLE, **member, number=n) for n in range(2)]
        if day == 8:
            messages = (
                [*messages, encode(WHOLE, **member | keys)]
                if keys
                else [encode(WHOLE, "GRIB1", **usual)]
            )
        (tmp_path / f"{usual['dataDate']}.grib").write_bytes(b"".join(messages))
    assert_unreadable(mount(tmp_path / "{time:%Y%m%d}.grib"), "t", cause, where=7)
