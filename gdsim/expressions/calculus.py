"""Exact derivatives, by the chain rule."""

from collections.abc import Sequence

from gdsim.expressions.graph import Node, apply, as_node, in_order
from gdsim.expressions.operations import OPERATIONS


def differentiate(outputs: Sequence[Node], by: Node) -> list[Node]:
    """The derivative of each output by one variable, in time proportional to the size of the graph."""
    zero = as_node(0)
    slopes = {by: as_node(1)}
    for node in in_order(outputs):
        inner = [slopes.get(argument, zero) for argument in node.arguments]
        if all(slope.number == 0 for slope in inner):
            continue
        if node.operation == "where":
            slopes[node] = apply("where", node.arguments[0], *inner[1:])
        elif partials := OPERATIONS[node.operation].partials:
            pairs = zip(partials(node, *node.arguments), inner, strict=True)
            slopes[node] = sum((outer * slope for outer, slope in pairs if slope.number != 0), zero)
    return [slopes.get(output, zero) for output in outputs]
