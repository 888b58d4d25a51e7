"""The grammar of formulas. Each phrase is turned at once into its graph and its LaTeX, without recursion."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache

from lark import Lark, Token, Transformer, UnexpectedToken, v_args

from gdsim.expressions import Node, as_node, variable
from gdsim.problems.surface.formula.latex import bracketed, name_latex, number_latex
from gdsim.problems.surface.formula.tokens import start_of
from gdsim.problems.surface.formula.words import CONSTANTS, FUNCTIONS, FormulaError, root

MAX_DEPTH = 64

# Where a phrase could end or go on, it goes on: `sin 2x` is sin(2x).
GRAMMAR = """
?sum: product | sum (PLUS | MINUS) product -> add
?product: signed | product TIMES signed -> multiply | product OVER signed -> divide | product factor -> adjoin
?signed: factor | (PLUS | MINUS) signed -> sign
?factor: simple | closed | closed POWER signed -> power | head bare -> bare_call
?simple: leaf | leaf POWER signed -> power
?closed: group | call
call: head OPEN sum (COMMA sum)* CLOSE
?bare: run | MINUS run -> sign | call | call POWER signed -> power
?run: simple | run simple -> adjoin_bare
head: FUNCTION | FUNCTION POWER MINUS? (leaf | group)
group: OPEN sum CLOSE
leaf: NUMBER -> number | NAME -> name | FRACTION group group -> fraction | ROOT group group -> root
%declare NUMBER NAME FUNCTION FRACTION ROOT PLUS MINUS TIMES OVER POWER COMMA OPEN CLOSE
"""


class Binding(IntEnum):
    """How tightly typeset text holds together."""

    SUM = 0
    PRODUCT = 1
    POWER = 2
    ATOM = 3


@dataclass(frozen=True)
class Phrase:
    node: Node
    latex: str
    binding: Binding
    start: int
    end: int
    depth: int = 0
    opening: str = ""
    """The type of its first token."""
    ending: str = ""
    """What it ends in, where a factor that follows could be meant to belong to that."""

    def __post_init__(self) -> None:
        if self.depth > MAX_DEPTH:
            raise FormulaError(f"the formula is nested more than {MAX_DEPTH} deep", self.start)
        if self.node.number is not None and not math.isfinite(self.node.number):
            raise FormulaError("this value is undefined or too large", self.start)

    def within(self, binding: Binding) -> str:
        """Its LaTeX, in brackets if it would not hold together there or would put two signs side by side."""
        return bracketed(self.latex) if self.binding < binding or self.latex[0] == "-" else self.latex


def _phrase(node: Node, latex: str, binding: Binding, *parts: Phrase | Token, nests: bool = False) -> Phrase:
    first, last = parts[0], parts[-1]
    start, opening = (
        (start_of(first), first.type) if isinstance(first, Token) else (first.start, first.opening)
    )
    end, ending = (last.end_pos or 0, "") if isinstance(last, Token) else (last.end, last.ending)
    depth = max((part.depth for part in parts if isinstance(part, Phrase)), default=0)
    return Phrase(node, latex, binding, start, end, depth + nests, opening, ending)


def _ambiguous(example: str, position: int) -> FormulaError:
    return FormulaError(f"this can be read in two ways; add brackets, as in {example}", position)


@v_args(inline=True)
class _Builder(Transformer[Token, Phrase]):
    def number(self, token: Token) -> Phrase:
        binding = Binding.PRODUCT if "e" in token.lower() else Binding.ATOM
        return _phrase(as_node(float(token)), number_latex(token), binding, token)

    def name(self, token: Token) -> Phrase:
        node = as_node(CONSTANTS[token]) if token in CONSTANTS else variable(str(token))
        return _phrase(node, name_latex(token), Binding.ATOM, token)

    def group(self, opener: Token, inner: Phrase, closer: Token) -> Phrase:
        if opener == "|":
            latex = rf"\left|{inner.latex}\right|"
            return _phrase(abs(inner.node), latex, Binding.ATOM, opener, inner, closer, nests=True)
        return _phrase(inner.node, inner.latex, inner.binding, opener, inner, closer, nests=True)

    def add(self, left: Phrase, sign: Token, right: Phrase) -> Phrase:
        node = left.node + right.node if sign == "+" else left.node - right.node
        latex = f"{left.latex} {sign} {right.within(Binding.SUM if sign == '+' else Binding.PRODUCT)}"
        return _phrase(node, latex, Binding.SUM, left, right)

    def sign(self, sign: Token, value: Phrase) -> Phrase:
        if sign == "+":
            return value
        latex = "-" + value.within(Binding.PRODUCT)
        return _phrase(-value.node, latex, Binding.PRODUCT, sign, value, nests=value.opening == "MINUS")

    def multiply(self, left: Phrase, _: Token | None, right: Phrase) -> Phrase:
        before = bracketed(left.latex) if left.binding == Binding.SUM else left.latex
        after = right.within(Binding.PRODUCT)
        gap = r" \cdot " if after[0].isdigit() or after.startswith(r"\frac") else " "
        if right.opening == "FUNCTION" and gap == " ":
            gap = r" \, "
        if before[-1] in "σγΓ" and after.startswith(r"\left("):
            # Without the dot it would look like a function.
            gap = r" \cdot "
        return _phrase(left.node * right.node, before + gap + after, Binding.PRODUCT, left, right)

    def adjoin(self, left: Phrase, right: Phrase) -> Phrase:
        touching = left.end == right.start and right.opening in ("NAME", "ROOT")
        if left.ending == "divisor" or (left.ending == "numeric divisor" and touching):
            raise _ambiguous("(1/2) x or 1/(2x)", right.start)
        if left.ending == "exponent" and touching:
            raise _ambiguous("e^(2x) or (e^2) x", right.start)
        if left.ending == "argument" and right.opening != "FUNCTION":
            raise _ambiguous("sin(x) y or sin(x y)", right.start)
        return self.multiply(left, None, right)

    def adjoin_bare(self, left: Phrase, right: Phrase) -> Phrase:
        apart = left.end < right.start or {left.opening, right.opening} & {"FRACTION", "ROOT"}
        if left.node.number is None and apart:
            raise _ambiguous("sin(x) y or sin(x y)", right.start)
        return self.adjoin(left, right)

    def divide(self, left: Phrase, _: Token, right: Phrase) -> Phrase:
        if right.node.number == 0:
            raise FormulaError("division by zero", right.start)
        latex = rf"\frac{{{left.latex}}}{{{right.latex}}}"
        quotient = _phrase(left.node / right.node, latex, Binding.POWER, left, right, nests=True)
        numeric = right.opening == "NUMBER" and right.binding == Binding.ATOM
        return replace(quotient, ending="numeric divisor" if numeric else "divisor")

    def fraction(self, command: Token, top: Phrase, bottom: Phrase) -> Phrase:
        quotient = self.divide(top, command, bottom)
        return replace(quotient, start=start_of(command), opening=command.type, ending="")

    def root(self, command: Token, degree: Phrase, value: Phrase) -> Phrase:
        if degree.node.number == 0:
            raise FormulaError("there is no root of degree 0", degree.start)
        shown = "" if degree.latex == "2" else f"[{degree.latex}]"
        latex = rf"\sqrt{shown}{{{value.latex}}}"
        return _phrase(root(value.node, degree.node), latex, Binding.ATOM, command, degree, value, nests=True)

    def power(self, base: Phrase, _: Token, exponent: Phrase) -> Phrase:
        latex = f"{base.within(Binding.ATOM)}^{{{exponent.latex}}}"
        power = _phrase(base.node**exponent.node, latex, Binding.POWER, base, exponent, nests=True)
        # 3x^2y is everyday notation; e^2x is not.
        unclear = base.node.number is not None and exponent.opening not in ("OPEN", "FRACTION")
        return replace(power, ending="exponent") if unclear else power

    def head(self, function: Token, *raised: Token | Phrase) -> tuple[Token, Phrase | None]:
        exponent = raised[-1] if raised else None
        if not isinstance(exponent, Phrase):
            return function, None
        if len(raised) > 2 or not (exponent.node.number or 0) > 0:
            advice = "write arcsin(x) for an inverse, or sin(x)^-1 for a power"
            raise FormulaError(f"only a positive number may follow '{function}^'; {advice}", exponent.start)
        return function, exponent

    def bare_call(self, head: tuple[Token, Phrase | None], argument: Phrase) -> Phrase:
        if head[0] == "sqrt" and argument.binding == Binding.PRODUCT:
            raise _ambiguous("sqrt(2x) or sqrt(2) x", argument.start)
        return replace(self.call(head, argument), ending="argument")

    def call(self, head: tuple[Token, Phrase | None], *parts: Token | Phrase) -> Phrase:
        name, exponent = head
        function = FUNCTIONS[name]
        arguments = [part for part in parts if isinstance(part, Phrase)]
        if len(arguments) != (function.arity or max(len(arguments), 2)):
            wanted = {1: "one argument", 2: "two arguments", None: "two or more arguments"}[function.arity]
            raise FormulaError(f"{name} takes {wanted}, not {len(arguments)}", start_of(name))
        match parts:
            case (Token() as opener, Phrase() as inner, Token() as closer) if opener == "|":
                arguments = [self.group(opener, inner, closer)]
            case ("|", *_):
                raise FormulaError(f"the arguments of {name} go in round brackets", start_of(name))
        node = function.build(*(argument.node for argument in arguments))
        inside = ", ".join(argument.latex for argument in arguments)
        raised = f"^{{{exponent.latex}}}" if exponent else ""
        if name in ("sqrt", "abs"):
            latex = (rf"\sqrt{{{inside}}}" if name == "sqrt" else rf"\left|{inside}\right|") + raised
        else:
            latex = function.latex + raised + (inside if parts[0] == "|" else bracketed(inside))
        if exponent:
            return _phrase(node**exponent.node, latex, Binding.POWER, name, exponent, *parts, nests=True)
        return _phrase(node, latex, Binding.ATOM, name, *parts, nests=True)


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, start="sum", parser="lalr", lexer="basic", transformer=_Builder())


def parse(tokens: list[Token], length: int) -> Phrase:
    """Read the tokens of a text that is `length` characters long."""
    if not tokens:
        raise FormulaError("the formula is empty; try x^2 + y^2", length)
    parser = _parser().parse_interactive("")
    previous = None
    try:
        for token in tokens:
            parser.feed_token(token)
            previous = token
        return parser.feed_eof()
    except UnexpectedToken as error:
        found = error.token
    if found.type == "$END":
        raise FormulaError(f"a value is missing after '{previous}'", length)
    if found.type == "COMMA":
        reason = "a comma only separates the arguments of a function; decimals take a point, as in 1.5"
    elif previous == "/" == found:
        reason = "there is no '//'; write floor(x/y)"
    elif previous is not None and previous.type == "FUNCTION":
        reason = f"{previous} needs its argument in brackets, as in {previous}(x)"
    else:
        reason = f"a value is missing before '{found}'"
    raise FormulaError(reason, start_of(found))
