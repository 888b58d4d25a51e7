import json
from itertools import groupby

import numpy as np
import pytest

import gdsim
from gdsim import SGD, Adam, Newton
from gdsim.experiment import examples
from gdsim.simulation import Simulation, finish
from gdsim.simulation.verdicts import judge

BOWL = {"name": "bowl", "start": [-7, 2]}
LINE = {"dataset": "line", "model": "linear", "batch_size": 0}


def typed(formula, *start):
    return {"formula": formula, "start": start}


def outcome(problem, optimizer, steps=100):
    return gdsim.run(gdsim.Experiment(steps=steps, problem=problem, optimizers=[optimizer])).runs[0]


SEPARABLE = {"table": "x,c\n-3,a\n-2,a\n-1,a\n1,b\n2,b\n3,b\n", "test_fraction": 0}
DEEP = {"dataset": "circles", "size": 500, "hidden": [8, 8, 8], "activation": "tanh", "batch_size": 10}


@pytest.mark.parametrize(
    ("problem", "optimizer", "steps", "status", "words"),
    [
        (BOWL, Adam(lr=1.0), 100, "descending", "f fell"),
        (BOWL, Newton(), 100, "converged", "At rest at a minimum"),
        (BOWL, gdsim.RMSprop(lr=1.0, rho=0.95), 100, "oscillating", "Swings"),
        (BOWL, SGD(lr=0.05), 300, "oscillating", "at the stability limit, 2/40 = 0.05"),
        (BOWL, SGD(lr=0.0501), 100, "diverging", "lr 0.0501 is above 2/40 = 0.05"),
        (BOWL, SGD(lr=1e-9), 100, "stalled", "reaches -20.7"),
        (BOWL, SGD(lr=0.06), 100, "diverged", "lr 0.06 is above 2/40 = 0.05"),
        (BOWL, gdsim.Momentum(lr=1.0), 100, "diverged", "f rose to"),
        (BOWL | {"noise": 2.0}, SGD(lr=0.02), 1000, "oscillating", "noise floor"),
        (typed("0.1x^2 + 2y^2", -5, -2), SGD(lr=0.6), 20, "diverging", "above 2/4 = 0.5"),
        (typed("x^2", 1e-6), SGD(lr=1.01), 100, "diverging", "above 2/2 = 1"),
        (typed("(relu(x)-1)^2 + y^2", -2, 1), SGD(lr=0.1), 200, "stalled", "about 0. It is on a plateau"),
        (typed("max(0, 1-x)", -2), SGD(lr=0.1), 200, "converged", "f is 0,"),
        (typed("x^2 - y^8", 1, 0), SGD(lr=0.1), 200, "stalled", "at a saddle"),
        (typed("(x+y)^2 - (x-y)^8", 1, 1), SGD(lr=0.1), 200, "stalled", "at a saddle"),
        (typed("(y-x^2)(y-2x^2)", 0, 0), SGD(), 50, "stalled", "at a saddle"),
        (typed("log(x^2+y^2)", 1, 1), gdsim.LineSearch(), 100, "diverged", "no minimum"),
        (typed("-exp(-1000(x^2+y^2))", 1.37, 2), SGD(), 100, "stalled", "plateau"),
        (typed("(x-1e6)^2 + y^2", 1000003, 4), SGD(lr=1e-4), 100, "descending", "from 24.5 to 24"),
        (typed("(x-3)^2 + y^2", 0, 1), SGD(lr=0.1, weight_decay=0.1), 1000, "converged", "decay balances"),
        (typed("x^2 - y^2", 1, 0), SGD(lr=0.3), 100, "stalled", "at a saddle"),
        (typed("x^2 - y^2", 1, 1), SGD(lr=0.3), 100, "diverged", "no minimum in sight"),
        (typed("x^2 - y^2", 1, 1), SGD(lr=0.03), 100, "diverging", "falls ever faster"),
        (typed("-x^2", 0), SGD(), 100, "stalled", "f is 0, but a search from here keeps going down"),
        (typed("x^3", 0), SGD(), 100, "stalled", "level point"),
        (typed("(x + y)^3 + (x - y)^2 + 50", 0, 0), SGD(), 100, "stalled", "at a saddle"),
        (typed("x^3 + y^2", 1e-5, 1), SGD(lr=0.3), 100, "stalled", "at a saddle"),
        (typed("(x - 3y)^2", 2, 1), SGD(lr=0.04), 100, "converged", "at a minimum"),
        (typed("(x^2 + y^2 - 1)^2", 0.3, 0.4), SGD(lr=0.02), 100, "converged", "at a minimum"),
        (typed("x^2 y^2", 1, 2), SGD(lr=0.05), 500, "converged", "at a minimum"),
        (typed("tanh(x)", 0), gdsim.Rprop(), 300, "stalled", "levels off at -1, with no minimum"),
        (typed("exp(-x^2)", 1), gdsim.Rprop(), 300, "stalled", "no minimum"),
        (typed("sigmoid(x) + y^2", 0, 1), Newton(), 300, "stalled", "no minimum"),
        (typed("1/(1 + exp(-x))", 0), gdsim.Rprop(), 300, "stalled", "no minimum"),
        (typed("x^3", 1), Newton(), 100, "stalled", "level point"),
        (typed("x^2 + y^2(y^2 - 1)", 1e4, 0), SGD(lr=0.1), 300, "stalled", "at a saddle"),
        (typed("x^2 + cos(y)", 1e5, 0), SGD(lr=0.1), 300, "stalled", "at a saddle"),
        (typed("(x + 2y)^2 + cos(2x - y)", 1e7, 2e7), SGD(lr=0.1), 3, "stalled", "at a saddle"),
        (typed("x^2 + sin(5y)", 1e5, 0.1), gdsim.LineSearch(), 1, "descending", "f fell"),
        (typed("1e6x^2 + (y - 1)^2", 1000, 0.95), SGD(lr=4e-7), 200, "stalled", "reaches about 0."),
        (typed("x^2 + (y - 1)^2", 1e9, 0), SGD(lr=0.3), 100, "converged", "at a minimum"),
        (typed("x^4", 0), SGD(), 100, "converged", "at a minimum"),
        (typed("abs(x) + abs(y)", 1, 2), gdsim.Rprop(), 100, "converged", "at a minimum"),
        (typed("abs(x) + abs(y)", 1, 2), SGD(lr=0.13), 100, "oscillating", "kink"),
        (typed("(x - 100000)^2", 0), SGD(lr=0.3), 100, "converged", "at a minimum"),
        (typed("log(x)", 1), SGD(lr=0.3), 100, "diverged", "f is undefined at (-"),
        (typed("log(x)", -1), SGD(), 100, "diverged", "step 0: f is undefined at (-1)."),
        (LINE, SGD(lr=0.5), 100, "converged", "at a minimum"),
        (LINE, SGD(lr=0.005), 100, "descending", "the loss fell"),
        (LINE, SGD(lr=1e-9), 100, "stalled", "reaches 0.0388"),
        (LINE, SGD(lr=2.0), 1000, "oscillating", "at the stability limit"),
        (LINE, SGD(lr=5.0), 9, "diverging", "above 2/1 = 2"),
        (LINE, SGD(lr=10.0), 100, "diverged", "the weights grew"),
        (
            {"dataset": "xor", "size": 500, "hidden": [5, 10, 5], "batch_size": 0},
            Adam(lr=1.0),
            500,
            "stalled",
            "of its 20 hidden units are dead",
        ),
        ({"dataset": "circles", "model": "mlp", "activation": "sigmoid"}, Adam(), 300, "stalled", "plateau"),
        ({"dataset": "moons", "hidden": [8], "init": "zeros"}, SGD(lr=0.1), 1000, "stalled", "same weights"),
        (DEEP | {"l2": 0.1}, SGD(lr=0.03), 3000, "stalled", "shrunk every weight"),
        ({"dataset": "circles", "model": "logistic", "batch_size": 0}, Newton(), 50, "converged", "0.69"),
        (SEPARABLE, Newton(), 500, "descending", "separable, so there is no minimum"),
        (
            {"dataset": "diabetes", "l1": 0.1, "batch_size": 0, "test_fraction": 0},
            Newton(),
            500,
            "stalled",
            "reaches 0.337",
        ),
    ],
)
def test_verdict(problem, optimizer, steps, status, words):
    run = outcome(problem, optimizer, steps)
    assert (run.status, words in run.reason) == (status, True), run.reason
    assert (run.steps < steps) == (status == "diverged")
    assert "try" not in run.reason.lower()
    json.dumps(run.to_data(), allow_nan=False)


