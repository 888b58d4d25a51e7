"""The main window: the clock, the theme, the keys, and what comes from outside."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from PySide6.QtCore import QEvent, QFileSystemWatcher, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QMainWindow,
    QTabBar,
    QWidget,
)

from gdsim.gui.commands import Commands
from gdsim.gui.dialogs.questions import Questions
from gdsim.gui.display import Display
from gdsim.gui.fields import commit_typing
from gdsim.gui.main_panel import MainPanel
from gdsim.gui.menus import Menus
from gdsim.gui.preferences import Preferences
from gdsim.gui.style import apply_theme, palette
from gdsim.gui.theme import DARK, LIGHT
from gdsim.tasks.jobs import pause
from gdsim.workspace import Workspace
from gdsim.workspace.document import Document
from gdsim.workspace.signals import subscribe

TICK_MS = 16
PRESENTING_SCALE = 1.6
# Seconds for another program to finish writing a file.
WRITING_SECONDS = 0.2


class Window(QMainWindow):
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        """`folder` keeps the preferences and the copies for recovery."""
        super().__init__()
        self.workspace, self.display = workspace, Display(workspace)
        self.preferences = Preferences(folder, self)
        self.document = Document(workspace, folder, Questions(self, self.preferences))
        self._clock = QTimer(self, interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(lambda: None if workspace.tick() else self._clock.stop())
        self._clock.start()
        self._watcher = QFileSystemWatcher(self)
        # Before there are many widgets to restyle.
        self._apply_theme()
        self.panel = MainPanel(self.display)
        self.setCentralWidget(self.panel)
        self.commands = Commands(self.panel, self.document)
        self.menus = Menus(
            self, self.panel, self.commands, self.document, self.preferences, self.present, self.set_scheme
        )
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFocus()

        subscribe(lambda: None if self._clock.isActive() else self._clock.start(), workspace.woken)
        subscribe(self._follow_document, self.document.changed)
        subscribe(self.preferences.add_recent, self.document.used)
        self._watcher.fileChanged.connect(self._check_files)
        self._watcher.directoryChanged.connect(self._check_files)
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._share_keys)
        self._splitters = {"columns": self.panel.columns, "middle": self.panel.view_area.splitter}
        self.preferences.restore_layout(self, self._splitters)
        self._follow_document()

    # Looks

    def set_scheme(self, scheme: str) -> None:
        self.preferences.setValue("scheme", scheme)
        self._apply_theme()

    def _apply_theme(self) -> None:
        scheme, system_is_dark = (
            self.preferences.scheme,
            QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark,
        )
        theme = DARK if scheme == "dark" or (scheme == "system" and system_is_dark) else LIGHT
        QApplication.setPalette(palette(theme))
        apply_theme(self, theme)
        self.display.set_theme(replace(theme, scale=self.display.theme.scale))

    def present(self, on: bool) -> None:
        if on == self.panel.presenting:
            return
        full = Qt.WindowState.WindowFullScreen
        self.panel.present(on)
        self.setWindowState(self.windowState() | full if on else self.windowState() & ~full)
        self.menuBar().setVisible(not on)
        self.menus.leave.setEnabled(on)
        self.display.set_theme(replace(self.display.theme, scale=PRESENTING_SCALE if on else 1.0))
        self.setFocus()

    # Keys

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if Qt.Key.Key_1 <= event.key() <= Qt.Key.Key_9:
            self.workspace.choose(event.key() - Qt.Key.Key_0)
        else:
            super().keyPressEvent(event)

    def focusNextPrevChild(self, forward: bool) -> bool:
        """When the focused widget is hidden, Qt would hand the keys to some control that nobody chose."""
        if (focused := self.focusWidget()) and not focused.isVisible():
            self.setFocus()
            return True
        return super().focusNextPrevChild(forward)

    def _share_keys(self, _: QWidget | None, focused: QWidget | None) -> None:
        """A control reached with Tab needs Space and the arrows for itself."""
        for action in self.menus.transport:
            action.setEnabled(
                not isinstance(focused, QAbstractButton | QAbstractSlider | QComboBox | QTabBar)
            )

    # Files

    def _follow_document(self) -> None:
        document, lesson = self.document, self.workspace.lesson.lesson
        name = (
            lesson.title
            if lesson
            else document.path.name
            if document.path
            else document.work.title or "Untitled"
        )
        self.setWindowTitle(
            f"{'• ' if document.path and document.is_modified else ''}{name.replace('[*]', '')} – gdsim"
        )
        self._watch_files()

    def _watch_files(self) -> None:
        """Their folders too, since most programs save by replacing the file."""
        files = [
            Path(file)
            for file in (self.document.path, self.workspace.editor.experiment.problem.data_file)
            if file
        ]
        wanted = {str(path) for file in files for path in (file, file.parent) if path.exists()}
        watched = {*self._watcher.files(), *self._watcher.directories()}
        for path in wanted ^ watched:
            self._watcher.addPath(path) if path in wanted else self._watcher.removePath(path)

    def _check_files(self) -> None:
        self._watch_files()
        if self._watcher not in self.workspace.scheduler:
            self.workspace.scheduler.start(
                self._watcher, pause(WRITING_SECONDS), lambda _: self.document.check_files()
            )

    def changeEvent(self, event: QEvent) -> None:
        # Changes on a network drive are not always reported.
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.document.check_files()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        path = next(url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile())
        self.commands.open_dropped(Path(path))

    def closeEvent(self, event: QCloseEvent) -> None:
        commit_typing()
        if not self.document.close():
            event.ignore()
            return
        self.present(False)
        self.preferences.save_layout(self, self._splitters)
        self.workspace.close()
        self._clock.stop()
