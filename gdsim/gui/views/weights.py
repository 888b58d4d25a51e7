"""The weights of the selected run's model, in the data's own units."""

import heapq

from PySide6.QtGui import QColor, QPainter

from gdsim.formatting import number
from gdsim.gui.display import Display
from gdsim.gui.plotting.captions import Caption, draw_text
from gdsim.gui.plotting.mapping import Axes, Mapping, padded
from gdsim.gui.plotting.model_plot import ModelPlot, name_ticks
from gdsim.gui.view_registry import ViewType, offers
from gdsim.problems.training import Training
from gdsim.settings import Array

MAX_BARS = 24


@ViewType("weights", "Weights", 80, offers("data"))
class WeightsPlot(ModelPlot):
    def __init__(self, display: Display) -> None:
        super().__init__(
            display, "Weights", "The weights in the data's own units. The File menu exports them all."
        )

    def compute(self, training: Training, w: Array) -> list[tuple[str, float]]:
        weights = [pair for pair in training.weights_in_own_units(w) if abs(pair[1]) < 1e150]
        if len(weights) > MAX_BARS:
            weights = heapq.nlargest(MAX_BARS, weights, key=lambda pair: abs(pair[1]))
        return weights[::-1]

    def axes(self) -> Axes:
        names = [name for name, _ in self.result or ()]
        values = [0.0, *(value for _, value in self.result or ())]
        spare = max(0, 8 - len(names)) / 2
        box = (*padded(min(values), max(values), 0.22), -spare, len(names) + spare)
        return self.named_axes(
            box, f"{self.run_label}'s weights, in the data's units", "", None, name_ticks(names, 30, 99)
        )

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        theme = self.theme
        painter.setFont(theme.font(11))
        painter.setPen(QColor(theme.ink))
        for at, (_, value) in enumerate(self.result or ()):
            bar = mapping.rectangle((min(0, value), max(0, value), at + 0.15, at + 0.85))
            painter.fillRect(bar, QColor(theme.classes[value >= 0]))
            end, side = (bar.right() + 5, "left") if value >= 0 else (bar.left() - 5, "right")
            draw_text(painter, (end, bar.center().y()), number(value, 5), side)

    def captions(self) -> list[Caption]:
        size = self.training.start.size
        return [Caption(f"The {MAX_BARS} largest of {size:,}", "bottom right")] if size > MAX_BARS else []
