"""xarray, zarr-python and Kerchunk. Each is told what the data is, and keeps its defaults."""

import json
from unittest import mock

import netCDF4
import numpy as np
import xarray as xr
import zarr

from support.draws.places import add_places
from support.draws.times import add_times, add_times_as_objects
from support.draws.values import Values

CLASSIC_TYPES = ["i1", "i2", "i2", "i4", "f4", "f4", "f4", "f8"]
TYPES = [*CLASSIC_TYPES, "u1", "u2", "u4", "i8"]
PACKING = ["scale_factor", "add_offset"]
RANGE = ["valid_range", "valid_min", "valid_max"]


def add_named_marks(draw, values, ways):
    """A way names the attributes that hold the mark, such as "_FillValue missing_value"."""
    if names := draw.choose("gaps", ways).split():
        mark = values.draw_mark()
        values.add_gaps(mark)
        draw.attributes |= dict.fromkeys(names, mark)
    values.add_nans()


def to_zarr(draw, dataset):
    if draw.stored.dtype.kind == "f" and dataset.v.encoding.get("_FillValue") is not None:
        draw.stored[np.isnan(draw.stored)] = dataset.v.encoding["_FillValue"]  # as xarray will
    if draw.choose("chunked", [False, True, True]):
        dataset.v.encoding["chunks"] = tuple(draw.in_order(draw.chunks)[-dataset.v.ndim :])
    dataset.to_zarr(draw.path, zarr_format=draw.choose("format", [2, 3]))


def by_xarray(draw):
    add_times_as_objects(draw)
    add_places(draw, ["cf", "cf", "bare", "proj", "spatial_ref"])
    values = Values(draw, TYPES)
    add_named_marks(draw, values, ["", "", "_FillValue", "missing_value"])
    values.finish()
    dataset = xr.Dataset({"v": draw.variable(), **draw.coordinates}, attrs=draw.group_attributes)
    if draw.maybe("decoded"):  # the user has reals and NaN, and asks for the rest in the encoding
        dataset["v"] = xr.decode_cf(dataset[["v"]], decode_coords=False).v
    if values.is_real and "_FillValue" not in draw.choices["gaps"] and draw.maybe("no _FillValue"):
        dataset.v.encoding["_FillValue"] = None
    if epoch := draw.choose("epoch", [None, None, "1850-01-01", "0001-01-01"]):
        dataset.time.encoding = {"units": f"seconds since {epoch}", "dtype": "f8"}
    to_zarr(draw, dataset)


def by_zarr_python(draw):
    format = draw.choose("format", [2, 3])
    add_times(draw)
    add_places(draw, ["cf", "cf", "bare", "proj", "spatial"])
    values, settings = Values(draw, TYPES), {"chunks": draw.in_order(draw.chunks)}
    if draw.choose("gaps are the fill_value", [False, False, True]):
        settings["fill_value"] = values.draw_mark()
        if format == 2 or settings["fill_value"] != 0:  # v3 needs one, and 0 says nothing there
            values.add_gaps(settings["fill_value"])
    else:
        add_named_marks(draw, values, ["", "", "_FillValue", "missing_value"])
        settings |= {"fill_value": None} if draw.choose("no fill", [False, False, True]) else {}
    values.finish()
    group = zarr.create_group(draw.path, zarr_format=format, attributes=draw.group_attributes)
    for name, (dims, data, about) in {"v": draw.variable(), **draw.coordinates}.items():
        options = settings if name == "v" else {}
        if format == 2:
            options = options | {"attributes": about | {"_ARRAY_DIMENSIONS": dims}}
        else:
            options = options | {"attributes": about, "dimension_names": dims}
        group.create_array(name, shape=data.shape, dtype=data.dtype, **options)[...] = data


