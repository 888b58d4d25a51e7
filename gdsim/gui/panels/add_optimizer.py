"""The grouped, searchable list of rules."""

from collections.abc import Callable
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QListWidget, QListWidgetItem, QWidget

from gdsim.gui.widgets import column, described, label
from gdsim.optimizers import Optimizer, kinds


class AddOptimizer(QFrame):
    def __init__(self, parent: QWidget, chosen: Callable[[type[Optimizer]], None]) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self._chosen = chosen
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self.search = described(QLineEdit(placeholderText="Search by name or idea"), "Search optimizers")
        self.list = described(
            QListWidget(), "Optimizers", "Click one to add it, with a rate that works here."
        )
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setMouseTracking(True)
        self.about = label(role="note", wrap=True)
        self.about.setFixedHeight(76)
        self.about.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setLayout(column(self.search, self.list, self.about, margin=8))
        self.search.textChanged.connect(self._filter)
        self.list.itemEntered.connect(self.list.setCurrentItem)
        self.list.currentItemChanged.connect(self._describe)
        self.list.itemClicked.connect(self._add)
        self._filter("")

    def pop_up_beside(self, anchor: QWidget) -> None:
        self.resize(330, 520)
        screen, corner = anchor.screen().availableGeometry(), anchor.mapToGlobal(anchor.rect().topRight())
        self.move(corner.x() + 6, max(screen.top(), min(corner.y() - 260, screen.bottom() - self.height())))
        self.show()
        self.search.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._add(self.list.currentItem())
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            # Not sendEvent: a key that the list ignores would come back here, without end.
            self.list.keyPressEvent(event)
            event.accept()
        else:
            super().keyPressEvent(event)

    def _filter(self, text: str) -> None:
        text = text.strip().lower()
        named = [rule for rule in kinds().values() if text in f"{rule.kind} {rule.title}".lower()]
        found = named or [rule for rule in kinds().values() if text in f"{rule.family} {rule.idea}".lower()]
        self.list.clear()
        self.about.setText("No rule matches.")
        for family, rules in groupby(found, lambda rule: rule.family):
            QListWidgetItem(family.upper(), self.list).setFlags(Qt.ItemFlag.NoItemFlags)
            for rule in rules:
                item = QListWidgetItem(f"   {rule.title or rule.kind}", self.list)
                item.setData(Qt.ItemDataRole.UserRole, rule.kind)
                if self.list.currentItem() is None or text == rule.kind:
                    self.list.setCurrentItem(item)

    def _rule(self, item: QListWidgetItem | None) -> type[Optimizer] | None:
        return kinds().get(item.data(Qt.ItemDataRole.UserRole)) if item else None

    def _describe(self, item: QListWidgetItem | None) -> None:
        if rule := self._rule(item):
            self.about.setText(f"{rule.idea}\n{rule.paper}")

    def _add(self, item: QListWidgetItem | None) -> None:
        if rule := self._rule(item):
            self.close()
            self._chosen(rule)
