import random
import subprocess
import sys

import numpy as np
import pytest

import gdsim
from gdsim.lessons import lessons
from gdsim.optimizers import Lion
from gdsim.optimizers.registry import PLUGINS
from gdsim.workspace import edits


def test_the_workspace_loads_no_qt():
    program = "import sys, gdsim.workspace.document; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("seed", range(5))
def test_random_edits_show_what_a_fresh_run_gives_and_undo_retraces_them(start, seed):
    person, rng = start(), random.Random(seed)
    editor, workspace = person.editor, person.workspace
    acts = [
        lambda: editor.set_optimizer(0, lr=rng.uniform(0, 0.05)),
        lambda: editor.set_problem(start=(rng.uniform(-5, 5), 1)),
        lambda: edits.duplicate(workspace, 1),
        lambda: edits.branch(workspace, 0),
        lambda: edits.remove(workspace, 2),
        lambda: edits.add_kind(workspace, Lion),
    ]
    seen = [editor.experiment]
    for _ in range(8):
        person.playback.seek(step := rng.randint(1, 100))
        rng.choice(acts)()
        person.wait()
        seen.append(editor.experiment)
        fresh = [run.history["position"][step] for run in gdsim.run(editor.experiment).runs]
        np.testing.assert_array_equal([each.w for each in person.playback.frame.standings], fresh)
    for expected in seen[-2::-1]:
        editor.undo()
        assert editor.experiment == expected
    for expected in seen[1:]:
        editor.redo()
        assert editor.experiment == expected


def test_a_gesture_is_one_undo_and_a_mistake_is_none(start):
    person = start()
    for lr in (0.01, 0.02, 0.03):
        person.editor.set_optimizer(0, "drag", lr=lr)
    with pytest.raises(gdsim.InputError, match="lr"):
        person.editor.set_optimizer(0, lr=-1.0)
    person.editor.undo()
    assert person.rate == 0.04 and not person.editor.history.past


def test_an_edit_that_cannot_be_built_changes_nothing(start):
    person = start("line-fit")
    before = person.editor.experiment
    person.editor.set_problem(model="mlp", hidden=(5000, 5000))
    person.wait()
    assert "weights" in person.notices.mistake and person.editor.experiment == before
    assert not person.editor.history.past and not person.notices.tasks


def test_playing_ends_at_the_last_step_and_a_walk_goes_line_by_line(start):
    playback = (person := start()).playback
    playback.set_speed(1e9)
    playback.play()
    person.wait()
    assert (playback.frame.step, playback.playing) == (100, False)
    playback.rewind()
    playback.walk(True)
    for _ in playback.lines:
        person.workspace.click_forward()
    assert (playback.frame.step, playback.line) == (2, 0)


@pytest.mark.parametrize("name", lessons())
def test_the_clicker_runs_every_page_before_it_turns_it(start, name):
    person = start(name)
    lesson = person.lesson
    while lesson.lesson:
        number, at_end = lesson.number, person.playback.frame.step == person.playback.frame.steps
        person.workspace.click_forward()
        if not person.playback.playing:
            person.wait()
        assert at_end or (lesson.lesson and lesson.number == number)
    assert person.editor.experiment.problem.name == "bowl" and not person.document.is_modified


def test_a_lesson_hides_the_work_and_saving_saves_the_work(start, tmp_path):
    person = start()
    person.set_rate(0.01)
    person.open("heavy-ball")
    person.workspace.choose(2)
    assert person.lesson.chosen == 1 and person.playback.playing
    person.answers = [tmp_path / "a.toml"]
    assert person.document.save() and gdsim.load(tmp_path / "a.toml").optimizers[0].lr == 0.01
    person.lesson.leave()
    person.editor.undo()
    assert person.rate == 0.04


def test_the_fair_races_seeds_are_saved_and_a_new_name_does_not_run_it_again(start):
    person = start("classic-momentum")
    person.editor.show(name="compare", seeds=3)
    person.wait()
    first = person.studies.results["compare"]
    person.editor.show(name="contour")
    person.editor.set_optimizer(0, label="Ball")
    person.editor.show(name="compare")
    person.wait()
    assert person.studies.results["compare"] is first and "3 fresh seeds" in first.budget
    assert person.document.work.view.seeds == 3


def test_a_failing_plugin_under_the_swarm_is_named(start, tmp_path, request):
    request.addfinalizer(PLUGINS.clear)
    (tmp_path / "mine.py").write_text(
        "import gdsim\nclass Mine(gdsim.Optimizer):\n    kind = 'mine'\n"
        "    def rule(self, w, grad, last, t):\n        return {'delta': grad(w) * 0 + 1 / (int(t) - 3)}\n"
    )
    person = start()
    person.document.load_plugins(tmp_path / "mine.py")
    person.wait()
    person.editor.show(overlays=["swarm"])
    person.playback.seek(9)
    person.wait()
    assert "mine.py, line 5" in person.workspace.swarm.positions.error
