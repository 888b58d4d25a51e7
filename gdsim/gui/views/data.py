"""The data with what each optimizer's model makes of it: on one large map, or a small one each."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from gdsim.formatting import number
from gdsim.gui import edits
from gdsim.gui.player import Player
from gdsim.gui.plotting.canvas import Latest, Plot
from gdsim.gui.plotting.captions import Caption, draw_text
from gdsim.gui.plotting.drawing import draw_marker, draw_pixels, draw_segments, joined, pen
from gdsim.gui.plotting.layer import Layer, saved
from gdsim.gui.plotting.mapping import Axes, Box, Mapping
from gdsim.gui.plotting.predictions import Prediction, Predictions, predict
from gdsim.gui.plotting.race import stoppages
from gdsim.gui.plotting.scatter import Scatter
from gdsim.gui.theme import faded, rgb
from gdsim.problems.training import Training
from gdsim.settings import Array
from gdsim.simulation import Standing

ERASER = -1
MAX_RINGS = 300
_OCTAGON = np.column_stack([np.cos(np.arange(9) * np.pi / 4), np.sin(np.arange(9) * np.pi / 4)])


class Tile(NamedTuple):
    standing: Standing
    area: QRect


class DataPlot(Plot):
    """What the large map and the small ones share."""

    def __init__(self, player: Player, name: str, tip: str) -> None:
        super().__init__(player, name, tip)
        self.predictions: Latest[Predictions] = Latest(self)
        self._scatter: Scatter | None = None
        self._points, self._picture = Layer(), Layer()

    def suits(self) -> bool:
        return isinstance(self.player.frame.problem, Training)

    @property
    def scatter(self) -> Scatter:
        training = self.player.frame.problem
        assert isinstance(training, Training)
        if not self._scatter or self._scatter.data is not training.data:
            self._scatter = Scatter(training)
        return self._scatter

    @property
    def current(self) -> Predictions | None:
        found = self.predictions.value
        return found if found and found.scatter is self.scatter else None

    def ask(self, box: Box, cells: int, rings: bool) -> None:
        """Predict on a grid of about so many cells, or fewer while playing."""
        frame, scatter, playing = self.player.frame, self.scatter, self.player.in_motion
        cells = min(cells, int((6e5 if playing else 2e7) / frame.problem.start.size))
        key = (
            frame.simulation,
            frame.step,
            frame.selected and frame.selected.entrant.place,
            box,
            cells,
            playing,
        )
        self.predictions.request(
            key, partial(predict, frame, scatter, box, max(cells, 400), rings * (3e6 if playing else 1e8))
        )

    def draw_model(
        self, painter: QPainter, mapping: Mapping, prediction: Prediction | None, box: Box
    ) -> None:
        """The selected model's map, and the points on it."""
        theme, scatter = self.player.theme, self.scatter
        if prediction and prediction.values.ndim == 3:
            tint = scatter.colours_of(prediction.values, theme)
            draw_pixels(painter, 0.36 * tint + 0.64 * rgb(theme.paper), mapping.rectangle(box), smooth=True)
        # Drawn once at the origin, so that all the small maps share one picture of the points.
        with saved(painter):
            painter.translate(mapping.area.topLeft())
            local = Mapping(QRect(0, 0, mapping.area.width(), mapping.area.height()), mapping.box)
            self._points.paint(
                painter, local.area, (scatter, local, theme), partial(scatter.draw, local, theme)
            )

    def draw_boundary(
        self, painter: QPainter, mapping: Mapping, prediction: Prediction, style: int, width: float
    ) -> None:
        stroke = QPen(pen(self.player.theme.colour(style), width * self.player.theme.scale))
        # The segments are short, and with flat ends their joints would show.
        stroke.setCapStyle(Qt.PenCapStyle.SquareCap)
        painter.setPen(stroke)
        draw_segments(painter, mapping.pixels(prediction.lines.reshape(-1, 2)).reshape(-1, 4), mapping.area)


