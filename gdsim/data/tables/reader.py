"""Reading a whole table into columns, in chunks short enough to leave a window responsive."""

import re
from array import array
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from threading import Lock

from cachetools import LRUCache, cached

from gdsim.data.limits import MAX_CELLS, MAX_ROWS, refuse_beyond
from gdsim.data.samples import Question, stage
from gdsim.data.settings import READING, DataSettings
from gdsim.data.tables.cells import is_word, number, quoted
from gdsim.data.tables.columns import Column
from gdsim.data.tables.format import Format, Row
from gdsim.data.tables.gaps import Sentinel, group_labels, has_equal_groups, keep_na_as_a_code, sentinels
from gdsim.data.tables.layout import Layout, NumberedRow, decimal_mark, filled, is_comment
from gdsim.data.tables.sources import file_rows, open_file, pasted_rows
from gdsim.data.tables.totals import summary_rows
from gdsim.errors import InputError, Progress
from gdsim.files import file_stamp, fingerprint
from gdsim.formatting import counted, listed

_SHOWN_ROWS = 100
_CHUNK_ROWS = 500
_CHUNK_CELLS = 50_000
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)


@dataclass(eq=False)
class Table:
    """All that was understood of a table. If `error` is set, that may be only its format and first rows."""

    key: Hashable
    format: Format = field(default_factory=Format)
    first_rows: list[Row] = field(default_factory=list)
    # As the header gives them, and made unique and non-empty.
    headings: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    row_numbers: "array[int]" = field(default_factory=lambda: array("q"))
    fingerprint: str = ""
    # Numbers that were taken for gaps, and those that may be gaps but were kept.
    gap_marks: tuple[float, ...] = ()
    suspects: list[Sentinel] = field(default_factory=list)
    error: str = ""

    @cached_property
    def edge(self) -> int:
        """The first column with neither name nor values that follows the table's first two."""
        filled = [
            bool(column.known or name) for column, name in zip(self.columns, self.headings, strict=True)
        ]
        return next(
            (at for at, is_filled in enumerate(filled) if not is_filled and sum(filled[:at]) > 1), len(filled)
        )

    def key_of(self, place: int) -> str | int:
        """How a setting refers to a column: by its heading if that is its own, and otherwise by number."""
        return self.names[place] if self.names[place] == self.headings[place] else place + 1


def read_table(settings: DataSettings, progress: Progress) -> Table:
    source = (settings.file, file_stamp(settings.file)) if settings.file else settings.table
    return _read((source, *(getattr(settings, name) for name in READING)), settings, progress)


@cached(LRUCache(2), lambda key, *_: key, Lock())
def _read(key: Hashable, settings: DataSettings, progress: Progress) -> Table:
    table = _parsed(key, settings, progress, set())
    if not table.format.declared and settings.totals != "no" and settings.rules > 1:
        places, is_certain = summary_rows(table.columns)
        rows = [table.row_numbers[place] for place in places]
        shown = ", ".join(map(str, rows[:10])) + (", …" if len(rows) > 10 else "")
        if not is_certain and settings.totals == "auto":
            doubt = f"Row {shown} may be a total" if len(rows) == 1 else f"Rows {shown} may be a summary"
            answers = {"Skip": "yes", "Keep as data": "no"}
            table.format.questions.append(Question(f"{doubt} of the other rows.", "totals", answers))
        elif rows:
            # Labels and sums have already coloured the columns, so the table is read again without them.
            table = _parsed(key, settings, lambda _: progress(1), set(rows))
            table.format.notes.append(
                f"Skipped {counted(len(rows), 'row')} of totals or statistics: {shown}."
            )
    _mark_gaps(table, settings)
    if settings.rules > 1:
        _fill_gaps(table, settings)
    return table


