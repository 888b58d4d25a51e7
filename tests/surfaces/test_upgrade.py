"""The files in saved_by_0_1 were written by gdsim 0.1.0, and must mean what they meant there."""

import tomllib
from pathlib import Path

import pytest

import gdsim

SAVED = Path(__file__).parent / "saved_by_0_1"
MEANINGS = {
    "raised-index": lambda x: x + 2 * x**2,
    "no-variable": lambda x, y: 4,
    "constant": lambda x, y: 0,
    "sigma": lambda x: x,
    "gamma": lambda x, y: x + y**2,
    "three-variables": lambda x, y: x**2 + y**2 + 1,
    "round-index": lambda x: x**2 + (1 - x) ** 2,
    "heading-order": lambda x, y: x**2 + 3 * y**2,
    "heading-curve": lambda x: x**2,
    "indexed": lambda x, y: x**2 + y**2,
}


@pytest.mark.parametrize("name", MEANINGS)
def test_a_saved_file_opens_whole_and_can_be_saved_again(name, tmp_path):
    path = SAVED / f"{name}.toml"
    experiment, written = gdsim.load(path), tomllib.loads(path.read_text("utf-8"))["problem"]
    problem = experiment.problem
    assert [*problem.start, *problem.box] == written["start"] + written["box"]
    assert problem.parameters == written["parameters"]
    assert problem.build(0).value(problem.start) == pytest.approx(MEANINGS[name](*problem.start))
    experiment.save(tmp_path / "again.toml")
    assert gdsim.load(tmp_path / "again.toml") == experiment


@pytest.mark.parametrize("text", ["x(1)^2", "f(y, x) = x^2 + 3y^2", "f(x, y) = x^2"])
def test_a_file_saved_today_is_not_upgraded(text, tmp_path):
    experiment = gdsim.Experiment(problem={"formula": text})
    experiment.save(tmp_path / "new.toml")
    assert gdsim.load(tmp_path / "new.toml").problem.formula == text


@pytest.mark.parametrize("text", ["x(1)^2 + x(2)^2", "L(b, w) = w^2 + b"])
def test_nor_is_a_new_formula_that_was_written_into_an_old_file(text, tmp_path):
    path = tmp_path / "edited.toml"
    path.write_text((SAVED / "constant.toml").read_text().replace("0x+0y", text))
    assert gdsim.load(path).problem.formula == text
