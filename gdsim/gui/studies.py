"""Basin maps, sweeps and fair races for the window, worked out in another process."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

from PySide6.QtCore import QObject, Signal

from gdsim.errors import InputError
from gdsim.gui.chores import WAIT, Chore
from gdsim.gui.player import Player
from gdsim.studies import Worker

Study = Callable[..., Generator[Any, None, None]]


class Studies(QObject):
    """One study at a time: only one is ever on show."""

    changed = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._worker: Worker | None = None
        # By kind of study: what was last asked for, and the newest result, which may be for an older one.
        self.asked: dict[str, object] = {}
        self.results: dict[str, Any] = {}
        self.running = self.error = ""
        self.progress = 0.0

    def request(self, kind: str, key: object, stages: Study, *args: Any) -> None:
        if self.asked.get(kind) == key:
            return
        self.interrupt()
        self.asked[kind], self.running, self.error, self.progress = key, kind, "", 0.0
        self._player.chores.start(self, self._follow(kind, stages, args), self._stop, self._fail)

    def interrupt(self) -> None:
        """Stop, and start afresh when this study is next looked at."""
        self.asked.pop(self.running, None)
        self._halt()

    def cancel(self) -> None:
        """Stop, and keep what there is."""
        self._halt()
        self.changed.emit()

    def close(self) -> None:
        self._halt()
        if self._worker:
            self._worker.close()

    def _halt(self) -> None:
        if self.running and self._worker:
            self._worker.cancel()
        self._player.chores.cancel(self)
        self.running = ""

    def _follow(self, kind: str, stages: Study, args: tuple[Any, ...]) -> Chore[None]:
        for result in stages(*args) if self._player.exporting else self._polled(stages, args):
            if result is not None:
                self.results[kind], self.progress = result, result.progress
                self.changed.emit()
            yield not self._player.exporting and WAIT

    def _polled(self, stages: Study, args: tuple[Any, ...]) -> Iterator[Any]:
        self._worker = self._worker or Worker()
        self._worker.submit(stages, *args)
        self.changed.emit()
        while self.progress < 1:
            yield self._worker.poll()

    def _stop(self, _: None) -> None:
        self.running = ""
        self.changed.emit()

    def _fail(self, error: InputError) -> None:
        self.results.pop(self.running, None)
        self.error = str(error)
        self._stop(None)
