"""The frozen description of all that decides a result, and its TOML form."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, field_validator, model_validator

from gdsim.errors import InputError
from gdsim.files import locate, read_toml, resource, write_toml
from gdsim.optimizers import Optimizer, parse_optimizer
from gdsim.problems.base import Problem, ProblemSettings, parse_problem
from gdsim.settings import Settings, lower_keys, setting
from gdsim.view import View

FORMAT_VERSION = 1
MAX_STEPS = 10_000_000
MAX_OPTIMIZERS = 64
# A surface run keeps every step, at 32 bytes each.
MAX_RECORDED_STEPS = 64_000_000
DEFAULT_EXAMPLE = "bowl"
_SECTION = re.compile(rb"(?im)^\W*(\[\s*(problem|optimizers|pages)\b|(problem|pages)\s*[=.])")


def check_version(lowered: Mapping[str, Any]) -> None:
    """Call this before all else: a later format may have keys that would only confuse the message."""
    if (version := lowered.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
        hint = "; write it without quotes" if isinstance(version, str) else ""
        raise InputError(f"version: this gdsim reads version {FORMAT_VERSION}, not {version!r:.20}{hint}")


class Experiment(Settings):
    """A problem, the optimizers that race on it, and for how long."""

    version: int = FORMAT_VERSION
    title: str = Field(default="", max_length=200)
    description: str = Field(default="", max_length=5000)
    # One of the two is the length of the race; the other is 0.
    steps: int = setting(0, "Steps", "How long the race is.", span=(10, 1e5), log=True, ge=0, le=MAX_STEPS)
    epochs: int = setting(0, "Epochs", "Passes over the data.", span=(1, 1000), log=True, ge=0, le=MAX_STEPS)
    seed: int = setting(
        0, "Seed", "Decides first weights, minibatches and noise.", advanced=True, ge=0, lt=2**32
    )
    problem: Annotated[ProblemSettings, PlainValidator(parse_problem)]
    optimizers: tuple[Annotated[Optimizer, PlainValidator(parse_optimizer)], ...] = ()
    view: View = Field(default_factory=View)

    @model_validator(mode="before")
    @classmethod
    def _check_version_and_give_a_length(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        lowered = lower_keys(given)
        check_version(lowered)
        if "pages" in lowered:
            raise InputError("is a lesson, not an experiment; use `gdsim open` or `gdsim check`")
        return given if lowered.keys() & {"steps", "epochs"} else {**given, "steps": 100}

    @field_validator("optimizers", mode="before")
    @classmethod
    def _refuse_too_many(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            raise InputError("each optimizer starts with [[optimizers]], in double brackets")
        if isinstance(given, tuple) and len(given) > MAX_OPTIMIZERS:
            raise InputError(f"{len(given):,} are more than the limit of {MAX_OPTIMIZERS}")
        return given

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if self.steps and self.epochs:
            raise InputError("epochs: give either steps or epochs, not both")
        if not self.steps and not self.epochs:
            raise InputError("steps: should be at least 1 (or epochs, for a training problem)")
        if self.epochs and "data" not in self.problem.offers:
            raise InputError(f"epochs: {self.problem.noun} has no data to pass over; give steps")
        if self.problem.cheap_loss and self.steps * len(self.optimizers) > MAX_RECORDED_STEPS:
            raise InputError(f"steps: steps × optimizers is over the limit of {MAX_RECORDED_STEPS:,}")
        return self

    @property
    def labels(self) -> list[str]:
        """A name for each optimizer, numbered where two would be the same."""
        labels: list[str] = []
        for optimizer in self.optimizers:
            plain = optimizer.label or optimizer.title or optimizer.kind
            candidates = (plain if number == 1 else f"{plain} ({number})" for number in count(1))
            labels.append(next(label for label in candidates if label not in labels))
        return labels

    @property
    def styles(self) -> list[int]:
        """The number of each optimizer's colour and marker, from 1."""
        taken = {optimizer.style for optimizer in self.optimizers}
        free = (style for style in count(1) if style not in taken)
        return [optimizer.style or next(free) for optimizer in self.optimizers]

    def with_optimizer(self, index: int, optimizer: Optimizer) -> Self:
        return self.replace(optimizers=(*self.optimizers[:index], optimizer, *self.optimizers[index + 1 :]))

    def with_problem(self, **changes: Any) -> Self:
        return self.replace(problem=self.problem.replace(**changes))

    def to_data(self) -> dict[str, Any]:
        """Plain data that `Experiment.parse` turns back into this, with every setting spelled out."""
        unused = {name for name in ("title", "description", "steps", "epochs") if not getattr(self, name)}
        data = {name: value for name, value in self if name not in unused}
        data["problem"] = self.problem.model_dump()
        data["optimizers"] = [optimizer.to_data() for optimizer in self.optimizers]
        data["view"] = self.view.model_dump(exclude_defaults=True)
        return data

    def save(
        self, path: str | os.PathLike[str], loaded: Problem | None = None, comments_from: Path | None = None
    ) -> None:
        """Write TOML, atomically. It records the fingerprint of `loaded`, or else of the data file."""
        for rule in (type(optimizer) for optimizer in self.optimizers):
            if "kind" not in vars(rule):
                raise InputError(
                    f"{rule.__name__} needs a kind of its own, or it would be saved as '{rule.kind}'"
                )
        data = self.to_data() | {"problem": self.problem.to_saved(Path(path).resolve().parent, loaded)}
        write_toml(path, data, comments_from)


# An experiment, its file, or an example's name.
Source = Experiment | str | os.PathLike[str]


def from_data(data: Mapping[str, Any], folder: Path) -> Experiment:
    """An experiment from the contents of a file in `folder`."""
    experiment = Experiment.parse(data)
    if file := experiment.problem.data_file:
        table = os.path.normpath(folder.resolve() / file.replace("\\", "/"))
        return experiment.replace(problem=experiment.problem.with_data_file(table))
    return experiment


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted(resource("examples").glob("*.toml"))}


def is_table(source: str | os.PathLike[str]) -> bool:
    """Whether this names a data file. An experiment may have any suffix, and data may have none."""
    path = Path(source)
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        return True
    if path.suffix.lower() in (".toml", ".py") or not os.path.isfile(path):  # noqa: PTH113 (long names raise)
        return False
    with suppress(OSError), path.open("rb") as file:
        return not _SECTION.search(file.read(1 << 16))
    return False


def load(source: str | os.PathLike[str]) -> Experiment:
    """Read an experiment file, or the example of that name."""
    path = locate(source, "example", examples())
    try:
        if is_table(path):
            raise InputError("is data, not an experiment; give it as `file` under [problem] in a TOML file")
        return from_data(read_toml(path), path.parent)
    except InputError as error:
        raise error.within(path.name) from None


def experiment_of(source: Source) -> Experiment:
    return source if isinstance(source, Experiment) else load(source)
