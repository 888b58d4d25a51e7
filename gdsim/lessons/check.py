"""Running a lesson to see that it tells the truth."""

from collections.abc import Iterator

import numpy as np

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.lessons.challenge import Challenge, Judgement
from gdsim.lessons.claims import Simulate
from gdsim.lessons.lesson import Lesson, Page
from gdsim.lessons.text import paragraphs
from gdsim.simulation import Simulation
from gdsim.tasks.jobs import finish


def check_lesson(lesson: Lesson) -> list[str]:
    """Run every page, claim and challenge, and typeset the maths. Returns a line for each failure."""
    failures = []
    for number, page in enumerate(lesson.pages, 1):
        with np.errstate(all="ignore"):
            found = [*_unprintable(page), *_untrue(page)]
        failures += [f"page {number}: {failure}" for failure in found]
    return failures


def _unprintable(page: Page) -> Iterator[str]:
    import ziamath

    fields = [(name, getattr(page, name)) for name in ("text", "question", "explanation")]
    for name, text in [*fields, *(("choices", choice) for choice in page.choices)]:
        for kind, latex in (span for paragraph in paragraphs(text) for span in paragraph):
            if kind in ("math", "display"):
                try:
                    # An unknown command is not an error to ziamath, which prints it, backslash and all.
                    printable = "\\" not in ziamath.Latex(latex).mathmlstr()
                except Exception:  # Its parser has no one class of error.
                    printable = False
                if not printable:
                    yield f"{name}: cannot typeset ${latex:.60}$"


def _untrue(page: Page) -> Iterator[str]:
    simulate = _simulator()
    try:
        simulate(page.experiment)
        if page.challenge:
            yield from _unfair(page.challenge, simulate)
    except InputError as error:
        yield str(error)
        return
    for number, claim in enumerate(page.claims, 1):
        try:
            yield from (f"claims[{number}]: {failure}" for failure in claim.failures(page.scene, simulate))
        except InputError as error:
            yield f"claims[{number}]: {error}"


def _unfair(challenge: Challenge, simulate: Simulate) -> Iterator[str]:
    def judged(experiment: Experiment) -> Judgement:
        simulation = simulate(experiment)
        return challenge.judge(finish(simulation.frame(simulation.steps)))

    if judged(challenge.staged).passed:
        yield "challenge: is already solved by the settings that the page stages"
    if not (judgement := judged(challenge.solution)).passed:
        yield f"challenge: solution: {judgement.message}"


def _simulator() -> Simulate:
    """Lets a page's claims share their runs."""
    made: dict[Experiment, Simulation] = {}

    def simulate(experiment: Experiment) -> Simulation:
        if experiment not in made:
            made[experiment] = Simulation(experiment)
        return made[experiment]

    return simulate
