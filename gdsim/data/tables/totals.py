"""Rows that sum up other rows. The numbers show them, whatever their label says."""

from collections.abc import Sequence

import numpy as np

from gdsim.data.tables.columns import Column
from gdsim.settings import Array

_MOST_COLUMNS = 20
_MOST_CLOSING_ROWS = 3
_LONGEST_GROUP = 2000
# The share by which a sum of rounded figures may miss.
_ROUNDING = 0.005


def summary_rows(columns: Sequence[Column]) -> list[int]:
    """The places of subtotals, of totals and means below the data, and of a total above it."""
    numeric = [column.numbers for column in columns if column.is_numeric and column.known][-_MOST_COLUMNS:]
    if not numeric:
        return []
    values = np.array(numeric).T
    labelled = len(numeric) < len(columns) or any(column.stray for column in columns)
    subtotals = _subtotals(values)
    places = np.delete(np.arange(len(values)), subtotals)
    values = values[places] if subtotals else values
    for count in range(min(_MOST_CLOSING_ROWS, len(values) - 3), 0, -1):
        body, closing = values[:-count], values[-count:]
        if all(_is_total(row, body) or (labelled and _is_mean(row, body)) for row in closing):
            return sorted([*subtotals, *places[-count:].tolist()])
    return [0, *subtotals] if len(values) > 3 and _is_total(values[0], values[1:]) else subtotals


def _is_total(row: Array, body: Array) -> bool:
    # Most rows are smaller than the largest of a few others, and need no sums.
    if not (np.abs(row) > np.abs(np.nan_to_num(body[:100])).max(axis=0)).any():
        return False
    body = np.nan_to_num(body)
    sums, size, largest = body.sum(axis=0), np.abs(row), np.abs(body).max(axis=0)
    exact, near = np.abs(row - sums) <= 1e-11 * size, np.abs(row - sums) <= _ROUNDING * size
    # In a series that doubles, each value is nearly the sum of those before it.
    stands_out = np.where(exact, (size > largest) & (size != 2 * largest), near & (size > 2.5 * largest))
    telling = (stands_out & (np.count_nonzero(body, axis=0) >= 3)).sum()
    agreeing, filled = (near | _near_mean(row, body)).sum(), np.isfinite(row).sum()
    if len(body) < 5:
        return bool(telling >= 2 and agreeing == filled)
    return bool(telling >= 2 or (telling and 2 * agreeing >= filled))


def _is_mean(row: Array, body: Array) -> bool:
    """Any row may lie near the mean, so enough digits must agree to rule out chance."""
    filled = np.isfinite(row) & np.isfinite(body[:100]).any(axis=0)
    row, body = row[filled], body[:, filled]
    if len(row) < 2 or not _near_mean(row, body).all():
        return False
    unit = _last_digit(row)
    # A designed experiment has a centre point, which needs no more digits than its other rows.
    finer = unit < np.array([_last_digit(values).min() for values in np.nan_to_num(body[:100]).T])
    chance = np.prod(unit / np.maximum(np.nanstd(body, axis=0), unit))
    return bool(chance < (1e-3 if finer.any() else 1e-6))


def _near_mean(row: Array, body: Array) -> Array:
    mean = np.nansum(body, axis=0) / np.maximum(np.isfinite(body).sum(axis=0), 1)
    return np.abs(row - mean) <= 0.51 * _last_digit(row)


def _last_digit(values: Array) -> Array:
    """The worth of each number's last decimal place, such as 0.01 for 3.25."""
    return 10.0 ** -np.sum([np.round(values, places) != values for places in range(8)], axis=0)


def _subtotals(values: Array) -> list[int]:
    """Rows that each sum a group. They count only if such groups make up the whole table."""
    found: list[int] = []
    start = telling = 0
    while len(values) - start > 1:
        group = np.nan_to_num(values[start : start + _LONGEST_GROUP])
        rows, sums = group[1:], group.cumsum(axis=0)[:-1]
        agree = (np.abs(rows - sums) <= 1e-9 * np.abs(rows)) & (rows != 0)
        # A row that only repeats one value of its group is no evidence.
        real_sums = (agree & ((group != 0).cumsum(axis=0)[:-1] > 1)).sum(axis=1)
        is_sum = (3 * agree.sum(axis=1) >= 2 * np.count_nonzero(rows, axis=1)) & agree.any(axis=1)
        if not len(ends := np.flatnonzero(is_sum if found else is_sum & (real_sums > 0))):
            break
        telling += real_sums[ends[0]]
        found.append(start + int(ends[0]) + 1)
        start = found[-1] + 1
    covered = len(values) - start <= _MOST_CLOSING_ROWS
    return found if covered and len(found) > 1 and telling >= max(3, len(found)) else []
