"""Every kind of optimizer by name, and reading one from plain data."""

from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from gdsim.errors import InputError, unknown
from gdsim.optimizers import adam, adam_variants, adaptive, descent, large_models, searching, self_tuning
from gdsim.optimizers.base import Optimizer


def defined_in(module: ModuleType) -> list[type[Optimizer]]:
    """The module's own optimizer classes that name a kind, in the order written."""
    classes = dict.fromkeys(value for value in vars(module).values() if isinstance(value, type))
    own = [cls for cls in classes if issubclass(cls, Optimizer) and cls.__module__ == module.__name__]
    return [cls for cls in own if "kind" in vars(cls)]


_FAMILIES = (descent, adaptive, adam, adam_variants, large_models, self_tuning, searching)
BUILT_IN = {cls.kind: cls for family in _FAMILIES for cls in defined_in(family)}
PLUGINS: dict[Path, list[type[Optimizer]]] = {}


def kinds() -> dict[str, type[Optimizer]]:
    """The built-in optimizers in teaching order, then those of loaded plugins."""
    return BUILT_IN | {cls.kind: cls for classes in PLUGINS.values() for cls in classes}


def parse_optimizer(given: Any) -> Optimizer:
    """Read a table with a `kind`. Faulty settings raise pydantic's `ValidationError`, with their paths."""
    if isinstance(given, Optimizer):
        return given
    named = [key for key in given if str(key).lower() == "kind"] if isinstance(given, Mapping) else []
    if len(named) != 1:
        raise InputError('an optimizer is a table with one kind, such as kind = "adam"')
    known, kind = kinds(), str(given[named[0]]).lower()
    if kind not in known:
        raise InputError(f"{unknown('kind', kind, known)} (load your own with --plugin FILE.py)")
    optimizer = known[kind].model_validate({key: value for key, value in given.items() if key != named[0]})
    if optimizer.until:
        raise InputError("'until' belongs only in the entries of 'earlier'")
    return optimizer
