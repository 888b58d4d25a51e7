"""The middle of the window: the chosen view above, and the curves against time below."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QProgressBar, QSplitter, QStackedWidget, QTabBar, QWidget

from gdsim.gui.names import term_name
from gdsim.gui.panels.study_bars import RankingPanel, SweepBar
from gdsim.gui.player import Player
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.plotting.height_field import Surveyor
from gdsim.gui.plotting.series import SeriesPlot
from gdsim.gui.studies import Studies
from gdsim.gui.views.basins import BasinPlot
from gdsim.gui.views.compare import ComparisonPlot
from gdsim.gui.views.contour import ContourPlot
from gdsim.gui.views.data import ERASER, DecisionPlot, MapsPlot
from gdsim.gui.views.surface_3d import ReliefPlot
from gdsim.gui.views.sweep import SweepPlot
from gdsim.gui.views.weights import ConfusionPlot, WeightsPlot
from gdsim.gui.widgets import STRETCH, Choice, boxed, button, column, control, described, row, tool
from gdsim.problems.base import Problem
from gdsim.problems.surface import Surface

_STUDIES = {"sweep": "Sweep", "compare": "Fair race"}


def views_of(problem: Problem) -> dict[str, str]:
    """The names and titles of the views that suit a problem, the default first."""
    if not isinstance(problem, Surface):
        confusion = {"confusion": "Confusion"} if problem.data.classes else {}
        landscape = {"contour": "Landscape", "3d": "3-D"}
        return {"data": "Data", "maps": "Each", **landscape, **confusion, "weights": "Weights", **_STUDIES}
    if len(problem.names) == 1:
        return {"contour": "Curve", "basins": "Basins", **_STUDIES}
    return {"contour": "Contour", "3d": "3-D", "both": "Both", "basins": "Basins", **_STUDIES}


class Curves(QWidget):
    """The loss plot with its controls; beside it the accuracy, and under it any schedule."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.loss = SeriesPlot(player, "chosen", "Loss plot")
        self.score = SeriesPlot(player, "score", "Accuracy plot")
        self.schedule = SeriesPlot(player, "lr", "Learning-rate schedule")
        self.term = Choice(
            "Plotted quantity", "The loss, or any term of the rules.", lambda plot: player.show(plot=plot)
        )
        self.part = Choice(
            "Coordinate", "Its length, or one coordinate.", lambda at: player.show(coordinate=at)
        )
        tip = "Counting evaluations is fair to rules that make several in a step."
        self.against = Choice("Horizontal axis", tip, lambda against: player.show(against=against))
        self.log = control(
            QCheckBox("log"), "Log scale", "Where the lowest value f* is known, this shows f − f*."
        )
        self.log.clicked.connect(lambda on: player.show(log_loss=on))
        for choice, letters in ((self.term, 11), (self.part, 6), (self.against, 12)):
            choice.setMinimumContentsLength(letters)
        self.bar = boxed(row(self.term, self.part, self.against, self.log, STRETCH))
        self.bar.setContentsMargins(8, 4, 8, 0)
        left = column((self.loss, 1), self.schedule, spacing=0)
        self.setLayout(column(self.bar, (row((left, 1), (self.score, 1), spacing=0), 1), spacing=0))
        for signal in (player.readout_changed, player.view_changed):
            signal.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        view, simulation = self._player.view, self._player.frame.simulation
        on_surface, names = isinstance(simulation.problem, Surface), simulation.problem.names
        self.score.setVisible(not on_surface)
        scheduled = any(run.optimizer.schedule != "constant" for run in simulation.runs)
        self.schedule.setVisible(scheduled and view.plot != "lr")
        self.schedule.setFixedHeight(round(74 * self._player.theme.scale))
        self.loss.setMinimumHeight(round(140 * self._player.theme.scale))
        terms = ["loss", *(line.term for line in self._player.lines if line.term != "w"), view.plot]
        self.term.offer([(term_name(term), term) for term in dict.fromkeys(terms)], view.plot)
        parts = (
            range(1, len(names) + 1) if len(names) <= 2 else [min(view.coordinate or len(names), len(names))]
        )
        self.part.offer([("length", 0), *((names[at - 1], at) for at in parts)], view.coordinate)
        self.part.setVisible(view.plot not in ("loss", "lr"))
        time = "by step" if on_surface else "by epoch"
        self.against.offer([(time, "steps"), ("by evaluations", "evaluations")], view.against)
        self.log.setChecked(view.log_loss)


