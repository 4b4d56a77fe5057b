"""CDO weights a mean by area if the axes are angles, and only then."""

import numpy as np
import pytest

from support.readers import attributes
from support.tools import run

LATITUDES, LONGITUDES = np.array([7.5, 22.5, 37.5, 52.5]), np.arange(0.0, 360, 5)
BY_AREA = np.average(np.arange(4), weights=np.cos(np.radians(LATITUDES)))


def with_grid(store, lat, lon, units=None):
    """Each row of `v` holds its number."""
    for name, values in {"lat": lat, "lon": lon}.items():
        store.array(name, np.array(values), dims=name, attributes=units and {"units": units})
    return store.array("v", np.indices((len(lat), len(lon)), "f4")[0], dims="lat lon")


def mean(mounted):
    return float(run("cdo", "-s", "outputf,%g", "-fldmean", mounted / "maps.nc"))


@pytest.mark.parametrize("units", [None, "degrees", "deg", "Degrees"])
def test_degrees_are_known_however_they_are_written(store, mount, units):
    mounted = mount(with_grid(store, LATITUDES, LONGITUDES, units))
    assert mean(mounted) == pytest.approx(BY_AREA, abs=0.01)
    assert mounted.log() == ""


@pytest.mark.parametrize("size", [0.1, 1 / 12, 1 / 16])
def test_small_round_numbers_are_degrees(v3, mount, size):
    centres = (np.arange(4) + 0.5) * size
    mounted = mount(with_grid(v3, centres, centres))
    assert attributes(mounted / "maps.nc", "lat")["units"] == "degrees_north"


@pytest.mark.parametrize("units", [None, "rad", "radians"])
def test_radians_are_not_called_degrees(store, mount, units):
    mounted = mount(with_grid(store, np.radians(LATITUDES), np.radians(LONGITUDES), units))
    assert mean(mounted) == pytest.approx(BY_AREA, abs=0.01)


@pytest.mark.parametrize(
    ("lat", "lon", "warning"),
    [
        (np.arange(4) * 30.0 + 4e6, np.arange(3) * 30.0 + 5e5, "cannot be degrees"),
        (LATITUDES, np.arange(3) * 1000.0, "cannot be degrees"),
        (np.arange(4), np.arange(3), "count from 0 as indices do"),
    ],
    ids=["metres", "only one past the range of degrees", "indices"],
)
def test_values_that_are_no_degrees_get_none(store, mount, lat, lon, warning):
    mounted = mount(with_grid(store, lat, lon))
    assert mean(mounted) == 1.5
    assert f"lat, lon: no units are stated, and the values {warning}" in mounted.log()
    assert "units" not in attributes(mounted / "isel/lat=0,lon=0..1/maps.nc", "lon")
