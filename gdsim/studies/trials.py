"""Whole single runs reduced to a curve and a few figures, in this process or, when it pays, in several."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gdsim.optimizers import Optimizer
from gdsim.problems.base import Escape, Metrics, Problem
from gdsim.settings import Array
from gdsim.simulation import Run
from gdsim.simulation.checkpoints import refuse_huge_race
from gdsim.simulation.divergence import divergence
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
    # If given, the run counts as finished once it has escaped.
    escape: Escape | None = None
    # Whether to look past the last step for divergence, which can take longer than the run.
    judged: bool = False
    # A run that ends below this must be near a minimum; otherwise it is falling without end, and has failed.
    too_low: float = -math.inf


class Outcome(NamedTuple):
    """The training loss at some steps, infinite once the run has ended early, and its last figures."""

    steps: Array
    curve: Array
    metrics: Metrics
    evaluations: int
    error: str
    diverged: bool
    # Where a judged run ended.
    position: Array = np.empty(0)
    # With no minimum: the step at which it escaped, or first separated the classes.
    goal: float = math.inf
    # Whether it made a step that was too long on the way there.
    overshot: bool = False

    @property
    def loss(self) -> float:
        return math.inf if self.diverged else self.metrics.loss


def attempt(problem: Problem, trial: Trial) -> Job[Outcome]:
    refuse_huge_race([trial.optimizer], problem.start.size, trial.steps)
    run = Run(trial.optimizer, problem if trial.seed is None else problem.variant(trial.seed), trial.steps)
    yield from run.reach(trial.steps)
    steps, curve = yield from _curve(run)
    last = run.checkpoints[-1]
    metrics = Metrics(math.nan) if run.ending else (yield from run.problem.measure_in_slices(last.w))
    diverged = bool(run.ending or run.problem.diverged(last.w, metrics.loss))
    if not diverged and metrics.loss < trial.too_low:
        diverged = not (yield from run.problem.search(last.w)).enclosed
    if trial.judged and not (diverged or trial.escape):
        diverged = (yield from divergence(run, trial.steps)) is not None
    error, spent = run.ending.error if run.ending else "", run.front.gradients + run.front.values
    outcome = Outcome(steps, curve, metrics, spent, error, diverged, last.w if trial.judged else np.empty(0))
    if trial.escape:
        return _until_escape(run, outcome, trial.escape)
    if not diverged and metrics.accuracy == 1 and run.problem.why_no_minimum(last.w):
        correct = (step for step in steps if run.estimate(run.checkpoints_until(step) - 1).accuracy == 1)
        return outcome._replace(goal=float(next(correct, trial.steps)), overshot=curve.max() > curve[0])
    return outcome


def _curve(run: Run) -> Job[tuple[Array, Array]]:
    end = run.ending.step if run.ending else math.inf
    if run.has_losses:
        even, early = np.linspace(0, run.steps, 2 * _CURVE_POINTS), np.geomspace(1, run.steps, _CURVE_POINTS)
        steps = np.union1d(even.round(), early.round()).astype(int)
        curve = np.where(steps < end, run.losses[steps], np.inf)
    else:
        indices = np.unique(np.linspace(0, len(run.checkpoint_steps) - 1, _CURVE_POINTS).round().astype(int))
        steps, curve = np.take(run.checkpoint_steps, indices), np.full(len(indices), np.inf)
        for place in np.flatnonzero(steps < end):
            curve[place] = run.estimate(indices[place]).loss
            yield
    return steps, np.where(np.isnan(curve), np.inf, curve)


@np.errstate(all="ignore")
def _until_escape(run: Run, outcome: Outcome, escape: Escape) -> Outcome:
    """The outcome as if the run had stopped when it escaped. Its curve stays at the level from then on."""
    below = np.flatnonzero(run.losses[: run.done + 1] < escape.level)
    end = int(below[0]) if len(below) else run.done
    if run.has_path:
        moves = np.diff(run.path[: end + 1], axis=0)
    else:
        states = run.checkpoints[: run.checkpoints_until(end - 1) + 1]
        moves = np.diff([each.w for each in states], axis=0) / np.diff([each.t for each in states])[:, None]
    outcome = outcome._replace(
        overshot=not np.linalg.norm(moves, axis=1).max(initial=0) <= escape.longest_step
    )
    if not len(below):
        return outcome
    return outcome._replace(
        curve=np.where(outcome.steps < end, outcome.curve, escape.level),
        metrics=Metrics(escape.level),
        diverged=False,
        goal=float(end),
    )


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
