"""A preconditioned step, which badly scaled inputs cannot slow. It shows whether a slow run has converged."""

from functools import cached_property

import numpy as np

from gdsim.problems.training.batches import BatchSettings, LongBatch, Penalty
from gdsim.problems.training.metrics import Split
from gdsim.problems.training.network import Network
from gdsim.settings import Array

# A length of 1 is Newton's step for linear regression; classifiers curve less, and need longer ones.
_LENGTHS = 4.0 ** np.arange(-1, 4)
_MOST_INPUTS = 200
# With fewer, a step could lower the loss of a sample just by learning its rows.
_ROWS_A_WEIGHT = 20


class Probe:
    """Moves the first layer alone, down the gradient that it would have if its inputs were whitened."""

    def __init__(self, model: Network, penalty: Penalty | None, sample: Split, is_whole: bool) -> None:
        rows, width = sample.inputs.shape
        self._model, self._inputs = model, sample.inputs
        self._batch = LongBatch(
            BatchSettings(model, penalty, rows, False, False), sample.inputs, sample.targets
        )
        enough = 1 if is_whole else _ROWS_A_WEIGHT * width * model.sizes[1]
        self._usable = width <= _MOST_INPUTS and rows >= enough

    def ends(self, w: Array) -> Array:
        """Where steps of several lengths lead, a row each."""
        if not self._usable:
            return np.empty((0, len(w)))
        direction = np.zeros(len(w))
        slopes = self._model.layers(self._batch.gradient(w))[0]
        self._model.layers(direction)[0][:] = self._whitening @ slopes
        return w - _LENGTHS[:, None] * direction

    @cached_property
    def _whitening(self) -> Array:
        moments = self._inputs.T @ self._inputs / len(self._inputs)
        # Inverting at a common scale keeps a column of small numbers from passing for rounding.
        sizes = np.sqrt(np.where(moments.diagonal() > 0, moments.diagonal(), 1))
        scales = np.outer(sizes, sizes)
        return np.linalg.pinv(moments / scales, rtol=1e-12, hermitian=True) / scales
