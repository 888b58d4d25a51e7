"""Why an optimizer did not get to the bottom, on any problem."""

import math
from collections.abc import Iterator
from functools import partial
from operator import attrgetter

import numpy as np

from gdsim.experiment import MAX_STEPS
from gdsim.formatting import coordinates, counted, exact
from gdsim.optimizers import LBFGS, Newton
from gdsim.simulation.judgement import FIRST_STEPS
from gdsim.studies.diagnosis.evidence import Evidence
from gdsim.studies.diagnosis.fix import Fix
from gdsim.studies.diagnosis.suspects import Suspect, Target
from gdsim.studies.diagnosis.trials import LONGEST, Outcome, Trials
from gdsim.studies.diagnosis.wording import band, progress, short
from gdsim.tasks.jobs import Job, finish

_ILL_CONDITIONED = 15
# Weight decay is too strong if it costs this share of the whole descent.
_HELD_BACK = 0.05
# Shares of the way to the bottom by which a start is moved: along one axis, and along all.
_NUDGES, _MOVES = (0.01, 0.1, 0.3, 0.6, 1), (0.3, 0.6, 0.8, 0.9)
_USUAL_MOMENTUM = 0.9


class Descent:
    """The suspects, and the fixes that change the optimizer, the start or the length."""

    def __init__(self, evidence: Evidence, trials: Trials) -> None:
        self.seen, self._trials = evidence, trials

    def overshooting(self) -> Iterator[Suspect]:
        seen, suspect = self.seen, partial(Suspect, target=self.seen.target)
        cause, went_up = seen.verdict.cause, seen.went_up
        if not went_up and (kink := self._kink()):
            yield suspect("kink", kink, fixes=self.calmer, certain=True)
        elif cause == "noise" or (seen.noisy and not went_up and cause != "unstable" and self._is_jittery()):
            yield suspect("noise", self._noise(), fixes=self.calmer, certain=cause == "noise")
        elif seen.step and (went_up or seen.verdict.status == "oscillating" or self._is_jittery()):
            evidence = self._overshoot()
            yield from self._momentum(("momentum", "beta1"), _USUAL_MOMENTUM, 1)
            if getattr(seen.optimizer, "search", "") == "none":
                unchecked = f"{evidence} It takes each step without checking the loss."
                yield suspect("no-line-search", unchecked, fixes=self._line_search)
            swings = cause == "unstable" and not seen.noisy and seen.step >= FIRST_STEPS
            certain = swings or (seen.blew_up and cause != "undefined")
            yield suspect("rate-too-large", evidence, fixes=self._settling, certain=certain)
            yield from self._momentum(("momentum",), 0.5, _USUAL_MOMENTUM)
        elif seen.turns_back and not self._finds_its_step():
            turns = "it overshoots: its last step undid most of the one before"
            evidence = f"{progress(seen)} With lr {short(seen.optimizer.lr)}, {turns}."
            yield suspect("rate-too-large", evidence, fixes=self.smaller_rate)
        if cause == "undefined":
            yield suspect("undefined", seen.verdict.reason, fixes=self._other_start, certain=True)

    def slowness(self) -> Iterator[Suspect]:
        seen, suspect = self.seen, partial(Suspect, target=self.seen.target)
        cause = seen.verdict.cause
        if seen.went_up or self._kink():
            return
        if level := self._level():
            yield suspect(
                "saddle" if cause == "saddle" else "plateau", level, fixes=self._way_out, certain=True
            )
            return
        so_far = progress(seen)
        yield from self._brakes()
        if seen.verdict.status != "oscillating" and not self._finds_its_step():
            yield suspect("rate-too-small", so_far + self._share_of_limit(), fixes=self.larger_rate)
        if valley := self._valley():
            yield suspect("ill-conditioning", f"{valley} {so_far}", fixes=self._along_the_valley)
        else:
            yield suspect("too-few-steps", so_far, fixes=self.longer)
        if cause != "unstable" and not seen.rises:
            # A first step that is too long can throw a run onto level ground, from where it only creeps.
            yield from self._thrown()

    def rate_and_length(self) -> Iterator[Suspect]:
        """For a run that neither a larger rate nor more steps can cure alone."""
        seen = self.seen
        if not seen.went_up and seen.verdict.status != "oscillating" and not self._finds_its_step():
            evidence = progress(seen) + self._share_of_limit()
            yield Suspect("rate-too-small", evidence, seen.target, self._larger_and_longer)

    def narrow_valley(self) -> Iterator[Suspect]:
        """For a valley that no setting of this rule gets through."""
        seen = self.seen
        if not (seen.went_up or seen.noisy or self._kink() or self._level()) and (valley := self._valley()):
            # Plain descent needs about as many steps as this ratio, even at its best rate.
            certain = seen.sharpness > seen.step * abs(seen.curvature_ahead)
            evidence = f"{valley} {progress(seen)}"
            yield Suspect("ill-conditioning", evidence, seen.target, self._with_curvature, certain)

    def decay(self) -> Iterator[Suspect]:
        """For a run that weight decay holds well above the bottom."""
        seen, decay, loss = self.seen, self.seen.optimizer.weight_decay, self.seen.end.loss
        if not decay:
            return
        bottom = finish(seen.problem.search(seen.end.w, 0.0)).loss
        if math.inf > (gap := loss - bottom) > _HELD_BACK * abs(seen.first_loss - bottom):
            held = f"holds the {seen.problem.loss_name} at {short(loss)}"
            text = f"Weight decay {short(decay)} {held}, though {short(bottom)} can be reached."
            fixes = [Fix({"weight_decay": float(f"{share * decay:.3g}")}) for share in (0.1, 0.01, 0.0)]
            target = Target(attrgetter("loss"), bottom + gap / 10, bottom + gap / 2)
            yield Suspect("penalty", text, target, partial(self._each, fixes), certain=not seen.fell_short)

    def _momentum(self, names: tuple[str, ...], above: float, up_to: float) -> Iterator[Suspect]:
        seen = self.seen
        for name in () if seen.blew_up else names:
            if above < (now := getattr(seen.optimizer, name, 0.0)) <= up_to:
                fixes = [Fix({name: share}) for share in (_USUAL_MOMENTUM, 0.5) if share < now]
                evidence = f"With {name} {exact(now)}, {band(seen)}."
                yield Suspect("too-much-momentum", evidence, seen.target, partial(self._each, fixes))

    def _brakes(self) -> Iterator[Suspect]:
        """Settings that shorten the steps, whatever the learning rate is."""
        seen, optimizer = self.seen, self.seen.optimizer
        if optimizer.clip and (slope := seen.slope * seen.problem.objective_scale) > optimizer.clip:
            text = f"Its gradient has length {short(slope)}, and is clipped to {short(optimizer.clip)}."
            fixes = partial(self._released, Fix({"clip": 0.0}))
            yield Suspect("clipping", f"{progress(seen)} {text}", seen.target, fixes)
        last = optimizer.lr_at(seen.step, seen.run.steps)
        if optimizer.schedule in ("step", "exponential") and last < 0.1 * optimizer.lr:
            cut = f"from {short(optimizer.lr)} to {short(last)}"
            text = f"Its {optimizer.schedule} schedule cuts the rate {cut}."
            fixes = partial(self._released, Fix({"schedule": "constant"}))
            yield Suspect("rate-too-small", f"{progress(seen)} {text}", seen.target, fixes)

    # Evidence

    def _finds_its_step(self) -> bool:
        """These searches lengthen a step as well as shorten it, so `lr` is only their first guess."""
        return getattr(self.seen.optimizer, "search", "") in ("exact", "wolfe")

    def _is_jittery(self) -> bool:
        return self.seen.rises > 0.2 * len(self.seen.late_losses)

    def _limit(self, sharpness: float) -> str:
        """Plain descent's stability limit, as text."""
        seen, sharpness = self.seen, sharpness + self.seen.decay
        summed = seen.problem.objective_scale != 1
        known = seen.optimizer.plain_descent and sharpness > 0 and not (summed or seen.optimizer.clip)
        return f"2/{short(sharpness)} = {short(2 / sharpness)}" if known else ""

    def _share_of_limit(self) -> str:
        seen, lr = self.seen, self.seen.optimizer.lr
        if seen.optimizer.schedule != "constant":
            return f" Its learning rate is at most {short(lr)}, with the {seen.optimizer.schedule} schedule."
        if not (limit := self._limit(seen.sharpness)):
            return f" Its learning rate is {short(lr)}."
        share = short(50 * lr * (seen.sharpness + seen.decay))
        return f" Its learning rate, {short(lr)}, is {share}% of the stability limit {limit}."

    def _overshoot(self) -> str:
        seen, lr, name = self.seen, self.seen.optimizer.lr, self.seen.problem.loss_name
        if seen.verdict.cause == "undefined":
            text = seen.verdict.reason
        elif seen.end.failed:
            text = f"With lr {short(lr)}, it diverged at step {seen.step:,}."
        elif seen.last > seen.first and short(seen.first_loss) != short(seen.end.loss):
            went = f"from {short(seen.first_loss)} to {short(seen.end.loss)}"
            text = f"With lr {short(lr)}, the {name} rose {went} in {counted(seen.step, 'step')}."
        else:
            text = f"With lr {short(lr)}, {band(self.seen)}."
        for place, sharpness in ("at the start", seen.first_sharpness), ("at the end", seen.sharpness):
            if (limit := self._limit(sharpness)) and lr * (sharpness + seen.decay) > 1.999:
                return f"{text} The stability limit {place} is {limit}."
        return text

    def _noise(self) -> str:
        seen = self.seen
        sizes = f"off by about {short(seen.gradient_noise)}, and the true one has length {short(seen.slope)}"
        return f"Each step's gradient is {sizes}. So {band(self.seen)}."

    def _kink(self) -> str:
        seen = self.seen
        if seen.verdict.cause == "kink":
            return f"The slope jumps at a kink, and is still {short(seen.slope)} beside it. So {band(seen)}."
        if (
            seen.training
            and seen.training.settings.l1
            and not seen.noisy
            and seen.verdict.status != "descending"
        ):
            zeros, own = (int((w == 0).sum()) for w in (seen.bottom, seen.end.w))
            if zeros > own:
                return (
                    f"The L1 penalty has a kink where a weight is 0. At the lowest point found, {zeros} of "
                    f"{len(seen.bottom)} weights are exactly 0; here {own} are. So {band(seen)}."
                )
        return ""

    def _level(self) -> str:
        seen = self.seen
        if seen.verdict.cause in ("saddle", "plateau"):
            place = f" at {coordinates(seen.end.w)}" if seen.run.has_path else ""
            return f"{progress(seen)} The slope{place} is only {short(seen.slope)}."
        if seen.hidden_units and abs(seen.end.unexplained - 1) < 0.03:
            # A rate that is merely too small would have left the slope as it was.
            first = float(np.linalg.norm(seen.whole.gradient(seen.problem.start)))
            if seen.slope < 0.3 * first:
                slope = f"the slope has fallen from {short(first)} to {short(seen.slope)}"
                return f"{progress(seen)} Guessing gives {short(seen.guessing)}, and {slope}."
        return ""

    def _valley(self) -> str:
        """Networks are left out: every one has directions that are nearly level."""
        seen = self.seen
        if seen.hidden_units or not seen.sharpness > _ILL_CONDITIONED * abs(seen.curvature_ahead) > 0:
            return ""
        return (
            f"The curvature is {short(seen.sharpness)} across the valley and {short(seen.curvature_ahead)} "
            f"along it, a ratio of {short(seen.sharpness / abs(seen.curvature_ahead))}."
        )

    def _thrown(self) -> Iterator[Suspect]:
        seen = self.seen
        early = [seen.run.estimate(index).loss for index in range(min(8, len(seen.run.checkpoints)))]
        peak = float(seen.run.losses[: seen.step + 1].max() if seen.run.has_losses else max(early))
        if peak > seen.first_loss + abs(seen.first_loss - seen.lowest):
            text = f"With lr {short(seen.optimizer.lr)}, it first rose to {short(peak)}."
            yield Suspect("rate-too-large", f"{progress(seen)} {text}", seen.target, self.smaller_rate)

    # Fixes

    def smaller_rate(self, target: Target) -> Job[list[Outcome]]:
        seen, base = self.seen, self.seen.end
        if (stages := seen.run.optimizer.earlier) and seen.step <= stages[-1].until:
            # It failed before its present settings applied, so these must apply from the start.
            if not (unbranched := (yield from self._trials.attempt(Fix({"earlier": ()})))):
                return []
            return [unbranched, *(yield from self._trials.rates(unbranched, -1, target.score, target.cured))]
        return (yield from self._trials.rates(base, -1, target.score, target.cured))

    def larger_rate(self, target: Target) -> Job[list[Outcome]]:
        return self._trials.rates(self.seen.end, 1, target.score, target.cured)

    def longer(self, target: Target) -> Job[list[Outcome]]:
        lengths = (min(factor * self.seen.run.steps, MAX_STEPS) for factor in (2, 4, 10, LONGEST))
        return self._each([Fix(steps=steps) for steps in lengths], target)

    def _larger_and_longer(self, target: Target) -> Job[list[Outcome]]:
        best = min([self.seen.end, *(yield from self.larger_rate(target))], key=target.score)
        lengths = () if best is self.seen.end else (4, LONGEST)
        fixes = [Fix(best.fix.optimizer, steps=min(times * best.steps, MAX_STEPS)) for times in lengths]
        return (yield from self._each(fixes, target))

    def calmer(self, target: Target) -> Job[list[Outcome]]:
        """Steps that shrink, shorter steps, or larger batches."""
        seen = self.seen
        # A line search cannot get past a kink, so it goes too.
        unchecked = {"search": "none"} if getattr(seen.optimizer, "search", "none") != "none" else {}
        shrinking = Fix(unchecked | {"schedule": "cosine"})
        tried = yield from self._each(
            [shrinking] if unchecked or seen.optimizer.schedule != "cosine" else [], target
        )
        if not _cures(tried, target):
            base = tried[0] if unchecked and tried else seen.end
            tried += yield from self._trials.rates(base, -1, target.score, target.cured)
        if not _cures(tried, target) and seen.training and seen.noisy:
            size = 4 * seen.training.settings.batch_size
            sizes = [size, 0] if size < len(seen.training.data.train_targets) else [0]
            # The same number of epochs would now be fewer steps.
            steps = seen.run.steps if self._trials.experiment.epochs else 0
            tried += yield from self._each([Fix({}, {"batch_size": size}, steps) for size in sizes], target)
        return tried

    def with_momentum(self, target: Target) -> Job[list[Outcome]]:
        optimizer = self.seen.optimizer
        if optimizer.kind == "sgd":
            fixes = [Fix({"kind": "momentum", "momentum": share}) for share in (0.9, 0.99)]
        else:
            now = getattr(optimizer, "momentum", 1)
            fixes = [Fix({"momentum": share}) for share in (0.9, 0.99) if share > now]
        return self._each(fixes, target)

    def _settling(self, target: Target) -> Job[list[Outcome]]:
        """A rule whose steps keep their length swings at any constant rate."""
        seen, tried = self.seen, (yield from self.smaller_rate(target))
        if not (_cures(tried, target) or seen.went_up) and seen.optimizer.schedule == "constant":
            tried += yield from self._each([Fix({"schedule": "cosine"})], target)
        return tried

    def _released(self, fix: Fix, target: Target) -> Job[list[Outcome]]:
        """A larger rate may be needed too. It is tried only if the fix gains much by itself."""
        seen, tried = self.seen, (yield from self._each([fix], target))
        gains = max(target.helped, seen.last - (seen.first - seen.last) / 2)
        if tried and target.cured < target.score(tried[0]) < gains:
            tried += yield from self._trials.rates(tried[0], 1, target.score, target.cured)
        return tried

    def _with_curvature(self, target: Target) -> Job[list[Outcome]]:
        """A fix cannot remove a key, so the new rule must have all the settings of the old."""
        own, fixes = type(self.seen.optimizer).model_fields.keys(), []
        for rule in (LBFGS(), Newton()):
            if rule.kind != self.seen.optimizer.kind and own <= type(rule).model_fields.keys():
                search = {"search": rule.search} if "search" in own else {}
                fixes.append(Fix({"kind": rule.kind, "lr": rule.lr} | search))
        return self._each(fixes, target)

    def _line_search(self, target: Target) -> Job[list[Outcome]]:
        return self._each([Fix({"search": "backtracking"}), Fix({"search": "exact"})], target)

    def _along_the_valley(self, target: Target) -> Job[list[Outcome]]:
        tried = yield from self.with_momentum(target)
        if not _cures(tried, target) and self.seen.optimizer.kind == "line-search":
            tried += yield from self._each([Fix({"kind": "conjugate-gradient"})], target)
        return tried if _cures(tried, target) else tried + (yield from self.longer(target))

    def _way_out(self, target: Target) -> Job[list[Outcome]]:
        tried: list[Outcome] = []
        # With no slope at all, neither longer steps nor more of them lead anywhere.
        for fixes in (*((self.larger_rate, self.longer) if self.seen.slope else ()), self._other_start):
            tried += yield from fixes(target)
            if _cures(tried, target):
                break
        return tried

    def _other_start(self, target: Target) -> Job[list[Outcome]]:
        """Move the start ever further towards the bottom: first only along the axis with most to go."""
        seen, start, fixes = self.seen, self.seen.problem.start, []
        if not seen.training and "start" in type(seen.problem.settings).model_fields:
            way = seen.bottom - (start if seen.end.failed else seen.end.w)
            along = np.where(np.arange(len(way)) == np.abs(way).argmax(), way, 0)
            moves = [*(share * along for share in _NUDGES), *(share * way for share in _MOVES)]
            for move in moves if way.any() else ():
                pairs = zip(start, move, strict=True)
                moved = (float(f"{at + float(f'{by:.1g}'):.15g}") for at, by in pairs)
                fixes.append(Fix(problem={"start": tuple(moved)}))
        return self._each(fixes, target)

    def _each(self, fixes: list[Fix], target: Target) -> Job[list[Outcome]]:
        return self._trials.each(fixes, target.score, target.cured)


def _cures(tried: list[Outcome], target: Target) -> bool:
    return any(target.score(outcome) <= target.cured for outcome in tried)
