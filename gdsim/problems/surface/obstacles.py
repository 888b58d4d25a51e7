"""What holds a run up on a surface, from the gradient and the Hessian where it stands."""

from collections.abc import Callable

import numpy as np

from gdsim.problems.base import Obstacle
from gdsim.problems.search import ROUNDING, Reference
from gdsim.settings import Array


def find_obstacle(
    gradient: Callable[[Array], Array],
    hessian: Array,
    w: Array,
    after: Array,
    gap: float,
    scale: float,
    lower: Reference,
) -> Obstacle | None:
    """`after` is the next position, `gap` the height above `lower`, `scale` the distance travelled."""
    slope = gradient(w)
    steepness, way = float(np.linalg.norm(slope)), lower.position - w
    nudge = 1e-6 * scale * slope / (steepness or 1)
    if _jumps(gradient, w + nudge, after - nudge):
        return Obstacle("kink", "The slope jumps at a kink here, and does not shrink towards it.")
    least, most = np.linalg.eigvalsh(hessian)[[0, -1]]
    # However little a saddle has to offer beside the way there, it is no minimum.
    if not gap and not (way.any() and least < -1e-3 * abs(most)):
        return None
    if not steepness or newton_distance(slope, hessian, w) <= min(1e-3 * scale, 0.1 * lower.distance):
        # Further along the way down, a plateau is still exactly level.
        if lower.enclosed and gradient(w + way / 4) @ way >= -1e-12 * gap:
            return Obstacle("plateau", "It is on a plateau.")
        place = "a maximum" if most < 0 else "a saddle" if len(w) > 1 else "a level point"
        return Obstacle("saddle", f"It is at {place}, where |∇f| = {steepness:.3g}.")
    if lower.enclosed and steepness * lower.distance < 0.05 * gap:
        return Obstacle("plateau", f"It is on a plateau, where |∇f| = {steepness:.3g}.")
    return None


def newton_distance(slope: Array, hessian: Array, w: Array) -> float:
    """How far away the slope is zero, by the curvature here."""
    curvatures, axes = np.linalg.eigh(hessian)
    along = slope @ axes
    # Along a direction with no curvature, a slope that is only rounding leads nowhere.
    rounding = 1e-12 * np.abs(along).max() + ROUNDING * np.abs(curvatures).max() * np.abs(w).max()
    return float(np.linalg.norm(np.where(np.abs(along) <= rounding, 0, along / curvatures)))


def _jumps(gradient: Callable[[Array], Array], first: Array, second: Array) -> bool:
    """Whether the gradient's change between two points stays as large however far the stretch is halved."""
    slopes = [gradient(first), gradient(second)]
    whole = np.linalg.norm(slopes[0] - slopes[1])
    if np.abs(first - second).max() < 1e-11 * np.abs(first).max() or not whole > 1e-3 * np.abs(slopes).max():
        return False
    for _ in range(12):
        slope = gradient(middle := (first + second) / 2)
        if np.linalg.norm(slope - slopes[0]) > np.linalg.norm(slope - slopes[1]):
            second, slopes[1] = middle, slope
        else:
            first, slopes[0] = middle, slope
    return bool(np.linalg.norm(slopes[0] - slopes[1]) > 0.3 * whole)
