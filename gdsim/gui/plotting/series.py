"""A quantity against time: the loss, any term of a rule, the accuracy, or the learning rate."""

import math
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QLineF
from PySide6.QtGui import QPainter

from gdsim.formatting import number
from gdsim.gui.display import Display
from gdsim.gui.names import term_name
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.plotting.drawing import draw_marker, draw_segments, holds, joined, pen
from gdsim.gui.plotting.mapping import Axes, Mapping
from gdsim.gui.plotting.scales import Scale, loss_scale, round_spacing
from gdsim.gui.plotting.trails import WIDTH, Trail, Trails
from gdsim.gui.theme import faded
from gdsim.settings import Array
from gdsim.simulation import Run, Standing

Quantity = Literal["chosen", "score", "lr"]
DASH = 4  # pixels


class Series(NamedTuple):
    standing: Standing
    # All that is recorded, of which the first `shown` are not after the cursor.
    values: Array
    shown: int
    # The step of each value, or None if there is one for every step.
    steps: Array | None = None
    dashed: bool = False


class SeriesPlot(Plot):
    def __init__(self, display: Display, quantity: Quantity, name: str) -> None:
        super().__init__(display, name, "Click or drag to move the cursor.")
        self._quantity = quantity
        self._trails = Trails()
        self.needs = lambda problem: quantity != "score" or len(problem.metric_names) > 1
        self._series: list[Series] = []
        self._scale = Scale(False)
        # For each series: how many values have been read, and the lowest and highest of them.
        self._extents: dict[tuple[Run, bool, str, int], tuple[int, float, float]] = {}
        self._rates: dict[Run, tuple[Array, Array]] = {}

    @property
    def _is_loss(self) -> bool:
        return self._quantity == "chosen" and self.view.plot == "loss"

    def prepare(self) -> None:
        standings = self.frame.standings
        if self._quantity == "lr":
            runs = [each.entrant.run for each in standings]
            self._rates = {run: self._rates.get(run) or _schedule(run) for run in runs}
        self._series = [series for standing in standings for series in self._series_of(standing)]

    def _series_of(self, standing: Standing) -> list[Series]:
        run, view = standing.entrant.run, self.view
        if self._quantity == "lr":
            steps, rates = self._rates[run]
            return [Series(standing, rates, len(rates), steps)]
        if self._quantity == "chosen" and not self._is_loss:
            watched = run.watch == (view.plot, view.coordinate)
            return [Series(standing, run.watched[: run.done + 1], standing.step + 1)] if watched else []
        if run.has_losses:
            return [Series(standing, run.losses[: run.done + 1], standing.step + 1)]
        curves, first = run.curves[: run.measured], int(self._quantity == "score")
        shown = min(len(curves), run.checkpoints_until(standing.step))
        steps = np.array(run.checkpoint_steps[: len(curves)])
        splits = (False, True) if shown and not math.isnan(run.estimate(0).test_loss) else (False,)
        return [Series(standing, curves[:, first + 2 * test], shown, steps, test) for test in splits if shown]

    # The axes

    def _times(self, run: Run, steps: Array | int) -> Any:
        if self.view.against == "steps" or self._quantity == "lr":
            return np.asarray(steps) / self.frame.problem.steps_per_epoch
        if run.has_losses:
            return run.evaluations[steps]
        states = [*run.checkpoints, run.front]
        return np.interp(
            steps, [state.t for state in states], [state.gradients + state.values for state in states]
        )

    def _end(self) -> float:
        """A short run is shown whole. For a long one, the axis doubles whenever the cursor nears its end."""
        frame = self.frame
        if self.view.against == "evaluations" and self._quantity != "lr":
            whole = frame.simulation.reached == frame.steps <= 1000
            ends = [
                (each.entrant.run, each.entrant.run.done if whole else each.step) for each in frame.standings
            ]
            most = max([10.0, *(float(self._times(*end)) for end in ends)])
            return math.ceil(most / round_spacing(most, 4)) * round_spacing(most, 4)
        steps = frame.steps
        halvings = (
            int(math.log2(steps / max(frame.step, 500))) if steps > 1000 and self._quantity != "lr" else 0
        )
        return steps / 2**halvings / frame.problem.steps_per_epoch

    def _extent(self) -> tuple[float, float]:
        extents, lowest, highest, view = {}, math.inf, -math.inf, self.view
        for series in self._series:
            run, values = series.standing.entrant.run, series.values
            key = (run, series.dashed, view.plot, view.coordinate)
            seen, low, high = self._extents.get(key, (0, math.inf, -math.inf))
            if len(fresh := values[seen:]):
                fresh = fresh[np.isfinite(fresh)]
                low, high = min(low, fresh.min(initial=low)), max(high, fresh.max(initial=high))
            extents[key] = len(values), low, high
            if run.ending and self._quantity != "lr":
                # A run that diverges leaves the plot. Fitting the axis to it would flatten the other curves.
                early = values[:2][np.isfinite(values[:2])][:1]
                low, high = early.min(initial=math.inf), early.max(initial=-math.inf)
            lowest, highest = min(lowest, low), max(highest, high)
        self._extents = extents
        return lowest, highest

    def axes(self) -> Axes:
        view, problem = self.view, self.frame.problem
        lowest, highest = self._extent()
        name = term_name(view.plot)
        if self._quantity == "score":
            name = "accuracy" if "classes" in problem.offers else "R²"
            self._scale, lowest, highest = Scale(False), max(lowest, -0.2), 0.985
        elif self._quantity == "lr":
            self._scale, lowest = Scale(False), 0.0
        elif self._is_loss:
            name, floor = problem.loss_symbol, problem.floor
            self._scale = loss_scale(view.log_loss and highest > lowest, floor, lowest)
            first = float(self._series[0].values[0]) if self._series else math.nan
            # If any run descends, limit the axis, so that a rising run does not flatten its curve.
            if first - lowest > 0.01 * abs(first):
                highest = min(
                    highest, first + (100 if view.log_loss else 1) * (first - lowest) + 1e-3 * abs(first)
                )
        else:
            self._scale = Scale(view.log_loss and lowest >= 0)
            names = problem.names
            if view.plot != "lr":
                chosen = 0 < view.coordinate <= len(names)
                name = f"{name}, {names[view.coordinate - 1]:.16}" if chosen else f"|{name}|"
        low, high = self._scale.limits(lowest, highest)
        high = 1.01 if self._quantity == "score" else high
        ticks = self._scale.ticks(low, high, max(2, int(self.area.height() / (26 * self.theme.scale))))
        if self._quantity == "lr" and math.isfinite(highest):
            # This plot is not tall enough for more ticks.
            ticks = [(0.0, "0"), (highest, number(highest, 2))]
        unit = "epoch" if "data" in problem.offers else "step"
        time = "evaluations" if view.against == "evaluations" else unit
        time += "  (dashed: test)" if any(series.dashed for series in self._series) else ""
        titles = ("", "lr") if self._quantity == "lr" else (time, self._scale.title(name))
        left = 7 * max([5, *(len(text) for _, text in ticks)]) + 23
        return Axes((0, self._end(), low, high), *titles, None, ticks, left_width=left, right_margin=24)

    # Drawing

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        theme, area, frame = self.theme, mapping.area, self.frame
        painter.setPen(pen(faded(theme.rule, 0.6), 0))
        for place, _ in (self._axes and self._axes[0].y_ticks) or ():
            y = round(mapping.pixels(np.array([0, place]))[1]) + 0.5
            painter.drawLine(QLineF(area.left(), y, area.right(), y))
        trails = [self._trail(series, mapping) for series in self._series]
        key = (mapping, self._scale, self.view.plot, self.view.coordinate, self.view.against)
        if self._trails.paint(painter, area, key, trails, self.display):
            self.viewport().update(area)
        for series, trail in zip(self._series, trails, strict=True):
            standing = series.standing
            if standing is frame.selected:
                x = mapping.pixels(np.array([self._times(standing.entrant.run, standing.step), 0]))[0]
                painter.setPen(pen(faded(theme.muted, 0.5)))
                draw_segments(painter, np.array([[x, area.top(), x, area.bottom()]]), area)
            if not series.dashed and self._quantity != "lr":
                self._draw_head(painter, mapping, series, trail)

    def _draw_head(self, painter: QPainter, mapping: Mapping, series: Series, trail: Trail) -> None:
        standing, theme = series.standing, self.theme
        value = series.values[series.shown - 1]
        if standing.metrics and series.steps is not None:
            value = standing.metrics.accuracy if self._quantity == "score" else standing.loss
        head = self._pixels(mapping, standing.entrant.run, np.array([standing.step]), np.array([value]))
        if trail.length and (trail.length != series.shown or series.steps is not None):
            painter.setPen(pen(theme.colour(trail.style), WIDTH * theme.scale))
            draw_segments(
                painter, joined(np.vstack([trail.pixels(trail.length - 1, trail.length), head])), mapping.area
            )
        if holds(mapping.area, head[0, 0], head[0, 1], margin=4):
            draw_marker(painter, theme, trail.style, head[0], 4.2)

    def _pixels(self, mapping: Mapping, run: Run, steps: Array, values: Array) -> Array:
        places = np.maximum(self._scale.place(values), mapping.box[2]) if self._scale.log else values
        return mapping.pixels(np.array([self._times(run, steps), places]).T)

    def _trail(self, series: Series, mapping: Mapping) -> Trail:
        """At most a few points a pixel, however long the run."""
        run, style = series.standing.entrant.run, series.standing.entrant.style
        values, steps, pixels = series.values, series.steps, partial(self._pixels, mapping, run)
        if steps is not None and series.dashed:
            known = pixels(steps[: series.shown], values[: series.shown])

            def dashes(first: int, end: int) -> Array:
                places = np.arange(first, end)
                x = known[0, 0] + DASH * places
                return np.column_stack([x, np.interp(x, *known.T), places % 2])

            reach = min(known[-1, 0] - known[0, 0], mapping.area.width())
            return Trail((run, "test"), style, int(reach // DASH) + 1, dashes)

        def points(first: int, end: int) -> Array:
            return pixels(np.arange(first, end) if steps is None else steps[first:end], values[first:end])

        per_step = self._times(run, run.done) / run.done if run.done and steps is None else 1.0
        block = 2 ** int(math.log2(max(1, mapping.box[1] / max(per_step, 1e-12) / mapping.area.width())))
        if steps is not None or block < 4:
            return Trail(run, style, series.shown, points)

        def envelope(first: int, end: int) -> Array:
            """The highest and then the lowest value of each block."""
            blocks = values[first // 2 * block : (end + 1) // 2 * block].reshape(-1, block)
            extremes = np.column_stack(
                [np.fmax.reduce(blocks, axis=1), np.fmin.reduce(blocks, axis=1)]
            ).ravel()
            return pixels(np.arange(first, end) * block // 2, extremes[first % 2 :][: end - first])

        return Trail((run, block), style, series.shown // block * 2, envelope)

    def hover_text(self, pixel: Array) -> str:
        step, selected = self._step_at(pixel), self.frame.selected
        for series in self._series:
            if series.standing is selected:
                index = (
                    step if series.steps is None else int(np.searchsorted(series.steps, step, "right")) - 1
                )
                if index < series.shown:
                    return f"step {step:,}   {selected.entrant.label} {number(series.values[index], 6)}"
        return f"step {step:,}"

    def _step_at(self, pixel: Array) -> int:
        time, frame = max(0.0, self.mapping.point(pixel)[0]), self.frame
        if self.view.against == "steps" or self._quantity == "lr" or not frame.selected:
            return round(time * self.frame.problem.steps_per_epoch)
        run = frame.selected.entrant.run
        steps = np.unique(np.linspace(0, run.done, 2000).astype(int))
        return int(steps[np.abs(self._times(run, steps) - time).argmin()])

    def pressed(self, pixel: Array) -> None:
        self.playback.go_to(self._step_at(pixel))

    dragged = pressed


def _schedule(run: Run) -> tuple[Array, Array]:
    steps = np.unique(np.linspace(1, run.steps, 600).round().astype(int))
    return steps, run.optimizer.lr_at(steps, run.steps)
