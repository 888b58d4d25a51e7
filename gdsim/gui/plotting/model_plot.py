"""What the views of the selected run's model share."""

from functools import partial
from typing import Any

from gdsim.gui.display import Display
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.plotting.mapping import Axes, Box, Ticks
from gdsim.problems.training import Training
from gdsim.settings import Array
from gdsim.tasks.scheduler import PendingResult
from gdsim.tasks.threads import in_thread


class ModelPlot(Plot):
    """A plot of something that is computed from the selected run's weights, on another thread."""

    def __init__(self, display: Display, name: str, tip: str) -> None:
        super().__init__(display, name, tip)
        self._pending = PendingResult[tuple[Training, Any]](self.workspace.scheduler, self.refresh)

    @property
    def training(self) -> Any:
        return self.frame.problem

    @property
    def result(self) -> Any:
        found = self._pending.value
        return found[1] if found and found[0] is self.training and self.frame.selected else None

    def compute(self, training: Training, w: Array) -> Any:
        raise NotImplementedError

    def prepare(self) -> None:
        if selected := self.frame.selected:
            training = self.training
            work = partial(
                in_thread, lambda _: (training, self.compute(training, selected.w)), patience=0.003
            )
            self._pending.request((selected.entrant.run, selected.step), work)

    def named_axes(self, box: Box, x_title: str, y_title: str, x: Ticks | None, y: Ticks) -> Axes:
        width = max([0, *(self.fontMetrics().horizontalAdvance(text) for _, text in y)])
        return Axes(box, x_title, y_title, x, y, left_width=width + 36, right_margin=30)

    @property
    def run_label(self) -> str:
        selected = self.frame.selected
        return selected.entrant.label if selected else ""


def name_ticks(names: Any, longest: int, most: int) -> Ticks:
    every = 1 + len(names) // (most + 1)
    ticks = [(at + 0.5, n if len(n) <= longest else n[: longest - 1] + "…") for at, n in enumerate(names)]
    return ticks[::every]
