"""What is wrong with a model or its data, which no optimizer can make up for."""

import math
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import Any

from gdsim.formatting import counted, listed
from gdsim.problems.training import symptoms
from gdsim.studies.diagnosis.descent import Descent
from gdsim.studies.diagnosis.evidence import Evidence
from gdsim.studies.diagnosis.fix import Fix
from gdsim.studies.diagnosis.suspects import Suspect, Target
from gdsim.studies.diagnosis.trials import Outcome, Trials
from gdsim.studies.diagnosis.wording import short
from gdsim.tasks.jobs import Job

# A fit is poor if it leaves more than this share of the loss of guessing.
_POOR_FIT = 0.25
_UNSCALED = 10
_MOST_FEATURES_TO_MULTIPLY = 5
_FEWEST_ROWS_TO_SPLIT = 40


class Model:
    """The suspects in training, and the fixes that change the model, the data or a penalty."""

    def __init__(self, evidence: Evidence, trials: Trials, descent: Descent) -> None:
        self.seen, self._trials, self._descent = evidence, trials, descent
        self._training, self._settings = evidence.training, evidence.training.settings

    def broken_network(self) -> Iterator[Suspect]:
        seen, units = self.seen, self.seen.hidden_units
        if not units:
            return
        if text := self._copies():
            fixes = partial(self._then_rates, [self._change(init="auto", start=())])
            certain = seen.verdict.cause == "symmetric-weights"
            yield Suspect("symmetric-weights", text, seen.target, fixes, certain)
        if seen.blew_up:
            return
        dead, certain = seen.dead_units or 0, seen.verdict.cause == "dead-units"
        if dead and (certain or dead >= 0.4 * units):
            yield Suspect("dead-units", self._deaths(dead), seen.target, self._revived, certain)
        if text := self._vanishing():
            yield Suspect("vanishing-gradients", text, seen.target, self._better_flow)

    def alike_units(self) -> Iterator[Suspect]:
        """A search from units that are alike may find nothing lower, though other first weights do."""
        now = self.seen.end.unexplained
        if now > 0.05 and (text := self._copies()):
            target = Target(attrgetter("unexplained"), now / 3, min(0.6 * now, now - 0.04))
            fixes = partial(self._each, [self._change(init="auto", start=())])
            yield Suspect("symmetric-weights", text, target, fixes)

    def unscaled(self) -> Iterator[Suspect]:
        features = [] if self._settings.standardize else symptoms.features(self._training)
        if not features:
            return
        large = max(features, key=lambda each: math.hypot(each.mean, each.deviation))
        small = min(features, key=attrgetter("deviation"))
        # The input of a bias is always 1.
        one = [1.0] if self._settings.bias else []
        if max([math.hypot(large.mean, large.deviation), *one]) < _UNSCALED * min([small.deviation, *one]):
            return
        sizes = [
            f"'{each.name}' has mean {short(each.mean)} and deviation {short(each.deviation)}"
            for each in dict.fromkeys([large, small])
        ]
        text = f"{'; '.join(sizes)}. No one learning rate suits all the weights."
        # Standardising changes the units of the loss and the meaning of a penalty, so shares are compared.
        seen, end = self.seen, self.seen.end
        penalty = 0.0 if seen.went_up else seen.last - end.luck - end.data_loss
        cured, helped = ((loss - penalty) / (seen.guessing or 1.0) for loss in seen.target[1:])
        target = Target(attrgetter("unexplained"), cured, min(helped, 1.0))
        yield Suspect(
            "unscaled-features", text, target, partial(self._then_rates, [self._change(standardize=True)])
        )

    def overfitting(self) -> Iterator[Suspect]:
        seen, end = self.seen, self.seen.end
        if seen.blew_up or not end.test_unexplained > max(1.5 * end.unexplained, end.unexplained + 0.1):
            return
        run, count = seen.run, len(seen.run.checkpoints)
        best = min(range(count - 1, 0, -max(1, count // 64)), key=lambda index: run.estimate(index).test_loss)
        step, lowest, last = run.checkpoint_steps[best], run.estimate(best).test_loss, end.metrics.test_loss
        rows = len(self._training.data.train_targets)
        text = (
            f"The loss is {short(end.data_loss)} on the training rows but {short(last)} on the test rows, "
            f"with {counted(len(end.w), 'weight')} for {counted(rows, 'row')}."
        )
        rose = run.estimate(count - 1).test_loss > max(1.25 * lowest, lowest + 0.05 * seen.guessing)
        if rose:
            text += f" The test loss was lowest at step {step:,}: {short(lowest)}."
        now = end.test_unexplained
        # Stopping before the model has learnt anything is no cure.
        helped = min(0.8 * now, now - 0.05, 0.95)
        target = Target(attrgetter("test_unexplained"), min(helped, end.unexplained + 0.05), helped)
        stronger = [self._change(l2=l2) for l2 in (0.001, 0.01, 0.1, 1.0) if l2 > self._settings.l2]
        fixes = [Fix(steps=step), *stronger] if rose else stronger
        yield Suspect("overfitting", text, target, partial(self._each, fixes), rose)

    def penalty(self) -> Iterator[Suspect]:
        seen, end = self.seen, self.seen.end
        strengths = {
            "l1": self._settings.l1,
            "l2": self._settings.l2,
            "weight_decay": seen.optimizer.weight_decay,
        }
        strengths = {name: value for name, value in strengths.items() if value}
        if not strengths or seen.went_up or end.unexplained < 0.1:
            return
        named = listed([f"{name} {short(value)}" for name, value in strengths.items()])
        largest = self._training.largest_weight(end.w)
        text = f"With {named}, no weight is larger than {short(largest)}. Without the penalty, {self._fit()}"
        fixes = []
        for share in (0.1, 0.01, 0.001, 0.0):
            weaker = {name: float(f"{share * value:.3g}") for name, value in strengths.items()}
            decay = {"weight_decay": weaker.pop("weight_decay")} if "weight_decay" in weaker else {}
            fixes.append(Fix(decay, weaker))

        def score(outcome: Outcome) -> float:
            """Every penalty costs some of the fit. It is too strong only if the test rows suffer too."""
            return math.inf if outcome.test_unexplained > 0.9 * end.test_unexplained else outcome.unexplained

        now = end.unexplained
        target = Target(score, min(now / 3, now - 0.1), now - max(0.1, 0.3 * min(now, 1)))
        certain = seen.verdict.cause == "penalty" and now > 0.9
        yield Suspect("penalty", text, target, partial(self._each, fixes), certain)

    def underfitting(self) -> Iterator[Suspect]:
        seen, settings, now = self.seen, self._settings, self.seen.end.unexplained
        if seen.blew_up or min(now, seen.lowest / (seen.guessing or 1.0)) < _POOR_FIT:
            return
        fixes = [] if settings.bias else [self._change(bias=True)]
        if seen.hidden_units:
            wider = tuple(max(2 * units, 16) for units in settings.hidden)
            fixes += [self._change(hidden=wider)] if min(settings.hidden) < 64 else []
        else:
            if self._training.data.features <= _MOST_FEATURES_TO_MULTIPLY:
                fixes += [self._change(degree=settings.degree + more) for more in (1, 2)]
            fixes.append(self._change(model="mlp", hidden=(16,), init="auto"))
        size = counted(len(seen.end.w), "weight")
        text = f"With {size}, a search finds no loss below {short(seen.lowest)}. Here {self._fit()}"
        target = Target(attrgetter("unexplained"), now / 3, 0.6 * now)
        yield Suspect("underfitting", text, target, partial(self._richer, fixes))

    # Evidence

    def _copies(self) -> str:
        seen, training = self.seen, self._training
        if not (copies := symptoms.copied_units(training, training.start)):
            return ""
        text = f"{copies} of {seen.hidden_units} hidden units start with the same weights as another unit"
        still = 0 if seen.end.failed else symptoms.copied_units(training, seen.end.w)
        return f"{text} of their layer{f', and {still} are still copies at the end' if still else ''}."

    def _fit(self) -> str:
        end = self.seen.end
        score = (
            f"{end.metrics.accuracy:.0%} correct"
            if "classes" in self._training.offers
            else f"R² {short(end.metrics.accuracy)}"
        )
        guessing = short(self.seen.guessing)
        return f"the training loss is {short(end.data_loss)} ({score}); guessing gives {guessing}."

    def _deaths(self, dead: int) -> str:
        run, count = self.seen.run, self._training.dead_units
        of_all = f"{dead} of {self.seen.hidden_units} hidden units"
        if (at_first := count(self._training.start)) >= dead:
            return (
                f"{of_all} are dead, as were {at_first} at the start: no row sends a gradient through them."
            )
        step = next((state.t for state in run.checkpoints if count(state.w) >= dead), self.seen.step)
        already = f" ({at_first} from the start)" if at_first else ""
        return f"{of_all} were dead by step {step:,}{already}: no row sends a gradient through them."

    def _vanishing(self) -> str:
        training, w = self._training, self.seen.end.w
        for place, point in ("At the start", training.start), ("At the end", w):
            first, *_, last = symptoms.layer_gradients(training, point)
            if len(self._settings.hidden) > 1 and last > 100 * first > 0:
                sizes = f"{short(first)} in the first layer and {short(last)} in the last"
                return f"{place}, the gradient is about {sizes}, with {self._settings.activation} units."
        if (share := symptoms.saturated_share(training, w)) > 0.7:
            return f"{share:.0%} of a layer's outputs lie on the flat ends of {self._settings.activation}."
        return ""

    # Fixes

    def _change(self, **changes: Any) -> Fix:
        """Names all that changes, such as chosen first weights that no longer fit, and nothing else."""
        after = changes | ({"start": ()} if changes.keys() & {"bias", "hidden", "degree"} else {})
        return Fix(
            problem={name: value for name, value in after.items() if value != getattr(self._settings, name)}
        )

    def _each(self, fixes: list[Fix], target: Target) -> Job[list[Outcome]]:
        return self._trials.each([fix for fix in fixes if fix != Fix()], target.score, target.cured)

    def _then_rates(self, fixes: list[Fix], target: Target) -> Job[list[Outcome]]:
        """A changed problem may need another learning rate too."""
        tried = yield from self._each(fixes, target)
        best = min(tried, key=target.score, default=None)
        for direction in (1, -1) if best and not best.failed else (-1,):
            if best and min(map(target.score, tried)) > target.cured:
                tried += yield from self._trials.rates(best, direction, target.score, target.cured)
        return tried

    def _revived(self, target: Target) -> Job[list[Outcome]]:
        tried = yield from self._descent.smaller_rate(target)
        # Another activation changes much else, so its success alone would not show that the deaths mattered.
        if self.seen.verdict.cause == "dead-units" and all(
            target.score(each) > target.cured for each in tried
        ):
            tried += yield from self._then_rates([self._change(activation="tanh")], target)
        return tried

    def _better_flow(self, target: Target) -> Job[list[Outcome]]:
        saturated = symptoms.saturated_share(self._training, self.seen.end.w) > 0.7
        tried = yield from (self._descent.smaller_rate if saturated else self._descent.larger_rate)(target)
        if all(target.score(each) > target.cured for each in tried):
            fixes = [
                self._change(init="auto", start=()),
                *(self._change(activation=name) for name in ("relu", "tanh")),
            ]
            tried += yield from self._then_rates(fixes, target)
        return tried

    def _richer(self, fixes: list[Fix], target: Target) -> Job[list[Outcome]]:
        """Only models that also do better on rows that they have not seen: any large one can learn noise."""
        before, split = self.seen.end, {}
        if math.isnan(before.test_unexplained) and self._training.data.rows >= _FEWEST_ROWS_TO_SPLIT:
            split = {"test_fraction": 0.25}
            before = (yield from self._trials.attempt(Fix(problem=split))) or before
        kept = []
        for fix in fixes:
            for outcome in (yield from self._each([fix], target)):
                if target.score(outcome) > target.helped or outcome.loss >= self.seen.end.loss:
                    continue
                tested = yield from self._trials.attempt(Fix(problem=fix.problem | split))
                if tested and not tested.test_unexplained > 0.75 * before.test_unexplained:
                    kept.append(outcome)
            if any(target.score(each) <= target.cured for each in kept):
                break
        return kept
