"""What the views of the data share: the points, and each model's predictions under them."""

from functools import partial

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPen

from gdsim.gui.display import Display
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.plotting.drawing import draw_pixels, draw_segments, pen
from gdsim.gui.plotting.layer import Layer, saved
from gdsim.gui.plotting.mapping import Box, Mapping
from gdsim.gui.plotting.predictions import Prediction, Predictions, predict
from gdsim.gui.plotting.scatter import Scatter
from gdsim.gui.theme import rgb
from gdsim.tasks.scheduler import PendingResult


class DataPlot(Plot):
    def __init__(self, display: Display, name: str, tip: str) -> None:
        super().__init__(display, name, tip)
        self.predictions: PendingResult[Predictions] = PendingResult(self.workspace.scheduler, self.refresh)
        self._scatter: Scatter | None = None
        self._points, self._picture = Layer(), Layer()

    @property
    def scatter(self) -> Scatter:
        training = self.frame.problem.offering("data")
        if not self._scatter or self._scatter.data is not training.data:
            self._scatter = Scatter(training)
        return self._scatter

    @property
    def current(self) -> Predictions | None:
        found = self.predictions.value
        return found if found and found.scatter is self.scatter else None

    def ask(self, box: Box, cells: int, rings: bool) -> None:
        """Predict on a grid of about `cells` cells, or fewer while playing."""
        frame, scatter, playing = self.frame, self.scatter, self.playback.in_motion
        cells = min(cells, int((6e5 if playing else 2e7) / frame.problem.start.size))
        key = frame.simulation, frame.step, frame.selected and frame.selected.entrant.place
        checking_work = (3e6 if playing else 1e8) if rings else 0
        job = partial(predict, frame, scatter, box, max(cells, 400), checking_work)
        self.predictions.request((*key, box, cells, playing), job)

    def draw_model(
        self, painter: QPainter, mapping: Mapping, prediction: Prediction | None, box: Box
    ) -> None:
        """The selected model's map, and the points on it."""
        theme, scatter = self.theme, self.scatter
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
        stroke = QPen(pen(self.theme.colour(style), width * self.theme.scale))
        # The segments are short, and with flat ends their joints would show.
        stroke.setCapStyle(Qt.PenCapStyle.SquareCap)
        painter.setPen(stroke)
        draw_segments(painter, mapping.pixels(prediction.lines.reshape(-1, 2)).reshape(-1, 4), mapping.area)
