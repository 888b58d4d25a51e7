"""The paths from above, on filled contours; and from the side, for a formula in one variable."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter

from gdsim.formatting import number
from gdsim.gui.display import Display
from gdsim.gui.plotting.captions import Caption, draw_colour_bar
from gdsim.gui.plotting.contour_grid import ContourGrid
from gdsim.gui.plotting.drawing import draw_segments, joined, pen, polygon
from gdsim.gui.plotting.height_field import HeightField
from gdsim.gui.plotting.mapping import Axes, Box, Mapping, padded
from gdsim.gui.plotting.overlays import Project
from gdsim.gui.plotting.race_plot import RacePlot
from gdsim.gui.theme import faded
from gdsim.gui.view_registry import ViewType
from gdsim.problems.base import Problem
from gdsim.problems.surface import Surface
from gdsim.settings import Array

TIP = "Click or drag to set the start; click a dot to go to its step. Scroll to zoom; right-drag to pan."


def _title(problem: Problem) -> str:
    return (
        "Landscape" if "formula" not in problem.offers else "Contour" if problem.start.size == 2 else "Curve"
    )


@ViewType("contour", _title, 30, plane="positions", has_legend=True)
class ContourPlot(RacePlot):
    zoomable = True

    def __init__(self, display: Display, name: str = "Contour plot", tip: str = TIP) -> None:
        super().__init__(display, name, tip)
        self._shown: ContourGrid | None = None

    @property
    def _curve(self) -> Surface | None:
        field = self.field
        return field.surface if field and len(field.labels) == 1 else None

    def axes(self) -> Axes:
        field = self.field
        if field is None:
            return Axes((0, 1, 0, 1), shown=False)
        if self._curve:
            heights = field.heights(np.linspace(field.home[0], field.home[1], 400)[:, None])
            heights = heights[np.abs(heights) < 1e12]
            low, high = np.quantile(heights, (0, 0.98)) if heights.size else (0, 1)
            name = field.labels[0]
            return Axes(self.fitted((*field.home, *padded(low, high, 0.12))), name, f"f({name})")
        return Axes(self.fitted(field.home), field.labels[0], field.labels[1], right_margin=78)

    def projection(self, field: HeightField, mapping: Mapping) -> tuple[object, Box, Project]:
        project = partial(_on_curve, field, mapping) if self._curve else mapping.pixels
        return (field.key, mapping), mapping.box, project

    def point_at(self, pixel: Array) -> Array | None:
        return self.mapping.point(pixel)[: 1 if self._curve else 2]

    def draw_background(self, painter: QPainter, field: HeightField, mapping: Mapping) -> None:
        theme, area = self.theme, mapping.area
        if not self._curve:
            self.grid_of(field, mapping).draw(painter, mapping, theme)
            return
        curve = _on_curve(field, mapping, np.linspace(mapping.box[0], mapping.box[1], area.width())[:, None])
        under = np.nan_to_num(curve, nan=area.bottom() + 9).clip(-9, (area.right() + 9, area.bottom() + 9))
        corners = [(area.right() + 1, area.bottom() + 9), (area.left(), area.bottom() + 9)]
        painter.setPen(pen(faded(theme.paper, 0)))
        painter.setBrush(faded(theme.heights[2], 0.55))
        painter.drawPolygon(polygon(np.vstack([under, corners])))
        painter.setPen(pen(theme.muted, 1.6 * theme.scale))
        draw_segments(painter, joined(curve), area)

    def grid_of(self, field: HeightField, mapping: Mapping) -> ContourGrid:
        cell = max(7 if self.is_changing((field.key, mapping)) else 3, mapping.area.width() / 340)
        columns, rows = (max(8, round(side / cell)) for side in (mapping.area.width(), mapping.area.height()))
        self._shown = field.grid(mapping.box, columns, rows)
        return self._shown

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        super().draw(painter, mapping)
        selected, curve, theme = self.frame.selected, self._curve, self.theme
        if curve and selected:
            reach = np.array([-1, 1]) * (mapping.box[1] - mapping.box[0]) / 7
            slope = curve.gradient(selected.w)[0]
            tangent = np.column_stack([selected.w[0] + reach, selected.loss + slope * reach])
            painter.setPen(pen(theme.colour(selected.entrant.style), 1.3 * theme.scale, dashed=True))
            draw_segments(painter, joined(mapping.pixels(tangent)), mapping.area)

    def captions(self) -> list[Caption]:
        selected, curve, captions = self.frame.selected, self._curve, super().captions()
        if curve and selected:
            slope = number(curve.gradient(selected.w)[0])
            captions.append(Caption(f"Tangent: slope {slope}", "key", selected.entrant.style))
        return captions

    def margin_key(self) -> object:
        return None if self._curve or self.field is None else self._shown

    def draw_margin(self, painter: QPainter, margin: QRect) -> None:
        if self._shown:
            theme = self.theme
            draw_colour_bar(painter, margin, theme, self._shown.colours(theme), self._shown.levels)


def _on_curve(field: HeightField, mapping: Mapping, points: Array) -> Array:
    return mapping.pixels(np.column_stack([points[:, 0], field.heights(points)]))
