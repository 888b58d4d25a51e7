"""An experiment as a short Python script that reproduces it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.optimizers import Optimizer
from gdsim.optimizers.registry import PLUGINS
from gdsim.settings import Settings

_WIDTH = 100
# Written even at their defaults, so that the script says what it runs.
_ALWAYS = {"kind", "name", "dataset", "lr"}
_REPORT = """\
result = gdsim.run(experiment)
for run in result.runs:
    print(run.label, run.status, run.loss)
"""


def as_script(experiment: Experiment) -> str:
    """Only what differs from the defaults is written, and all text goes through `repr`."""
    used = {type(optimizer) for optimizer in experiment.optimizers}
    plugins = [f"gdsim.load_plugin({str(path)!r})\n" for path, rules in PLUGINS.items() if used & {*rules}]
    fields = {name: getattr(experiment, name) for name in ("title", "steps", "epochs", "seed")}
    arguments = [f"{name}={value!r}" for name, value in fields.items() if value]
    problem = [f"{name!r}: {value!r}" for name, value in _essentials(experiment.problem).items()]
    arguments.append(_bracketed("problem={", problem, "}", depth=1))
    arguments.append(_bracketed("optimizers=[", map(_optimizer, experiment.optimizers), "]", depth=1))
    definition = _bracketed("experiment = gdsim.Experiment(", arguments, ")", depth=0)
    return f"import gdsim\n\n{''.join(plugins)}{definition}\n{_REPORT}"


def _essentials(problem: Settings) -> dict[str, Any]:
    """The fewest settings that give this problem. Defaults depend on one another, so each is tried."""
    kept = dict(problem)
    for name, value in problem:
        without = {key: kept[key] for key in kept if key != name}
        with suppress(InputError):
            if not (name in _ALWAYS and value) and problem.parse(without) == problem:
                kept = without
    return kept


def _optimizer(optimizer: Optimizer) -> str:
    rule, settings = type(optimizer), _changed(optimizer)
    if any(rule in rules for rules in PLUGINS.values()):
        return repr({"kind": rule.kind} | settings)
    arguments = (f"{name}={value!r}" for name, value in settings.items())
    return _bracketed(f"gdsim.{rule.__name__}(", arguments, ")", depth=2)


def _changed(optimizer: Optimizer) -> dict[str, Any]:
    fields = type(optimizer).model_fields
    changed = {name: value for name, value in optimizer if name in _ALWAYS or value != fields[name].default}
    changed.pop("style", None)
    if earlier := changed.pop("earlier", ()):
        changed["earlier"] = [_changed(stage) for stage in earlier]
    return changed


def _bracketed(opening: str, items: Iterable[str], closing: str, depth: int) -> str:
    """On one line if that fits, or else with a line for each item."""
    items, indent = list(items), "    " * depth
    line = opening + ", ".join(items) + closing
    if depth and len(indent + line) < _WIDTH and "\n" not in line:
        return line
    return opening + "".join(f"\n{indent}    {item}," for item in items) + f"\n{indent}{closing}"
