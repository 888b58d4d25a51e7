"""Training problems: a model, its data, and the minibatches that every optimizer in a race shares."""

from gdsim.data.datasets import DATASETS
from gdsim.data.prepare import Data
from gdsim.data.tables.roles import Role
from gdsim.data.tables.sources import file_fingerprint
from gdsim.problems.training.metrics import Metrics
from gdsim.problems.training.preview import Preview, preview
from gdsim.problems.training.settings import TrainingSettings
from gdsim.problems.training.training import Training

__all__ = [
    "DATASETS",
    "Data",
    "Metrics",
    "Preview",
    "Role",
    "Training",
    "TrainingSettings",
    "file_fingerprint",
    "preview",
]
