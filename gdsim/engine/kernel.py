"""A traced step, compiled by numba. Only this file imports numba."""

import math
import operator
import platform
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from gdsim.engine.kernel_source import kernel_source
from gdsim.engine.tracing import STEPS, Structure, Symbols, trace
from gdsim.expressions import define, variable
from gdsim.optimizers import State
from gdsim.problems.surface.bounds import Bounds
from gdsim.problems.surface.formula import Formula
from gdsim.settings import Array

if TYPE_CHECKING:
    from gdsim.engine.batch_loop import Course

_BOUNDS = tuple(variable(f"bound {name}") for name in Bounds._fields)
_HAS_FMA = platform.machine().lower() in ("arm64", "aarch64") or "+fma" in get_host_cpu_features().split(",")


@intrinsic
def _fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    number = numba.float64
    return number(number, number, number), lambda context, builder, signature, values: builder.fma(*values)


@intrinsic
def _use_widest_vectors(context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # llvmlite's own `add` knows no attribute that has a value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return context.get_dummy_value()

    return numba.void(), generate


@numba.njit(error_model="numpy")
def _quotient(a: float, b: float) -> float:
    """a / b, rounded as division rounds it, with one slow division for all that share b (Markstein's way)."""
    reciprocal = 1 / b
    rough = a * reciprocal
    exact = _fma(_fma(-rough, b, a), reciprocal, rough)
    return rough if exact != exact else exact


class Kernel:
    """The first of `varied` may differ for every member; the second should change seldom along the flock."""

    def __init__(
        self, structure: Structure, formula: Formula, noisy: bool, varied: tuple[str, ...], tame: bool
    ) -> None:
        self._trace = step = trace(structure, formula, noisy)
        self._varied, self._parameters = varied, formula.parameters
        # The position that a step starts from is tested, since its height comes almost free with its slope.
        stand_ins: Any = map(Symbols, (step.position, formula.value, step.next_position, *_BOUNDS))
        w, height, next_w, *bounds = stand_ins
        moved = Symbols(np.where(Bounds(*bounds).escaped(w, height), math.nan, next_w)).nodes
        before = [*step.position, *(node for nodes in step.memory.values() for node in nodes)]
        memory = [node for nodes in step.next_memory.values() for node in nodes]
        quick = [*step.next_position, *memory] if tame else []
        shared = [*step.settings.values(), *map(variable, formula.parameters), *_BOUNDS, STEPS]
        own = [step.settings[name] for name in varied]
        lines = kernel_source(before, [*moved, *memory], quick, len(moved), shared, own)
        self._rows = len(before)
        rows = [f"row{index}" for index in range(len(before) + len(varied))]
        function = define("kernel", ["first", "reach", "shared", "noise", "after", "extent", *rows], lines)
        function.__globals__.update(
            quotient=_quotient if _HAS_FMA else operator.truediv, use_widest_vectors=_use_widest_vectors
        )
        vector, matrix = numba.float64[::1], numba.float64[:, ::1]
        signature = numba.void(
            numba.int64, numba.float64, vector, matrix, matrix, matrix, *[vector] * len(rows)
        )
        self.compiled = numba.njit(signature, nogil=True, error_model="numpy")(function)

    def run(
        self, course: "Course", state: State, varied: Mapping[str, Array], stop: int
    ) -> tuple[State, Array]:
        """As `Flock.stepped`, except that the last position is not yet tested for divergence."""
        surface, step, size = course.surface, self._trace, state.w.shape[1]
        settings = course.optimizer.at_step(stop)
        shared = [getattr(settings, name) for name in step.settings]
        shared += [
            *(surface.parameters[name] for name in self._parameters),
            *course.bounds,
            course.steps,
        ]
        noise = surface.noise_over(state.t + 1, stop)
        rows = list(state.w)
        for name, nodes in step.memory.items():
            value = state.memory[name]
            rows += list(
                value if np.shape(value) == (len(nodes), size) else np.full((len(nodes), size), value)
            )
        rows += [varied[name] for name in self._varied]
        after, extent = np.empty((self._rows, size)), np.empty((2 * len(state.w), size))
        rows = [np.ascontiguousarray(row, float) for row in rows]
        self.compiled(state.t + 1, course.bounds.reach, np.array(shared, float), noise, after, extent, *rows)
        memory, first = {}, len(state.w)
        for name, nodes in step.memory.items():
            memory[name] = after[first] if name in settings.scalars else after[first : first + len(nodes)]
            first += len(nodes)
        return state._replace(w=after[: len(state.w)], memory=memory, t=stop), extent.reshape(2, -1, size)
