"""The selected rule, line by line, with the numbers that it really computed at this step."""

from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QFrame, QSpinBox

from gdsim.formatting import exact, number
from gdsim.gui.display import Display, Panel
from gdsim.gui.names import letter
from gdsim.gui.typeset import Maths
from gdsim.gui.widgets import (
    STRETCH,
    Readout,
    boxed,
    button,
    column,
    described,
    empty,
    label,
    row,
    scrolling,
    set_lit,
    tooltip,
)
from gdsim.optimizers import Line
from gdsim.simulation import Frame
from gdsim.workspace.signals import subscribe

_BEFORE = Line("before", "w_{t-1}", "Where it stands before the step.")
_DIGITS = 6
_LONGEST_NAME = 6


def values_of(frame: Frame, line: Line) -> Any:
    """The line's numbers, or None before the first step."""
    moment = frame.moment
    if moment is None or line is _BEFORE:
        return moment and moment.before.w
    return (moment.after.w if line.term == "w" else moment.terms.get(line.term)) if moment.terms else None


class LineRow(QFrame):
    def __init__(self, display: Display, index: int) -> None:
        super().__init__()
        self.setObjectName("line")
        self._playback, self._index = display.workspace.playback, index
        scale = display.theme.scale
        self.maths = Maths(display, round(15 * scale), round(20 * scale))
        self.sentence = label(role="note", wrap=True)
        self.values = label(role="value")
        self.values.setFixedHeight(round(32 * scale**0.8))
        self.values.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.values.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.values.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        layout = row((column(self.maths, self.sentence, spacing=0), 1), self.values, spacing=2)
        layout.setContentsMargins(5, 2, 5, 2)
        self.setLayout(layout)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._index >= 0:
            self._playback.walk(True, self._index)


