"""A card for each run: why it went as it did, and a button for the fix that was tried."""

import math
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QMouseEvent, QShowEvent
from PySide6.QtWidgets import QFrame

from gdsim.formatting import counted, number
from gdsim.gui.display import Display, Displayed, Panel
from gdsim.gui.plotting.drawing import marker_icon
from gdsim.gui.widgets import (
    STRETCH,
    Readout,
    boxed,
    button,
    column,
    described,
    label,
    row,
    say,
    scrolling,
    set_lit,
)
from gdsim.simulation.race import Entrant
from gdsim.studies.diagnosis import CAUSES
from gdsim.workspace.signals import subscribe

_RACE = "Race the fix", "Add the fixed optimizer beside the original. Undo takes it back."
_APPLY = "Apply the fix", "Change the problem or the length, for every optimizer. Undo takes it back."


class FindingCard(QFrame, Displayed):
    """Only the selected run's card is open; the others are a line each."""

    entrant: Entrant

    def __init__(self, display: Display) -> None:
        super().__init__()
        self.attach(display)
        self.setObjectName("line")
        self._diagnoses = self.workspace.diagnoses
        self.marker, self.name, self.cause = label(), Readout("heading"), Readout("value")
        self.cause.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.evidence, self.remedy = label(role="value", wrap=True), label(role="value", wrap=True)
        self.figures = described(
            label(role="note", wrap=True),
            "Sharpness",
            "The largest eigenvalue of the Hessian at the last step.",
        )
        self.fix = button(*_RACE, lambda: self._diagnoses.use_fix(self.entrant), "primary")
        self._details = boxed(column(self.evidence, self.remedy, row((self.figures, 1), self.fix)))
        heading = row(self.marker, (self.name, 2), (self.cause, 3), spacing=4)
        self.setLayout(column(heading, self._details, margin=5))

    def show_run(self, entrant: Entrant) -> None:
        self.entrant, finding = entrant, self._diagnoses.finding(entrant)
        selected = entrant.place == self.playback.selected
        set_lit(self, selected)
        self.marker.setPixmap(marker_icon(self.theme, entrant.style).pixmap(14))
        self.name.setText(entrant.label)
        waiting = "" if self._diagnoses.error else "Trying fixes…"
        self.cause.setText(CAUSES[finding.cause] if finding else waiting)
        described(self, f"Diagnosis of {entrant.label}", finding.reason if finding else waiting)
        self._details.setVisible(bool(finding) and selected)
        if not finding:
            return
        say(self.evidence, finding.evidence)
        say(self.remedy, finding.remedy)
        racing = self._diagnoses.is_racing(entrant)
        sharpness = "" if math.isnan(finding.sharpness) else f" Sharpness {number(finding.sharpness, 3)}."
        in_race = " The fix is in the race." if racing else ""
        self.figures.setText(f"Verdict: {finding.status}.{sharpness}{in_race}")
        self.fix.setVisible(bool(finding.fix) and not racing)
        text, tip = _RACE if finding.fix and finding.fix.can_race else _APPLY
        described(self.fix, text, tip).setText(text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.editor.show(selected=self.entrant.place + 1)


class DiagnosisPanel(Panel):
    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self._diagnoses = self.workspace.diagnoses
        self.note, self.error = label(role="note", wrap=True), label(role="mistake", wrap=True)
        self.note.setContentsMargins(5, 0, 5, 0)
        self.cards: list[FindingCard] = []
        self._list = column(spacing=0)
        self._scroller = scrolling(boxed(column(self._list, STRETCH), "sheet"))
        self.setLayout(column(self.note, self.error, (self._scroller, 1), margin=6, spacing=4))
        subscribe(self._follow, self._diagnoses.changed, display.look_changed)

    def showEvent(self, event: QShowEvent) -> None:
        self._diagnoses.want(True)
        self._follow()

    def hideEvent(self, event: QHideEvent) -> None:
        self._diagnoses.want(False)

    def _follow(self) -> None:
        if not self.isVisible():
            return
        simulation = self.editor.simulation
        entrants, length = simulation.entrants, counted(simulation.steps, "step")
        about = f"After all {length}. Every fix here was tried."
        self.note.setText(about if entrants else "Tick an optimizer to have its run diagnosed.")
        say(self.error, self._diagnoses.error)
        while len(self.cards) < len(entrants):
            self.cards.append(FindingCard(self.display))
            self._list.addWidget(self.cards[-1])
        for index, card in enumerate(self.cards):
            card.setVisible(index < len(entrants))
        for card, entrant in zip(self.cards, entrants, strict=False):
            card.show_run(entrant)
        for card, entrant in zip(self.cards, entrants, strict=False):
            if entrant.place == self.playback.selected:
                # The cards have their new heights only after the layout has run.
                QTimer.singleShot(0, card, partial(self._scroller.ensureWidgetVisible, card, 0, 0))
