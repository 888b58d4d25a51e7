"""Many steps on a surface in one call, on Python floats. For two numbers, NumPy's overhead is too large.

The loop is generated from the traced rule and the formula. It does the same operations as the stepper, in
the same order, so its results are identical.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gdsim.engine.tracing import NOISE, STEP, STEPS, Structure, Trace, Untraceable, trace
from gdsim.expressions import define, emit, substitute, variable
from gdsim.optimizers import Optimizer, State
from gdsim.problems.surface import Surface
from gdsim.problems.surface.formula import Formula
from gdsim.settings import Array

# Generating the loop costs about as much as this many ordinary steps.
WORTHWHILE_STEPS = 300


class FloatLoop(NamedTuple):
    loop: Callable[..., Any]
    traced: Trace
    constants: tuple[Any, ...]
    surface: Surface

    @classmethod
    def of(cls, optimizer: Optimizer, surface: Surface, steps: int) -> "FloatLoop | None":
        """None for schedules (NumPy's cosine need not be the C library's), branches and users' rules."""
        plain = optimizer.schedule == "constant" and not optimizer.earlier and optimizer.is_built_in()
        if not plain or steps < WORTHWHILE_STEPS:
            return None
        generated = _generate(Structure.of(optimizer), surface.formula, bool(surface.noise))
        if generated is None:
            return None
        settings = (getattr(optimizer, name) for name in generated[1].settings)
        parameters = (surface.parameters[name] for name in surface.formula.parameters)
        bounds = surface.bounds
        return cls(
            *generated, (bounds.lower, bounds.upper, bounds.escaped, steps, *settings, *parameters), surface
        )

    @property
    def evaluations(self) -> int:
        return self.traced.gradients + self.traced.values

    def __call__(self, state: State, stop: int) -> tuple[State, Array]:
        """The state at `stop`, or before a step that fails or diverges; and rows of (position..., loss)."""
        size, names = len(state.w), self.traced.memory
        noise = self.surface.noise_over(state.t + 1, stop).tolist() if self.surface.noise else None
        memory = [x for name in names for x in np.ravel(state.memory[name]).tolist()]
        rows: list[float] = []
        values = iter(
            self.loop(
                range(state.t + 1, stop + 1), noise, rows.extend, *self.constants, *state.w.tolist(), *memory
            )
        )
        w, remembered = np.array([next(values) for _ in range(size)]), {}
        for name, nodes in names.items():
            numbers = [next(values) for _ in nodes]
            remembered[name] = np.array(numbers, float) if np.ndim(state.memory[name]) else numbers[0]
        taken = len(rows) // (size + 1)
        counts = state.gradients + taken * self.traced.gradients, state.values + taken * self.traced.values
        return State(w, remembered, state.t + taken, *counts), np.reshape(rows, (taken, size + 1))


@lru_cache(maxsize=256)
def _generate(structure: Structure, formula: Formula, noisy: bool) -> tuple[Callable[..., Any], Trace] | None:
    try:
        traced = trace(structure, formula, noisy)
    except Untraceable:
        return None
    size = len(traced.position)
    carried = [*traced.position, *(node for nodes in traced.memory.values() for node in nodes)]
    following = [*traced.next_position, *(node for nodes in traced.next_memory.values() for node in nodes)]
    loss = substitute([formula.value], dict(zip(traced.position, traced.next_position, strict=True)))
    given = [STEPS, *traced.settings.values(), *map(variable, formula.parameters), *carried]
    names = {node: f"a{number}" for number, node in enumerate(given)}
    inputs = names | {STEP: "step", NOISE[0]: "noise0", NOISE[1]: "noise1"}
    statements, (*results, height) = emit([*following, *loss], inputs, "scalar")
    state, point = ", ".join(names[node] for node in carried), ", ".join(results[:size])
    each_step = [
        *statements,
        f"if not lower < {height} <= upper and escaped(np.array([{point}]), {height}): break",
        f"keep(({point}, {height}))",
        f"{state}, = {', '.join(results)},",
    ]
    body = [
        "try:",
        "    for step, (noise0, noise1) in zip(steps, noise):" if noisy else "    for step in steps:",
        *(f"        {statement}" for statement in each_step),
        "except (ArithmeticError, ValueError): pass",
        f"return {state},",
    ]
    return define(
        "loop", ["steps", "noise", "keep", "lower", "upper", "escaped", *names.values()], body
    ), traced
