"""The benchmark's stores: one smooth, noisy field in several layouts."""

import shutil
from pathlib import Path
from typing import Any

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
ALIASES = [(rf"^/(codec|{'|'.join(REPEATING)})\.zarr/v/\d.*", r"/\1.zarr/v/0.0.0")]


def field(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """With the low byte of each mantissa zeroed it compresses twofold, and its sums are exact."""
    random = np.random.default_rng(0)
    y, x = np.ogrid[: shape[1], : shape[2]]
    values = np.empty(shape, "f4")
    for step in range(shape[0]):
        smooth = 280 + 15 * np.sin(y / 40 + step / 50) * np.cos(x / 70)
        values[step] = smooth + random.standard_normal(shape[1:], "f4")
    values.view("u4")[:] &= np.uint32(0xFFFFFF00)
    return values


def write(path: Path, shape: tuple[int, ...], values: NDArray[np.float32], **layout: Any) -> None:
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

    all_units = ["hours since 2020-01-01", "degrees_north", "degrees_east"]
    for name, length, units in zip(DIMENSIONS, shape, all_units, strict=True):
        create(name, [name], units, data=np.arange(length) / (1 if name == "time" else 10))
    array = create("v", DIMENSIONS, "K", shape=shape, dtype="f4", **layout)
    array[tuple(map(slice, values.shape))] = values
    zarr.consolidate_metadata(draft)
    draft.rename(path)


def make(root: Path) -> None:
    values = None
    for name, layout in LAYOUTS.items():
        if not (root / f"{name}.zarr").exists():
            values = field(SHAPE) if values is None else values
            write(root / f"{name}.zarr", SHAPE, values, **layout)
    for name, (shape, chunks) in REPEATING.items():
        if not (root / f"{name}.zarr").exists():
            write(root / f"{name}.zarr", shape, field(chunks), chunks=chunks)


def stored_bytes(root: Path, name: str) -> int:
    files = (root / f"{name}.zarr/v").rglob("*")
    return sum(file.stat().st_size for file in files if file.name[0].isdigit() and file.is_file())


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
