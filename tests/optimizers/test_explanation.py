"""The inspector's lines: complete, short, and exactly what was computed."""

import re
from functools import reduce

import numpy as np
import pytest
from scipy.optimize import brentq

from gdsim.optimizers import LBFGS, SGD, Adam, LineSearch, Nesterov, Newton, Rprop, Sophia, explain
from tests.optimizers.objectives import VARIANTS, Valley, descend, name_of

VALLEY = Valley()
STEP, STEPS = 6, 11
EXTRAS = {"clip": 0.5, "weight_decay": 0.1, "schedule": "exponential", "lr_every": 4}
OPTIMIZERS = [
    *VARIANTS,
    *(optimizer.replace(**EXTRAS) for optimizer in VARIANTS),
    *(
        optimizer.replace(**{name: EXTRAS[name]})
        for optimizer in VARIANTS
        for name in ("clip", "weight_decay")
    ),
    *(SGD(schedule=name, lr_every=2) for name in ("step", "cosine", "warmup-cosine", "one-cycle")),
    SGD(schedule="warmup-cosine", warmup=0.8),
    SGD(schedule="one-cycle", peak=0.8),
]
# Lines that name a procedure or a choice, which the small reader below cannot follow.
NOT_ARITHMETIC = r"\\text|argmin|Wolfe|BFGS|\\nabla\^2|2\^j|p\^n|\[(?!t > 1)|w_0|\\max \\alpha"
FUNCTIONS = {
    r"\nabla f": VALLEY.gradient,
    r"\frac": np.divide,
    r"\sqrt": np.sqrt,
    r"\max": lambda *values: reduce(np.maximum, values),
    r"\min": np.minimum,
    r"\mathrm{sign}": np.sign,
    r"\mathrm{clip}": np.clip,
    r"\cos": np.cos,
    r"\sin^2": lambda x: np.sin(x) ** 2,
    r"\floor": np.floor,
    r"\abs": np.abs,
    r"\norm": np.linalg.norm,
    r"\sum": np.sum,
}
RESPELT = [
    (r"\\\|(.*?)\\\|_1", r"\\sum(\\abs(\1))"),
    (r"\\\|(.*?)\\\|", r"\\norm(\1)"),
    (r"\|(.*?)\|", r"\\abs(\1)"),
    (r"\\lfloor(.*)\\rfloor", r"\\floor(\1)"),
    (r"(\\cos|\\sin\^2) (.*)\)(?= / 2$|$)", r"\1(\2))"),
    (r"\\,|\[t > 1\]", " "),
]


def work_out(latex, values):
    """What a student gets from the right-hand side of a line, given the value of each symbol."""
    for pattern, spelling in RESPELT:
        latex = re.sub(pattern, spelling, latex)
    known = values | FUNCTIONS
    symbols = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    signs = {"{": "(", "}": ")", "}{": ",", "^": "**", r"\cdot": "@"}
    code, after_operand = "", False
    for token in re.findall(rf"{symbols}|[\d.]+|\\cdot|\}}\{{|\S", latex):
        text = f"known[{token!r}]" if token in known else signs.get(token, token)
        operand = token in values or token[0].isdigit()
        code += "*" * (after_operand and (operand or token in FUNCTIONS or text == "(")) + text
        after_operand = operand or text == ")"
    return eval(code, {"known": known})


def sixth_step(optimizer):
    stepper = optimizer.start(VALLEY.start, STEPS)
    descend(stepper, VALLEY, STEP - 1)
    return stepper.snapshot(), stepper.step(VALLEY)


@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=name_of)
def test_each_line_gives_its_term_from_those_above_it(optimizer):
    before, terms = sixth_step(optimizer)
    values = {
        control.symbol: getattr(optimizer, control.name) for control in optimizer.controls() if control.symbol
    }
    values |= {"t": STEP, "T": STEPS, r"\pi": np.pi, "w_{t-1}": before.w}
    lines = explain(optimizer, terms)
    assert lines[-1].term == "delta"
    for line in lines:
        if line.term in before.memory:
            values[line.latex.partition(" = ")[0].replace("_t", "_{t-1}")] = before.memory[line.term]
    for line in lines:
        assert np.shape(terms[line.term]) in ((), (2,))
        symbol, formula = re.split(r" = | \\approx ", line.latex, maxsplit=1)
        if not re.search(NOT_ARITHMETIC, formula):
            np.testing.assert_allclose(
                work_out(formula, values), terms[line.term], rtol=1e-9, err_msg=line.latex
            )
        values[symbol] = terms[line.term]


@pytest.mark.filterwarnings("ignore:path is deprecated")  # Raised by importing ziamath.
def test_every_line_is_typeset_within_the_inspector():
    import ziamath

    lines = {line for optimizer in OPTIMIZERS for line in explain(optimizer, sixth_step(optimizer)[1])}
    widths = {latex: ziamath.Latex(latex, size=15).getsize()[0] for latex in {line.latex for line in lines}}
    assert {latex: width for latex, width in widths.items() if not 20 < width <= 300} == {}
    assert all(line.sentence.endswith(".") for line in lines)