class WeightBox(QSpinBox):
    """Hands the keys back to the transport after a click on its arrows, and after Enter."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.window().setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape):
            self.window().setFocus()


class Inspector(Panel):
    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.title = Readout("heading")
        tip = "Go through the step a line at a time with Right and Left; each lights up on the plot (W)."
        self.walk = button("Walk through", tip, lambda: self.playback.walk(self.playback.line is None))
        self.walk.setCheckable(True)
        self.copy = button("Copy", "Copy these numbers, with all their digits.", self._copy)
        self.settings = label(role="note", wrap=True)
        self.weight = described(WeightBox(minimum=1, prefix="weight "), "Weight", "Which weight to follow.")
        self.weight.setKeyboardTracking(False)
        self.weight.valueChanged.connect(lambda weight: self.editor.show(coordinate=weight))
        self.weight_name = Readout("note")
        self._chooser = boxed(row(self.weight, (self.weight_name, 1)))
        self.rows: list[LineRow] = []
        self._scale = 1.0
        self._list = column(spacing=0)
        self._scroller = scrolling(boxed(column(self._list, STRETCH), "sheet"))
        top = column(
            row((self.title, 1), self.walk, self.copy, spacing=4), self.settings, self._chooser, spacing=3
        )
        top.setContentsMargins(5, 0, 0, 0)
        self.setLayout(column(top, (self._scroller, 1), margin=6, spacing=2))
        subscribe(self._follow, display.changed)

    def showEvent(self, event: Any) -> None:
        self._follow()

    def _follow(self) -> None:
        if not self.isVisible():
            return
        frame = self.frame
        selected, problem = frame.selected, frame.problem
        lines = (_BEFORE, *self.playback.lines) if selected else ()
        self.walk.setChecked(self.playback.line is not None)
        self.walk.setEnabled(bool(selected))
        self.copy.setEnabled(bool(selected))
        self.title.setText(f"Step {selected.step:,}: {selected.entrant.label}" if selected else "Inspector")
        self.settings.setText(self._settings() if selected else "Tick an optimizer to see its rule here.")
        size = problem.start.size
        self._chooser.setVisible(size > 2)
        # Until one is chosen, the last: a bias, which is never idle.
        weight = min(self.view.coordinate or size, size)
        if size > 2:
            self.weight.blockSignals(True)
            self.weight.setMaximum(size)
            self.weight.setValue(weight)
            self.weight.blockSignals(False)
            self.weight_name.setText(f"{problem.names[weight - 1]}, and the norm of all {size:,}")
        if self._scale != self.theme.scale:
            self._resize_type(self.theme.scale)
        while len(self.rows) < len(lines):
            self.rows.append(LineRow(self.display, len(self.rows) - 1))
            self._list.addWidget(self.rows[-1])
        width = round((94 + 7 * max(2, *map(len, _marks(problem.names)))) * self._scale**0.8)
        for index, each in enumerate(self.rows):
            each.values.setFixedWidth(width)
            each.setVisible(index < len(lines))
        for index, (each, line) in enumerate(zip(self.rows, lines, strict=False), -1):
            each.maths.show_latex(line.latex)
            each.sentence.setText(line.sentence)
            # A walk-through keeps what is still to come for the student to work out.
            values = (
                None
                if self.playback.line is not None and index > self.playback.line
                else values_of(frame, line)
            )
            each.values.setText(_written(values, weight - 1, problem.names))
            each.values.setToolTip(tooltip(" and ".join(problem.names)) if size <= 2 else "")
            set_lit(each, index == self.playback.line)
            if index == self.playback.line:
                self._scroller.ensureWidgetVisible(each, 0, 8)

    def _resize_type(self, scale: float) -> None:
        self._scale = scale
        sizes = {"note": 11, "value": 12, "heading": 13}
        self.setStyleSheet(
            "".join(f"#{role} {{ font-size: {round(size * scale**0.8)}px; }}" for role, size in sizes.items())
        )
        for each in self.rows:
            each.maths.abandon()
        self.rows.clear()
        empty(self._list)

    def _settings(self) -> str:
        """The constants in the formulas, by the letters that they have there."""
        selected = self.frame.selected
        assert selected
        optimizer = selected.entrant.run.optimizer.at_step(max(1, selected.step))
        written = " ".join(line.latex for line in self.playback.lines)
        used = [
            c
            for c in optimizer.controls()
            if c.applies_to(dict(optimizer)) and c.symbol and c.symbol in written
        ]
        self.settings.setToolTip(tooltip("; ".join(f"{letter(c.symbol)}: {c.title.lower()}" for c in used)))
        notes = [f"{letter(each.symbol)} = {exact(getattr(optimizer, each.name))}" for each in used]
        notes.append(self.frame.problem.gradient_note)
        return "    ".join(note.replace(" ", "\N{NO-BREAK SPACE}") for note in notes if note)

    def _copy(self) -> None:
        frame = self.frame
        names = frame.problem.names
        table = [("term", *names)]
        for line in (_BEFORE, *self.playback.lines):
            if (values := values_of(frame, line)) is not None:
                table.append((line.term, *map(repr, np.ravel(values).astype(float).tolist())))
        QApplication.clipboard().setText("\n".join("\t".join(cells) for cells in table))


def _written(values: Any, weight: int, names: Any) -> str:
    if values is None:
        return "·"
    values = np.ravel(values).astype(float)
    if values.size > 2:
        with np.errstate(all="ignore"):
            return f"{number(values[weight], _DIGITS)}\nnorm {number(float(np.linalg.norm(values)))}"
    if values.size < len(names):
        return number(values[0], _DIGITS)
    return "\n".join(f"{number(x, _DIGITS)}  {mark}" for x, mark in zip(values, _marks(names), strict=False))


def _marks(names: Any) -> Any:
    """Long names do not fit beside the numbers, and are in the tooltip."""
    return names if len(names) <= 2 and max(map(len, names)) <= _LONGEST_NAME else ("w₁", "w₂")
