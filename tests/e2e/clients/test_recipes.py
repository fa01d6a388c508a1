"""Runs the examples in the manual, and compares what they print with what it shows."""
import pathlib
import re
import subprocess
import sys

import pytest
from matlunch.cli.stream.vocabulary import SETTINGS
from support.daemon import BUILD

pytestmark = pytest.mark.plain

DOCS = pathlib.Path(__file__).parents[3] / "docs"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)
RECIPES = dict(section.split("\n", 1)
               for section in (DOCS / "recipes.md").read_text().split("\n## ")[1:])


def lines(text):
    return {tuple(line.split()) for line in text.splitlines()}


def run_blocks(blocks, environment, folder):
    printed = ""
    for language, text in blocks:
        if language == "text":
            assert lines(text) <= lines(printed), printed
            continue
        command = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}[language]
        done = subprocess.run([*command, text], cwd=folder, text=True, capture_output=True,
                              env={**environment, "PYTHONPATH": f"{BUILD}/matlunch"})
        assert done.returncode == 0, done.stderr
        printed = done.stdout


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(title, environment, tmp_path):
    blocks = BLOCK.findall(RECIPES[title])
    assert blocks[-1][0] == "text", "a recipe ends by showing its result"
    run_blocks(blocks, environment, tmp_path)


def test_python_page(environment, tmp_path):
    blocks = BLOCK.findall((DOCS / "python.md").read_text())
    program, shown = ("".join(text for language, text in blocks if language == wanted)
                      for wanted in ("python", "text"))
    assert shown
    run_blocks([("python", program), ("text", shown)], environment, tmp_path)


def test_the_manual_has_every_flag(run):
    """Settings go by their names in the protocol."""
    flags = set(re.findall(r"--(?:no-)?([a-z][a-z-]*)", run("stream", "--help").stdout))
    pages = "".join((DOCS / f"{page}.md").read_text() for page in ("command-line", "files"))
    settings = {setting.name.replace("_", "-") for setting in SETTINGS}
    assert flags - settings <= set(re.findall(r"--([a-z][a-z-]*)", pages))
