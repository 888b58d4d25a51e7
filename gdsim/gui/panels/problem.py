"""The top of the sidebar: the kind of problem, its settings, and how long the race is."""

from collections.abc import Collection
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QTabBar

from gdsim.experiment import Experiment
from gdsim.gui.display import Display, Panel
from gdsim.gui.fields import Form
from gdsim.gui.panels.surface import SurfacePanel
from gdsim.gui.panels.training import TrainingPanel
from gdsim.gui.widgets import column, control
from gdsim.problems.base import PROBLEMS
from gdsim.workspace import edits
from gdsim.workspace.signals import subscribe


class ProblemPanel(Panel):
    """Every kind gets a form made from its settings. A formula and data get a panel of their own above it."""

    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.mode = control(
            QTabBar(), "Mode", "Race on a surface that you can see, or train a model on data."
        )
        self.mode.setDrawBase(False)
        self.surface, self.training = SurfacePanel(display), TrainingPanel(display)
        self._forms: dict[str, Form] = {}
        for kind, settings in PROBLEMS.items():
            self.mode.addTab(settings.title or kind)
            self._forms[kind] = Form(self.editor, [*settings.controls(), *Experiment.controls()], self._set)
        self.mode.currentChanged.connect(lambda at: edits.switch_kind(self.workspace, [*self._forms][at]))
        self.setLayout(column(self.mode, self.surface, self.training, *self._forms.values(), spacing=4))
        subscribe(self._follow, self.editor.experiment_changed)
        self._follow()

    def reveal(self, names: Collection[str]) -> None:
        for form in self._forms.values():
            form.reveal(names)

    def _follow(self) -> None:
        experiment, problem = self.editor.experiment, self.editor.simulation.problem
        current = experiment.problem.kind
        with QSignalBlocker(self.mode):
            self.mode.setCurrentIndex([*self._forms].index(current))
        if surface := problem.offering("formula"):
            self.surface.follow(surface)
        if training := problem.offering("data"):
            self.training.follow(training)
        length = "epochs" if experiment.epochs else "steps"
        values = dict(experiment.problem) | {"seed": experiment.seed, length: getattr(experiment, length)}
        self._forms[current].show_values(values)
        shown: dict[Any, bool] = {self.surface: bool(surface), self.training: bool(training)}
        shown |= {form: kind == current for kind, form in self._forms.items()}
        # Hiding first keeps the sidebar from growing for a moment.
        for widget in sorted(shown, key=shown.__getitem__):
            widget.setVisible(shown[widget])

    def _set(self, name: str, value: Any) -> None:
        if name in Experiment.model_fields:
            self.editor.edit(lambda experiment: experiment.replace(**{name: value}), name)
        else:
            self.editor.set_problem(name, **{name: value})
