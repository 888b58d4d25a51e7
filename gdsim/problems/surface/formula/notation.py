"""Rewrites LaTeX and the notation of other programs as plain formula text, keeping track of positions."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from gdsim.problems.surface.formula.words import FUNCTIONS, GREEK, INDEX, LETTER, FormulaError

Replacement = Sequence[str | int]
"""Pieces of new text, and numbers of the groups to keep. A plain string is one piece."""

_LOOKALIKES = dict.fromkeys("−–—‐‑‒", "-") | dict.fromkeys("×·⋅∙•∗", "*") | dict.fromkeys("÷∕⁄", "/")
_LOOKALIKES |= dict.fromkeys("\u200b\u2060\u2061\u2062\ufeff", " ")
_LOOKALIKES |= {"ˆ": "^", "∣": "|", "∥": "‖", "≔": "=", "≜": "="}

_COMMANDS = (
    {name: f" {name} " for name in FUNCTIONS}
    # The space keeps `a\beta` from being read as one word.
    | {name: f" {letter}" for name, letter in GREEK.items()}
    | {f"var{name}": f" {letter}" for name, letter in GREEK.items()}
    | {name.title(): f" {letter.upper()}" for name, letter in GREEK.items()}
    | dict.fromkeys([*",;:> &", "quad", "qquad", "enspace", "thinspace", "space"], " ")
    | dict.fromkeys(["!", "left", "right", "displaystyle", "textstyle", "limits", "nonumber", "notag"], "")
    | {size + side: "" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r")}
    | dict.fromkeys(["cdot", "times", "ast"], "*")
    | dict.fromkeys(["coloneqq", "triangleq", "equiv"], "=")
    | dict.fromkeys(["|", "Vert", "lVert", "rVert"], "‖")
    | dict.fromkeys(["dfrac", "tfrac", "cfrac"], r"\frac")
    | {"{": "(", "}": ")", "lbrace": "(", "rbrace": ")", "lbrack": "[", "rbrack": "]"}
    | {"vert": "|", "mid": "|", "lvert": "(|", "rvert": "|)"}
    | {"lfloor": "⌊", "rfloor": "⌋", "lceil": "⌈", "rceil": "⌉"}
    | {"div": "/", "infty": "∞", "ell": " l", "mapsto": "↦", "_": "_", "arg": " arg", "log": " log"}
)
_FONTS = r"\\(?:operatorname\*?|math(?:rm|it|bf|sf|cal|scr|op)|text(?:rm|it|bf)?|boldsymbol|bm|vec)(?![a-z])"
# Braces with up to three levels of braces inside them.
_BRACED = r"\{(?:[^{}]|" * 3 + r"\{[^{}]*\}" + r")*\}" * 3
_NORM = r"‖([^‖]+)‖(?:_\{?\s*([12∞])\s*\}?)?(\s*(?:(?:\^|\*\*)\s*(?:2(?![\d.])|\{2\})|²)(?!\s*(?:\^|\*\*)))?"
_RAISED_INDEX = "a raised index cannot be read; write x_1 for an index, or x^{2} for a power"


class Source:
    """Text in which each character knows the span of the typed text that it came from."""

    def __init__(self, typed: str) -> None:
        self.text = "".join(map(plain_character, typed))
        self._spans = [(at, at + 1) for at in range(len(typed) + 1)]

    def typed_span(self, start: int, end: int) -> tuple[int, int]:
        return self._spans[start][0], self._spans[max(start, end - 1)][1]

    def replace(self, pattern: str, new: Replacement | Callable[[re.Match[str]], Replacement]) -> None:
        text, spans, done = "", [], 0
        for found in re.finditer(pattern, self.text):
            text += self.text[done : found.start()]
            spans += self._spans[done : found.start()]
            for piece in new(found) if callable(new) else new:
                if isinstance(piece, int):
                    text += found[piece] or ""
                    spans += self._spans[slice(*found.span(piece))]
                else:
                    text += piece
                    spans += [self.typed_span(*found.span())] * len(piece)
            done = found.end()
        self.text, self._spans = text + self.text[done:], spans + self._spans[done:]

    def refuse(self, pattern: str, reason: str) -> None:
        if found := re.search(pattern, self.text):
            raise FormulaError(reason, found.start())


def plain_character(character: str) -> str:
    """One character for one, so that positions hold: a pasted 𝑥 is x, while ² stays raised."""
    plain = unicodedata.normalize("NFKC", character)
    if len(plain) > 1 or unicodedata.decomposition(character).startswith(("<super>", "<sub>", "<circle>")):
        plain = character
    return _LOOKALIKES.get(plain, plain)


def simplify(source: Source) -> None:
    """Of LaTeX's known commands only \\frac{a}{b} and \\sqrt[n]{a} are left, with all their brackets."""
    source.refuse(
        r"[\a\b]|\frac|\t(?:heta|imes|an|au|ext)|\r(?:ight|ho)",
        "a backslash was read as an escape; put LaTeX in single quotes in TOML, or in r'...' in Python",
    )
    if re.search(r"\\|^\s*\$", source.text):
        _simplify_latex(source)
    source.replace(r"[.,;]\s*$", "")
    _simplify_code(source)
    source.replace("⌊", "(floor(")
    source.replace("⌈", "(ceil(")
    source.replace("[⌋⌉]", "))")
    source.replace("∛", " cbrt ")
    if "|" not in source.text.replace("||", ""):
        source.replace(r"\|\|([^|]+)\|\|", ["‖", 1, "‖"])
    source.replace(r"‖\s*\(([^(),‖]+,[^(),‖]+)\)\s*‖(?!_)", [" hypot(", 1, ")"])
    source.refuse(r"\^\{?\*", "a name cannot have a star; write w_0 for a fixed point")
    source.refuse(r"\^\s*\{\s*\(\s*\d+\s*\)\s*\}", _RAISED_INDEX)
    _move_indices_before_powers(source)
    source.replace(_NORM, _norm)


