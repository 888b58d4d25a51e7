"""Pictures and films, drawn by the same plots as the window's."""

from pathlib import Path
from typing import Any

from gdsim.errors import Progress, no_progress
from gdsim.experiment import Experiment
from gdsim.gui.export.figure import DEFAULT_SIZE, Figure
from gdsim.gui.export.formats import FILMS, write
from gdsim.gui.qapplication import finish_drawing
from gdsim.gui.theme import DARK, LIGHT
from gdsim.simulation import Simulation
from gdsim.studies import BasinMap
from gdsim.tasks.jobs import Job

__all__ = ["Figure", "render", "render_map", "write"]


def render(
    experiment: Experiment,
    out: Path,
    view: str | None = None,
    step: int | None = None,
    size: tuple[int, int] | None = None,
    dark: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Draw the saved view at `step`, or make a film up to it. By default, the saved step or else the end."""
    simulation = Simulation(experiment)
    if step is None:
        step = (out.suffix.lower() not in FILMS and experiment.view.step) or simulation.steps
    size, theme = size or DEFAULT_SIZE, DARK if dark else LIGHT
    finish_drawing(lambda: write(Figure(experiment, simulation, view, size, theme), out, step, progress))


def render_map(experiment: Experiment, place: int, result: Any, out: Path) -> None:
    """Draw a basin map or a sweep that is already computed."""
    name = "basins" if isinstance(result, BasinMap) else "sweep"
    experiment = experiment.with_optimizer(place, experiment.optimizers[place].replace(enabled=True))
    experiment = experiment.replace(view=experiment.view.replace(selected=place + 1, zoom=(), step=0))

    def start() -> Job[None]:
        figure = Figure(experiment, Simulation(experiment), name, DEFAULT_SIZE, LIGHT)
        figure.workspace.studies.give(name, result)
        return write(figure, out, 0, no_progress)

    finish_drawing(start)
