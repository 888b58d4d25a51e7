"""Where the panels stand. The window holds one, and so does an exported picture of the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QStackedWidget, QTabBar

from gdsim.gui.display import Display, Panel
from gdsim.gui.panels.banner import Banner
from gdsim.gui.panels.diagnosis import DiagnosisPanel
from gdsim.gui.panels.inspector import Inspector
from gdsim.gui.panels.lesson import LessonPanel
from gdsim.gui.panels.optimizers import OptimizerPanel
from gdsim.gui.panels.problem import ProblemPanel
from gdsim.gui.panels.standings import Standings
from gdsim.gui.panels.transport import Transport
from gdsim.gui.view_area import ViewArea
from gdsim.gui.widgets import STRETCH, boxed, column, control, label, say, scrolling, splitter
from gdsim.lessons.scene import place_of
from gdsim.workspace.signals import subscribe

SIDEBAR_WIDTH, READOUT_WIDTH = 296, 352
MENU_TITLES = ("&File", "&Edit", "&View", "&Play", "E&xamples", "&Learn", "&Help")


class MainPanel(Panel):
    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.presenting, self._lesson = False, self.workspace.lesson
        self._walking = False
        self.lesson, self.problem, self.optimizers = (
            LessonPanel(display),
            ProblemPanel(display),
            OptimizerPanel(display),
        )
        self.view_area, self.banner = ViewArea(display), Banner(self.workspace.notices)
        self.inspector, self.standings, self.transport = (
            Inspector(display),
            Standings(display),
            Transport(display),
        )
        self.diagnosis = DiagnosisPanel(display)
        self.description = label(role="note", wrap=True)
        panels = column(self.problem, self.optimizers, self.description, STRETCH, margin=8, spacing=10)
        self.sidebar = scrolling(boxed(panels))
        self.sidebar.setMinimumWidth(SIDEBAR_WIDTH)
        self.pane_tabs = control(
            QTabBar(), "Side pane", "The inside of the step, a diagnosis, or the lesson."
        )
        self.pane_tabs.setDrawBase(False)
        self._panes = QStackedWidget()
        for title, pane in (
            ("Inspector", self.inspector),
            ("Diagnosis", self.diagnosis),
            ("Lesson", self.lesson),
        ):
            self.pane_tabs.addTab(title)
            self._panes.addWidget(pane)
        self.pane_tabs.currentChanged.connect(self._panes.setCurrentIndex)
        self.readouts = boxed(column(self.pane_tabs, (self._panes, 1), self.standings, spacing=0), "sheet")
        self.readouts.setMinimumWidth(330)
        middle = boxed(layers := QGridLayout())
        layers.setContentsMargins(0, 0, 0, 0)
        layers.addWidget(self.view_area, 0, 0)
        # Over the plots, which would otherwise jump and be redrawn whenever it comes or goes.
        layers.addWidget(self.banner, 0, 0, Qt.AlignmentFlag.AlignBottom)
        layers.setRowStretch(0, 1)
        self._layers = layers
        subscribe(self._place_banner, self.workspace.notices.changed)
        self.columns = splitter(
            Qt.Orientation.Horizontal,
            (self.sidebar, 0, SIDEBAR_WIDTH),
            (middle, 1, 700),
            (self.readouts, 0, READOUT_WIDTH),
        )
        self.setLayout(column((self.columns, 1), self.transport, spacing=0))

        subscribe(self._follow_lesson, self._lesson.toggled)
        subscribe(self._reveal_challenge, self._lesson.staged)
        subscribe(self._show_panels, self.editor.experiment_changed, self.playback.readout_changed)
        self._follow_lesson()

    def _place_banner(self) -> None:
        """An offer may stay for long, so it gets a row of its own and hides no axis."""
        row, layers = int(bool(self.workspace.notices.offers)), self._layers
        if bool(row) != (layers.itemAtPosition(1, 0) is not None):
            layers.removeWidget(self.banner)
            layers.addWidget(self.banner, row, 0, Qt.AlignmentFlag.AlignBottom)

    def present(self, on: bool) -> None:
        self.presenting, area = on, self.view_area
        if on:
            self._sizes_before = self.columns.sizes()
        for widget in (self.transport, self.standings, area.bar, area.curves.bar):
            widget.setVisible(not on)
        area.show_legend(on)
        self._follow_lesson()
        third = self.screen().size().width() // 3
        self.columns.setSizes([SIDEBAR_WIDTH, 2 * third, third] if on else self._sizes_before)

    def _follow_lesson(self) -> None:
        lesson = self._panes.indexOf(self.lesson)
        self.pane_tabs.setVisible(not self.presenting)
        self.pane_tabs.setTabVisible(lesson, bool(self._lesson.lesson))
        self.pane_tabs.setCurrentIndex(lesson if self._lesson.lesson else 0)
        self._show_panels()

    def _reveal_challenge(self) -> None:
        """Put the settings that a challenge is about in sight."""
        challenge = self._lesson.page.challenge if self._lesson.lesson else None
        allowed = challenge.rules.allow if challenge else ()
        self.optimizers.reveal(
            place_of(challenge.rules.run, challenge.original) if challenge else None, allowed
        )
        self.problem.reveal(allowed)

    def _show_panels(self) -> None:
        """While presenting, only those that the page or the walk-through needs."""
        lesson = self._lesson.lesson
        walking, self._walking = self._walking, self.playback.line is not None
        if self._walking and not walking and self._panes.currentWidget() is self.diagnosis:
            self.pane_tabs.setCurrentIndex(0)
        say(self.description, self.editor.experiment.description)
        self.sidebar.setVisible(not self.presenting or bool(lesson and self._lesson.page.challenge))
        self.readouts.setVisible(not self.presenting or bool(lesson) or self.playback.line is not None)