def _simplify_latex(source: Source) -> None:
    source.replace(r"(?s)^\s*(\$\$?)(.*)\1[\s.,]*$", [2])
    source.replace(r"\\\\(?=[a-z]{3}|pi|ln|mu)", "\\")
    source.replace(r"\\\\|\\[][()]|\\(?:begin|end)\{(?:equation|align|aligned|gather|split)\*?\}|[&~]", " ")
    source.replace(r"\\(?:label|tag|hspace)\{[^{}]*\}|\\(?:left|right)\.", " ")
    # These bars say which side they are on; the round brackets keep that.
    source.replace(r"\\(?:left|[bB]igg?l)\s*(?:\||\\l?vert)", "(|")
    source.replace(r"\\(?:right|[bB]igg?r)\s*(?:\||\\r?vert)", "|)")
    source.replace(r"\\(?:left|right)\s*(?=[][()])", "")
    source.replace(r"\\log(?=\d)", " log ")
    source.replace(r"\\(?!sqrt)([A-Za-z]+|.)", lambda found: _COMMANDS.get(found[1], [0]))
    source.replace(rf"{_FONTS}\s*(?:\{{([^{{}}]*)\}}|(\w))", [" ", 1, 2])

    source.refuse(
        rf"\b(?:{'|'.join(FUNCTIONS)})\s+\{{(?!\s*\()[^{{}}]*\}}\s*(?:\^|(?![a-z]{{2}}){LETTER})",
        r"LaTeX does not show these braces, so this can be read in two ways; write \sin(x)^2 or \sin(x^2)",
    )
    source.replace(r"\\frac(?![a-z])\s*([^\s{\\])", [r"\frac{", 1, "}"])
    source.replace(r"\\sqrt(?!\s*\[)(?=\s*(?:\{|\d|[^\W\d]\b))", r"\sqrt[2]")
    source.replace(r"\\sqrt(?!\s*\[)", " sqrt ")
    source.refuse(r"\\sqrt\s*\[[^]]*\]\s*\d[\d.]", r"LaTeX takes only one digit here; write \sqrt{12}")
    source.replace(rf"(\\frac\s*{_BRACED}|\\sqrt\s*\[[^]]*\])\s*([^\s{{\\])", [1, "{", 2, "}"])
    source.refuse(r"\\frac\s*\{\s*d[^{}]*\}\s*\{\s*d\s*\w", "derivatives cannot be typed; give the function")
    source.refuse(
        r"(?<![\d^_])\d+\s*\\frac\{\d+\}\{\d+\}", r"write + or \cdot between a number and a fraction"
    )
    source.refuse(r"\^\s*\d\d", "LaTeX raises only the first digit; write x^{23} to raise both")
    source.refuse(r"\^\{\(\w\)\}", _RAISED_INDEX)


def _simplify_code(source: Source) -> None:
    modules = r"(?:np|numpy|math|Math|torch|jnp|jax|tf|sp|sympy)(?:\.(?:linalg|nn|numpy|math))?"
    source.replace(rf"{modules}\.(?={LETTER})", " ")
    # MATLAB's and Julia's dots, which apply an operation to each element.
    source.replace(r"@\.|\.(?=[-+*/^])|(?<=\w)\.(?=\()", "")
    source.replace(r"(?<=[^\W\d])\[\[(\d)\]\]", ["[", 1, "]"])
    source.replace(r"(?i)\bpi\(\)", " π ")
    source.replace(r"\$?\b([A-Z])\$?(\d+)\b", [1, 2])
    source.replace(r"(?i)\bnorm[(\[]\s*[\[{]([^][{},]+,[^][{},]+)[\]}]\s*[)\]]", [" hypot(", 1, ")"])
    source.replace(r"(?i)\bnorm[(\[]([^][(),]+)[)\]]", ["‖", 1, "‖"])
    source.refuse(r"(?i)\b(?:norm|dot)[(\[]", "write this out in the parts of the vector, as in x1^2 + x2^2")


def _move_indices_before_powers(source: Source) -> None:
    """x^2_1 is x_1^2."""
    source.replace(r"(?<=[^\W\d]|‖)(\^(?:\d|\{[^{}]*\}))(_(?:\d|\{\w+\}))", [2, 1])


def _norm(found: re.Match[str]) -> Replacement:
    """The norm of a vector whose parts the formula names, or else the absolute value of a number."""
    name, order = found[1].strip(), found[2] or "2"
    parts = re.finditer(rf"(?<![^\W\d]){re.escape(name)}(?:{INDEX})", found.string) if name.isalpha() else ()
    indices = {unicodedata.normalize("NFKC", part[0][len(name) :]).strip("_{}[]() ") for part in parts}
    if not indices & {"0", "1", "2"}:
        return ["(|", 1, "|)", 3]
    first, second = (f"{name}_{index}" for index in ("01" if "0" in indices else "12"))
    if order == "2":
        # Without the root, a squared norm has its true curvature at 0.
        return f"({first}^2 + {second}^2)" if found[3] else f"(sqrt({first}^2 + {second}^2))"
    return [f"(|{first}| + |{second}|)" if order == "1" else f"(max(|{first}|, |{second}|))", 3]
