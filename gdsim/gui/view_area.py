"""The middle of the window: the chosen view above, and the curves against time below."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QProgressBar, QStackedWidget, QTabBar, QWidget

import gdsim.gui.views  # noqa: F401 (registers the views)
from gdsim.gui.display import Display, Panel
from gdsim.gui.panels.curves import Curves
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.view_registry import VIEWS, views_of
from gdsim.gui.widgets import STRETCH, boxed, button, column, control, described, row, splitter, tool
from gdsim.view import View
from gdsim.workspace.signals import subscribe


class ViewArea(Panel):
    """Each view is created when it is first shown."""

    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.setObjectName("sheet")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.tabs = control(QTabBar(), "View", "How to look at the race.")
        self.tabs.setDrawBase(False)
        self.tabs.setExpanding(False)
        self.tabs.currentChanged.connect(self._choose)
        self._tools = row()
        self.progress = described(QProgressBar(maximum=100, textVisible=False), "Progress of the study")
        self.progress.setFixedSize(60, 8)
        self.cancel = button("Cancel", "Stop this study, keeping what there is.", self.studies.cancel)
        self.fit = tool("Fit", "Fit", "Undo zooming and turning (F)", self.reset_view)
        self.options = tool(
            "Overlays ▾", "Overlays", "Arrows, fields and lenses, and how the plot is scaled."
        )
        tools = self._tools, self.progress, self.cancel, self.fit, self.options
        self.bar = boxed(row(self.tabs, STRETCH, *tools, spacing=4))
        self.bar.setContentsMargins(6, 2, 6, 0)
        self._pages = QStackedWidget()
        self._made: dict[str, QWidget] = {}
        self._titles: dict[str, str] = {}
        self._legends, self._curves_wanted = False, True
        self.curves = Curves(display)
        self.splitter = splitter(Qt.Orientation.Vertical, (self._pages, 5, 690), (self.curves, 2, 310))
        self.setLayout(column(self.bar, (self.splitter, 1), spacing=0))
        subscribe(self._follow, display.changed)
        subscribe(self._follow_study, self.studies.changed)
        self._follow()

    @property
    def view_name(self) -> str:
        return self.view.name if self.view.name in self._titles else next(iter(self._titles))

    @property
    def plots(self) -> list[Plot]:
        """The plots of the current view."""
        return list(self._made[self.view_name].findChildren(Plot))

    def show_legend(self, shown: bool) -> None:
        self._legends = shown
        for plot in self.plots:
            plot.has_legend = shown and VIEWS[self.view_name][0].has_legend and plot is self.plots[-1]
            plot.has_captions = plot is self.plots[-1]

    def lay_out_for_file(self, plots: bool, curves: bool) -> None:
        self._curves_wanted = curves
        self.bar.hide()
        self.curves.bar.hide()
        self._pages.setVisible(plots)
        self.curves.loss.has_legend = not plots
        self.show_legend(True)
        self._follow()

    def reset_view(self) -> None:
        fresh = View()
        self.editor.show(zoom=(), azimuth=fresh.azimuth, elevation=fresh.elevation, magnify=fresh.magnify)

    def next_view(self) -> None:
        self._choose((self.tabs.currentIndex() + 1) % self.tabs.count())

    def _choose(self, index: int) -> None:
        name = list(self._titles)[index]
        planes = {VIEWS[each][0].plane or each for each in (name, self.view_name)}
        # A surface has only one plane; in training, the data and the weights are different ones.
        same_plane = len(planes) == 1 or "formula" in self.frame.problem.offers
        self.editor.show(name=name, zoom=self.view.zoom if same_plane else ())

    def _follow(self) -> None:
        problem, view = self.frame.problem, self.view
        with QSignalBlocker(self.tabs):
            if self._titles != (titles := views_of(problem)):
                self._titles = titles
                while self.tabs.count():
                    self.tabs.removeTab(0)
                for title in titles.values():
                    self.tabs.addTab(title)
            name = self.view_name
            self.tabs.setCurrentIndex(list(titles).index(name))
        kind, make = VIEWS[name]
        if name not in self._made:
            self._made[name] = boxed(row(make(self.display)))
            self._pages.addWidget(self._made[name])
            for plot in self.plots:
                plot.needs = kind.needs
                if plot.tool:
                    self._tools.addWidget(plot.tool)
        if self._pages.currentWidget() is not self._made[name]:
            for plot in self._pages.findChildren(Plot):
                if plot.tool:
                    plot.tool.hide()
            self._pages.setCurrentWidget(self._made[name])
        self.show_legend(self._legends)
        self.curves.setVisible(self._curves_wanted and kind.has_curves)
        self.options.setVisible(kind.plane == "positions")
        self.fit.setVisible(bool(view.zoom) or view.magnify != 1)
        self._follow_study()

    def _follow_study(self) -> None:
        for widget in (self.progress, self.cancel):
            widget.setVisible(bool(self.studies.running))
        self.progress.setValue(round(100 * self.studies.progress))
