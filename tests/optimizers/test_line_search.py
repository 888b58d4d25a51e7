"""The searching rules on generated problems with known minima. GDSIM_SEARCHES sets how many."""

import os

import numpy as np
import pytest
from scipy import optimize

import gdsim
from gdsim.optimizers import LBFGS, ConjugateGradient, LineSearch

COUNT = int(os.environ.get("GDSIM_SEARCHES", "16"))
# Each has its only minimum, 0, at the origin. The last two are undefined for u < -1.
SHAPES = [
    (lambda u: u * u, lambda u: 2 * u),
    (lambda u: u**4 + u * u, lambda u: 4 * u**3 + 2 * u),
    (lambda u: np.cosh(4 * u) - 1, lambda u: 4 * np.sinh(4 * u)),
    (lambda u: np.exp(3 * u) - 3 * u - 1, lambda u: 3 * np.exp(3 * u) - 3),
    (lambda u: np.hypot(u, 0.3) - 0.3, lambda u: u / np.hypot(u, 0.3)),
    (lambda u: np.log1p(u * u), lambda u: 2 * u / (1 + u * u)),
    (lambda u: u - np.log1p(u), lambda u: u / (1 + u)),
    (lambda u: (1 + u) * np.log1p(u) - u, np.log1p),
]


class Generated:
    """A shape that is turned, stretched, scaled and shifted. It takes populations too."""

    shapes, noisy = ((2,),), False

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        self.shape, self.slope = SHAPES[seed % len(SHAPES)]
        self.height, width = 10 ** (random.uniform(-9, 9, 2) * (random.random(2) < 0.7))
        shifts = 10 ** random.uniform(0, 9, 3) * random.choice([-1, 0, 1], 3)
        self.centre, self.offset = width * shifts[:2], self.height * shifts[2]
        turn = np.linalg.qr(random.normal(size=(2, 2)))[0]
        self.matrix = np.diag([1, random.uniform(1, 3)]) @ turn / width
        self.starts = (np.linalg.solve(self.matrix, random.uniform(-0.9, 3, (2, 4))).T + self.centre).T

    def _inner(self, w):
        return self.matrix @ (w.T - self.centre).T

    def excess(self, w):
        return self.shape(self._inner(w)).sum(axis=0)

    def value(self, w):
        return self.height * self.excess(w) + self.offset

    def gradient(self, w):
        return self.height * self.matrix.T @ self.slope(self._inner(w))


def excess_after(optimizer, problem, start):
    stepper = optimizer.start(start)
    while stepper.t < 300 and not np.all(problem.excess(stepper.w) < 1e-5):
        stepper.step(problem)
    return problem.excess(stepper.w)


@pytest.mark.parametrize(
    "optimizer", [LineSearch(), ConjugateGradient(), LBFGS(), LBFGS(search="exact")], ids=lambda x: x.kind
)
def test_a_search_reaches_the_minimum_at_any_scale_alone_and_in_a_batch(optimizer):
    for seed in range(COUNT):
        problem = Generated(seed)
        assert excess_after(optimizer, problem, problem.starts[:, 0]) < 1e-5, seed
        assert excess_after(optimizer, problem, problem.starts).max() < 1e-5, seed


@pytest.mark.parametrize("rule", [LineSearch, LBFGS])
def test_backtracking_comes_down_from_any_first_try(rule):
    for seed in range(3 * COUNT):
        problem = Generated(seed)
        # It cannot lengthen a step, so it needs a shape that curves everywhere and a long first try.
        if seed % len(SHAPES) < 3 and problem.height * np.linalg.norm(problem.matrix, -2) ** 2 > 1:
            assert excess_after(rule(search="backtracking"), problem, problem.starts[:, 0]) < 1e-2, seed


def test_the_default_search_of_lbfgs_meets_the_strong_wolfe_conditions():
    stepper, lengths = LBFGS().start([-1.2, 1]), []
    for _ in range(30):
        w = stepper.w
        terms = stepper.step(optimize.rosen_der, value=optimize.rosen)
        slope = terms["g"] @ terms["delta"]
        assert optimize.rosen(stepper.w) <= optimize.rosen(w) + 1e-4 * slope
        assert abs(optimize.rosen_der(stepper.w) @ terms["delta"]) <= -0.9 * slope
        lengths.append(terms["length"])
    assert np.median(lengths) == 1


@pytest.mark.parametrize("rule", [LineSearch, ConjugateGradient, LBFGS])
def test_boyd_and_vandenberghes_exponentials(rule):
    problem = {"formula": "exp(x+3y-0.1) + exp(x-3y-0.1) + exp(-x-0.1)", "start": [-1, 1]}
    experiment = gdsim.Experiment(problem=problem, steps=25, optimizers=[rule()])
    assert gdsim.run(experiment).runs[0].loss == pytest.approx(2 * 2**0.5 * np.exp(-0.1), abs=1e-6)
    surface = experiment.problem.build(0)
    first = rule(search="exact").start(surface.start).step(surface)
    assert first["length"] == pytest.approx(0.0449, abs=1e-4)


def test_lbfgs_fits_unscaled_features_as_scipy_does(tmp_path):
    random = np.random.default_rng(0)
    scores = random.uniform(30, 100, (100, 2))
    passed = scores.sum(axis=1) + random.normal(0, 10, 100) > 125
    file = tmp_path / "exams.csv"
    np.savetxt(file, np.column_stack([scores, passed]), "%.6g", ",", header="a,b,passed", comments="")
    problem = {"file": str(file), "standardize": False, "batch_size": 0, "test_fraction": 0}
    experiment = gdsim.Experiment(problem=problem, steps=60, optimizers=[LBFGS()])

    def loss(w):
        return np.logaddexp(0, (1 - 2 * passed) * (scores @ w[:2] + w[2])).mean()

    expected = optimize.minimize(loss, np.zeros(3), jac="3-point").fun
    assert gdsim.run(experiment).runs[0].loss == pytest.approx(expected, abs=1e-5)


def test_lbfgs_does_not_blow_up_on_minibatches():
    problem = {"dataset": "moons", "hidden": [12]}
    result = gdsim.run(gdsim.Experiment(problem=problem, steps=800, optimizers=[LBFGS()])).runs[0]
    assert result.loss < 0.1
