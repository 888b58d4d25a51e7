"""Cutting a typed formula into tokens, each of which remembers where it was typed."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from lark import Token

from gdsim.problems.surface.formula.heading import Heading, read_heading
from gdsim.problems.surface.formula.notation import Source, plain_character, simplify
from gdsim.problems.surface.formula.variables import choose_variables
from gdsim.problems.surface.formula.words import CONSTANTS, FUNCTIONS, LETTER, FormulaError, read_word

_SIGNS = {"+": "PLUS", "-": "MINUS", "*": "TIMES", "/": "OVER", "^": "POWER", "**": "POWER", ",": "COMMA"}
_SIGNS |= {r"\frac": "FRACTION", r"\sqrt": "ROOT"}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|"}
_OPERAND_ENDS = ("NUMBER", "NAME", "CLOSE")
_PIECE = re.compile(
    rf"""(?P<blank>\s+)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<word>{LETTER})
    |(?P<raised>[⁰¹²³⁴-⁹⁺⁻⁽⁾ⁿˣʸ]+)
    |(?P<fraction>[¼-¾⅐-⅞])
    |\*\*|\\[A-Za-z]+|.""",
    re.VERBOSE,
)
_NO_MATRICES = "vectors and matrices cannot be multiplied here; write the product out, as in x1^2 + x2^2"
_UNREADABLE = {
    piece: reason
    for pieces, reason in {
        "=": "'=' may only follow a heading such as f(x, y)",
        r"' ′ ᵀ ⊤ @ \top \intercal \langle": f"there is no transpose or derivative, and {_NO_MATRICES}",
        r"∑ ∏ \sum \prod": "a sum or product over an index cannot be read; write its terms out",
        r"∂ ∇ ∫ \partial \nabla \int": "derivatives and integrals cannot be typed; give the function",
        r"< > ≤ ≥ ? \le \leq \ge \geq": "conditions cannot be read; use max, min, abs or sign",
        r"\begin": "cases and matrices cannot be read; write one expression, with max, min or sign",
        "!": "there is no factorial",
        "%": "there is no remainder or percentage; write x - y floor(x/y) or x/100",
        "_": "'_' has no meaning here; an index is a number or a letter after a name, as in x_1",
        "‖": "this norm is never closed",
        r"° \circ": "angles are in radians; write x pi/180",
    }.items()
    for piece in pieces.split()
}
_MATLAB = re.compile(r"\.\^|[^\d\s]\s*\.[*/]|@\s*\(")


class Reading(NamedTuple):
    tokens: list[Token]
    variables: tuple[str, ...]
    heading: Heading


def start_of(token: Token) -> int:
    return token.start_pos or 0


def tokenize(typed: str, fixed: Collection[str]) -> Reading:
    """The tokens of the right-hand side, with brackets matched. Names in `fixed` are parameters."""
    source = Source(typed)
    try:
        simplify(source)
        reading = _read(source.text, fixed)
        if _MATLAB.search(typed):
            _check_matlab(reading.tokens)
    except FormulaError as error:
        raise FormulaError(error.reason, source.typed_span(error.position, 0)[0]) from None
    placed = [_token(t.type, t, *source.typed_span(start_of(t), t.end_pos or 0)) for t in reading.tokens]
    return reading._replace(tokens=placed)


def _read(text: str, fixed: Collection[str]) -> Reading:
    heading = read_heading(text)
    declared = heading.variables + heading.parameters
    tokens = _paired(_scan(text, heading.end, declared, fixed))
    tokens = _with_calls(text, tokens, {*declared, *fixed})
    if heading.spreadsheet:
        _check_spreadsheet(tokens)
    names = [token for token in tokens if token.type == "NAME" and token not in CONSTANTS]
    used: dict[str, int] = {}
    for name in names:
        used.setdefault(str(name), start_of(name))
    # x2 may be a square whose ^ was lost, and x(2) a product.
    unclear = [name for name in names if name not in (*declared, *fixed) and _may_be_number(text, name)]
    for name in unclear:
        letter, _, index = name.partition("_")
        if int(index) > 1 and f"{letter}_{int(index) - 1}" not in used and name not in ("w_2", "θ_2"):
            raise _unclear_index(text, name)
    variables = choose_variables(used, heading, fixed)
    for name in unclear:
        if name not in variables and not name.endswith("_0"):
            raise _unclear_index(text, name)
    if (
        heading.name in FUNCTIONS
        or heading.name == "x"
        or (heading.name in variables and heading.name in used)
    ):
        raise FormulaError("this is an equation; give a function, as in f(x, y) = ...", heading.end - 1)
    return Reading(tokens, variables, heading)


def _token(kind: str, value: str, start: int, end: int) -> Token:
    return Token(kind, str(value), start_pos=start, end_pos=end)


def _scan(
    text: str, position: int, declared: Collection[str] = (), fixed: Collection[str] = ()
) -> Iterator[Token]:
    while found := _PIECE.match(text, position):
        piece, (start, position) = found[0], found.span()
        if found.lastgroup == "word":
            for name, start, position in read_word(text, found.start(), declared, fixed):
                yield _token("FUNCTION" if name in FUNCTIONS else "NAME", name, start, position)
        elif found.lastgroup in ("raised", "fraction"):
            if text[position:].lstrip().startswith(("^", "**")) and found.lastgroup == "raised":
                raise FormulaError("a power of a power needs brackets", position)
            if found.lastgroup == "fraction" and text[:start].rstrip()[-1:].isdigit():
                raise FormulaError(f"an operator is missing before '{piece}'", start)
            spelled = "".join(map(plain_character, unicodedata.normalize("NFKC", piece)))
            for token in _scan(f"^({spelled})" if found.lastgroup == "raised" else f"({spelled})", 0):
                yield _token(token.type, token, start, position)
        elif found.lastgroup == "number":
            yield _token("NUMBER", piece, start, position)
        elif piece == "√":
            yield _token("FUNCTION", "sqrt", start, position)
        elif piece in _SIGNS or piece in "([{|}])":
            yield _token(_SIGNS.get(piece, "OPEN" if piece in _CLOSERS else "CLOSE"), piece, start, position)
        elif found.lastgroup != "blank":
            if piece == "_" and text[:start].rstrip().endswith("log"):
                raise FormulaError("log has the bases 2, 10 and e; for another, write log(x)/log(3)", start)
            shown = f"'{piece:.30}'" if piece.isprintable() else repr(piece)
            raise FormulaError(_UNREADABLE.get(piece, f"{shown} has no meaning in a formula"), start)


def _paired(scanned: Iterator[Token]) -> list[Token]:
    """Match the brackets. A bar closes when it follows a value and the innermost bracket is a bar."""
    tokens: list[Token] = []
    unclosed: list[Token] = []
    for token in scanned:
        after_value = bool(tokens) and tokens[-1].type in _OPERAND_ENDS
        if token == "|" and after_value and unclosed[-1:] == ["|"]:
            token = token.update(type="CLOSE")
        if token.type == "OPEN":
            unclosed.append(token)
        elif token.type == "CLOSE":
            if not unclosed:
                raise FormulaError(f"this '{token}' closes nothing", start_of(token))
            if (expected := _CLOSERS[unclosed.pop()]) != token:
                raise FormulaError(f"expected '{expected}', not '{token}'", start_of(token))
        elif token.type == "NUMBER" and after_value:
            raise FormulaError(f"an operator such as * or ^ is missing before '{token}'", start_of(token))
        tokens.append(token)
    if unclosed:
        raise FormulaError(f"this '{unclosed[-1]}' is never closed", start_of(unclosed[-1]))
    return tokens


def _with_calls(text: str, tokens: list[Token], numbers: Collection[str]) -> list[Token]:
    """Make σ(x) the sigmoid, and refuse other letters that are used as functions or as a transpose.

    The names in `numbers` are known to be neither.
    """
    result = list(tokens)
    for at, token in enumerate(tokens):
        if token.type != "NAME" or token in numbers or token in ("x", "y", *CONSTANTS):
            continue
        start, after = start_of(token), tokens[at + 1 : at + 4]
        typed = text[start : token.end_pos].replace(" ", "")
        if token == "T" and re.search(r"\^\{?\s*$", text[:start]) and re.match(r"T\}?\s*[\w(]", text[start:]):
            raise FormulaError(_NO_MATRICES, start)
        if not after or after[0] not in ("(", "["):
            continue
        touching = token.end_pos == start_of(after[0])
        one_name = [each.type for each in after[1:]] == ["NAME", "CLOSE"]
        if token == "σ" and (touching or one_name):
            result[at] = token.update("FUNCTION", "sigmoid")
        elif token in ("γ", "Γ") and (touching or one_name):
            raise FormulaError(f"there is no gamma function; for a product write {typed}*(...)", start)
        elif token == "σ":
            raise FormulaError(f"this can be read in two ways; write sigmoid(...) or {typed}*(...)", start)
        elif one_name and token[:2] not in ("x_", "y_", "w_", "θ_"):
            raise FormulaError(f"unknown function '{typed}'; for a product write {typed}*{after[1]}", start)
    if "σ" in result and result != tokens:
        reason = "σ is both the sigmoid and a number here; write sigmoid(...) or σ*(...)"
        raise FormulaError(reason, start_of(tokens[tokens.index("σ")]))  # type: ignore[arg-type]
    return result


def _may_be_number(text: str, name: Token) -> bool:
    return "_" in name and bool(
        re.fullmatch(r"[^\W\d_]+(?:[0-9]+|\s*\(.*)", text[name.start_pos : name.end_pos])
    )


def _unclear_index(text: str, name: Token) -> FormulaError:
    typed, (letter, _, index) = text[name.start_pos : name.end_pos], name.partition("_")
    other = f"{letter}*{index} for a product" if "(" in typed else f"{letter}^{index} for a power"
    return FormulaError(f"'{typed}' is ambiguous; write {other} or {name} for a name", start_of(name))


def _check_spreadsheet(tokens: list[Token]) -> None:
    """Refuse what a spreadsheet computes differently from mathematics."""
    for at, token in enumerate(tokens):
        if token in ("log", "atan2"):
            advice = "write LN or LOG10" if token == "log" else "remove the '=' and write atan2(y, x)"
            raise FormulaError(
                f"a spreadsheet's {token.upper()} differs from gdsim's; {advice}", start_of(token)
            )
        is_sign = token == "-" and (at == 0 or tokens[at - 1].type not in _OPERAND_ENDS)
        if (token.type == "POWER" or is_sign) and _next_operand_is_raised(tokens, at):
            reason = "a spreadsheet reads -a^2 as (-a)^2 and a^b^c as (a^b)^c; add brackets"
            raise FormulaError(reason, start_of(token))


def _check_matlab(tokens: list[Token]) -> None:
    for at, token in enumerate(tokens):
        if token.type == "POWER" and _next_operand_is_raised(tokens, at):
            reason = "MATLAB reads a^b^c as (a^b)^c, but mathematics as a^(b^c); add brackets"
            raise FormulaError(reason, start_of(token))


def _next_operand_is_raised(tokens: list[Token], at: int) -> bool:
    depth = 0
    for token, following in pairwise(tokens[at + 1 :]):
        depth += (token.type == "OPEN") - (token.type == "CLOSE")
        if depth == 0 and token.type in _OPERAND_ENDS:
            return following.type == "POWER"
    return False
