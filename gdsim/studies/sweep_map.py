"""How a run ends for every value of one setting, or every pair of values of two."""

import math
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from gdsim.engine.batch_loop import BatchRun, BatchSettings
from gdsim.errors import InputError, Progress, no_progress
from gdsim.experiment import Source, experiment_of
from gdsim.optimizers import Optimizer
from gdsim.problems.base import Problem
from gdsim.problems.surface import Surface
from gdsim.problems.surface.minima import MinimaFinder
from gdsim.settings import Array
from gdsim.simulation.convergence import CONVERGED, MAX_MOVES, Convergence, run_to_end, steps_to_arrive
from gdsim.simulation.race import total_steps
from gdsim.simulation.result import strict_json
from gdsim.studies.arguments import check_work, optimizer_at
from gdsim.studies.partial_results import Frozen, in_turns, last_result, save_arrays, unfinished
from gdsim.studies.sweep_axes import Axis, parse_vary
from gdsim.studies.trials import Outcome, Trial, TrialRunner
from gdsim.tasks.jobs import Job, finish

MAX_TRAININGS = 10_000
MAX_TRAINING_STEPS = 10**9


@dataclass(frozen=True, eq=False)
class SweepMap(Frozen):
    """The first axis runs along the columns, and the second, if any, down the rows."""

    axes: tuple[Axis, ...]
    loss: Array
    steps: Array
    diverged: Array
    pending: Array
    floor: float | None
    progress: float

    def settings_at(self, row: int, column: int) -> dict[str, Any]:
        return _settings_at(self.axes, row, column)

    def to_data(self) -> dict[str, Any]:
        """What `gdsim sweep --json` prints."""
        best = None
        if not np.isnan(self.loss).all():
            row, column = divmod(int(np.nanargmin(self.loss)), self.loss.shape[1])
            best = {"settings": self.settings_at(row, column), "loss": self.loss[row, column]}
        grids = {name: getattr(self, name) for name in ("loss", "steps", "diverged", "floor")}
        return strict_json({"axes": [vars(axis) for axis in self.axes], "best": best} | grids)

    def save_npz(self, path: str | os.PathLike[str]) -> None:
        grids = {name: getattr(self, name) for name in ("loss", "steps", "diverged", "pending")}
        values = {name: axis.values for name, axis in zip(("columns", "rows"), self.axes, strict=False)}
        save_arrays(path, grids | values | {"names": [axis.name for axis in self.axes]})


def _settings_at(axes: Sequence[Axis], row: int, column: int) -> dict[str, Any]:
    return {axis.name: axis.values[index].item() for axis, index in zip(axes, (column, row), strict=False)}


def sweep(
    experiment: Source, vary: Sequence[str], place: int | None = None, progress: Progress = no_progress
) -> SweepMap:
    """Run the optimizer at `place` with each value of one or two settings, given as in "lr=1e-4:1:64"."""
    return last_result(sweep_stages(experiment, vary, place), progress)


def sweep_stages(
    experiment: Source, vary: Sequence[str], place: int | None = None, problem: Problem | None = None
) -> Job[None]:
    """Maps with ever fewer cells pending. `problem` is the experiment's, if it is already built."""
    experiment = experiment_of(experiment)
    optimizer = optimizer_at(experiment, place)
    texts = [vary] if isinstance(vary, str) else vary
    if len(texts) not in (1, 2):
        raise InputError(f"vary: give one or two settings, such as lr=1e-4:1:64, not {len(texts)}")
    grid = _SweepGrid(tuple(parse_vary(text, optimizer) for text in texts))
    if len({axis.name for axis in grid.axes}) < len(texts):
        raise InputError(f"vary: {grid.axes[0].name} is given twice")
    if "formula" not in experiment.problem.offers and len(grid.loss) > MAX_TRAININGS:
        raise InputError(f"vary: {len(grid.loss):,} trainings are more than the limit of {MAX_TRAININGS:,}")
    problem = problem or experiment.problem.build(experiment.seed)
    if refusal := optimizer.refusal(problem.shapes, problem.has_hessian):
        raise InputError(refusal)
    steps = total_steps(experiment, problem)
    surface = problem.offering("formula")
    check_work(len(grid.loss), steps, MAX_MOVES if surface else MAX_TRAINING_STEPS)
    if surface:
        return _on_surface(grid, surface, optimizer, steps)
    return _one_by_one(grid, problem, optimizer, steps)


