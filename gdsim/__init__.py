"""Watch gradient-descent optimizers race.

Names are fetched on first use, so that `import gdsim` and `gdsim --help` load nothing heavy.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "errors": ("InputError",),
    "settings": ("setting",),
    "experiment": ("Experiment", "load"),
    "simulation": ("Result", "Simulation", "run"),
    "studies": ("basins", "compare", "sweep"),
    "studies.diagnosis": ("diagnose",),
    "pictures": ("render",),
    "optimizers.plugins": ("load_plugin",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"gdsim.{module}"), name)
    if name[0].isupper() and name in import_module("gdsim.optimizers").__all__:
        return getattr(import_module("gdsim.optimizers"), name)
    raise AttributeError(f"module 'gdsim' has no attribute '{name}'")


def __dir__() -> list[str]:
    classes = [name for name in import_module("gdsim.optimizers").__all__ if name[0].isupper()]
    return [*classes, *(name for names in _HOMES.values() for name in names)]
