"""Straight-line Python from a graph. No name or text held by a node ever reaches the source."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, Literal

import numpy as np

from gdsim.expressions.graph import Node, in_order
from gdsim.expressions.operations import OPERATIONS

Dialect = Literal["scalar", "array"]
"""Scalar code takes Python floats and may raise ArithmeticError or ValueError where NumPy gives NaN or
infinity. Array code takes NumPy arrays and NumPy scalars, and warns as NumPy does."""


def emit(
    outputs: Sequence[Node], inputs: Mapping[Node, str], dialect: Dialect, prefix: str = "t"
) -> tuple[list[str], list[str]]:
    """The statements that compute the outputs, and the name or literal that then holds each.

    `inputs` gives the name of each variable. Intermediate results are called `prefix` and a number.
    """
    order = in_order(outputs)
    last_user = {argument: node for node in order for argument in node.arguments}
    kept = {*outputs, *inputs}
    names = dict(inputs)
    fresh = (f"{prefix}{number}" for number in count())
    spare: list[str] = []
    statements = []
    for node in order:
        if node.number is not None:
            names[node] = _literal(node.number)
        elif node not in inputs:
            if dialect == "array":
                # Using a name again frees its array; otherwise a long formula would hold hundreds of grids.
                finished = (a for a in dict.fromkeys(node.arguments) if a.arguments and last_user[a] is node)
                spare += [names[argument] for argument in finished if argument not in kept]
            names[node] = spare.pop() if spare else next(fresh)
            operands = [names[argument] for argument in node.arguments]
            statements.append(f"{names[node]} = {_source_of(node.operation, operands, dialect)}")
    return statements, [names[output] for output in outputs]


def define(name: str, parameters: Sequence[str], body: Sequence[str]) -> Callable[..., Any]:
    """A function made of generated statements, which may use `math` and `np`."""
    source = "\n    ".join([f"def {name}({', '.join(parameters)}):", *body])
    namespace: dict[str, Any] = {"math": math, "np": np}
    exec(compile(source, f"<generated {name}>", "exec"), namespace)
    return namespace.pop(name)


def compile_function(outputs: Sequence[Node], inputs: Sequence[Node], dialect: Dialect) -> Callable[..., Any]:
    """A function from the values of the inputs to a tuple of the values of the outputs."""
    names = {node: f"a{number}" for number, node in enumerate(inputs)}
    statements, results = emit(outputs, names, dialect)
    return define("evaluate", list(names.values()), [*statements, f"return {', '.join(results)},"])


def _source_of(name: str, operands: list[str], dialect: Dialect) -> str:
    operation = OPERATIONS[name]
    template = operation.scalar if dialect == "scalar" else operation.array
    return template.format(*operands) if template else f"np.{name}({', '.join(operands)})"


def _literal(number: float) -> str:
    return repr(number).replace("inf", "math.inf").replace("nan", "math.nan")
