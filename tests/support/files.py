"""Random netCDF and HDF5 files by their usual writers, and a comparison of one with its view."""

import os

import h5netcdf
import h5py
import netCDF4
import numpy as np

CLASSIC_TYPES = ["i1", "i2", "i4", "f4", "f8", "S1"]
WIDER_TYPES = ["u1", "u2", "u4", "i8", "u8"]
FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC"]
FORMATS += ["NETCDF4"] * 4
HIDDEN = {"CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST"}
WORDS = np.array(["", "a", "Zürich", "two words", "x" * 70], object)


def backdate(*paths):
    """So that a server's version of each is known to have settled."""
    for n, path in enumerate(paths):
        os.utime(path, (1e9 + n, 1e9 + n))


def pick(random, choices):
    return choices[random.integers(len(choices))]


def draw_values(random, shape, dtype):
    if dtype is str:
        return np.asarray(WORDS[random.integers(len(WORDS), size=shape)], object)
    if np.dtype(dtype).kind == "S":
        return np.asarray(random.integers(97, 123, shape), "u1").view("S1")
    if np.dtype(dtype).kind == "f":
        return np.asarray(random.normal(size=shape) * 100).astype(dtype)
    least = 0 if np.dtype(dtype).kind == "u" else -100
    return np.asarray(random.integers(least, 100, shape)).astype(dtype)


def draw_attributes(random, types, has_lists):
    """Past eight they move to a heap, and there a long one is a huge object."""
    found = {}
    for n in range(pick(random, [0, 1, 3, 12, 12, 90])):
        kind = random.integers(6)
        if kind < 2:
            found[f"text {n}"] = pick(random, [*WORDS[1:], "long " * 1000 * (n == 5) + "."])
        elif kind == 2 and has_lists:
            found[f"texts {n}"] = list(WORDS[1:4])
        else:
            dtype = pick(random, [t for t in types if t not in ("S1", str)])
            found[f"n{n}"] = draw_values(random, pick(random, [(), (3,)]), dtype)
    return found


def write_some(random, variable, shape, dtype):
    """All, nothing, or a corner, which leaves chunks unwritten or an unlimited one short."""
    share = pick(random, ["all", "all", "all", "corner", "none"])
    if share == "corner":
        shape = tuple(random.integers(1, length + 1) for length in shape)
    if share != "none":
        values = draw_values(random, shape, dtype)
        variable[tuple(slice(length) for length in shape) or ...] = values


def draw_chunks(random, shape):
    return tuple(int(random.integers(1, length + 1)) for length in shape)


def draw_lengths(random, group_number):
    return {f"{name}{group_number}": int(pick(random, [1, 2, 5, 9, 24])) for name in "tyx"}


def netcdf_settings(random, file, shape, dtype):
    settings = {}
    if dtype not in (str, "S1") and random.random() < 0.4:
        settings["fill_value"] = draw_values(random, (), dtype)
    if file.data_model.startswith("NETCDF4") and shape and random.random() < 0.7:
        settings["chunksizes"] = draw_chunks(random, shape)
        if dtype is not str:
            settings["compression"] = pick(random, [None, "zlib", "zlib"])
            settings["shuffle"], settings["fletcher32"] = random.random(2) < 0.4
    return settings


def fill_netcdf_group(random, file, group, lengths, depth):
    is_enhanced = file.data_model == "NETCDF4"
    types = CLASSIC_TYPES + WIDER_TYPES * (is_enhanced or "DATA" in file.data_model)
    types += [str] * is_enhanced
    own = draw_lengths(random, depth)
    for n, (name, length) in enumerate(own.items()):
        is_unlimited = (n == 0 or (is_enhanced and n == 2)) and random.random() < 0.6
        group.createDimension(name, None if is_unlimited else length)
        if random.random() < 0.6:
            group.createVariable(name, "f8", [name])[:length] = np.arange(length)
    lengths = lengths | own
    group.setncatts(draw_attributes(random, types, is_enhanced))
    for n in range(pick(random, [1, 2, 4, 11])):
        names = [name for name in lengths if random.random() < 2 / len(lengths)][-3:]
        shape, dtype = tuple(lengths[name] for name in names), pick(random, types)
        settings = netcdf_settings(random, file, shape, dtype)
        variable = group.createVariable(f"v{n}", dtype, names, **settings)
        variable.setncatts(draw_attributes(random, types, is_enhanced))
        write_some(random, variable, shape, dtype)
    for n in range(random.integers(3) if is_enhanced and depth < 2 else 0):
        fill_netcdf_group(random, file, group.createGroup(f"g{n}"), lengths, depth + 1)


