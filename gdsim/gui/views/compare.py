"""The fair race: each optimizer's median loss over the seeds, with its band."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from gdsim.gui.display import Display
from gdsim.gui.panels.ranking import RankingPanel, rank_text, score_name, score_text, tuning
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
        # A row that diverged would squeeze the others into a corner.
        shown = [row for row in found.rows if np.isfinite(row.loss)] or found.rows
        medians = np.concatenate([row.median_curve for row in shown])
        medians = medians[np.isfinite(medians)]
        lowest, highest = medians.min(initial=np.inf), medians.max(initial=-np.inf)
        self._scale = loss_scale(self.view.log_loss and found.ranked_by != "escape", found.floor, lowest)
        low, high = self._scale.limits(lowest, highest)
        ticks = self._scale.ticks(low, high, 8)
        self._lowest = low
        if self.display.for_file:
            # Room under the curves for the statement of the budget, and over them for the ranking.
            span = high - low
            low, high = low - 0.25 * span, high + min(0.03 * len(found.rows), 0.4) * span
        title = "median " + self._scale.title(self.frame.problem.loss_symbol)
        steps: float = self.frame.steps
        if found.ranked_by == "escape":
            steps = min(steps, 1.2 * max(row.score for row in found.rows) + 1)
        box = (0, steps, low, high)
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
            step = mapping.box[1] * (0.9 - 0.6 * rank / len(found.rows))
            if found.counts_steps and np.isfinite(row.score):
                step = row.score
            for at in median[inside(median, mapping.area) & (row.steps >= step)][:1]:
                draw_marker(painter, theme, styles[row.place], at)

    def captions(self) -> list[Caption]:
        studies, found = self.workspace.studies, self.comparison
        if found and self.display.for_file:
            # On the screen, the ranking's table says this.
            styles, labels = self.frame.experiment.styles, self.frame.experiment.labels
            ranking = [
                Caption(
                    f"{rank_text(found, row)} {labels[row.place]:.40}, {tuning(row.tuned)}: "
                    f"{score_text(found, row.score)}",
                    "key",
                    styles[row.place],
                )
                for row in found.rows
            ]
            heading = Caption(f"Median {score_name(found)}", "key", colour=self.theme.muted)
            return [heading, *ranking, Caption(f"{found.ranking} {found.budget}")]
        if found:
            return []
        return [Caption(studies.status("Tuning every optimizer with the same budget…"), "key")]


@ViewType("compare", "Fair race", 100, has_curves=False)
def compare_view(display: Display) -> QWidget:
    plot = ComparisonPlot(display)
    return plot if display.for_file else boxed(column((plot, 1), RankingPanel(display), spacing=0))
