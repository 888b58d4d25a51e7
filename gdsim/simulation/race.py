"""All the enabled optimizers of an experiment, stepped side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gdsim.errors import InputError, Progress, no_progress
from gdsim.experiment import MAX_STEPS, Experiment
from gdsim.optimizers import Optimizer
from gdsim.problems.surface import Surface
from gdsim.problems.surface.bounds import Bounds
from gdsim.problems.training import Metrics
from gdsim.settings import Array
from gdsim.simulation.checkpoints import refuse_huge_training
from gdsim.simulation.runs import Moment, Problem, Run, Watch
from gdsim.simulation.surface_run import SurfaceRun
from gdsim.simulation.training_run import TrainingRun
from gdsim.simulation.verdicts import Verdict, judge
from gdsim.tasks.jobs import Job


class Entrant(NamedTuple):
    place: int  # in the experiment's optimizers, from 0
    label: str
    style: int
    run: Run


@dataclass(frozen=True, eq=False)
class Standing:
    """Where one run is at the cursor, or where it ended if that was earlier."""

    entrant: Entrant
    step: int
    w: Array
    loss: float
    metrics: Metrics | None
    stopped: bool

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.entrant.run, self.step)


class Frame(NamedTuple):
    """All that there is to show of one step. It never changes, so views can keep it."""

    simulation: "Simulation"
    step: int
    standings: tuple[Standing, ...]
    selected: Standing | None
    moment: Moment | None
    # Whether the training metrics are of these very weights and every row, not the latest estimate.
    exact: bool


def total_steps(experiment: Experiment, problem: Problem) -> int:
    if isinstance(problem, Surface) or experiment.steps:
        return experiment.steps
    steps = experiment.epochs * problem.steps_per_epoch
    if steps > MAX_STEPS:
        raise InputError(f"epochs: {experiment.epochs:,} make {steps:,} steps; the limit is {MAX_STEPS:,}")
    return steps


def starter(problem: Problem, steps: int, watch: Watch | None = None) -> Callable[[Optimizer], Run]:
    """A function that puts an optimizer on this problem."""
    if isinstance(problem, Surface):
        bounds = Bounds.of(problem)
        return lambda optimizer: SurfaceRun(optimizer, problem, steps, watch, bounds)
    return lambda optimizer: TrainingRun(optimizer, problem, steps, watch)


def _dynamics(optimizer: Optimizer) -> Optimizer:
    return optimizer.model_copy(update={"label": "", "style": 0, "enabled": True})


class Simulation:
    """Follows an experiment. Given the simulation before an edit, it keeps the runs that still hold."""

    def __init__(
        self,
        experiment: Experiment,
        problem: Problem | None = None,
        previous: "Simulation | None" = None,
        watch: Watch | None = None,
    ) -> None:
        self.experiment = experiment
        self.problem = problem or experiment.problem.build(experiment.seed)
        self.steps = total_steps(experiment, self.problem)
        if not isinstance(self.problem, Surface):
            enabled = (optimizer for optimizer in experiment.optimizers if optimizer.enabled)
            refuse_huge_training(enabled, self.problem.start.size, self.steps)
        kept = []
        if previous and previous.problem is self.problem and previous.steps == self.steps:
            kept = [run for run in previous.runs if watch in (None, run.watch)]
        start = starter(self.problem, self.steps, watch)
        self.entrants: list[Entrant] = []
        for place, (optimizer, label, style) in enumerate(
            zip(experiment.optimizers, experiment.labels, experiment.styles, strict=True)
        ):
            if optimizer.enabled:
                rule = _dynamics(optimizer)
                run = next((run for run in kept if run.optimizer == rule), None) or start(rule)
                self.entrants.append(Entrant(place, label, style, run))
        self.runs: list[Run] = [entrant.run for entrant in self.entrants]

    @property
    def reached(self) -> int:
        """The last step that every run still going has recorded."""
        return min([run.done for run in self.runs if not run.ending], default=self.steps)

    def within_reach(self, goal: int, seconds: float) -> int:
        """How far towards `goal` the race can get in about this long."""
        cost = sum(run.seconds_per_step for run in self.runs if not run.has_reached(goal))
        return min(goal, self.reached + max(1, int(seconds / cost))) if cost else goal

    def advance(self, step: int, progress: Progress = no_progress) -> None:
        """Record every run up to `step`, in short turns, so that they share each epoch's minibatches."""
        step = min(step, self.steps)
        while self.reached < step:
            turn = self.within_reach(step, 0.05)
            if not isinstance(self.problem, Surface):
                epoch = self.problem.steps_per_epoch
                turn = min(turn, (self.reached // epoch + 1) * epoch) if epoch > 8 else turn
            for run in self.runs:
                run.advance(turn)
            progress(turn / step)

    def frame(self, step: int, selected: int | None = None, exact: bool = True) -> Job[Frame]:
        """The race at `step`, with the inside of that step for the optimizer at the place `selected`."""
        standings, chosen, moment = [], None, None
        for entrant in self.entrants:
            if entrant.place == selected:
                moment = yield from entrant.run.moment(step)
            standings.append((yield from self._standing(entrant, step, exact)))
            if entrant.place == selected:
                chosen = standings[-1]
        return Frame(self, step, tuple(standings), chosen, moment, exact or isinstance(self.problem, Surface))

    def _standing(self, entrant: Entrant, step: int, exact: bool) -> Job[Standing]:
        run = entrant.run
        if isinstance(run, SurfaceRun):
            yield from run.reach(step)
            last = min(step, run.done)
            return Standing(
                entrant, last, run.path[last], float(run.losses[last]), None, run.has_ended_by(step)
            )
        assert isinstance(run, TrainingRun)
        state = (yield from run.moment(step)).after
        metrics = run.estimate(run.marks_until(step) - 1)
        if exact and not (run.problem.estimate_is_exact and run.marks[run.marks_until(step) - 1] == state.t):
            metrics = yield from run.problem.measure_in_slices(state.w)
        yield
        return Standing(entrant, state.t, state.w, metrics.loss, metrics, run.has_ended_by(step))

    def measure_curves(self, step: int) -> Job[None]:
        """Fill in the training curves, which a run with nobody watching does without."""
        for run in self.runs:
            if isinstance(run, TrainingRun):
                yield from run.moment(step)
                yield from run.measure_curves(step)
