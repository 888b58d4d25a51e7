import threading

import pytest
from gui.user import count_colour, pixels_of
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gdsim.optimizers.registry import PLUGINS
from gdsim.problems.training import TrainingSettings

RULE = """
from gdsim.optimizers import Optimizer

class Mine(Optimizer):
    kind = "mine"

    def rule(self, w, grad, last, t):
        return {{"delta": 0 * w + {}}}
"""


@pytest.fixture
def hold(monkeypatch):
    """Call it to make data take until `.set()` is called on the result."""
    gate, build = threading.Event(), TrainingSettings.build

    def hold():
        monkeypatch.setattr(
            TrainingSettings, "build", lambda *args, **named: gate.wait(30) and build(*args, **named)
        )
        return gate

    yield hold
    gate.set()


def test_edits_made_while_another_is_loading_all_arrive(start, hold):
    user = start("line-fit")
    before, gate = user.editor.experiment, hold()
    user.type("Batch size", "7", wait=False)
    user.type("Adam learning rate", "0.5", wait=False)
    user.click("Race Momentum", wait=False)
    gate.set()
    user.wait()
    after = user.editor.experiment
    assert (after.problem.batch_size, after.optimizers[1].enabled, after.optimizers[2].lr) == (7, False, 0.5)
    user.press("Ctrl+Z")
    assert user.editor.experiment == before


def test_an_edit_does_not_silently_cancel_a_change_of_problem(user, hold):
    gate = hold()
    user.tab("Mode", "Training", wait=False)
    user.click("Race Adam", wait=False)
    assert "Another problem is loading" in user.texts()
    gate.set()
    user.wait()
    assert user.editor.experiment.problem.dataset == "moons" and user.find("Race Adam").isChecked()


def test_undo_in_a_field_takes_back_the_typing_and_then_the_last_edit(user):
    user.type("Adam learning rate", "2")
    user.find("Start x").setFocus()
    user.press("5")
    user.press("Ctrl+Z")
    assert user.find("Start x").text() == "-7" and user.editor.experiment.optimizers[6].lr == 2
    user.press("Ctrl+Z")
    assert user.editor.experiment.optimizers[6].lr == 1


def test_reloading_a_rule_keeps_undo_and_undo_keeps_the_new_code(user, tmp_path, request):
    path = tmp_path / "mine.py"
    request.addfinalizer(lambda: PLUGINS.pop(path.resolve(), None))
    path.write_text(RULE.format(1))
    user.will_pick(path)
    user.menu("Load optimizer")
    user.come_back()
    user.type("Start x", "0")
    path.write_text(RULE.format(0.25))
    for key in ("Ctrl+R", "Ctrl+Z", "Right"):
        user.press(key)
    assert user.playback.frame.standings[-1].w.tolist() == [-6.75, 2.25]


def test_the_keys_still_work_after_whatever_had_the_focus(start):
    user = start("moons")

    def right_steps():
        before = user.playback.cursor
        user.press("Right")
        return user.playback.cursor == before + 1

    user.drag(user.plot, (200, 200))
    for _ in range(user.find("View").count()):
        user.press("V", wait=False)
        assert QApplication.focusWidget() is user.window
    weight = user.find("Weight")
    weight.setFocus()
    user.drag(weight, (weight.width() - 5, weight.height() - 5))
    assert right_steps()
    user.type("Step", "5")
    # With no widget in focus, Qt would pick the first when the window is next activated.
    assert QApplication.focusWidget() is user.window
    user.type("Step", "nonsense")
    user.window.panel.banner.mistake.setFocus()
    user.window.panel.banner.dismiss.click()
    assert right_steps()


@pytest.mark.parametrize("typed", ["", "adam", "no such rule"])
def test_arrow_keys_past_the_ends_of_the_list_of_rules_do_no_harm(user, typed):
    user.click("+ Add optimizer")
    popup = user.window.panel.optimizers.menu
    QTest.keyClicks(popup.search, typed)
    first = popup.list.currentRow()
    for key in [Qt.Key.Key_Down] * 40 + [Qt.Key.Key_Up] * 40:
        QTest.keyClick(popup.search, key)
    assert popup.list.currentRow() == min(first, 1)
    popup.close()


def test_escape_takes_a_mistake_away_with_its_message_and_its_mark(user):
    before = pixels_of(user.find("Formula"))
    user.type("Formula", "`", enter=False)
    assert "has no meaning" in user.texts()
    user.press("Esc")
    user.find("Formula").setCursorPosition(0)
    assert "has no meaning" not in user.texts()
    assert (pixels_of(user.find("Formula")) == before).all()


def test_a_surface_that_is_undefined_everywhere_in_sight_is_blank_in_3d(user):
    user.type("Formula", "log(x) + y")
    user.editor.show(name="3d", zoom=(-9, -8, 0, 1))
    user.wait()
    assert (
        count_colour(user.plot, QColor(user.window.display.theme.paper), 2)
        > 0.9 * user.plot.width() * user.plot.height()
    )