def by_netcdf4(path, random):
    with netCDF4.Dataset(path, "w", format=pick(random, FORMATS)) as file:
        fill_netcdf_group(random, file, file, {}, 0)


def hdf5_settings(random, shape, dtype):
    settings = {}
    if dtype not in (str, "S1") and random.random() < 0.4:
        settings["fillvalue"] = draw_values(random, (), dtype)
    if shape and random.random() < 0.75:
        settings["chunks"] = draw_chunks(random, shape)
        settings["compression"] = pick(random, [None, None, "gzip", "lzf", "szip"])
        is_small = dtype in (str, "S1") or np.prod(settings["chunks"]) < 16
        if settings["compression"] == "szip" and (is_small or "szip" not in h5py.filters.encode):
            settings["compression"] = "gzip"
        if dtype is not str:
            settings["shuffle"], settings["fletcher32"] = map(bool, random.random(2) < 0.4)
    return settings


def unusual_layout(random, settings):
    """Compact, or allocated at once, which needs no index if there is no filter."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if "chunks" in settings:
        properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    else:
        properties.set_layout(h5py.h5d.COMPACT)
    return properties


def fill_hdf5_group(random, group, depth):
    types = [*CLASSIC_TYPES, *WIDER_TYPES, ">i2", ">u4", ">f4", ">f8", "f2", str]
    group.attrs.update(draw_attributes(random, types, True))
    for n in range(pick(random, [1, 2, 4, 11, 30] if depth == 0 else [0, 1, 3])):
        shape = tuple(int(pick(random, [1, 3, 8, 21])) for _ in range(random.integers(4)))
        dtype = pick(random, types)
        settings = hdf5_settings(random, shape, dtype)
        if "chunks" in settings and random.random() < 0.6:
            settings["maxshape"] = tuple(pick(random, [n, n + 7, None]) for n in shape)
        if np.prod(shape) < 2000 and random.random() < 0.2:
            settings["dcpl"] = unusual_layout(random, settings)
        stored = h5py.string_dtype() if dtype is str else dtype
        dataset = group.create_dataset(f"v{n}", shape, stored, **settings)
        dataset.attrs.update(draw_attributes(random, types, True) if n < 3 else {})
        write_some(random, dataset, shape, dtype)
    for n in range(random.integers(3) if depth < 2 else 0):
        inner = group.create_group(f"g{n}", track_order=bool(random.integers(2)))
        fill_hdf5_group(random, inner, depth + 1)


def by_h5py(path, random):
    settings = {
        "libver": pick(random, ["earliest", "v108", "latest", "latest"]),
        "userblock_size": pick(random, [0, 0, 0, 512, 4096]),
        "track_order": bool(random.integers(2)),
    }
    with h5py.File(path, "w", **settings) as file:
        fill_hdf5_group(random, file, 0)


def by_h5netcdf(path, random):
    types = [*CLASSIC_TYPES, *WIDER_TYPES]
    with h5netcdf.File(path, "w") as file:
        lengths = {}
        for depth, group in enumerate([file, file.create_group("g")]):
            for name, length in draw_lengths(random, depth).items():
                group.dimensions[name] = None if name == "t0" else length
                lengths[name] = length
                if name == "t0":
                    group.resize_dimension(name, length)
                if random.random() < 0.6:
                    group.create_variable(name, [name], "i4")[:] = np.arange(length)
            group.attrs.update(draw_attributes(random, types, False))
            for n in range(pick(random, [1, 3, 10])):
                names = [name for name in lengths if random.random() < 2 / len(lengths)][-3:]
                shape, dtype = tuple(lengths[name] for name in names), pick(random, types)
                settings = hdf5_settings(random, shape, dtype)
                if settings.get("compression") in ("lzf", "szip"):  # which libnetcdf may lack
                    settings["compression"] = "gzip"
                variable = group.create_variable(f"v{n}", names, dtype, **settings)
                write_some(random, variable, shape, dtype)


def draw_file(path, seed):
    """Returns whether it follows netCDF's conventions."""
    writer = [by_netcdf4, by_h5py, by_netcdf4, by_h5py, by_h5netcdf][seed % 5]
    writer(path, np.random.default_rng(seed))
    return writer is not by_h5py


