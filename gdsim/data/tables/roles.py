"""What each column is for: the target, a number, a category, or nothing."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from gdsim.data.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_MAGNITUDE, refuse_beyond
from gdsim.data.samples import Question, Samples, Task, Variable, find
from gdsim.data.settings import LAST, DataSettings
from gdsim.data.tables.cells import is_word, number, quoted
from gdsim.data.tables.columns import Column
from gdsim.data.tables.reader import Table
from gdsim.data.tables.target import last_column, likely_target
from gdsim.data.tables.unusable import DATES, ROW_NUMBERS, UNCALCULATED, only_counts_rows, why_unusable
from gdsim.errors import InputError, Progress
from gdsim.formatting import counted, listed

_MOST_CATEGORIES = 100
_MAYBE_AN_ID = "may be an ID"
FILE_CHANGED = "The data file has changed since this experiment was saved."


class Role(NamedTuple):
    name: str
    role: Literal["target", "number", "category", "left out"]
    reason: str = ""


def target_of(table: Table, settings: DataSettings) -> int:
    """Raises a `Question` if no target is given and the table leaves it open."""
    return _target_and_note(table, settings)[0]


def _target_and_note(table: Table, settings: DataSettings) -> tuple[int, str]:
    for question in table.format.questions:
        raise Question(question.text, question.key, question.answers)
    if settings.target == LAST:
        return last_column(table), ""
    if settings.target:
        return _find(settings.target, table, "target"), ""
    features = frozenset(_places(settings.columns, table, "columns"))
    wants_numbers = "regression" in (settings.task, settings.likely_task)
    if last_column(table) in features:
        # Choosing among the features must not undo a target that was found elsewhere.
        with suppress(Question):
            if (found := likely_target(table, frozenset(), wants_numbers))[0] not in features:
                return found
    return likely_target(table, features, wants_numbers)


def task_of(table: Table, settings: DataSettings) -> Task:
    """Words are classes, and so are a few whole numbers, unless the chosen model says otherwise."""
    if settings.task != "auto":
        return settings.task
    place = target_of(table, settings)
    column = table.columns[place]
    if _holds_categories(column) or place in _places(settings.categorical, table, "categorical"):
        return "classification"
    distinct = column.distinct_numbers
    codes = column.is_whole and (
        distinct <= min(10, column.known / 2) or settings.likely_task == "classification"
    )
    return (
        "classification"
        if settings.likely_task != "regression" and (codes or distinct == 2)
        else "regression"
    )


def _holds_categories(column: Column) -> bool:
    return not column.is_numeric or column.empty_is_a_value


def roles_of(table: Table, settings: DataSettings, target: int | None) -> list[Role]:
    chosen = _places(settings.columns, table, "columns")
    categorical = _places(settings.categorical, table, "categorical")
    reasons = []
    for place, column in enumerate(table.columns):
        if column.known and place in chosen | categorical:
            reasons.append("")
        else:
            crowded = not column.is_numeric and column.distinct > _MOST_CATEGORIES
            fault = why_unusable(table, place, not column.is_numeric)
            reasons.append(fault or (f"more than {_MOST_CATEGORIES} categories" if crowded else ""))
    features = [place for place, reason in enumerate(reasons) if not reason and place != target]
    predicted = None if target is None else table.columns[target]
    has_classes = target is not None and task_of(table, settings) == "classification"
    for place in set(features) - chosen - categorical:
        others = (table.columns[other] for other in features if other != place)
        if (counts := only_counts_rows(table, place, predicted, others, has_classes)) is not False:
            reasons[place] = ROW_NUMBERS if counts or chosen else _MAYBE_AN_ID

    roles = []
    for place, (column, reason) in enumerate(zip(table.columns, reasons, strict=True)):
        if place == target:
            roles.append(Role(column.name, "target"))
        elif reason or (chosen and place not in chosen):
            roles.append(Role(column.name, "left out", reason or "not chosen"))
        else:
            is_category = place in categorical or _holds_categories(column)
            roles.append(Role(column.name, "category" if is_category else "number"))
    if not chosen and not any(role.role in ("number", "category") for role in roles):
        for place, column in enumerate(table.columns):
            if place != target and column.is_numeric and reasons[place] in (ROW_NUMBERS, _MAYBE_AN_ID, DATES):
                roles[place] = Role(column.name, "number", "the only feature")
                break
    return roles


def samples_of(table: Table, settings: DataSettings, progress: Progress) -> Samples:
    place, note = _target_and_note(table, settings)
    report = [*table.format.notes, *filter(None, [note])]
    roles = roles_of(table, settings, place)
    used = [at for at, role in enumerate(roles) if role.role in ("number", "category")]
    _doubt_running_numbers(roles, used)
    _doubt_suspects(table, settings, [place, *used], report)
    if settings.fingerprint and settings.file and settings.fingerprint != table.fingerprint:
        report.insert(0, FILE_CHANGED)
    if table.columns[place].is_numeric and place not in _places(settings.categorical, table, "categorical"):
        _refuse_stray(table, table.columns[place])
    target = _target(table, table.columns[place], task_of(table, settings), report)
    kept = target.values >= 0 if target.levels else ~np.isnan(target.values)
    row_numbers = np.frombuffer(table.row_numbers, np.int64)
    if len(dropped := row_numbers[~kept]):
        shown = ", ".join(map(str, dropped[:10])) + (", …" if len(dropped) > 10 else "")
        report.append(f"Dropped {counted(len(dropped), 'row')} with no {quoted(target.name)}: {shown}.")
    rows = kept if len(dropped) else slice(None)

    features, left_out = [], dict[str, list[str]]()
    for done, (column, role) in enumerate(zip(table.columns, roles, strict=True)):
        progress(done / len(table.columns))
        if role.role == "left out":
            left_out.setdefault(role.reason, []).append(quoted(column.name))
        elif role.role != "target":
            feature = (
                _numbers(table, column, report)
                if role.role == "number"
                else _categories(column, report, column.empty_is_a_value)
            )
            features.append(replace(feature, values=feature.values[rows]))
    for reason, names in left_out.items():
        more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
        report.append(f"Left out {', '.join(names[:20])}{more}: {reason}.")
    if not features:
        raise InputError(
            " ".join(["no column is left to learn from.", *report[len(report) - len(left_out) :]])
        )
    keys = table.key_of(place), tuple(map(table.key_of, used))
    target = replace(target, values=target.values[rows])
    return Samples(features, target, row_numbers[rows], tuple(report), keys)


def _doubt_running_numbers(roles: list[Role], used: list[int]) -> None:
    if doubtful := [at for at, role in enumerate(roles) if role.reason == _MAYBE_AN_ID]:
        names = listed([quoted(roles[at].name) for at in doubtful])
        doubt = f"The classes follow the running number in {names}, which may be a measurement or only an ID."
        answers = {"Use it": sorted([*used, *doubtful]), "Leave it out": used}
        raise Question(doubt, "columns", {text: [at + 1 for at in each] for text, each in answers.items()})


def _doubt_suspects(table: Table, settings: DataSettings, used: list[int], report: list[str]) -> None:
    names = {table.names[place] for place in used} - {
        table.names[place] for place in _places(settings.categorical, table, "categorical")
    }
    suspects = [each for each in table.suspects if names & {column.name for column in each.columns}]
    for value, columns, _ in suspects:
        name = next(column.name for column in columns if column.name in names)
        # One answer settles all the values of a column, such as -8 and -9.
        values = [each.value for each in suspects if name in (column.name for column in each.columns)]
        values = values if settings.missing == "auto" else [value]
        shown = listed([f"{each:.15g}" for each in values])
        doubt = f"In {quoted(name)}, {shown} {'lie' if values[1:] else 'lies'} far from the other values"
        if settings.missing == "auto":
            # The answer replaces "auto", so it must also list what was certain.
            marks = [
                int(mark) if mark % 1 == 0 and abs(mark) < 1e15 else mark
                for mark in (*table.gap_marks, *values)
            ]
            answers = {"It marks a gap": tuple(marks), "It is a value": tuple(marks[: -len(values)])}
            raise Question(f"{doubt}, and may mark a gap.", "missing", answers)
        report.append(f"{doubt}; if it marks a gap, list it in `missing`.")


def _find(wanted: str | int, table: Table, field: str) -> int:
    if isinstance(wanted, str) and wanted and table.headings.count(wanted) > 1:
        raise InputError(f"{field}: more than one column is called {quoted(wanted)}; give its number")
    return find(wanted, table.names, field)


def _places(wanted: tuple[str | int, ...], table: Table, field: str) -> set[int]:
    return {_find(each, table, field) for each in wanted}


def _target(table: Table, column: Column, task: Task, report: list[str]) -> Variable:
    name = quoted(column.name)
    if not column.known:
        if table.columns.index(column) in table.format.uncalculated:
            advice = "open the workbook in a spreadsheet program, and save it"
            raise InputError(f"target: {name} holds {UNCALCULATED}; {advice}")
        raise InputError(f"target: the column {name} is empty")
    if task == "regression":
        return _numbers(table, column, report)
    if column.is_varied:
        raise InputError(f"target: {name} has more than the limit of {MAX_CLASSES} classes")
    # Beside two classes or more, an empty cell is a row that has no class yet.
    target = _categories(column, report, column.empty_is_a_value and column.distinct == 1)
    classes = len(target.levels)
    refuse_beyond(MAX_CLASSES, classes, f"classes in {name}", "choose another target, or regression")
    if classes < 2:
        raise InputError(f"target: {name} has fewer than two classes; choose another column")
    if classes == column.known > 10:
        raise InputError(
            f"target: {name} differs in every row, so it holds no classes; choose another column"
        )
    if column.is_numeric and classes > 2:
        report.append(f"Took the values of {name} as {classes} classes; the task can be set to regression.")
    return target


def _numbers(table: Table, column: Column, report: list[str]) -> Variable:
    _refuse_stray(table, column)
    if column.unit:
        report.append(f"Read {quoted(column.name)} as numbers in the unit {quoted(column.unit)}.")
    if column.dressed:
        text, value = column.dressed
        report.append(f"Read {quoted(text)} in {quoted(column.name)} as {value:.15g}, and the rest alike.")
    return Variable(column.name, column.numbers)


def _refuse_stray(table: Table, column: Column) -> None:
    if not column.stray:
        return
    place, text = column.stray
    if is_word(text):
        fault = "is not a number; mend it, list the column in `categorical`, or leave it out of `columns`"
    elif number(text, table.format.decimal) is None:
        fault = f"does not have the table's decimal mark '{table.format.decimal}'; mend it, or set `decimal`"
    else:
        fault = f"is beyond the limit of ±{MAX_MAGNITUDE:g}"
    raise InputError(f"row {table.row_numbers[place]}, column {quoted(column.name)}: {quoted(text)} {fault}")


def _categories(column: Column, report: list[str], with_empty: bool) -> Variable:
    if column.is_varied:
        raise InputError(f"{quoted(column.name)} has more than the limit of {MAX_CATEGORIES:,} categories")
    variable, merged = column.as_categories()
    refuse_beyond(MAX_CATEGORIES, len(variable.levels), f"categories in {quoted(column.name)}")
    if merged:
        pairs = ", ".join(f"{quoted(text)} as {quoted(level)}" for text, level in list(merged.items())[:5])
        report.append(f"In {quoted(column.name)}, read {pairs}{', …' if len(merged) > 5 else ''}.")
    if with_empty:
        report.append(f"Took the empty cells of {quoted(column.name)} for a category of their own.")
        return Variable(column.name, variable.values + 1, ("(empty)", *variable.levels))
    return variable
