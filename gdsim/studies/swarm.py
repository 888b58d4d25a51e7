"""Thousands of starts, to be watched as they flow."""

import math
from collections.abc import Sequence

import numpy as np

from gdsim.engine.batch_loop import Course, Flock, surface_and_box
from gdsim.experiment import Experiment
from gdsim.settings import Array
from gdsim.studies.stages import check_count, optimizer_at
from gdsim.tasks.jobs import Job

MAX_MEMBERS = 100_000
_CHECKPOINTS = 16
_CHECKPOINT_BYTES = 100_000_000
# Multiples of these, modulo 1, cover a square evenly without lining up: powers of the plastic number.
_STRIDES = {1: [0.6180339887498949], 2: [0.7548776662466927, 0.5698402909980532]}


class Swarm:
    def __init__(
        self,
        experiment: Experiment,
        place: int | None = None,
        box: Sequence[float] | None = None,
        count: int = 3000,
    ) -> None:
        surface, box = surface_and_box(experiment, box)
        check_count("count", count, 1, MAX_MEMBERS)
        low, high = np.reshape(box, (-1, 2)).T[..., None]
        starts = low + (high - low) * ((0.5 + np.outer(_STRIDES[len(low)], np.arange(1, count + 1))) % 1)
        self.steps = experiment.steps
        course = Course.of(surface, optimizer_at(experiment, place), self.steps, starts, {})
        # The compiler would hold the interpreter's lock for many frames.
        course.may_compile = False
        blocks = np.array_split(starts, math.ceil(count / min(course.block(), 4096)), axis=1)
        self._latest = [Flock.release(course, block, {}) for block in blocks]
        self._saved = {0: self._latest}
        self._spacing = math.ceil(self.steps / _CHECKPOINTS)

    def at(self, step: int) -> Job[Array]:
        """Positions (D, count), with NaN for the diverged. A job that is dropped leaves its work behind."""
        step = min(max(step, 0), self.steps)
        known = [flocks for flocks in (*self._saved.values(), self._latest) if flocks[0].state.t <= step]
        flocks = max(known, key=lambda flocks: flocks[0].state.t)
        while (t := flocks[0].state.t) < step:
            stop = flocks[0].within_reach(min(step, (t // self._spacing + 1) * self._spacing), 1e-3)
            moved: list[Flock] = []
            for flock in flocks:
                if moved:
                    yield
                moved.append(flock.stepped(stop)[0])
            self._latest = flocks = moved
            if stop % self._spacing == 0 and _bytes(flocks) * (len(self._saved) + 1) < _CHECKPOINT_BYTES:
                self._saved[stop] = flocks
            yield
        return np.hstack([flock.w for flock in flocks])


def _bytes(flocks: list[Flock]) -> int:
    return sum(np.asarray(a).nbytes for flock in flocks for a in (flock.w, *flock.state.memory.values()))
