"""Small things drawn in pixels: markers, arrows, batches of lines, and images from arrays."""

import math
from functools import cache, lru_cache

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPaintEngine, QPainter, QPen, QPixmap, QPolygonF, QTransform

from gdsim.gui.plotting.layer import is_vector, new_image
from gdsim.gui.theme import Theme
from gdsim.settings import Array

# For each marker: its number of corners, its rotation in degrees, and the radius of every second corner.
_MARKERS = ((24, 0, 1), (4, 45, 1), (3, 0, 1), (4, 0, 1), (3, 180, 1), (5, 0, 1), (10, 0, 0.52), (8, 0, 0.48),
            (3, 90, 1))  # fmt: skip
# Up to this many segments, drawing them one by one is faster than preparing an array.
_FEW = 4
_GLYPHS = {
    "play": [[(4, 2), (14, 8), (4, 14)]],
    "pause": [[(3, 2), (7, 2), (7, 14), (3, 14)], [(9, 2), (13, 2), (13, 14), (9, 14)]],
    "rewind": [[(1, 3), (3, 3), (3, 13), (1, 13)], [(9, 3), (3, 8), (9, 13)], [(15, 3), (9, 8), (15, 13)]],
    "back": [[(11, 3), (13, 3), (13, 13), (11, 13)], [(10, 3), (2, 8), (10, 13)]],
    "forward": [[(3, 3), (5, 3), (5, 13), (3, 13)], [(6, 3), (14, 8), (6, 13)]],
}


def pen(colour: QColor | str, width: float = 1.0, dashed: bool = False) -> QPen:
    """Width 0 means one pixel of the device, at any scale."""
    return _pen(colour if isinstance(colour, str) else colour.rgba(), width, dashed)


@lru_cache(maxsize=1024)
def _pen(colour: int | str, width: float, dashed: bool) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    ink = QColor(colour) if isinstance(colour, str) else QColor.fromRgba(colour)
    made = QPen(ink, width or 1, style, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.RoundJoin)
    # Qt's own width 0 is too thin to see in a PDF.
    made.setCosmetic(width == 0)
    return made


def polygon(points: Array) -> QPolygonF:
    # Not public in pyqtgraph, but a contour or 3-D plot takes 35 % less time than with a list of QPointF.
    return arrayToQPolygonF(points[:, 0], points[:, 1]) if len(points) else QPolygonF()


def inside(points: Array, area: QRect, margin: float = 0.0) -> Array:
    """Whether each point lies in the area. The last axis holds x and y. NaN is outside."""
    x, y = points[..., 0] - area.x(), points[..., 1] - area.y()
    return (x >= -margin) & (x <= area.width() + margin) & (y >= -margin) & (y <= area.height() + margin)


def holds(area: QRect, x: float, y: float, margin: float = 0.0) -> bool:
    """`inside` for one point, without NumPy's overhead."""
    return (
        -margin <= x - area.x() <= area.width() + margin and -margin <= y - area.y() <= area.height() + margin
    )


def clipped(segments: Array, area: QRect) -> Array:
    """Rows of (x1, y1, x2, y2) clipped to the area. A row that is wholly outside becomes NaN.

    QPainter hangs for seconds on a coordinate that is huge or not finite.
    """
    outside = ~inside(segments.reshape(-1, 2, 2), area, 8).all(axis=1)
    if not outside.any():
        return segments
    first, run = segments[outside, :2], segments[outside, 2:] - segments[outside, :2]
    corners = np.array([[area.left() - 8, area.top() - 8], [area.right() + 8, area.bottom() + 8]])
    crossings = (corners[:, None] - first) / np.where(run == 0, 1e-30, run)
    enter = crossings.min(axis=0).max(axis=1).clip(min=0)
    leave = crossings.max(axis=0).min(axis=1).clip(max=1)
    cut = np.hstack([first + enter[:, None] * run, first + leave[:, None] * run])
    cut[~((enter < leave) & inside(cut.reshape(-1, 2, 2), area, 16).all(axis=1))] = np.nan
    segments = segments.copy()
    segments[outside] = cut
    return segments


def joined(points: Array) -> Array:
    """The segments between successive points. `points` has the shape (..., count, coordinates)."""
    return np.concatenate([points[..., :-1, :2], points[..., 1:, :2]], axis=-1).reshape(-1, 4)


def draw_segments(painter: QPainter, segments: Array, area: QRect) -> None:
    """Draw each segment as its own line. QPainter does that many times faster than one wide polyline."""
    if len(segments) <= _FEW:
        rows = segments.tolist()
        if all(holds(area, *row[:2]) and holds(area, *row[2:]) for row in rows):
            for row in rows:
                painter.drawLine(QLineF(*row))
            return
    segments = clipped(segments, area)
    segments = segments[~np.isnan(segments[:, 0])]
    if len(segments):
        # The name keeps the polygon's memory alive while Qt reads it.
        ends = polygon(segments.reshape(-1, 2))
        painter.drawLines(ends.data(), len(segments))


