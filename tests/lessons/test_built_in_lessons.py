import pytest
import ziamath

from gdsim.experiment import examples
from gdsim.lessons import check_lesson, is_lesson, lesson_titles, lessons, load_lesson, paragraphs
from gdsim.simulation import Simulation, finish

VIEWS = {
    "surface": {"contour", "3d", "both", "basins", "sweep"},
    "training": {"data", "maps", "contour", "3d", "weights"},
}


@pytest.fixture(scope="module", params=lessons())
def lesson(request):
    return load_lesson(request.param)


def spans(text):
    return [span for paragraph in paragraphs(text) for span in paragraph]


def words(text):
    return sum(1 if kind in ("math", "display") else len(text.split()) for kind, text in spans(text))


def test_the_course_is_listed_in_order_and_opens_by_name():
    titles = lesson_titles()
    assert len(titles) == 15
    assert list(titles)[:2] == ["the-gradient", "learning-rate"]
    assert not titles.keys() & examples().keys()
    assert all(is_lesson(name) and load_lesson(name.upper()).title == titles[name] for name in titles)


def test_claims_hold_challenges_are_fair_and_maths_typesets(lesson):
    assert check_lesson(lesson) == []


def test_every_page_is_backed_by_a_run_and_explained(lesson):
    assert 3 <= len(lesson.pages) <= 5
    assert lesson.summary
    assert lesson.pages[-1].challenge
    for page in lesson.pages:
        assert page.question or page.challenge
        assert page.claims and page.explanation


def test_pages_can_be_read_from_the_back_of_a_hall(lesson):
    for page in lesson.pages:
        assert words(page.text) <= 60 and words(page.explanation) <= 60, page.title
        assert all(words(choice) <= 6 for choice in page.choices), page.title
        for kind, latex in spans(page.text) + spans(page.explanation):
            assert kind != "display" or ziamath.Latex(latex, size=20).getsize()[0] < 300, latex


def test_each_view_suits_its_problem_and_plots_a_term_that_exists(lesson):
    for page in lesson.pages:
        view = page.experiment.view
        assert view.name in VIEWS[page.experiment.problem.kind]
        terms = finish(Simulation(page.experiment).frame(1, view.selected - 1)).moment.terms
        assert view.plot in ("loss", *terms), page.title
        assert "momentum" not in view.overlays or "carry" in terms
        assert "lookahead" not in view.overlays or "ahead" in terms
        assert "scale" not in view.overlays or "rate" in terms
