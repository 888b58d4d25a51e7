"""Loading optimizers from a user's own Python file, which happens only when they ask for it."""

import hashlib
import os
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType

from gdsim.errors import InputError
from gdsim.optimizers.base import Optimizer
from gdsim.optimizers.guard import RuleError
from gdsim.optimizers.registry import BUILT_IN, PLUGINS, defined_in

MAX_PLUGIN_BYTES = 1_000_000
_MODULE_PREFIX = "gdsim_plugin_"


def load_plugin(path: str | os.PathLike[str]) -> list[type[Optimizer]]:
    """Run a file and register its optimizers, replacing those from an earlier load of it.

    If it fails, the earlier ones stay.
    """
    file = Path(path).resolve()
    if not file.is_file():
        raise InputError(f"{path}: there is no such file")
    if file.stat().st_size > MAX_PLUGIN_BYTES:
        raise InputError(f"{file.name} is larger than the limit of {MAX_PLUGIN_BYTES // 10**6} MB")
    # The name depends on the path alone, so that a worker that loads the file can unpickle its classes.
    module = ModuleType(_MODULE_PREFIX + hashlib.sha256(os.fsencode(file)).hexdigest()[:12])
    module.__file__ = str(file)
    working = sys.modules.get(module.__name__, module)
    sys.modules[module.__name__] = module
    try:
        PLUGINS[file] = classes = _run(file, module)
        working = module
    finally:
        sys.modules[module.__name__] = working
    return classes


def plugin_paths() -> list[Path]:
    """The files that are loaded, in the order of their first loading."""
    return list(PLUGINS)


def describe_failure(error: BaseException) -> str:
    """One line on an error, with the place in a plugin that it came from if there is one."""
    if isinstance(error, RuleError):
        return str(error)
    if isinstance(error, SyntaxError) and error.filename:
        return f"{Path(error.filename).name}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    if isinstance(error, ValueError) and "read-only" in text:
        text = "w and the memory cannot be changed in place; write m = m + x, not m += x"
    text = text.partition("\n")[0]
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").startswith(_MODULE_PREFIX):
            return f"{Path(frame.f_code.co_filename).name}, line {line}: {text}"
    return text


def _run(file: Path, module: ModuleType) -> list[type[Optimizer]]:
    try:
        # Compiled from the source each time: a cached .pyc misses edits made within the same second.
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
        classes = defined_in(module)
        _prepare(classes, file)
    except (Exception, SystemExit) as error:
        text = describe_failure(error)
        raise InputError(text if text.startswith(f"{file.name}, line") else f"{file.name}: {text}") from None
    return classes


def _prepare(classes: list[type[Optimizer]], file: Path) -> None:
    if not classes:
        raise InputError('it defines no subclass of Optimizer with a line such as kind = "mine"')
    owners = dict.fromkeys(BUILT_IN, "a built-in optimizer")
    owners |= {cls.kind: path.name for path, others in PLUGINS.items() if path != file for cls in others}
    for cls in classes:
        if fault := _fault(cls, owners):
            raise InputError(f"{cls.__name__} {fault}")
        owners[cls.kind] = cls.__name__
        # A subclass of a built-in rule must not show that rule's title and paper.
        own = {"title": cls.__name__, "family": Optimizer.family, "idea": cls.__doc__ or "", "paper": ""}
        for name, value in own.items():
            if name not in vars(cls):
                setattr(cls, name, value)


def _fault(cls: type[Optimizer], owners: dict[str, str]) -> str:
    if not (isinstance(cls.kind, str) and re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", cls.kind)):
        return "needs a kind of up to 40 lower-case letters, digits, hyphens and underscores"
    if cls.kind in owners:
        return f"has the kind '{cls.kind}', which belongs to {owners[cls.kind]}; choose another"
    if cls.rule is Optimizer.rule:
        return "has no method rule(self, w, grad, last, t)"
    if not (isinstance(cls.memory, dict) and all(isinstance(x, int | float) for x in cls.memory.values())):
        return 'needs a number for each term in its memory, as in memory = {"m": 0.0}'
    for name, field in cls.model_fields.items():
        if name != "earlier" and not isinstance(field.default, int | float | str):
            return f"needs a default for '{name}' that is a number, a text, True or False"
    # pydantic does not validate defaults, so a faulty one would show only when a saved file is opened.
    cls.parse(dict(cls()))
    return ""
