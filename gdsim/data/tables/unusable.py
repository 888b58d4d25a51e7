"""Columns that are not measurements: IDs, running numbers, dates, free text and constants."""

import re
from collections.abc import Iterable
from itertools import islice

import numpy as np

from gdsim.data.tables.columns import Column
from gdsim.data.tables.fit import as_inputs, sample_rows, unexplained
from gdsim.data.tables.reader import Table

_ID = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*)|.*[a-z](Id|ID)")
_COUNTER = re.compile(r"(?i)|index|idx|row|row ?(names?|number)|no\.?|nr\.?|#|unnamed: ?0")
_DATE = re.compile(r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{1,2}:\d\d)\b")
_DATE_HEADING = re.compile(r"(?i)(.*[ _.-])?(date|datum|fecha|дата|日期)([ _.-].*)?")
# A spreadsheet's numbers for the days from 1970 to 2049, and its number for 1 January 2000.
_FIRST_DAY, _LAST_DAY, _YEAR_2000 = 25569, 54788, 36526
_CALENDAR_STEPS = (1, 2, 3, 7, 14, 28, 29, 30, 31, 90, 91, 92, 365, 366)
DATES, ROW_NUMBERS = "dates or times", "row numbers"
UNCALCULATED = "formulas with no saved result"


def why_unusable(table: Table, place: int, is_category: bool) -> str:
    """Why a column is neither a feature nor a target, or nothing if it can be one."""
    column, heading = table.columns[place], table.headings[place]
    # The first rules counted no "-" or "none", and knew no notes and no dates as numbers.
    first_rules = table.format.rules == 1
    distinct = column.distinct_numbers + len(column.some_words) if first_rules else column.distinct
    if not column.known:
        return UNCALCULATED if place in table.format.uncalculated else "empty"
    if table.format.header and place and 2 * column.known < len(column.numbers) and not first_rules:
        if not heading:
            return "no name, and mostly empty"
        if place > table.edge and table.format.latest:
            return "notes beside the table"
    if column.is_numeric and column.stray and not _ID.fullmatch(heading):
        return ""
    if distinct == 1 and column.known > 1 and not column.empty_is_a_value:
        return "constant"
    could_name = (is_category or column.is_whole) and distinct > 2
    if could_name and _ID.fullmatch(heading) and (not is_category or 2 * distinct > column.known):
        return "an ID"
    unique = distinct == column.known or (is_category and column.is_varied)
    counter = could_name and unique and table.format.header and _COUNTER.fullmatch(heading)
    if counter and (place == 0 or (is_running(column) and not first_rules)):
        return "row names"
    if column.is_numeric:
        return DATES if not (is_category or first_rules) and _holds_day_numbers(column, heading) else ""
    if column.some_words and all(map(_DATE.match, column.some_words)):
        return DATES
    is_text = column.is_varied or (distinct > 4 and unique) or distinct > max(column.known / 2, 10)
    return "free text or IDs" if is_text else ""


def _holds_day_numbers(column: Column, heading: str) -> bool:
    """Dates that lost their format, such as 45292 or 20240101."""
    if column.distinct < 5:
        return False
    low, high = np.nanmin(column.numbers), np.nanmax(column.numbers)
    if column.is_whole and low >= 1900_01_01 and high <= 2100_12_31:
        month, day = divmod(column.numbers % 10_000, 100)
        return not ((month < 1) | (month > 12) | (day < 1) | (day > 31)).any()
    if low < _FIRST_DAY or high > _LAST_DAY:
        return False
    if _DATE_HEADING.fullmatch(heading):
        return True
    if not column.is_whole or column.distinct < 10:
        return False
    # Wages and prices have this size too, but they spread more widely, or are round.
    days = np.unique(column.numbers[~np.isnan(column.numbers)])
    narrow = low >= _YEAR_2000 and high - low < 1500 and (days % 5).any()
    return bool(narrow or (high - low < 40 * len(days) and np.isin(np.diff(days), _CALENDAR_STEPS).all()))


def is_running(column: Column, may_repeat: bool = False) -> bool:
    """Whether the column counts up, as 1, 2, 3 or 1001, 1002, 1004 do."""
    if not (column.is_numeric and column.is_whole and column.distinct >= 10):
        return False
    steps = np.diff(column.numbers[~np.isnan(column.numbers)])
    steps = steps[steps != 0] if may_repeat else steps
    return bool(
        (steps > 0).all() and (steps == 1).mean() >= 0.7 and (may_repeat or column.distinct == column.known)
    )


def only_counts_rows(
    table: Table, place: int, target: Column | None, others: Iterable[Column], has_classes: bool
) -> bool | None:
    """Whether a running number labels the rows, rather than measuring years or age. None is doubt."""
    column, may_ask = table.columns[place], has_classes and table.format.latest
    if not is_running(column, may_repeat=may_ask):
        return False
    first, repeats = np.nanmin(column.numbers), column.distinct < column.known
    if table.format.rules == 1:
        return bool(place == 0 and first in (0, 1) and (np.diff(column.numbers) == 1).all())
    if first < 0 or 1 < first < 100:
        return False
    if 1002 < first <= 2100 and (first > 1700 or first % 100 > 1):
        # These may be years. Numbers such as 2001 that were given out class by class are not.
        return bool(target and has_classes and not repeats and first % 1000 <= 1 and _is_grouped(target))
    if target and may_ask and (repeats or (first <= 1 and table.headings[place] and not _is_grouped(target))):
        # Hours of study predict a pass, and so does an ID if the rows were sorted by class.
        return None if _follows(target, column) else not repeats
    if not target or has_classes or not table.headings[place]:
        return True
    return _is_sorted_sample(target) or not _explains(column, target, others)


def _follows(classes: Column, column: Column) -> bool:
    rows = sample_rows(column)
    left, freedom = unexplained(as_inputs(column, rows), [as_inputs(classes, rows, as_classes=True)])
    return left < min(0.8, 1 - 5 / freedom)


def _is_grouped(target: Column) -> bool:
    codes = target.numbers if target.is_varied else target.as_categories()[0].values
    return bool(np.count_nonzero(np.diff(codes)) < target.distinct)


def _is_sorted_sample(target: Column) -> bool:
    """Sorting makes a target follow the row number, but in steps far more uneven than a real trend has."""
    steps = np.diff(target.numbers[~np.isnan(target.numbers)])
    if len(steps) < 2 or not ((steps >= 0).all() or (steps <= 0).all()):
        return False
    before, after = np.abs(steps[:-1]), np.abs(steps[1:])
    # For sorted random numbers this averages 0.5.
    return bool(
        (np.abs(after - before) / np.maximum(after + before, 1e-300)).mean() > 0.38 or not steps.any()
    )


def _explains(column: Column, target: Column, others: Iterable[Column]) -> bool:
    """Whether a smooth curve in the column explains much of what the other features leave."""
    rows = sample_rows(column)
    wanted, inputs = as_inputs(target, rows), [as_inputs(other, rows) for other in islice(others, 100)]
    without, _ = unexplained(wanted, inputs)
    left, freedom = unexplained(wanted, [as_inputs(column, rows) ** np.arange(1, 4), *inputs])
    return without > 1e-12 and left < without / (1.1 + 20 / freedom)
