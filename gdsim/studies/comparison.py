"""A fair race: the same tuning budget for every optimizer, then several fresh seeds."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gdsim.errors import Progress, no_progress
from gdsim.experiment import Experiment, Source, experiment_of
from gdsim.formatting import counted
from gdsim.optimizers import Optimizer
from gdsim.problems.base import Problem
from gdsim.settings import Array
from gdsim.simulation.race import total_steps
from gdsim.simulation.result import strict_json
from gdsim.studies import stages
from gdsim.studies.rate_search import first_rates, next_rates
from gdsim.studies.stages import Frozen, Stages
from gdsim.studies.trials import Outcome, Runner, Trial

DEFAULT_BUDGET = 15
MAX_BUDGET = MAX_SEEDS = 100
MAX_RACE_STEPS = 10**9
# Classes that can be told apart perfectly leave the loss no minimum, and any huge rate would win.
# So a loss below this share of the first counts as solved.
SOLVED = 1e-3
_WHEN_SOLVED = (
    " Those marked solved fit the training rows and tie: each has the smallest rate that does, and they are"
    " in order of test loss. An L2 penalty makes a closer race."
)


@dataclass(frozen=True, eq=False)
class Contender(Frozen):
    """Medians over the seeds, with bands from least to greatest. A diverged run's loss is infinite."""

    place: int
    label: str
    optimizer: Optimizer
    tuned: dict[str, float]
    loss: float
    low: float
    high: float
    accuracy: float
    test_loss: float
    test_accuracy: float
    diverged: int
    note: str
    steps: Array
    median_curve: Array
    low_curve: Array
    high_curve: Array

    def to_data(self) -> dict[str, Any]:
        data = {name: value for name, value in vars(self).items() if name != "optimizer"}
        return strict_json({"kind": self.optimizer.kind} | data)


@dataclass(frozen=True, eq=False)
class Comparison:
    budget: str
    # Best first; empty until the race is over.
    rows: tuple[Contender, ...]
    floor: float | None
    progress: float

    def applied_to(self, experiment: Experiment) -> Experiment:
        """The experiment with the tuned settings, wherever it still has the same rule in the same place."""
        optimizers = list(experiment.optimizers)
        for row in self.rows:
            if row.tuned and row.place < len(optimizers) and optimizers[row.place].kind == row.optimizer.kind:
                optimizers[row.place] = optimizers[row.place].replace(earlier=(), **row.tuned)
        return experiment.replace(optimizers=optimizers)

    def to_data(self) -> dict[str, Any]:
        """What `gdsim compare --json` prints."""
        rows = [{"rank": rank} | row.to_data() for rank, row in enumerate(self.rows, 1)]
        return {"budget": self.budget, "floor": self.floor, "rows": rows}


def compare(
    experiment: Source, seeds: int = 5, budget: int = DEFAULT_BUDGET, progress: Progress = no_progress
) -> Comparison:
    """Tune each enabled optimizer's learning rate with `budget` runs, then rank them over `seeds` more."""
    return stages.last_stage(compare_stages(experiment, seeds, budget), progress)


def compare_stages(
    experiment: Source, seeds: int = 5, budget: int = DEFAULT_BUDGET, problem: Problem | None = None
) -> Stages[Comparison]:
    experiment = experiment_of(experiment)
    stages.check_count("seeds", seeds, 1, MAX_SEEDS)
    stages.check_count("budget", budget, 3, MAX_BUDGET)
    places = stages.enabled_places(experiment)
    race = _Race(experiment, problem or experiment.problem.build(experiment.seed), places, seeds, budget)
    stages.check_work(race.runner.total, race.steps, MAX_RACE_STEPS)
    return race.stages()


