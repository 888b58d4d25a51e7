"""The paths in three dimensions, on a shaded surface."""

import math

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QWheelEvent

from gdsim.formatting import number
from gdsim.gui.display import Display
from gdsim.gui.plotting.camera import HEIGHT, Camera
from gdsim.gui.plotting.captions import draw_text
from gdsim.gui.plotting.contour_grid import grid_lines
from gdsim.gui.plotting.drawing import draw_segments, joined, pen, polygon
from gdsim.gui.plotting.height_field import HeightField
from gdsim.gui.plotting.layer import is_vector
from gdsim.gui.plotting.mapping import Axes, Box, Mapping
from gdsim.gui.plotting.overlays import Project
from gdsim.gui.plotting.race_plot import RacePlot
from gdsim.gui.plotting.scales import round_values
from gdsim.gui.theme import faded, ramp
from gdsim.gui.view_registry import ViewType
from gdsim.problems.base import Problem
from gdsim.settings import Array

# Quads along a side: normally, and while the user rotates the view.
SHARP, ROUGH = 84, 34
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5)])


def has_two_axes(problem: Problem) -> bool:
    return "formula" not in problem.offers or problem.start.size == 2


@ViewType("3d", "3-D", 40, has_two_axes, "positions", has_legend=True)
class Surface3DPlot(RacePlot):
    def __init__(self, display: Display) -> None:
        super().__init__(display, "3-D plot", "Drag to turn; scroll to zoom; click to set the start.")
        self._camera: tuple[tuple[object, ...], Camera] | None = None
        self._last_pixel = np.zeros(2)

    def axes(self) -> Axes:
        return Axes((0, 1, 0, 1), shown=False, right_margin=4)

    def camera(self, field: HeightField) -> tuple[object, Camera]:
        view = self.view
        box = view.zoom or field.home
        key = (field.key, box, view.azimuth, view.elevation, view.magnify, view.log_height, self.area)
        if not self._camera or self._camera[0] != key:
            same_grid = self._camera and self._camera[0][:2] == key[:2]
            grid = self._camera[1].grid if self._camera and same_grid else field.grid(box, 141, 141)
            self._camera = key, Camera(grid, box, view, self.area)
        return self._camera

    def projection(self, field: HeightField, mapping: Mapping) -> tuple[object, Box, Project]:
        key, camera = self.camera(field)
        return key, camera.box, lambda points: camera.project(points, field.heights(points))

    def point_at(self, pixel: Array) -> Array | None:
        field = self.field
        with np.errstate(all="ignore"):
            return self.camera(field)[1].point_at(pixel) if field else None

    def draw_background(self, painter: QPainter, field: HeightField, mapping: Mapping) -> None:
        key, camera = self.camera(field)
        theme, area = self.theme, mapping.area
        painter.setPen(pen(theme.rule))
        draw_segments(painter, joined(camera.screen(_CORNERS, 0.0)), area)
        self._draw_quads(painter, camera, ROUGH if self.is_changing(key) else SHARP)

        ends = camera.grid.lines.reshape(-1, 2)
        lines = camera.project(ends, camera.grid.height_at(ends)).reshape(-1, 6)
        painter.setPen(pen(faded(theme.muted, 0.45), 0))
        draw_segments(painter, lines[(lines[:, 2] > 0) & (lines[:, 5] > 0)][:, [0, 1, 3, 4]], area)
        rim = camera.unflat(np.linspace(_CORNERS[:-1], _CORNERS[1:], 120, axis=1).reshape(-1, 2))
        edge = camera.project(rim, camera.grid.height_at(rim))
        painter.setPen(pen(faded(theme.muted, 0.8), 1.2))
        draw_segments(painter, joined(edge)[edge[1:, 2] > 0], area)
        self._draw_axes(painter, camera, field, area)

    def _draw_quads(self, painter: QPainter, camera: Camera, side: int) -> None:
        """From the farthest to the nearest, so that near ones cover far ones."""
        theme, grid = self.theme, camera.grid
        points = np.stack(np.meshgrid(*grid_lines(camera.box, side + 1, side + 1)), axis=-1)
        heights = grid.height_at(points)
        flat, level = camera.flat(points), camera.level(heights)
        corners = _quads(camera.screen(flat, level))
        levels, middles = _quads(level), _quads(flat).mean(axis=1)
        # The light comes from above, behind and to the left of the viewer.
        slope = np.column_stack([levels @ (-1, 1, 1, -1), levels @ (-1, -1, 1, 1)]) * side / 2
        light = (0.8 + slope @ (0.45 * camera.right + 0.4 * camera.away)) / np.sqrt(
            1 + (slope**2).sum(axis=1)
        )
        shares = np.interp(_quads(heights).mean(axis=1), grid.levels, np.linspace(0, 1, len(grid.levels)))
        colours = ramp(theme.heights, shares) * 0.8 + 30 + 52 * (light[:, None].clip(-0.2, 1) - 0.45)
        order = np.argsort(-(middles @ camera.away))
        order = order[~np.isnan(levels[order]).any(axis=1)]
        packed = colours[order].clip(0, 255).astype(np.int64) @ (1 << 16, 1 << 8, 1)
        outlines, vector = polygon(corners[order].reshape(-1, 2)), is_vector(painter)
        # Antialiasing would leave gaps. SVG and PDF viewers always use it, so there quads get an outline.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(Qt.PenStyle.NoPen)
        for index, colour in enumerate(map(QColor, packed.tolist())):
            if vector:
                painter.setPen(pen(colour, 0.7))
            painter.setBrush(colour)
            painter.drawConvexPolygon(outlines.mid(4 * index, 4))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def _draw_axes(self, painter: QPainter, camera: Camera, field: HeightField, area: QRect) -> None:
        def draw_on_floor(points: Array) -> None:
            draw_segments(painter, joined(camera.screen(points, 0.0)), area)

        theme = self.theme
        painter.setFont(theme.font(11))
        painter.setPen(pen(theme.muted))
        for axis, along in enumerate(np.eye(2)):
            # Each axis runs along the floor's edge that is nearer to the viewer.
            outward = along[::-1] * (-1 if along[::-1] @ camera.away > 0 else 1)
            low, high = camera.box[2 * axis : 2 * axis + 2]
            draw_on_floor(np.outer((-0.5, 0.5), along) + outward / 2)
            for value in round_values(low, high):
                foot = along * ((value - low) / (high - low) - 0.5) + outward / 2
                draw_on_floor(np.array([foot, foot + outward / 60]))
                draw_text(painter, camera.screen(foot + outward * 0.06, 0.0), number(value, 6))
            title = field.labels[axis].split(" (")[0]
            draw_text(painter, camera.screen(outward * (0.65 if len(title) < 4 else 0.72), 0.0), title)
        corner, shares = _CORNERS[(_CORNERS @ camera.right).argmin()], np.linspace(0, 1, 4)
        post = camera.screen(np.tile(corner, (len(shares), 1)), HEIGHT * shares)
        draw_segments(painter, joined(post), area)
        if post[0, 1] - post[-1, 1] > 50:
            # The lowest tick has no label, because the floor's last tick is there.
            for at, value in zip(post[1:], camera.height_of(shares[1:]), strict=True):
                draw_text(painter, at - (6, 0), number(value, 3), "right")
            draw_text(painter, post[-1] - (0, 16 * theme.scale), field.problem.loss_symbol)

    def pressed(self, pixel: Array) -> None:
        self._last_pixel = pixel

    def dragged(self, pixel: Array) -> None:
        across, down = 0.4 * (pixel - self._last_pixel)
        self._last_pixel, view = pixel, self.view
        azimuth, elevation = (view.azimuth - across + 180) % 360 - 180, min(max(view.elevation + down, 0), 90)
        self.editor.show(azimuth=round(azimuth, 1), elevation=round(float(elevation), 1))

    def wheelEvent(self, event: QWheelEvent) -> None:
        magnify = self.view.magnify * math.exp(event.angleDelta().y() / 900)
        self.editor.show(magnify=min(max(magnify, 0.25), 8.0))


def _quads(grid: Array) -> Array:
    """The four corners of each cell of a grid, in order around it."""
    corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)
    return corners.reshape(-1, 4, *grid.shape[2:])
