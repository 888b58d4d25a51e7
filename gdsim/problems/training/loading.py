"""From settings to prepared data, remembering the latest so that a change of model costs nothing."""

from dataclasses import replace

from gdsim.errors import Progress
from gdsim.problems.training import datasets
from gdsim.problems.training.prepare import Data
from gdsim.problems.training.recent import Recent
from gdsim.problems.training.samples import Samples, find, stage
from gdsim.problems.training.settings import PREPARATION, TrainingSettings

_prepared = Recent[Data](3)


def load(settings: TrainingSettings, progress: Progress) -> Data:
    def prepare() -> Data:
        samples = _built_in(settings)
        return Data(samples, settings, stage(progress, 0.8, 1))

    progress(0)
    key = tuple(getattr(settings, name) for name in PREPARATION)
    data = _prepared.get(key, prepare)
    progress(1)
    return data


def _built_in(settings: TrainingSettings) -> Samples:
    if settings.dataset == "drawn":
        samples = datasets.drawn(settings.points)
    else:
        samples = datasets.built_in(settings.dataset, settings.size, settings.noise, settings.data_seed)
    names = [feature.name for feature in samples.features]
    chosen = dict.fromkeys(find(column, names, "columns") for column in settings.columns)
    return replace(samples, features=[samples.features[place] for place in chosen]) if chosen else samples
