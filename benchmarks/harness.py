"""What the benchmarks share: timing, and a table of figures beside their targets."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        target, met = "", True
        if self.at_least is not None:
            target, met = f"≥ {self.at_least:g}", self.value >= self.at_least
        if self.at_most is not None:
            target, met = f"≤ {self.at_most:g}", self.value <= self.at_most
        figure = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"| {self.what} | {figure} {self.unit} | {target}{'' if met else ' **missed**'} |"


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of several runs, after one that warms caches and compilers up."""
    work()
    return min(seconds(work) for _ in range(repeats))


def report(rows: Iterable[Row]) -> None:
    print("| What | Measured | Target |\n|---|---|---|")
    for row in rows:
        print(row, flush=True)
