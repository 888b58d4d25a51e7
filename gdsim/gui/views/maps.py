"""A small map of the data for each optimizer's model."""

import math

import numpy as np
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from gdsim.formatting import number
from gdsim.gui.display import Display
from gdsim.gui.plotting.captions import draw_text
from gdsim.gui.plotting.data_plot import DataPlot
from gdsim.gui.plotting.drawing import draw_marker, pen
from gdsim.gui.plotting.layer import saved
from gdsim.gui.plotting.mapping import Axes, Mapping
from gdsim.gui.view_registry import ViewType, offers
from gdsim.settings import Array
from gdsim.simulation import Standing


@ViewType("maps", "Each", 20, offers("data"))
class MapsPlot(DataPlot):
    def __init__(self, display: Display) -> None:
        super().__init__(display, "Decision maps", "One map for each optimizer. Click one to select it.")

    def axes(self) -> Axes:
        return Axes(self.scatter.box, shown=False, right_margin=4)

    def prepare(self) -> None:
        self.ask(self.scatter.box, 900 if self.playback.in_motion else 4000, rings=False)

    def _tiles(self) -> list[tuple[Standing, QRect]]:
        standings, area, title = self.frame.standings, self.area, round(24 * self.theme.scale)
        count = max(1, len(standings))
        columns = max(
            range(1, count + 1), key=lambda n: min(area.width() / n, area.height() / math.ceil(count / n))
        )
        width, height = area.width() // columns, area.height() // math.ceil(count / columns)
        size = max(2, width - 8), max(2, min(height - title - 4, width))
        corners = (
            (area.x() + at % columns * width + 4, area.y() + at // columns * height + title)
            for at in range(count)
        )
        return [
            (standing, QRect(*corner, *size)) for standing, corner in zip(standings, corners, strict=False)
        ]

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        found, theme = self.current, self.theme
        painter.setFont(theme.font(12))
        for standing, area in self._tiles():
            prediction = found.by_place.get(standing.entrant.place) if found else None
            style = standing.entrant.style
            with saved(painter):
                painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
                tile = Mapping(area, mapping.box)
                self.draw_model(painter, tile, prediction, found.image_box if found else tile.box)
                if prediction:
                    self.draw_boundary(painter, tile, prediction, style, 2)
            chosen = standing is self.frame.selected
            painter.setPen(pen(theme.ink if chosen else theme.rule))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5))
            middle, stopped = area.top() - 11 * theme.scale, standing.stopped
            draw_marker(painter, theme, style, np.array([area.x() + 7 * theme.scale, middle]), 4.6)
            figure = "diverged" if stopped else number(standing.loss, 3)
            room = area.width() - painter.fontMetrics().horizontalAdvance(figure) - round(24 * theme.scale)
            painter.setPen(QColor(theme.ink))
            name = painter.fontMetrics().elidedText(standing.entrant.label, Qt.TextElideMode.ElideRight, room)
            draw_text(painter, (area.x() + 17 * theme.scale, middle), name, "left")
            painter.setPen(QColor(theme.danger if stopped else theme.muted))
            draw_text(painter, (area.right(), middle), figure, "right")

    def pressed(self, pixel: Array) -> None:
        for standing, area in self._tiles():
            if area.contains(*pixel.astype(int).tolist()):
                self.editor.show(selected=standing.entrant.place + 1)
