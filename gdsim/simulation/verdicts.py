"""How a run is doing at a step, with the reason in numbers."""

import math
from typing import Literal, NamedTuple

import numpy as np

from gdsim.problems.surface import Surface
from gdsim.settings import Array
from gdsim.simulation.curvature import Curvature
from gdsim.simulation.runs import Ending, Run

Status = Literal["converged", "descending", "oscillating", "stalled", "diverged"]

# Verdicts on a surface look back this many steps, and need a quarter of them to call a trend.
WINDOW = 40
# "At the minimum" means within this share of the box's longer side.
CLOSE = 1e-5
# Enough directions not to miss the floor of a narrow valley.
_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)
_AROUND = {1: np.array([[-1.0, 1.0]]), 2: np.array([np.cos(_ANGLES), np.sin(_ANGLES)])}


class Verdict(NamedTuple):
    status: Status
    reason: str
    # The rule itself failed, or cannot run on this problem.
    is_error: bool = False


def judge(run: Run, step: int) -> Verdict:
    ending = run.ending
    if ending and ending.error and step >= ending.step - 1:
        return Verdict("diverged", f"Stopped before step {ending.step:,}: {ending.error}", is_error=True)
    with np.errstate(all="ignore"):
        if ending and step >= ending.step:
            return Verdict("diverged", _why_diverged(run, ending))
        surface = run.problem.offering("formula")
        return _judge_on_surface(run, surface, step) if surface else _judge_by_loss(run, step)


def _rate(run: Run, step: int) -> float:
    return float(run.optimizer.lr_at(max(1, step), run.steps))


def _over_the_limit(run: Run, step: int, *places: int) -> str:
    """Say so if plain descent's rate is above 2/λ at one of these steps of its path."""
    lr = _rate(run, step)
    for place in places if run.optimizer.plain_descent else ():
        curvature = Curvature.at(run.problem.offering("formula"), run.path[place])
        if lr > curvature.stability_limit:
            return f"lr {lr:g} is above 2/{curvature.values[-1]:.3g} = {curvature.stability_limit:.3g}"
    return ""


def _why_diverged(run: Run, ending: Ending) -> str:
    step, lr = ending.step, _rate(run, ending.step)
    at = f"Diverged at step {step:,}"
    smaller = f"Try a smaller learning rate, such as {lr / 10:.3g}."
    if not (surface := run.problem.offering("formula")):
        return f"{at}: the weights blew up. {smaller}"
    w, loss = run.path[step], run.losses[step]
    if not math.isfinite(loss) and np.abs(w).max() < surface.bounds.reach:
        advice = smaller if step else "Choose another start."
        return f"Stopped at step {step:,}: f is undefined at ({', '.join(f'{x:.3g}' for x in w)}). {advice}"
    if np.isnan(w).any():
        return f"Stopped at step {step:,}: the step is undefined here. Try another start."
    if loss < surface.bounds.lower:
        return f"{at}: the surface falls without end this way. Try another start or fewer steps."
    if limit := _over_the_limit(run, step, *range(min(step, 8))):
        return f"{at}: {limit}. Try a learning rate below that."
    return f"{at}: each step overshoots further. {smaller}"


def _in_a_hollow(surface: Surface, w: Array, radius: float) -> bool:
    """Whether f is higher all round `w`, which shows a minimum where derivatives do not, as at a kink."""
    return bool((surface.value(w[:, None] + radius * _AROUND[len(w)]) > surface.value(w)).all())


def _falls_away(surface: Surface, w: Array, curvature: Curvature, close: float, slack: float) -> bool:
    """Whether there is a way down from a level point. Where the Hessian is nearly singular, f is asked."""
    if curvature.values[0] < -1e-3 * abs(curvature.values[-1]):
        return True
    height = surface.value(w)
    probes = w[:, None] + np.outer(curvature.axes[:, 0], close * np.array([-100, -10, 10, 100]))
    return bool((surface.value(probes) < height - slack - 1e-13 * max(abs(height), 1e-3)).any())


