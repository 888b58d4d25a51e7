"""A finished race, for scripts, notebooks and the command line."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np

from gdsim.errors import InputError, Progress, no_progress, unknown
from gdsim.experiment import Source, experiment_of
from gdsim.files import write_csv
from gdsim.problems.base import Metrics, Problem
from gdsim.settings import Array
from gdsim.simulation.race import Entrant, Simulation, Standing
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


@dataclass(frozen=True)
class RunResult:
    label: str
    kind: str
    steps: int
    loss: float
    # The point on the surface, or the model's flat weights.
    position: Array
    metrics: Metrics | None
    standing: Standing = field(repr=False, compare=False)

    @classmethod
    def of(cls, standing: Standing) -> "RunResult":
        figures = standing.step, standing.loss, standing.w, standing.metrics
        return cls(standing.entrant.label, standing.entrant.run.optimizer.kind, *figures, standing)

    @property
    def status(self) -> str:
        """The verdict is worked out when it is first asked for."""
        return self.standing.verdict.status

    @property
    def reason(self) -> str:
        return self.standing.verdict.reason

    @property
    def history(self) -> dict[str, Array]:
        """`step`, `loss` and `position` at every step of a surface, or at the checkpoints of a training."""
        run, count = self.standing.entrant.run, self.steps + 1
        if run.has_losses and run.has_path:
            return {"step": np.arange(count), "loss": run.losses[:count], "position": run.path[:count]}
        finish(run.measure_curves(self.steps))
        states = run.checkpoints[: run.measured]
        curves = zip(run.problem.metric_names, run.curves[: run.measured].T, strict=False)
        steps, weights = np.array([state.t for state in states]), np.array([state.w for state in states])
        return {"step": steps, **dict(curves), "position": weights}

    def to_data(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in ("label", "kind", "status", "reason", "steps", "loss")}
        run = self.standing.entrant.run
        state = finish(run.moment(self.steps)).after
        data |= {"gradient_evaluations": state.gradients, "function_evaluations": state.values}
        return strict_json(data | run.problem.describe_end(self.position, self.metrics))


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
        return strict_json(
            {"runs": [run.to_data() for run in self.runs]} | self.simulation.problem.describe()
        )

    def write_csv(self, path: str | os.PathLike[str], progress: Progress = no_progress) -> None:
        """Every step of every run, a row each."""
        write_csv(path, self._rows(progress))

    def write_weights(self, path: str | os.PathLike[str]) -> None:
        """The weights that every run ended with, in the data's own units."""
        write_csv(path, self._for_each_run("weights"))

    def write_predictions(self, path: str | os.PathLike[str]) -> None:
        """What every run's final model predicts for each row of the data."""
        write_csv(path, self._for_each_run("predictions"))

    def _for_each_run(self, what: str) -> Iterator[Sequence[Any]]:
        if not (training := self.simulation.problem.offering("data")):
            raise InputError("only a training problem has weights and predictions")
        table = getattr(training, f"{what}_table")
        yield ("label", *next(table(training.start)))
        for result in self.runs:
            yield from ((result.label, *row) for row in islice(table(result.position), 1, None))

    def _rows(self, progress: Progress) -> Iterator[Sequence[Any]]:
        problem = self.simulation.problem
        columns = ("epoch", "batch_loss", *problem.metric_names, "evaluations")
        if problem.settings.cheap_loss:
            # x1 is easier than x₁ to type in another program.
            names = [normalize("NFKC", name) for name in problem.names] if problem.start.size <= 2 else []
            columns = ("loss", *names, "evaluations")
        yield ("label", "kind", "step", *columns)
        total = len(self.runs) * (self.simulation.steps + 1)
        for number, result in enumerate(self.runs):
            for step, values in enumerate(_every_step(result.standing.entrant)):
                if step % 256 == 0:
                    progress(number / len(self.runs) + step / total)
                yield (result.label, result.kind, step, *values)


def _every_step(entrant: Entrant) -> Iterator[Sequence[Any]]:
    run = entrant.run
    if run.has_losses:
        for first in range(0, run.done + 1, 4096):
            block = slice(first, min(first + 4096, run.done + 1))
            columns = run.losses[block], *(run.path[block].T if run.has_path else ()), run.evaluations[block]
            yield from zip(*(column.tolist() for column in columns), strict=True)
        return
    problem, state, measured = run.problem, run.checkpoints[0], {*run.checkpoint_steps, run.done}
    for step in range(run.done + 1):
        state = run.replay(state, step).after
        with np.errstate(all="ignore"):
            batch_loss = float(problem.objective(step + 1).value(state.w))
            # A pass over all the data at every step would cost many times what the training did.
            metrics = problem.measure(state.w) if step in measured else Metrics(math.nan)
        yield (
            step / problem.steps_per_epoch,
            batch_loss,
            *metrics[: len(problem.metric_names)],
            state.gradients + state.values,
        )


def run(experiment: Source, progress: Progress = no_progress, problem: Problem | None = None) -> Result:
    """Run an experiment, a file or an example to its end, on its `problem` if that is already built."""
    experiment = experiment_of(experiment)
    if not any(optimizer.enabled for optimizer in experiment.optimizers):
        raise InputError("optimizers: there is nothing to run; add or enable one under [[optimizers]]")
    simulation = Simulation(experiment, problem)
    simulation.advance(simulation.steps - 1, progress)
    frame = finish(simulation.frame(simulation.steps))
    return Result([RunResult.of(standing) for standing in frame.standings], simulation)
