"""What stands before the formula itself, such as `L(w, b) =`, and the names that it declares."""

import re
from dataclasses import dataclass

from gdsim.problems.surface.formula.words import CONSTANTS, FUNCTIONS, LETTER, FormulaError, single_name

_NAME = r"[^\W\d]\w*(?:\{[\w ]+\})?"
_LIST = r"(?P<list>[^()=:]*?)"
_FORMS = [
    # Spaces are never given back, or a long run of them would take seconds.
    re.compile(rf"\s*{form}".replace(r"\s*", r"\s*+"))
    for form in (
        rf"(?:{_NAME}\s*=\s*)?@\s*\({_LIST}\)",
        rf"(?:{_NAME}\s*=\s*)?lambda\s{_LIST}:(?!=)",
        rf"(?:{_NAME}\s*[=:]\s*)?\(?{_LIST}\)?\s*(?:->|=>|↦)",
        rf"def\s+\w+\({_LIST}\)\s*:\s*return\b",
        rf"(?:(?:arg\s*)?min\s*_\s*(?:\{{[^{{}}]*\}}|\w)\s*)?(?P<name>{_NAME})\s*(?:[(\[]{_LIST}[)\]]\s*)?:?=",
        r"(?:arg\s*)?min\s*_\s*(?P<list>\{[^{}]*\}|\w)",
    )
]
_WORD = re.compile(rf"{LETTER}(?:{LETTER}|[0-9_])*")


@dataclass(frozen=True)
class Heading:
    end: int = 0
    name: str = ""
    variables: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    """The names after a semicolon."""
    spreadsheet: bool = False


def read_heading(text: str) -> Heading:
    if found := re.match(r"\s*=", text):
        cells = dict.fromkeys(re.findall(r"\b[A-Z][0-9]+\b", text))
        return Heading(found.end(), variables=tuple(cells), spreadsheet=True)
    found = next(filter(None, (form.match(text) for form in _FORMS)), None)
    if not found:
        return Heading()
    name, position = found.groupdict().get("name") or "", max(0, found.start("list"))
    listed = re.sub(r"^\{(.*)\}$", r"\1", found["list"] or "")
    variables, parameters = (
        tuple(_declared(each.strip(), position) for each in part.split(",") if each.strip())
        for part in listed.replace("|", ";").partition(";")[::2]
    )
    if len({*variables, *parameters}) < len(variables + parameters):
        raise FormulaError("the heading has the same name twice", position)
    return Heading(found.end(), single_name(name) or name, variables, parameters)


def _declared(typed: str, position: int) -> str:
    # Wolfram writes f[x_, y_].
    typed = typed.removesuffix("_")
    name = single_name(typed) or typed
    if name in FUNCTIONS or name in CONSTANTS:
        raise FormulaError(f"'{typed}' already has a meaning; choose another name", position)
    if not _WORD.fullmatch(name):
        raise FormulaError(f"a heading lists names, as in f(x, y) =, and '{typed:.30}' is not one", position)
    return name
