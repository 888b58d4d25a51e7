"""One optimizer on one problem: stepping it, recording it, and reaching any of its steps again."""

import math
import time
from bisect import bisect_right
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gdsim.engine.float_loop import FloatLoop
from gdsim.optimizers import Optimizer, State, Stepper, Terms
from gdsim.optimizers.plugins import describe_failure
from gdsim.problems.base import Metrics, Problem
from gdsim.problems.search import Reference
from gdsim.settings import Array
from gdsim.simulation.checkpoints import checkpoint_steps, memory_stride
from gdsim.tasks.jobs import Job

# A term to record at every step, and which coordinate of it (from 1; 0 for its norm).
Watch = tuple[str, int]

SLICE_SECONDS = 0.001


class Moment(NamedTuple):
    """One step, as the rule computed it."""

    before: State
    terms: Terms
    after: State


class Ending(NamedTuple):
    """Why a run stopped early: it diverged at `step`, or `error` kept it from taking that step."""

    step: int
    error: str = ""


def watched_value(terms: Terms, watch: Watch) -> float:
    values = np.ravel(terms.get(watch[0], math.nan))
    if values.size == 1:
        return float(values[0])
    return float(values[watch[1] - 1] if 0 < watch[1] <= values.size else np.sqrt(values @ values))


