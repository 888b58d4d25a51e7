"""Many runs of one rule on one surface, stepped together."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gdsim.engine.compiler import Engine, engine_for, is_tame
from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.optimizers import Optimizer, State, Stepper, describe_failure
from gdsim.optimizers.registry import BUILT_IN
from gdsim.problems.surface import Surface
from gdsim.problems.surface.bounds import Bounds
from gdsim.settings import Array

_MOST_STEPS_AT_ONCE = 1024
_PROBE_STEPS = 6


def surface_and_box(experiment: Experiment, box: Sequence[float] | None) -> tuple[Surface, tuple[float, ...]]:
    settings: Any = experiment.problem
    if "formula" not in settings.offers:
        raise InputError(f"problem: starts can be mapped only on a surface, and this is {settings.noun}")
    if box is not None:
        # The view of a curve has a second pair of numbers, for height.
        box = settings.replace(box=tuple(map(float, box[: 2 if len(settings.box) == 2 else None]))).box
    return settings.build(experiment.seed), tuple(box or settings.box)


@dataclass
class Course:
    """What the members of a flock have in common."""

    surface: Surface
    optimizer: Optimizer
    steps: int
    bounds: Bounds
    may_compile: bool = True
    # False for a rule that works on one position only.
    together: bool = True
    engines: dict[int, Engine] = field(default_factory=dict)
    seconds_per_move: float = 1e-6

    @classmethod
    def of(
        cls, surface: Surface, optimizer: Optimizer, steps: int, starts: Array, varied: Mapping[str, Array]
    ) -> Self:
        """The course for runs from `starts`, of which the farthest and a few others are enough."""
        if refusal := optimizer.refusal(surface.shapes, surface.has_hessian):
            raise InputError(refusal)
        farthest = starts[:, np.abs(starts).max(axis=0).argmax()]
        bounds = Bounds.of(surface.value, surface.box, farthest)
        course = cls(surface, optimizer, steps, bounds)
        if type(optimizer) not in BUILT_IN.values():
            few = np.linspace(0, starts.shape[1] - 1, 5).astype(int)
            course.together = course._can_share(starts[:, few], {name: varied[name][few] for name in varied})
            course.seconds_per_move = 1e-6 if course.together else 1e-4
        return course

    def _can_share(self, starts: Array, varied: Mapping[str, Array]) -> bool:
        """Whether a user's rule moves a population as it moves each member alone."""
        alone = Flock.release(replace(self, together=False), starts, varied).stepped(_PROBE_STEPS)[0]
        try:
            shared = Flock.release(replace(self, may_compile=False), starts, varied).stepped(_PROBE_STEPS)[0]
        except InputError:
            return False
        return np.allclose(shared.w - starts, alone.w - starts, rtol=1e-9, atol=0, equal_nan=True)

    def block(self) -> int:
        """How many members to step at once, so that their arrays stay in the processor's cache."""
        if not self.together:
            return 32
        # L-BFGS remembers three vectors for each step of its history.
        return 32768 // (1 + min(getattr(self.optimizer, "history", 0), self.steps) // 6)

    def engine(self, t: int, varied: Sequence[str]) -> Engine:
        """For the settings in force at step `t`. Only those after the last branch are varied."""
        stage = sum(t > earlier.until for earlier in self.optimizer.earlier)
        if stage not in self.engines:
            names = tuple(varied) if stage == len(self.optimizer.earlier) else ()
            self.engines[stage] = engine_for(self.optimizer.at_step(t), self.surface, names)
        return self.engines[stage]

    def without_escaped(self, w: Array) -> Array:
        return np.where(self.bounds.escaped(w, self.surface.value(w)), np.nan, w)


