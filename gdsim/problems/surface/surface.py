"""A surface as the optimizers and the plots see it: values, derivatives and seeded gradient noise."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gdsim.problems.surface.formula import parse_formula
from gdsim.settings import Array

if TYPE_CHECKING:
    from gdsim.problems.surface.settings import SurfaceSettings

NOISE_BLOCK = 1024


class Surface:
    """Takes one point, shaped (D,), or many, shaped (D, ...). Gives NaN or infinity, never an error."""

    has_hessian = True
    noisy = False
    """Its own gradient is exact; `objective` adds the noise."""

    def __init__(self, settings: "SurfaceSettings", seed: int) -> None:
        self.settings = settings
        self.seed = seed
        self.formula = parse_formula(settings.text)
        self.start = np.array(settings.start)
        self.box = settings.box
        self.names = self.formula.names
        self.shapes = ((len(self.names),),)
        self._parameters = tuple(settings.parameters[name] for name in self.formula.parameters)

    @cached_property
    def minima(self) -> Array:
        """The known minima, shaped (k, D)."""
        entry = self.settings.entry
        return np.reshape(entry.minima_for(self.settings.parameters) if entry else (), (-1, len(self.names)))

    @cached_property
    def floor(self) -> float | None:
        """The value at the global minimum, where that is known."""
        return min(map(self.value, self.minima), default=None)

    def value(self, w: ArrayLike) -> Any:
        return self.formula.value_at(np.asarray(w, float), self._parameters)[0]

    def gradient(self, w: ArrayLike) -> Array:
        return np.asarray(self.formula.gradient_at(np.asarray(w, float), self._parameters))

    def hessian(self, w: ArrayLike) -> Array:
        w = np.asarray(w, float)
        return np.asarray(self.formula.hessian_at(w, self._parameters)).reshape(len(w), *w.shape)

    def hessian_vector(self, w: ArrayLike, v: ArrayLike) -> Array:
        with np.errstate(all="ignore"):
            return np.einsum("ij...,j...->i...", self.hessian(w), np.asarray(v))

    def noise_at(self, t: int) -> Array:
        """What is added to the gradient at step `t`, from 1: the same for every optimizer in a race."""
        block, row = divmod(t - 1, NOISE_BLOCK)
        return self.settings.noise * _standard_noise(self.seed, block)[row, : len(self.names)]

    def noise_over(self, first: int, last: int) -> Array:
        """The noise of these steps as rows of two numbers, of which a curve uses the first."""
        blocks = range((first - 1) // NOISE_BLOCK, (last - 1) // NOISE_BLOCK + 1)
        rows = np.vstack([_standard_noise(self.seed, block) for block in blocks])
        return self.settings.noise * rows[(first - 1) % NOISE_BLOCK :][: last - first + 1]

    def objective(self, t: int) -> "Surface | NoisySurface":
        """What step `t`, from 1, sees."""
        return NoisySurface(self, self.noise_at(t)) if self.settings.noise else self


class NoisySurface:
    """A surface at one step, with that step's error in its gradient."""

    has_hessian = True
    noisy = True

    def __init__(self, surface: Surface, noise: Array) -> None:
        self._surface = surface
        self._noise = noise
        self.shapes = surface.shapes
        self.value = surface.value
        self.hessian = surface.hessian
        self.hessian_vector = surface.hessian_vector

    def gradient(self, w: ArrayLike) -> Array:
        return (self._surface.gradient(w).T + self._noise).T


@lru_cache(maxsize=64)
def _standard_noise(seed: int, block: int) -> Array:
    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(block,)))
    return generator.standard_normal((NOISE_BLOCK, 2))
