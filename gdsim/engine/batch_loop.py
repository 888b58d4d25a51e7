"""Many runs of one rule on one surface, stepped together."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gdsim.engine.compiler import Engine, engine_for, is_always_finite
from gdsim.errors import InputError
from gdsim.optimizers import Optimizer, State, Stepper, describe_failure
from gdsim.optimizers.registry import BUILT_IN
from gdsim.problems.surface import Surface
from gdsim.problems.surface.bounds import Bounds
from gdsim.settings import Array

_MOST_STEPS_AT_ONCE = 1024
_PROBE_STEPS = 6


@dataclass
class BatchSettings:
    """What the members of a batch run have in common."""

    surface: Surface
    optimizer: Optimizer
    steps: int
    bounds: Bounds
    may_compile: bool = True
    # False for a rule that works on one position only.
    together: bool = True
    engines: dict[int, Engine | None] = field(default_factory=dict)
    seconds_per_move: float = 1e-6

    @classmethod
    def of(
        cls, surface: Surface, optimizer: Optimizer, steps: int, starts: Array, varied: Mapping[str, Array]
    ) -> Self:
        """For runs from `starts`. The farthest start and a few others are enough."""
        if refusal := optimizer.refusal(surface.shapes, surface.has_hessian):
            raise InputError(refusal)
        farthest = starts[:, np.abs(starts).max(axis=0).argmax()]
        bounds = Bounds.of(surface.value, surface.box, farthest)
        settings = cls(surface, optimizer, steps, bounds)
        if type(optimizer) not in BUILT_IN.values():
            settings.together = settings._can_share(starts, varied)
            settings.seconds_per_move = 1e-6 if settings.together else 1e-4
        return settings

    def _can_share(self, starts: Array, varied: Mapping[str, Array]) -> bool:
        """Whether a user's rule moves a population as it moves each member alone."""
        few = np.linspace(0, starts.shape[1] - 1, 5).astype(int)
        starts, varied = starts[:, few], {name: varied[name][few] for name in varied}
        alone = BatchRun.start(replace(self, together=False), starts, varied).stepped(_PROBE_STEPS)[0]
        try:
            shared = BatchRun.start(replace(self, may_compile=False), starts, varied).stepped(_PROBE_STEPS)[0]
        except InputError:
            return False
        return np.allclose(shared.w - starts, alone.w - starts, rtol=1e-9, atol=0, equal_nan=True)

    def block(self) -> int:
        """How many members to step at once, so that their arrays stay in the processor's cache."""
        if not self.together:
            return 32
        # L-BFGS remembers three vectors for each step of its history.
        return 32768 // (1 + min(getattr(self.optimizer, "history", 0), self.steps) // 6)

    def engine(self, t: int, varied: tuple[str, ...]) -> Engine | None:
        """For the settings in force at step `t`. Only those after the last branch are varied."""
        if not (self.may_compile and self.together):
            return None
        stage = sum(t > earlier.until for earlier in self.optimizer.earlier)
        if stage not in self.engines:
            names = varied if stage == len(self.optimizer.earlier) else ()
            self.engines[stage] = engine_for(self.optimizer.at_step(t), self.surface, names)
        return self.engines[stage]

    def without_diverged(self, w: Array) -> Array:
        return np.where(self.bounds.escaped(w, self.surface.value(w)), np.nan, w)