def test_crawling_on_raw_features_is_not_convergence():
    problem = {"dataset": "diabetes", "standardize": False, "batch_size": 0}
    run = outcome(problem, gdsim.SGD(lr=1e-6, schedule="step", lr_every=2), steps=100)
    data = run.standing.entrant.run.problem.data
    design = np.column_stack([data.train_inputs, np.ones(len(data.train_targets))])
    least = np.linalg.lstsq(design, data.train_targets)[1][0] / len(design) / 2
    assert run.status == "stalled"
    assert f"reaches {least:.3g}." in run.reason
    assert outcome(problem, gdsim.Newton()).status == "converged"


def test_a_learning_rate_that_decays_too_soon_is_not_convergence():
    assert outcome(LINE, gdsim.SGD(lr=0.1, schedule="step", lr_every=2)).status == "stalled"


@pytest.mark.parametrize(("example", "last"), [("bowl", "descending"), ("moons", "oscillating")])
def test_a_verdict_does_not_flicker(example, last):
    adam = next(run for run in gdsim.run(example).runs if run.label == "Adam")
    verdicts = [finish(judge(adam.standing.entrant.run, step)) for step in range(adam.steps + 1)]
    changes = [status for status, _ in groupby(verdict.status for verdict in verdicts)]
    assert changes == list(dict.fromkeys(["descending", last]))
    assert ("noise floor" in adam.reason) == (example == "moons")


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
    assert "second derivatives at every step, which is too much" in run.reason


@pytest.mark.parametrize(
    "name", [name for name in examples() if "formula" in gdsim.load(name).problem.offers]
)
def test_a_run_of_an_example_that_is_called_diverging_does_diverge(name):
    experiment = gdsim.load(name)
    racing = [optimizer for optimizer in experiment.optimizers if optimizer.enabled]
    for run, optimizer in zip(gdsim.run(experiment).runs, racing, strict=True):
        if run.status == "diverging":
            assert outcome(experiment.problem, optimizer, 20_000).status == "diverged", run.reason
