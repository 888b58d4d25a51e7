"""Choosing learning rates to try: a ladder of powers of ten, then ever closer to the best so far."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gdsim.optimizers.fields import MAX_SETTING

LADDER = 9
_LOWEST, _HIGHEST = 1e-6, 1e2


def first_rates(budget: int) -> list[float]:
    """Part of the budget is held back for `next_rates`."""
    rungs = min(LADDER, max(3, (2 * budget + 2) // 3))
    return [_tidy(rate) for rate in np.geomspace(_LOWEST, _HIGHEST, rungs)]


def next_rates(scores: Mapping[float, Any]) -> list[float]:
    """Two untried rates beside those with the lowest scores. Ties go to the smaller rate."""
    rates = sorted(scores)
    # Beyond the ends lie imagined neighbours, so that the search can leave the ladder.
    padded = [rates[0] / 1e3, *rates, rates[-1] * 1e3]
    proposals = [
        _tidy((rates[place] * neighbour) ** 0.5)
        for place in sorted(range(len(rates)), key=lambda place: scores[rates[place]])
        for neighbour in (padded[place], padded[place + 2])
    ]
    return [rate for rate in dict.fromkeys(proposals) if rate not in scores and 0 < rate <= MAX_SETTING][:2]


def _tidy(rate: float) -> float:
    return float(f"{rate:.2g}")
