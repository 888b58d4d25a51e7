"""A card for each optimizer: its checkbox and learning rate, and all its settings when it is opened."""

import math
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QWidget

from gdsim.formatting import exact, number
from gdsim.gui.display import Display, Displayed, Panel
from gdsim.gui.fields import Entry, Form, share_of
from gdsim.gui.panels.add_optimizer import AddOptimizer
from gdsim.gui.plotting.drawing import marker_icon
from gdsim.gui.widgets import (
    STRETCH,
    Readout,
    boxed,
    button,
    column,
    control,
    described,
    label,
    row,
    say,
    set_lit,
    tool,
    tooltip,
)
from gdsim.optimizers import Optimizer
from gdsim.settings import Control
from gdsim.simulation.curvature import Curvature
from gdsim.workspace import edits
from gdsim.workspace.signals import subscribe

_NAME = Control(
    "label", "Name", "What this run is called; empty for the rule's own name.", str, "", advanced=True
)


class Card(QFrame, Displayed):
    def __init__(self, display: Display, place: int, unfold: Callable[["Card"], None]) -> None:
        super().__init__()
        self.setObjectName("card")
        self.attach(display)
        self.place = place
        self.kind = type(self.optimizer)
        self.enabled = control(QCheckBox(), "Race")
        self.enabled.clicked.connect(lambda on: self.editor.set_optimizer(place, None, enabled=on))
        self.marker, self.name = QLabel(), Readout()
        self.rate = Entry("Learning rate", "The learning rate.", self._type_rate, 62)
        self.fold = tool("▸", "Settings", "Show or hide all its settings.", lambda: unfold(self))
        self.fold.setFixedWidth(22)
        self.form: Form | None = None
        self.body: QWidget | None = None
        self._shown: object = None
        self._layout = column(row(self.enabled, self.marker, (self.name, 1), self.rate, self.fold, spacing=4))
        self._layout.setContentsMargins(5, 1, 2, 1)
        self.setLayout(self._layout)

    @property
    def optimizer(self) -> Optimizer:
        return self.editor.experiment.optimizers[self.place]

    @property
    def is_open(self) -> bool:
        return bool(self.body and not self.body.isHidden())

    def follow(self, name: str, style: int) -> None:
        optimizer, theme = self.optimizer, self.theme
        set_lit(self, self.place == self.playback.selected)
        if self._shown == (optimizer, name, style, theme):
            return
        self._shown = optimizer, name, style, theme
        self.enabled.setChecked(optimizer.enabled)
        described(self.enabled, f"Race {name}", f"Put {name} in the race.")
        described(self.rate, f"{name} learning rate")
        self.fold.setAccessibleName(f"{name} settings")
        self.marker.setPixmap(marker_icon(theme, style).pixmap(16, 16))
        self.name.setText(name)
        self.name.setToolTip(tooltip(f"{name}. {optimizer.idea}"))
        self.rate.show_text(exact(optimizer.lr))
        if self.form:
            self.form.show_values(dict(optimizer))

    def set_open(self, wanted: bool) -> None:
        if wanted and not self.body:
            self._make_body()
        if self.body:
            self.body.setVisible(wanted)
        self.fold.setText("▾" if wanted else "▸")
        self.rate.setVisible(not wanted)
        self.annotate()

    def annotate(self) -> None:
        """Say where a branch begins, and mark where plain descent becomes unstable."""
        if not self.is_open or not self.form:
            return
        optimizer, frame, notes = self.optimizer, self.frame, []
        if optimizer.earlier:
            notes.append(f"A branch: these settings apply after step {optimizer.earlier[-1].until:,}.")
        problem, rate, mark = frame.problem.offering("formula"), self.form.fields["lr"], None
        if optimizer.plain_descent and problem:
            here = [s.w for s in frame.standings if s.entrant.place == self.place and not s.stopped]
            limit = Curvature.at(problem, here[0] if here else problem.start).stability_limit
            stable = f"Stable here below 2/λmax = {number(limit, 3)}."
            notes.append(stable if math.isfinite(limit) else "No upward curvature here.")
            if 0 <= (share := share_of(rate.setting, limit)) <= 1:
                mark = share, self.theme.danger
        if rate.slider:
            rate.slider.set_mark(mark)
        say(self._note, " ".join(notes))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.is_open:
            self.fold.click()

    def _make_body(self) -> None:
        self.form = Form(self.editor, [*self.kind.controls(), _NAME], self._set)
        self.form.show_values(dict(self.optimizer))
        self._note = label(role="note", wrap=True)
        idea = label(self.kind.idea, "note", wrap=True)
        idea.setToolTip(tooltip(self.kind.paper))
        branch_tip = "Go on from the step on show with other settings, keeping its memory and the old trail."
        this = self.workspace, self.place
        actions = row(
            button("Duplicate", "Race a copy with other settings.", partial(edits.duplicate, *this)),
            button("Branch", branch_tip, partial(edits.branch, *this)),
            STRETCH,
            button("Remove", "Take it off the list.", partial(edits.remove, *this)),
            spacing=4,
        )
        self.body = boxed(column(idea, self.form, self._note, actions, margin=3, spacing=3))
        self._layout.addWidget(self.body)

    def _set(self, name: str, value: Any) -> None:
        self.editor.set_optimizer(self.place, (self.place, name), **{name: value})

    def _type_rate(self, text: str) -> None:
        was_open = self.is_open
        self.set_open(True)
        assert self.form
        field = self.form.fields["lr"]
        field.typed(text)
        # Stay open only to explain a mistake.
        self.set_open(was_open or not field.mistake.isHidden())


