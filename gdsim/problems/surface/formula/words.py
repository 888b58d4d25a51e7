"""The vocabulary of formulas, and how a run of letters such as `xsiny` is split into it."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial, reduce

from gdsim.errors import InputError
from gdsim.expressions import Node, apply, as_node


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


def root(value: Node, degree: Node) -> Node:
    """An odd root of a negative number is real."""
    if degree.number is not None and degree.number % 2 == 1:
        return apply("sign", value) * abs(value) ** (1 / degree)
    return value ** (1 / degree)


def _softplus(a: Node) -> Node:
    """Neither branch overflows where it is used."""
    return apply("where", a > 0, a + apply("log", 1 + apply("exp", -a)), apply("log", 1 + apply("exp", a)))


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
    "cbrt": Function(_named("cbrt"), lambda a: root(a, as_node(3))),
    "log1p": Function(_named("log1p"), lambda a: apply("log", 1 + a)),
    "expm1": Function(_named("expm1"), lambda a: apply("exp", a) - 1),
    "square": Function(_named("square"), lambda a: a**2),
    "softplus": Function(_named("softplus"), _softplus),
    "sec": Function(r"\sec", lambda a: 1 / apply("cos", a)),
    "csc": Function(r"\csc", lambda a: 1 / apply("sin", a)),
    "cot": Function(r"\cot", lambda a: 1 / apply("tan", a)),
    "relu": Function(_named("relu"), lambda a: apply("where", a <= 0, 0, a)),
    # Through tanh, whose slope cannot overflow as that of 1 / (1 + exp(-a)) does.
    "sigmoid": Function(_named("sigmoid"), lambda a: 0.5 + 0.5 * apply("tanh", 0.5 * a)),
}
CONSTANTS = {"e": math.e, "π": math.pi}

_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa mu nu pi rho sigma tau phi chi psi omega"
GREEK = {name: unicodedata.lookup(f"greek small letter {name}") for name in _GREEK.split()}
GREEK |= {"lambda": "λ", "iota": "ι", "upsilon": "υ", "xi": "ξ"}
# Without a backslash, xi could also be x times i.
_SYNONYMS = {name: letter for name, letter in GREEK.items() if name != "xi"} | {
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "arctan2": "atan2",
    "log_2": "log2",
    "log_10": "log10",
    "log_{2}": "log2",
    "log_{10}": "log10",
    "log₂": "log2",
    "log₁₀": "log10",
    "log_e": "ln",
    "log_{e}": "ln",
    "absolute": "abs",
    "ceiling": "ceil",
    "expit": "sigmoid",
    "logistic": "sigmoid",
    "sgn": "sign",
    "fabs": "abs",
    "power": "pow",
    "maximum": "max",
    "minimum": "min",
}
_KNOWN = {name: name for name in [*FUNCTIONS, "x", "y", "e"]} | _SYNONYMS
LETTER = "[A-Za-zΑ-ΡΣ-Ωα-ω]"
_PART = re.compile(rf"(?ai:{'|'.join(map(re.escape, sorted(_KNOWN, key=len, reverse=True)))})|{LETTER}")
INDEX = (
    rf"[0-9]+|[₀-₉]+|\s*_\s*(?:[0-9]+|{LETTER}(?!{LETTER})|\{{\s*(?:[0-9]+|{LETTER}+)\s*\}})"
    r"|\[[0-9]+\]|\s*\(\s*[0-9]\s*\)"
)
_INDEX = re.compile(INDEX)
RUNNING_INDEX = r"\[(?:\s*(?:-[0-9]|[ijkn])\s*|\s+[0-9]\s*|[0-9]\s+)\]|\s+\[[0-9]\]"
_BRACKET = re.compile(r"\s*[(\[{]")


def single_name(text: str) -> str:
    """The name, such as θ_0 for `theta0`, if the text is just one; otherwise ""."""
    found = _PART.match(text)
    if not found:
        return ""
    name, index = _KNOWN.get(found[0].lower(), found[0]), text[found.end() :]
    return name if not index else _indexed(name, index) if _INDEX.fullmatch(index) else ""


def read_word(
    text: str, start: int, declared: Collection[str] = (), fixed: Collection[str] = ()
) -> list[tuple[str, int, int]]:
    """The names in the run of letters at `start`, each with where it starts and ends.

    A heading may have `declared` names of any length. Those in `fixed` are parameters, and so not vectors.
    """
    for word in sorted(declared, key=len, reverse=True):
        if single_name(word) != word and text.startswith(word, start):
            end = start + len(word)
            if word.isalpha() and (index := _INDEX.match(text, end)):
                return [(_indexed(word, index[0]), start, index.end())]
            _refuse_running_index(text, word, end)
            if not re.match(r"[A-Za-z0-9_]", text[end:]):
                return [(word, start, end)]
    if "i" not in fixed and re.match(r"xi\b", text[start:]):
        raise FormulaError("'xi' is ambiguous; write x_i, ξ or x*i", start)
    parts: list[tuple[str, int, int]] = []
    end = start
    while found := _PART.match(text, end):
        name, end = _KNOWN.get(found[0].lower(), found[0]), found.end()
        if found[0] in ("Asin", "Acos", "Atan"):
            rest = found[0][1:]
            raise FormulaError(f"'{found[0]}' is ambiguous; write A*{rest} or arc{rest}", found.start())
        if name not in FUNCTIONS and name != "π":
            if name not in ("e", *fixed):
                _refuse_running_index(text, found[0], end)
            index = _INDEX.match(text, end)
            if index and not (index[0][-1] in ")]" and name in ("e", "σ", "γ", "Γ", *fixed)):
                _check_word(text, [*parts, (name, found.start(), index.end())], declared)
                return [*parts, (_indexed(name, index[0]), found.start(), index.end())]
        parts.append((name, found.start(), end))
    _check_word(text, parts, declared)
    return parts


def _refuse_running_index(text: str, name: str, end: int) -> None:
    if re.match(RUNNING_INDEX, text[end:]):
        raise FormulaError(f"an index is 0, 1 or 2, as in {name}[0]", end)


def _indexed(letter: str, index: str) -> str:
    subscript = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", index))
    return f"{'w' if letter == 'W' else letter}_{subscript}"


def _check_word(text: str, parts: list[tuple[str, int, int]], declared: Collection[str]) -> None:
    """Refuse what is more likely a misspelt or unknown name than a product of letters."""
    names = [name for name, _, _ in parts]
    start, end = parts[0][1], parts[-1][2]
    called = bool(_BRACKET.match(text, end))
    unknown = [name not in (*FUNCTIONS, *CONSTANTS, "x", "y", *declared) for name in names]
    if names[-1] in FUNCTIONS and re.match(r"[0-9.]" if "log" in names[-1] else r"[0-9]+\s*\(", text[end:]):
        word = text[start:end] + re.split(r"\W", text[end:])[0]
    elif len(names) == 1:
        return
    else:
        if any(name in FUNCTIONS for name in names):
            doubtful = any(unknown) or "e" in names or (called and names[-1] not in FUNCTIONS)
        else:
            doubtful = sum(unknown) > 1 or (called and ("e" in names or any(unknown[1:])))
        if not doubtful:
            return
        word = text[start:end]
    nearest = get_close_matches(word.lower(), FUNCTIONS, n=1)
    hint = "it is not one that gdsim has" if called else "a name is one letter, unless a heading declares it"
    hint = f"did you mean '{nearest[0]}'?" if nearest else hint
    what = "function" if called else "name"
    raise FormulaError(f"unknown {what} '{word[:30]}'; {hint} (a product is written a*b)", start)
