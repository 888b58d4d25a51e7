"""The reference search on a surface: the lowest point of ever wider rings, until a ring lies wholly higher.

A higher ring proves that a minimum lies inside it. This needs no derivatives and no scale, so it also works
at kinks, on plateaus and at saddles that the Hessian cannot see.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from gdsim.expressions import OPERATIONS, Node, apply, as_node, in_order, variable
from gdsim.problems.search import ROUNDING, Reference
from gdsim.problems.surface.formula import Evaluator, Formula
from gdsim.settings import Array
from gdsim.tasks.jobs import Job

Heights = Callable[[Array], Array]

_ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
# Each block of rings covers nine powers of ten.
_BLOCK, _BLOCKS = 2.0 ** np.arange(30), 4


@lru_cache(maxsize=64)
def rounding_of(formula: Formula) -> Evaluator:
    """A bound on the rounding error of the value, in units of the machine's precision."""
    errors: dict[Node, Any] = {}
    for node in in_order([formula.value]):
        inherited = [errors[argument] for argument in node.arguments]
        if node.operation == "where":
            errors[node] = apply("where", node.arguments[0], *inherited[1:])
        elif node.arguments and (partials := OPERATIONS[node.operation].partials):
            pairs = zip(partials(node, *node.arguments), inherited, strict=True)
            errors[node] = sum(
                (abs(as_node(slope)) * error for slope, error in pairs if error.number != 0), abs(node)
            )
        else:
            errors[node] = abs(node) if node.name in formula.names else as_node(0)
    return Evaluator([errors[formula.value]], [variable(name) for name in formula.names + formula.parameters])


@lru_cache(maxsize=64)
def saturation_of(formula: Formula) -> Evaluator:
    """The slope of each exp and tanh, which are what makes a formula approach a limit quickly."""
    slopes = [
        as_node(partials(node, *node.arguments)[0])
        for node in in_order([formula.value])
        if node.operation in ("exp", "tanh") and (partials := OPERATIONS[node.operation].partials)
    ]
    return Evaluator([as_node(1), *slopes], [variable(name) for name in formula.names + formula.parameters])


def search_rings(
    heights: Heights, rounding: Heights, w: Array, smallest: float
) -> Job[tuple[Reference, float]]:
    """The lowest point inside the first higher ring, and that ring's radius."""
    own, own_error = (float(each(w[:, None])[0]) for each in (heights, rounding))
    best, position, error, distance, wall = own, w, own_error, 0.0, math.inf
    for block in range(_BLOCKS):
        radii = smallest * 2.0 ** (len(_BLOCK) * block) * _BLOCK
        points, lows, doubts = _lowest_on_rings(heights, w, radii, own)
        rings = zip(radii, points.T, lows, doubts, rounding(points), strict=True)
        for radius, point, low, doubt, its_error in rings:
            if low - doubt > best + error + its_error:
                wall = radius
                break
            if low < best - error - its_error:
                best, position, error, distance = low, point, its_error, radius
        yield
        if wall < math.inf:
            break
    # Level ground at the end of the search is a minimum too. A fall into the range's end is not.
    enclosed = best > -math.inf and (wall < math.inf or distance < radii[0])
    gains, spread = [own - best], 2.0
    while distance and wall < math.inf and len(gains) < 6 and gains[-1] > 1e-5 * (own - best):
        radii = distance * np.geomspace(1 / spread, spread, 33)
        points, lows, _ = _lowest_on_rings(heights, w, radii, best)
        lowest = lows.argmin()
        gains.append(max(best - lows[lowest], 0))
        best, position, distance, spread = lows[lowest], points[:, lowest], radii[lowest], spread ** (1 / 16)
        if len(gains) == 2:
            # The first radius may be right by luck, as it is towards a pole at a round distance.
            gains[-1] += gains[0] * 1e-4
        yield
    # Towards a pole, each closer look gains as much as the one before.
    enclosed &= best > -math.inf and sum(gains[3:]) <= 0.1 * (own - best) + own_error + error
    return Reference(float(best), float(distance), enclosed, position, own_error + error), wall


@np.errstate(all="ignore")
def _lowest_on_rings(heights: Heights, w: Array, radii: Array, level: float) -> tuple[Array, Array, Array]:
    """Each ring's lowest point, its height, and how much lower the ring may be between the angles tried.

    The search is as precise as it takes to compare the height with `level`.
    """

    def around(angles: Array) -> Array:
        return (w + (radii[:, None, None] * np.array([np.cos(angles), np.sin(angles)][: len(w)])).T).T

    if len(w) == 1:
        angles = np.tile([[0.0], [np.pi]], (len(radii), 1, 1))
        found = heights(around(angles))
    else:
        # Each quarter is searched by itself, since a narrow valley crosses a ring twice.
        angles, step = np.tile(_ANGLES.reshape(4, -1), (len(radii), 1, 1)), _ANGLES[1]
        found = heights(around(angles))
        for _ in range(22):
            centres = np.take_along_axis(angles, found.argmin(axis=2)[..., None], 2)
            angles, step = centres + step / 4 * np.arange(-4, 5), step / 4
            found = heights(around(angles))
            lows = found.min(axis=2)
            if not (found.max(axis=2) - lows > 1e-3 * np.abs(lows - level) + ROUNDING * np.abs(lows)).any():
                break
    lows = found.min(axis=2)
    floors = lows - np.nan_to_num(found.max(axis=2) - lows, nan=0, posinf=0)
    rings, found = np.arange(len(radii)), found.reshape(len(radii), -1)
    lowest = found.argmin(axis=1)
    points = around(angles).reshape(len(w), len(radii), -1)[:, rings, lowest]
    return points, found[rings, lowest], np.nan_to_num(found[rings, lowest] - floors.min(axis=1))
