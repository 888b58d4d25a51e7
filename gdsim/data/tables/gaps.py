"""Values that only seem to be gaps, and gaps that only seem to be values."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product, takewhile
from typing import NamedTuple

import numpy as np

from gdsim.data.tables.columns import Column

_NINES = re.compile(r"-?9{2,}(\.9+)?")
_CODE = re.compile(r"[A-Z]{2,5}")
# Beside one of these, NA is an answer that was not given.
_ANSWERS = {"NO", "OK", "ON", "UP"}


class Sentinel(NamedTuple):
    """A number that lies far outside its columns, and so may stand for a gap."""

    value: float
    columns: list[Column]
    is_certain: bool


class _Outlier(NamedTuple):
    column: Column
    repeats: int
    # Its distance from the other values, in units of their range.
    distance: float
    only_negative: bool
    # The values that stand apart together with it, as 98 and 99 do.
    group: tuple[float, ...]


def sentinels(columns: Sequence[Column]) -> list[Sentinel]:
    outliers: dict[float, list[_Outlier]] = defaultdict(list)
    for column in columns:
        if column.is_numeric and column.distinct_numbers > 2:
            for value, outlier in _outliers(column).items():
                outliers[value].append(outlier)
    verdicts = {value: _judge(value, places) for value, places in outliers.items()}
    found = []
    for value, places in outliers.items():
        group = {value, *(other for each in places for other in each.group)}
        # Beside a sure mark, a real value may stand apart too, so only a near neighbour shares its verdict.
        certain = any(verdicts[other][0] and abs(value - other) <= abs(other) / 3 for other in group)
        if any(any(verdicts[other]) for other in group):
            found.append(Sentinel(value, [each.column for each in places], certain))
    return found


def _judge(value: float, places: list[_Outlier]) -> tuple[bool, bool]:
    """Whether a value surely marks a gap, and whether it may."""
    nines = _is_nines(value)
    far = [each for each in places if each.distance > 3 or (nines and each.only_negative)]
    repeated = [each for each in far if each.repeats > 1]
    if nines:
        certain = len(far) > 1 or any(each.only_negative or each.distance > 30 for each in far if value < 0)
        doubtful = any(each.repeats > 1 or each.distance > 30 for each in far)
    else:
        # A fee of 500 or a saturated 255 also repeats in several columns, but is a possible value.
        impossible = any(each.only_negative for each in repeated)
        certain = len(repeated) > 1 and value != 0 and impossible
        doubtful = len(repeated) > 1 or impossible
    if value != 0:
        certain |= any(each.distance > 1000 for each in repeated)
        doubtful |= any(each.distance > (30 if each.repeats > 1 else 1000) for each in far)
        doubtful |= sum(each.only_negative and each.distance > 1 and each.repeats > 1 for each in places) > 1
    return certain, doubtful


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(f"{value:.15g}"))


def _outliers(column: Column) -> dict[float, _Outlier]:
    """Up to three values at each end of a column that stand apart from the rest."""
    numbers, repeats = np.unique(column.numbers[~np.isnan(column.numbers)], return_counts=True)
    found = {}
    for step, size in product((1, -1), (1, 2, 3)):
        values, counts = numbers[::step], repeats[::step]
        group, other = tuple(values[:size].tolist()), values[-1]
        end = -1 if _is_nines(other) and abs(other) > 100 else None
        rest, rows = values[size:end], counts[size:end].sum()
        # Several values that occur once each are a long tail, not codes.
        are_codes = size == 1 or all(counts[at] > 1 or _is_nines(value) for at, value in enumerate(group))
        varied = len(values) > 4 + size or any(map(_is_nines, group))
        if len(rest) > 1 and are_codes and varied and rows >= 5:
            low, high, inner = rest.min(), rest.max(), group[-1]
            distance, only_negative = max(low - inner, inner - high) / (high - low), inner < 0 <= low
            if (distance > 1 or (only_negative and size == 1)) and (inner < 0 or counts[:size].sum() < rows):
                for value, count in zip(group, counts, strict=False):
                    found[value] = _Outlier(column, int(count), distance, only_negative, group)
    return found


def keep_na_as_a_code(columns: Sequence[Column]) -> list[Column]:
    """Among codes such as EU and AS, NA is one more, unless the table uses it for gaps elsewhere."""
    holders = [column for column in columns if column.has_na and not column.is_literal]
    if not all(map(_holds_codes, holders)) or len(holders) > 2:
        return []
    for column in holders:
        column.keep_as_category("NA")
    return holders


def _holds_codes(column: Column) -> bool:
    codes = set(filter(_CODE.fullmatch, map(str.strip, column.some_words)))
    if column.is_numeric or column.is_varied or 2 * len(codes) <= len(column.some_words):
        return False
    short = any(len(code) == 2 for code in codes) or bool(codes & {"EMEA", "APAC", "LATAM"})
    return short and not (len(codes) <= 2 and codes & _ANSWERS)


def group_labels(columns: Sequence[Column]) -> list[Column]:
    """Merged cells that were saved as text leave each label on the first row of its group only."""
    return list(takewhile(_heads_groups, columns[:-1]))


def has_equal_groups(column: Column) -> bool:
    """If not, the labels may as well be rare events, each of a single row."""
    starts = np.flatnonzero(column.as_categories()[0].values >= 0)
    return len(set(np.diff(starts, append=len(column.numbers)))) == 1


def _heads_groups(column: Column) -> bool:
    if column.is_numeric or column.is_varied or not column.holds("") or column.begins_blank:
        return False
    return 2 <= column.distinct == column.known <= len(column.numbers) / 2
