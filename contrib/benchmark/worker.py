"""One reader doing one job, in a process of its own: worker.py READER JOB LOCATION [PART/PARTS].

It opens the dataset, prints "ready", waits for a line, and prints the seconds and the answer.
"""

import itertools
import json
import resource
import sys
import time
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

Read = Callable[[Any], Any]

HOUR, LEVEL = 12, 21  # noon, at 500 hPa
LEVELS_SELECTIONS: dict[str, tuple[Any, ...]] = {
    "level-map": (HOUR, LEVEL),
    "level-point": (slice(None), LEVEL, 360, 720),
    "level-region": (slice(None), LEVEL, slice(80, 221), slice(0, 161)),  # 35-70 N, 0-40 E
}


def open_netcdf4(location: str) -> tuple[Any, Read]:
    import netCDF4

    variable = netCDF4.Dataset(location)["v"]
    variable.set_auto_maskandscale(False)
    return variable, variable.__getitem__


def open_h5py(location: str) -> tuple[Any, Read]:
    import h5py

    variable = h5py.File(location)["v"]
    return variable, variable.__getitem__


def open_tensorstore(location: str) -> tuple[Any, Read]:
    import tensorstore

    context = {
        "http_request_concurrency": {"limit": 256},
        "cache_pool": {"total_bytes_limit": 2 << 30},
    }
    spec = {
        "driver": "zarr3" if "sharded" in location else "zarr",
        "kvstore": f"{location}/v/",
        "context": context,
        "recheck_cached_data": False,
    }
    array = tensorstore.open(spec, read=True).result()
    return array, lambda where: array[where].read().result()


def open_zarr(location: str) -> tuple[Any, Read]:
    import zarr

    zarr.config.set({"async.concurrency": 100})
    array: Any = zarr.open_group(location, mode="r")["v"]
    return array, array.__getitem__


def open_dask(location: str) -> tuple[Any, Read]:
    import dask
    import xarray

    dask.config.set(scheduler="threads", num_workers=60)
    array = xarray.open_zarr(location, mask_and_scale=False)["v"].data
    return array, array.__getitem__


def open_dask_loading(location: str) -> tuple[Any, Read]:
    """Holds the whole selection in memory, as the other readers do."""
    array, _ = open_dask(location)
    return array, lambda where: array[where].compute()


def open_references(location: str, chunks: Any = None) -> tuple[Any, Read]:
    import dask
    import xarray
    import zarr

    dask.config.set(scheduler="threads", num_workers=60)
    zarr.config.set({"async.concurrency": 100})
    remote = {"remote_protocol": location.split(":")[0], "remote_options": {"asynchronous": True}}
    settings = {"storage_options": {"fo": location, **remote}, "consolidated": False}
    array = xarray.open_zarr("reference://", chunks=chunks, mask_and_scale=False, **settings)["v"]
    return array, lambda where: array[where].data


def open_years(location: str) -> tuple[Any, Read]:
    import dask
    import xarray

    dask.config.set(scheduler="threads", num_workers=60)
    urls = [location.format(year) for year in range(1980, 2020)]
    settings: dict[str, Any] = {"parallel": True, "zarr_format": 2, "mask_and_scale": False}
    array = xarray.open_mfdataset(urls, engine="zarr", **settings)["v"].data
    return array, array.__getitem__


def selections(job: str, array: Any, part: int, parts: int) -> Iterable[Any]:
    if job in LEVELS_SELECTIONS:
        return [LEVELS_SELECTIONS[job]]
    steps, rows, columns = array.shape
    if job == "scattered":
        return map(
            tuple, np.random.default_rng(0).integers(array.shape, size=(100_000, 3)).tolist()
        )
    if job in ("chunks", "mean"):
        sizes = array.chunking()
        edges = [range(0, length, size) for length, size in zip(array.shape, sizes, strict=True)]
        return (
            tuple(slice(start, start + size) for start, size in zip(corner, sizes, strict=True))
            for corner in itertools.product(*edges)
        )
    jobs: dict[str, Iterable[Any]] = {
        "scan": [slice(steps * part // parts, steps * (part + 1) // parts)],
        "steps": range(240),
        "all-steps": range(steps * part // parts, steps * (part + 1) // parts),
        "map": [steps // 2],
        "series": [(slice(None), rows // 2, columns // 2)],
    }
    return jobs[job]


def mean_over_time(array: Any, read: Read, wanted: Iterable[Any]) -> int:
    """A checksum of the map of means. The sums are exact, so their order does not matter."""
    sums = np.zeros(array.shape[1:])
    for where in wanted:
        sums[where[1:]] += read(where).sum(axis=0, dtype="f8")
    return zlib.crc32((sums / array.shape[0]).tobytes())


READERS: dict[str, Callable[[str], tuple[Any, Read]]] = {
    "netcdf4": open_netcdf4,
    "h5py": open_h5py,
    "tensorstore": open_tensorstore,
    "zarr": open_zarr,
    "dask": open_dask,
    "dask-load": open_dask_loading,
    "mfdataset": open_years,
    "fsspec": open_references,
    "fsspec-dask": lambda location: open_references(location, chunks={}),
}


def main() -> None:
    reader, job, location, share = [*sys.argv[1:], "0/1"][:4]
    array, read = READERS[reader](location)
    wanted = selections(job, array, *map(int, share.split("/")))
    print("ready", flush=True)
    input()
    start, cpu_at_start = time.perf_counter(), time.process_time()
    if job == "mean":
        answer: float = mean_over_time(array, read, wanted)
    else:
        answer = sum(float(read(where).sum(dtype="f8")) for where in wanted)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_at_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
    result = {"seconds": seconds, "answer": answer, "peak": peak, "reader_cpu": cpu}
    print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
