"""How far to go along a direction. Each member of a population searches on its own."""

from typing import Any

import numpy as np

from gdsim.optimizers.gradient import Gradient, dot
from gdsim.settings import Array

# A step must achieve this fraction of the decrease that the slope predicts (Armijo's condition).
ENOUGH = 1e-4
# The usual bound on the slope in the strong Wolfe conditions, as a share of the first slope.
WOLFE_TOLERANCE = 0.9
MAX_HALVINGS = 200
MAX_TRIALS = 60
# A search along a line that falls without end stops at this multiple of its first try.
_MAX_GROWTH = 1e30
# The relative error of a loss: at least, and where its formula subtracts nearly equal numbers.
_ROUNDING, _CANCELLATION = 4 * np.finfo(float).eps, 1e-10


# Trial points may lie where the loss overflows or is undefined; they then count as too far.
@np.errstate(all="ignore")
def backtrack(grad: Gradient, w: Array, g: Array, direction: Array, first: Any) -> Any:
    """Halve the length `first` until the loss falls enough; 0 if it never does."""
    loss, slope = grad.value(w), dot(g, direction)
    searching = slope < 0
    length = first * searching
    for _ in range(MAX_HALVINGS):
        if not searching.any():
            break
        point = w + length * direction
        searching = searching & ~(grad.value(point) <= loss + ENOUGH * length * slope)
        # Once a step is too short to change the position, no shorter one can help.
        moves = (point != w).any(axis=0)
        length, searching = np.where(searching, moves * length / 2, length), searching & moves
    return np.where(searching, 0.0, length)[()]


@np.errstate(all="ignore")
def find_bottom(grad: Gradient, w: Array, g: Array, direction: Array, first: Any, tolerance: Any) -> Any:
    """A length at which the loss has fallen enough and the slope is within `tolerance` of zero.

    These are the strong Wolfe conditions. The bottom lies between `short` and `long`. Secant steps on the
    slope find it quickly, and after each one that gains little, the bracket is split instead.
    """
    loss, slope = grad.value(w), dot(g, direction)
    # The minimum for one minibatch can be far away, and bad for the next minibatch.
    longest = first if grad.noisy else _MAX_GROWTH * first
    resolution = _ROUNDING * dot(np.abs(w), np.abs(direction)) / dot(direction, direction)
    # At a kink the slope never gets small, so the search also ends when the bracket is this narrow.
    narrow = np.minimum(tolerance, 1e-4) ** 2
    searching = slope < 0
    short, long, length = np.zeros_like(slope), np.full_like(slope, np.inf), first * searching
    best, best_slope, by_secant = short, slope, np.zeros_like(searching)
    for trial in range(MAX_TRIALS):
        if not searching.any():
            break
        point = w + length * direction
        # Far from the origin, rounding can make the real move much shorter than the intended one.
        promised = np.minimum(dot(g, point - w), 0.0)
        value, slope_here = grad.value(point), dot(grad(point), direction)
        # A try that is too short to change the slope must not count as too far because of rounding errors.
        error = np.where(np.abs(slope_here - slope) < -1e-3 * slope, _CANCELLATION, _ROUNDING)
        fallen = value <= loss + ENOUGH * promised + error * np.abs(loss)
        level = fallen & (np.abs(slope_here) <= -tolerance * slope)
        falling = fallen & (slope_here < 0)
        short = np.where(searching & (falling | level), length, short)
        long = np.where(falling, long, length)
        searching = searching & ~level & (long - short > resolution + narrow * short) & (short < longest)
        if not searching.any():
            break

        secant = best - best_slope * (length - best) / (slope_here - best_slope)
        gain = np.where(fallen, np.abs(best_slope / slope_here), 0.0)
        inside = (short < secant) & (secant < np.where(long < np.inf, long, 1000 * length))
        by_secant = inside & (~by_secant | (gain > 2))
        best, best_slope = np.where(gain > 1, length, best), np.where(gain > 1, slope_here, best_slope)
        following = np.where(by_secant, secant, _split(short, long, 2.0 ** (trial + 1)))
        length = np.where(searching, np.minimum(following, longest), short)
    return short[()]


def _split(short: Array, long: Array, factor: float) -> Array:
    """The middle of a bracket on a log scale; or `factor` away from its one known end.

    The first try can be wrong by many powers of ten, so the caller makes `factor` grow with each try.
    """
    return np.where(long < np.inf, np.maximum(np.sqrt(short) * np.sqrt(long), long / factor), factor * short)
