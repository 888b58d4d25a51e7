"""A workspace with its theme, and the base classes that give widgets access to both."""

from collections.abc import Callable
from functools import cache
from typing import Any

from PySide6.QtWidgets import QWidget

from gdsim.gui.theme import LIGHT, Theme
from gdsim.simulation import Frame
from gdsim.view import View
from gdsim.workspace import Workspace
from gdsim.workspace.signals import Signal


class Display:
    def __init__(self, workspace: Workspace, theme: Theme = LIGHT, for_file: bool = False) -> None:
        """A drawing `for_file` must be complete, and explain itself without the panels."""
        self.workspace, self.theme, self.for_file = workspace, theme, for_file
        # One instance of a class that takes the workspace, for all the widgets that ask for it.
        self.shared: Callable[[Any], Any] = cache(lambda kind: kind(workspace))
        # `look_changed`: the view or the theme changed. `changed`: one of those, or the numbers shown.
        self.look_changed, self.changed = Signal(), Signal()
        workspace.editor.view_changed.append(self.look_changed.emit)
        workspace.playback.readout_changed.append(self.changed.emit)
        self.look_changed.append(self.changed.emit)

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.look_changed.emit()


class Displayed:
    """For a widget that shows a workspace."""

    def attach(self, display: Display) -> None:
        self.display, self.workspace = display, display.workspace
        self.editor, self.playback = self.workspace.editor, self.workspace.playback
        self.studies = self.workspace.studies

    @property
    def frame(self) -> Frame:
        return self.playback.frame

    @property
    def view(self) -> View:
        return self.editor.view

    @property
    def theme(self) -> Theme:
        return self.display.theme


class Panel(QWidget, Displayed):
    def __init__(self, display: Display) -> None:
        super().__init__()
        self.attach(display)
