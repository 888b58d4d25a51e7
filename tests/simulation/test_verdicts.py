import json

import numpy as np
import pytest

import gdsim
from gdsim.simulation import Simulation, finish

BOWL = {"name": "bowl", "start": [-7, 2]}
LINE = {"dataset": "line", "model": "linear", "batch_size": 0}


def typed(formula, *start):
    return {"formula": formula, "start": start}


def outcome(problem, optimizer, steps=100):
    return gdsim.run(gdsim.Experiment(steps=steps, problem=problem, optimizers=[optimizer])).runs[0]


@pytest.mark.parametrize(
    ("problem", "optimizer", "status", "words"),
    [
        (BOWL, gdsim.Adam(lr=1.0), "descending", "f fell"),
        (BOWL, gdsim.Newton(), "converged", "At a minimum"),
        (BOWL, gdsim.RMSprop(lr=1.0, rho=0.95), "oscillating", "not shrinking"),
        (BOWL, gdsim.SGD(lr=0.0501), "oscillating", "lr 0.0501 is above 2/40 = 0.05"),
        (BOWL, gdsim.SGD(lr=1e-9), "stalled", "larger learning rate"),
        (BOWL, gdsim.SGD(lr=0.06), "diverged", "lr 0.06 is above 2/40 = 0.05"),
        (BOWL, gdsim.Momentum(lr=1.0), "diverged", "smaller learning rate"),
        (typed("x^2 - y^2", 1, 0), gdsim.SGD(lr=0.3), "stalled", "At a saddle"),
        (typed("x^2 - y^2", 1, 1), gdsim.SGD(lr=0.3), "diverged", "falls without end"),
        (typed("-x^2", 0), gdsim.SGD(), "stalled", "At a maximum"),
        (typed("x^3", 0), gdsim.SGD(), "stalled", "flat"),
        (typed("x^3 + y^2", 0, 0), gdsim.SGD(), "stalled", "flat ledge"),
        (typed("(x + y)^3 + (x - y)^2 + 50", 0, 0), gdsim.SGD(), "stalled", "flat ledge"),
        (typed("x^3 + y^2", 1e-5, 1), gdsim.SGD(lr=0.3), "stalled", "flat ledge"),
        (typed("y^2 - x^4", 0, 1), gdsim.SGD(lr=0.3), "stalled", "flat ledge"),
        (typed("(x - 3y)^2", 2, 1), gdsim.SGD(lr=0.04), "converged", "At a minimum"),
        (typed("(x^2 + y^2 - 1)^2", 0.3, 0.4), gdsim.SGD(lr=0.02), "converged", "At a minimum"),
        (typed("x^4", 0), gdsim.SGD(), "converged", "At a minimum"),
        (typed("abs(x) + abs(y)", 1, 2), gdsim.Rprop(), "converged", "At a minimum"),
        (typed("abs(x - y) + 0.1x", 1, 1), gdsim.SGD(lr=1e-9), "stalled", "Moved only"),
        (typed("(x - 100000)^2", 0), gdsim.SGD(lr=0.3), "converged", "At a minimum"),
        (typed("log(x)", 1), gdsim.SGD(lr=0.3), "diverged", "f is undefined at (-"),
        (
            typed("log(x)", -1),
            gdsim.SGD(),
            "diverged",
            "step 0: f is undefined at (-1). Choose another start",
        ),
        (LINE, gdsim.SGD(lr=0.5), "converged", "changed by only"),
        (LINE, gdsim.SGD(lr=0.005), "descending", "fell by"),
        (LINE, gdsim.SGD(lr=1e-9), "stalled", "larger learning rate"),
        (LINE, gdsim.SGD(lr=2.01), "oscillating", "smaller learning rate"),
        (LINE, gdsim.SGD(lr=10.0), "diverged", "blew up"),
    ],
)
def test_verdict(problem, optimizer, status, words):
    run = outcome(problem, optimizer)
    assert (run.status, words in run.reason) == (status, True), run.reason
    assert (run.steps < 100) == (status == "diverged")
    json.dumps(run.to_data(), allow_nan=False)


def test_crawling_on_raw_features_is_not_convergence():
    problem = {"dataset": "diabetes", "standardize": False}
    run = outcome(problem, gdsim.SGD(lr=1e-6), steps=100)
    data = run.standing.entrant.run.problem.data
    design = np.column_stack([data.train_inputs, np.ones(len(data.train_targets))])
    least = np.linalg.lstsq(design, data.train_targets)[1][0] / len(design) / 2
    assert run.status == "stalled"
    assert f"though {least:.3g} can be reached. Try standardised features" in run.reason
    assert outcome(problem | {"batch_size": 0}, gdsim.Newton()).status == "converged"


def test_a_learning_rate_that_decays_too_soon_is_not_convergence():
    assert outcome(LINE, gdsim.SGD(lr=0.1, schedule="step", lr_every=2)).status == "stalled"


def test_the_jitter_of_a_trained_network_is_not_oscillation():
    assert {run.status for run in gdsim.run("moons").runs} <= {"descending", "converged"}


def test_a_verdict_does_not_depend_on_how_far_the_race_has_gone():
    experiment = gdsim.Experiment(problem=BOWL, optimizers=[gdsim.SGD(lr=0.06), gdsim.Adam(lr=1.0)])
    live, replayed = Simulation(experiment), gdsim.run(experiment).simulation
    for step in range(101):
        now, then = ([s.verdict for s in finish(race.frame(step)).standings] for race in (live, replayed))
        assert now == then


@pytest.mark.parametrize("problem", [BOWL, LINE])
@pytest.mark.parametrize("failure", [ZeroDivisionError, SystemExit])
def test_an_error_in_a_rule_stops_only_its_own_run(problem, failure):
    class Brittle(gdsim.Optimizer):
        kind = "brittle"

        def rule(self, w, grad, last, t):
            if t == 5:
                raise failure("gave up")
            return {"delta": -self.lr * grad(w)}

    result = gdsim.run(gdsim.Experiment(problem=problem, optimizers=[Brittle(), gdsim.SGD()]))
    broken, sound = result.runs
    assert (broken.steps, sound.steps) == (4, 100)
    assert broken.reason == f"Stopped before step 5: {failure.__name__}: gave up"
    assert np.array_equal(broken.position, sound.history["position"][4])


@pytest.mark.parametrize("too_much", [{"hidden": [100]}, {"hidden": [39], "size": 50_000, "batch_size": 0}])
def test_a_rule_that_cannot_run_says_why(too_much):
    run = outcome({"dataset": "xor"} | too_much, gdsim.Newton())
    assert run.steps == 0
    assert "try L-BFGS" in run.reason
