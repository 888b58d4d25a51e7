"""The base class of all optimizers: a rule that can be started, branched and saved."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gdsim.errors import InputError
from gdsim.optimizers.fields import guessed_control
from gdsim.optimizers.guard import protected
from gdsim.optimizers.rule import IDENTITY, Rule
from gdsim.optimizers.schedules import scheduled
from gdsim.optimizers.stepper import State, Stepper
from gdsim.settings import Control


class Optimizer(Rule):
    """Subclass this, name a `kind`, declare the settings and write `rule`.

    Five names of terms have a fixed meaning, which the overlays rely on: `g` is the gradient used,
    `delta` the step, `carry` the part of the step that comes from momentum, `ahead` a look-ahead
    point, and `rate` the effective learning rate of each coordinate.
    """

    def start(self, w: ArrayLike, steps: int = 100) -> Stepper:
        """Begin a descent from `w`. `steps` is the length of the learning-rate schedule."""
        position = np.array(w, dtype=float)
        if position.ndim not in (1, 2):
            raise InputError(f"the start must be a list of numbers, not an array of shape {position.shape}")
        return Stepper(self, State(position, self.first_memory(protected(position)), 0, 0, 0), steps)

    def lr_at(self, t: Any, steps: int) -> Any:
        """The learning rate of step `t` (from 1; one step or an array of them) in a run of `steps`."""
        t = np.ones_like(t) if self.uses_lr_once else np.asarray(t)
        lr = scheduled(self, t, steps)["lr"] + np.zeros(t.shape)
        for stage in reversed(self.earlier):
            lr = np.where(t <= stage.until, scheduled(stage, t, steps)["lr"], lr)
        return lr if lr.ndim else float(lr)

    def branch(self, step: int) -> Self:
        """The same run up to `step`, with the present settings applying only after it."""
        if step == 0:
            return self.replace(earlier=())
        ended = self.at_step(step).replace(label="", enabled=True, style=0, until=step)
        return self.replace(earlier=(*(stage for stage in self.earlier if stage.until < step), ended))

    def to_data(self) -> dict[str, Any]:
        """Plain data that `parse_optimizer` reads back, with every hyperparameter included."""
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
            elif name not in (*found, *IDENTITY, "until", "earlier"):
                found[name] = guessed_control(name, field)
        return sorted(found.values(), key=lambda c: (c.name != "lr", c.advanced, c.name in shared))
