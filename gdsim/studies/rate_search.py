"""Choosing learning rates to try: a grid of powers of ten, then ever closer to the best so far."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gdsim.optimizers.fields import MAX_SETTING

_GRID_SIZE = 9
_LOWEST, _HIGHEST = 1e-6, 1e2


def first_rates(budget: int) -> list[float]:
    """Part of the budget is held back for `next_rates`."""
    count = min(_GRID_SIZE, max(3, (2 * budget + 2) // 3))
    return [rounded(rate) for rate in np.geomspace(_LOWEST, _HIGHEST, count)]


def next_rates(scores: Mapping[float, Any]) -> list[float]:
    """Two untried rates beside those with the lowest scores. Ties go to the smaller rate."""
    rates = sorted(scores)
    # A made-up neighbour beyond each end lets the search leave the grid.
    padded = [rates[0] / 1e3, *rates, rates[-1] * 1e3]
    proposals = [
        rounded((rates[place] * neighbour) ** 0.5)
        for place in sorted(range(len(rates)), key=lambda place: scores[rates[place]])
        for neighbour in (padded[place], padded[place + 2])
    ]
    return [rate for rate in dict.fromkeys(proposals) if rate not in scores and 0 < rate <= MAX_SETTING][:2]


def rounded(rate: float) -> float:
    return float(f"{rate:.2g}")
