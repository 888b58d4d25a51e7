"""Basin maps, sweeps and fair races for the window, worked out in another process."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

from PySide6.QtCore import QObject, Signal

from gdsim.errors import InputError
from gdsim.gui.player import Player
from gdsim.studies import Worker
from gdsim.tasks.jobs import WAIT, Job

Study = Callable[..., Generator[Any, None, None]]


class Studies(QObject):
    """One study at a time: only one is ever on show."""

    changed = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._worker: Worker | None = None
        # By kind of study: what was last asked for, and the newest result.
        self.asked: dict[str, object] = {}
        self.results: dict[str, Any] = {}
        self._subjects: dict[str, object] = {}
        # The kind that is running, or that was until it failed or was cancelled.
        self.running = self._unfinished = self.error = ""
        self.progress, self._answered = 0.0, False

    def request(self, kind: str, subject: object, details: object, stages: Study, *args: Any) -> None:
        """While only `details` change, as in a drag, the last picture stands in until there is a new one."""
        if self.asked.get(kind) == (subject, details) or (self._player.exporting and kind in self.results):
            return
        self.interrupt()
        if self._subjects.get(kind) != subject:
            self.results.pop(kind, None)
        self.asked[kind], self._subjects[kind] = (subject, details), subject
        self.running, self._unfinished, self.progress = kind, kind, 0.0
        self._answered = False
        self._player.scheduler.start(self, self._follow(kind, stages, args), self._finish, self._fail)

    def is_stand_in(self, kind: str) -> bool:
        """Whether the result is that of earlier settings."""
        return self.running == kind and not self._answered

    def excuse(self, working: str) -> str:
        """Why there is nothing to see."""
        return self.error or (working if self.running else "Cancelled.")

    def interrupt(self) -> None:
        """Stop, and start afresh when this study is next looked at."""
        self.asked.pop(self._unfinished, None)
        self._unfinished = self.error = ""
        self._halt()

    def cancel(self) -> None:
        """Stop, and keep what there is of this study."""
        if self.is_stand_in(self.running):
            self.results.pop(self.running, None)
        self._halt()
        self.changed.emit()

    def close(self) -> None:
        self._halt()
        if self._worker:
            self._worker.close()

    def _halt(self) -> None:
        if self.running and self._worker:
            self._worker.cancel()
        self._player.scheduler.cancel(self)
        self.running = ""

    def _follow(self, kind: str, stages: Study, args: tuple[Any, ...]) -> Job[None]:
        for result in stages(*args) if self._player.exporting else self._polled(stages, args):
            if result is not None:
                self.results[kind], self.progress, self._answered = result, result.progress, True
                self.changed.emit()
            yield None if self._player.exporting else WAIT

    def _polled(self, stages: Study, args: tuple[Any, ...]) -> Iterator[Any]:
        self._worker = self._worker or Worker()
        self._worker.submit(stages, *args)
        self.changed.emit()
        while self.progress < 1:
            yield self._worker.poll()

    def _finish(self, _: None) -> None:
        self.running = self._unfinished = ""
        self.changed.emit()

    def _fail(self, error: InputError) -> None:
        self.results.pop(self.running, None)
        self.running, self.error = "", str(error)
        self.changed.emit()
