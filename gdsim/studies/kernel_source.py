"""Loops around a traced step: over tiles of members, over steps, and innermost over a tile, which vectorises.

The source reads `first` (a step's number), `shared`, `noise` (a row for each step) and `row0`, `row1`,
... (the members' values of `before` and then `varied`). It fills `after` and `extent`.
"""

import re
from collections.abc import Mapping, Sequence

from gdsim.expressions import Node, emit, in_order, substitute, variable
from gdsim.optimizers.tracing import NOISE, STEP

# So many members' rows fit in the first-level cache.
TILE = 256
_SHARED_DIVISOR = re.compile(r"= (\S+) / (hoisted\d+|[\d.]+)$")


def kernel_source(
    before: list[Node], after: list[Node], coordinates: int, shared: list[Node], varied: list[Node]
) -> list[str]:
    """`before` and `after` begin with the position. A second of `varied` is the same throughout a tile."""
    own = [*before, *varied[:1]]
    hoisted = _hoisted(after, own)
    slow = f"row{len(own)}"

    names = {node: f"shared[{index}]" for index, node in enumerate(shared)}
    names |= {STEP: "float(first + step)", NOISE[0]: "noise[step, 0]", NOISE[1]: "noise[step, 1]"}
    tabulate, results = _statements(hoisted, names | dict.fromkeys(varied[1:], f"{slow}[start]"), "s")
    tabulate += [f"table[step, {index}] = {result}" for index, result in enumerate(results)]

    stand_ins = {node: variable(f"hoisted {index}") for index, node in enumerate(hoisted)}
    names = {node: f"hoisted{index}" for index, node in enumerate(stand_ins.values())}
    names |= {node: f"own{row}" for row, node in enumerate(own)}
    statements, results = _statements(substitute(after, stand_ins), names, "t")
    move = [f"own{row} = {_slot(row)}" for row in range(len(own))]
    move += [_SHARED_DIVISOR.sub(r"= quotient(\1, \2)", statement) for statement in statements]
    move += [f"{_slot(row)} = {result}" for row, result in enumerate(results)]

    load = [f"{_slot(row)} = row{row}[start + i]" for row in range(len(own))]
    store = [f"after[{row}, start + i] = {_slot(row)}" for row in range(len(after))]
    for place in range(2 * coordinates):
        side, coordinate = divmod(place, coordinates)
        slot, new = _slot(len(own) + place), results[coordinate]
        load.append(f"{slot} = row{coordinate}[start + i]")
        move += [f"old = {slot}", f"{slot} = old if old {'<>'[side]} {new} else {new}"]
        store.append(f"extent[{place}, start + i] = {slot}")

    cut, stale = [], "start == 0"
    if varied[1:]:
        cut = [f"  while {slow}[start + count - 1] != {slow}[start]:", "    count -= 1"]
        stale += f" or {slow}[start] != {slow}[start - 1]"
    return [
        "use_widest_vectors()",
        f"tile = np.zeros({(len(own) + 2 * coordinates) * TILE})",
        f"table = np.empty((len(noise), {len(hoisted)}))",
        "start = 0",
        "while start < len(row0):",
        f"  count = min({TILE}, len(row0) - start)",
        *cut,
        f"  if {stale}:",
        "    for step in range(len(noise)):",
        *(f"      {line}" for line in tabulate),
        "  for i in range(count):",
        *(f"    {line}" for line in load),
        "  for step in range(len(noise)):",
        *(f"    hoisted{index} = table[step, {index}]" for index in range(len(hoisted))),
        f"    for i in range(min({TILE}, count)):",
        *(f"      {line}" for line in move),
        "  for i in range(count):",
        *(f"    {line}" for line in store),
        "  start += count",
    ]


def _slot(row: int) -> str:
    # Fixed offsets into one array show the compiler that the rows cannot overlap.
    return f"tile[{row * TILE} + i]"


def _hoisted(outputs: Sequence[Node], own: Sequence[Node]) -> list[Node]:
    """What the members' arithmetic reads that is the same for all of them."""
    inner = dict.fromkeys(own)
    for node in in_order(outputs):
        if any(argument in inner for argument in node.arguments):
            inner[node] = None
    read = dict.fromkeys([*(argument for node in inner for argument in node.arguments), *outputs])
    return [node for node in read if node not in inner and node.number is None]


def _statements(
    outputs: Sequence[Node], names: Mapping[Node, str], prefix: str
) -> tuple[list[str], list[str]]:
    statements, results = emit(outputs, names, "scalar", prefix)
    # numba's math.floor and math.ceil go through a 64-bit integer.
    return [re.sub(r"math\.(floor|ceil)", r"np.\1", statement) for statement in statements], results
