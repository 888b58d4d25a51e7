"""A fair race: the same tuning budget for every optimizer, then several fresh seeds."""

import math
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from gdsim.errors import Progress, no_progress
from gdsim.experiment import Experiment, Source, experiment_of
from gdsim.formatting import counted
from gdsim.optimizers import Optimizer
from gdsim.problems.base import Problem
from gdsim.settings import Array
from gdsim.simulation.convergence import is_solved
from gdsim.simulation.race import total_steps
from gdsim.simulation.result import strict_json
from gdsim.studies.arguments import check_count, check_work, enabled_places
from gdsim.studies.partial_results import Frozen, last_result, unfinished
from gdsim.studies.rate_search import first_rates, next_rates
from gdsim.studies.trials import Outcome, Trial, TrialRunner
from gdsim.tasks.jobs import Job

DEFAULT_BUDGET = 15
MAX_BUDGET = MAX_SEEDS = 100
MAX_RACE_STEPS = 10**9
_WHEN_SOLVED = (
    " Those marked solved fit the training rows and tie: each has the smallest rate that does, and they are"
    " in order of test loss. An L2 penalty makes a closer race."
)


@dataclass(frozen=True, eq=False)
class ComparisonRow(Frozen):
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
    rows: tuple[ComparisonRow, ...]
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
    return last_result(compare_stages(experiment, seeds, budget), progress)


def compare_stages(
    experiment: Source, seeds: int = 5, budget: int = DEFAULT_BUDGET, problem: Problem | None = None
) -> Job[None]:
    experiment = experiment_of(experiment)
    check_count("seeds", seeds, 1, MAX_SEEDS)
    check_count("budget", budget, 3, MAX_BUDGET)
    places = enabled_places(experiment)
    problem = problem or experiment.problem.build(experiment.seed)
    steps, runs = total_steps(experiment, problem), len(places) * (budget + seeds)
    check_work(runs, steps, MAX_RACE_STEPS)
    sentence = (
        f"Each optimizer had {budget} runs of {steps:,} steps to tune its learning rate on the "
        f"{problem.loss_name}, then ran with {counted(seeds, 'fresh seed')}; "
        f"a seed varies the {problem.seed_varies}."
    )
    return _Tuner(experiment, problem, steps, places).compare(
        TrialRunner(problem, runs), seeds, budget, sentence
    )


class _Tuner:
    def __init__(self, experiment: Experiment, problem: Problem, steps: int, places: list[int]) -> None:
        self.experiment, self.problem, self.steps = experiment, problem, steps
        self.scores: dict[int, dict[float, tuple[float, float]]] = {place: {} for place in places}
        scale = abs(float(problem.value(problem.start))) if problem.settings.cheap_loss else 1.0
        self._grain = 1e-12 * (scale or 1.0)

    def compare(self, runner: TrialRunner, seeds: int, budget: int, sentence: str) -> Job[None]:
        finals: dict[int, Outcome] = {}
        with closing(runner):
            for _ in self._work(runner, seeds, budget, finals):
                yield Comparison(sentence, (), self.problem.floor, unfinished(runner.finished / runner.total))
        outcomes = (finals[index] for index in sorted(finals))
        rows = sorted((self._row(place, [*islice(outcomes, seeds)]) for place in self.scores), key=self._rank)
        if sum(is_solved(self.problem, row.median_curve[0], row.loss) for row in rows) > 1:
            sentence += _WHEN_SOLVED
        yield Comparison(sentence, tuple(rows), self.problem.floor, 1.0)

    def _work(self, runner: TrialRunner, seeds: int, budget: int, finals: dict[int, Outcome]) -> Job[None]:
        wanted = [(place, rate) for place in self.scores for rate in first_rates(budget)]
        while wanted:
            outcomes: dict[int, Outcome] = {}
            yield from runner.run([Trial(self._with_rate(*pair), self.steps) for pair in wanted], outcomes)
            # Only the curve is read, and it holds nothing of the test split.
            for index, (place, rate) in enumerate(wanted):
                curve = outcomes[index].curve
                last = float(curve[-(len(curve) // 16 + 1) :].mean())
                self.scores[place][rate] = self._score(curve, last, when_solved=rate)
            wanted = [
                (place, rate)
                for place, scores in self.scores.items()
                for rate in next_rates(scores)[: budget - len(scores)]
            ]
        fresh = [(self.experiment.seed + 1 + number) % 2**32 for number in range(seeds)]
        tuned = [self._with_rate(place, self._best_rate(place)) for place in self.scores]
        yield from runner.run([Trial(rule, self.steps, seed) for rule in tuned for seed in fresh], finals)

    @np.errstate(all="ignore")
    def _score(self, curve: Array, last: float, when_solved: float) -> tuple[float, float]:
        """Lower is better. If losses differ only by rounding, the run that fell sooner wins."""
        if is_solved(self.problem, curve[0], last):
            return -1, when_solved
        if not np.isfinite(curve).all():
            return math.inf, float(np.isinf(curve).sum())
        return float(np.round(last / self._grain)), float(np.log(curve - curve.min() + self._grain).mean())

    def _rank(self, row: ComparisonRow) -> tuple[float, ...]:
        test_loss = row.loss if math.isnan(row.test_loss) else row.test_loss
        return *self._score(row.median_curve, row.loss, when_solved=test_loss), row.diverged

    def _with_rate(self, place: int, rate: float) -> Optimizer:
        return self.experiment.optimizers[place].replace(lr=rate, earlier=())

    def _best_rate(self, place: int) -> float:
        return min(sorted(self.scores[place]), key=self.scores[place].__getitem__)

    def _row(self, place: int, outcomes: list[Outcome]) -> ComparisonRow:
        rate, scores = self._best_rate(place), self.scores[place]
        diverged = sum(outcome.diverged for outcome in outcomes)
        losses = [math.inf if outcome.diverged else outcome.metrics.loss for outcome in outcomes]
        survivors = [outcome.metrics[1:] for outcome in outcomes if not outcome.diverged] or [(math.nan,) * 3]
        accuracy, test_loss, test_accuracy = np.median(survivors, axis=0).tolist()
        curves = np.array([outcome.curve for outcome in outcomes])
        works = math.isfinite(scores[rate][0])
        loss, cost = float(np.median(losses)), max(outcome.evaluations for outcome in outcomes) / self.steps
        at_edge = works and rate in (min(scores), max(scores))
        notes = [
            "Solved." if is_solved(self.problem, curves[0, 0], loss) else "",
            "" if works else "Diverged at every learning rate tried.",
            f"Diverged with {diverged} of {len(outcomes)} seeds." if works and diverged else "",
            "Its best learning rate is at the edge of those tried." if at_edge else "",
            f"Takes up to {cost:.3g} evaluations a step." if cost > 1.5 else "",
        ]
        error = next((outcome.error for outcome in outcomes if outcome.error), "")
        return ComparisonRow(
            place,
            self.experiment.labels[place],
            self._with_rate(place, rate) if works else self.experiment.optimizers[place],
            {"lr": rate} if works else {},
            loss=loss,
            low=min(losses),
            high=max(losses),
            accuracy=accuracy,
            test_loss=test_loss,
            test_accuracy=test_accuracy,
            diverged=diverged,
            note=error or " ".join(filter(None, notes)),
            steps=outcomes[0].steps,
            median_curve=np.median(curves, axis=0),
            low_curve=curves.min(axis=0),
            high_curve=curves.max(axis=0),
        )
