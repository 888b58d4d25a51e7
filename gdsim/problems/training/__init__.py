"""Training problems: a model, its data, and the minibatches that every optimizer in a race shares."""

from gdsim.problems.training.preview import Preview, preview
from gdsim.problems.training.settings import TrainingSettings
from gdsim.problems.training.training import Training

__all__ = ["Preview", "Training", "TrainingSettings", "preview"]
