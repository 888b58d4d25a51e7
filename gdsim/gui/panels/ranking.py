"""The table of a fair race, and its controls."""

import math
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from gdsim.formatting import counted, number
from gdsim.gui.display import Display, Panel
from gdsim.gui.plotting.drawing import marker_icon
from gdsim.gui.widgets import STRETCH, Choice, button, column, control, label, row, tooltip
from gdsim.studies import Comparison
from gdsim.studies.comparison import ComparisonRow
from gdsim.workspace.signals import subscribe


def tuning(tuned: dict[str, float]) -> str:
    return ", ".join(f"{name} {number(value, 3)}" for name, value in tuned.items()) or "untuned"


def rank_text(found: Comparison, entry: ComparisonRow) -> str:
    is_tied = sum(other.rank == entry.rank for other in found.rows) > 1
    return f"{'=' if is_tied else ''}{entry.rank}."


def score_name(found: Comparison | None) -> str:
    return found.score_name.replace(" - ", " − ") if found else "loss"


def score_text(found: Comparison, score: float) -> str:
    if math.isinf(score):
        return "never" if found.counts_steps else "diverged"
    return f"{score:,.10g}" if found.counts_steps else number(score, found.digits)


class RankingPanel(Panel):
    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.table = control(QTreeWidget(), "Ranking", "The optimizers, best first. = marks a tie.")
        self.table.setObjectName("value")
        self.table.setRootIsDecorated(False)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.setFixedHeight(176)
        self.budget = label(role="note", wrap=True)
        self.seeds = Choice(
            "Seeds", "How many times each tuned optimizer runs.", lambda seeds: self.editor.show(seeds=seeds)
        )
        self.seeds.setMinimumContentsLength(8)
        again = button(
            "Run again",
            "Tune again, from the present settings.",
            partial(self.workspace.studies.run_again, "compare"),
        )
        self.apply = button(
            "Apply", "Give each optimizer its tuned settings. Undo takes that back.", self._apply, "primary"
        )
        # A splitter does not make room for wrapped text, so it is given its five lines.
        self.budget.setFixedHeight(72)
        self.budget.setAlignment(Qt.AlignmentFlag.AlignTop)
        actions = column(self.seeds, again, self.apply, STRETCH)
        self.setLayout(column(row((self.table, 1), actions), self.budget, margin=6))
        subscribe(self._follow, self.workspace.studies.changed, display.look_changed)
        self._follow()

    @property
    def _comparison(self) -> Comparison | None:
        return self.workspace.studies.results.get("compare")

    def _follow(self) -> None:
        found, experiment = self._comparison, self.frame.experiment
        if self.view.name != "compare":
            return
        counts = sorted({3, 5, 10, 20, self.view.seeds})
        self.seeds.offer([(counted(count, "seed"), count) for count in counts], self.view.seeds)
        self.apply.setEnabled(bool(found and found.rows))
        self.budget.setText(f"{found.ranking} {found.budget}".strip() if found else "")
        self.table.clear()
        classifies = "classes" in self.frame.problem.offers
        median, test = f"median {score_name(found)}", "test accuracy" if classifies else "test R²"
        self.table.setHeaderLabels(["Ranking", "tuned", median, "range", "loss", test, ""])
        rows = [each for each in found.rows if each.place < len(experiment.styles)] if found else []
        self.table.setColumnHidden(4, not (found and found.ranked_by == "separation"))
        self.table.setColumnHidden(5, all(math.isnan(each.test_accuracy) for each in rows))
        self.table.setColumnHidden(6, not any(each.note for each in rows))
        if not found:
            return
        for each in rows:
            band = " to ".join(score_text(found, end) for end in (each.score_low, each.score_high))
            cells = [
                f"{rank_text(found, each)} {experiment.labels[each.place]}",
                tuning(each.tuned),
                score_text(found, each.score),
                band if each.score_low < math.inf else "",
                number(each.loss, 3),
                f"{each.test_accuracy:.1%}" if classifies else number(each.test_accuracy, 3),
                each.note,
            ]
            item = QTreeWidgetItem(self.table, cells)
            item.setIcon(0, marker_icon(self.theme, experiment.styles[each.place]))
            item.setToolTip(6, tooltip(each.note))

    def _apply(self) -> None:
        if self._comparison:
            self.editor.attempt(self._comparison.applied_to)
