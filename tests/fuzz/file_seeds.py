"""Writes a first corpus for the scanners: the smallest of the files that the tests draw."""

import sys
import tempfile
from pathlib import Path

from support.files import draw_file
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
