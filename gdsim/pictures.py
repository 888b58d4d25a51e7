"""Figures and films from Python. Qt is loaded only when one is drawn."""

import os
from pathlib import Path

from gdsim.errors import InputError, Progress, no_progress
from gdsim.experiment import Source, experiment_of
from gdsim.gui.startup import require_qt
from gdsim.tasks.interrupts import delayed_ctrl_c


def load_qt() -> None:
    with delayed_ctrl_c():
        require_qt()
        import gdsim.gui.export  # noqa: F401


def render(
    experiment: Source,
    out: str | os.PathLike[str],
    view: str | None = None,
    step: int | None = None,
    size: tuple[int, int] | None = None,
    dark: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Draw an experiment, a file or an example to a .png, .svg or .pdf, or film it to a .gif or .mp4."""
    experiment = experiment_of(experiment)
    if step is not None and step < 0:
        raise InputError(f"step: should be at least 0, not {step}")
    load_qt()
    from gdsim.gui import export

    export.render(experiment, Path(out), view and view.lower(), step, size, dark, progress)
