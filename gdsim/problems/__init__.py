"""What the optimizers descend. Each module or folder here registers one kind of problem."""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
