"""The file behind the work: opening, saving, recovering, and following changes made by other programs."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from gdsim.errors import InputError
from gdsim.experiment import Experiment, load
from gdsim.files import file_stamp, fingerprint
from gdsim.formatting import listed
from gdsim.lessons import is_lesson, load_lesson
from gdsim.optimizers import load_plugin, plugin_paths
from gdsim.tasks.jobs import pause
from gdsim.view import View
from gdsim.workspace import edits
from gdsim.workspace.data_file import DataFile
from gdsim.workspace.dialogs import Dialogs
from gdsim.workspace.editor import LOAD, Then
from gdsim.workspace.history import History
from gdsim.workspace.notices import Notice
from gdsim.workspace.recovery import START_MOVED, RecoveryCopy, Shelf
from gdsim.workspace.signals import Signal, subscribe
from gdsim.workspace.workspace import Workspace

# Seconds after an edit at which a copy is kept for recovery.
RECOVERY_DELAY = 0.5


class Document:
    def __init__(self, workspace: Workspace, folder: Path, dialogs: Dialogs) -> None:
        """`folder` keeps the copies for recovery and the untitled work."""
        self._workspace, self._editor, self._notices = workspace, workspace.editor, workspace.notices
        self._folder, self.dialogs = folder, dialogs
        # The file or the unsaved edits changed; the user opened or saved the file in the argument.
        self.changed, self.used = Signal(), Signal()
        self.shelf, self._copy = Shelf(folder), RecoveryCopy(folder)
        self.path: Path | None = None
        # What the file held when it was last read or written, or the example that the work began from.
        self._saved: Experiment | None = self._editor.experiment
        self._digest, self._is_gone = "", False
        # The fingerprint of the rows that were loaded at that time.
        self._rows = self._editor.simulation.problem.fingerprint
        self._data = DataFile(self._editor, dialogs)
        subscribe(self._edited, self._editor.experiment_changed)
        subscribe(self.changed.emit, workspace.lesson.toggled)

    @property
    def work(self) -> Experiment:
        return self._workspace.lesson.work.experiment

    @property
    def is_modified(self) -> bool:
        has_other_rows = self._workspace.lesson.work.problem.fingerprint != self._rows
        return self._is_gone or has_other_rows or self.work.replace(view=View()) != self._saved

    def name_with(self, ending: str) -> str:
        return (self.path.stem if self.path else "race") + ending

    # Opening

    def open(self, source: str) -> None:
        """An experiment or a lesson, by file or by name. If it is refused, all stays as it was."""
        path = Path(source)
        is_file = bool(file_stamp(path)) and path.is_file() and path.parent != self.shelf.folder
        try:
            if is_lesson(source):
                self._workspace.lesson.begin(load_lesson(source))
            elif self.may_discard():
                digest = fingerprint(path) if is_file else ""
                self._adopt(load(source), path.resolve() if is_file else None, digest, self._offer_recovery)
        except InputError as error:
            self._notices.fail(error)
        else:
            if is_file:
                self.used.emit(path.resolve())

    def _adopt(
        self, experiment: Experiment, path: Path | None, digest: str, then: Then, saved: bool = True
    ) -> None:
        settings = experiment.problem

        def located(file: str) -> None:
            if self.may_discard():
                self._adopt(
                    experiment.replace(problem=settings.with_data_file(file)), path, digest, then, False
                )

        if settings.data_file and not file_stamp(settings.data_file):
            notice = self._data.missing(experiment, located)
            work = "Your unsaved work" if not saved else path.name if path else "That experiment"
            self._notices.offer("missing data", notice._replace(text=f"{work} needs its data. {notice.text}"))
            return
        left = self._workspace.lesson.work
        # Among examples, Undo goes back. Into a file it must not, or Save would write other work over it.
        undoable = not (self.path or path) and bool(self.is_modified or left.history.past)
        self._shelve()

        def opened() -> None:
            if undoable:
                left.history.record(left.experiment.replace(view=View()))
            self._workspace.lesson.end()
            self._notices.withdraw(*self._notices.offers.keys() - {self._data})
            if warning := settings.file_warning(self._editor.simulation.problem):
                self._notices.offer("changed data", Notice(warning))
            self._now_holds(path, digest, self._editor.experiment if saved else None)
            then()

        self._editor.open(experiment, left.history if undoable else History(), opened)

    def _now_holds(self, path: Path | None, digest: str, saved: Experiment | None) -> None:
        self.path, self._digest, self._saved, self._is_gone = path, digest, saved, False
        self._rows = self._workspace.lesson.work.problem.fingerprint
        self._notices.withdraw(self)
        self.keep_copy()
        self.changed.emit()

    def load_plugins(self, *paths: Path) -> None:
        """Load these files and race their rules or, with none given, reload all."""
        try:
            found = [rule for path in paths or plugin_paths() for rule in load_plugin(path)]
            was_saved = not self.is_modified and not self._workspace.lesson.lesson
            self._editor.restart_runs()
        except InputError as error:
            self._notices.fail(error)
            return
        if was_saved:
            self._now_holds(self.path, self._digest, self._editor.experiment)
        racing = {optimizer.kind for optimizer in self._editor.experiment.optimizers}
        for rule in found if paths else ():
            if rule.kind not in racing:
                edits.add_kind(self._workspace, rule)

    # Saving

    def save(self) -> bool:
        if self.path and fingerprint(self.path) not in ("", self._digest):
            question = (
                f"Another program or window has changed {self.path.name}. Saving would erase its changes."
            )
            answer = self.dialogs.ask(question, "Save a copy…", "Overwrite", "Cancel")
            if answer != "Overwrite":
                return answer != "Cancel" and self.save_as(" (copy).toml")
        return self._write(self.path) if self.path else self.save_as()

    def save_as(self, ending: str = ".toml") -> bool:
        path = self.dialogs.pick("Save the experiment", "Experiments (*.toml)", self.name_with(ending))
        return bool(path and self._write(path))

    def _write(self, path: Path) -> bool:
        work = self._workspace.lesson.work
        try:
            work.experiment.save(path, work.problem, comments_from=self.path)
        except InputError as error:
            self._notices.fail(error)
            return False
        self._notices.withdraw("changed data")
        self._now_holds(path.resolve(), fingerprint(path), work.experiment.replace(view=View()))
        self.used.emit(self.path)
        if self._workspace.lesson.lesson:
            self._notices.tell(f"Saved your own work, not the lesson's page, as {path.name}.")
        return True

    def may_discard(self) -> bool:
        """Whether the work may be replaced. Untitled work is kept anyway, so only a file is asked about."""
        self._check_presence()
        if not (self.path and self.is_modified):
            return True
        answer = self.dialogs.ask(f"Save the edits to {self.path.name}?", "Save", "Discard", "Cancel")
        return self.save() if answer == "Save" else answer == "Discard"

    def close(self) -> bool:
        """False if the user chooses to stay."""
        if tasks := [task.text for key, task in self._notices.tasks.items() if key != LOAD]:
            question = f"{listed(tasks)} has not finished. Quitting now cancels it."
            if self.dialogs.ask(question, "Keep working", "Quit anyway") != "Quit anyway":
                return False
        if not self.may_discard():
            return False
        if self._shelve():
            self._copy.discard()
        return True

    # Changes from outside

    def check_files(self) -> None:
        """Call this when the file or its data may have changed on the disk."""
        self._data.check()
        self._check_presence()
        if self.path and self._is_gone:
            self._notices.offer(
                self, Notice(f"{self.path.name} has been moved or deleted.", "Save", self.save)
            )
        elif not self.path or fingerprint(self.path) in ("", self._digest):
            self._notices.withdraw(self)
        elif self.is_modified or self._workspace.lesson.lesson or self._editor.is_loading:
            text = f"{self.path.name} has been changed by another program or window."
            self._notices.offer(self, Notice(text, "Reload", partial(self.open, str(self.path))))
        else:
            # The step and the view stay as they are.
            try:
                digest, experiment = fingerprint(self.path), load(self.path).replace(view=self.work.view)
                news = partial(self._notices.tell, f"{self.path.name} changed, and was loaded again.")
                self._adopt(experiment, self.path, digest, news)
            except InputError as error:
                self._notices.fail(error)

    def _check_presence(self) -> None:
        if self._is_gone != (is_gone := bool(self.path and not file_stamp(self.path))):
            self._is_gone = is_gone
            self.keep_copy()
            self.changed.emit()

    # Work that has no file
    def keep_copy(self) -> None:
        if self.is_modified:
            self._copy.keep(self._workspace.lesson.work, self.path, self._digest)
        else:
            self._copy.discard()

    def recover(self) -> None:
        """Open the newest work left by a gdsim that did not close properly, if there is any."""
        for copy in RecoveryCopy.abandoned(self._folder):
            try:
                experiment = load(copy.path)
            except InputError as error:
                cause = str(error).removeprefix(f"{copy.path}: ").partition("\n")[0]
                text = f"Your unsaved work from the last time is kept, but cannot be opened now: {cause}"
                self._notices.offer(copy, Notice(text, "Discard it", partial(self._discard, copy)))
                continue
            (file, digest), news = copy.origin, "Recovered your unsaved work from the last time."
            if file and fingerprint(file) != digest:
                file, news = "", f"{news} It is untitled, because {Path(file).name} has changed since."
            self._adopt(
                experiment, Path(file) if file else None, digest, partial(self._recovered, copy, news), False
            )
            return

    def _discard(self, copy: RecoveryCopy) -> None:
        if self.dialogs.ask("Delete that unsaved work for good?", "Keep it", "Delete") == "Delete":
            copy.discard()
            self._notices.withdraw(copy)

    def _recovered(self, copy: RecoveryCopy, news: str) -> None:
        if self._copy.path.exists():
            copy.discard()
        self._notices.tell(news)

    def _offer_recovery(self) -> None:
        """Edits to this file that a crash left go to the shelf, so that they never replace newer work."""
        for copy in reversed(list(RecoveryCopy.abandoned(self._folder))):
            if self.path and copy.origin[0] == str(self.path):
                with suppress(InputError, OSError):
                    edited = load(copy.path).replace(view=View())
                    edited.save(self.shelf.new_path(f"Unsaved edits to {self.path.name}"))
                    copy.discard()
                    text = f"gdsim did not close properly, and kept unsaved edits to {self.path.name}."
                    self._notices.offer(copy, Notice(text, "Recover", partial(self._restore, copy, edited)))

    def _restore(self, offer: RecoveryCopy, edited: Experiment) -> None:
        self._workspace.lesson.leave()
        file, located = edited.problem.data_file, self.work.problem.data_file
        if file and located and not file_stamp(file):
            edited = edited.replace(problem=edited.problem.with_data_file(located))
        self._editor.replace(edited, partial(self._notices.withdraw, offer))

    def _shelve(self) -> bool:
        """Keep untitled work that is about to be replaced. False if that fails."""
        work, saved = self._workspace.lesson.work, self._saved
        if self.path or not self.is_modified:
            return True
        plain = work.experiment.replace(view=View())
        clicked = saved and {
            name for name, value in saved.problem if value != getattr(plain.problem, name, value)
        }
        only_start = saved and clicked == {"start"} and plain.replace(problem=saved.problem) == saved
        try:
            work.experiment.save(
                self.shelf.new_path(START_MOVED if only_start else "Untitled work"), work.problem
            )
        except (InputError, OSError):
            return False
        return True

    def _edited(self) -> None:
        self._workspace.scheduler.start(self, pause(RECOVERY_DELAY), lambda _: self.keep_copy())
        self._data.check()
        self.changed.emit()
