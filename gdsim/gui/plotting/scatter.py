"""The data as dots, or as a density image when there are too many for dots."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from gdsim.gui.plotting.drawing import draw_dots, draw_pixels
from gdsim.gui.plotting.mapping import Box, Mapping, padded
from gdsim.gui.theme import Theme, faded, ramp
from gdsim.problems.training import Training
from gdsim.settings import Array

MAX_DOTS = 15_000
# The rows are shuffled, so this many of them have the same density as all.
MAX_ROWS_DRAWN = 120_000
DRAWING_BOX = (-6.0, 6.0, -4.0, 4.0)
_SHADES = 9


class Scatter:
    """With one feature, the target is the second axis."""

    def __init__(self, training: Training) -> None:
        self.data = data = training.data
        plane, cut = data.plane, int(MAX_ROWS_DRAWN * len(data.train_targets) / max(1, data.rows))
        self.is_curve = plane.dimensions == 1
        self.labels = (*plane.labels, data.target_name)[:2]
        targets = np.concatenate([data.train_targets[:cut], data.test_targets[: MAX_ROWS_DRAWN - cut]])
        self.targets = targets if data.classes else data.target_in_own_units(targets)
        places = np.vstack([plane.train[:cut], plane.test[: MAX_ROWS_DRAWN - cut]])
        self.places = np.column_stack([places, self.targets]) if self.is_curve else places
        self.trained = len(plane.train[:cut])
        self.box: Box = DRAWING_BOX
        if training.settings.dataset != "drawn":
            self.box = tuple(end for along in self.places.T for end in padded(along.min(), along.max()))
        self._target_range = padded(self.targets.min(), self.targets.max(), 0) if data.rows else (0, 1)

    def colours_of(self, predictions: Array, theme: Theme) -> Array:
        """From probabilities, or from one value, along the last axis."""
        if self.data.classes:
            return np.nan_to_num(predictions) @ theme.class_colours(len(self.data.classes))
        return self._heat(self._share(np.nan_to_num(predictions[..., 0])), theme)

    def _share(self, values: Array) -> Array:
        low, high = self._target_range
        return ((values - low) / (high - low)).clip(0, 1)

    def _heat(self, shares: Array, theme: Theme) -> Array:
        return ramp((theme.classes[0], theme.heights[2], theme.classes[1]), shares)

    def draw(self, mapping: Mapping, theme: Theme, painter: QPainter) -> None:
        area, pixels = mapping.area, mapping.pixels(self.places)
        if self.data.classes:
            groups, colours = self.targets, theme.class_colours(len(self.data.classes))
        elif self.is_curve:
            groups, colours = np.zeros(len(pixels), int), theme.class_colours(1)
        else:
            groups = np.rint(self._share(self.targets) * (_SHADES - 1)).astype(int)
            colours = self._heat(np.linspace(0, 1, _SHADES), theme) * 0.88
        if len(pixels) > MAX_DOTS:
            self._draw_density(painter, mapping, pixels, colours[groups])
            return
        size = (
            float(np.clip(0.3 * np.sqrt(area.width() * area.height() / max(1, len(pixels))), 1.5, 8))
            * theme.scale
        )
        for group, colour in enumerate(colours.astype(int).tolist()):
            draw_dots(painter, pixels[groups == group], faded(QColor(*colour), 0.8), size, area)

    def _draw_density(self, painter: QPainter, mapping: Mapping, pixels: Array, colours: Array) -> None:
        area = mapping.area
        columns, rows = max(1, area.width() // 2), max(1, area.height() // 2)
        x, y = (pixels[:, 0] - area.x()) / 2, (area.bottom() - pixels[:, 1]) / 2
        seen = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        cells = y[seen].astype(int) * columns + x[seen].astype(int)
        counts = np.bincount(cells, minlength=rows * columns)
        means = [np.bincount(cells, channel[seen], rows * columns) / counts.clip(1) for channel in colours.T]
        opacity = 255 * (counts > 0) * (0.35 + 0.65 * np.log1p(counts) / np.log1p(counts.max(initial=1)))
        # PDF viewers blend in the colours of transparent cells, so these repeat the last filled cell's.
        filled = np.maximum.accumulate(np.where(counts > 0, np.arange(len(counts)), 0))
        image = np.column_stack([np.transpose(means)[filled], opacity])
        draw_pixels(painter, image.reshape(rows, columns, 4), QRectF(area), False)