class DecisionPlot(DataPlot):
    zoomable = True

    def __init__(self, player: Player, pen_class: Callable[[], int]) -> None:
        super().__init__(
            player, "Data plot", "Each line is one optimizer's model. Scroll to zoom; right-drag to pan."
        )
        self._pen_class = pen_class
        self._last_dab = np.zeros(2)

    def axes(self) -> Axes:
        return Axes(self.fitted(self.scatter.box), self.scatter.labels[0], self.scatter.labels[1])

    def prepare(self) -> None:
        self.ask(self.axes().box, 1500 if self.player.in_motion else 16_000, rings=True)

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        key = (self.current, self.scatter, mapping, self.player.theme)
        self._picture.paint(painter, mapping.area, key, partial(self._draw, mapping))

    def _draw(self, mapping: Mapping, painter: QPainter) -> None:
        found, theme = self.current, self.player.theme
        selected = found and found.frame.selected
        chosen = found.by_place.get(selected.entrant.place) if found and selected else None
        self.draw_model(painter, mapping, chosen, found.image_box if found else mapping.box)
        if not found:
            return
        wrong = mapping.pixels(found.wrong[:: 1 + len(found.wrong) // MAX_RINGS])
        painter.setPen(pen(faded(theme.ink, 0.7)))
        draw_segments(painter, joined(wrong[:, None] + 4.5 * theme.scale * _OCTAGON), mapping.area)
        for standing in sorted(found.frame.standings, key=lambda each: each is selected):
            if prediction := found.by_place.get(standing.entrant.place):
                width = 3.2 if standing is selected else 1.8
                self.draw_boundary(painter, mapping, prediction, standing.entrant.style, width)

    def captions(self) -> list[Caption]:
        scatter, found, theme = self.scatter, self.current, self.player.theme
        classes = scatter.data.classes[:12]
        colours = [
            QColor(*colour).name() for colour in theme.class_colours(len(classes)).astype(int).tolist()
        ]
        captions = [
            Caption(name[:30], "key", swatch=swatch) for name, swatch in zip(classes, colours, strict=True)
        ]
        captions += stoppages(self.player.frame, theme.danger)
        if self._is_drawn:
            captions.append(Caption("Click or drag to draw points; choose the class or the eraser above."))
        if found and found.frame.selected and classes and found.checked:
            entrant, wrong = found.frame.selected.entrant, len(found.wrong)
            rings = "ringed" if wrong < MAX_RINGS else "some ringed"
            sample = "" if found.checked == scatter.data.rows else " sampled"
            text = f"{entrant.label} gets {wrong:,} of {found.checked:,}{sample} points wrong ({rings})."
            captions.append(Caption(text, style=entrant.style))
        if scatter.data.plane.is_projection:
            captions.append(
                Caption("A projection: the map is the model on this plane, which the points lie off.")
            )
        return captions

    def hover_text(self, pixel: Array) -> str:
        return ", ".join(number(value) for value in self.mapping.point(pixel))

    @property
    def _is_drawn(self) -> bool:
        return getattr(self.player.experiment.problem, "dataset", "") == "drawn"

    def pressed(self, pixel: Array) -> None:
        settings = self.player.experiment.problem
        if settings.kind != "training" or not self._is_drawn:
            return
        self._last_dab, points = pixel, settings.points
        if self._pen_class() == ERASER:
            places = self.mapping.pixels(np.reshape(points, (-1, 3))[:, :2])
            points = tuple(
                point for point, at in zip(points, places, strict=True) if math.dist(at, pixel) > 14
            )
        else:
            x, y = np.round(self.mapping.point(pixel), 3).tolist()
            points = (*points, (x, y, self._pen_class()))
        edits.attempt(self.player, lambda experiment: experiment.with_problem(points=points), "points")

    def dragged(self, pixel: Array) -> None:
        if math.dist(pixel, self._last_dab) > 12 and self.area.contains(*pixel.astype(int).tolist()):
            self.pressed(pixel)


class MapsPlot(DataPlot):
    def __init__(self, player: Player) -> None:
        super().__init__(player, "Decision maps", "One map for each optimizer. Click one to select it.")

    def axes(self) -> Axes:
        return Axes(self.scatter.box, shown=False, right_margin=4)

    def prepare(self) -> None:
        self.ask(self.scatter.box, 900 if self.player.in_motion else 4000, rings=False)

    def _tiles(self) -> list[Tile]:
        standings, area, title = self.player.frame.standings, self.area, round(24 * self.player.theme.scale)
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
            Tile(standing, QRect(*corner, *size))
            for standing, corner in zip(standings, corners, strict=False)
        ]

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        found, theme = self.current, self.player.theme
        painter.setFont(theme.font(12))
        for standing, area in self._tiles():
            prediction, style = (
                found.by_place.get(standing.entrant.place) if found else None,
                standing.entrant.style,
            )
            with saved(painter):
                painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
                tile = Mapping(area, mapping.box)
                self.draw_model(painter, tile, prediction, found.image_box if found else tile.box)
                if prediction:
                    self.draw_boundary(painter, tile, prediction, style, 2)
            chosen = standing is self.player.frame.selected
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
                self.player.show(selected=standing.entrant.place + 1)
