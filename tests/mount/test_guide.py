"""Runs the transcripts of the README and the guide, and looks for the lines they show."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.mounts import environment
from support.tools import PROJECT, ZARRFS


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md", "docs/many-stores.md"])
def test_every_command_prints_what_the_page_shows(tmp_path, page):
    blocks = re.findall(r"```console\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL)
    steps = [step.splitlines() for step in re.split(r"(?m)^\$ ", "".join(blocks))[1:]]
    env = environment(LC_ALL="C", PATH=f"{Path(ZARRFS).parent}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "contrib").symlink_to(PROJECT / "contrib")
    try:
        for command, *shown in steps:
            result = subprocess.run(
                command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
            )
            assert result.returncode == 0, command + result.stderr
            for line in shown:
                assert " ".join(line.split()) in " ".join(result.stdout.split()), command
        assert (len(steps) >= 5, (tmp_path / "mnt").is_mount()) == (True, False)
    finally:
        subprocess.run(["fusermount3", "-uzq", tmp_path / "mnt"], check=False)
