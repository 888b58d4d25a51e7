"""Running an experiment again with a fix, within a limit on the work."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.optimizers.fields import MAX_SETTING
from gdsim.problems.base import Metrics, Problem
from gdsim.problems.training import symptoms
from gdsim.settings import Array
from gdsim.simulation import Run
from gdsim.simulation.checkpoints import refuse_huge_race
from gdsim.simulation.race import total_steps
from gdsim.studies.diagnosis.fix import Fix
from gdsim.tasks.jobs import Job

# Work is counted, not timed, so that the answer is the same on every machine. The unit is that of
# `Problem.step_cost`, about a nanosecond.
_EVALUATION_CHARGE = 10_000
_USUAL_RUNS, _FEWEST_RUNS = 30, 3
_LEAST_WORK, _MOST_WORK = 2e9, 3e10
# No fix makes a run more than this many times as long.
LONGEST = 20
_MOST_RATES = 8
_LATE_CHECKPOINTS = 6


class Outcome:
    """Where a run stood after `steps`. The figures of a run that ended early are those of its last step."""

    def __init__(self, fix: Fix, run: Run, steps: int, w: Array, metrics: Metrics) -> None:
        self.fix, self.run, self.steps, self.w, self.metrics = fix, run, steps, w, metrics
        self.training: Any = run.problem.offering("data")
        self.failed = bool(run.ending and run.ending.step <= steps) or not math.isfinite(metrics.loss)
        self.loss = math.inf if self.failed else metrics.loss

    @cached_property
    def last_losses(self) -> Array:
        """The losses of the last tenth of the run, at every step or at a few checkpoints."""
        run, first = self.run, self.steps - self.steps // 10
        if run.has_losses:
            return run.losses[first : self.steps + 1]
        indices = range(run.checkpoints_until(first) - 1, run.checkpoints_until(self.steps))
        indices = indices[:: -(len(indices) // _LATE_CHECKPOINTS + 1)][::-1]
        return np.array([run.estimate(index).loss for index in indices])

    @cached_property
    def luck(self) -> float:
        """How far the last loss is below its usual level, if the loss swings."""
        if self.failed:
            return 0.0
        above = self.last_losses - self.last_losses[-1]
        rise = (above - np.minimum.accumulate(above)).max()
        return max(0.0, float(min(above.mean(), rise)))

    @cached_property
    def data_loss(self) -> float:
        """The loss without the problem's penalties."""
        return self.loss - (
            symptoms.penalty(self.training, self.w) if self.training and not self.failed else 0
        )

    @cached_property
    def unexplained(self) -> float:
        """`data_loss` as a share of the loss of guessing. Neither a penalty, units nor luck change it."""
        return (self.data_loss + self.luck) / (self.training.guessing_loss or 1.0)

    @cached_property
    def test_unexplained(self) -> float:
        """The same for the test rows; NaN if there are none."""
        guessing = self.run.problem.guessing_loss
        return math.inf if self.failed else self.metrics.test_loss / (guessing or 1.0)


# Lower is better.
Score = Callable[[Outcome], float]


def outcome_of(fix: Fix, run: Run, steps: int) -> Job[Outcome]:
    yield from run.reach(steps)
    state = yield from run.state_at(min(steps, run.done))
    if run.has_losses:
        return Outcome(fix, run, steps, state.w, Metrics(float(run.losses[state.t])))
    return Outcome(fix, run, steps, state.w, (yield from run.problem.measure_in_slices(state.w)))


def _work(run: Run) -> float:
    evaluations = max(run.front.gradients + run.front.values, run.done)
    return evaluations * (run.problem.step_cost + _EVALUATION_CHARGE)


