"""A stage of its own that is never on the screen, laid out for a file."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Self

from PySide6.QtCore import QCoreApplication, QEvent, QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QApplication, QWidget

from gdsim.errors import InputError, unknown
from gdsim.experiment import Experiment
from gdsim.gui.player import Player
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.theme import Theme
from gdsim.gui.view_area import Stage, views_of
from gdsim.gui.window import Window
from gdsim.simulation import Simulation
from gdsim.tasks.jobs import Job

DEFAULT_SIZE = (1280, 720)
MIN_SIDE, MAX_SIDE = 16, 16_384
LAYOUTS = {"all": "The view and the curves", "loss": "The curves alone", "window": "The whole window"}
# The least room, in layout pixels, that a figure and the whole window are laid out in.
_ROOM, _WINDOW_ROOM = (800, 520), (1280, 720)


class Figure:
    """Larger sizes give sharper pictures, not smaller type."""

    def __init__(
        self,
        experiment: Experiment,
        simulation: Simulation,
        view: str | None,
        size: tuple[int, int],
        theme: Theme,
    ) -> None:
        offered = [*views_of(simulation.problem), *LAYOUTS]
        if view and view not in offered:
            raise InputError(f"view: for this problem, {unknown('view', view, offered)}")
        if not MIN_SIDE <= min(size) <= max(size) <= MAX_SIDE:
            raise InputError(f"size: each side should be from {MIN_SIDE} to {MAX_SIDE:,} pixels")
        looking = experiment.view.replace(step=0, **({"name": view} if view and view not in LAYOUTS else {}))
        if view == "loss":
            looking = looking.replace(name="auto")
        self.player = Player(
            experiment.replace(view=looking), replace(theme, scale=1.0), simulation, exporting=True
        )
        self.size, self.view = QSize(*size), view
        self._scratch = tempfile.TemporaryDirectory()
        self._top: QWidget
        if view == "window":
            self._top = window = Window(self.player, Path(self._scratch.name))
            self.stage, room = window.stage, _WINDOW_ROOM
        else:
            self._top = self.stage = Stage(self.player)
            self.stage.lay_out_for_file(plots=view != "loss", curves=view in LAYOUTS)
            room = _ROOM
        self.ratio = min(size[0] / room[0], size[1] / room[1])
        if self.ratio < 1.5:
            self.ratio = min(self.ratio, 1.0)
        self._top.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self._top.setFixedSize(self.size / self.ratio)

    @classmethod
    def like(cls, stage: Stage, view: str, size: tuple[int, int], theme: Theme) -> Self:
        """What a window's stage shows now, with the runs and studies that it has already worked out."""
        player, studies = stage.player, stage.studies
        # Runs that are stepped on another thread cannot be shared.
        shared = (
            Simulation(player.experiment, player.simulation.problem) if player.is_heavy else player.simulation
        )
        figure = cls(player.snapshot(), shared, view, size, theme)
        if not studies.running and (name := stage.view_name) in studies.results:
            figure.stage.studies.results[name], figure.stage.studies.asked[name] = (
                studies.results[name],
                studies.asked.get(name),
            )
        return figure

    def go_to(self, step: int, glide: float = 1.0) -> Job[None]:
        if step > self.player.simulation.steps:
            raise InputError(f"step: the race has only {self.player.simulation.steps:,} steps")
        self.player.seek(step - 1 + glide)
        yield from self.player.settling()
        self._top.show()
        while True:
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            self.player.moved.emit()
            if not self.player.scheduler:
                break
            yield from self.player.settling()
        if self.stage.studies.error:
            raise InputError(self.stage.studies.error)

    def draw(self, painter: QPainter) -> None:
        """In layout pixels: scale the painter by `ratio` first."""
        painter.fillRect(self._top.rect().adjusted(0, 0, 2, 2), QColor(self.player.theme.paper))
        if self.view == "window":
            # Under a style sheet, widgets take the application's palette, which may be another theme's.
            for widget in self._top.findChildren(QWidget):
                widget.setPalette(self._top.palette())
            self._top.render(painter, QPoint())
            return
        for plot in self._top.findChildren(Plot):
            if plot.isVisible():
                plot.draw_figure(painter, QRectF(plot.mapTo(self._top, QPoint()), plot.size()))

    def image(self) -> QImage:
        image = QImage(self.size, QImage.Format.Format_RGB32)
        if image.isNull():
            raise InputError("size: there is not enough memory for a picture this large")
        with QPainter(image) as painter:
            painter.scale(self.ratio, self.ratio)
            self.draw(painter)
        return image

    def copy_to_clipboard(self, step: int) -> Job[None]:
        try:
            yield from self.go_to(step)
            QApplication.clipboard().setImage(self.image())
        finally:
            self.close()

    def close(self) -> None:
        self.player.close()
        self._top.close()
        self._top.deleteLater()
        self._scratch.cleanup()
