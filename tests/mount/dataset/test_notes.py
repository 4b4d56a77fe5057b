"""A doubt reaches the user, and is not buried."""

import json
import subprocess

import numpy as np
import pytest

from support.mounts import zarrfs

OF_MANY = "warning: v00, v01, v02 and 57 more: the fill_value 0 is taken for data"
OF_ONE = "warning: w: the valid range cannot be read"


@pytest.fixture
def doubtful(v2):
    for number in range(60):
        v2.array(f"v{number:02}", np.ones(2), dims="x", fill_value=0)
    return v2.array("w", np.ones(2), dims="x", attributes={"valid_range": "all"})


def test_mounting_prints_each_warning_once(doubtful, tmp_path):
    (tmp_path / "mnt").mkdir()
    try:
        printed = zarrfs(doubtful, tmp_path / "mnt").stderr
        notes = (tmp_path / "mnt/.zarrfs/notes.txt").read_text().splitlines()
    finally:
        subprocess.run(["fusermount3", "-uzq", tmp_path / "mnt"], check=False)
    assert (OF_MANY in printed, OF_ONE in printed, printed.count("warning")) == (True, True, 2)
    assert notes[0].startswith(", ".join(f"v{number:02}" for number in range(60)) + ": ")
    assert len(notes) < 6


@pytest.mark.parametrize("is_mounted", [False, True])
def test_export_prints_the_warnings_of_what_it_exports(doubtful, mount, tmp_path, is_mounted):
    source = mount(doubtful).path if is_mounted else doubtful
    whole = zarrfs("export", source, tmp_path / "whole.nc")
    assert (whole.returncode, OF_MANY in whole.stderr, OF_ONE in whole.stderr) == (0, True, True)
    part = zarrfs("export", source, tmp_path / "part.nc", "--vars", "w")
    assert ("fill_value" in part.stderr, OF_ONE in part.stderr) == (False, True)


def test_info_tells_warnings_from_other_notes(doubtful):
    assert "v00, v01, v02 and 57 more: " in zarrfs("info", doubtful).stdout
    found = json.loads(zarrfs("info", doubtful, "--json").stdout)
    assert found["warnings"] == found["notes"][:2] != found["notes"]
