"""The main window: where the panels stand, and how it turns into a slide."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QGridLayout,
    QMainWindow,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QWidget,
)

from gdsim.gui.commands import Commands
from gdsim.gui.document import Document
from gdsim.gui.menus import Menus
from gdsim.gui.panels.banner import Banner
from gdsim.gui.panels.inspector import Inspector
from gdsim.gui.panels.lesson import LessonPanel
from gdsim.gui.panels.optimizers import OptimizerPanel
from gdsim.gui.panels.problem import ProblemPanel
from gdsim.gui.panels.standings import Standings
from gdsim.gui.panels.transport import Transport
from gdsim.gui.player import Player
from gdsim.gui.style import palette, style_sheet
from gdsim.gui.theme import DARK, LIGHT
from gdsim.gui.view_area import Stage
from gdsim.gui.widgets import STRETCH, boxed, column, control, label, say, scrolling
from gdsim.lessons.scene import place_of

PRESENTING_SCALE = 1.6
SIDEBAR_WIDTH, READOUT_WIDTH = 296, 352
FIRST_SIZE = QSize(1400, 900)


class Window(QMainWindow):
    def __init__(self, player: Player, folder: Path) -> None:
        """`folder` keeps the preferences and the copies for recovery."""
        super().__init__()
        self.player, self.presenting = player, False
        self.lesson = LessonPanel(player)
        self.document = Document(player, self.lesson, folder)
        self.scheme = str(self.document.preferences.value("scheme", "system"))
        # Before there are many widgets to restyle.
        self._apply_theme()
        self.commands = Commands(self)
        self.problem = ProblemPanel(player, self.commands.open_table, self.commands.review_table)
        self.optimizers, self.stage, self.banner = OptimizerPanel(player), Stage(player), Banner(player)
        self.inspector, self.standings, self.transport = (
            Inspector(player),
            Standings(player),
            Transport(player),
        )
        self._lay_out()
        self.menus = Menus(self)
        self.setAcceptDrops(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFocus()
        self.document.changed.connect(self._retitle)
        self.document.news.connect(self.banner.tell)
        self.lesson.toggled.connect(self._follow_lesson)
        self.lesson.staged.connect(self._offer_challenge)
        player.experiment_changed.connect(self._describe)
        player.readout_changed.connect(self._show_panels)
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._share_keys)
        self._restore_layout()
        self._retitle()
        self._describe()
        self._follow_lesson()

    def _lay_out(self) -> None:
        self.description = label(role="note", wrap=True)
        panels = column(self.problem, self.optimizers, self.description, STRETCH, margin=8, spacing=10)
        self.sidebar = scrolling(boxed(panels))
        self.sidebar.setMinimumWidth(SIDEBAR_WIDTH)
        self.pane_tabs = control(QTabBar(), "Side pane", "The lesson, or the inside of the step.")
        self.pane_tabs.setDrawBase(False)
        self._panes = QStackedWidget()
        for title, pane in (("Inspector", self.inspector), ("Lesson", self.lesson)):
            self.pane_tabs.addTab(title)
            self._panes.addWidget(pane)
        self.pane_tabs.currentChanged.connect(self._panes.setCurrentIndex)
        self.readouts = boxed(column(self.pane_tabs, (self._panes, 1), self.standings, spacing=0), "sheet")
        self.readouts.setMinimumWidth(330)
        middle = boxed(layers := QGridLayout())
        layers.setContentsMargins(0, 0, 0, 0)
        layers.addWidget(self.stage, 0, 0)
        # Over the plots, which would otherwise jump and be redrawn whenever it comes or goes.
        layers.addWidget(self.banner, 0, 0, Qt.AlignmentFlag.AlignBottom)
        self._columns = _splitter(
            Qt.Orientation.Horizontal,
            (self.sidebar, 0, SIDEBAR_WIDTH),
            (middle, 1, 700),
            (self.readouts, 0, READOUT_WIDTH),
        )
        self.setCentralWidget(boxed(column((self._columns, 1), self.transport, spacing=0)))

    @property
    def _splitters(self) -> dict[str, QSplitter]:
        return {"columns": self._columns, "middle": self.stage.splitter}

    def _restore_layout(self) -> None:
        stored = self.document.preferences.value
        if not (isinstance(geometry := stored("geometry"), QByteArray) and self.restoreGeometry(geometry)):
            # The title bar, whose size is not known yet, must not push the transport off a small screen.
            self.resize(FIRST_SIZE.boundedTo(self.screen().availableSize() - QSize(8, 40)))
        for name, splitter in self._splitters.items():
            if isinstance(state := stored(name), QByteArray):
                splitter.restoreState(state)

    def _retitle(self) -> None:
        document = self.document
        name = document.path.name if document.path else document.work.title or "Untitled"
        name = self.lesson.lesson.title if self.lesson.lesson else name
        self.setWindowTitle(
            f"{'• ' * bool(document.path and document.is_modified)}{name.replace('[*]', '')} – gdsim"
        )

    def _describe(self) -> None:
        say(self.description, self.player.experiment.description)

    # Looks

    def set_scheme(self, scheme: str) -> None:
        self.scheme = scheme
        self.document.preferences.setValue("scheme", scheme)
        self._apply_theme()

    def _apply_theme(self) -> None:
        system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        theme = DARK if self.scheme == "dark" or (self.scheme == "system" and system_is_dark) else LIGHT
        if self.player.exporting:
            theme = self.player.theme
        else:
            QApplication.setPalette(palette(theme))
        if self.styleSheet() != (sheet := style_sheet(theme)):
            self.setPalette(palette(theme))
            self.setStyleSheet(sheet)
        self.player.set_theme(replace(theme, scale=PRESENTING_SCALE if self.presenting else 1.0))

    def present(self, on: bool) -> None:
        if on == self.presenting:
            return
        self.presenting = on
        if on:
            self._sizes_before = self._columns.sizes()
        full = Qt.WindowState.WindowFullScreen
        self.setWindowState(self.windowState() | full if on else self.windowState() & ~full)
        for widget in (self.menuBar(), self.transport, self.standings, self.stage.bar, self.stage.curves.bar):
            widget.setVisible(not on)
        self.menus.leave.setEnabled(on)
        self.stage.show_legend(on)
        self._apply_theme()
        self._follow_lesson()
        third = self.screen().size().width() // 3
        self._columns.setSizes([SIDEBAR_WIDTH, 2 * third, third] if on else self._sizes_before)
        self.setFocus()

    def _follow_lesson(self) -> None:
        self.pane_tabs.setVisible(bool(self.lesson.lesson) and not self.presenting)
        self.pane_tabs.setCurrentIndex(int(bool(self.lesson.lesson)))
        self._show_panels()

    def _offer_challenge(self) -> None:
        """Put the settings that a challenge is about in sight."""
        challenge = self.lesson.page.challenge if self.lesson.lesson else None
        allowed = challenge.rules.allow if challenge else ()
        place = place_of(challenge.rules.run, challenge.staged) if challenge else None
        self.optimizers.reveal(place, allowed)
        for form in self.problem.forms:
            form.reveal(allowed)

    def _show_panels(self) -> None:
        """While presenting, only what the page or the walk-through needs."""
        lesson = self.lesson.lesson
        self.sidebar.setVisible(not self.presenting or bool(lesson and self.lesson.page.challenge))
        self.readouts.setVisible(not self.presenting or bool(lesson) or self.player.line is not None)

    # Keys

    def click_forward(self) -> None:
        if self.lesson.lesson:
            self.lesson.advance()
        elif self.player.line is not None:
            self.player.step(1)
        else:
            self.player.toggle()

    def click_back(self) -> None:
        if self.lesson.lesson:
            self.lesson.go_back()
        elif self.player.line is not None:
            self.player.step(-1)
        else:
            self.player.rewind()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not Qt.Key.Key_1 <= event.key() <= Qt.Key.Key_9:
            super().keyPressEvent(event)
        elif self.lesson.lesson and self.lesson.page.question and not self.lesson.started:
            self.lesson.choose(event.key() - Qt.Key.Key_1)
        else:
            self.player.show(selected=event.key() - Qt.Key.Key_0)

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

    # The outside world

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        path = next(url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile())
        self.commands.open_dropped(Path(path))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.commands.may_discard():
            event.ignore()
            return
        self.present(False)
        if not self.player.exporting:
            self.document.preferences.setValue("geometry", self.saveGeometry())
            for name, splitter in self._splitters.items():
                self.document.preferences.setValue(name, splitter.saveState())
        self.document.close()
        self.stage.studies.close()
        self.player.close()


def _splitter(orientation: Qt.Orientation, *parts: tuple[QWidget, int, int]) -> QSplitter:
    """Each part is a widget, its share of any room gained, and its size to begin with."""
    splitter = QSplitter(orientation, handleWidth=1, childrenCollapsible=False)
    for index, (widget, stretch, _) in enumerate(parts):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, stretch)
    splitter.setSizes([size for *_, size in parts])
    return splitter
