"""Each run's model evaluated over the plane, with its decision boundary or fitted curve."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gdsim.gui.plotting.contour_grid import contour_segments, contours_of, grid_lines
from gdsim.gui.plotting.drawing import joined
from gdsim.gui.plotting.mapping import Box
from gdsim.gui.plotting.scatter import Scatter
from gdsim.problems.training import Training
from gdsim.settings import Array
from gdsim.simulation import Frame
from gdsim.tasks.jobs import Job

# Work is counted in rows × weights.
_SLICE_WORK = 1_500_000
_MAX_CHECKED = 20_000


class Prediction(NamedTuple):
    # Shaped (rows, columns, outputs), or (points, outputs) along a single feature.
    values: Array
    lines: Array


@dataclass(frozen=True, eq=False)
class Predictions:
    frame: Frame
    scatter: Scatter
    # The grid's points are the middles of the pixels of an image that covers this box.
    image_box: Box
    by_place: dict[int, Prediction]
    # Where the selected model is wrong, and how many rows were checked.
    wrong: Array
    checked: int


def predict(frame: Frame, scatter: Scatter, box: Box, cells: int, checking_work: float) -> Job[Predictions]:
    training, data = frame.problem.offering("data"), scatter.data
    # Limit the memory: for a table with many columns, the grid's inputs are larger than the weights.
    side = int(math.sqrt(min(cells, 4_000_000 // len(data.input_names))))
    xs, ys = grid_lines(box, 300 if scatter.is_curve else round(side * 1.2), round(side / 1.2))
    grid = xs[:, None] if scatter.is_curve else np.array(np.meshgrid(xs, ys)).reshape(2, -1).T
    with np.errstate(all="ignore"):
        inputs = data.plane.inputs_at(grid)
    by_place = {}
    for standing in frame.standings:
        if not standing.stopped:
            values = yield from _in_slices(training, standing.w, inputs)
            with np.errstate(all="ignore"):
                by_place[standing.entrant.place] = _with_lines(values, xs, ys, scatter)

    wrong, checked = [np.empty((0, 2))], 0
    if checking_work and data.classes and frame.selected and frame.selected.entrant.place in by_place:
        share = min(checking_work / training.start.size, _MAX_CHECKED) / max(1, data.rows)
        for first, rows in ((0, data.train_inputs), (scatter.trained, data.test_inputs)):
            rows = rows[: math.ceil(share * len(rows))]
            guesses = (yield from _in_slices(training, frame.selected.w, rows)).argmax(axis=1)
            wrong.append(
                scatter.places[first + np.flatnonzero(guesses != scatter.targets[first : first + len(rows)])]
            )
            checked += len(rows)
    half = (xs[1] - xs[0]) / 2, (ys[1] - ys[0]) / 2
    image_box = (box[0] - half[0], box[1] + half[0], box[2] - half[1], box[3] + half[1])
    return Predictions(frame, scatter, image_box, by_place, np.vstack(wrong), checked)


def _in_slices(training: Training, w: Array, inputs: Array) -> Job[Array]:
    rows, outputs = max(16, _SLICE_WORK // w.size), max(1, len(training.data.classes))
    parts = [np.empty((0, outputs))]
    for first in range(0, len(inputs), rows):
        parts.append(training.predict(w, inputs[first : first + rows]).reshape(-1, outputs))
        yield
    return np.vstack(parts)


def _with_lines(values: Array, xs: Array, ys: Array, scatter: Scatter) -> Prediction:
    """The fitted curve; the decision boundary; or for a value over a plane, where it equals the mean."""
    classes = len(scatter.data.classes)
    if scatter.is_curve:
        heights = values @ np.arange(classes) if classes else values[:, 0]
        return Prediction(values, joined(np.column_stack([xs, heights])))
    values = values.reshape(len(ys), len(xs), -1)
    if not classes:
        margins = [
            values[..., 0] - scatter.data.target_in_own_units(scatter.data.train_targets[:1000].mean())
        ]
    else:
        # Log-probabilities are close to straight between grid points, so a coarse grid gives a smooth line.
        scores = np.log(np.maximum(values, 1e-300))
        if classes == 2:
            margins = [scores[..., 1] - scores[..., 0]]
        else:
            second, best = np.moveaxis(np.partition(scores, -2, axis=-1)[..., -2:], -1, 0)
            own = (scores[..., winner] for winner in np.unique(scores.argmax(axis=-1)))
            margins = [score - np.where(score == best, second, best) for score in own]
    lines = [contour_segments(contours_of(xs, ys, margin), np.zeros(1)) for margin in margins]
    return Prediction(values, np.vstack(lines))
