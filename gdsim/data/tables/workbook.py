"""Rows of text from a sheet of a workbook."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.etree import ElementTree

from gdsim.data.limits import MAX_BYTES, MAX_CELLS, refuse_beyond
from gdsim.data.samples import find
from gdsim.data.settings import DataSettings
from gdsim.data.tables.format import Format, Row
from gdsim.errors import InputError, Progress

# The first and the last cell of a range, each as a row and a column from 0.
Range = tuple[tuple[int, int], tuple[int, int]]

_CELL = rb'<c r="([A-Z]{1,3})(\d{1,9})"'
_CORNER = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED = re.compile(_CELL + rb"[^>]*(?<!/)><[vfi]")
_UNCALCULATED = re.compile(_CELL + rb'(?: s="\d+")?(?: t="n")?><f[^<]*+(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, ElementTree.ParseError)


def sheet_rows(file: BinaryIO, settings: DataSettings, found: Format, progress: Progress) -> Iterator[Row]:
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    try:
        archive = zipfile.ZipFile(file) if zipfile.is_zipfile(file) else None
        if archive:
            _refuse_huge(archive)
        is_ods = archive and "content.xml" in archive.namelist()
        file.seek(0)
        with load_workbook(file) as book:
            found.sheets = tuple(book.sheet_names)
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            if settings.sheet:
                names = [found.sheets[find(settings.sheet, found.sheets, "sheet", "sheet")]]
            for name in names:
                progress(0)
                sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
                if sheet.height > 1 and sheet.width > 1:
                    break
            else:
                raise InputError(f"there is no table in {'that sheet' if settings.sheet else 'any sheet'}")
        left = sheet.start[1] if sheet.start else 0
        merged = list(_merged_in_ods(archive, name)) if archive and is_ods else sheet.merged_cell_ranges
        if archive and "xl/workbook.xml" in archive.namelist():
            cells = _search(archive, _part_of(archive, name), _UNCALCULATED)
            found.uncalculated = frozenset(column - left for _, column in cells)
    except (CalamineError, *_DAMAGED) as error:
        raise InputError(f"this is not a workbook that can be read: {error}") from None
    found.sheet, found.lines = name, sheet.height
    if len(found.sheets) > 1 and not settings.sheet:
        found.notes.append(f"Read the sheet '{name}', one of {len(found.sheets)}.")
    if found.uncalculated:
        found.notes.append("Some formulas have no saved result; save the workbook in a spreadsheet program.")
    found.decimal = "," if settings.decimal == "," else "."
    rows = ([_text(cell, found.decimal) for cell in row] for row in sheet.iter_rows())
    yield from _unmerged(rows, merged if found.rules > 1 else [], left)


def _text(cell: Any, decimal: str) -> str:
    return repr(cell).removesuffix(".0").replace(".", decimal) if type(cell) is float else str(cell).strip()


def _unmerged(rows: Iterator[Row], merged: list[Range], left: int) -> Iterator[Row]:
    """A cell that is merged downwards gives its value to each of its rows, unless that row is blank."""
    waiting = sorted(merged, reverse=True)
    spread: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(rows):
        if spread and any(row):
            for place, (text, last) in spread.items():
                row[place] = text if number <= last else row[place]
        while waiting and waiting[-1][0][0] == number:
            (_, column), (last, _) = waiting.pop()
            if 0 <= column - left < len(row):
                spread[column - left] = row[column - left], last
        yield row


def _merged_in_ods(archive: zipfile.ZipFile, name: str) -> Iterator[Range]:
    """The library gives the merged cells of Excel's formats only."""
    if b"number-rows-spanned" not in (content := archive.read("content.xml")):
        return
    number = 0
    for table in ElementTree.fromstring(content).iter(f"{_ODS}table"):
        for row in table.iter(f"{_ODS}table-row") if table.get(f"{_ODS}name") == name else ():
            column = 0
            for cell in row:
                if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    yield (number, column), (number + height - 1, column)
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            number += int(row.get(f"{_ODS}number-rows-repeated", 1))


def _refuse_huge(archive: zipfile.ZipFile) -> None:
    """The library holds a sheet as a full rectangle, which one far-off value makes enormous."""
    refuse_beyond(MAX_BYTES, sum(part.file_size for part in archive.infolist()), "unpacked bytes")
    for part in archive.namelist():
        with archive.open(part) as content:
            corner = _CORNER.search(content.read(4096))
        if corner and _width(corner[1]) * int(corner[2]) > MAX_CELLS:
            # The stated size includes cells that are only formatted, and the library skips those.
            height = width = 0
            for row, column in _search(archive, part, _FILLED):
                height, width = max(height, row + 1), max(width, column + 1)
            refuse_beyond(
                MAX_CELLS, height * width, "cells in a sheet", "delete the values far from the table"
            )


def _part_of(archive: zipfile.ZipFile, name: str) -> str:
    """The file inside an XLSX workbook that holds a sheet."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    paths = {link.get("Id"): link.get("Target", "") for link in links}
    sheet = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == name)
    path = next(paths[value] for key, value in sheet.items() if key.endswith("}id"))
    return "xl/" + path.lstrip("/").removeprefix("xl/")


def _search(archive: zipfile.ZipFile, part: str, pattern: re.Pattern[bytes]) -> Iterator[tuple[int, int]]:
    """The row and column of each cell that matches. Blocks overlap, so a cell may come twice."""
    with archive.open(part) as content:
        tail = b""
        while block := content.read(1 << 18):
            for letters, digits in pattern.findall(tail + block):
                yield int(digits) - 1, _width(letters) - 1
            tail = block[-1000:]


def _width(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
