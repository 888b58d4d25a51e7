"""Exporting numbers as CSV, from the data that is loaded and not from its file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gdsim.data.samples import stage
from gdsim.errors import Progress
from gdsim.files import write_csv
from gdsim.simulation import Frame, run
from gdsim.tasks.threads import in_thread
from gdsim.workspace.workspace import Workspace


def export_table(workspace: Workspace, frame: Frame, what: str, path: Path) -> None:
    """The "history" of every run, or the selected run's "weights" or "predictions" at the step on show."""
    notices = workspace.notices

    def write(progress: Progress) -> None:
        if what == "history":
            result = run(frame.experiment, stage(progress, 0, 0.5), frame.problem)
            result.write_csv(path, stage(progress, 0.5, 1))
        else:
            write_csv(path, _model_rows(frame, what, progress))

    if path.resolve() == Path(frame.experiment.problem.data_file).resolve():
        notices.fail(f"cannot write {path}: it is the experiment's data")
    else:
        notices.start_task(f"Writing {path.name}", in_thread(write, notices.show_progress), f"Wrote {path}.")


def _model_rows(frame: Frame, what: str, progress: Progress) -> Iterator[Any]:
    assert frame.selected
    training = frame.problem.offering("data")
    for count, cells in enumerate(getattr(training, f"{what}_table")(frame.selected.w)):
        if count % 1000 == 0:
            progress(min(1.0, count / max(1, training.data.rows)))
        yield cells
