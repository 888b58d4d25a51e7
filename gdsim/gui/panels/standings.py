"""Each run's loss and verdict, best first."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from gdsim.formatting import number
from gdsim.gui.display import Display, Panel
from gdsim.gui.plotting.drawing import marker_icon
from gdsim.gui.widgets import column, control, label, tooltip
from gdsim.simulation import Run, Standing
from gdsim.simulation.statuses import Verdict
from gdsim.simulation.verdicts import judge
from gdsim.tasks.jobs import Job
from gdsim.tasks.scheduler import PendingResult
from gdsim.workspace.signals import subscribe

NAME, LOSS, SCORE, VERDICT = range(4)
ROWS_IN_SIGHT = 9
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


_WORDS = {"error": "failed", "noise": "noise floor"}


def _rank(standing: Standing) -> tuple[bool, float]:
    return standing.stopped, math.inf if math.isnan(standing.loss) else standing.loss


class Standings(Panel):
    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.setObjectName("standings")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.table = control(QTreeWidget(), "Standings", "Click a run to see inside it.")
        self.table.setObjectName("value")
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setColumnCount(4)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        for index, width in ((LOSS, 82), (SCORE, 58), (VERDICT, 84)):
            self.table.setColumnWidth(index, width)
            self.table.headerItem().setTextAlignment(index, _RIGHT)
        self.table.currentItemChanged.connect(self._select)
        self.reason = label(role="note", wrap=True)
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.reason.setMinimumHeight(42)
        self.setLayout(column(self.table, self.reason, margin=6, spacing=2))
        self._rows: list[tuple[QTreeWidgetItem, object]] = []
        # Verdicts take longer than a frame, so they follow the numbers a little later.
        self._verdicts = PendingResult[dict[Run, Verdict]](self.workspace.scheduler, self._received)
        self._judged: object = None
        self._shown: dict[Run, Verdict] | None = None
        subscribe(self._follow, display.changed)
        self._follow()

    def _follow(self) -> None:
        frame, table = self.frame, self.table
        training = frame.problem.offering("data")
        tested = bool(training and len(training.data.test_targets))
        score = "R²" if training and not training.data.classes else "test" if tested else "train"
        table.setHeaderLabels(["Standings", "loss" if frame.exact else "≈ loss", score, "verdict"])
        table.setColumnHidden(SCORE, not training)
        self._request_verdicts()
        table.blockSignals(True)
        resized = len(self._rows) != len(frame.standings)
        while len(self._rows) > len(frame.standings):
            table.takeTopLevelItem(len(self._rows) - 1)
            self._rows.pop()
        while len(self._rows) < len(frame.standings):
            self._rows.append((QTreeWidgetItem(table), None))
            for index in (LOSS, SCORE, VERDICT):
                self._rows[-1][0].setTextAlignment(index, _RIGHT)
        for index, standing in enumerate(sorted(frame.standings, key=_rank)):
            self._fill(index, standing, tested, "classes" not in frame.problem.offers)
        table.blockSignals(False)
        if resized:
            self._fit()
        selected = frame.selected
        verdict = selected and self._verdict(selected)
        self.reason.setText(f"{selected.entrant.label}: {verdict.reason}" if selected and verdict else "")

    def _request_verdicts(self) -> None:
        if self._judged != (self.frame.simulation, self.frame.step):
            self._verdicts.request(object(), lambda: self.playback.in_spare_time(self._judge()))

    def _received(self) -> None:
        """Most frames bring the same verdicts, and painting the table again is not free."""
        is_new, self._shown = self._verdicts.value != self._shown, self._verdicts.value
        self._follow() if is_new else self._request_verdicts()

    def _judge(self) -> Job[dict[Run, Verdict]]:
        frame, verdicts = self.frame, {}
        self._judged = frame.simulation, frame.step
        for standing in frame.standings:
            verdicts[standing.entrant.run] = yield from judge(standing.entrant.run, standing.step)
        return verdicts

    def _verdict(self, standing: Standing) -> Verdict | None:
        return (
            standing.verdict if standing.stopped else (self._verdicts.value or {}).get(standing.entrant.run)
        )

    def showEvent(self, event: QShowEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """Take only the room that the rows need, and leave the rest to the inspector or the lesson."""
        rows = min(len(self._rows), ROWS_IN_SIGHT) * self.table.sizeHintForRow(0)
        self.table.setFixedHeight(self.table.header().sizeHint().height() + rows + 2)
        policy = Qt.ScrollBarPolicy
        all_fit = len(self._rows) <= ROWS_IN_SIGHT
        self.table.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOff if all_fit else policy.ScrollBarAsNeeded
        )

    def _fill(self, index: int, standing: Standing, tested: bool, regression: bool) -> None:
        (item, shown), theme, entrant = self._rows[index], self.theme, standing.entrant
        if shown != (look := (entrant[:3], theme)):
            self._rows[index] = item, look
            item.setText(NAME, entrant.label)
            item.setIcon(NAME, marker_icon(theme, entrant.style))
            item.setData(NAME, Qt.ItemDataRole.UserRole, entrant.place)
        item.setText(
            LOSS, number(standing.loss, 6 if 1e-2 <= abs(standing.loss) < 1e6 and not standing.metrics else 4)
        )
        if standing.metrics:
            score = standing.metrics.test_accuracy if tested else standing.metrics.accuracy
            item.setText(
                SCORE, "" if math.isnan(score) else number(score, 3) if regression else f"{score:.1%}"
            )
        verdict = self._verdict(standing)
        word = "…" if not verdict else _WORDS.get(verdict.cause) or verdict.status
        item.setText(VERDICT, "ready" if standing.step == 0 and word in ("descending", "…") else word)
        colours = dict.fromkeys(("diverged", "diverging", "failed"), theme.danger) | {"converged": theme.good}
        item.setForeground(
            VERDICT, QColor(colours.get(word, theme.muted if word in ("descending", "…") else theme.warning))
        )
        item.setToolTip(VERDICT, tooltip(verdict.reason if verdict else "Being worked out."))
        item.setToolTip(LOSS, repr(standing.loss))
        if standing is self.frame.selected:
            self.table.selectionModel().blockSignals(True)
            self.table.setCurrentItem(item)
            self.table.selectionModel().blockSignals(False)
            self.table.viewport().update()

    def _select(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self.editor.show(selected=item.data(NAME, Qt.ItemDataRole.UserRole) + 1)