@pytest.mark.parametrize(
    ("optimizer", "names"),
    [
        (Adam(), "g m v m_hat v_hat rate delta"),
        (SGD(weight_decay=1), "raw g delta"),
        (Nesterov(clip=1, schedule="one-cycle"), "phase lr carry ahead raw clip g delta"),
    ],
)
def test_the_lines_around_the_rule_come_only_when_on(optimizer, names):
    assert [line.term for line in explain(optimizer, sixth_step(optimizer)[1])] == names.split()


def shown(optimizer, terms, term):
    return next(line for line in explain(optimizer, terms) if line.term == term)


@pytest.mark.parametrize("clip", [0, 0.5])
@pytest.mark.parametrize("decay", [0, 1])
class TestLinesThatAreNotArithmetic:
    def test_newton_shows_the_matrix_that_it_inverts(self, clip, decay):
        optimizer = Newton(clip=clip, weight_decay=decay, curvature="signed", damping=0.1)
        before, terms = sixth_step(optimizer)
        latex = re.fullmatch(r"p_t = -\((.*)\)\^\{-1\} g_t", shown(optimizer, terms, "direction").latex)[1]
        values = {r"\nabla^2 f": VALLEY.hessian(before.w), "I": np.eye(2), r"\lambda": decay, r"\delta": 0.1}
        assert -np.linalg.solve(work_out(latex, values), terms["g"]) == pytest.approx(terms["direction"])

    def test_exact_search_shows_what_it_solves(self, clip, decay):
        optimizer = LineSearch(clip=clip, weight_decay=decay, tolerance=1e-10, lr=0.01)
        terms = optimizer.start(VALLEY.start).step(VALLEY)
        latex, direction = shown(optimizer, terms, "length").latex, terms["direction"]

        def slope(length):
            w = VALLEY.start + length * direction
            g = VALLEY.gradient(w)
            if "argmin" in latex:
                return direction @ (g + (decay * w if r"f_\lambda" in latex else 0))
            return direction @ (g * min(1, clip / (np.linalg.norm(g) + 1e-6)) + decay * w)

        assert brentq(slope, 0, 1.1 * terms["length"]) == pytest.approx(terms["length"])

    def test_backtracking_names_the_loss_that_must_fall(self, clip, decay):
        optimizer = LineSearch(clip=clip, weight_decay=decay, search="backtracking", lr=8)
        before, terms = sixth_step(optimizer)
        penalty = decay / 2 if "λ‖w‖²/2" in shown(optimizer, terms, "length").sentence else 0
        lengths = np.append(0, 8 / 2.0 ** np.arange(50))
        points = before.w[:, None] + lengths * terms["direction"][:, None]
        losses = VALLEY.value(points) + penalty * (points**2).sum(axis=0)
        enough = losses <= losses[0] + 1e-4 * lengths * (terms["g"] @ terms["direction"])
        assert terms["length"] == pytest.approx([*lengths[enough][1:], 0][0], abs=1e-12)

    def test_lbfgs_scales_by_the_newest_pair_that_it_kept(self, clip, decay):
        before, terms = sixth_step(LBFGS(clip=clip, weight_decay=decay, lr=0.02))
        curvature, y = before.memory["delta"] @ terms["y"], terms["y"]
        assert terms["scale"] == pytest.approx(
            curvature / (y @ y) if curvature > 0 else before.memory["scale"]
        )

    def test_sophia_probes_the_loss_alone(self, clip, decay):
        terms = Sophia(clip=clip, weight_decay=decay).start(VALLEY.start).step(VALLEY)
        hessian = VALLEY.hessian(VALLEY.start)
        assert abs(terms["sample"] - np.diag(hessian)) == pytest.approx([abs(hessian[0, 1])] * 2)

    def test_the_lines_before_the_first_step_are_those_of_the_first(self, clip, decay):
        for rule in (Adam, Nesterov, LBFGS, Rprop):
            optimizer = rule(clip=clip, weight_decay=decay, schedule="one-cycle")
            assert explain(optimizer, {}) == explain(optimizer, optimizer.start(VALLEY.start).step(VALLEY))


@pytest.mark.parametrize("schedule", ["step", "exponential", "cosine", "warmup-cosine", "one-cycle"])
def test_rprop_shows_only_the_rate_that_it_uses(schedule):
    optimizer = Rprop(schedule=schedule, lr_every=2).branch(3).replace(lr=1)
    first = optimizer.start(VALLEY.start, STEPS).step(VALLEY)
    assert [*first["stride"], *optimizer.lr_at([1, 2, 9], STEPS)] == [first["lr"]] * 5
    assert explain(optimizer, sixth_step(optimizer)[1]) == Rprop().lines()


def test_a_fault_in_a_rules_own_lines_is_shown_in_their_place():
    class Mute(SGD):
        def lines(self):
            raise ValueError("boom")

    assert [line.sentence for line in explain(Mute(), {})] == ["lines() failed: ValueError: boom"]
