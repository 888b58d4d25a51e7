import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdsim
from gdsim.errors import Cancelled, InputError
from gdsim.experiment import Experiment
from gdsim.optimizers.registry import BUILT_IN
from gdsim.simulation import finish, run
from gdsim.simulation.convergence import segment_ends
from gdsim.studies import DIVERGED, UNSETTLED, Swarm, basin_stages, basins

HIMMELBLAU = [(-3.779310, -3.283186), (-2.805118, 3.131313), (3, 2), (3.584428, -1.848127)]
RATES = {"sgd": 0.014, "momentum": 0.002, "nesterov": 0.002, "qhm": 0.02, "adagrad": 1.0, "adadelta": 30.0}
RATES |= {"rmsprop": 0.05, "lion": 0.06, "muon": 0.1, "radam": 0.01, "schedule-free": 1.0, "sophia": 0.1}


def assert_agrees_with_single_runs(experiment, found, cells):
    sides = np.ptp(np.reshape(experiment.problem.box, (-1, 2)), axis=1)
    for cell in cells:
        single = run(experiment.with_problem(start=found.start_at(*cell))).runs[0]
        label = found.labels[cell]
        assert (label == DIVERGED) == (single.status == "diverged")
        if label >= 0:
            distances = np.abs((single.history["position"] - found.minima[label]) / sides).max(axis=1)
            assert distances[-1] <= 0.06
            assert distances[int(1.3 * found.steps[cell]) + 1 :].max(initial=0) <= 0.061
        elif label == UNSETTLED:
            assert single.status != "converged"


@pytest.mark.parametrize("kind", BUILT_IN)
def test_a_cell_agrees_with_the_single_run(make, kind):
    searches = hasattr(BUILT_IN[kind](), "search")
    lr = RATES.get(kind, 1.0 if searches or kind == "prodigy" else 0.3)
    experiment = make("himmelblau", 25 if searches else 120, kind=kind, lr=lr)
    found = basins(experiment, 6)
    assert (found.labels >= 0).any()
    assert_agrees_with_single_runs(experiment, found, [(0, 0), (1, 4), (3, 2), (4, 1), (5, 5)])


@pytest.mark.parametrize(
    "optimizer",
    [
        {"kind": "adam", "lr": 0.1},
        {"kind": "adam", "lr": 1.0},
        {"kind": "rmsprop", "lr": 0.1},
        {"kind": "momentum", "lr": 0.002},
        {"kind": "sgd", "lr": 0.005},
    ],
)
def test_himmelblau_has_four_basins_even_for_rules_that_jitter(make, optimizer):
    found = basins(make("himmelblau", **optimizer), 48)
    np.testing.assert_allclose(found.minima, HIMMELBLAU, atol=2e-6)
    assert found.unsettled < 0.01
    assert found.shares.min() > 0.1
    assert found.shares.sum() + found.unsettled + found.diverged == pytest.approx(1)


@pytest.mark.parametrize(
    ("formula", "lr", "minima"),
    [
        ("(x - 1)^2 + (y + 2)^2", 0.1, [(1, -2)]),
        ("|x - 1| + 3|y|", 0.04, [(1, 0)]),
        ("|x - y| + 0.3|x + y - 2|", 0.1, [(1, 1)]),
        ("sqrt(x^2 + y^2)", 0.1, [(0, 0)]),
        ("x^2 - y^2", 0.001, []),
        ("x^3 + y^2", 0.02, []),
        ("exp(-x) + y^2", 0.005, []),
        ("3 + 0x y", 0.1, []),
        ("(x^2 - 4)^2", 0.005, [(-2,), (2,)]),
    ],
)
def test_minima_are_found_and_saddles_are_not(make, formula, lr, minima):
    found = basins(make(formula, kind="sgd", lr=lr), 21)
    assert len(found.minima) == len(minima)
    np.testing.assert_allclose(found.minima.ravel(), np.ravel(minima), atol=1e-5)
    assert len(found.labels) == (21 if "y" in formula else 1)


@pytest.mark.parametrize(
    ("formula", "count"), [("(x - y)^2", 1), ("(x^2 + y^2 - 4)^2 / 20", 1), ("(x^2 - 4)^2 / 20 + 0y", 2)]
)
def test_a_valley_of_minima_is_one_minimum(make, formula, count):
    experiment = make(formula, kind="sgd", lr=0.05)
    found = basins(experiment, 32)
    assert (len(found.minima), found.unsettled) == (count, 0)
    assert experiment.problem.build(0).value(found.minima.T).max() < 1e-12


def test_rastrigin_has_all_its_minima_in_the_same_order_coarse_and_sharp(make):
    coarse, *_, sharp = basin_stages(make("rastrigin", 40, kind="sgd", lr=0.002), 64)
    assert sharp.minima.round().tolist() == [[x, y] for x in range(-5, 6) for y in range(-5, 6)]
    assert coarse.progress < sharp.progress == 1
    places = [np.abs(sharp.minima - w).sum(axis=1).argmin() for w in coarse.minima]
    assert places == sorted(places)


def test_a_run_that_is_still_far_away_or_swings_widely_is_unsettled(make):
    assert basins(make("himmelblau", 20, kind="sgd", lr=1e-6), 16).unsettled > 0.97
    assert basins(make("bowl", 300, kind="rmsprop", lr=2.0, rho=0.9), 8).unsettled == 1


@settings(max_examples=15)
@given(st.floats(0.01, 0.45))
def test_steps_follow_the_exact_rate_of_convergence(lr):
    data = {"steps": 300, "problem": {"formula": "x^2"}, "optimizers": [{"kind": "sgd", "lr": lr}]}
    found = basins(Experiment.parse(data), 10)
    starts = np.array([found.start_at(0, column)[0] for column in range(10)])
    exact = np.log(0.15 / abs(starts)) / np.log(1 - 2 * lr)
    np.testing.assert_allclose(found.steps[0], exact + 0.5, atol=0.501)


