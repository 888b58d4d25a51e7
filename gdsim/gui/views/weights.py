"""The selected run's model, as a confusion matrix and as weights in the data's own units."""

import heapq
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from gdsim.formatting import number
from gdsim.gui.player import Player
from gdsim.gui.plotting.canvas import Latest, Plot
from gdsim.gui.plotting.captions import Caption, draw_text
from gdsim.gui.plotting.drawing import draw_pixels
from gdsim.gui.plotting.layer import Layer
from gdsim.gui.plotting.mapping import Axes, Mapping, Ticks, padded
from gdsim.gui.theme import ramp
from gdsim.problems.training import Training
from gdsim.settings import Array
from gdsim.tasks.threads import in_thread

MAX_BARS = 24


class ModelPlot(Plot):
    """Something that is worked out from the selected run's weights, on another thread."""

    def __init__(self, player: Player, name: str, tip: str) -> None:
        super().__init__(player, name, tip)
        self._latest: Latest[tuple[Training, Any]] = Latest(self)

    def suits(self) -> bool:
        return isinstance(self.player.frame.problem, Training)

    @property
    def training(self) -> Any:
        return self.player.frame.problem

    @property
    def result(self) -> Any:
        found = self._latest.value
        return found[1] if found and found[0] is self.training and self.player.frame.selected else None

    def work_out(self, training: Training, w: Array) -> Any:
        raise NotImplementedError

    def prepare(self) -> None:
        if selected := self.player.frame.selected:
            training = self.training
            work = partial(
                in_thread, lambda _: (training, self.work_out(training, selected.w)), patience=0.003
            )
            self._latest.request((selected.entrant.run, selected.step), work)

    def named_axes(
        self, box: tuple[float, ...], x_title: str, y_title: str, x: Ticks | None, y: Ticks
    ) -> Axes:
        width = max([0, *(self.fontMetrics().horizontalAdvance(text) for _, text in y)])
        return Axes(box, x_title, y_title, x, y, left_width=width + 36, right_margin=30)

    @property
    def whose(self) -> str:
        selected = self.player.frame.selected
        return selected.entrant.label if selected else ""


def _ticks(names: Any, longest: int, most: int) -> Ticks:
    every = 1 + len(names) // (most + 1)
    return [(at + 0.5, n if len(n) <= longest else n[: longest - 1] + "…") for at, n in enumerate(names)][
        ::every
    ]


class ConfusionPlot(ModelPlot):
    def __init__(self, player: Player) -> None:
        super().__init__(player, "Confusion matrix", "How many rows of each true class got each prediction.")
        self._picture = Layer()

    def work_out(self, training: Training, w: Array) -> Array:
        return training.confusion(w, test=bool(len(training.data.test_targets)))

    def axes(self) -> Axes:
        data = self.training.data
        count, split = max(1, len(data.classes)), "test" if len(data.test_targets) else "training"
        across = _ticks(data.classes, max(3, 70 // count), 20)
        title = f"predicted by {self.whose} for the {split} rows"
        return self.named_axes(
            (0, count, 0, count), title, "true class", across, _ticks(data.classes[::-1], 22, 20)
        )

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        if self.result is not None and self.result.size:
            key = (self.result.tobytes(), self.player.theme)
            self._picture.paint(painter, mapping.area, key, partial(self._draw, mapping))

    def _draw(self, mapping: Mapping, painter: QPainter) -> None:
        counts, theme = self.result[::-1], self.player.theme
        shares = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))
        draw_pixels(painter, ramp((theme.panel, theme.accent), shares), QRectF(mapping.area), smooth=False)
        painter.setFont(theme.font(18 if len(counts) < 6 else 12))
        for row, column in np.argwhere(counts > 0) if len(counts) <= 20 else ():
            painter.setPen(QColor(theme.paper if shares[row, column] > 0.6 else theme.ink))
            draw_text(painter, mapping.pixels(np.array([column, row]) + 0.5), f"{counts[row, column]:,}")


class WeightsPlot(ModelPlot):
    def __init__(self, player: Player) -> None:
        super().__init__(
            player, "Weights", "The weights in the data's own units. The File menu exports them all."
        )

    def work_out(self, training: Training, w: Array) -> list[tuple[str, float]]:
        weights = [pair for pair in training.weights_in_own_units(w) if abs(pair[1]) < 1e150]
        if len(weights) > MAX_BARS:
            weights = heapq.nlargest(MAX_BARS, weights, key=lambda pair: abs(pair[1]))
        return weights[::-1]

    def axes(self) -> Axes:
        names, values = (
            [name for name, _ in self.result or ()],
            [0.0, *(value for _, value in self.result or ())],
        )
        spare = max(0, 8 - len(names)) / 2
        box = (*padded(min(values), max(values), 0.22), -spare, len(names) + spare)
        return self.named_axes(
            box, f"{self.whose}'s weights, in the data's units", "", None, _ticks(names, 30, 99)
        )

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        theme = self.player.theme
        painter.setFont(theme.font(11))
        painter.setPen(QColor(theme.ink))
        for at, (_, value) in enumerate(self.result or ()):
            bar = mapping.rectangle((min(0, value), max(0, value), at + 0.15, at + 0.85))
            painter.fillRect(bar, QColor(theme.classes[value >= 0]))
            end, side = (bar.right() + 5, "left") if value >= 0 else (bar.left() - 5, "right")
            draw_text(painter, (end, bar.center().y()), number(value, 5), side)

    def captions(self) -> list[Caption]:
        size = self.training.start.size
        return [Caption(f"The {MAX_BARS} largest of {size:,}", "bottom right")] * (size > MAX_BARS)
