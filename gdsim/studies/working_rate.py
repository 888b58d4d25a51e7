"""A learning rate that works on the problem at hand, for an optimizer that is being added."""

import math

import numpy as np

from gdsim.experiment import Experiment
from gdsim.optimizers import Optimizer
from gdsim.problems.base import Problem
from gdsim.simulation.race import total_steps
from gdsim.simulation.runs import Run
from gdsim.studies.rate_search import first_rates, next_rates
from gdsim.tasks.jobs import Job

_TRIALS = 13
# The work of one trial is counted, not timed, so that the answer is the same on every machine:
# evaluations on a surface; in training, rows times weights, with a charge for each step and each weight.
_EVALUATIONS = 250
_TRAINING_WORK, _STEP_CHARGE, _WEIGHT_CHARGE = 15e6, 50_000, 10
_LEAST_STEPS = 12


def working_optimizer(experiment: Experiment, problem: Problem, cls: type[Optimizer]) -> Job[Optimizer]:
    """The rule with the smallest learning rate that gets about as far as any does in a short trial."""
    default, steps = cls(), total_steps(experiment, problem)
    if known := problem.known_rate(cls.kind):
        return default.replace(lr=known)
    problem, floor = problem.for_trials(_TRAINING_WORK / _LEAST_STEPS)
    allowance, slack, first = _EVALUATIONS, 0.001, problem.estimate(problem.start).loss
    if not problem.settings.cheap_loss:
        charge = problem.step_cost + _STEP_CHARGE + _WEIGHT_CHARGE * problem.start.size
        allowance, slack = max(int(_TRAINING_WORK / charge), _LEAST_STEPS // 2), 0.05
    if default.refusal(problem.shapes, problem.has_hessian) or not math.isfinite(first):
        return default

    # A default of 1 marks a rule that chooses the length of its own steps.
    self_tuning = default.lr == 1
    scores: dict[float, float] = {}
    wanted = [default.lr] if self_tuning else first_rates(_TRIALS)
    while wanted:
        for rate in wanted:
            loss = yield from _trial(problem, default.replace(lr=rate), steps, allowance)
            scores[rate] = max(loss, min(floor, first))
        if len(scores) > 1:
            wanted = next_rates(scores)[: _TRIALS - len(scores)]
        elif _is_enough(problem, first, floor, scores[default.lr]):
            return default
        else:
            wanted = [rate for rate in first_rates(_TRIALS) if rate not in scores]
    best = min(scores.values())
    if not best < first:
        # Nothing gains, as from a start at the minimum: at least do no harm.
        return default.replace(
            lr=max((r for r in scores if r <= default.lr and scores[r] <= best), default=min(scores))
        )
    if self_tuning and scores[default.lr] <= best + 0.1 * (first - best):
        return default
    return default.replace(lr=min(rate for rate in scores if scores[rate] <= best + slack * (first - best)))


def _is_enough(problem: Problem, first: float, floor: float, loss: float) -> bool:
    floor = floor if problem.floor is None else problem.floor
    return loss <= floor + 0.25 * (first - floor)


def _trial(problem: Problem, optimizer: Optimizer, steps: int, allowance: int) -> Job[float]:
    """The loss near the end of a run that stops when its evaluations are spent; infinite if it diverges."""
    run = Run(optimizer, problem, min(steps, allowance))
    goal = 0
    while goal < run.steps and not run.ending:
        state = run.checkpoints[-1]
        spent = state.gradients + state.values
        if spent > 2 * allowance:
            break
        goal = min(run.steps, goal + 1 + min(3 * goal, allowance * goal // (4 * spent + 1)))
        yield from run.reach(goal)
    if run.ending:
        return math.inf
    if run.has_losses:
        return float(run.losses[goal - goal // 10 : goal + 1].mean())
    last = len(run.checkpoints) - 1
    losses = []
    for index in {last, last - last // 8}:
        losses.append(run.estimate(index).loss)
        yield
    return float(np.nan_to_num(np.mean(losses), nan=math.inf, posinf=math.inf))
