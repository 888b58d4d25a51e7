"""One step of a rule as a graph of scalar arithmetic, recorded by running the rule on symbols.

The graph has the same floating-point operations as the rule, in the same order.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gdsim.expressions import Node, apply, as_node, substitute, variable
from gdsim.optimizers.base import Optimizer
from gdsim.optimizers.decay import adds_decay
from gdsim.optimizers.gradient import Gradient
from gdsim.optimizers.schedules import scheduled
from gdsim.problems.surface.formula import Formula

# These names contain a space, so no name in a formula can equal them.
STEP, STEPS = variable("the step"), variable("the steps")
NOISE = (variable("noise 0"), variable("noise 1"))


class Untraceable(Exception):
    """The rule branches on a value, or uses an operation that expressions lack."""


class Symbols(NDArrayOperatorsMixin):
    """Takes the place of a number or an array; `nodes` is an array of objects."""

    def __init__(self, nodes: Any) -> None:
        self.nodes = np.asarray(_each(as_node, nodes), object)
        self.shape, self.ndim, self.size = self.nodes.shape, self.nodes.ndim, self.nodes.size

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        return _call(function.__name__, *operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        return _call(function.__name__, *operands, **options)

    def __array__(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError("symbols have no numbers")

    def __bool__(self) -> bool:
        raise TypeError("symbols have no value to branch on")

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, index: Any) -> "Symbols":
        return Symbols(self.nodes[index])

    def __iter__(self) -> Iterator["Symbols"]:
        return map(Symbols, self.nodes)

    def sum(self, axis: int | None = None) -> "Symbols":
        return self._reduced(np.add, axis)

    def max(self, axis: int | None = None) -> "Symbols":
        return self._reduced(np.maximum, axis)

    def min(self, axis: int | None = None) -> "Symbols":
        return self._reduced(np.minimum, axis)

    def _reduced(self, combine: Any, axis: int | None) -> "Symbols":
        return reduce(
            combine, Symbols(self.nodes.ravel() if axis is None else np.moveaxis(self.nodes, axis, 0))
        )


def _each(function: Callable[..., Node], *operands: Any) -> Any:
    arrays = (x.nodes if isinstance(x, Symbols) else np.asarray(x, object) for x in operands)
    with np.errstate(all="ignore"):
        return np.frompyfunc(function, len(operands), 1)(*arrays)


_REWRITTEN: dict[str, Callable[..., Any]] = {
    "bitwise_and": np.logical_and,
    "bitwise_or": np.logical_or,
    "invert": np.logical_not,
    "square": lambda a: a * a,
    "isfinite": lambda a: abs(a) < np.inf,
    "clip": lambda a, low, high: np.minimum(np.maximum(a, low), high),
    "sum": Symbols.sum,
    "max": Symbols.max,
    "min": Symbols.min,
    "zeros_like": lambda a: Symbols(np.zeros(a.shape)),
    "ones_like": lambda a: Symbols(np.ones(a.shape)),
    "norm": lambda a, axis=None: np.sqrt((a * a).sum(axis)),
}


def _call(name: str, *operands: Any, **options: Any) -> Symbols:
    if name in _REWRITTEN:
        return _REWRITTEN[name](*operands, **options)
    return Symbols(_each(partial(apply, name, **options), *operands))


class _Objective:
    def __init__(self, formula: Formula, noisy: bool) -> None:
        self._formula, self.noisy, self.shapes = formula, noisy, ((len(formula.names),),)

    def _at(self, outputs: Sequence[Node], w: Symbols) -> Symbols:
        return Symbols(
            substitute(outputs, dict(zip(map(variable, self._formula.names), w.nodes, strict=True)))
        )

    def value(self, w: Symbols) -> Symbols:
        return self._at([self._formula.value], w)[0]

    def gradient(self, w: Symbols) -> Symbols:
        exact = self._at(self._formula.gradient, w)
        return exact + Symbols(NOISE[: len(w)]) if self.noisy else exact

    def hessian(self, w: Symbols) -> Symbols:
        return Symbols([self._at(row, w).nodes for row in self._formula.hessian])

    def hessian_vector(self, w: Symbols, v: Symbols) -> Symbols:
        return (self.hessian(w) * v).sum(axis=1)


@dataclass(frozen=True)
class Structure:
    """The parts of an optimizer that decide its graph. Numeric settings become variables."""

    rule: type[Optimizer]
    choices: tuple[tuple[str, Any], ...]
    numbers: tuple[str, ...]
    clips: bool
    decays: bool

    @classmethod
    def of(cls, optimizer: Optimizer, varied: Collection[str] = ()) -> Self:
        """Clipping and decay are traced if they are on, or `varied`. The caller handles branches."""
        values = {control.name: getattr(optimizer, control.name) for control in optimizer.controls()}
        numbers = tuple(name for name, value in values.items() if type(value) in (int, float))
        choices = tuple((name, value) for name, value in values.items() if name not in numbers)
        decays = adds_decay(
            optimizer.model_copy(update={"weight_decay": 1.0} if "weight_decay" in varied else {})
        )
        return cls(type(optimizer), choices, numbers, bool(optimizer.clip) or "clip" in varied, decays)


class Trace(NamedTuple):
    """Step number `STEP` of `STEPS`, in the variables below, the formula's parameters and `NOISE`."""

    settings: dict[str, Node]
    position: tuple[Node, ...]
    # One node for a term in the rule's `scalars`; otherwise one for each coordinate.
    memory: dict[str, tuple[Node, ...]]
    next_position: tuple[Node, ...]
    next_memory: dict[str, tuple[Node, ...]]
    # The evaluations that a step counts.
    gradients: int
    values: int


