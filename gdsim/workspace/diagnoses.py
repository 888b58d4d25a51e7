"""A finding for each run in the race, worked out only while someone is looking."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.optimizers.rule import MAX_LABEL
from gdsim.simulation import Run, Simulation
from gdsim.simulation.race import Entrant
from gdsim.studies import Worker
from gdsim.studies.diagnosis import Finding, diagnose_stages
from gdsim.tasks.jobs import WAIT, Job, pause
from gdsim.workspace.editor import Editor
from gdsim.workspace.signals import Signal, subscribe

# A drag makes many edits. Work begins once they have stopped for this long.
QUIET_SECONDS = 0.15


class Diagnoses:
    def __init__(self, editor: Editor, in_worker: bool) -> None:
        self._editor, self.changed = editor, Signal()
        self._worker = Worker() if in_worker else None
        # An edit replaces the runs that it affects, so a finding can never outlive its settings.
        self._findings: WeakKeyDictionary[Run, Finding] = WeakKeyDictionary()
        self._followed: Simulation | None = None
        self._wanted, self.error = False, ""
        subscribe(self._follow, editor.experiment_changed, editor.view_changed)

    def want(self, wanted: bool) -> None:
        self._wanted = wanted
        self._follow()

    def finding(self, entrant: Entrant) -> Finding | None:
        """Its `place` and `label` are those that the run had when it was diagnosed."""
        return self._findings.get(entrant.run)

    def is_racing(self, entrant: Entrant) -> bool:
        """Whether the fixed run is in the race already."""
        finding = self.finding(entrant)
        if not (finding and finding.fix and finding.fix.can_race):
            return False
        fixed = finding.fix.changed(entrant.run.optimizer)
        return any(run.optimizer == fixed for run in self._editor.simulation.runs)

    def use_fix(self, entrant: Entrant) -> None:
        """Race the fix beside the original or, if it changes the problem or the length, apply it."""
        editor, finding = self._editor, self.finding(entrant)
        if not (finding and (fix := finding.fix)) or entrant not in editor.simulation.entrants:
            return
        if editor.is_loading:
            editor.notices.fail("An edit is still loading. Wait for it, or cancel it, before using a fix.")
            return

        def raced(experiment: Experiment) -> Experiment:
            label = f"{entrant.label[: MAX_LABEL // 2]}, {fix}"[:MAX_LABEL]
            copy = fix.changed(experiment.optimizers[entrant.place]).replace(style=0, label=label)
            return experiment.replace(optimizers=(*experiment.optimizers, copy))

        def show_the_end(place: int) -> None:
            editor.show(selected=place + 1)
            editor.frame_outdated.emit(editor.simulation.steps)

        place = len(editor.experiment.optimizers) if fix.can_race else entrant.place
        change = raced if fix.can_race else lambda experiment: fix.applied_to(experiment, place)
        editor.attempt(change, then=lambda: show_the_end(place))

    def close(self) -> None:
        self.want(False)
        if self._worker:
            self._worker.close()

    def _follow(self) -> None:
        followed = self._editor.simulation if self._wanted else None
        if followed is self._followed:
            return
        self._followed, self.error = followed, ""
        self._editor.scheduler.cancel(self)
        if self._worker:
            self._worker.cancel()
        if followed and (missing := [each for each in followed.entrants if not self.finding(each)]):
            missing.sort(key=lambda entrant: entrant.place != self._editor.view.selected - 1)
            self._editor.scheduler.start(self, self._collect(followed, missing), failed=self._fail)
        self.changed.emit()

    def _collect(self, simulation: Simulation, entrants: list[Entrant]) -> Job[None]:
        arguments = simulation.experiment, simulation.problem, [entrant.place for entrant in entrants]
        if self._worker:
            yield from pause(QUIET_SECONDS)
            self._worker.submit(diagnose_stages, *arguments)
        for diagnosis in _polled(self._worker) if self._worker else diagnose_stages(*arguments):
            if diagnosis:
                for entrant, finding in zip(entrants, diagnosis.runs, strict=False):
                    self._findings[entrant.run] = finding
                self.changed.emit()
            yield WAIT if self._worker else None

    def _fail(self, error: InputError) -> None:
        self.error = str(error)
        self.changed.emit()


def _polled(worker: Worker) -> Iterator[Any]:
    while worker.busy:
        yield worker.poll()
