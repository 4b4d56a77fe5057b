"""Stores by other writers, outside the repository. Their tests have the mark `samples`."""

import os
from pathlib import Path


def folder(variable):
    """The folder that an environment variable names, or None."""
    return Path(os.environ[variable]) if os.environ.get(variable) else None


def manifest(samples):
    """The paths in the first column of a folder's MANIFEST.tsv."""
    lines = (samples / "MANIFEST.tsv").read_text().splitlines() if samples else []
    return [line.split("\t")[0] for line in lines[1:]]
