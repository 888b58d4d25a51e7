"""Tuning each optimizer's learning rate for a fair race: a search on one seed, then checks on others."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from gdsim.optimizers import Optimizer
from gdsim.problems.base import Escape, Problem
from gdsim.studies.rate_search import first_rates, next_rates
from gdsim.studies.trials import Outcome, Trial, TrialRunner
from gdsim.tasks.jobs import Job

# Lower is better: the class of the result, its value, and a tie-break.
Score = tuple[float, float, float]
_GOOD, _OVERSHOT, _SHORT_OF_GOAL, _FAILED = range(4)
# In a tie-break, a rise above the first loss counts this much more than a slow fall.
_RISE_PENALTY = 1e4
# And more evaluations for each step, this much.
_COST_PENALTY = 1e2
# How many rates are checked if none fails, and at most. Each is at most `_SAFER` times the one before.
USUAL_CHECKS, MOST_CHECKS, _SAFER = 2, 5, 0.8


def check_seeds(problem: Problem) -> int:
    """On how many other seeds a rate is checked. Training runs are slow, so they get fewer."""
    return 6 if problem.settings.cheap_loss else 2


class Tuner:
    """Optimizers are keyed by their place. Losses that differ by less than `resolution` are equal."""

    def __init__(
        self,
        optimizers: Mapping[int, Optimizer],
        problem: Problem,
        steps: int,
        escape: Escape | None,
        resolution: float,
        too_low: float,
    ) -> None:
        self._optimizers, self._steps, self._escape, self._resolution = optimizers, steps, escape, resolution
        self._own_seed, self._too_low = problem.seed, too_low
        # The final runs use the seeds after the problem's, so these are the ones before it.
        self._seeds = [(problem.seed - 1 - number) % 2**32 for number in range(check_seeds(problem))]
        self.searched: dict[int, dict[float, Outcome]] = {place: {} for place in optimizers}
        self._checked: dict[int, dict[float, list[Outcome]]] = {place: {} for place in optimizers}

    @property
    def is_separable(self) -> bool:
        """Whether at least half of the optimizers have classified every training row correctly."""
        able = sum(
            any(run.goal < math.inf and not run.overshot for run in runs.values())
            for runs in self.searched.values()
        )
        return not self._escape and 2 * able >= len(self.searched)

    def optimizer(self, place: int, rate: float) -> Optimizer:
        return self._optimizers[place].replace(lr=rate, earlier=())

    def trial(self, place: int, rate: float, seed: int) -> Trial:
        # Judging is slow, so of the tuning runs only one for each checked rate is judged.
        judged = seed not in (self._own_seed, *self._seeds[1:])
        return Trial(self.optimizer(place, rate), self._steps, seed, self._escape, judged, self._too_low)

    def search(self, runner: TrialRunner, budget: int) -> Job[None]:
        """Try `budget` rates for each optimizer."""
        wanted = [(place, rate) for place in self.searched for rate in first_rates(budget)]
        while wanted:
            outcomes: dict[int, Outcome] = {}
            yield from runner.run([self.trial(*pair, self._own_seed) for pair in wanted], outcomes)
            for index, (place, rate) in enumerate(wanted):
                self.searched[place][rate] = outcomes[index]
            wanted = [
                (place, rate)
                for place, runs in self.searched.items()
                for rate in next_rates(self._scores(place))[: budget - len(runs)]
            ]

    def check(self, runner: TrialRunner) -> Job[None]:
        """The best rate for one seed is often barely stable, so try it, and lower ones, on other seeds."""
        count = len(self._seeds)
        while wanted := [(place, rate) for place in self.searched if (rate := self._next_to_check(place))]:
            outcomes: dict[int, Outcome] = {}
            yield from runner.run(
                [self.trial(*pair, seed) for pair in wanted for seed in self._seeds], outcomes
            )
            for index, (place, rate) in enumerate(wanted):
                others = (outcomes[index * count + number] for number in range(count))
                self._checked[place][rate] = [self.searched[place][rate], *others]

    def best_rate(self, place: int) -> float:
        return self._best(place, self._checked_scores(place) or self._scores(place))

    def _best(self, place: int, scores: Mapping[float, tuple[float, ...]]) -> float:
        """Ties go to the rate that is nearest to the rule's default."""
        usual = type(self._optimizers[place]).model_fields["lr"].default or 1
        return min(scores, key=lambda rate: (scores[rate], abs(math.log(rate / usual))))

    def _next_to_check(self, place: int) -> float | None:
        scores, checked = self._scores(place), self._checked_scores(place)
        limit = _SAFER * min(checked, default=math.inf)
        rates = {rate: score for rate, score in scores.items() if rate <= limit and score[0] < _FAILED}
        if not rates or len(checked) == MOST_CHECKS:
            return None
        rate = self._best(place, rates)
        failures, *best = min(checked.values(), default=(1.0,))
        has_enough = not failures and (len(checked) >= USUAL_CHECKS or tuple(best) <= scores[rate])
        return None if has_enough else rate

    def _scores(self, place: int) -> dict[float, tuple[float, ...]]:
        has_goal = bool(self._escape) or self.is_separable
        return {rate: self._score(run, rate, has_goal) for rate, run in self.searched[place].items()}

    def _checked_scores(self, place: int) -> dict[float, tuple[float, ...]]:
        has_goal = bool(self._escape) or self.is_separable
        return {
            rate: _combined([self._score(run, rate, has_goal) for run in runs])
            for rate, runs in self._checked[place].items()
        }

    @np.errstate(all="ignore")
    def _score(self, run: Outcome, rate: float, has_goal: bool) -> Score:
        """Reads nothing of the test split."""
        curve = run.curve
        if run.diverged or not np.isfinite(curve).all():
            return _FAILED, float(np.isinf(curve).sum()), rate
        if run.overshot:
            # With no minimum, a huge rate would win by one lucky jump.
            return (_FAILED, 0, 0) if self._escape else (_OVERSHOT, 0, rate)
        if has_goal and run.goal < math.inf:
            return _GOOD, run.goal, 0
        last = np.round(curve[run.steps >= self._steps * 15 / 16].mean() / self._resolution)
        # Among equal losses, prefer the run that rose least, then the cheaper, then the one that fell sooner.
        heights = np.log(curve - curve.min() + self._resolution)
        area = heights.mean() + _RISE_PENALTY * (heights.max() - heights[0])
        area += _COST_PENALTY * math.log(max(run.evaluations / self._steps, 1))
        return _SHORT_OF_GOAL if has_goal else _GOOD, float(last), float(area)


def _combined(scores: Sequence[Score]) -> tuple[float, ...]:
    """The number of failures, then the mean score of the other runs."""
    others = [score for score in scores if score[0] < _FAILED]
    return len(scores) - len(others), *np.mean(others, axis=0).tolist()
