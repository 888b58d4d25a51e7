"""The experiment on show and how it changes: edits, undo, and building the problem in the background."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.optimizers import kinds
from gdsim.problems.base import Problem, ProblemSettings
from gdsim.simulation import Simulation
from gdsim.tasks.jobs import Job, T
from gdsim.tasks.scheduler import Scheduler
from gdsim.tasks.threads import in_thread
from gdsim.view import View
from gdsim.workspace.history import History
from gdsim.workspace.notices import Notice, Notices
from gdsim.workspace.signals import Signal

# Seconds for which a load runs at once, before it is left to the clock.
LOAD_BUDGET = 0.011
LOAD = "load"

Change = Callable[[Experiment], Experiment]
Then = Callable[[], object]


def nothing() -> None:
    """The default for a `Then`."""


class Editor:
    """`experiment` is the last one that could be built. Its view is kept apart, in `view`."""

    def __init__(
        self, experiment: Experiment, shared: Simulation | None, scheduler: Scheduler, notices: Notices
    ) -> None:
        self.scheduler, self.notices, self.history = scheduler, notices, History()
        self.experiment_changed, self.view_changed = Signal(), Signal()
        # The frame is out of date. The argument is the step to stop at, or None to stay.
        self.frame_outdated = Signal()
        self.view = experiment.view
        self.simulation = Simulation(
            experiment.replace(view=View()), shared.problem if shared else None, shared, self._watch
        )
        # The edited experiment that is being built. Further edits are made to it.
        self._pending: Experiment | None = None

    @property
    def experiment(self) -> Experiment:
        return self.simulation.experiment

    @property
    def is_loading(self) -> bool:
        return LOAD in self.scheduler

    def show(self, **changes: Any) -> None:
        """Change the view."""
        before = self._watch, self.view.selected
        self.view = self.view.replace(**changes)
        if self._watch != before[0]:
            self.simulation = Simulation(
                self.experiment, self.simulation.problem, self.simulation, self._watch
            )
        if (self._watch, self.view.selected) != before:
            self.frame_outdated.emit(None)
        self.view_changed.emit()

    def edit(self, change: Change, gesture: Hashable = None, then: Then = nothing) -> None:
        """Make an edit, or raise `InputError`. Edits with the same `gesture` are undone together."""
        if self.is_loading and not self._pending:
            self.experiment_changed.emit()
            self.notices.fail("Another problem is loading. Wait for it, or cancel it, before editing.")
            return
        edited = change(self._pending or self.experiment)
        self._build(edited, partial(self._record, edited, gesture), then)
        # After a removal, the controls on show would edit the wrong optimizers.
        if self.is_loading and len(edited.optimizers) >= len(self.experiment.optimizers):
            self._pending = edited

    def attempt(self, change: Change, gesture: Hashable = None, then: Then = nothing) -> None:
        """`edit`, for callers that have no field beside which to explain a mistake."""
        try:
            self.edit(change, gesture, then)
        except InputError as error:
            self.notices.fail(error)

    def set_problem(self, gesture: Hashable = None, /, **changes: Any) -> None:
        self.edit(lambda experiment: experiment.with_problem(**changes), gesture)

    def set_optimizer(self, place: int, gesture: Hashable = None, /, **changes: Any) -> None:
        self.edit(lambda e: e.with_optimizer(place, e.optimizers[place].replace(**changes)), gesture)

    def replace(self, experiment: Experiment, then: Then = nothing, problem: Problem | None = None) -> None:
        """An edit that changes the whole race: it rewinds, and cancels whatever is loading."""
        self._build(experiment, partial(self._record, experiment, None), then, 0, problem)

    def open(
        self, experiment: Experiment, history: History, then: Then = nothing, problem: Problem | None = None
    ) -> None:
        """Start on other work, at its own view. Nothing changes unless it can be built."""

        def opened(built: Problem) -> None:
            simulation = Simulation(
                with_current_rules(experiment).replace(view=View()), built, self.simulation
            )
            self.history, self.view = history, experiment.view
            self._adopt(simulation, experiment.view.step)
            then()

        self.load(self.building(experiment.problem, experiment.seed, problem), opened)

    def undo(self) -> None:
        if self._pending:
            self.cancel_loading()
        elif self.history.past:
            self._build(self.history.past[-1], self.history.undone)

    def redo(self) -> None:
        if self.history.future:
            self._build(self.history.future[-1], self.history.redone)

    def reload_data(self) -> None:
        def adopt(problem: Problem) -> None:
            self._adopt(Simulation(self.experiment, problem), None)

        self.load(self.building(self.experiment.problem, self.experiment.seed), adopt)

    def restart_runs(self) -> None:
        """Forget what was recorded, after the code of a rule has changed."""
        self._adopt(Simulation(with_current_rules(self.experiment), self.simulation.problem), None)

    def building(self, settings: ProblemSettings, seed: int, previous: Problem | None = None) -> Job[Problem]:
        if previous and (previous.settings, previous.seed) == (settings, seed):
            return previous
        build = partial(settings.build, seed, previous=previous)
        return (
            (yield from in_thread(build, self.notices.show_progress, 0.03))
            if "data" in settings.offers
            else build()
        )

    def load(self, job: Job[T], then: Callable[[T], None]) -> None:
        """Prepare the next experiment, in place of any other that is being prepared."""

        def accept(prepared: T) -> None:
            self._pending = None
            self.notices.withdraw(LOAD)
            then(prepared)

        def refuse(error: InputError) -> None:
            self.cancel_loading()
            self.notices.fail(error)

        self._pending = None
        self.scheduler.start(LOAD, job, accept, refuse)
        self.scheduler.run(LOAD_BUDGET, LOAD)
        if self.is_loading:
            self.notices.tasks[LOAD] = Notice("Loading", "Cancel", self.cancel_loading)
            self.notices.tell()

    def cancel_loading(self) -> None:
        self._pending = None
        self.scheduler.cancel(LOAD)
        self.notices.withdraw(LOAD)
        self.experiment_changed.emit()

    def _record(self, edited: Experiment, gesture: Hashable, left: Experiment) -> None:
        if edited != left:
            self.history.record(left, gesture)

    def _build(
        self,
        experiment: Experiment,
        record: Callable[[Experiment], None],
        then: Then = nothing,
        step: int | None = None,
        problem: Problem | None = None,
    ) -> None:
        def accept(built: Problem) -> None:
            simulation = Simulation(with_current_rules(experiment), built, self.simulation, self._watch)
            record(self.experiment)
            if experiment.problem.plane != self.experiment.problem.plane:
                self.view = self.view.replace(zoom=(), coordinate=0)
            self._adopt(simulation, step)
            then()

        self.load(
            self.building(experiment.problem, experiment.seed, problem or self.simulation.problem), accept
        )

    def _adopt(self, simulation: Simulation, step: int | None) -> None:
        self.simulation = Simulation(simulation.experiment, simulation.problem, simulation, self._watch)
        self.frame_outdated.emit(step)
        self.experiment_changed.emit()
        self.view_changed.emit()

    @property
    def _watch(self) -> tuple[str, int] | None:
        return None if self.view.plot == "loss" else (self.view.plot, self.view.coordinate)


def with_current_rules(experiment: Experiment) -> Experiment:
    """An earlier experiment may hold rules whose file has been reloaded since."""
    known = kinds()
    if all(known.get(each.kind, type(each)) is type(each) for each in experiment.optimizers):
        return experiment
    return Experiment.parse(experiment.to_data())
