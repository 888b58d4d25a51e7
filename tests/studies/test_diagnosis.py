import json

import numpy as np
import pytest

import gdsim
from gdsim.studies.diagnosis import trials
from gdsim.studies.diagnosis.sharpness import sharpness


def race(problem, optimizer, steps):
    return {"steps": steps, "problem": problem, "optimizers": [optimizer]}


def surface(formula, start, optimizer, steps, **more):
    return race({"formula": formula, "start": start, **more}, optimizer, steps)


def training(optimizer, steps, **problem):
    return race(
        {"kind": "training", "size": 200, **problem} if "dataset" in problem else problem, optimizer, steps
    )


def sgd(lr, **more):
    return {"kind": "sgd", "lr": lr, **more}


def adam(lr):
    return {"kind": "adam", "lr": lr}


def diagnosed(data):
    """The finding as JSON. Its fix, merged into the file's keys, must give the stated loss."""
    printed = json.dumps(gdsim.diagnose(gdsim.Experiment.parse(data)).to_data(), allow_nan=False)
    (found,) = json.loads(printed)["runs"]
    if fix := found["fix"]:
        fixed = data | {"problem": data["problem"] | fix["problem"]}
        fixed["optimizers"] = [data["optimizers"][0] | fix["optimizer"]]
        if "steps" in fix:
            fixed |= {"steps": fix["steps"], "epochs": 0}
        assert gdsim.run(gdsim.Experiment.parse(fixed)).runs[0].loss == found["loss_with_fix"]
    else:
        assert found["loss_with_fix"] is None
    return found


def changed(found):
    fix = found["fix"] or {"optimizer": {}, "problem": {}}
    return {*fix["optimizer"], *fix["problem"], *fix.keys() & {"steps"}}


