import re
from contextlib import suppress
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from gdsim.errors import InputError
from gdsim.experiment import load
from gdsim.files import read_toml
from gdsim.lessons import check_lesson, is_lesson, lessons, load_lesson

QUESTION = {"question": "Which?", "choices": ["a", "b"], "answer": 2}
CHALLENGE = {"loss": 1, "solution": {}}


def test_a_page_without_an_experiment_keeps_the_last(lesson_of):
    first, second = lesson_of(QUESTION, {}).pages
    assert second.experiment == first.experiment
    assert (first.answer, first.choices, second.question, second.challenge) == (1, ("a", "b"), "", None)


def test_changes_build_up_and_leave_earlier_pages_alone(lesson_of):
    first, _, last = lesson_of(
        {"experiment": "Bowl"},
        {"change": {"Optimizers": {"1": {"LR": 0.3}, "adam": {"beta1": 0.5}}, "view": {"step": 4}}},
        {"change": {"problem": {"start": [1, 2]}, "steps": 7}},
    ).pages
    bowl = load("bowl")
    assert first.experiment == bowl
    wanted = bowl.with_problem(start=(1, 2)).replace(steps=7, view=bowl.view.replace(step=4))
    wanted = wanted.with_optimizer(0, bowl.optimizers[0].replace(lr=0.3))
    assert last.experiment == wanted.with_optimizer(6, bowl.optimizers[6].replace(beta1=0.5))


def test_another_problem_or_rule_starts_afresh(lesson_of):
    change = {"problem": {"dataset": "moons"}, "epochs": 2, "optimizers": {"Ball": {"kind": "adam"}}}
    experiment = lesson_of({}, {"change": change}).pages[1].experiment
    assert (experiment.problem.dataset, experiment.steps, experiment.epochs) == ("moons", 0, 2)
    assert experiment.labels == ["SGD", "Adam"]


def test_data_files_lie_beside_the_lesson(lesson_of, tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{x},{2.5 * x}\n" for x in range(40)))
    change = {"problem": {"file": "rows.csv", "target": "y"}, "steps": 50}
    claims = [{"of": "accuracy", "above": 0.99}]
    lesson = lesson_of({"change": change}, {"change": {"problem": {"batch_size": 0}}, "claims": claims})
    assert Path(lesson.pages[1].experiment.problem.file) == tmp_path / "rows.csv"
    assert check_lesson(lesson) == []
    (tmp_path / "rows.csv").unlink()
    assert "rows.csv" in check_lesson(lesson)[0]


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ({"txet": ""}, "unknown key 'txet'; did you mean 'text'"),
        ({"text": "costs $5"}, "text: an unbalanced"),
        ({"text": "a" * 5001}, "text: .*5000"),
        (QUESTION | {"choices": ["a", "$b"]}, r"choices\[2\]: an unbalanced"),
        (QUESTION | {"answer": 0}, "answer: .* from 1 to 2"),
        (QUESTION | {"answer": 3}, "answer: .* from 1 to 2"),
        (QUESTION | {"choices": ["a"]}, "choices: "),
        (QUESTION | {"question": ""}, "question: is missing"),
        (QUESTION | {"challenge": CHALLENGE}, "challenge: .*not both"),
        ({"experiment": "bwol"}, "experiment: unknown example 'bwol'; did you mean 'bowl'"),
        ({"experiment": 3}, "experiment: should be a table"),
        ({"change": {"optimizers": []}}, "change: optimizers: there is nothing to run"),
        ({"change": {"optimizers": {"3": {}}}}, "change: optimizers: unknown optimizer '3'"),
        ({"change": {"optimizers": {"2": {"lr": -1}}}}, r"change: optimizers\[2\].lr: "),
        ({"change": {"steps": 1, "STEPS": 2}}, "change: .*twice"),
        ({"change": {"view": {"selected": 3}}}, "view.selected: "),
        ({"change": {"view": {"step": 11}}}, "view.step: "),
        ({"claims": [{"run": 1}]}, r"claims\[1\]: claims nothing"),
        ({"claims": [{"run": "Bal", "below": 1}]}, r"claims\[1\]: run: .*'Ball'"),
        ({"claims": [{"below": {"run": 9}}]}, r"claims\[1\]: below: run: "),
        ({"claims": [{"below": "Ball"}]}, r"claims\[1\].below: should be a number"),
        ({"claims": [{"below": 1, "steps": [1, 2]}]}, r"claims\[1\]: steps and take"),
        ({"claims": [{"of": "accuracy", "above": 0}]}, r"claims\[1\]: accuracy: .*training"),
        ({"challenge": {"solution": {}}}, "challenge: has no target"),
        ({"challenge": {"loss": 1}}, "challenge.solution: is missing"),
        ({"challenge": CHALLENGE | {"distance": 1}}, "challenge: distance: .*no known minimum"),
        ({"challenge": CHALLENGE | {"distance": 1, "to": [0]}}, "challenge: to: "),
        ({"challenge": CHALLENGE | {"allow": ["strat"]}}, "challenge: allow: .*'start'"),
    ],
)
def test_mistakes_name_the_file_page_and_field(lesson_of, page, message):
    with pytest.raises(InputError, match=f"^mine.toml: page 2: {message}"):
        lesson_of({}, page)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2\nnovelty = 1", "version: this gdsim reads version 1, not 2"),
        ("steps = 3", "is not a lesson"),
        ("title = 'a'\n[pages]\ntitle = 'b'", "pages: .*double brackets"),
        ("title = 'a'\n[[pages]]\ntitle = 'b'", "page 1: experiment: is missing"),
        ("title = 'a'\n" + "[[pages]]\n" * 201, "pages: 201 are more than the limit of 200"),
    ],
)
def test_mistakes_in_the_whole_file(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=f"^a.toml: {message}"):
        load_lesson(tmp_path / "a.toml")


