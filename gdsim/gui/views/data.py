"""The data, with every optimizer's model on one map."""

import math
from functools import partial
from itertools import compress

import numpy as np
from PySide6.QtGui import QPainter

from gdsim.experiment import Experiment
from gdsim.formatting import number
from gdsim.gui.display import Display
from gdsim.gui.plotting.captions import Caption
from gdsim.gui.plotting.data_plot import DataPlot
from gdsim.gui.plotting.drawing import draw_segments, joined, pen
from gdsim.gui.plotting.mapping import Axes, Mapping
from gdsim.gui.plotting.race_plot import stop_captions
from gdsim.gui.theme import faded
from gdsim.gui.view_registry import ViewType, offers
from gdsim.gui.widgets import Choice
from gdsim.settings import Array

ERASER = -1
MAX_RINGS = 300
_OCTAGON = np.column_stack([np.cos(np.arange(9) * np.pi / 4), np.sin(np.arange(9) * np.pi / 4)])


@ViewType("data", "Data", 10, offers("data"), has_legend=True)
class DecisionPlot(DataPlot):
    zoomable = True

    def __init__(self, display: Display) -> None:
        super().__init__(
            display, "Data plot", "Each line is one optimizer's model. Scroll to zoom; right-drag to pan."
        )
        self.tool = self._pen = Choice(
            "Pen", "The class of the points that you draw, or the eraser.", lambda _: None
        )
        self._pen.offer([*((f"class {at}", at) for at in range(4)), ("eraser", ERASER)], 0)
        self._pen.setMinimumContentsLength(7)
        self._last_point = np.zeros(2)

    def axes(self) -> Axes:
        return Axes(self.fitted(self.scatter.box), self.scatter.labels[0], self.scatter.labels[1])

    def prepare(self) -> None:
        self._pen.setVisible(self._is_drawn and not self.display.for_file)
        self.ask(self.axes().box, 1500 if self.playback.in_motion else 16_000, rings=True)

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        key = (self.current, self.scatter, mapping, self.theme)
        self._picture.paint(painter, mapping.area, key, partial(self._draw, mapping))

    def _draw(self, mapping: Mapping, painter: QPainter) -> None:
        found, theme = self.current, self.theme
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
        scatter, found, theme = self.scatter, self.current, self.theme
        classes = scatter.data.classes[:12]
        swatches = theme.class_swatches(len(classes))
        captions = [Caption(name[:30], "key", swatch=swatches[at]) for at, name in enumerate(classes)]
        captions += stop_captions(self.frame, theme.danger)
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
        return getattr(self.editor.experiment.problem, "dataset", "") == "drawn"

    def pressed(self, pixel: Array) -> None:
        if self._is_drawn:
            self._last_point = pixel
            self.editor.attempt(partial(self._draw_point, pixel), "points")

    def _draw_point(self, pixel: Array, experiment: Experiment) -> Experiment:
        points = dict(experiment.problem)["points"]
        if self._pen.value == ERASER:
            distances = np.hypot(*(self.mapping.pixels(np.reshape(points, (-1, 3))[:, :2]) - pixel).T)
            return experiment.with_problem(points=tuple(compress(points, distances > 14)))
        x, y = np.round(self.mapping.point(pixel), 3).tolist()
        return experiment.with_problem(points=(*points, (x, y, self._pen.value)))

    def dragged(self, pixel: Array) -> None:
        if math.dist(pixel, self._last_point) > 12 and self.area.contains(*pixel.astype(int).tolist()):
            self.pressed(pixel)
