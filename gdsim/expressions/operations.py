"""The one table of operations, under NumPy's names: the Python source and the derivative of each."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Operation:
    """`scalar` is its source for Python floats; `array` for NumPy, where that is not a call by its name.

    `partials` takes the result and the arguments, and gives the derivative by each argument. An operation
    without it is piecewise constant.
    """

    arity: int
    scalar: str
    partials: Callable[..., tuple[Any, ...]] | None = None
    array: str = ""


def _operator(source: str, partials: Callable[..., tuple[Any, ...]] | None = None) -> Operation:
    return Operation(source.count("{"), source, partials, source)


def _function(name: str, slope: Callable[[Any, Any], Any]) -> Operation:
    return Operation(1, f"math.{name}({{0}})", lambda result, a: (slope(result, a),))


def _infinite_if_zero(divisor: Any) -> Any:
    """A divisor that gives 0 where it would give infinity, so that the tip of a cone has slope 0."""
    return np.where(np.equal(divisor, 0), math.inf, divisor)


def _unless_negative(a: Any) -> Any:
    """Keeps a slope such as 1/x undefined wherever its function is."""
    return np.where(a < 0, math.nan, a)


def _power_partials(result: Any, base: Any, exponent: Any) -> tuple[Any, Any]:
    by_base = exponent * np.where(exponent < 1, _infinite_if_zero(base), base) ** (exponent - 1)
    return by_base, result * np.log(np.where(np.equal(base, 0), 1, base))


def _first_if_positive(lead: Any) -> tuple[Any, Any]:
    """A tie is shared equally, so that max(x, -x) has the slope of |x|."""
    half = 0.5 * np.sign(lead)
    return 0.5 + half, 0.5 - half


def _angle_partials(result: Any, a: Any, b: Any) -> tuple[Any, Any]:
    squared = _infinite_if_zero(a * a + b * b)
    return b / squared, -a / squared


OPERATIONS: dict[str, Operation] = {
    "add": _operator("{0} + {1}", lambda r, a, b: (1, 1)),
    "subtract": _operator("{0} - {1}", lambda r, a, b: (1, -1)),
    "multiply": _operator("{0} * {1}", lambda r, a, b: (b, a)),
    "divide": _operator("{0} / {1}", lambda r, a, b: (1 / b, -r / b)),
    "floor_divide": _operator("{0} // {1}"),
    "negative": _operator("-{0}", lambda r, a: (-1,)),
    # Python's ** would give a complex number for a negative base.
    "power": Operation(2, "math.pow({0}, {1})", _power_partials),
    "sqrt": _function("sqrt", lambda r, a: 0.5 / _infinite_if_zero(r)),
    "exp": _function("exp", lambda r, a: r),
    "log": _function("log", lambda r, a: 1 / _unless_negative(a)),
    "log2": _function("log2", lambda r, a: math.log2(math.e) / _unless_negative(a)),
    "log10": _function("log10", lambda r, a: math.log10(math.e) / _unless_negative(a)),
    "sin": _function("sin", lambda r, a: np.cos(a)),
    "cos": _function("cos", lambda r, a: -np.sin(a)),
    "tan": _function("tan", lambda r, a: 1 + r * r),
    "arcsin": _function("asin", lambda r, a: 1 / _infinite_if_zero(np.sqrt(1 - a * a))),
    "arccos": _function("acos", lambda r, a: -1 / _infinite_if_zero(np.sqrt(1 - a * a))),
    "arctan": _function("atan", lambda r, a: 1 / (1 + a * a)),
    "arctan2": Operation(2, "math.atan2({0}, {1})", _angle_partials),
    "sinh": _function("sinh", lambda r, a: np.cosh(a)),
    "cosh": _function("cosh", lambda r, a: np.sinh(a)),
    "tanh": _function("tanh", lambda r, a: 1 - r * r),
    "absolute": Operation(1, "abs({0})", lambda r, a: (np.sign(a),)),
    "floor": Operation(1, "float(math.floor({0}))"),
    "ceil": Operation(1, "float(math.ceil({0}))"),
    # These three pass NaN on, as NumPy's do and Python's own max and min do not.
    "sign": Operation(1, "1.0 if {0} > 0.0 else -1.0 if {0} < 0.0 else {0}"),
    "maximum": Operation(
        2, "{0} if {0} > {1} or {0} != {0} else {1}", lambda r, a, b: _first_if_positive(a - b)
    ),
    "minimum": Operation(
        2, "{0} if {0} < {1} or {0} != {0} else {1}", lambda r, a, b: _first_if_positive(b - a)
    ),
    "less": _operator("{0} < {1}"),
    "less_equal": _operator("{0} <= {1}"),
    "greater": _operator("{0} > {1}"),
    "greater_equal": _operator("{0} >= {1}"),
    "equal": _operator("{0} == {1}"),
    "not_equal": _operator("{0} != {1}"),
    "logical_and": Operation(2, "bool({0}) & bool({1})"),
    "logical_or": Operation(2, "bool({0}) | bool({1})"),
    "logical_not": Operation(1, "not {0}"),
    # Each branch is differentiated separately. A weighted sum would include the unused branch's NaN.
    "where": Operation(3, "{1} if {0} else {2}"),
}
