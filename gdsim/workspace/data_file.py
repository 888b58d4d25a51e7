"""Noticing that the data file has changed or gone. The loaded rows stay in use until the user acts."""

from collections.abc import Callable
from pathlib import Path

from gdsim.experiment import Experiment
from gdsim.files import file_stamp, fingerprint
from gdsim.tasks.threads import in_thread
from gdsim.workspace.dialogs import TABLES, Dialogs
from gdsim.workspace.editor import Editor
from gdsim.workspace.notices import Notice


class DataFile:
    def __init__(self, editor: Editor, dialogs: Dialogs) -> None:
        self._editor, self._notices, self._dialogs = editor, editor.notices, dialogs
        self._checked: tuple[str, object, str] = ("", None, "")

    def check(self) -> None:
        experiment, loaded = self._editor.experiment, self._editor.simulation.problem.fingerprint
        file = experiment.problem.data_file
        if self._checked == (checked := (file, file and file_stamp(file), loaded)):
            return
        if file and file == self._checked[0] and loaded != self._checked[2]:
            self._notices.tell(f"{Path(file).name} was read again, and its rows have changed.")
        self._checked = checked

        def compare(present: str) -> None:
            if present == loaded:
                self._notices.withdraw(self)
            elif present:
                text = f"{Path(file).name} has changed. What you see comes from the rows loaded earlier."
                self._notices.offer(self, Notice(text, "Reload", self._editor.reload_data))
            else:
                self._notices.offer(self, self.missing(experiment, self._move_to))

        self._editor.scheduler.cancel(self)
        self._editor.scheduler.start(
            self, in_thread(lambda _: fingerprint(file)), compare
        ) if file else compare("")

    def missing(self, experiment: Experiment, found: Callable[[str], object]) -> Notice:
        file = Path(experiment.problem.data_file)

        def locate() -> None:
            if path := self._dialogs.pick(f"Locate {file.name}", TABLES):
                found(str(path.resolve()))

        return Notice(f"The data file {file.name} is not in {file.parent}.", "Locate…", locate)

    def _move_to(self, file: str) -> None:
        self._editor.attempt(lambda e: e.replace(problem=e.problem.with_data_file(file)))
