"""The manual's examples run: each page's blocks in order, in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

import mbic_core
from mbic_core.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Elsewhere, commands and blocks fenced as `py` need the reader's own files or cluster.
PAGES_WITH_COMMANDS = ("README.md", "first-analysis.md", "command-line.md")


def examples(page):
    languages = "python|sh" if page.name in PAGES_WITH_COMMANDS else "python"
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            for arguments in re.findall(r"^mbic (.*)", code, re.MULTILINE):
                assert main(shlex.split(arguments)) == 0


def test_every_public_name_is_listed():
    listed = re.findall(r"`(\w+)`", (ROOT / "docs" / "api.md").read_text())
    assert set(mbic_core.__all__) <= set(listed)
