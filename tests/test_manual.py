"""The manual's Python and command-line examples run, in order, on the practice images."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from napari_aam.cli import app

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NEEDS_MORE = re.compile(r"napari-aam open|--scheduler")  # a window, or a cluster


def examples_on(page):
    """Its Python blocks, and the arguments of its commands."""
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield compile(block, page.name, "exec")
            continue
        for line in block.splitlines():
            if line.startswith("napari-aam ") and not NEEDS_MORE.search(line):
                yield shlex.split(line, comments=True)[1:]


# The examples of scripting.md need a window, and run with the viewer's tests.
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if page.name != "scripting.md" and any(examples_on(page))
]


@pytest.fixture(scope="module")
def practice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("practice")
    runpy.run_path(str(ROOT / "scripts" / "make_practice_images.py"))["write"](folder)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, practice, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(practice, tmp_path / "practice"))
    names = {}
    for example in examples_on(page):
        if isinstance(example, list):
            result = CliRunner().invoke(app, example, catch_exceptions=False)
            assert result.exit_code == 0, f"{example}\n{result.output}"
        else:
            exec(example, names)
