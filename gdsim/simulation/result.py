"""A finished race, for scripts, notebooks and the command line."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from gdsim.errors import InputError, Progress, no_progress, unknown
from gdsim.experiment import Source, experiment_of
from gdsim.files import write_csv
from gdsim.problems.surface import Surface
from gdsim.problems.training import Metrics, Training
from gdsim.settings import Array
from gdsim.simulation.race import Entrant, Simulation, Standing
from gdsim.simulation.surface_run import SurfaceRun
from gdsim.simulation.training_run import TrainingRun
from gdsim.tasks.jobs import finish


def strict_json(value: Any) -> Any:
    """Plain data with null in place of NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        return (
            np.where(np.isfinite(value), value, np.array(None)) if value.dtype.kind == "f" else value
        ).tolist()
    if isinstance(value, dict):
        return {key: strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def metric_names(task: str) -> tuple[str, ...]:
    return ("loss", "r2", "test_loss", "test_r2") if task == "regression" else Metrics._fields


@dataclass(frozen=True)
class RunResult:
    label: str
    kind: str
    status: str
    reason: str
    steps: int
    loss: float
    # The point on the surface, or the model's flat weights.
    position: Array
    metrics: Metrics | None
    standing: Standing = field(repr=False, compare=False)

    @classmethod
    def of(cls, standing: Standing) -> "RunResult":
        (status, reason, _), kind = standing.verdict, standing.entrant.run.optimizer.kind
        figures = standing.step, standing.loss, standing.w, standing.metrics
        return cls(standing.entrant.label, kind, status, reason, *figures, standing)

    @property
    def history(self) -> dict[str, Array]:
        """`step`, `loss` and `position` at every step of a surface, or at the checkpoints of a training."""
        run, count = self.standing.entrant.run, self.steps + 1
        if isinstance(run, SurfaceRun):
            return {"step": np.arange(count), "loss": run.losses[:count], "position": run.path[:count]}
        assert isinstance(run, TrainingRun)
        finish(run.measure_curves(self.steps))
        states = run.checkpoints[: run.measured]
        curves = zip(metric_names(run.problem.data.task), run.curves[: run.measured].T, strict=True)
        steps, weights = np.array([state.t for state in states]), np.array([state.w for state in states])
        return {"step": steps, **dict(curves), "position": weights}

    def to_data(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in ("label", "kind", "status", "reason", "steps", "loss")}
        run = self.standing.entrant.run
        state = finish(run.moment(self.steps)).after
        data |= {"gradient_evaluations": state.gradients, "function_evaluations": state.values}
        if isinstance(run, TrainingRun) and self.metrics:
            data |= {"accuracy": None, "test_accuracy": None}
            data |= zip(metric_names(run.problem.data.task), self.metrics, strict=True)
            if run.problem.settings.model != "mlp":
                with np.errstate(all="ignore"):
                    data["weights"] = dict(run.problem.weights_in_own_units(self.position))
        else:
            data["position"] = self.position
        return strict_json(data)


@dataclass(frozen=True)
class Result:
    runs: list[RunResult]
    simulation: Simulation = field(repr=False, compare=False)

    def __getitem__(self, label: str) -> RunResult:
        by_label = {run.label: run for run in self.runs}
        if label not in by_label:
            raise KeyError(unknown("label", label, by_label))
        return by_label[label]

    def to_data(self) -> dict[str, Any]:
        """What `gdsim run --json` prints."""
        data: dict[str, Any] = {"runs": [run.to_data() for run in self.runs]}
        problem = self.simulation.problem
        if not isinstance(problem, Surface):
            table = problem.data
            data["data"] = {
                "rows": table.rows,
                "features": table.features,
                "classes": len(table.classes) or None,
                "target": table.target_name,
                "task": table.task,
                "report": table.report,
            }
        return strict_json(data)

    def write_csv(self, path: str | os.PathLike[str], progress: Progress = no_progress) -> None:
        """Every step of every run, a row each."""
        write_csv(path, self._rows(progress))

    def write_weights(self, path: str | os.PathLike[str]) -> None:
        """The weights that every run ended with, in the data's own units."""
        write_csv(path, self._for_each_run(Training.weights_table))

    def write_predictions(self, path: str | os.PathLike[str]) -> None:
        """What every run's final model predicts for each row of the data."""
        write_csv(path, self._for_each_run(Training.predictions_table))

    def _for_each_run(self, table: Callable[[Training, Array], Iterator[Any]]) -> Iterator[Sequence[Any]]:
        problem = self.simulation.problem
        if isinstance(problem, Surface):
            raise InputError("only a training problem has weights and predictions")
        yield ("label", *next(table(problem, problem.start)))
        for result in self.runs:
            yield from ((result.label, *row) for row in islice(table(problem, result.position), 1, None))

    def _rows(self, progress: Progress) -> Iterator[Sequence[Any]]:
        problem = self.simulation.problem
        if isinstance(problem, Surface):
            columns = ("loss", *problem.names, "evaluations")
        else:
            columns = ("epoch", "batch_loss", *metric_names(problem.data.task), "evaluations")
        yield ("label", "kind", "step", *columns)
        total = len(self.runs) * (self.simulation.steps + 1)
        for number, result in enumerate(self.runs):
            for step, values in enumerate(_every_step(result.standing.entrant)):
                if step % 256 == 0:
                    progress(number / len(self.runs) + step / total)
                yield (result.label, result.kind, step, *values)


def _every_step(entrant: Entrant) -> Iterator[Sequence[Any]]:
    run = entrant.run
    if isinstance(run, SurfaceRun):
        for first in range(0, run.done + 1, 4096):
            block = slice(first, min(first + 4096, run.done + 1))
            columns = run.losses[block], *run.path[block].T, run.evaluations[block]
            yield from zip(*(column.tolist() for column in columns), strict=True)
        return
    assert isinstance(run, TrainingRun)
    problem, state, marks = run.problem, run.checkpoints[0], {*run.marks, run.done}
    for step in range(run.done + 1):
        state = run.replay(state, step).after
        with np.errstate(all="ignore"):
            batch_loss = float(problem.objective(step + 1).value(state.w))
            # A pass over all the data at every step would cost many times what the training did.
            metrics = problem.measure(state.w) if step in marks else [math.nan] * len(Metrics._fields)
        yield (step / problem.steps_per_epoch, batch_loss, *metrics, state.gradients + state.values)


def run(experiment: Source, progress: Progress = no_progress) -> Result:
    """Run an experiment, a file or an example to its end."""
    experiment = experiment_of(experiment)
    if not any(optimizer.enabled for optimizer in experiment.optimizers):
        raise InputError("optimizers: there is nothing to run; add or enable one under [[optimizers]]")
    simulation = Simulation(experiment, experiment.problem.build(experiment.seed))
    simulation.advance(simulation.steps - 1, progress)
    frame = finish(simulation.frame(simulation.steps))
    return Result([RunResult.of(standing) for standing in frame.standings], simulation)
