"""The manual's code and commands work as they stand: each page's blocks run in order, in an empty folder."""

import re
import shlex
import tomllib
from itertools import takewhile
from pathlib import Path
from textwrap import dedent

import pytest

from gdsim.cli import main
from gdsim.experiment import from_data
from gdsim.optimizers.registry import PLUGINS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w-]+\.(?:py|toml|csv))\n")
WITHOUT_A_WINDOW = {"run", "diagnose", "list", "render", "basins", "sweep", "compare", "check", "--help"}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    PLUGINS.clear()


def run_commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if not line.startswith("gdsim "):
            continue
        words = list(takewhile(lambda word: word not in ("|", ">"), shlex.split(line, comments=True)))
        if WITHOUT_A_WINDOW.intersection(words):
            with pytest.raises(SystemExit) as ended:
                main(words[1:])
            assert not ended.value.code, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_blocks_of_a_page_work(page):
    names = {"__name__": "__main__"}
    for language, indented in BLOCK.findall(page.read_text("utf-8")):
        block = dedent(indented)
        if named := FILE_NAME.match(block):
            Path(named[1]).write_text(block, "utf-8")
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "toml" and {"problem", "optimizers"} <= (data := tomllib.loads(block)).keys():
            from_data(data, Path())
        elif language == "sh":
            run_commands(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []
