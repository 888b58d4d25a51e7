"""Keeps the meaning of a formula in a file that gdsim 0.1 saved.

That version ignored headings, and read x(2) as a product. It wrote `name = ""` beside a formula, which later
versions do not. Its other readings follow from the file's `parameters`.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gdsim.problems.surface.formula import FormulaError, parse_formula
from gdsim.problems.surface.formula.notation import plain_character
from gdsim.problems.surface.formula.words import RUNNING_INDEX

_FACTOR = re.compile(rf"[xyXY](?=\s*\(\s*\d\s*\)|{RUNNING_INDEX}|\[\[\d\]\])")
_VARIABLE = re.compile(r"[xy]|[xwθ]_[12]")


def upgraded(table: Mapping[str, Any]) -> Mapping[str, Any]:
    """The table, with its formula rewritten if it would now be read differently."""
    match table:
        case {"name": "", "formula": str(text), "start": [*start], "box": _, "parameters": {**parameters}}:
            fixed = frozenset(map(str, parameters))
        case _:
            return table
    body = text.rpartition("=")[2].strip()
    # Braces were plain brackets, so this was a power.
    body = re.sub(r"\^\s*\{\s*(\(\s*\d+\s*\))\s*\}", r"^\1", body)
    for found in reversed(list(_FACTOR.finditer("".join(map(plain_character, body))))):
        body = f"{body[: found.end()]}*{body[found.end() :]}"
    try:
        old = parse_formula(body, fixed)
    except FormulaError:
        return table
    if (
        old.dimensions != len(start)
        or {*old.parameters} != fixed
        or not all(map(_VARIABLE.fullmatch, old.names))
    ):
        # The formula was changed by hand after it was saved.
        return table
    with suppress(FormulaError):
        new = parse_formula(text, fixed)
        if (new.names, new.value) == (old.names, old.value):
            return table
    return {**table, "formula": body}
