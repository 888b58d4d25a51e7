"""Claims: what a page says will happen, in a form that a run can confirm."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from gdsim.errors import InputError, unknown
from gdsim.experiment import Experiment
from gdsim.lessons.measures import MEASURES, check_measurable, measure, written
from gdsim.lessons.scene import Scene, Toml, at, place_of
from gdsim.settings import Array, NameOrNumber, Settings
from gdsim.simulation import Frame, Simulation
from gdsim.simulation.statuses import Status
from gdsim.tasks.jobs import finish

MAX_SPAN = 10_000
# Enough for a number rounded to three digits.
RELATIVE_TOLERANCE = 0.005
Simulate = Callable[[Experiment], Simulation]
Step = Annotated[int, Field(ge=0)]


class Reading(Settings):
    """A number, or a vector, of one run."""

    run: NameOrNumber = 1
    of: str = Field("loss", max_length=60)
    # From 1; 0 is the whole vector.
    coordinate: int = Field(0, ge=0)
    to: tuple[float, ...] = ()
    step: Step | None = None
    steps: tuple[Step, Step] | None = None
    take: Literal["highest", "lowest", "mean"] | None = None
    change: Toml = {}

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        if self.steps and self.step is not None:
            raise InputError("give either step or steps, not both")
        if bool(self.steps) != bool(self.take):
            raise InputError("steps and take go together, as in steps = [1, 50], take = 'highest'")
        if self.steps and not 0 <= self.steps[1] - self.steps[0] <= MAX_SPAN:
            raise InputError(f"steps: should be [first, last], at most {MAX_SPAN:,} apart")
        return self

    def check(self, scene: Scene) -> None:
        """Raise an error for mistakes that can be found without a run."""
        with at("change"):
            experiment = scene.changed(self.change).experiment
        with at("run"):
            if not experiment.optimizers[place_of(self.run, experiment)].enabled:
                raise InputError("is not enabled")
        check_measurable(self.of, experiment.problem, self.to)

    def frames(self, scene: Scene, simulate: Simulate) -> Iterator[Frame]:
        experiment = scene.changed(self.change).experiment
        simulation = simulate(experiment)
        first, last = self.steps or (simulation.steps if self.step is None else self.step,) * 2
        if last > simulation.steps:
            raise InputError(f"step {last:,} is past the end of the run, {simulation.steps:,}")
        for step in range(first, last + 1):
            yield finish(simulation.frame(step, place_of(self.run, experiment)))

    def read(self, scene: Scene, simulate: Simulate) -> Array:
        values = [self._value(frame) for frame in self.frames(scene, simulate)]
        if not self.take:
            return values[0]
        take: Any = {"highest": np.max, "lowest": np.min, "mean": np.mean}[self.take]
        return np.array([take([_size(value) for value in values])])

    def _value(self, frame: Frame) -> Array:
        assert frame.selected and frame.moment
        terms = frame.moment.terms
        if frame.selected.step < frame.step:
            raise InputError(f"the run ended at step {frame.selected.step:,}")
        if self.of in MEASURES:
            value = measure(self.of, frame.selected, self.to)
        elif self.of in terms:
            value = np.ravel(terms[self.of])
        elif frame.step == 0:
            raise InputError(f"of: a rule has no terms, such as '{self.of}', before step 1")
        else:
            raise InputError("of: " + unknown("measure or term", self.of, [*MEASURES, *terms]))
        if self.coordinate > len(value):
            raise InputError(f"coordinate: '{self.of}' has only {len(value)}")
        return value[self.coordinate - 1 : self.coordinate] if self.coordinate else value


class Other(Reading):
    """A reading to compare with. Keys that it leaves out are taken from the claim."""

    times: float = 1.0


class _Numbers(Settings):
    numbers: tuple[float, ...] = Field(min_length=1)


def _expected(given: Any) -> tuple[float, ...] | Other:
    if isinstance(given, dict):
        return Other.model_validate(given)
    try:
        return _Numbers.parse({"numbers": given if isinstance(given, tuple) else (given,)}).numbers
    except InputError:
        raise InputError("should be a number, a list of numbers or a table such as { run = 2 }") from None


Expected = Annotated[tuple[float, ...] | Other | None, PlainValidator(_expected)]


class Claim(Reading):
    status: Status | None = None
    equals: Expected = None
    within: float | None = Field(None, ge=0)
    below: Expected = None
    above: Expected = None

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not self.status and not self._comparisons():
            raise InputError("claims nothing; give status, equals, below or above")
        if self.within is not None and self.equals is None:
            raise InputError("within: applies only with equals")
        return self

    def check(self, scene: Scene) -> None:
        super().check(scene)
        for relation, expected in self._comparisons().items():
            if isinstance(expected, Reading):
                with at(relation):
                    expected.check(scene)
            elif relation != "equals" and len(expected) > 1:
                raise InputError(
                    f"{relation}: should be one number, since a vector is compared by its length"
                )

    def failures(self, scene: Scene, simulate: Simulate) -> Iterator[str]:
        """Run the claim, and say how it is false."""
        for frame in self.frames(scene, simulate) if self.status else ():
            assert frame.selected
            if (status := frame.selected.verdict.status) != self.status:
                yield f"the run is {status} at step {frame.step:,}, not {self.status}"
                break
        for relation, expected in self._comparisons().items():
            found = self.read(scene, simulate)
            if isinstance(expected, Other):
                wanted = expected.times * expected.read(scene, simulate)
            else:
                wanted = np.array(expected)
            if relation != "equals" or len(found) != len(wanted) == 1:
                found, wanted = np.array([_size(found)]), np.array([_size(wanted)])
            if not self._holds(relation, found, wanted):
                how = "" if relation == "equals" else f"{relation} "
                yield f"{self.of} is {written(found)}, not {how}{written(wanted)}"

    def _holds(self, relation: str, found: Array, wanted: Array) -> bool:
        if relation != "equals":
            return bool(found[0] < wanted[0] if relation == "below" else found[0] > wanted[0])
        tolerance = RELATIVE_TOLERANCE * np.abs(wanted) + 1e-12 if self.within is None else self.within
        return len(found) == len(wanted) and bool(np.all(np.abs(found - wanted) <= tolerance))

    def _comparisons(self) -> dict[str, tuple[float, ...] | Other]:
        given = {"equals": self.equals, "below": self.below, "above": self.above}
        return {
            relation: self._completed(expected) if isinstance(expected, Other) else expected
            for relation, expected in given.items()
            if expected is not None
        }

    def _completed(self, other: Other) -> Other:
        inherited = Reading.model_fields.keys() - other.model_fields_set
        if other.model_fields_set & {"step", "steps"}:
            inherited -= {"step", "steps", "take"}
        if "of" in other.model_fields_set:
            inherited -= {"to", "coordinate"}
        return other.model_copy(update={name: getattr(self, name) for name in inherited})


def _size(value: Array) -> float:
    """A number itself, or the length of a vector."""
    return float(value[0] if len(value) == 1 else np.linalg.norm(value))
