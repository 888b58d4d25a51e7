"""The vocabulary of formulas, and how a run of letters such as `xsiny` is split into it."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial, reduce

from gdsim.errors import InputError
from gdsim.expressions import Node, apply


class FormulaError(InputError):
    """A mistake in a formula. `position` indexes the text as typed, from 0; the message counts from 1."""

    def __init__(self, reason: str, position: int) -> None:
        super().__init__(reason, position)
        self.reason = reason
        self.position = position

    def __str__(self) -> str:
        return f"at position {self.position + 1}: {self.reason}"


@dataclass(frozen=True)
class Function:
    latex: str
    build: Callable[..., Node]
    arity: int | None = 1
    """None for two or more."""


def _plain(operation: str, latex: str = "", arity: int = 1) -> Function:
    return Function(latex or f"\\{operation}", partial(apply, operation), arity)


def _named(name: str) -> str:
    return rf"\mathrm{{{name}}}"


_ONE_NAME = ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "exp", "log", "sqrt")
FUNCTIONS = {name: _plain(name) for name in _ONE_NAME} | {
    "ln": _plain("log", r"\ln"),
    "log2": _plain("log2", r"\log_{2}"),
    "log10": _plain("log10", r"\log_{10}"),
    "abs": _plain("absolute", _named("abs")),
    "sign": _plain("sign", _named("sign")),
    "floor": _plain("floor", _named("floor")),
    "ceil": _plain("ceil", _named("ceil")),
    "atan2": _plain("arctan2", _named("atan2"), 2),
    "pow": _plain("power", _named("pow"), 2),
    "max": Function(r"\max", lambda *values: reduce(partial(apply, "maximum"), values), None),
    "min": Function(r"\min", lambda *values: reduce(partial(apply, "minimum"), values), None),
    "hypot": Function(_named("hypot"), lambda a, b: (a**2 + b**2) ** 0.5, 2),
    "sec": Function(r"\sec", lambda a: 1 / apply("cos", a)),
    "csc": Function(r"\csc", lambda a: 1 / apply("sin", a)),
    "cot": Function(r"\cot", lambda a: 1 / apply("tan", a)),
    "relu": Function(_named("relu"), lambda a: apply("where", a <= 0, 0, a)),
    # Through tanh, whose slope cannot overflow as that of 1 / (1 + exp(-a)) does.
    "sigmoid": Function(_named("sigmoid"), lambda a: 0.5 + 0.5 * apply("tanh", 0.5 * a)),
}
CONSTANTS = {"e": math.e, "π": math.pi}

_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa mu nu pi rho sigma tau phi chi psi omega"
_SYNONYMS = {name: unicodedata.lookup(f"greek small letter {name}") for name in _GREEK.split()} | {
    "lambda": "λ",
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "arctan2": "atan2",
    "log_2": "log2",
    "log_10": "log10",
    "sgn": "sign",
    "fabs": "abs",
    "power": "pow",
    "maximum": "max",
    "minimum": "min",
}
_KNOWN = {name: name for name in [*FUNCTIONS, "x", "y", "e"]} | _SYNONYMS
LETTER = "[A-Za-zΑ-ΡΣ-Ωα-ω]"
_PART = re.compile(rf"(?ai:{'|'.join(sorted(_KNOWN, key=len, reverse=True))})|{LETTER}")
_INDEX = re.compile(r"_?[0-9]+|_\{[0-9]+\}|[₀-₉]+|\[[0-9]+\]")
_BRACKET = re.compile(r"\s*[(\[{]")
_COORDINATE = re.compile(r"[xy]|[xwθ]_[12]")


def coordinate(name: str) -> str:
    """The coordinate, "x" or "y", that a name stands for, or "" for any other name."""
    return ("y" if name[-1] in "y2" else "x") if _COORDINATE.fullmatch(name) else ""


def is_parameter(name: str) -> bool:
    return not (name in FUNCTIONS or name in CONSTANTS or coordinate(name))


def read_word(text: str, start: int) -> list[tuple[str, int, int]]:
    """The names in the run of letters at `start`, each with where it starts and ends."""
    parts = []
    end = start
    while found := _PART.match(text, end):
        name, end = _KNOWN.get(found[0].lower(), found[0]), found.end()
        if found[0] in ("Asin", "Acos", "Atan"):
            rest = found[0][1:]
            raise FormulaError(f"'{found[0]}' is ambiguous; write A*{rest} or arc{rest}", found.start())
        if name not in FUNCTIONS and name != "π" and (index := _INDEX.match(text, end)):
            parts.append((name, found.start(), index.end()))
            _check_word(text, parts)
            return [*parts[:-1], (_indexed(name, index[0], found.start()), found.start(), index.end())]
        parts.append((name, found.start(), end))
    _check_word(text, parts)
    return parts


def _indexed(letter: str, index: str, position: int) -> str:
    digits = unicodedata.normalize("NFKC", index).strip("_{}[]")
    letter = "w" if letter == "W" else letter
    name = f"{letter}_{digits}"
    if index[0] == "[":
        advice = "call the variables x and y, or x1 and x2"
    elif coordinate(name):
        return name
    elif letter in "xywθe":
        advice = f"the variables are x and y, or x1 and x2, and a power is written {letter}^{digits}"
    elif index[0] in "0123456789":
        advice = f"write {letter}^{digits} for a power or {name} for a parameter"
    else:
        return name
    raise FormulaError(f"cannot read '{letter}{index}'; {advice}", position)


def _check_word(text: str, parts: list[tuple[str, int, int]]) -> None:
    """Refuse what is more likely a misspelt or unknown name than a product of letters."""
    names = [name for name, _, _ in parts]
    start, end = parts[0][1], parts[-1][2]
    called = bool(_BRACKET.match(text, end))
    parameters = sum(map(is_parameter, names))
    if names[-1] in FUNCTIONS and re.match(r"[0-9.]" if "log" in names[-1] else r"[0-9]+\s*\(", text[end:]):
        word = text[start:end] + re.split(r"\W", text[end:])[0]
    elif len(names) == 1:
        return
    else:
        if any(name in FUNCTIONS for name in names):
            doubtful = parameters or "e" in names or (called and names[-1] not in FUNCTIONS)
        else:
            doubtful = parameters > 1 or (called and ("e" in names or any(map(is_parameter, names[1:]))))
        if not doubtful:
            return
        word = text[start:end]
    nearest = get_close_matches(word.lower(), FUNCTIONS, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else "a parameter is one letter"
    what = "function" if called else "name"
    raise FormulaError(f"unknown {what} '{word[:30]}'; {hint} (a product is written a*b)", start)
