"""Rows of text from a file of any kind, or from pasted text."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from gdsim.data.limits import MAX_BYTES, MAX_ROWS, refuse_beyond
from gdsim.data.settings import DataSettings
from gdsim.data.tables.cells import is_number, shared_unit
from gdsim.data.tables.declared import ARFF, LIBSVM, arff_rows, libsvm_rows
from gdsim.data.tables.format import Format, Row
from gdsim.data.tables.workbook import sheet_rows
from gdsim.errors import InputError, Progress

# Each read lets go of the GIL and takes it straight back, which starves the window if it happens often.
_BUFFER = 1 << 22

_BLOCK = 1 << 20
_SPARE_LINES = 100
# Excel's way to name the separator, on the first line.
_SEPARATOR_LINE = re.compile(r'"?sep=([,;\t|])"?[,;\s]*', re.IGNORECASE)
_NOT_TEXT = "this is not a text table or a workbook, or else its `encoding` must be given"


def open_file(path: str | os.PathLike[str]) -> io.BufferedReader:
    try:
        # Opening a pipe or a device could wait for ever.
        if Path(path).exists() and not Path(path).is_file():
            raise OSError("it is not an ordinary file")
        size = Path(path).stat().st_size
        file: io.BufferedReader = io.BufferedReader(io.FileIO(path), _BUFFER)
    except (OSError, ValueError) as error:
        raise InputError(f"file: cannot read {path}: {getattr(error, 'strerror', '') or error}") from None
    if size > MAX_BYTES:
        file.close()
        refuse_beyond(MAX_BYTES, size, f"bytes in {Path(path).name}")
    return file


def pasted_rows(settings: DataSettings, found: Format) -> Iterator[Row]:
    found.lines = settings.table.count("\n") + 1
    return _text_rows(io.StringIO(settings.table, newline=""), settings, found)


def file_rows(
    file: io.BufferedReader, settings: DataSettings, found: Format, progress: Progress
) -> Iterator[Row]:
    if file.peek(4).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        yield from sheet_rows(file, settings, found, progress)
        return
    sample = _survey(file, found, progress)
    found.encoding = _detect(sample, found) if settings.encoding == "auto" else settings.encoding
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, found.encoding, newline="")
    except (LookupError, ValueError):
        raise InputError(f"encoding: '{found.encoding:.60}' is not a known text encoding") from None
    try:
        with text:
            start = text.read(_BLOCK // 8)
            text.seek(0)
            if ARFF.match(start):
                yield from arff_rows(text, found)
            elif LIBSVM.match(start) and settings.separator == "auto":
                yield from libsvm_rows(file, found)
            else:
                yield from _text_rows(text, settings, found)
    except UnicodeError:
        fault = f"encoding: the file is not {found.encoding} text throughout"
        raise InputError(_NOT_TEXT if settings.encoding == "auto" else fault) from None


def _survey(file: io.BufferedReader, found: Format, progress: Progress) -> bytes:
    """Count the lines, and return the first block of whole lines that says something about the encoding."""
    sample, found.lines = b"", 0
    while block := file.read(_BLOCK):
        progress(0)
        ends = max(block.count(b"\n"), block.count(b"\r"))
        if not ends and len(block) == _BLOCK:
            raise InputError(f"a line is longer than the limit of {_BLOCK:,} bytes")
        rest = file.readline(_BLOCK)
        found.lines += ends + max(rest.count(b"\n"), rest.count(b"\r"))
        if found.lines > MAX_ROWS + _SPARE_LINES:
            raise InputError(f"the file has more than the limit of {MAX_ROWS:,} rows")
        if not sample or (sample.isascii() and not block.isascii()):
            # In UTF-16 the byte after a line feed's is still part of it.
            sample = block + rest + file.read(file.peek(1).startswith(b"\0"))
    return sample


def _detect(sample: bytes, found: Format) -> str:
    from chardet import detect

    guess = detect(sample, max_bytes=2 * _BLOCK, compat_names=False, prefer_superset=not sample.isascii())
    encoding = guess["encoding"] or "utf-8"
    if not encoding.startswith(("utf", "ascii")):
        found.notes.append(f"Read the text as {encoding}; if letters look wrong, choose the encoding.")
    return encoding


def _text_rows(text: Iterator[str], settings: DataSettings, found: Format) -> Iterator[Row]:
    head = [next(text, "").lstrip("\ufeff"), *islice(text, 200)]
    if any("\0" in line for line in head):
        raise InputError(_NOT_TEXT)
    csv.field_size_limit(max(csv.field_size_limit(), 2 * _BLOCK))
    found.separator = settings.separator
    if named := _SEPARATOR_LINE.fullmatch(head[0]):
        head[0] = "\n"
        found.separator = named[1] if found.separator == "auto" else found.separator
    if found.separator == "auto":
        # Of a wide table a few lines tell enough. Ties go to the earlier separator.
        lines = head[: 20 + 100_000 // max(len(line) + 1 for line in head)]
        found.separator = max("\t;|, ", key=lambda separator: _fitness(lines, separator))
    done = 0
    try:
        for done, row in enumerate(_split(chain(head, text), found.separator, strict=True), 1):  # noqa: B007
            yield row
    except csv.Error as error:
        raise InputError(f"row {done + 1} has a stray or unclosed quotation mark ({error})") from None


def _split(lines: Iterable[str], separator: str, strict: bool) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _fitness(lines: list[str], separator: str) -> float:
    """High when the separator gives rows of one length, and cells that are numbers."""
    try:
        rows = [row for row in _split(lines, separator, strict=False) if any(row) and row[0][:1] != "#"]
    except csv.Error:
        return 0
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    cells = [cell for row in rows[-20:] if len(row) == width for cell in row[:50] if cell]
    numeric = sum(is_number(cell) or bool(shared_unit([cell])) for cell in cells) / max(len(cells), 1)
    # Cutting decimal commas also gives numbers, so a separator that leaves them whole has the better claim.
    commas = [is_number(cell) and cell[-1] != "," for cell in cells if "," in cell and separator != ","]
    claim = any(commas)
    if separator == " ":
        # Spaces also occur inside names and values, as in the two cells 1 and 5 kg.
        claim &= all(commas) and (width > 2 or len(commas) == len(cells))
    return count / len(rows) * (1 + claim + numeric) - 0.15 * (separator == " ")
