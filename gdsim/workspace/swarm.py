"""The positions of the swarm at the step on show, while that overlay is on."""

from functools import partial

from gdsim.settings import Array
from gdsim.simulation import Frame
from gdsim.studies import Swarm
from gdsim.tasks.jobs import Job
from gdsim.tasks.scheduler import PendingResult
from gdsim.workspace.editor import Editor
from gdsim.workspace.playback import Playback
from gdsim.workspace.signals import Signal, subscribe


class SwarmOverlay:
    def __init__(self, editor: Editor, playback: Playback) -> None:
        self._editor, self._playback, self.changed = editor, playback, Signal()
        self._subject: object = None
        self._swarm: Swarm | None = None
        self.positions = PendingResult[Array](editor.scheduler, self.changed.emit)
        subscribe(self._follow, playback.moved, editor.view_changed)

    def _follow(self) -> None:
        frame, view = self._playback.frame, self._editor.view
        surface, subject = frame.problem.offering("formula"), None
        if "swarm" in view.overlays and view.name not in ("sweep", "compare") and surface and frame.selected:
            subject = frame.selected.entrant.run, (view.zoom or surface.box)[: len(surface.box)]
        if subject != self._subject:
            self._editor.scheduler.cancel(self.positions)
            self._subject, self._swarm = subject, None
            self.positions = PendingResult(self._editor.scheduler, self.changed.emit)
        if subject:
            self.positions.request(frame.step, partial(self._positions, frame, subject[1]))

    def _positions(self, frame: Frame, box: tuple[float, ...]) -> Job[Array]:
        self._swarm = self._swarm or Swarm(frame.experiment, self._playback.selected, box)
        return (yield from self._swarm.at(frame.step))
