"""From settings to prepared data, remembering the latest so that a change of model costs nothing."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock

from cachetools import LRUCache, cached

from gdsim.data import datasets
from gdsim.data.prepare import Data
from gdsim.data.samples import Samples, find, stage
from gdsim.data.settings import DataSettings
from gdsim.data.tables.reader import read_table
from gdsim.data.tables.roles import samples_of, task_of
from gdsim.errors import InputError, Progress


def load(settings: DataSettings, progress: Progress) -> Data:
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


def _from_table(settings: DataSettings, progress: Progress) -> Data:
    table = read_table(settings, stage(progress, 0, 0.75))
    if table.error:
        raise InputError(table.error)
    choose = partial(samples_of, table, settings, stage(progress, 0.75, 0.8))
    return _prepare((table.key, task_of(table, settings)), choose, settings, progress)


def _key(source: Hashable, samples: object, settings: DataSettings, progress: Progress) -> Hashable:
    return source, *(getattr(settings, name) for name in DataSettings.model_fields)


@cached(LRUCache(3), _key, Lock())
def _prepare(
    source: Hashable, samples: Callable[[], Samples], settings: DataSettings, progress: Progress
) -> Data:
    return Data(samples(), settings, stage(progress, 0.8, 1))


def _built_in(settings: DataSettings) -> Samples:
    if settings.dataset == "drawn":
        samples = datasets.drawn(settings.points)
    else:
        samples = datasets.built_in(settings.dataset, settings.size, settings.noise, settings.data_seed)
    names = [feature.name for feature in samples.features]
    chosen = dict.fromkeys(find(column, names, "columns") for column in settings.columns)
    return replace(samples, features=[samples.features[place] for place in chosen]) if chosen else samples
