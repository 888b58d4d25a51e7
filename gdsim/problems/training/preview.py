"""What was understood of a table, for showing before it is used."""

from contextlib import suppress
from dataclasses import dataclass, replace

from gdsim.data.loading import load
from gdsim.data.samples import Question, stage
from gdsim.data.tables.reader import Table, read_table
from gdsim.data.tables.roles import Role, roles_of, target_of, task_of
from gdsim.errors import InputError, Progress, no_progress
from gdsim.problems.training.settings import TrainingSettings


@dataclass(frozen=True)
class Preview:
    """As much as is known, even if `error` says why the table cannot be trained on as it is set.

    `first_rows` are as wide as `names`, and `columns` has an entry for each name.
    """

    first_rows: tuple[tuple[str, ...], ...] = ()
    names: tuple[str, ...] = ()
    columns: tuple[Role, ...] = ()
    encoding: str = ""
    separator: str = ""
    decimal: str = ""
    header: bool = False
    sheets: tuple[str, ...] = ()
    sheet: str = ""
    target: str = ""
    task: str = ""
    classes: tuple[str, ...] = ()
    rows: int = 0
    report: tuple[str, ...] = ()
    error: str = ""
    # Set along with `error` if the table can be read in more than one way.
    question: Question | None = None


def preview(settings: TrainingSettings, progress: Progress = no_progress) -> Preview:
    """Read the settings' file or pasted table. The work is kept, so building afterwards is quick."""
    shown = Preview()
    try:
        table = read_table(settings, stage(progress, 0, 0.75))
        shown = _as_read(table)
        if table.error:
            raise InputError(table.error)
        with suppress(InputError):
            shown = replace(shown, columns=tuple(roles_of(table, settings, None)))
        target = target_of(table, settings)
        roles, task = tuple(roles_of(table, settings, target)), task_of(table, settings)
        shown = replace(shown, columns=roles, target=table.names[target], task=task)
        data = load(settings, lambda share: progress(max(share, 0.75)))
        shown = replace(shown, classes=data.classes, rows=data.rows, report=data.report)
        settings.model_for(task)
    except InputError as error:
        return replace(shown, error=str(error), question=error if isinstance(error, Question) else None)
    return shown


def _as_read(table: Table) -> Preview:
    found = table.format
    widest = min(max(map(len, table.first_rows), default=0), 100)
    names = tuple(table.names or (f"column {place + 1}" for place in range(widest)))
    return Preview(
        first_rows=tuple(tuple((row + [""] * len(names))[: len(names)]) for row in table.first_rows),
        names=names,
        columns=tuple(Role(name, "left out", "not read") for name in names),
        encoding=found.encoding,
        separator=found.separator,
        decimal=found.decimal,
        header=found.header,
        sheets=found.sheets,
        sheet=found.sheet,
        rows=len(table.row_numbers),
        report=tuple(found.notes),
    )
