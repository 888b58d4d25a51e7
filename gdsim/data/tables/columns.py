"""One column, gathered a chunk at a time in four or eight bytes a cell."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from math import nan
from typing import NamedTuple

import numpy as np

from gdsim.data.limits import MAX_CATEGORIES, MAX_MAGNITUDE
from gdsim.data.samples import Variable, folded
from gdsim.data.tables.cells import BLANKS, OTHER_MARK, is_blank, is_word, number, shared_unit
from gdsim.data.tables.format import Format
from gdsim.settings import Array

_SWAP_MARKS = str.maketrans(",.", ".,")


class Stray(NamedTuple):
    place: int
    text: str


class Column:
    """Kept as codes for its distinct texts while these are few, and as numbers once they are many."""

    def __init__(self, name: str, found: Format, place: int) -> None:
        self.name, self._decimal, self._is_nominal = name, found.decimal, place in found.nominal
        self._latest = found.latest
        # Where a format declares its values, each means itself, and only ? is a gap.
        self.is_literal = found.declared and found.latest
        # Texts that are a category here, though they are gaps elsewhere.
        self._kept: set[str] = set()
        self.has_na = False
        self._texts: dict[str, int] = defaultdict(count().__next__)
        self._codes = array("i")
        self._numbers = array("d")
        self.is_varied = False
        # How many cells hold a word, some of the words, and the first cell that is no usable number.
        self.words = 0
        self.some_words: set[str] = set()
        self.stray: Stray | None = None
        # The first number that was more than digits and a decimal mark, and how it was read.
        self.dressed: tuple[str, float] | None = None
        self.unit = ""
        self._misfits = 0

    def holds(self, text: str) -> bool:
        return text in self._texts

    def extend(self, cells: list[str]) -> None:
        if not (self._codes or self._numbers):
            self.unit = shared_unit(cells)
        self.has_na = self.has_na or "NA" in cells
        if self.unit:
            cells = [cell.removesuffix(self.unit) for cell in cells]
        if not self.is_varied:
            self._codes.fromlist(list(map(self._texts.__getitem__, cells)))
            if len(self._texts) > MAX_CATEGORIES + len(BLANKS):
                self._decode()
                self.is_varied, self._codes, self._texts = True, array("i"), {}
        elif self.words > 10 * MAX_CATEGORIES and self.words > 0.9 * len(self._numbers):
            # Plainly text, so not worth parsing further.
            self.words += len(cells)
            self._numbers.fromlist([nan] * len(cells))
        else:
            self._numbers.frombytes(self._parse(cells).tobytes())

    def finish(self) -> None:
        if not self.is_varied:
            self._decode()
        self.numbers = np.frombuffer(self._numbers)
        self._count()

    def blank_out(self, value: float) -> int:
        """Make gaps of a number, and return how many there were."""
        hits = self.numbers == value
        if count := int(hits.sum()):
            self.numbers[hits] = nan
            self._count()
        return count

    def keep_as_category(self, text: str) -> None:
        self._kept.add(text)
        self._count()

    @property
    def begins_blank(self) -> bool:
        return self._is_gap(next(iter(self._texts)))

    @property
    def empty_is_a_value(self) -> bool:
        """Whether an empty cell says "none", as beside a lone "yes" or among rare events."""
        most_filled = 0.9 if self.distinct == 1 else 0 if self.is_numeric else 0.5
        return self._latest and self.holds("") and 0 < self.known < most_filled * len(self.numbers)

    def fill_down(self) -> None:
        """Give each empty cell of a column of words the word above it."""
        codes = np.frombuffer(self._codes, np.intc)
        above = np.maximum.accumulate(np.where(codes == self._texts[""], 0, np.arange(len(codes))))
        codes[:] = codes[above]
        self._count()

    def _count(self) -> None:
        known = self.numbers[~np.isnan(self.numbers)]
        self.known = len(known) + self._misfits + self.words
        self.distinct_numbers = len(np.unique(known))
        self.is_whole = bool((known == known.round()).all())
        numbers, words = self.known - self.words, len(self.some_words)
        mixed = words > 10 and 10 * self.words > self.known
        self.is_numeric = (numbers >= self.words and not mixed) or self.distinct_numbers > 10 * words
        self.is_numeric &= not self._is_nominal
        self.distinct = self.distinct_numbers + words
        if not (self.is_numeric or self.is_varied):
            # Among words, "-" and "none" are categories too.
            counts = np.bincount(np.frombuffer(self._codes, np.intc), minlength=len(self._texts)).tolist()
            known_counts = [n for text, n in zip(self._texts, counts, strict=True) if not self._is_gap(text)]
            self.known, self.distinct = sum(known_counts), len(known_counts)

    def _is_gap(self, text: str) -> bool:
        if self.is_literal:
            return text in ("?", "")
        return is_blank(text.strip()) and text.strip() not in self._kept

    def as_categories(self) -> tuple[Variable, dict[str, str]]:
        """For a column that is not varied: its categories, and the other spellings merged into them."""
        if self.is_numeric and not self.stray:
            levels = np.unique(self.numbers[~np.isnan(self.numbers)])
            codes = np.where(np.isnan(self.numbers), -1, np.searchsorted(levels, self.numbers))
            return Variable(self.name, codes, tuple(repr(x).removesuffix(".0") for x in levels.tolist())), {}
        texts = [unicodedata.normalize("NFC", " ".join(text.split())) for text in self._texts]
        codes = np.frombuffer(self._codes, np.intc)
        commonest_first = [texts[code] for code in np.argsort(-np.bincount(codes), kind="stable")]
        gists = {text: _gist(text) for text in commonest_first if not self._is_gap(text)}
        if self._latest:
            # Nobody types AaBb for aabb, and a column is not made to hold one value in several spellings.
            exact = self.is_literal or len(set(gists.values())) == 1
            coded = {gist for text, gist in gists.items() if exact or _has_inner_capitals(text)}
            gists = {text: text if gist in coded else gist for text, gist in gists.items()}
        usual: dict[str, str] = {}
        spelt = {text: usual.setdefault(gist, text) for text, gist in gists.items()}
        places = {text: place for place, text in enumerate(sorted(usual.values()))}
        lookup = np.array([places[spelt[text]] if text in spelt else -1 for text in texts], dtype=np.int32)
        merged = {text: level for text, level in spelt.items() if text != level}
        return Variable(self.name, lookup[codes], tuple(places)), merged

    def _decode(self) -> None:
        codes = np.frombuffer(self._codes, np.intc)
        values = self._parse(list(self._texts), np.bincount(codes).tolist())
        if self.stray:
            self.stray = Stray(int(np.argmax(codes == self.stray.place)), self.stray.text)
        self._numbers.frombytes(values[codes].tobytes())

    def _parse(self, cells: list[str], repeats: Sequence[int] = ()) -> Array:
        """All cells at the speed of `float` if they are plain, and only the others with care."""
        joined = "\0".join(cells)
        plain = cells if self._decimal == "." else joined.translate(_SWAP_MARKS).split("\0")
        values = np.full(len(cells), nan)
        # Python would read 1_000 as a number.
        if "_" not in joined and len(plain) == len(cells):
            try:
                values[:] = list(map(float, plain))
            except ValueError:
                values[:] = list(map(_float_or_nan, plain))
        for place in np.flatnonzero(~(np.abs(values) <= MAX_MAGNITUDE)).tolist():
            values[place] = self._with_care(cells[place], place, repeats[place] if repeats else 1)
        return values

    def _with_care(self, cell: str, place: int, repeats: int) -> float:
        value = number(cell, self._decimal)
        if value is not None and not abs(value) > MAX_MAGNITUDE:
            if not self.dressed and value == value and ("%" in cell or OTHER_MARK[self._decimal] in cell):
                self.dressed = cell, value
            return value
        self.stray = self.stray or Stray(len(self._numbers) + place, cell)
        if is_word(cell):
            self.words += repeats
            if len(self.some_words) < MAX_CATEGORIES:
                self.some_words.add(cell)
        else:
            self._misfits += repeats
        return nan


def _gist(text: str) -> str:
    """Male and MALE are one category, but in codes as short as a and A, or Aa and AA, case matters."""
    gist = folded(text).removesuffix(".")
    return gist if len(gist) > 2 or gist == "no" else text


def _has_inner_capitals(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text)
    return any(word != word.upper() and word[1:] != word[1:].lower() for word in words)


def _float_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return nan
