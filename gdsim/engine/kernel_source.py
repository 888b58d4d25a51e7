"""Loops around a traced step: over tiles of members, over steps, and innermost over a tile, which vectorises.

The source reads `first` (a step's number), `reach`, `shared`, `noise` (a row for each step) and
`row0`, `row1`, ... (the members' values of `before` and then `varied`). It fills `after` and `extent`.
"""

import re
from collections.abc import Mapping, Sequence

from gdsim.engine.tracing import NOISE, STEP
from gdsim.expressions import Node, emit, in_order, substitute, variable

# This many members fit in the first-level cache.
TILE = 256
_EACH_STEP = "for step in range(len(noise))"


def kernel_source(
    before: list[Node],
    after: list[Node],
    quick: list[Node],
    size: int,
    shared: list[Node],
    varied: list[Node],
) -> list[str]:
    """`before` and `after` begin with the `size` coordinates. A second of `varied` is the same in a tile.

    `quick`, if any, is `after` without the test for divergence; a tile that goes beyond `reach` is redone.
    """
    own = [*before, *varied[:1]]
    hoisted = _hoisted([*after, *quick], own)
    slow = f"row{len(own)}"

    names = {node: f"shared[{index}]" for index, node in enumerate(shared)}
    names |= {STEP: "float(first + step)", NOISE[0]: "noise[step, 0]", NOISE[1]: "noise[step, 1]"}
    tabulate, results = _statements(hoisted, names | dict.fromkeys(varied[1:], f"{slow}[start]"), "s")
    tabulate += [f"table[step, {index}] = {result}" for index, result in enumerate(results)]

    extent = [_slot(len(own) + place) for place in range(2 * size)]
    work = _all_steps(after, own, hoisted, extent)
    if quick:
        near = " & ".join(f"(abs({slot}) <= reach)" for slot in extent)
        work = [
            *_all_steps(quick, own, hoisted, extent),
            "far = False",
            *_each([f"far |= (row0[start + i] == row0[start + i]) & (not {near})"]),
            *_under("if far", work),
        ]
    store = [f"after[{row}, start + i] = {_slot(row)}" for row in range(len(after))]
    store += [f"extent[{place}, start + i] = {slot}" for place, slot in enumerate(extent)]

    tile, stale = [f"count = min({TILE}, len(row0) - start)"], "start == 0"
    if varied[1:]:
        tile += _under(f"while {slow}[start + count - 1] != {slow}[start]", ["count -= 1"])
        stale += f" or {slow}[start] != {slow}[start - 1]"
    tile += _under(f"if {stale}", _under(_EACH_STEP, tabulate or ["pass"]))
    return [
        f"room = np.zeros({(len(own) + len(extent)) * TILE + 8})",
        # Start on a cache line: without this, a sweep takes up to 40% longer.
        "tile = room[-np.int64(room.ctypes.data) % 64 // 8 :]",
        f"table = np.empty((len(noise), {len(hoisted)}))",
        "start = 0",
        *_under("while start < len(row0)", [*tile, *work, *_each(store), "start += count"]),
    ]


def _all_steps(after: list[Node], own: list[Node], hoisted: list[Node], extent: list[str]) -> list[str]:
    """Load a tile, and take all its steps."""
    variables = {node: variable(f"hoisted {index}") for index, node in enumerate(hoisted)}
    names = {node: f"hoisted{index}" for index, node in enumerate(variables.values())}
    names |= {node: f"own{row}" for row, node in enumerate(own)}
    statements, results = _statements(substitute(after, variables), names, "t")
    load = [f"{_slot(row)} = row{row}[start + i]" for row in range(len(own))]
    move = [*(f"own{row} = {_slot(row)}" for row in range(len(own))), *statements]
    move += [f"{_slot(row)} = {result}" for row, result in enumerate(results)]
    for place, slot in enumerate(extent):
        side, coordinate = divmod(place, len(extent) // 2)
        new = results[coordinate]
        load.append(f"{slot} = row{coordinate}[start + i]")
        move += [f"old = {slot}", f"{slot} = old if old {'<>'[side]} {new} else {new}"]
    fetch = [f"hoisted{index} = table[step, {index}]" for index in range(len(hoisted))]
    return [*_each(load), *_under(_EACH_STEP, [*fetch, *_each(move)])]


def _under(header: str, body: list[str]) -> list[str]:
    return [f"{header}:", *(f"    {line}" for line in body)]


def _each(body: list[str]) -> list[str]:
    # With unsigned indices, numba does not test for negative ones.
    return _under(
        f"for i in range(min({TILE}, count))", [b.replace("start + i", "np.uint64(start + i)") for b in body]
    )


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
