"""Choosing the data, and seeing what was made of it."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal

from gdsim.data.datasets import DATASETS
from gdsim.data.tables.roles import FILE_CHANGED
from gdsim.formatting import counted
from gdsim.gui.display import Display, Panel
from gdsim.gui.widgets import Choice, button, column, label, row, say
from gdsim.problems.training import Training
from gdsim.workspace import edits


class TrainingPanel(Panel):
    # The user wants to choose a file, or to see how the present one was read.
    open_table, review_table = Signal(), Signal()

    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.choice = Choice("Data set", "Built-in data, or points that you draw.", self._choose)
        tip = (
            "Train on a CSV, text, Excel, ARFF or libsvm file. You can also drop one here, or paste a table."
        )
        self.review = button(
            "Columns…", "See how the table was read; change its target or columns.", self.review_table.emit
        )
        self.summary = label(role="note", wrap=True)
        self.report = label(role="note", wrap=True)
        top = row((self.choice, 1), button("Your file…", tip, self.open_table.emit))
        self.setLayout(column(top, self.summary, self.report, self.review, spacing=4))

    def follow(self, training: Training) -> None:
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
        classes = f", {len(data.classes)} classes" if data.classes else ""
        sizes = f"{data.rows:,} rows, {counted(data.features, 'feature')}{classes}"
        say(self.summary, f"{about} {sizes}; {training.start.size:,} weights.")
        # The banner speaks of a changed file, and stops once the experiment is saved again.
        report = [line for line in data.report if line != FILE_CHANGED]
        more = [f"…and {len(report) - 4} more; see Columns."] if report[4:] else []
        say(self.report, "\n".join([*report[:4], *more]))
        self.review.setVisible(not settings.dataset)

    def _choose(self, name: str) -> None:
        if name and (training := self.editor.simulation.problem.offering("data")):
            edits.switch_problem(self.workspace, training.settings.with_source(dataset=name))
