"""The rules against other people's implementations, and against the classic experiments."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import linalg, optimize
from scipy.sparse.linalg import cg

from gdsim.optimizers import (
    LBFGS,
    AdaDelta,
    ConjugateGradient,
    LineSearch,
    Momentum,
    Nesterov,
    Newton,
    RMSprop,
    parse_optimizer,
)
from gdsim.optimizers.registry import BUILT_IN
from tests.optimizers.objectives import OBJECTIVES, VARIANTS, Valley, WholeNetwork, descend, name_of

HERE = Path(__file__).parent
CASES = json.loads((HERE / "reference.json").read_text())
CHECKED_HERE = {
    "nesterov": "closed form",
    "line-search": "scipy",
    "conjugate-gradient": "scipy",
    "newton": "scipy",
}


def bowl(w):
    return np.array([w[0] - 5, 40 * w[1] + 10])


def path_on(gradient, optimizer, start=(-7, 2), steps=100, **extras):
    stepper = optimizer.start(start, steps)
    return np.array([(stepper.step(gradient, **extras), stepper.w)[1] for _ in range(steps)])


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['settings']['kind']}-{case['objective']}")
def test_200_steps_agree_with_the_reference(case):
    objective = OBJECTIVES[case["objective"]]
    path = descend(parse_optimizer(case["settings"]).start(objective.start, 200), objective, 200)
    for step, expected in case["after"].items():
        np.testing.assert_allclose(path[int(step) - 1], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("objective", [Valley(), WholeNetwork()])
def test_the_objectives_have_the_gradients_that_they_claim(objective):
    assert optimize.check_grad(objective.value, objective.gradient, objective.start) < 1e-5


@pytest.mark.parametrize(
    ("settings", "steps", "end"),
    [
        ({"kind": "sgd", "lr": 0.04}, 50, (3.441370, -0.25)),
        ({"kind": "momentum", "lr": 0.04}, 100, (4.959649, -0.263000)),
        ({"kind": "momentum", "lr": 0.004}, 100, (5.099251, -0.261260)),
        ({"kind": "nesterov", "lr": 0.004}, 100, (5.074655, -0.250002)),
        ({"kind": "nesterov", "lr": 0.004, "form": "difference"}, 100, (5.074655, -0.250002)),
        ({"kind": "adagrad", "lr": 2}, 100, (4.997241, -0.25)),
        ({"kind": "rmsprop", "lr": 1, "rho": 0.95}, 100, (5.0, 0.405912)),
        ({"kind": "adadelta", "rho": 0.95}, 100, (-6.511833, 1.547730)),
        ({"kind": "adam", "lr": 1}, 100, (5.058918, -0.240100)),
    ],
)
def test_the_classic_bowl(settings, steps, end):
    assert path_on(bowl, parse_optimizer(settings), steps=steps)[-1] == pytest.approx(end, abs=1e-5)


@pytest.mark.parametrize("objective", [Valley(), WholeNetwork()])
def test_nesterov_looks_ahead_to_pytorchs_variable(objective):
    stepper = Nesterov().start(objective.start)
    ahead = [stepper.step(objective)["ahead"] for _ in range(201)]
    shifted = descend(Nesterov(form="shifted").start(objective.start), objective, 200)
    np.testing.assert_allclose(ahead[1:], shifted, rtol=0, atol=1e-9)


def test_the_difference_form_is_lookahead_on_quadratics_only():
    valley = Valley()
    paths = [
        path_on(valley.gradient, Nesterov(form=form), valley.start) for form in ("lookahead", "difference")
    ]
    assert np.abs(paths[0] - paths[1]).max() > 1e-3


def test_adadelta_is_not_rmsprop():
    first = [path_on(bowl, rule(lr=1, rho=0.95, eps=1e-6))[0] - (-7, 2) for rule in (AdaDelta, RMSprop)]
    assert first[0] == pytest.approx(first[1] * 1e-3, rel=1e-5)


def test_a_gradient_buffer_that_is_overwritten_does_not_make_nesterov_momentum():
    buffer = np.zeros(2)

    def refill(w):
        buffer[:] = bowl(w)
        return buffer

    path = path_on(refill, Nesterov(lr=0.004, form="difference"))
    assert np.array_equal(path, path_on(bowl, Nesterov(lr=0.004, form="difference")))
    assert np.abs(path - path_on(bowl, Momentum(lr=0.004))).max() > 0.1


@pytest.mark.parametrize("optimizer", VARIANTS, ids=name_of)
def test_a_zero_gradient_gives_no_nan(optimizer):
    flat = {"value": lambda w: 0.0, "hessian": lambda w: np.zeros((2, 2))}
    still = optimizer.replace(weight_decay=0, clip=1)
    np.testing.assert_allclose(path_on(np.zeros_like, still, steps=12, **flat)[-1], (-7, 2), rtol=1e-14)


@pytest.mark.parametrize("objective", [Valley(), WholeNetwork()])
def test_the_exact_search_stops_where_scipy_finds_the_bottom(objective):
    stepper = LineSearch(lr=0.01, tolerance=1e-12).start(objective.start)
    for _ in range(20):
        w = stepper.w
        terms = stepper.step(objective)
        g, length = terms["g"], terms["length"]

        def slope(x, w=w, g=g):
            return objective.gradient(w - x * g) @ g

        assert length == pytest.approx(optimize.brentq(slope, 0, 1.2 * length, xtol=1e-14), rel=1e-9)


@pytest.mark.parametrize(
    "optimizer", [ConjugateGradient(), ConjugateGradient(formula="fletcher-reeves"), LBFGS(search="exact")]
)
def test_on_a_quadratic_the_iterates_are_scipys_conjugate_gradients(optimizer):
    root = np.random.default_rng(0).normal(size=(6, 6))
    matrix, target, expected = root @ root.T + np.eye(6), np.arange(6.0), []
    cg(matrix, target, rtol=1e-14, maxiter=6, callback=lambda x: expected.append(x.copy()))
    path = path_on(
        lambda w: matrix @ w - target,
        optimizer.replace(tolerance=1e-12),
        np.zeros(6),
        6,
        value=lambda w: w @ matrix @ w / 2 - target @ w,
    )
    np.testing.assert_allclose(path, expected, rtol=0, atol=1e-9)


def test_conjugate_gradient_follows_scipys_on_a_network():
    network, expected = WholeNetwork(), []
    options = {"c1": 1e-12, "c2": 1e-9, "maxiter": 6}
    optimize.minimize(
        network.value,
        network.start,
        jac=network.gradient,
        method="CG",
        options=options,
        callback=expected.append,
    )
    path = descend(ConjugateGradient(tolerance=1e-12).start(network.start), network, 6)
    np.testing.assert_allclose(path, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("objective", [Valley(), WholeNetwork()])
@pytest.mark.parametrize("curvature", ["signed", "absolute"])
def test_newtons_direction_is_scipys_solution(objective, curvature):
    stepper = Newton(curvature=curvature, damping=0.01, weight_decay=0.1).start(objective.start)
    identity = np.eye(len(objective.start))
    for _ in range(8):
        w = stepper.w
        hessian = objective.hessian(w) + 0.1 * identity
        matrix = hessian if curvature == "signed" else linalg.polar(hessian)[1]
        expected = linalg.solve(matrix + 0.01 * identity, -objective.gradient(w) - 0.1 * w)
        np.testing.assert_allclose(stepper.step(objective)["direction"], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "optimizer",
    [Newton(), ConjugateGradient(), LBFGS(), *(LBFGS(search=x) for x in ("none", "backtracking", "exact"))],
    ids=name_of,
)
def test_curvature_solves_rosenbrock(optimizer):
    path = path_on(
        optimize.rosen_der, optimizer, (-1.2, 1), 700, value=optimize.rosen, hessian=optimize.rosen_hess
    )
    assert path[-1] == pytest.approx((1, 1), abs=1e-6)


def docs_row(rule):
    sources = {case["source"]: case["version"] for case in CASES if case["settings"]["kind"] == rule.kind}
    references = [f"{source} {version}" for source, version in sources.items()]
    references += [CHECKED_HERE[rule.kind]] if rule.kind in CHECKED_HERE else []
    own = [
        c
        for c in rule.controls()
        if c.name == "lr" or c.name not in BUILT_IN["sgd"].model_fields or not c.advanced
    ]
    numbers = ", ".join(f"`{c.name}` {c.default:g}" for c in own if not c.choices)
    choices = "; ".join(
        f"`{c.name}`: " + ", ".join(f"**{x}**" if x == c.default else x for x in c.choices)
        for c in own
        if c.choices
    )
    story = f"{rule.idea} {rule.paper.partition(')')[0]})"
    return f"| `{rule.kind}` | {story} | {numbers} | {choices} | {', '.join(references)} |"


def test_the_table_in_the_docs_is_true():
    page = (HERE.parents[1] / "docs" / "optimizers.md").read_text(encoding="utf-8")
    table = page.partition("## The rules")[2].partition("\n## ")[0]
    assert [row for row in table.splitlines() if row.startswith("| `")][1:] == [
        *map(docs_row, BUILT_IN.values())
    ]
    assert {case["settings"]["kind"] for case in CASES} | set(CHECKED_HERE) == set(BUILT_IN)
