"""What is installed beside the program: the manual page, and completion."""

import os
import re
import select
import subprocess
from pathlib import Path

import pytest

from support.mounts import environment, zarrfs
from support.tools import PROJECT, ZARRFS, find, run

COMPLETION = PROJECT / "contrib/completion"
PATH = f"{Path(ZARRFS).parent}{os.pathsep}{os.environ['PATH']}"


def test_the_manual_page_has_the_commands_and_options_of_help_in_its_words():
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", f"{ZARRFS}.1")
    usage, options, _ = re.split(r"\n(?=View:|Every option)", zarrfs("--help").stdout)
    shown = page[page.index("   View\n") : page.index("\nFILES")]
    assert shown.split() == re.sub(r"(?m)^([\w ]+):$", r"\1", options).split()
    forms = re.findall(r"(?m)^  (zarrfs .*?)  ", usage)
    assert (
        re.findall(
            r"(?m)(zarrfs .*?)(?: \[options\])?$",
            page[page.index("SYNOPSIS") : page.index("DESCRIPTION")],
        )
        == forms
        != []
    )


def test_every_package_has_the_version_of_the_program():
    name, version, *libraries = zarrfs("--version").stdout.split()
    assert (name, [word[1:] for word in libraries[2:]]) == (
        "zarrfs",
        ["memcached", "systemd", "zfp", "aec", "eccodes"],
    )
    for recipe in ["zarrfs.spec", "conda/recipe.yaml"]:
        text = (PROJECT / "contrib/packages" / recipe).read_text()
        assert re.search(r"(?i)version: +(\S+)", text)[1] == version


def test_every_page_is_installed_and_every_link_leads_somewhere():
    pages = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]
    installed = (PROJECT / "Makefile.am").read_text()
    assert [path for path in PROJECT.glob("docs/*") if f"docs/{path.name}" not in installed] == []
    for page in pages:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            headings = re.findall(
                r"(?m)^#+ (.*)", (page.parent / (target or page.name)).read_text()
            )
            anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {target}#{anchor}"


CASES = [
    ("pr", "probe"),
    ("s m --cache-sh", "--cache-shared"),
    ("s m --log-level w", "warning"),
    ("s m --bu", "--bu"),
    ("s m --br", "--browse"),
    ("probe s --bu", "--budget"),
    ("info s --allow", "--allow-references"),
    ("stats m --v", "--version"),
]


@pytest.mark.parametrize(("typed", "completed"), CASES)
def test_bash_completes(typed, completed):
    script = f"""
        source {COMPLETION}/zarrfs; COMP_WORDS=(zarrfs {typed}); COMP_CWORD={len(typed.split())}
        _zarrfs zarrfs; echo "${{COMPREPLY[@]:-${{COMP_WORDS[-1]}}}}"
    """
    assert run("bash", "-c", script, env=environment(PATH=PATH)).split() == [completed]


@pytest.mark.parametrize(("typed", "completed"), CASES)
def test_zsh_completes(typed, completed, tmp_path):
    ours, theirs = os.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    env = environment(PATH=PATH, TERM="xterm")
    with subprocess.Popen(
        [find("zsh"), "-fi"], cwd=tmp_path, env=env, start_new_session=True, **streams
    ) as zsh:
        setup = f"fpath=({COMPLETION} $fpath); autoload compinit; compinit -uD; bindkey -e"
        os.write(ours, f"{setup}\nzarrfs {typed}\t\x01echo >typed \nexit\n".encode())
        while zsh.poll() is None:
            if select.select([ours], [], [], 0.05)[0]:
                os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert (tmp_path / "typed").read_text().split()[-1] == completed
