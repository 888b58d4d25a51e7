"""Frozen, validated groups of settings that describe their own controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError, model_validator

from gdsim.errors import InputError, unknown

Array = NDArray[Any]


def _name_or_number(value: Any) -> str | int:
    if isinstance(value, str) or (type(value) is int and value >= 1):
        return value
    raise InputError(f"should be a name or a number from 1, not {value!r:.60}")


NameOrNumber = Annotated[str | int, PlainValidator(_name_or_number)]


@dataclass(frozen=True)
class Control:
    """All that a panel, a listing or a table needs to know about one setting."""

    name: str
    title: str
    help: str
    type: Any
    default: Any
    choices: tuple[str, ...] = ()
    span: Sequence[float] = ()
    log: bool = False
    symbol: str = ""
    advanced: bool = False
    when: Mapping[str, Sequence[Any]] | None = None

    def applies_to(self, settings: "Settings | Mapping[str, Any]") -> bool:
        return all(dict(settings)[name] in values for name, values in (self.when or {}).items())


def setting(
    default: Any,
    title: str = "",
    help: str = "",
    *,
    span: tuple[float, float] | tuple[()] = (),
    log: bool = False,
    symbol: str = "",
    advanced: bool = False,
    when: Mapping[str, Sequence[Any]] | None = None,
    **bounds: Any,
) -> Any:
    """Declare a field that gets a control.

    `span` is the range of its slider; `bounds` (pydantic's ge, gt, le, lt) are what may be typed.
    `symbol` is its letter in LaTeX. `when` shows it only while other fields hold one of the given values.
    """
    look: Any = {"span": span, "log": log, "symbol": symbol, "advanced": advanced, "when": when}
    return Field(default, title=title, description=help, json_schema_extra=look, **bounds)


class Settings(BaseModel):
    """Strict about types, so that `lr = true` is a mistake, but letter case is ignored."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalise(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        fields = cls.model_fields
        tidy: dict[str, Any] = {}
        mistakes = []
        for key, value in given.items():
            name = key if key in fields else str(key).lower()
            if name not in fields:
                mistakes.append(unknown("key", key, fields))
            elif name in tidy:
                mistakes.append(f"the key '{name}' is given twice")
            elif isinstance(value, str) and value.lower() in _choices(fields[name].annotation):
                tidy[name] = value.lower()
            else:
                tidy[name] = _frozen(value)
        if mistakes:
            raise InputError("\n".join(mistakes))
        return tidy

    @classmethod
    def parse(cls, given: Any) -> Self:
        """Validate plain data, raising `InputError` with a line for each faulty field."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError(_describe(error)) from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some settings changed."""
        return self.parse(dict(self) | changes)

    @classmethod
    def controls(cls) -> list[Control]:
        """The fields declared with `setting`, the advanced ones last."""
        found = []
        for name, field in cls.model_fields.items():
            look: Any = field.json_schema_extra
            if look:
                title, text, kind = field.title or name, field.description or "", field.annotation
                found.append(Control(name, title, text, kind, field.default, _choices(kind), **look))
        return sorted(found, key=lambda control: control.advanced)


def lower_keys(given: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in given.items()}


def _choices(annotation: Any) -> tuple[str, ...]:
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _describe(error: ValidationError) -> str:
    lines = []
    for fault in error.errors()[:12]:
        # People count from 1.
        path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        if fault["type"] == "value_error":
            text = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            text = "is missing"
        else:
            wanted = fault["msg"].removeprefix("Input ").replace("valid tuple", "list").replace("Tuple ", "")
            text = f"{wanted}, not {fault['input']!r:.60}"
        lines += [f"{path.lstrip('.')}: {line}" if path else line for line in text.splitlines()]
    return "\n".join(lines)
