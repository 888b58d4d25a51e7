"""The largest eigenvalue of the Hessian, from its products with vectors."""

import math
from typing import Any

import numpy as np

from gdsim.settings import Array

# Up to this size, a product for each column is less work than Lanczos's method.
_SMALL = 12
_LANCZOS_VECTORS, _MOST_RESTARTS = 12, 40


def sharpness(objective: Any, w: Array) -> float:
    """NaN where the Hessian is undefined."""
    size = len(w)
    if size <= _SMALL:
        hessian = np.array([objective.hessian_vector(w, axis) for axis in np.eye(size)])
        return float(np.linalg.eigvalsh(hessian)[-1]) if np.isfinite(hessian).all() else math.nan

    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    first = np.random.default_rng(0).standard_normal(size)
    scale = float(np.linalg.norm(objective.hessian_vector(w, first)) / np.linalg.norm(first))
    if not 0 < scale < math.inf:
        return 0.0 if scale == 0 else math.nan
    # The shift makes the tolerance, which is relative, work for an eigenvalue near 0 too.
    shifted = LinearOperator((size, size), lambda v: objective.hessian_vector(w, v) / scale + v, dtype=float)
    try:
        (top,), _ = eigsh(
            shifted, 1, which="LA", v0=first, ncv=_LANCZOS_VECTORS, maxiter=_MOST_RESTARTS, tol=1e-6
        )
    except ArpackError:
        return math.nan
    # ARPACK may restart from a random vector, which changes the last digits.
    return (float(f"{top:.9g}") - 1) * scale
