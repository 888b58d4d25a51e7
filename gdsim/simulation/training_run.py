"""A run that trains a model."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Any

import numpy as np

from gdsim.optimizers import Optimizer, Stepper
from gdsim.problems.training import Metrics, Training
from gdsim.simulation.runs import Run, Watch
from gdsim.tasks.jobs import Job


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
        self._within_reach: dict[int, float] = {}
        self._largest_square = (1e8 * float(np.abs(problem.data.train_targets).max(initial=1.0))) ** 2

    def estimate(self, mark: int) -> Metrics:
        """The metrics at the checkpoint with this index."""
        if mark not in self._estimates:
            with np.errstate(all="ignore"):
                self._estimates[mark] = self.problem.estimate(self.checkpoints[mark].w)
        return self._estimates[mark]

    def loss_within_reach(self, mark: int) -> float:
        """A loss that the model can attain. Any weights can show one, so few checkpoints are tried."""
        mark -= mark % 16
        if mark not in self._within_reach:
            self._within_reach[mark] = self.problem.loss_within_reach(self.checkpoints[mark].w)
        return self._within_reach[mark]

    def marks_until(self, step: int) -> int:
        """How many checkpoints lie at or before `step`."""
        return min(bisect_right(self.marks, step), len(self.checkpoints))

    def measure_curves(self, step: int) -> Job[None]:
        while self.measured < self.marks_until(step):
            self.curves[self.measured] = self.estimate(self.measured)
            self.measured += 1
            yield

    def _keeper(self) -> Callable[[int, Stepper], Any]:
        path, keeps_path, largest_square = self.path, len(self.path) > 1, self._largest_square

        def keep(t: int, stepper: Stepper) -> Any:
            w = stepper.w
            if keeps_path:
                path[t] = w
            return w.dot(w) < largest_square

        return keep
