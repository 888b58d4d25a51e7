"""A kind of problem that gdsim does not have, added from outside: a bowl in any number of dimensions."""

from typing import Literal

import numpy as np

from gdsim import setting
from gdsim.errors import no_progress
from gdsim.problems.base import Problem, ProblemSettings


class Toy(Problem):
    floor = 0.0

    def __init__(self, settings, seed):
        super().__init__(settings, seed, np.ones(settings.size) + seed / 100)
        self.curvatures = np.arange(1.0, settings.size + 1)

    def value(self, w):
        return self.curvatures @ w**2 / 2

    def gradient(self, w):
        return self.curvatures * w


class ToySettings(ProblemSettings):
    title = "Toy"

    kind: Literal["toy"] = "toy"
    size: int = setting(5, "Dimensions", "How many coordinates it has.", span=(1, 20), ge=1)

    def build(self, seed=0, progress=no_progress, previous=None):
        return Toy(self, seed)


def descended(size, lr, steps):
    """Where plain descent ends, in closed form."""
    return (1 - lr * np.arange(1, size + 1)) ** steps
