"""Linear and logarithmic axes that can show every value."""

import math
from typing import NamedTuple

import numpy as np

from gdsim.formatting import number
from gdsim.gui.plotting.mapping import Ticks, padded
from gdsim.settings import Array

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
MAX_DECADES = 16


def round_spacing(length: float, most: int) -> float:
    """The least of 1, 2 or 5 times a power of ten that cuts a length into at most `most` parts."""
    power = 10.0 ** math.floor(math.log10(length / most))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if length / (power * factor) <= most)


def round_values(low: float, high: float, most: int = 6) -> Array:
    spacing = round_spacing(high - low, most)
    return np.arange(math.ceil(low / spacing), math.floor(high / spacing) + 1) * spacing


def power_of_ten(exponent: int) -> str:
    return number(10.0**exponent) if -2 <= exponent <= 3 else "10" + str(exponent).translate(_SUPERSCRIPTS)


def log_ticks(low: float, high: float, most: int = 6) -> Ticks:
    """For an axis that is laid out in log10."""
    exponents = range(math.ceil(low), math.floor(high) + 1)
    if len(exponents) >= 2:
        every = math.ceil(len(exponents) / most)
        return [(exponent, power_of_ten(exponent)) for exponent in exponents if exponent % every == 0]
    return [
        (math.log10(value), number(value, 6)) for value in round_values(10**low, 10**high, most) if value > 0
    ]


class Scale(NamedTuple):
    """Log of the height above `floor`; or with no floor a signed log, for values that go below zero."""

    log: bool
    floor: float | None = 0.0

    def place(self, values: Array) -> Array:
        if not self.log:
            return values
        if self.floor is None:
            return np.arcsinh(values / 2) / math.log(10)
        # Below this, a difference from the floor is only rounding.
        return np.log10(np.maximum(values - self.floor, max(1e-300, 1e-16 * abs(self.floor))))

    def limits(self, lowest: float, highest: float) -> tuple[float, float]:
        """Round limits, so that the axis does not change at every step."""
        if not lowest <= highest:
            return 0.0, 1.0
        low, high = self.place(np.array([lowest, highest]).clip(-1e150, 1e150)).tolist()
        low, high = padded(max(low, high - MAX_DECADES) if self.log else low, high, 0.02)
        spacing = round_spacing(high - low, 12)
        return math.floor(low / spacing) * spacing, math.ceil(high / spacing) * spacing

    def ticks(self, low: float, high: float, most: int) -> Ticks:
        if self.log and self.floor is not None:
            return log_ticks(low, high, most)
        if self.log and high - low > 2:
            places = [int(at) for at in round_values(low, high, most) if at == int(at)]
            return [(at, ("−" if at < 0 else "") + power_of_ten(abs(at)) if at else "0") for at in places]
        ends = [2 * math.sinh(at * math.log(10)) for at in (low, high)] if self.log else [low, high]
        values = round_values(ends[0], ends[1], most)
        return list(zip(self.place(values).tolist(), (number(value, 5) for value in values), strict=True))

    def title(self, name: str) -> str:
        return f"{name} − {name}*" if self.log and self.floor else name


def loss_scale(log: bool, floor: float | None, lowest: float) -> Scale:
    return Scale(log, floor if floor is not None else 0.0 if lowest >= 0 else None)
