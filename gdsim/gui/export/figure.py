"""A separate workspace and its views, laid out for a file and never shown on the screen."""

from dataclasses import replace
from typing import Self

from PySide6.QtCore import QCoreApplication, QEvent, QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QApplication, QMenuBar, QWidget

from gdsim.errors import InputError, unknown
from gdsim.experiment import Experiment
from gdsim.gui.display import Display
from gdsim.gui.main_panel import MENU_TITLES, MainPanel
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.style import apply_theme
from gdsim.gui.theme import Theme
from gdsim.gui.view_area import ViewArea
from gdsim.gui.view_registry import views_of
from gdsim.gui.widgets import boxed, column
from gdsim.simulation import Simulation
from gdsim.tasks.jobs import Job
from gdsim.workspace import Workspace

DEFAULT_SIZE = (1280, 720)
MIN_SIDE, MAX_SIDE = 16, 16_384
LAYOUTS = {"all": "The view and the curves", "loss": "The curves alone", "window": "The whole window"}
# The smallest sizes, in layout pixels, of a figure and of the whole window.
_MIN_FIGURE, _MIN_WINDOW = (800, 520), (1280, 720)


class Figure:
    """Larger sizes give sharper pictures, not smaller text."""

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
        name = "auto" if view == "loss" else view if view and view not in LAYOUTS else experiment.view.name
        shown = experiment.view.replace(step=0, name=name)
        self.workspace = Workspace(experiment.replace(view=shown), simulation, interactive=False)
        self.size, self.view, self.theme = QSize(*size), view, replace(theme, scale=1.0)
        display, room = Display(self.workspace, self.theme, for_file=True), _MIN_FIGURE
        self._top: QWidget
        if view == "window":
            menus = QMenuBar(nativeMenuBar=False)
            for title in MENU_TITLES:
                menus.addMenu(title)
            self._top, room = boxed(column(menus, (MainPanel(display), 1), spacing=0)), _MIN_WINDOW
            apply_theme(self._top, theme)
        else:
            self._top = area = ViewArea(display)
            area.lay_out_for_file(plots=view != "loss", curves=view in LAYOUTS)
        self.ratio = min(size[0] / room[0], size[1] / room[1])
        if self.ratio < 1.5:
            self.ratio = min(self.ratio, 1.0)
        self._top.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self._top.setFixedSize(self.size / self.ratio)

    @classmethod
    def like(cls, workspace: Workspace, view: str, size: tuple[int, int], theme: Theme) -> Self:
        """What a workspace shows now, with the runs and the study that it has already computed."""
        playback, shared, studies = workspace.playback, workspace.editor.simulation, workspace.studies
        # Runs that are stepped on another thread cannot be shared.
        shared = Simulation(shared.experiment, shared.problem) if playback.is_heavy else shared
        figure = cls(playback.snapshot(), shared, view, size, theme)
        if not studies.running and (name := workspace.editor.view.name) in studies.results:
            figure.workspace.studies.give(name, studies.results[name])
        return figure

    def go_to(self, step: int, glide: float = 1.0) -> Job[None]:
        workspace, steps = self.workspace, self.workspace.editor.simulation.steps
        if step > steps:
            raise InputError(f"step: the race has only {steps:,} steps")
        workspace.playback.seek(step - 1 + glide)
        yield from workspace.settling()
        self._top.show()
        while True:
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            for plot in self._top.findChildren(Plot):
                plot.refresh()
            if not workspace.scheduler:
                break
            yield from workspace.settling()
        if workspace.studies.error:
            raise InputError(workspace.studies.error)

    def draw(self, painter: QPainter) -> None:
        """In layout pixels: scale the painter by `ratio` first."""
        painter.fillRect(self._top.rect().adjusted(0, 0, 2, 2), QColor(self.theme.paper))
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
        self.workspace.close()
        self._top.close()
        self._top.deleteLater()
