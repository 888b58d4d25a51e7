"""A change of the first layer's variables that makes its inputs look uncorrelated and of size 1."""

import numpy as np

from gdsim.problems.training.network import Network
from gdsim.settings import Array

_MOST_INPUTS, _MOST_CELLS = 300, 1_000_000


class Whitening:
    def __init__(self, model: Network, inputs: Array, curvatures: Array, diagonal: bool) -> None:
        """`curvatures` is what penalties add for each weight. If `diagonal`, the inputs are only scaled."""
        self._model, width = model, inputs.shape[1]
        sample, ridge = inputs[: _MOST_CELLS // width], model.layers(curvatures)[0][:, 0]
        sizes = np.sqrt(np.square(sample).mean(axis=0) + ridge)
        self._scales = 1 / np.where(sizes > 0, sizes, 1)[:, None]
        self._turn = None
        if not diagonal and width <= _MOST_INPUTS:
            # The rows themselves are factored: their products would lose a feature that is far from 0.
            rows = np.vstack([sample / np.sqrt(len(sample)), np.diag(np.sqrt(ridge))]) * self._scales.T
            _, values, axes = np.linalg.svd(np.linalg.qr(rows, mode="r"))
            # A direction that no row has is left unscaled.
            self._turn = axes.T / np.where(values > 1e-13, values, 1)

    def __call__(self, vector: Array, transposed: bool) -> Array:
        vector = vector.copy()
        layer = self._model.layers(vector)[0]
        if self._turn is None:
            layer *= self._scales
        else:
            layer[:] = (
                self._turn.T @ (self._scales * layer) if transposed else self._scales * (self._turn @ layer)
            )
        return vector
