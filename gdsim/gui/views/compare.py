"""The fair race: each optimizer's median loss over the seeds, with its band."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from gdsim.formatting import number
from gdsim.gui.player import Player
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.plotting.captions import Caption
from gdsim.gui.plotting.drawing import draw_marker, draw_segments, inside, joined, pen, polygon
from gdsim.gui.plotting.layer import Layer
from gdsim.gui.plotting.mapping import Axes, Mapping
from gdsim.gui.plotting.scales import Scale, loss_scale
from gdsim.gui.studies import Studies
from gdsim.gui.theme import faded
from gdsim.studies import Comparison, compare_stages
from gdsim.studies.comparison import ComparisonRow


def tuning(row: ComparisonRow) -> str:
    return ", ".join(f"{name} {number(value, 3)}" for name, value in row.tuned.items()) or "untuned"


class ComparisonPlot(Plot):
    def __init__(self, player: Player, studies: Studies) -> None:
        super().__init__(
            player, "Fair race", "Each optimizer at its tuned settings: the median and band of the seeds."
        )
        self._studies = studies
        self._picture = Layer()
        self._scale, self._lowest = Scale(True), 0.0
        self.seeds = 5
        studies.changed.connect(self.refresh)

    @property
    def comparison(self) -> Comparison | None:
        found = self._studies.results.get("compare")
        return found if found and found.rows else None

    def prepare(self) -> None:
        simulation = self.player.frame.simulation
        experiment = simulation.experiment
        # What is tuned is left out, so that applying the result does not start the tuning again.
        field = [
            (entrant.place, entrant.style, type(optimizer), dict(optimizer) | {"lr": 0, "earlier": ()})
            for entrant in simulation.entrants
            for optimizer in [entrant.run.optimizer]
        ]
        subject = (experiment.problem, experiment.seed, simulation.steps, field, self.seeds)
        self._studies.request("compare", subject, None, compare_stages, experiment, self.seeds)

    def axes(self) -> Axes:
        if not (found := self.comparison):
            return Axes((0, 1, 0, 1), shown=False)
        medians = np.concatenate([row.median_curve for row in found.rows])
        medians = medians[np.isfinite(medians)]
        lowest, highest = medians.min(initial=np.inf), medians.max(initial=-np.inf)
        self._scale = loss_scale(self.player.view.log_loss, found.floor, lowest)
        low, high = self._scale.limits(lowest, highest)
        ticks = self._scale.ticks(low, high, 8)
        self._lowest = low
        if self.player.exporting:
            # Room under the curves for the statement of the budget.
            low -= 0.14 * (high - low)
        title = "median " + self._scale.title("loss" if found.floor is None else "f")
        box = (0, self.player.frame.steps, low, high)
        return Axes(box, "step", title, None, ticks, right_margin=24)

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        if found := self.comparison:
            self._picture.paint(
                painter,
                mapping.area,
                (id(found), mapping, self.player.theme),
                partial(self._draw, found, mapping),
            )

    def _draw(self, found: Comparison, mapping: Mapping, painter: QPainter) -> None:
        theme, styles = self.player.theme, self.player.frame.experiment.styles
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
        studies, found = self._studies, self.comparison
        if found and self.player.exporting:
            # On the screen, the ranking's table says this.
            styles = self.player.frame.experiment.styles
            ranking = [
                Caption(
                    f"{rank}. {row.label:.40}, {tuning(row)}: {number(row.loss)}", "key", styles[row.place]
                )
                for rank, row in enumerate(found.rows, 1)
            ]
            return [*ranking, Caption(found.budget)]
        if found:
            return []
        return [Caption(studies.excuse("Tuning every optimizer with the same budget…"), "key")]
