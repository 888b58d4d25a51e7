"""Reading and choosing the settings that a sweep varies."""

import math
import re
from dataclasses import dataclass

import numpy as np

from gdsim.errors import InputError, unknown
from gdsim.experiment import Experiment
from gdsim.optimizers import Optimizer
from gdsim.settings import Array, Control
from gdsim.studies.arguments import optimizer_at
from gdsim.studies.partial_results import Frozen

MAX_VALUES = 2048
_FORM = re.compile(r"([^=:]+)=([^:]+):([^:]+):([^:]+)(?::([^:]*))?")
# The most important settings after the learning rate.
_SECOND = ("momentum", "beta1", "rho", "grow")


@dataclass(frozen=True, eq=False)
class Axis(Frozen):
    name: str
    title: str
    values: Array
    log: bool

    def __str__(self) -> str:
        low, high = (repr(value).removesuffix(".0") for value in self.values[[0, -1]].tolist())
        return f"{self.name}={low}:{high}:{len(self.values)}:{'log' if self.log else 'linear'}"


def _numeric(optimizer: Optimizer) -> dict[str, Control]:
    return {control.name: control for control in optimizer.controls() if control.type in (int, float)}


def parse_vary(text: str, optimizer: Optimizer) -> Axis:
    """Read NAME=FROM:TO:COUNT, with :log or :linear to overrule the scale of the setting's slider."""
    try:
        return _axis(text, optimizer)
    except InputError as error:
        raise error.within(f"vary '{text:.60}'") from None


def _axis(text: str, optimizer: Optimizer) -> Axis:
    if len(text) > 200 or not (match := _FORM.fullmatch(text)):
        raise InputError("should be NAME=FROM:TO:COUNT, such as lr=1e-4:1:64")
    name, first, last, number, scale = (part.strip() for part in match.groups(""))
    controls = {name.lower(): control for name, control in _numeric(optimizer).items()}
    if not (control := controls.get(name.lower())):
        raise InputError(unknown("numeric setting", name, controls))
    if not control.applies_to(optimizer):
        raise InputError(f"{control.name} has no effect with this {' and '.join(control.when or ())}")
    try:
        low, high, count = float(first), float(last), int(number)
    except ValueError:
        raise InputError("FROM and TO should be numbers, and COUNT a whole number") from None
    if not (low < high and math.isfinite(high - low)):
        raise InputError("FROM and TO should be finite, with FROM below TO")
    if not 2 <= count <= MAX_VALUES:
        raise InputError(f"COUNT should be from 2 to {MAX_VALUES:,}")
    if scale.lower() not in ("", "log", "linear"):
        raise InputError(unknown("scale", scale, ("log", "linear")))
    log = scale.lower() == "log" if scale else control.log
    if log and low <= 0:
        raise InputError("a log scale needs FROM above 0; or add :linear")
    values = (np.geomspace if log else np.linspace)(low, high, count)
    if control.type is int:
        if max(-low, high) > 1e15:
            raise InputError(f"{control.name} cannot be that large")
        values = np.unique(values.round().astype(int))
    for end in values[[0, -1]].tolist():
        optimizer.replace(**{control.name: end})
    return Axis(control.name, control.title, values, log)


def default_vary(experiment: Experiment, place: int | None = None) -> tuple[str, ...]:
    """The learning rate around the present one, by the rule's most important second setting if it has one."""
    optimizer = optimizer_at(experiment, place)
    controls = _numeric(optimizer)
    own = [
        name for name, control in controls.items() if name != "lr" and control.span and not control.advanced
    ]
    own = [name for name in own if name not in Optimizer.model_fields and controls[name].type is float]
    second = next((name for name in (*_SECOND, *own) if name in own), None)
    if "formula" in experiment.problem.offers:
        # A line search evaluates the surface many times a step.
        rates, others = (64, 64) if hasattr(optimizer, "search") else (256, 256)
    else:
        rates, others = (12, 6) if second else (24, 0)
    decade = min(max(round(math.log10(optimizer.lr or 0.01)), -290), 10)
    rate = f"lr={10.0 ** (decade - 2):g}:{10.0 ** (decade + 2):g}:{rates}"
    if not second:
        return (rate,)
    low, high = controls[second].span
    return rate, f"{second}={low:g}:{0.99 if 0.99 < high < 1 else high:g}:{others}"
