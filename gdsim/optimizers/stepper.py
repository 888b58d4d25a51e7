"""Running a rule one step at a time, with its schedule and its branches."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gdsim.errors import InputError
from gdsim.optimizers.decay import adds_decay
from gdsim.optimizers.gradient import Function, Functions, Gradient
from gdsim.optimizers.guard import GuardedGradient, guarded
from gdsim.optimizers.lines import Terms
from gdsim.optimizers.rule import Rule
from gdsim.optimizers.schedules import scheduled
from gdsim.settings import Array


class State(NamedTuple):
    """What a descent needs to continue after `t` steps. Its arrays are shared, and never changed."""

    w: Array
    memory: Terms
    t: int
    gradients: int
    values: int


class Stepper:
    """A running descent: it is at `w` after `t` steps. `steps` is the length of its schedule."""

    def __init__(self, optimizer: Rule, state: State, steps: int) -> None:
        if steps < 1:
            raise InputError(f"steps must be at least 1, not {steps}")
        self.optimizer, self.steps = optimizer, steps
        self.w, self.memory, self.t = state.w, state.memory, state.t
        self._remembered = tuple(optimizer.memory)
        self._grad = Gradient(state.gradients, state.values, None, None)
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
        w, t = self.w, self.t + 1
        if t > self._stage_end:
            self._enter_stage(t)
        grad = self._grad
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
        """Prepare the steps that use the same settings as step `t`."""
        settings = self.optimizer.at_step(t)
        self._stage_end = next((s.until for s in self.optimizer.earlier if t <= s.until), math.inf)
        working, built_in = settings.model_copy(), settings.is_built_in()
        clip = settings.clip if np.any(settings.clip) else None
        # The setting is removed from the rule's copy, so that the decay can never be applied twice.
        decay = vars(working).pop("weight_decay") if adds_decay(settings) else None
        self._grad = (Gradient if built_in else GuardedGradient)(self.gradients, self.values, clip, decay)
        self._terms: Any = working.rule if built_in else partial(guarded, working)
        if clip is not None or decay is not None or settings.schedule != "constant":
            self._terms = partial(_with_shared_terms, self._terms, settings, vars(working), self.steps)


def _with_shared_terms(
    rule: Any,
    settings: Rule,
    fields: dict[str, Any],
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
        # `fields` belongs to the copy of the settings that the rule runs on.
        fields["lr"] = before["lr"]
        if settings.uses_lr_once and t > 1:
            before = {}
    grad.terms = {}
    terms = rule(w, grad, last, t)
    return before | grad.terms | terms
