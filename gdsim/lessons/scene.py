"""An experiment as its author wrote it, so that a page need give only what changes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from gdsim.errors import InputError, unknown
from gdsim.experiment import Experiment, examples, from_data
from gdsim.files import read_toml
from gdsim.problems.base import PROBLEMS
from gdsim.settings import lower_keys

Toml = dict[str, Any]
_LENGTHS = {"steps", "epochs"}


@contextmanager
def at(place: str) -> Iterator[None]:
    """Name the place of any mistake found inside."""
    try:
        yield
    except InputError as error:
        raise error.within(place) from None


def place_of(run: str | int, experiment: Experiment) -> int:
    """The index of the optimizer with this label or this number from 1."""
    labels = experiment.labels
    names = {str(place + 1): place for place in range(len(labels))}
    names |= {label.lower(): place for place, label in enumerate(labels) if label not in names}
    if str(run).lower() not in names:
        raise InputError(unknown("optimizer", run, [*labels, *map(str, range(1, len(labels) + 1))]))
    return names[str(run).lower()]


@dataclass(frozen=True)
class Scene:
    # Changes apply to the written table, because the experiment's defaults may not suit another problem.
    written: Toml
    folder: Path
    experiment: Experiment

    @classmethod
    def of(cls, given: Any, folder: Path) -> Self:
        """From an experiment's table, or an example's name."""
        if isinstance(given, str):
            if given.lower() not in examples():
                raise InputError(unknown("example", given, examples()))
            path = examples()[given.lower()]
            scene = cls.of(read_toml(path), path.parent)
            return cls(scene._with_full_path(), folder, scene.experiment)
        if not isinstance(given, dict):
            raise InputError("should be a table or the name of an example")
        experiment = from_data(given, folder)
        if not any(optimizer.enabled for optimizer in experiment.optimizers):
            raise InputError("optimizers: there is nothing to run; add or enable one")
        return cls(given, folder, experiment)

    def changed(self, change: Toml) -> Self:
        if not change:
            return self
        old, new = _lowered(self.written), _lowered(change)
        if new.keys() & _LENGTHS:
            old = {key: value for key, value in old.items() if key not in _LENGTHS}
        identity = {name for kind in PROBLEMS.values() for name in kind.identity}
        for key, value in new.items():
            if key == "optimizers" and isinstance(value, Mapping):
                with at(key):
                    new[key] = self._edited(list(old[key]), value)
            elif key in ("problem", "view"):
                new[key] = _merged(old.get(key, {}), value, identity if key == "problem" else set())
        return self.of(old | new, self.folder)

    def _edited(self, optimizers: list[Toml], edits: Mapping[str, Any]) -> list[Toml]:
        for run, edit in edits.items():
            place = place_of(run, self.experiment)
            optimizers[place] = _merged(optimizers[place], edit, {"kind"})
        return optimizers

    def _with_full_path(self) -> Toml:
        """What was written, with a data file named in full so that it is found from another folder."""
        file = self.experiment.problem.data_file
        return self.written | {"problem": self.written["problem"] | {"file": file}} if file else self.written


def _lowered(table: Mapping[str, Any]) -> Toml:
    lowered = lower_keys(table)
    if len(lowered) < len(table):
        raise InputError("a key is given twice, in different letter cases")
    return lowered


def _merged(old: Toml, new: Any, identity: set[str]) -> Any:
    """Another surface, data set or rule, as named by `identity`, keeps none of the old one's settings."""
    if not isinstance(new, Mapping):
        return new
    old, new = _lowered(old), _lowered(new)
    if any(new[key] != old.get(key) for key in new.keys() & identity):
        return new
    if isinstance(new.get("parameters"), dict):
        new["parameters"] = old.get("parameters", {}) | new["parameters"]
    return old | new
