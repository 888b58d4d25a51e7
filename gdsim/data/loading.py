"""From settings to prepared data, remembering the latest so that a change of model costs nothing."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from pathlib import Path
from threading import Lock

from cachetools import LRUCache, cached

from gdsim.data import datasets
from gdsim.data.prepare import Data
from gdsim.data.samples import Samples, find, stage
from gdsim.data.settings import READING, SOURCES, DataSettings
from gdsim.data.tables.reader import Table, read_table
from gdsim.data.tables.roles import samples_of, task_of
from gdsim.errors import InputError, Progress


def load(settings: DataSettings, progress: Progress, previous: Data | None = None) -> Data:
    """With `previous`, a file that is read in the same way is not read again."""

    def unchanged(names: Iterable[str]) -> bool:
        return all(previous and getattr(settings, n) == getattr(previous.settings, n) for n in names)

    progress(0)
    if previous and unchanged((*DataSettings.model_fields, "likely_task")):
        return previous
    try:
        table = previous.table if previous and unchanged((*SOURCES, *READING)) else None
        if not (table or settings.dataset):
            table = read_table(settings, stage(progress, 0, 0.75))
        if table and table.error:
            raise InputError(table.error)
        data = _prepare(table, settings, progress)
    except InputError as error:
        name = Path(settings.file).name
        raise error if name in str(error) else error.within(name) from None
    progress(1)
    return data


def _key(table: Table | None, settings: DataSettings, progress: Progress) -> Hashable:
    source = table and (table.key, task_of(table, settings))
    return source, *(getattr(settings, name) for name in DataSettings.model_fields)


@cached(LRUCache(3), _key, Lock())
def _prepare(table: Table | None, settings: DataSettings, progress: Progress) -> Data:
    samples = samples_of(table, settings, stage(progress, 0.75, 0.8)) if table else _built_in(settings)
    return Data(samples, settings, stage(progress, 0.8, 1), table)


def _built_in(settings: DataSettings) -> Samples:
    if settings.dataset == "drawn":
        samples = datasets.drawn(settings.points)
    else:
        samples = datasets.built_in(settings.dataset, settings.size, settings.noise, settings.data_seed)
    names = [feature.name for feature in samples.features]
    chosen = dict.fromkeys(find(column, names, "columns") for column in settings.columns)
    return replace(samples, features=[samples.features[place] for place in chosen]) if chosen else samples
