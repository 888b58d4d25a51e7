"""What the exact Hessian says about a point."""

import math
from typing import NamedTuple

import numpy as np

from gdsim.problems.surface import Surface
from gdsim.settings import Array


class Curvature(NamedTuple):
    values: Array  # eigenvalues, ascending; all zero where the Hessian is undefined
    axes: Array  # eigenvectors, as columns

    @classmethod
    def at(cls, surface: Surface, w: Array) -> "Curvature":
        hessian = surface.hessian(w)
        usable = np.abs(hessian).max() < 1e150
        return cls(*np.linalg.eigh(hessian if usable else np.zeros_like(hessian)))

    @property
    def shape(self) -> str:
        """What a stationary point with this curvature would be."""
        low, high = self.values[0], self.values[-1]
        negligible = 1e-9 * max(-low, high)
        if low > negligible:
            return "minimum"
        if high < -negligible:
            return "maximum"
        return "saddle" if low < -negligible and high > negligible else "flat"

    @property
    def condition(self) -> float:
        sizes = np.abs(self.values)
        return float(sizes.max()) / float(sizes.min()) if sizes.min() > 0 else math.inf

    @property
    def stability_limit(self) -> float:
        """The learning rate above which plain descent overshoots by more at each step."""
        return 2 / float(self.values[-1]) if self.values[-1] > 0 else math.inf
