"""Principal components, of data and of paths."""

import numpy as np

from gdsim.settings import Array


def principal_axes(centred: Array, count: int) -> tuple[Array, Array]:
    """`count` orthonormal rows, and the share of the variance along each. The points have mean 0."""
    wide = centred.shape[0] < centred.shape[1]
    # The smaller of the two Gram matrices has the same eigenvalues above zero.
    variances, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    found = np.flatnonzero(variances > 1e-12 * variances[-1])[::-1][:count]
    axes = vectors[:, found].T @ centred if wide else vectors[:, found].T
    # Where the points span fewer dimensions, fixed random directions complete the axes.
    spare = np.random.default_rng(0).standard_normal((count - len(found), centred.shape[1]))
    shares = np.append(variances[found] / variances.sum(), np.zeros(len(spare)))
    return np.linalg.qr(np.vstack([axes, spare]).T)[0].T, shares
