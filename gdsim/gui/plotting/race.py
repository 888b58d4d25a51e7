"""Paths over a terrain, however it is projected: trails, heads, overlays, and setting the start."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter

from gdsim.gui.player import Player
from gdsim.gui.plotting.canvas import Latest, Plot
from gdsim.gui.plotting.captions import Caption, draw_text
from gdsim.gui.plotting.drawing import draw_dots, draw_marker, draw_ring, draw_segments, holds, pen
from gdsim.gui.plotting.height_field import SurfaceTerrain, Surveyor, Terrain
from gdsim.gui.plotting.layer import Layer
from gdsim.gui.plotting.mapping import Box, Mapping
from gdsim.gui.plotting.overlays import Project, StepOverlays, draw_fields
from gdsim.gui.plotting.trails import WIDTH, Trail, Trails
from gdsim.gui.theme import faded
from gdsim.settings import Array
from gdsim.simulation import Frame, Standing
from gdsim.studies import Swarm
from gdsim.tasks.jobs import Job

GRAB = 5  # pixels from a dot within which a click means that dot
MAX_PICKED = 20_000


def stoppages(frame: Frame, colour: str) -> list[Caption]:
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
    """Subclasses draw the ground and say how points are projected and picked."""

    def __init__(self, player: Player, surveyor: Surveyor, name: str, tip: str) -> None:
        super().__init__(player, name, tip)
        self.surveyor = surveyor
        self._trails, self._ground = Trails(), Layer()
        self._key: list[Caption] = []
        self._swarm: tuple[object, Swarm] | None = None
        self._members: Latest[tuple[Swarm, Array]] = Latest(self)

    def scenery(self, terrain: Terrain, mapping: Mapping) -> tuple[object, Box, Project]:
        """What the projection depends on, the box that it shows, and the projection."""
        raise NotImplementedError

    def ground_key(self, key: object) -> object:
        return self.hurried(key)

    def draw_ground(self, painter: QPainter, terrain: Terrain, mapping: Mapping) -> None:
        raise NotImplementedError

    def point_at(self, pixel: Array) -> Array | None:
        raise NotImplementedError

    @property
    def racers(self) -> Sequence[Standing]:
        return self.player.frame.standings

    def prepare(self) -> None:
        self.surveyor.survey(self.player.view.zoom or None)
        self._release_swarm()

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        terrain, player, area = self.surveyor.terrain, self.player, mapping.area
        self._key = []
        if terrain is None:
            return
        theme, frame = player.theme, player.frame
        key, box, project = self.scenery(terrain, mapping)
        fields = [name for name in ("field", "flow") if name in player.view.overlays]

        def draw_ground(editor: QPainter) -> None:
            self.draw_ground(editor, terrain, mapping)
            if isinstance(terrain, SurfaceTerrain) and len(terrain.labels) == 2:
                draw_fields(editor, area, box, project, terrain.surface, theme, fields)

        self._ground.paint(painter, area, (key, self.ground_key(key), fields, theme), draw_ground)
        if (
            self._swarm
            and self._members.value
            and self._members.value[0] is self._swarm[1]
            and frame.selected
        ):
            colour = faded(theme.colour(frame.selected.entrant.style), 0.55)
            pixels = project(self._members.value[1].T)
            draw_dots(painter, pixels[pixels[:, 2] > 0] if pixels.shape[1] > 2 else pixels, colour, 2.2, area)

        tracks = [self._track(terrain, standing) for standing in self.racers]
        full_length = frame.steps if terrain.every_step else 256
        trails = [
            Trail(each.entrant.run, each.entrant.style, len(path), partial(_part, project, path), full_length)
            for each, (path, _) in zip(self.racers, tracks, strict=True)
        ]
        if self._trails.paint(painter, area, key, trails, player):
            self.viewport().update(area)
        self._draw_landmarks(painter, area, project, terrain)
        if terrain.every_step:
            self._key = StepOverlays(painter, area, box, project, player).key
        if tracks:
            ends = project(np.array([(path[-1], head) for path, head in tracks]).reshape(2 * len(tracks), -1))
            self._draw_heads(painter, area, ends.reshape(len(tracks), 2, -1))

    def _track(self, terrain: Terrain, standing: Standing) -> tuple[Array, Array]:
        """The part of a path that is there to stay, and where its head is."""
        path, glide = terrain.path(standing), self.player.glide
        if not terrain.every_step:
            return path, terrain.head(standing)
        if glide == 1 or len(path) == 1 or standing.step < self.player.frame.step:
            return path, path[-1]
        return path[:-1], path[-2] + glide * (path[-1] - path[-2])

    def _draw_landmarks(self, painter: QPainter, area: QRect, project: Project, terrain: Terrain) -> None:
        theme = self.player.theme
        *minima, start = project(np.vstack([terrain.minima, terrain.start]))[:, :2]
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
        theme, frame = self.player.theme, self.player.frame
        # The selected one goes on top.
        for each, (last, head) in sorted(
            zip(self.racers, ends.tolist(), strict=True), key=lambda pair: pair[0] is frame.selected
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
        terrain, frame = self.surveyor.terrain, self.player.frame
        note = terrain.note(frame) if terrain else "Working out the loss landscape…"
        return [*self._key, *stoppages(frame, self.player.theme.danger), *[Caption(note)] * bool(note)]

    def key_side(self) -> str:
        terrain = self.surveyor.terrain
        start = self.scenery(terrain, self.mapping)[2](terrain.start[None])[0, 0] if terrain else 0
        return "left" if start > self.area.center().x() else "right"

    def hover_text(self, pixel: Array) -> str:
        terrain, point = self.surveyor.terrain, self.point_at(pixel)
        return terrain.describe(point) if terrain and point is not None else ""

    def _release_swarm(self) -> None:
        player, terrain = self.player, self.surveyor.terrain
        frame = player.frame
        if (
            "swarm" not in player.view.overlays
            or not isinstance(terrain, SurfaceTerrain)
            or not frame.selected
        ):
            self._swarm = None
            return
        box, entrant = (player.view.zoom or terrain.home)[: len(terrain.home)], frame.selected.entrant
        if not self._swarm or self._swarm[0] != (entrant.run, box):
            self._swarm = (entrant.run, box), Swarm(frame.experiment, entrant.place, box)
            player.scheduler.cancel(self._members)
        self._members.request((self._swarm[1], frame.step), partial(_members, self._swarm[1], frame.step))

    # A click on a dot goes to its step; any other click, and a drag, moves the start.

    def dragged(self, pixel: Array) -> None:
        self.set_start(pixel)

    def released(self, pixel: Array, was_dragged: bool) -> None:
        if not was_dragged and not self._seek_dot(pixel):
            self.set_start(pixel)

    def set_start(self, pixel: Array) -> None:
        terrain, area = self.surveyor.terrain, self.area
        point = self.point_at(pixel.clip((area.left(), area.top()), (area.right(), area.bottom())))
        if terrain and terrain.can_set_start and point is not None and self._shows_the_experiment():
            # As many digits as a pixel is worth, so that the start can be read and typed.
            sides = np.diff(self.scenery(terrain, self.mapping)[1])[::2]
            start = [
                round(x, 3 - math.floor(math.log10(side))) for x, side in zip(point, sides, strict=False)
            ]
            start = np.clip(start, -1e15, 1e15).tolist()
            self.player.edit(self.player.experiment.with_problem(start=start), "start")

    def _shows_the_experiment(self) -> bool:
        shown, wanted = self.player.frame.problem, self.player.simulation.problem
        return type(shown) is type(wanted) and shown.shapes == wanted.shapes

    def _seek_dot(self, pixel: Array) -> bool:
        terrain = self.surveyor.terrain
        if terrain is None:
            return False
        project, hits = self.scenery(terrain, self.mapping)[2], []
        for standing in self.player.frame.standings:
            with np.errstate(all="ignore"):
                distances = np.hypot(*(project(terrain.path(standing)[:MAX_PICKED])[:, :2] - pixel).T)
            index = int(np.nan_to_num(distances, nan=np.inf).argmin())
            if index and distances[index] <= GRAB * self.player.theme.scale:
                step = index if terrain.every_step else standing.entrant.run.checkpoint_steps[index]
                hits.append((distances[index], step, standing.entrant.place))
        if hits:
            _, step, place = min(hits)
            self.player.go_to(step)
            self.player.show(selected=place + 1)
        return bool(hits)


def _part(project: Project, path: Array, first: int, end: int) -> Array:
    return project(path[first:end])


def _members(swarm: Swarm, step: int) -> Job[tuple[Swarm, Array]]:
    return swarm, (yield from swarm.at(step))
