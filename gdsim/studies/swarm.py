"""Thousands of runs from different starts, for animation."""

import math
from collections.abc import Sequence

import numpy as np

from gdsim.engine.batch_loop import BatchRun, BatchSettings
from gdsim.experiment import Experiment
from gdsim.settings import Array
from gdsim.studies.arguments import check_count, optimizer_at, surface_and_box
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
        settings = BatchSettings.of(surface, optimizer_at(experiment, place), self.steps, starts, {})
        # The compiler would hold the GIL for many frames.
        settings.may_compile = False
        blocks = np.array_split(starts, math.ceil(count / min(settings.block(), 4096)), axis=1)
        self._latest = [BatchRun.start(settings, block, {}) for block in blocks]
        self._saved = {0: self._latest}
        self._spacing = math.ceil(self.steps / _CHECKPOINTS)

    def at(self, step: int) -> Job[Array]:
        """Positions (D, count), with NaN for the diverged. A job that is dropped keeps its progress."""
        step = min(max(step, 0), self.steps)
        known = [batches for batches in (*self._saved.values(), self._latest) if batches[0].state.t <= step]
        batches = max(known, key=lambda batches: batches[0].state.t)
        while (t := batches[0].state.t) < step:
            stop = batches[0].next_stop(min(step, (t // self._spacing + 1) * self._spacing), 1e-3)
            moved: list[BatchRun] = []
            for batch in batches:
                if moved:
                    yield
                moved.append(batch.stepped(stop)[0])
            self._latest = batches = moved
            if stop % self._spacing == 0 and _bytes(batches) * (len(self._saved) + 1) < _CHECKPOINT_BYTES:
                self._saved[stop] = batches
            yield
        return np.hstack([batch.w for batch in batches])


def _bytes(batches: list[BatchRun]) -> int:
    return sum(np.asarray(a).nbytes for batch in batches for a in (batch.w, *batch.state.memory.values()))
