"""Controls generated from the description of a setting."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, get_origin

from PySide6.QtCore import QEvent, QPointF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QCheckBox, QLineEdit, QSlider, QWidget

from gdsim.errors import InputError
from gdsim.formatting import exact
from gdsim.gui.plotting.drawing import pen
from gdsim.gui.widgets import STRETCH, Choice, column, control, described, label, row, say, tool
from gdsim.settings import Control
from gdsim.workspace.editor import Editor

NOTCHES = 1000
_HANDLE = 12


def read_number(text: str, kind: type = float) -> Any:
    try:
        value = float(text.replace("−", "-"))
    except ValueError:
        raise InputError(f"'{text:.30}' is not a number; write it like 0.004 or 4e-3") from None
    return int(value) if kind is int and value.is_integer() else value


class Entry(QLineEdit):
    """A line of text that is applied by Enter or by leaving it, and cancelled by Escape."""

    given_up = Signal()

    def __init__(self, name: str, tip: str, typed: Callable[[str], object], width: int = 0) -> None:
        super().__init__()
        described(self, name, tip)
        self._typed, self._shown = typed, ""
        self.setAcceptDrops(False)
        if width:
            self.setFixedWidth(width)
        self.editingFinished.connect(self.commit)

    def show_text(self, text: str) -> None:
        self._shown = text
        if not (self.hasFocus() and self.isModified()) and text != self.text():
            self.setText(text)
            self.setCursorPosition(0)

    def commit(self) -> None:
        if self.isModified():
            self.setModified(False)
            self._typed(self.text())

    def event(self, event: QEvent) -> bool:
        """The field handles Escape. The window handles Undo and Redo, unless there is typing to undo."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            keys = QKeySequence.StandardKey
            if event.key() == Qt.Key.Key_Escape:
                event.accept()
                return True
            if (event.matches(keys.Undo) or event.matches(keys.Redo)) and not self.isModified():
                return False
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.setText(self._shown)
            self.given_up.emit()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
            return
        # Give up the focus, so that the playback shortcuts work again.
        self.window().setFocus()
        self.commit()


def commit_typing() -> None:
    """A number that is typed but not yet entered is an edit too."""
    if isinstance(field := QApplication.focusWidget(), Entry):
        field.commit()


