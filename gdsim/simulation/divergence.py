"""Verdicts on runs that have diverged, or are about to."""

import math

import numpy as np

from gdsim.formatting import coordinates
from gdsim.problems.search import Reference
from gdsim.settings import Array
from gdsim.simulation.convergence import CLOSE
from gdsim.simulation.curvature import Curvature
from gdsim.simulation.evidence import Future, decay_of
from gdsim.simulation.runs import Run
from gdsim.simulation.statuses import Verdict
from gdsim.tasks.jobs import Job


def divergence(run: Run, step: int) -> Job[Verdict | None]:
    """The verdict if it is `diverged` or `diverging`. This needs no search, so it is quick."""
    if run.has_ended_by(step):
        return ended(run)
    future = Future(run, (yield from run.state_at(step)))
    return (yield from diverging(run, step, future, (yield from future.positions(future.count))))


def is_by_a_pole(lower: Reference, travelled: float) -> bool:
    """Whether a search on a surface fell without end, and very near to where it began."""
    return not lower.enclosed and lower.distance <= 10 * CLOSE * travelled


def fell_into_pole(run: Run) -> Job[Verdict | None]:
    """A run that falls into a pole ends when its arithmetic gives out."""
    assert run.ending
    last = run.ending.step - 1
    if last < 2 or not run.problem.offering("formula") or ended(run).cause != "undefined":
        return None
    w = run.path[last // 2]
    lower = yield from run.search(w, 0.0)
    if not is_by_a_pole(lower, math.dist(w, run.problem.start)):
        return None
    fell = f"Diverged at step {last + 1:,}: f fell to {run.losses[last]:.3g} towards a point"
    return Verdict("diverged", f"{fell}, and there is no minimum there.", "no-minimum")


@np.errstate(all="ignore")
def ended(run: Run) -> Verdict:
    assert run.ending
    step, surface = run.ending.step, run.problem.offering("formula")
    if run.ending.error:
        return Verdict("diverged", f"Stopped before step {step:,}: {run.ending.error}", "error")
    at, w = f"Diverged at step {step:,}", run.front.w
    if step and np.isnan(w).any():
        return Verdict("diverged", f"Stopped at step {step:,}: the step is undefined.", "undefined")
    if not surface:
        return Verdict(
            "diverged", f"{at}: the weights grew to a length of {np.linalg.norm(w):.2g}.", "unstable"
        )
    loss = run.losses[step]
    if not math.isfinite(loss) and np.abs(w).max() < surface.bounds.reach and not loss > 0 < step:
        return Verdict(
            "diverged",
            f"Stopped at step {step:,}: f is undefined at {coordinates(w, plain=True)}.",
            "undefined",
        )
    limit = over_the_limit(run, step, run.path[: min(step, 8)])
    if loss < surface.bounds.lower:
        return Verdict("diverged", f"{at}: f fell to {loss:.2g}, with no minimum in sight.", "no-minimum")
    return Verdict("diverged", f"{at}: {limit or f'f rose to {loss:.2g}'}.", "unstable")


def diverging(run: Run, step: int, future: Future, path: Array) -> Job[Verdict | None]:
    if not step or not (growth := (yield from future.growth(path))):
        return None
    with np.errstate(all="ignore"):
        falls = run.problem.estimate(future.position).loss < run.problem.estimate(path[0]).loss
    why = f"{run.problem.loss_symbol} falls ever faster" if falls else over_the_limit(run, step, path[:3])
    return Verdict(
        "diverging",
        f"Its steps are growing, and {growth}{why and ': '}{why}.",
        "no-minimum" if falls else "unstable",
    )


@np.errstate(all="ignore")
def over_the_limit(run: Run, step: int, path: Array) -> str:
    """Say so if plain descent's rate is at or above 2 / curvature along this path."""
    lr, surface = float(run.optimizer.lr_at(max(1, step), run.steps)), run.problem.offering("formula")
    if not run.optimizer.plain_descent or run.optimizer.clip or not lr:
        return ""
    curvatures = []
    if surface:
        curvatures = [Curvature.at(surface, w).values[-1] + decay_of(run, step) for w in path]
    elif len(path) > 2 and not run.problem.objective(1).noisy:
        # Each step is 1 − lr × curvature times the one before.
        first, second = np.diff(path[:3], axis=0)
        curvatures = [(1 - first @ second / (first @ first)) / lr]
    for curvature in curvatures:
        if lr * curvature > 2 - 1e-6:
            side = "above" if lr * curvature > 2 + 1e-6 else "at the stability limit,"
            return f"lr {lr:g} is {side} 2/{curvature:.3g} = {2 / curvature:.3g}"
    return ""
