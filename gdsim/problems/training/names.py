"""Names for a model's weights, made on demand as there may be 100,000."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any


class WeightNames(Sequence[str]):
    """'age' and 'bias' where there is one output and no hidden layer, otherwise 'age → h1.3'."""

    def __init__(self, units: Sequence[Sequence[str]], biased: Sequence[bool]) -> None:
        self._layers = [
            ([*before, "bias"] if bias else before, after)
            for (before, after), bias in zip(pairwise(units), biased, strict=True)
        ]
        self._plain = len(units) == 2 and len(units[1]) == 1

    def __len__(self) -> int:
        return sum(len(before) * len(after) for before, after in self._layers)

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        for before, after in self._layers:
            source, unit = divmod(place, len(after))
            if source < len(before):
                break
            place -= len(before) * len(after)
        return before[source] if self._plain else f"{before[source]} → {after[unit]}"