@dataclass(frozen=True)
class BatchRun:
    """Runs, called members, along the last axis. One that has diverged is at NaN. Stepping makes a copy."""

    settings: BatchSettings
    state: State
    # The settings that differ from member to member.
    varied: Mapping[str, Array]

    @classmethod
    def start(cls, settings: BatchSettings, starts: Array, varied: Mapping[str, Array]) -> Self:
        w = np.ascontiguousarray(np.where(np.isfinite(settings.surface.value(starts)), starts, np.nan))
        first_memory = settings.optimizer.first_memory
        memory = first_memory(w) if settings.together else {"each": np.array([*map(first_memory, w.T)])}
        return cls(settings, State(w, memory, 0, 0, 0), varied)

    @property
    def w(self) -> Array:
        return self.state.w

    @property
    def size(self) -> int:
        return self.w.shape[1]

    @property
    def _optimizer(self) -> Optimizer:
        return self.settings.optimizer.model_copy(update=self.varied)

    def only(self, members: Array) -> Self:
        def pick(arrays: Mapping[str, Any]) -> dict[str, Any]:
            return {name: a.take(members, axis=-1) if np.ndim(a) else a for name, a in arrays.items()}

        state = self.state._replace(w=self.w.take(members, axis=1), memory=pick(self.state.memory))
        return replace(self, state=state, varied=pick(self.varied))

    def next_stop(self, goal: int, seconds: float) -> int:
        """Where `stepped` should stop on the way to `goal`: after about `seconds`, or at the next branch."""
        settings, t = self.settings, self.state.t
        count = min(max(int(seconds / (settings.seconds_per_move * self._load)), 1), _MOST_STEPS_AT_ONCE)
        return min(goal, t + count, *(stage.until for stage in settings.optimizer.earlier if stage.until > t))

    @property
    def _load(self) -> int:
        # The calls of a step cost about as much as moving a thousand members.
        return self.size + 1000 * self.settings.together

    @np.errstate(all="ignore")
    def stepped(self, stop: int) -> tuple["BatchRun", Array]:
        """The batch after step `stop`, and the least and greatest coordinates, (2, D, members)."""
        settings, began = self.settings, time.perf_counter()
        engine = settings.engine(stop, tuple(self.varied))
        if engine and engine.kernel:
            shared = settings.surface, self._optimizer, settings.steps, settings.bounds
            state, extent = engine.kernel.run(*shared, self.state, stop)
        else:
            try:
                state, extent = self._with_numpy(stop) if settings.together else self._one_by_one(stop)
            except (Exception, SystemExit) as error:  # A student's rule may raise anything.
                raise InputError(describe_failure(error)) from error
        seconds = time.perf_counter() - began
        settings.seconds_per_move = (seconds + 1e-6) / ((stop - self.state.t) * self._load)
        if engine:
            engine.note_use(seconds)
        return BatchRun(settings, state, self.varied), extent

    def _with_numpy(self, stop: int) -> tuple[State, Array]:
        if not is_always_finite(self.settings.surface.formula):
            return self._loop(stop, careful=True)
        # The test for divergence costs as much as a step. Only members that went far are redone with it.
        state, extent = self._loop(stop, careful=False)
        far = np.maximum(-extent[0], extent[1]).max(axis=0) > self.settings.bounds.reach
        if len(suspects := np.flatnonzero(far & ~np.isnan(state.w[0]))):
            state.w[:, suspects] = self.only(suspects)._loop(stop, careful=True)[0].w
        return state, extent

    def _loop(self, stop: int, careful: bool) -> tuple[State, Array]:
        settings = self.settings
        stepper = Stepper(self._optimizer, self.state, settings.steps)
        low, high = extent = np.array([self.w, self.w])
        for t in range(self.state.t + 1, stop + 1):
            stepper.step(settings.surface.objective(t))
            np.minimum(low, stepper.w, out=low)
            np.maximum(high, stepper.w, out=high)
            if careful or t == stop:
                stepper.w = settings.without_diverged(stepper.w)
        return stepper.snapshot(), extent

    def _one_by_one(self, stop: int) -> tuple[State, Array]:
        settings, before = self.settings, self.state
        paths = np.full((stop - before.t + 1, *self.w.shape), np.nan)
        paths[0], memories = self.w, before.memory["each"].copy()
        for member in np.flatnonzero(~np.isnan(self.w[0])):
            own = settings.optimizer.model_copy(update={k: float(a[member]) for k, a in self.varied.items()})
            state = before._replace(w=self.w[:, member], memory=memories[member])
            stepper = Stepper(own, state, settings.steps)
            for t in range(before.t + 1, stop + 1):
                stepper.step(settings.surface.objective(t))
                if settings.bounds.escaped(stepper.w, settings.surface.value(stepper.w)):
                    break
                paths[t - before.t, :, member] = stepper.w
            memories[member] = stepper.memory
        state = before._replace(w=paths[-1].copy(), memory={"each": memories}, t=stop)
        return state, np.array([paths.min(axis=0), paths.max(axis=0)])
