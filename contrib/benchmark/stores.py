"""The benchmark's stores: one smooth, noisy field in several layouts."""

import math
import os
import shutil
import time
from pathlib import Path
from typing import Any

import netCDF4
import numcodecs
import numpy as np
import zarr
from numpy.typing import NDArray

SHAPE = (2160, 200, 600)
DIMENSIONS = ["time", "lat", "lon"]
LAYOUTS: dict[str, dict[str, Any]] = {
    "series": {"chunks": (2160, 10, 50)},
    "maps": {"chunks": (1, 200, 600)},
    "small": {"chunks": (48, 10, 50)},
    "sharded": {"chunks": (48, 20, 50), "shards": (432, 200, 300)},
}

# These are larger than the disk need be: the server answers every chunk key from one file.
REPEATING = {
    "huge-chunks": ((4 * 37, 721, 1440), (37, 721, 1440)),
    "points": ((512, 1, 1), (1, 1, 1)),
    "once": (SHAPE, (1, 200, 600)),
    "ten-times": ((21600, 200, 600), (1, 200, 600)),
    "full-size": ((5136, 721, 1152), (2160, 10, 100)),
}
REWRITES = {
    rf"^/(codec|{'|'.join(REPEATING)})\.zarr/v/\d": "/$1.zarr/v/0.0.0",
    r"^/levels\.zarr/v/\d": "/levels.zarr/v/0.0.0.0",
}

# The levels store has ARCO-ERA5's layout, and repeats its first hour.
LEVELS_SHAPE = (24, 37, 721, 1440)
PRESSURES = [1, 2, 3, 5, 7, 10, 20, 30, 50, 70, *range(100, 250, 25), *range(250, 750, 50)]
PRESSURES += range(750, 1001, 25)
UNITS = {
    "time": "hours since 2020-01-01",
    "level": "hPa",
    "lat": "degrees_north",
    "lon": "degrees_east",
}


def noisy_field(shape: tuple[int, ...]) -> NDArray[np.float32]:
    random = np.random.default_rng(0)
    y, x = np.ogrid[: shape[1], : shape[2]]
    values = np.empty(shape, "f4")
    for step in range(shape[0]):
        smooth = 280 + 15 * np.sin(y / 40 + step / 50) * np.cos(x / 70)
        values[step] = smooth + random.standard_normal(shape[1:], "f4")
    return values


