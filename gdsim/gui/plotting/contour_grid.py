"""Heights on a grid, and their filled contours."""

from functools import cached_property
from typing import Any

import numpy as np
from contourpy import ContourGenerator, contour_generator
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from gdsim.gui.plotting.drawing import draw_segments, joined, pen, polygon
from gdsim.gui.plotting.layer import is_vector
from gdsim.gui.plotting.mapping import Box, Mapping, padded
from gdsim.gui.theme import Theme, faded, ramp
from gdsim.settings import Array

BANDS = 22


def grid_lines(box: Box, columns: int, rows: int) -> tuple[Array, Array]:
    return np.linspace(box[0], box[1], columns), np.linspace(box[2], box[3], rows)


def contour_segments(generator: ContourGenerator, levels: Array) -> Array:
    """The contour lines as rows of (x1, y1, x2, y2). The generator's line type is ChunkCombinedNan."""
    found: Any = generator.multi_lines(levels)
    return np.vstack([np.empty((0, 4)), *(joined(points) for ((points,),) in found if points is not None)])


def contours_of(xs: Array, ys: Array, z: Array) -> ContourGenerator:
    return contour_generator(xs, ys, z, line_type="ChunkCombinedNan", fill_type="ChunkCombinedOffset")


class ContourGrid:
    """`z` has a row for each of `ys`, and is NaN where the function is undefined."""

    def __init__(self, xs: Array, ys: Array, z: Array) -> None:
        self.xs, self.ys = xs, ys
        self.z = np.where(np.isfinite(z), z.clip(-1e150, 1e150), np.nan)
        self.box = (float(xs[0]), float(xs[-1]), float(ys[0]), float(ys[-1]))

    @cached_property
    def levels(self) -> Array:
        """Contour heights, chosen by the area below each, so that the lines are evenly spread."""
        defined = self.z[~np.isnan(self.z)]
        if not defined.size or defined.min() == defined.max():
            return np.array(padded(*[defined[0] if defined.size else 0.0] * 2))
        sample = np.sort(np.append(defined[:: 1 + defined.size // 20_000], [defined.min(), defined.max()]))
        by_area = sample[(np.linspace(0, 1, BANDS + 1) ** 1.9 * (len(sample) - 1)).astype(int)]
        # On a plateau most of the area has one height. Mixing in equal steps gives the slopes lines too.
        flat = sample[len(sample) // 2] - sample[0] > 0.6 * (sample[-1] - sample[0])
        even = np.linspace(sample[0], sample[-1], BANDS + 1)
        return np.unique(by_area + (0.7 if flat else 0.0) * (even - by_area))

    def colours(self, theme: Theme) -> Array:
        return ramp(theme.heights, np.linspace(0, 1, len(self.levels) - 1))

    @cached_property
    def _generator(self) -> ContourGenerator:
        return contours_of(self.xs, self.ys, self.z)

    @cached_property
    def lines(self) -> Array:
        return contour_segments(self._generator, self.levels[1:-1])

    def height_at(self, points: Array) -> Array:
        """Bilinear interpolation. A point outside the grid gets the height of the nearest edge."""
        rows, columns = self.z.shape
        left, right, bottom, top = self.box
        x = np.nan_to_num((points[..., 0] - left) / (right - left)).clip(0, 1 - 1e-9) * (columns - 1)
        y = np.nan_to_num((points[..., 1] - bottom) / (top - bottom)).clip(0, 1 - 1e-9) * (rows - 1)
        column, row, z = x.astype(int), y.astype(int), self.z
        x, y = x - column, y - row
        below = z[row, column] * (1 - x) + z[row, column + 1] * x
        return below * (1 - y) + (z[row + 1, column] * (1 - x) + z[row + 1, column + 1] * x) * y

    def draw(self, painter: QPainter, mapping: Mapping, theme: Theme) -> None:
        # Antialiasing would leave thin gaps between the bands. The contour lines hide the jagged edges.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(Qt.PenStyle.NoPen)
        edges = np.concatenate([[-np.inf], self.levels[1:-1], [np.inf]])
        # SVG and PDF viewers always antialias, so there each band continues under the higher ones.
        tops = np.full(len(edges) - 1, np.inf) if is_vector(painter) else edges[1:]
        bands: Any = map(self._generator.filled, edges, tops)
        for ((points,), (offsets,)), colour in zip(bands, self.colours(theme), strict=True):
            if points is not None and offsets is not None:
                outline, path = polygon(mapping.pixels(points).clip(-3e4, 3e4)), QPainterPath()
                for first, end in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True):
                    path.addPolygon(outline.mid(first, end - first))
                painter.fillPath(path, QColor(*colour.astype(int).tolist()))
        self.draw_lines(painter, mapping, theme)

    def draw_lines(self, painter: QPainter, mapping: Mapping, theme: Theme) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        # QPainter draws lines of one pixel much faster than wider ones.
        painter.setPen(pen(faded(theme.muted, 0.26), 0))
        draw_segments(painter, mapping.pixels(self.lines.reshape(-1, 2)).reshape(-1, 4), mapping.area)
