"""A model on its data, ready to be descended, measured and exported."""

from collections.abc import Iterator, Sequence
from copy import copy
from math import nan
from typing import Any

import numpy as np

from gdsim.data.limits import MAX_HESSIAN_WEIGHTS, MAX_HESSIAN_WORK
from gdsim.data.prepare import Data
from gdsim.data.samples import chunks
from gdsim.errors import InputError, Progress
from gdsim.problems.base import Metrics, Obstacle, Problem
from gdsim.problems.search import Reference, minimise
from gdsim.problems.training.batches import Batches, BatchSettings, LongBatch, Penalty
from gdsim.problems.training.metrics import Split, row_work, rows_in_a_millisecond
from gdsim.problems.training.model_settings import ModelSettings
from gdsim.problems.training.names import WeightNames
from gdsim.problems.training.network import network_for
from gdsim.problems.training.whitening import Whitening
from gdsim.settings import Array
from gdsim.tasks.jobs import Job, finish
from gdsim.tasks.threads import in_thread

# A race that is moved to new data gets about this many steps, in whole epochs.
_USUAL_STEPS, _MOST_USUAL_EPOCHS = 1500, 300
# Roughly the operations that one point of a loss landscape may take.
_ROUGH_WORK = 150_000
# And those of one reference search, in rows × weights.
_SEARCH_WORK = 100_000_000


def _guessing_loss(data: Data) -> float:
    targets = data.train_targets
    if not len(targets):
        return 0.0
    if not data.classes:
        return float(np.var(targets)) / 2
    shares = np.unique(targets, return_counts=True)[1] / len(targets)
    return float(-shares @ np.log(shares))


