"""The verdict on a run that is not diverging, from its trend and from the reference search."""

import math

import numpy as np

from gdsim.optimizers import State
from gdsim.problems.search import Reference, decayed
from gdsim.settings import Array
from gdsim.simulation.convergence import CLOSE
from gdsim.simulation.divergence import is_by_a_pole, over_the_limit
from gdsim.simulation.evidence import Future, Recent, decay_of, recent_losses, step_lengths
from gdsim.simulation.runs import Run
from gdsim.simulation.statuses import Verdict
from gdsim.tasks.jobs import Job

# Fewer steps than this show no trend.
FIRST_STEPS = 10
_PAUSE_STEPS = 120


class Judgement:
    """Of a run that is not diverging. `path` is its position and the next few."""

    def __init__(self, run: Run, state: State, path: Array) -> None:
        self.run, self.step, self.problem = run, (step := state.t), run.problem
        self.future, self.path, self.w = Future(run, state), path, path[0]
        self.decay, self.noisy = decay_of(run, step), run.problem.objective(1).noisy
        name = "the loss" if self.problem.loss_symbol == "loss" else self.problem.loss_symbol
        self.name = f"{name} plus the decay term" if self.decay else name
        self._losses_ahead: list[float] = []
        self.travelled = math.dist(self.w, self.problem.start)
        with np.errstate(all="ignore"):
            self.began = decayed(run.estimate(0).loss, self.problem.start, self.decay)
            self.reach = float(np.linalg.norm(path - self.w, axis=1).max())
            self.is_at_rest = len(path) > 1 and self.reach <= CLOSE * self.travelled
            self.zigzags = not self.noisy and math.dist(self.w, path[-1]) < 0.25 * step_lengths(path).sum()

    def verdict(self) -> Job[Verdict]:
        recent = yield from recent_losses(self.run, self.step, self.decay)
        late = float(recent.late.mean())
        fallen = self.began - late
        if not math.isfinite(late):
            return Verdict("oscillating", f"{self._span(recent)}, {self.name} overflowed.", "unstable")
        is_falling = yield from self._is_falling(recent)
        # These cases need no search, which is by far the slowest part.
        if not self.is_at_rest:
            is_brisk = recent.gain > 0.01 * max(abs(late), fallen) or not self.problem.estimate_is_exact
            if self.step < FIRST_STEPS or (is_falling and is_brisk):
                return (yield from self._unless_passing(self._moving(recent), recent, recent.losses.min()))
            floor = self.problem.least_possible
            if self.noisy and recent.jitter and late - floor < 0.1 * fallen:
                if is_falling:
                    return self._moving(recent)
                return (yield from self._unless_passing(self._swinging(recent), recent, floor))
            if floor > -math.inf and (falling := (yield from self._falls_ahead(recent, floor, 0.02))):
                return self._moving(recent) if is_falling else falling
        lower = yield from self.run.search(self.w, self.decay)
        loss = decayed((yield from self.problem.measure_in_slices(self.w)).loss, self.w, self.decay) + 0.0
        with np.errstate(all="ignore"):
            verdict = self._against(lower, loss, recent, is_falling)
        if verdict.status == "converged":
            return (yield from self._unless_leaving(verdict))
        return (yield from self._unless_passing(verdict, recent, lower.loss))

    def _unless_leaving(self, verdict: Verdict) -> Job[Verdict]:
        """A rule that divides by a fading average, as RMSprop does, can rest and then break out."""
        for _ in range(min(_PAUSE_STEPS, self.future.affordable) // self.future.count):
            later = yield from self.future.positions(self.future.count)
            if self.travelled and not np.abs(later - self.w).max() <= 10 * CLOSE * self.travelled:
                reason = f"It is at a minimum for now, but leaves it again by step {self.future.step:,}."
                return Verdict("oscillating", reason, "noise" if self.noisy else "unstable")
        return verdict

    def _unless_passing(self, verdict: Verdict, recent: Recent, floor: float) -> Job[Verdict]:
        if verdict.status not in ("oscillating", "stalled"):
            return verdict
        return (yield from self._falls_ahead(recent, floor, 0.25)) or verdict

    def _falls_ahead(self, recent: Recent, floor: float, share: float) -> Job[Verdict | None]:
        """A young run may pause or swing for a moment. Its next steps must gain `share` of what is left."""
        count, losses = min(_PAUSE_STEPS, self.future.affordable), self._losses_ahead
        if self.is_at_rest or self.step > 2 * count:
            return None
        for w in () if losses else (yield from self.future.positions(count))[::3]:
            losses.append(self._objective(w))
            yield
        now, then, late = recent.losses[-1], losses[-1], recent.late.mean()
        if self.future.has_ended or not (then < now and np.max(losses) < late - share * (late - floor)):
            return None
        digits = _digits(now, then)
        reason = f"Its next steps take {self.name} from {now:{digits}} to {then:{digits}}."
        return Verdict("descending", reason)

    def _is_falling(self, recent: Recent) -> Job[bool]:
        """A trend that is weak beside the swings must have held for a while, or it would come and go."""
        if self.zigzags and recent.jitter and recent.has_trend:
            # Swings that have just set in are not in the averages yet.
            ahead = np.mean([self._objective(w) for w in self.path[-4:]])
            if min(ahead, recent.losses[-2:].mean()) > recent.late.mean() + recent.gain:
                return False
        if not recent.has_trend or recent.gain > 3 * recent.jitter:
            return recent.has_trend
        for share in (0.85, 0.7, 0.55):
            if not (yield from recent_losses(self.run, round(share * self.step), self.decay)).has_trend:
                return False
        return True

    def _against(self, lower: Reference, loss: float, recent: Recent, is_falling: bool) -> Verdict:
        problem, fall = self.problem, self.began - lower.loss
        gap = loss - lower.loss if loss - lower.loss > lower.rounding else 0.0
        endless = "" if self.decay else problem.why_no_minimum(self.w)
        is_close = self._is_close(lower, gap, fall)
        if is_close and self.is_at_rest and problem.least_possible == 0:
            # On a feature that is very large, a tiny change of its weight is a large change of the fit.
            losses = [self._objective(w) for w in (self.w, *self.path[-3:])]
            is_close = self._is_close(lower, float(np.ptp(losses)), fall)
        obstacle = problem.obstacle(
            self.w, self.path[min(1, len(self.path) - 1)], self.decay, 0.0 if is_close else gap, lower
        )
        cause, remark = obstacle or ("", "")
        if self.is_at_rest and is_close and not endless and cause != "saddle":
            # If only some classes are separable there is no minimum, though the loss has no more to gain.
            place = "" if problem.offering("classes") else " at a minimum"
            place = " where weight decay balances the slope" if self.decay else place
            found = f"At rest{place}: {self.name} is {loss:.6g}, and a search nearby finds nothing lower."
            return Verdict(
                "converged",
                f"{found} {remark}" if cause == "penalty" else found,
                cause if cause == "penalty" else "",
            )
        if problem.offering("formula") and is_by_a_pole(lower, self.travelled):
            return Verdict(
                "diverging",
                f"There is no minimum here: f is {loss:.3g}, and falls without bound towards a point.",
                "no-minimum",
            )

        # At this pace, the share of what is left that as many steps again would gain.
        pace = 4 * recent.gain / gap if gap else 0.0
        if not self.noisy and not self.zigzags and lower.enclosed and lower.distance and recent.gain >= 0:
            pace = max(pace, 0.1 * self.reach * self.step / len(self.path) / lower.distance)
        has_stopped = self.reach * max(self.step, FIRST_STEPS) <= 1e-6 * min(lower.distance, self.travelled)
        swings = recent.jitter > max(2 * lower.rounding, 0.1 * gap) or (self.zigzags and not self.is_at_rest)
        if self.noisy and not self.is_at_rest and gap < 0.1 * fall:
            swings = swings or recent.jitter > 0
        if cause == "penalty" and swings:
            return Verdict("stalled", remark, cause)
        if not has_stopped and (is_falling or not swings):
            unbounded = not lower.enclosed and not self.is_at_rest and problem.least_possible < 0
            if unbounded or self.step < FIRST_STEPS or pace > (0.05 if swings else 0.004):
                return self._moving(recent, endless)
        if not has_stopped and (swings or (self.zigzags and cause == "kink")):
            verdict = self._swinging(recent)
            return (
                verdict._replace(reason=f"{verdict.reason} {remark}", cause=cause)
                if cause == "kink"
                else verdict
            )
        if endless:
            return Verdict("stalled", f"{endless} The loss is {loss:.3g}.", "no-minimum")
        if lower.distance == math.inf:
            return Verdict("stalled", f"It levels off at {loss:.6g}, with no minimum in sight.", "no-minimum")
        beyond = f"a search from here reaches {lower.loss:{_digits(loss, lower.loss)}}"
        if not lower.enclosed and problem.least_possible < 0:
            beyond = "a search from here keeps going down"
        elif abs(lower.loss) < min(1e-4 * gap, 1e-4):
            beyond = "a search from here reaches about 0"
        elif not gap:
            beyond = f"the minimum is about {lower.distance:.2g} away"
        stuck = f"Hardly moving: {self.name} is {loss:{_digits(loss, lower.loss)}}, but {beyond}."
        return Verdict("stalled", f"{stuck} {remark}".strip(), cause or "slow")

    def _is_close(self, lower: Reference, gap: float, fall: float) -> bool:
        if self.problem.least_possible == 0:
            # Far-apart weights can fit equally well, so only the loss counts: to three digits, or nearly 0.
            fall = min(fall, self.problem.guessing_loss or fall)
            return gap <= min(1e-4 * fall, max(1e-3 * lower.loss, 1e-10 * fall))
        tolerance = max(CLOSE * self._travelled_along(lower), 4 * float(np.spacing(np.abs(self.w).max())))
        # On a valley's floor, the search may wander far for a gain that is next to nothing.
        is_near = lower.distance <= tolerance or 0 < gap <= 1e-20 * fall
        return lower.enclosed and is_near and gap <= 1e-6 * fall

    def _travelled_along(self, lower: Reference) -> float:
        """A long way in one direction says nothing of what is close in another."""
        way, run = lower.position - self.w, self.run
        if not way.any() or not run.has_path:
            return self.travelled
        steps = np.geomspace(1, self.step + 1, 64).astype(int) - 1
        return min(
            self.travelled, float(np.abs((run.path[steps] - self.w) @ way).max() / np.linalg.norm(way))
        )

    def _objective(self, w: Array) -> float:
        return decayed(self.problem.estimate(w).loss, w, self.decay)

    def _span(self, recent: Recent) -> str:
        return f"From step {recent.first:,} to {recent.last:,}"

    def _moving(self, recent: Recent, endless: str = "") -> Verdict:
        first, last = recent.losses[[0, -1]]
        if recent.first == recent.last:
            return Verdict("descending", f"At step {recent.last:,}, {self.name} is {last:.6g}.")
        digits, verb = _digits(first, last), "fell" if last < first else "went"
        change = f"{self._span(recent)}, {self.name} {verb} from {first:{digits}} to {last:{digits}}"
        if last >= first and self.step < FIRST_STEPS and (self.zigzags or last > first):
            limit = over_the_limit(self.run, self.step, self.path[:3])
            return Verdict("oscillating", f"{change}{limit and ': '}{limit}.", "unstable")
        return Verdict("descending", f"{change}. {endless}".strip(), "no-minimum" if endless else "")

    def _swinging(self, recent: Recent) -> Verdict:
        low, high = recent.late.min(), recent.late.max()
        digits = _digits(low, high)
        between = f"{self.name} has lately stayed between {low:{digits}} and {high:{digits}}"
        if self.noisy and high < self.began:
            return Verdict("oscillating", f"At its noise floor: {between}, with no clear trend.", "noise")
        if high - low <= 1e-9 * abs(high):
            between = f"{self.name} stays at {high:.6g}"
        limit = over_the_limit(self.run, self.step, self.path[:3])
        return Verdict("oscillating", f"Swings back and forth: {between}{limit and '; '}{limit}.", "unstable")


def _digits(first: float, second: float) -> str:
    """A format with enough digits to tell two numbers apart."""
    return next((f".{n}g" for n in range(3, 16) if f"{first:.{n - 1}g}" != f"{second:.{n - 1}g}"), ".6g")
