"""Measurements of a model and its data that explain why training goes badly."""

from itertools import accumulate, pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from gdsim.problems.training.training import Training
from gdsim.settings import Array

_SAMPLE_ROWS = 5000
# A unit is saturated where its slope is below this share of the steepest that it can be.
_FLAT = 0.02


class Feature(NamedTuple):
    name: str
    mean: float
    deviation: float


def matrices(training: Training, w: Array) -> list[Array]:
    """Each layer's part of `w` as (inputs, outputs), without the biases."""
    spans = pairwise([0, *accumulate(map(prod, training.shapes))])
    blocks = (w[slice(*span)].reshape(shape) for span, shape in zip(spans, training.shapes, strict=True))
    return [block for block in blocks if block.ndim == 2]


def penalty(training: Training, w: Array) -> float:
    """The part of the training loss that the L1 and L2 penalties make up."""
    l1, l2 = training.settings.l1, training.settings.l2
    return float(sum(l1 * np.abs(each).sum() + l2 / 2 * (each**2).sum() for each in matrices(training, w)))


def features(training: Training) -> list[Feature]:
    """The inputs that vary and are not just 0 or 1, as the model sees them."""
    columns = zip(training.data.input_names, training.data.train_inputs[:_SAMPLE_ROWS].T, strict=True)
    return [
        Feature(name, float(column.mean()), float(column.std()))
        for name, column in columns
        if len(column) and np.ptp(column) > 0 and not np.isin(column, (0, 1)).all()
    ]


def copied_units(training: Training, w: Array) -> int:
    """How many hidden units have the same incoming weights as another unit of their layer."""
    counts = (np.unique(each, axis=1, return_counts=True)[1] for each in matrices(training, w)[:-1])
    return int(sum(count[count > 1].sum() for count in counts))


def layer_gradients(training: Training, w: Array) -> list[float]:
    """The root mean square of the gradient in each layer."""
    return [float(np.sqrt(np.mean(each**2))) for each in matrices(training, training.whole().gradient(w))]


def saturated_share(training: Training, w: Array) -> float:
    """The share of outputs on the flat ends of tanh or sigmoid, in the hidden layer that has most."""
    name = training.settings.activation
    if name not in ("tanh", "sigmoid"):
        return 0.0
    centred = (each if name == "tanh" else 2 * each - 1 for each in training.hidden_activity(w))
    return max((float(np.mean(1 - each**2 < _FLAT)) for each in centred), default=0.0)
