"""Choosing what to export, and how large."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QSpinBox

from gdsim.errors import InputError
from gdsim.gui.export import Figure, write
from gdsim.gui.export.figure import LAYOUTS, MAX_SIDE, MIN_SIDE
from gdsim.gui.export.formats import DEFAULT_SECONDS
from gdsim.gui.theme import DARK, LIGHT
from gdsim.gui.view_area import views_of
from gdsim.gui.widgets import STRETCH, Choice, button, column, described, row

if TYPE_CHECKING:
    from gdsim.gui.window import Window

_PICTURES = [("PNG image", ".png"), ("SVG, vector", ".svg"), ("PDF, vector", ".pdf")]
_FILMS = [("GIF", ".gif"), ("MP4 video", ".mp4")]


class ExportDialog(QDialog):
    def __init__(self, window: "Window", film: bool) -> None:
        super().__init__(window)
        self._window, self._film = window, film
        self.setWindowTitle("Export a film" if film else "Export a picture")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        views = views_of(window.player.frame.problem) | LAYOUTS
        self.view = Choice("What", "What to draw.", lambda _: None)
        self.view.offer([(title, name) for name, title in views.items()], window.stage.view_name)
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
        for widget in (self.view, self.format, self.theme, *self.sides, *[self.seconds] * film):
            form.addRow(widget.accessibleName(), widget)
        self.export = button("Export…", "Choose the file.", self._export, "primary")
        self.export.setDefault(True)
        self.setLayout(
            column(
                form, row(STRETCH, button("Cancel", "Export nothing.", self.reject), self.export), margin=14
            )
        )
        self.setMinimumWidth(340)

    def _export(self) -> None:
        window, suffix = self._window, self.format.value
        path = window.commands.ask_path("Export", f"*{suffix}", window.commands.name_with(suffix))
        if not path:
            return
        player, banner = window.player, window.banner
        try:
            figure = Figure.like(
                window.stage,
                self.view.value,
                (self.sides[0].value(), self.sides[1].value()),
                self.theme.value,
            )
        except InputError as error:
            player.failed.emit(str(error))
        else:
            step = player.simulation.steps if self._film else player.cursor
            banner.follow(
                f"Writing {path.name}",
                write(figure, path, step, banner.show_progress, self.seconds.value()),
                f"Wrote {path}.",
            )
        self.accept()