def draw_dots(painter: QPainter, points: Array, colour: QColor | str, size: float, area: QRect) -> None:
    points = points[inside(points, area, size)]
    if len(points):
        # Dots too small to look round are drawn square, which is several times faster.
        cap = Qt.PenCapStyle.RoundCap if size > 2.6 else Qt.PenCapStyle.SquareCap
        painter.setPen(QPen(QColor(colour), size, Qt.PenStyle.SolidLine, cap))
        # A PDF joins the dots of one call into one shape, in which they would not darken where they overlap.
        for batch in points[:, None] if painter.paintEngine().type() == QPaintEngine.Type.Pdf else [points]:
            painter.drawPoints(polygon(batch))


def arrow_segments(tails: Array, tips: Array, barb: float) -> Array:
    """The segments of arrows: all the shafts, then one side of each head, then the other side."""
    back = tails - tips
    length = np.linalg.norm(back, axis=1, keepdims=True)
    back = back / length * np.minimum(barb, length * 0.6)
    across = back[:, ::-1] * (0.5, -0.5)
    return np.vstack(
        [np.hstack([ends, tips]) for ends in (tails, tips + back + across, tips + back - across)]
    )


@cache
def _marker_shape(style: int) -> QPolygonF:
    corners, turn, dent = _MARKERS[(style - 1) % len(_MARKERS)]
    angles = np.radians(turn) + np.arange(corners) * math.tau / corners
    radii = np.where(np.arange(corners) % 2, dent, 1.0)
    # Every shape gets the area of the unit circle, so that none looks more important.
    radii *= math.sqrt(math.pi / (corners / 2 * dent * math.sin(math.tau / corners)))
    return polygon(np.column_stack([radii * np.sin(angles), -radii * np.cos(angles)]))


def draw_marker(
    painter: QPainter, theme: Theme, style: int, at: Array, radius: float = 5.0, hollow: bool = False
) -> None:
    if not is_vector(painter):
        ratio = painter.deviceTransform().m11()
        sprite = _sprite(theme, style, radius, hollow, ratio)
        reach = sprite.width() / ratio / 2
        painter.drawImage(QPointF(at[0] - reach, at[1] - reach), sprite)
    else:
        _draw_marker_shape(painter, theme, style, at, radius, hollow)


@lru_cache(maxsize=512)
def _sprite(theme: Theme, style: int, radius: float, hollow: bool, ratio: float) -> QImage:
    side = 2 * math.ceil((1.6 * radius + 1) * theme.scale * ratio)
    with new_image(QSize(side, side), ratio) as (image, painter):
        _draw_marker_shape(painter, theme, style, np.full(2, side / ratio / 2), radius, hollow)
    return image


def _draw_marker_shape(
    painter: QPainter, theme: Theme, style: int, at: Array, radius: float, hollow: bool
) -> None:
    radius *= theme.scale
    painter.setPen(pen(theme.colour(style) if hollow else theme.paper, 1.3 * theme.scale))
    painter.setBrush(Qt.BrushStyle.NoBrush if hollow else theme.colour(style))
    painter.drawPolygon(QTransform(radius, 0, 0, radius, at[0], at[1]).map(_marker_shape(style)))


def draw_ring(painter: QPainter, at: Array, radius: float, outline: QPen) -> None:
    painter.setPen(outline)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawEllipse(QPointF(at[0], at[1]), radius, radius)


def marker_icon(theme: Theme, style: int) -> QIcon:
    with new_image(QSize(64, 64), 4) as (image, painter):
        draw_marker(painter, theme, style, np.array([8, 8]), 5.4 / theme.scale)
    icon = QIcon(pixmap := QPixmap.fromImage(image))
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


def glyph_icon(name: str, colour: str) -> QIcon:
    with new_image(QSize(64, 64), 4) as (image, painter):
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        for shape in _GLYPHS[name]:
            painter.drawPolygon(polygon(np.array(shape, float)))
    return QIcon(QPixmap.fromImage(image))


def draw_pixels(painter: QPainter, colours: Array, target: QRectF, smooth: bool) -> None:
    """Stretch an array of RGB or RGBA values, whose first row is the bottom one, over `target`."""
    rows = np.ascontiguousarray(colours[::-1], np.uint8)
    if is_vector(painter):
        from PIL.Image import Resampling, fromarray

        # Viewers differ in whether they smooth an image. The difference does not show in an enlarged one.
        height, width = (side * math.ceil(800 / side) for side in rows.shape[:2])
        rows = np.array(
            fromarray(rows).resize((width, height), Resampling.BILINEAR if smooth else Resampling.NEAREST)
        )
    kind = QImage.Format.Format_RGB888 if rows.shape[2] == 3 else QImage.Format.Format_RGBA8888
    image = QImage(rows.data, rows.shape[1], rows.shape[0], rows.strides[0], kind)
    painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    # The conversion also copies, so the image does not depend on the array's memory.
    kind = QImage.Format.Format_ARGB32 if is_vector(painter) else QImage.Format.Format_ARGB32_Premultiplied
    painter.drawImage(target, image.convertToFormat(kind))
