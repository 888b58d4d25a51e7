"""Finding the minimum that a point lies beside, and telling which minima are one and the same.

Lengths here are shares of the sides of the surface's box, so they do not change with the zoom.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdsim.optimizers import Gradient, Optimizer
from gdsim.optimizers.decay import adds_decay
from gdsim.problems.surface.surface import Surface
from gdsim.settings import Array
from gdsim.tasks.jobs import Job

CELL = 1e-3
# Keeps round numbers, where minima like to be, off the borders of the cells.
_OFFSET = 0.381966
_LONGEST_STRIDE = 0.01
_RIM = 0.005
_LINK = 0.08
_MOST_LINKED = 600
_ROUNDING = 8 * np.finfo(float).eps


class Bottoms(NamedTuple):
    points: Array  # (D, k)
    # Where the Hessian proves a lone minimum; the others may be kinks, or parts of a valley's floor.
    strict: Array


class Terrain:
    """The surface as a run sees it at its end: with any weight decay that is added to the gradient."""

    def __init__(self, surface: Surface, optimizer: Optimizer) -> None:
        self._box = np.reshape(surface.box, (-1, 2))
        self.sides = np.ptp(self._box, axis=1, keepdims=True)
        self.centre = self._box.mean(axis=1, keepdims=True)
        self._grad = Gradient(0, 0, None, optimizer.weight_decay if adds_decay(optimizer) else None)
        self._grad.objective = surface

    def height(self, w: Array) -> Array:
        heights = self._grad.value(w.reshape(len(w), -1)).reshape(w.shape[1:])
        return np.where(np.isfinite(heights), heights, np.inf)

    def length(self, offsets: Array) -> Array:
        return np.abs(offsets * (1 / self.sides)).max(axis=0)

    @cached_property
    def range(self) -> tuple[float, float]:
        """The least and the greatest height in the box, roughly."""
        heights = self.height(np.array(np.meshgrid(*(np.linspace(a, b, 33) for a, b in self._box))))
        return float(heights.min()), float(heights.max())

    def distinct(self, w: Array, cell: float = CELL) -> tuple[Array, Array]:
        """One point's index for each occupied cell of a grid, and each point's place among those."""
        cells = np.floor(w / (self.sides * cell) + _OFFSET)
        keys = cells[0] if len(w) == 1 else cells[0] + cells[1] * (np.pi * 1e6)
        ordered = np.sort(keys)
        unique = ordered[np.diff(ordered, prepend=-np.inf) > 0]
        places, chosen = np.searchsorted(unique, keys), np.empty(len(unique), int)
        chosen[places] = np.arange(len(keys))
        return chosen, places

    def newton(self, w: Array) -> tuple[Array, Array]:
        """Newton's step, turned downhill where need be, and whether the ground curves up every way."""
        g = self._grad(w) * self.sides
        hessian = self._grad.hessian(w) * (self.sides * self.sides.T)[..., None]
        a, c = hessian[0, 0], hessian[-1, -1]
        b = hessian[0, 1] if len(w) == 2 else 0.0
        mean, spread = (a + c) / 2, np.sqrt((a - c) * (a - c) / 4 + b * b)
        least, most = mean - spread, mean + spread
        convex = least > 1e-7 * most
        shift = np.where(convex, 0.0, 2 * abs(least) + 1e-7 * abs(most) + np.abs(g).max(axis=0))
        a, c = a + shift, c + shift
        step = (b * g[::-1] - np.array([c, a])[: len(w)] * g) / (a * c - b * b)
        return step * self.sides, convex

    def bottoms(self, w: Array, leash: Array) -> Job[tuple[Bottoms, Array]]:
        """The minima that lie downhill of these points within their leashes, and each point's, or -1."""
        labels = np.full(w.shape[1], -1)
        ends, strict = yield from self._by_newton(w, leash)
        kept = np.flatnonzero(~np.isnan(ends[0]))
        chosen, places = self.distinct(ends[:, kept])
        longest = np.zeros(len(chosen))
        np.maximum.at(longest, places, leash[kept])
        found = yield from self._by_rings(ends[:, kept[chosen]], strict[kept[chosen]], longest)
        real = ~np.isnan(found.points[0])
        labels[kept] = np.where(real, np.cumsum(real) - 1, -1)[places]
        return Bottoms(found.points[:, real], found.strict[real]), labels

    def _by_newton(self, origins: Array, leash: Array) -> Job[Bottoms]:
        ends, strict = origins.copy(), np.zeros(len(leash), bool)
        who, w, heights = np.arange(len(leash)), origins, self.height(origins)
        stride = np.full(len(leash), _LONGEST_STRIDE / 2)
        for _ in range(30):
            if not len(who):
                break
            step, convex = self.newton(w)
            length = self.length(step)
            trial = w + step * np.minimum(1, stride / length)
            reached = self.height(trial)
            # So close to the bottom, rounding hides the fall.
            better = (reached < heights) | (convex & (length < 1e-6))
            w, heights = np.where(better, trial, w), np.where(better, reached, heights)
            stride = np.where(better, np.minimum(2 * stride, _LONGEST_STRIDE), np.minimum(stride, length) / 4)
            strayed = self.length(w - origins[:, who]) > leash[who]
            ends[:, who], strict[who] = np.where(strayed, np.nan, w), convex & (length < 1e-10)
            going = ~strayed & (length >= 1e-10) & (stride > 1e-5)
            who, w, heights, stride = who[going], w[:, going], heights[going], stride[going]
            yield 1.0
        return Bottoms(ends, strict)

    def _by_rings(self, origins: Array, strict: Array, leash: Array) -> Job[Bottoms]:
        """Go on without derivatives, which leads off saddles and along creases."""
        w, heights, strict = origins.copy(), self.height(origins), strict.copy()
        radius = np.where(strict, 1e-4, leash / 16)
        for _ in range(80):
            searching = np.flatnonzero(radius > 1e-9)
            if not len(searching):
                break
            for who in np.array_split(searching, len(searching) // 2048 + 1):
                best, least, most = self._ring(w[:, who], radius[who])
                lower = least < heights[who] - _ROUNDING * abs(heights[who])
                w[:, who[lower]], heights[who[lower]], strict[who[lower]] = (
                    best[:, lower],
                    least[lower],
                    False,
                )
                narrower = np.where(
                    strict[who] | (least == most) & (most == heights[who]), 0, radius[who] / 4
                )
                radius[who] = np.where(lower, np.minimum(2 * radius[who], _LONGEST_STRIDE), narrower)
                yield 1.0
            strayed = self.length(w - origins) > leash
            w[:, strayed], radius[strayed] = np.nan, 0
        doubtful = np.flatnonzero(~strict & ~np.isnan(w[0]))
        if len(doubtful):
            hollow = self._is_hollow(w[:, doubtful], heights[doubtful]) & (radius[doubtful] < 1e-5)
            w[:, doubtful[~hollow]] = np.nan
        return Bottoms(w, strict)

    def _is_hollow(self, w: Array, heights: Array) -> Array:
        """Level ground is a minimum only at the foot of a slope, or where nothing in the box is lower."""
        _, least, most = self._ring(w, _RIM)
        rise, rounding = most - heights, _ROUNDING * abs(heights)
        walled = (rise > 1e3 * rounding) & (heights - least <= 1e-4 * rise)
        lowest, highest = self.range
        return np.isfinite(heights) & (walled | (rise == 0) & (heights <= lowest) & (lowest < highest))

    def _ring(self, w: Array, radius: Array | float) -> tuple[Array, Array, Array]:
        """The lowest point at this distance from each point, its height, and the greatest height there."""
        members = np.arange(w.shape[1])
        turns = np.linspace(0, 2 * np.pi, 16 if len(w) == 2 else 2, endpoint=False)[:, None]
        arm = (radius + 0j * members) * np.exp(1j * turns)
        for zoom in range(6 if len(w) == 2 else 1):
            points = w[:, None] + self.sides[..., None] * np.array([arm.real, arm.imag][: len(w)])
            heights = self.height(points)
            if not zoom:
                most = np.where(heights < np.inf, heights, -np.inf).max(axis=0)
            best = heights.argmin(axis=0)
            arm = arm[best, members] * np.exp(1j * np.pi / 32 / 4**zoom * np.arange(-3, 4))[:, None]
        return points[:, best, members], heights[best, members], most

    def merged(self, found: Bottoms) -> tuple[Array, Array]:
        """The distinct minima (k, D), ordered by x and then y, and the place of each given one among them."""
        chosen, places = self.distinct(found.points)
        points, leader = found.points[:, chosen], np.arange(len(chosen))
        if len(loose := np.flatnonzero(~found.strict[chosen])) > 1:
            leader[loose] = loose[self._valley_leaders(points[:, loose])]
        leaders = np.flatnonzero(np.bincount(leader))
        leaders = leaders[np.lexsort(np.floor(points[::-1, leaders] / self.sides[::-1] / CELL + _OFFSET))]
        rank = np.empty(len(chosen), int)
        rank[leaders] = np.arange(len(leaders))
        return points[:, leaders].T, rank[leader][places]

    def _valley_leaders(self, w: Array) -> Array:
        """For each point, the most central of those that it is joined to by level ground."""
        cell = CELL
        while len((thinned := self.distinct(w, cell))[0]) > _MOST_LINKED:
            cell *= 1.5
        chosen, places = thinned
        w = w[:, chosen]
        heights = self.height(w)
        rise = np.maximum(self._ring(w, _RIM)[2] - heights, 0)
        scaled = w / self.sides
        a, b = np.nonzero(np.abs(scaled[:, None] - scaled[..., None]).max(axis=0) < max(_LINK, 3 * cell))
        # A chord of a curved valley climbs its side a little; a ridge between two minima is far higher.
        wall = np.maximum(rise[a], rise[b])
        joined = abs(heights[a] - heights[b]) <= 0.01 * wall
        for share in (0.31, 0.5):
            joined &= self.height(w[:, a] + share * (w[:, b] - w[:, a])) <= heights[a] + wall
        a, b, group = a[joined], b[joined], np.arange(len(chosen))
        while (group[a] != group[b]).any():
            np.minimum.at(group, a, group[b])
            np.minimum.at(group, b, group[a])
            group = group[group]
        centres = np.array([np.bincount(group, row)[group] for row in w]) / np.bincount(group)[group]
        order = np.lexsort([self.length(w - centres), group])
        return chosen[order[np.searchsorted(group[order], group)]][places]
