"""What every kind of problem answers, and the registry of the kinds.

A kind is a subclass of `ProblemSettings`, marked `@register_problem`, whose `build` gives a subclass of
`Problem`. The defaults here suit a loss that is cheap to evaluate, in any dimension.
"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np

from gdsim.errors import InputError, Progress, no_progress, unknown
from gdsim.files import fingerprint
from gdsim.problems.search import Reference, minimise
from gdsim.settings import Array, Settings, lower_keys
from gdsim.tasks.jobs import Job, finish
from gdsim.tasks.threads import in_thread

Offer = Literal["formula", "data", "classes"]
"""What some views and studies need: all the members of `Surface`; those of `Training`; data with classes."""


class Metrics(NamedTuple):
    """For regression the accuracies hold R². A figure that does not apply is NaN."""

    loss: float
    accuracy: float = math.nan
    test_loss: float = math.nan
    test_accuracy: float = math.nan


class Obstacle(NamedTuple):
    cause: str
    sentence: str


class Escape(NamedTuple):
    """A run has escaped once its loss is below `level`. A rate that takes a longer step is not chosen."""

    level: float
    longest_step: float


class ProblemSettings(Settings):
    """The `[problem]` table of an experiment. A subclass gives `kind` its name as the default."""

    # What the window's tab says, and what messages call it.
    title: ClassVar[str] = ""
    noun: ClassVar[str] = "this kind of problem"
    offers: ClassVar[frozenset[Offer]] = frozenset()
    # Whether to record the loss at every step. If not, it is measured at the checkpoints.
    cheap_loss: ClassVar[bool] = True
    # Keys that select this kind in a table that has no `kind`.
    implied_by: ClassVar[tuple[str, ...]] = ()
    # Keys that say which surface or data set it is; the others only adjust it.
    identity: ClassVar[tuple[str, ...]] = ()
    # What a lesson can read from a run, besides its loss and position.
    measures: ClassVar[tuple[str, ...]] = ()

    kind: str

    def build(
        self, seed: int = 0, progress: Progress = no_progress, previous: "Problem | None" = None
    ) -> "Problem":
        """Data that `previous` has loaded is used again, even if its file has changed since."""
        raise NotImplementedError

    @classmethod
    def example(cls) -> Self:
        """What the window shows when this kind is first chosen."""
        return cls.parse({})

    @classmethod
    def upgraded(cls, table: Mapping[str, Any]) -> Mapping[str, Any]:
        """The table, changed where needed so that one saved by an earlier version means what it did."""
        return table

    @property
    def subject(self) -> tuple[Any, ...]:
        return self.kind, *(getattr(self, name) for name in self.identity)

    @property
    def plane(self) -> object:
        """A zoom is kept for as long as this stays the same."""
        return self.subject

    @property
    def data_file(self) -> str:
        return ""

    def with_data_file(self, file: str) -> Self:
        return self

    @property
    def saved_fingerprint(self) -> str:
        return ""

    def file_warning(self, loaded: "Problem | None" = None) -> str:
        """A sentence to show on opening. Here, if the data that was `loaded`, or its file, has changed."""
        saved = self.saved_fingerprint
        if saved and (loaded.fingerprint if loaded else fingerprint(self.data_file)) not in ("", saved):
            return f"{Path(self.data_file).name} has changed since this experiment was saved."
        return ""

    def to_saved(self, folder: Path, loaded: "Problem | None") -> dict[str, Any]:
        """The table for a file in `folder`. `loaded` is the problem that results were shown for, if any."""
        return self.model_dump()

    def check_measure(self, name: str, point: Sequence[float]) -> None:
        """Refuse one of `measures` that these settings cannot give. A distance is measured to `point`."""


class Problem:
    """A loss to minimise. It never changes, so runs and threads can share it, and it can be pickled."""

    # The lowest loss, where that is known.
    floor: float | None = None
    # No loss is below this.
    least_possible = -math.inf
    # The loss of the best prediction that ignores the inputs; 0 if there is no such thing.
    guessing_loss = 0.0
    # A step's objective is this many times the loss.
    objective_scale = 1
    has_hessian = False
    noisy = False
    loss_name, loss_symbol = "loss", "loss"
    metric_names: tuple[str, ...] = ("loss",)
    steps_per_epoch = 1
    # Roughly the arithmetic operations in a step, and in one of `rough_losses`; 0 for very few.
    step_cost = rough_cost = 0
    # About how much memory a copy in another process takes.
    nbytes = 0
    # Whether `estimate` gives the same figures as `measure`.
    estimate_is_exact = True
    # Shown beside the rule if a step does not see the true gradient, and under the loss landscape.
    gradient_note, rough_note = "", "The loss"
    # What `variant` changes.
    seed_varies = "problem's random choices"
    # A run has diverged once its weights are longer than this.
    largest_norm = 1e15
    # The digest of the data file as it was loaded.
    fingerprint = ""

    def __init__(self, settings: ProblemSettings, seed: int, start: Array) -> None:
        self.settings, self.seed, self.start = settings, seed, start
        self.offers = settings.offers
        self.shapes: Sequence[Sequence[int]] = ((len(start),),)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.settings.build, (self.seed,)

    @property
    def names(self) -> Sequence[str]:
        return [f"w{number}" for number in range(1, len(self.start) + 1)]

    def offering(self, offer: Offer) -> Any:
        """This problem if it offers that, and otherwise None."""
        return self if offer in self.offers else None

    # Stepping

    def value(self, w: Array) -> Any:
        raise NotImplementedError

    def objective(self, t: int) -> Any:
        """What step `t` (from 1) minimises; see `Stepper.step`. By default the problem's own `gradient`."""
        return self

    def diverged(self, w: Array, loss: float) -> Any:
        """The one test of divergence. `loss` is 0 where it is not recorded."""
        return not (w.dot(w) < self.largest_norm**2 and math.isfinite(loss))

    # Measuring

    def measure_in_slices(self, w: Array) -> Job[Metrics]:
        yield
        return self.estimate(w)

    def measure(self, w: Array) -> Metrics:
        return finish(self.measure_in_slices(w))

    def estimate(self, w: Array) -> Metrics:
        """`measure`, or as close to it as a millisecond allows."""
        return Metrics(float(self.value(w)))

    def rough_losses(self, points: Array) -> Array:
        """The loss at each column of `points`, accurate enough to draw."""
        return np.array([self.value(w) for w in points.T], float)

    def whole(self) -> Any:
        """The objective with no noise and over all the data."""
        return self

    def hessian_vector(self, w: Array, v: Array) -> Array:
        """The Hessian times `v`. By default it is estimated from two gradients."""
        step = (
            1e-5
            * float(np.linalg.norm(w) + np.linalg.norm(self.start) or 1)
            / (float(np.linalg.norm(v)) or 1.0)
        )
        return (self.whole().gradient(w + step * v) - self.whole().gradient(w - step * v)) / (2 * step)

    def search(self, w: Array, decay: float = 0.0) -> Job[Reference]:
        """The lowest loss, with this weight decay added, that a strong search finds from `w` and near it."""
        scale = float(np.linalg.norm(w - self.start) or np.linalg.norm(w) or 1)
        # From exactly on a saddle, no gradient leads away.
        nearby = w + 1e-3 * scale * np.random.default_rng(0).standard_normal(len(w)) / math.sqrt(len(w))

        def work(progress: Progress) -> Reference:
            own, other = (
                minimise(self.whole(), at, decay, 300, progress, lambda z, _: scale * z) for at in (w, nearby)
            )
            is_lower = other.loss < own.loss - own.rounding - 1e-9 * abs(self.value(self.start) - own.loss)
            return other._replace(distance=math.dist(other.position, w)) if is_lower else own

        return (yield from in_thread(work))

    def obstacle(self, w: Array, after: Array, decay: float, gap: float, lower: Reference) -> Obstacle | None:
        """What holds up a run that goes from `w` to `after`, `gap` above the reference `lower`."""
        return None

    def why_no_minimum(self, w: Array) -> str:
        """A sentence if `w` proves that the loss, without weight decay, has no minimum."""
        return ""

    def describe(self) -> dict[str, Any]:
        """What `gdsim run --json` says of the problem."""
        return {}

    def describe_end(self, w: Array, metrics: Metrics | None) -> dict[str, Any]:
        """What it says of a run that ended at `w`."""
        return {"position": w}

    # Tuning

    def variant(self, seed: int) -> "Problem":
        """The same problem with fresh random choices, for a fair race."""
        return self.settings.build(seed, previous=self)

    def usual_length(self) -> dict[str, int]:
        """The `steps` and `epochs` of a race that is moved to this problem."""
        return {"steps": 100, "epochs": 0}

    def known_rate(self, kind: str) -> float | None:
        """A learning rate that is known to suit this kind of optimizer."""
        return None

    def for_trials(self, work: float) -> "tuple[Problem, float]":
        """A like problem whose steps cost at most about `work`, and a loss that it is no gain to beat."""
        return self, -math.inf

    def escape(self) -> Escape:
        """The goal of a race if the loss has no minimum."""
        first = float(self.value(self.start))
        return Escape(first - 10 * max(abs(first), 1), max(float(np.linalg.norm(self.start)), 1) / 4)


PROBLEMS: dict[str, type[ProblemSettings]] = {}
S = TypeVar("S", bound=ProblemSettings)


def register_problem(settings: type[S]) -> type[S]:
    PROBLEMS[settings.model_fields["kind"].default] = settings
    return settings


def parse_problem(given: Any) -> ProblemSettings:
    if isinstance(given, ProblemSettings):
        return given
    if not isinstance(given, Mapping):
        raise InputError("should be a table that starts with [problem]")
    lowered = lower_keys(given)
    implied = (kind for kind, settings in PROBLEMS.items() if lowered.keys() & settings.implied_by)
    kind = str(lowered.get("kind", next(implied, "surface"))).lower()
    if kind not in PROBLEMS:
        raise InputError(unknown("kind", kind, PROBLEMS))
    return PROBLEMS[kind].model_validate(PROBLEMS[kind].upgraded(given))
