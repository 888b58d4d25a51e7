"""The objective of each step: a minibatch that depends on the seed and the step alone."""

from collections.abc import Iterable
from functools import lru_cache, partial

import numpy as np

from gdsim.data.samples import chunks
from gdsim.problems.training.network import Network
from gdsim.settings import Array

# Data up to this size is copied whole in each epoch's order, so that a batch is only a slice.
_SMALL_CELLS = 1 << 16


class Penalty:
    """l1 Σ|w| + l2/2 Σw², without the biases. `w` may be a stack (..., weights)."""

    def __init__(self, l1: float, l2: float, penalised: Array) -> None:
        self._l1, self.l2 = l1 * penalised, l2 * penalised

    def value(self, w: Array) -> Array:
        return np.abs(w) @ self._l1 + np.square(w) @ self.l2 / 2

    def gradient(self, w: Array) -> Array:
        return self._l1 * np.sign(w) + self.l2 * w


class BatchSettings:
    """What all batches of one length have in common."""

    def __init__(self, model: Network, penalty: Penalty | None, rows: int, summed: bool, noisy: bool) -> None:
        self.model, self.penalty, self.noisy = model, penalty, noisy
        # Summing multiplies the penalty too, so that the minimum does not move.
        self.weight = rows if summed else 1
        self.scale = np.array(self.weight / max(rows, 1))


class Batch:
    """The penalised loss over some rows, and its derivatives."""

    __slots__ = ("_inputs", "_shared", "_targets")

    def __init__(self, shared: BatchSettings, inputs: Array, targets: Array) -> None:
        self._shared, self._inputs, self._targets = shared, inputs, targets

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        return self._shared.model.shapes

    @property
    def noisy(self) -> bool:
        return self._shared.noisy

    def gradient(self, w: Array) -> Array:
        shared = self._shared
        gradient = shared.model.gradient(w, self._inputs, self._targets, shared.scale)
        return gradient if shared.penalty is None else self._penalise(gradient, w)

    def value(self, w: Array) -> float:
        shared, model = self._shared, self._shared.model
        total = sum(model.head.losses(model.outputs(w, x), y).sum() for x, y in self._pieces(model.chunk))
        return float(
            total * shared.scale + (shared.weight * shared.penalty.value(w) if shared.penalty else 0)
        )

    def hessian(self, w: Array) -> Array:
        hessian = self._hessian_times(w, np.eye(len(w)))
        return (hessian + hessian.T) / 2

    def hessian_vector(self, w: Array, v: Array) -> Array:
        return self._hessian_times(w, v[None])[0]

    def _hessian_times(self, w: Array, directions: Array) -> Array:
        shared = self._shared
        total = np.zeros(directions.shape)
        for inputs, coded in self._pieces(max(shared.model.chunk // len(directions), 64)):
            total += shared.model.hessian_times(w, directions, inputs, coded)
        total *= shared.scale
        return total + shared.weight * shared.penalty.l2 * directions if shared.penalty else total

    def _penalise(self, gradient: Array, w: Array) -> Array:
        shared = self._shared
        return gradient + shared.weight * shared.penalty.gradient(w) if shared.penalty else gradient

    def _pieces(self, size: int) -> Iterable[tuple[Array, Array]]:
        return ((self._inputs[rows], self._targets[:, rows]) for rows in chunks(len(self._inputs), size))


class LongBatch(Batch):
    """Rows of unpacked data, all of them or those in `picked`, a chunk at a time to limit memory use."""

    __slots__ = ("_picked",)

    def __init__(
        self, shared: BatchSettings, inputs: Array, targets: Array, picked: Array | None = None
    ) -> None:
        super().__init__(shared, inputs, targets)
        self._picked = picked

    def gradient(self, w: Array) -> Array:
        model = self._shared.model
        gradient = np.zeros(model.size)
        for inputs, coded in self._pieces(model.chunk):
            gradient += model.gradient(w, inputs, coded, self._shared.scale)
        return self._penalise(gradient, w)

    def _pieces(self, size: int) -> Iterable[tuple[Array, Array]]:
        picked = self._picked
        for span in chunks(len(self._inputs if picked is None else picked), size):
            rows = span if picked is None else picked[span]
            yield self._shared.model.pack(self._inputs[rows], self._targets[rows])


class Batches:
    """Each row is used once per epoch, in a new order; an epoch's last batch may be short."""

    def __init__(
        self,
        model: Network,
        penalty: Penalty | None,
        inputs: Array,
        targets: Array,
        size: int,
        summed: bool,
        seed: int,
    ) -> None:
        rows = len(targets)
        self.size = size if 0 < size < rows else rows
        self.per_epoch = -(-rows // self.size) if rows else 1
        self._inputs, self._targets = inputs, targets
        short = rows - self.size * (self.per_epoch - 1)
        self._settings = [
            BatchSettings(model, penalty, n, summed, self.per_epoch > 1) for n in (self.size, short)
        ]
        self._long = self.size > model.chunk
        self._small = not self._long and inputs.size + rows * model.head.outputs <= _SMALL_CELLS
        self._order = lru_cache(3)(partial(_order, seed, rows))
        self._shuffled = lru_cache(3)(partial(_shuffled, model, inputs, targets, seed))
        self._latest = (0, self._whole() if self.per_epoch == 1 else self._make(0))

    def at(self, t: int) -> Batch:
        """The batch of step `t`, from 1."""
        made_for, batch = self._latest
        if made_for != t - 1 and self.per_epoch > 1:
            batch = self._make(max(t - 1, 0))
            self._latest = (t - 1, batch)
        return batch

    def _whole(self) -> Batch:
        shared = self._settings[0]
        if self._long:
            return LongBatch(shared, self._inputs, self._targets)
        return Batch(shared, *shared.model.pack(self._inputs, self._targets))

    def _make(self, steps_before: int) -> Batch:
        epoch, place = divmod(steps_before, self.per_epoch)
        shared = self._settings[place == self.per_epoch - 1]
        span = slice(place * self.size, (place + 1) * self.size)
        if self._small:
            inputs, coded = self._shuffled(epoch)
            return Batch(shared, inputs[span], coded[:, span])
        rows = self._order(epoch)[span]
        if self._long:
            return LongBatch(shared, self._inputs, self._targets, rows)
        return Batch(shared, *shared.model.pack(self._inputs.take(rows, axis=0), self._targets[rows]))


def _order(seed: int, rows: int, epoch: int) -> Array:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1, epoch))).permutation(rows)


def _shuffled(model: Network, inputs: Array, targets: Array, seed: int, epoch: int) -> tuple[Array, Array]:
    order = _order(seed, len(targets), epoch)
    return model.pack(inputs.take(order, axis=0), targets[order])
