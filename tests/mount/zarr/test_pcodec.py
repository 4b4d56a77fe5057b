"""pcodec, from the tests' own encoder. test_public_containers.py has streams by pcodec itself."""

import itertools

import numpy as np
import pytest

from support import pcodec
from support.readers import assert_unreadable
from support.stores import noise, write

COUNT = 1402  # two chunks of three batches, and one that is shorter than a state
MODES = {
    "classic": (pcodec.TYPES[1:], None),
    "int_mult": (["u1", "i2", "u4", "i8"], 77),
    "float_mult": (["f2", "f4", "f8"], 0.3),
    "float_quant": (["f2", "f4", "f8"], 7),
    "dict": (["i1", "f4", "u8"], None),
}


def sample(dtype):
    values = noise(COUNT, dtype)
    if values.dtype.kind == "f":
        values -= 270
        values[5:10] = [np.nan, np.inf, -np.inf, -0.0, np.finfo(dtype).tiny / 4]
    values[100:400] = values[100]
    return values


def add(store, name, values, stream):
    if store.format == 2:
        store.array(name, (values.shape, values.dtype), compressor={"id": "pcodec"})
    else:
        store.array(name, (values.shape, values.dtype), codecs=[{"name": "numcodecs.pcodec"}])
    write(store.path / name / ("0" if store.format == 2 else "c/0"), stream)


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_with_every_delta_and_type(store, mount, mode):
    dtypes, parameter = MODES[mode]
    deltas = [("none", 0), ("consecutive", 1), ("consecutive", 7), ("lookback", 4), ("conv1", 2)]
    expected = {}
    for dtype, (delta, order) in itertools.product(dtypes, deltas):
        if delta != "conv1" or dtype[1] != "8" or mode == "dict":
            values = expected[name := f"{dtype}_{delta}{order}"] = sample(dtype)
            add(store, name, values, pcodec.encode(values, mode, parameter, delta, order))
    mounted = mount(store, "--zarr-format", "2")
    for name, values in expected.items():
        assert (mounted.path / "data.zarr" / name / "0").read_bytes() == values.tobytes(), name


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda stream: stream[:-1], "corrupt"),
        (lambda stream: stream[: len(stream) // 2], "corrupt"),
        (lambda stream: stream[:7] + b"\5" + stream[8:], "a format after 4"),
        (lambda stream: pcodec.encode(sample("i4")), "not of the array's type"),
        (lambda stream: pcodec.encode(sample("f4")[1:]), "where the metadata calls for"),
        (lambda stream: pcodec.encode(np.tile(sample("f4"), 2)), "longer than the chunk"),
    ],
)
def test_a_wrong_stream_is_an_error(v2, mount, change, cause):
    add(v2, "a", sample("f4"), change(pcodec.encode(sample("f4"))))
    assert_unreadable(mount(v2), "a", "a/0: pcodec: ", cause)
