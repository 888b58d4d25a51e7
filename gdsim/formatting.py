"""Numbers as text, for the window, the command line and the lessons."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np


def number(value: float, digits: int = 4, plain: bool = False) -> str:
    """With a true minus sign and a short exponent or, if `plain`, in the form that programs read."""
    if plain:
        return f"{value:.{digits}g}"
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else "∞" if value > 0 else "−∞"
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "−")


def coordinates(values: Any, digits: int = 3, plain: bool = False) -> str:
    """The first few coordinates, in brackets."""
    shown = [number(value, digits, plain) for value in np.ravel(values)[:8]]
    return f"({', '.join(shown)}{', ...' if np.size(values) > 8 else ''})"


def exact(value: Any) -> str:
    """The shortest text that reads back as the same value."""
    if isinstance(value, tuple):
        return ", ".join(map(exact, value))
    return str(value).removesuffix(".0").replace("e-0", "e-")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, (", ".join(items[:-1]), items[-1])))
