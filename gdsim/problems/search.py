"""The reference search: how much lower the loss can go from a point. Verdicts are measured against it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gdsim.errors import Progress
from gdsim.settings import Array

ROUNDING = 4 * np.finfo(float).eps


class Reference(NamedTuple):
    loss: float
    # How far the minimum is from where the search began.
    distance: float
    # False if the loss was still falling when the search gave up.
    enclosed: bool
    position: Array
    # Losses that differ by less than this cannot be told apart.
    rounding: float


def decayed(value: Any, w: Array, decay: float) -> Any:
    """The loss that weight decay makes an optimizer minimise. Points are the columns of `w`."""
    return value + decay / 2 * (w * w).sum(axis=0) if decay else value


@np.errstate(all="ignore")
def minimise(
    objective: Any,
    start: Array,
    decay: float,
    iterations: int,
    progress: Progress,
    transform: Callable[[Array, bool], Array] = lambda v, transposed: v,
    l1: Array | None = None,
) -> Reference:
    """SciPy's L-BFGS-B on `objective` plus the decay, and plus `l1`·|w| if given.

    It searches over z, where w = start + transform(z), which lets the caller undo a bad scaling.
    With `l1` the transform must be diagonal, and w is split into two positive parts to remove the kinks.
    """
    from scipy.optimize import minimize

    size = len(start)
    lowest: list[Any] = [np.inf, start]

    def loss_and_slope(z: Array) -> tuple[float, Array]:
        progress(0)
        w = start + transform(z, False) if l1 is None else transform(z[:size] - z[size:], False)
        loss, slope = (
            decayed(objective.value(w), w, decay),
            transform(objective.gradient(w) + decay * w, True),
        )
        if (total := loss if l1 is None else loss + l1 @ np.abs(w)) < lowest[0]:
            lowest[:] = total, w
        if l1 is not None:
            price = transform(l1, True)
            loss, slope = loss + price @ (z[:size] + z[size:]), np.concatenate([price + slope, price - slope])
        return loss / unit, slope / unit

    # SciPy's first step has length 1 and its tolerances are absolute, so the loss is brought near 1.
    unit = abs(objective.value(start)) or 1.0
    first, bounds = np.zeros(size), None
    if l1 is not None:
        scaled = start / transform(np.ones(size), False)
        first, bounds = np.concatenate([scaled, -scaled]).clip(0), [(0, None)] * 2 * size
    options = {"maxfun": iterations, "maxiter": iterations, "ftol": 1e-14, "gtol": 0, "maxls": 40}
    found = minimize(loss_and_slope, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    loss, w = lowest
    return Reference(float(loss), float(np.linalg.norm(w - start)), found.status != 1, w, 8 * ROUNDING * unit)
