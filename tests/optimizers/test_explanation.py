"""The inspector's lines: complete, short, and exactly what was computed."""

import re
from functools import reduce

import numpy as np
import pytest

from gdsim.optimizers import SGD, Adam, Nesterov, explain
from tests.optimizers.objectives import VARIANTS, Valley, descend, name_of

VALLEY = Valley()
STEP, STEPS = 6, 11
EXTRAS = {"clip": 0.5, "weight_decay": 0.1, "schedule": "exponential", "lr_every": 4}
OPTIMIZERS = [
    *VARIANTS,
    *(optimizer.replace(**EXTRAS) for optimizer in VARIANTS),
    *(SGD(schedule=name, lr_every=2) for name in ("step", "cosine", "warmup-cosine", "one-cycle")),
    SGD(schedule="warmup-cosine", warmup=0.8),
    SGD(schedule="one-cycle", peak=0.8),
]
# Lines that name a procedure or a choice, which the small reader below cannot follow.
NOT_ARITHMETIC = r"\\text|argmin|BFGS|\\nabla\^2|2\^j|p\^n|\[|w_\{t-2\}|w_0"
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
    (r"\\,", " "),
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
