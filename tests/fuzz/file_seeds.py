"""Writes a first corpus for the scanners: the smallest of the files that the tests draw."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile

from support.files import draw_file
from support.grib import Archive, encode, grid_keys
from support.stores import write

DRAWS, LARGEST = 150, 60_000

with tempfile.TemporaryDirectory() as scratch:
    for seed in range(DRAWS):
        path = Path(scratch, str(seed))
        draw_file(path, seed)
        content = path.read_bytes()
        if len(content) <= LARGEST:
            target = "netcdf3" if content.startswith(b"CDF") else "hdf5"
            write(Path(sys.argv[1], target, str(seed)), content)
    for index in "idx", "index":
        archive = Archive(Path(scratch), runs=1, leads=[3], shape=(3, 4), levels=[500]).write(index)
        write(
            Path(sys.argv[1], "index", index), next(Path(scratch).rglob(f"*.{index}")).read_bytes()
        )
    write(Path(sys.argv[1], "grib/2"), archive.path(0, 3).read_bytes())
    gaps = np.array([np.nan, *range(39)])
    write(Path(sys.argv[1], "grib/1"), encode(gaps, "GRIB1", **grid_keys(5, 8)) * 2)
    for n, settings in enumerate([{"tile": (16, 16)}, {"rowsperstrip": 4, "bigtiff": True}]):
        tags = [(33550, "d", 3, [1, 1, 0]), (33922, "d", 6, [0] * 6), (42113, "s", 0, "7")]
        tags += [(34735, "H", 12, [1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633])]
        tags += [(42112, "s", 0, '<a><Item sample="0" role="scale">2</Item></a>')]
        settings |= {"compression": "zlib", "predictor": True, "extratags": tags}
        tifffile.imwrite(Path(scratch, "a.tif"), np.ones((9, 20, 3)[: 2 + n], "u2"), **settings)
        write(Path(sys.argv[1], "tiff", str(n)), Path(scratch, "a.tif").read_bytes())
