import pytest

from gdsim.lessons import load_lesson
from gdsim.simulation import Simulation, finish

SOLVED = {"optimizers": {"1": {"lr": 0.2}}}


def judge(page, change, step=None):
    simulation = Simulation(page.scene.changed(change).experiment)
    return page.challenge.judge(finish(simulation.frame(step or simulation.steps)))


@pytest.fixture
def page_with(lesson_of):
    def make(**rules):
        usual = {"distance": 0.1, "to": [0, 0], "allow": ["lr"], "solution": SOLVED}
        return lesson_of({"challenge": usual | rules}).pages[0]

    return make


def test_the_goal_states_the_conditions(page_with):
    assert page_with(loss=0.5, allow=["lr", "start", "k"]).challenge.goal == (
        "Make SGD end within 0.1 of (0, 0) and with loss at most 0.5 after 10 steps. "
        "You may change “Learning rate”, the start and “k”."
    )


def test_the_message_says_how_near(page_with):
    # 4 × 0.8¹⁰, and 5 × 0.6¹⁰.
    assert judge(page_with(), {}) == (
        False,
        "SGD ends with distance 0.429 (the goal is at most 0.1).",
    )
    assert judge(page_with(), SOLVED) == (
        True,
        "SGD ends with distance 0.0302 (the goal is at most 0.1).",
    )
    assert "0.4295 (the goal is at most 0.429)" in judge(page_with(distance=0.429), {}).message


def test_every_target_must_be_met(page_with):
    assert not judge(page_with(loss=1e-6), SOLVED).passed


@pytest.mark.parametrize(
    ("change", "named", "allow"),
    [
        ({"steps": 50}, "the length of the run", "steps"),
        ({"seed": 1}, "the seed", "seed"),
        ({"problem": {"start": [0, 0]}}, "the start", "start"),
        ({"problem": {"parameters": {"k": 1}}}, "“k”", "k"),
        ({"optimizers": [{"kind": "newton"}]}, "the kind of optimizer", "kind"),
        ({"optimizers": {"1": {"lr": 0.2, "clip": 99}}}, "“Clip gradient”", "settings"),
        (
            {"optimizers": {"1": {"lr": 0.2, "schedule": "step", "lr_every": 9}}},
            "“Schedule” or “Cut every”",
            "schedule",
        ),
        (
            {"optimizers": {"1": {"lr": 0.5, "earlier": [{"lr": 0.125, "until": 1}]}}},
            "settings part-way through the run",
            "branches",
        ),
    ],
)
def test_other_changes_count_only_when_allowed(page_with, change, named, allow):
    assert judge(page_with(), SOLVED | change) == (False, f"This challenge does not let you change {named}.")
    assert judge(page_with(allow=["lr", allow]), SOLVED | change).passed


@pytest.mark.parametrize("problem", [{"formula": "x^2 + y^2"}, {"name": "bowl"}, {"dataset": "line"}])
def test_another_problem_never_counts(page_with, problem):
    judgement = judge(page_with(allow=["kind", "start", "k"]), {"problem": problem})
    assert judgement == (False, "This challenge does not let you change the problem.")


def test_looks_and_extra_runs_do_no_harm(page_with):
    rivals = [{"kind": "newton"}, {"kind": "sgd", "lr": 9}, {"kind": "sgd", "lr": 0.2, "label": "Mine"}]
    change = {"optimizers": rivals, "problem": {"box": [-9, 9, -9, 9]}, "view": {"name": "3d"}}
    assert judge(page_with(), change).message.startswith("Mine")


def test_a_run_that_diverges_or_is_unfinished_fails(page_with):
    passed, message = judge(page_with(), {"optimizers": {"1": {"lr": 9}}})
    assert not passed and message.startswith("SGD: Diverged at step")
    assert judge(page_with(), SOLVED, step=9) == (False, "Play on to step 10.")


def test_an_empty_race_fails(page_with):
    page = page_with()
    frame = finish(Simulation(page.experiment.replace(optimizers=())).frame(10))
    assert page.challenge.judge(frame) == (False, "There is nothing to judge: enable an optimizer.")


def test_accuracy_is_judged_in_percent():
    page = load_lesson("feature-scaling").pages[-1]
    # 212 of the 569 tumours are malignant.
    assert judge(page, {}).message.endswith("accuracy 37.3 % (the goal is at least 95 %).")
    assert "“Standardise”" in judge(page, {"problem": {"standardize": True}}).message