def _parsed(key: Hashable, settings: DataSettings, progress: Progress, skipped: set[int]) -> Table:
    table = Table(key, Format(rules=settings.rules))
    try:
        with open_file(settings.file) if settings.file else nullcontext() as file:
            table.fingerprint = fingerprint(settings.file) if file else ""
            found = table.format
            rows = file_rows(file, settings, found, progress) if file else pasted_rows(settings, found)
            if skipped:
                rows = ([""] if place in skipped else row for place, row in enumerate(rows, 1))
            _fill(table, rows, settings, progress)
    except (InputError, OSError) as error:
        table.error, table.columns = str(error), []
    return table


def _texts_of(settings: DataSettings) -> set[str]:
    return set() if settings.missing == "auto" else {str(mark).strip() for mark in settings.missing}


def _mark_gaps(table: Table, settings: DataSettings) -> None:
    notes = table.format.notes
    for text in _texts_of(settings):
        # The file may spell the number in another way, such as -999.0.
        if (value := number(text, ".")) is not None:
            for column in table.columns:
                column.blank_out(value)
    for sentinel in sentinels(table.columns):
        if sentinel.is_certain and settings.missing == "auto":
            table.gap_marks += (sentinel.value,)
            count = sum(column.blank_out(sentinel.value) for column in sentinel.columns)
            names = listed([quoted(column.name) for column in sentinel.columns[:10]])
            notes.append(f"Took {sentinel.value:.15g} for a gap in {counted(count, 'cell')}, in {names}.")
        elif sentinel.value or not table.format.declared:
            # The sparse formats write 0 by leaving it out, so there it is a value.
            table.suspects.append(sentinel)


def _fill_gaps(table: Table, settings: DataSettings) -> None:
    notes, labels = table.format.notes, group_labels(table.columns) if settings.fill_down != "no" else []
    if (
        labels
        and table.format.latest
        and settings.fill_down == "auto"
        and not all(map(has_equal_groups, labels))
    ):
        doubt = f"Each value of {quoted(labels[0].name)} may also hold for the empty cells below it."
        answers = {"Repeat it": "yes", "Leave them empty": "no"}
        table.format.questions.append(Question(doubt, "fill_down", answers))
        labels = []
    for column in labels:
        column.fill_down()
        notes.append(f"Repeated each value of {quoted(column.name)} in the empty cells below it.")
    for column in keep_na_as_a_code(table.columns):
        notes.append(f"Took 'NA' in {quoted(column.name)} for a code like the others, not for a gap.")


