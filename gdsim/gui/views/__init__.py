"""The views, one to a file. They draw what the workspace holds, and send it commands."""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
