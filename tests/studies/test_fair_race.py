from itertools import combinations

import numpy as np
import pytest

import gdsim
from gdsim import SGD, AdaGrad, Adam, Momentum, RMSprop
from gdsim.simulation import finish
from gdsim.studies.trials import Trial, attempt


def race(problem, steps, *optimizers):
    return gdsim.Experiment(problem=problem, steps=steps, optimizers=optimizers)


@pytest.mark.parametrize(
    ("example", "rule", "loss"), [("rosenbrock", Momentum, 2.5e-5), ("beale", SGD, 0.01)]
)
def test_a_rate_on_the_edge_of_stability_is_not_chosen(example, rule, loss):
    (row,) = gdsim.compare(gdsim.load(example).replace(optimizers=[rule()])).rows
    assert row.diverged == 0 and row.high < loss


def test_curves_are_the_runs_and_end_in_the_order_of_the_rows():
    experiment = gdsim.load("bowl").replace(optimizers=[SGD(), Momentum(), AdaGrad()])
    found = gdsim.compare(experiment, seeds=1)
    assert (found.ranked_by, found.floor) == ("excess", -20.75)
    assert [row.score for row in found.rows] == sorted(row.median_curve[-1] + 20.75 for row in found.rows)
    assert found.rows[0].tuned["lr"] < 20
    descent = next(row for row in found.rows if row.label == "SGD")
    x, y = experiment.problem.build(0).variant(1).start - (5, -0.25)
    lr, steps = descent.tuned["lr"], np.arange(101)
    expected = x * x / 2 * (1 - lr) ** (2 * steps) + 20 * y * y * (1 - 40 * lr) ** (2 * steps) - 20.75
    assert descent.median_curve == pytest.approx(expected)


def test_the_floor_of_a_typed_formula_is_found_whatever_its_shift():
    plain, shifted = (
        gdsim.compare(race({"formula": f"x^2 + 30y^2 + {shift}", "start": [4, 1]}, 30, SGD(), Adam()), 3)
        for shift in (0, 1e9)
    )
    assert (plain.floor, shifted.floor) == (0, pytest.approx(1e9, abs=1e-5))
    assert [row.score for row in shifted.rows] == pytest.approx([row.score for row in plain.rows], abs=1e-4)


def test_close_fits_are_told_apart_by_their_excess_over_least_squares():
    experiment = race({"dataset": "line", "batch_size": 0, "test_fraction": 0}, 60, SGD(), Momentum())
    found, data = gdsim.compare(experiment, 1, 9), experiment.problem.build(0).data
    residual = np.linalg.lstsq(data.design, data.train_targets, rcond=None)[1][0]
    assert found.floor == pytest.approx(residual / data.rows / 2)
    assert found.rows[0].score < 1e-9 < found.rows[1].score


def test_overlapping_ranges_share_a_rank():
    experiment = race({"name": "bowl"}, 40, SGD(), SGD(label="Twin"), AdaGrad(), Momentum(), Adam())
    rows = gdsim.compare(experiment, 3, 9).to_data()["rows"]
    for better, worse in combinations(rows, 2):
        assert better["score"] <= worse["score"]
        assert better["rank"] == worse["rank"] or better["score_high"] < worse["score_low"]
    ranks = [row["rank"] for row in rows]
    assert 1 < len(set(ranks)) < 5 and all(rank == ranks.index(rank) + 1 for rank in ranks)


def test_a_row_that_diverged_shows_it_in_its_range_and_its_rank():
    problem = {"formula": "(1-x)^2 + 100(y-x^2)^2 + 1000", "start": [-1.2, 1]}
    found = gdsim.compare(race(problem, 200, Momentum(), Adam()), 3)
    safe, risky = found.rows
    assert (safe.rank, safe.diverged, risky.rank, risky.diverged) == (1, 0, 2, 1)
    assert risky.score < safe.score and risky.score_high == np.inf and "diverged" in found.ranking


def test_among_equal_losses_the_cheaper_rate_is_chosen():
    (row,) = gdsim.compare(race({"dataset": "iris", "l2": 0.01, "batch_size": 0}, 60, gdsim.LBFGS()), 1).rows
    assert row.tuned == {"lr": 1}


def test_the_level_of_escape_has_few_digits():
    assert "below 0.00674;" in gdsim.compare(race({"formula": "exp(x)"}, 30, SGD()), 1, 3).ranking


def test_with_no_minimum_the_race_is_to_escape():
    experiment = gdsim.load("saddle").replace(optimizers=[SGD(), AdaGrad()])
    found = gdsim.compare(experiment, seeds=1)
    assert (found.ranked_by, found.escape_level, found.floor) == ("escape", -9, None)
    assert "no minimum" in found.ranking
    assert all(row.tuned["lr"] < 1 and not row.diverged for row in found.rows)
    descent = next(row for row in found.rows if row.label == "SGD")
    (x, y), lr, t = experiment.problem.build(0).variant(1).start, descent.tuned["lr"], np.arange(61)
    assert descent.score == np.argmax((x * (1 - 2 * lr) ** t) ** 2 - (y * (1 + 2 * lr) ** t) ** 2 < -9)


@pytest.mark.parametrize("formula", ["log(x^2 + y^2)", "x y", "x^2 - y^4 + 1e9"])
def test_other_surfaces_with_no_minimum_are_recognised(formula):
    found = gdsim.compare(race({"formula": formula}, 60, Adam()), 2, 9)
    assert found.ranked_by == "escape" and 1 < found.rows[0].score < 60


def test_a_start_at_the_minimum_does_not_tune_the_rate_to_nothing():
    (row,) = gdsim.compare(race({"formula": "x^2 + y^2", "start": [0, 0]}, 30, SGD()), 3).rows
    assert row.high < 1e-12


def test_no_seed_moves_the_start_to_where_f_is_undefined():
    problem = {"formula": "x - log(x)", "start": [0.01], "box": [-5, 5]}
    (row,) = gdsim.compare(race(problem, 60, Adam()), 8).rows
    assert row.diverged == 0 and row.loss == pytest.approx(1, abs=0.01)


def test_falling_off_a_surface_does_not_beat_reaching_its_minimum():
    found = gdsim.compare(race({"formula": "x^3 - 3x", "start": [2]}, 30, SGD(), Adam()), 3)
    assert found.floor == pytest.approx(-2)
    assert all(row.loss == pytest.approx(-2, abs=0.2) for row in found.rows)


def test_a_run_that_is_diverging_counts_as_failed():
    problem = race({"formula": "x^2", "start": [1e-6]}, 100, SGD()).problem.build(0)
    assert finish(attempt(problem, Trial(SGD(lr=1.01), 100, judged=True))).diverged
    assert not finish(attempt(problem, Trial(SGD(lr=0.99), 100, judged=True))).diverged


def test_a_race_on_separable_classes_is_not_won_by_huge_rates():
    problem = {"dataset": "wine", "batch_size": 20}
    result = gdsim.compare(gdsim.Experiment(problem=problem, epochs=30, optimizers=[Adam(), RMSprop()]), 3)
    assert result.ranked_by == "separation" and "no minimum" in result.ranking
    assert all(row.tuned["lr"] < 2 and row.accuracy == 1 and row.score < 100 for row in result.rows)
    assert max(row.test_loss for row in result.rows) < 0.2
