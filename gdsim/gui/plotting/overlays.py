"""Arrows and ellipses that show the parts of a step. They are drawn from its terms, for any rule."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter

from gdsim.formatting import coordinates, number
from gdsim.gui.display import Display
from gdsim.gui.names import term_name
from gdsim.gui.plotting.captions import Caption
from gdsim.gui.plotting.contour_grid import grid_lines
from gdsim.gui.plotting.drawing import (
    arrow_segments,
    draw_marker,
    draw_ring,
    draw_segments,
    inside,
    joined,
    pen,
)
from gdsim.gui.plotting.mapping import Box
from gdsim.gui.theme import Theme, faded
from gdsim.problems.surface import Surface
from gdsim.settings import Array
from gdsim.simulation import Standing
from gdsim.simulation.curvature import Curvature

# From rows of coordinates to rows of (x, y) or (x, y, visible).
Project = Callable[[Array], Array]
# Overlay: the term that it draws, how, and what it is called.
_OF_TERMS = {
    "scale": ("rate", "scale", "Rate per coordinate"),
    "gradient": ("g", "gradient", "Negative gradient"),
    "momentum": ("carry", "move", "Momentum part"),
    "step": ("delta", "move", "Step"),
    "lookahead": ("ahead", "point", "Look-ahead point"),
}
_TITLES = {term: title for term, _, title in _OF_TERMS.values()}
_SHAPES = {
    "minimum": "like a minimum",
    "maximum": "like a maximum",
    "saddle": "like a saddle",
    "flat": "little",
}
_CIRCLE = np.column_stack([np.cos(np.linspace(0, 2 * np.pi, 49)), np.sin(np.linspace(0, 2 * np.pi, 49))])


class StepOverlays:
    """Draws when it is created. `key` then holds the captions that say what was drawn."""

    def __init__(self, painter: QPainter, area: QRect, box: Box, project: Project, display: Display) -> None:
        playback, view = display.workspace.playback, display.workspace.editor.view
        self.key: list[Caption] = []
        self._painter, self._area, self._project, self._theme = painter, area, project, display.theme
        self._epsilon = 1e-4 * min(box[1] - box[0], box[3] - box[2])
        standing, moment, wanted = playback.frame.selected, playback.frame.moment, view.overlays
        if not standing or not moment:
            return
        terms, origin, theme = moment.terms, moment.before.w, display.theme
        if problem := standing.entrant.run.problem.offering("formula"):
            terms = terms or {"g": problem.gradient(origin)}
            if "curvature" in wanted:
                self._curvature(problem, standing.w)
            if "ghost" in wanted:
                self._next_step(standing)
        colours = {"gradient": theme.danger, "momentum": theme.accent, "step": theme.ink, "scale": theme.good}
        for overlay, (term, drawn, title) in _OF_TERMS.items():
            if overlay in wanted and term in terms and playback.line is None:
                self._term(terms, term, drawn, origin, colours.get(overlay, theme.warning), title)
        if playback.line is not None and playback.line < len(playback.lines):
            line = playback.lines[playback.line]
            term, drawn = ("delta", "move") if line.term == "w" else (line.term, line.drawn)
            if drawn and term in terms:
                title = _TITLES.get(term) or f"{'Negative ' if drawn == 'gradient' else ''}{term_name(term)}"
                self._term(terms, term, drawn, origin, theme.accent, title, 3.2)

    def _term(
        self, terms: Any, term: str, drawn: str, origin: Array, colour: str, title: str, width: float = 2.2
    ) -> None:
        value, at, scale = terms[term] + np.zeros_like(origin), self._pixel(origin), self._theme.scale
        remark = ""
        if drawn == "gradient":
            # Only the direction: a gradient is not in the units of the axes.
            value = -value
            origin = terms["ahead"] if term in ("g", "raw") and "ahead" in terms else origin
            at, heading = self._pixel(origin), self._jacobian(origin) @ value
            self._arrow(at, at + heading / np.hypot(*heading) * 64 * scale, colour, width)
        elif drawn == "move":
            # A step too short to see is magnified, and so are its parts.
            length = np.hypot(*self._jacobian(origin) @ (terms["delta"] + np.zeros_like(origin)))
            times = 10 ** int(np.nan_to_num(np.ceil(np.log10(14 * scale / length))).clip(0, 6))
            tip = self._pixel(origin + value) if times == 1 else at + self._jacobian(origin) @ value * times
            self._arrow(at, tip, colour, width)
            remark = f", drawn ×{times:,}" if times > 1 else ""
        elif drawn == "point":
            self._stroke(joined(np.array([at, self._pixel(value)])), colour, 1.2, dashed=True)
            if inside(self._pixel(value), self._area):
                draw_ring(self._painter, self._pixel(value), 5 * scale, pen(colour, width * scale))
        else:
            axes = self._jacobian(origin)
            axes = axes / np.linalg.norm(axes, axis=0) * np.maximum(np.abs(value / np.abs(value).max()), 0.04)
            self._ellipse(at, axes * 38 * scale, colour)
        self.key.append(Caption(f"{title} {coordinates(value)}{remark}", "key", swatch=colour))

    def _curvature(self, surface: Surface, w: Array) -> None:
        """The contour of the local quadratic: long where the surface is flat, short where it is steep."""
        curvature, theme = Curvature.at(surface, w), self._theme
        sizes = np.abs(curvature.values)
        axes = self._jacobian(w) @ (curvature.axes / np.sqrt(np.maximum(sizes, 1e-4 * sizes.max() + 1e-300)))
        self._ellipse(
            self._pixel(w), axes / np.linalg.norm(axes, axis=0).max() * 70 * theme.scale, theme.muted
        )
        text = f"Curves {_SHAPES[curvature.shape]}: λ = {coordinates(curvature.values)}"
        text += f", condition number {number(curvature.condition, 3)}" if len(w) > 1 else ""
        self.key.append(Caption(text, "key", swatch=theme.muted))

    def _next_step(self, standing: Standing) -> None:
        run, style = standing.entrant.run, standing.entrant.style
        if run.done > standing.step:
            ends = self._project(run.path[standing.step : standing.step + 2])
            self._stroke(joined(ends), self._theme.colour(style).name(), 1.2, dashed=True)
            if inside(ends[1], self._area):
                draw_marker(self._painter, self._theme, style, ends[1], hollow=True)

    def _pixel(self, point: Array) -> Array:
        return self._project(point[None])[0, :2]

    def _jacobian(self, point: Array) -> Array:
        """Pixels moved for a unit along each coordinate, as columns."""
        moved = self._project(point + self._epsilon * np.eye(len(point)))[:, :2]
        return (moved - self._pixel(point)).T / self._epsilon

    def _ellipse(self, at: Array, axes: Array, colour: str) -> None:
        spokes = np.hstack([at - axes.T, at + axes.T])
        rim = joined(at + _CIRCLE @ axes.T) if axes.shape[1] == 2 else np.empty((0, 4))
        self._stroke(np.vstack([spokes, rim]), colour, 1.4)

    def _arrow(self, tail: Array, tip: Array, colour: str, width: float) -> None:
        segments = arrow_segments(tail[None], tip[None], 10 * self._theme.scale)
        self._stroke(segments, self._theme.paper, width + 2)
        self._stroke(segments, colour, width)

    def _stroke(self, segments: Array, colour: str, width: float, dashed: bool = False) -> None:
        self._painter.setPen(pen(colour, width * self._theme.scale, dashed))
        draw_segments(self._painter, segments, self._area)


def _downhill(surface: Surface, points: Array, sides: Array) -> Array:
    """The downhill direction at each row of `points`, scaled to the length of the box."""
    way = -surface.gradient(points.T).T
    return way / np.linalg.norm(way / sides, axis=1, keepdims=True)


def _grid_points(box: Box, columns: int, rows: int) -> Array:
    xs, ys = (line[1::2] for line in grid_lines(box, 2 * columns + 1, 2 * rows + 1))
    return np.array(np.meshgrid(xs, ys)).reshape(2, -1).T


def _visible(pixels: Array) -> Array:
    return np.where(pixels[..., 2:] > 0, pixels[..., :2], np.nan) if pixels.shape[-1] > 2 else pixels


def draw_fields(
    painter: QPainter, area: QRect, box: Box, project: Project, surface: Surface, theme: Theme, wanted: Any
) -> None:
    """The gradient field and the flow lines, which are the same at every step."""
    sides = np.diff(box)[::2]
    if "flow" in wanted:
        places = [_grid_points(box, 10, 8)]
        for _ in range(90):
            here = places[-1]
            way = _downhill(surface, here, sides)
            halfway = _downhill(surface, here + 0.004 * way, sides)
            # A line ends where its direction reverses, or at the edge.
            goes_on = ((way * halfway / sides**2).sum(axis=1) > -0.5) & (
                (here >= box[::2]) & (here <= box[1::2])
            ).all(axis=1)
            places.append(np.where(goes_on[:, None], here + 0.008 * halfway, np.nan))
        lines = np.stack(places, axis=1)
        painter.setPen(pen(faded(theme.accent, 0.4), theme.scale))
        draw_segments(painter, joined(_visible(project(lines.reshape(-1, 2))).reshape(lines.shape)), area)
    if "field" in wanted:
        seeds = _grid_points(box, max(4, area.width() // 44), max(4, area.height() // 44))
        tails = _visible(project(seeds))
        heading = project(seeds + 1e-4 * _downhill(surface, seeds, sides))[:, :2] - tails
        steepness = np.linalg.norm(surface.gradient(seeds.T), axis=0).argsort().argsort() / len(seeds)
        reach = heading / np.linalg.norm(heading, axis=1, keepdims=True) * (5 + 6 * steepness[:, None])
        painter.setPen(pen(faded(theme.muted, 0.75), 1.1 * theme.scale))
        draw_segments(painter, arrow_segments(tails - reach, tails + reach, 5), area)
