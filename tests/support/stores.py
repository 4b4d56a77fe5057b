"""Writes Zarr stores by hand, in forms that libraries will not or no longer do."""

import itertools
import json
import struct
from pathlib import Path

import numcodecs
import numpy as np

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
CRC32C = {"name": "crc32c"}
ZSTD = {"name": "zstd", "configuration": {"level": 1, "checksum": False}}


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json.dumps(contents).encode() if isinstance(contents, dict) else contents)


def edit(path, **changes):
    write(path, json.loads(path.read_text()) | changes)


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def cells(values, shape):
    """Each cell of a grid over `values`: its index, and its contents padded to full size."""
    counts = [-(-length // size) for length, size in zip(values.shape, shape, strict=True)]
    for index in itertools.product(*map(range, counts)):
        part = values[
            (*(slice(i * n, (i + 1) * n) for i, n in zip(index, shape, strict=True)), ...)
        ]
        cell = np.full(shape, "" if values.dtype == object else 0, values.dtype)
        cell[(*map(slice, part.shape), ...)] = part
        yield index, cell


def sharding(chunks, codecs=(BYTES, ZSTD), location="end"):
    settings = {"chunk_shape": chunks, "codecs": codecs, "index_location": location}
    return {
        "name": "sharding_indexed",
        "configuration": settings | {"index_codecs": [BYTES, CRC32C]},
    }


def reorder_shard(path, count, order):
    """Rewrites a shard whose index is at its end, with the chunks in this order."""
    old = path.read_bytes()
    entries = list(struct.iter_unpack("<QQ", old[-16 * count - 4 : -4]))
    body = bytearray()
    for number in order:
        offset, length = entries[number]
        entries[number] = len(body), length
        body += old[offset : offset + length]
    index = b"".join(struct.pack("<QQ", *entry) for entry in entries)
    path.write_bytes(body + index + struct.pack("<I", crc32c(index)))


def encode_shard(values, settings, absent):
    parts = list(cells(values, settings["chunk_shape"]))
    leads = settings["index_location"] == "start"
    body, index = b"", b""
    for _, cell in parts:
        stored = b"" if absent(cell) else encode_v3(cell, settings["codecs"], absent)
        offset = len(body) + (16 * len(parts) + 4 if leads else 0)
        index += struct.pack("<QQ", offset, len(stored)) if stored else b"\xff" * 16
        body += stored
    index += struct.pack("<I", crc32c(index))
    return index + body if leads else body + index


def encode_v3(data, codecs, absent):
    for codec in codecs:
        name, settings = codec["name"].removeprefix("numcodecs."), codec.get("configuration", {})
        if name == "transpose":
            data = data.transpose(settings["order"]).copy()
        elif name == "bytes":
            order = ">" if settings.get("endian") == "big" else "<"
            data = data.astype(data.dtype.newbyteorder(order)).tobytes()
        elif name == "sharding_indexed":
            data = encode_shard(data, settings, absent)
        elif name == "crc32c":
            data += struct.pack("<I", crc32c(data))
        else:
            settings = {"level": 1} if name == "zstd" else settings
            data = numcodecs.get_codec({"id": name, **settings}).encode(data)
            data = data if isinstance(data, np.ndarray) and data.itemsize > 1 else bytes(data)
    return data


def never(cell):
    return False


class Store:
    """A hierarchy of one format. An array's `values` may be just its (shape, dtype)."""

    def __init__(self, path, format=2, attributes=None):
        self.path, self.format = Path(path), format
        self.group("", attributes)

    def __str__(self):
        return str(self.path)

    def describe(self, name, v2_name, metadata, attributes):
        metadata = {"zarr_format": self.format, **metadata}
        if self.format == 3:
            write(self.path / name / "zarr.json", metadata | {"attributes": attributes or {}})
        else:
            write(self.path / name / v2_name, metadata)
            write(self.path / name / ".zattrs", attributes or {})
        return self

    def group(self, name, attributes=None):
        metadata = {"node_type": "group"} if self.format == 3 else {}
        return self.describe(name, ".zgroup", metadata, attributes)

    def array(self, name, values, chunks=None, dims=None, attributes=None, absent=never, **changes):
        shape, dtype = values if isinstance(values, tuple) else (values.shape, values.dtype)
        chunks = list(chunks or [max(length, 1) for length in shape])
        dims = dims.split() if isinstance(dims, str) else dims
        plan = self.plan_v3 if self.format == 3 else self.plan_v2
        metadata, encode, key = plan(np.dtype(dtype), chunks, dims, changes, absent)
        if self.format == 2 and dims is not None:
            attributes = {"_ARRAY_DIMENSIONS": dims, **(attributes or {})}
        for index, cell in [] if isinstance(values, tuple) else cells(values, chunks):
            if not absent(cell):
                write(self.path / name / key([str(i) for i in index]), encode(cell))
        return self.describe(name, ".zarray", {"shape": shape, **metadata}, attributes)

    @staticmethod
    def plan_v2(dtype, chunks, dims, changes, absent):
        metadata = {"chunks": chunks, "dtype": dtype.str, "fill_value": None, "order": "C"}
        metadata["filters"] = [{"id": "vlen-utf8"}] if dtype.hasobject else None
        metadata |= {"compressor": {"id": "zlib", "level": 1}, **changes}

        def encode(cell):
            data = cell.ravel(metadata["order"])
            for codec in filter(None, [*(metadata["filters"] or []), metadata["compressor"]]):
                data = numcodecs.get_codec(dict(codec)).encode(data)
            return data.tobytes() if isinstance(data, np.ndarray) else bytes(data)

        return metadata, encode, lambda at: metadata.get("dimension_separator", ".").join(at) or "0"

    @staticmethod
    def plan_v3(dtype, chunks, dims, changes, absent):
        metadata = {
            "node_type": "array",
            "data_type": "string" if dtype.hasobject else dtype.name,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
            "chunk_key_encoding": {"name": "default"},
            "fill_value": "" if dtype.hasobject else False if dtype.kind == "b" else 0,
            "codecs": [{"name": "vlen-utf8"} if dtype.hasobject else BYTES, ZSTD],
            "dimension_names": dims,
        } | changes
        is_v2 = metadata["chunk_key_encoding"]["name"] == "v2"
        settings = metadata["chunk_key_encoding"].get("configuration", {})
        separator = settings.get("separator", "." if is_v2 else "/")
        return (
            metadata,
            lambda cell: encode_v3(cell, metadata["codecs"], absent),
            lambda at: separator.join(at if is_v2 else ["c", *at]) or "0",
        )

    def consolidate(self):
        pattern = "*/**/zarr.json" if self.format == 3 else "**/.z[ag]*"
        listed = {
            str((path.parent if self.format == 3 else path).relative_to(self.path)): json.loads(
                path.read_text()
            )
            for path in self.path.glob(pattern)
        }
        if self.format == 3:
            inline = {"kind": "inline", "must_understand": False, "metadata": listed}
            edit(self.path / "zarr.json", consolidated_metadata=inline)
        else:
            write(self.path / ".zmetadata", {"zarr_consolidated_format": 1, "metadata": listed})
        return self


def compressible(shape):
    """Noise that compresses about twofold."""
    return np.random.default_rng(0).integers(1 << 14, size=shape, dtype="i4")


def noise(shape, dtype="f4", seed=0):
    """Values that are all but unique, so that one in the wrong place is seen."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(random.normal(280, 20, shape), dtype)
    limits = np.iinfo(dtype)
    return np.asarray(random.integers(limits.min, limits.max, shape, dtype.name), dtype)
