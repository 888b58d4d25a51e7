"""A change to one optimizer, to the problem, or to the length of the race."""

from dataclasses import dataclass, field
from typing import Any

from gdsim.experiment import Experiment
from gdsim.formatting import counted, exact, listed
from gdsim.optimizers import Optimizer, parse_optimizer


@dataclass(frozen=True)
class Fix:
    """Keys of the experiment's file with their new values. `steps` is 0 if the length stays."""

    optimizer: dict[str, Any] = field(default_factory=dict)
    problem: dict[str, Any] = field(default_factory=dict)
    steps: int = 0

    def __str__(self) -> str:
        changes = self.problem | self.optimizer
        if changes.get("kind") in changes:
            # "momentum 0.9" already names the rule.
            del changes["kind"]
        parts = [_written(name, value) for name, value in changes.items()]
        return listed([*parts, counted(self.steps, "step")] if self.steps else parts or ["no change"])

    @property
    def can_race(self) -> bool:
        """Whether the fixed run can stand beside the original, in the same race."""
        return not (self.problem or self.steps)

    def with_rate(self, lr: float) -> "Fix":
        return Fix(self.optimizer | {"lr": lr}, self.problem, self.steps)

    def changed(self, optimizer: Optimizer) -> Optimizer:
        if "kind" in self.optimizer:
            return parse_optimizer(optimizer.to_data() | self.optimizer)
        return optimizer.replace(**self.optimizer)

    def applied_to(self, experiment: Experiment, place: int) -> Experiment:
        """The experiment with this fix made to the optimizer at `place`."""
        fixed = experiment.with_optimizer(place, self.changed(experiment.optimizers[place]))
        fixed = fixed.with_problem(**self.problem) if self.problem else fixed
        return fixed.replace(steps=self.steps, epochs=0) if self.steps else fixed

    def to_data(self) -> dict[str, Any]:
        changes = {"optimizer": self.optimizer, "problem": self.problem}
        return changes | ({"steps": self.steps} if self.steps else {})


def _written(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return f"{name} {'on' if value else 'off'}"
    return f"{name} [{exact(value)}]" if isinstance(value, tuple) else f"{name} {exact(value)}"
