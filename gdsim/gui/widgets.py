"""Short ways to make ordinary widgets, each with its tooltip and accessible name."""

import html
from collections.abc import Callable
from typing import Any, TypeVar, cast

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QStandardItemModel, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

W = TypeVar("W", bound=QWidget)
STRETCH = None


def plain(text: str) -> str:
    """For the places where Qt reads markup, so that users' text stays text."""
    return html.escape(text, quote=False)


def tooltip(text: str) -> str:
    return f"<qt>{plain(text)}</qt>"


def described(widget: W, name: str, tip: str = "") -> W:
    widget.setAccessibleName(name)
    widget.setToolTip(tooltip(tip or name))
    return widget


def control(widget: W, name: str, tip: str = "") -> W:
    """A widget that only Tab gives the focus to, so that after a click Space still plays."""
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return described(widget, name, tip)


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """`role` selects a style from the style sheet."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setObjectName(role)
    if wrap:
        # One long word must not widen the panel.
        widget.setMinimumWidth(40)
    return widget


def say(widget: QLabel, text: str) -> None:
    """Show a message, or hide the label if there is none."""
    widget.setText(text)
    widget.setVisible(bool(text))


def button(text: str, tip: str, pressed: Callable[[], object] | None = None, role: str = "") -> QPushButton:
    widget = control(QPushButton(text), text.rstrip("…"), tip)
    widget.setObjectName(role)
    widget.setAutoDefault(False)
    if pressed:
        widget.clicked.connect(lambda: pressed())
    return widget


def tool(text: str, name: str, tip: str, pressed: Callable[[], object] | None = None) -> QToolButton:
    widget = control(QToolButton(), name, tip)
    widget.setText(text)
    if pressed:
        widget.clicked.connect(lambda: pressed())
    return widget


def set_lit(widget: QWidget, lit: bool) -> None:
    if bool(widget.property("lit")) != lit:
        widget.setProperty("lit", lit)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def _filled(layout: QBoxLayout, items: tuple[Any, ...], margin: int, spacing: int) -> Any:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        item, stretch = item if isinstance(item, tuple) else (item, 0)
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)
    return layout


def row(*items: Any, margin: int = 0, spacing: int = 6) -> QHBoxLayout:
    """Items are widgets, layouts, STRETCH, or (item, stretch)."""
    return _filled(QHBoxLayout(), items, margin, spacing)


def column(*items: Any, margin: int = 0, spacing: int = 6) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing)


def boxed(layout: QLayout, role: str = "") -> QWidget:
    widget = QWidget()
    widget.setObjectName(role)
    widget.setLayout(layout)
    return widget


def splitter(orientation: Qt.Orientation, *parts: tuple[QWidget, int, int]) -> QSplitter:
    """Each part is a widget, its stretch factor, and its initial size."""
    widget = QSplitter(orientation, handleWidth=1, childrenCollapsible=False)
    for index, (part, stretch, _) in enumerate(parts):
        widget.addWidget(part)
        widget.setStretchFactor(index, stretch)
    widget.setSizes([size for *_, size in parts])
    return widget


def scrolling(widget: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(widget)
    return area


def empty(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


class Choice(QComboBox):
    """Entries are (text, value); one whose value is None is a heading."""

    def __init__(self, name: str, tip: str, chosen: Callable[[Any], object]) -> None:
        super().__init__(maxVisibleItems=32, minimumContentsLength=5)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        control(self, name, tip)
        self._entries: list[tuple[str, Any]] = []
        self.activated.connect(lambda index: chosen(self._entries[index][1]))

    @property
    def value(self) -> Any:
        return self._entries[self.currentIndex()][1]

    def offer(self, entries: list[tuple[str, Any]], current: Any) -> None:
        if entries != self._entries:
            self._entries = entries
            self.clear()
            for index, (text, value) in enumerate(entries):
                self.addItem(text)
                cast(QStandardItemModel, self.model()).item(index).setEnabled(value is not None)
            self.view().setMinimumWidth(min(400, self.view().sizeHintForColumn(0) + 24))
        values = [value for _, value in entries]
        self.setCurrentIndex(values.index(current) if current in values else -1)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past a control must not change it."""
        event.ignore()


class Readout(QLabel):
    """One line whose width does not depend on its text, so that a change never moves other widgets."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setObjectName(role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def minimumSizeHint(self) -> QSize:
        return QSize(10, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
            painter.drawText(self.rect(), self.alignment(), text)