def trace(structure: Structure, formula: Formula, noisy: bool = False) -> Trace:
    """Raises `Untraceable` for a rule with a branch on a value, or an unsupported operation."""
    try:
        first, second = (_record(structure, formula, noisy) for _ in range(2))
    except Exception as error:  # On symbols, a rule may fail in any way.
        raise Untraceable(str(error)) from error
    if first != second:
        raise Untraceable("the rule is not the same each time")
    return first


def _record(structure: Structure, formula: Formula, noisy: bool) -> Trace:
    rule, position = structure.rule, tuple(map(variable, formula.names))
    settings = {name: variable(f"setting {name}") for name in structure.numbers}
    symbols: dict[str, Any] = {name: Symbols(node) for name, node in settings.items()}
    optimizer = rule().model_copy(update=dict(structure.choices) | symbols)
    w: Any = Symbols(position)
    t: Any = Symbols(STEP)
    steps: Any = Symbols(STEPS)
    optimizer = optimizer.model_copy(update={"lr": scheduled(optimizer, t, steps)["lr"]})

    clip = symbols["clip"] if structure.clips else None
    grad = Gradient(0, 0, clip, vars(optimizer).pop("weight_decay") if structure.decays else None)
    grad.objective = _Objective(formula, noisy)
    last = {}
    for name, first in rule().first_memory(np.zeros(w.shape)).items():
        if np.shape(first) not in ((), w.shape):
            raise TypeError(f"the memory '{name}' is neither a number nor shaped like the position")
        last[name] = Symbols(
            np.reshape([variable(f"last {name} {i}") for i in range(np.size(first))], np.shape(first))
        )
    terms = optimizer.rule(w, grad, dict(last), t)

    def flat(value: Any, like: Symbols) -> tuple[Node, ...]:
        return tuple(np.broadcast_to(Symbols(value).nodes, like.shape).ravel())

    memory = {name: flat(value, value) for name, value in last.items()}
    next_memory = {name: flat(terms[name], value) for name, value in last.items()}
    return Trace(
        settings, position, memory, flat(w + terms["delta"], w), next_memory, grad.gradients, grad.values
    )
