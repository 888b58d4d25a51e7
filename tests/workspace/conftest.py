import pytest

import gdsim
from gdsim.simulation import finish
from gdsim.workspace import Workspace
from gdsim.workspace.document import Document


class Person:
    """Uses a workspace with no window, and answers its questions from a list."""

    def __init__(self, folder):
        self.workspace = workspace = Workspace(gdsim.load("bowl"), interactive=False)
        self.editor, self.playback, self.notices = workspace.editor, workspace.playback, workspace.notices
        self.lesson, self.studies = workspace.lesson, workspace.studies
        self.document = Document(workspace, folder, self)
        self.answers, self.asked = [], []

    def ask(self, question, *answers):
        self.asked.append((question, answers))
        return self.answers.pop(0)

    def pick(self, title, filters, suggestion=""):
        return self.answers.pop(0)

    def wait(self):
        finish(self.workspace.settling())

    def open(self, source):
        self.document.open(str(source))
        self.wait()

    def set_rate(self, lr):
        self.editor.set_optimizer(0, lr=lr)
        self.wait()

    @property
    def rate(self):
        return self.editor.experiment.optimizers[0].lr

    def check_files(self):
        self.document.check_files()
        self.wait()

    def accept(self, button):
        assert self.notices.shown_offer.button == button
        self.notices.shown_offer.action()
        self.wait()

    def crash(self):
        """The system releases the lock of a process that has ended."""
        self.document._copy.lock.release()
        self.workspace.close()


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setattr("gdsim.workspace.document.RECOVERY_DELAY", 0)
    people = []

    def start(source=None):
        people.append(person := Person(tmp_path / "own folder"))
        person.open(source) if source else person.document.recover()
        person.wait()
        return person

    yield start
    for person in people:
        person.crash()


@pytest.fixture
def saved(tmp_path):
    gdsim.load("bowl").save(tmp_path / "mine.toml")
    return tmp_path / "mine.toml"
