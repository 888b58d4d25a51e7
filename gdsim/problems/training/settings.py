"""Training as a kind of problem: its data file, changing its data, and building it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from gdsim.data.loading import load
from gdsim.data.settings import LAST, SOURCES, DataSettings
from gdsim.errors import InputError, Progress, no_progress
from gdsim.files import fingerprint
from gdsim.problems.base import Problem, register_problem
from gdsim.problems.training.model_settings import ModelSettings
from gdsim.problems.training.training import Training

_OF_THE_WEIGHTS = ("model", "hidden", "bias", "init", "degree", "dataset", "file", "table", "target", "task",
                   "columns", "categorical", "missing")  # fmt: skip


@register_problem
class TrainingSettings(ModelSettings):
    title, noun = "Training", "a training problem"
    offers = frozenset({"data"})
    cheap_loss = False
    implied_by = (*SOURCES, "model")
    identity = SOURCES
    measures = ("accuracy", "test_loss", "test_accuracy")

    def build(
        self, seed: int = 0, progress: Progress = no_progress, previous: Problem | None = None
    ) -> Training:
        """`seed` picks the first weights and the minibatches."""
        loaded = previous.offering("data") if previous else None
        return Training(self, load(self, progress, loaded and loaded.data), seed)

    @classmethod
    def example(cls) -> Self:
        return cls(dataset="moons")

    @property
    def plane(self) -> object:
        return self.dataset, self.file, self.table, self.columns, self.target, self.model

    @property
    def data_file(self) -> str:
        return self.file

    def with_data_file(self, file: str) -> Self:
        return self.model_copy(update={"file": file})

    @property
    def saved_fingerprint(self) -> str:
        return self.fingerprint

    def to_saved(self, folder: Path, loaded: Problem | None) -> dict[str, Any]:
        """The data file is named relative to the experiment, so that the two can move together.

        The target and the columns are written as they were used, so that no later guess can change them.
        """
        data = self.model_dump()
        if not (self.dataset or (self.columns and self.target not in ("", LAST))):
            # A table that cannot be read now must not stop the rest from being saved.
            with suppress(InputError):
                training = loaded.offering("data") if loaded else None
                data["target"], data["columns"] = load(self, no_progress, training and training.data).keys
        if self.file:
            data["fingerprint"] = loaded.fingerprint if loaded else fingerprint(self.file) or self.fingerprint
            if (table := Path(self.file).resolve()).drive == folder.drive:
                data["file"] = Path(os.path.relpath(table, folder)).as_posix()
        return data

    def check_measure(self, name: str, point: Sequence[float]) -> None:
        if name.startswith("test_") and not self.test_fraction:
            raise InputError(f"{name}: needs a test_fraction above 0")

    def replace(self, **changes: Any) -> Self:
        """A validated copy. A chosen `start` is dropped along with the weights it was chosen for."""
        if any(changes[name] != getattr(self, name) for name in changes.keys() & _OF_THE_WEIGHTS):
            changes = {"start": ()} | changes
        if "test_fraction" in changes and (self.file or self.table):
            changes = {"split_small": True} | changes
        return super().replace(**changes)

    def with_source(self, **source: Any) -> Self:
        """These settings on other data, without what belonged to the old data and with a model that fits."""
        # What an example weakens on purpose, such as raw features, must not follow onto other data.
        dropped = {*DataSettings.model_fields, "model", "start", "bias", "init", "reduction"}
        kept = {name: value for name, value in self if name not in dropped} | {"model": "auto"}
        if source.get("dataset") == "drawn" or source.get("points"):
            # Every new point would reshuffle the split under the mouse.
            kept["test_fraction"] = 0.0
        return self.parse(kept | source)
