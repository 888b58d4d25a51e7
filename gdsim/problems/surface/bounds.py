"""Where a run on a surface counts as diverged. Single runs and maps share this one test."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gdsim.settings import Array


def grid_over(box: ArrayLike, count: int) -> Array:
    """Evenly spaced points of a box, `count` along each side, as columns."""
    sides = [np.linspace(low, high, count) for low, high in np.reshape(box, (-1, 2))]
    return np.reshape(np.meshgrid(*sides), (len(sides), -1))


class Bounds(NamedTuple):
    # Height alone is not enough, since a run can shoot up a steep wall and come back; nor is
    # distance alone, since a minimum can lie far outside the box.
    upper: float
    reach: float
    lower: float
    # The longer side of the box.
    size: float

    @classmethod
    def of(cls, value: Callable[[Array], Any], sides: tuple[float, ...], start: Array) -> "Bounds":
        box = np.reshape(sides, (-1, 2))
        heights = np.append(value(grid_over(box, 9)), value(start))
        heights = heights[np.isfinite(heights)]
        return cls(
            upper=float(heights.max(initial=0.0)),
            reach=1e3 * float(max(np.abs(box).max(), np.abs(start).max())),
            lower=-1e12 * float(np.abs(heights).max(initial=1.0)),
            size=float(np.ptp(box, axis=1).max()),
        )

    def escaped(self, w: Array, loss: Any) -> Any:
        """Whether each point, of shape (coordinates, ...), has diverged."""
        blown_up = (loss > self.upper) & (np.abs(w).max(axis=0) > self.reach)
        return blown_up | (loss < self.lower) | ~np.isfinite(loss)
