"""The built-in surfaces, read from resources/surfaces.toml."""

from collections.abc import Mapping
from functools import cache

from gdsim.files import read_toml, resource
from gdsim.settings import Settings


class Parameter(Settings):
    title: str
    value: float
    span: tuple[float, float]
    log: bool = False


class CatalogueEntry(Settings):
    """`rates` holds, by kind of optimizer, a learning rate that shows the surface well within `steps`."""

    title: str
    group: str
    teaches: str
    formula: str
    box: tuple[float, ...]
    start: tuple[float, ...]
    steps: int
    rates: dict[str, float]
    minima: tuple[tuple[float, ...], ...] = ()
    """Where any are given, a global minimum is among them."""
    parameters: dict[str, Parameter] = {}
    minima_stay: bool = False
    """Whether the minima are the same wherever the sliders stand."""

    def minima_for(self, values: Mapping[str, float]) -> tuple[tuple[float, ...], ...]:
        for name, parameter in self.parameters.items():
            low, high = parameter.span if self.minima_stay else (parameter.value, parameter.value)
            if not low <= values[name] <= high:
                return ()
        return self.minima


@cache
def catalogue() -> dict[str, CatalogueEntry]:
    """The built-in surfaces by name, in the order they are shown."""
    return {name: CatalogueEntry.parse(entry) for name, entry in read_toml(resource("surfaces.toml")).items()}
