"""All the enabled optimizers of an experiment, stepped side by side."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gdsim.errors import InputError, Progress, no_progress
from gdsim.experiment import MAX_STEPS, Experiment
from gdsim.optimizers import Optimizer
from gdsim.problems.base import Metrics, Problem
from gdsim.settings import Array
from gdsim.simulation.checkpoints import refuse_huge_race
from gdsim.simulation.runs import Moment, Run, Watch
from gdsim.simulation.statuses import Verdict
from gdsim.simulation.verdicts import judge
from gdsim.tasks.jobs import Job, finish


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
        return finish(judge(self.entrant.run, self.step))


class Frame(NamedTuple):
    """All that there is to show of one step. It never changes, so views can keep it."""

    simulation: "Simulation"
    step: int
    standings: tuple[Standing, ...]
    selected: Standing | None
    moment: Moment | None
    # Whether the training metrics are of these very weights and every row, not the latest estimate.
    exact: bool

    @property
    def problem(self) -> Problem:
        return self.simulation.problem

    @property
    def experiment(self) -> Experiment:
        return self.simulation.experiment

    @property
    def steps(self) -> int:
        return self.simulation.steps


def total_steps(experiment: Experiment, problem: Problem) -> int:
    if experiment.steps:
        return experiment.steps
    steps = experiment.epochs * problem.steps_per_epoch
    if steps > MAX_STEPS:
        raise InputError(f"epochs: {experiment.epochs:,} make {steps:,} steps; the limit is {MAX_STEPS:,}")
    return steps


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
        enabled = (optimizer for optimizer in experiment.optimizers if optimizer.enabled)
        refuse_huge_race(enabled, self.problem.start.size, self.steps)
        kept = []
        if previous and previous.problem is self.problem and previous.steps == self.steps:
            kept = [run for run in previous.runs if watch in (None, run.watch)]
        self.entrants: list[Entrant] = []
        for place, (optimizer, label, style) in enumerate(
            zip(experiment.optimizers, experiment.labels, experiment.styles, strict=True)
        ):
            if optimizer.enabled:
                rule = _dynamics(optimizer)
                run = next((run for run in kept if run.optimizer == rule), None) or Run(
                    rule, self.problem, self.steps, watch
                )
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
            if (epoch := self.problem.steps_per_epoch) > 8:
                turn = min(turn, (self.reached // epoch + 1) * epoch)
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
        return Frame(self, step, tuple(standings), chosen, moment, exact or self.problem.settings.cheap_loss)

    def _standing(self, entrant: Entrant, step: int, exact: bool) -> Job[Standing]:
        run = entrant.run
        if run.has_losses:
            yield from run.reach(step)
            last = min(step, run.done)
            w = run.path[last] if run.has_path else (yield from run.moment(step)).after.w
            return Standing(entrant, last, w, float(run.losses[last]), None, run.has_ended_by(step))
        state = (yield from run.moment(step)).after
        metrics = run.estimate(run.checkpoints_until(step) - 1)
        if exact and not (
            run.problem.estimate_is_exact and run.checkpoint_steps[run.checkpoints_until(step) - 1] == state.t
        ):
            metrics = yield from run.problem.measure_in_slices(state.w)
        yield
        return Standing(entrant, state.t, state.w, metrics.loss, metrics, run.has_ended_by(step))

    def measure_curves(self, step: int) -> Job[None]:
        """Measure the loss curves that are not recorded while stepping."""
        for run in self.runs:
            if not run.has_losses:
                yield from run.moment(step)
                yield from run.measure_curves(step)
