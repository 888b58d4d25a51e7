"""Cutting a typed formula into tokens, each of which remembers where it was typed."""

import re
import unicodedata
from collections.abc import Iterator

from lark import Token

from gdsim.problems.surface.formula.words import FUNCTIONS, LETTER, FormulaError, coordinate, read_word

_LOOKALIKES = dict.fromkeys("−–—‐‑‒", "-") | dict.fromkeys("×·⋅∙•∗", "*") | dict.fromkeys("÷∕⁄", "/")
_LOOKALIKES |= dict.fromkeys("\u200b\u2060\u2061\u2062\ufeff", " ") | {"ˆ": "^", "∣": "|"}
_SIGNS = {"+": "PLUS", "-": "MINUS", "*": "TIMES", "/": "OVER", "^": "POWER", "**": "POWER", ",": "COMMA"}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|"}
_OPERAND_ENDS = ("NUMBER", "NAME", "CLOSE")
_HEADING = re.compile(r"\s*(?P<name>[^\W\d]\w*)\s*(?:\(\s*(?P<first>\w+)[\w\s,;]*\)\s*)?:?=")
_PIECE = re.compile(
    rf"""(?P<blank>\s+|(?:np|numpy|math|Math|torch|jnp)\.(?={LETTER}))
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<word>{LETTER})
    |(?P<raised>[⁰¹²³⁴-⁹⁺⁻⁽⁾ⁿˣʸ]+)
    |(?P<fraction>[¼-¾⅐-⅞])
    |\*\*|.""",
    re.VERBOSE,
)


def start_of(token: Token) -> int:
    return token.start_pos or 0


def tokenize(typed: str) -> list[Token]:
    """The tokens of the right-hand side, with brackets matched and every name one that has a meaning."""
    text = "".join(map(_plain, typed))
    heading = _HEADING.match(text)
    tokens = _paired(_scan(text, heading.end() if heading else 0))
    variables = [token for token in tokens if token.type == "NAME" and coordinate(token)]
    _check_variables(text, variables)
    if heading:
        _check_heading(heading, variables)
    return tokens


def _plain(character: str) -> str:
    """One character for one, so that positions hold: a pasted 𝑥 is x, while ² stays raised."""
    plain = unicodedata.normalize("NFKC", character)
    if len(plain) > 1 or unicodedata.decomposition(character).startswith(("<super>", "<sub>", "<circle>")):
        plain = character
    return _LOOKALIKES.get(plain, plain)


def _token(kind: str, value: str, start: int, end: int) -> Token:
    return Token(kind, value, start_pos=start, end_pos=end)


def _scan(text: str, position: int) -> Iterator[Token]:
    while found := _PIECE.match(text, position):
        piece, (start, position) = found[0], found.span()
        if found.lastgroup == "word":
            for name, start, position in read_word(text, found.start()):
                yield _token("FUNCTION" if name in FUNCTIONS else "NAME", name, start, position)
        elif found.lastgroup in ("raised", "fraction"):
            if text[position:].lstrip().startswith(("^", "**")) and found.lastgroup == "raised":
                raise FormulaError("a power of a power needs brackets", position)
            if found.lastgroup == "fraction" and text[:start].rstrip()[-1:].isdigit():
                raise FormulaError(f"an operator is missing before '{piece}'", start)
            spelled = "".join(map(_plain, unicodedata.normalize("NFKC", piece)))
            for token in _scan(f"^({spelled})" if found.lastgroup == "raised" else f"({spelled})", 0):
                yield _token(token.type, token, start, position)
        elif found.lastgroup == "number":
            yield _token("NUMBER", piece, start, position)
        elif piece == "√":
            yield _token("FUNCTION", "sqrt", start, position)
        elif piece in _SIGNS or piece in "([{|}])":
            yield _token(_SIGNS.get(piece, "OPEN" if piece in _CLOSERS else "CLOSE"), piece, start, position)
        elif piece == "=":
            raise FormulaError("'=' may only follow a heading such as f(x, y)", start)
        elif found.lastgroup != "blank":
            raise FormulaError(f"{piece!r} has no meaning in a formula", start)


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


def _check_variables(text: str, variables: list[Token]) -> None:
    families = [token[0] if len(token) > 1 else "" for token in variables]
    for token, family in zip(variables, families, strict=True):
        position = start_of(token)
        if text[position : token.end_pos].lower() == "x2" and "x_1" not in variables:
            raise FormulaError("'x2' is ambiguous without x1; write x^2 for a square", position)
        if family != families[0]:
            advice = "use x and y, or x1 and x2, or w1 and w2"
            raise FormulaError(f"the variables are named in two ways; {advice}", position)


def _check_heading(heading: re.Match[str], variables: list[Token]) -> None:
    name, first = heading["name"].lower(), heading["first"]
    if name == "x" or name in variables or name in FUNCTIONS:
        raise FormulaError("this is an equation; give a function, as in f(x, y) = ...", heading.end() - 1)
    if first and not variables and first.lower() not in ("x", "y"):
        raise FormulaError("call the variables x and y, or w1 and w2", heading.start("first"))
