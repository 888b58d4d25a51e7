"""What was measured of one finished run."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from gdsim.errors import no_progress
from gdsim.formatting import number
from gdsim.problems.search import Reference, decayed, minimise
from gdsim.problems.training.separation import is_partly_separable
from gdsim.settings import Array
from gdsim.simulation.evidence import decay_of
from gdsim.simulation.statuses import Verdict
from gdsim.studies.diagnosis.sharpness import sharpness
from gdsim.studies.diagnosis.suspects import Target
from gdsim.studies.diagnosis.trials import Outcome
from gdsim.tasks.jobs import Job, finish

# A run is near enough to the lowest loss within these shares: in training, of the loss of guessing;
# elsewhere, of the whole descent, and also of the whole way.
_NEAR_IN_TRAINING, _NEAR, _NEAR_IN_DISTANCE = 0.015, 1e-3, 0.02
# And within this share of the way in the direction that is left to go.
_NEAR_AHEAD = 0.1
# A network gets more room, because a strong search ends by learning the noise in the rows.
_NEAR_FOR_NETWORKS = 0.04
# Curvature is not measured if one pass over the data takes more operations than this.
_MOST_PASS_WORK = 1e9
_NOISE_SAMPLES = 8
_POLISH_EVALUATIONS = 400


class Evidence:
    def __init__(self, end: Outcome, verdict: Verdict) -> None:
        self.end, self.verdict, self.run = end, verdict, end.run
        self.problem, self.training = end.run.problem, end.training
        self.step = end.run.done
        self.optimizer = end.run.optimizer.at_step(max(1, self.step))
        self.decay = decay_of(end.run, self.step)
        self.whole: Any = self.problem.whole()
        self.noisy = bool(getattr(self.problem.objective(1), "noisy", False))
        start = self.problem.start
        self.first_loss = float(self.problem.value(start))
        self.first = float(decayed(self.first_loss, start, self.decay))
        self.last = self.height(end)
        self.blew_up = end.failed or verdict.status in ("diverged", "diverging")
        self.guessing = self.training.guessing_loss if self.training else math.nan
        # The lowest height that is known to be within reach, and how far away it is.
        self.lowest, self.distance = min(self.first, self.last), 0.0
        self.has_bottom, self.bottom = True, end.w

    def height(self, outcome: Outcome) -> float:
        """What the run really minimises: the loss, and the weight decay that is added to its gradient."""
        # Whatever else it gains, a fix must lower the loss that is on show, unless that is a lucky one.
        shown = self.end.loss + (self.end.luck if self.verdict.status == "oscillating" else 0.0)
        if outcome.failed or (outcome is not self.end and outcome.loss >= shown):
            return math.inf
        return float(decayed(outcome.loss + outcome.luck, outcome.w, self.decay))

    @property
    def went_up(self) -> bool:
        """Whether it ended above its start, by more than noise would explain."""
        return self.blew_up or self.last - self.first > (
            0.02 * (self.first - self.lowest) if self.noisy else 0
        )

    def search(self) -> Job[None]:
        """Find how low the run could have gone."""
        if self.training and self.last <= self._tolerance:
            # No training loss is below 0, so a search could gain too little to matter.
            return
        if not math.isfinite(self.first):
            return
        found = yield from self.run.search(self.problem.start if self.went_up else self.end.w, self.decay)
        if found.loss < self.lowest:
            self.lowest, self.distance = found.loss, found.distance
            self.has_bottom, self.bottom = found.enclosed, found.position
            if found.enclosed and found.distance and not self.training and self.fell_short:
                found = yield from self._polished(found)
                self.lowest, self.distance, self.bottom = found.loss, found.distance, found.position

    def _polished(self, found: Reference) -> Job[Reference]:
        """The search may stop early in a long, bent valley, and after a long fall it is not precise."""
        scale = 1e-3 * found.distance
        lower = minimise(
            self.whole, found.position, self.decay, _POLISH_EVALUATIONS, no_progress, lambda z, _: scale * z
        )
        if not lower.loss < found.loss - found.rounding:
            return found
        if lower.distance > 0.1 * found.distance:
            lower = yield from self.problem.search(lower.position, self.decay)
        distance = math.dist(lower.position, self.problem.start if self.went_up else self.end.w)
        return lower._replace(distance=distance) if lower.enclosed else found

    @cached_property
    def no_minimum(self) -> str:
        """The evidence that the run is heading for no minimum, if there is any."""
        cause, end = self.verdict.cause, self.end
        if self.training:
            # A network that fits every row has no minimum either, but that is how networks are meant to work.
            exempt = self.hidden_units or self.optimizer.weight_decay or end.failed
            proof = "" if exempt else self.problem.why_no_minimum(end.w)
            if (
                not (exempt or proof)
                and self.lowest > 0.99 * self.last
                and is_partly_separable(self.training)
            ):
                proof = (
                    "The classes are partly separable: growing the weights in one direction lowers the loss "
                    "of some training rows and raises that of none, so there is no minimum."
                )
            length = number(float(np.linalg.norm(end.w)), 3)
            return proof and f"{proof} The loss is {number(end.loss, 3)}, with weights of length {length}."
        if cause == "no-minimum":
            return self.verdict.reason
        if self.has_bottom or self.went_up or cause not in ("", "slow", "noise"):
            return ""
        found = f"reaches {number(self.lowest, 3)}, {number(self.distance, 3)} away"
        if self.distance == math.inf:
            found = f"levels off towards {number(self.lowest, 3)}"
        return f"{self.verdict.reason} A search from there {found}, and finds no bottom."

    @property
    def _tolerance(self) -> float:
        if not self.training:
            return _NEAR * (self.first - self.lowest)
        calm = self.verdict.status == "descending" or self.verdict.cause == "noise"
        return self._near if calm else self._near / 5

    @property
    def _near(self) -> float:
        return (_NEAR_FOR_NETWORKS if self.hidden_units else _NEAR_IN_TRAINING) * self.guessing

    @property
    def fell_short(self) -> bool:
        """Whether the optimizer failed at its own job, whatever the model is worth."""
        status, cause = self.verdict.status, self.verdict.cause
        if self.blew_up or cause in ("dead-units", "symmetric-weights"):
            return True
        if status == "converged":
            return False
        if self.training:
            stuck = cause in ("plateau", "saddle") and self.last > 10 * self._tolerance
            return stuck or self.last - self.lowest > self._tolerance
        if status != "descending" and cause != "noise":
            return True
        way = math.dist(self.problem.start, self.end.w) + self.distance
        is_far = self.distance > min(_NEAR_IN_DISTANCE * way, _NEAR_AHEAD * self._way_ahead)
        return is_far or self.last - self.lowest > self._tolerance

    @property
    def _way_ahead(self) -> float:
        """The whole way in the direction that is left to go. A long way in another one says nothing."""
        ahead = self.bottom - self.end.w
        if self.noisy or not (ahead.any() and self.run.has_path):
            return math.inf
        along = (self.run.path[: self.step + 1] - self.end.w) @ ahead / np.linalg.norm(ahead)
        return float(np.abs(along).max()) + self.distance

    @cached_property
    def target(self) -> Target:
        """A cure comes near the lowest height. Help is at least a third of the way there."""
        if not self.training:
            reached, lowest = min(self.last, self.first), self.lowest
            floor = None if self.decay else self.problem.floor
            if floor is not None and self.last - lowest <= _NEAR * (self.last - floor):
                lowest = min(lowest, floor)
            left = min(_NEAR * (self.first - lowest), 0.01 * (reached - lowest))
        else:
            reached = min(self.last, self.first, 2 * self.guessing or math.inf)
            # From a dead or level place the search may find nothing, though another run would.
            lowest = 0.0 if reached - self.lowest <= self._tolerance else self.lowest
            share = 0.05 if self.hidden_units else 0.0
            left = min(self._near + share * (min(reached, self.guessing) - lowest), (reached - lowest) / 4)
        # A run that blew up is helped by anything that ends below the start.
        helped = self.first if self.blew_up else min(self.last - (self.last - lowest) / 3, self.first)
        # In training, a gain that is within the tolerance is not worth a change.
        below = math.nextafter(self.last - (self._tolerance if self.training else 0.0), -math.inf)
        return Target(self.height, min(lowest + left, helped, below), min(helped, below))

    @cached_property
    def sharpness(self) -> float:
        return math.nan if self.end.failed else self._sharpness_at(self.end.w)

    @cached_property
    def first_sharpness(self) -> float:
        return self._sharpness_at(self.problem.start)

    def _sharpness_at(self, w: Array) -> float:
        affordable = self.problem.step_cost * self.problem.steps_per_epoch <= _MOST_PASS_WORK
        return sharpness(self.whole, w) if affordable else math.nan

    @cached_property
    def slope(self) -> float:
        return float(np.linalg.norm(self.gradient))

    @cached_property
    def gradient(self) -> Array:
        return self.whole.gradient(self.end.w) + self.decay * self.end.w

    @cached_property
    def curvature_ahead(self) -> float:
        """The curvature in the direction in which the run has lately been going."""
        way = self.end.w - finish(self.run.state_at(int(0.9 * self.step))).w
        return float(way @ self.whole.hessian_vector(self.end.w, way) / (way @ way))

    @cached_property
    def turns_back(self) -> bool:
        """Whether its last step undid at least half of the one before."""
        if self.noisy or self.end.failed or self.step < 2:
            return False
        places = [finish(self.run.state_at(self.step - back)).w for back in (2, 1)]
        before, last = np.diff([*places, self.end.w], axis=0)
        return bool(before @ last < -0.5 * max(before @ before, last @ last))

    @cached_property
    def gradient_noise(self) -> float:
        """The typical error of one step's gradient, at the last position."""
        w, rows = self.end.w, self.problem.objective_scale
        seen = [self.problem.objective(t + 1).gradient(w) / rows for t in range(_NOISE_SAMPLES)]
        errors = np.array(seen) - self.whole.gradient(w)
        return float(np.sqrt((errors**2).sum(axis=1).mean()))

    @cached_property
    def late_losses(self) -> Array:
        """The losses of the second half of the run, at every step or at a few checkpoints."""
        if self.run.has_losses:
            return self.run.losses[self.step // 2 : self.step + 1]
        count = len(self.run.checkpoints)
        indices = range(self.run.checkpoints_until(self.step // 2) - 1, count, max(1, count // 32))
        return np.array([self.run.estimate(index).loss for index in indices])

    @cached_property
    def rises(self) -> int:
        """How many of `late_losses` are above the one before."""
        losses = self.late_losses
        return int((np.diff(losses) > 1e-12 * np.abs(losses[1:])).sum())

    @property
    def hidden_units(self) -> int:
        return sum(self.training.settings.hidden) if self.training and self.training.model == "mlp" else 0

    @cached_property
    def dead_units(self) -> int | None:
        return self.training.dead_units(self.end.w) if self.hidden_units and not self.end.failed else None
