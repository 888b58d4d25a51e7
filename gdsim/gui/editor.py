"""The experiment on show and how it changes: edits, undo, and building the problem in the background."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.gui.history import History
from gdsim.optimizers import kinds
from gdsim.problems.surface import SurfaceSettings
from gdsim.settings import Settings
from gdsim.simulation import Simulation
from gdsim.tasks.jobs import Job
from gdsim.tasks.scheduler import Scheduler
from gdsim.tasks.threads import in_thread
from gdsim.view import View

# Seconds for which a load runs at once, before it is left to the clock.
LOAD_BUDGET = 0.011

T = TypeVar("T")
Then = Callable[[], object] | None


class Editor(QObject):
    """`experiment` is the last one that could be built; its view is kept apart, in `view`."""

    experiment_changed = Signal()
    view_changed = Signal()
    # The share of the data that is loaded, or 1 when loading is over.
    loading = Signal(float)
    failed = Signal(str)

    def __init__(
        self, experiment: Experiment, simulation: Simulation | None, wake: Callable[[], None]
    ) -> None:
        super().__init__()
        self.view, self.experiment = experiment.view, experiment.replace(view=View())
        self.history, self.scheduler = History(), Scheduler(wake)
        self.simulation = Simulation(
            self.experiment, simulation.problem if simulation else None, simulation, self._watch
        )
        # The edits that the load in hand will bring, by gesture. Each was made to `experiment`.
        self._waiting: dict[Hashable, Experiment] = {}

    def _follow(self, step: int | None = None) -> None:
        """Show the new simulation: stopped at `step`, or else carrying on where the old one was."""
        raise NotImplementedError

    def edit(
        self, experiment: Experiment, gesture: Hashable = None, rewind: bool = False, then: Then = None
    ) -> None:
        """Follow an edit that can be undone. Edits with the same `gesture` are undone together.

        One that rewinds is a change of problem, which takes the place of whatever is loading.
        """
        waiting = {} if rewind else {gesture or object(): experiment}
        if "build" in self.scheduler and not rewind:
            if not self._waiting:
                self.experiment_changed.emit()
                self.failed.emit("Another problem is on its way. Wait for it, or cancel it, before editing.")
                return
            waiting = self._waiting | waiting
            # Of edits that cannot hold together, the newest wins.
            with suppress(InputError):
                experiment = _together(self.experiment, waiting.values())

        def edited(left: Experiment) -> None:
            if experiment != left:
                self.history.record(left, gesture)

        self._adopt(experiment, edited, step=0 if rewind else None, then=then)
        self._waiting = waiting if "build" in self.scheduler else {}

    def open(self, experiment: Experiment, then: Then = None, history: History | None = None) -> None:
        """Start on another experiment, at its own view. `then` is called only if it can be built."""

        def opened(left: Experiment) -> None:
            self.history = history or History()

        self._adopt(experiment.replace(view=View()), opened, experiment.view, experiment.view.step, then)

    def undo(self) -> None:
        if self._waiting:
            self.cancel_loading()
        elif self.history.past:
            self._adopt(self.history.past[-1], self.history.undone)

    def redo(self) -> None:
        if self.history.future:
            self._adopt(self.history.future[-1], self.history.redone)

    def restart_runs(self) -> None:
        """Forget what was recorded, after the code of a rule has changed."""
        self.experiment = _with_current_rules(self.experiment)
        self.simulation = Simulation(self.experiment, self.simulation.problem, None, self._watch)
        self._follow()
        self.experiment_changed.emit()

    def load(self, job: Job[T], then: Callable[[T], None]) -> None:
        """Prepare the next experiment, in place of any other that is being prepared."""

        def accept(prepared: T) -> None:
            self._waiting = {}
            self.loading.emit(1.0)
            then(prepared)

        def refuse(error: InputError) -> None:
            self.cancel_loading()
            self.failed.emit(str(error))

        self._waiting = {}
        self.scheduler.start("build", job, accept, refuse)
        self.scheduler.run(LOAD_BUDGET, "build")

    def report_loading(self, share: float) -> None:
        self.loading.emit(min(share, 0.99))

    def cancel_loading(self) -> None:
        self._waiting = {}
        self.scheduler.cancel("build")
        self.loading.emit(1.0)
        self.experiment_changed.emit()

    def _adopt(
        self,
        experiment: Experiment,
        record: Callable[[Experiment], None],
        view: View | None = None,
        step: int | None = None,
        then: Then = None,
    ) -> None:
        def accept(built: Simulation) -> None:
            record(self.experiment)
            if view or _plane(experiment) != _plane(self.experiment):
                self.view = view or self.view.replace(zoom=(), coordinate=0)
            self.experiment = built.experiment
            self.simulation = Simulation(built.experiment, built.problem, built, self._watch)
            self._follow(step)
            self.experiment_changed.emit()
            self.view_changed.emit()
            if then:
                then()

        self.load(self._build(experiment, afresh=view is not None), accept)

    def _build(self, experiment: Experiment, afresh: bool) -> Job[Simulation]:
        settings, seed, problem = experiment.problem, experiment.seed, self.simulation.problem
        if afresh or (settings, seed) != (self.experiment.problem, self.experiment.seed):
            if isinstance(settings, SurfaceSettings):
                problem = settings.build(seed)
            else:
                problem = yield from in_thread(
                    lambda progress: settings.build(seed, progress), self.report_loading, patience=0.03
                )
        return Simulation(_with_current_rules(experiment), problem, self.simulation, self._watch)

    @property
    def _watch(self) -> tuple[str, int] | None:
        return None if self.view.plot == "loss" else (self.view.plot, self.view.coordinate)


def _plane(experiment: Experiment) -> object:
    """What a zoom is a zoom of."""
    problem = experiment.problem
    if isinstance(problem, SurfaceSettings):
        return problem.box
    return problem.dataset, problem.file, problem.table, problem.columns, problem.target, problem.model


def _with_current_rules(experiment: Experiment) -> Experiment:
    """An experiment that was put aside may hold rules whose file has been reloaded since."""
    known = kinds()
    if all(known.get(each.kind, type(each)) is type(each) for each in experiment.optimizers):
        return experiment
    return Experiment.parse(experiment.to_data())


def _together(base: Experiment, edits: Iterable[Experiment]) -> Experiment:
    result = base
    for edit in edits:
        result = _carried(base, edit, result)
    return result


def _carried(before: Any, after: Any, onto: Any) -> Any:
    """`onto`, changed in the ways that turned `before` into `after`."""
    if before == after:
        return onto
    if before == onto:
        return after
    if type(before) is type(after) is type(onto):
        if isinstance(before, Settings):
            changed = [name for name, value in before if value != getattr(after, name)]
            return onto.replace(
                **{
                    name: _carried(*(getattr(each, name) for each in (before, after, onto)))
                    for name in changed
                }
            )
        if isinstance(before, tuple) and len(before) == len(after) == len(onto):
            return tuple(map(_carried, before, after, onto))
    return after
