"""The benchmark's jobs for Kerchunk sets, Icechunk repositories and pcodec."""

import json
import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numcodecs
import numpy as np
import pandas
import zarr
from kerchunk.combine import MultiZarrToZarr
from kerchunk.hdf import SingleHdf5ToZarr

import stores
from icechunk_writer import Repository
from race import Contenders, Races
from results import Result, Row
from rig import start_clock
from support import pcodec

SMALL = stores.LAYOUTS["small"]["chunks"]
STEPS_IN_A_FILE = 240
CHUNKS_IN_A_FILE = 1000
RECORD_SIZE = 100_000
PCODEC = {
    "pcodec, classic": {},
    "pcodec, differences": {"delta": "consecutive", "order": 1},
    "pcodec, quantised differences": {
        "mode": "float_quant",
        "parameter": 8,
        "delta": "consecutive",
        "order": 1,
    },
    "pcodec, multiples": {"mode": "float_mult", "parameter": 0.25},
}


def write_netcdf_files(folder: Path) -> None:
    values, sets = stores.field(stores.SHAPE), []
    (folder / "v").mkdir(parents=True, exist_ok=True)
    for first in range(0, len(values), STEPS_IN_A_FILE):
        path, part = folder / f"v/{first}.nc", values[first : first + STEPS_IN_A_FILE]
        with netCDF4.Dataset(path, "w") as file:
            for name, length in zip(stores.DIMENSIONS, part.shape, strict=True):
                file.createDimension(name, length)
            file.createVariable("time", "f8", ["time"])[:] = first + np.arange(len(part))
            settings: dict[str, Any] = {"zlib": True, "complevel": 1, "chunksizes": SMALL}
            file.createVariable("v", "f4", stores.DIMENSIONS, **settings)[:] = part
        sets.append(SingleHdf5ToZarr(str(path)).translate())
    stores.backdate(folder)
    joined = MultiZarrToZarr(sets, concat_dims=["time"]).translate()
    (folder / "local.json").write_text(json.dumps(joined))


