"""What HDF5 has that the random files seldom reach: large indexes, odd chunks, and the formless."""

import zlib

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest

from support.files import assert_shown_as_stored
from support.judges import reals
from support.mounts import NETCDF, refusal
from support.readers import assert_same, assert_unreadable, read
from support.stores import noise

INDEXES = {
    "old tree": ("earliest", (None, None), b"TREE"),
    "fixed array": ("latest", (3, 2000), b"FADB"),
    "extensible array": ("latest", (3, None), b"EASB"),
    "new tree": ("latest", (None, None), b"BTIN"),
}


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("index", INDEXES)
def test_an_index_of_several_levels_with_holes(mount, tmp_path, index, compression):
    version, largest, signature = INDEXES[index]
    values = noise((3, 1900), "i2")
    with h5py.File(tmp_path / "a.h5", "w", libver=version) as file:
        settings = {"chunks": (1, 1), "maxshape": largest, "compression": compression}
        a = file.create_dataset("a", values.shape, "i2", fillvalue=7, **settings)
        values[:, 300:1500] = 7
        a[:, :300], a[:, 1500:] = values[:, :300], values[:, 1500:]
    assert signature in (tmp_path / "a.h5").read_bytes()
    assert_same(read(mount(tmp_path / "a.h5") / "data.nc", "a"), values)


def test_an_extensible_array_with_pages(mount, tmp_path):
    """Its blocks are cut into pages from the 131,060th chunk on."""
    with h5py.File(tmp_path / "a.h5", "w", libver="latest") as file:
        a = file.create_dataset("a", [300_000], "i4", chunks=(1,), maxshape=[None])
        for start in 0, 131_000, 133_500, 299_800:
            a[start : start + 200] = np.arange(start, start + 200)
        wanted = [a[start : start + 300] for start in (130_950, 133_450, 299_700)]
    mounted = mount(tmp_path / "a.h5", "--chunks", "phony_dim_0=100")
    for start, values in zip((130_950, 133_450, 299_700), wanted, strict=True):
        assert_same(read(mounted / "data.nc", "a", slice(start, start + 300)), values)


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_many_links_and_attributes(mount, tmp_path, version):
    with h5py.File(tmp_path / "a.h5", "w", libver=version) as file:
        for n in range(700):
            file[f"a rather long name, of number {n}"] = n
            file.attrs[f"attribute {n}"] = np.arange(n % 300 + 1, dtype="f8")
    mounted = mount(tmp_path / "a.h5", "--as-stored")
    assert_shown_as_stored(mounted / "data.nc", tmp_path / "a.h5", is_netcdf=False)


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_a_chunk_may_skip_any_filter(mount, tmp_path, version):
    values = (np.arange(4 * 300_000) % 1000).astype("i4").reshape(4, -1)
    with h5py.File(tmp_path / "a.h5", "w", libver=version) as file:
        settings = {"chunks": (1, 300_000), "shuffle": True, "compression": "gzip"}
        a = file.create_dataset("a", values.shape, "i4", **settings)
        for mask, row in enumerate(values):
            stored = (row if mask & 1 else row.view("u1").reshape(-1, 4).T).tobytes()
            a.id.write_direct_chunk((mask, 0), stored if mask & 2 else zlib.compress(stored), mask)
    mounted = mount(tmp_path / "a.h5", "--memory", "64M")
    for view in NETCDF:
        assert_same(read(mounted / view, "a"), values)


