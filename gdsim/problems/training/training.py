"""A model on its data, ready to be descended, measured and exported."""

from collections.abc import Iterator
from math import inf, nan
from typing import Any

import numpy as np

from gdsim.data.limits import MAX_HESSIAN_WEIGHTS, MAX_HESSIAN_WORK
from gdsim.data.prepare import Data
from gdsim.data.samples import chunks
from gdsim.errors import InputError
from gdsim.problems.training.batches import Batches, Penalty
from gdsim.problems.training.metrics import Metrics, Split, rows_in_a_millisecond
from gdsim.problems.training.names import WeightNames
from gdsim.problems.training.network import network_for
from gdsim.problems.training.probe import Shortcut
from gdsim.problems.training.settings import TrainingSettings
from gdsim.settings import Array
from gdsim.tasks.jobs import Job, finish


class Training:
    """Holds no weights but the first, so any number of runs and threads can share it."""

    floor = None

    def __init__(self, settings: TrainingSettings, data: Data, seed: int) -> None:
        self.settings, self.data = settings, data
        self.model = settings.model_for(data.task)
        hidden = settings.hidden if self.model == "mlp" else ()
        network = self._network = network_for(
            len(data.input_names), hidden, len(data.classes), settings.activation, settings.bias
        )
        self.shapes = network.shapes
        self.start = self._first_weights(seed)
        self._units = [
            data.input_names,
            *([f"h{depth}.{unit + 1}" for unit in range(size)] for depth, size in enumerate(hidden, 1)),
            data.classes if network.head.outputs > 1 else [data.target_name],
        ]
        self.names = WeightNames(self._units, [settings.bias] * (len(hidden) + 1))

        inputs = data.design if settings.bias else np.ascontiguousarray(data.design[:, :-1])
        cut = len(data.train_targets)
        train = Split(network, inputs[:cut], data.train_targets)
        self._splits = (train, Split(network, inputs[cut:], data.test_targets))
        share = rows_in_a_millisecond(network) / max(data.rows, 1)
        self.estimate_is_exact = share >= 1
        self._samples = [split.sample(max(round(share * len(split.targets)), 50)) for split in self._splits]

        penalised = settings.l1 or settings.l2
        self._penalty = Penalty(settings.l1, settings.l2, network.penalised()) if penalised else None
        self._shortcut = Shortcut(network, self._penalty, self._samples[0], self.estimate_is_exact)
        summed = settings.reduction == "sum"
        batches = Batches(
            network, self._penalty, train.inputs, train.targets, settings.batch_size, summed, seed
        )
        self.objective = batches.at
        self.steps_per_epoch = batches.per_epoch
        self.step_cost = max(batches.size, 1) * network.size
        hessian_work = self.step_cost * sum(network.sizes[1:])
        self.has_hessian = network.size <= MAX_HESSIAN_WEIGHTS and hessian_work <= MAX_HESSIAN_WORK

    def measure(self, w: Array) -> Metrics:
        """Exact figures over every row. Only the training loss includes the penalty."""
        return finish(self.measure_in_slices(w))

    def measure_in_slices(self, w: Array) -> Job[Metrics]:
        """`measure`, pausing about every two milliseconds."""
        return self._score(w, *self._splits)

    def estimate(self, w: Array) -> Metrics:
        """`measure` on a fixed sample of rows that takes about a millisecond."""
        return finish(self._score(w, *self._samples))

    def losses(self, weights: Array, rows: int | None = None) -> Array:
        """The training loss of each column of `weights`, on the estimate's rows, or on `rows` of them."""
        sample = self._samples[0] if rows is None else self._samples[0].sample(rows)
        stack = np.ascontiguousarray(weights.T, dtype=float)
        with np.errstate(all="ignore"):
            return sample.losses(stack) + (self._penalty.value(stack) if self._penalty else 0)

    def loss_within_reach(self, w: Array) -> float:
        """An estimated loss that one well-scaled step from `w` attains; infinite if that cannot be told."""
        with np.errstate(all="ignore"):
            ends = self._shortcut.ends(w)
        return float(np.fmin.reduce(self.losses(ends.T), initial=inf))

    def predict(self, w: Array, inputs: Array) -> Array:
        """For prepared inputs: probabilities (rows, classes), or values (rows,) in the target's own units."""
        network, classes = self._network, len(self.data.classes)
        predictions = np.empty((len(inputs), classes) if classes else len(inputs))
        with np.errstate(all="ignore"):
            for rows in chunks(len(inputs), network.chunk):
                block = inputs[rows]
                if network.bias:
                    block = np.column_stack([block, np.ones(len(block))])
                predictions[rows] = network.head.predict(network.outputs(w, block))
            return self.data.target_in_own_units(predictions)

    def confusion(self, w: Array, test: bool = False) -> Array:
        """Counts of rows, with the true class down and the predicted class across."""
        network, split, classes = self._network, self._splits[test], len(self.data.classes)
        counts = np.zeros(classes**2, dtype=int)
        with np.errstate(all="ignore"):
            for rows in chunks(len(split.targets) if classes else 0, network.chunk):
                guesses = network.head.guess(network.outputs(w, split.inputs[rows]))
                counts += np.bincount(split.targets[rows] * classes + guesses, minlength=len(counts))
        return counts.reshape(classes, classes)

    def weights_in_own_units(self, w: Array) -> list[tuple[str, float]]:
        """The same model for unstandardised data. Undoing the centring may give it biases that it lacked."""
        data, bias = self.data, self.settings.bias
        layers = [
            layer.copy() if bias else np.vstack([layer, np.zeros(layer.shape[1])])
            for layer in self._network.layers(w)
        ]
        with np.errstate(all="ignore"):
            layers[0][:-1] /= data.scale[:, None]
            layers[0][-1] -= data.offset @ layers[0][:-1]
            layers[-1] *= data.target_scale
            layers[-1][-1] += data.target_offset
        biased = [bias] * len(layers)
        biased[0] |= bool(data.offset.any())
        biased[-1] |= bool(data.target_offset)
        kept = [layer if has else layer[:-1] for layer, has in zip(layers, biased, strict=True)]
        values = np.concatenate([layer.ravel() for layer in kept]).tolist()
        return list(zip(WeightNames(self._units, biased), values, strict=True))

    def weights_table(self, w: Array) -> Iterator[tuple[Any, ...]]:
        """A header, then each weight in the data's own units."""
        yield "weight", "value"
        yield from self.weights_in_own_units(w)

    def predictions_table(self, w: Array) -> Iterator[tuple[Any, ...]]:
        """A header, then a prediction for each row used, in the order of the source."""
        data = self.data
        yield "row", "split", data.target_name, "predicted", *(f"p({name})" for name in data.classes)
        order, classes = np.argsort(data.row_numbers), np.array(data.classes, dtype=object)
        for span in chunks(data.rows, self._network.chunk):
            rows = order[span]
            predicted, targets = self.predict(w, data.design[rows, :-1]), data.targets[rows]
            columns = [data.row_numbers[rows], np.where(rows < len(data.train_targets), "train", "test")]
            if data.classes:
                columns += [classes[targets], classes[predicted.argmax(axis=1)], *predicted.T]
            else:
                columns += [data.own_targets[rows], predicted]
            yield from zip(*(column.tolist() for column in columns), strict=True)

    def _first_weights(self, seed: int) -> Array:
        settings, network = self.settings, self._network
        if settings.start:
            if len(settings.start) != network.size:
                raise InputError(f"start: the model has {network.size} weights, not {len(settings.start)}")
            return np.array(settings.start, dtype=float)
        suited = "zeros" if len(network.sizes) == 2 else "he" if settings.activation == "relu" else "glorot"
        init = suited if settings.init == "auto" else settings.init
        return network.first_weights(init, np.random.default_rng(seed))

    def _score(self, w: Array, train: Split, test: Split) -> Job[Metrics]:
        # With no points drawn yet, a NaN loss would pass for divergence.
        loss, accuracy = (yield from train.score(w)) if len(train.targets) else (0.0, nan)
        if self._penalty:
            with np.errstate(all="ignore"):
                loss += float(self._penalty.value(w))
        return Metrics(loss, accuracy, *(yield from test.score(w)))