class _Race:
    def __init__(
        self, experiment: Experiment, problem: Problem, places: list[int], seeds: int, budget: int
    ) -> None:
        self.experiment, self.problem, self.seeds, self.budget = experiment, problem, seeds, budget
        self.steps = total_steps(experiment, problem)
        self.runner = Runner(problem, len(places) * (budget + seeds))
        self.scores: dict[int, dict[float, tuple[float, float]]] = {place: {} for place in places}
        self.sentence = (
            f"Each optimizer had {budget} runs of {self.steps:,} steps to tune its learning rate on the "
            f"{problem.loss_name}, then ran with "
            f"{counted(seeds, 'fresh seed')}; a seed varies the {problem.seed_varies}."
        )

    def stages(self) -> Stages[Comparison]:
        outcomes: dict[int, Outcome] = {}
        with closing(self.runner):
            for _ in self._work(outcomes):
                yield Comparison(
                    self.sentence, (), self.problem.floor, stages.unfinished(self.runner.progress)
                )
        rows = [
            self._contender(place, [outcomes[number * self.seeds + seed] for seed in range(self.seeds)])
            for number, place in enumerate(self.scores)
        ]
        rows.sort(key=self._rank)
        several_solved = sum(self._solved(row.median_curve, row.loss) for row in rows) > 1
        yield Comparison(self.sentence + _WHEN_SOLVED * several_solved, tuple(rows), self.problem.floor, 1.0)

    def _solved(self, curve: Array, last: float) -> bool:
        return bool("classes" in self.problem.offers and last < SOLVED * curve[0] < math.inf)

    def _rank(self, row: Contender) -> tuple[float, ...]:
        if self._solved(row.median_curve, row.loss):
            return -1, row.loss if math.isnan(row.test_loss) else row.test_loss, row.diverged
        return *self._score(row.median_curve, row.loss), row.diverged

    def _work(self, finals: dict[int, Outcome]) -> Iterator[None]:
        wanted = [(place, rate) for place in self.scores for rate in first_rates(self.budget)]
        while wanted:
            outcomes: dict[int, Outcome] = {}
            trials = [Trial(self._with_rate(*pair), self.steps) for pair in wanted]
            yield from self.runner.run(trials, outcomes)
            # Only the curve is read, and it holds nothing of the test split.
            for index, (place, rate) in enumerate(wanted):
                curve = outcomes[index].curve
                last = float(curve[-(len(curve) // 16 + 1) :].mean())
                self.scores[place][rate] = (
                    (-1, rate) if self._solved(curve, last) else self._score(curve, last)
                )
            wanted = [
                (place, rate)
                for place, scores in self.scores.items()
                for rate in next_rates(scores)[: self.budget - len(scores)]
            ]
        fresh = [(self.experiment.seed + 1 + number) % 2**32 for number in range(self.seeds)]
        tuned = [self._with_rate(place, self._best_rate(place)) for place in self.scores]
        yield from self.runner.run(
            [Trial(rule, self.steps, seed) for rule in tuned for seed in fresh], finals
        )

    def _score(self, curve: Array, last: float) -> tuple[float, float]:
        """Losses that differ only by rounding tie, and then the run that fell sooner wins."""
        if not np.isfinite(curve).all():
            return math.inf, float(np.isinf(curve).sum())
        grain = 1e-12 * (self._scale or 1.0)
        with np.errstate(all="ignore"):
            return float(np.round(last / grain)), float(np.log(curve - curve.min() + grain).mean())

    @cached_property
    def _scale(self) -> float:
        problem = self.problem
        return abs(float(problem.value(problem.start))) if problem.settings.cheap_loss else 1.0

    def _with_rate(self, place: int, rate: float) -> Optimizer:
        return self.experiment.optimizers[place].replace(lr=rate, earlier=())

    def _best_rate(self, place: int) -> float:
        return min(sorted(self.scores[place]), key=self.scores[place].__getitem__)

    def _contender(self, place: int, outcomes: list[Outcome]) -> Contender:
        rate, scores = self._best_rate(place), self.scores[place]
        diverged = sum(outcome.diverged for outcome in outcomes)
        losses = [math.inf if outcome.diverged else outcome.metrics.loss for outcome in outcomes]
        survivors = [outcome.metrics[1:] for outcome in outcomes if not outcome.diverged] or [(math.nan,) * 3]
        accuracy, test_loss, test_accuracy = np.median(survivors, axis=0).tolist()
        curves = np.array([outcome.curve for outcome in outcomes])
        works = math.isfinite(scores[rate][0])
        notes = [next((outcome.error for outcome in outcomes if outcome.error), "")]
        if not notes[0]:
            cost = max(outcome.evaluations for outcome in outcomes) / self.steps
            notes = [
                "Solved." * self._solved(outcomes[0].curve, float(np.median(losses))),
                "Diverged at every learning rate tried." * (not works),
                f"Diverged with {diverged} of {self.seeds} seeds." * (works and diverged > 0),
                "Its best learning rate is at the edge of those tried."
                * (works and rate in (min(scores), max(scores))),
                f"Takes up to {cost:.3g} evaluations a step." * (cost > 1.5),
            ]
        return Contender(
            place,
            self.experiment.labels[place],
            self._with_rate(place, rate) if works else self.experiment.optimizers[place],
            {"lr": rate} if works else {},
            loss=float(np.median(losses)),
            low=min(losses),
            high=max(losses),
            accuracy=accuracy,
            test_loss=test_loss,
            test_accuracy=test_accuracy,
            diverged=diverged,
            note=" ".join(filter(None, notes)),
            steps=outcomes[0].steps,
            median_curve=np.median(curves, axis=0),
            low_curve=curves.min(axis=0),
            high_curve=curves.max(axis=0),
        )
