"""The fair race: each optimizer's median loss over the seeds, with its band."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from gdsim.formatting import number
from gdsim.gui.display import Display
from gdsim.gui.panels.ranking import RankingPanel, tuning
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.plotting.captions import Caption
from gdsim.gui.plotting.drawing import draw_marker, draw_segments, inside, joined, pen, polygon
from gdsim.gui.plotting.layer import Layer
from gdsim.gui.plotting.mapping import Axes, Mapping
from gdsim.gui.plotting.scales import Scale, loss_scale
from gdsim.gui.theme import faded
from gdsim.gui.view_registry import ViewType
from gdsim.gui.widgets import boxed, column
from gdsim.studies import Comparison


class ComparisonPlot(Plot):
    def __init__(self, display: Display) -> None:
        super().__init__(
            display, "Fair race", "Each optimizer at its tuned settings: the median and band of the seeds."
        )
        self._picture = Layer()
        self._scale, self._lowest = Scale(True), 0.0

    @property
    def comparison(self) -> Comparison | None:
        found = self.workspace.studies.results.get("compare")
        return found if found and found.rows else None

    def axes(self) -> Axes:
        if not (found := self.comparison):
            return Axes((0, 1, 0, 1), shown=False)
        medians = np.concatenate([row.median_curve for row in found.rows])
        medians = medians[np.isfinite(medians)]
        lowest, highest = medians.min(initial=np.inf), medians.max(initial=-np.inf)
        self._scale = loss_scale(self.view.log_loss, found.floor, lowest)
        low, high = self._scale.limits(lowest, highest)
        ticks = self._scale.ticks(low, high, 8)
        self._lowest = low
        if self.display.for_file:
            # Room under the curves for the statement of the budget.
            low -= 0.14 * (high - low)
        title = "median " + self._scale.title("loss" if found.floor is None else "f")
        box = (0, self.frame.steps, low, high)
        return Axes(box, "step", title, None, ticks, right_margin=24)

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        if found := self.comparison:
            self._picture.paint(
                painter,
                mapping.area,
                (found, mapping, self.theme, self.frame.experiment.styles),
                partial(self._draw, found, mapping),
            )

    def _draw(self, found: Comparison, mapping: Mapping, painter: QPainter) -> None:
        theme, styles = self.theme, self.frame.experiment.styles
        for rank, row in reversed(list(enumerate(found.rows))):
            low, median, high = (
                mapping.pixels(
                    np.column_stack([row.steps, self._scale.place(curve).clip(self._lowest, mapping.box[3])])
                )
                for curve in (row.low_curve, row.median_curve, row.high_curve)
            )
            colour, known = theme.colour(styles[row.place]), ~np.isnan(low + high).any(axis=1)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(colour, 0.13))
            if known.any():
                painter.drawPolygon(polygon(np.vstack([low[known], high[known][::-1]])))
            painter.setPen(pen(colour, 2 * theme.scale))
            draw_segments(painter, joined(median), mapping.area)
            # Each marker at a step of its own, since the best curves often lie on one another.
            along = int(len(median) * (0.9 - 0.6 * rank / len(found.rows)))
            for at in median[inside(median, mapping.area)][along:][:1]:
                draw_marker(painter, theme, styles[row.place], at)

    def captions(self) -> list[Caption]:
        studies, found = self.workspace.studies, self.comparison
        if found and self.display.for_file:
            # On the screen, the ranking's table says this.
            styles, labels = self.frame.experiment.styles, self.frame.experiment.labels
            ranking = [
                Caption(
                    f"{rank}. {labels[row.place]:.40}, {tuning(row.tuned)}: {number(row.loss)}",
                    "key",
                    styles[row.place],
                )
                for rank, row in enumerate(found.rows, 1)
            ]
            return [*ranking, Caption(found.budget)]
        if found:
            return []
        return [Caption(studies.status("Tuning every optimizer with the same budget…"), "key")]


@ViewType("compare", "Fair race", 100, has_curves=False)
def compare_view(display: Display) -> QWidget:
    plot = ComparisonPlot(display)
    return plot if display.for_file else boxed(column((plot, 1), RankingPanel(display), spacing=0))
