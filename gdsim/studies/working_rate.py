"""A learning rate that works on the problem at hand, for an optimizer that is being added."""

import math
from typing import NamedTuple

import numpy as np

from gdsim.experiment import Experiment
from gdsim.optimizers import Optimizer
from gdsim.problems.base import Problem
from gdsim.settings import Array
from gdsim.simulation.race import total_steps
from gdsim.simulation.runs import Run
from gdsim.studies.rate_search import first_rates, next_rates, rounded
from gdsim.tasks.jobs import Job

_SHORT_TRIALS, _LONG_TRIALS = 13, 7
# The work of a short trial is counted, not timed, so that the answer is the same on every machine:
# evaluations on a surface; in training, rows times weights, with a charge for each step and each weight.
_EVALUATIONS = 250
_TRAINING_WORK, _STEP_CHARGE, _WEIGHT_CHARGE = 15e6, 50_000, 10
_LEAST_STEPS = 12
# A long trial may do this many times the work of a short one. Each divides the rate by `_STEP_DOWN`.
_LONGER, _STEP_DOWN = 12, 2.5
# A run has relapsed if it loses this share of what it had gained.
_RELAPSE = 0.1


def working_optimizer(experiment: Experiment, problem: Problem, cls: type[Optimizer]) -> Job[Optimizer]:
    """The rule with a learning rate that makes quick progress, and keeps it to the end of the run."""
    default = cls()
    trials = _Trials(default, problem, total_steps(experiment, problem))
    if default.refusal(problem.shapes, problem.has_hessian) or not math.isfinite(trials.first):
        return default
    # A known rate is for the usual start and parameters, which may have been changed.
    known = problem.known_rate(cls.kind)
    if known and not (yield from trials.long(known)).relapsed:
        return default.replace(lr=known)
    quick = yield from trials.quickest_rate()
    return default.replace(lr=(yield from trials.lasting_rate(quick)))


class _LongTrial(NamedTuple):
    # The highest loss in the last quarter of the run; infinite if it diverged.
    loss: float
    relapsed: bool
    # Whether the trial was as long as the real run.
    whole: bool


class _Trials:
    def __init__(self, default: Optimizer, problem: Problem, steps: int) -> None:
        self.default, self.steps = default, steps
        self.problem, floor = problem.for_trials(_TRAINING_WORK / _LEAST_STEPS)
        self.first = self.problem.estimate(self.problem.start).loss
        self.floor = min(floor, self.first)
        # Losses that differ by less than `slack` times the whole fall are equally good.
        self.allowance, self.slack = _EVALUATIONS, 0.001
        if not problem.settings.cheap_loss:
            charge = self.problem.step_cost + _STEP_CHARGE + _WEIGHT_CHARGE * self.problem.start.size
            self.allowance, self.slack = max(int(_TRAINING_WORK / charge), _LEAST_STEPS // 2), 0.05
        # A default of 1 marks a rule that chooses the length of its own steps.
        self.self_tuning = default.lr == 1

    def quickest_rate(self) -> Job[float]:
        """The smallest rate that gets about as far as any does in a short trial."""
        usual, first = self.default.lr, self.first
        scores: dict[float, float] = {}
        wanted = [usual] if self.self_tuning else first_rates(_SHORT_TRIALS)
        while wanted:
            for rate in wanted:
                scores[rate] = yield from self.short(rate)
            if len(scores) > 1:
                wanted = next_rates(scores)[: _SHORT_TRIALS - len(scores)]
            elif self._is_near_floor(scores[usual], 0.25):
                return usual
            else:
                wanted = [rate for rate in first_rates(_SHORT_TRIALS) if rate not in scores]
        best = min(scores.values())
        if not best < first:
            # Nothing gains, as from a start at the minimum: at least do no harm.
            return max((r for r in scores if r <= usual and scores[r] <= best), default=min(scores))
        if self.self_tuning and scores[usual] <= best + 0.1 * (first - best):
            return usual
        return min(rate for rate in scores if scores[rate] <= best + self.slack * (first - best))

    def lasting_rate(self, rate: float) -> Job[float]:
        """Lower `rate` while a long trial relapses, or ends clearly better with the lower rate."""
        chosen, best = rate, (yield from self.long(rate))
        for _ in range(_LONG_TRIALS - 1):
            slack = 0.1 if self.self_tuning and chosen == self.default.lr else self.slack
            if not best.relapsed and self._is_near_floor(best.loss, slack):
                break
            rate = rounded(rate / _STEP_DOWN)
            lower = yield from self.long(rate)
            if best.relapsed:
                slack = _RELAPSE if lower.relapsed else 0
            if lower.loss < best.loss - slack * max(self.first - lower.loss, 0) or math.isinf(best.loss):
                chosen, best = rate, lower
            elif not lower.relapsed:
                break
        # What comes after the end of the trial is not known, so leave room for it.
        return chosen if best.whole or (self.self_tuning and chosen == 1) else rounded(chosen / 2)

    def short(self, rate: float) -> Job[float]:
        """The mean loss near the end; infinite if the run diverges."""
        run = yield from self._run(rate, self.allowance)
        return math.inf if run.ending else float((yield from self._losses(run, 0.9, 2)).mean())

    def long(self, rate: float) -> Job[_LongTrial]:
        run = yield from self._run(rate, _LONGER * self.allowance)
        if run.ending:
            return _LongTrial(math.inf, relapsed=True, whole=True)
        losses = yield from self._losses(run, 0, 24)
        cut = max(3 * len(losses) // 4, 1)
        lowest, loss = losses[:cut].min(), float(losses[cut:].max())
        return _LongTrial(loss, loss > lowest + _RELAPSE * (self.first - lowest), run.done == self.steps)

    def _is_near_floor(self, loss: float, share: float) -> bool:
        floor = self.floor if self.problem.floor is None else self.problem.floor
        return loss <= floor + share * (self.first - floor)

    def _run(self, rate: float, allowance: int) -> Job[Run]:
        """A run that stops early when its evaluations are spent."""
        run = Run(self.default.replace(lr=rate), self.problem, min(self.steps, allowance))
        while run.done < run.steps and not run.ending:
            goal, spent = run.done, run.front.gradients + run.front.values
            if spent > 3 * allowance:
                break
            yield from run.reach(
                min(run.steps, goal + 1 + min(3 * goal, allowance * goal // (4 * spent + 1)))
            )
        return run

    def _losses(self, run: Run, since: float, count: int) -> Job[Array]:
        """The losses from this share of the run onwards; only `count` of them, if they must be measured."""
        if run.has_losses:
            return np.maximum(run.losses[math.ceil(since * run.done) : run.done + 1], self.floor)
        losses = []
        steps = np.linspace(since * run.done, run.done, count).round()
        for index in sorted({run.checkpoints_until(step) - 1 for step in steps}):
            losses.append(run.estimate(index).loss)
            yield
        return np.maximum(np.nan_to_num(losses, nan=math.inf, posinf=math.inf), self.floor)