def test_lessons_are_told_from_everything_else(tmp_path):
    load("bowl").save(tmp_path / "experiment.toml")
    (tmp_path / "binary").write_bytes(b"\xff\x00")
    assert is_lesson(lessons()["heavy-ball"])
    assert not any(map(is_lesson, [*tmp_path.iterdir(), tmp_path, "bowl", "", "a" * 5000, "a\0"]))
    with pytest.raises(InputError, match="did you mean 'heavy-ball'"):
        load_lesson("heavyball")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = lessons()["heavy-ball"].read_text(encoding="utf-8")
    (tmp_path / "a.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_lesson(tmp_path / "a.toml") == load_lesson("heavy-ball")


def test_the_manuals_lesson_is_true(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "lessons.md").read_text(encoding="utf-8")
    (tmp_path / "a.toml").write_text("\n".join(re.findall(r"```toml\n(.*?)```", manual, re.S)), "utf-8")
    lesson = load_lesson(tmp_path / "a.toml")
    assert len(lesson.pages) == 3
    assert check_lesson(lesson) == []
    assert lesson.pages[2].challenge.goal in " ".join(manual.split())
    assert all(f"`{name}`" in manual for name in lessons())


KEYS = st.sampled_from(
    ["kind", "name", "file", "parameters", "problem", "optimizers", "view", "change", "run", "to", "of", "1"]
)
VALUES = st.recursive(
    st.booleans() | st.integers(-2, 3) | st.floats() | st.text("a$\0", max_size=3) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@settings(max_examples=200)
@given(st.sampled_from(["ill-conditioning", "a-fair-race", "minibatch-noise"]), st.data())
def test_any_file_is_a_lesson_or_an_input_error(tmp_path, name, data):
    content = read_toml(lessons()[name])
    spots = list(places(content))
    for _ in range(data.draw(st.integers(1, 2))):
        holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        if isinstance(holder, dict):
            key = data.draw(st.just(key) | KEYS)
        holder[key] = data.draw(VALUES)
    (tmp_path / "a.toml").write_text(tomli_w.dumps(content), encoding="utf-8")
    assert is_lesson(tmp_path / "a.toml")
    with suppress(InputError):
        assert all(
            not page.challenge or page.challenge.goal for page in load_lesson(tmp_path / "a.toml").pages
        )
