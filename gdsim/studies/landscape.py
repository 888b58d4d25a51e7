"""The loss over a plane of weights, on which the runs' paths can be drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gdsim.pca import principal_axes
from gdsim.problems.base import Problem
from gdsim.settings import Array
from gdsim.studies.partial_results import Frozen
from gdsim.tasks.jobs import Job

_MARGIN = 0.15
# The principal components come from at most so many points, and so many numbers.
_MOST_POINTS, _MOST_NUMBERS = 160, 3_000_000
# Roughly the operations in one slice of work.
_SLICE_WORK = 1_000_000


@dataclass(frozen=True, eq=False)
class Landscape(Frozen):
    problem: Problem
    # The weights at (0, 0), and the change in them along x and along y, a row each.
    origin: Array
    axes: Array
    exact: bool
    labels: tuple[str, str]
    # The share of the paths' variance along each axis.
    explained: tuple[float, float]
    box: tuple[float, ...] = ()

    @classmethod
    def of(cls, problem: Problem, paths: Sequence[Array]) -> Self:
        """The weights' own plane if there are at most two, or that of the paths' principal components."""
        size = problem.start.size
        kept = [problem.start[None], *(_before_diverging(problem, path) for path in paths if len(path))]
        if size <= 2:
            names = (*problem.names, "(the model has one weight)")
            plane = cls(problem, np.zeros(size), np.eye(2, size), True, (names[0], names[1]), (1.0, 0.0))
            points = np.vstack([*kept, plane._optimum()])
            spreads = np.append(points.var(axis=0), 0)[:2]
            plane = replace(plane, explained=_shares(spreads, spreads.sum()))
            kept.append(points[-1:])
        else:
            origin, axes, explained = _principal_plane(kept)
            x, y = (f"Component {n} ({share:.1%} of the variance)" for n, share in enumerate(explained, 1))
            plane = cls(problem, origin, axes, False, (x, y), explained)
        return replace(plane, box=_box_around(np.vstack([plane.project(path) for path in kept])))

    def project(self, weights: Array) -> Array:
        """From (n, weights) to (n, 2)."""
        with np.errstate(all="ignore"):
            return weights @ self.axes.T - self.axes @ self.origin

    def weights_at(self, points: ArrayLike) -> Array:
        """From (2, n) to (weights, n), or from one point to one set of weights."""
        return (np.transpose(points) @ self.axes + self.origin).T

    def loss_at(self, point: ArrayLike) -> float:
        return float(self._losses(np.reshape(point, (2, 1)))[0])

    def heights(self, xs: ArrayLike, ys: ArrayLike) -> Job[Array]:
        grid = np.array(np.meshgrid(np.asarray(xs, float), np.asarray(ys, float)))
        points, heights = grid.reshape(2, -1), np.empty(grid[0].size)
        count = max(_SLICE_WORK // ((self.problem.rough_cost or 10_000) + 100), 1)
        for first in range(0, len(heights), count):
            heights[first : first + count] = self._losses(points[:, first : first + count])
            yield
        return heights.reshape(grid[0].shape)

    @property
    def note(self) -> str:
        where = "" if self.exact else ", on the plane that lies closest to the paths"
        return f"{self.problem.rough_note}{where}."

    def _losses(self, points: Array) -> Array:
        return self.problem.rough_losses(self.weights_at(points))

    @np.errstate(all="ignore")
    def _optimum(self) -> Array:
        """By Newton's method on differences of heights. On separable data it stops once gains are slight."""
        point = self.project(self.problem.start)
        stencil, lengths = np.mgrid[-1:2, -1:2].reshape(2, 9), np.array([0, 2, 1, 0.5, 0.1, 0.01, 1e-3])
        first = self.loss_at(point)
        for _ in range(15):
            f = self._losses(point[:, None] + 1e-3 * stencil).reshape(3, 3)
            if not np.isfinite(f).all():
                break
            mixed = (f[2, 2] - f[2, 0] - f[0, 2] + f[0, 0]) / 4
            hessian = [[np.diff(f[:, 1], 2)[0], mixed], [mixed, np.diff(f[1], 2)[0]]]
            slope = np.array([f[2, 1] - f[0, 1], f[1, 2] - f[1, 0]]) / 2
            candidates = point[:, None] - np.outer(1e-3 * np.linalg.lstsq(hessian, slope, 1e-9)[0], lengths)
            losses = np.nan_to_num(self._losses(candidates), nan=math.inf)
            point = candidates[:, losses.argmin()]
            if losses[0] - losses.min() <= 1e-4 * min(first, 1.0):
                break
        return self.weights_at(point)


@np.errstate(all="ignore")
def _before_diverging(problem: Problem, path: Array) -> Array:
    """A path that ends far above its start is cut short, since its end would shrink all else to a dot."""
    first, last = problem.rough_losses(np.array([problem.start, path[-1]]).T)
    if last <= 100 * abs(first) and np.isfinite(path[-1]).all():
        return path
    far = ~(np.linalg.norm(path - problem.start, axis=1) < 10 * (1 + np.linalg.norm(problem.start)))
    return path[: far.argmax()] if far.any() else path


def _shares(spreads: Array, total: float) -> tuple[float, float]:
    x, y = (spreads / total if total > 0 else np.zeros(2)).tolist()
    return x, y


def _principal_plane(paths: list[Array]) -> tuple[Array, Array, tuple[float, float]]:
    size = paths[0].shape[1]
    each = max(min(_MOST_POINTS, _MOST_NUMBERS // size) // max(len(paths) - 1, 1), 3)
    thinned = (
        path[np.linspace(0, len(path) - 1, min(each, len(path))).round().astype(int)] for path in paths[1:]
    )
    points = np.vstack([paths[0][:0], *thinned], dtype=float)
    points = points if len(points) else paths[0].copy()
    # Measured from the first point, weights that have not moved are exactly zero.
    origin = points[0] + (points - points[0]).mean(axis=0)
    plane, (x, y) = principal_axes(points - origin, 2)
    # The start lies to the lower left, so that the picture does not flip as the paths grow.
    return origin, plane * np.where(plane @ (paths[0][0] - origin) > 0, -1, 1)[:, None], (float(x), float(y))


def _box_around(points: Array) -> tuple[float, ...]:
    low, high = points.min(axis=0), points.max(axis=0)
    longest = float((high - low).max())
    halves = np.maximum(high - low, longest / 3 if longest > 1e-9 * np.abs(points).max() else 2.0) * (
        0.5 + _MARGIN
    )
    centre = (low + high) / 2
    return tuple(np.column_stack([centre - halves, centre + halves]).ravel().tolist())