class _SweepGrid:
    """The cells so far, row after row."""

    def __init__(self, axes: tuple[Axis, ...]) -> None:
        self.axes = axes
        self.shape = (len(axes[1].values) if axes[1:] else 1, len(axes[0].values))
        self.loss, self.steps = np.full((2, math.prod(self.shape)), np.nan)
        self.pending = np.ones(len(self.loss), bool)

    def record(self, cells: Any, loss: Any, steps: Array) -> None:
        self.loss[cells], self.steps[cells], self.pending[cells] = loss, steps, False

    def result(self, floor: float | None, share: float) -> SweepMap:
        loss, steps, pending = (a.reshape(self.shape).copy() for a in (self.loss, self.steps, self.pending))
        progress = unfinished(share) if pending.any() else 1.0
        return SweepMap(self.axes, loss, steps, np.isnan(loss) & ~pending, pending, floor, progress)


def _on_surface(grid: _SweepGrid, surface: Surface, optimizer: Optimizer, steps: int) -> Job[None]:
    mesh = np.meshgrid(*(axis.values for axis in grid.axes))
    values = {axis.name: array.ravel() for axis, array in zip(grid.axes, mesh, strict=True)}
    # A whole number, such as the length of a history, cannot vary within a batch run.
    whole = [axis for axis in grid.axes if axis.values.dtype.kind == "i"]
    varied = {name: array for name, array in values.items() if array.dtype.kind == "f"}
    decays = values.get("weight_decay", np.full(len(grid.loss), optimizer.weight_decay))
    # Lengths follow the way from the start to the minimum below it, so the view box changes nothing.
    below = finish(surface.search(surface.start))
    side = below.distance if below.enclosed and below.distance else np.linalg.norm(surface.start) or 1.0
    box = surface.start[:, None] + side * np.array([-0.5, 0.5])

    @cache
    def finder(decay: float) -> MinimaFinder:
        return MinimaFinder(surface, optimizer.model_copy(update={"weight_decay": decay}), box)

    cells = np.arange(len(grid.loss)).reshape(grid.shape)

    def members(block: Array) -> tuple[Array, dict[str, Array]]:
        return surface.start[:, None].repeat(len(block), 1), {name: varied[name][block] for name in varied}

    def job(settings: BatchSettings, block: Array) -> Job[Convergence]:
        kinds, firsts = np.unique(decays[block], return_index=True)
        finders = list(zip(map(finder, kinds.tolist()), map(slice, firsts, [*firsts[1:], None]), strict=True))
        return (yield from run_to_end(BatchRun.start(settings, *members(block)), finders, CONVERGED))

    blocks, jobs = [], []
    for places in product(*(range(len(axis.values)) for axis in whole)):
        index = dict(zip(whole, places, strict=True))
        group = cells[(..., *(index.get(axis, slice(None)) for axis in grid.axes[::-1]))].ravel()
        fixed = optimizer.model_copy(update={axis.name: int(axis.values[index[axis]]) for axis in whole})
        settings = BatchSettings.of(surface, fixed, steps, *members(group[:: len(group) // 7 + 1]))
        group = group[np.argsort(decays[group], kind="stable")]
        for block in np.array_split(group, math.ceil(len(group) / settings.block())):
            blocks.append(block)
            jobs.append(job(settings, block))
    for share, results in in_turns(jobs, settings.together and not whole):
        for number, found in results.items():
            grid.record(blocks[number], found.loss, found.steps)
        yield grid.result(surface.floor, share)


def _one_by_one(grid: _SweepGrid, problem: Problem, optimizer: Optimizer, steps: int) -> Job[None]:
    settings = (_settings_at(grid.axes, *cell) for cell in np.ndindex(grid.shape))
    trials = [Trial(optimizer.model_copy(update=update), steps) for update in settings]
    outcomes: dict[int, Outcome] = {}
    # Without this, runs that are all stuck on one plateau would all have arrived.
    reference = finish(problem.search(problem.start))

    def so_far() -> SweepMap:
        if done := list(outcomes.values()):
            if error := next((outcome.error for outcome in done if outcome.error), ""):
                raise InputError(error)
            losses = [np.nan if outcome.diverged else outcome.metrics.loss for outcome in done]
            curves = np.array([outcome.curve for outcome in done])
            grid.record(list(outcomes), losses, steps_to_arrive(done[0].steps, curves, reference.loss))
        return grid.result(problem.floor, len(outcomes) / len(trials))

    with closing(TrialRunner(problem, len(trials))) as runner:
        yield from (so_far() for _ in runner.run(trials, outcomes) if len(outcomes) < len(trials))
    yield so_far()