class Run:
    """Records are only ever appended, so all that lies at or before `done` can be read at any time.

    A cheap loss is recorded at every step, and so is a position that can be drawn. The rest is kept at the
    checkpoints only, and measured when it is asked for.
    """

    def __init__(
        self, optimizer: Optimizer, problem: Problem, steps: int, watch: Watch | None = None
    ) -> None:
        self.optimizer, self.problem, self.steps, self.watch = optimizer, problem, steps, watch
        size = problem.start.size
        self.has_losses, self.has_path = problem.settings.cheap_loss, size <= 2
        self.checkpoint_steps = checkpoint_steps(steps, size, not (self.has_losses and self.has_path))
        self._stride = memory_stride(
            len(self.checkpoint_steps), optimizer.memory_size(problem.start.size, steps)
        )
        self.watched = np.empty(steps + 1 if watch else 1)
        self.watched[0] = math.nan
        self.seconds_per_step = 5e-6 + 1e-9 * problem.step_cost
        refusal = optimizer.refusal(problem.shapes, problem.has_hessian)
        self.ending = Ending(1, refusal) if refusal else None
        self._stepper = optimizer.start(problem.start, steps)
        first = self._stepper.snapshot()
        self.checkpoints = [first]
        self.front = self._replayed = first
        self._moment = Moment(first, {}, first)

        # Untouched pages cost nothing, so memory follows the steps taken.
        self.path = np.empty((steps + 1 if self.has_path else 1, size))
        self.losses = np.zeros(steps + 1 if self.has_losses else 1)
        self.evaluations = np.zeros(len(self.losses), np.int64)
        self.path[0], self.losses[0] = problem.start, problem.value(problem.start) if self.has_losses else 0
        if not math.isfinite(self.losses[0]):
            self.ending = Ending(0)
        # The estimated Metrics at each checkpoint, of which the first `measured` are filled in.
        self.curves = np.empty((len(self.checkpoint_steps), len(Metrics._fields)))
        self.measured = 0
        self._estimates: dict[int, Metrics] = {}
        # What `judge` has found, by step.
        self.verdicts: dict[int, Any] = {}
        self._searched: tuple[object, Reference] | None = None

    def search(self, w: Array, decay: float) -> Job[Reference]:
        """The problem's reference search. The last one is kept, since a diagnosis repeats the verdict's."""
        key, searched = (w.tobytes(), decay), self._searched
        if not searched or searched[0] != key:
            self._searched = searched = key, (yield from self.problem.search(w, decay))
        return searched[1]

    @property
    def done(self) -> int:
        """How many steps have been recorded."""
        return self.front.t

    def has_reached(self, step: int) -> bool:
        return self.done >= step or self.ending is not None

    def has_ended_by(self, step: int) -> bool:
        return self.ending is not None and step >= self.done

    def advance(self, step: int) -> None:
        """Record up to `step`, or until the run ends."""
        while not self.has_reached(step):
            self._record(min(step, self.checkpoint_steps[len(self.checkpoints)]))

    def reach(self, step: int) -> Job[None]:
        while not self.has_reached(step):
            self.advance(min(step, self.done + self._slice()))
            yield

    def moment(self, step: int) -> Job[Moment]:
        """Step `step` (or the last one before the run ended), replayed from the nearest saved state."""
        yield from self.reach(step - 1)
        if not self.has_reached(step):
            before = self.front
            terms = self._record(step)
            if terms:
                self._moment = Moment(before, terms, self.front)
            yield
        step = min(step, self.done)
        if step == 0:
            return Moment(self.checkpoints[0], {}, self.checkpoints[0])
        if self._moment.after.t != step:
            self._replayed = yield from self.state_at(step - 1, self._replayed, self._moment.after)
            self._moment = self.replay(self._replayed, step)
        return self._moment

    def state_at(self, step: int, *known: State) -> Job[State]:
        """The state after a recorded step, replayed from the nearest checkpoint or `known` state."""
        index = self.checkpoints_until(step) - 1
        saved = self.checkpoints[index - index % self._stride], self.front, *known
        state = max((state for state in saved if state.t <= step), key=lambda state: state.t)
        while state.t < step:
            stop = min(step, state.t + self._slice())
            state = self._replayed = self.replay(self._fast_forward(state, stop), stop).after
            yield
        return state

    def replay(self, state: State, step: int) -> Moment:
        """Go from `state` to `step` without recording; the terms are those of the last step."""
        stepper = Stepper(self.optimizer, state, self.steps)
        terms: Terms = {}
        with np.errstate(all="ignore"):
            for t in range(state.t + 1, step + 1):
                terms = stepper.step(self.problem.objective(t))
        return Moment(state, terms, stepper.snapshot())

    def checkpoints_until(self, step: int) -> int:
        """How many checkpoints lie at or before `step`."""
        return min(bisect_right(self.checkpoint_steps, step), len(self.checkpoints))

    def estimate(self, index: int) -> Metrics:
        """The metrics at the checkpoint with this index."""
        if index not in self._estimates:
            with np.errstate(all="ignore"):
                self._estimates[index] = self.problem.estimate(self.checkpoints[index].w)
        return self._estimates[index]

    def measure_curves(self, step: int) -> Job[None]:
        while self.measured < self.checkpoints_until(step):
            self.curves[self.measured] = self.estimate(self.measured)
            self.measured += 1
            yield

    def _slice(self) -> int:
        return max(1, int(SLICE_SECONDS / self.seconds_per_step))

    @cached_property
    def _float_loop(self) -> FloatLoop | None:
        surface = self.problem.offering("formula")
        return FloatLoop.of(self.optimizer, surface, self.steps) if surface and not self.watch else None

    def _fast_forward(self, state: State, stop: int) -> State:
        """Record as far towards `stop` as the compiled loop can go, if there is one."""
        if not self._float_loop:
            return state
        reached, rows = self._float_loop(state, stop)
        span = slice(state.t + 1, reached.t + 1)
        self.path[span], self.losses[span] = rows[:, :-1], rows[:, -1]
        self.evaluations[span] = np.arange(span.start, span.stop) * self._float_loop.evaluations
        return reached

    def _record(self, stop: int) -> Terms:
        """Take steps up to `stop`, which is not past the next checkpoint. A single step gives its terms."""
        began, count = time.perf_counter(), stop - self.done
        if count > 1:
            self.front = self._fast_forward(self.front, stop)
        terms = self._step_to(stop) if self.done < stop else {}
        if self.done == self.checkpoint_steps[len(self.checkpoints)]:
            forgets = len(self.checkpoints) % self._stride
            self.checkpoints.append(self.front._replace(memory={}) if forgets else self.front)
        self.seconds_per_step += 0.3 * ((time.perf_counter() - began) / count - self.seconds_per_step)
        return terms

    def _step_to(self, stop: int) -> Terms:
        if self._stepper.t != self.done:
            self._stepper = Stepper(self.optimizer, self.front, self.steps)
        stepper, problem, watch, loss = self._stepper, self.problem, self.watch, 0.0
        step, objective, diverged = stepper.step, problem.objective, problem.diverged
        terms: Terms = {}
        ending = None
        with np.errstate(all="ignore"):
            for t in range(self.done + 1, stop + 1):
                try:
                    terms = step(objective(t))
                except (Exception, SystemExit) as error:  # A student's rule may raise anything.
                    terms, ending = {}, Ending(t, describe_failure(error))
                    break
                if watch:
                    self.watched[t] = watched_value(terms, watch)
                if self.has_path:
                    self.path[t] = stepper.w
                if self.has_losses:
                    self.losses[t] = loss = problem.value(stepper.w)
                    self.evaluations[t] = stepper.gradients + stepper.values
                if diverged(stepper.w, loss):
                    ending = Ending(t)
                    break
        self.front, self.ending = stepper.snapshot(), ending
        return terms
