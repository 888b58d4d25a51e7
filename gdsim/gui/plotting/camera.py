"""Projects a height field to the screen, and finds the points that it hides. It uses no OpenGL."""

from functools import cached_property

import numpy as np
from PySide6.QtCore import QRect

from gdsim.gui.plotting.contour_grid import ContourGrid
from gdsim.gui.plotting.mapping import Box
from gdsim.settings import Array
from gdsim.view import View

# The world is a box one unit wide and deep, centred on the origin, and this tall.
HEIGHT = 0.42
_RADIUS = 0.72
_HORIZON_CELLS = 160
_LOG_STRETCH = 1000.0


class Camera:
    def __init__(self, grid: ContourGrid, box: Box, view: View, area: QRect) -> None:
        self.grid, self.box, self._log = grid, box, view.log_height
        self.low, self.high = float(grid.levels[0]), float(grid.levels[-1])
        turn, tilt = np.radians([view.azimuth, view.elevation])
        self.right = np.array([np.cos(turn), np.sin(turn)])
        self.away = np.array([-np.sin(turn), np.cos(turn)])
        self._rise, self._lift = np.sin(tilt), np.cos(tilt)
        tall = 1.42 * self._rise + HEIGHT * self._lift
        self._scale = view.magnify * min(area.width() / 1.62, area.height() / (tall + 0.1))
        self._centre = np.array([area.x() + area.width() / 2, area.y() + area.height() * 0.475])
        self._corner, self._sides = np.array(box[::2]), np.diff(box)[::2]

    def level(self, heights: Array) -> Array:
        """Heights in world units. Those far outside the range are clipped."""
        share = ((heights - self.low) / (self.high - self.low)).clip(-1, 3)
        if self._log:
            share = np.log1p(_LOG_STRETCH * share.clip(min=0)) / np.log1p(_LOG_STRETCH)
        return HEIGHT * share

    def height_of(self, share: Array) -> Array:
        if self._log:
            share = np.expm1(share * np.log1p(_LOG_STRETCH)) / _LOG_STRETCH
        return self.low + share * (self.high - self.low)

    def flat(self, points: Array) -> Array:
        return (points - self._corner) / self._sides - 0.5

    def unflat(self, flat: Array) -> Array:
        return (flat + 0.5) * self._sides + self._corner

    def screen(self, flat: Array, level: Array | float) -> Array:
        up = self._up(flat @ self.away, level)
        return self._centre + self._scale * np.stack([flat @ self.right, -up], axis=-1)

    def project(self, points: Array, heights: Array) -> Array:
        """Rows of (x, y, visible)."""
        flat, level = self.flat(points), self.level(heights)
        across, deep = flat @ self.right, flat @ self.away
        # Compare with the surface a little nearer, so that a point is not hidden by its own slope.
        horizon = self._horizon[(_cell(deep) - 3).clip(min=0), _cell(across)]
        seen = (self._up(deep, level) >= horizon - 0.004) & (np.abs(flat).max(axis=-1) <= 0.505)
        return np.column_stack([self.screen(flat, level), seen])

    def point_at(self, pixel: Array) -> Array | None:
        """The nearest point of the surface under a pixel."""
        across, down = (pixel - self._centre) / self._scale
        deep = np.linspace(-_RADIUS, _RADIUS, 2000)
        flat = across * self.right + deep[:, None] * self.away
        above = self._surface_up(flat, deep) + down
        crossings = np.flatnonzero(above[:-1] * above[1:] <= 0)
        return self.unflat(flat[crossings[0]]) if len(crossings) else None

    def _up(self, deep: Array, level: Array | float) -> Array:
        return deep * self._rise + (level - HEIGHT / 2) * self._lift

    def _surface_up(self, flat: Array, deep: Array) -> Array:
        level = self.level(self.grid.height_at(self.unflat(flat)))
        return np.where(np.abs(flat).max(axis=-1) <= 0.5, self._up(deep, level), np.nan)

    @cached_property
    def _horizon(self) -> Array:
        """By depth and column: the highest place on the screen of the surface at that depth or nearer."""
        line = np.linspace(-_RADIUS, _RADIUS, _HORIZON_CELLS)
        flat = line[None, :, None] * self.right + line[:, None, None] * self.away
        return np.maximum.accumulate(np.nan_to_num(self._surface_up(flat, line[:, None]), nan=-9), axis=0)


def _cell(place: Array) -> Array:
    share = (np.nan_to_num(place).clip(-_RADIUS, _RADIUS) + _RADIUS) / (2 * _RADIUS)
    return np.rint(share * (_HORIZON_CELLS - 1)).astype(int)
