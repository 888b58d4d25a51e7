"""One optimizer on one problem: stepping it, recording it, and reaching any of its steps again."""

import math
import time
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gdsim.optimizers import Optimizer, State, Stepper, Terms
from gdsim.optimizers.plugins import describe_failure
from gdsim.problems.surface import Surface
from gdsim.problems.training import Training
from gdsim.simulation.checkpoints import checkpoint_steps, memory_stride
from gdsim.tasks.jobs import Job

Problem = Surface | Training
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
    """Records are only ever appended, so all that lies at or before `done` can be read at any time."""

    def __init__(self, optimizer: Optimizer, problem: Problem, steps: int, watch: Watch | None) -> None:
        self.optimizer, self.problem, self.steps, self.watch = optimizer, problem, steps, watch
        self.marks = checkpoint_steps(steps, problem.start.size, isinstance(problem, Training))
        self._stride = memory_stride(len(self.marks), optimizer.memory_size(problem.start.size, steps))
        self.watched = np.empty(steps + 1 if watch else 1)
        self.watched[0] = math.nan
        self.seconds_per_step = 5e-6 + 1e-9 * getattr(problem, "step_cost", 0)
        refusal = optimizer.refusal(problem.shapes, problem.has_hessian)
        self.ending = Ending(1, refusal) if refusal else None
        self._stepper = optimizer.start(problem.start, steps)
        first = self._stepper.snapshot()
        self.checkpoints = [first]
        self.front = self._bookmark = first
        self._moment = Moment(first, {}, first)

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
            self._record(min(step, self.marks[len(self.checkpoints)]))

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
            mark = bisect_right(self.marks, step - 1) - 1
            saved = self.checkpoints[mark - mark % self._stride], self._bookmark, self._moment.after
            state = max((state for state in saved if state.t < step), key=lambda state: state.t)
            while state.t < step - 1:
                stop = min(step - 1, state.t + self._slice())
                state = self._bookmark = self.replay(self._leap(state, stop), stop).after
                yield
            self._moment = self.replay(state, step)
        return self._moment

    def replay(self, state: State, step: int) -> Moment:
        """Go from `state` to `step` without recording; the terms are those of the last step."""
        stepper = Stepper(self.optimizer, state, self.steps)
        terms: Terms = {}
        with np.errstate(all="ignore"):
            for t in range(state.t + 1, step + 1):
                terms = stepper.step(self.problem.objective(t))
        return Moment(state, terms, stepper.snapshot())

    def _slice(self) -> int:
        return max(1, int(SLICE_SECONDS / self.seconds_per_step))

    def _leap(self, state: State, stop: int) -> State:
        """Get as far towards `stop` as can be done in one go, recording the way."""
        return state

    def _record(self, stop: int) -> Terms:
        """Take steps up to `stop`, which is not past the next checkpoint. A single step gives its terms."""
        began, count = time.perf_counter(), stop - self.done
        if count > 1:
            self.front = self._leap(self.front, stop)
        terms = self._step_to(stop) if self.done < stop else {}
        if self.done == self.marks[len(self.checkpoints)]:
            forgets = len(self.checkpoints) % self._stride
            self.checkpoints.append(self.front._replace(memory={}) if forgets else self.front)
        self.seconds_per_step += 0.3 * ((time.perf_counter() - began) / count - self.seconds_per_step)
        return terms

    def _step_to(self, stop: int) -> Terms:
        if self._stepper.t != self.done:
            self._stepper = Stepper(self.optimizer, self.front, self.steps)
        stepper = self._stepper
        step, objective, keep, watch = stepper.step, self.problem.objective, self._keeper(), self.watch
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
                if not keep(t, stepper):
                    ending = Ending(t)
                    break
        self.front, self.ending = stepper.snapshot(), ending
        return terms

    def _keeper(self) -> Callable[[int, Stepper], Any]:
        """A function that records step t and says whether the run may go on."""
        raise NotImplementedError
