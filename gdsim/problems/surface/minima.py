"""Finding the minimum that a point lies beside, and telling which minima are the same.

Lengths here are shares of the sides of a box, which is the surface's own unless another is given.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdsim.optimizers import Gradient, Optimizer
from gdsim.optimizers.decay import adds_decay
from gdsim.problems.surface.bounds import grid_over
from gdsim.problems.surface.surface import Surface
from gdsim.settings import Array
from gdsim.tasks.jobs import Job, finish

CELL = 1e-3
# Keeps round numbers, where minima often are, off the borders of the cells.
_OFFSET = 0.381966
_MAX_STEP = 0.01
_PROBE_RADIUS = 0.005
_LINK_DISTANCE = 0.08
_MOST_LINKED = 600
_ROUNDING = 8 * np.finfo(float).eps


class Minima(NamedTuple):
    points: Array  # (D, k)
    # Where the Hessian proves an isolated minimum; the others may be kinks, or parts of a valley's floor.
    strict: Array


class MinimaFinder:
    """Searches the surface plus any weight decay that the optimizer adds to the gradient."""

    def __init__(self, surface: Surface, optimizer: Optimizer, box: Array | None = None) -> None:
        self._surface, self._box = surface, np.reshape(surface.box if box is None else box, (-1, 2))
        self.sides = np.ptp(self._box, axis=1, keepdims=True)
        self.centre = self._box.mean(axis=1, keepdims=True)
        self._decay = optimizer.weight_decay if adds_decay(optimizer) else 0.0
        self._confirmed: dict[tuple[float, ...], bool] = {}
        self._grad = Gradient(0, 0, None, self._decay or None)
        self._grad.objective = surface

    def height(self, w: Array) -> Array:
        heights = self._grad.value(w.reshape(len(w), -1)).reshape(w.shape[1:])
        return np.where(np.isfinite(heights), heights, np.inf)

    def length(self, offsets: Array) -> Array:
        return np.abs(offsets * (1 / self.sides)).max(axis=0)

    @cached_property
    def _height_range(self) -> tuple[float, float]:
        """The least and the greatest height in the box, roughly."""
        heights = self.height(grid_over(self._box, 33))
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
        """Newton's step, turned downhill where need be, and whether the surface is convex there."""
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

    def find(self, w: Array, max_distance: Array) -> Job[tuple[Minima, Array]]:
        """The minima downhill of these points within `max_distance`, and each point's index or -1."""
        labels = np.full(w.shape[1], -1)
        ends, strict = yield from self._by_newton(w, max_distance)
        kept = np.flatnonzero(~np.isnan(ends[0]))
        chosen, places = self.distinct(ends[:, kept])
        longest = np.zeros(len(chosen))
        np.maximum.at(longest, places, max_distance[kept])
        found = yield from self._by_rings(ends[:, kept[chosen]], strict[kept[chosen]], longest)
        real = ~np.isnan(found.points[0])
        labels[kept] = np.where(real, np.cumsum(real) - 1, -1)[places]
        return Minima(found.points[:, real], found.strict[real]), labels

    def _by_newton(self, origins: Array, max_distance: Array) -> Job[Minima]:
        ends, strict = origins.copy(), np.zeros(len(max_distance), bool)
        active, w, heights = np.arange(len(max_distance)), origins, self.height(origins)
        max_step = np.full(len(max_distance), _MAX_STEP / 2)
        for _ in range(30):
            if not len(active):
                break
            step, convex = self.newton(w)
            length = self.length(step)
            trial = w + step * np.minimum(1, max_step / length)
            reached = self.height(trial)
            # This close to the minimum, rounding hides the decrease.
            better = (reached < heights) | (convex & (length < 1e-6))
            w, heights = np.where(better, trial, w), np.where(better, reached, heights)
            max_step = np.where(better, np.minimum(2 * max_step, _MAX_STEP), np.minimum(max_step, length) / 4)
            too_far = self.length(w - origins[:, active]) > max_distance[active]
            ends[:, active], strict[active] = np.where(too_far, np.nan, w), convex & (length < 1e-10)
            going = ~too_far & (length >= 1e-10) & (max_step > 1e-5)
            active, w, heights, max_step = active[going], w[:, going], heights[going], max_step[going]
            yield 1.0
        return Minima(ends, strict)

    def _by_rings(self, origins: Array, strict: Array, max_distance: Array) -> Job[Minima]:
        """Continue by trying points on a circle, which leads away from saddles and along kinks."""
        w, heights, strict = origins.copy(), self.height(origins), strict.copy()
        radius = np.where(strict, 1e-4, max_distance / 16)
        for _ in range(80):
            searching = np.flatnonzero(radius > 1e-9)
            if not len(searching):
                break
            for active in np.array_split(searching, len(searching) // 2048 + 1):
                best, least, most = self._ring(w[:, active], radius[active])
                lower = least < heights[active] - _ROUNDING * abs(heights[active])
                moved = active[lower]
                w[:, moved], heights[moved], strict[moved] = best[:, lower], least[lower], False
                flat = (least == most) & (most == heights[active])
                narrower = np.where(strict[active] | flat, 0, radius[active] / 4)
                radius[active] = np.where(lower, np.minimum(2 * radius[active], _MAX_STEP), narrower)
                yield 1.0
            too_far = self.length(w - origins) > max_distance
            w[:, too_far], radius[too_far] = np.nan, 0
        doubtful = np.flatnonzero(~strict & ~np.isnan(w[0]))
        if len(doubtful):
            confirmed = self._is_minimum(w[:, doubtful], heights[doubtful]) & (radius[doubtful] < 1e-5)
            w[:, doubtful[~confirmed]] = np.nan
            if len(doubtful := doubtful[confirmed]):
                centres = doubtful[self._valley_centres(w[:, doubtful])]
                for centre in np.unique(centres):
                    if not (yield from self._search_confirms(w[:, centre].copy())):
                        w[:, doubtful[centres == centre]] = np.nan
        return Minima(w, strict)

    def _search_confirms(self, w: Array) -> Job[bool]:
        """The search behind verdicts has the last word where the Hessian proves nothing."""
        cell = tuple(np.floor(w / (self.sides[:, 0] * CELL) + _OFFSET))
        if cell not in self._confirmed:
            lower = finish(self._surface.search(w, self._decay))
            away = self.length((lower.position - w)[:, None])[0]
            is_level = self.height(w[:, None])[0] - lower.loss <= 1e-6 * self._rise(w[:, None])[0]
            self._confirmed[cell] = lower.enclosed and bool(away <= _PROBE_RADIUS or is_level)
            yield 1.0
        return self._confirmed[cell]

    def _rise(self, w: Array) -> Array:
        return np.maximum(self._ring(w, _PROBE_RADIUS)[2] - self.height(w), 0)

    def _is_minimum(self, w: Array, heights: Array) -> Array:
        """A flat place is a minimum only beside a slope, or if nothing in the box is lower."""
        _, least, most = self._ring(w, _PROBE_RADIUS)
        rise, rounding = most - heights, _ROUNDING * abs(heights)
        sloped = (rise > 1e3 * rounding) & (heights - least <= 1e-4 * rise)
        lowest, highest = self._height_range
        return np.isfinite(heights) & (sloped | (rise == 0) & (heights <= lowest) & (lowest < highest))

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

    def merged(self, found: Minima) -> tuple[Array, Array]:
        """The distinct minima (k, D), ordered by x and then y, and the place of each given one among them."""
        chosen, places = self.distinct(found.points)
        points, centre = found.points[:, chosen], np.arange(len(chosen))
        if len(loose := np.flatnonzero(~found.strict[chosen])) > 1:
            centre[loose] = loose[self._valley_centres(points[:, loose])]
        kept = np.flatnonzero(np.bincount(centre))
        kept = kept[np.lexsort(np.floor(points[::-1, kept] / self.sides[::-1] / CELL + _OFFSET))]
        rank = np.empty(len(chosen), int)
        rank[kept] = np.arange(len(kept))
        return points[:, kept].T, rank[centre][places]

    def _valley_centres(self, w: Array) -> Array:
        """For each point, the most central of those that it is joined to by a level path."""
        from scipy.sparse.csgraph import connected_components

        cell = CELL
        while len((thinned := self.distinct(w, cell))[0]) > _MOST_LINKED:
            cell *= 1.5
        chosen, places = thinned
        w = w[:, chosen]
        heights = self.height(w)
        rise = self._rise(w)
        scaled = w / self.sides
        a, b = np.nonzero(
            np.abs(scaled[:, None] - scaled[..., None]).max(axis=0) < max(_LINK_DISTANCE, 3 * cell)
        )
        # A straight line along a curved valley rises a little; a ridge between two minima is far higher.
        wall = np.maximum(rise[a], rise[b])
        joined = abs(heights[a] - heights[b]) <= 0.01 * wall
        for share in (0.31, 0.5):
            joined &= self.height(w[:, a] + share * (w[:, b] - w[:, a])) <= heights[a] + wall
        links = np.zeros((len(chosen), len(chosen)), bool)
        links[a, b] = joined
        group = connected_components(links, directed=False)[1]
        centres = np.array([np.bincount(group, row)[group] for row in w]) / np.bincount(group)[group]
        order = np.lexsort([self.length(w - centres), group])
        return chosen[order[np.searchsorted(group[order], group)]][places]
