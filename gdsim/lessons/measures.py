"""The numbers that claims and challenges read from a run."""

import math
from collections.abc import Sequence

import numpy as np

from gdsim.errors import InputError
from gdsim.formatting import coordinates, listed, number
from gdsim.problems.base import PROBLEMS, ProblemSettings
from gdsim.settings import Array
from gdsim.simulation import Standing
from gdsim.simulation.curvature import Curvature

MEASURES = ("loss", "position", "distance", "curvatures", "accuracy", "test_loss", "test_accuracy")


def measure(name: str, standing: Standing, to: Sequence[float] = ()) -> Array:
    """One of `MEASURES`, as a vector. A distance is to the point `to`, or to the nearest known minimum."""
    surface = standing.entrant.run.problem.offering("formula")
    if name == "position":
        return standing.w
    if name == "curvatures":
        return Curvature.at(surface, standing.w).values
    if name == "distance":
        targets = [to] if to else surface.minima
        return np.array([min((math.dist(standing.w, target) for target in targets), default=math.nan)])
    return np.array([standing.loss if name == "loss" else getattr(standing.metrics, name)])


def check_measurable(name: str, problem: ProblemSettings, to: Sequence[float] = ()) -> None:
    if to and name != "distance":
        raise InputError("to: applies only to a distance")
    if name in problem.measures:
        problem.check_measure(name, to)
    elif others := [kind.noun for kind in PROBLEMS.values() if name in kind.measures]:
        raise InputError(f"{name}: applies only to {listed(others, 'or')}")


def written(values: Sequence[float] | Array) -> str:
    return number(values[0], 6, plain=True) if len(values) == 1 else coordinates(values, 6, plain=True)
