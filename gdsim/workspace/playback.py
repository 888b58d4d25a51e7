"""The cursor and the frame on show: playing, seeking, and walking through a rule."""

import math
import time

from gdsim.experiment import Experiment
from gdsim.optimizers import Line, explain
from gdsim.problems.base import Problem
from gdsim.simulation import Frame
from gdsim.tasks.jobs import WAIT, Job, T, finish, rationed
from gdsim.tasks.threads import slices_in_thread
from gdsim.workspace.editor import Editor
from gdsim.workspace.signals import Signal, subscribe

# Seconds of work in a tick while playing; and right after an edit, so that a drag shows whole paths.
PLAYING_BUDGET, PAUSED_BUDGET, EDIT_BUDGET = 0.005, 0.011, 0.035
# While paused, runs with a cheap loss are recorded this far ahead, which makes seeking instant.
SPARE_BUDGET, EDIT_PAUSE = 0.001, 0.08
RECORD_AHEAD = 100_000
# A step that takes longer than this is taken on another thread.
HEAVY_STEP = 0.006
READOUTS_A_SECOND = 15
POSITION = Line("w", r"w_t = w_{t-1} + \Delta w_t", "Take the step.")


class Playback:
    def __init__(self, editor: Editor, record_ahead: bool) -> None:
        self._editor, self._scheduler, self._record_ahead = editor, editor.scheduler, record_ahead
        # Something on the plots moved; the numbers changed, which is said no faster than people read.
        self.moved, self.readout_changed, self.playing_changed = Signal(), Signal(), Signal()
        self.playing, self.filming, self.speed = False, False, 20.0
        # In a walk-through, the index of the rule's line that is lit.
        self.line: int | None = None
        self._last_tick = self._last_readout = self._edited_at = 0.0
        self._heavy_problem: Problem | None = None
        self._position = float(min(self._editor.view.step, self._editor.simulation.steps))
        self.frame: Frame = finish(self._editor.simulation.frame(0, exact=False))
        subscribe(self._follow, editor.frame_outdated)
        self._refresh()

    # What is on show

    @property
    def cursor(self) -> int:
        """The step that is asked for; `frame.step` is the one on show, which may be catching up."""
        return math.ceil(self._position)

    @property
    def is_current(self) -> bool:
        """Whether the frame has caught up with the last edit and with the cursor."""
        waiting = self._editor.is_loading or "frame" in self._scheduler
        return (
            not waiting
            and self.frame.simulation is self._editor.simulation
            and self.frame.step == self.cursor
        )

    @property
    def in_motion(self) -> bool:
        """Whether the picture will be gone again too soon to be worth its finest detail."""
        return self.playing or self.filming

    @property
    def glide(self) -> float:
        """How far the heads have come from the step before, from 0 to 1."""
        if self.line is not None and self.line < len(self.lines) - 1:
            return 0.0
        return 1 - (self.cursor - self._position) if self.frame.step == self.cursor else 1.0

    @property
    def selected(self) -> int | None:
        """The place of the optimizer in focus: the chosen one if it is racing, or else the first that is."""
        places, chosen = (
            [each.place for each in self._editor.simulation.entrants],
            self._editor.view.selected - 1,
        )
        return chosen if chosen in places else next(iter(places), None)

    @property
    def lines(self) -> tuple[Line, ...]:
        """The selected rule, line by line, as it applies to the step on show."""
        selected, moment = self.frame.selected, self.frame.moment
        if selected is None or moment is None:
            return ()
        optimizer = selected.entrant.run.optimizer.at_step(max(1, selected.step))
        return (*explain(optimizer, moment.terms), POSITION)

    def snapshot(self) -> Experiment:
        """The experiment with its view and the cursor, ready to be saved."""
        return self._editor.experiment.replace(view=self._editor.view.replace(step=self.cursor))

    def _follow(self, step: int | None) -> None:
        if step is not None:
            self._position, self.line = float(step), None
            self._set_playing(False)
        self.seek(self._position)

    # Moving the cursor

    def play(self) -> None:
        if self.cursor >= self._editor.simulation.steps:
            self.seek(0)
        self.line = None
        self._set_playing(True)

    def pause(self) -> None:
        if self.playing:
            self._position = float(min(self.cursor, self.frame.step))
            self._set_playing(False)
            self._refresh()

    def set_speed(self, speed: float) -> None:
        """In steps a second."""
        self.speed = speed
        self.playing_changed.emit()

    def toggle(self) -> None:
        self.pause() if self.playing else self.play()

    def seek(self, step: float) -> None:
        self._position = float(min(max(step, 0), self._editor.simulation.steps))
        self._refresh()

    def go_to(self, step: int) -> None:
        self.pause()
        self.seek(step)

    def rewind(self) -> None:
        self.pause()
        self.walk(False)
        self.seek(0)

    def step(self, direction: int) -> None:
        """One step forward (1) or back (-1); in a walk-through, one line."""
        self.pause()
        if self.line is not None:
            if 0 <= self.line + direction < len(self.lines):
                self.line += direction
                self._announce()
                return
            if not 1 <= self.cursor + direction <= self._editor.simulation.steps:
                return
            self.line = 0 if direction > 0 else max(0, len(self.lines) - 1)
        self.seek(self.cursor + direction)

    def walk(self, on: bool, line: int = 0) -> None:
        """Begin or end going through the rule a line at a time."""
        self.pause()
        self.line = line if on else None
        self.seek(max(self.cursor, int(on)))

    def _set_playing(self, playing: bool) -> None:
        self.playing, self._last_tick = playing, time.perf_counter()
        self.playing_changed.emit()

    # The clock

    def tick(self) -> None:
        """Move the cursor on, and give every job some time."""
        now = time.perf_counter()
        if self.playing:
            # After a slow frame, continue without a jump.
            gained = self.speed * max(1e-6, min(now - self._last_tick, 0.1))
            self._position = min(self._position + gained, float(self._editor.simulation.steps))
        self._last_tick = now
        self._plan()
        self._scheduler.run(PLAYING_BUDGET if self.playing else PAUSED_BUDGET)
        if self.playing:
            self.moved.emit()
            if self._position >= self.frame.step == self._editor.simulation.steps:
                self._set_playing(False)
                self._announce()
        self._plan()

    def _refresh(self) -> None:
        self._edited_at = time.perf_counter()
        self._start_frame(self._editor.simulation.within_reach(self.cursor, EDIT_BUDGET))
        self._scheduler.run(EDIT_BUDGET, "frame")

    def _plan(self) -> None:
        simulation, frame = self._editor.simulation, self.frame
        if "frame" in self._scheduler:
            return
        if frame.step != self.cursor or frame.simulation is not simulation:
            step = simulation.within_reach(
                self.cursor, 0.8 * PLAYING_BUDGET if self.playing else PAUSED_BUDGET
            )
            if self.playing:
                self._position = min(self._position, float(step))
            self._start_frame(step)
        elif self.playing or "idle" in self._scheduler:
            return
        elif not frame.exact:
            self._scheduler.start("idle", self.paced(self._frame(frame.step, exact=True)), self._publish)
        elif simulation.problem.settings.cheap_loss and self._record_ahead:
            ahead = min(simulation.steps, self.cursor + RECORD_AHEAD)
            if simulation.reached < ahead:
                self._scheduler.start("idle", self.paced(self._record(ahead)), lambda _: self.moved.emit())

    def _start_frame(self, step: int) -> None:
        self._scheduler.cancel("idle")
        exact = self._editor.simulation.problem.estimate_is_exact and self.playing and self.speed <= 10
        self._scheduler.start("frame", self.paced(self._frame(step, exact)), self._publish)

    def paced(self, job: Job[T], problem: Problem | None = None) -> Job[T]:
        """A job that takes steps, moved to another thread if one step is too long for a frame."""
        heavy = self.is_heavy or (problem.step_cost if problem else 0) * 1e-9 > HEAVY_STEP
        return slices_in_thread(job) if heavy else job

    def in_spare_time(self, job: Job[T]) -> Job[T]:
        """For work that can wait: it begins once edits have paused, and takes little of a playing frame."""
        while self._edited_at + EDIT_PAUSE > time.perf_counter():
            yield WAIT
        return (yield from rationed(self.paced(job), lambda: SPARE_BUDGET if self.playing else math.inf))

    @property
    def is_heavy(self) -> bool:
        if any(run.seconds_per_step > HEAVY_STEP for run in self._editor.simulation.runs):
            self._heavy_problem = self._editor.simulation.problem
        return self._heavy_problem is self._editor.simulation.problem

    def _record(self, step: int) -> Job[None]:
        for run in self._editor.simulation.runs:
            yield from run.reach(step)

    def _frame(self, step: int, exact: bool) -> Job[Frame]:
        simulation, selected = self._editor.simulation, self.selected
        if simulation.problem.settings.cheap_loss:
            # A short race is recorded whole, so that its axes never jump; a long one, one step ahead.
            whole = simulation.within_reach(simulation.steps, 0.01) == simulation.steps
            yield from self._record(simulation.steps if whole else min(step + 1, simulation.steps))
        yield from simulation.measure_curves(step)
        return (yield from simulation.frame(step, selected, exact))

    def _publish(self, frame: Frame) -> None:
        self.frame = frame
        if not self.playing or time.perf_counter() - self._last_readout > 1 / READOUTS_A_SECOND:
            self._announce()

    def _announce(self) -> None:
        self._last_readout = time.perf_counter()
        if not self.playing:
            self.moved.emit()
        self.readout_changed.emit()
