"""The confusion matrix of the selected run's model."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from gdsim.gui.display import Display
from gdsim.gui.plotting.captions import draw_text
from gdsim.gui.plotting.drawing import draw_pixels
from gdsim.gui.plotting.layer import Layer
from gdsim.gui.plotting.mapping import Axes, Mapping
from gdsim.gui.plotting.model_plot import ModelPlot, name_ticks
from gdsim.gui.theme import ramp
from gdsim.gui.view_registry import ViewType, offers
from gdsim.problems.training import Training
from gdsim.settings import Array


@ViewType("confusion", "Confusion", 70, offers("classes"))
class ConfusionPlot(ModelPlot):
    def __init__(self, display: Display) -> None:
        super().__init__(display, "Confusion matrix", "How many rows of each true class got each prediction.")
        self._picture = Layer()

    def compute(self, training: Training, w: Array) -> Array:
        return training.confusion(w, test=bool(len(training.data.test_targets)))

    def axes(self) -> Axes:
        data = self.training.data
        count, split = max(1, len(data.classes)), "test" if len(data.test_targets) else "training"
        across = name_ticks(data.classes, max(3, 70 // count), 20)
        title = f"predicted by {self.run_label} for the {split} rows"
        return self.named_axes(
            (0, count, 0, count), title, "true class", across, name_ticks(data.classes[::-1], 22, 20)
        )

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        if self.result is not None and self.result.size:
            key = (self.result.tobytes(), self.theme)
            self._picture.paint(painter, mapping.area, key, partial(self._draw, mapping))

    def _draw(self, mapping: Mapping, painter: QPainter) -> None:
        counts, theme = self.result[::-1], self.theme
        shares = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))
        draw_pixels(painter, ramp((theme.panel, theme.accent), shares), QRectF(mapping.area), smooth=False)
        painter.setFont(theme.font(18 if len(counts) < 6 else 12))
        for row, column in np.argwhere(counts > 0) if len(counts) <= 20 else ():
            painter.setPen(QColor(theme.paper if shares[row, column] > 0.6 else theme.ink))
            draw_text(painter, mapping.pixels(np.array([column, row]) + 0.5), f"{counts[row, column]:,}")
