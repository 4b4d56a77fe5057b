"""Rectilinear chunk grids and scale_offset, as zarr-python writes them."""

import numpy as np
import pytest
import zarr

from support.mounts import refusal, zarrfs
from support.readers import assert_everywhere, assert_same, read
from support.references import assert_like_originals, climate
from support.servers import KEYS
from support.stores import BYTES, noise, write
from support.tools import needs_zarr3

pytestmark = needs_zarr3


def create(store, name, values, **settings):
    with zarr.config.set({"array.rectilinear_chunks": True}):
        settings = {"shape": values.shape, "dtype": values.dtype, "overwrite": True} | settings
        array = zarr.create_array(str(store), name=name, **settings)
        array.resize(values.shape)
        array[:] = values


def edges(random, length, unit):
    """Which may overshoot the length."""
    lengths = []
    while sum(lengths) < length:
        lengths += [int(random.integers(1, 5)) * unit] * int(random.integers(1, 4))
    return lengths


@pytest.mark.parametrize("seed", range(8))
def test_any_grid_in_every_view_and_selection(v3, mount, tmp_path, seed):
    random = np.random.default_rng(seed)
    values = noise(tuple(random.integers(9, 30, 3)), seed=seed)
    inner = random.integers(1, 4, 3).tolist() if seed % 2 else [1, 1, 1]
    grid = [edges(random, *pair) for pair in zip(values.shape, inner, strict=True)]
    layout = {"shards": grid, "chunks": inner} if seed % 2 else {"chunks": grid}
    create(v3, "a", values, dimension_names=["time", "y", "x"], shape=[*map(sum, grid)], **layout)
    mounted = mount(v3)
    assert_everywhere(mounted, v3, "a", values)
    part = read(mounted / "isel/time=1....3,y=7,2..5,x=4..8/series.nc", "a")
    assert_same(part, values[1::3][:, [7, 2, 3, 4, 5], 4:9])
    warmed = zarrfs(
        "warm", v3, "--isel", "time=1....3", "--cache-dir", tmp_path / "c", "--immutable"
    )
    assert (warmed.returncode, zarrfs("plan", v3).returncode) == (0, 0)
    cached = mount(v3, "--isel", "time=1....3", "--cache-dir", tmp_path / "c", "--immutable")
    assert_same(read(cached / "data.nc", "a"), values[1::3])
    assert cached.stats()["tier_written_bytes"] == 0


def test_months_of_days_on_minio_equal_the_original(v3, minio, mount, tmp_path):
    dataset = climate(steps=91)
    dataset.to_netcdf(tmp_path / "original.nc")
    dataset.to_zarr(v3.path, mode="w", zarr_format=3, consolidated=False)
    old = zarr.open_array(v3.path / "tas")
    settings = {"attributes": dict(old.attrs), "dimension_names": old.metadata.dimension_names}
    create(
        v3,
        "tas",
        old[:],
        chunks=[[31, 29, 31], [18], [4, 20]],
        fill_value=old.fill_value,
        **settings,
    )
    address = minio.upload(v3.path, "grids", tmp_path.name)
    mounted = mount(address, "--endpoint-url", minio.url, **KEYS)
    assert_like_originals(mounted, [tmp_path / "original.nc"])


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ([[4, 2]], "cover 6 of a dimension's 8"),
        ([[4, 0, 4]], "lengths above 0"),
        ([[4, [2]]], "lengths above 0"),
        ([8, 8], "an item for each dimension"),
    ],
)
def test_a_wrong_grid_is_refused(v3, shapes, cause):
    grid = {"name": "rectilinear", "configuration": {"kind": "inline", "chunk_shapes": shapes}}
    assert cause in refusal(v3.array("a", ((8,), "i4"), chunk_grid=grid))


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("f4", 0.1, 273.15), ("f8", 3, -1.5), ("f2", 0.3, 7), ("i2", 3, -40)],
)
def test_scale_offset(v3, mount, dtype, scale, offset):
    from zarr.codecs import ScaleOffset

    create(v3, "a", noise(500).astype(dtype), filters=[ScaleOffset(scale=scale, offset=offset)])
    assert_same(read(mount(v3) / "data.zarr", "a"), zarr.open_array(v3.path / "a")[:])


def test_reals_scaled_and_cast_to_integers(v3, mount):
    cast = {"data_type": "uint8", "scalar_map": {"decode": [[0, "NaN"]], "encode": [["NaN", 0]]}}
    codecs = [
        {"name": "scale_offset", "configuration": {"scale": 0.5, "offset": -10}},
        {"name": "cast_value", "configuration": cast},
        BYTES,
    ]
    write(v3.array("a", ((3,), "f4"), codecs=codecs).path / "a/c/0", bytes([0, 1, 255]))
    assert_same(read(mount(v3) / "data.zarr", "a"), [np.nan, -8, 500])