@given(st.integers(1, 10**7))
def test_legs_cover_any_run(steps):
    ends = segment_ends(steps)
    assert (ends[0], ends[-1]) == (0, steps)
    assert np.diff(ends).min() > 0
    assert len(ends) < 70


def test_stopping_members_at_rest_changes_nothing(make, monkeypatch):
    experiment = make("himmelblau", 400, kind="adam", lr=0.3)
    quick = basins(experiment, 48)
    monkeypatch.setattr("gdsim.simulation.convergence._REST", 0)
    full = basins(experiment, 48)
    np.testing.assert_array_equal(quick.labels, full.labels)
    np.testing.assert_array_equal(quick.steps, full.steps)


def test_a_late_branch_that_blows_up_is_not_missed(make):
    experiment = make("bowl", 900, kind="sgd", lr=0.2, earlier=[{"lr": 0.04, "until": 800}])
    assert basins(experiment, 48).diverged > 0.9


def test_weight_decay_moves_the_minimum(make):
    found = basins(make("(x - 3)^2 + y^2", kind="sgd", lr=0.1, weight_decay=1.0), 8)
    np.testing.assert_allclose(found.minima, [(2, 0)], atol=1e-9)


def test_leaving_the_domain_is_divergence(make):
    experiment = make("x - log(x) + y^2", kind="nesterov", lr=0.3)
    found = basins(experiment, 6)
    assert 0.5 <= found.diverged < 1
    assert_agrees_with_single_runs(experiment, found, np.ndindex(6, 6))


@pytest.mark.parametrize(
    "delta", ["-self.lr * g", "-self.lr * g / np.linalg.norm(g)", "-self.lr * (g if g[0] > 0 else g / 2)"]
)
def test_a_plugin_is_mapped_even_if_it_takes_one_position_only(make, plugin, delta):
    plugin(delta)
    experiment = make("x^2 + y^2", 120, kind="mine", lr=0.1)
    found = basins(experiment, 3, box=(-3, 4, -2, 5))
    assert found.shares.tolist() == [1]
    assert_agrees_with_single_runs(experiment, found, [(0, 0), (2, 1)])


def test_a_failing_plugin_is_named(make, plugin):
    plugin("-self.lr * h")
    with pytest.raises(InputError, match=r"mine\.py, line 7: NameError"):
        basins(make("bowl", kind="mine"), 4)


def test_the_swarm_follows_single_runs_forwards_and_back(make):
    extras = {
        "schedule": "cosine",
        "clip": 30.0,
        "weight_decay": 0.1,
        "earlier": [{"lr": 0.004, "until": 17}],
    }
    experiment = make({"name": "himmelblau", "noise": 2.0}, 80, kind="momentum", lr=0.002, **extras)
    swarm = Swarm(experiment, 0, None, 50)
    paths = [
        run(experiment.with_problem(start=w)).runs[0].history["position"] for w in finish(swarm.at(0)).T[:3]
    ]
    for step in (80, 33, 34, 2, 79):
        np.testing.assert_array_equal(finish(swarm.at(step)).T[:3], [path[step] for path in paths])
    assert np.isnan(finish(Swarm(make("bowl", kind="sgd", lr=1.0), 0, None, 9).at(50))).all()


def test_results_travel(tmp_path):
    found = pickle.loads(pickle.dumps(basins("bowl", 4, box=(0, 8, -1, 1))))
    assert not found.labels.flags.writeable
    assert found.start_at(0, 3) == (7, -0.75)
    data = json.loads(json.dumps(found.to_data(), allow_nan=False))
    assert data["minima"][0]["position"] == pytest.approx([5, -0.25])
    found.save_npz(tmp_path / "map.npz")
    with np.load(tmp_path / "map.npz") as saved:
        np.testing.assert_array_equal(saved["labels"], found.labels)


def test_progress_can_cancel():
    def stop(share):
        raise Cancelled

    with pytest.raises(Cancelled):
        basins("bowl", 2048, progress=stop)


@pytest.mark.parametrize(
    ("problem", "steps", "arguments", "message"),
    [
        ("bowl", 10, {"size": 0}, "size: should be a whole number from 1 to 2,048"),
        ("bowl", 10, {"size": 2049}, "size"),
        ("bowl", 10, {"place": 1}, "place"),
        ("bowl", 10, {"box": (1, 0, 0, 1)}, "xmin"),
        ("bowl", 10**7, {}, "over the limit"),
        ({"dataset": "blobs"}, 10, {}, "only on a surface"),
    ],
)
def test_bad_requests_are_refused_before_any_work(make, problem, steps, arguments, message):
    with pytest.raises(InputError, match=message):
        basin_stages(make(problem, steps, kind="sgd"), **arguments)


@pytest.mark.parametrize(
    ("formula", "minima"),
    [("(relu(x)-1)^2 + y^2", [[1, 0]]), ("x^2 - y^8/1e12", []), ("x^4 + abs(y)^3", [[0, 0]])],
)
def test_only_what_a_verdict_accepts_is_a_minimum(formula, minima):
    problem = {"formula": formula, "start": [-2, 1], "box": [-3, 3, -0.5, 0.5]}
    experiment = gdsim.Experiment(problem=problem, optimizers=[gdsim.Adam(lr=0.05)], steps=600)
    found = gdsim.basins(experiment, size=16).minima
    assert found == pytest.approx(np.reshape(minima, (-1, 2)), abs=0.01)
