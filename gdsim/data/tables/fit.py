"""How well some columns predict another, as evidence of what a column is for."""

from collections.abc import Iterable

import numpy as np

from gdsim.data.tables.columns import Column
from gdsim.settings import Array

_MOST_ROWS = 1000
_MOST_INPUTS = 120
_MOST_LEVELS = 30


def sample_rows(column: Column) -> Array:
    """The same shuffled rows every time."""
    rows = len(column.numbers)
    return np.random.RandomState(0).choice(rows, min(rows, _MOST_ROWS), replace=rows > 100 * _MOST_ROWS)


def as_inputs(column: Column, rows: Array, as_classes: bool = False) -> Array:
    """Centred numbers, or one centred 0/1 input for each of the commonest categories."""
    if column.is_varied or (column.is_numeric and not as_classes):
        values = column.numbers[rows, None]
    else:
        codes = column.as_categories()[0].values[rows]
        levels, counts = np.unique(codes, return_counts=True)
        values = (codes[:, None] == levels[np.argsort(-counts)[:_MOST_LEVELS]]).astype(float)
    values = np.nan_to_num(values - np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0).clip(1))
    return values / (np.abs(values).max(initial=0) or 1)


def unexplained(wanted: Array, inputs: Iterable[Array]) -> tuple[float, int]:
    """The share of variance that a linear fit leaves, as 1 − adjusted R², and its degrees of freedom."""
    rows = len(wanted)
    design = np.hstack([np.ones((rows, 1)), *inputs])[:, : min(_MOST_INPUTS, rows // 2)]
    weights, _, rank, _ = np.linalg.lstsq(design, wanted)
    spread, freedom = np.square(wanted).sum(), rows - int(rank)
    if not spread:
        return 1.0, freedom
    return float(np.square(wanted - design @ weights).sum() / spread * (rows - 1) / freedom), freedom
