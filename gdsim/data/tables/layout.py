"""Where the table lies among the first rows of a file: titles, the header, the width, the decimal mark."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdsim.data.limits import MAX_COLUMNS, refuse_beyond
from gdsim.data.samples import Question
from gdsim.data.tables.cells import is_number, is_word, number, quoted
from gdsim.data.tables.format import Format, Row
from gdsim.errors import InputError
from gdsim.formatting import counted


class NumberedRow(NamedTuple):
    """A row with its number, counted from 1 as an editor or a spreadsheet shows it."""

    number: int
    cells: Row


def trimmed(cells: Row) -> Row:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def filled(cells: Row) -> Row:
    return [cell for cell in cells if cell.strip()]


def is_comment(cells: Row) -> bool:
    return cells[0].startswith(("#", "//", "%")) and is_word(cells[0])


class Layout:
    """`names` has an empty name for a column without one; the data begins at `head[start]`."""

    def __init__(self, head: Sequence[NumberedRow], header: str, found: Format) -> None:
        body = [line.cells for line in head if not is_comment(line.cells)] or [line.cells for line in head]
        lengths = Counter(len(cells) for cells in reversed(body) if len(filled(cells)) > 1)
        if not lengths:
            raise InputError("a table needs at least two columns: a feature and the target")
        usual = lengths.most_common(1)[0][0]
        refuse_beyond(MAX_COLUMNS, usual, "columns")
        body = [cells for cells in body if len(cells) == usual]
        self.width = max(len(trimmed(cells)) for cells in body)
        late = body[len(body) // 2 :][-40:]
        self._usually_filled = sorted(len(filled(cells)) for cells in late)[len(late) // 2]
        self._numeric = [place for place in range(self.width) if _mostly_numbers([c[place] for c in late])]
        self._spaced = found.separator == " "

        self.start = next((place for place in range(len(head)) if not self._is_title(head, place)), 0)
        titles, (row, first) = list(head[: self.start]), head[self.start]
        later = [line.cells for line in head[self.start + 1 :] if self.fits(line.cells)]
        if header != "no" and self._lacks_a_corner(first, later):
            first = ["", *first]
        elif not self.fits(first):
            raise self.misfit(row, first)
        found.header = header == "yes" or (header == "auto" and self._is_header(row, first, later))
        if header == "auto" and not found.header and found.latest:
            found.header = self._is_a_scale(row, first, later, found)
        self.names = [""] * self.width
        # The rows of names and units, which may come again where tables were joined.
        self.headers: list[Row] = []
        if found.header:
            self.names, self.start = first[: self.width], self.start + 1
            if not found.declared and any(is_word(first[place]) for place in self._numeric):
                self.headers.append(first)
                self._skip_units(head[self.start :], found)
        elif titles and header == "auto":
            self._consider_as_header(titles, found)
        if titles:
            shown = quoted((found.separator or " ").join(filled(titles[0].cells)))
            found.notes.append(f"Skipped {counted(len(titles), 'row')} above the table, from {shown}.")
        if not found.header:
            found.notes.append("The first row was read as data, so the columns are numbered from 1.")

    def fits(self, cells: Row) -> bool:
        return len(trimmed(cells)) <= self.width <= len(cells)

    def misfit(self, row: int, cells: Row) -> InputError:
        count = counted(len(cells if len(cells) < self.width else trimmed(cells)), "value")
        return InputError(f"row {row} has {count}, but the table has {self.width} columns")

    def _is_title(self, head: Sequence[NumberedRow], place: int) -> bool:
        row, cells = head[place]
        texts = filled(cells)
        if not is_word(texts[0]):
            return False
        following = head[place + 1 : place + 2]
        header_follows = any(self.fits(line.cells) and self._names_numbers(line.cells) for line in following)
        if is_comment(cells) and (header_follows or not self.fits(cells)):
            return True
        if header_follows:
            # Two full rows of words are names and units.
            apart = following[0].number > row + 1
            fewer = len(texts) < len(filled(following[0].cells))
            return self._spaced or apart or fewer or not self.fits(cells)
        if self.fits(cells):
            later = [line.cells for line in head[place + 1 :] if self.fits(line.cells)]
            return 2 * len(texts) <= self._usually_filled and not any(self._recurs(cells, later))
        return not self._lacks_a_corner(cells, [line.cells for line in head[place + 1 :]])

    def _names_numbers(self, cells: Row) -> bool:
        above = [cells[place] for place in self._numeric]
        return 2 * sum(map(is_word, above)) > len(above) and not any(map(is_number, above))

    def _recurs(self, cells: Row, later: Sequence[Row]) -> list[bool]:
        """For each cell above a column of words, whether it is one of that column's values."""
        places = [place for place in set(range(self.width)).difference(self._numeric) if cells[place]]
        return [any(row[place] == cells[place] for row in later) for place in places]

    def _lacks_a_corner(self, cells: Row, later: Sequence[Row]) -> bool:
        """R writes row names with no cell above them."""
        if not (len(cells) == self.width - 1 > 1 and all(map(is_word, cells))):
            return False
        names = [row[0] for row in later]
        if all(name.isdecimal() for name in names):
            # Strictly rising, or it may be an unquoted decimal comma that adds a cell.
            return all(float(a) < float(b) for a, b in pairwise(names))
        return len(set(names)) == len(names) and all(map(is_word, names))

    def _is_header(self, row: int, first: Row, later: Sequence[Row]) -> bool:
        words = [place for place in self._numeric if is_word(first[place])]
        numbers = [number(first[place], ".") for place in self._numeric if is_number(first[place])]
        recurs = self._recurs(first, later)
        # A lone word above the only column of numbers names it, unless the rest of its row is plainly data.
        is_stray = len(words) == 1 and any(recurs) and all(recurs) and first not in later
        if not numbers and not is_stray:
            return bool(words) or 2 * sum(recurs) < len(recurs)
        # Names may be numbers in a run, such as years or the 0, 1, 2 of an unnamed array.
        run = len(numbers) > 1 and all(a is not None and a + 1 == b for a, b in pairwise(numbers))
        if not words:
            return run and not any(recurs) and (bool(recurs) or (len(numbers) > 3 and numbers[0] == 0))
        if run or (numbers and len(words) > len(numbers)):
            return True
        raise InputError(
            f"row {row}, column {words[0] + 1}: {quoted(first[words[0]])} is not a number, but the rest of "
            "its row looks like data; mend it, or set `header` if the row holds the columns' names"
        )

    def _is_a_scale(self, row: int, first: Row, later: Sequence[Row], found: Format) -> bool:
        """Whether the numbers of the first row are names in even steps, such as years or wavelengths."""
        rows = [[number(cells[place], ".") for place in self._numeric] for cells in (first, *later[:40])]
        values = np.array(rows, dtype=float)
        if len(rows) < 4 or len(self._numeric) < 2 or not np.isfinite(values[0]).all():
            return False
        with np.errstate(all="ignore"):
            steps, names = np.diff(values), values[0]
            step, low, high = steps[0, 0], np.fmin.reduce(values[1:]), np.fmax.reduce(values[1:])
            is_even = (steps == step).all(axis=1)
            if not (step == 1 or (step > 0 and len(names) > 2)) or not is_even[0] or is_even[1:].any():
                return False
            if (np.maximum(low - names, names - high) > 2 * (high - low)).all() and names[0] > 0:
                return True
        if names[0] >= 1900 and names[-1] <= 2100:
            answers = {"Names": "yes", "Data": "no"}
            found.questions.append(
                Question(f"Row {row} may hold years as names, or data.", "header", answers)
            )
        return False

    def _skip_units(self, body: Sequence[NumberedRow], found: Format) -> None:
        """Below the names, a row with no number and no value of any column gives units."""
        later = [line.cells for line in body[1:] if self.fits(line.cells)]
        if not later or not self.fits(cells := body[0].cells) or any(map(is_number, cells)):
            return
        words = sum(is_word(cells[place]) for place in self._numeric)
        # One word among numbers, with more in its row, is as likely a slip.
        is_plain = words > 1 or words == len(filled(cells))
        if is_plain and not any(self._recurs(cells, [other for other in later if other != cells])):
            self.headers.append(cells)
            self.start += 1
            found.notes.append(f"Skipped row {body[0].number} as units: {quoted(', '.join(filled(cells)))}.")

    def _consider_as_header(self, titles: list[NumberedRow], found: Format) -> None:
        """With no header found, the last title may be one: commented out, or of the wrong length."""
        row, cells = titles[-1]
        if is_comment(cells):
            names = filled([cells[0].lstrip("#/% "), *cells[1:]])
            if len(names) == self.width:
                self.names, found.header = names, True
                titles.pop()
        elif len(filled(cells)) > 1 and not self._spaced:
            raise InputError(f"{self.misfit(row, filled(cells))}; mend it, or turn `header` off to skip it")


def _mostly_numbers(cells: Row) -> bool:
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def decimal_mark(lines: Sequence[NumberedRow], names: Sequence[str], separator: str) -> str:
    """The mark that most cells need. A table in which every such cell reads both ways is refused."""
    votes: Counter[str] = Counter()
    doubt = ""
    for row, cells in lines:
        for name, cell in zip(names, cells, strict=False):
            if "," not in cell and "." not in cell:
                continue
            point, comma = number(cell, "."), number(cell, ",")
            if point is None or comma is None:
                votes["."] += point is not None
                # 1.234.567 is as likely a code as a number.
                votes[","] += comma is not None and "," in cell
            elif not doubt and is_number(cell) and ("," in cell or separator == ";"):
                doubt = f"row {row}, column {quoted(name)}: {quoted(cell)} could be {point:g} or {comma:g}"
    if doubt and not votes.total():
        raise InputError(f"{doubt}; set `decimal` to '.' or ','")
    return "," if votes[","] > votes["."] else "."
