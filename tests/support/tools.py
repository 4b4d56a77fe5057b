"""Finds and runs the outside programs that judge the files."""

import importlib.metadata
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
ZARRFS = os.environ.get("ZARRFS", str(PROJECT / "build/test/zarrfs"))
PREFIX = Path(sys.prefix)  # with conda, this has MinIO and netCDF-Java

HAS_ZARR3 = not importlib.metadata.version("zarr").startswith("2")
needs_zarr3 = pytest.mark.skipif(not HAS_ZARR3, reason="needs zarr 3 from conda-forge")
needs_kerchunk = pytest.mark.skipif(
    not importlib.util.find_spec("kerchunk"), reason="needs Kerchunk from conda-forge"
)
needs_rioxarray = pytest.mark.skipif(
    not importlib.util.find_spec("rioxarray"), reason="needs rioxarray and GDAL from conda-forge"
)
needs_icechunk = pytest.mark.skipif(
    not (PROJECT / "build/icechunk/node_modules").exists(), reason="needs Icechunk from npm"
)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def find(program):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", str(PREFIX / "bin")])
    return shutil.which(program, path=path) or pytest.skip(f"needs {program}")


def run(program, *arguments, **options):
    """The output of a program that must succeed."""
    command = [find(program), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return result.stdout


def run_java(main_class, *arguments):
    jar = PREFIX / "lib/java/toolsUI.jar"
    if not jar.exists():
        pytest.skip("needs netcdf-java from conda-forge")
    return run("java", "-XX:TieredStopAtLevel=1", "-cp", jar, main_class, *arguments)