def test_szip_as_libnetcdf_writes_it(mount, tmp_path):
    values = (np.arange(40 * 100) // 7).astype("f4").reshape(40, 100)
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        if not file.has_szip_filter():
            pytest.skip("needs libnetcdf's szip")
        names = [file.createDimension(*each) for each in zip("yx", values.shape, strict=True)]
        file.createVariable("a", "f4", names, compression="szip", chunksizes=(15, 100))
        file["a"][:] = values
    assert_same(read(mount(tmp_path / "a.nc") / "data.nc", "a"), values)


@pytest.mark.parametrize(
    ("number", "codec"), [(307, numcodecs.BZ2), (32001, numcodecs.Blosc), (32015, numcodecs.Zstd)]
)
def test_the_filters_of_plugins(mount, tmp_path, number, codec):
    values = (np.arange(4000) // 7).astype("f4")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        settings = {"chunks": (4000,), "compression": number, "allow_unknown_filter": True}
        a = file.create_dataset("a", values.shape, "f4", **settings)
        a.id.write_direct_chunk((0,), codec().encode(values))
    assert_same(read(mount(tmp_path / "a.h5") / "data.nc", "a"), values)


def test_what_has_no_form_is_left_out_and_other_files_are_never_opened(served, server, v2):
    folder = v2.path.parent
    v2.path = folder / "a.h5"
    folder.mkdir(exist_ok=True)
    with h5py.File(folder / "other.h5", "w") as file:
        file["secret"] = np.arange(4)
    with h5py.File(v2.path, "w") as file:
        file["kept"] = np.arange(4)
        file["kept"].attrs["pair"] = np.zeros(1, "i4,f4")
        file["table"] = np.zeros(3, "i4,f4")
        file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))
        file.create_dataset("scaled", data=np.arange(99), scaleoffset=0)
        file.create_dataset("outside", (4,), "i8", external=[(str(folder / "other.h5"), 0, 32)])
        file["soft"] = h5py.SoftLink("/kept")
        file["linked"] = h5py.ExternalLink("other.h5", "/secret")
        layout = h5py.VirtualLayout((4,), "i8")
        layout[:] = h5py.VirtualSource("other.h5", "secret", (4,))
        file.create_virtual_dataset("virtual", layout)
    mounted = served(v2)
    with netCDF4.Dataset(mounted / "data.nc") as file:
        assert list(file.variables) == ["kept"]
        assert_same(file["kept"][:], np.arange(4))
    for name, cause in {
        "table": "compound",
        "ragged": "varying length",
        "scaled": "scale-offset",
        "outside": "other files",
        "soft": "soft link",
        "linked": "another file",
        "virtual": "virtual",
        "kept": "attribute pair",
    }.items():
        assert any(name in line and cause in line for line in mounted.notes().splitlines()), name
    assert not server.requests("other")


def test_only_the_attribute_makes_a_fill_a_gap(mount, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in "plain", "marked":
            file.create_dataset(name, [4], "f4", chunks=(2,), fillvalue=-9999)[:2] = [1, 0]
        file["marked"].attrs["_FillValue"] = np.float32(-9999)
    with netCDF4.Dataset(mount(tmp_path / "a.h5") / "data.nc") as file:
        assert_same(reals(file["plain"]), [1, 0, -9999, -9999])
        assert_same(reals(file["marked"]), [1, 0, np.nan, np.nan])


def test_the_rarer_conventions_of_netcdf4(mount, tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for name, length in {"station": 3, "letters": 2, "x": 4, "record": None}.items():
            file.createDimension(name, length)
        names = np.array([list("ab"), list("cd"), list("ef")], "S1")
        file.createVariable("station", "S1", ["station", "letters"])[:] = names
        file.createVariable("x", "i4", ["station"])[:] = [5, 6, 7]
        file.createVariable("long", "i4", ["record", "x"])[:5] = np.arange(20).reshape(5, 4)
        file.createVariable("short", "i4", ["record"], chunksizes=[2])[:3] = [1, 2, 3]
    mounted = mount(tmp_path / "a.nc", "--as-stored")
    for name in "station", "x", "long", "short":
        assert_same(read(mounted / "data.nc", name), read(str(tmp_path / "a.nc"), name), name)


def test_a_short_variable_that_was_never_filled_is_left_out(mount, tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("record", None)
        file.createVariable("long", "i4", ["record"])[:5] = np.arange(5)
        file.createVariable("short", "i4", ["record"], chunksizes=[2], fill_value=False)[:3] = 1
    assert "short: left out" in mount(tmp_path / "a.nc").notes()


def test_a_group_inside_itself_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        inner = file.create_group("a/b")
        inner["back"] = file["a"]
    assert "a.h5: the groups form a cycle: /a/b/back/" in refusal(tmp_path / "a.h5")


def test_an_index_that_leads_back_to_itself_fails_the_read(mount, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=np.arange(9000), chunks=(10,))
    content = bytearray((tmp_path / "a.h5").read_bytes())
    root = content.index(b"TREE\1\1")
    content[root + 48 : root + 56] = root.to_bytes(8, "little")
    (tmp_path / "a.h5").write_bytes(content)
    assert_unreadable(mount(tmp_path / "a.h5"), "a", "chunk index: the file is damaged")
