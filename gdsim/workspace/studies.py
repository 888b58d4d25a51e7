"""The basin map, sweep or fair race that the view asks for, kept up to date with the experiment."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from gdsim.errors import InputError
from gdsim.simulation import Frame
from gdsim.studies import Axis, Worker, basin_stages, compare_stages, default_vary, parse_vary, sweep_stages
from gdsim.tasks.jobs import WAIT, Job
from gdsim.view import View
from gdsim.workspace.editor import Editor
from gdsim.workspace.playback import Playback
from gdsim.workspace.signals import Signal, subscribe

MAP_SIZE = 256


class Request(NamedTuple):
    """While only the `details` change, as in a drag, the last result is shown until there is a new one."""

    subject: object
    details: object
    job: Callable[[], Job[Any]]


def sweep_axes(frame: Frame, view: View) -> list[Axis]:
    """What the view asks to vary, or the default where that does not suit the selected rule."""
    if not frame.selected:
        return []
    entrant = frame.selected.entrant
    try:
        axes = [parse_vary(text, entrant.run.optimizer) for text in view.vary]
    except InputError:
        axes = []
    return axes or [
        parse_vary(text, entrant.run.optimizer) for text in default_vary(frame.experiment, entrant.place)
    ]


class Studies:
    """One study runs at a time, since only one is on show."""

    def __init__(self, editor: Editor, playback: Playback, in_worker: bool) -> None:
        self._editor, self._playback, self.changed = editor, playback, Signal()
        self._worker = Worker() if in_worker else None
        # By the name of the view: the newest result, and what was last asked for.
        self.results: dict[str, Any] = {}
        self._asked: dict[str, Request] = {}
        self._followed: tuple[object, ...] = (None,)
        self._given = ""
        self._area: tuple[object, tuple[float, ...]] = None, ()
        self.running = self._unfinished = self.error = ""
        self.progress, self._answered = 0.0, False
        subscribe(self._follow, playback.readout_changed, editor.view_changed)

    def is_outdated(self, name: str) -> bool:
        """Whether the result is that of earlier settings."""
        return self.running == name and not self._answered

    def status(self, working: str) -> str:
        """Why there is no result to show."""
        return self.error or (working if self.running else "Cancelled.")

    def give(self, name: str, result: Any) -> None:
        """Show a result that was worked out elsewhere."""
        if self.running == name:
            self._interrupt()
        self._given, self.results[name] = name, result
        self.changed.emit()

    def set_area(self, box: tuple[float, ...]) -> None:
        """The part of the plane that is in sight. With equal scales it depends on the shape of the plot."""
        self._area = self._zoom, box
        self._follow()

    def run_again(self, name: str) -> None:
        self._asked.pop(name, None)
        self._followed = (None,)
        self._follow()

    def cancel(self) -> None:
        """Stop, and keep the partial result."""
        if self.is_outdated(self.running):
            self.results.pop(self.running, None)
        self._stop()
        self.changed.emit()

    def close(self) -> None:
        self._stop()
        if self._worker:
            self._worker.close()

    @property
    def _zoom(self) -> Any:
        view = self._editor.view
        return view.zoom, view.equal_axes, self._playback.frame.problem.settings.plane

    def _follow(self) -> None:
        frame, view = self._playback.frame, self._editor.view
        followed = view.name, frame.simulation, frame.selected and frame.selected.entrant, view, self._area
        if followed == self._followed or view.name == self._given:
            return
        if view.name != self._followed[0]:
            self._interrupt()
        self._followed, name = followed, view.name
        ask = {"basins": self._basins, "sweep": self._sweep, "compare": self._compare}.get(name)
        request, asked = ask and ask(frame, view), self._asked.get(name)
        if not request or (asked and asked[:2] == request[:2]):
            return
        self._interrupt()
        if not asked or asked.subject != request.subject:
            self.results.pop(name, None)
        self._asked[name], self.progress, self._answered = request, 0.0, False
        self.running = self._unfinished = name
        self._editor.scheduler.start(self, self._collect(name, request), self._finish, self._fail)
        self.changed.emit()

    def _basins(self, frame: Frame, view: View) -> Request | None:
        if not (frame.selected and (surface := frame.problem.offering("formula"))):
            return None
        place, optimizer = frame.selected.entrant.place, frame.selected.entrant.run.optimizer
        box = (self._area[1] if self._area[0] == self._zoom else view.zoom or surface.box)[: len(surface.box)]
        details = dict(surface.settings) | {"start": ()}, surface.seed, frame.steps, optimizer, box
        job = partial(basin_stages, frame.experiment, MAP_SIZE, place, box)
        return Request((surface.settings.subject, place, type(optimizer)), details, job)

    def _sweep(self, frame: Frame, view: View) -> Request | None:
        if not frame.selected:
            return None
        place, optimizer = frame.selected.entrant.place, frame.selected.entrant.run.optimizer
        vary = {axis.name: str(axis) for axis in sweep_axes(frame, view)}
        subject = frame.problem.settings.subject, place, type(optimizer), vary
        # The varied settings are left out, so that adopting a cell keeps the map.
        details = _conditions(frame), optimizer.to_data() | vary
        return Request(
            subject, details, partial(sweep_stages, frame.experiment, [*vary.values()], place, frame.problem)
        )

    def _compare(self, frame: Frame, view: View) -> Request:
        # The tuned settings are left out, so that applying them does not start the tuning again.
        rules = [
            (place, run.optimizer.replace(lr=0.0, earlier=())) for place, *_, run in frame.simulation.entrants
        ]
        job = partial(compare_stages, frame.experiment, view.seeds, problem=frame.problem)
        return Request((_conditions(frame), rules, view.seeds), None, job)

    def _interrupt(self) -> None:
        """Stop. An unfinished study starts again when it is next shown."""
        if asked := self._asked.get(self._unfinished):
            self._asked[self._unfinished] = asked._replace(details=object())
        self._unfinished = self.error = ""
        self._stop()

    def _stop(self) -> None:
        if self.running and self._worker:
            self._worker.cancel()
        self._editor.scheduler.cancel(self)
        self.running = ""

    def _collect(self, name: str, request: Request) -> Job[None]:
        for result in self._polled(self._worker, request) if self._worker else request.job():
            if result is not None:
                self.results[name], self.progress, self._answered = result, result.progress, True
                self.changed.emit()
            yield WAIT if self._worker else None

    def _polled(self, worker: Worker, request: Request) -> Iterator[Any]:
        worker.submit(request.job)
        while self.progress < 1:
            yield worker.poll()

    def _finish(self, _: None) -> None:
        self.running = self._unfinished = ""
        self.changed.emit()

    def _fail(self, error: InputError) -> None:
        self.results.pop(self.running, None)
        self.running, self.error = "", str(error)
        self.changed.emit()


def _conditions(frame: Frame) -> object:
    """All that decides a study, apart from the optimizers."""
    return frame.problem.settings, frame.problem.fingerprint, frame.problem.seed, frame.steps
