"""Running a rule one step at a time, with its schedule and its branches."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from gdsim.errors import InputError
from gdsim.optimizers.gradient import Function, Functions, Gradient
from gdsim.optimizers.guard import guarded
from gdsim.optimizers.lines import Terms
from gdsim.optimizers.schedules import scheduled
from gdsim.settings import Array

if TYPE_CHECKING:
    from gdsim.optimizers.base import Optimizer


class State(NamedTuple):
    """All that a descent needs to go on after `t` steps. Its arrays are shared, and never changed."""

    w: Array
    memory: Terms
    t: int
    gradients: int
    values: int


class Stepper:
    """A descent under way: at `w` after `t` steps, out of the `steps` that its schedule spreads over."""

    def __init__(self, optimizer: "Optimizer", state: State, steps: int) -> None:
        if steps < 1:
            raise InputError(f"steps must be at least 1, not {steps}")
        self.optimizer, self.steps = optimizer, steps
        self.w, self.memory, self.t = state.w, state.memory, state.t
        self._remembered = tuple(optimizer.memory)
        self._grad = Gradient(state.gradients, state.values)
        self._enter_stage(state.t + 1)

    @property
    def gradients(self) -> int:
        """How many gradients have been evaluated."""
        return self._grad.gradients

    @property
    def values(self) -> int:
        """How many times the loss itself has been evaluated."""
        return self._grad.values

    def step(
        self,
        objective: Any,
        value: Function | None = None,
        hessian: Function | None = None,
        noisy: bool = False,
    ) -> Terms:
        """Take one step and return its named terms.

        `objective` is a gradient function, which the other arguments complete, or an object with
        `gradient`, `value`, `hessian`, `hessian_vector`, `shapes` and `noisy`.
        """
        w, t, grad = self.w, self.t + 1, self._grad
        if t > self._stage_end:
            self._enter_stage(t)
        if not hasattr(objective, "gradient"):
            objective = Functions(objective, value, hessian, ((len(w),),), noisy)
        grad.objective = objective
        terms = self._terms(w, grad, self.memory, t)
        memory = {}
        for name in self._remembered:
            memory[name] = terms[name]
        self.w, self.memory, self.t = w + terms["delta"], memory, t
        return terms

    def snapshot(self) -> State:
        return State(self.w, self.memory, self.t, self.gradients, self.values)

    def _enter_stage(self, t: int) -> None:
        """Decide once, for all the steps that share the settings of step `t`, what a step involves."""
        settings = self.optimizer.at_step(t)
        self._stage_end = next((s.until for s in self.optimizer.earlier if t <= s.until), math.inf)
        working = settings.model_copy()
        built_in = type(working).rule.__module__.startswith("gdsim.optimizers.")
        self._terms: Any = working.rule if built_in else partial(guarded, working)
        if self._grad.follow(settings) or settings.schedule != "constant":
            self._terms = partial(_surrounded, self._terms, settings, vars(working), self.steps)


def _surrounded(
    rule: Any,
    settings: "Optimizer",
    seen: dict[str, Any],
    steps: int,
    w: Array,
    grad: Gradient,
    last: Terms,
    t: int,
) -> Terms:
    """The rule's terms, after those of the schedule, clipping and weight decay."""
    before = {}
    if settings.schedule != "constant":
        before = scheduled(settings, t, steps)
        # `seen` holds the fields of the rule's private copy of the settings.
        seen["lr"] = before["lr"]
    grad.terms = {}
    terms = rule(w, grad, last, t)
    return before | grad.terms | terms
