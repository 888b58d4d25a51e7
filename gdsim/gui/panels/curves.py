"""The curves against time, under the view."""

from PySide6.QtWidgets import QCheckBox

from gdsim.gui.display import Display, Panel
from gdsim.gui.names import term_name
from gdsim.gui.plotting.series import SeriesPlot
from gdsim.gui.widgets import STRETCH, Choice, boxed, column, control, row
from gdsim.workspace.signals import subscribe


class Curves(Panel):
    """The loss plot with its controls; beside it the accuracy, and under it any schedule."""

    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.loss = SeriesPlot(display, "chosen", "Loss plot")
        self.score = SeriesPlot(display, "score", "Accuracy plot")
        self.schedule = SeriesPlot(display, "lr", "Learning-rate schedule")
        self.term = Choice(
            "Plotted quantity",
            "The loss, or any term of the rules.",
            lambda plot: self.editor.show(plot=plot),
        )
        self.part = Choice(
            "Coordinate", "Its length, or one coordinate.", lambda at: self.editor.show(coordinate=at)
        )
        tip = "Counting evaluations is fair to rules that make several in a step."
        self.against = Choice("Horizontal axis", tip, lambda against: self.editor.show(against=against))
        self.log = control(
            QCheckBox("log"), "Log scale", "Where the lowest value f* is known, this shows f − f*."
        )
        self.log.clicked.connect(lambda on: self.editor.show(log_loss=on))
        for choice, letters in ((self.term, 11), (self.part, 6), (self.against, 12)):
            choice.setMinimumContentsLength(letters)
        self.bar = boxed(row(self.term, self.part, self.against, self.log, STRETCH))
        self.bar.setContentsMargins(8, 4, 8, 0)
        left = column((self.loss, 1), self.schedule, spacing=0)
        self.setLayout(column(self.bar, (row((left, 1), (self.score, 1), spacing=0), 1), spacing=0))
        subscribe(self._follow, display.changed)
        self._follow()

    def _follow(self) -> None:
        view, simulation = self.view, self.frame.simulation
        names = simulation.problem.names
        self.score.setVisible(self.score.suits())
        scheduled = any(run.optimizer.schedule != "constant" for run in simulation.runs)
        self.schedule.setVisible(scheduled and view.plot != "lr")
        self.schedule.setFixedHeight(round(74 * self.theme.scale))
        self.loss.setMinimumHeight(round(140 * self.theme.scale))
        terms = ["loss", *(line.term for line in self.playback.lines if line.term != "w"), view.plot]
        self.term.offer([(term_name(term), term) for term in dict.fromkeys(terms)], view.plot)
        parts = (
            range(1, len(names) + 1) if len(names) <= 2 else [min(view.coordinate or len(names), len(names))]
        )
        self.part.offer([("length", 0), *((names[at - 1], at) for at in parts)], view.coordinate)
        self.part.setVisible(view.plot not in ("loss", "lr"))
        time = "by epoch" if "data" in simulation.problem.offers else "by step"
        self.against.offer([(time, "steps"), ("by evaluations", "evaluations")], view.against)
        self.log.setChecked(view.log_loss)
