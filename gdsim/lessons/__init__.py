"""Lessons: pages that set up an experiment, ask for a prediction and explain what happened."""

from gdsim.lessons.challenge import Challenge, Judgement
from gdsim.lessons.check import check_lesson
from gdsim.lessons.claims import Claim
from gdsim.lessons.lesson import Lesson, Page, is_lesson, lesson_titles, lessons, load_lesson
from gdsim.lessons.text import Span, paragraphs

__all__ = [
    "Challenge",
    "Claim",
    "Judgement",
    "Lesson",
    "Page",
    "Span",
    "check_lesson",
    "is_lesson",
    "lesson_titles",
    "lessons",
    "load_lesson",
    "paragraphs",
]
