"""Showing how a table was understood, and letting that be corrected, before training on it."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import (
    QDialog,
    QGridLayout,
    QLineEdit,
    QProgressBar,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from gdsim.data.samples import Question
from gdsim.errors import InputError
from gdsim.gui.dialogs.encodings import encoding_entries
from gdsim.gui.display import Display, Displayed
from gdsim.gui.widgets import (
    STRETCH,
    Choice,
    button,
    column,
    control,
    described,
    empty,
    label,
    row,
    say,
    scrolling,
)
from gdsim.problems.training import Preview, TrainingSettings, preview
from gdsim.tasks.threads import in_thread
from gdsim.workspace import edits

_MARKS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "spaces", ".": "point"}
_CHOICES = {
    "target": ("Predict", "The column to predict."),
    "task": ("Task", "Predict a class or a number."),
    "header": ("Header", "Whether the first row names the columns."),
    "separator": ("Separator", "What stands between columns."),
    "decimal": ("Decimal mark", "1.5 or 1,5."),
    "encoding": ("Encoding", "Change this if letters look wrong."),
    "sheet": ("Sheet", "Which sheet of the workbook."),
}
# These have a place of their own, so that an answer to a question can be taken back.
_REPAIRS = {
    "totals": ("Skip totals", "Whether rows that sum up the others are left out."),
    "fill_down": ("Repeat labels", "Whether a group's label also holds for the empty cells below it."),
}
_MAX_COLUMNS_SHOWN = 200


class TableDialog(QDialog, Displayed):
    def __init__(self, parent: QWidget, display: Display, settings: TrainingSettings) -> None:
        super().__init__(parent)
        self.attach(display)
        self._first = settings
        self.settings, self.shown = settings, Preview()
        self.setWindowTitle(f"Train on {Path(settings.file).name or 'the pasted table'}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(1200, 600)
        grid, self.choices = QGridLayout(), {}
        for index, (name, (title, tip)) in enumerate(_CHOICES.items()):
            self.choices[name] = Choice(title, tip, partial(self._change, name))
            grid.addLayout(column(label(title, "note"), self.choices[name], spacing=1), 0, index)
            grid.setColumnStretch(index, 4 if name in ("target", "task", "encoding") else 3)
        self.missing = control(
            QLineEdit(placeholderText="auto"),
            "Missing",
            "More marks of a missing value, with semicolons between them, such as -999; n.d.",
        )
        self.missing.editingFinished.connect(self._set_missing)
        grid.addLayout(column(label("Missing", "note"), self.missing, spacing=1), 0, len(_CHOICES))
        grid.setColumnStretch(len(_CHOICES), 2)
        self.question, self.answers = label(wrap=True), row()
        self.table = described(
            QTableWidget(), "Preview", "Click a column's name to predict it; untick one to leave it out."
        )
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(24)
        self.table.horizontalHeader().sectionClicked.connect(lambda at: self._change("target", at + 1))
        self.table.itemChanged.connect(self._tick)
        self.report, self.mistake = label(role="value", wrap=True), label(role="mistake", wrap=True)
        self.report.setAlignment(Qt.AlignmentFlag.AlignTop)
        report = scrolling(self.report)
        report.setFixedHeight(96)
        self.progress = described(QProgressBar(maximum=100), "Reading the table")
        self.train = button("Train", "Race the optimizers on this table.", self.accept, "primary")
        self.train.setDefault(True)
        repairs = row()
        for name, (title, tip) in _REPAIRS.items():
            self.choices[name] = Choice(title, tip, partial(self._change, name))
            repairs.addWidget(label(title, "note"))
            repairs.addWidget(self.choices[name])
        buttons = row(
            repairs, self.progress, STRETCH, button("Cancel", "Keep what is open.", self.reject), self.train
        )
        asking = row((self.question, 1), self.answers)
        self.setLayout(
            column(grid, asking, (self.table, 1), self.mistake, report, buttons, margin=12, spacing=8)
        )
        self._read()

    def done(self, result: int) -> None:
        self.missing.blockSignals(True)
        self.workspace.scheduler.cancel(self)
        super().done(result)
        if result == QDialog.DialogCode.Accepted:
            edits.use_table(self.workspace, self._first, self.settings)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # Enter in the field applies what was typed; it must not also press Train.
        if not (self.missing.hasFocus() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)):
            super().keyPressEvent(event)

    def _set_missing(self) -> None:
        if self.missing.isModified():
            self.missing.setModified(False)
            marks = tuple(filter(None, map(str.strip, self.missing.text().split(";"))))
            self._change("missing", marks or "auto")

    def _ask(self, question: Question | None) -> None:
        say(self.question, question.text if question else "")
        empty(self.answers)
        if question:
            for text, value in question.answers.items():
                answer = partial(self._change, question.key, value)
                self.answers.addWidget(button(text.replace("&", "&&"), question.text, answer, "primary"))

    def _read(self) -> None:
        self.train.setEnabled(False)
        self.progress.show()
        reading = in_thread(
            partial(preview, self.settings), lambda share: self.progress.setValue(int(100 * share))
        )
        self.workspace.scheduler.start(self, reading, self._show)

    def _change(self, name: str, value: Any) -> None:
        changes = {name: value, "model": "mlp" if self.settings.model == "mlp" else "auto"}
        if name not in ("columns", "categorical", "task", "missing", *_REPAIRS):
            # These were chosen for the table as it was read before.
            changes |= {"columns": (), "task": "auto"} | (
                {} if name == "target" else {"target": "", "categorical": ()}
            )
        try:
            self.settings = self.settings.replace(**changes)
        except InputError as error:
            say(self.mistake, str(error))
        else:
            self._read()

    def _tick(self, item: QTableWidgetItem) -> None:
        used = {at + 1 for at, each in enumerate(self.shown.columns) if each.role in ("number", "category")}
        name, before = (
            ("columns", used) if item.row() == 0 else ("categorical", set(self.settings.categorical))
        )
        place = {item.column() + 1}
        after = (
            before | place
            if item.checkState() == Qt.CheckState.Checked
            else before - place - {self.shown.names[item.column()]}
        )
        self._change(name, sorted(after, key=lambda each: (isinstance(each, str), each)))

    def _show(self, shown: Preview) -> None:
        self.shown, settings = shown, self.settings
        self.progress.hide()
        self.train.setEnabled(not shown.error)
        say(self.mistake, "" if shown.question else shown.error)
        self._ask(shown.question)
        marks = () if settings.missing == "auto" else settings.missing
        self.missing.setText("; ".join(mark if isinstance(mark, str) else f"{mark:.15g}" for mark in marks))
        self.missing.setPlaceholderText("auto" if settings.missing == "auto" else "no more")
        classes = f" in {len(shown.classes)} classes" if shown.classes else ""
        self.report.setText("\n".join([f"{shown.rows:,} rows{classes}.", *shown.report]))
        targets = [(name, at + 1) for at, name in enumerate(shown.names)]
        self.choices["target"].offer(targets, shown.target and shown.names.index(shown.target) + 1)
        self.choices["sheet"].offer([(sheet, sheet) for sheet in shown.sheets], shown.sheet)
        self.choices["sheet"].setEnabled(len(shown.sheets) > 1)
        for name, found, values in (
            ("task", shown.task, ("classification", "regression")),
            ("header", "yes" if shown.header else "no", ("yes", "no")),
            ("separator", shown.separator, ",;\t| "),
            ("decimal", shown.decimal, ".,"),
            ("encoding", shown.encoding, ()),
            *((name, "", ("yes", "no")) for name in _REPAIRS),
        ):
            guess = (
                f"{_MARKS.get(found, found)} (auto)"
                if found and getattr(settings, name) == "auto"
                else "auto"
            )
            entries: list[tuple[str, Any]] = [
                (guess, "auto"),
                *((_MARKS.get(value, value), value) for value in values),
            ]
            entries += encoding_entries(settings.encoding) if name == "encoding" else []
            self.choices[name].offer(entries, getattr(settings, name))
        self._fill(shown)

    def _fill(self, shown: Preview) -> None:
        table, theme, columns = self.table, self.theme, shown.columns[:_MAX_COLUMNS_SHOWN]
        table.blockSignals(True)
        table.clear()
        table.setColumnCount(len(columns))
        table.setRowCount(2 + len(shown.first_rows[:12]))
        table.setHorizontalHeaderLabels([each.name[:30] for each in columns])
        for at, each in enumerate(columns):
            used = each.role in ("number", "category")
            heads = [each.role, "categories"] if used else [each.role, each.reason]
            for index, text in enumerate([*heads, *(cells[at][:60] for cells in shown.first_rows[:12])]):
                item = QTableWidgetItem("use" if index == 0 and used else text)
                item.setForeground(
                    QColor(theme.accent if each.role == "target" else theme.ink if used else theme.muted)
                )
                if index < 2:
                    item.setBackground(QColor(theme.panel))
                if index < 1 + used and each.role != "target":
                    ticked = each.role == "category" if index else used
                    item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
                table.setItem(index, at, item)
        table.horizontalHeader().setMinimumSectionSize(104)
        table.resizeColumnsToContents()
        table.blockSignals(False)
