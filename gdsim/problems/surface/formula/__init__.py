"""Typed text to a formula with exact derivatives. The text itself is never run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from gdsim.expressions import Node, compile_function, differentiate, in_order, variable
from gdsim.problems.surface.formula.dependence import is_constant
from gdsim.problems.surface.formula.grammar import parse
from gdsim.problems.surface.formula.latex import abridged, name_text
from gdsim.problems.surface.formula.tokens import start_of, tokenize
from gdsim.problems.surface.formula.words import CONSTANTS, FormulaError
from gdsim.settings import Array

__all__ = ["Formula", "FormulaError", "parse_formula"]

MAX_LENGTH = 1000
MAX_OPERATIONS = 300
MAX_PARAMETERS = 24


class Evaluator:
    """Some nodes as a function of a point and the parameters. Each dialect is compiled when first needed."""

    def __init__(self, outputs: Sequence[Node], inputs: Sequence[Node]) -> None:
        self._outputs = outputs
        self._inputs = inputs

    @cached_property
    def _scalar(self) -> Callable[..., Any]:
        return compile_function(self._outputs, self._inputs, "scalar")

    @cached_property
    def _array(self) -> Callable[..., Any]:
        return compile_function(self._outputs, self._inputs, "array")

    def __call__(self, w: Array, parameters: Sequence[float]) -> Any:
        """One item for each node: a tuple of floats for one point, or an array for points shaped (D, ...)."""
        if w.ndim == 1:
            try:
                return self._scalar(*w.tolist(), *parameters)
            except (ArithmeticError, ValueError):
                return tuple(self(w[:, np.newaxis], parameters)[:, 0].tolist())
        with np.errstate(all="ignore"):
            results = self._array(*w, *np.array(parameters))
        stacked = np.empty((len(results), *w.shape[1:]))
        for index, result in enumerate(results):
            stacked[index] = result
        return stacked


@dataclass(frozen=True, eq=False)
class Formula:
    """Its value, gradient and Hessian are nodes in `variable(name)`, for its names and parameters."""

    text: str
    latex: str
    names: tuple[str, ...]
    parameters: tuple[str, ...]
    value: Node
    declared: bool
    """Whether a heading names the variables."""

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_formula, (self.text, frozenset(self.parameters))

    @property
    def dimensions(self) -> int:
        return len(self.names)

    @property
    def labels(self) -> tuple[str, ...]:
        """The variables as they are shown."""
        return tuple(map(name_text, self.names))

    @cached_property
    def warning(self) -> str:
        """A sentence if the formula is valid, but probably not what was meant."""
        if is_constant(self.value, self.names):
            return (
                f"The formula does not depend on {' or '.join(self.labels)}, so there is no slope to descend."
            )
        if self.names == ("x", "y") and {"z", "Z"} & {*self.parameters} and not self.declared:
            return (
                "z is a slider, as there are two variables at most. If that is meant, begin with f(x, y) =."
            )
        if not self.declared and "x" not in self.names and len({name[0] for name in self.names}) == 2:
            # A letter that only scales a term, as a penalty's λ does, is seldom meant to be optimised.
            is_linear = [
                is_constant(slope, {name}) for slope, name in zip(self.gradient, self.names, strict=True)
            ]
            if sum(is_linear) == 1:
                linear, other = self.names if is_linear[0] else self.names[::-1]
                return f"{linear} is optimised too. To make it a slider, begin with f({other}) =."
        return ""

    @cached_property
    def gradient(self) -> tuple[Node, ...]:
        return tuple(differentiate([self.value], variable(name))[0] for name in self.names)

    @cached_property
    def hessian(self) -> tuple[tuple[Node, ...], ...]:
        """The mixed derivative is one node, so the matrix is symmetric to the bit."""
        upper = [differentiate(self.gradient[row:], variable(name)) for row, name in enumerate(self.names)]
        indices = range(self.dimensions)
        return tuple(tuple(upper[min(i, j)][abs(i - j)] for j in indices) for i in indices)

    @cached_property
    def value_at(self) -> Evaluator:
        return self._evaluator([self.value])

    @cached_property
    def gradient_at(self) -> Evaluator:
        return self._evaluator(self.gradient)

    @cached_property
    def hessian_at(self) -> Evaluator:
        return self._evaluator([node for row in self.hessian for node in row])

    def _evaluator(self, outputs: Sequence[Node]) -> Evaluator:
        return Evaluator(outputs, [variable(name) for name in self.names + self.parameters])


@lru_cache(maxsize=64)
def parse_formula(text: str, fixed: frozenset[str] = frozenset()) -> Formula:
    """Read a formula, or raise `FormulaError` at its first mistake. Names in `fixed` are parameters."""
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"the formula is longer than the limit of {MAX_LENGTH} characters", MAX_LENGTH)
    tokens, names, heading = tokenize(text, fixed)
    phrase = parse(tokens, len(text))
    if sum(bool(node.arguments) for node in in_order([phrase.node])) > MAX_OPERATIONS:
        raise FormulaError(f"the formula is larger than the limit of {MAX_OPERATIONS} operations", 0)
    letters = dict.fromkeys(token for token in tokens if token.type == "NAME")
    parameters = [letter for letter in letters if letter not in (*names, *CONSTANTS)]
    if len(parameters) > MAX_PARAMETERS:
        position = start_of(parameters[MAX_PARAMETERS])
        raise FormulaError(f"the formula has more than the limit of {MAX_PARAMETERS} parameters", position)
    latex = abridged(phrase.latex)
    return Formula(text, latex, names, tuple(map(str, parameters)), phrase.node, bool(heading.variables))
