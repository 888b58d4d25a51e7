"""What `basins` and `sweep` share before and after their work."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gdsim.cli.options import check_outputs, load_with_warning, place_of
from gdsim.cli.reports import sweep_cells
from gdsim.experiment import Experiment
from gdsim.files import write_csv
from gdsim.pictures import load_qt
from gdsim.studies.arguments import enabled_places


def prepare_map(
    source: str,
    label: str | None,
    out: Path | None,
    suffixes: Sequence[str],
    target: str | None = None,
    keys: list[str] | None = None,
) -> tuple[Experiment, int]:
    experiment = load_with_warning(source, target, keys)
    place = enabled_places(experiment)[0] if label is None else place_of(experiment, label)
    check_outputs(experiment, suffixes, out)
    if out and out.suffix.lower() == ".png":
        load_qt()
    return experiment, place


def save_map(experiment: Experiment, place: int, result: Any, out: Path | None) -> None:
    if out is None:
        return
    match out.suffix.lower():
        case ".npz":
            result.save_npz(out)
        case ".csv":
            write_csv(out, sweep_cells(result.to_data()))
        case ".png":
            from gdsim.gui.export import render_map

            render_map(experiment, place, result, out)
