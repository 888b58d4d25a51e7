"""Running a rule that is not built in, so that common mistakes get a clear message."""

import pickle
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gdsim.errors import InputError
from gdsim.optimizers.gradient import Gradient
from gdsim.optimizers.lines import Terms
from gdsim.optimizers.rule import Rule
from gdsim.settings import Array


class RuleError(InputError):
    """A rule returned something unusable. The message begins with its file and line."""


class _Memory(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise InputError(f"last[{name!r}] is not remembered; declare it with memory = {{{name!r}: 0.0}}")

    def __setitem__(self, name: str, value: Any) -> None:
        raise InputError(f"last[{name!r}] cannot be changed; return its new value among the terms")


class GuardedGradient(Gradient):
    """Returns copies, so a rule may change a gradient in place without changing the problem's own array."""

    def __call__(self, w: Array) -> Array:
        return np.array(super().__call__(w))

    def hessian(self, w: Array) -> Array:
        return np.array(super().hessian(w))


def guarded(optimizer: Rule, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
    """Call the rule so that it cannot change an earlier step, and check what it returns."""
    memory = _Memory({name: protected(value) for name, value in last.items()})
    before = _attributes(optimizer)
    terms = optimizer.rule(protected(w), grad, memory, t)
    changed = _attributes(optimizer).items() - before.items()
    fault = (
        f"self.{min(changed)[0]} changed; keep state in memory" if changed else _fault(terms, optimizer, w)
    )
    if fault:
        code = type(optimizer).rule.__code__
        raise RuleError(f"{Path(code.co_filename).name}, line {code.co_firstlineno}: {fault}")
    # The rule may write to the same array again at its next step.
    return terms | {name: terms[name].copy() for name in memory if isinstance(terms.get(name), np.ndarray)}


def protected(value: Any) -> Any:
    """A read-only view of an array, or a copy of anything else. Checkpoints share the original."""
    if not isinstance(value, np.ndarray):
        return deepcopy(value)
    value = value.view()
    value.flags.writeable = False
    return value


def _attributes(optimizer: Rule) -> dict[str, Any]:
    """The state that a rule could keep on `self`, in a form that can be compared."""
    variables, declared = _names(type(optimizer))
    found = dict(optimizer.__pydantic_private__ or ())
    for name in (*variables, *optimizer.__dict__.keys() - declared):
        found[name] = getattr(optimizer, name, None)
    for name, value in found.items():
        try:
            found[name] = pickle.dumps(value)
        except (pickle.PicklingError, TypeError, AttributeError):
            found[name] = id(value)
    return found


@lru_cache
def _names(cls: type[Rule]) -> tuple[set[str], set[str]]:
    """The class's own variables; and its settings and attributes, which include cached properties."""
    return cls.__class_vars__ - Rule.__class_vars__, {*cls.model_fields, *dir(cls)}


def _fault(terms: Any, optimizer: Rule, w: Array) -> str:
    if not isinstance(terms, dict) or "delta" not in terms:
        return "rule() must return a dict of terms with the step under 'delta'"
    delta = terms["delta"]
    if isinstance(delta, list | tuple | None) or np.iscomplexobj(delta):
        return "'delta' must be a NumPy array of real numbers"
    if np.shape(delta) != np.shape(w):
        return f"'delta' has the shape {np.shape(delta)}, but w has {np.shape(w)}"
    for name in optimizer.memory:
        if name not in terms:
            return f"{name!r} is in memory, so rule() must return it among its terms"
    return ""