def _judge_on_surface(run: Run, surface: Surface, step: int) -> Verdict:
    close = CLOSE * surface.bounds.size
    window = slice(max(0, step - WINDOW), step + 1)
    path, losses = run.path[window], run.losses[window]
    w, count = path[-1], len(path) - 1
    gradient = surface.gradient(w)
    slope = f"|∇f| = {math.hypot(*gradient):.3g}"
    curvature = Curvature.at(surface, w)
    remaining = curvature.distance_to_stationary(gradient)
    moves = np.linalg.norm(np.diff(path, axis=0), axis=1)
    at_rest = moves[-3:].sum() < 10 * close

    if at_rest and _in_a_hollow(surface, w, 2 * close):
        return Verdict("converged", f"At a minimum: {slope}.")
    if remaining < close * (1 if at_rest else 1e-4):
        if _falls_away(surface, w, curvature, close, slack=math.hypot(*gradient) * remaining):
            place = curvature.shape if curvature.shape in ("saddle", "maximum") else "flat ledge"
            return Verdict("stalled", f"At a {place}, where {slope}. Nudge the start or add noise.")
        if curvature.values[-1] > 0:
            return Verdict("converged", f"At a minimum: {slope}.")
        return Verdict("stalled", f"The ground is flat here: {slope}.")
    if count == 0:
        return Verdict("descending", f"At the start: {slope}.")

    span = f"the last {count} steps" if count > 1 else "the last step"
    if count >= WINDOW // 4:
        half, net = count // 2, math.dist(path[0], w)
        if moves.sum() < 10 * close and not net > 1e-3 * remaining:
            return Verdict("stalled", f"Moved only {net:.3g} in {span}; {slope}. Try a larger learning rate.")
        damped = moves[-half:].sum() < 0.8 * moves[:half].sum()
        gain = losses[:half].mean() - losses[-half:].mean()
        gaining = gain > 0.1 * abs(run.losses[0] - losses[-1])
        if net < 0.25 * moves.sum() and not damped and not gaining:
            why = _over_the_limit(run, step, step) or f"steps of {moves[-half:].mean():.3g} are not shrinking"
            return Verdict("oscillating", f"Swings back and forth: {why}. Try a smaller learning rate.")
        if gain < 0 and losses[-1] > losses[0]:
            why = _over_the_limit(run, step, step) or f"f rose by {losses[-1] - losses[0]:.3g} in {span}"
            return Verdict("oscillating", f"Overshoots: {why}.")
    change = losses[-1] - losses[0]
    if change > 0 and (limit := _over_the_limit(run, step, step)):
        return Verdict("oscillating", f"Overshoots: {limit}.")
    return Verdict(
        "descending", f"f {'rose' if change > 0 else 'fell'} by {abs(change):.3g} in {span}; {slope}."
    )


def _judge_by_loss(run: Run, step: int) -> Verdict:
    indices = sorted({run.checkpoints_until(round(step * share)) - 1 for share in (0.7, 0.8, 0.9, 1)})
    first, losses = run.estimate(0).loss, np.array([run.estimate(index).loss for index in indices])
    last, since = losses[-1], f"since step {run.checkpoint_steps[indices[0]]:,}"
    if step < WINDOW // 4:
        return Verdict("descending", f"The loss began at {first:.3g}.")
    smaller = "Try a smaller learning rate."
    if not last <= first * 1.01:
        return Verdict("oscillating", f"The loss is above the {first:.3g} at which it began. {smaller}")
    # Once the loss is a thousandth of what it was, changes are weighed against that instead.
    yardstick = max(last, 1e-3 * first)
    rise, fall = (losses - np.minimum.accumulate(losses)).max(), losses[0] - last
    # Minibatches always leave some jitter; it counts only if it shows beside the whole descent.
    if rise > max(0.05 * last, 0.003 * first, fall):
        return Verdict("oscillating", f"The loss has jumped by {rise:.3g} {since}. {smaller}")
    if fall > 0.005 * yardstick or fall > 0.1 * (first - last) > 1e-3 * first:
        return Verdict("descending", f"The loss fell by {fall:.3g} {since}.")
    if first - last < 0.01 * first:
        return Verdict("stalled", f"The loss has hardly left {first:.3g}. Try a larger learning rate.")
    if last - (within_reach := run.loss_within_reach(indices[-1])) > max(0.1 * last, 0.003 * first):
        advice = (
            "another learning rate"
            if getattr(run.problem.settings, "standardize", True)
            else "standardised features"
        )
        stuck = f"The loss has hardly changed {since}, though {within_reach:.3g} can be reached."
        return Verdict("stalled", f"{stuck} Try {advice} or another optimizer.")
    return Verdict("converged", f"The loss has changed by only {abs(fall):.3g} {since}.")
