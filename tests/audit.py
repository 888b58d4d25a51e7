"""Verdicts against an oracle that shares no code with them: SciPy, dense sampling and far longer runs.

`python tests/audit.py COUNT [FIRST_SEED]` audits that many cases, of which 60 % are on surfaces.
"""

import sys
from collections import Counter

import numpy as np
from audit_cases import surface_case, training_case
from scipy.optimize import minimize

import gdsim
from gdsim.simulation import finish


def case_of(seed):
    return (surface_case if seed % 5 < 3 else training_case)(seed)


def lowest_near(loss, u, travelled):
    """The lowest loss that can be reached from `u` without climbing, and where."""
    rng, own = np.random.default_rng(0), loss(u)
    best, is_surface = u, len(u) == 2
    for radius in travelled * 1e-3 * 2.0 ** np.arange(16 if is_surface else 1):
        points = u[:, None] + radius * rng.uniform(-1, 1, (len(u), 4000 if is_surface else 30))
        heights = np.nan_to_num(loss(points), nan=np.inf)
        best = points[:, heights.argmin()] if heights.min() < own else u
        # Level ground is followed outwards.
        level = np.abs(heights - own) <= 1e-15 * abs(own)
        if best is not u or level.mean() < 0.3:
            break
    if is_surface:
        # A valley along an axis is too narrow for sampling to find.
        lines = u[:, None] + np.kron(np.eye(2), np.linspace(-1.5, 1.5, 301))
        for line in np.split(lines, 2, axis=1):
            for side in (line[:, 150:], line[:, 150::-1]):
                rises = np.append(np.diff(loss(side)) > 0, True).argmax()
                best = side[:, rises] if loss(side[:, rises]) < loss(best) else best
    for _ in range(3):
        simplex = best + 1e-3 * travelled * np.vstack([np.zeros(len(u)), np.eye(len(u))])
        options = {"initial_simplex": simplex, "xatol": 1e-12, "fatol": 1e-18, "maxfev": 400}
        if is_surface:
            found = minimize(loss, best, method="Nelder-Mead", options=options)
        else:
            found = minimize(loss, best, method="BFGS", options={"gtol": 1e-9, "maxiter": 60})
        best = found.x if found.fun < loss(best) else best
    return loss(best), best


def is_on_a_plateau(loss, u):
    """Whether some coordinate makes no difference here, while a search from elsewhere gets lower."""
    if np.abs(loss(u[:, None] + 1e-3 * np.eye(len(u))) - loss(u)).min() > 1e-13 * abs(loss(u)):
        return False
    starts = np.random.default_rng(0).uniform(-1, 1, (3, len(u)))
    return min(minimize(loss, start, options={"maxiter": 60}).fun for start in starts) < loss(u) - 1e-3


@np.errstate(all="ignore")
def fault(case):
    """The run's status, and what is wrong with it, if anything."""
    steps, result = case.experiment.steps, gdsim.run(case.experiment).runs[0]
    longer = gdsim.run(
        case.experiment.replace(steps=max(4 * steps, 4000 * (result.status == "diverging"), 200))
    )
    run, status = longer.runs[0].standing.entrant.run, result.status
    last = longer.runs[0].steps

    def stretch(first, count):
        at = range(min(first, last), min(first + count, last) + 1)
        at = at if run.has_path or count <= 40 else at[:: count // 40 | 1]
        return np.array(
            [case.to_unit(run.path[t] if run.has_path else finish(run.state_at(t)).w) for t in at]
        )

    start, u, end = (stretch(t, 0)[0] for t in (0, steps, last))
    travelled = np.linalg.norm(u - start)
    if status == "diverged":
        is_gone = not travelled < 100 or not abs(case.loss(u)) < 1e6 * (1 + abs(case.loss(start)))
        return status, "" if is_gone else "it is still near the start"
    ahead = stretch(steps, max(steps, 100))
    motion = np.linalg.norm(stretch(steps, 100) - u, axis=1).max()
    blows_up = not np.linalg.norm(end - start) < 1e3 * max(travelled, motion, 1)
    if status == "diverging":
        return status, "" if run.ending or np.linalg.norm(end - start) > 2 * travelled else "it stays"
    loss, (least, place) = case.loss(u), lowest_near(case.loss, u, travelled or 1)
    fall, gap, left = case.loss(start) - least, loss - least, np.linalg.norm(place - u)
    blur = case.resolution[1] + case.resolution[0] * abs(fall) + 1e-15 * abs(loss)
    if status == "converged":
        # Only the first coordinate of a surface ever starts far away.
        is_astray = len(u) == 2 and abs(place - u)[1] > 0.05 + 1e-3 * abs(start - place)[1] and gap > 1e-3
        is_lower = gap > 2e-4 * fall + 100 * blur or (gap > 100 * blur and is_astray)
        moves = motion > 1e-2 * max(travelled, 1)
        return status, "something is lower" if is_lower else "it moves on" if moves else ""
    is_settled = fall > 0 and gap <= 1e-12 * fall and max(left, motion) < 1e-6 * travelled
    if is_settled and not is_on_a_plateau(case.loss, u):
        has_no_minimum = result.standing.verdict.cause == "no-minimum"
        return status, "" if has_no_minimum else "it has converged"
    before, after = case.loss(stretch(steps - steps // 4, steps // 4).T), case.loss(ahead.T)
    later = after[len(after) // 2 :]
    if status == "descending":
        return status, "" if later.mean() < before.mean() or not gap else "it falls no further"
    if blows_up and not case.loss(end) < loss and later.min() > before.max():
        return status, "it blows up"
    if status == "oscillating":
        if not (np.diff(np.append(before, after)) > 0).any() and later.mean() < least + gap / 2:
            return status, "it falls steadily"
        return status, "the swings die down" if later.max() - least < 0.1 * (before.mean() - least) else ""
    return status, "it gains quickly" if after[: len(after) // 4].mean() < loss - gap / 4 - blur else ""


def audit(seeds):
    """How often each status was given, and the faults by seed."""
    outcomes = {seed: fault(case_of(seed)) for seed in seeds}
    return Counter(status for status, _ in outcomes.values()), {s: o for s, o in outcomes.items() if o[1]}


if __name__ == "__main__":
    count, first = map(int, [*sys.argv[1:], "0"][:2])
    statuses, faults = audit(range(first, first + count))
    for seed, (status, what) in faults.items():
        print(f"seed {seed}: {status}, but {what}")
    print(dict(statuses), f"{len(faults)} of {count} are wrong")
