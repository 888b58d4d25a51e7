"""The file behind the window: opening, saving, unsaved edits, recent files, and recovery after a crash."""

import secrets
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtCore import QLockFile, QObject, QSettings, Signal

from gdsim.errors import InputError
from gdsim.experiment import Experiment, load
from gdsim.files import resource
from gdsim.gui.editor import Then
from gdsim.gui.panels.lesson import LessonPanel
from gdsim.gui.player import Player
from gdsim.lessons import is_lesson, load_lesson
from gdsim.optimizers import Optimizer, load_plugin, plugin_paths
from gdsim.tasks.jobs import pause
from gdsim.view import View

MAX_RECENT = MAX_SHELVED = 10
# Seconds after an edit at which a copy is put aside for recovery.
RECOVERY_DELAY = 0.5


class Document(QObject):
    changed = Signal()
    news = Signal(str)

    def __init__(self, player: Player, lessons: LessonPanel, folder: Path) -> None:
        super().__init__()
        self._player, self._lessons, self._folder = player, lessons, folder
        self.preferences = QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)
        self._shelf = folder / "untitled"
        self.path: Path | None = None
        # What the file holds, or the example that the work began from; None for recovered work.
        self._saved: Experiment | None = player.experiment
        self._copy = folder / f"recovery-{secrets.token_hex(6)}.toml"
        self._lock = _lock_of(self._copy)
        player.experiment_changed.connect(self._edited)
        lessons.toggled.connect(self.changed)

    @property
    def work(self) -> Experiment:
        """The user's own experiment, which a lesson only hides."""
        return self._lessons.put_aside[0] if self._lessons.put_aside else self._player.snapshot()

    @property
    def is_modified(self) -> bool:
        return self.work.replace(view=View()) != self._saved

    @property
    def recent(self) -> list[str]:
        return cast(list[str], self.preferences.value("recent", [], list))

    @property
    def shelved(self) -> list[Path]:
        """Untitled work that was closed or replaced, newest first."""
        return sorted(self._shelf.glob("*.toml"), reverse=True)

    def open(self, source: str) -> None:
        """An experiment or a lesson, by file or by name. If it is refused, all stays as it was."""
        path = Path(source)
        try:
            if is_lesson(source):
                self._lessons.begin(load_lesson(source))
                self._remember(path)
            elif path.parent == self._shelf:
                self.adopt(load(source), None, saved=False)
            else:
                self.adopt(load(source), path if path.is_file() else None)
        except InputError as error:
            self._player.failed.emit(str(error))

    def adopt(self, experiment: Experiment, path: Path | None, saved: bool = True, then: Then = None) -> None:
        player, aside = self._player, self._lessons.put_aside
        left, history = self.work, aside[1] if aside else player.history
        at_risk = self.is_modified and not self.path
        # Among examples, Undo goes back. Into a file it must not, or Save would write other work over it.
        undoable = not (self.path or path) and bool(at_risk or history.past)

        def opened() -> None:
            if at_risk:
                self._shelve(left)
            if undoable:
                history.record(left.replace(view=View()))
                player.history = history
            self._lessons.abandon()
            self.path, self._saved = path and path.resolve(), player.experiment if saved else None
            self._remember(path)
            self._edited()
            if then:
                then()

        player.open(experiment, opened)

    def close(self) -> None:
        """Untitled work is not asked about, so it is kept."""
        if self.path or not self.is_modified or self._shelve(self.work):
            self.discard_copy()

    def _shelve(self, work: Experiment) -> bool:
        try:
            self._shelf.mkdir(parents=True, exist_ok=True)
            work.save(self._shelf / f"{datetime.now():%Y-%m-%d %H.%M.%S.%f}.toml")
            for old in self.shelved[MAX_SHELVED:]:
                old.unlink()
        except (InputError, OSError):
            return False
        return True

    def save(self, path: Path) -> bool:
        work = self.work
        try:
            work.save(path)
        except InputError as error:
            self._player.failed.emit(str(error))
            return False
        self.path, self._saved = path.resolve(), work.replace(view=View())
        self._remember(path)
        self._edited()
        if self._lessons.put_aside:
            self.news.emit(f"Saved your own work, not the lesson's page, as {path.name}.")
        return True

    def load_plugins(self, *paths: Path) -> list[type[Optimizer]]:
        """Load these files, or with none given reload all, and race with the new code."""
        found: list[type[Optimizer]] = []
        try:
            for path in paths or plugin_paths():
                found += load_plugin(path)
            was_saved = not self.is_modified
            self._player.restart_runs()
            if was_saved and not self._lessons.put_aside:
                self._saved = self._player.experiment
                self.changed.emit()
        except InputError as error:
            self._player.failed.emit(str(error))
        return found

    def recover(self) -> bool:
        """Open the newest work left by a gdsim that did not close properly, if there is any."""
        for copy in sorted(self._folder.glob("recovery-*.toml"), key=lambda path: -path.stat().st_mtime):
            lock = _lock_of(copy)
            if not lock.tryLock(0):
                continue
            try:
                experiment = load(copy)
            except InputError as error:
                self._player.failed.emit(
                    f"Unsaved work is kept in {copy}, but it cannot be opened now. {error}"
                )
                lock.unlock()
                continue
            origin = str(self.preferences.value(copy.stem, ""))
            self.adopt(
                experiment, Path(origin) if origin else None, False, partial(self._take_over, copy, lock)
            )
            return True
        return False

    def _take_over(self, copy: Path, lock: QLockFile) -> None:
        """Only once it is open: a copy whose data is missing today must outlive this window."""
        self._copy, self._lock = copy, lock
        self.news.emit("Recovered your unsaved work from the last time.")

    def keep_copy(self) -> None:
        if not self.is_modified:
            self.discard_copy()
            return
        # With nowhere to write there is no recovery, which is no reason to interrupt the work.
        with suppress(InputError, OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            if not self._lock.isLocked():
                self._lock.tryLock(0)
            self.work.save(self._copy)
            self.preferences.setValue(self._copy.stem, str(self.path or ""))
            self.preferences.sync()

    def discard_copy(self) -> None:
        with suppress(OSError):
            self._copy.unlink()
        self.preferences.remove(self._copy.stem)
        self._lock.unlock()

    def _edited(self) -> None:
        self._player.scheduler.start(self, pause(RECOVERY_DELAY), lambda _: self.keep_copy())
        self.changed.emit()

    def _remember(self, path: Path | None) -> None:
        if path and path.is_file() and resource() not in path.parents:
            name = str(path.resolve())
            self.preferences.setValue(
                "recent", [name, *(each for each in self.recent if each != name)][:MAX_RECENT]
            )


def _lock_of(copy: Path) -> QLockFile:
    lock = QLockFile(f"{copy}.lock")
    # Stale only when its process is gone, however old it is.
    lock.setStaleLockTime(0)
    return lock
