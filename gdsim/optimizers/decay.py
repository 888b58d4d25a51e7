"""Finds whether the rule itself applies weight decay, or `grad` does."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from gdsim.optimizers.gradient import Functions, Gradient, dot
from gdsim.optimizers.rule import DecayRead, Rule


def adds_decay(rule: Rule) -> bool:
    """Whether `grad` adds weight decay: it is on, and the rule does not apply it itself."""
    if rule.decoupled or not np.any(rule.weight_decay):
        return False
    settings = tuple((name, value) for name, value in rule if isinstance(value, int | float | str))
    return not _reads_decay(type(rule), settings)


@lru_cache(maxsize=256)
def _reads_decay(cls: Any, settings: tuple[tuple[str, Any], ...]) -> bool:
    """Run a few steps on a quadratic with the setting removed, and see whether the rule asks for it."""
    rule, w, grad = cls.model_construct(**dict(settings)), np.array([1.0, -2.0]), Gradient(0, 0, None, None)
    del vars(rule)["weight_decay"]
    grad.objective = Functions(np.copy, lambda w: dot(w, w) / 2, lambda w: np.eye(2), ((2,),), False)
    # Other errors are reported by the real run.
    with suppress(Exception, SystemExit), np.errstate(all="ignore"):
        try:
            last = rule.first_memory(w)
            # The last step number finds a decay that starts late.
            for t in (1, 2, 3, 10**6):
                last = rule.rule(w, grad, last, t)
        except DecayRead:
            return True
    return False
