"""A fair race: the same tuning budget for every optimizer, then several fresh seeds."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, Literal

import numpy as np

from gdsim.errors import Progress, no_progress
from gdsim.experiment import Experiment, Source, experiment_of
from gdsim.formatting import counted, number
from gdsim.optimizers import LBFGS, Optimizer
from gdsim.problems.base import Escape, Problem
from gdsim.problems.search import ROUNDING
from gdsim.settings import Array
from gdsim.simulation.race import total_steps
from gdsim.simulation.result import strict_json
from gdsim.simulation.runs import Run
from gdsim.simulation.verdicts import judge
from gdsim.studies.arguments import check_count, check_work, enabled_places
from gdsim.studies.partial_results import Frozen, last_result, unfinished
from gdsim.studies.trials import Outcome, TrialRunner
from gdsim.studies.tuning import MOST_CHECKS, USUAL_CHECKS, Tuner, check_seeds
from gdsim.tasks.jobs import Job, finish

DEFAULT_BUDGET = 15
MAX_BUDGET = MAX_SEEDS = 100
MAX_RACE_STEPS = 10**9
# Losses are equal if they differ by less than this share of the whole fall.
_RESOLUTION = 1e-12
_SURVEY_STEPS = 20

Criterion = Literal["loss", "excess", "escape", "separation"]
"""What rows are ranked by: the final loss, its excess over the floor, or the steps to reach a goal."""


@dataclass(frozen=True, eq=False)
class ComparisonRow(Frozen):
    """Medians over the seeds, with bands from least to greatest. A diverged run's loss is infinite."""

    place: int
    label: str
    optimizer: Optimizer
    tuned: dict[str, float]
    # Tied rows share a rank.
    rank: int
    # The number that decides the rank, and its range. A seed that failed scores infinity.
    score: float
    score_low: float
    score_high: float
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
        return strict_json({"rank": self.rank, "kind": self.optimizer.kind} | data)


@dataclass(frozen=True, eq=False)
class Comparison:
    budget: str
    # Best first; empty until the race is over.
    rows: tuple[ComparisonRow, ...]
    floor: float | None
    progress: float
    ranked_by: Criterion = "loss"
    # What to call a row's `score`, and sentences that say how the ranks follow from it.
    score_name: str = "loss"
    ranking: str = ""
    # The loss below which a run has escaped, if there is no minimum.
    escape_level: float | None = None

    @property
    def counts_steps(self) -> bool:
        return self.ranked_by in ("escape", "separation")

    @property
    def digits(self) -> int:
        """How many digits it takes to tell apart the scores of rows with different ranks."""
        pairs = [(a.score, b.score) for a, b in pairwise(self.rows) if a.rank != b.rank]
        return next((n for n in range(3, 16) if all(number(a, n) != number(b, n) for a, b in pairs)), 16)

    def applied_to(self, experiment: Experiment) -> Experiment:
        """The experiment with the tuned settings, wherever it still has the same rule in the same place."""
        optimizers = list(experiment.optimizers)
        for row in self.rows:
            if row.tuned and row.place < len(optimizers) and optimizers[row.place].kind == row.optimizer.kind:
                optimizers[row.place] = optimizers[row.place].replace(earlier=(), **row.tuned)
        return experiment.replace(optimizers=optimizers)

    def to_data(self) -> dict[str, Any]:
        """What `gdsim compare --json` prints."""
        data = {name: value for name, value in vars(self).items() if name not in ("rows", "progress")}
        return data | {"digits": self.digits, "rows": [row.to_data() for row in self.rows]}


def compare(
    experiment: Source, seeds: int = 5, budget: int = DEFAULT_BUDGET, progress: Progress = no_progress
) -> Comparison:
    """Try `budget` learning rates for each enabled optimizer, then rank them over `seeds` fresh seeds."""
    return last_result(compare_stages(experiment, seeds, budget), progress)


def compare_stages(
    experiment: Source, seeds: int = 5, budget: int = DEFAULT_BUDGET, problem: Problem | None = None
) -> Job[None]:
    experiment = experiment_of(experiment)
    check_count("seeds", seeds, 1, MAX_SEEDS)
    check_count("budget", budget, 3, MAX_BUDGET)
    places = enabled_places(experiment)
    problem = problem or experiment.problem.build(experiment.seed)
    steps, others = total_steps(experiment, problem), check_seeds(problem)
    runs = len(places) * (budget + USUAL_CHECKS * others + seeds)
    check_work(runs, steps, MAX_RACE_STEPS)
    sentence = (
        f"Each optimizer had {budget} runs of {counted(steps, 'step')} to search for a learning rate, and up "
        f"to {MOST_CHECKS * others} more to check the best ones on {others} other seeds. "
        f"It then ran with {counted(seeds, 'fresh seed')}; a seed varies the {problem.seed_varies}."
    )
    return _Race(experiment, problem, steps, places).stages(
        TrialRunner(problem, runs), seeds, budget, sentence
    )