class Trials:
    """Tries fixes on `original`, the finished run of the only optimizer in `experiment`."""

    def __init__(self, experiment: Experiment, original: Run) -> None:
        self.experiment, self._original = experiment, original
        whole = _work(original) * original.steps / max(original.done, 1)
        usual = min(max(_USUAL_RUNS * whole, _LEAST_WORK), _MOST_WORK)
        self._work_left = max(usual, _FEWEST_RUNS * min(whole, _MOST_WORK))
        self._outcomes: dict[str, Outcome | None] = {}
        self._problems: dict[str, Problem] = {"{}": original.problem}
        self._long_run: Run | None = None

    @property
    def count(self) -> int:
        return sum(map(bool, self._outcomes.values()))

    @property
    def exhausted(self) -> bool:
        return self._work_left <= 0

    def attempt(self, fix: Fix) -> Job[Outcome | None]:
        """None if the settings are not valid, or if the limit on work was reached."""
        key = repr(fix)
        if key not in self._outcomes and not self.exhausted:
            try:
                self._outcomes[key] = yield from self._run(fix)
            except InputError:
                self._outcomes[key] = None
        return self._outcomes.get(key)

    def each(self, fixes: Iterable[Fix], score: Score, goal: float) -> Job[list[Outcome]]:
        """Try these in order, until one reaches the goal."""
        tried = []
        for fix in fixes:
            if outcome := (yield from self.attempt(fix)):
                tried.append(outcome)
                if score(outcome) <= goal:
                    break
        return tried

    def rates(self, base: Outcome, direction: int, score: Score, goal: float) -> Job[list[Outcome]]:
        """Try round rates above (1) or below (-1) that of `base`. The outcomes come nearest first.

        It moves by factors of about 10 until the goal is reached or things get worse, and then fills in.
        """
        rungs = _round_rates(base.run.optimizer.lr, direction)
        tried: dict[int, Outcome] = {}
        best, lowest = -1, score(base)
        for rung in range(1, len(rungs), 2):
            if not (outcome := (yield from self.attempt(base.fix.with_rate(rungs[rung])))):
                break
            tried[rung] = outcome
            # On the way down, rates that are still far too large give losses in no order.
            if score(outcome) > lowest and (direction > 0 or tried.get(best, base).loss < self._first(base)):
                break
            if score(outcome) <= lowest:
                best, lowest = rung, score(outcome)
            if lowest <= goal:
                break
        for rung in (best - 1, best + 1):
            wanted = 0 <= rung < len(rungs) and (rung < best or lowest > goal)
            if wanted and (outcome := (yield from self.attempt(base.fix.with_rate(rungs[rung])))):
                tried[rung], lowest = outcome, min(lowest, score(outcome))
        return [tried[rung] for rung in sorted(tried)]

    def _first(self, base: Outcome) -> float:
        """A loss that shows real descent: below the start and, in training, clearly below guessing."""
        first = base.run.estimate(0).loss
        return min(first, 0.8 * base.training.guessing_loss) if base.training else first

    def _run(self, fix: Fix) -> Job[Outcome | None]:
        fixed, original = fix.applied_to(self.experiment, 0), self._original
        if (key := repr(fix.problem)) not in self._problems:
            # Only one other problem is kept, because each may hold a copy of the data.
            built = fixed.problem.build(fixed.seed, previous=original.problem)
            self._problems = {"{}": original.problem, key: built}
        problem, optimizer = self._problems[key], fixed.optimizers[0]
        steps = total_steps(fixed, problem)
        refuse_huge_race([optimizer], problem.start.size, steps)
        stages = (optimizer, *optimizer.earlier)
        if fix.optimizer or fix.problem or any(stage.schedule != "constant" for stage in stages):
            run = Run(optimizer, problem, steps)
        elif steps <= original.steps:
            run = original
        else:
            # With no schedule, a longer run begins as a shorter one does, so one run serves all lengths.
            if not self._long_run or self._long_run.steps < steps:
                self._long_run = Run(optimizer, problem, max(steps, min(LONGEST * original.steps, 10**6)))
            run = self._long_run
        # A larger model can cost far more, and must leave work for the other fixes.
        reserve = 0.8 * self._work_left if problem.start.size > original.problem.start.size else 0.0
        while not run.has_reached(steps):
            if self._work_left <= reserve:
                return None
            before = _work(run)
            yield from run.reach(min(steps, run.done + run.done // 2 + 16))
            self._work_left -= _work(run) - before
        return (yield from outcome_of(fix, run, steps))


def _round_rates(lr: float, direction: int) -> list[float]:
    """The numbers 1 and 3 times a power of ten that lie beyond `lr`, nearest first."""
    lr = lr or 1e-6
    power = math.floor(math.log10(lr))
    powers = range(power - _MOST_RATES, power + _MOST_RATES + 1)
    rates = [float(f"{digit}e{each}") for each in powers for digit in (1, 3)][::direction]
    return [rate for rate in rates if 0 < rate <= MAX_SETTING and (rate / lr) ** direction > 1.3]
