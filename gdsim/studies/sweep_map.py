"""How a run ends for every value of one setting, or every pair of values of two."""

import math
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from gdsim.engine.batch_loop import Course, Flock
from gdsim.errors import InputError, Progress, no_progress
from gdsim.experiment import Source, experiment_of
from gdsim.optimizers import Optimizer
from gdsim.problems.base import Problem
from gdsim.problems.surface import Surface
from gdsim.problems.surface.minima import Terrain
from gdsim.settings import Array
from gdsim.simulation.convergence import MAX_MOVES, Fates, Tolerance, follow
from gdsim.simulation.race import total_steps
from gdsim.simulation.result import strict_json
from gdsim.studies import stages
from gdsim.studies.stages import Frozen, Stages, Task
from gdsim.studies.sweep_axes import Axis, parse_vary
from gdsim.studies.trials import Outcome, Runner, Trial

MAX_TRAININGS = 10_000
MAX_TRAINING_STEPS = 10**9
CONVERGED = Tolerance(near=1e-3, jitter=1e-3)
# A training has converged once this little is left of the fall from the first loss to the sweep's best.
LEFT_TO_FALL = 0.02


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
        stages.save_arrays(path, grids | values | {"names": [axis.name for axis in self.axes]})


def _settings_at(axes: Sequence[Axis], row: int, column: int) -> dict[str, Any]:
    return {axis.name: axis.values[index].item() for axis, index in zip(axes, (column, row), strict=False)}


def sweep(
    experiment: Source, vary: Sequence[str], place: int | None = None, progress: Progress = no_progress
) -> SweepMap:
    """Run the optimizer at `place` with each value of one or two settings, given as in "lr=1e-4:1:64"."""
    return stages.last_stage(sweep_stages(experiment, vary, place), progress)


def sweep_stages(
    experiment: Source, vary: Sequence[str], place: int | None = None, problem: Problem | None = None
) -> Stages[SweepMap]:
    """Maps with ever fewer cells pending. `problem` is the experiment's, if it is already built."""
    experiment = experiment_of(experiment)
    optimizer = stages.optimizer_at(experiment, place)
    texts = [vary] if isinstance(vary, str) else vary
    if len(texts) not in (1, 2):
        raise InputError(f"vary: give one or two settings, such as lr=1e-4:1:64, not {len(texts)}")
    sheet = _Sheet(tuple(parse_vary(text, optimizer) for text in texts))
    if len({axis.name for axis in sheet.axes}) < len(texts):
        raise InputError(f"vary: {sheet.axes[0].name} is given twice")
    if "formula" not in experiment.problem.offers and len(sheet.loss) > MAX_TRAININGS:
        raise InputError(f"vary: {len(sheet.loss):,} trainings are more than the limit of {MAX_TRAININGS:,}")
    problem = problem or experiment.problem.build(experiment.seed)
    if refusal := optimizer.refusal(problem.shapes, problem.has_hessian):
        raise InputError(refusal)
    steps = total_steps(experiment, problem)
    surface = problem.offering("formula")
    stages.check_work(len(sheet.loss), steps, MAX_MOVES if surface else MAX_TRAINING_STEPS)
    if surface:
        return _on_surface(sheet, surface, optimizer, steps)
    return _one_by_one(sheet, problem, optimizer, steps)


class _Sheet:
    """The cells so far, row after row."""

    def __init__(self, axes: tuple[Axis, ...]) -> None:
        self.axes = axes
        self.shape = (len(axes[1].values) if axes[1:] else 1, len(axes[0].values))
        self.loss, self.steps = np.full((2, math.prod(self.shape)), np.nan)
        self.pending = np.ones(len(self.loss), bool)

    def picture(self, floor: float | None, share: float) -> SweepMap:
        grids = (
            self.loss.copy(),
            self.steps.copy(),
            np.isnan(self.loss) & ~self.pending,
            self.pending.copy(),
        )
        loss, steps, diverged, pending = (grid.reshape(self.shape) for grid in grids)
        progress = stages.unfinished(share) if pending.any() else 1.0
        return SweepMap(self.axes, loss, steps, diverged, pending, floor, progress)


def _on_surface(sheet: _Sheet, surface: Surface, optimizer: Optimizer, steps: int) -> Stages[SweepMap]:
    grids = np.meshgrid(*(axis.values for axis in sheet.axes))
    values = {axis.name: grid.ravel() for axis, grid in zip(sheet.axes, grids, strict=True)}
    # Whole numbers, such as the length of a history, shape a rule's work, so each value gets its own flocks.
    whole = [axis for axis in sheet.axes if axis.values.dtype.kind == "i"]
    varied = {name: array for name, array in values.items() if array.dtype.kind == "f"}
    terrain = Terrain(surface, optimizer.replace(weight_decay=0.0) if "weight_decay" in values else optimizer)
    cells = np.arange(len(sheet.loss)).reshape(sheet.shape)

    def members(block: Array) -> tuple[Array, dict[str, Array]]:
        return surface.start[:, None].repeat(len(block), 1), {name: varied[name][block] for name in varied}

    def task(course: Course, block: Array) -> Task[Fates]:
        return (yield from follow(Flock.release(course, *members(block)), terrain, CONVERGED))

    blocks, tasks = [], []
    for places in product(*(range(len(axis.values)) for axis in whole)):
        index = dict(zip(whole, places, strict=True))
        group = cells[(..., *(index.get(axis, slice(None)) for axis in sheet.axes[::-1]))].ravel()
        fixed = optimizer.model_copy(update={axis.name: int(axis.values[index[axis]]) for axis in whole})
        course = Course.of(surface, fixed, steps, *members(group[:: len(group) // 7 + 1]))
        for block in np.array_split(group, math.ceil(len(group) / course.block())):
            blocks.append(block)
            tasks.append(task(course, block))
    for share, results in stages.in_turns(tasks, course.together and not whole):
        for number, fates in results.items():
            block = blocks[number]
            sheet.loss[block] = fates.loss
            sheet.steps[block], sheet.pending[block] = fates.steps, False
        yield sheet.picture(surface.floor, share)


def _one_by_one(sheet: _Sheet, problem: Problem, optimizer: Optimizer, steps: int) -> Stages[SweepMap]:
    trials = [
        Trial(optimizer.model_copy(update=_settings_at(sheet.axes, *cell)), steps)
        for cell in np.ndindex(sheet.shape)
    ]
    outcomes: dict[int, Outcome] = {}

    def picture() -> SweepMap:
        if outcomes:
            cells, results = list(outcomes), list(outcomes.values())
            if error := next((outcome.error for outcome in results if outcome.error), ""):
                raise InputError(error)
            sheet.loss[cells] = [np.nan if outcome.diverged else outcome.metrics.loss for outcome in results]
            sheet.steps[cells], sheet.pending[cells] = _steps_to_converge(results), False
        return sheet.picture(problem.floor, len(outcomes) / len(trials))

    with closing(Runner(problem, len(trials))) as runner:
        for _ in runner.run(trials, outcomes):
            if len(outcomes) < len(trials):
                yield picture()
    yield picture()


def _steps_to_converge(outcomes: list[Outcome]) -> Array:
    curves = np.array([outcome.curve for outcome in outcomes])
    first = curves[0, 0]
    best = min(curves[:, -1].min(), first)
    above = ~(curves < best + LEFT_TO_FALL * (first - best))
    settled_from = (above * np.arange(1, curves.shape[1] + 1)).max(axis=1)
    return np.append(outcomes[0].steps, np.nan)[settled_from]
