"""Split, encoded and standardised data. All that is fitted is fitted on the training rows."""

from math import ceil
from typing import Any

import numpy as np

from gdsim.data.encoding import Encoding
from gdsim.data.limits import MAX_CELLS, MAX_MAGNITUDE, refuse_beyond
from gdsim.data.plane import Plane, principal_plane
from gdsim.data.samples import Samples, Task, Variable, chunks
from gdsim.data.settings import DataSettings
from gdsim.data.tables.reader import Table
from gdsim.errors import InputError, Progress
from gdsim.formatting import counted
from gdsim.settings import Array

FEWEST_TO_SPLIT = 10
_CHUNK_CELLS = 1 << 19


class Data:
    """Rows are shuffled once, training rows first, so that any leading run of a split is a fair sample."""

    def __init__(
        self, samples: Samples, settings: DataSettings, progress: Progress, table: Table | None
    ) -> None:
        # The table is kept so that other settings can prepare the same rows, whatever happens to the file.
        self.settings, self.table = settings, table
        target = samples.target
        self.task: Task = "classification" if target.levels else "regression"
        self.classes = target.levels
        self.target_name = target.name
        self.rows = len(target.values)
        self.features = len(samples.features)
        self.keys = samples.keys

        whole = table and self.rows < FEWEST_TO_SPLIT and settings.test_fraction and not settings.split_small
        train, test, notes = _split(target, 0 if whole else settings.test_fraction, settings.data_seed)
        if whole:
            notes.append(f"Trains on all {counted(self.rows, 'row')}, which are too few to hold any out.")
        order, cut = np.concatenate([train, test]), len(train)
        self._cut = cut
        self.row_numbers = samples.row_numbers[order]
        progress(0.1)
        encoding = Encoding(samples.features, train, settings.degree)
        self.input_names = tuple(encoding.names)
        self.report = (*samples.report, *notes, *encoding.report)

        design = _design(encoding, order, progress)
        # A prepared input is (raw - offset) / scale. One-hot inputs stay 0 and 1.
        self.offset, self.scale = np.zeros(len(encoding.names)), np.ones(len(encoding.names))
        if settings.standardize:
            terms = slice(encoding.terms)
            self.offset[terms], self.scale[terms] = _standardize(design[:, terms], cut)
        progress(0.8)

        self.own_targets = target.values[order]
        self.targets = self.own_targets.astype(np.intp if self.classes else float)
        self.target_offset, self.target_scale = 0.0, 1.0
        if settings.standardize and not self.classes:
            offset, scale = _standardize(self.targets[:, None], cut)
            self.target_offset, self.target_scale = float(offset[0]), float(scale[0])

        design.flags.writeable = self.targets.flags.writeable = False
        # The inputs followed by a column of ones, which lets one product add the biases too.
        self.design = design
        self.train_targets, self.test_targets = self.targets[:cut], self.targets[cut:]
        self.plane = self._plane(encoding, order, cut)

    def __getstate__(self) -> dict[str, Any]:
        """Copies only train, so they go without the table and the drawing."""
        return vars(self) | {"table": None, "plane": None}

    @property
    def train_inputs(self) -> Array:
        return self.design[: self._cut, :-1]

    @property
    def test_inputs(self) -> Array:
        return self.design[self._cut :, :-1]

    def target_in_own_units(self, y: Array) -> Array:
        return y if self.classes else y * self.target_scale + self.target_offset

    def _plane(self, encoding: Encoding, order: Array, cut: int) -> Plane:
        if not len(encoding.numeric) == self.features <= 2:
            return principal_plane(self.train_inputs, self.test_inputs, min(self.features, 2))
        points, offset, scale = encoding.numbers(order), self.offset, self.scale
        labels = tuple(feature.name for feature in encoding.numeric)
        return Plane(
            labels, False, points[:cut], points[cut:], lambda at: (encoding.expand(at) - offset) / scale
        )


def _split(target: Variable, fraction: float, seed: int) -> tuple[Array, Array, list[str]]:
    """The split that scikit-learn's `train_test_split` makes, except that no class goes untrained."""
    rows = len(target.values)
    order = np.random.RandomState(seed).permutation(rows)
    held = min(ceil(fraction * rows), max(rows - 1, 0))
    train, test = order[held:], order[:held]
    if not target.levels:
        return train, test, []
    labels = target.values[test]
    untrained = np.flatnonzero(np.bincount(target.values[train], minlength=len(target.levels)) == 0)
    moved = [place for label in untrained for place in np.flatnonzero(labels == label)[:1]]
    if not moved:
        return train, test, []
    note = f"Moved {counted(len(moved), 'test row')} to training, so that every class is trained on."
    return np.concatenate([train, test[moved]]), np.delete(test, moved), [note]


def _design(encoding: Encoding, order: Array, progress: Progress) -> Array:
    width = len(encoding.names)
    advice = "use fewer rows or columns, or a lower degree"
    refuse_beyond(MAX_CELLS, len(order) * width, "values after encoding", advice)
    design = np.empty((len(order), width + 1))
    for rows in chunks(len(order), _CHUNK_CELLS // width):
        progress(0.2 + 0.5 * rows.start / len(order))
        block = design[rows]
        encoding.fill(block, order[rows])
        block[:, -1] = 1
        if not (sane := np.abs(block) <= MAX_MAGNITUDE).all():
            name = encoding.names[sane.all(axis=0).argmin()]
            raise InputError(f"degree: '{name}' grows beyond {MAX_MAGNITUDE:g}; lower the degree")
    return design


def _standardize(values: Array, cut: int) -> tuple[Array, Array]:
    """Standardise each column in place by its first `cut` rows, and return the means and deviations."""
    width = values.shape[1]
    if not cut or not width:
        return np.zeros(width), np.ones(width)
    blocks = list(chunks(cut, _CHUNK_CELLS // width))
    # Measured from the first row, a constant column has a deviation of exactly 0.
    mean = values[0] + sum((values[rows] - values[0]).sum(axis=0) for rows in blocks) / cut
    values -= mean
    deviation = np.sqrt(sum(np.square(values[rows]).sum(axis=0) for rows in blocks) / cut)
    deviation[deviation == 0] = 1
    values /= deviation
    return mean, deviation
