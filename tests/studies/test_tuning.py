import json

import pytest

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.optimizers import SGD, Adam, Momentum, Newton
from gdsim.optimizers.registry import BUILT_IN
from gdsim.problems.training.network import Network
from gdsim.simulation import finish, run
from gdsim.studies import compare, compare_stages, trials, working_optimizer

MOONS = {"dataset": "moons", "size": 400, "hidden": [12]}


def race(problem, steps, *optimizers):
    return Experiment.parse({"steps": steps, "problem": problem, "optimizers": optimizers})


def test_tuning_finds_the_best_rate_for_plain_descent():
    experiment = race({"formula": "x^2 + 4y^2"}, 15, SGD(), Adam(enabled=False), Newton())
    found = compare(experiment, 3, 21)
    assert [row.label for row in found.rows] == [experiment.labels[2], "SGD"]
    row = found.rows[1]
    assert row.tuned["lr"] == pytest.approx(2 / (2 + 8), rel=0.06)
    assert row.low < row.loss < row.high
    assert (row.steps[-1], row.median_curve[-1]) == (15, row.loss)
    assert "21 runs of 15 steps" in found.budget
    assert found.applied_to(experiment).optimizers[:2] == (row.optimizer, experiment.optimizers[1])
    assert json.loads(json.dumps(found.to_data(), allow_nan=False))["rows"][1]["accuracy"] is None


@pytest.mark.parametrize("budget", [3, 8, 15])
def test_every_optimizer_gets_the_same_budget_and_fresh_seeds(monkeypatch, budget):
    seen, attempt = [], trials.attempt
    monkeypatch.setattr(
        trials, "attempt", lambda problem, trial: seen.append(trial) or attempt(problem, trial)
    )
    found = compare(race({"name": "beale"}, 10, SGD(), Adam()), 2, budget)
    for kind in ("sgd", "adam"):
        seeds = [trial.seed for trial in seen if trial.optimizer.kind == kind]
        assert seeds[:budget] == [0] * budget and seeds[-2:] == [1, 2]
        checks = seeds[budget:-2]
        assert len(set(checks)) == 6 and not {None, 0, 1, 2} & set(checks) and len(checks) <= 30
    assert f"{budget} runs of 10 steps" in found.budget and "up to 30 more" in found.budget
    assert "on 6 other seeds" in found.budget


def test_tuning_never_sees_the_test_split(monkeypatch):
    experiment = race(MOONS, 40, SGD(), Adam())
    honest = compare(experiment, 2, 7)
    data = experiment.problem.build(0).data
    monkeypatch.setattr(data, "test_targets", 1 - data.test_targets)
    for before, after in zip(honest.rows, compare(experiment, 2, 7).rows, strict=True):
        assert (before.label, before.tuned, before.loss) == (after.label, after.tuned, after.loss)
        assert after.test_accuracy == pytest.approx(1 - before.test_accuracy)


def test_a_row_holds_the_median_of_single_runs():
    experiment = race(MOONS, 30, Adam())
    found = compare(experiment, 3, 3)
    losses = sorted(run(found.applied_to(experiment).replace(seed=seed)).runs[0].loss for seed in (1, 2, 3))
    assert [found.rows[0].low, found.rows[0].loss, found.rows[0].high] == losses


def test_a_rule_that_cannot_run_comes_last_and_says_why():
    experiment = race(MOONS | {"hidden": [100]}, 5, Newton(), SGD())
    found = compare(experiment, 2, 3)
    assert (found.rows[1].place, found.rows[1].diverged, found.rows[1].tuned) == (0, 2, {})
    assert "Newton's method needs" in found.rows[1].note
    assert found.applied_to(experiment).optimizers[0] == Newton()


@pytest.mark.parametrize("arguments", [{"seeds": 0}, {"seeds": 101}, {"budget": 2}, {"seeds": 1.5}])
def test_bad_requests_are_refused_before_any_work(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        compare_stages("bowl", **arguments)


def first_and_last_loss(experiment, rule):
    problem = experiment.problem.build(0)
    optimizer = finish(working_optimizer(experiment, problem, rule))
    result = run(experiment.replace(optimizers=[optimizer])).runs[0]
    assert result.status != "diverged"
    return result.history["loss"][0], result.loss


@pytest.mark.parametrize("rule", BUILT_IN.values(), ids=BUILT_IN)
@pytest.mark.parametrize(
    ("formula", "floor"),
    [("1e4 (x^2 + 9y^2)", 0), ("(1 - x)^2 + 100(y - x^2)^2", 0), ("(x^2 + y^2) / 1000 - 5", -5)],
)
def test_a_new_optimizer_works_on_a_surface(rule, formula, floor):
    first, last = first_and_last_loss(race({"formula": formula}, 80), rule)
    # RAdam begins as plain descent, which on the steep bowl limits it to a rate too small for later.
    assert last - floor < (0.2 if rule.kind == "radam" else 0.1) * (first - floor)


@pytest.mark.parametrize("rule", BUILT_IN.values(), ids=BUILT_IN)
@pytest.mark.parametrize("problem", [{"dataset": "blobs", "size": 400}, MOONS], ids=["blobs", "moons"])
def test_a_new_optimizer_works_in_training(rule, problem):
    first, last = first_and_last_loss(race(problem, 40), rule)
    assert last < 0.7 * first


def test_a_picked_rate_does_not_collapse_late_in_training():
    experiment = race({"dataset": "digits", "model": "mlp", "hidden": [8, 8, 8]}, 1620)
    optimizer = finish(working_optimizer(experiment, experiment.problem.build(0), Momentum))
    assert run(experiment.replace(optimizers=[optimizer])).runs[0].metrics.accuracy > 0.95


@pytest.mark.parametrize(
    ("problem", "kind"),
    [
        ({"formula": "(1-x)^2 + 100(y-x^2)^2", "start": [-1.2, 1]}, "nadam"),
        ({"formula": "1e7 (x^2 + 30y^2)", "start": [1, 1]}, "radam"),
        ({"name": "rosenbrock", "start": [-2, -1]}, "momentum"),
        ({"name": "beale", "start": [4, 4]}, "sgd"),
    ],
)
def test_a_picked_rate_holds_for_a_long_run_and_from_another_start(problem, kind):
    first, last = first_and_last_loss(race(problem, 2000), BUILT_IN[kind])
    assert last < 0.1 * first


def test_a_picked_rate_suits_a_summed_gradient():
    problem = {"dataset": "line", "size": 30_000, "batch_size": 0, "reduction": "sum"}
    first, last = first_and_last_loss(race(problem, 20), SGD)
    assert last < 0.5 * first


def test_known_rates_are_kept():
    experiment = race({"name": "bowl"}, 100)
    assert finish(working_optimizer(experiment, experiment.problem.build(0), SGD)).lr == 0.04
    typed = experiment.replace(problem={"formula": "x^2 + 3y^2"})
    assert finish(working_optimizer(typed, typed.problem.build(0), Newton)) == Newton()


def test_the_trial_does_not_grow_with_the_data(monkeypatch):
    experiment = race({"dataset": "moons", "size": 100_000, "batch_size": 0, "hidden": [50]}, 10**6)
    rows, gradient = [], Network.gradient

    def counted(network, w, inputs, *rest):
        rows.append(len(inputs))
        return gradient(network, w, inputs, *rest)

    monkeypatch.setattr(Network, "gradient", counted)
    assert 0.01 < finish(working_optimizer(experiment, experiment.problem.build(0), SGD)).lr < 10
    assert 0 < sum(rows) < 4 * 10**6