class Slider(QSlider):
    """Jumps to where it is clicked, and can carry a mark."""

    def __init__(self, name: str, tip: str, notches: int = NOTCHES) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMaximum(notches)
        self.setSingleStep(10)
        control(self, name, tip)
        self.setMinimumSize(40, 18)
        self._mark: tuple[float, str] | None = None

    def set_mark(self, mark: tuple[float, str] | None) -> None:
        """A position from 0 to 1, and a colour."""
        if mark != self._mark:
            self._mark = mark
            self.update()

    def show_value(self, value: int) -> None:
        if not self.isSliderDown():
            with QSignalBlocker(self):
                self.setValue(value)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(True)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            share = (event.position().x() - _HANDLE / 2) / max(1, self.width() - _HANDLE)
            self.setValue(round(min(max(share, 0), 1) * self.maximum()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._mark:
            x = _HANDLE / 2 + self._mark[0] * (self.width() - _HANDLE)
            with QPainter(self) as painter:
                painter.setPen(pen(self._mark[1], 2))
                painter.drawLine(QPointF(x, 0), QPointF(x, self.height()))


def share_of(setting: Control, value: float) -> float:
    low, high = setting.span
    if setting.log:
        return math.log(max(value, low) / low) / math.log(high / low)
    return (value - low) / (high - low)


def value_at(setting: Control, share: float) -> float:
    """Rounded to the precision of a slider."""
    low, high = setting.span
    if setting.log:
        # Where 0 means off, the left end is off.
        value = 0.0 if share == 0 == setting.default else float(f"{low * (high / low) ** share:.2g}")
    else:
        value = round(low + share * (high - low), 2 - math.floor(math.log10((high - low) / 1.01)))
    return round(value) if setting.type is int else min(max(value, 0.0 if setting.log else low), high)


class Field(QWidget):
    """One setting. `apply` may raise `InputError`, which is then explained here."""

    def __init__(self, editor: Editor, setting: Control, apply: Callable[[Any], object]) -> None:
        super().__init__()
        self.setting, self._apply, self._editor = setting, apply, editor
        self.mistake = label(role="mistake", wrap=True)
        self.slider: Slider | None = None
        title, tip = setting.title, setting.help
        caption = described(label(title, "value", wrap=True), f"{title} label", tip)
        caption.setFixedWidth(88)
        self.input: QCheckBox | Choice | Entry
        if setting.type is bool:
            self.input = control(QCheckBox(), title, tip)
            self.input.clicked.connect(self._set)
        elif setting.choices:
            self.input = Choice(title, tip, self._set)
        else:
            self.input = Entry(title, tip, self.typed, 62 if setting.span else 0)
            self.input.given_up.connect(self.mistake.hide)
            if setting.span:
                self.slider = Slider(f"{title} slider", tip)
                self.slider.valueChanged.connect(lambda notch: self._set(value_at(setting, notch / NOTCHES)))
                self.slider.sliderReleased.connect(lambda: editor.history.end_gesture())
        parts = ((self.slider, 1), self.input) if self.slider else ((self.input, 1),)
        self.setLayout(column(row(caption, *parts), self.mistake, spacing=1))
        self.mistake.hide()

    def show_value(self, value: Any) -> None:
        say(self.mistake, "")
        if isinstance(self.input, QCheckBox):
            self.input.setChecked(value)
        elif isinstance(self.input, Choice):
            self.input.offer([(choice, choice) for choice in self.setting.choices], value)
        else:
            self.input.show_text(exact(value))
        if self.slider:
            self.slider.show_value(round(NOTCHES * min(max(share_of(self.setting, value), 0), 1)))

    def typed(self, text: str) -> None:
        kind = self.setting.type
        try:
            if get_origin(kind) is tuple:
                self._set(tuple(read_number(part, int) for part in text.replace(",", " ").split()))
            else:
                self._set(text if kind is str else read_number(text, kind))
        except InputError as error:
            say(self.mistake, str(error))

    def _set(self, value: Any) -> None:
        say(self.mistake, "")
        try:
            self._apply(value)
        except InputError as error:
            say(self.mistake, str(error).removeprefix(f"{self.setting.name}: "))
        if not (self.slider and self.slider.isSliderDown()):
            self._editor.history.end_gesture()


class Form(QWidget):
    """A field for each setting, with the advanced ones hidden and created only when first shown."""

    def __init__(
        self, editor: Editor, settings: Sequence[Control], apply: Callable[[str, Any], object]
    ) -> None:
        super().__init__()
        self.settings, self._editor, self._apply = list(settings), editor, apply
        self.fields: dict[str, Field] = {}
        self._values: Mapping[str, Any] = {}
        self.more = tool("", "More settings", "Show or hide the less common settings.", self._lay_out)
        self.more.setObjectName("note")
        self.more.setCheckable(True)
        self._basic, self._advanced = column(spacing=3), column(spacing=3)
        self.setLayout(column(self._basic, row(self.more, STRETCH), self._advanced, spacing=2))
        self.more.setVisible(any(setting.advanced for setting in settings))

    def show_values(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._lay_out()

    def reveal(self, names: Collection[str]) -> None:
        """Show the advanced settings, if any of `names` is one of them."""
        if any(setting.advanced and setting.name in names for setting in self.settings):
            self.more.setChecked(True)
            self._lay_out()

    def _lay_out(self) -> None:
        self.more.setText("▾ Fewer settings" if self.more.isChecked() else "▸ More settings")
        for setting in self.settings:
            name, folded = setting.name, setting.advanced and not self.more.isChecked()
            if name not in self.fields:
                if folded:
                    continue
                self.fields[name] = Field(self._editor, setting, partial(self._apply, name))
                (self._advanced if setting.advanced else self._basic).addWidget(self.fields[name])
            applies = name in self._values and setting.applies_to(self._values)
            self.fields[name].setVisible(applies and not folded)
            if applies:
                self.fields[name].show_value(self._values[name])
