"""Data laid flat for drawing, and the way back from the drawing to a model's inputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdsim.settings import Array

_SAMPLE_CELLS = 2_000_000
_SUBSPACE = 32


@dataclass(frozen=True, eq=False)
class Plane:
    labels: tuple[str, ...]
    is_projection: bool
    train: Array
    test: Array
    inputs_at: Callable[[Array], Array]

    @property
    def dimensions(self) -> int:
        return len(self.labels)


def principal_plane(train: Array, test: Array, dimensions: int) -> Plane:
    """The plane through the training inputs' mean along their first principal components."""
    width = train.shape[1]
    sample = train[: _SAMPLE_CELLS // width]
    mean = sample.mean(axis=0)
    centred = sample - mean
    # Subspace iteration: exact for narrow data, and for wide data far cheaper than a full decomposition.
    basis = np.eye(width, min(width, _SUBSPACE))
    if width > _SUBSPACE:
        basis = np.random.default_rng(0).normal(size=basis.shape)
        for _ in range(8):
            basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    reduced = centred @ basis
    variances, directions = np.linalg.eigh(reduced.T @ reduced)
    axes = (basis @ directions)[:, ::-1][:, :dimensions]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(dimensions)])
    shares = variances[::-1][:dimensions].clip(0) / (np.square(centred).sum() or 1)
    labels = tuple(f"Principal component {i} ({share:.0%} of variance)" for i, share in enumerate(shares, 1))
    origin = mean @ axes
    return Plane(labels, True, train @ axes - origin, test @ axes - origin, lambda at: mean + at @ axes.T)