def _fill(table: Table, rows: Iterator[Row], settings: DataSettings, progress: Progress) -> None:
    found = table.format
    head = _head(rows)
    table.first_rows = [line.cells for line in head[:_SHOWN_ROWS]]
    layout = Layout(head, "yes" if found.declared else settings.header, found)
    refuse_beyond(MAX_CELLS, found.lines * layout.width, "cells")
    body = head[layout.start :]
    table.first_rows = [line.cells[: layout.width] for line in body[:_SHOWN_ROWS]]
    table.headings = [" ".join(name.split()) for name in layout.names]
    table.names = _unique(table.headings)
    if not found.decimal:
        auto = settings.decimal == "auto"
        found.decimal = decimal_mark(body, table.names, found.separator) if auto else settings.decimal
    table.columns = [Column(name, found, at) for at, name in enumerate(table.names)]

    gatherer = _Gatherer(table, layout, settings)
    gatherer.add_lines(body)
    done = head[-1].number
    while chunk := list(islice(rows, min(_CHUNK_ROWS, _CHUNK_CELLS // layout.width))):
        progress(0.9 * min(done / max(found.lines, 1), 1))
        gatherer.add(chunk, done + 1)
        done += len(chunk)
    gatherer.finish(stage(progress, 0.9, 1))


def _head(rows: Iterator[Row]) -> list[NumberedRow]:
    head, cells = [], 0
    for place, row in enumerate(rows, 1):
        if filled(row):
            head.append(NumberedRow(place, row))
            cells += len(row)
            if len(head) >= 2 * _CHUNK_ROWS or (cells > _CHUNK_CELLS and len(head) > 20):
                break
    if not head:
        raise InputError("the table is empty")
    return head


def _unique(headings: list[str]) -> list[str]:
    names = [heading or f"column {place}" for place, heading in enumerate(headings, 1)]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} (column {place})" for place, name in enumerate(names, 1)]


class _Gatherer:
    """Passes rows on to the columns, leaving out blank rows, comments and the notes below a table."""

    def __init__(self, table: Table, layout: Layout, settings: DataSettings) -> None:
        self._table, self._layout, self._missing = table, layout, _texts_of(settings)
        self._skips_totals = settings.totals != "no"
        # Rows that are notes if nothing follows them, and otherwise data.
        self._held: list[NumberedRow] = []
        self._comments = self._headers = 0

    def add(self, rows: list[Row], first: int) -> None:
        width, length = self._layout.width, len(rows[0])
        even = length >= width and set(map(len, rows)) == {length} and all(map(any, rows))
        even = even and not any(header in rows for header in self._layout.headers)
        if even and not self._held and not self._may_be_note(rows[-1]):
            cells = list(chain.from_iterable(rows))
            if not any(any(cells[spare::length]) for spare in range(width, length)):
                self._store(cells, length, list(range(first, first + len(rows))))
                return
        self.add_lines(
            [NumberedRow(place, row) for place, row in enumerate(rows, first) if "".join(row).strip()]
        )

    def add_lines(self, lines: list[NumberedRow]) -> None:
        layout, data = self._layout, []
        for line in lines:
            if not layout.fits(line.cells) and is_comment(line.cells):
                self._comments += 1
            elif line.cells in layout.headers:
                self._headers += 1
            elif len(self._held) < 20 and self._may_be_note(line.cells):
                self._held.append(line)
            else:
                data += [*self._held, line]
                self._held = []
        for place, cells in data:
            if not layout.fits(cells):
                raise layout.misfit(place, cells)
        flat = [cell for line in data for cell in line.cells[: layout.width]]
        self._store(flat, layout.width, [line.number for line in data])

    def finish(self, progress: Progress) -> None:
        table, notes = self._table, self._table.format.notes
        # Only now is it known whether a last row's "average" is a category like any other.
        held, self._held = self._held, []
        self.add_lines(held)
        if not table.row_numbers:
            raise InputError("the table has no rows of data")
        if self._comments:
            notes.append(f"Skipped {counted(self._comments, 'comment line')}.")
        if self._headers:
            notes.append(f"Skipped {counted(self._headers, 'repeated header row')}.")
        if self._held:
            shown = quoted(filled(self._held[0].cells)[0])
            notes.append(f"Skipped {counted(len(self._held), 'row')} below the table, from {shown}.")
        for place, column in enumerate(table.columns):
            progress(place / len(table.columns))
            column.finish()

    def _may_be_note(self, cells: Row) -> bool:
        texts = filled(cells)
        if not texts or self._table.format.declared:
            return not texts
        # With two columns, a lone word is just a row with a gap.
        alone = len(texts) == 1 and (len(cells) == 1 or self._layout.width > 2)
        is_total = self._skips_totals and _SUMMARY.fullmatch(texts[0].strip())
        odd = is_total or (alone and texts[0] == cells[0] and is_word(texts[0]))
        return bool(odd) and not any(column.holds(texts[0]) for column in self._table.columns)

    def _store(self, cells: list[str], length: int, numbers: list[int]) -> None:
        self._table.row_numbers.fromlist(numbers)
        refuse_beyond(MAX_ROWS, len(self._table.row_numbers), "rows")
        if self._missing:
            cells = ["" if cell.strip() in self._missing else cell for cell in cells]
        for place, column in enumerate(self._table.columns):
            column.extend(cells[place::length])
