"""The causes that a diagnosis can name, and what it takes to confirm one."""

from collections.abc import Callable
from typing import NamedTuple

from gdsim.studies.diagnosis.trials import Outcome, Score
from gdsim.tasks.jobs import Job

CAUSES = {
    "": "Nothing is wrong",
    "rate-too-large": "The learning rate is too large",
    "rate-too-small": "The learning rate is too small",
    "too-much-momentum": "There is too much momentum",
    "clipping": "The gradient is clipped too hard",
    "too-few-steps": "Too few steps",
    "ill-conditioning": "The problem is ill-conditioned",
    "unscaled-features": "The features are not scaled",
    "noise": "Noise in the gradient",
    "saddle": "Stuck at a saddle",
    "plateau": "On a plateau",
    "kink": "Caught on a kink",
    "no-minimum": "There is no minimum this way",
    "undefined": "The loss or the step is undefined",
    "no-line-search": "It needs a line search",
    "dead-units": "Units have died",
    "vanishing-gradients": "The gradients vanish",
    "symmetric-weights": "The first weights are all alike",
    "penalty": "The penalty is too strong",
    "underfitting": "The model is too simple",
    "overfitting": "The model overfits",
    "error": "The rule could not run",
    "unknown": "No cause was found",
}


class Target(NamedTuple):
    """A fix cures the run if its score is at most `cured`, and helps if it is at most `helped`."""

    score: Score
    cured: float
    helped: float


class Suspect(NamedTuple):
    cause: str
    # What was measured, as sentences.
    evidence: str
    target: Target
    # Tries fixes, and gives their outcomes with the smallest change first.
    fixes: Callable[[Target], Job[list[Outcome]]]
    # Whether the evidence shows the cause even if no fix helps.
    certain: bool = False
