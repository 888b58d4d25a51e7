"""The arguments that commands share, and the checks on them that come before any work."""

import math
import re
import sys
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gdsim.errors import Cancelled, InputError, unknown

if TYPE_CHECKING:
    from gdsim.experiment import Experiment
    from gdsim.problems.training import TrainingSettings


def _load_plugins(paths: list[Path] | None) -> None:
    for path in paths or ():
        from gdsim.optimizers import load_plugin

        load_plugin(path)


Source = Annotated[
    str, Argument(metavar="SOURCE", help="An experiment file, an example's name, or a data file.")
]
Target = Annotated[
    str | None,
    Option("--target", metavar="COLUMN", help="The column of a data file to predict, by name or by number."),
]
Keys = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A key for a data file, such as missing=[-999]; repeatable."),
]
AsJson = Annotated[bool, Option("--json", help="Print strict JSON in place of a table.")]
Label = Annotated[
    str | None,
    Option("--optimizer", metavar="LABEL", help="Which of the optimizers; by default the first enabled."),
]
# Loaded while the arguments are read, so a command need only accept the option.
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin", metavar="FILE.py", callback=_load_plugins, help="Load your own optimizers; repeatable."
    ),
]


def check_outputs(experiment: "Experiment", suffixes: Sequence[str], *paths: Path | None) -> None:
    """Refuse now what could not be written after the work, or would overwrite the data or another output."""
    from gdsim.files import replacing

    table = experiment.problem.data_file
    taken = {Path(table).resolve(): "the experiment's data"} if table else {}
    for path in filter(None, paths):
        if path.suffix.lower() not in suffixes:
            raise InputError(f"cannot write {path}: the name should end in {' or '.join(suffixes)}")
        with suppress(Cancelled), replacing(path):
            raise Cancelled
        if path.resolve() in taken:
            raise InputError(f"cannot write {path}: it is {taken[path.resolve()]}")
        taken[path.resolve()] = "already the name of another output"


def place_of(experiment: "Experiment", label: str) -> int:
    """Which optimizer a label or, failing that, a kind means. Exact letter case is tried first."""
    labels, kinds = experiment.labels, [optimizer.kind for optimizer in experiment.optimizers]
    for wanted, names in (label, labels), (label.lower(), [*map(str.lower, labels)]), (label.lower(), kinds):
        if wanted in names:
            return names.index(wanted)
    raise InputError("--optimizer: " + unknown("label", label, labels))


def picture_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    if not match:
        raise InputError(f"--size: should be WIDTHxHEIGHT in pixels, such as 1280x720, not '{text:.40}'")
    return int(match[1]), int(match[2])


def check_speed(speed: float | None) -> None:
    if speed is not None and (math.isnan(speed) or speed <= 0):
        raise InputError(f"--speed: should be above 0 steps a second, not {speed:g}")


def load_with_warning(source: str, target: str | None = None, keys: list[str] | None = None) -> "Experiment":
    """An experiment, or a race of the classic optimizers on a data file."""
    from gdsim.experiment import is_table, load

    if is_table(source):
        return _race_on(_table_settings(source, target, keys or ()))
    experiment = load(source)
    if warning := experiment.problem.file_warning():
        print(f"gdsim: {warning}", file=sys.stderr)
    if target is not None:
        raise InputError("--target: applies only to a data file; in an experiment, set `target`")
    if keys:
        raise InputError("--set: applies only to a data file; in an experiment, put the key under [problem]")
    return experiment


def _race_on(table: "TrainingSettings") -> "Experiment":
    from gdsim.data.samples import Question
    from gdsim.studies.classic_race import classic_race

    try:
        return classic_race(table)
    except Question as question:
        start = '--target "' if question.key == "target" else f'--set "{question.key}='
        raise InputError(question.worded("give", lambda value: f'{start}{value}"')) from None
    except InputError as error:
        raise InputError(f"{error}\nTo set a key for a data file, give --set KEY=VALUE.") from None


def check_source(source: str | None, target: str | None) -> None:
    """Raise the fault in `source`, unless the window can open it or can show it in the table's preview."""
    from gdsim.experiment import is_table
    from gdsim.lessons import is_lesson, load_lesson
    from gdsim.problems.training import preview

    if source is not None and is_table(source):
        shown = preview(_table_settings(source, target))
        is_read = shown.encoding or shown.sheets
        if shown.error and (not is_read or (target and shown.rows and not shown.target)):
            raise InputError(shown.error)
    elif target is not None:
        raise InputError("--target: applies only to a data file")
    elif source is not None:
        (load_lesson if is_lesson(source) else load_with_warning)(source)


def _table_settings(source: str, target: str | None, keys: Sequence[str] = ()) -> "TrainingSettings":
    from gdsim.problems.training import TrainingSettings

    given = dict(map(_key_and_value, keys)) | ({"target": target} if target else {})
    return TrainingSettings.parse(given | {"file": str(Path(source).resolve())})


def _key_and_value(text: str) -> tuple[str, object]:
    """A value is written as in TOML, except that a lone text needs no quotation marks."""
    key, equals, value = map(str.strip, text.partition("="))
    if not equals:
        raise InputError(f"--set: should be KEY=VALUE, such as missing=[-999], not '{text:.40}'")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        if value.startswith("["):
            raise InputError(
                f"--set: cannot read the list {value:.40}; write it as in [-999, 'n.d.']"
            ) from None
        return key, value
