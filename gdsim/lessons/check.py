"""Running a lesson to check its claims, challenges and formulas."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.lessons.challenge import Challenge, Judgement
from gdsim.lessons.claims import Simulate
from gdsim.lessons.lesson import Lesson, Page
from gdsim.simulation import Simulation
from gdsim.tasks.jobs import finish


def check_lesson(lesson: Lesson) -> list[str]:
    """Run every page, claim and challenge, and typeset the maths. Returns a line for each failure."""
    failures = []
    for number, page in enumerate(lesson.pages, 1):
        with np.errstate(all="ignore"):
            found = [*_formula_failures(page), *_run_failures(page)]
        failures += [f"page {number}: {failure}" for failure in found]
    return failures


def _formula_failures(page: Page) -> Iterator[str]:
    import ziamath

    for name, (_, latex) in page.formulas():
        try:
            # ziamath raises no error for an unknown command: it prints it, with its backslash.
            printable = "\\" not in ziamath.Latex(latex).mathmlstr()
        except Exception:  # Its parser raises errors of many classes.
            printable = False
        if not printable:
            yield f"{name}: cannot typeset ${latex:.60}$"


def _run_failures(page: Page) -> Iterator[str]:
    # The page's claims share their runs.
    simulate = cache(Simulation)
    try:
        simulate(page.experiment)
        if page.challenge:
            yield from _challenge_failures(page.challenge, simulate)
    except InputError as error:
        yield str(error)
        return
    for number, claim in enumerate(page.claims, 1):
        try:
            yield from (f"claims[{number}]: {failure}" for failure in claim.failures(page.scene, simulate))
        except InputError as error:
            yield f"claims[{number}]: {error}"


def _challenge_failures(challenge: Challenge, simulate: Simulate) -> Iterator[str]:
    def judged(experiment: Experiment) -> Judgement:
        simulation = simulate(experiment)
        return challenge.judge(finish(simulation.frame(simulation.steps)))

    if judged(challenge.original).passed:
        yield "challenge: is already solved by the settings that the page stages"
    if not (judgement := judged(challenge.solution)).passed:
        yield f"challenge: solution: {judgement.message}"
