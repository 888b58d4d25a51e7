"""How far to go along a direction. Each member of a population searches on its own."""

from typing import Any

import numpy as np

from gdsim.optimizers.gradient import Gradient, dot
from gdsim.settings import Array

# A step must achieve this fraction of the decrease that the slope predicts (Armijo's condition).
ENOUGH = 1e-4
MAX_HALVINGS = 50
MAX_TRIALS = 30
_ROUNDING = 4 * np.finfo(float).eps


# Trial points may lie where the loss overflows or is undefined; they then count as too far.
@np.errstate(all="ignore")
def backtrack(grad: Gradient, w: Array, direction: Array, slope: Any, first: Any) -> Any:
    """Halve the length `first` until the loss falls enough; 0 if it never does."""
    loss = grad.value(w)
    searching = slope < 0
    length = first * searching
    for _ in range(MAX_HALVINGS):
        if not searching.any():
            break
        searching = searching & ~(grad.value(w + length * direction) <= loss + ENOUGH * length * slope)
        length = np.where(searching, length / 2, length)
    return np.where(searching, 0.0, length)[()]


@np.errstate(all="ignore")
def find_bottom(grad: Gradient, w: Array, direction: Array, slope: Any, first: Any, tolerance: Any) -> Any:
    """A length at which the loss has fallen enough and the slope is within `tolerance` of zero.

    These are the strong Wolfe conditions. Secant steps on the slope are kept inside a bracket.
    """
    loss = grad.value(w)
    # The minimum for one minibatch can be far away, and bad for the next minibatch.
    longest = first if grad.noisy else np.inf
    resolution = _ROUNDING * np.sqrt(dot(w, w) / dot(direction, direction))
    searching = slope < 0
    short, long, length = np.zeros_like(slope), np.full_like(slope, np.inf), first * searching
    before, slope_before = short, slope
    for _ in range(MAX_TRIALS):
        if not searching.any():
            break
        point = w + length * direction
        fallen = grad.value(point) <= loss + ENOUGH * length * slope + _ROUNDING * np.abs(loss)
        slope_here = dot(grad(point), direction)
        level = fallen & (np.abs(slope_here) <= -tolerance * slope)
        falling = fallen & (slope_here < 0)
        short = np.where(searching & (falling | level), length, short)
        long = np.where(falling, long, length)
        searching = searching & ~level & (long - short > resolution) & (short < longest)

        secant = length - slope_here * (length - before) / (slope_here - slope_before)
        fallback = np.where(long < np.inf, (short + long) / 2, 4 * length)
        trusted = (short < secant) & (secant < np.where(long < np.inf, long, 1000 * length))
        before, slope_before = length, slope_here
        length = np.where(searching, np.minimum(np.where(trusted, secant, fallback), longest), short)
    return short[()]
