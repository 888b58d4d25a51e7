"""From settings to prepared data, remembering the latest so that a change of model costs nothing."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path

from gdsim.errors import InputError, Progress
from gdsim.problems.training import datasets
from gdsim.problems.training.prepare import Data
from gdsim.problems.training.recent import Recent
from gdsim.problems.training.samples import Samples, find, stage
from gdsim.problems.training.settings import PREPARATION, TrainingSettings
from gdsim.problems.training.tables.reader import read_table
from gdsim.problems.training.tables.roles import samples_of, task_of

_prepared = Recent[Data](3)


def load(settings: TrainingSettings, progress: Progress) -> Data:
    progress(0)
    if settings.dataset:
        data = _prepare(None, partial(_built_in, settings), settings, progress)
    else:
        try:
            data = _from_table(settings, progress)
        except InputError as error:
            name = Path(settings.file).name
            raise InputError(f"{name}: {error}" if name not in str(error) else str(error)) from None
    progress(1)
    return data


def _from_table(settings: TrainingSettings, progress: Progress) -> Data:
    table = read_table(settings, stage(progress, 0, 0.75))
    if table.error:
        raise InputError(table.error)
    choose = partial(samples_of, table, settings, stage(progress, 0.75, 0.8))
    return _prepare((table.key, task_of(table, settings)), choose, settings, progress)


def _prepare(
    source: Hashable, samples: Callable[[], Samples], settings: TrainingSettings, progress: Progress
) -> Data:
    key = (source, *(getattr(settings, name) for name in PREPARATION))
    return _prepared.get(key, lambda: Data(samples(), settings, stage(progress, 0.8, 1)))


def _built_in(settings: TrainingSettings) -> Samples:
    if settings.dataset == "drawn":
        samples = datasets.drawn(settings.points)
    else:
        samples = datasets.built_in(settings.dataset, settings.size, settings.noise, settings.data_seed)
    names = [feature.name for feature in samples.features]
    chosen = dict.fromkeys(find(column, names, "columns") for column in settings.columns)
    return replace(samples, features=[samples.features[place] for place in chosen]) if chosen else samples
