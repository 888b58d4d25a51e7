"""What the author of an optimizer declares: its settings, its update rule, and the lines that explain it."""

import unicodedata
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from gdsim.errors import InputError
from gdsim.optimizers.fields import MAX_SETTING, decay, learning_rate
from gdsim.optimizers.gradient import Gradient
from gdsim.optimizers.lines import Line, Terms
from gdsim.settings import Array, Settings, setting

MAX_BRANCHES = 100
MAX_LABEL = 80
MAX_STEP = 10**9
IDENTITY = ("label", "enabled", "style")


class DecayRead(InputError):
    """A rule read `weight_decay` while `grad` was adding it to the gradient."""


def _of_schedule(default: float, title: str, help: str, schedules: Sequence[str], **look: Any) -> Any:
    return setting(default, title, help, advanced=True, when={"schedule": schedules}, **look)


class Rule(Settings):
    """The part of `Optimizer` that a stepper runs."""

    kind: ClassVar[str]
    title: ClassVar[str] = ""
    family: ClassVar[str] = "Your own"
    idea: ClassVar[str] = ""
    paper: ClassVar[str] = ""
    # The terms that the next step needs, with their values before the first step.
    memory: ClassVar[Mapping[str, float]] = {}
    # The terms in `memory` that are one number. The others have one number for each coordinate.
    scalars: ClassVar[tuple[str, ...]] = ()
    # Terms that are shown only where `lines` has a line for them.
    unshown: ClassVar[tuple[str, ...]] = ()
    # Declares that the rule applies `weight_decay` itself. Needed only if `adds_decay` cannot observe it.
    decoupled: ClassVar[bool] = False
    # Whether the rule is stable exactly when lr < 2 / (the largest curvature).
    plain_descent: ClassVar[bool] = False
    # Whether the rule uses `lr` at step 1 only.
    uses_lr_once: ClassVar[bool] = False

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
        # A user's class that replaces a method no longer does what its built-in parent describes.
        parent = super(cls, cls)
        methods = {name for name in vars(cls) if callable(getattr(parent, name, None)) and name[:2] != "__"}
        if methods - {"lines", "refusal", "memory_size"} and not cls.is_built_in():
            for name in {"plain_descent", "uses_lr_once", "lines"} - vars(cls).keys():
                if name != "lines" or cls.lines.__module__.startswith(f"{__package__}."):
                    setattr(cls, name, getattr(Rule, name))

    @classmethod
    def is_built_in(cls) -> bool:
        """False for every subclass that a user writes, even if it inherits `kind` and `rule`."""
        return cls.__module__.startswith(f"{__package__}.")

    if not TYPE_CHECKING:  # With this method visible, type checkers would accept any attribute.

        def __getattr__(self, name: str) -> Any:
            # `weight_decay` is missing only from the copy that a rule runs on while `grad` adds the decay.
            if name == "weight_decay":
                raise DecayRead("a rule that reads weight_decay only at some steps needs decoupled = True")
            return super().__getattr__(name)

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

    def at_step(self, t: int) -> Self:
        """The settings in force for step `t`, as an optimizer with no branches."""
        if not self.earlier:
            return self
        stage = next((stage for stage in self.earlier if t <= stage.until), self)
        identity = {name: getattr(self, name) for name in IDENTITY}
        return stage.model_copy(update=identity | {"earlier": (), "until": 0})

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
