"""Paths of any length at a fixed cost per frame: only new points are drawn, onto a cached image."""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QRect, Qt
from PySide6.QtGui import QPainter, QPen

from gdsim.gui.display import Display
from gdsim.gui.plotting.drawing import clipped, draw_segments, holds, joined, pen, polygon
from gdsim.gui.plotting.layer import Layer
from gdsim.gui.theme import Theme, faded, mixed
from gdsim.settings import Array

WIDTH = 1.7
# Pixels of line in one batch, which then takes about a millisecond.
BATCH_PIXELS = 20_000
AGES = 6
# Dots that are nearer to each other than this would only thicken the line.
DOT_SPACING = 3


class Trail(NamedTuple):
    owner: object
    style: int
    # How many points there are so far, and the rows (x, y) or (x, y, visible) of some of them.
    length: int
    pixels: Callable[[int, int], Array]
    # The length at which the dots reach their full colour; 0 for no dots.
    full_length: int = 0


class Trails:
    def __init__(self) -> None:
        self._layer = Layer()
        self._drawn: list[int] = []
        self._batch: list[int] = []
        self._rewinds = 0

    def paint(
        self, painter: QPainter, area: QRect, key: object, trails: Sequence[Trail], display: Display
    ) -> bool:
        """Draw new points for a few milliseconds. Returns whether to paint again before the next tick."""
        theme, playing = display.theme, display.workspace.playback.playing
        self._rewinds += any(trail.length < drawn for trail, drawn in zip(trails, self._drawn, strict=False))
        key = (key, theme, self._rewinds, [(trail.owner, trail.style) for trail in trails])
        cleared = self._layer.clear_if_stale(painter, area, key)
        if cleared:
            self._drawn, self._batch = [0] * len(trails), [2048] * len(trails)
        seconds = 1e9 if display.for_file else 0.002 if playing else 0.014 if cleared else 0.004
        deadline = time.perf_counter() + seconds
        if self._behind(trails):
            with self._layer.editing(painter) as editor:
                while (behind := self._behind(trails)) and time.perf_counter() < deadline:
                    index = min(behind, key=self._drawn.__getitem__)
                    self._extend(editor, area, index, trails[index], theme)
        self._layer.show(painter)
        return bool(self._behind(trails)) and not playing

    def _behind(self, trails: Sequence[Trail]) -> list[int]:
        return [index for index, trail in enumerate(trails) if self._drawn[index] < trail.length]

    def _extend(self, painter: QPainter, area: QRect, index: int, trail: Trail, theme: Theme) -> None:
        first = max(0, self._drawn[index] - 1)
        points = trail.pixels(first, min(trail.length, first + self._batch[index]))
        if len(points) <= 3 and all(holds(area, *row[:2]) for row in points.tolist()):
            self._drawn[index] = first + len(points)
            _draw_few(painter, points.tolist(), first, trail, theme)
            return
        kept = _thinned(points)
        segments, ends = clipped(joined(points[kept]), area), kept[1:]
        fresh = _distinct(segments)
        segments, ends = segments[fresh], ends[fresh]
        lengths = np.hypot(*(segments[:, 2:] - segments[:, :2]).T)
        count = int(np.searchsorted(np.cumsum(lengths + 20), BATCH_PIXELS)) + 1
        used = int(ends[count - 1]) + 1 if count < len(ends) else len(points)
        self._drawn[index], self._batch[index] = first + used, min(max(2 * used, 256), 32_768)

        segments, ends, lengths = segments[:count], ends[:count], lengths[:count]
        seen = points[ends, 2] > 0 if points.shape[1] > 2 else np.ones(len(ends), bool)
        for visible in {*seen.tolist()}:
            painter.setPen(_line(theme, trail.style, visible))
            draw_segments(painter, segments[seen == visible], area)
        if trail.full_length:
            dotted = ends[seen & (lengths > DOT_SPACING * theme.scale)]
            ages = (first + dotted) * AGES // (trail.full_length + 1)
            for age in set(ages.tolist()):
                painter.setPen(_dot(theme, trail.style, age))
                painter.drawPoints(polygon(points[dotted[ages == age]].clip(-99, 9e4)))


def _draw_few(painter: QPainter, points: list[list[float]], first: int, trail: Trail, theme: Theme) -> None:
    """Draw the one or two steps that a frame adds while playing. Arrays would take ten times as long."""
    for step, (tail, tip) in enumerate(pairwise(points), first + 1):
        line, visible = QLineF(*tail[:2], *tip[:2]), all(tip[2:])
        painter.setPen(_line(theme, trail.style, visible))
        painter.drawLine(line)
        if trail.full_length and visible and line.length() > DOT_SPACING * theme.scale:
            painter.setPen(_dot(theme, trail.style, step * AGES // (trail.full_length + 1)))
            painter.drawPoint(line.p2())


@lru_cache(maxsize=512)
def _line(theme: Theme, style: int, visible: bool) -> QPen:
    return pen(faded(theme.colour(style), 0.9 if visible else 0.25), WIDTH * theme.scale)


@lru_cache(maxsize=512)
def _dot(theme: Theme, style: int, age: int) -> QPen:
    shade = mixed(theme.colour(style), theme.paper, 0.35 * (1 - age / (AGES - 1)))
    return QPen(shade, 4.4 * theme.scale, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap)


def _thinned(points: Array) -> Array:
    """The indices of the ends, and of the points that are in another pixel than the one before."""
    x, y = np.floor(points[:, 0]), np.floor(points[:, 1])
    keep = np.ones(len(points), bool)
    keep[1:-1] = (x[1:-1] != x[:-2]) | (y[1:-1] != y[:-2])
    return np.flatnonzero(keep)


def _distinct(segments: Array) -> Array:
    """The indices of the visible segments, without those that repeat an earlier one."""
    visible = np.flatnonzero(~np.isnan(segments[:, 0]))
    if len(visible) < 32:
        return visible
    packed = np.ascontiguousarray(segments[visible], np.int16).view(np.int64).ravel()
    return visible[np.sort(np.unique(packed, return_index=True)[1])]
