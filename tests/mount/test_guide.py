"""Runs the guide's commands, and looks for the lines that it shows of their output."""

import os
import re
import subprocess
from pathlib import Path

from support.mounts import environment
from support.tools import PROJECT, ZARRFS


def test_every_command_prints_what_the_guide_shows(tmp_path):
    blocks = re.findall(r"```console\n(.*?)```", (PROJECT / "docs/guide.md").read_text(), re.DOTALL)
    steps = [step.splitlines() for step in re.split(r"(?m)^\$ ", "".join(blocks))[1:]]
    env = environment(PATH=f"{Path(ZARRFS).parent}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "contrib").symlink_to(PROJECT / "contrib")
    try:
        for command, *shown in steps:
            result = subprocess.run(
                command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
            )
            assert result.returncode == 0, command + result.stderr
            for line in shown:
                assert " ".join(line.split()) in " ".join(result.stdout.split()), command
        assert (len(steps) > 10, (tmp_path / "mnt").is_mount()) == (True, False)
    finally:
        subprocess.run(["fusermount3", "-uzq", tmp_path / "mnt"], check=False)
