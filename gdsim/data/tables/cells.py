"""What the text of one cell means."""

import re
from itertools import filterfalse
from math import inf, nan

BLANKS = frozenset(
    ["", "?", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>", "\\N"]
)
# A spreadsheet's errors, such as #DIV/0! and #NAME?, in any language.
_ERROR = re.compile(r"#[¡¿]?[^\W\da-z][^\s#a-z]{1,12}[!?]|#N[/.]?[ABDV]|#Н/Д|Err:5\d\d")
# Among words these may be a category, but among numbers they can only be a gap.
_BLANKS_AMONG_NUMBERS = {blank.lower() for blank in BLANKS} | {"none", "n.a.", "-", "--", "–", "—", "."}
_CURRENCY = "[$€£¥₹₽₩]"
_SPACING = " '’\u00a0\u2009\u202f"
_NUMBERS = {
    decimal: re.compile(
        rf"(?P<sign>[-+−]?)(?:{_CURRENCY}\s?(?P<late_sign>[-−]?))?"
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{grouping}{_SPACING}]\d{{3}})+)"
        rf"(?:[{decimal}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d+)?"
        rf"(?:\s?(?P<percent>%)|\s?{_CURRENCY})?"
    )
    for decimal, grouping in (".,", ",.")
}
_WITH_UNIT = re.compile(r"[-+−]?\d(?:[\d.,]{0,29}\d)?( [^\W\d]{1,12}| ?[a-zµ°][a-zA-Z²³/]{0,11})")
OTHER_MARK = {".": ",", ",": "."}


def is_blank(cell: str) -> bool:
    return cell in BLANKS or bool(_ERROR.fullmatch(cell))


def number(cell: str, decimal: str) -> float | None:
    """The number in a cell, NaN for a gap, or None for a word."""
    cell = cell.strip()
    lower = cell.lower()
    if lower in _BLANKS_AMONG_NUMBERS or _ERROR.fullmatch(cell):
        return nan
    if lower.lstrip("+-") in ("inf", "infinity"):
        return inf
    parts = _NUMBERS[decimal].fullmatch(cell)
    if not parts or not (parts["whole"] or parts["fraction"]):
        return None
    whole = "".join(filter(str.isdecimal, parts["whole"]))
    value = float(f"{whole}.{parts['fraction'] or 0}{parts['exponent'] or ''}")
    negative = parts["sign"] in ("-", "−") or parts["late_sign"]
    return (-value if negative else value) / (100 if parts["percent"] else 1)


def is_word(cell: str) -> bool:
    """Neither a gap nor a number, whichever the decimal mark."""
    return number(cell, ".") is None and number(cell, ",") is None


def is_number(cell: str) -> bool:
    cell = cell.strip()
    return not (is_word(cell) or cell.lower() in _BLANKS_AMONG_NUMBERS or is_blank(cell))


def shared_unit(cells: list[str]) -> str:
    """The unit, such as ' kg', that follows the number in every one of the cells."""
    known = filterfalse(is_blank, set(cells))
    units = {found[1] if (found := _WITH_UNIT.fullmatch(cell)) else "" for cell in known}
    return units.pop() if len(units) == 1 else ""


def quoted(text: str) -> str:
    """A piece of the user's text, short enough for a message."""
    text = " ".join(text[:200].split())
    return f"'{text if len(text) <= 50 else text[:49] + '…'}'"
