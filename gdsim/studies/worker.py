"""A background process that knows the user's plug-ins."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from gdsim.errors import InputError
from gdsim.optimizers import describe_failure, kinds, load_plugin, plugin_paths
from gdsim.optimizers.registry import PLUGINS
from gdsim.tasks.jobs import Job
from gdsim.tasks.process import Process


class Worker(Process):
    """Runs one study at a time. `setup` is called in its process first."""

    def __init__(self, *setup: Callable[[], object], low_priority: bool = True) -> None:
        super().__init__(describe_failure, low_priority)
        self._own_setup = setup
        self._rules: object = None

    def submit(self, function: Callable[..., Job[Any]], /, *arguments: Any, **keywords: Any) -> None:
        if (rules := kinds()) != self._rules:
            self._rules, self.setup = rules, [partial(_load_plugins, plugin_paths()), *self._own_setup]
        super().submit(function, *arguments, **keywords)


def _load_plugins(paths: list[Path]) -> None:
    PLUGINS.clear()
    for path in paths:
        # A file that has broken since it was loaded must not stop the jobs that do not use it.
        with suppress(InputError):
            load_plugin(path)