NEWTON = {"kind": "newton"}
AGES = "age,pressure\n" + "\n".join(f"{age},{110 + age / 2 + age * 7 % 5}" for age in range(20, 70))
SIGNS = "x,sign\n-3,a\n-2,a\n-1,a\n1,b\n2,b\n3,b"
# Only the two rows at 0 overlap. In the second table, they are the wrong way round by a hair.
TOUCHING = "x,sign\n-3,a\n-2,a\n0,a\n0,b\n2,b\n3,b"
CROSSING = TOUCHING.replace("0,a", "1e-8,a")
ROSENBROCK, LBFGS = "(1-x)^2 + 100(y-x^2)^2", {"kind": "lbfgs"}
WHOLE = {"batch_size": 0, "test_fraction": 0}
# The experiment, its cause, the keys that the fix changes, a loss that the fix beats, and some evidence.
CASES = [
    (surface("0.1x^2 + 2y^2", [-5, -2], sgd(0.6), 20), "rate-too-large", {"lr"}, 0.3, "2/4 = 0.5"),
    (surface("x^2", [1e-6], sgd(1.01), 100), "rate-too-large", {"lr"}, 1e-20, "2/2 = 1"),
    (surface("x^2 + y^2", [3, 4], sgd(1e6), 100), "rate-too-large", {"lr"}, 1e-9, "at step 1"),
    (surface("x - log(x)", [5], sgd(10), 100), "rate-too-large", {"lr"}, 1.001, "undefined"),
    (surface("(x-1e6)^2 + y^2", [1000003, 4], sgd(1e-4), 100), "rate-too-small", {"lr"}, 0.01, "0.01%"),
    (surface("x^2 + 4y^2", [3, 4], sgd(0.2), 2), "too-few-steps", {"steps"}, 0.1, "from 73"),
    (surface("x^2 + 1000y^2", [5, 1], sgd(9e-4), 300),
     "ill-conditioning", {"kind", "momentum"}, 0.01, "of 1000"),
    (surface("x^2 + y^2", [3, 4], sgd(0.3), 200, noise=2), "noise", {"schedule"}, 0.01, "off by about 2"),
    (surface("x^2 - y^2 + y^4/4", [1, 0], sgd(0.1), 200), "saddle", {"start"}, -0.99, "−1 can be reached"),
    (surface("x^2 - y^8", [1, 0], sgd(0.1), 200), "saddle", set(), None, "keeps going down"),
    (surface("(relu(x)-1)^2 + y^2", [-2, 1], sgd(0.1), 200), "plateau", {"start"}, 1e-9, "to 1,"),
    (surface("abs(x) + abs(y)", [1.03, 2.07], sgd(0.3), 100), "kink", {"schedule"}, 0.001, "1.41"),
    (surface("x + y^2", [1, 1], sgd(0.1), 100), "no-minimum", set(), None, "-9"),
    (surface("log(x)", [-1], sgd(0.1), 10), "undefined", set(), None, "(-1)"),
    (surface("sqrt(1 + x^2)", [2], NEWTON | {"search": "none"}, 20),
     "no-line-search", {"search"}, 1.001, "step 3"),
    (surface("(x-3)^2", [0], sgd(0.1, weight_decay=2), 300), "penalty", {"weight_decay"}, 0.1, "at 2.25"),
    (surface("(x-3)^2 + y^2", [0, 1], sgd(0.1, weight_decay=0.1), 1000), "", set(), None, ""),
    (surface("max(0, 1-x)", [-2], sgd(0.1), 200), "", set(), None, ""),
    (training(adam(1.0), 500, dataset="xor", size=500, hidden=[5, 10, 5], batch_size=0),
     "dead-units", {"lr"}, 0.15, "of 20 hidden units"),
    (training(adam(0.001), 300, dataset="circles", hidden=[20], activation="sigmoid"),
     "plateau", {"lr"}, 0.15, "to 0.69"),
    (training(sgd(0.3), 400, dataset="moons", hidden=[8], init="zeros"),
     "symmetric-weights", None, 0.3, "8 of 8"),
    (training(sgd(0.1), 400, dataset="moons", hidden=[8] * 5, activation="sigmoid"),
     "vanishing-gradients", {"activation"}, 0.15, "in the first layer"),
    (training(sgd(0.1), 800, dataset="circles", hidden=[8, 8], activation="tanh", l2=0.1),
     "penalty", {"l2"}, 0.5, "without the penalty reaches"),
    (training(NEWTON, 20, dataset="circles", model="logistic", batch_size=0),
     "underfitting", {"degree"}, 0.1, "With 3 weights"),
    (training(NEWTON, 20, dataset="sine", size=20, degree=12, model="linear", batch_size=0),
     "overfitting", None, 0.2, "13 weights for 15 rows"),
    (training(sgd(2), 200, dataset="line", batch_size=0), "rate-too-large", {"lr"}, 0.06, "2/1 = 2"),
    (training(sgd(0.001), 1000, table=AGES, target="pressure", standardize=False, test_fraction=0),
     "unscaled-features", {"standardize", "lr"}, 0.05, "R² reaches 0.9"),
    (training(NEWTON, 100, table=SIGNS, test_fraction=0), "no-minimum", set(), None, "separable"),
    (training(NEWTON, 100, dataset="diabetes", l1=0.1, test_fraction=0, batch_size=0),
     "kink", None, 0.341, "6 of 11 weights"),
    # A larger model would lower this training loss, but only by learning the noise.
    (training(adam(0.1), 200, dataset="diabetes", test_fraction=0, batch_size=0), "", set(), None, ""),
    (training(adam(0.03), 400, dataset="moons", hidden=[16]), "", set(), None, ""),
    (surface("1e6x^2 + (y-1)^2", [1000, 0], sgd(4e-7), 200),
     "ill-conditioning", {"kind", "lr"}, 1e-9, "ratio of 1e6"),
    (surface("1e4x^2 + (y-1)^2", [100, 0], sgd(4e-5), 200),
     "ill-conditioning", {"kind", "lr"}, 1e-9, "ratio of 1e4"),
    (surface("1e8x^2 + y^2", [5, 1], {"kind": "momentum", "lr": 4e-9}, 400),
     "ill-conditioning", set(), None, "ratio of"),
    (surface(ROSENBROCK, [-10, 100], sgd(1e-5), 100), "ill-conditioning", {"kind", "lr"}, 1e-9, "8.02e4"),
    (surface(ROSENBROCK, [-100, 100], {"kind": "line-search"}, 100),
     "ill-conditioning", {"kind"}, 1e-9, "about 0 can be reached"),
    (surface("x^2", [1], sgd(0.999), 100), "rate-too-large", {"lr"}, 1e-9, "overshoots"),
    (surface("x^2 + y^2", [3, 1], {"kind": "momentum", "lr": 0.1, "momentum": 0.999}, 100),
     "too-much-momentum", {"momentum"}, 1e-3, "momentum 0.999"),
    (surface("x^2 + 10y^2", [3, 1], sgd(0.01, schedule="step", lr_factor=0.1, lr_every=10), 200),
     "rate-too-small", {"schedule"}, 0.01, "from 0.01 to 1e−21"),
    (surface("x^2", [3], sgd(0.1, clip=0.001), 100), "clipping", {"clip"}, 1e-9, "clipped to 0.001"),
    # Adam divides by the size of the gradient, so clipping is not what holds it back.
    (surface("x^2", [3], adam(0.001) | {"clip": 0.01}, 100), "rate-too-small", {"lr"}, 0.01, ""),
    (surface("cosh(x) + (y-1)^2", [30, 0], adam(1), 300), "rate-too-small", {"lr"}, 1e5, "though 1 can be"),
    (surface("exp(-x) + y^2", [0, 1], NEWTON, 1000), "no-minimum", set(), None, "levels off towards 0,"),
    (surface("x^2 + 100y^2", [3, 1], {"kind": "lion", "lr": 0.01}, 1000),
     "rate-too-large", {"schedule"}, 1e-5, "lucky"),
    (surface("-exp(-x^2 - y^2)", [5, 5], sgd(0.1), 200), "plateau", {"start"}, -0.99, ""),
    (race({"dataset": "wine", "standardize": False, "l2": 0.01, "batch_size": 0}, sgd(0.01), 300),
     "unscaled-features", None, 0.3, "proline"),
    (race({"dataset": "parabola", "hidden": [6], "activation": "sigmoid", "init": "zeros", **WHOLE},
          adam(0.05), 150),
     "symmetric-weights", {"init"}, 0.04, "6 of 6"),
    (race({"dataset": "iris", **WHOLE}, LBFGS, 200), "no-minimum", set(), None, "partly separable"),
    (training(LBFGS, 100, table=TOUCHING, **WHOLE), "no-minimum", set(), None, "partly separable"),
    (training(LBFGS, 100, table=CROSSING, **WHOLE), "", set(), None, ""),
]  # fmt: skip


