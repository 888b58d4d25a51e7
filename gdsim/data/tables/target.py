"""Which column to predict: the last one, unless the table speaks against it."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gdsim.data.samples import Question
from gdsim.data.tables.cells import quoted
from gdsim.data.tables.columns import Column
from gdsim.data.tables.fit import as_inputs, sample_rows, unexplained
from gdsim.data.tables.reader import Table
from gdsim.data.tables.unusable import ROW_NUMBERS, UNCALCULATED, is_running, why_unusable
from gdsim.formatting import listed

_NAMES = re.compile(
    r"(?i)(class|label|target|outcome)([ _]?(label|name|variable|value))?|species|diagnosis|survived"
    r"|klasse|classe|clase|класс"
)
_NUMBERED = re.compile(r"(.*?)\d+")


def last_column(table: Table) -> int:
    named = zip(table.columns, table.headings, strict=True)
    return max((place for place, (column, name) in enumerate(named) if column.known or name), default=0)


@lru_cache(2)
def likely_target(table: Table, features: frozenset[int], wants_numbers: bool) -> tuple[int, str]:
    """The target's place, and a sentence if it is not the last. `features` were chosen as features."""
    end, columns, headings = last_column(table), table.columns, table.headings
    if _NAMES.fullmatch(headings[end]) or end in features:
        return end, ""
    faults = [_fault(table, place) for place in range(end + 1)]
    usable = [place for place, fault in enumerate(faults) if not fault]
    candidates = [place for place in usable if place not in features]
    if faults[end] == UNCALCULATED or not candidates or len(usable) < 2:
        return end, ""
    last, first = candidates[-1], usable[0]
    rivals = [place for place in candidates[:-1] if columns[place].is_numeric or not wants_numbers]
    named = [place for place in rivals if _has_a_target_name(table, place)]
    beside_inputs = headings[last].lower().startswith("x") or _ends_a_series(table, usable)
    if first in rivals and headings[first].lower() == "y" and beside_inputs:
        return first, f"Predicts {quoted(headings[first])}, as its name suggests."
    if _NAMES.fullmatch(headings[last]) or (last != first and headings[last].lower() == "y" and not named):
        rivals = named = []

    if named:
        own, *scores = _scores(table, usable, [last, *named])
        if len(named) == 1 and scores[0] > max(own + 0.2, 0.3):
            reason = "its name suggests it, and the other columns predict it best"
            return named[0], f"Predicts {quoted(headings[named[0]])}: {reason}."
        # A school class or a class of travel is a feature like any other.
        if own < max(scores) + 0.3 or max(scores) > 0.3 or "target" in map(str.lower, headings):
            raise _question(table, [*named, last])
    elif first in rivals and _rivals_the_last(table, usable, last, last != end):
        raise _question(table, [first, last])
    # A rank counts up as row numbers do, but the other columns predict it.
    if faults[end] == ROW_NUMBERS and headings[end] and _scores(table, usable, [end])[0] > 0.5:
        raise _question(table, [last, end])
    if not columns[end].known:
        raise _question(table, [last], f"The last column, {quoted(table.names[end])}, is empty. ")
    nameless = table.format.header and not headings[last]
    if len(candidates) > 1 and (nameless or 4 * columns[last].known < len(table.row_numbers)):
        raise _question(table, [candidates[-2], last])
    if last == end:
        return last, ""
    return (
        last,
        f"Predicts {quoted(table.names[last])}, because the last column is no target ({faults[end]}).",
    )


def _has_a_target_name(table: Table, place: int) -> bool:
    """Over a hundred values of "class" are more likely to be school classes."""
    heading = table.headings[place].lower()
    return bool(_NAMES.fullmatch(heading)) and (heading != "class" or table.columns[place].distinct <= 100)


def _fault(table: Table, place: int) -> str:
    column = table.columns[place]
    fault = why_unusable(table, place, not column.is_numeric)
    if table.headings[place].lower() == "y" and column.is_numeric and column.distinct > 1:
        return ""
    # Two columns that both count up, as in y = x + 1, are data.
    counts = is_running(column) and sum(map(is_running, table.columns)) == 1
    return fault or (ROW_NUMBERS if counts else "")


def _rivals_the_last(table: Table, usable: Sequence[int], last: int, after_skipping: bool) -> bool:
    """Whether the first column, which has no telling name, is as likely a target as the last."""
    column, has_names = table.columns[usable[0]], table.format.header
    if len(table.row_numbers) < 20 or len(usable) < 4 or not (after_skipping or _holds_classes(column)):
        return False
    if _ends_a_series(table, usable):
        return True
    own, score = _scores(table, usable, [last, usable[0]])
    if not has_names:
        return score > max(own, 0.75)
    if after_skipping and not _holds_classes(column):
        return score > max(own + 0.15, 0.7)
    # Numbered classes start at 0 or 1; other numbers with few values are settings, such as a dose.
    if column.is_numeric and np.nanmin(column.numbers) > 1:
        return False
    return score > 0.7 and own < (0.4 if _holds_classes(table.columns[last]) else 0.1)


def _ends_a_series(table: Table, usable: Sequence[int]) -> bool:
    """Whether the last column is one of many alike, such as pixels, and the first column is not."""
    if table.format.header:
        stems = [_NUMBERED.fullmatch(table.headings[place]) for place in usable]
        kinds: list[object] = [stem and stem[1].lower() for stem in stems]
    else:
        columns = [table.columns[place] for place in usable]
        kinds = [
            np.nanmax(each.numbers) if each.is_numeric and each.distinct > 5 else None for each in columns
        ]
    return (
        kinds[-1] is not None and kinds[0] != kinds[-1] and kinds.count(kinds[-1]) >= max(4, len(kinds) * 0.7)
    )


def _holds_classes(column: Column) -> bool:
    return not column.is_numeric or (column.is_whole and column.distinct <= min(10, column.known / 2))


def _scores(table: Table, usable: Sequence[int], places: Sequence[int]) -> list[float]:
    """For each place, the adjusted R² with which the other columns predict it."""
    rows = sample_rows(table.columns[0])
    shown = {*usable[:: len(usable) // 100 + 1], *places}
    inputs = {place: as_inputs(table.columns[place], rows) for place in sorted(shown)}
    scores = []
    for place in places:
        column = table.columns[place]
        others = [values for other, values in inputs.items() if other != place]
        # Numbered classes may or may not be in order, so both readings are tried.
        readings = inputs[place], as_inputs(column, rows, _holds_classes(column))
        scores.append(1 - min(unexplained(wanted, others)[0] for wanted in readings))
    return scores


def _question(table: Table, places: Sequence[int], reason: str = "") -> Question:
    names = [table.names[place] for place in places]
    return Question(
        f"{reason}The column to predict could be {listed([*map(quoted, names)], 'or')}.",
        "target",
        {f"Predict {name:.30}": table.key_of(place) for name, place in zip(names, places, strict=True)},
    )
