from pathlib import Path

import pytest

LESSON = """
title = "Mine"
[[pages]]
title = "One step"
experiment.steps = 1
experiment.problem = {{ formula = "x^2", start = [4] }}
experiment.optimizers = [{{ kind = "sgd", lr = 0.25 }}]
claims = [{{ of = "position", equals = {} }}]
"""


@pytest.mark.parametrize(
    ("claimed", "status", "words"), [(2, 0, "Mine: every claim holds"), (3, 1, "page 1: claims[1]: position")]
)
def test_check_runs_a_lesson(gdsim, claimed, status, words):
    Path("mine.toml").write_text(LESSON.format(claimed))
    outcome = gdsim("check mine.toml")
    assert (outcome.status, words in outcome.out) == (status, True)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check mine.py", "--against: is missing"),
        ("run mine.toml", "is a lesson, not an experiment"),
        ("run mine.csv", "cannot read"),
    ],
)
def test_a_file_of_the_wrong_kind_is_explained(gdsim, line, words):
    Path("mine.toml").write_text(LESSON.format(2))
    outcome = gdsim(line)
    assert (outcome.status, words in outcome.err) == (2, True)
