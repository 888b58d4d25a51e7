import pytest
from PySide6.QtCore import QPoint

import gdsim
from gdsim.gui.fields import Field
from gdsim.lessons import lessons


def test_a_prediction_comes_before_the_explanation_and_leaving_restores_the_work(user):
    user.type("Adam learning rate", "2")
    user.type("Step", "17")
    work = user.playback.snapshot()
    user.window.commands.open("heavy-ball")
    user.wait()
    text = user.find("Lesson")
    assert not user.find("Run").isEnabled() and "ten times" not in text.toPlainText()
    y = next(y for y in range(text.height()) if text.anchorAt(QPoint(50, y)) == "choice:1")
    user.drag(text, (50, y + 3))
    assert user.playback.playing
    user.press("PgDown")
    assert "Right." in text.toPlainText() and "ten times" in text.toPlainText()
    user.click("Leave the lesson")
    assert user.playback.snapshot() == work
    user.press("Ctrl+Z")
    assert user.editor.experiment.optimizers[6].lr == 1


def test_an_answer_is_chosen_anywhere_in_its_row_and_nowhere_else(start):
    user = start("heavy-ball")
    text = user.find("Lesson")
    y = next(y for y in range(text.height()) if text.anchorAt(QPoint(30, y)) == "choice:1")
    user.drag(text, (50, text.viewport().height() - 2))
    assert user.workspace.lesson.chosen is None
    user.drag(text, (text.viewport().width() - 14, y - 2))
    assert user.workspace.lesson.chosen == 1


def test_a_challenge_is_judged(start):
    user = start("learning-rate")
    while not user.window.workspace.lesson.page.challenge:
        user.click("Next")
    user.press("End")
    assert "Not yet." in user.find("Lesson").toPlainText()
    solution = user.window.workspace.lesson.page.challenge.solution
    user.type("Learning rate", str(solution.optimizers[0].lr))
    assert "Done!" in user.find("Lesson").toPlainText()


@pytest.mark.parametrize("name", lessons())
def test_each_challenge_has_its_settings_in_sight_and_a_solution_that_can_be_undone(user, name):
    user.window.commands.open(name)
    lesson = user.window.workspace.lesson
    for number in [at for at, page in enumerate(lesson.lesson.pages) if page.challenge]:
        lesson.turn_to(number)
        user.wait()
        fields = user.window.findChildren(Field)
        wanted = {each.setting.name for each in fields} & set(lesson.page.challenge.rules.allow)
        assert wanted <= {each.setting.name for each in fields if each.isVisible()}
        user.click("Show solution", wait=False)
        user.wait(lambda: user.playback.playing)
        user.press("End")
        assert "Done!" in user.find("Lesson").toPlainText()
        user.press("Ctrl+Z")
        assert user.find("Lesson").toPlainText().count("Not yet") == 1
    assert lesson.lesson.title in user.window.windowTitle()


def test_a_lesson_leaves_no_trace_in_the_work(user, tmp_path):
    user.tab("Mode", "Training")
    user.type("Batch size", "7")
    user.tab("Mode", "Surface")
    user.window.commands.open("feature-scaling")
    user.wait()
    user.will_pick(tmp_path / "mine")
    user.press("Ctrl+S")
    assert "not the lesson's page" in user.texts()
    assert gdsim.load(tmp_path / "mine.toml").problem.name == "bowl"
    user.click("Leave the lesson")
    user.tab("Mode", "Training")
    assert (user.editor.experiment.problem.dataset, user.editor.experiment.problem.batch_size) == ("moons", 7)


@pytest.mark.parametrize("name", lessons())
def test_a_clicker_alone_presents_each_lesson(start, name):
    user = start(name)
    user.press("F5")
    assert user.window.isFullScreen() and user.window.panel.transport.isHidden()
    assert user.window.display.theme.scale > 1.4
    pages, seen = len(user.window.workspace.lesson.lesson.pages), set()
    while user.window.workspace.lesson.lesson:
        seen.add(user.window.workspace.lesson.number)
        user.press("PgDown", wait=False)
        user.wait(lambda: user.playback.playing or (user.playback.frame.exact and user.playback.is_current))
    assert len(seen) == pages
    user.press("Esc")
    assert not user.window.isFullScreen() and user.window.panel.sidebar.isVisible()


def test_the_shortcut_sheet_lists_the_keys(user):
    user.press("F1")
    assert "Play or pause" in user.find("Shortcuts").toPlainText()