class OptimizerPanel(Panel):
    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.cards: list[Card] = []
        self._list = column(spacing=1)
        self._selected = self.playback.selected
        self.add = button("+ Add optimizer", "Choose among all the rules.", self._offer)
        self.menu: AddOptimizer | None = None
        heading = row(label("Optimizers", "heading"), STRETCH, label("learning rate", "note"))
        heading.setContentsMargins(0, 0, 20, 0)
        self.setLayout(column(heading, self._list, self.add, spacing=4))
        subscribe(self._follow, self.editor.experiment_changed, display.look_changed)
        subscribe(self._annotate, self.playback.readout_changed)
        self._follow()

    def unfold(self, card: Card) -> None:
        """Open one card, or close it. One at a time keeps the whole list visible."""
        wanted = not card.is_open
        for each in self.cards:
            each.set_open(wanted and each is card)
        if wanted and card.optimizer.enabled and card.place != self.playback.selected:
            self._selected = card.place
            self.editor.show(selected=card.place + 1)

    def reveal(self, place: int | None, names: Collection[str]) -> None:
        """Open the card at this place, or none, and show these settings."""
        for card in self.cards:
            card.set_open(card.place == place)
            if card.is_open and card.form:
                card.form.reveal(names)

    def _follow(self) -> None:
        experiment = self.editor.experiment
        kept = 0
        for card, optimizer in zip(self.cards, experiment.optimizers, strict=False):
            if card.kind is not type(optimizer):
                break
            kept += 1
        any_open = any(card.is_open for card in self.cards)
        for card in self.cards[kept:]:
            card.blockSignals(True)
            card.rate.setModified(False)
            card.hide()
            card.deleteLater()
        self.cards[kept:] = [
            Card(self.display, place, self.unfold) for place in range(kept, len(experiment.optimizers))
        ]
        for card in self.cards[kept:]:
            self._list.addWidget(card)
        for card, name, style in zip(self.cards, experiment.labels, experiment.styles, strict=True):
            card.follow(name, style)
        if self._selected != (selected := self.playback.selected) or any_open != any(
            c.is_open for c in self.cards
        ):
            self._selected = selected
            for card in self.cards:
                card.set_open(any_open and card.place == selected)

    def _annotate(self) -> None:
        if self.frame.simulation is self.editor.simulation:
            for card in self.cards[: len(self.editor.experiment.optimizers)]:
                card.annotate()

    def _offer(self) -> None:
        self.menu = AddOptimizer(self, lambda kind: edits.add_kind(self.workspace, kind))
        self.menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.menu.pop_up_beside(self.add)
