"""The pieces of LaTeX that formulas share, and a bound on the work of typesetting one."""

import re
from itertools import accumulate

MAX_TYPESETTING_WORK = 1000
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_PIECE = re.compile(r"\\left.|\\right.|\\[a-z]+|\\,|.")


def bracketed(latex: str) -> str:
    return rf"\left({latex}\right)"


def name_latex(name: str) -> str:
    letter, _, index = name.partition("_")
    if len(letter) > 1 and index.isdigit():
        letter = rf"\mathrm{{{letter}}}"
    elif len(letter) > 1 or "_" in index:
        return r"\mathrm{" + name.replace("_", r"\_") + "}"
    return f"{letter}_{{{index}}}" if index else letter.replace("π", r"\pi")


def name_text(name: str) -> str:
    """For where nothing is typeset: θ₀ for θ_0."""
    letter, _, index = name.partition("_")
    return letter + index.translate(_SUBSCRIPTS) if index.isdigit() else name


def number_latex(typed: str) -> str:
    digits, _, exponent = typed.lower().partition("e")
    latex = ("0" + digits if digits[0] == "." else digits).rstrip(".")
    if not exponent:
        return latex
    return ("" if latex == "1" else rf"{latex} \cdot ") + f"10^{{{int(exponent)}}}"


def abridged(latex: str) -> str:
    """Dots in place of the innermost parts of a very deep formula: each level doubles ziamath's work."""
    pieces = _PIECE.findall(latex)
    changes = [piece.startswith(("{", r"\left")) - piece.startswith(("}", r"\right")) for piece in pieces]
    # A bracket counts as outside what it encloses.
    depths = [after - (change > 0) for after, change in zip(accumulate(changes), changes, strict=True)]
    drawn = [depth for piece, depth in zip(pieces, depths, strict=True) if piece not in " {}^_"]
    deepest = max(depths)
    while deepest > 2 and sum(2**depth for depth in drawn if depth <= deepest) > MAX_TYPESETTING_WORK:
        deepest -= 1
    kept = []
    for piece, depth, change in zip(pieces, depths, changes, strict=True):
        if depth <= deepest:
            kept.append(piece + r"\cdots " if depth == deepest and change > 0 else piece)
    return "".join(kept)
