"""The shipped examples do what they say. The classic figures agree with PyTorch and scikit-learn."""

from functools import cache

import numpy as np
import pytest
from pytest import approx

import gdsim
from gdsim.experiment import examples

ran = cache(gdsim.run)


def mean_test_accuracies(name):
    experiment = gdsim.load(name)
    races = [gdsim.run(experiment.replace(seed=seed)).runs for seed in range(10)]
    return np.mean([[run.metrics.test_accuracy for run in runs] for runs in races], axis=0)


@pytest.mark.parametrize("name", examples())
def test_every_example_is_described_and_runs_to_its_end(name):
    experiment = gdsim.load(name)
    assert experiment.title and experiment.description
    assert experiment.view.selected <= len(experiment.optimizers)
    diverged = [run.kind for run in ran(name).runs if run.status == "diverged"]
    assert diverged == (["sgd", "momentum"] if name == "classic-moons-large-rate" else [])


@pytest.mark.parametrize(
    ("name", "place", "steps", "end"),
    [
        ("classic-sgd", 0, 50, (3.441370, -0.250000)),
        ("classic-momentum", 0, 100, (4.959649, -0.263000)),
        ("classic-momentum", 1, 100, (5.099251, -0.261260)),
        ("classic-nesterov", 0, 100, (5.074655, -0.250002)),
        ("classic-nesterov", 1, 100, (5.074655, -0.250002)),
        ("classic-adagrad", 0, 100, (4.997241, -0.250000)),
        ("classic-rmsprop", 0, 100, (5.000000, 0.405912)),
        ("classic-adadelta", 0, 100, (-6.511833, 1.547730)),
        ("classic-adam", 0, 100, (5.058918, -0.240100)),
    ],
)
def test_the_bowl(name, place, steps, end):
    run = ran(name).runs[place]
    assert (run.steps, run.position) == (steps, approx(end, abs=1e-5))


def test_logistic_regression():
    run = ran("classic-logistic").runs[0]
    assert (run.loss, run.metrics.accuracy) == (approx(0.04092, abs=2e-5), approx(0.9835, abs=5e-4))


def test_the_logistic_optimum_in_the_data_s_own_units():
    exact = gdsim.load("classic-logistic").with_problem(batch_size=0)
    run = gdsim.run(exact.replace(epochs=15, optimizers=[gdsim.Newton()])).runs[0]
    assert (run.loss, run.metrics.accuracy) == (approx(0.040915, abs=1e-6), approx(0.9833, abs=1e-4))
    assert np.abs([*run.to_data()["weights"].values()]) == approx([0.5823, 2.1549, 11.685], abs=1e-3)


def test_the_logistic_race():
    for run in ran("classic-logistic-race").runs:
        assert run.metrics.accuracy == approx(0.9835, abs=1e-3)
        assert run.loss == approx({"sgd": 0.0434, "adagrad": 0.0457}.get(run.kind, 0.0415), abs=7e-4)


def test_the_network_without_biases_over_ten_seeds():
    assert mean_test_accuracies("classic-moons") == approx([0.86, 0.88, 0.88, 0.87], abs=0.02)
    assert mean_test_accuracies("classic-moons-large-rate")[2:] == approx([0.87, 0.85], abs=0.03)
    sgd, momentum, *adaptive = mean_test_accuracies("classic-moons-small-rate")
    # At this rate much depends on the random start: a mean of ten seeds has a standard error of 0.02 or more.
    assert [sgd, momentum, *adaptive] == approx([0.55, 0.86, 0.49, 0.49], abs=0.04)


def test_biases_are_what_the_network_lacks():
    assert all(run.metrics.test_accuracy > 0.97 for run in ran("classic-moons-biases").runs)
    without = gdsim.run(gdsim.load("classic-moons-biases").with_problem(bias=False))
    assert all(run.metrics.test_accuracy < 0.9 for run in without.runs)


def test_adaptive_rules_leave_the_saddle_first():
    left = {run.kind: np.argmax(run.history["position"][:, 1] > 0.5) for run in ran("saddle").runs}
    plain = [left.pop(kind) for kind in ("sgd", "momentum", "nesterov")]
    assert 0 < min(left.values()) <= max(left.values()) < min(plain)


def test_rules_find_different_minima_of_himmelblau():
    runs = ran("himmelblau").runs
    assert max(run.loss for run in runs) < 1e-3
    assert len({tuple(run.position.round(1)) for run in runs}) > 1


@pytest.mark.parametrize(("name", "minimum"), [("rosenbrock", (1, 1)), ("beale", (3, 0.5))])
def test_momentum_follows_the_valley(name, minimum):
    assert ran(name)["Momentum"].position == approx(minimum, abs=0.05)


def test_line_searches_pay_in_evaluations():
    data = ran("line-searches")["Line search"].to_data()
    assert data["gradient_evaluations"] + data["function_evaluations"] > 3 * data["steps"]
    assert ran("line-searches")["Newton"].position == approx([1, 1])


def test_a_falling_rate_quiets_the_noise():
    constant, *falling = (run.history["loss"][-40:].mean() + 20.75 for run in ran("schedules").runs)
    assert max(falling) < constant / 10


def test_the_branch_settles():
    assert [run.status for run in ran("branch").runs] == ["oscillating", "converged"]


@pytest.mark.parametrize(("name", "accuracy"), [("moons", 0.99), ("digits", 0.96)])
def test_networks_learn(name, accuracy):
    assert min(run.metrics.test_accuracy for run in ran(name).runs) > accuracy


def test_plain_descent_lags_on_the_spirals():
    sgd, *others = (run.metrics.test_accuracy for run in ran("spirals").runs)
    assert sgd < 0.9 < 0.98 < min(others)


def test_the_line_is_found():
    for run in ran("line-fit").runs:
        assert run.position == approx([2, 1], abs=0.25)
