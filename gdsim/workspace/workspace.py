"""One user's work: the editor, the playback, the studies and any open lesson."""

from gdsim.experiment import Experiment
from gdsim.simulation import Simulation
from gdsim.tasks.jobs import Job
from gdsim.tasks.scheduler import Scheduler
from gdsim.workspace.diagnoses import Diagnoses
from gdsim.workspace.editor import Editor
from gdsim.workspace.lesson import OpenLesson
from gdsim.workspace.notices import Notices
from gdsim.workspace.playback import Playback
from gdsim.workspace.signals import Signal, subscribe
from gdsim.workspace.studies import Studies
from gdsim.workspace.swarm import SwarmOverlay


class Workspace:
    """It takes no step by itself: call `tick` from a timer after `woken` is emitted, or run `settling`."""

    def __init__(
        self, experiment: Experiment, shared: Simulation | None = None, interactive: bool = True
    ) -> None:
        """It reuses the runs of `shared`. If it is not `interactive`, studies run in this process."""
        self.woken = Signal()
        self.scheduler = Scheduler(self.woken.emit)
        self.notices = Notices(self.scheduler)
        self.editor = Editor(experiment, shared, self.scheduler, self.notices)
        self.playback = Playback(self.editor, record_ahead=interactive)
        self.studies = Studies(self.editor, self.playback, in_worker=interactive)
        self.diagnoses = Diagnoses(self.editor, in_worker=interactive)
        self.swarm = SwarmOverlay(self.editor, self.playback)
        self.lesson = OpenLesson(self.editor, self.playback)
        subscribe(self.woken.emit, self.playback.playing_changed)
        subscribe(self.notices.tell, self.editor.experiment_changed)

    def tick(self) -> bool:
        """Work for a few milliseconds, and say whether there is more to do."""
        self.playback.tick()
        return self.playback.playing or bool(self.scheduler)

    def settling(self) -> Job[None]:
        """Tick until there is nothing more to do."""
        while self.tick():
            yield

    def click_forward(self) -> None:
        """What a presenter's clicker does."""
        if self.lesson.lesson:
            self.lesson.advance()
        else:
            self.playback.toggle() if self.playback.line is None else self.playback.step(1)

    def click_back(self) -> None:
        if self.lesson.lesson:
            self.lesson.go_back()
        else:
            self.playback.rewind() if self.playback.line is None else self.playback.step(-1)

    def choose(self, number: int) -> None:
        """The answer with this number if a lesson is asking, and otherwise the optimizer."""
        if self.lesson.is_asking:
            self.lesson.answer(number - 1)
        else:
            self.editor.show(selected=number)

    def close(self) -> None:
        self.playback.playing = False
        self.studies.close()
        self.diagnoses.close()
        self.scheduler.cancel_all()
