"""The errors that gdsim shows to people, and the wording they share."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches

Progress = Callable[[float], None]
"""Told the finished share of a long job, from 0 to 1. It may raise `Cancelled`."""


class InputError(ValueError):
    """Bad input. The message names the cause and is shown as it is."""

    def within(self, place: str) -> "InputError":
        """The same mistakes, each saying which file or page it is in."""
        return InputError("\n".join(f"{place}: {line}" for line in str(self).splitlines()))


class Cancelled(Exception):
    """Raised by a progress callback to abandon the job that called it."""


def no_progress(share: float) -> None:
    """The progress callback for when nobody is watching."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that a name is not known, and offer the nearest one or, failing that, all of them."""
    choices = list(known)
    typed = str(name)[:60]
    nearest = get_close_matches(typed, choices, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices[:40])}"
    return f"unknown {what} '{typed}'; {hint}"
