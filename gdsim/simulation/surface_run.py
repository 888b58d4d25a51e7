"""A run on a surface."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from gdsim.engine.float_loop import Leap
from gdsim.optimizers import Optimizer, State, Stepper
from gdsim.problems.surface import Surface
from gdsim.problems.surface.bounds import Bounds
from gdsim.simulation.runs import Ending, Run, Watch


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
