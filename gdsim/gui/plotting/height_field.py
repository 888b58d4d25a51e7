"""What lies under the paths: a surface itself, or a plane through a model's weights."""

import numpy as np

from gdsim.formatting import number
from gdsim.gui.player import Player
from gdsim.gui.plotting.contour_grid import Ground, grid_lines
from gdsim.gui.plotting.mapping import Box, padded
from gdsim.problems.surface import Surface
from gdsim.problems.training import Training
from gdsim.settings import Array
from gdsim.simulation import Frame, Standing
from gdsim.simulation.runs import Run
from gdsim.studies import Landscape
from gdsim.tasks.jobs import Job


class Terrain:
    """Equal keys mean the same ground."""

    key: object
    home: Box
    labels: tuple[str, ...]
    height_label = "f"
    minima: Array = np.empty((0, 2))
    start: Array
    can_set_start = True
    # Whether `path` has a point for every step.
    every_step = True

    def ground(self, box: Box, columns: int, rows: int) -> Ground:
        raise NotImplementedError

    def path(self, standing: Standing) -> Array:
        """The places on the way, as rows. Later steps only add rows."""
        run = standing.entrant.run
        return run.path[: standing.step + 1]

    def head(self, standing: Standing) -> Array:
        return standing.w

    def heights(self, points: Array) -> Array:
        raise NotImplementedError

    def describe(self, point: Array) -> str:
        raise NotImplementedError

    def note(self, frame: Frame) -> str:
        return ""


class SurfaceTerrain(Terrain):
    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self.key = (surface.formula.text, surface.settings.parameters)
        self.home, self.labels, self.minima, self.start = (
            surface.box,
            surface.names,
            surface.minima,
            surface.start,
        )

    def ground(self, box: Box, columns: int, rows: int) -> Ground:
        xs, ys = grid_lines(box, columns, rows)
        return Ground(xs, ys, self.surface.value(np.array(np.meshgrid(xs, ys))))

    def heights(self, points: Array) -> Array:
        return np.asarray(self.surface.value(np.moveaxis(points, -1, 0)))

    def describe(self, point: Array) -> str:
        place = "   ".join(f"{name} {number(value)}" for name, value in zip(self.labels, point, strict=True))
        slope = ", ".join(number(value, 3) for value in self.surface.gradient(point))
        return f"{place}   f {number(self.surface.value(point))}   ∇f ({slope})"


class LossTerrain(Terrain):
    """A loss landscape whose heights were worked out once, over the box that was on show."""

    height_label = "loss"

    def __init__(self, training: Training, landscape: Landscape, ground: Ground) -> None:
        self.training, self.landscape, self._ground = training, landscape, ground
        self.key, self.home, self.labels = ground, _home(landscape), tuple(landscape.labels)
        self.can_set_start = self.every_step = landscape.exact and training.start.size == 2
        self.start = landscape.project(training.start[None])[0]
        self._paths: dict[Run, Array] = {}

    def ground(self, box: Box, columns: int, rows: int) -> Ground:
        return self._ground

    def path(self, standing: Standing) -> Array:
        if self.every_step:
            return super().path(standing)
        run = standing.entrant.run
        known, wanted = self._paths.get(run, np.empty((0, 2))), run.checkpoints_until(standing.step)
        if len(known) < wanted:
            weights = np.array([state.w for state in run.checkpoints[len(known) : wanted]])
            known = self._paths[run] = np.vstack([known, self.landscape.project(weights)])
        return known[:wanted]

    def head(self, standing: Standing) -> Array:
        return self.landscape.project(standing.w[None])[0]

    def heights(self, points: Array) -> Array:
        return self._ground.height_at(points)

    def describe(self, point: Array) -> str:
        return f"({number(point[0])}, {number(point[1])})   loss {number(self.landscape.loss_at(point))}"

    def note(self, frame: Frame) -> str:
        if self.landscape.exact or not frame.selected:
            return ""
        on_plane = number(self.landscape.loss_at(self.head(frame.selected)), 3)
        return (
            f"This plane holds {sum(self.landscape.explained):.0%} of the paths' variance. "
            f"{frame.selected.entrant.label}: true loss {number(frame.selected.loss, 3)}, "
            f"{on_plane} on the plane."
        )


class Surveyor:
    """Keeps a player's terrain up to date, for all the plots that show it."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._terrain: Terrain | None = None
        self._asked: object = None
        self._recorded = 0

    @property
    def terrain(self) -> Terrain | None:
        """None while the first landscape of a training problem is being worked out."""
        problem, terrain = self._player.frame.problem, self._terrain
        if isinstance(problem, Surface):
            if not (isinstance(terrain, SurfaceTerrain) and terrain.surface is problem):
                self._terrain, self._asked = SurfaceTerrain(problem), None
                self._player.scheduler.cancel(self)
        elif not (isinstance(terrain, LossTerrain) and _same_loss(terrain.training, problem)):
            self._terrain = None
        elif terrain.training is not problem:
            self._terrain = LossTerrain(problem, terrain.landscape, terrain.ground(terrain.home, 0, 0))
        return self._terrain

    def survey(self, box: Box | None) -> None:
        """Work out a landscape over `box` (or its own), unless the one in hand will do."""
        player, terrain = self._player, self.terrain
        simulation = player.frame.simulation
        training = simulation.problem
        if isinstance(training, Surface):
            return
        runs = [run for run in simulation.runs if True]
        follows_paths = training.start.size > 2
        recorded = sum(len(run.checkpoints) for run in runs) if follows_paths else 0
        asked = (
            training if follows_paths else training.settings.replace(start=()),
            box,
            follows_paths and runs,
        )
        # While playing, a new plane at every checkpoint would never stand still.
        outgrown = (
            recorded > self._recorded * (1.3 if player.in_motion else 1) and self not in player.scheduler
        )
        if asked != self._asked or outgrown or (terrain is None and self not in player.scheduler):
            self._asked, self._recorded = asked, recorded
            kept = terrain.landscape if isinstance(terrain, LossTerrain) and not follows_paths else None
            player.scheduler.start(self, _landscape(training, runs, box, kept), self._adopt)

    def _adopt(self, terrain: Terrain) -> None:
        self._terrain = terrain
        self._player.moved.emit()


def _home(landscape: Landscape) -> Box:
    """An exact landscape stays as it is while the race goes on, so it leaves room for overshooting."""
    box, margin = landscape.box, 0.25 * landscape.exact
    return (*padded(box[0], box[1], margin), *padded(box[2], box[3], margin))


def _same_loss(first: Training, second: Training) -> bool:
    return first is second or (
        first.start.size == second.start.size == 2
        and first.settings.replace(start=()) == second.settings.replace(start=())
    )


def _landscape(training: Training, runs: list[Run], box: Box | None, kept: Landscape | None) -> Job[Terrain]:
    paths = [np.array([state.w for state in run.checkpoints]) for run in runs if not run.ending]
    yield
    landscape = kept or Landscape.of(training, paths or [training.start[None]])
    side = 96 if landscape.exact else 48
    xs, ys = grid_lines(box or _home(landscape), side, side)
    return LossTerrain(training, landscape, Ground(xs, ys, (yield from landscape.heights(xs, ys))))
