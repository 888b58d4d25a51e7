"""The terms and symbols of rules as plain text, for where nothing is typeset."""

from html.entities import name2codepoint

_SHARED_TERMS = {
    "g": "gradient",
    "raw": "raw gradient",
    "delta": "step Δw",
    "rate": "effective rate",
    "lr": "learning rate",
    "carry": "momentum part",
    "ahead": "look-ahead point",
    "decay": "weight decay",
}
_GREEK = {name: chr(code) for name, code in name2codepoint.items() if 0x391 <= code <= 0x3C9}
_SUBSCRIPTS = str.maketrans("0123456789+-", "₀₁₂₃₄₅₆₇₈₉₊₋")


def term_name(term: str) -> str:
    """Such as "μ next" for mu_next."""
    return _SHARED_TERMS.get(term) or " ".join(_GREEK.get(word, word) for word in term.split("_"))


def letter(latex: str) -> str:
    """A one-letter symbol such as \\beta_1."""
    name, _, subscript = latex.partition("_")
    name = name.removeprefix("\\var").removeprefix("\\")
    name, subscript = "ℓ" if name == "ell" else _GREEK.get(name, name), subscript.strip("{}\\")
    return f"{name}_{subscript}" if subscript[1:].isalpha() else name + subscript.translate(_SUBSCRIPTS)
