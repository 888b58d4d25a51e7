"""Running a rule that is not built in, so that the usual slips get a clear message."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gdsim.errors import InputError
from gdsim.optimizers.gradient import Gradient
from gdsim.optimizers.lines import Terms
from gdsim.settings import Array

if TYPE_CHECKING:
    from gdsim.optimizers.base import Optimizer


class RuleError(InputError):
    """A rule returned something unusable. The message begins with its file and line."""


class _Memory(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise InputError(f"last[{name!r}] is not remembered; declare it with memory = {{{name!r}: 0.0}}")

    def __setitem__(self, name: str, value: Any) -> None:
        raise InputError(f"last[{name!r}] cannot be changed; return its new value among the terms")


def guarded(optimizer: "Optimizer", w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
    """Call the rule on read-only arrays, which checkpoints share, and check what it returns."""
    memory = _Memory({name: _read_only(value) for name, value in last.items()})
    terms = optimizer.rule(_read_only(w), grad, memory, t)
    if fault := _fault(terms, optimizer, w):
        code = type(optimizer).rule.__code__
        raise RuleError(f"{Path(code.co_filename).name}, line {code.co_firstlineno}: {fault}")
    return terms


def _read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def _fault(terms: Any, optimizer: "Optimizer", w: Array) -> str:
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
