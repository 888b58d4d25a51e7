"""The settings of a surface: a built-in one or a typed formula, with its start, view and parameters."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from gdsim.errors import InputError, Progress, no_progress, unknown
from gdsim.problems.base import Problem, ProblemSettings, register_problem
from gdsim.problems.surface.catalogue import CatalogueEntry, Parameter, catalogue
from gdsim.problems.surface.formula import Formula, FormulaError, parse_formula
from gdsim.problems.surface.formula.latex import name_latex, name_text
from gdsim.problems.surface.surface import MAX_COORDINATE, Surface
from gdsim.problems.surface.upgrade import upgraded
from gdsim.settings import Control, setting

MIN_WIDTH = 1e-12
"""Of a box, as a share of its distance from 0 when that is above 1."""
DEFAULT_BOX = (-5.0, 5.0, -5.0, 5.0)
# Starts to try, as shares of the box: off its axes and diagonals, where paths are often straight.
START_SHARES = ((0.2, 0.7), (0.8, 0.7), (0.7, 0.8), (0.8, 0.3), (0.2, 0.3), (0.56, 0.53), (0.44, 0.47))


@register_problem
class SurfaceSettings(ProblemSettings):
    """Give `name` or `formula`. Whatever else is left out is filled in, so a saved file spells it out."""

    title, noun = "Surface", "a surface"
    offers = frozenset({"formula"})
    identity = ("name", "formula")
    measures = ("distance", "curvatures")

    kind: Literal["surface"] = "surface"
    name: str = ""
    formula: str = ""
    start: tuple[float, ...] = ()
    box: tuple[float, ...] = ()
    parameters: dict[str, float] = {}
    noise: float = setting(
        0.0, "Gradient noise",
        "Standard deviation of the random error added to each gradient, the same for every optimizer",
        span=(0.0, 10.0), symbol=r"\sigma", advanced=True, ge=0, le=MAX_COORDINATE,
    )  # fmt: skip

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if name and name.lower() not in catalogue():
            raise InputError(unknown("surface", name.lower(), catalogue()))
        return name.lower()

    @field_validator("start", "box")
    @classmethod
    def _within_reach(cls, numbers: tuple[float, ...]) -> tuple[float, ...]:
        if any(abs(number) > MAX_COORDINATE for number in numbers):
            raise InputError(f"every number must be between -{MAX_COORDINATE:g} and {MAX_COORDINATE:g}")
        return numbers

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.name and self.formula:
            raise InputError("give either name or formula, not both")
        filled = self.__dict__  # Frozen from here on.
        if not self.formula:
            filled["name"] = self.name or "bowl"
        try:
            formula, entry = self.parsed, self.entry
        except FormulaError as error:
            raise error.within("formula") from None
        _check_count("start", self.start, formula.labels)
        _check_box(self.box, formula.labels)
        for name in self.parameters:
            if not formula.parameters:
                raise InputError(f"parameters: the formula has none, so '{name:.60}' has no effect")
            if name not in formula.parameters:
                raise InputError(f"parameters: {unknown('parameter', name, formula.parameters)}")
        defaults = {name: entry.parameters[name].value if entry else 1.0 for name in formula.parameters}
        filled["parameters"] = defaults | self.parameters
        box = self.box or (entry.box if entry else DEFAULT_BOX[: 2 * formula.dimensions])
        filled["start"] = self.start or (
            entry.start if entry else _sloping_start(formula, box, self.parameters)
        )
        filled["box"] = self.box or _grown(box, self.start)
        return self

    @classmethod
    def upgraded(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        return upgraded(table)

    @model_serializer(mode="wrap")
    def _without_empty_name(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """An empty name marks a file from gdsim 0.1; see `upgrade`."""
        return {key: value for key, value in dump(self).items() if key != "name" or value}

    def __hash__(self) -> int:
        return hash((self.text, self.start, self.box, *self.parameters.values(), self.noise))

    @property
    def entry(self) -> CatalogueEntry | None:
        """The catalogue's entry, unless the formula was typed."""
        return catalogue().get(self.name)

    @property
    def text(self) -> str:
        """The formula, whether typed or built in."""
        return self.formula or catalogue()[self.name].formula

    @property
    def parsed(self) -> Formula:
        """In a typed formula, a name that has a value in `parameters` is never a variable or a function."""
        return parse_formula(self.text, frozenset(self.parameters if self.formula else ()))

    def file_warning(self, loaded: Problem | None = None) -> str:
        return self.parsed.warning

    def with_formula(self, text: str) -> Self:
        """Another formula, keeping all that still applies. Raises `FormulaError` for a mistake in it."""
        if text.strip() == self.text.strip():
            return self
        formula = self._read_edited(text)
        size = formula.dimensions
        square = self.box[:2] * 2  # For a curve that gains y.
        return self.replace(
            name="",
            formula=text,
            start=(*self.start, _at_shares(square, START_SHARES[0])[1])[:size],
            box=(*self.box, *square)[: 2 * size],
            parameters={name: self.parameters.get(name, 1.0) for name in formula.parameters},
        )

    def _read_edited(self, text: str) -> Formula:
        """Where `parameters` is what makes a letter a slider, as a in (w - a)^2, it stays one in edits."""
        names, fixed = self.parsed.names, frozenset(self.parameters)
        if _names_in(self.text) != names and _names_in(text, fixed) == names:
            kept = parse_formula(text, fixed)
            if not (kept.declared or kept.warning):
                return kept
        return parse_formula(text)

    def parameter_controls(self) -> list[Control]:
        """A slider for each of the formula's parameters, whose values are in `parameters`."""
        controls = []
        for name, value in self.parameters.items():
            if self.entry:
                look = self.entry.parameters[name]
            else:
                reach = 10.0 ** math.ceil(math.log10(min(max(abs(value), 10), MAX_COORDINATE)))
                look = Parameter(title=name_text(name), value=1.0, span=(-reach, reach))
            text, symbol = f"The value of {name} in the formula", name_latex(name)
            controls.append(
                Control(name, look.title, text, float, look.value, (), look.span, look.log, symbol)
            )
        return controls

    @property
    def plane(self) -> object:
        return self.box

    def check_measure(self, name: str, point: Sequence[float]) -> None:
        if point and len(point) != len(self.start):
            raise InputError(f"to: should be a list of {len(self.start)}, like the start")
        if name == "distance" and not point and not len(self.build().minima):
            raise InputError("distance: this surface has no known minimum; give a point, as in to = [0, 0]")

    def build(
        self, seed: int = 0, progress: Progress = no_progress, previous: Problem | None = None
    ) -> Surface:
        return Surface(self, seed)


