"""What the File and Edit menus do, beyond calling the document."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QApplication

from gdsim.errors import InputError
from gdsim.experiment import is_table
from gdsim.gui.main_panel import MainPanel
from gdsim.problems.training import Preview, TrainingSettings, preview
from gdsim.tasks.threads import in_thread
from gdsim.workspace import edits
from gdsim.workspace.dialogs import TABLE_NAMES, TABLES
from gdsim.workspace.document import Document
from gdsim.workspace.tables import export_table


class Commands:
    """Modules that only one command needs are imported by it, so that the window opens sooner."""

    def __init__(self, panel: MainPanel, document: Document) -> None:
        self._panel, self._document, self._pick = panel, document, document.dialogs.pick
        self._workspace, self._notices = panel.workspace, panel.workspace.notices
        panel.problem.training.open_table.connect(self.open_table)
        panel.problem.training.review_table.connect(lambda: self._preview())

    def open(self, source: str | Path = "") -> None:
        filters = f"Experiments, lessons and tables (*.toml {TABLE_NAMES});;All files (*)"
        if chosen := source or self._pick("Open", filters):
            if is_table(chosen):
                self._preview(file=str(Path(chosen).resolve()))
            else:
                self._document.open(str(chosen))

    def race_on(self, path: Path, target: str) -> None:
        """Train on a data file at once, or show its preview if something in it has to be settled."""
        settings = TrainingSettings(file=str(path.resolve()), target=target)

        def proceed(shown: Preview) -> None:
            self._show_preview(settings) if shown.error else edits.switch_problem(self._workspace, settings)

        self._workspace.editor.load(in_thread(partial(preview, settings)), proceed)

    def open_dropped(self, path: Path) -> None:
        if path.suffix.lower() == ".toml":
            self.open(path)
        elif path.suffix.lower() == ".py":
            self._notices.fail("Python files run code, so they load only by File > Load optimizer.")
        else:
            self._preview(file=str(path.resolve()))

    def open_table(self) -> None:
        if path := self._pick("Train on a table", TABLES):
            self._preview(file=str(path.resolve()))

    def paste_table(self) -> None:
        content = QApplication.clipboard().mimeData()
        if content and content.hasUrls() and content.urls()[0].isLocalFile():
            self.open_dropped(Path(content.urls()[0].toLocalFile()))
        elif "\n" in (text := QApplication.clipboard().text()).strip():
            self._preview(table=text)
        else:
            self._notices.fail("There is no table on the clipboard. Copy some rows from a spreadsheet first.")

    def _preview(self, **source: str) -> None:
        training = self._workspace.editor.simulation.problem.offering("data")
        settings = training.settings if training else TrainingSettings()
        try:
            self._show_preview(settings.with_source(**source) if source else settings)
        except InputError as error:
            self._notices.fail(error)

    def _show_preview(self, settings: TrainingSettings) -> None:
        from gdsim.gui.dialogs.table import TableDialog

        TableDialog(self._panel, self._panel.display, settings).open()

    def load_plugin(self) -> None:
        if path := self._pick("Load an optimizer (this runs the file)", "Python files (*.py)"):
            self._document.load_plugins(path)

    def export_picture(self, film: bool = False) -> None:
        from gdsim.gui.dialogs.export import ExportDialog

        ExportDialog(self._panel.view_area, self._document, film).open()

    def copy_picture(self) -> None:
        from gdsim.gui.export import Figure

        figure = Figure.like(
            self._workspace, self._panel.view_area.view_name, (1600, 1000), self._panel.theme
        )
        copying = figure.copy_to_clipboard(self._workspace.playback.cursor)
        self._notices.start_task("Drawing", copying, "Copied the picture.")

    def copy_script(self) -> None:
        from gdsim.script import as_script

        QApplication.clipboard().setText(as_script(self._workspace.editor.experiment))
        self._notices.tell("Copied the experiment as a Python script.")

    def export_table(self, what: str) -> None:
        frame = self._workspace.playback.frame
        if what != "history" and not ("data" in frame.problem.offers and frame.selected):
            self._notices.fail(f"Only a model in training has {what}.")
        elif path := self._pick(
            f"Export the {what}", "CSV (*.csv)", self._document.name_with(f"-{what}.csv")
        ):
            export_table(self._workspace, frame, what, path)
