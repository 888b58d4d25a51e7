"""Choosing or typing a surface, and its start, sliders and noise."""

from itertools import groupby
from typing import Any

from PySide6.QtGui import QInputMethodEvent, QTextCharFormat
from PySide6.QtWidgets import QApplication

from gdsim.errors import InputError
from gdsim.formatting import exact
from gdsim.gui.display import Display, Panel
from gdsim.gui.fields import Entry, Form, read_number
from gdsim.gui.typeset import Maths
from gdsim.gui.widgets import Choice, column, described, empty, label, row, say
from gdsim.problems.surface import SurfaceSettings, catalogue
from gdsim.problems.surface.formula import FormulaError
from gdsim.workspace import edits


class SurfacePanel(Panel):
    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.choice = Choice(
            "Surface", "A built-in surface, with a start and rates that show it.", self._choose
        )
        self.maths = described(Maths(display, 15, 26), "Typeset formula")
        self.teaches = label(role="note", wrap=True)
        tip = (
            "Type or paste a formula in one or two variables, such as (1 - x)^2 + 100 (y - x^2)^2. "
            "Other letters become sliders. A heading such as L(w, b) = chooses the variables."
        )
        self.formula = Entry("Formula", tip, self._type_formula)
        self.formula.textEdited.connect(self._type_formula)
        self.formula.editingFinished.connect(self._finish_formula)
        self.start = [Entry("Start", "", self._type_start) for _ in range(2)]
        self._start_caption = label(role="value")
        self.warning = label(role="note", wrap=True)
        self.mistake = label(role="mistake", wrap=True)
        self.mistake.hide()
        for entry in (self.formula, *self.start):
            entry.given_up.connect(self._clear_mistake)
        self._plane: tuple[tuple[float, ...], tuple[float, ...]] | None = None
        self._settings = SurfaceSettings()
        self._sliders: Form | None = None
        self._slider_slot = column()
        captions = label("f =", "value"), self._start_caption
        for caption, width in zip(captions, (20, 88), strict=True):
            caption.setFixedWidth(width)
        formula, start = row(captions[0], self.formula), row(captions[1], *self.start)
        self.setLayout(
            column(
                self.choice,
                self.teaches,
                self.maths,
                formula,
                self.mistake,
                self.warning,
                self._slider_slot,
                start,
                spacing=4,
            )
        )

    def follow(self, surface: Any) -> None:
        settings = self._settings = surface.settings
        entries: list[tuple[str, Any]] = [] if settings.name else [("Your formula", "")]
        for group, members in groupby(catalogue().items(), lambda item: item[1].group):
            entries += [(group.upper(), None), *((entry.title, name) for name, entry in members)]
        self.choice.offer(entries, settings.name)
        say(self.teaches, settings.entry.teaches if settings.entry else "")
        self._clear_mistake()
        self.formula.show_text(settings.text)
        self.maths.show_latex(surface.formula.latex)
        self.start[1].setVisible(len(settings.start) == 2)
        self._show_warning()
        listed = ", ".join(surface.names)
        self._start_caption.setText(f"Start {listed}" if len(listed) <= 6 else "Start")
        for entry, name, value in zip(self.start, surface.names, settings.start, strict=False):
            described(entry, f"Start {name}", f"The {name} of the start. You can also click the plot.")
            entry.show_text(exact(value))
        controls = settings.parameter_controls()
        names = [(each.name, each.title) for each in controls]
        if not self._sliders or names != [(each.name, each.title) for each in self._sliders.settings]:
            empty(self._slider_slot)
            self._sliders = Form(self.editor, controls, self._set_parameter)
            self._slider_slot.addWidget(self._sliders)
        self._sliders.show_values(settings.parameters)
        self._sliders.setVisible(bool(controls))

    def _show_warning(self) -> None:
        """Not during typing: 100 is constant, but it is on the way to 100 (y - x^2)^2."""
        typing = self.formula.hasFocus() and self.formula.isModified()
        say(self.warning, "" if typing else self._settings.parsed.warning)

    def _finish_formula(self) -> None:
        self.editor.history.end_gesture()
        self._show_warning()

    def _choose(self, name: str) -> None:
        if name:
            edits.switch_problem(self.workspace, SurfaceSettings(name=name))

    def _set_parameter(self, name: str, value: float) -> None:
        self.editor.set_problem(name, parameters=self._settings.parameters | {name: value})

    def _type_start(self, _: str) -> None:
        try:
            start = [read_number(entry.text()) for entry in self.start[: len(self._settings.start)]]
            # A start outside the plot would leave nothing to see.
            box = self._settings.box
            within = all(low <= x <= high for low, high, x in zip(box[::2], box[1::2], start, strict=True))
            self.editor.set_problem(start=start, box=box if within else ())
        except InputError as error:
            say(self.mistake, str(error))

    def _type_formula(self, text: str) -> None:
        try:
            problem = self._settings.with_formula(text)
            if len(self._settings.start) == 2:
                self._plane = self._settings.start, self._settings.box
            elif len(problem.start) == 2 and self._plane and self._plane[1][:2] == problem.box[:2]:
                # A formula being typed often has one variable for a moment; the second comes back as it was.
                problem = problem.replace(start=(problem.start[0], self._plane[0][1]), box=self._plane[1])
            # The title and description were about the surface that has been typed over.
            cleared = {"title": "", "description": ""} if self._settings.name and not problem.name else {}
            self.editor.edit(lambda experiment: experiment.replace(problem=problem, **cleared), "formula")
        except InputError as error:
            say(self.mistake, str(error))
            position = error.position if isinstance(error, FormulaError) else None
            self._mark(None if position is None else min(position, len(text) - 1))

    def _clear_mistake(self) -> None:
        if self.mistake.text():
            say(self.mistake, "")
            self._mark(None)

    def _mark(self, position: int | None) -> None:
        """Colour one character. A line edit takes formats only by way of an input-method event."""
        marks = []
        if position is not None and position >= 0:
            look = QTextCharFormat()
            look.setBackground(self.mistake.palette().windowText())
            look.setForeground(self.palette().base())
            kind = QInputMethodEvent.AttributeType.TextFormat
            marks = [QInputMethodEvent.Attribute(kind, position - self.formula.cursorPosition(), 1, look)]
        QApplication.sendEvent(self.formula, QInputMethodEvent("", marks))
