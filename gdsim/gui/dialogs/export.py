"""Choosing what to export, and how large."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QSpinBox

from gdsim.errors import InputError
from gdsim.gui.export import Figure, write
from gdsim.gui.export.figure import LAYOUTS, MAX_SIDE, MIN_SIDE
from gdsim.gui.export.formats import DEFAULT_SECONDS
from gdsim.gui.theme import DARK, LIGHT
from gdsim.gui.view_area import ViewArea
from gdsim.gui.view_registry import views_of
from gdsim.gui.widgets import STRETCH, Choice, button, column, described, row
from gdsim.workspace.document import Document

_PICTURES = [("PNG image", ".png"), ("SVG, vector", ".svg"), ("PDF, vector", ".pdf")]
_FILMS = [("GIF", ".gif"), ("MP4 video", ".mp4")]


class ExportDialog(QDialog):
    def __init__(self, area: ViewArea, document: Document, film: bool) -> None:
        super().__init__(area)
        self._workspace, self._document, self._film = area.workspace, document, film
        self.setWindowTitle("Export a film" if film else "Export a picture")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        views = views_of(area.frame.problem) | LAYOUTS
        self.view = Choice("What", "What to draw.", lambda _: None)
        self.view.offer([(title, name) for name, title in views.items()], area.view_name)
        self.format = Choice("Format", "The kind of file.", lambda _: None)
        self.format.offer(_FILMS if film else _PICTURES, ".gif" if film else ".png")
        self.theme = Choice("Theme", "Light suits paper.", lambda _: None)
        self.theme.offer([("Light", LIGHT), ("Dark", DARK)], LIGHT)
        self.sides = [
            described(QSpinBox(minimum=MIN_SIDE, maximum=MAX_SIDE, value=value, suffix=" px"), name)
            for name, value in zip(("Width", "Height"), (1280, 720) if film else (1920, 1200), strict=True)
        ]
        self.seconds = described(
            QSpinBox(minimum=1, maximum=600, value=int(DEFAULT_SECONDS), suffix=" s"), "Length"
        )
        form = QFormLayout()
        for widget in (self.view, self.format, self.theme, *self.sides, self.seconds):
            form.addRow(widget.accessibleName(), widget)
        form.setRowVisible(self.seconds, film)
        self.export = button("Export…", "Choose the file.", self._export, "primary")
        self.export.setDefault(True)
        self.setLayout(
            column(
                form, row(STRETCH, button("Cancel", "Export nothing.", self.reject), self.export), margin=14
            )
        )
        self.setMinimumWidth(340)

    def _export(self) -> None:
        workspace, suffix, notices = self._workspace, self.format.value, self._workspace.notices
        if not (
            path := self._document.dialogs.pick("Export", f"*{suffix}", self._document.name_with(suffix))
        ):
            return
        try:
            size = self.sides[0].value(), self.sides[1].value()
            figure = Figure.like(workspace, self.view.value, size, self.theme.value)
        except InputError as error:
            notices.fail(error)
        else:
            step = workspace.editor.simulation.steps if self._film else workspace.playback.cursor
            writing = write(figure, path, step, notices.show_progress, self.seconds.value())
            notices.start_task(f"Writing {path.name}", writing, f"Wrote {path}.")
        self.accept()