def as_compared(value):
    """Text as a list of str; numbers as an array in this machine's byte order."""
    if isinstance(value, h5py.Empty):
        return [""]
    value = np.asarray(value)
    if value.dtype.kind in "SUO":
        texts = value.ravel().tolist()
        return [
            text.decode(errors="replace") if isinstance(text, bytes) else text for text in texts
        ]
    widened = {"b1": "i1", "f2": "f4"}.get(value.dtype.str[1:], value.dtype.newbyteorder("="))
    return value.astype(widened).ravel()


def assert_equal(shown, stored, where, has_same_type=True):
    shown, stored = as_compared(shown), as_compared(stored)
    if isinstance(stored, list):
        assert shown == stored, where
    else:
        assert not has_same_type or shown.dtype == stored.dtype, where
        np.testing.assert_array_equal(shown, stored, err_msg=where)


RETYPED = {"missing_value", "valid_min", "valid_max", "valid_range", "flag_values", "flag_masks"}
RETYPED |= {"scale_factor", "add_offset", "_FillValue"}


def assert_same_attributes(shown, stored, where):
    """Those that describe a variable's numbers get its type, as docs/mapping.md says."""
    assert set(shown.ncattrs()) == set(stored), where
    for name, value in stored.items():
        assert_equal(shown.getncattr(name), value, f"{where}:{name}", name not in RETYPED)


def raw(variable, where=...):
    variable.set_auto_maskandscale(False)
    variable.set_auto_chartostring(False)
    return variable[where]


def raw_by_rows(variable):
    """libnetcdf misplaces values if it reads past a variable's end along any but its first axis."""
    last = max([0] + [d for d, each in enumerate(variable.get_dims()) if each.isunlimited()])
    if last == 0 or variable.size == 0:
        return raw(variable)
    rows = [raw(variable, index) for index in np.ndindex(*variable.shape[:last])]
    return np.array(rows).reshape(variable.shape)


def attributes_of(owner):
    """A mark of text has no effect in any tool, and a view has none."""
    found = {name: owner.getncattr(name) for name in owner.ncattrs()}
    is_text = isinstance(owner, netCDF4.Variable) and owner.dtype in (str, np.dtype("S1"))
    return {name: value for name, value in found.items() if not (is_text and name == "_FillValue")}


def assert_same_as_netcdf(shown, stored):
    """Two groups, as netCDF4-python reads them."""
    assert_same_attributes(shown, attributes_of(stored), stored.path)
    assert set(shown.groups) == set(stored.groups), stored.path
    assert set(shown.variables) == set(stored.variables), stored.path
    for name, variable in stored.variables.items():
        where = f"{stored.path} {name}"
        assert (shown[name].dimensions, shown[name].shape) == (variable.dimensions, variable.shape)
        assert_same_attributes(shown[name], attributes_of(variable), where)
        assert_equal(raw(shown[name]), raw_by_rows(variable), where)
    for name, group in stored.groups.items():
        assert_same_as_netcdf(shown.groups[name], group)


def has_a_form(dtype):
    is_ragged = h5py.check_vlen_dtype(dtype) not in (None, str, bytes)
    return dtype.kind not in "Vc" and not is_ragged and not h5py.check_ref_dtype(dtype)


def assert_same_as_hdf5(shown, stored):
    """A group as netCDF4-python reads it from a view, and as h5py does from the file."""

    def own_attributes(owner):
        names = [name for name in owner.attrs if has_a_form(owner.attrs.get_id(name).dtype)]
        return {name: owner.attrs[name] for name in names if name not in HIDDEN}

    assert_same_attributes(shown, own_attributes(stored), stored.name)
    groups = {name for name, item in stored.items() if isinstance(item, h5py.Group)}
    datasets = {
        name: item
        for name, item in stored.items()
        if isinstance(item, h5py.Dataset) and has_a_form(item.dtype)
    }
    assert (set(shown.groups), set(shown.variables)) == (groups, set(datasets)), stored.name
    for name, dataset in datasets.items():
        values = np.asarray(raw(shown[name]))
        if dataset.dtype.kind == "S" and dataset.dtype.itemsize > 1:
            values = np.ascontiguousarray(values).view(dataset.dtype)[..., 0]
        assert values.shape == dataset.shape, dataset.name
        assert_same_attributes(shown[name], own_attributes(dataset), dataset.name)
        assert_equal(values, dataset[()], dataset.name)
    for name in groups:
        assert_same_as_hdf5(shown.groups[name], stored[name])


def assert_shown_as_stored(view, path, is_netcdf, mode="r"):
    opener = netCDF4.Dataset if is_netcdf else h5py.File
    with netCDF4.Dataset(view) as shown, opener(path, mode) as own:
        (assert_same_as_netcdf if is_netcdf else assert_same_as_hdf5)(shown, own)
