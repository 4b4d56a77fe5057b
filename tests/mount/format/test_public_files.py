"""Files by NOAA, NASA, ESGF and others, in the folder that ZARRFS_FILES names."""

import subprocess

import netCDF4
import numpy as np
import pytest

from support import samples
from support.files import assert_shown_as_stored
from support.judges import reals
from support.tools import find, run

pytestmark = pytest.mark.samples("ZARRFS_FILES")

SAMPLES = samples.folder("ZARRFS_FILES")
NAMES = [name[7:] for name in samples.manifest(SAMPLES) if name.startswith("netcdf/")]


@pytest.mark.parametrize("name", NAMES)
def test_as_stored(mount, name):
    path = SAMPLES / "netcdf" / name
    mounted = mount(path, "--as-stored")
    assert_shown_as_stored(mounted / "data.nc", path, not name.startswith(("btreev2", "NEON")))


def statistics(path):
    """For each variable and field: its date, level and size; and its gaps, least, mean and most."""
    result = subprocess.run([find("cdo"), "-s", "infon", path], capture_output=True, text=True)
    found = {}
    for line in result.stdout.splitlines():
        parts = [part.split() for part in line.split(" : ")]
        if len(parts) == 4 and all(parts) and parts[0][0].isdigit():
            found.setdefault(parts[3][0], []).append((parts[1][:-1], parts[1][-1:] + parts[2]))
    return found


def is_wrong(numbers):
    """CDO takes NaN and netCDF's default fill for values, unless an attribute names them."""
    return numbers[0] == "0" and any("nan" in n or n == "9.9692e+36" for n in numbers)


@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith(".hdf5")])
def test_cdo_gives_what_it_gives_for_the_original(mount, name):
    path = SAMPLES / "netcdf" / name
    expected, shown = statistics(path), statistics(mount(path) / "maps.nc")
    for variable, fields in expected.items():
        assert [place for place, _ in shown[variable]] == [place for place, _ in fields], variable
        for n, ((_, ours), (_, theirs)) in enumerate(zip(shown[variable], fields, strict=True)):
            if not is_wrong(theirs):
                assert ours == theirs, variable
                continue
            with netCDF4.Dataset(path) as file:
                row = reals(file[variable]).reshape(len(fields), -1)[n]
            assert int(ours[0]) == np.isnan(row).sum() > 0
            if not np.isnan(row).all():
                assert float(ours[2]) == pytest.approx(np.nanmean(row), rel=1e-4)


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("ta_Amon_*.nc", "ta"),
        ("ocean_his_*.nc", "temp"),
        ("{jan,feb}.nc4", "T"),
        ("era5_2t_?.nc", "t2m"),
    ],
)
def test_series_join(mount, pattern, name):
    mounted = mount(SAMPLES / "netcdf" / pattern)
    paths = run("bash", "-c", f"printf '%s\\n' {pattern}", cwd=SAMPLES / "netcdf").split()
    parts = []
    for path in paths:
        with netCDF4.Dataset(SAMPLES / "netcdf" / path) as file:
            parts.append(reals(file[name]))
    with netCDF4.Dataset(mounted / "maps.nc") as file:
        np.testing.assert_allclose(reals(file[name]), np.concatenate(parts), rtol=1e-7)
