"""Choosing the data, and seeing what was made of it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from gdsim.data.datasets import DATASETS
from gdsim.gui import edits
from gdsim.gui.player import Player
from gdsim.gui.widgets import Choice, button, column, label, row, say
from gdsim.problems.training import Training


class TrainingPanel(QWidget):
    def __init__(
        self, player: Player, open_table: Callable[[], None], review_table: Callable[[], None]
    ) -> None:
        super().__init__()
        self._player = player
        self.choice = Choice("Data set", "Built-in data, or points that you draw.", self._choose)
        tip = "Train on a CSV, TSV, text or Excel file. You can also drop one here, or paste a table."
        self.review = button(
            "Columns…", "See how the table was read; change its target or columns.", review_table
        )
        self.summary = label(role="note", wrap=True)
        self.report = label(role="note", wrap=True)
        top = row((self.choice, 1), button("Your file…", tip, open_table))
        self.setLayout(column(top, self.summary, self.report, self.review, spacing=4))

    def follow(self) -> None:
        training = self._player.simulation.problem
        assert isinstance(training, Training)
        settings, data = training.settings, training.data
        entries: list[tuple[str, Any]] = []
        if not settings.dataset:
            entries.append((Path(settings.file).name or "Pasted table", ""))
        for task in ("classification", "regression"):
            entries.append((task.upper(), None))
            entries += [(each.title, name) for name, each in DATASETS.items() if each.task == task]
        self.choice.offer(entries, settings.dataset)
        about = (
            DATASETS[settings.dataset].description if settings.dataset else f"Predicts {data.target_name}."
        )
        classes = f", {len(data.classes)} classes" * bool(data.classes)
        sizes = f"{data.rows:,} rows, {data.features:,} feature{'s' * (data.features != 1)}{classes}"
        say(self.summary, f"{about} {sizes}; {training.start.size:,} weights.")
        more = [f"…and {len(data.report) - 4} more; see Columns."] * (len(data.report) > 4)
        say(self.report, "\n".join([*data.report[:4], *more]))
        self.review.setVisible(not settings.dataset)

    def _choose(self, name: str) -> None:
        training = self._player.simulation.problem
        if name and isinstance(training, Training):
            edits.switch_problem(self._player, training.settings.with_source(dataset=name))
