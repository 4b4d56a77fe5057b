"""Runs the transcripts of the manual, and looks for the lines they show."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.mounts import environment
from support.tools import PROJECT, ZARRFS

PAGES = {
    path.name: path.read_text() for path in [PROJECT / "README.md", *PROJECT.glob("docs/*.md")]
}


def test_an_example_that_is_not_run_says_so():
    with_others = {name for name, text in PAGES.items() if re.search(r"(?m)^    .*zarrfs\b", text)}
    unsaid = {name for name in with_others if not re.search(r"(was|were)\s+not\s+run", PAGES[name])}
    assert (unsaid, "credentials.md" in with_others) == (set(), True)


@pytest.mark.parametrize(
    "page", sorted(name for name, text in PAGES.items() if "```console" in text)
)
def test_every_command_prints_what_the_page_shows(tmp_path, page):
    blocks = re.findall(r"```console\n(.*?)```", PAGES[page], re.DOTALL)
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
        assert (len(steps) >= 4, (tmp_path / "mnt").is_mount()) == (True, False)
    finally:
        for folder in ["mnt", "part"]:
            subprocess.run(["fusermount3", "-uzq", tmp_path / folder], check=False)
