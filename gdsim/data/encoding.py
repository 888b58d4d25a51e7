"""How features become a model's inputs: gaps filled, products formed, categories made one-hot."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from gdsim.data.limits import MAX_INPUTS, refuse_beyond
from gdsim.data.samples import Variable
from gdsim.formatting import counted
from gdsim.settings import Array


class Encoding:
    """Fitted on the training rows alone. The inputs are the numeric terms, then the categories."""

    def __init__(self, features: Sequence[Variable], train: Array, degree: int) -> None:
        self.report: list[str] = []
        self.numeric = [feature for feature in features if not feature.levels]
        count = len(self.numeric)
        advice = "lower the degree or use fewer columns"
        refuse_beyond(MAX_INPUTS, comb(count + degree, degree) - 1, "polynomial features", advice)
        terms = [t for n in range(degree) for t in combinations_with_replacement(range(count), n + 1)]
        places = {term: place for place, term in enumerate(terms)}
        # Each product is an earlier term times one feature.
        self._products = [(places[term[:-1]], term[-1]) for term in terms[count:]]
        self.terms = len(terms)
        self.names = [self._term_name(term) for term in terms]
        self._medians = [self._median(feature, train) for feature in self.numeric]
        self._categories = [self._category(feature, train) for feature in features if feature.levels]
        refuse_beyond(MAX_INPUTS, len(self.names), "inputs after encoding", "use fewer columns")

    def numbers(self, rows: Array) -> Array:
        """The numeric features of some rows, in their own units and with no gaps."""
        numbers = np.empty((len(self.numeric), len(rows)))
        for out, feature, median in zip(numbers, self.numeric, self._medians, strict=True):
            out[:] = feature.values[rows]
            out[np.isnan(out)] = median
        return numbers.T

    def expand(self, numbers: Array) -> Array:
        """The numbers, followed by their products."""
        count = len(self.numeric)
        terms = np.empty((self.terms, len(numbers)))
        terms[:count] = numbers.T
        with np.errstate(all="ignore"):
            for out, (term, feature) in zip(terms[count:], self._products, strict=True):
                np.multiply(terms[term], terms[feature], out=out)
        return terms.T

    def fill(self, out: Array, rows: Array) -> None:
        out[:, : self.terms] = self.expand(self.numbers(rows))
        start = self.terms
        for feature, shown, commonest in self._categories:
            codes = feature.values[rows]
            out[:, start : start + len(shown)] = np.where(codes < 0, commonest, codes)[:, None] == shown
            start += len(shown)

    def _term_name(self, term: tuple[int, ...]) -> str:
        powers = Counter(term).items()
        return " × ".join(self.numeric[i].name + (f"^{power}" if power > 1 else "") for i, power in powers)

    def _median(self, feature: Variable, train: Array) -> float:
        gaps = int(np.isnan(feature.values).sum())
        if not gaps:
            return 0.0
        known = feature.values[train]
        known = known[~np.isnan(known)]
        median = float(np.median(known)) if len(known) else 0.0
        self._note_gaps(feature, gaps, f"the training rows' median, {median:g}" if len(known) else "0")
        return median

    def _category(self, feature: Variable, train: Array) -> tuple[Variable, Array, int]:
        counts = np.bincount(feature.values[train] + 1, minlength=len(feature.levels) + 1)[1:]
        seen, commonest = np.flatnonzero(counts), int(counts.argmax())
        if gaps := int((feature.values < 0).sum()):
            self._note_gaps(feature, gaps, f"the training rows' commonest, '{feature.levels[commonest]}'")
        if unseen := int(np.append(counts == 0, False)[feature.values].sum()):
            self.report.append(
                f"'{feature.name}' has a category unseen in training in {counted(unseen, 'test row')}; "
                "its inputs are 0 there."
            )
        # One input says all about two categories.
        shown = seen[1:] if len(seen) == 2 else seen if len(seen) else np.array([commonest])
        self.names += [f"{feature.name} = {feature.levels[level]}" for level in shown]
        return feature, shown, commonest

    def _note_gaps(self, feature: Variable, gaps: int, filling: str) -> None:
        self.report.append(f"Filled {counted(gaps, 'missing value')} of '{feature.name}' with {filling}.")
