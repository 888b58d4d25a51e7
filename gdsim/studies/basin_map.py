"""Which minimum each start leads to, and how soon."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdsim.engine.batch_loop import Course, Flock, surface_and_box
from gdsim.errors import Progress, no_progress
from gdsim.experiment import Source, experiment_of
from gdsim.problems.surface.minima import Bottoms, Terrain
from gdsim.settings import Array
from gdsim.simulation.convergence import DIVERGED, MAX_MOVES, UNSETTLED, Fates, Rest, Tolerance, follow
from gdsim.simulation.result import strict_json
from gdsim.studies import stages
from gdsim.studies.stages import Frozen, Stages, Task

__all__ = ["DIVERGED", "UNSETTLED", "BasinMap", "basin_stages", "basins"]

MAX_SIZE = 2048
REACHED = Tolerance(near=0.015, jitter=0.06)


@dataclass(frozen=True, eq=False)
class BasinMap(Frozen):
    """Rows run from ymin upwards. A label is an index into `minima`, or DIVERGED, or UNSETTLED."""

    box: tuple[float, ...]
    labels: Array
    # Until the run arrived to stay; NaN if it did not.
    steps: Array
    minima: Array
    shares: Array
    diverged: float
    unsettled: float
    progress: float

    def start_at(self, row: int, column: int) -> tuple[float, ...]:
        return tuple(_starts(self.box, self.labels.shape, np.array([row]), np.array([column]))[:, 0].tolist())

    def to_data(self) -> dict[str, Any]:
        """What `gdsim basins --json` prints."""
        minima = [{"position": w, "share": share} for w, share in zip(self.minima, self.shares, strict=True)]
        shares = {"minima": minima, "diverged": self.diverged, "unsettled": self.unsettled}
        return strict_json(shares | {"box": self.box, "size": self.labels.shape[1]})

    def save_npz(self, path: str | os.PathLike[str]) -> None:
        stages.save_arrays(path, {name: value for name, value in vars(self).items() if name != "progress"})


def basins(
    experiment: Source,
    size: int = 256,
    place: int | None = None,
    box: Sequence[float] | None = None,
    progress: Progress = no_progress,
) -> BasinMap:
    """Run the optimizer at `place` from the middle of each of `size` × `size` cells of the box."""
    return stages.last_stage(basin_stages(experiment, size, place, box), progress)


def basin_stages(
    experiment: Source, size: int = 256, place: int | None = None, box: Sequence[float] | None = None
) -> Stages[BasinMap]:
    """Ever sharper maps, the first of them with fewer cells than `size`."""
    experiment = experiment_of(experiment)
    surface, box = surface_and_box(experiment, box)
    optimizer = stages.optimizer_at(experiment, place)
    stages.check_count("size", size, 1, MAX_SIZE)
    stages.check_work(size ** len(surface.names), experiment.steps, MAX_MOVES)
    shapes = [(1, size)]
    if len(surface.names) == 2:
        shapes = [(side, side) for side, least in ((24, 48), (128, 512), (size, 0)) if size >= least]
    few = _starts(box, (5, 5), np.array([0, 3, 1, 2, 4]), np.arange(5))
    course = Course.of(surface, optimizer, experiment.steps, few, {})
    return _sharpen(course, _Canvas(box, Terrain(surface, optimizer.at_step(experiment.steps))), shapes)


def _starts(box: Sequence[float], shape: Sequence[int], rows: Array, columns: Array) -> Array:
    sides = zip(box[::2], box[1::2], (columns, rows), shape[::-1], strict=False)
    return np.array([low + (cells + 0.5) * ((high - low) / count) for low, high, cells, count in sides])


class _Canvas:
    """The map so far. Its labels point into all the minima that blocks have found, repeats included."""

    def __init__(self, box: tuple[float, ...], terrain: Terrain) -> None:
        self.box, self.terrain = box, terrain
        self._found = Bottoms(np.empty((len(box) // 2, 0)), np.empty(0, bool))
        self._labels: Array = np.full((1, 1), UNSETTLED, np.int32)
        self._steps: Array = np.full((1, 1), np.nan, np.float32)

    def enlarge(self, shape: tuple[int, int]) -> None:
        rows, columns = (
            np.arange(new) * old // new for new, old in zip(shape, self._labels.shape, strict=True)
        )
        self._labels, self._steps = (a.take(columns, 1).take(rows, 0) for a in (self._labels, self._steps))

    def paint(self, cells: slice, fates: Fates) -> None:
        self._labels.ravel()[cells] = fates.labels + (fates.labels >= 0) * len(self._found.strict)
        self._steps.ravel()[cells] = fates.steps
        self._found = Bottoms(*map(np.hstack, zip(self._found, fates.bottoms, strict=True)))

    @np.errstate(all="ignore")
    def picture(self, progress: float) -> BasinMap:
        counts = np.bincount(self._labels.ravel() - UNSETTLED, minlength=len(self._found.strict) + 2)
        shares, used = counts / self._labels.size, np.flatnonzero(counts[2:])
        minima, places = self.terrain.merged(Bottoms(*(part[..., used] for part in self._found)))
        # Negative labels index from the end, and so stay as they are.
        table = np.append(np.zeros(len(counts)), [UNSETTLED, DIVERGED]).astype(np.int32)
        table[used] = places
        by_minimum = np.bincount(places, counts[2:][used]) / self._labels.size
        labels, steps = table.take(self._labels), self._steps.copy()
        return BasinMap(
            self.box, labels, steps, minima, by_minimum, float(shares[1]), float(shares[0]), progress
        )


def _sharpen(course: Course, canvas: _Canvas, shapes: list[tuple[int, int]]) -> Stages[BasinMap]:
    def task(shape: tuple[int, int], cells: slice, rest: Rest) -> Task[Fates]:
        starts = _starts(canvas.box, shape, *np.divmod(np.arange(cells.start, cells.stop), shape[1]))
        return (yield from follow(Flock.release(course, starts, {}), canvas.terrain, REACHED, rest))

    total, finished = sum(rows * columns for rows, columns in shapes), 0
    rest: Rest = "watch"
    for shape in shapes:
        canvas.enlarge(shape)
        count, block = shape[0] * shape[1], course.block()
        blocks = [slice(first, min(first + block, count)) for first in range(0, count, block)]
        tasks, verdicts = [task(shape, cells, rest) for cells in blocks], []
        for share, results in stages.in_turns(tasks, course.together):
            for index, fates in results.items():
                canvas.paint(blocks[index], fates)
                verdicts.append(fates.rest_is_final)
            is_last = len(verdicts) == len(tasks) and shape == shapes[-1]
            yield canvas.picture(1.0 if is_last else stages.unfinished((finished + share * count) / total))
        finished += count
        # The coarse map runs every start to the end, and so shows whether stopping early is safe.
        if rest == "watch":
            rest = "retire" if all(verdicts) else "ignore"
