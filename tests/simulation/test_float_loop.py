import numpy as np
import pytest

import gdsim
from gdsim.optimizers.registry import BUILT_IN
from gdsim.simulation import Simulation, finish

PROBLEMS = [
    {"name": "rosenbrock"},
    {"name": "ackley", "noise": 0.5},
    {"name": "crease"},
    {"name": "quadratic"},
    {"name": "double-well", "noise": 1.0},
    {"formula": "log(x) + y^2", "start": [0.7, 1]},
]


@pytest.mark.parametrize("problem", PROBLEMS, ids=str)
@pytest.mark.parametrize(
    "settings", [{"lr": 1e-3}, {"lr": 0.3, "clip": 50.0, "weight_decay": 0.01}, {"lr": 9.0}]
)
def test_the_float_loop_records_the_bits_that_stepping_does(problem, settings, monkeypatch):
    slow = ("newton", "line-search", "conjugate-gradient", "lbfgs", "muon", "sophia")
    optimizers = [rule(**settings) for kind, rule in BUILT_IN.items() if kind not in slow]
    experiment = gdsim.Experiment(problem=problem, optimizers=optimizers, steps=300)
    looping, stepping = Simulation(experiment), Simulation(experiment)
    looping.advance(300)
    assert all(run._float_loop for run in looping.runs)
    monkeypatch.setattr("gdsim.engine.float_loop.WORTHWHILE_STEPS", np.inf)
    stepping.advance(300)
    for fast, plain in zip(looping.runs, stepping.runs, strict=True):
        assert (fast.done, fast.ending) == (plain.done, plain.ending), plain.optimizer.kind
        for record in ("path", "losses", "evaluations"):
            np.testing.assert_array_equal(*(getattr(run, record)[: run.done + 1] for run in (fast, plain)))
        np.testing.assert_equal(finish(fast.moment(200)).terms, finish(plain.moment(200)).terms)
