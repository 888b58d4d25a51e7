"""Nodes, each made only once, so that equal subexpressions are the same object."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from gdsim.expressions.operations import OPERATIONS

MAX_MULTIPLIED_POWER = 16


def _method(operation: str, reflected: bool = False) -> Callable[..., "Node"]:
    if reflected:
        return lambda self, other: apply(operation, other, self)
    return lambda *arguments: apply(operation, *arguments)


@dataclass(eq=False, repr=False, slots=True, weakref_slot=True)
class Node:
    """A constant (with a `number`), a variable (with a `name`) or an operation on other nodes.

    Make them with `as_node`, `variable` and `apply`. `==` is identity: `np.equal` compares values.
    """

    operation: str
    arguments: tuple["Node", ...]
    number: float | None
    name: str

    __add__, __radd__ = _method("add"), _method("add", reflected=True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", reflected=True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", reflected=True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", reflected=True)
    __pow__, __rpow__ = _method("power"), _method("power", reflected=True)
    __neg__, __abs__ = _method("negative"), _method("absolute")
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __and__, __or__, __invert__ = _method("logical_and"), _method("logical_or"), _method("logical_not")

    def __bool__(self) -> bool:
        raise TypeError("an expression has no value to branch on; use np.where")

    def __array_ufunc__(self, function: np.ufunc, method: str, *arguments: Any, **options: Any) -> "Node":
        return (
            apply(function.__name__, *arguments) if method == "__call__" and not options else NotImplemented
        )

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> "Node":
        return apply(function.__name__, *arguments) if not options else NotImplemented


# A node keeps its arguments alive, so their ids stay valid while its entry exists.
_nodes: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()
_lock = Lock()


def _shared(
    operation: str, arguments: tuple[Node, ...] = (), number: float | None = None, name: str = ""
) -> Node:
    key = (operation, repr(number), name, *map(id, arguments))
    with _lock:
        node = _nodes.get(key)
        if node is None:
            node = _nodes[key] = Node(operation, arguments, number, name)
    return node


def variable(name: str) -> Node:
    return _shared("variable", name=name)


def as_node(value: Node | float) -> Node:
    return value if isinstance(value, Node) else _shared("constant", number=float(value))


def apply(operation: str, *operands: Node | float) -> Node:
    """The node for one of `OPERATIONS`. Constants are folded as floats, so huge powers are fast."""
    if operation not in OPERATIONS or OPERATIONS[operation].arity != len(operands):
        raise TypeError(f"expressions have no operation '{operation}' of {len(operands)} arguments")
    arguments = tuple(map(as_node, operands))
    numbers = [argument.number for argument in arguments]
    if None not in numbers:
        with np.errstate(all="ignore"):
            return as_node(getattr(np, operation)(*numbers))
    simpler = _simplified(operation, arguments, numbers)
    return _shared(operation, arguments) if simpler is None else simpler


def _simplified(operation: str, arguments: tuple[Node, ...], numbers: list[float | None]) -> Node | None:
    """Only rewrites that keep the domain: 0 log(x) and x/x stay as they are."""
    first, last = arguments[0], arguments[-1]
    match operation, *numbers:
        case ("add", 0, _) | ("multiply", 1, _):
            return last
        case ("add" | "subtract", _, 0) | ("multiply" | "divide" | "power", _, 1):
            return first
        case ("subtract", 0, _) | ("multiply", -1, _):
            return -last
        case ("multiply", _, -1):
            return -first
        case ("add", _, _) if last.operation == "negative":
            return first - last.arguments[0]
        case ("negative", _) if first.operation == "negative":
            return first.arguments[0]
        case ("multiply", _, _) if first is last and first.operation == "absolute":
            # |x|² is smooth, and has curvature at 0 too.
            return first.arguments[0] * first.arguments[0]
        case ("power", _, 0.5):
            return apply("sqrt", first)
        case ("power", _, float(n)) if n.is_integer() and 0 < abs(n) <= MAX_MULTIPLIED_POWER:
            return _multiplied_out(first, int(n))
        case ("where", float(condition), _, _):
            return arguments[1] if condition else last
        case ("where", _, _, _) if arguments[1] is last:
            return last
    return None


def _multiplied_out(base: Node, exponent: int) -> Node:
    """Faster than pow, and gives identical bits in every dialect."""
    if exponent < 0:
        return 1 / base**-exponent
    half = base ** (exponent // 2)
    return half * half * base if exponent % 2 else half * half


def in_order(outputs: Iterable[Node]) -> list[Node]:
    """Every node that the outputs need, once, each after its arguments."""
    done: dict[Node, None] = {}
    pending = list(outputs)[::-1]
    while pending:
        waiting = [argument for argument in reversed(pending[-1].arguments) if argument not in done]
        if waiting:
            pending += waiting
        else:
            done[pending.pop()] = None
    return list(done)


def substitute(outputs: Sequence[Node], replacements: Mapping[Node, Node | float]) -> list[Node]:
    """The outputs with variables replaced, all at once, by other nodes or by numbers."""
    new = {old: as_node(replacement) for old, replacement in replacements.items()}
    for node in in_order(outputs):
        if node not in new:
            new[node] = apply(node.operation, *(new[a] for a in node.arguments)) if node.arguments else node
    return [new[output] for output in outputs]
