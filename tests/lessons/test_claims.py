import pytest

from gdsim.lessons import check_lesson

X, Y = -4 * 0.8**10, 3 * 0.2**10


@pytest.mark.parametrize(
    "claim",
    [
        {"equals": X**2 + 4 * Y**2, "within": 1e-15},
        {"of": "position", "equals": [X, Y], "within": 1e-15},
        {"of": "position", "step": 0, "equals": 5, "above": 4.9, "below": 5.1},
        {"of": "position", "coordinate": 1, "below": -0.42},
        {"of": "distance", "to": [-1, -1], "step": 0, "equals": 5},
        {"of": "curvatures", "equals": [2, 8]},
        {"of": "g", "step": 2, "equals": [-6.4, 4.8]},
        {"of": "position", "coordinate": 1, "steps": [0, 2], "take": "mean", "equals": -9.76 / 3},
        {"of": "position", "coordinate": 1, "steps": [1, 2], "take": "lowest", "equals": -3.2},
        {"steps": [0, 5], "take": "highest", "equals": {"step": 0}},
        {"run": "ball", "of": "delta", "step": 1, "equals": {"run": 1, "times": 0.01}},
        {"of": "g", "coordinate": 1, "step": 1, "equals": {"of": "loss", "step": 0, "times": -8 / 52}},
        {"status": "diverged", "change": {"problem": {"parameters": {"k": 400}}}},
    ],
)
def test_true_claims_pass(lesson_of, claim):
    assert check_lesson(lesson_of({"claims": [claim]})) == []


@pytest.mark.parametrize(
    ("claim", "failure"),
    [
        ({"step": 0, "equals": 52.3}, "loss is 52, not 52.3"),
        ({"step": 0, "equals": 52.1, "within": 0.05}, "loss is 52, not 52.1"),
        ({"step": 0, "below": 52}, "loss is 52, not below 52"),
        ({"step": 0, "above": {"run": 2}}, "loss is 52, not above 52"),
        ({"of": "position", "step": 0, "equals": [3, -4]}, "position is (-4, 3), not (3, -4)"),
        ({"of": "position", "step": 0, "equals": [-4, 3, 0]}, "position is (-4, 3), not (-4, 3, 0)"),
        ({"status": "converged"}, "the run is descending at step 10, not converged"),
        ({"step": 11, "below": 1}, "step 11 is past the end of the run, 10"),
        ({"of": "delat", "below": 1}, "of: unknown measure or term 'delat'; did you mean 'delta'?"),
        ({"of": "g", "step": 0, "below": 1}, "of: a rule has no terms, such as 'g', before step 1"),
        ({"of": "g", "coordinate": 3, "below": 1}, "coordinate: 'g' has only 2"),
        ({"above": 0, "change": {"optimizers": {"1": {"lr": 1e6}}}}, "the run ended at step 1"),
    ],
)
def test_false_claims_say_what_was_found(lesson_of, claim, failure):
    lesson = lesson_of({}, {"claims": [{"above": 0}, claim]})
    assert check_lesson(lesson) == [f"page 2: claims[2]: {failure}"]


@pytest.mark.parametrize("latex", [r"\nabal f", "x^", r"\left( x"])
def test_faulty_maths_is_reported(lesson_of, latex):
    lesson = lesson_of({"explanation": f"${latex}$"})
    assert check_lesson(lesson) == [f"page 1: explanation: cannot typeset ${latex}$"]


def test_a_challenge_must_need_work_and_have_a_solution(lesson_of):
    easy, hard = ({"challenge": {"loss": loss, "solution": {}}} for loss in (1, 0.1))
    assert check_lesson(lesson_of(easy, hard)) == [
        "page 1: challenge: is already solved by the settings that the page stages",
        "page 2: challenge: solution: SGD ends with loss 0.184 (the goal is at most 0.1).",
    ]
