"""Rows that sum up other rows. The numbers show them, whatever their label says."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdsim.data.tables.columns import Column
from gdsim.settings import Array

_MOST_COLUMNS = 20
_MOST_CLOSING_ROWS = 8
_LONGEST_GROUP = 2000
# The share by which a sum of rounded figures may miss.
_ROUNDING = 0.005


class Summary(NamedTuple):
    places: list[int]
    is_certain: bool = True


def summary_rows(columns: Sequence[Column]) -> Summary:
    """Subtotals, a total, and statistics below the data."""
    numeric = [column.numbers for column in columns if column.is_numeric and column.known][-_MOST_COLUMNS:]
    if not numeric:
        return Summary([])
    values = np.array(numeric).T
    labelled = len(numeric) < len(columns) or any(column.stray for column in columns)
    subtotals = _subtotals(values, _MOST_CLOSING_ROWS)
    # Subtotals above their groups are found from the bottom up, perhaps from above a grand total.
    for last in (len(values) - 1, len(values) - 2):
        subtotals = subtotals or [last - place for place in _subtotals(values[last::-1], 1)]
    # Small whole numbers add up by chance.
    are_small = bool(subtotals) and np.isin(values[subtotals], np.arange(-10, 11)).all()
    places = np.delete(np.arange(len(values)), subtotals)
    values = values[places] if subtotals else values
    found, is_certain = _closing_rows(values, labelled)
    if not found and len(values) > 3:
        # A total that was sorted along with the data is still its largest row.
        largest = int(np.median([np.nan_to_num(np.abs(column)).argmax() for column in values.T]))
        if _is_total(values[0], values[1:]):
            found = [0]
        elif _is_total(values[largest], np.delete(values, largest, axis=0), strict=True):
            found = [largest]
    if len(found) == 1 and is_certain and not subtotals and np.isfinite(values[found]).all():
        is_certain = not _may_be_chance(values[found[0]], np.delete(values, found, axis=0), labelled)
    return Summary(sorted([*subtotals, *places[found].tolist()]), is_certain and not are_small)


def _may_be_chance(row: Array, body: Array, labelled: bool) -> bool:
    """One measurement may be the sum of the rest, and proportional columns all repeat that."""
    if len(body) < 10 and (not labelled or np.linalg.matrix_rank(np.nan_to_num(body)) < 2 <= len(row)):
        return True
    all_agree = np.isclose(row, np.nansum(body, axis=0), rtol=_ROUNDING, atol=0).all()
    return _is_total(row, body) and not (all_agree or _is_total(row, body, strict=True))


def _closing_rows(values: Array, labelled: bool) -> Summary:
    """The last rows, if one of them is the total or the mean of all that is above them."""
    sums, known = np.nansum(values, axis=0), np.isfinite(values).sum(axis=0)
    doubtful: list[int] = []
    for count in range(min(_MOST_CLOSING_ROWS, len(values) - 3), 0, -1):
        body, closing = values[:-count], values[-count:]
        mean = (sums - np.nansum(closing, axis=0)) / (known - np.isfinite(closing).sum(axis=0)).clip(1)
        means = [labelled and _is_mean(row, body, mean) for row in closing]
        proven = [is_mean or _is_total(row, body) for row, is_mean in zip(closing, means, strict=True)]
        places = list(range(len(body), len(values)))
        if all(proven):
            return Summary(doubtful or places, not doubtful)
        # An ordinary row may equal the minimum or the median, but then it has equals above it.
        if any(proven) and (proven[0] or not _has_an_equal(closing[0], body)):
            others = closing[np.logical_not(proven)]
            if _are_statistics(others, body):
                return Summary(places)
            if means[0] or _is_total(closing[0], body, strict=True):
                doubtful = doubtful or places
    return Summary(doubtful, not doubtful)


def _has_an_equal(row: Array, body: Array) -> bool:
    return bool(((body == row) | np.isnan(row)).all(axis=1).any())


def _are_statistics(rows: Array, body: Array) -> bool:
    """Whether each row is one statistic of the columns, such as their count, deviation or maximum."""
    table = []
    for column in body.T:
        known = column[np.isfinite(column)]
        count, known = len(known), known if len(known) > 1 else np.zeros(2)
        spread = [known.std(), known.std(ddof=1), known.var(), known.var(ddof=1), np.ptp(known)]
        ranks = np.percentile(known, [0, 25, 50, 75, 100])
        table.append([count, known.sum(), known.mean(), spread[1] / len(known) ** 0.5, *spread, *ranks])
    exact = np.transpose(table)
    return all((_rounds_to(row, exact) | np.isnan(row)).all(axis=1).any() for row in rows)


def _is_total(row: Array, body: Array, strict: bool = False) -> bool:
    """Where no total is expected, `strict` asks for more evidence."""
    # Most rows are no larger than the largest of some others, and need no sums.
    some = np.concatenate([body[:: len(body) // 1000 + 1], body[-1:]])
    if not (np.abs(row) > np.abs(np.nan_to_num(some)).max(axis=0)).any():
        return False
    body = np.nan_to_num(body)
    sums, size, largest = body.sum(axis=0), np.abs(row), np.abs(body).max(axis=0)
    exact, near = np.abs(row - sums) <= 1e-11 * size, np.abs(row - sums) <= _ROUNDING * size
    # In a series that doubles, each value is nearly the sum of those before it.
    stands_out = np.where(exact, (size > largest) & (size != 2 * largest), near & (size > 2.5 * largest))
    telling = (stands_out & (np.count_nonzero(body, axis=0) >= 3)).sum()
    agreeing, filled = (near | _rounds_to(row, sums / len(body))).sum(), np.isfinite(row).sum()
    if strict:
        return bool(telling >= 2 and 2 * agreeing > filled and len(body) >= 5)
    if len(body) < 5:
        return bool(telling >= 2 and agreeing == filled)
    return bool(telling >= 2 or (telling and 2 * agreeing >= filled))


def _is_mean(row: Array, body: Array, mean: Array) -> bool:
    """Any row may lie near the mean, so enough digits must agree to rule out chance."""
    filled = np.isfinite(row) & np.isfinite(body[:100]).any(axis=0)
    if filled.sum() < 2 or not _rounds_to(row, mean)[filled].all():
        return False
    row, body = row[filled], body[:, filled]
    unit = _last_digit(row)
    # A designed experiment has a centre point, which needs no more digits than its other rows.
    finer = unit < np.array([_last_digit(values).min() for values in np.nan_to_num(body[:100]).T])
    chance = np.prod(unit / np.maximum(np.nanstd(body, axis=0), unit))
    return bool(chance < (1e-3 if finer.any() else 1e-6))


def _rounds_to(row: Array, exact: Array) -> Array:
    return np.abs(row - exact) <= 0.51 * _last_digit(row)


def _last_digit(values: Array) -> Array:
    """The worth of each number's last decimal place, such as 0.01 for 3.25."""
    return 10.0 ** -np.sum([np.round(values, places) != values for places in range(8)], axis=0)


def _subtotals(values: Array, most_left: int) -> list[int]:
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
    covered = len(values) - start <= most_left
    return found if covered and len(found) > 1 and telling >= max(3, len(found)) else []
