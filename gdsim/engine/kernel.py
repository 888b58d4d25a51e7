"""A traced step, compiled by numba. Only this file imports numba."""

import math
from typing import Any

import numba
import numpy as np

from gdsim.engine.kernel_source import kernel_source
from gdsim.engine.tracing import STEPS, Structure, Symbols, trace
from gdsim.expressions import define, variable
from gdsim.optimizers import Optimizer, State
from gdsim.problems.surface import Surface
from gdsim.problems.surface.bounds import Bounds
from gdsim.problems.surface.formula import Formula
from gdsim.settings import Array

_BOUNDS = tuple(variable(f"bound {name}") for name in Bounds._fields)


class Kernel:
    """The first of `varied` may differ for every member; the second should change seldom along the batch."""

    def __init__(
        self, structure: Structure, formula: Formula, noisy: bool, varied: tuple[str, ...], finite: bool
    ) -> None:
        self._trace = step = trace(structure, formula, noisy)
        self._varied, self._parameters = varied, formula.parameters
        # A step tests the position that it starts from, where the loss shares most work with the gradient.
        symbols: Any = map(Symbols, (step.position, formula.value, step.next_position, *_BOUNDS))
        w, height, next_w, *bounds = symbols
        moved = Symbols(np.where(Bounds(*bounds).escaped(w, height), math.nan, next_w)).nodes
        before = [*step.position, *(node for nodes in step.memory.values() for node in nodes)]
        memory = [node for nodes in step.next_memory.values() for node in nodes]
        quick = [*step.next_position, *memory] if finite else []
        shared = [node for name, node in step.settings.items() if name not in varied]
        shared += [*map(variable, formula.parameters), *_BOUNDS, STEPS]
        own = [step.settings[name] for name in varied]
        lines = kernel_source(before, [*moved, *memory], quick, len(moved), shared, own)
        rows = [f"row{index}" for index in range(len(before) + len(varied))]
        function = define("kernel", ["first", "reach", "shared", "noise", "after", "extent", *rows], lines)
        vector, matrix = numba.float64[::1], numba.float64[:, ::1]
        signature = numba.void(
            numba.int64, numba.float64, vector, matrix, matrix, matrix, *[vector] * len(rows)
        )
        self.compiled = numba.njit(signature, nogil=True, error_model="numpy")(function)

    def run(
        self, surface: Surface, optimizer: Optimizer, steps: int, bounds: Bounds, state: State, stop: int
    ) -> tuple[State, Array]:
        """Step to `stop`. The last position is not yet tested for divergence."""
        step, size, settings = self._trace, state.w.shape[1], optimizer.at_step(stop)
        shared = [getattr(settings, name) for name in step.settings if name not in self._varied]
        shared += [*(surface.parameters[name] for name in self._parameters), *bounds, steps]
        noise = surface.noise_over(state.t + 1, stop)
        rows = list(state.w)
        for name, nodes in step.memory.items():
            value, shape = state.memory[name], (len(nodes), size)
            rows += list(value if np.shape(value) == shape else np.full(shape, value))
        after, extent = np.empty((len(rows), size)), np.empty((2 * len(state.w), size))
        rows += [getattr(settings, name) for name in self._varied]
        rows = [np.ascontiguousarray(row, float) for row in rows]
        self.compiled(state.t + 1, bounds.reach, np.array(shared, float), noise, after, extent, *rows)
        memory, first = {}, len(state.w)
        for name, nodes in step.memory.items():
            memory[name] = after[first] if name in settings.scalars else after[first : first + len(nodes)]
            first += len(nodes)
        return state._replace(w=after[: len(state.w)], memory=memory, t=stop), extent.reshape(2, -1, size)
