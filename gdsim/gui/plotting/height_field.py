"""The heights under the paths: a surface itself, or the loss over a plane through a problem's weights."""

import numpy as np

from gdsim.formatting import coordinates, number
from gdsim.gui.plotting.contour_grid import ContourGrid, grid_lines
from gdsim.gui.plotting.mapping import Box, padded
from gdsim.problems.base import Problem
from gdsim.problems.surface import Surface
from gdsim.settings import Array
from gdsim.simulation import Frame, Run, Standing
from gdsim.studies import Landscape
from gdsim.tasks.jobs import Job
from gdsim.workspace import Workspace
from gdsim.workspace.signals import Signal


class HeightField:
    """Equal keys mean the same heights."""

    key: object
    problem: Problem
    # Set where the heights come from a formula.
    surface: Surface | None = None
    home: Box
    labels: tuple[str, ...]
    minima: Array = np.empty((0, 2))
    start: Array
    can_set_start = True
    # Whether `path` has a point for every step.
    every_step = True

    def grid(self, box: Box, columns: int, rows: int) -> ContourGrid:
        raise NotImplementedError

    def path(self, standing: Standing) -> Array:
        """The positions so far, as rows. Later steps only add rows."""
        return standing.entrant.run.path[: standing.step + 1]

    def head(self, standing: Standing) -> Array:
        return standing.w

    def heights(self, points: Array) -> Array:
        raise NotImplementedError

    def describe(self, point: Array) -> str:
        raise NotImplementedError

    def note(self, frame: Frame) -> str:
        return ""


class SurfaceField(HeightField):
    surface: Surface

    def __init__(self, surface: Surface) -> None:
        self.problem = self.surface = surface
        self.key = (surface.formula.text, surface.parameters)
        self.home, self.labels = surface.box, surface.names
        self.minima, self.start = surface.minima, surface.start

    def grid(self, box: Box, columns: int, rows: int) -> ContourGrid:
        xs, ys = grid_lines(box, columns, rows)
        return ContourGrid(xs, ys, self.surface.value(np.array(np.meshgrid(xs, ys))))

    def heights(self, points: Array) -> Array:
        return np.asarray(self.surface.value(np.moveaxis(points, -1, 0)))

    def describe(self, point: Array) -> str:
        place = "   ".join(f"{name} {number(value)}" for name, value in zip(self.labels, point, strict=True))
        slope = coordinates(self.surface.gradient(point))
        return f"{place}   f {number(self.surface.value(point))}   ∇f {slope}"


class LossField(HeightField):
    """A loss landscape whose heights were computed once, over the box that was visible."""

    def __init__(self, problem: Problem, landscape: Landscape, grid: ContourGrid) -> None:
        self.problem, self.landscape, self._grid = problem, landscape, grid
        self.key, self.home, self.labels = grid, _home(landscape), tuple(landscape.labels)
        self.every_step = problem.start.size == 2
        self.can_set_start = self.every_step and hasattr(problem.settings, "start")
        self.start = landscape.project(problem.start[None])[0]
        self._paths: dict[Run, Array] = {}

    def grid(self, box: Box, columns: int, rows: int) -> ContourGrid:
        return self._grid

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
        return self._grid.height_at(points)

    def describe(self, point: Array) -> str:
        return f"{coordinates(point, 4)}   loss {number(self.landscape.loss_at(point))}"

    def note(self, frame: Frame) -> str:
        if self.landscape.exact or not frame.selected:
            return ""
        on_plane = number(self.landscape.loss_at(self.head(frame.selected)), 3)
        return (
            f"This plane holds {sum(self.landscape.explained):.0%} of the paths' variance. "
            f"{frame.selected.entrant.label}: true loss {number(frame.selected.loss, 3)}, "
            f"{on_plane} on the plane."
        )


class HeightFieldCache:
    """Keeps the height field of the current problem, for all the plots that draw it."""

    def __init__(self, workspace: Workspace) -> None:
        self._editor, self._playback, self.changed = workspace.editor, workspace.playback, Signal()
        self._field: HeightField | None = None
        self._landscape: LossField | None = None
        self._asked: object = None
        self._recorded = 0

    @property
    def field(self) -> HeightField | None:
        """None while a problem's first landscape is being computed."""
        problem, known = self._playback.frame.problem, self._landscape
        if not self._field or self._field.problem is not problem:
            self._field = None
            if surface := problem.offering("formula"):
                self._field = SurfaceField(surface)
            elif known and _loss_key(known.problem) == _loss_key(problem):
                self._field = LossField(problem, known.landscape, known.grid(known.home, 0, 0))
        return self._field

    def update(self) -> None:
        """Compute a landscape over the zoomed box, unless the cached one is still valid."""
        frame, field, scheduler = self._playback.frame, self.field, self._editor.scheduler
        if field and field.surface:
            scheduler.cancel(self)
            return
        runs = frame.simulation.runs
        follows_paths = frame.problem.start.size > 2
        recorded = sum(len(run.checkpoints) for run in runs) if follows_paths else 0
        asked = _loss_key(frame.problem), self._editor.view.zoom, follows_paths and runs
        # While playing, a new plane at every checkpoint would make the picture jump all the time.
        has_grown = recorded > self._recorded * (1.3 if self._playback.in_motion else 1)
        if asked != self._asked or ((has_grown or not field) and self not in scheduler):
            self._asked, self._recorded = asked, recorded
            kept = self._landscape.landscape if self._landscape and field and not follows_paths else None
            scheduler.start(self, _landscape(frame.problem, runs, asked[1], kept), self._store)

    def _store(self, field: LossField) -> None:
        self._field = self._landscape = field
        self.changed.emit()


def _home(landscape: Landscape) -> Box:
    """An exact landscape is not recomputed during the runs, so it has a margin for paths that overshoot."""
    box, margin = landscape.box, 0.25 * landscape.exact
    return (*padded(box[0], box[1], margin), *padded(box[2], box[3], margin))


def _loss_key(problem: Problem) -> object:
    """Moving the start of a problem with two weights does not change its landscape."""
    if problem.start.size != 2:
        return problem
    return dict(problem.settings) | {"start": ()}, problem.fingerprint


def _landscape(problem: Problem, runs: list[Run], box: Box | None, kept: Landscape | None) -> Job[LossField]:
    paths = [np.array([state.w for state in run.checkpoints]) for run in runs if not run.ending]
    yield
    landscape = kept or Landscape.of(problem, paths or [problem.start[None]])
    side = 96 if landscape.exact else 48
    xs, ys = grid_lines(box or _home(landscape), side, side)
    return LossField(problem, landscape, ContourGrid(xs, ys, (yield from landscape.heights(xs, ys))))