@pytest.mark.parametrize(
    ("data", "cause", "keys", "below", "evidence"), CASES, ids=[case[1] for case in CASES]
)
def test_the_cause_is_named_and_the_fix_works(data, cause, keys, below, evidence):
    found = diagnosed(data)
    assert found["cause"] == cause, found["reason"]
    assert evidence in found["reason"]
    assert keys is None or changed(found) == keys
    assert found["fix"] is None if below is None else found["loss_with_fix"] < below


def test_the_fix_is_the_nearest_round_rate_that_cures():
    # From 1, x² is (1 - 2 lr)^200 after 100 steps: 0.018 with lr 0.01, and 4e-6 with 0.03.
    found = diagnosed(surface("x^2", [1], sgd(1e-5), 100))
    assert found["fix"] == {"optimizer": {"lr": 0.03}, "problem": {}}
    assert found["loss_with_fix"] == pytest.approx(0.94**200)
    assert (found["sharpness"], found["dead_units"]) == (2, None)


def test_a_longer_run_with_a_schedule_follows_its_own_schedule():
    found = diagnosed(surface("x^2 + 4y^2", [3, 4], sgd(0.24, schedule="cosine"), 2))
    assert changed(found) == {"steps"}


def test_a_run_that_failed_before_it_branched_is_fixed_from_the_start():
    found = diagnosed(surface("x^2", [1], sgd(0.1, earlier=[{"lr": 50.0, "until": 40}]), 100))
    assert found["fix"]["optimizer"] == {"earlier": []}