def draw_netcdf(draw, is_copied):
    """Writes a netCDF file, and returns its path. A part of `v` may never have been written.

    Without a _FillValue that part has netCDF's default fill, which stands for a gap in all types
    but bytes. A program that copies the file is handed those integers as numbers like any other.
    """
    format = draw.choose(
        "netCDF", ["NETCDF4", "NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"]
    )
    is_classic = format != "NETCDF4"
    add_times(draw, ["f8", "f8", "i4", "f4"] + ["i8"] * (not is_classic), is_tidy=is_copied)
    add_places(draw, ["cf", "cf", "cf", "bare", "spatial_ref"], ["f8", "f4", "i4"])
    values = Values(draw, CLASSIC_TYPES if is_classic else TYPES)
    ways = ["", "", "_FillValue", "_FillValue", "missing_value", "_FillValue missing_value"]
    add_named_marks(draw, values, ways)
    has_default = values.is_real or (values.dtype.itemsize > 1 and not is_copied)
    unwritten = np.zeros(draw.shape, bool)
    if ("_FillValue" in draw.attributes or has_default) and (chunk := values.take_chunk()):
        unwritten[chunk] = draw.choose("unwritten", [False, True, True])
        fill = draw.attributes.get("_FillValue", netCDF4.default_fillvals[values.dtype.str[1:]])
        values.put(unwritten, fill, is_gap=True)
    values.finish(may_saturate=False)
    with netCDF4.Dataset(draw.folder / "source.nc", "w", format=format) as file:
        write_netcdf(draw, file, unwritten.transpose(draw.order))
    return draw.folder / "source.nc"


def write_netcdf(draw, file, unwritten):
    has_records = draw.order[0] == 0 and draw.maybe("unlimited")
    for name, length in [*zip(draw.dims, draw.shape, strict=True), ("side", 2)]:
        file.createDimension(name, None if name == "time" and has_records else length)
    for name, (dims, data, about) in draw.coordinates.items():
        file.createVariable(name, data.dtype, dims).setncatts(about)
        file[name][...] = data
    dims, data, about = draw.variable()
    about, chunks = typed(draw, about), draw.in_order(draw.chunks)
    layout = {"chunksizes": chunks, "zlib": True} if file.data_model == "NETCDF4" else {}
    v = file.createVariable(
        "v", data.dtype, dims, fill_value=about.pop("_FillValue", None), **layout
    )
    v.setncatts(about)
    v.set_auto_maskandscale(False)
    for corner in np.ndindex(*(-(-n // size) for n, size in zip(data.shape, chunks, strict=True))):
        ends = zip(corner, chunks, data.shape, strict=True)
        chunk = tuple(slice(at * size, min((at + 1) * size, n)) for at, size, n in ends)
        if not unwritten[chunk].any():
            v[chunk] = data[chunk]


def typed(draw, about):
    """Marks and ranges in stored units have the variable's type, and reals are float or double."""
    real, about = draw.choose("real attributes", ["f4", "f8"]), dict(about)
    for name in about.keys() & {"_FillValue", "missing_value", *PACKING, *RANGE}:
        is_real = name in PACKING or (name in RANGE and np.asarray(about[name]).dtype.kind == "f")
        about[name] = np.asarray(about[name], real if is_real else draw.stored.dtype)
    return about


def by_xarray_from_netcdf(draw):
    with xr.open_dataset(draw_netcdf(draw, is_copied=True)) as dataset:
        to_zarr(draw, dataset)


def by_kerchunk(draw):
    from kerchunk import hdf, netCDF3, utils

    def encode_fill(value, dtype):
        """Kerchunk 0.2.9 takes the _FillValue for a scalar, which the latest NumPy refuses."""
        return utils.encode_fill_value(np.squeeze(value)[()], dtype)

    source = draw_netcdf(draw, is_copied=False)
    scanner = hdf.SingleHdf5ToZarr if draw.choices["netCDF"] == "NETCDF4" else netCDF3.NetCDF3ToZarr
    with mock.patch.object(hdf, "encode_fill_value", encode_fill):
        references = scanner(str(source)).translate()
    draw.path = draw.folder / "references.json"
    draw.path.write_text(json.dumps(references))
