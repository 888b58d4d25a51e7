"""Rows as a source gives them, before any split or preparation."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from gdsim.errors import InputError, Progress, unknown
from gdsim.settings import Array

Task = Literal["classification", "regression"]


@dataclass(frozen=True)
class Variable:
    """Numbers with NaN for a gap or, given `levels`, indices into them with -1 for a gap."""

    name: str
    values: Array
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Samples:
    features: Sequence[Variable]
    target: Variable
    row_numbers: Array
    report: tuple[str, ...] = ()
    # Of a table: the `target` and the `columns` settings that pick exactly these.
    keys: tuple[str | int, tuple[str | int, ...]] = "", ()


class Question(InputError):
    """A table can be read in more than one way. Each of the `answers` is a value for the setting `key`."""

    def __init__(self, text: str, key: str, answers: Mapping[str, object]) -> None:
        self.text, self.key, self.answers = text, key, answers
        super().__init__(self.worded("set", lambda value: f"`{key} = {value!r}`"))

    def worded(self, verb: str, spell: Callable[[object], str]) -> str:
        """The question and its answers. `spell` writes how an answer is given."""
        ways = [
            f"{spell(list(value) if isinstance(value, tuple) else value)} ({text[0].lower()}{text[1:]})"
            for text, value in self.answers.items()
        ]
        return f"{self.text} To settle it, {verb} {' or '.join(ways)}."

    def within(self, place: str) -> "Question":
        return Question(f"{place}: {self.text}", self.key, self.answers)


def folded(name: str) -> str:
    """A name without what people do not notice: letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find(wanted: str | int, names: Sequence[str], field: str, what: str = "column") -> int:
    """The position of a column or sheet, given its name or its number from 1."""
    if isinstance(wanted, str):
        if wanted in names:
            return names.index(wanted)
        matches = [place for place, name in enumerate(names) if folded(name) == folded(wanted)]
        if len(matches) > 1:
            numbers = " and ".join(str(place + 1) for place in matches)
            raise InputError(f"{field}: '{wanted}' could be {what}s {numbers}; give the number")
        if matches:
            return matches[0]
        if not (wanted.isdecimal() and len(wanted) < 9):
            raise InputError(f"{field}: {unknown(what, wanted, names)}")
    if not 1 <= int(wanted) <= len(names):
        raise InputError(f"{field}: there is no {what} {wanted}; they run from 1 to {len(names)}")
    return int(wanted) - 1


def chunks(rows: int, size: int) -> Iterator[slice]:
    size = max(size, 1)
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def stage(progress: Progress, start: float, end: float) -> Progress:
    """The progress of one part of a job, told as a share of the whole."""
    return lambda share: progress(start + (end - start) * share)
