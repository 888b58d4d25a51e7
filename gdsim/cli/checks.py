"""The two things that `gdsim check` checks. Each prints what it finds."""

from pathlib import Path

from gdsim.cli.terminal import say
from gdsim.errors import InputError, unknown
from gdsim.lessons import check_lesson, load_lesson
from gdsim.optimizers import describe_failure, first_departure, kinds, load_plugin
from gdsim.optimizers.check import STEPS


def optimizers_agree(file: Path, against: str) -> bool:
    reference = kinds().get(against.lower())
    if reference is None:
        raise InputError("--against: " + unknown("kind", against.lower(), kinds()))
    agree = True
    for candidate in load_plugin(file):
        try:
            departure = first_departure(candidate, reference)
        except Exception as error:  # A student's rule may raise anything.
            raise InputError(f"{candidate.title}: {describe_failure(error)}") from None
        say(f"{candidate.title}: {departure or f'agrees with {reference.title} for all {STEPS} steps.'}")
        agree &= departure is None
    return agree


def lesson_holds(source: str) -> bool:
    lesson = load_lesson(source)
    for warning in filter(
        None, dict.fromkeys(page.experiment.problem.file_warning() for page in lesson.pages)
    ):
        say(warning)
    failures = check_lesson(lesson)
    say("\n".join(failures) or f"{lesson.title}: every claim holds, and every challenge can be solved.")
    return not failures
