"""From suspects to a finding for each run."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gdsim.errors import InputError, Progress, no_progress, unknown
from gdsim.experiment import Experiment, Source, experiment_of
from gdsim.problems.base import Problem
from gdsim.simulation import Simulation
from gdsim.simulation.divergence import divergence
from gdsim.simulation.result import strict_json
from gdsim.simulation.verdicts import judge
from gdsim.studies.diagnosis.descent import Descent
from gdsim.studies.diagnosis.evidence import Evidence
from gdsim.studies.diagnosis.fix import Fix
from gdsim.studies.diagnosis.model import Model
from gdsim.studies.diagnosis.suspects import Suspect, Target
from gdsim.studies.diagnosis.trials import Outcome, Trials, outcome_of
from gdsim.studies.diagnosis.wording import apart, short
from gdsim.tasks.jobs import WAIT, Job, T

_OF_THE_NETWORK = ("dead-units", "symmetric-weights")
_OF_THE_STEP = (
    "no-line-search", "rate-too-large", "rate-too-small", "too-much-momentum", "clipping", "kink", "noise",
)  # fmt: skip


@dataclass(frozen=True)
class Finding:
    """Why one run went as it did. `cause` is a key of `CAUSES`. A figure that does not apply is NaN."""

    place: int  # in the experiment's optimizers, from 0
    label: str
    status: str
    cause: str
    # What was measured; and what the fix did, or that none was found.
    evidence: str
    remedy: str
    loss: float
    fix: Fix | None
    loss_with_fix: float
    sharpness: float
    dead_units: int | None

    @property
    def reason(self) -> str:
        return f"{self.evidence} {self.remedy}".strip()

    def to_data(self) -> dict[str, Any]:
        names = (
            "label",
            "status",
            "cause",
            "reason",
            "loss",
            "fix",
            "loss_with_fix",
            "sharpness",
            "dead_units",
        )
        return strict_json(
            {name: getattr(self, name) for name in names} | {"fix": self.fix and self.fix.to_data()}
        )


@dataclass(frozen=True)
class Diagnosis:
    runs: tuple[Finding, ...]
    progress: float = 1.0

    def __getitem__(self, label: str) -> Finding:
        by_label = {run.label: run for run in self.runs}
        if label not in by_label:
            raise KeyError(unknown("label", label, by_label))
        return by_label[label]

    def to_data(self) -> dict[str, Any]:
        """What `gdsim diagnose --json` prints."""
        return {"runs": [run.to_data() for run in self.runs]}


def diagnose(
    experiment: Source, progress: Progress = no_progress, problem: Problem | None = None
) -> Diagnosis:
    """Why each run of an experiment, a file or an example went as it did, with a fix that was tried."""
    with closing(diagnose_stages(experiment_of(experiment), problem)) as stages:
        for result in filter(None, stages):
            progress(result.progress)
    return result


def diagnose_stages(
    experiment: Experiment, problem: Problem | None = None, places: Sequence[int] = ()
) -> Job[None]:
    """Yields the `Diagnosis` so far after each run: of those at `places`, or else of all that are enabled."""
    places = places or [place for place, each in enumerate(experiment.optimizers) if each.enabled]
    if not places:
        raise InputError("optimizers: there is nothing to diagnose; add or enable one under [[optimizers]]")
    problem = problem or experiment.problem.build(experiment.seed)
    found: list[Finding] = []
    for place in places:
        alone = experiment.replace(optimizers=[experiment.optimizers[place]])
        finding = yield from _quietly(_examine(alone, problem))
        found.append(replace(finding, place=place, label=experiment.labels[place]))
        yield Diagnosis(tuple(found), len(found) / len(places))


def _quietly(job: Job[T]) -> Job[T]:
    """Without NumPy's warnings, which failing runs would give, and without the job's own partial results."""
    with closing(job):
        while True:
            try:
                with np.errstate(all="ignore"):
                    waits = next(job) is WAIT
            except StopIteration as done:
                return done.value
            if waits:
                time.sleep(0.0005)
            yield


def _examine(experiment: Experiment, problem: Problem) -> Job[Finding]:
    (run,) = Simulation(experiment, problem).runs
    end = yield from outcome_of(Fix(), run, run.steps)
    verdict = yield from judge(run, run.steps)
    seen, trials = Evidence(end, verdict), Trials(experiment, run)
    cause, evidence, remedy, fix, loss = "error", verdict.reason, "", None, math.nan
    if not verdict.is_error:
        yield from seen.search()
        suspect, fixed = yield from _weigh(_suspects(seen, trials), seen)
        cause, evidence = (suspect.cause, suspect.evidence) if suspect else _without_a_suspect(seen)
        if suspect and fixed:
            remedy, fix, loss = _remedy(seen, suspect, fixed), fixed.fix, fixed.loss
        elif cause not in ("", "no-minimum") and (trials.count or trials.exhausted):
            limit = ", up to the limit on work," if trials.exhausted else ""
            remedy = f"None of the changes that were tried{limit} helped enough."
    figures = end.metrics.loss, fix, loss, seen.sharpness, seen.dead_units
    return Finding(0, "", verdict.status, cause, evidence, remedy, *figures)


def _suspects(seen: Evidence, trials: Trials) -> Iterator[Iterable[Suspect]]:
    """Groups of rival explanations. A later group is asked only if no fix from an earlier one helps much."""
    descent = Descent(seen, trials)
    model = Model(seen, trials, descent) if seen.training else None
    short_of_it = seen.fell_short
    if not model:
        if short_of_it and not seen.no_minimum:
            yield (*descent.overshooting(), *descent.slowness())
            yield descent.rate_and_length()
            yield descent.narrow_valley()
        if not (seen.no_minimum or seen.blew_up):
            yield descent.decay()
        return
    if seen.verdict.cause != "unstable":
        yield model.overfitting()
    # Near the lowest loss of a poor model, the model matters more than the rest of the way.
    held_up = seen.training.settings.l1 or seen.verdict.cause in _OF_THE_NETWORK
    if not short_of_it or seen.verdict.cause == "penalty" or (seen.lowest > 0.75 * seen.last and not held_up):
        yield () if short_of_it else model.alike_units()
        yield model.penalty()
        yield model.underfitting()
    if short_of_it:
        yield model.broken_network()
        suspects = (*descent.overshooting(), *model.unscaled(), *descent.slowness())
        # Only a change to the optimizer's step is smaller than standardising.
        yield sorted(suspects, key=lambda each: each.cause not in _OF_THE_STEP)
        yield descent.rate_and_length()
        yield descent.narrow_valley()
        yield model.alike_units()
        yield model.penalty()
        yield model.underfitting()


def _weigh(groups: Iterable[Iterable[Suspect]], seen: Evidence) -> Job[tuple[Suspect | None, Outcome | None]]:
    """The first suspect whose fix cures the run; or the one whose fix helps most; or one that is certain."""
    certain = None
    best: tuple[Suspect, Outcome] | None = None
    for group in groups:
        for suspect in group:
            certain = certain or (suspect if suspect.certain else None)
            tried = yield from suspect.fixes(suspect.target)
            tried = [each for each in tried if suspect.certain or _has_learnt(each, seen)]
            if not (fixed := (yield from _smallest(tried, suspect.target, seen))):
                continue
            if suspect.target.score(fixed) <= suspect.target.cured:
                return suspect, fixed
            # A later suspect needs a larger change, so it must do clearly better.
            if not best or _left(suspect, fixed) < _left(*best) / 2:
                best = suspect, fixed
        if best and _left(*best) < 0.5:
            break
    return best or (certain, None)


def _has_learnt(outcome: Outcome, seen: Evidence) -> bool:
    """A fit that is worse than guessing confirms no cause, unless the model can do no better."""
    if not seen.training or outcome.unexplained < 1:
        return True
    return seen.fell_short and seen.height(outcome) <= 1.1 * seen.lowest


def _left(suspect: Suspect, outcome: Outcome) -> float:
    """How far an outcome is from a cure: 0 at a cure, and 1 where it only just helps."""
    score, cured, helped = suspect.target
    return (score(outcome) - cured) / (helped - cured)


def _smallest(tried: list[Outcome], target: Target, seen: Evidence) -> Job[Outcome | None]:
    """The first outcome that cures the run or, if none does, that helps nearly as much as any."""
    harm = 1.2 * seen.end.test_unexplained + 0.03
    helpful = [
        each for each in tried if target.score(each) <= target.helped and not each.test_unexplained > harm
    ]
    while helpful:
        best = min(map(target.score, helpful))
        enough = max(target.cured, best + 0.2 * (best - target.cured))
        chosen = next(each for each in helpful if target.score(each) <= enough or target.score(each) == best)
        # A low loss at the last step proves nothing if the run is on its way up.
        if not (yield from divergence(chosen.run, chosen.steps)):
            return chosen
        helpful.remove(chosen)
    return None


def _remedy(seen: Evidence, suspect: Suspect, fixed: Outcome) -> str:
    end, name = seen.end, seen.problem.loss_name
    before, after = end.loss, fixed.loss
    if suspect.cause == "overfitting":
        name, before, after = "test loss", end.metrics.test_loss, fixed.metrics.test_loss
    elif "standardize" in fixed.fix.problem and "classes" not in seen.problem.offers:
        name, before, after = "training R²", end.metrics.accuracy, fixed.metrics.accuracy
    elif fixed.fix.problem.keys() & {"l1", "l2", "standardize"} and end.data_loss != end.loss:
        name, before, after = "training loss without the penalty", end.data_loss, fixed.data_loss
    elif before <= after < before + end.luck:
        was, becomes = apart(float(end.last_losses.mean()), after)
        lucky = f"Without it, the last step is a lucky one: the average near the end is {was}."
        return f"With {fixed.fix}, the {name} reaches {becomes}. {lucky}"
    was, becomes = apart(before, after)
    instead = ", and the run does not diverge" if end.failed else f" instead of {was}"
    return f"With {fixed.fix}, the {name} reaches {becomes}{instead}."


def _without_a_suspect(seen: Evidence) -> tuple[str, str]:
    """The cause and the evidence, where no suspect was confirmed."""
    verdict, loss, floor = seen.verdict, seen.end.loss, seen.problem.floor
    if seen.no_minimum:
        return "no-minimum", seen.no_minimum
    if seen.fell_short:
        return "unknown", verdict.reason
    if seen.training:
        more = f"The training loss ends at {short(loss)}, where guessing gives {short(seen.guessing)}."
        more = more if seen.guessing else ""
    elif verdict.status != "converged":
        left, whole = short(max(seen.last - seen.end.luck - seen.lowest, 0)), short(seen.first - seen.lowest)
        more = f"Only {left} is left of a descent of {whole}."
    elif floor is not None and not seen.decay and loss - floor > 0.01 * (seen.first - floor) > 0:
        more = f"It is a local minimum: the lowest of all is {short(floor)}."
    else:
        more = ""
    return "", f"{verdict.reason} {more}".strip()
