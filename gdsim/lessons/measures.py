"""The numbers that claims and challenges read from a run."""

import math
from collections.abc import Sequence

import numpy as np

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.problems.surface import Surface, SurfaceSettings
from gdsim.settings import Array
from gdsim.simulation import Standing
from gdsim.simulation.curvature import Curvature

OF_SURFACES = ("distance", "curvatures")
OF_TRAINING = ("accuracy", "test_loss", "test_accuracy")
MEASURES = ("loss", "position", *OF_SURFACES, *OF_TRAINING)


def measure(name: str, standing: Standing, point: Sequence[float] = ()) -> Array:
    """One of `MEASURES`, as a vector. A distance is to `point`, or else to the nearest known minimum."""
    problem = standing.entrant.run.problem
    if name == "position":
        return standing.w
    if name in OF_SURFACES:
        assert isinstance(problem, Surface)
        if name == "curvatures":
            return Curvature.at(problem, standing.w).values
        targets = [point] if point else problem.minima
        return np.array([min((math.dist(standing.w, target) for target in targets), default=math.nan)])
    return np.array([standing.loss if name == "loss" else getattr(standing.metrics, name)])


def check_measurable(name: str, experiment: Experiment, point: Sequence[float] = ()) -> None:
    problem = experiment.problem
    if point and name != "distance":
        raise InputError("to: applies only to a distance")
    if not isinstance(problem, SurfaceSettings):
        if name in OF_SURFACES:
            raise InputError(f"{name}: applies only to a surface")
        if name.startswith("test_") and name in OF_TRAINING and not problem.test_fraction:
            raise InputError(f"{name}: needs a test_fraction above 0")
    elif name in OF_TRAINING:
        raise InputError(f"{name}: applies only to a training problem")
    elif point and len(point) != len(problem.start):
        raise InputError(f"to: should be a list of {len(problem.start)}, like the start")
    elif name == "distance" and not point and not len(problem.build(experiment.seed).minima):
        raise InputError("distance: this surface has no known minimum; give a point, as in to = [0, 0]")


def written(values: Sequence[float] | Array) -> str:
    numbers = ", ".join(f"{value:.6g}" for value in values[:8])
    return numbers if len(values) == 1 else f"({numbers}{', ...' * (len(values) > 8)})"
