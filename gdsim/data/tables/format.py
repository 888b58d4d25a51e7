"""What every source of rows reports about the way that its table is written."""

from dataclasses import dataclass, field

Row = list[str]


@dataclass
class Format:
    """How a table is written, as far as that has been worked out."""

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
