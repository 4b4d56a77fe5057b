"""Each codec, filter, order and key form, with numcodecs as the writer and the reference."""

import gzip
import lzma
import re
import struct

import numcodecs
import numpy as np
import pytest

from support.readers import assert_same, read
from support.stores import BYTES, CRC32C, ZSTD, Store, noise, sharding, write
from support.tools import HAS_ZARR3

SHAPE, CHUNKS = (9, 10, 11), (4, 6, 8)
RAW_LZMA = [{"id": lzma.FILTER_DELTA, "dist": 4}, {"id": lzma.FILTER_LZMA2, "preset": 1}]
BIG = {"name": "bytes", "configuration": {"endian": "big"}}
TRANSPOSE = {"name": "transpose", "configuration": {"order": [2, 0, 1]}}

ON_BYTES = {
    **{
        f"blosc-{name}": {"id": "blosc", "cname": name}
        for name in ["lz4", "zstd", "zlib", "blosclz"]
    },
    "blosc-bitshuffle": {"id": "blosc", "shuffle": 2},
    **{name: {"id": name} for name in ["zstd", "gzip", "zlib", "lz4", "bz2", "lzma"]},
    "lzma-alone": {"id": "lzma", "format": lzma.FORMAT_ALONE},
    "lzma-raw": {"id": "lzma", "format": lzma.FORMAT_RAW, "filters": RAW_LZMA},
    "shuffle": {"id": "shuffle", "elementsize": 4},
    **{name: {"id": name} for name in ["crc32", "adler32"]},
}
if HAS_ZARR3:  # which comes with a numcodecs that has these
    ON_BYTES |= {
        "crc32-at-end": {"id": "crc32", "location": "end"},
        "jenkins": {"id": "jenkins_lookup3"},
        "fletcher32": {"id": "fletcher32"},
    }

SCALE = {"id": "fixedscaleoffset", "offset": 273.15, "scale": 7.3}
ON_VALUES = {
    "delta": ("i4", {"id": "delta", "dtype": "<i4"}),
    "delta-wrapping": ("u8", {"id": "delta", "dtype": "<u8"}),
    "delta-real": ("f4", {"id": "delta", "dtype": "<f4"}),
    "delta-wider": ("i2", {"id": "delta", "dtype": "<i2", "astype": "<i4"}),
    "scale": ("f8", SCALE | {"dtype": "<f8", "astype": "<i2"}),
    "scale-single": ("f4", SCALE | {"dtype": "<f4", "astype": "<i2"}),
    "scale-in-place": ("f4", SCALE | {"dtype": "<f4"}),
    "quantize": ("f8", {"id": "quantize", "digits": 1, "dtype": "<f8", "astype": "<f2"}),
    "bitround": ("f4", {"id": "bitround", "keepbits": 7}),
    "astype": ("f8", {"id": "astype", "encode_dtype": "<f4", "decode_dtype": "<f8"}),
}

V3_CHAINS = {
    "big-endian": [BIG],
    "transpose": [TRANSPOSE, BIG, ZSTD, CRC32C],
    "two-compressors": [BYTES, ZSTD, {"name": "gzip", "configuration": {"level": 1}}],
    "index-first": [sharding([2, 3, 4], location="start")],
    "transposed-inside": [sharding([2, 3, 4], [TRANSPOSE, BYTES])],
    "transposed-outside": [TRANSPOSE, sharding([4, 2, 3])],
    "nested": [sharding([4, 3, 4], [sharding([2, 3, 2], location="start")])],
    "compressed-outside": [sharding([2, 3, 4]), ZSTD],
}


def as_v3(codec):
    settings = {key: value for key, value in codec.items() if key != "id"}
    return {"name": f"numcodecs.{codec['id']}", "configuration": settings}


def check(mounted, expected):
    assert_same(read(mounted / "data.nc", "a"), expected)


@pytest.mark.parametrize("codec", ON_BYTES.values(), ids=ON_BYTES)
def test_a_codec_of_bytes(store, mount, codec):
    values = noise(SHAPE)
    settings = {"compressor": codec} if store.format == 2 else {"codecs": [BYTES, as_v3(codec)]}
    check(mount(store.array("a", values, CHUNKS, **settings)), values)


@pytest.mark.parametrize(("dtype", "codec"), ON_VALUES.values(), ids=ON_VALUES)
def test_a_filter_of_values(store, mount, dtype, codec):
    values, reference = noise(500, dtype), numcodecs.get_codec(dict(codec))
    settings = {"filters": [codec]} if store.format == 2 else {"codecs": [as_v3(codec), BYTES]}
    expected = reference.decode(reference.encode(values.copy())).view(dtype)
    check(mount(store.array("a", values, **settings)), expected)


def test_filters_are_undone_in_reverse(v2, mount):
    values = (np.arange(990) % 100).astype(">i8").reshape(SHAPE)
    filters = [
        {"id": "delta", "dtype": ">i8", "astype": ">i2"},
        {"id": "shuffle", "elementsize": 2},
    ]
    check(mount(v2.array("a", values, CHUNKS, filters=[*filters, {"id": "zlib"}])), values)


def test_packbits(v2, mount):
    values = noise(SHAPE) > 280
    check(mount(v2.array("a", values, (3, 5, 7), filters=[{"id": "packbits"}])), values)


