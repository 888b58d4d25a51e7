"""Data laid flat for drawing, and the way back from the drawing to a model's inputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdsim.pca import principal_axes
from gdsim.settings import Array

_SAMPLE_CELLS = 2_000_000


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
    sample = train[: _SAMPLE_CELLS // train.shape[1]]
    mean = sample.mean(axis=0)
    axes, shares = principal_axes(sample - mean, dimensions)
    axes = axes.T
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(dimensions)])
    labels = tuple(f"Principal component {i} ({share:.0%} of variance)" for i, share in enumerate(shares, 1))
    origin = mean @ axes
    return Plane(labels, True, train @ axes - origin, test @ axes - origin, lambda at: mean + at @ axes.T)