@dataclass(frozen=True)
class Flock:
    """Members lie along the last axis; one that has diverged is at NaN. Stepping makes a new flock."""

    course: Course
    state: State
    # The settings that differ from member to member.
    varied: Mapping[str, Array]

    @classmethod
    def release(cls, course: Course, starts: Array, varied: Mapping[str, Array]) -> Self:
        w = np.ascontiguousarray(np.where(np.isfinite(course.surface.value(starts)), starts, np.nan))
        first_memory = course.optimizer.first_memory
        memory = first_memory(w) if course.together else {"each": np.array([*map(first_memory, w.T)])}
        return cls(course, State(w, memory, 0, 0, 0), varied)

    @property
    def w(self) -> Array:
        return self.state.w

    @property
    def size(self) -> int:
        return self.w.shape[1]

    def only(self, members: Array) -> Self:
        def pick(arrays: Mapping[str, Any]) -> dict[str, Any]:
            return {name: a.take(members, axis=-1) if np.ndim(a) else a for name, a in arrays.items()}

        state = self.state._replace(w=self.w.take(members, axis=1), memory=pick(self.state.memory))
        return replace(self, state=state, varied=pick(self.varied))

    def within_reach(self, goal: int, seconds: float) -> int:
        """How far towards `goal` one call of `stepped` should go: about this long, and past no branch."""
        course, t = self.course, self.state.t
        count = min(max(int(seconds / (course.seconds_per_move * self._load)), 1), _MOST_STEPS_AT_ONCE)
        return min(goal, t + count, *(stage.until for stage in course.optimizer.earlier if stage.until > t))

    @property
    def _load(self) -> int:
        # The calls of a step cost about as much as moving a thousand members.
        return self.size + 1000 * self.course.together

    @np.errstate(all="ignore")
    def stepped(self, stop: int) -> tuple["Flock", Array]:
        """The flock after step `stop`, and the least and greatest coordinates on the way, (2, D, members)."""
        course, began = self.course, time.perf_counter()
        engine = course.engine(stop, tuple(self.varied)) if course.may_compile and course.together else None
        if engine and engine.kernel:
            state, extent = engine.kernel.run(course, self.state, self.varied, stop)
        else:
            try:
                state, extent = self._with_numpy(stop) if course.together else self._one_by_one(stop)
            except (Exception, SystemExit) as error:  # A student's rule may raise anything.
                raise InputError(describe_failure(error)) from error
        seconds = time.perf_counter() - began
        course.seconds_per_move = (seconds + 1e-6) / ((stop - self.state.t) * self._load)
        if engine:
            engine.note_use(seconds)
        return Flock(course, state, self.varied), extent

    def _with_numpy(self, stop: int) -> tuple[State, Array]:
        if not is_tame(self.course.surface.formula):
            return self._loop(stop, careful=True)
        # Testing for divergence costs as much as a step, so it is done at every step only for those in doubt.
        state, extent = self._loop(stop, careful=False)
        far = np.maximum(-extent[0], extent[1]).max(axis=0) > self.course.bounds.reach
        if len(doubtful := np.flatnonzero(far & ~np.isnan(state.w[0]))):
            state.w[:, doubtful] = self.only(doubtful)._loop(stop, careful=True)[0].w
        return state, extent

    def _loop(self, stop: int, careful: bool) -> tuple[State, Array]:
        course = self.course
        stepper = Stepper(course.optimizer.model_copy(update=self.varied), self.state, course.steps)
        low, high = extent = np.array([self.w, self.w])
        for t in range(self.state.t + 1, stop + 1):
            stepper.step(course.surface.objective(t))
            np.minimum(low, stepper.w, out=low)
            np.maximum(high, stepper.w, out=high)
            if careful or t == stop:
                stepper.w = course.without_escaped(stepper.w)
        return stepper.snapshot(), extent

    def _one_by_one(self, stop: int) -> tuple[State, Array]:
        course, before = self.course, self.state
        paths = np.full((stop - before.t + 1, *self.w.shape), np.nan)
        paths[0], memories = self.w, before.memory["each"].copy()
        for member in np.flatnonzero(~np.isnan(self.w[0])):
            own = course.optimizer.model_copy(update={k: float(a[member]) for k, a in self.varied.items()})
            stepper = Stepper(
                own, before._replace(w=self.w[:, member], memory=memories[member]), course.steps
            )
            for t in range(before.t + 1, stop + 1):
                stepper.step(course.surface.objective(t))
                if course.bounds.escaped(stepper.w, course.surface.value(stepper.w)):
                    break
                paths[t - before.t, :, member] = stepper.w
            memories[member] = stepper.memory
        state = before._replace(w=paths[-1].copy(), memory={"each": memories}, t=stop)
        return state, np.array([paths.min(axis=0), paths.max(axis=0)])
