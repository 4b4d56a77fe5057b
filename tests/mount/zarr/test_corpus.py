"""Stores by other writers, read in place from the folder that ZARRFS_CORPUS names.

The folder has a MANIFEST.tsv whose first column is each store's path. The other
tests cover each kind with stores of their own.
"""

import json
from pathlib import Path

import netCDF4
import numcodecs
import numpy as np
import pytest
import zarr

from support import samples
from support.mounts import NETCDF
from support.readers import assert_same, attributes, read
from support.tools import needs_zarr3

CORPUS = samples.folder("ZARRFS_CORPUS")
STORES = samples.manifest(CORPUS)
UNSUPPORTED = ["variable_length_bytes", '"bytes"']
MOST_COMPARED = 2_000_000  # elements of an array
UNITS = {"nanoseconds": "ns", "microseconds": "us", "milliseconds": "ms", "seconds": "s"}

# zarr-python cannot read these, or reads them wrongly. A sibling holds the same values.
SIBLINGS = {
    "zarr-python/fixture_nested_legacy.zarr": "zarr-python/fixture_nested.zarr",
    "zarrs/v2_zfpy_C.zarr": "zarrs/v2_zstd_C.zarr",
    "zarrs/v2_pcodec_C.zarr": "zarrs/v2_zstd_C.zarr",
}
REFUSED = {"zarrs/v3_bytes.zarr": "bytes"}

pytestmark = [needs_zarr3, pytest.mark.samples("ZARRFS_CORPUS")]


def copy_with(store, folder, document, old, new):
    """The same chunks under a codec name that zarr-python knows."""
    folder.mkdir()
    for child in store.iterdir():
        (folder / child.name).symlink_to(child)
    (folder / document).unlink()
    (folder / document).write_text((store / document).read_text().replace(old, new))
    return folder


def reference_for(name, folder):
    if "z5py" in name:
        return copy_with(CORPUS / name, folder, ".zarray", "gzip", "zlib")
    if "bitround" in name:
        return copy_with(CORPUS / name, folder, "zarr.json", '"bitround"', '"numcodecs.bitround"')
    return CORPUS / SIBLINGS.get(name, name)


def source_arrays(store):
    """Found from the files, so that an array which zarrfs drops in silence is missed here."""
    documents = [*store.rglob(".zarray"), *store.rglob("zarr.json")]
    arrays = {
        path.parent
        for path in documents
        if '"shape"' in path.read_text().split('"consolidated_')[0]
    }
    return sorted(str(path.relative_to(store)) for path in arrays)


def open_array(store, name):
    """zarr-python lacks two codecs: json2 is JSON, and the arrays of GRIB have no chunks."""
    text = next((store / name).glob("[.z][za]*[yn]")).read_text()
    if '"json2"' in text:
        codec = numcodecs.get_codec(
            json.loads(text)["compressor"] or {"id": "shuffle", "elementsize": 1}
        )
        chunks = sorted((store / name).glob("[0-9]"))
        return np.array(
            [item for c in chunks for item in json.loads(bytes(codec.decode(c.read_bytes())))[:-2]]
        )
    if '"gribberish"' in text:
        return np.broadcast_to(float(json.loads(text)["fill_value"]), json.loads(text)["shape"])
    try:
        return zarr.open_array(store / name, mode="r")
    except ValueError:  # its own document is broken, and the consolidated copy is not
        return zarr.open_group(store, mode="r")[name]


def corner(array):
    where = [slice(None)] * array.ndim
    for axis in range(array.ndim):
        if np.prod(array.shape[axis:], dtype=float) > MOST_COMPARED:
            where[axis] = slice(-1, None)
    return (*where, ...)


def read_in_stored_order(path, name, where):
    """maps.nc may have moved some dimensions, and data.nc has not."""
    with netCDF4.Dataset(path) as file, netCDF4.Dataset(Path(path).with_name("data.nc")) as stored:
        own, usual = file[name].dimensions, stored[name].dimensions
    if own == usual or set(own) != set(usual):  # classic.nc has one more for a text
        return read(path, name, where)
    ranges = [*where[:-1], slice(None)]
    values = read(path, name, tuple(ranges[usual.index(dimension)] for dimension in own))
    return values.transpose([own.index(dimension) for dimension in usual])


def check_netcdf(path, name, where, expected):
    shown = read_in_stored_order(path, name, where)
    if expected.dtype.kind in "Mm":
        unit = UNITS[attributes(path, name)["units"].split()[0]]
        shown = shown.astype("i8").view(f"{expected.dtype.kind}8[{unit}]")
    elif expected.dtype.kind == "S":
        shown = np.frombuffer(shown.tobytes(), expected.dtype)
    assert_same(shown.reshape(expected.shape), expected, f"{name} in {path}")


@pytest.mark.parametrize(
    "name", [name for name in STORES if name not in REFUSED and "noshape" not in name]
)
def test_every_array_reads_rightly_or_has_a_note(mount, tmp_path, name):
    reference = reference_for(name, tmp_path / "reference")
    mounted = mount(CORPUS / name)
    others = [mount(CORPUS / name, "--zarr-format", format) / "maps.zarr" for format in "23"]
    notes = dict(
        line.split(": left out: ")
        for line in mounted.notes().splitlines()
        if ": left out: " in line
    )
    for view in NETCDF:
        netCDF4.Dataset(mounted / view).close()
    for path in source_arrays(CORPUS / name):
        shown = "data" if path == "." else path
        if shown in notes:
            assert any(word in notes[shown] for word in UNSUPPORTED), notes[shown]
            continue
        array = open_array(reference, path)
        where = corner(array)
        expected = np.asarray(array[where])
        for view in others:
            assert_same(read(view, shown, where), expected, f"{shown} in {view}")
        for view in (
            ["maps.nc"] + ["classic.nc"] * ("/" not in shown) if expected.dtype.kind != "c" else []
        ):
            check_netcdf(mounted / view, shown, where, expected)


@pytest.mark.parametrize("name", REFUSED)
def test_a_store_with_nothing_supported_fails_with_the_cause(mount, name):
    with pytest.raises(AssertionError, match=f"no array can be shown.*{REFUSED[name]}"):
        mount(CORPUS / name)


def test_a_chunk_that_contradicts_its_metadata_is_an_error(mount):
    mounted = mount(CORPUS / "netcdf-c/ref_noshape.zarr")
    with pytest.raises(RuntimeError):
        read(mounted / "data.nc", "v")
    assert "v/0: the object has 24 bytes" in mounted.log()
