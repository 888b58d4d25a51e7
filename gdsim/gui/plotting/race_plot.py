"""Paths, markers and overlays on a height field in any projection. A click sets the start."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter

from gdsim.gui.display import Display
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.plotting.captions import Caption, draw_text
from gdsim.gui.plotting.drawing import draw_dots, draw_marker, draw_ring, draw_segments, holds, pen
from gdsim.gui.plotting.height_field import HeightField, HeightFieldCache
from gdsim.gui.plotting.layer import Layer
from gdsim.gui.plotting.mapping import Box, Mapping
from gdsim.gui.plotting.overlays import Project, StepOverlays, draw_fields
from gdsim.gui.plotting.trails import WIDTH, Trail, Trails
from gdsim.gui.theme import faded
from gdsim.settings import Array
from gdsim.simulation import Frame, Standing
from gdsim.workspace.signals import subscribe

CLICK_RADIUS = 5  # pixels from a dot within which a click selects that dot
MAX_PICKED = 20_000


def stop_captions(frame: Frame, colour: str) -> list[Caption]:
    """Why the first few runs that stopped did so."""
    stopped = [each for each in frame.standings if each.stopped]
    captions = [
        Caption(f"{each.entrant.label}: {each.verdict.reason}", style=each.entrant.style, colour=colour)
        for each in stopped[:3]
    ]
    if len(stopped) > 3:
        captions.append(Caption(f"{len(stopped) - 3} more stopped; see the standings.", colour=colour))
    return captions if frame.standings else [Caption("Tick an optimizer to put it in the race.")]


class RacePlot(Plot):
    """Subclasses draw the background and say how points are projected and picked."""

    def __init__(self, display: Display, name: str, tip: str) -> None:
        super().__init__(display, name, tip)
        self._trails, self._background = Trails(), Layer()
        self._key: list[Caption] = []
        self._fields: HeightFieldCache = display.shared(HeightFieldCache)
        subscribe(self.refresh, self._fields.changed, self.workspace.swarm.changed)

    def projection(self, field: HeightField, mapping: Mapping) -> tuple[object, Box, Project]:
        """What the projection depends on, the box that it shows, and the projection."""
        raise NotImplementedError

    def background_key(self, key: object) -> object:
        return self.is_changing(key)

    def draw_background(self, painter: QPainter, field: HeightField, mapping: Mapping) -> None:
        raise NotImplementedError

    def point_at(self, pixel: Array) -> Array | None:
        raise NotImplementedError

    @property
    def field(self) -> HeightField | None:
        return self._fields.field

    @property
    def shown_runs(self) -> Sequence[Standing]:
        return self.frame.standings

    def prepare(self) -> None:
        self._fields.update()

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        field, area = self.field, mapping.area
        self._key = []
        if field is None:
            return
        theme, frame = self.theme, self.frame
        key, box, project = self.projection(field, mapping)
        fields = [name for name in ("field", "flow") if name in self.view.overlays]

        def draw_background(editor: QPainter) -> None:
            self.draw_background(editor, field, mapping)
            if field.surface and len(field.labels) == 2:
                draw_fields(editor, area, box, project, field.surface, theme, fields)

        self._background.paint(painter, area, (key, self.background_key(key), fields, theme), draw_background)
        if (swarm := self.workspace.swarm.positions.value) is not None and frame.selected and field.surface:
            colour = faded(theme.colour(frame.selected.entrant.style), 0.55)
            pixels = project(swarm.T)
            draw_dots(painter, pixels[pixels[:, 2] > 0] if pixels.shape[1] > 2 else pixels, colour, 2.2, area)

        tracks = [self._track(field, standing) for standing in self.shown_runs]
        full_length = frame.steps if field.every_step else 256
        trails = [
            Trail(each.entrant.run, each.entrant.style, len(path), partial(_part, project, path), full_length)
            for each, (path, _) in zip(self.shown_runs, tracks, strict=True)
        ]
        if self._trails.paint(painter, area, key, trails, self.display):
            self.viewport().update(area)
        self._draw_start_and_minima(painter, area, project, field)
        if field.every_step:
            self._key = StepOverlays(painter, area, box, project, self.display).key
        if tracks:
            ends = project(np.array([(path[-1], head) for path, head in tracks]).reshape(2 * len(tracks), -1))
            self._draw_heads(painter, area, ends.reshape(len(tracks), 2, -1))

    def _track(self, field: HeightField, standing: Standing) -> tuple[Array, Array]:
        """The finished part of a path, and its current position."""
        path, glide = field.path(standing), self.playback.glide
        if not field.every_step:
            return path, field.head(standing)
        if glide == 1 or len(path) == 1 or standing.step < self.frame.step:
            return path, path[-1]
        return path[:-1], path[-2] + glide * (path[-1] - path[-2])

    def _draw_start_and_minima(
        self, painter: QPainter, area: QRect, project: Project, field: HeightField
    ) -> None:
        theme = self.theme
        *minima, start = project(np.vstack([field.minima, field.start]))[:, :2]
        for colour, width in ((theme.paper, 3.6), (theme.ink, 1.4)):
            painter.setPen(pen(colour, width * theme.scale))
            arms = 7 * theme.scale * np.array([[-1, 0, 1, 0], [0, -1, 0, 1]])
            draw_segments(painter, (np.tile(np.reshape(minima, (-1, 1, 2)), 2) + arms).reshape(-1, 4), area)
        if holds(area, *start):
            draw_ring(painter, start, 10 * theme.scale, pen(theme.ink, 1.4 * theme.scale))
            painter.setFont(theme.font(11))
            painter.setPen(QColor(theme.muted))
            draw_text(painter, start - (0, 20 * theme.scale), "start")

    def _draw_heads(self, painter: QPainter, area: QRect, ends: Array) -> None:
        theme, frame = self.theme, self.frame
        # The selected one goes on top.
        for each, (last, head) in sorted(
            zip(self.shown_runs, ends.tolist(), strict=True), key=lambda pair: pair[0] is frame.selected
        ):
            hidden = len(head) > 2 and not head[2]
            painter.setOpacity(0.45 if hidden else 1)
            if last != head:
                painter.setPen(pen(theme.colour(each.entrant.style), WIDTH * theme.scale))
                draw_segments(painter, np.array([last[:2] + head[:2]]), area)
            if holds(area, head[0], head[1], 8):
                radius = 7 if each is frame.selected else 5.5
                draw_marker(painter, theme, each.entrant.style, head, radius, each.stopped)
        painter.setOpacity(1)

    def captions(self) -> list[Caption]:
        field, frame = self.field, self.frame
        note = field.note(frame) if field else "Working out the loss landscape…"
        captions = [*self._key, *stop_captions(frame, self.theme.danger)]
        if error := self.workspace.swarm.positions.error:
            captions.append(Caption(f"No swarm: {error}", colour=self.theme.danger))
        return [*captions, Caption(note)] if note else captions

    def key_side(self) -> str:
        field = self.field
        start = self.projection(field, self.mapping)[2](field.start[None])[0, 0] if field else 0
        return "left" if start > self.area.center().x() else "right"

    def hover_text(self, pixel: Array) -> str:
        field, point = self.field, self.point_at(pixel)
        return field.describe(point) if field and point is not None else ""

    # A click on a dot goes to its step; any other click, and a drag, moves the start.

    def dragged(self, pixel: Array) -> None:
        self.set_start(pixel)

    def released(self, pixel: Array, was_dragged: bool) -> None:
        if not was_dragged and not self._seek_dot(pixel):
            self.set_start(pixel)

    def set_start(self, pixel: Array) -> None:
        field, area = self.field, self.area
        point = self.point_at(pixel.clip((area.left(), area.top()), (area.right(), area.bottom())))
        if field and field.can_set_start and point is not None and self._shows_the_experiment():
            # Round to about the size of a pixel, so that the start can be read and typed.
            sides = np.diff(self.projection(field, self.mapping)[1])[::2]
            start = [
                round(x, 3 - math.floor(math.log10(side))) for x, side in zip(point, sides, strict=False)
            ]
            start = np.clip(start, -1e15, 1e15).tolist()
            self.editor.attempt(lambda experiment: experiment.with_problem(start=start), "start")

    def _shows_the_experiment(self) -> bool:
        shown, wanted = self.frame.problem, self.editor.simulation.problem
        return shown.settings.kind == wanted.settings.kind and shown.shapes == wanted.shapes

    def _seek_dot(self, pixel: Array) -> bool:
        field = self.field
        if field is None:
            return False
        project, hits = self.projection(field, self.mapping)[2], []
        for standing in self.frame.standings:
            with np.errstate(all="ignore"):
                distances = np.hypot(*(project(field.path(standing)[:MAX_PICKED])[:, :2] - pixel).T)
            index = int(np.nan_to_num(distances, nan=np.inf).argmin())
            if index and distances[index] <= CLICK_RADIUS * self.theme.scale:
                step = index if field.every_step else standing.entrant.run.checkpoint_steps[index]
                hits.append((distances[index], step, standing.entrant.place))
        if hits:
            _, step, place = min(hits)
            self.playback.go_to(step)
            self.editor.show(selected=place + 1)
        return bool(hits)


def _part(project: Project, path: Array, first: int, end: int) -> Array:
    return project(path[first:end])
