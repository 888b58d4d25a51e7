"""One optimizer on one problem: stepping it, recording it, and reaching any of its steps again."""

import math
import time
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from gdsim.optimizers import Optimizer, State, Stepper, Terms
from gdsim.optimizers.plugins import describe_failure
from gdsim.problems.surface import Surface
from gdsim.problems.training import Metrics, Training
from gdsim.settings import Array
from gdsim.simulation.bounds import Bounds
from gdsim.simulation.jobs import Job
from gdsim.simulation.leaps import Leap

Problem = Surface | Training
# A term to record at every step, and which coordinate of it (from 1; 0 for its norm).
Watch = tuple[str, int]

MAX_CHECKPOINTS = 256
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


@lru_cache(maxsize=8)
def checkpoint_steps(steps: int, weights: int, for_curves: bool) -> list[int]:
    """Evenly spread. Curves get extra ones early on, where they change fastest; huge models get fewer."""
    if not for_curves:
        return [*range(0, steps, max(128, math.ceil(steps / (MAX_CHECKPOINTS - 1)))), steps]
    most = min(MAX_CHECKPOINTS, max(32, 2_000_000 // weights))
    if steps < most:
        return list(range(steps + 1))
    even = np.linspace(0, steps, most - most // 6)
    early = np.geomspace(1, steps / 16, most // 6)
    return sorted({round(step) for step in (*even, *early)})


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
        self.watched = np.empty(steps + 1 if watch else 1)
        self.watched[0] = math.nan
        self.seconds_per_step = 5e-6 + 1e-9 * getattr(problem, "step_cost", 0)
        refusal = optimizer.refusal(problem.shapes, problem.has_hessian)
        self.ending = Ending(1, refusal) if refusal else None
        first = optimizer.start(problem.start, steps).snapshot()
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
            saved = (
                self.checkpoints[bisect_right(self.marks, step - 1) - 1],
                self._bookmark,
                self._moment.after,
            )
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
            self.checkpoints.append(self.front)
        self.seconds_per_step += 0.3 * ((time.perf_counter() - began) / count - self.seconds_per_step)
        return terms

    def _step_to(self, stop: int) -> Terms:
        stepper = Stepper(self.optimizer, self.front, self.steps)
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


class SurfaceRun(Run):
    """Keeps the position, loss and evaluation counts of every step."""

    problem: Surface

    def __init__(
        self, optimizer: Optimizer, problem: Surface, steps: int, watch: Watch | None, bounds: Bounds
    ) -> None:
        super().__init__(optimizer, problem, steps, watch)
        self.bounds = bounds
        # Untouched pages cost nothing, so memory follows the steps taken.
        self.path = np.empty((steps + 1, problem.start.size))
        self.losses = np.empty(steps + 1)
        self.evaluations = np.empty(steps + 1, np.int64)
        self.path[0], self.losses[0], self.evaluations[0] = problem.start, problem.value(problem.start), 0
        if not math.isfinite(self.losses[0]):
            self.ending = Ending(0)

    @cached_property
    def _leaper(self) -> Leap | None:
        return None if self.watch else Leap.of(self.optimizer, self.problem, self.steps, self.bounds)

    def _leap(self, state: State, stop: int) -> State:
        if not self._leaper:
            return state
        reached, rows = self._leaper(state, stop)
        span = slice(state.t + 1, reached.t + 1)
        self.path[span], self.losses[span] = rows[:, :-1], rows[:, -1]
        self.evaluations[span] = np.arange(span.start, span.stop) * self._leaper.evaluations
        return reached

    def _keeper(self) -> Callable[[int, Stepper], Any]:
        path, losses, evaluations = self.path, self.losses, self.evaluations
        value, escaped = self.problem.value, self.bounds.escaped
        abyss, ceiling = self.bounds.abyss, self.bounds.ceiling

        def keep(t: int, stepper: Stepper) -> Any:
            path[t] = w = stepper.w
            losses[t] = loss = value(w)
            evaluations[t] = stepper.gradients + stepper.values
            return abyss < loss <= ceiling or not escaped(w, loss)

        return keep


class TrainingRun(Run):
    """Keeps weights at checkpoints only (and every step of a two-weight model), measured on demand."""

    problem: Training

    def __init__(self, optimizer: Optimizer, problem: Training, steps: int, watch: Watch | None) -> None:
        super().__init__(optimizer, problem, steps, watch)
        self.path = np.empty((steps + 1 if problem.start.size <= 2 else 1, problem.start.size))
        self.path[0] = problem.start
        # The estimated Metrics at each checkpoint, of which the first `measured` are filled in.
        self.curves = np.empty((len(self.marks), len(Metrics._fields)))
        self.measured = 0
        self._estimates: dict[int, Metrics] = {}
        self._largest_square = (1e8 * float(np.abs(problem.data.train_targets).max(initial=1.0))) ** 2

    def estimate(self, mark: int) -> Metrics:
        """The metrics at the checkpoint with this index."""
        if mark not in self._estimates:
            with np.errstate(all="ignore"):
                self._estimates[mark] = self.problem.estimate(self.checkpoints[mark].w)
        return self._estimates[mark]

    def marks_until(self, step: int) -> int:
        """How many checkpoints lie at or before `step`."""
        return min(bisect_right(self.marks, step), len(self.checkpoints))

    def measure_curves(self, step: int) -> Job[None]:
        while self.measured < self.marks_until(step):
            self.curves[self.measured] = self.estimate(self.measured)
            self.measured += 1
            yield

    def weights_until(self, step: int) -> Array:
        """The weights on the way to `step`, a row each: at every step if kept, or else at checkpoints."""
        if len(self.path) > 1:
            return self.path[: min(step, self.done) + 1]
        return np.array([state.w for state in self.checkpoints[: self.marks_until(step)]])

    def _keeper(self) -> Callable[[int, Stepper], Any]:
        path, keeps_path, largest_square = self.path, len(self.path) > 1, self._largest_square

        def keep(t: int, stepper: Stepper) -> Any:
            w = stepper.w
            if keeps_path:
                path[t] = w
            return w.dot(w) < largest_square

        return keep
