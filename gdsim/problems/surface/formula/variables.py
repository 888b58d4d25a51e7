"""Which of a formula's names are its variables. The others are parameters."""

import re
from collections.abc import Collection, Mapping

from gdsim.problems.surface.formula.heading import Heading
from gdsim.problems.surface.formula.words import FormulaError

_COORDINATE = re.compile(r"[xywθ]_[0-9]+")
_ADVICE = "name the variables in a heading, as in f({}) = ..."


def choose_variables(used: Mapping[str, int], heading: Heading, fixed: Collection[str]) -> tuple[str, ...]:
    """`used` gives each name's first position, in order. Names in `fixed` are known to be parameters."""
    free = {name: at for name, at in used.items() if name not in fixed and name not in heading.parameters}
    declared = [name for name in heading.variables if name not in fixed]
    # f(x) = x^2 + y^2 is a common slip, and not a curve.
    if declared and not (declared in (["x"], ["y"]) and {"x", "y"} <= free.keys()):
        variables = [part for name in declared for part in _parts(name, free)]
        if len(variables) > 2:
            raise _too_many(variables, 0)
        return tuple(variables)

    # In (w - w_0)^2, w_0 is a fixed point.
    names = [name for name in free if not (name.endswith("_0") and name[:-2] in used)]
    plain, indexed = (
        [name for name in names if name in ("x", "y")],
        list(filter(_COORDINATE.fullmatch, names)),
    )
    if plain and indexed:
        pair = sorted([plain[0], indexed[0]], key=free.__getitem__)
        reason = f"the variables are named in two ways, {pair[0]} and {pair[1]}; use one way, or "
        raise FormulaError(reason + _ADVICE.format("x, y"), free[pair[1]])
    if plain or not names:
        return ("x",) if plain == ["x"] else ("x", "y")
    names = indexed or names
    letters = {name.partition("_")[0] for name in names}
    if len(letters) == 1 and all(name.partition("_")[2].isdigit() for name in names):
        if (letter := letters.pop()) in free:
            raise FormulaError(f"{letter} is a whole vector here; write it out in its parts", free[letter])
        return _parts(letter, free)
    if len(names) > 2:
        raise _too_many(names, free[names[2]])
    return tuple(names)


def _parts(name: str, free: Mapping[str, int]) -> tuple[str, ...]:
    """The name itself, or its indexed parts if the formula uses it as a vector."""
    letter = "w" if name == "W" else name
    parts = [each for each in free if re.fullmatch(rf"{letter}_[0-9]+", each)]
    parts.sort(key=lambda part: int(part.rpartition("_")[2]))
    if name in free or not parts:
        return (name,)
    if len(parts) > 2:
        raise _too_many(parts, free[parts[2]])
    first, second = (f"{letter}_{index}" for index in ("01" if f"{letter}_0" in parts else "12"))
    if parts[-1] not in (first, second):
        reason = f"{parts[-1]} needs more variables, and there can be two at most: {first} and {second}"
        raise FormulaError(reason, free[parts[-1]])
    return (first, second) if second in parts else (first,)


def _too_many(names: list[str], position: int) -> FormulaError:
    listed = ", ".join(names[:6]) + (", ..." if len(names) > 6 else "")
    reason = f"a formula has two variables at most, not {len(names)} ({listed}); to make the others sliders, "
    return FormulaError(reason + _ADVICE.format(", ".join(names[:2])), position)
