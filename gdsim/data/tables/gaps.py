"""Values that only seem to be gaps, and gaps that only seem to be values."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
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


def sentinels(columns: Sequence[Column]) -> list[Sentinel]:
    outliers: dict[float, list[_Outlier]] = defaultdict(list)
    for column in columns:
        if column.is_numeric and column.distinct_numbers > 2:
            for value, outlier in _outliers(column).items():
                outliers[value].append(outlier)
    found = []
    for value, places in outliers.items():
        nines = _is_nines(value)
        far = [each for each in places if each.distance > 3 or (nines and each.only_negative)]
        repeated = [each for each in far if each.repeats > 1]
        if nines:
            certain = len(far) > 1 or any(
                each.only_negative or each.distance > 30 for each in far if value < 0
            )
            doubtful = any(each.repeats > 1 or each.distance > 30 for each in far)
        else:
            certain = len(repeated) > 1 and value != 0
            doubtful = len(repeated) > 1 or any(each.only_negative for each in repeated)
        if certain or doubtful:
            found.append(Sentinel(value, [each.column for each in places], certain))
    return found


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(f"{value:.15g}"))


def _outliers(column: Column) -> dict[float, _Outlier]:
    """The values at the two ends of a column that stand apart from the rest."""
    known = column.numbers[~np.isnan(column.numbers)]
    ends, found = (float(known.min()), float(known.max())), {}
    for value, other in ends, ends[::-1]:
        rest = known[known != value]
        repeats = len(known) - len(rest)
        rest = rest[rest != other] if _is_nines(other) and abs(other) > 100 else rest
        low, high = rest.min(), rest.max()
        varied = column.distinct_numbers > 5 or _is_nines(value)
        if low < high and varied and len(rest) >= 5 and (value < 0 or repeats < len(rest)):
            distance = max(low - value, value - high) / (high - low)
            if distance > 1 or value < 0 <= low:
                found[value] = _Outlier(column, repeats, distance, value < 0 <= low)
    return found


def keep_na_as_a_code(columns: Sequence[Column]) -> list[Column]:
    """Among codes such as EU and AS, NA is one more, unless the table uses it for gaps elsewhere."""
    holders = [column for column in columns if column.has_na]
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


def fill_group_labels(columns: Sequence[Column]) -> list[Column]:
    """Merged cells that were saved as text leave each label on the first row of its group only."""
    labels = list(takewhile(_heads_groups, columns[:-1]))
    for column in labels:
        column.fill_down()
    return labels


def _heads_groups(column: Column) -> bool:
    if column.is_numeric or column.is_varied or not column.holds("") or column.begins_blank:
        return False
    return 2 <= column.distinct == column.known <= len(column.numbers) / 2
