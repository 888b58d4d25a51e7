"""What a verdict is made from: a run's recent losses, and the steps that it would take next."""

from typing import NamedTuple

import numpy as np

from gdsim.optimizers import State, Stepper
from gdsim.optimizers.decay import adds_decay
from gdsim.problems.search import decayed
from gdsim.settings import Array
from gdsim.simulation.convergence import STEPS_AHEAD
from gdsim.simulation.runs import Run
from gdsim.tasks.jobs import Job

_MOST_LOSSES = 4000
# Looking ahead stops after this many steps, or about this many operations.
_MOST_STEPS, _MOST_WORK, _EVALUATION_CHARGE = 2560, 200_000_000, 30_000


class Recent(NamedTuple):
    """The losses of the later half of a run, from step `first` to step `last`."""

    losses: Array
    first: int
    last: int

    @property
    def late(self) -> Array:
        return self.losses[len(self.losses) // 2 :]

    @property
    def gain(self) -> float:
        """How much lower their later half is than their earlier half, on average."""
        # Taking off the last loss first keeps a large constant from rounding the difference away.
        above = self.losses - self.losses[-1]
        half = len(above) // 2
        return float(above[:half].mean() - above[half:].mean()) if half else 0.0

    @property
    def jitter(self) -> float:
        """The largest rise in the later half."""
        return float((self.late - np.minimum.accumulate(self.late)).max())

    @property
    def has_trend(self) -> bool:
        return self.gain > (self.late - self.late[-1]).std()


def decay_of(run: Run, step: int) -> float:
    """The weight decay that is part of the objective, in the units of the loss."""
    optimizer = run.optimizer.at_step(step + 1)
    return optimizer.weight_decay / run.problem.objective_scale if adds_decay(optimizer) else 0.0


def recent_losses(run: Run, step: int, decay: float) -> Job[Recent]:
    first = max(0, min(step // 2, step - 10))
    if run.has_losses and run.has_path:
        # An odd stride sees both sides of a swing from step to step.
        steps = np.arange(step, first - 1, -((step - first) // _MOST_LOSSES | 1))[::-1]
        return Recent(decayed(run.losses[steps], run.path[steps].T, decay), int(steps[0]), step)
    indices, losses = range(run.checkpoints_until(first) - 1, run.checkpoints_until(step)), []
    # Measuring costs about a millisecond each.
    indices = indices[:: -(len(indices) // 32 + 1)][::-1]
    for index in indices:
        losses.append(decayed(run.estimate(index).loss, run.checkpoints[index].w, decay))
        yield
    return Recent(np.array(losses), run.checkpoint_steps[indices[0]], run.checkpoint_steps[indices[-1]])


class Future:
    """The steps that a run would take from a state, with nothing recorded."""

    def __init__(self, run: Run, state: State) -> None:
        self._problem, self._first = run.problem, state
        self._stepper = Stepper(run.optimizer, state, run.steps)
        self.count = STEPS_AHEAD if run.problem.step_cost < 1_000_000 else 4
        self.has_ended = self._has_failed = False
        self._is_plain = run.optimizer.plain_descent and not run.optimizer.clip

    @property
    def position(self) -> Array:
        return self._stepper.w

    @property
    def step(self) -> int:
        return self._stepper.t

    @property
    def affordable(self) -> int:
        """How many steps of one evaluation each can be taken for a verdict."""
        return _MOST_WORK // (self._problem.step_cost + _EVALUATION_CHARGE)

    def positions(self, count: int) -> Job[Array]:
        """Take up to `count` steps, and give the last few positions as rows."""
        problem, stepper = self._problem, self._stepper
        rows = [stepper.w]
        for taken in range(count):
            with np.errstate(all="ignore"):
                try:
                    stepper.step(problem.objective(stepper.t + 1))
                except (Exception, SystemExit):  # The run itself reports this when it gets there.
                    self.has_ended = self._has_failed = True
                    break
                rows = [*rows[-self.count :], stepper.w]
                self.has_ended = problem.diverged(
                    stepper.w, problem.value(stepper.w) if problem.settings.cheap_loss else 0
                )
            if self.has_ended:
                break
            if problem.step_cost or taken % 32 == 0:
                yield
        return np.array(rows)

    def growth(self, path: Array) -> Job[str]:
        """How the steps after `path` grow without bound, in words; "" if they do not."""
        lengths = step_lengths(path)
        longest = [lengths[: len(lengths) // 2].max(initial=0), lengths[len(lengths) // 2 :].max(initial=0)]
        stepper, first, last = self._stepper, self._first, path[-1]
        while not self.has_ended and longest[-1] > longest[-2] * (1 + 1e-9):
            evaluations = stepper.gradients + stepper.values - first.gradients - first.values
            taken = stepper.t - first.t
            if taken >= _MOST_STEPS or 2 * evaluations > self.affordable:
                # Each stretch is twice the one before, so growth by a steady factor doubles its logarithm.
                with np.errstate(all="ignore"):
                    rates, values = np.diff(np.log(longest[-3:])), map(self._problem.value, (last, first.w))
                    steady = len(longest) > 4 and rates[1] > 1.7 * rates[0] and next(values) > next(values)
                # A rule that adapts its rate may grow its steps for a long time, and then level off.
                steady &= longest[-1] > (2 if self._is_plain else 1000) * longest[0]
                return (
                    f"in {taken:,} more steps they grow {longest[-1] / longest[0]:.3g}-fold" if steady else ""
                )
            later = yield from self.positions(taken)
            longest.append(step_lengths(later).max(initial=0))
            last = later[-1]
        # A run may also end by leaving the place where the loss is defined, or after a long, even walk.
        with np.errstate(all="ignore"):
            is_defined = np.isfinite(last).all() and self._problem.value(last) > -np.inf
        grew = self.has_ended and not self._has_failed and is_defined and longest[-1] > 1.01 * longest[-2]
        return f"it diverges at step {stepper.t:,}" if grew else ""


@np.errstate(all="ignore")
def step_lengths(path: Array) -> Array:
    return np.linalg.norm(np.diff(path, axis=0), axis=1)
