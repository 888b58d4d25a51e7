"""The controls that go with the sweep and with the fair race."""

import math
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from gdsim.errors import InputError
from gdsim.formatting import number
from gdsim.gui import edits
from gdsim.gui.fields import Entry
from gdsim.gui.player import Player
from gdsim.gui.plotting.drawing import marker_icon
from gdsim.gui.studies import Studies
from gdsim.gui.views.compare import ComparisonPlot, tuning
from gdsim.gui.views.sweep import varied
from gdsim.gui.widgets import STRETCH, Choice, button, column, control, label, row, say, tooltip
from gdsim.problems.training import Training
from gdsim.studies import parse_vary


class SweepBar(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        sides = ("Across", "Up")
        self.names = [
            Choice(side, "The setting to vary.", partial(self._choose, at)) for at, side in enumerate(sides)
        ]
        self.ranges = [Entry(f"{side}: range", "from:to:count", self._type) for side in sides]
        self.measure = Choice("Measure", "What the map shows.", lambda measure: player.show(measure=measure))
        self.mistake = label(role="mistake", wrap=True)
        self.mistake.hide()
        parts = (self.names[0], 5), (self.ranges[0], 5), label("×"), (self.names[1], 5), (self.ranges[1], 5)
        self.setLayout(column(row(*parts, (self.measure, 4)), self.mistake, margin=4))
        for signal in (player.readout_changed, player.view_changed):
            signal.connect(self._follow)

    def _follow(self) -> None:
        selected = self._player.frame.selected
        if self._player.view.name != "sweep" or not selected:
            return
        optimizer, axes = selected.entrant.run.optimizer, varied(self._player)
        offered = [
            (c.title, c.name)
            for c in optimizer.controls()
            if c.type is float and c.span and c.applies_to(optimizer)
        ]
        self.names[0].offer(offered, axes[0].name)
        others = [("nothing", ""), *(entry for entry in offered if entry[1] != axes[0].name)]
        self.names[1].offer(others, axes[1].name if len(axes) > 1 else "")
        self.ranges[1].setEnabled(len(axes) > 1)
        for entry, text in zip(self.ranges, [*map(str, axes), ""], strict=False):
            entry.show_text(text.partition("=")[2])
        self.measure.offer([("final loss", "loss"), ("steps", "steps")], self._player.view.measure)

    def _choose(self, at: int, name: str) -> None:
        if not (selected := self._player.frame.selected):
            return
        axes = varied(self._player)
        spans = {each.name: each.span for each in selected.entrant.run.optimizer.controls()}
        texts = [str(axis) for index, axis in enumerate(axes) if index != at and axis.name != name]
        if name:
            texts.insert(at, f"{name}={spans[name][0]:g}:{spans[name][1]:g}:{len(axes[0].values)}")
        self._vary(texts)

    def _type(self, _: str) -> None:
        self._vary(
            [
                f"{axis.name}={entry.text()}"
                for axis, entry in zip(varied(self._player), self.ranges, strict=False)
            ]
        )

    def _vary(self, texts: list[str]) -> None:
        try:
            if selected := self._player.frame.selected:
                self._player.show(
                    vary=[str(parse_vary(text, selected.entrant.run.optimizer)) for text in texts]
                )
            say(self.mistake, "")
        except InputError as error:
            say(self.mistake, str(error))


class RankingPanel(QWidget):
    def __init__(self, player: Player, studies: Studies, plot: ComparisonPlot) -> None:
        super().__init__()
        self._player, self._studies, self._plot = player, studies, plot
        self.table = control(QTreeWidget(), "Ranking", "The optimizers, best first.")
        self.table.setObjectName("value")
        self.table.setRootIsDecorated(False)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.setFixedHeight(176)
        self.budget = label(role="note", wrap=True)
        self.seeds = Choice("Seeds", "How many times each tuned optimizer runs.", self._set_seeds)
        self.seeds.setMinimumContentsLength(8)
        self.seeds.offer([(f"{count} seeds", count) for count in (3, 5, 10, 20)], plot.seeds)
        again = button("Run again", "Tune again, from the present settings.", self._again)
        self.apply = button(
            "Apply", "Give each optimizer its tuned settings. Undo takes that back.", self._apply, "primary"
        )
        # A splitter does not make room for wrapped text, so it is given its four lines.
        self.budget.setFixedHeight(56)
        self.budget.setAlignment(Qt.AlignmentFlag.AlignTop)
        actions = column(self.seeds, again, self.apply, STRETCH)
        self.setLayout(column(row((self.table, 1), actions), self.budget, margin=6))
        studies.changed.connect(self._follow)
        player.view_changed.connect(self._follow)

    def _follow(self) -> None:
        found, experiment = self._plot.comparison, self._player.frame.experiment
        if self._player.view.name != "compare":
            return
        self.apply.setEnabled(bool(found))
        self.budget.setText(getattr(self._studies.results.get("compare"), "budget", ""))
        self.table.clear()
        problem = self._player.frame.problem
        classifies = isinstance(problem, Training) and bool(problem.data.classes)
        score = "test accuracy" if classifies else "test R²"
        self.table.setHeaderLabels(["Ranking", "tuned", "median loss", "least to greatest", score, ""])
        rows = [each for each in found.rows if each.place < len(experiment.styles)] if found else []
        self.table.setColumnHidden(4, all(math.isnan(each.test_accuracy) for each in rows))
        for rank, each in enumerate(rows, 1):
            band = f"{number(each.low, 3)} to {number(each.high, 3)}"
            cells = [
                f"{rank}. {each.label}",
                tuning(each),
                number(each.loss),
                band,
                f"{each.test_accuracy:.1%}" if classifies else number(each.test_accuracy, 3),
                each.note,
            ]
            item = QTreeWidgetItem(self.table, cells)
            item.setIcon(0, marker_icon(self._player.theme, experiment.styles[each.place]))
            item.setToolTip(5, tooltip(each.note))

    def _set_seeds(self, seeds: int) -> None:
        self._plot.seeds = seeds
        self._plot.refresh()

    def _again(self) -> None:
        self._studies.asked.pop("compare", None)
        self._studies.results.pop("compare", None)
        self._plot.refresh()

    def _apply(self) -> None:
        if found := self._plot.comparison:
            edits.attempt(self._player, found.applied_to)
