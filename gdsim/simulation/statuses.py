"""The words in which a verdict is given."""

from typing import Literal, NamedTuple

Status = Literal["converged", "descending", "oscillating", "stalled", "diverging", "diverged"]


class Verdict(NamedTuple):
    status: Status
    reason: str
    # Such as "unstable", "saddle" or "noise", for code that acts on a verdict.
    cause: str = ""

    @property
    def is_error(self) -> bool:
        """The rule itself failed, or cannot run on this problem."""
        return self.cause == "error"
