"""Rows of text from the formats that declare their own columns: ARFF and libsvm."""

import re
from collections.abc import Iterator
from typing import BinaryIO, TextIO

from gdsim.data.limits import MAX_CELLS, MAX_COLUMNS, refuse_beyond
from gdsim.data.tables.cells import quoted
from gdsim.data.tables.format import Format, Row
from gdsim.errors import InputError

# How each file begins, after any comments.
ARFF = re.compile(r"\ufeff?(?:\s++|%.*+)*+@relation\s", re.IGNORECASE)
LIBSVM = re.compile(
    r"(?:\s++|#.*+)*+(?:[-+]?[\d.]++[ \t]*+\r?\n)*+[-+]?[\d.][\d.,eE+-]*+"
    r"(?:[ \t]++(?:qid|[1-9]\d*+|0):(?!0\d)[\d.eE+-]++)++[ \t]*+(?:[#\r\n]|$)"
)
# The library knows no dates, so they are declared to it as text.
_DATE_TYPE = re.compile(r"""^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.IGNORECASE)


def arff_rows(text: TextIO, found: Format) -> Iterator[Row]:
    import arff

    read, line = 0, ""

    def lines() -> Iterator[str]:
        nonlocal read, line
        for line in text:
            read += 1
            yield _DATE_TYPE.sub(r"\1string", line.lstrip("\ufeff").replace("\t", " "))

    try:
        content = arff.load(lines(), return_type=arff.DENSE_GEN)
        columns = content["attributes"]
        found.declared, found.decimal = True, "."
        found.nominal = frozenset(place for place, (_, kind) in enumerate(columns) if isinstance(kind, list))
        yield [name for name, _ in columns]
        for row in content["data"]:
            yield ["?" if cell is None else str(cell) for cell in row]
    except arff.BadAttributeType:
        types = "numeric, integer, real, string, date or a list in braces"
        raise InputError(f"line {read}, {quoted(line)}: the type of an attribute should be {types}") from None
    except (arff.ArffException, IndexError, OverflowError, ValueError) as error:
        # The library numbers only the lines of the header.
        error.line = read  # type: ignore[union-attr]
        raise InputError(f"this is not an ARFF file that can be read: {error}") from None


def libsvm_rows(file: BinaryIO, found: Format) -> Iterator[Row]:
    from sklearn.datasets import load_svmlight_file

    try:
        features, labels = load_svmlight_file(file)
    except (ValueError, OverflowError) as error:
        raise InputError(f"this is not a libsvm file that can be read: {error}") from None
    height, width = features.shape
    refuse_beyond(MAX_COLUMNS, width + 1, "columns")
    refuse_beyond(MAX_CELLS, height * (width + 1), "cells")
    found.declared, found.decimal = True, "."
    yield [*(f"feature {place + 1}" for place in range(width)), "label"]
    for start in range(0, height, 100):
        rows = slice(start, start + 100)
        for values, label in zip(features[rows].toarray().tolist(), labels[rows].tolist(), strict=True):
            yield [*map(repr, values), repr(label)]