def test_chosen_first_weights_are_named_in_a_fix_that_drops_them():
    data = training(NEWTON, 20, dataset="circles", model="logistic", batch_size=0, start=[0.1, 0.1, 0.1])
    assert diagnosed(data)["fix"]["problem"] == {"degree": 2, "start": []}


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_sharpness_is_the_top_of_the_full_hessian(activation):
    data = training(
        adam(0.03), 60, dataset="moons", hidden=[6, 5], activation=activation, l2=0.01, reduction="sum"
    )
    experiment = gdsim.Experiment.parse(data)
    w = gdsim.run(experiment).runs[0].position
    gradient = experiment.with_problem(batch_size=0, reduction="mean").problem.build().objective(1).gradient
    hessian = [(gradient(w + step) - gradient(w - step)) / 2e-7 for step in 1e-7 * np.eye(len(w))]
    first, again = gdsim.diagnose(experiment), gdsim.diagnose(experiment)
    assert first.runs[0].sharpness == pytest.approx(np.linalg.eigvalsh(hessian)[-1], rel=1e-5)
    assert first.to_data() == again.to_data()


@pytest.mark.parametrize("values", [np.linspace(-50, 1, 40), -np.arange(1.0, 40), np.zeros(40), np.ones(40)])
def test_sharpness_is_the_largest_eigenvalue_and_not_the_largest_in_size(values):
    class Diagonal:
        def hessian_vector(self, w, v):
            return values * v

    assert sharpness(Diagonal(), np.zeros(len(values))) == pytest.approx(values.max(), abs=1e-5)


@pytest.mark.parametrize("size", [1, 5, 20])
def test_any_kind_of_problem_is_diagnosed(toy, size):
    experiment = toy.with_problem(size=size).replace(optimizers=[gdsim.SGD(lr=1e-5), gdsim.SGD(lr=3.0)])
    slow, wild = gdsim.diagnose(experiment).runs
    assert (slow.cause, wild.cause) == ("rate-too-small", "rate-too-large")
    assert slow.sharpness == pytest.approx(size)
    assert gdsim.run(wild.fix.applied_to(experiment, 1)).runs[1].loss == wild.loss_with_fix < 1e-3


def test_a_users_rule_is_diagnosed_and_its_error_is_reported():
    class Half(gdsim.Optimizer):
        kind = "half"

        def rule(self, w, grad, last, t):
            if self.lr == 7:
                raise ValueError("seven")
            return {"delta": -self.lr * grad(w) / 2}

    rules = [Half(lr=3.0, enabled=False), Half(lr=3.0), Half(lr=7.0)]
    wild, broken = gdsim.diagnose(gdsim.Experiment(problem={"formula": "x^2"}, optimizers=rules)).runs
    assert (wild.place, wild.cause, wild.fix.optimizer) == (1, "rate-too-large", {"lr": 1.0})
    assert (broken.cause, broken.fix) == ("error", None)
    assert "seven" in broken.reason


def test_no_fix_is_offered_beyond_the_limit_on_work(monkeypatch):
    monkeypatch.setattr(trials, "_MOST_WORK", 1)
    found = diagnosed(surface("x^2", [1], sgd(1e-9), 100))
    assert found["fix"] is None
    assert "limit on work" in found["reason"]


def test_an_empty_race_is_refused():
    with pytest.raises(gdsim.InputError, match="nothing to diagnose"):
        gdsim.diagnose(gdsim.load("bowl").replace(optimizers=[]))
