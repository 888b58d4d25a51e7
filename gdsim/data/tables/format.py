"""What every source of rows reports about the way that its table is written."""

from dataclasses import dataclass, field

from gdsim.data.samples import Question
from gdsim.data.settings import LATEST_RULES

Row = list[str]


@dataclass
class Format:
    """How a table is written, as far as that has been worked out."""

    rules: int = LATEST_RULES
    encoding: str = ""
    separator: str = ""
    decimal: str = ""
    header: bool = False
    sheets: tuple[str, ...] = ()
    sheet: str = ""
    # Whether the file's own format names the columns, and which of them it declares to be categories.
    declared: bool = False
    nominal: frozenset[int] = frozenset()
    # The columns that have formulas with no saved result.
    uncalculated: frozenset[int] = frozenset()
    # About how many rows there are, for the progress bar.
    lines: int = 1
    notes: list[str] = field(default_factory=list)
    # What must be settled before training.
    questions: list[Question] = field(default_factory=list)

    @property
    def latest(self) -> bool:
        return self.rules == LATEST_RULES