class Training(Problem):
    settings: ModelSettings
    least_possible = 0.0
    loss_name = "training loss"
    seed_varies = "first weights and minibatches"

    def __init__(self, settings: ModelSettings, data: Data, seed: int) -> None:
        self.settings, self.data = settings, data
        self.model = settings.model_for(data.task)
        hidden = settings.hidden if self.model == "mlp" else ()
        network = self._network = network_for(
            len(data.input_names), hidden, len(data.classes), settings.activation, settings.bias
        )
        super().__init__(settings, seed, self._first_weights(seed))
        self.shapes, self.nbytes = network.shapes, data.design.nbytes
        self.offers |= {"classes"} if data.classes else set()
        self.metric_names = Metrics._fields if data.classes else ("loss", "r2", "test_loss", "test_r2")
        self.largest_norm = 1e8 * float(np.abs(data.train_targets).max(initial=1.0))
        self.fingerprint = data.table.fingerprint if data.table else ""
        self._units = [
            data.input_names,
            *([f"h{depth}.{unit + 1}" for unit in range(size)] for depth, size in enumerate(hidden, 1)),
            data.classes if network.head.outputs > 1 else [data.target_name],
        ]
        self._names = WeightNames(self._units, [settings.bias] * (len(hidden) + 1))

        inputs = data.design if settings.bias else np.ascontiguousarray(data.design[:, :-1])
        cut = len(data.train_targets)
        train = Split(network, inputs[:cut], data.train_targets)
        self._splits = (train, Split(network, inputs[cut:], data.test_targets))
        share = rows_in_a_millisecond(network) / max(data.rows, 1)
        self.estimate_is_exact = share >= 1
        self._samples = [split.sample(max(round(share * len(split.targets)), 50)) for split in self._splits]

        penalised = settings.l1 or settings.l2
        self._penalty = Penalty(settings.l1, settings.l2, network.penalised()) if penalised else None
        summed = settings.reduction == "sum"
        batches = Batches(
            network, self._penalty, train.inputs, train.targets, settings.batch_size, summed, seed
        )
        self.objective = batches.at  # type: ignore[method-assign]
        self.steps_per_epoch, self.objective_scale = batches.per_epoch, max(batches.size, 1) if summed else 1
        self.guessing_loss = _guessing_loss(data)
        self.gradient_note = "g is of one minibatch" if batches.per_epoch > 1 else ""
        self.step_cost = max(batches.size, 1) * network.size
        hessian_work = self.step_cost * sum(network.sizes[1:])
        self.has_hessian = network.size <= MAX_HESSIAN_WEIGHTS and hessian_work <= MAX_HESSIAN_WORK

        self._rough_rows = min(cut, max(_ROUGH_WORK // row_work(network), 16))
        self.rough_cost = self._rough_rows * row_work(network) + network.size
        sample = "all" if self._rough_rows == cut else f"a fixed sample of {self._rough_rows:,} of the"
        self.rough_note = f"The loss over {sample} {cut:,} training rows"

    def __reduce__(self) -> tuple[Any, ...]:
        return Training, (self.settings, self.data, self.seed)

    @property
    def names(self) -> Sequence[str]:
        return self._names

    def value(self, w: Array) -> float:
        return self.measure(w).loss

    def measure_in_slices(self, w: Array) -> Job[Metrics]:
        """Exact figures over every row. Only the training loss includes the penalty."""
        return self._score(w, *self._splits)

    def estimate(self, w: Array) -> Metrics:
        """`measure` on a fixed sample of rows that takes about a millisecond."""
        return finish(self._score(w, *self._samples))

    def rough_losses(self, points: Array) -> Array:
        stack = np.ascontiguousarray(points.T, dtype=float)
        with np.errstate(all="ignore"):
            losses = self._samples[0].sample(self._rough_rows).losses(stack)
            return losses + (self._penalty.value(stack) if self._penalty else 0)

    def whole(self) -> LongBatch:
        return self._all_rows(self._penalty)

    def _all_rows(self, penalty: Penalty | None) -> LongBatch:
        train = self._splits[0]
        return LongBatch(
            BatchSettings(self._network, penalty, len(train.targets), False, False),
            train.inputs,
            train.targets,
        )

    def search(self, w: Array, decay: float = 0.0) -> Job[Reference]:
        settings, network, inputs = self.settings, self._network, self._splits[0].inputs
        if not len(inputs):
            return Reference(0.0, 0.0, True, w, 0.0)
        iterations = min(max(_SEARCH_WORK // (len(inputs) * network.size + 30_000), 15), 400)
        smooth = self._all_rows(Penalty(0, settings.l2, network.penalised()) if settings.l2 else None)
        l1 = settings.l1 * network.penalised() if settings.l1 else None

        def work(progress: Progress) -> Reference:
            whitening = Whitening(
                network, inputs, settings.l2 * network.penalised() + decay, diagonal=l1 is not None
            )
            found = minimise(smooth, w, decay, iterations, progress, whitening, l1)
            # A network may rest where no gradient leads on: on a saddle, or with units that are dead.
            if len(network.sizes) > 2 and found.loss > 0.95 * self.value(w):
                fresh = network.first_weights(network.activation.init, np.random.default_rng(self.seed + 1))
                fresh = whitening(fresh, False)
                start = fresh if 4 * self.dead_units(w) >= sum(network.sizes[1:-1]) else w + fresh / 4
                other = minimise(smooth, start, decay, iterations, progress, whitening, l1)
                if other.loss < found.loss * (1 - 1e-3):
                    return other._replace(distance=float(np.linalg.norm(other.position - w)))
            return found

        return (yield from in_thread(work))

    @np.errstate(all="ignore")
    def hidden_activity(self, w: Array) -> list[Array]:
        """Each hidden layer's activations, (units, rows), on the estimate's training rows."""
        return self._network.hidden(w, self._samples[0].inputs)

    def largest_weight(self, w: Array) -> float:
        """Biases do not count."""
        return float(np.abs(w * self._network.penalised()).max())

    def dead_units(self, w: Array) -> int:
        """How many hidden units pass no gradient back from any of those rows."""
        slope = self._network.activation.slope
        return sum(
            int((slope(layer) < 1e-9).all(axis=1).sum()) for layer in self.hidden_activity(w) if layer.size
        )

    def obstacle(self, w: Array, after: Array, decay: float, gap: float, lower: Reference) -> Obstacle | None:
        network, units = self._network, sum(self._network.sizes[1:-1])
        largest = self.largest_weight(w)
        if (self._penalty or decay) and largest < 1e-2 * np.abs(self.start).max():
            return Obstacle(
                "penalty", f"The penalty has shrunk every weight to about 0: the largest is {largest:.2g}."
            )
        if not gap or not units:
            return None
        if any(layer.shape[1] > 1 and (layer == layer[:, :1]).all() for layer in network.layers(w)[:-1]):
            return Obstacle("symmetric-weights", "The units of a hidden layer all have the same weights.")
        if 4 * (dead := self.dead_units(w)) >= units:
            return Obstacle("dead-units", f"{dead:,} of its {units:,} hidden units are dead.")
        has_moved = np.linalg.norm(w - self.start) > 0.01 * np.linalg.norm(w)
        if has_moved and gap > lower.loss and self._ignores_its_inputs(w):
            return Obstacle("plateau", "It is on a plateau: it fits shuffled targets about as well.")
        return None

    def _ignores_its_inputs(self, w: Array) -> bool:
        rows = self._samples[0]
        shuffled = np.random.default_rng(0).permutation(rows.targets)
        settings = BatchSettings(self._network, None, len(shuffled), False, False)
        true, by_chance = (
            LongBatch(settings, rows.inputs, each).value(w) for each in (rows.targets, shuffled)
        )
        return bool(true > 0.98 * by_chance)

    def why_no_minimum(self, w: Array) -> str:
        separates = (
            self.data.classes
            and not self._penalty
            and self.estimate(w).accuracy == 1 == self.measure(w).accuracy
        )
        return (
            "It classifies every training row correctly: the classes are separable, so there is no minimum."
            if separates
            else ""
        )

    def describe(self) -> dict[str, Any]:
        data = self.data
        sizes = {"rows": data.rows, "features": data.features, "classes": len(data.classes) or None}
        return {"data": sizes | {"target": data.target_name, "task": data.task, "report": data.report}}

    def describe_end(self, w: Array, metrics: Metrics | None) -> dict[str, Any]:
        end: dict[str, Any] = {"accuracy": None, "test_accuracy": None}
        end |= zip(self.metric_names, metrics or (), strict=True)
        return end if self.model == "mlp" else end | {"weights": dict(self.weights_in_own_units(w))}

    def usual_length(self) -> dict[str, int]:
        epochs = min(max(1, _USUAL_STEPS // self._with_rows().steps_per_epoch), _MOST_USUAL_EPOCHS)
        return {"steps": 0, "epochs": int(float(f"{epochs:.1g}"))}

    def for_trials(self, work: float) -> tuple[Problem, float]:
        whole = self._with_rows()
        if whole.settings.reduction == "sum":
            # A smaller batch would give a smaller gradient, and so a rate that is too large.
            return whole, 0.0
        size, data = whole.start.size, copy(whole.data)
        batch = min(max(int(work / size), 16), whole.step_cost // size, 5000)
        # The rows are already shuffled, so the first ones are a fair sample.
        data.rows = rows = min(len(data.train_targets), 5000)
        data.design, data.train_targets = data.design[:rows], data.train_targets[:rows]
        data.test_targets = data.test_targets[:0]
        return Training(whole.settings.model_copy(update={"batch_size": batch}), data, self.seed), 0.0

    def _with_rows(self) -> Any:
        """Before any point is drawn, points like those to come stand in."""
        return (
            self
            if self.data.rows
            else self.settings.replace(dataset="xor", size=100, noise=0.1).build(self.seed)
        )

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
        suited = "zeros" if len(network.sizes) == 2 else network.activation.init
        init = suited if settings.init == "auto" else settings.init
        return network.first_weights(init, np.random.default_rng(seed))

    def _score(self, w: Array, train: Split, test: Split) -> Job[Metrics]:
        # With no points drawn yet, a NaN loss would pass for divergence.
        loss, accuracy = (yield from train.score(w)) if len(train.targets) else (0.0, nan)
        if self._penalty:
            with np.errstate(all="ignore"):
                loss += float(self._penalty.value(w))
        return Metrics(loss, accuracy, *(yield from test.score(w)))
