"""Typed text to a formula with exact derivatives. The text itself is never run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from gdsim.expressions import Node, compile_function, differentiate, in_order, variable
from gdsim.problems.surface.formula.grammar import parse
from gdsim.problems.surface.formula.latex import abridged
from gdsim.problems.surface.formula.tokens import start_of, tokenize
from gdsim.problems.surface.formula.words import FormulaError, coordinate, is_parameter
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

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_formula, (self.text,)

    @property
    def dimensions(self) -> int:
        return len(self.names)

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
def parse_formula(text: str) -> Formula:
    """Read a formula, or raise `FormulaError` at its first mistake."""
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"the formula is longer than the limit of {MAX_LENGTH} characters", MAX_LENGTH)
    tokens = tokenize(text)
    phrase = parse(tokens, len(text))
    if sum(bool(node.arguments) for node in in_order([phrase.node])) > MAX_OPERATIONS:
        raise FormulaError(f"the formula is larger than the limit of {MAX_OPERATIONS} operations", 0)
    letters = [token for token in tokens if token.type == "NAME"]
    parameters = list(dict.fromkeys(filter(is_parameter, letters)))
    if len(parameters) > MAX_PARAMETERS:
        position = start_of(parameters[MAX_PARAMETERS])
        raise FormulaError(f"the formula has more than the limit of {MAX_PARAMETERS} parameters", position)
    names = ("x",) if set(map(coordinate, letters)) - {""} == {"x"} else ("x", "y")
    return Formula(text, abridged(phrase.latex), names, tuple(map(str, parameters)), phrase.node)
