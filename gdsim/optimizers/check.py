"""Finding where one rule first differs from another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdsim.optimizers.base import Optimizer
from gdsim.settings import Array

STEPS = 200
START = (-1.3, 0.8, 2.1)
# The last coordinate's slope is near the usual eps, so a misplaced eps changes the result.
_SCALES = np.array([1.0, 0.5, 1e-6])


@dataclass(frozen=True)
class Departure:
    step: int
    term: str
    found: Any
    expected: Any
    against: str

    def __str__(self) -> str:
        found, expected = (
            np.array2string(np.asarray(value), separator=", ", formatter={"float_kind": "{:.10g}".format})
            for value in (self.found, self.expected)
        )
        return f"At step {self.step}, '{self.term}' is {found}, but {self.against} has {expected}."


def first_departure(candidate: type[Optimizer], against: type[Optimizer]) -> Departure | None:
    """The first term, of those that both rules name, on which they differ; None if there is none.

    Settings that both have take the candidate's defaults. An error in the candidate is raised.
    """
    mine = candidate()
    shared = {control.name for control in against.controls()} & {c.name for c in candidate.controls()}
    # Inherited defaults come from the reference rule, so that AdamW's decay is not checked at 0.
    inherited = (shared & Optimizer.model_fields.keys()) - _declared(candidate)
    theirs = against.parse({name: getattr(mine, name) for name in shared - inherited})
    mine = mine.replace(**{name: getattr(theirs, name) for name in inherited})
    stepper, reference = mine.start(START, STEPS), theirs.start(START, STEPS)
    with np.errstate(all="ignore"):
        for step in range(1, STEPS + 1):
            # Both start each step at the same point, so that differences in rounding cannot grow.
            stepper.w = reference.w
            found = stepper.step(_gradient, _value, _hessian)
            for term, expected in reference.step(_gradient, _value, _hessian).items():
                if term in found and not _agree(found[term], expected):
                    return Departure(step, term, found[term], expected, against.title)
    return None


def _declared(cls: type[Optimizer]) -> set[str]:
    below = cls.__mro__[: cls.__mro__.index(Optimizer)]
    return {name for ancestor in below for name in ancestor.__annotations__}


def _agree(found: Any, expected: Any) -> bool:
    try:
        # The absolute tolerance allows for cancellation, as in a momentum that passes through zero.
        return np.allclose(
            found, expected, rtol=1e-7, atol=1e-13 * np.abs(expected).max(initial=0), equal_nan=True
        )
    except (TypeError, ValueError):
        return False


# The test function is a sum of hyperbolas with a coupling: not quadratic, and with a bounded slope.
_MIX = np.array([[2.0, 0.7, 0.0], [-0.4, 1.5, 0.0], [0.0, 0.0, 1.0]])


def _value(w: Array) -> float:
    return _SCALES @ np.hypot(1, _MIX @ w - 0.5)


def _gradient(w: Array) -> Array:
    z = _MIX @ w - 0.5
    return (_SCALES * z / np.hypot(1, z)) @ _MIX


def _hessian(w: Array) -> Array:
    return _MIX.T * (_SCALES / np.hypot(1, _MIX @ w - 0.5) ** 3) @ _MIX
