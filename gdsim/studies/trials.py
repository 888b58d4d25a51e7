"""Whole single runs reduced to a curve and a few figures, in this process or, when it pays, in several."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gdsim.optimizers import Optimizer
from gdsim.problems.base import Metrics, Problem
from gdsim.settings import Array
from gdsim.simulation import Run
from gdsim.simulation.checkpoints import refuse_huge_race
from gdsim.studies.partial_results import TURN_SECONDS, cores
from gdsim.studies.worker import Worker
from gdsim.tasks.jobs import Job, finish

# Starting processes and importing the libraries in them takes a good part of this.
WORTH_PROCESSES_SECONDS = 5.0
_MOST_PROCESSES = 8
# Each process holds its own copy of the data.
_BYTES_OF_COPIES = 2 * 10**9
_CURVE_POINTS = 64
# In a worker process, the problem that its trials share.
_shared: list[Problem] = []


class Trial(NamedTuple):
    optimizer: Optimizer
    steps: int
    # For a variant of the problem.
    seed: int | None = None


class Outcome(NamedTuple):
    """The training loss at some steps, infinite once the run has ended early, and its last figures."""

    steps: Array
    curve: Array
    metrics: Metrics
    evaluations: int
    error: str
    diverged: bool


def attempt(problem: Problem, trial: Trial) -> Job[Outcome]:
    refuse_huge_race([trial.optimizer], problem.start.size, trial.steps)
    run = Run(trial.optimizer, problem if trial.seed is None else problem.variant(trial.seed), trial.steps)
    yield from run.reach(trial.steps)
    indices = np.unique(np.linspace(0, len(run.checkpoint_steps) - 1, _CURVE_POINTS).round().astype(int))
    steps, curve = np.take(run.checkpoint_steps, indices), np.full(len(indices), np.inf)
    for place in np.flatnonzero(steps < (run.ending.step if run.ending else np.inf)):
        curve[place] = run.estimate(indices[place]).loss
        yield
    last = run.checkpoints[-1]
    metrics = Metrics(math.nan) if run.ending else (yield from run.problem.measure_in_slices(last.w))
    curve[np.isnan(curve)] = np.inf
    diverged = bool(run.ending or run.problem.diverged(last.w, metrics.loss))
    error = run.ending.error if run.ending else ""
    return Outcome(steps, curve, metrics, last.gradients + last.values, error, diverged)


def _share(problem: Problem) -> None:
    _shared[:] = [problem]


def _attempt_all(trials: list[tuple[int, Trial]]) -> Job[None]:
    yield {index: finish(attempt(_shared[0], trial)) for index, trial in trials}


class TrialRunner:
    """Runs `total` trials, over one or more calls of `run`. Close it to end its processes."""

    def __init__(self, problem: Problem, total: int) -> None:
        self._problem, self.total, self.finished = problem, total, 0
        count = int(min(cores(), _MOST_PROCESSES, _BYTES_OF_COPIES / (problem.nbytes + 1)))
        self._workers = [Worker(partial(_share, problem), low_priority=False) for _ in range(count)]
        self._mean_seconds, self._parallel, self._paused_at = 0.0, False, time.perf_counter()

    def run(self, trials: Sequence[Trial], outcomes: dict[int, Outcome]) -> Job[None]:
        """Fill in `outcomes` by index, and yield whenever a partial result is due."""
        for _ in self._work(list(enumerate(trials)), outcomes):
            if time.perf_counter() > self._paused_at + TURN_SECONDS:
                yield
                self._paused_at = time.perf_counter()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _is_worth_processes(self) -> bool:
        left = self._mean_seconds * (self.total - self.finished)
        self._parallel |= len(self._workers) > 1 and left > WORTH_PROCESSES_SECONDS
        return self._parallel

    def _work(self, waiting: list[tuple[int, Trial]], outcomes: dict[int, Outcome]) -> Job[None]:
        while waiting and not self._is_worth_processes():
            (index, trial), began = waiting.pop(0), time.thread_time()
            outcomes[index] = yield from attempt(self._problem, trial)
            self.finished += 1
            self._mean_seconds += (time.thread_time() - began - self._mean_seconds) / self.finished
            yield
        # Short trials are sent several at a time.
        size = 1 + int(min(0.2 / (self._mean_seconds + 1e-9), len(waiting) / 16))
        while waiting or any(worker.busy for worker in self._workers):
            for worker in self._workers:
                outcomes |= (new := worker.poll() or {})
                self.finished += len(new)
                if waiting and not worker.busy:
                    worker.submit(_attempt_all, waiting[:size])
                    del waiting[:size]
            time.sleep(0.002)
            yield
