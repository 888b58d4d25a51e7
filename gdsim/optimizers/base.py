"""What every optimizer is: its settings, one pure rule, and the lines that explain the rule."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, field_validator

from gdsim.errors import InputError
from gdsim.optimizers.fields import MAX_SETTING, decay, guessed_control, learning_rate
from gdsim.optimizers.gradient import Gradient
from gdsim.optimizers.lines import Line, Terms
from gdsim.optimizers.schedules import scheduled
from gdsim.optimizers.stepper import State, Stepper
from gdsim.settings import Array, Control, Settings, setting

MAX_BRANCHES = 100
MAX_LABEL = 80
MAX_STEP = 10**9
_IDENTITY = ("label", "enabled", "style")
_HISTORY = ("until", "earlier")


def _of_schedule(default: float, title: str, help: str, schedules: Sequence[str], **look: Any) -> Any:
    return setting(default, title, help, advanced=True, when={"schedule": schedules}, **look)


class Optimizer(Settings):
    """Subclass this, name a `kind`, declare the settings and write `rule`.

    Five names of terms have a fixed meaning, which the overlays rely on: `g` is the gradient used,
    `delta` the step, `carry` the part of the step that comes from momentum, `ahead` a look-ahead
    point, and `rate` the effective learning rate of each coordinate.
    """

    kind: ClassVar[str]
    title: ClassVar[str] = ""
    family: ClassVar[str] = "Your own"
    idea: ClassVar[str] = ""
    paper: ClassVar[str] = ""
    # The terms that the next step needs, with their values before the first step.
    memory: ClassVar[Mapping[str, float]] = {}
    # Those of them that are one number, where the others have one for each coordinate.
    scalars: ClassVar[tuple[str, ...]] = ()
    # Terms that are shown only where `lines` has a line for them.
    unshown: ClassVar[tuple[str, ...]] = ()
    # Whether the rule applies `weight_decay` itself; if not, `grad` adds it to the gradient.
    decoupled: ClassVar[bool] = False
    # Whether the rule is stable just where lr < 2 / (the largest curvature).
    plain_descent: ClassVar[bool] = False

    label: str = Field(default="", max_length=MAX_LABEL)
    enabled: bool = True
    # Which colour and marker, from 1; 0 takes the first that is free.
    style: int = Field(default=0, ge=0, le=64)
    # A branch keeps the settings that it ran with before, each with the step at which they ended.
    earlier: tuple[Self, ...] = Field(default=(), max_length=MAX_BRANCHES)
    until: int = Field(default=0, ge=0, le=MAX_STEP)

    lr: float = learning_rate(1e-3)
    schedule: Literal["constant", "step", "exponential", "cosine", "warmup-cosine", "one-cycle"] = setting(
        "constant", "Schedule", "How the learning rate changes over the run.", advanced=True
    )
    lr_factor: float = _of_schedule(
        0.5, "Cut to", "The share of the learning rate that is left after each period.",
        ("step", "exponential"), span=(0.01, 1), symbol=r"\gamma", gt=0, le=1,
    )  # fmt: skip
    lr_every: int = _of_schedule(
        30, "Cut every", "The length of a period, in steps.",
        ("step", "exponential"), span=(1, 1000), symbol="K", ge=1, le=MAX_STEP,
    )  # fmt: skip
    warmup: float = _of_schedule(
        0.1, "Warm-up", "The share of the run over which the learning rate rises from zero.",
        ("warmup-cosine",), span=(0, 0.9), symbol="a", ge=0, lt=1,
    )  # fmt: skip
    peak: float = _of_schedule(
        0.3, "Peak at", "The share of the run after which the learning rate is highest.",
        ("one-cycle",), span=(0, 0.9), symbol="b", ge=0, lt=1,
    )  # fmt: skip
    clip: float = setting(
        0.0, "Clip gradient", "Shortens any gradient that is longer than this; 0 is off.",
        span=(0, 10), symbol="C", advanced=True, ge=0, le=MAX_SETTING,
    )  # fmt: skip
    weight_decay: float = decay(0.0, "Adds this multiple of the weights to the gradient; 0 is off.")

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        # A rule that reads the setting applies it, and must not get it a second time through `grad`.
        if "weight_decay" in cls.rule.__code__.co_names and "decoupled" not in vars(cls):
            cls.decoupled = True

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        """The named terms of step `t` (from 1) at `w`, given the memory `last`; `delta` is the step.

        `w` has the shape (parameters,) or (parameters, members). Write plain array arithmetic: change
        nothing in place, reduce over axis 0 only, and use `np.where` in place of a branch on a value.
        """
        raise NotImplementedError

    def lines(self) -> tuple[Line, ...]:
        """The rule as it reads with these settings. Terms without a line are shown by name."""
        return ()

    def refusal(self, shapes: Sequence[Sequence[int]], has_hessian: bool) -> str:
        """Why the rule cannot run on a problem with these blocks of weights, or "" if it can."""
        return ""

    def first_memory(self, w: Array) -> Terms:
        """The memory before the first step. In a population, members lie along the last axis."""
        return {
            name: value if name in self.scalars else np.full(w.shape, value, float)
            for name, value in self.memory.items()
        }

    def memory_size(self, weights: int, steps: int) -> int:
        """About how many numbers the memory holds at its largest."""
        return len(self.memory) * weights

    def start(self, w: ArrayLike, steps: int = 100) -> Stepper:
        """Begin a descent from `w`. Schedules spread over `steps`."""
        position = np.array(w, dtype=float)
        if position.ndim not in (1, 2):
            raise InputError(f"the start must be a list of numbers, not an array of shape {position.shape}")
        return Stepper(self, State(position, self.first_memory(position), 0, 0, 0), steps)

    def lr_at(self, t: Any, steps: int) -> Any:
        """The learning rate of step `t` (from 1; one step or an array of them) in a run of `steps`."""
        t = np.asarray(t)
        lr = scheduled(self, t, steps)["lr"] + np.zeros(t.shape)
        for stage in reversed(self.earlier):
            lr = np.where(t <= stage.until, scheduled(stage, t, steps)["lr"], lr)
        return lr if lr.ndim else float(lr)

    def at_step(self, t: int) -> Self:
        """The settings in force for step `t`, as an optimizer with no branches."""
        if not self.earlier:
            return self
        stage = next((stage for stage in self.earlier if t <= stage.until), self)
        identity = {name: getattr(self, name) for name in _IDENTITY}
        return stage.model_copy(update=identity | {"earlier": (), "until": 0})

    def branch(self, step: int) -> Self:
        """The same run up to `step`, with the present settings applying only after it."""
        if step == 0:
            return self.replace(earlier=())
        ended = self.at_step(step).replace(label="", enabled=True, style=0, until=step)
        return self.replace(earlier=(*(stage for stage in self.earlier if stage.until < step), ended))

    def to_data(self) -> dict[str, Any]:
        """Plain data that `parse_optimizer` reads back, with every hyperparameter spelled out."""
        return {"kind": self.kind} | self._fields_as_data()

    def _fields_as_data(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in ("label", "style", "until") if getattr(self, name)}
        data["enabled"] = self.enabled
        data |= {control.name: getattr(self, control.name) for control in self.controls()}
        if self.earlier:
            data["earlier"] = [stage._fields_as_data() for stage in self.earlier]
        return data

    @classmethod
    def controls(cls) -> list[Control]:
        """Every hyperparameter: `lr`, the rule's own, and then those that all rules have."""
        shared = {control.name: control for control in super(Optimizer, Optimizer).controls()}
        found = {control.name: control for control in super().controls()}
        for name, field in cls.model_fields.items():
            if name in shared and name not in found:
                found[name] = replace(shared[name], default=field.default)
            elif name not in (*found, *_IDENTITY, *_HISTORY):
                found[name] = guessed_control(name, field)
        return sorted(found.values(), key=lambda c: (c.name != "lr", c.advanced, c.name in shared))

    @field_validator("label")
    @classmethod
    def _printable(cls, label: str) -> str:
        if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in label):
            raise InputError("must be one line of printable text")
        return label

    @field_validator("earlier")
    @classmethod
    def _in_order(cls, earlier: tuple[Self, ...]) -> tuple[Self, ...]:
        if any(stage.earlier for stage in earlier):
            raise InputError("an entry cannot have 'earlier' entries of its own")
        if any(a >= b for a, b in pairwise([0, *(stage.until for stage in earlier)])):
            raise InputError("each entry needs an 'until' of at least 1, above that of the entry before")
        return earlier
