"""The top of the sidebar: a surface or a training problem, and how long the race is."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QTabBar, QWidget

from gdsim.experiment import Experiment
from gdsim.gui import edits
from gdsim.gui.fields import Form
from gdsim.gui.panels.surface import SurfacePanel
from gdsim.gui.panels.training import TrainingPanel
from gdsim.gui.player import Player
from gdsim.gui.widgets import column, control
from gdsim.problems.base import ProblemSettings
from gdsim.problems.surface import SurfaceSettings
from gdsim.problems.training import TrainingSettings

_MODES: tuple[type[ProblemSettings], ...] = (SurfaceSettings, TrainingSettings)
_FOLDED = ("seed", "noise", "size", "test_fraction", "activation")


class ProblemPanel(QWidget):
    def __init__(
        self, player: Player, open_table: Callable[[], None], review_table: Callable[[], None]
    ) -> None:
        super().__init__()
        self._player = player
        self.mode = control(
            QTabBar(), "Mode", "Race on a surface that you can see, or train a model on data."
        )
        self.mode.setDrawBase(False)
        self.mode.addTab("Surface")
        self.mode.addTab("Training")
        self.mode.currentChanged.connect(self._switch)
        self.surface, self.training = SurfacePanel(player), TrainingPanel(player, open_table, review_table)
        self.forms = [
            Form(
                player,
                [replace(each, advanced=True) if each.name in _FOLDED else each for each in settings],
                self._set,
            )
            for settings in ([*mode.controls(), *Experiment.controls()] for mode in _MODES)
        ]
        self.setLayout(column(self.mode, self.surface, self.training, *self.forms, spacing=4))
        player.experiment_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        experiment = self._player.experiment
        current = _MODES.index(type(experiment.problem))
        self.mode.blockSignals(True)
        self.mode.setCurrentIndex(current)
        self.mode.blockSignals(False)
        panels = self.surface, self.training
        for widget in (panels[1 - current], self.forms[1 - current]):
            widget.hide()
        panels[current].follow()
        length = "epochs" if experiment.epochs else "steps"
        values = dict(experiment.problem) | {"seed": experiment.seed, length: getattr(experiment, length)}
        self.forms[current].show_values(values)
        for widget in (panels[current], self.forms[current]):
            widget.show()

    def _switch(self, index: int) -> None:
        """Come back to what was last set up in that mode."""
        known = (self._player.experiment, *reversed(self._player.history.past))
        if left := next((each for each in known if isinstance(each.problem, _MODES[index])), None):
            self._player.edit(left, rewind=True)
        else:
            edits.switch_problem(
                self._player, TrainingSettings(dataset="moons") if index else SurfaceSettings()
            )

    def _set(self, name: str, value: Any) -> None:
        experiment = self._player.experiment
        change = experiment.replace if name in Experiment.model_fields else experiment.with_problem
        self._player.edit(change(**{name: value}), name)
