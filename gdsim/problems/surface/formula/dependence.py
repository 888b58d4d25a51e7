"""Whether a formula depends on its variables at all.

Sampling in floating point would call a narrow well constant. So the formula is evaluated exactly, modulo a
large prime, at two random points. Operations other than arithmetic count as arbitrary functions.
"""

from collections.abc import Collection
from fractions import Fraction
from random import Random

from gdsim.expressions import Node, in_order

_PRIME = 2**127 - 1


def is_constant(value: Node, variables: Collection[str]) -> bool:
    """True for `x - x` and `0 sin(x)`. It misses what needs more than algebra, as log(exp(x)) - x."""
    try:
        return _evaluate(value, variables, 0) == _evaluate(value, variables, 1)
    except ValueError:  # A division by zero, or an infinite constant.
        return False


def _random(*key: object) -> int:
    return Random(repr(key)).randrange(_PRIME)


def _evaluate(value: Node, variables: Collection[str], point: int) -> int:
    known: dict[Node, int] = {}
    for node in in_order([value]):
        arguments = [known[argument] for argument in node.arguments]
        if node.number is not None:
            top, bottom = Fraction(repr(node.number)).as_integer_ratio()
            result = top * pow(bottom, -1, _PRIME)
        elif not arguments:
            result = _random(node.name, point if node.name in variables else None)
        else:
            result = _apply(node.operation, arguments)
        known[node] = result % _PRIME
    return known[value]


def _apply(operation: str, arguments: list[int]) -> int:
    match operation, *arguments:
        case "add", int(a), int(b):
            return a + b
        case "subtract", int(a), int(b):
            return a - b
        case "multiply", int(a), int(b):
            return a * b
        case "divide", int(a), int(b):
            return a * pow(b, -1, _PRIME)
        case "negative", int(a):
            return -a
        case ("power", _, 0) | ("power", 1, _):
            return 1
        case "sin" | "cos", int(a):
            # Through the tangent of half the angle, so that sin² + cos² is 1.
            t = _random("half angle", a)
            return (2 * t if operation == "sin" else 1 - t * t) * pow(1 + t * t, -1, _PRIME)
    return _random(operation, *arguments)
