"""Which minimum each start leads to, and how soon."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdsim.engine.batch_loop import BatchRun, BatchSettings
from gdsim.errors import Progress, no_progress
from gdsim.experiment import Source, experiment_of
from gdsim.problems.surface.minima import Minima, MinimaFinder
from gdsim.settings import Array
from gdsim.simulation.convergence import (
    DIVERGED,
    MAX_MOVES,
    REACHED,
    UNSETTLED,
    Convergence,
    Rest,
    run_to_end,
)
from gdsim.simulation.result import strict_json
from gdsim.studies.arguments import check_count, check_work, optimizer_at, surface_and_box
from gdsim.studies.partial_results import Frozen, in_turns, last_result, save_arrays, unfinished
from gdsim.tasks.jobs import Job

MAX_SIZE = 2048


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
        save_arrays(path, {name: value for name, value in vars(self).items() if name != "progress"})


def basins(
    experiment: Source,
    size: int = 256,
    place: int | None = None,
    box: Sequence[float] | None = None,
    progress: Progress = no_progress,
) -> BasinMap:
    """Run the optimizer at `place` from the middle of each of `size` × `size` cells of the box."""
    return last_result(basin_stages(experiment, size, place, box), progress)


def basin_stages(
    experiment: Source, size: int = 256, place: int | None = None, box: Sequence[float] | None = None
) -> Job[None]:
    """Ever sharper maps, the first of them with fewer cells than `size`."""
    experiment = experiment_of(experiment)
    surface, box = surface_and_box(experiment, box)
    optimizer = optimizer_at(experiment, place)
    check_count("size", size, 1, MAX_SIZE)
    check_work(size ** len(surface.names), experiment.steps, MAX_MOVES)
    shapes = [(1, size)]
    if len(surface.names) == 2:
        shapes = [(side, side) for side, least in ((24, 48), (128, 512), (size, 0)) if size >= least]
    few = _starts(box, (5, 5), np.array([0, 3, 1, 2, 4]), np.arange(5))
    settings = BatchSettings.of(surface, optimizer, experiment.steps, few, {})
    finder = MinimaFinder(surface, optimizer.at_step(experiment.steps))
    return _refine(settings, _BasinGrid(box, finder), shapes)


def _starts(box: Sequence[float], shape: Sequence[int], rows: Array, columns: Array) -> Array:
    sides = zip(box[::2], box[1::2], (columns, rows), shape[::-1], strict=False)
    return np.array([low + (cells + 0.5) * ((high - low) / count) for low, high, cells, count in sides])


class _BasinGrid:
    """The map so far. Its labels point into all the minima that blocks have found, repeats included."""

    def __init__(self, box: tuple[float, ...], finder: MinimaFinder) -> None:
        self.box, self.finder = box, finder
        self._found = Minima(np.empty((len(box) // 2, 0)), np.empty(0, bool))
        self._labels: Array = np.full((1, 1), UNSETTLED, np.int32)
        self._steps: Array = np.full((1, 1), np.nan, np.float32)

    def enlarge(self, shape: tuple[int, int]) -> None:
        rows, columns = (np.arange(n) * old // n for n, old in zip(shape, self._labels.shape, strict=True))
        self._labels, self._steps = (a.take(columns, 1).take(rows, 0) for a in (self._labels, self._steps))

    def record(self, cells: slice, found: Convergence) -> None:
        self._labels.ravel()[cells] = found.labels + (found.labels >= 0) * len(self._found.strict)
        self._steps.ravel()[cells] = found.steps
        self._found = Minima(*map(np.hstack, zip(self._found, found.minima, strict=True)))

    @np.errstate(all="ignore")
    def result(self, progress: float) -> BasinMap:
        counts = np.bincount(self._labels.ravel() - UNSETTLED, minlength=len(self._found.strict) + 2)
        used = np.flatnonzero(counts[2:])
        minima, places = self.finder.merged(Minima(*(part[..., used] for part in self._found)))
        # Negative labels index from the end, and so stay as they are.
        table = np.append(np.zeros(len(counts)), [UNSETTLED, DIVERGED]).astype(np.int32)
        table[used] = places
        shares = np.bincount(places, counts[2:][used]) / self._labels.size
        labels, steps = table.take(self._labels), self._steps.copy()
        unsettled, diverged = (counts[:2] / labels.size).tolist()
        return BasinMap(self.box, labels, steps, minima, shares, diverged, unsettled, progress)


def _refine(settings: BatchSettings, grid: _BasinGrid, shapes: list[tuple[int, int]]) -> Job[None]:
    def job(shape: tuple[int, int], cells: slice, rest: Rest) -> Job[Convergence]:
        starts = _starts(grid.box, shape, *np.divmod(np.arange(cells.start, cells.stop), shape[1]))
        batch = BatchRun.start(settings, starts, {})
        return (yield from run_to_end(batch, [(grid.finder, slice(None))], REACHED, rest))

    total, finished = sum(rows * columns for rows, columns in shapes), 0
    rest: Rest = "watch"
    for shape in shapes:
        grid.enlarge(shape)
        count, block = shape[0] * shape[1], settings.block()
        blocks = [slice(first, min(first + block, count)) for first in range(0, count, block)]
        jobs, stayed = [job(shape, cells, rest) for cells in blocks], []
        for share, results in in_turns(jobs, settings.together):
            for index, found in results.items():
                grid.record(blocks[index], found)
                stayed.append(found.rest_is_final)
            is_last = len(stayed) == len(jobs) and shape == shapes[-1]
            yield grid.result(1.0 if is_last else unfinished((finished + share * count) / total))
        finished += count
        # The coarse map runs every start to the end, and so shows whether stopping early is safe.
        if rest == "watch":
            rest = "stop" if all(stayed) else "ignore"
