"""A learning rate that works on the problem at hand, for an optimizer that is being added."""

import math
from copy import copy

import numpy as np

from gdsim.experiment import Experiment
from gdsim.optimizers import Optimizer
from gdsim.problems.surface import Surface
from gdsim.problems.surface.minima import Terrain
from gdsim.problems.training import Training
from gdsim.simulation import Problem, SurfaceRun, TrainingRun
from gdsim.simulation.race import total_steps
from gdsim.studies.rate_search import first_rates, next_rates
from gdsim.studies.trials import start_run
from gdsim.tasks.jobs import Job

_TRIALS = 13
# The work of one trial is counted, not timed, so that the answer is the same on every machine:
# evaluations on a surface; in training, rows times weights, with a charge for each step and each weight.
_EVALUATIONS = 250
_TRAINING_WORK, _STEP_CHARGE, _WEIGHT_CHARGE = 15e6, 50_000, 10
_LEAST_STEPS = 12


def working_optimizer(experiment: Experiment, problem: Problem, cls: type[Optimizer]) -> Job[Optimizer]:
    """The rule with the gentlest learning rate that gets about as far as any does in a short trial."""
    default, steps = cls(), total_steps(experiment, problem)
    if isinstance(problem, Surface):
        entry = problem.settings.entry
        if entry and cls.kind in entry.rates:
            return default.replace(lr=entry.rates[cls.kind])
        allowance, first, slack = _EVALUATIONS, float(problem.value(problem.start)), 0.001
        # Leaving the picture downwards is no better than reaching its lowest point.
        floor = (
            Terrain(problem, default.replace(weight_decay=0.0)).range[0]
            if problem.floor is None
            else -math.inf
        )
    else:
        problem = _lightened(problem, experiment.seed)
        charge = problem.step_cost + _STEP_CHARGE + _WEIGHT_CHARGE * problem.start.size
        allowance, slack = max(int(_TRAINING_WORK / charge), _LEAST_STEPS // 2), 0.05
        first, floor = problem.estimate(problem.start).loss, 0.0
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
    run = start_run(problem, optimizer, min(steps, allowance))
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
    if isinstance(run, SurfaceRun):
        return float(run.losses[goal - goal // 10 : goal + 1].mean())
    assert isinstance(run, TrainingRun)
    last = len(run.checkpoints) - 1
    losses = []
    for mark in {last, last - last // 8}:
        losses.append(run.estimate(mark).loss)
        yield
    return float(np.nan_to_num(np.mean(losses), nan=math.inf, posinf=math.inf))


def _lightened(problem: Training, seed: int) -> Training:
    """The same model on few enough rows for a trial of several steps. The rows are already shuffled."""
    batch = max(int(_TRAINING_WORK / _LEAST_STEPS / problem.start.size), 16)
    batch = min(batch, problem.step_cost // problem.start.size, 5000)
    rows = min(len(problem.data.train_targets), max(batch, 5000))
    data = copy(problem.data)
    data.rows, data.design = rows, data.design[:rows]
    data.train_targets, data.test_targets = data.train_targets[:rows], data.test_targets[:0]
    return Training(problem.settings.model_copy(update={"batch_size": batch}), data, seed)
