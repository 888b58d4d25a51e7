"""Challenges: a target to reach by changing only some of an experiment's settings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from gdsim.errors import InputError, unknown
from gdsim.experiment import Experiment
from gdsim.formatting import counted, listed, number
from gdsim.lessons.measures import check_measurable, measure, written
from gdsim.lessons.scene import Scene, Toml, at, place_of
from gdsim.optimizers import Optimizer
from gdsim.settings import NameOrNumber, Settings
from gdsim.simulation import Frame, Standing, finish
from gdsim.simulation.divergence import divergence

_TARGETS = {
    "distance": "distance",
    "loss": "loss",
    "test_loss": "test loss",
    "accuracy": "accuracy",
    "test_accuracy": "test accuracy",
}
_WORDS = {
    "settings": "its settings",
    "kind": "the kind of optimizer",
    "branches": "settings part-way through the run",
    "start": "the start",
    "steps": "the length of the run",
    "seed": "the seed",
}
# These settings do not affect a result.
_NO_EFFECT = {"box", "fingerprint"}


class Judgement(NamedTuple):
    passed: bool
    message: str


class Rules(Settings):
    """A challenge as its file gives it. A distance or loss is the most allowed, an accuracy the least."""

    run: NameOrNumber = 1
    distance: float | None = Field(None, gt=0)
    to: tuple[float, ...] = ()
    loss: float | None = None
    test_loss: float | None = None
    accuracy: float | None = Field(None, gt=0, le=1)
    test_accuracy: float | None = Field(None, gt=0, le=1)
    allow: tuple[str, ...] = Field(("settings",), min_length=1, max_length=50)
    solution: Toml

    @property
    def targets(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in _TARGETS if getattr(self, name) is not None}

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not self.targets:
            raise InputError(f"has no target; give one of {', '.join(_TARGETS)}")
        if self.to and self.distance is None:
            raise InputError("to: applies only to a distance")
        return self


@dataclass(frozen=True)
class Challenge:
    rules: Rules
    original: Experiment
    solution: Experiment

    @classmethod
    def of(cls, rules: Rules, scene: Scene) -> Self:
        with at("solution"):
            challenge = cls(rules, scene.experiment, scene.changed(rules.solution).experiment)
        with at("run"):
            names = challenge._names()
        for name in rules.allow:
            if name not in names:
                raise InputError("allow: " + unknown("setting", name, names))
        for name in rules.targets:
            check_measurable(name, scene.experiment.problem, rules.to if name == "distance" else ())
        return challenge

    @property
    def goal(self) -> str:
        """The task in plain text."""
        allow, original, names = self.rules.allow, self.original, self._names()
        who = "an optimizer" if "kind" in allow else original.labels[place_of(self.rules.run, original)]
        aims = listed([self._aim(name, target) for name, target in self.rules.targets.items()])
        count, unit = (original.steps, "step") if original.steps else (original.epochs, "epoch")
        when = "" if "steps" in allow else f" after {counted(count, unit)}"
        return f"Make {who} end {aims}{when}. You may change {listed([names[name] for name in allow])}."

    def judge(self, frame: Frame) -> Judgement:
        """Judge the end of an edited experiment by the best of its runs that obeys the rules."""
        experiment = frame.experiment
        if broken := self._forbidden(self._changes_to_setup(experiment)):
            return Judgement(False, broken)
        if not frame.standings:
            return Judgement(False, "There is nothing to judge: enable an optimizer.")
        places = [standing.entrant.place for standing in frame.standings]
        faults = {at: self._forbidden(self._changes_to_rule(experiment.optimizers[at])) for at in places}
        fair = [standing for standing in frame.standings if not faults[standing.entrant.place]]
        if not fair:
            return Judgement(False, faults.get(place_of(self.rules.run, self.original), faults[places[0]]))
        if frame.step < frame.steps:
            return Judgement(False, f"Play on to step {frame.steps:,}.")
        return min((self._score(standing) for standing in fair), key=lambda scored: scored[0])[1]

    def _score(self, standing: Standing) -> tuple[float, Judgement]:
        """By how much one run missed the target, and what to tell the student."""
        label = standing.entrant.label
        if diverges := finish(divergence(standing.entrant.run, standing.step)):
            return math.inf, Judgement(False, f"{label}: {diverges.reason}")
        shortfalls, reports = [], []
        for name, target in self.rules.targets.items():
            value = float(measure(name, standing, self.rules.to)[0])
            short = target - value if name.endswith("accuracy") else value - target
            shortfalls.append(math.inf if math.isnan(short) else short)
            side = "least" if name.endswith("accuracy") else "most"
            found, wanted = _distinguishable(name, value, target)
            reports.append(f"{_TARGETS[name]} {found} (the goal is at {side} {wanted})")
        passed = max(shortfalls) <= 0
        return max(shortfalls), Judgement(passed, f"{label} ends with {listed(reports)}.")

    def _aim(self, name: str, target: float) -> str:
        if name == "distance":
            return f"within {target:g} of {written(self.rules.to) if self.rules.to else 'a minimum'}"
        side = "least" if name.endswith("accuracy") else "most"
        return f"with {_TARGETS[name]} at {side} {_number(name, target, 10)}"

    @property
    def _optimizer(self) -> Optimizer:
        return self.original.optimizers[place_of(self.rules.run, self.original)]

    def _names(self) -> dict[str, str]:
        """All that can be allowed, and what to call it."""
        controls = [*self.original.problem.controls(), *self._optimizer.controls()]
        parameters = getattr(self.original.problem, "parameters", {})
        titles = {name: f"“{name}”" for name in parameters}
        return titles | {control.name: f"“{control.title}”" for control in controls} | _WORDS

    def _forbidden(self, changes: Iterator[str]) -> str:
        names = self._names()
        changed = dict.fromkeys(names.get(name, "the problem") for name in changes)
        return f"This challenge does not let you change {listed([*changed], 'or')}." if changed else ""

    def _changes_to_setup(self, experiment: Experiment) -> Iterator[str]:
        before, after = _setup(self.original), _setup(experiment)
        changed = [name for name in before | after if before.get(name) != after.get(name)]
        # Another surface or data set has its own start and settings, so do not list them one by one.
        if not self._names().keys() >= set(changed):
            yield "problem"
        else:
            yield from (name for name in changed if name not in self.rules.allow)

    def _changes_to_rule(self, optimizer: Optimizer) -> Iterator[str]:
        allow, original = self.rules.allow, self._optimizer
        if optimizer.kind != original.kind and "kind" not in allow:
            yield "kind"
            return
        if optimizer.earlier != original.earlier and "branches" not in allow:
            yield "branches"
        if "settings" in allow or "kind" in allow:
            return
        stages = optimizer.earlier if optimizer.earlier != original.earlier else ()
        for settings in (optimizer, *stages):
            for control in original.controls():
                # A schedule comes with its own settings, such as how often it cuts.
                free = control.name in allow or any(name in allow for name in control.when or ())
                differs = getattr(settings, control.name) != getattr(original, control.name)
                if differs and not free and control.applies_to(settings):
                    yield control.name


def _setup(experiment: Experiment) -> Toml:
    """Every setting that affects a result, apart from the optimizers."""
    problem = {name: value for name, value in experiment.problem if name not in _NO_EFFECT}
    parameters = problem.pop("parameters", {})
    return parameters | problem | {"steps": (experiment.steps, experiment.epochs), "seed": experiment.seed}


def _number(name: str, value: float, digits: int) -> str:
    factor, unit = (100, " %") if name.endswith("accuracy") else (1, "")
    return number(factor * value, digits, plain=True) + unit


def _distinguishable(name: str, value: float, target: float) -> tuple[str, str]:
    """Both as text, with enough digits that two different numbers do not look equal."""
    enough = (n for n in range(3, 17) if _number(name, value, n) != _number(name, target, n))
    return _number(name, value, next(enough, 10)), _number(name, target, 10)
