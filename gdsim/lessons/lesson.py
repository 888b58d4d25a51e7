"""The lesson file, and the lessons that are built in."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from gdsim.errors import InputError
from gdsim.experiment import FORMAT_VERSION, Experiment, check_version, examples
from gdsim.files import locate, read_toml, resource
from gdsim.lessons.challenge import Challenge, Rules
from gdsim.lessons.claims import Claim
from gdsim.lessons.scene import Scene, Toml, at
from gdsim.lessons.text import Span, paragraphs
from gdsim.settings import Settings, lower_keys

MAX_PAGES = 200
MAX_CLAIMS = 50
MAX_CHOICES = 8
MAX_TEXT = 5000


def _readable(text: str) -> str:
    paragraphs(text)
    return text.strip()


Title = Annotated[str, Field(min_length=1, max_length=200)]
Prose = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(_readable)]


class _WrittenPage(Settings):
    title: Title
    text: Prose = ""
    question: Prose = ""
    choices: tuple[Prose, ...] = Field((), max_length=MAX_CHOICES)
    answer: int | None = None
    explanation: Prose = ""
    experiment: Any = None
    change: Toml = {}
    challenge: Rules | None = None
    claims: tuple[Claim, ...] = Field((), max_length=MAX_CLAIMS)

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        if not self.question:
            if self.choices or self.answer is not None:
                raise InputError("question: is missing, though the page has choices or an answer")
        elif self.challenge:
            raise InputError("challenge: a page has either a question or a challenge, not both")
        elif len(self.choices) < 2 or not all(self.choices):
            raise InputError("choices: a question needs at least two, none of them empty")
        elif not 1 <= (self.answer or 0) <= len(self.choices):
            raise InputError(f"answer: should be the number of a choice, from 1 to {len(self.choices)}")
        return self


class _WrittenLesson(Settings):
    version: int = FORMAT_VERSION
    title: Title
    summary: str = Field("", max_length=MAX_TEXT)
    pages: tuple[Any, ...]

    @field_validator("pages", mode="before")
    @classmethod
    def _a_list_of_tables(cls, given: Any) -> Any:
        if not isinstance(given, tuple) or not given or not all(isinstance(page, dict) for page in given):
            raise InputError("each page starts with [[pages]], in double brackets")
        if len(given) > MAX_PAGES:
            raise InputError(f"{len(given):,} are more than the limit of {MAX_PAGES}")
        return given


@dataclass(frozen=True)
class Page:
    title: str
    text: str
    question: str
    choices: tuple[str, ...]
    # The index of the right choice; 0 on a page without a question.
    answer: int
    explanation: str
    challenge: Challenge | None
    claims: tuple[Claim, ...]
    scene: Scene = field(repr=False, compare=False)
    experiment: Experiment

    def formulas(self) -> list[tuple[str, Span]]:
        """Each formula, with the key that it is written under."""
        texts = [(name, getattr(self, name)) for name in ("text", "question", "explanation")]
        texts += [("choices", choice) for choice in self.choices]
        return [(key, s) for key, text in texts for spans in paragraphs(text) for s in spans if s.is_formula]


@dataclass(frozen=True)
class Lesson:
    title: str
    summary: str
    pages: tuple[Page, ...]


def lessons() -> dict[str, Path]:
    """The built-in lessons by name, in the order of the numbers that their files start with."""
    return {path.stem.partition("-")[2]: path for path in sorted(resource("lessons").glob("*.toml"))}


def lesson_titles() -> dict[str, str]:
    return {name: read_toml(path)["title"] for name, path in lessons().items()}


def is_lesson(source: str | os.PathLike[str]) -> bool:
    """Whether to open this as a lesson and not as an experiment."""
    if not os.path.isfile(source):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        return str(source).lower() in lessons().keys() - examples().keys()
    try:
        return "pages" in lower_keys(read_toml(Path(source)))
    except InputError:
        return False


def load_lesson(source: str | os.PathLike[str]) -> Lesson:
    """Read a lesson file, or the built-in lesson of that name."""
    path = locate(source, "lesson", lessons())
    with at(path.name):
        return _lesson(read_toml(path), path.parent)


def _lesson(data: Toml, folder: Path) -> Lesson:
    lowered = lower_keys(data)
    check_version(lowered)
    if "pages" not in lowered:
        raise InputError("is not a lesson: it has no [[pages]]")
    written = _WrittenLesson.parse(data)
    pages: list[Page] = []
    for number, page in enumerate(written.pages, 1):
        with at(f"page {number}"):
            pages.append(_page(_WrittenPage.parse(page), pages[-1].scene if pages else None, folder))
    return Lesson(written.title, written.summary, tuple(pages))


def _page(page: _WrittenPage, scene: Scene | None, folder: Path) -> Page:
    with at("experiment"):
        if page.experiment is not None:
            scene = Scene.of(page.experiment, folder)
        if scene is None:
            raise InputError("is missing; the first page needs one")
    with at("change"):
        scene = scene.changed(page.change)
    experiment = scene.experiment
    if experiment.view.selected > len(experiment.optimizers):
        raise InputError(f"view.selected: there is no optimizer {experiment.view.selected} on this page")
    if 0 < experiment.steps < experiment.view.step:
        raise InputError(f"view.step: is past the end of the run, {experiment.steps:,}")
    for number, claim in enumerate(page.claims, 1):
        with at(f"claims[{number}]"):
            claim.check(scene)
    with at("challenge"):
        challenge = Challenge.of(page.challenge, scene) if page.challenge else None
    prose = page.title, page.text, page.question, page.choices, (page.answer or 1) - 1, page.explanation
    return Page(*prose, challenge, page.claims, scene, experiment)
