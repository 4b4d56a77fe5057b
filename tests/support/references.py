"""Kerchunk sets by hand, and the originals that the makers' tools are run on."""

import json

import numpy as np
import xarray as xr

from support.stores import noise, write
from support.tools import run


def documents(values, chunks, name="a", **changes):
    """Of one plain array. `values` may be just its (shape, dtype)."""
    shape, dtype = values if isinstance(values, tuple) else (values.shape, values.dtype)
    array = {"zarr_format": 2, "shape": shape, "chunks": chunks, "dtype": np.dtype(dtype).str}
    array |= {"compressor": None, "filters": None, "fill_value": None, "order": "C"}
    return {
        ".zgroup": {"zarr_format": 2},
        f"{name}/.zarray": array | changes,
        f"{name}/.zattrs": {"_ARRAY_DIMENSIONS": ["time", "y", "x"][: len(shape)]},
    }


def steps_in(url, values, first=0):
    """References to a file that holds just these steps, one after the other."""
    size, rest = values[0].nbytes, ".0" * (values.ndim - 1)
    return {f"a/{first + n}{rest}": [str(url), n * size, size] for n in range(len(values))}


def set_for(url, values):
    return documents(values, [1, *values.shape[1:]]) | steps_in(url, values)


def write_json(path, references, **others):
    write(path, {"version": 1, **others, "refs": references})
    return path


def write_parquet(path, references, record_size=1000, engine="fastparquet"):
    from fsspec.implementations.reference import LazyReferenceMapper

    out = LazyReferenceMapper.create(str(path), record_size=record_size, engine=engine)
    for key, value in sorted(references.items(), key=lambda item: "/." not in "/" + item[0]):
        out[key] = json.dumps(value).encode() if isinstance(value, dict) else value
    out.flush()
    return path


def climate(first=0, steps=6):
    """Part of a small archive, with a packed variable, gaps and a scalar."""
    dims, shape = ["time", "lat", "lon"], (steps, 18, 24)
    tas = noise(shape, seed=first)
    tas[:, :2, :3] = np.nan
    days = {"units": "days since 2000-01-01", "calendar": "standard"}
    dataset = xr.Dataset(
        {"tas": (dims, tas, {"units": "K"}), "pr": (dims, noise(shape, seed=first + 1) / 10)},
        {
            "time": ("time", np.arange(first, first + steps, dtype="f8"), days),
            "lat": ("lat", np.linspace(-85, 85, 18), {"units": "degrees_north"}),
            "lon": ("lon", np.arange(24) * 15.0, {"units": "degrees_east"}),
        },
        {"title": "A small archive"},
    )
    dataset.pr.encoding = {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -32767}
    dataset.tas.encoding = {"_FillValue": np.float32(1e20)}
    for name in dataset.coords:
        dataset[name].encoding = {"_FillValue": None}
    return dataset


def by_cdo(*source):
    """Dates and area-weighted means of every variable."""
    return run(
        "cdo", "-s", "--sortname", "outputtab,name,date,value", "[", "-fldmean", *source, "]"
    )


def assert_like_originals(mounted, paths):
    original = xr.concat([xr.load_dataset(path) for path in paths], "time")
    for view in ["data.nc", "maps.nc", "series.nc", "classic.nc"]:
        xr.testing.assert_equal(xr.load_dataset(mounted / view), original)
    xr.testing.assert_equal(xr.load_dataset(mounted / "data.zarr", engine="zarr"), original)
    assert by_cdo(mounted / "maps.nc") == by_cdo("-mergetime", "[", *paths, "]")
