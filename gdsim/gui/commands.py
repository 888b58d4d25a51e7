"""What the File and Edit menus do: the dialogs around the document, the tables and the exports."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from gdsim.errors import InputError, Progress
from gdsim.files import write_csv
from gdsim.gui import edits
from gdsim.gui.fields import Entry
from gdsim.lessons import is_lesson
from gdsim.problems.training import Training, TrainingSettings
from gdsim.tasks.threads import in_thread

if TYPE_CHECKING:
    from gdsim.gui.window import Window

_TABLES = "Tables (*.csv *.tsv *.txt *.data *.dat *.xlsx *.xls *.ods);;All files (*)"
_EXPERIMENTS = "Experiments and lessons (*.toml);;All files (*)"


class Commands:
    def __init__(self, window: "Window") -> None:
        self._window, self._player, self._document = window, window.player, window.document

    def ask_path(self, title: str, filters: str, suggestion: str = "") -> Path | None:
        """A file to open or, given a suggested name, one to write."""
        folder = Path(self._document.path or next(iter(self._document.recent), Path.cwd() / "_")).parent
        dialog = QFileDialog(self._window, title, str(folder), filters)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.AnyFile if suggestion else QFileDialog.FileMode.ExistingFile)
        if suggestion:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix(Path(suggestion).suffix)
            dialog.selectFile(suggestion)
        chosen: list[str] = []
        dialog.fileSelected.connect(chosen.append)
        dialog.exec()
        return Path(chosen[0]) if chosen else None

    def name_with(self, ending: str) -> str:
        return (self._document.path.stem if self._document.path else "race") + ending

    def may_discard(self) -> bool:
        """Whether the work may go, after asking if it is a file with unsaved edits."""
        _commit_typing()
        if not (self._document.path and self._document.is_modified):
            return True
        buttons = QMessageBox.StandardButton
        box = QMessageBox(QMessageBox.Icon.Question, "Unsaved edits", "", parent=self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(f"Save the edits to {self._document.path.name}?")
        box.setStandardButtons(buttons.Save | buttons.Discard | buttons.Cancel)
        box.setDefaultButton(buttons.Save)
        answer = box.exec()
        box.deleteLater()
        return self.save() if answer == buttons.Save else answer == buttons.Discard

    def open(self, source: str = "") -> None:
        source = source or str(self.ask_path("Open", _EXPERIMENTS) or "")
        if source and (is_lesson(source) or self.may_discard()):
            self._document.open(source)

    def save(self) -> bool:
        return self.save_as(self._document.path)

    def save_as(self, path: Path | None = None) -> bool:
        _commit_typing()
        path = path or self.ask_path("Save the experiment", "Experiments (*.toml)", self.name_with(".toml"))
        return bool(path and self._document.save(path))

    def open_dropped(self, path: Path) -> None:
        if path.suffix.lower() == ".toml":
            self.open(str(path))
        elif path.suffix.lower() == ".py":
            self._player.failed.emit("Python files run code, so they load only by File > Load optimizer.")
        else:
            self.open_table(path)

    def open_table(self, path: Path | None = None) -> None:
        if path := path or self.ask_path("Train on a table", _TABLES):
            self._preview(file=str(path.resolve()))

    def paste_table(self) -> None:
        content = QApplication.clipboard().mimeData()
        if content and content.hasUrls() and content.urls()[0].isLocalFile():
            self.open_dropped(Path(content.urls()[0].toLocalFile()))
        elif "\n" in (text := QApplication.clipboard().text()).strip():
            self._preview(table=text)
        else:
            self._player.failed.emit(
                "There is no table on the clipboard. Copy some rows from a spreadsheet first."
            )

    def review_table(self) -> None:
        self._preview()

    def _preview(self, **source: str) -> None:
        from gdsim.gui.panels.table_dialog import TableDialog

        settings = self._player.experiment.problem
        settings = settings if isinstance(settings, TrainingSettings) else TrainingSettings()
        try:
            TableDialog(
                self._window, self._player, settings.with_source(**source) if source else settings
            ).open()
        except InputError as error:
            self._player.failed.emit(str(error))

    def load_plugin(self) -> None:
        if path := self.ask_path("Load an optimizer (this runs the file)", "Python files (*.py)"):
            racing = {optimizer.kind for optimizer in self._player.experiment.optimizers}
            for rule in self._document.load_plugins(path):
                if rule.kind not in racing:
                    edits.add_kind(self._player, rule)

    def export_picture(self, film: bool = False) -> None:
        from gdsim.gui.panels.export_dialog import ExportDialog

        ExportDialog(self._window, film).open()

    def copy_picture(self) -> None:
        from gdsim.gui.export import Figure

        stage = self._window.stage
        figure = Figure.like(stage, stage.view_name, (1600, 1000), self._player.theme)
        self._window.banner.follow(
            "Drawing", figure.copy_to_clipboard(self._player.cursor), "Copied the picture."
        )

    def copy_script(self) -> None:
        from gdsim.script import as_script

        QApplication.clipboard().setText(as_script(self._player.experiment))
        self._window.banner.tell("Copied the experiment as a Python script.")

    def export_history(self) -> None:
        from gdsim.simulation import run

        experiment = self._player.experiment
        self._export_table(
            "history",
            lambda path, progress: run(experiment, partial(_part, progress, 0)).write_csv(
                path, partial(_part, progress, 0.5)
            ),
        )

    def export_model(self, what: str) -> None:
        """The selected run's "weights" or "predictions" at the step on show."""
        training, selected = self._player.frame.problem, self._player.frame.selected
        if not isinstance(training, Training) or not selected:
            self._player.failed.emit(f"Only a model in training has {what}.")
            return

        def rows(progress: Progress) -> Any:
            table = training.weights_table if what == "weights" else training.predictions_table
            for count, cells in enumerate(table(selected.w)):
                if count % 1000 == 0:
                    progress(min(1.0, count / max(1, training.data.rows)))
                yield cells

        self._export_table(what, lambda path, progress: write_csv(path, rows(progress)))

    def _export_table(self, what: str, write: Callable[[Path, Progress], None]) -> None:
        if path := self.ask_path(f"Export the {what}", "CSV (*.csv)", self.name_with(f"-{what}.csv")):
            banner = self._window.banner
            banner.follow(
                f"Writing {path.name}",
                in_thread(partial(write, path), banner.show_progress),
                f"Wrote {path}.",
            )


def _part(progress: Progress, first: float, share: float) -> None:
    progress(first + share / 2)


def _commit_typing() -> None:
    """A number that is typed but not yet entered is an edit too."""
    if isinstance(field := QApplication.focusWidget(), Entry):
        field.commit()
