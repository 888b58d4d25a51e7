import pytest
import tomli_w

from gdsim.lessons import load_lesson

# Each step multiplies x by 0.8 and y by 0.2, so that every number can be worked out by hand.
BOWL = {
    "steps": 10,
    "problem": {"formula": "x^2 + k y^2", "parameters": {"k": 4}, "start": [-4, 3]},
    "optimizers": [{"kind": "sgd", "lr": 0.1}, {"kind": "momentum", "label": "Ball", "lr": 0.001}],
}


@pytest.fixture
def lesson_of(tmp_path):
    """Loads a lesson of these pages. The first is on BOWL unless it says otherwise."""

    def load(first=None, *others):
        pages = [{"experiment": BOWL} | (first or {}), *others]
        data = {"version": 1, "title": "Mine", "pages": [{"title": "A page"} | page for page in pages]}
        path = tmp_path / "mine.toml"
        path.write_text(tomli_w.dumps(data), encoding="utf-8")
        return load_lesson(path)

    return load
