"""The lesson that is open, a page at a time: read, predict, watch, and then the explanation."""

from typing import NamedTuple

from gdsim.experiment import Experiment
from gdsim.lessons import Judgement, Lesson, Page
from gdsim.problems.base import Problem
from gdsim.view import View
from gdsim.workspace.editor import Editor
from gdsim.workspace.history import History
from gdsim.workspace.playback import Playback
from gdsim.workspace.signals import Signal, subscribe

# A page's run takes about this many seconds to play.
RUN_SECONDS = 5


class Work(NamedTuple):
    experiment: Experiment
    problem: Problem
    history: History
    speed: float


class OpenLesson:
    chosen: int | None

    def __init__(self, editor: Editor, playback: Playback) -> None:
        self._editor, self._playback = editor, playback
        # A lesson began or ended; a page's experiment is on show; the student's progress changed.
        self.toggled, self.staged, self.changed = Signal(), Signal(), Signal()
        self.lesson: Lesson | None = None
        self.number = 0
        self._aside: Work | None = None
        self._reset()
        subscribe(self._follow, playback.readout_changed)

    @property
    def work(self) -> Work:
        """The user's own work, which a lesson only hides."""
        editor, playback = self._editor, self._playback
        return self._aside or Work(
            playback.snapshot(), editor.simulation.problem, editor.history, playback.speed
        )

    @property
    def page(self) -> Page:
        assert self.lesson
        return self.lesson.pages[self.number]

    @property
    def is_asking(self) -> bool:
        return bool(self.lesson and self.page.question and not self.started)

    @property
    def is_solved(self) -> bool:
        return bool(self.judgement and self.judgement.passed)

    def begin(self, lesson: Lesson) -> None:
        self._aside, self.lesson = self.work, lesson
        self.turn_to(0)
        self.toggled.emit()

    def leave(self) -> None:
        if work := self._aside:
            self._editor.open(work.experiment, work.history, self.end, work.problem)

    def end(self) -> None:
        """End the lesson without giving the work back."""
        if self._aside:
            self._playback.set_speed(self._aside.speed)
            self.lesson = self._aside = None
            self.toggled.emit()
            self.staged.emit()

    def turn_to(self, number: int) -> None:
        def staged() -> None:
            # What was on show until now says nothing about this page.
            self._reset()
            self._follow()
            self.staged.emit()

        self.number = number
        self._reset()
        self._editor.open(self.page.experiment, History(), staged)

    def go_on(self) -> None:
        if self.lesson:
            self.turn_to(self.number + 1) if self.number + 1 < len(self.lesson.pages) else self.leave()

    def go_back(self) -> None:
        self.turn_to(max(0, self.number - 1))

    def answer(self, choice: int) -> None:
        if self.is_asking and choice < len(self.page.choices) and not self._editor.is_loading:
            self.chosen = choice
            self.play()

    def play(self) -> None:
        playback, steps = self._playback, self._editor.simulation.steps
        self.started = True
        playback.set_speed(max(2, round(steps / RUN_SECONDS)))
        if self.page.challenge:
            playback.seek(0)
        if playback.cursor < steps or self.finished:
            playback.play()
        self._follow()
        self.changed.emit()

    def show_solution(self) -> None:
        if self.page.challenge:
            self._revealed = True
            self._editor.replace(self.page.challenge.solution.replace(view=View()), self.play)

    def advance(self) -> None:
        """What a clicker's one button does: run, skip to the end, solve a challenge, and turn the page."""
        if self._editor.is_loading:
            return
        if self.page.challenge and self.finished and not (self.is_solved or self._revealed):
            self.show_solution()
        elif self.finished and not (self._revealed and self._playback.playing):
            self.go_on()
        elif self.started:
            self._playback.go_to(self._editor.simulation.steps)
        else:
            self.play()

    def _reset(self) -> None:
        self.chosen = None
        self.judgement: Judgement | None = None
        self.started = self.finished = self._revealed = False
        self.changed.emit()

    def _follow(self) -> None:
        frame = self._playback.frame
        if not self.lesson or self._editor.is_loading or frame.simulation is not self._editor.simulation:
            return
        before, page = (self.started, self.finished, self.judgement), self.page
        at_end = frame.step == frame.steps and frame.exact
        self.started |= self._playback.playing or frame.step > page.experiment.view.step
        self.finished |= at_end and (self.started or not page.question)
        self.judgement = page.challenge.judge(frame) if page.challenge and at_end else None
        if before != (self.started, self.finished, self.judgement):
            self.changed.emit()
