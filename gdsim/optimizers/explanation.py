"""The inspector's lines for a step: the rule's own, and those of the schedule, clipping and decay."""

import re

import numpy as np

from gdsim.optimizers.base import Optimizer
from gdsim.optimizers.decay import adds_decay
from gdsim.optimizers.lines import GRADIENT, GRADIENT_AHEAD, Line, Terms
from gdsim.optimizers.plugins import describe_failure
from gdsim.optimizers.schedules import schedule_lines

_POINTS = {GRADIENT.latex: "w_{t-1}", GRADIENT_AHEAD.latex: r"\tilde{w}_t"}
_CLIP = Line(
    "clip",
    r"\kappa_t = \min(1, C / (\|\tilde{g}_t\| + 10^{-6}))",
    "Find the factor that shortens the gradient to C, if it is longer.",
)
_KNOWN = {
    line.term: line
    for line in (
        Line("raw", r"\tilde{g}_t", "The gradient before clipping and weight decay.", "gradient"),
        _CLIP,
        Line("g", "g_t", "The gradient that the rule uses.", "gradient"),
        Line("carry", "c_t", "The part of the step that comes from momentum.", "move"),
        Line("ahead", r"\tilde{w}_t", "The point that the rule looks ahead to.", "point"),
        Line("rate", "r_t", "The learning rate of each coordinate.", "scale"),
        Line("delta", r"\Delta w_t", "The step, which is added to the position.", "move"),
    )
}


def explain(optimizer: Optimizer, terms: Terms) -> tuple[Line, ...]:
    """A line for each term of a step, in the order of computing. On a branch, pass `at_step(t)`.

    Before the first step, `terms` is empty, and the lines are those of step 1.
    """
    lines = []
    for line in _own_lines(optimizer):
        if line.term in terms or not terms:
            lines += _altered_gradient(optimizer, line)
    if optimizer.schedule != "constant" and ("lr" in terms or not terms):
        lines = [line._replace(latex=re.sub(r"\\eta(?![_a-z])", r"{\\eta_t}", line.latex)) for line in lines]
        lines[:0] = schedule_lines(optimizer.schedule, terms)

    place = 0
    for name, value in terms.items():
        named = [line.term for line in lines]
        if name in named:
            place = max(place, named.index(name) + 1)
        elif name not in optimizer.unshown and _printable(value, np.shape(terms["delta"])):
            lines.insert(place, _KNOWN.get(name) or _plain(name))
            place += 1
    return tuple(lines)


def _own_lines(optimizer: Optimizer) -> list[Line]:
    try:
        return [Line(*line) for line in optimizer.lines()]
    except (Exception, SystemExit) as error:  # A plugin's method may raise anything.
        return [_KNOWN["delta"]._replace(sentence=f"lines() failed: {describe_failure(error)}")]


def _altered_gradient(optimizer: Optimizer, line: Line) -> list[Line]:
    if line.latex not in _POINTS or not (optimizer.clip or adds_decay(optimizer)):
        return [line]
    lines = [line._replace(term="raw", latex=line.latex.replace("g_t", r"\tilde{g}_t"))]
    latex, actions = r"\tilde{g}_t", []
    if optimizer.clip:
        lines.append(_CLIP)
        latex = rf"\kappa_t {latex}"
        actions.append("clip the gradient")
    if adds_decay(optimizer):
        latex += rf" + \lambda {_POINTS[line.latex]}"
        actions.append("add weight decay, a slope that leads to zero")
    return [*lines, Line("g", f"g_t = {latex}", f"{' and '.join(actions).capitalize()}.", "gradient")]


def _printable(value: object, shape: tuple[int, ...]) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.shape in ((), shape) and value.dtype.kind in "biuf"
    return isinstance(value, int | float)


def _plain(name: str) -> Line:
    letters = re.sub(r"[^A-Za-z0-9]+", " ", str(name)).strip()[:24] or "term"
    return Line(name, rf"\text{{{letters}}}", f"The term '{name}' of the rule.")
