import pytest
from PySide6.QtCore import QPoint

from gdsim.lessons import lessons


def test_a_prediction_comes_before_the_explanation_and_leaving_restores_the_work(user):
    user.type("Adam learning rate", "2")
    user.type("Step", "17")
    work = user.player.snapshot()
    user.window.commands.open("heavy-ball")
    user.wait()
    text = user.find("Lesson")
    assert not user.find("Run").isEnabled() and "ten times" not in text.toPlainText()
    y = next(y for y in range(text.height()) if text.anchorAt(QPoint(50, y)) == "choice:1")
    user.drag(text, (50, y + 3))
    assert user.player.playing
    user.press("PgDown")
    assert "Right." in text.toPlainText() and "ten times" in text.toPlainText()
    user.click("Leave the lesson")
    assert user.player.snapshot() == work
    user.press("Ctrl+Z")
    assert user.player.experiment.optimizers[6].lr == 1


def test_a_challenge_is_judged(start):
    user = start("learning-rate")
    while not user.window.lesson.page.challenge:
        user.click("Next")
    user.press("End")
    assert "Not yet." in user.find("Lesson").toPlainText()
    solution = user.window.lesson.page.challenge.solution
    user.type(f"{solution.labels[0]} learning rate", str(solution.optimizers[0].lr))
    assert "Done!" in user.find("Lesson").toPlainText()


@pytest.mark.parametrize("name", lessons())
def test_a_clicker_alone_presents_each_lesson(start, name):
    user = start(name)
    user.press("F5")
    assert user.window.isFullScreen() and user.window.transport.isHidden()
    assert user.player.theme.scale > 1.4
    pages, seen = len(user.window.lesson.lesson.pages), set()
    while user.window.lesson.lesson:
        seen.add(user.window.lesson.number)
        user.press("PgDown", wait=False)
        user.wait(lambda: user.player.playing or (user.player.frame.exact and user.player.is_current))
    assert len(seen) == pages
    user.press("Esc")
    assert not user.window.isFullScreen() and user.window.sidebar.isVisible()


def test_the_shortcut_sheet_lists_the_keys(user):
    user.press("F1")
    assert "Play or pause" in user.find("Shortcuts").toPlainText()
