"""Arithmetic as a graph that can be differentiated exactly and written out as straight-line Python.

Operators and NumPy functions (`np.sqrt`, `np.where`, ...) applied to a `Node` give a new node, so running
plain array code on `variable("x")` records it.
"""

from gdsim.expressions.calculus import differentiate
from gdsim.expressions.graph import Node, apply, as_node, in_order, substitute, variable
from gdsim.expressions.operations import OPERATIONS
from gdsim.expressions.source import Dialect, compile_function, define, emit

__all__ = [
    "OPERATIONS",
    "Dialect",
    "Node",
    "apply",
    "as_node",
    "compile_function",
    "define",
    "differentiate",
    "emit",
    "in_order",
    "substitute",
    "variable",
]
