"""A surface as the optimizers and the plots see it: values, derivatives and seeded gradient noise."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gdsim.formatting import exact
from gdsim.problems.base import Escape, Obstacle, Problem
from gdsim.problems.search import ROUNDING, Reference, decayed
from gdsim.problems.surface.bounds import Bounds, grid_over
from gdsim.problems.surface.obstacles import find_obstacle, newton_distance
from gdsim.problems.surface.rings import rounding_of, saturation_of, search_rings
from gdsim.settings import Array
from gdsim.tasks.jobs import Job

NOISE_BLOCK = 1024
MAX_COORDINATE = 1e15
# In a fair race, a seed moves the start by up to this share of the box.
START_SPREAD = 0.02


class Surface(Problem):
    """Takes one point, shaped (D,), or many, shaped (D, ...). Gives NaN or infinity, never an error."""

    has_hessian = True
    loss_name, loss_symbol = "height", "f"

    def __init__(self, settings: Any, seed: int) -> None:
        """`settings` are `SurfaceSettings`."""
        super().__init__(settings, seed, np.array(settings.start))
        self.formula, self.entry = settings.parsed, settings.entry
        self.box, self.noise, self.parameters = settings.box, settings.noise, settings.parameters
        self._parameters = tuple(self.parameters[name] for name in self.formula.parameters)
        known = self.entry.minima_for(self.parameters) if self.entry else ()
        # The known minima, a row each.
        self.minima = np.reshape(known, (-1, len(self.start)))
        self.floor = min(map(self.value, self.minima), default=None)
        self.gradient_note = f"g includes noise of {exact(self.noise)}" if self.noise else ""
        self.seed_varies = (
            f"start, by up to {START_SPREAD:.0%} of the box{', and the noise' if self.noise else ''}"
        )

    @property
    def names(self) -> tuple[str, ...]:
        return self.formula.labels

    @cached_property
    def bounds(self) -> Bounds:
        return Bounds.of(self.value, self.box, self.start)

    def diverged(self, w: Array, loss: float) -> Any:
        bounds = self.bounds
        return not bounds.lower < loss <= bounds.upper and bounds.escaped(w, loss)

    def search(self, w: Array, decay: float = 0.0) -> Job[Reference]:
        @np.errstate(all="ignore")
        def heights(points: Array) -> Array:
            return np.nan_to_num(
                decayed(self.value(points), points, decay), nan=np.inf, posinf=np.inf, neginf=-np.inf
            )

        @np.errstate(all="ignore")
        def rounding(points: Array) -> Array:
            errors = decayed(rounding_of(self.formula)(points, self._parameters)[0], points, 8 * decay)
            return ROUNDING * np.nan_to_num(errors, nan=0, posinf=0)

        scale = math.dist(w, self.start) or 1e-6 * (self.box[1] - self.box[0])
        with np.errstate(all="ignore"):
            # A very steep slope means that the ground changes within a very short way, as it does by a pole.
            steep = 1e-4 * abs(self.value(self.start) - self.value(w)) / np.linalg.norm(self.gradient(w))
        smallest = max(float(np.fmin(1e-11 * scale, steep or np.inf)), ROUNDING * np.abs(w).max(), 1e-150)
        found, wall = yield from search_rings(heights, rounding, w, smallest)
        if not found.distance and wall == math.inf:
            # The ground is level as far as the rings go, but they can pass over a narrow hollow.
            grid = grid_over(self.box, 129)
            lowest = grid[:, heights(grid).argmin()]
            if (loss := float(heights(lowest[:, None])[0])) < found.loss - found.rounding:
                return found._replace(loss=loss, distance=math.dist(w, lowest), position=lowest)
        with np.errstate(all="ignore"):
            slopes = np.abs(saturation_of(self.formula)(found.position, self._parameters))
        if wall == math.inf and (slopes.min() < ROUNDING or slopes.max() > 1 / ROUNDING):
            # Only rounding makes this ground level.
            return found._replace(enclosed=False, distance=math.inf)
        if found.distance:
            return found
        # Rounding hides any fall inside the wall, but the derivatives may still show one.
        with np.errstate(all="ignore"):
            remaining = newton_distance(self.gradient(w) + decay * w, self._curvature(w, decay), w)
        return found._replace(distance=min(remaining, wall) if remaining < math.inf else 0.0)

    def obstacle(self, w: Array, after: Array, decay: float, gap: float, lower: Reference) -> Obstacle | None:
        hessian, scale = self._curvature(w, decay), math.dist(w, self.start)
        return find_obstacle(lambda at: self.gradient(at) + decay * at, hessian, w, after, gap, scale, lower)

    def _curvature(self, w: Array, decay: float) -> Array:
        hessian = self.hessian(w) + decay * np.eye(len(w))
        return hessian if np.abs(hessian).max() < 1e150 else np.zeros_like(hessian)

    def variant(self, seed: int) -> Problem:
        sides = np.ptp(np.reshape(self.box, (-1, 2)), axis=1)
        moves = START_SPREAD * sides * np.random.default_rng(seed).uniform(-1, 1, (20, len(sides)))
        # Near the edge of where f is defined, a move may cross it.
        start = next((at for at in self.start + moves if np.isfinite(self.value(at))), self.start)
        return self.settings.replace(start=start.clip(-MAX_COORDINATE, MAX_COORDINATE)).build(seed)

    def usual_length(self) -> dict[str, int]:
        return {"steps": self.entry.steps if self.entry else 100, "epochs": 0}

    def known_rate(self, kind: str) -> float | None:
        return self.entry.rates.get(kind) if self.entry else None

    def for_trials(self, work: float) -> tuple[Problem, float]:
        """Leaving the picture downwards is no better than reaching its lowest point."""
        return self, self._lowest_in_box() if self.floor is None else -math.inf

    def escape(self) -> Escape:
        return Escape(min(self._lowest_in_box(), float(self.value(self.start))), self.bounds.size / 10)

    def _lowest_in_box(self) -> float:
        heights = self.value(grid_over(self.box, 33))
        return float(heights[np.isfinite(heights)].min(initial=math.inf))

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
        return self.noise * _standard_noise(self.seed, block)[row, : len(self.names)]

    def noise_over(self, first: int, last: int) -> Array:
        """The noise of these steps as rows of two numbers, of which a curve uses the first."""
        blocks = range((first - 1) // NOISE_BLOCK, (last - 1) // NOISE_BLOCK + 1)
        rows = np.vstack([_standard_noise(self.seed, block) for block in blocks])
        return self.noise * rows[(first - 1) % NOISE_BLOCK :][: last - first + 1]

    def objective(self, t: int) -> "Surface | NoisySurface":
        return NoisySurface(self, self.noise_at(t)) if self.noise else self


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