def write_large_sets(folder: Path, count: int) -> None:
    """One variable in many files, which do not exist, since only the mount is timed."""
    array = {"zarr_format": 2, "shape": [count // 100, 100, 100], "chunks": [1, 10, 10]}
    array |= {
        "dtype": "<f4",
        "compressor": None,
        "filters": None,
        "fill_value": "NaN",
        "order": "C",
    }
    documents = {".zgroup": {"zarr_format": 2}, "temperature/.zarray": array}
    url = "s3://some-archive/model/output/hourly/temperature_{:06}.nc".format
    (folder / "parquet.zarr/temperature").mkdir(parents=True, exist_ok=True)
    for first in range(0, count, RECORD_SIZE):
        files, places = np.divmod(np.arange(first, first + RECORD_SIZE), CHUNKS_IN_A_FILE)
        rows = {
            "path": pandas.Categorical(map(url, files)),
            "offset": places * 40_000,
            "size": 40_000,
        }
        path = folder / f"parquet.zarr/temperature/refs.{first // RECORD_SIZE}.parq"
        pandas.DataFrame(rows).to_parquet(path, engine="fastparquet", compression="zstd")
    metadata = {"metadata": documents, "record_size": RECORD_SIZE}
    (folder / "parquet.zarr/.zmetadata").write_text(json.dumps(metadata))
    with (folder / "draft").open("w") as out:
        out.write(json.dumps({"version": 1, "refs": documents}).removesuffix("}}"))
        for n in range(count):
            file, place = divmod(n, CHUNKS_IN_A_FILE)
            key = f"temperature/{n // 100}.{n // 10 % 10}.{n % 10}"
            out.write(f',"{key}":["{url(file)}",{place * 40_000},40000]')
        out.write("}}")
    stores.backdate(folder)
    (folder / "draft").rename(folder / "json.zarr")


class ContainerJobs(Races):
    def references(self) -> Iterator[Row]:
        folder = self.rig.stores / "netcdf"
        if not (folder / "local.json").exists():
            write_netcdf_files(folder)
        text = (
            (folder / "local.json").read_text().replace(str(folder), f"{self.rig.endpoint}/netcdf")
        )
        (self.rig.stores / "references.zarr").write_text(text)
        stores.backdate(self.rig.stores / "references.zarr")
        contenders: Contenders = {
            "zarrfs": partial(self.rig.through_zarrfs, "netcdf4", "scan", "references", "data.nc")
        }
        for reader in "fsspec", "fsspec-dask":
            contenders[reader] = partial(self.rig.direct, reader, "scan", "references")
        yield self.race("scan", "references", contenders)

    def icechunk(self) -> Iterator[Row]:
        plain, repository = self.rig.stores / "small-v3.zarr", self.rig.stores / "icechunk.zarr"
        if not plain.exists():
            codec = zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle")
            values = stores.field(stores.SHAPE)
            stores.write(plain, stores.SHAPE, values, chunks=SMALL, shards=None, compressors=codec)
        if not repository.exists():
            Repository(repository).commit(plain)
            stores.backdate(repository)
        scan = partial(self.rig.through_zarrfs, "netcdf4", "scan", view="data.nc")
        contenders: Contenders = {
            "zarrfs": partial(scan, "icechunk"),
            "as plain Zarr": partial(scan, "small-v3"),
        }
        yield self.race("scan", "icechunk", contenders)

    def mounting(self, store: str) -> Result:
        start = start_clock()
        with self.rig.zarrfs_mount(store, "--endpoint-url", self.rig.endpoint):
            with netCDF4.Dataset(self.rig.mountpoint / "maps.nc") as file:
                steps = len(file["temperature"])
            return self.rig.finish(Result(time.perf_counter() - start, steps, 0))

    def large_sets(self) -> Iterator[Row]:
        for count in 500_000, 5_000_000:
            folder = self.rig.stores / str(count)
            if not (folder / "json.zarr").exists():
                write_large_sets(folder, count)
            for form in "parquet", "json":
                contenders: Contenders = {"zarrfs": partial(self.mounting, f"{count}/{form}")}
                yield self.race(f"mount {count:,} references", form, contenders)

    def decoding(self, compressor: str, chunk: bytes) -> Result:
        """Its seconds are those that the decoding threads have spent outside the kernel."""
        folder = self.rig.stores / "codec.zarr"
        array = {"zarr_format": 2, "shape": stores.SHAPE, "chunks": [1, *stores.SHAPE[1:]]}
        array |= {"dtype": "<f4", "compressor": {"id": compressor}, "order": "C"}
        (folder / "v").mkdir(parents=True, exist_ok=True)
        (folder / "v/0.0.0").write_bytes(chunk)
        (folder / ".zmetadata").write_text(json.dumps({"metadata": {"v/.zarray": array}}))
        stores.backdate(folder)
        with self.rig.zarrfs_mount("codec"):
            result = self.rig.read("netcdf4", "scan", str(self.rig.mountpoint / "data.nc"))
            assert self.rig.daemon
            threads = Path(f"/proc/{self.rig.daemon.pid}/task").glob("*/stat")
            stats = [text for path in threads if "decoder" in (text := path.read_text())]
        ticks = sum(int(text.split()[13]) for text in stats)
        result.seconds = ticks / os.sysconf("SC_CLK_TCK")
        return result

    def codecs(self) -> Iterator[Row]:
        values = stores.field((1, *stores.SHAPE[1:]))
        chunks = {"zstd": bytes(numcodecs.Zstd(3).encode(values))}
        for name, settings in PCODEC.items():
            chunks[name] = pcodec.encode(values, per_chunk=values.size, **settings)
        for name, chunk in chunks.items():
            contenders: Contenders = {"zarrfs": partial(self.decoding, name.split(",")[0], chunk)}
            row = self.race("decode", name, contenders)
            row.remark = (
                f"{values.nbytes * stores.SHAPE[0] / row.ours.seconds / 1e6:.0f} MB/s a core"
            )
            yield row
