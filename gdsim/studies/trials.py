"""Whole single runs reduced to a curve and a few figures, in this process or, when it pays, in several."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from multiprocessing import Pipe
from typing import Any, NamedTuple

import numpy as np

from gdsim.errors import InputError
from gdsim.optimizers import Optimizer, plugin_paths
from gdsim.problems.base import Metrics, Problem
from gdsim.settings import Array
from gdsim.simulation import Run
from gdsim.simulation.checkpoints import refuse_huge_race
from gdsim.studies.serving import ONE_THREAD, join_parent
from gdsim.studies.stages import TURN_SECONDS, cores
from gdsim.tasks.jobs import Job, finish

# Starting processes and importing the libraries in them takes a good part of this.
WORTH_PROCESSES_SECONDS = 5.0
_MOST_PROCESSES = 8
# Each process holds its own copy of the data.
_BYTES_OF_COPIES = 2 * 10**9
_CURVE_POINTS = 64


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

    @property
    def diverged(self) -> bool:
        return not math.isfinite(self.metrics.loss)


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
    return Outcome(
        steps, curve, metrics, last.gradients + last.values, run.ending.error if run.ending else ""
    )


def _attempt_all(problem: Problem, trials: Sequence[Trial]) -> list[Outcome]:
    return [finish(attempt(problem, trial)) for trial in trials]


class Runner:
    """Runs `total` trials, in batches. Close it to end its processes."""

    def __init__(self, problem: Problem, total: int) -> None:
        self.total, self.finished = total, 0
        self._problem, copies = problem, _BYTES_OF_COPIES / (problem.nbytes + 1)
        self._processes = int(min(cores(), _MOST_PROCESSES, copies))
        self._pool: Any = None
        self._seconds, self._timed = 0.0, 0
        self._reported = time.perf_counter()

    @property
    def progress(self) -> float:
        return self.finished / self.total

    def run(self, trials: Sequence[Trial], outcomes: dict[int, Outcome]) -> Iterator[None]:
        """Fill in `outcomes` by index, pausing whenever a partial result is due."""
        for _ in self._work(trials, outcomes):
            if time.perf_counter() > self._reported + TURN_SECONDS:
                yield
                self._reported = time.perf_counter()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
            for end in self._lifeline:
                end.close()
            self._pool = None

    def _work(self, trials: Sequence[Trial], outcomes: dict[int, Outcome]) -> Generator[None, None, None]:
        for index, trial in enumerate(trials):
            left = self._seconds / max(self._timed, 1) * (self.total - self.finished)
            if self._pool or (self._processes > 1 and left > WORTH_PROCESSES_SECONDS):
                yield from self._in_processes(trials, index, outcomes)
                return
            began = time.thread_time()
            outcomes[index] = yield from attempt(self._problem, trial)
            self._seconds += time.thread_time() - began
            self._timed += 1
            self.finished += 1
            yield

    def _in_processes(
        self, trials: Sequence[Trial], first: int, outcomes: dict[int, Outcome]
    ) -> Iterator[None]:
        from joblib.externals.loky import ProcessPoolExecutor

        if not self._pool:
            self._lifeline = Pipe(duplex=False)
            arguments = (self._lifeline[0], plugin_paths())
            self._pool = ProcessPoolExecutor(
                self._processes, initializer=join_parent, initargs=arguments, env=ONE_THREAD
            )
        # Short trials travel several at a time, and only a few parcels are under way at once.
        size = 1 + int(min(0.05 * self._timed / (self._seconds + 1e-9), (len(trials) - first) / 16))
        parcels = list(range(first, len(trials), size))[::-1]
        running: dict[Future[list[Outcome]], int] = {}
        try:
            while parcels or running:
                while parcels and len(running) < 2 * self._processes:
                    index = parcels.pop()
                    running[self._pool.submit(_attempt_all, self._problem, trials[index : index + size])] = (
                        index
                    )
                for future in wait(running, TURN_SECONDS / 2, FIRST_COMPLETED).done:
                    outcomes.update(enumerate(future.result(), running.pop(future)))
                    self.finished += len(future.result())
                yield
        except BrokenExecutor:
            raise InputError(
                "a process that ran trials stopped unexpectedly, perhaps short of memory"
            ) from None