@pytest.mark.parametrize(
    ("dtype", "settings", "values", "stored"),
    [
        ("bool", {}, [1, 0, 0, 1, 1, 0, 0, 0, 0, 1], [0b00011001, 0b10]),
        ("bool", {"padding_encoding": "first_byte"}, [1, 1, 0], [5, 0b011]),
        ("u2", {"padding_encoding": "last_byte", "last_bit": 9}, [1023, 2], [255, 0b1011, 0, 4]),
        ("i4", {"first_bit": 2, "last_bit": 5}, [-4, 28, -32], [0b0111_1111, 0b1000]),
        ("f4", {"first_bit": None}, [1.0], [0, 0, 0x80, 0x3F]),
    ],
)
def test_the_packbits_of_zarr_3(v3, mount, dtype, settings, values, stored):
    """No Python library writes it, so the bytes are worked out from its specification."""
    v3.array("a", ((len(values),), dtype), codecs=[{"name": "packbits", "configuration": settings}])
    write(v3.path / "a/c/0", bytes(stored))
    assert_same(read(mount(v3) / "data.nc", "a"), values)


def test_numcodecs_packbits_in_zarr_3(v3, mount):
    values = noise(21) > 280
    v3.array("a", (values.shape, "bool"), codecs=[{"name": "numcodecs.packbits"}, BYTES])
    write(v3.path / "a/c/0", bytes(numcodecs.PackBits().encode(values)))
    assert_same(read(mount(v3) / "data.nc", "a"), values)


@pytest.mark.parametrize("codecs", V3_CHAINS.values(), ids=V3_CHAINS)
def test_a_v3_chain_with_absent_chunks(v3, mount, codecs):
    values = noise(SHAPE)
    values[:2, :3], values[4:8, :6, :8] = 7, 7
    options = {"codecs": codecs, "fill_value": 7, "absent": lambda cell: (cell == 7).all()}
    check(mount(v3.array("a", values, CHUNKS, **options)), values)


@pytest.mark.parametrize("dtype", ["<i2", ">i2", ">u4", ">f2", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_byte_order_and_memory_order(v2, mount, dtype, order):
    values = noise(SHAPE, dtype)
    check(mount(v2.array("a", values, CHUNKS, order=order)), values)


@pytest.mark.parametrize("name", ["default", "v2"])
@pytest.mark.parametrize("separator", [".", "/"])
@pytest.mark.parametrize("shape", [(), (5, 4)])
def test_a_v3_key_encoding(v3, mount, name, separator, shape):
    encoding = {"name": name, "configuration": {"separator": separator}}
    values = noise(shape)
    check(mount(v3.array("a", values, [2] * len(shape), chunk_key_encoding=encoding)), values)


@pytest.mark.parametrize("stated", [True, False])
def test_nested_v2_keys_are_found_whether_stated_or_not(v2, served, stated):
    values = noise(SHAPE)
    values[:4] = 0
    v2.array(
        "a",
        values,
        CHUNKS,
        fill_value=0,
        dimension_separator="/",
        absent=lambda cell: not cell.any(),
    )
    if not stated:
        v2.array("a", (SHAPE, "f4"), CHUNKS, fill_value=0)
    check(served(v2), values)


def zstd_frame_without_a_size(data):
    """One raw block, as a streaming writer may leave it."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + struct.pack("<I", len(data) << 3 | 1)[:3] + data


@pytest.mark.parametrize(
    ("label", "encode"),
    [
        ("zstd", zstd_frame_without_a_size),
        ("gzip", numcodecs.Zlib().encode),
        ("gzip", lambda data: gzip.compress(data[:100]) + gzip.compress(data[100:])),
    ],
    ids=["zstd-without-size", "zlib-as-gzip", "gzip-in-members"],
)
def test_surprising_framing(v2, mount, label, encode):
    values = noise(500)
    v2.array("a", (values.shape, "f4"), compressor={"id": label})
    write(v2.path / "a/0", encode(values.tobytes()))
    check(mount(v2), values)


@pytest.mark.parametrize("codec", ON_BYTES.values(), ids=ON_BYTES)
def test_a_chunk_of_another_length_is_an_error(tmp_path, mount, codec):
    store = Store(tmp_path / "a.zarr")
    for name, stored in [("short", 496), ("long", 504)]:
        store.array(name, noise(stored), compressor=codec).array(
            name, ((500,), "f4"), compressor=codec
        )
    mounted = mount(store)
    for name in ["short", "long"]:
        with pytest.raises(RuntimeError):
            read(mounted / "data.nc", name)


def test_what_cannot_be_shown_is_left_out_and_the_rest_mounts(v3, mount):
    values = noise(5)
    faults = {
        "codec": {"codecs": [BYTES, {"name": "imagecodecs_jpeg"}]},
        "structured": {"data_type": {"name": "structured"}},
        "rectilinear": {"chunk_grid": {"name": "rectilinear"}},
        "transformers": {"storage_transformers": [{"name": "other"}]},
        "vlen-utf8": {"data_type": "string", "codecs": [BYTES]},
        "fill_value": {"fill_value": "much"},
        "extension": {"novelty": {"name": "other"}},
        "zarr_format": {"zarr_format": 4},
    }
    for word, change in faults.items():
        v3.array(f"bad {word}", ((5,), "f4"), **change)
    mounted = mount(v3.array("a", values))
    check(mounted, values)
    for text in [mounted.notes(), mounted.log()]:
        causes = dict(re.findall("bad (.*?): left out: (.*)", text))
        assert {word for word, cause in causes.items() if word in cause} == set(faults)


def test_an_array_whose_node_type_is_misspelt_is_no_empty_group(v3, mount):
    values = noise(5)
    check(mount(v3.array("a", values, node_type="Array")), values)
