"""Loss and accuracy over a split, in chunks of rows so that memory stays flat."""

from math import nan

import numpy as np

from gdsim.data.samples import chunks
from gdsim.problems.training.heads import Squared
from gdsim.problems.training.network import Network
from gdsim.settings import Array
from gdsim.tasks.jobs import Job

_WORK_IN_A_MILLISECOND = 1_000_000


def row_work(model: Network) -> int:
    """Roughly the operations for one row. They are counted because a clock would make results vary."""
    return model.size // 8 + sum(model.sizes[1:-1]) + 15 * max(model.head.outputs, 2)


def rows_in_a_millisecond(model: Network) -> int:
    return max(_WORK_IN_A_MILLISECOND // row_work(model), 100)


class Split:
    def __init__(self, model: Network, inputs: Array, targets: Array) -> None:
        self._model, self.inputs, self.targets = model, inputs, targets
        self._regression = isinstance(model.head, Squared)
        self._variance = float(np.var(targets - targets[0])) if self._regression and len(targets) else 0.0

    def sample(self, rows: int) -> "Split":
        return Split(self._model, self.inputs[:rows], self.targets[:rows])

    def score(self, w: Array) -> Job[tuple[float, float]]:
        """The mean loss and the accuracy, with a pause after about every two milliseconds of work."""
        model, head, count = self._model, self._model.head, len(self.targets)
        if not count:
            return nan, nan
        stint = 2 * rows_in_a_millisecond(model)
        loss, hits, paused_at = 0.0, 0, 0
        for rows in chunks(count, min(model.chunk, stint)):
            if rows.stop - paused_at > stint:
                paused_at = rows.start
                yield
            with np.errstate(all="ignore"):
                z, targets = model.outputs(w, self.inputs[rows]), self.targets[rows]
                loss += float(head.losses(z, head.code(targets)).sum())
                if not self._regression:
                    hits += int(np.count_nonzero(head.guess(z) == targets))
        loss /= count
        if self._regression:
            return loss, 1 - 2 * loss / self._variance if self._variance else nan
        return loss, hits / count

    def losses(self, stack: Array) -> Array:
        """The mean loss of each of a stack of weights (members, weights)."""
        model, count = self._model, len(self.targets)
        total = np.zeros(len(stack))
        for rows in chunks(count, model.chunk):
            inputs, coded = self.inputs[rows], model.head.code(self.targets[rows])
            for members in chunks(len(stack), model.chunk // len(inputs)):
                total[members] += model.head.losses(model.outputs(stack[members], inputs), coded).sum(axis=-1)
        return total / max(count, 1)