def field(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """With the low byte of each mantissa zeroed it compresses twofold, and its sums are exact."""
    values = noisy_field(shape)
    values.view("u4")[:] &= np.uint32(0xFFFFFF00)
    return values


def backdate(path: Path) -> None:
    """nginx's ETag counts whole seconds, so zarrfs distrusts that of a file just written."""
    an_hour_ago = time.time() - 3600
    for file in [path, *path.rglob("*")]:
        os.utime(file, (an_hour_ago, an_hour_ago))


def write(path: Path, shape: tuple[int, ...], values: NDArray[np.float32], **layout: Any) -> None:
    coordinates = {
        name: np.arange(length) / (1 if name == "time" else 10)
        for name, length in zip(DIMENSIONS, shape, strict=True)
    }
    write_on_grid(path, coordinates, values, **layout)


def write_on_grid(
    path: Path, coordinates: dict[str, Any], values: NDArray[np.float32], **layout: Any
) -> None:
    draft = path.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    is_v3 = "shards" in layout
    group = zarr.open_group(draft, mode="w", zarr_format=3 if is_v3 else 2)

    def create(name: str, dimensions: list[str], units: str, **settings: Any) -> Any:
        attributes: dict[str, Any] = {"units": units}
        if is_v3:
            settings |= {"dimension_names": dimensions}
        else:
            settings |= {"compressors": numcodecs.Blosc("lz4", 5), "fill_value": None}
            attributes["_ARRAY_DIMENSIONS"] = dimensions
        return group.create_array(name, attributes=attributes, **settings)

    for name, coordinate in coordinates.items():
        create(name, [name], UNITS[name], data=coordinate)
    shape = tuple(map(len, coordinates.values()))
    array = create("v", list(coordinates), "K", shape=shape, dtype="f4", **layout)
    array[tuple(map(slice, values.shape))] = values
    zarr.consolidate_metadata(draft)
    backdate(draft)
    draft.rename(path)


def write_levels(path: Path) -> None:
    """With whole mantissas a chunk is stored in about 96 MB, as ARCO-ERA5's are."""
    hours, _, rows, columns = LEVELS_SHAPE
    coordinates = {
        "time": np.arange(hours, dtype="f8"),
        "level": np.array(PRESSURES),
        "lat": 90 - np.arange(rows) / 4,
        "lon": np.arange(columns) / 4,
    }
    hour = noisy_field(LEVELS_SHAPE[1:])[np.newaxis]
    write_on_grid(path, coordinates, hour, chunks=hour.shape)


def make(root: Path) -> None:
    values = None
    for name, layout in LAYOUTS.items():
        if not (root / f"{name}.zarr").exists():
            values = field(SHAPE) if values is None else values
            write(root / f"{name}.zarr", SHAPE, values, **layout)
    for name, (shape, chunks) in REPEATING.items():
        if not (root / f"{name}.zarr").exists():
            write(root / f"{name}.zarr", shape, field(chunks), chunks=chunks)
    if not (root / "levels.zarr").exists():
        write_levels(root / "levels.zarr")


def local_file(root: Path) -> Path:
    """The layouts' values in an ordinary netCDF file."""
    path, draft = root / "local.nc", root / "local.draft"
    if not path.exists():
        with netCDF4.Dataset(draft, "w") as file:
            for name, length in zip(DIMENSIONS, SHAPE, strict=True):
                file.createDimension(name, None if name == "time" else length)
            file.createVariable("time", "f8", ["time"]).units = UNITS["time"]
            file["time"][:] = range(SHAPE[0])
            file.createVariable("v", "f4", DIMENSIONS, chunksizes=(1, *SHAPE[1:]))[:] = field(SHAPE)
        draft.rename(path)
    with path.open("rb") as cached:  # so that no reader is timed on the disk
        while cached.read(1 << 24):
            pass
    return path


def chunk_files(root: Path, name: str) -> list[Path]:
    files = (root / f"{name}.zarr/v").rglob("*")
    return sorted(file for file in files if file.name[0].isdigit() and file.is_file())


def stored_bytes(root: Path, name: str) -> int:
    """Of the variable as it is served: a repeated chunk counts once for each of its keys."""
    keys = LEVELS_SHAPE[0] if name == "levels" else 1
    if name in REPEATING:
        keys = math.prod(math.ceil(n / size) for n, size in zip(*REPEATING[name], strict=True))
    return keys * sum(file.stat().st_size for file in chunk_files(root, name))


def levels_sum(root: Path, selection: tuple[Any, ...]) -> float:
    hour = np.asarray(zarr.open_array(root / "levels.zarr/v")[0])
    return float(np.broadcast_to(hour, LEVELS_SHAPE)[selection].sum(dtype="f8"))


def repeated_sums(root: Path, name: str) -> NDArray[np.float64]:
    """The sums over time of a repeating store, from its one chunk."""
    (steps, rows, columns), chunks = REPEATING[name]
    chunk = np.asarray(zarr.open_array(root / f"{name}.zarr/v")[tuple(map(slice, chunks))])
    whole, rest = divmod(steps, chunks[0])
    sums = whole * chunk.sum(axis=0, dtype="f8") + chunk[:rest].sum(axis=0, dtype="f8")
    repeated: NDArray[np.float64] = sums[
        np.ix_(np.r_[:rows] % chunks[1], np.r_[:columns] % chunks[2])
    ]
    return repeated
