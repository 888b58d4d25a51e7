"""Boxes of the plane, and where they are on the screen."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF

from gdsim.settings import Array

Box = tuple[float, ...]  # xmin, xmax, ymin, ymax
Ticks = Sequence[tuple[float, str]]


class Mapping(NamedTuple):
    """Converts between a box of the plane and an area of the screen."""

    area: QRect
    box: Box

    @property
    def scale(self) -> Array:
        return _constants(self.area.getRect(), self.box)[1]

    def pixels(self, points: Array) -> Array:
        corner, scale, origin = _constants(self.area.getRect(), self.box)
        return (points - corner) * scale + origin

    def point(self, pixels: Array) -> Array:
        return (pixels - (self.area.x(), self.area.y())) / self.scale + (self.box[0], self.box[3])

    def rectangle(self, box: Box) -> QRectF:
        corners = self.pixels(np.array([[box[0], box[3]], [box[1], box[2]]])).clip(-1e6, 1e6)
        return QRectF(QPointF(*corners[0]), QPointF(*corners[1]))


@lru_cache(maxsize=64)
def _constants(area: tuple[int, ...], box: Box) -> tuple[Array, Array, Array]:
    left, right, bottom, top = box
    scale = np.array(area[2:]) / (right - left, bottom - top)
    return np.array([left, top]), scale, np.array(area[:2], float)


class Axes(NamedTuple):
    box: Box
    x_title: str = ""
    y_title: str = ""
    x_ticks: Ticks | None = None
    y_ticks: Ticks | None = None
    shown: bool = True
    left_width: int = 58
    right_margin: int = 14


def padded(low: float, high: float, share: float = 0.06) -> tuple[float, float]:
    """A range with a margin, and never empty."""
    margin = (
        max((high - low) * share, 1e-9 * max(abs(low), abs(high))) if high > low else 0.1 * abs(low) or 1.0
    )
    return float(low - margin), float(high + margin)