class Stage(QWidget):
    """Views are made when they are first wanted."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player, self.studies, self._surveyor = player, Studies(player), Surveyor(player)
        self.setObjectName("sheet")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.tabs = control(QTabBar(), "View", "How to look at the race.")
        self.tabs.setDrawBase(False)
        self.tabs.setExpanding(False)
        self.tabs.currentChanged.connect(self._choose)
        self.pen = Choice("Pen", "The class of the points that you draw, or the eraser.", lambda _: None)
        self.pen.offer([*((f"class {at}", at) for at in range(4)), ("eraser", ERASER)], 0)
        self.pen.setMinimumContentsLength(7)
        self.progress = described(QProgressBar(maximum=100, textVisible=False), "Progress of the study")
        self.progress.setFixedSize(60, 8)
        self.cancel = button("Cancel", "Stop this study, keeping what there is.", self.studies.cancel)
        self.fit = tool("Fit", "Fit", "Undo zooming and turning (F)", self.reset_view)
        self.options = tool(
            "Overlays ▾", "Overlays", "Arrows, fields and lenses, and how the plot is scaled."
        )
        self.bar = boxed(
            row(self.tabs, STRETCH, self.pen, self.progress, self.cancel, self.fit, self.options, spacing=4)
        )
        self.bar.setContentsMargins(6, 2, 6, 0)
        self._pages = QStackedWidget()
        self._made: dict[str, QWidget] = {}
        self._titles: dict[str, str] = {}
        self._legends, self._curves_wanted = False, True
        self.curves = Curves(player)
        self.splitter = QSplitter(Qt.Orientation.Vertical, handleWidth=1, childrenCollapsible=False)
        for index, (part, stretch) in enumerate(((self._pages, 5), (self.curves, 2))):
            self.splitter.addWidget(part)
            self.splitter.setStretchFactor(index, stretch)
        self.splitter.setSizes([690, 310])
        self.setLayout(column(self.bar, (self.splitter, 1), spacing=0))
        for signal in (player.readout_changed, player.view_changed):
            signal.connect(self._follow)
        self.studies.changed.connect(self._follow_study)
        self._follow()

    @property
    def view_name(self) -> str:
        return self.player.view.name if self.player.view.name in self._titles else next(iter(self._titles))

    @property
    def plots(self) -> list[Plot]:
        """Those of the view on show."""
        return list(self._made[self.view_name].findChildren(Plot))

    def show_legend(self, shown: bool) -> None:
        self._legends = shown
        for plot in self.plots:
            racing = self.view_name in ("contour", "3d", "both", "data")
            plot.has_legend = shown and racing and plot is self.plots[-1]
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
        fresh = type(self.player.view)()
        self.player.show(
            **{name: getattr(fresh, name) for name in ("zoom", "azimuth", "elevation", "magnify")}
        )

    def next_view(self) -> None:
        self._choose((self.tabs.currentIndex() + 1) % self.tabs.count())

    def _choose(self, index: int) -> None:
        name = list(self._titles)[index]
        # In training, the data and the weights are different planes.
        same_plane = isinstance(self.player.frame.problem, Surface) or {name, self.view_name} == {
            "contour",
            "3d",
        }
        self.player.show(name=name, zoom=self.player.view.zoom if same_plane else ())

    def _follow(self) -> None:
        problem, view = self.player.frame.problem, self.player.view
        self.tabs.blockSignals(True)
        if self._titles != (titles := views_of(problem)):
            self._titles = titles
            while self.tabs.count():
                self.tabs.removeTab(0)
            for title in titles.values():
                self.tabs.addTab(title)
        name = self.view_name
        self.tabs.setCurrentIndex(list(titles).index(name))
        self.tabs.blockSignals(False)
        if name not in self._made:
            self._made[name] = boxed(self._layouts()[name]())
            self._pages.addWidget(self._made[name])
        if self._pages.currentWidget() is not self._made[name]:
            self.studies.interrupt()
            self._pages.setCurrentWidget(self._made[name])
        self.show_legend(self._legends)
        self.curves.setVisible(self._curves_wanted and name != "compare")
        self.pen.setVisible(name == "data" and getattr(problem.settings, "dataset", "") == "drawn")
        self.options.setVisible(name in ("contour", "3d", "both", "basins"))
        self.fit.setVisible(bool(view.zoom) or view.magnify != 1)
        self._follow_study()

    def _follow_study(self) -> None:
        for widget in (self.progress, self.cancel):
            widget.setVisible(bool(self.studies.running))
        self.progress.setValue(round(100 * self.studies.progress))

    def _layouts(self) -> dict[str, Callable[[], Any]]:
        player, surveyor, studies = self.player, self._surveyor, self.studies

        def fair_race() -> Any:
            plot = ComparisonPlot(player, studies)
            return (
                row(plot)
                if player.exporting
                else column((plot, 1), RankingPanel(player, studies, plot), spacing=0)
            )

        def sweep() -> Any:
            plot = SweepPlot(player, studies)
            return row(plot) if player.exporting else column(SweepBar(player), (plot, 1), spacing=0)

        return {
            "contour": lambda: row(ContourPlot(player, surveyor)),
            "3d": lambda: row(ReliefPlot(player, surveyor)),
            "both": lambda: row(
                (ContourPlot(player, surveyor), 1), (ReliefPlot(player, surveyor), 1), spacing=0
            ),
            "basins": lambda: row(BasinPlot(player, surveyor, studies)),
            "sweep": sweep,
            "compare": fair_race,
            "data": lambda: row(DecisionPlot(player, lambda: self.pen.value)),
            "maps": lambda: row(MapsPlot(player)),
            "confusion": lambda: row(ConfusionPlot(player)),
            "weights": lambda: row(WeightsPlot(player)),
        }
