"""What each column is for: the target, a number, a category, or nothing."""

import re
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from gdsim.data.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_MAGNITUDE, refuse_beyond
from gdsim.data.samples import Samples, Task, Variable, find
from gdsim.data.settings import DataSettings
from gdsim.data.tables.cells import is_word, number, quoted
from gdsim.data.tables.columns import Column
from gdsim.data.tables.reader import Table
from gdsim.errors import InputError, Progress
from gdsim.formatting import counted

_ID = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*)|.*[a-z](Id|ID)")
_COUNTER = re.compile(r"(?i)|index|idx|row|row ?(names?|number)|no\.?|nr\.?|#|unnamed: ?0")
_DATE = re.compile(r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{1,2}:\d\d)\b")
_MOST_CATEGORIES = 100
FILE_CHANGED = "The data file has changed since this experiment was saved."


class Role(NamedTuple):
    name: str
    role: Literal["target", "number", "category", "left out"]
    reason: str = ""


def target_of(table: Table, settings: DataSettings) -> int:
    if settings.target:
        return _find(settings.target, table, "target")
    named = zip(table.columns, table.headings, strict=True)
    return max((place for place, (column, name) in enumerate(named) if column.known or name), default=0)


def task_of(table: Table, settings: DataSettings) -> Task:
    """Words are classes, and so are a few whole numbers, unless the chosen model says otherwise."""
    if settings.task != "auto":
        return settings.task
    place = target_of(table, settings)
    column = table.columns[place]
    if not column.is_numeric or place in _places(settings.categorical, table, "categorical"):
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


def roles_of(table: Table, settings: DataSettings, target: int | None) -> list[Role]:
    chosen = _places(settings.columns, table, "columns")
    categorical = _places(settings.categorical, table, "categorical")
    roles = []
    for place, column in enumerate(table.columns):
        is_category = place in categorical or not column.is_numeric
        reason = _why_not(table, place, is_category, asked_for=place in chosen | categorical)
        if place == target:
            roles.append(Role(column.name, "target"))
        elif chosen and place not in chosen:
            roles.append(Role(column.name, "left out", "not chosen"))
        elif reason:
            roles.append(Role(column.name, "left out", reason))
        else:
            roles.append(Role(column.name, "category" if is_category else "number"))
    if not any(role.role in ("number", "category") for role in roles) and roles[0].reason == "row numbers":
        roles[0] = Role(roles[0].name, "number", "the only feature")
    return roles


def samples_of(table: Table, settings: DataSettings, progress: Progress) -> Samples:
    place = target_of(table, settings)
    report = list(table.format.notes)
    if settings.fingerprint and settings.file and settings.fingerprint != table.fingerprint:
        report.insert(0, FILE_CHANGED)
    if table.columns[place].is_numeric and place not in _places(settings.categorical, table, "categorical"):
        _refuse_stray(table, table.columns[place])
    target = _target(table, table.columns[place], task_of(table, settings), report)
    kept = target.values >= 0 if target.levels else ~np.isnan(target.values)
    row_numbers = np.frombuffer(table.row_numbers, np.int64)
    if len(dropped := row_numbers[~kept]):
        listed = ", ".join(map(str, dropped[:10])) + (", …" if len(dropped) > 10 else "")
        report.append(f"Dropped {counted(len(dropped), 'row')} with no {quoted(target.name)}: {listed}.")
    rows = kept if len(dropped) else slice(None)

    features, left_out = [], dict[str, list[str]]()
    for done, (column, role) in enumerate(zip(table.columns, roles_of(table, settings, place), strict=True)):
        progress(done / len(table.columns))
        if role.role == "left out":
            left_out.setdefault(role.reason, []).append(quoted(column.name))
        elif role.role != "target":
            feature = (
                _numbers(table, column, report) if role.role == "number" else _categories(column, report)
            )
            features.append(replace(feature, values=feature.values[rows]))
    for reason, names in left_out.items():
        more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
        report.append(f"Left out {', '.join(names[:20])}{more}: {reason}.")
    if not features:
        raise InputError(
            " ".join(["no column is left to learn from.", *report[len(report) - len(left_out) :]])
        )
    return Samples(features, replace(target, values=target.values[rows]), row_numbers[rows], tuple(report))


def _find(wanted: str | int, table: Table, field: str) -> int:
    if isinstance(wanted, str) and wanted and table.headings.count(wanted) > 1:
        raise InputError(f"{field}: more than one column is called {quoted(wanted)}; give its number")
    return find(wanted, table.names, field)


def _places(wanted: tuple[str | int, ...], table: Table, field: str) -> set[int]:
    return {_find(each, table, field) for each in wanted}


def _why_not(table: Table, place: int, is_category: bool, asked_for: bool) -> str:
    """Why a column makes no feature, or nothing if it does."""
    column, heading = table.columns[place], table.headings[place]
    distinct = column.distinct_numbers + len(column.some_words)
    if not column.known:
        return "empty"
    if asked_for or (column.is_numeric and column.stray and not _ID.fullmatch(heading)):
        return ""
    if distinct == 1 and column.known > 1:
        return "constant"
    could_name = (is_category or column.is_whole) and distinct > 2
    if could_name and _ID.fullmatch(heading) and (not is_category or 2 * distinct > column.known):
        return "an ID"
    unique = distinct == column.known or (is_category and column.is_varied)
    if could_name and unique and table.format.header and place == 0 and _COUNTER.fullmatch(heading):
        return "row names"
    if not is_category:
        counts = place == 0 and unique and distinct >= 10 and column.numbers[0] in (0, 1)
        return "row numbers" if counts and (np.diff(column.numbers) == 1).all() else ""
    if all(map(_DATE.match, column.some_words)):
        return "dates or times"
    if column.is_varied or (distinct > 4 and unique) or distinct > max(column.known / 2, 10):
        return "free text or IDs"
    return f"more than {_MOST_CATEGORIES} categories" if distinct > _MOST_CATEGORIES else ""


def _target(table: Table, column: Column, task: Task, report: list[str]) -> Variable:
    name = quoted(column.name)
    if not column.known:
        raise InputError(f"target: the column {name} is empty")
    if task == "regression":
        return _numbers(table, column, report)
    if column.is_varied:
        raise InputError(f"target: {name} has more than the limit of {MAX_CLASSES} classes")
    target = _categories(column, report)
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


def _categories(column: Column, report: list[str]) -> Variable:
    if column.is_varied:
        raise InputError(f"{quoted(column.name)} has more than the limit of {MAX_CATEGORIES:,} categories")
    variable, merged = column.as_categories()
    refuse_beyond(MAX_CATEGORIES, len(variable.levels), f"categories in {quoted(column.name)}")
    if merged:
        pairs = ", ".join(f"{quoted(text)} as {quoted(level)}" for text, level in list(merged.items())[:5])
        report.append(f"In {quoted(column.name)}, read {pairs}{', …' if len(merged) > 5 else ''}.")
    return variable