class _Race:
    def __init__(self, experiment: Experiment, problem: Problem, steps: int, places: list[int]) -> None:
        self.experiment, self.problem, self.steps, self.places = experiment, problem, steps, places
        self.floor: float | None = problem.floor
        self.escape: Escape | None = None
        self.finals: dict[int, list[Outcome]] = {}
        self.resolution, self.too_low = _RESOLUTION, -math.inf

    def stages(self, runner: TrialRunner, seeds: int, budget: int, sentence: str) -> Job[None]:
        self._survey()
        optimizers = {place: self.experiment.optimizers[place] for place in self.places}
        tuner = Tuner(optimizers, self.problem, self.steps, self.escape, self.resolution, self.too_low)
        with closing(runner):
            for _ in self._run(tuner, runner, seeds, budget):
                yield Comparison(sentence, (), self.floor, unfinished(runner.finished / runner.total))
        criterion: Criterion = "escape" if self.escape else "separation"
        goals = (np.median([run.goal for run in runs]) for runs in self.finals.values())
        if not (self.escape or (tuner.is_separable and min(goals) < math.inf)):
            self._lower_floor()
            criterion = "excess" if self.floor else "loss"
        rows = [self._row(tuner, place, criterion) for place in self.places]
        resolution = self.resolution if criterion in ("loss", "excess") else 0
        yield Comparison(
            sentence,
            tuple(_ranked(rows, resolution)),
            self.floor,
            1.0,
            criterion,
            *self._explanation(criterion, rows, seeds),
            self.escape.level if self.escape else None,
        )

    def _survey(self) -> None:
        """Find whether there is a minimum, and how finely losses can be told apart."""
        problem = self.problem
        if not (problem.settings.cheap_loss and math.isfinite(first := float(problem.value(problem.start)))):
            return
        if self.floor is None:
            # A surface that falls without end elsewhere may still have a minimum near the start.
            descent = Run(LBFGS(history=10), problem, _SURVEY_STEPS)
            descent.advance(_SURVEY_STEPS)
            if finish(judge(descent, descent.done)).status == "converged":
                self.floor = float(descent.losses[-1])
            elif (found := finish(problem.search(problem.start))).enclosed:
                self.floor = found.loss
            elif found.loss < problem.escape().level:
                self.escape = problem.escape()
        if self.floor is not None:
            self.too_low = self.floor - 0.01 * abs(first - self.floor)
        lowest = 0.0 if self.floor is None else self.floor
        self.resolution = (_RESOLUTION * abs(first - lowest) + 4 * ROUNDING * abs(lowest)) or _RESOLUTION

    def _run(self, tuner: Tuner, runner: TrialRunner, seeds: int, budget: int) -> Job[None]:
        yield from tuner.search(runner, budget)
        yield from tuner.check(runner)
        fresh = [(self.experiment.seed + 1 + count) % 2**32 for count in range(seeds)]
        outcomes: dict[int, Outcome] = {}
        tuned = [(place, tuner.best_rate(place)) for place in self.places]
        yield from runner.run([tuner.trial(*pair, seed) for pair in tuned for seed in fresh], outcomes)
        for index, place in enumerate(self.places):
            self.finals[place] = [outcomes[index * seeds + count] for count in range(seeds)]

    def _lower_floor(self) -> None:
        """Where the floor is not known, take the lowest loss that a search from the best run finds."""
        problem = self.problem
        finished = [run for runs in self.finals.values() for run in runs if not run.diverged]
        if problem.floor is not None or not finished:
            return
        best = min(finished, key=lambda run: run.metrics.loss)
        medians = sorted(float(np.median([run.loss for run in runs])) for runs in self.finals.values())
        look_alike = any(
            math.isclose(*pair, rel_tol=1e-3) for pair in pairwise(medians) if pair[1] < math.inf
        )
        # In training the search is slow, and curves that are measured on a sample have another floor.
        if problem.settings.cheap_loss or (look_alike and problem.estimate_is_exact):
            found = finish(problem.search(best.position))
            lowest = min(found.loss, best.loss, math.inf if self.floor is None else self.floor)
            self.floor = None if not found.enclosed else lowest if abs(lowest) > self.resolution else 0.0

    def _explanation(self, criterion: Criterion, rows: list[ComparisonRow], seeds: int) -> tuple[str, str]:
        """The name of the score, and how it decides the ranks."""
        name = symbol = self.problem.loss_symbol
        ties = " Rows whose ranges overlap, directly or through another row, are tied." if seeds > 1 else ""
        if any(row.diverged and row.score < math.inf for row in rows):
            ties += " A row that diverged with more seeds comes after one that diverged with fewer."
        if self.escape:
            level, first = self.escape.level, float(self.problem.value(self.problem.start))
            digits = 1 + next((n for n in range(2, 12) if number(level, n) != number(first, n)), 2)
            return "steps to escape", (
                f"There is no minimum: {symbol} keeps falling. Ranked by the median steps to escape below "
                f"{number(level, digits, plain=True)}; tuning avoided steps longer than "
                f"{number(self.escape.longest_step, 3, plain=True)}.{ties}"
            )
        if criterion == "separation":
            return "steps to separate", (
                "The classes are separable, so the loss has no minimum. Ranked by the median steps until "
                f"every training row is classified correctly.{ties}"
            )
        basis = f"Ranked by the median final {self.problem.loss_name}"
        if criterion == "excess" and self.floor:
            name, source = f"{symbol} - {symbol}*", "found" if self.problem.floor is None else "there is"
            basis += f" above {symbol}* = {number(self.floor, 10, plain=True)}, the lowest {source}"
        if any(0 < b - a <= self.resolution for a, b in pairwise(sorted(row.score for row in rows))):
            ties += f" Differences below {number(self.resolution, 1, plain=True)} do not count."
        return name, f"{basis}.{ties}"

    def _row(self, tuner: Tuner, place: int, criterion: Criterion) -> ComparisonRow:
        rate, tried, outcomes = tuner.best_rate(place), tuner.searched[place], self.finals[place]
        diverged = sum(outcome.diverged for outcome in outcomes)
        scores = losses = [outcome.loss for outcome in outcomes]
        if criterion in ("escape", "separation"):
            scores = [outcome.goal for outcome in outcomes]
        elif self.floor:
            scores = [max(loss - self.floor, 0.0) for loss in losses]
        survivors = [outcome.metrics[1:] for outcome in outcomes if not outcome.diverged] or [(math.nan,) * 3]
        accuracy, test_loss, test_accuracy = np.median(survivors, axis=0).tolist()
        # A curve may be measured on a sample of rows, but it must end at the loss that is ranked.
        curves = np.array([[*outcome.curve[:-1], outcome.loss] for outcome in outcomes])
        works, missed = not tried[rate].diverged, scores.count(math.inf) - diverged
        cost, of_all = (
            max(outcome.evaluations for outcome in outcomes) / self.steps,
            counted(len(scores), "seed"),
        )
        goal = "escape" if self.escape else "separate the classes"
        at_edge = works and rate in (min(tried), max(tried))
        notes = [
            "" if works else "Diverged at every learning rate tried.",
            f"Diverged with {diverged} of {of_all}." if works and diverged else "",
            f"Did not {goal} with {missed} of {of_all}." if missed > 0 else "",
            "It takes longer steps at every rate tried." if self.escape and tried[rate].overshot else "",
            "Its best learning rate is at the edge of those tried." if at_edge else "",
            f"Takes up to {cost:.3g} evaluations a step." if cost > 1.5 else "",
        ]
        error = next((outcome.error for outcome in outcomes if outcome.error), "")
        return ComparisonRow(
            place,
            self.experiment.labels[place],
            tuner.optimizer(place, rate) if works else self.experiment.optimizers[place],
            {"lr": rate} if works else {},
            rank=0,
            score=float(np.median(scores)),
            score_low=min(scores),
            score_high=max(scores),
            loss=float(np.median(losses)),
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


def _ranked(rows: Sequence[ComparisonRow], resolution: float) -> Iterator[ComparisonRow]:
    """In order of failures, then of score. Within a group, a rank ends where no ranges overlap across it."""

    def failures(row: ComparisonRow) -> float:
        return row.diverged if row.score < math.inf else math.inf

    rows, place = sorted(rows, key=lambda row: (failures(row), row.score, row.loss, row.diverged)), 0
    for _, members in groupby(rows, failures):
        group, rank = list(members), place + 1
        for index, row in enumerate(group):
            place += 1
            highest = max((earlier.score_high for earlier in group[:index]), default=math.inf)
            if min(later.score_low for later in group[index:]) > highest + resolution:
                rank = place
            yield replace(row, rank=rank)
