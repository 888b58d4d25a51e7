"""At which steps a run saves its state, and how much memory a race may take."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from gdsim.errors import InputError
from gdsim.optimizers import Optimizer

MAX_CHECKPOINTS = 256
MAX_RACE_BYTES = 4 * 10**9
# How many numbers a run may save of its weights, and again of its rule's memory.
_SAVED_NUMBERS = 2_000_000
# A rule's memory is held at the front, on both sides of the step on show, and while the next is computed.
_LIVE_COPIES = 5


@lru_cache(maxsize=8)
def checkpoint_steps(steps: int, weights: int, for_curves: bool) -> list[int]:
    """Evenly spread. Curves get extra ones early on, where they change fastest; huge models get fewer."""
    if not for_curves:
        return [*range(0, steps, max(128, math.ceil(steps / (MAX_CHECKPOINTS - 1)))), steps]
    most = min(MAX_CHECKPOINTS, max(32, _SAVED_NUMBERS // weights))
    if steps < most:
        return list(range(steps + 1))
    even = np.linspace(0, steps, most - most // 6)
    early = np.geomspace(1, steps / 16, most // 6)
    return sorted({round(step) for step in (*even, *early)})


def memory_stride(checkpoints: int, remembered: int) -> int:
    """Every checkpoint has the weights, but only one in so many has a memory of `remembered` numbers."""
    return max(1, math.ceil(checkpoints * remembered / _SAVED_NUMBERS))


def refuse_huge_race(optimizers: Iterable[Optimizer], weights: int, steps: int) -> None:
    count = len(checkpoint_steps(steps, weights, True))
    path = weights * (steps if weights <= 2 else count)
    memories = [optimizer.memory_size(weights, steps) for optimizer in optimizers]
    needed = 8 * sum(path + _LIVE_COPIES * size + min(count * size, _SAVED_NUMBERS) for size in memories)
    if needed > MAX_RACE_BYTES:
        raise InputError(
            f"optimizers: they would need about {needed / 1e9:.1f} GB, and the limit is "
            f"{MAX_RACE_BYTES / 1e9:g} GB; use fewer of them, a smaller model, fewer steps or less history"
        )
