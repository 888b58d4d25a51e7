"""A data file in place of an experiment."""

import json
import re
from pathlib import Path

import pytest

from gdsim import load

ROWS = "".join(f"{'ab'[i % 2]},{i % 2 * 9 + i % 5 / 2},{i * 7 % 11},{'uvw'[i % 3]}\n" for i in range(24))


@pytest.fixture(autouse=True)
def table(gdsim):
    Path("birds.data").write_text("Art,mass,span,Ort\n" + ROWS)


def test_run_races_the_classic_optimizers_at_rates_that_work(gdsim):
    result = json.loads(gdsim("run birds.data --target art --json").out)
    assert (result["data"]["target"], len(result["runs"])) == ("Art", 7)
    assert all(run["accuracy"] == 1 and run["loss"] < 0.1 for run in result["runs"])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run birds.data", "could be 'Art' or 'Ort'. To settle it, give --target \"Art\""),
        ("compare birds.data", 'or --target "Ort"'),
        ("compare birds.data --target mas", "did you mean 'mass'"),
        ("open birds.data --target mas", "did you mean 'mass'"),
        ("open gone.csv", "cannot read"),
        ("run birds.data --set missing", "should be KEY=VALUE"),
        ("run birds.data --set mising=[1]", "did you mean 'missing'"),
        ("run birds.data --set missing=[n.d.]", "cannot read the list"),
        ("run bowl --set header=no", "applies only to a data file"),
        ("run bowl --target 1", "applies only to a data file"),
    ],
)
def test_doubts_and_mistakes_stop_the_command(gdsim, line, words):
    outcome = gdsim(line)
    assert outcome.status == 2 and words in outcome.err


def test_a_question_is_settled_in_the_way_that_it_says(gdsim):
    Path("a.csv").write_text("x,y\n" + "".join(f"{i / 2},{i % 7 / 2 if i % 6 else 999}\n" for i in range(12)))
    ways = re.findall(r'--set "(.*?)"', gdsim("run a.csv").err)
    assert [json.loads(gdsim(f"run a.csv --json --set {way}").out)["data"]["rows"] for way in ways] == [
        10,
        12,
    ]


def test_an_experiment_with_another_suffix_is_still_an_experiment(gdsim):
    load("bowl").replace(steps=3).save("race.txt")
    assert "position" in json.loads(gdsim("run race.txt --json").out)["runs"][0]
