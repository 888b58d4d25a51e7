"""How the selected optimizer does at every setting: a curve for one setting, a heat map for two."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from gdsim.formatting import number
from gdsim.gui.display import Display
from gdsim.gui.panels.sweep_bar import SweepBar
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.plotting.captions import Caption, draw_colour_bar
from gdsim.gui.plotting.drawing import draw_dots, draw_marker, draw_pixels, draw_segments, inside, joined, pen
from gdsim.gui.plotting.layer import Layer
from gdsim.gui.plotting.mapping import Axes, Mapping, Ticks
from gdsim.gui.plotting.scales import Scale, log_ticks, loss_scale
from gdsim.gui.theme import faded, ramp, rgb
from gdsim.gui.view_registry import ViewType
from gdsim.gui.views.basins import diverged_colour, stripes
from gdsim.gui.widgets import boxed, column
from gdsim.settings import Array
from gdsim.studies import Axis, SweepMap

# From best to worst, steadily darker, so that it is clear in greyscale and to colour-blind readers.
HEAT = ("#fdf3c4", "#a5d6a7", "#4aa3a8", "#3a6a9e", "#33305f")
SHADES = 32


def _along(axis: Axis, values: Array | float) -> Array:
    return np.log10(values) if axis.log else np.asarray(values, float)


def _span(axis: Axis) -> tuple[float, float]:
    places = _along(axis, axis.values)
    half = (places[-1] - places[0]) / max(1, len(places) - 1) / 2 or 0.5
    return float(places[0] - half), float(places[-1] + half)


def _ticks(axis: Axis) -> Ticks | None:
    return log_ticks(min(_span(axis)), max(_span(axis)), 8) if axis.log else None


class SweepPlot(Plot):
    def __init__(self, display: Display) -> None:
        super().__init__(display, "Sweep", "Click to adopt those settings.")
        self._picture = Layer()

    @property
    def sweep(self) -> SweepMap | None:
        return self.studies.results.get("sweep") if self.frame.selected else None

    def _values(self, sweep: SweepMap) -> tuple[Array, Scale, str]:
        if self.view.measure == "steps":
            return sweep.steps, Scale(False), "steps to arrive"
        scale = loss_scale(True, sweep.floor, np.nanmin(sweep.loss, initial=0.0))
        return sweep.loss, scale, "final " + scale.title("loss" if sweep.floor is None else "f")

    def axes(self) -> Axes:
        sweep = self.sweep
        if not sweep:
            return Axes((0, 1, 0, 1), shown=False)
        first = sweep.axes[0]
        if len(sweep.axes) == 2:
            second = sweep.axes[1]
            box = (*_span(first), *_span(second))
            return Axes(box, first.title, second.title, _ticks(first), _ticks(second), right_margin=78)
        values, scale, title = self._values(sweep)
        low, high = scale.limits(np.nanmin(values, initial=np.inf), np.nanmax(values, initial=-np.inf))
        return Axes((*_span(first), low, high), first.title, title, _ticks(first), scale.ticks(low, high, 8))

    def _levels(self, sweep: SweepMap) -> Array:
        """Each shade covers the same number of cells, so that close values still get different shades."""
        values = self._values(sweep)[0]
        values = values[np.isfinite(values)]
        return np.quantile(values, np.linspace(0, 1, SHADES + 1)) if values.size else np.arange(SHADES + 1.0)

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        sweep, selected, theme = self.sweep, self.frame.selected, self.theme
        if not sweep or not selected:
            return
        key = (sweep, mapping, self.view.measure, theme, selected.entrant.style)
        self._picture.paint(
            painter, mapping.area, key, partial(self._draw, sweep, mapping, selected.entrant.style)
        )
        now = [
            _along(axis, getattr(selected.entrant.run.optimizer, axis.name, np.nan)) for axis in sweep.axes
        ]
        if len(now) == 1:
            now.append(
                np.interp(now[0], _along(sweep.axes[0], sweep.axes[0].values), self._heights(sweep, mapping))
            )
        if inside(at := mapping.pixels(np.array(now)), mapping.area):
            draw_dots(painter, at[None], theme.paper, 22 * theme.scale, mapping.area)
            draw_marker(painter, theme, selected.entrant.style, at, 7)

    def _heights(self, sweep: SweepMap, mapping: Mapping) -> Array:
        values, scale, _ = self._values(sweep)
        return np.maximum(scale.place(values[0]), mapping.box[2])

    def _draw(self, sweep: SweepMap, mapping: Mapping, style: int, painter: QPainter) -> None:
        theme, area, values = self.theme, mapping.area, self._values(sweep)[0]
        colours = np.full((*values.shape, 3), rgb(theme.panel if len(sweep.axes) == 2 else theme.paper))
        if len(sweep.axes) == 2:
            shades = np.searchsorted(self._levels(sweep)[1:-1], values) / (SHADES - 1)
            colours = np.where(np.isfinite(values)[..., None], ramp(HEAT, shades), colours)
        # Enlarged, so that the stripes are thin even if there are few cells.
        blocks = np.ones((*(max(1, 300 // side) for side in values.shape), 1))
        colours, diverged = np.kron(colours, blocks), np.kron(sweep.diverged[..., None], blocks) > 0
        draw_pixels(
            painter, np.where(diverged, stripes(colours.shape, theme), colours), QRectF(area), smooth=False
        )
        if len(sweep.axes) == 1:
            places = _along(sweep.axes[0], sweep.axes[0].values)
            curve = mapping.pixels(np.column_stack([places, self._heights(sweep, mapping)]))
            painter.setPen(pen(faded(theme.colour(style), 0.9), 2 * theme.scale))
            draw_segments(painter, joined(curve), area)
            draw_dots(painter, curve[:: 1 + len(curve) // 100], theme.colour(style), 5 * theme.scale, area)

    def margin_key(self) -> object:
        return (self.sweep, self.view.measure) if self.sweep and len(self.sweep.axes) == 2 else None

    def draw_margin(self, painter: QPainter, margin: QRect) -> None:
        if sweep := self.sweep:
            floor = self._values(sweep)[1].floor
            # Rounding can put a loss slightly below the lowest possible.
            levels = self._levels(sweep) if floor is None else np.maximum(self._levels(sweep) - floor, 0)
            draw_colour_bar(painter, margin, self.theme, ramp(HEAT, np.linspace(0, 1, SHADES)), levels)

    def captions(self) -> list[Caption]:
        sweep, selected, theme = self.sweep, self.frame.selected, self.theme
        if not sweep or not selected:
            return [Caption(self.studies.status("Sweeping…") if selected else "Tick an optimizer to sweep.")]
        shown = "updating…" if self.studies.is_outdated("sweep") else self._values(sweep)[2]
        captions = [Caption(f"{selected.entrant.label}: {shown}", style=selected.entrant.style)]
        if sweep.diverged.any():
            captions.append(Caption("diverges", swatch=diverged_colour(theme)))
        return [*captions, Caption("blank: never arrives")] if self.view.measure == "steps" else captions

    def _cell(self, sweep: SweepMap, pixel: Array) -> tuple[int, int]:
        point = self.mapping.point(pixel)
        nearest = [
            int(np.abs(_along(a, a.values) - at).argmin()) for a, at in zip(sweep.axes, point, strict=False)
        ]
        return (*nearest, 0)[1], nearest[0]

    def hover_text(self, pixel: Array) -> str:
        if not (sweep := self.sweep):
            return ""
        cell = self._cell(sweep, pixel)
        settings = ", ".join(f"{name} {number(value, 3)}" for name, value in sweep.settings_at(*cell).items())
        steps = "" if np.isnan(sweep.steps[cell]) else f", arrived in {sweep.steps[cell]:,.0f} steps"
        outcome = "diverges" if sweep.diverged[cell] else f"loss {number(sweep.loss[cell], 6)}{steps}"
        is_known = not (sweep.pending[cell] or self.studies.is_outdated("sweep"))
        return f"{settings}: {outcome}" if is_known else settings

    def pressed(self, pixel: Array) -> None:
        if (sweep := self.sweep) and (place := self.playback.selected) is not None:
            settings = sweep.settings_at(*self._cell(sweep, pixel))
            self.editor.attempt(
                lambda e: e.with_optimizer(place, e.optimizers[place].replace(**settings)), "sweep"
            )

    dragged = pressed


@ViewType("sweep", "Sweep", 90)
def sweep_view(display: Display) -> QWidget:
    plot = SweepPlot(display)
    return plot if display.for_file else boxed(column(SweepBar(display), (plot, 1), spacing=0))