def _names_in(text: str, fixed: frozenset[str] = frozenset()) -> tuple[str, ...]:
    try:
        return parse_formula(text, fixed).names
    except FormulaError:
        return ()


def _check_count(field: str, numbers: tuple[float, ...], wanted: tuple[str, ...]) -> None:
    if numbers and len(numbers) != len(wanted):
        raise InputError(f"{field}: should be [{', '.join(wanted)}], not a list of {len(numbers)}")


def _check_box(box: tuple[float, ...], names: tuple[str, ...]) -> None:
    _check_count("box", box, tuple(name + end for name in names for end in ("min", "max")))
    for name, low, high in zip(names, box[::2], box[1::2], strict=False):
        if low >= high:
            raise InputError(f"box: {name}min ({low:g}) must be below {name}max ({high:g})")
        if high - low < MIN_WIDTH * max(1, abs(low), abs(high)):
            raise InputError(f"box: {name}min and {name}max are too close together to draw")


def _at_shares(box: tuple[float, ...], shares: tuple[float, ...]) -> tuple[float, ...]:
    sides = zip(box[::2], box[1::2], shares, strict=False)
    return tuple(float(f"{low + share * (high - low):.15g}") for low, high, share in sides)


def _sloping_start(
    formula: Formula, box: tuple[float, ...], parameters: dict[str, float]
) -> tuple[float, ...]:
    """A point of the box where the formula is defined and has a slope, if one is easily found."""
    candidates = [_at_shares(box, shares) for shares in START_SHARES]
    points, values = np.transpose(candidates), list(parameters.values())
    slopes = formula.gradient_at(points, values)
    defined = np.isfinite(formula.value_at(points, values)[0]) & np.isfinite(slopes).all(axis=0)
    return candidates[np.argmax(defined * (1 + (abs(slopes) > 1e-3).any(axis=0)))]


def _grown(box: tuple[float, ...], start: tuple[float, ...]) -> tuple[float, ...]:
    """The box, widened with a margin on any side that the start is beyond."""
    grown: list[float] = []
    for low, high, at in zip(box[::2], box[1::2], start, strict=True):
        grown.append(low if at >= low else max(at - (high - at) / 4, -MAX_COORDINATE))
        grown.append(high if at <= high else min(at + (at - low) / 4, MAX_COORDINATE))
    return tuple(grown)
