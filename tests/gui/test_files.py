import sys

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication, QMessageBox

import gdsim
from gdsim.gui.app import show_fault


@pytest.fixture
def saved(tmp_path):
    gdsim.load("bowl").save(tmp_path / "mine.toml")
    return tmp_path / "mine.toml"


def test_a_saved_file_reopens_on_the_same_view_overlays_and_step(start, tmp_path):
    user = start()
    user.tab("View", "3-D")
    user.menu("Gradient field")
    user.type("Step", "42")
    user.type("Adam learning rate", "0.5", enter=False)
    user.will_pick(tmp_path / "talk")
    user.menu("Save")
    again = start()
    again.will_pick(tmp_path / "talk.toml")
    again.press("Ctrl+O")
    assert again.playback.snapshot() == user.playback.snapshot()
    assert (again.window.panel.view_area.view_name, again.playback.frame.step) == ("3d", 42)
    assert again.editor.experiment.optimizers[6].lr == 0.5
    assert again.window.preferences.recent == [str(tmp_path / "talk.toml")]


@pytest.mark.parametrize(
    ("answer", "closed", "lr"), [("Cancel", False, 1), ("Discard", True, 1), ("Save", True, 2)]
)
def test_closing_with_unsaved_edits_asks_first(start, saved, answer, closed, lr):
    user = start(saved)
    user.type("Adam learning rate", "2")
    user.will_answer(answer)
    user.press("Ctrl+Q")
    assert user.window.isHidden() == closed
    assert gdsim.load(saved).optimizers[6].lr == lr


def test_a_bad_file_gives_the_command_lines_message_and_keeps_the_work(user, saved):
    user.type("Adam learning rate", "2")
    saved.write_text(saved.read_text().replace("beta1", "<b>beta</b>"))
    with pytest.raises(gdsim.InputError) as refusal:
        gdsim.load(saved)
    user.will_pick(saved)
    user.press("Ctrl+O")
    assert str(refusal.value) in user.texts()
    assert user.editor.experiment.optimizers[6].lr == 2
    assert user.window.document.path is None


def test_a_file_whose_data_is_missing_keeps_the_work(user, tmp_path):
    (tmp_path / "a.toml").write_text('[problem]\nfile = "gone.csv"\n[[optimizers]]\nkind = "sgd"')
    user.will_pick(tmp_path / "a.toml")
    user.press("Ctrl+O")
    assert "gone.csv" in user.texts(user.window.panel.banner)
    assert len(user.standings()) == 7 and user.window.document.path is None


def test_a_failed_save_says_so_and_stays_unsaved(start, saved):
    user = start(saved)
    user.type("Adam learning rate", "2")
    saved.unlink()
    saved.mkdir()
    user.will_answer("Save")
    user.press("Ctrl+Q")
    assert user.window.isVisible() and "cannot write" in user.texts()


def test_undo_brings_back_untitled_work_after_an_example_is_opened(user):
    user.type("Adam learning rate", "2")
    user.entries("Examples")["Himmelblau's four minima"].trigger()
    user.wait()
    assert gdsim.load("himmelblau").description in user.texts()
    user.entries("Examples", "Classic experiments")["Plain descent"].trigger()
    user.press("Ctrl+Z")
    assert user.editor.experiment.problem.name == "himmelblau"
    user.press("Ctrl+Z")
    assert user.editor.experiment.optimizers[6].lr == 2


@pytest.mark.parametrize("replaced", [False, True])
def test_untitled_work_that_is_closed_or_replaced_by_a_file_is_among_the_recent(start, saved, replaced):
    user = start()
    user.type("Adam learning rate", "2")
    if replaced:
        user.will_pick(saved)
        user.press("Ctrl+O")
        user.press("Ctrl+Z")
        assert not user.window.document.is_modified
    user.press("Ctrl+Q")
    again = start()
    again.window.document.recover()
    assert not again.window.document.is_modified
    (kept,) = [each for text, each in again.entries("File", "Open recent").items() if "Untitled work" in text]
    kept.trigger()
    again.wait()
    assert again.editor.experiment.optimizers[6].lr == 2 and again.window.document.path is None


def test_a_copy_for_recovery_whose_data_is_missing_is_kept(start, tmp_path):
    copy = tmp_path / "preferences" / "recovery-1.toml"
    copy.parent.mkdir()
    copy.write_text('[problem]\nfile = "gone.csv"\n[[optimizers]]\nkind = "sgd"')
    user = start()
    user.window.document.recover()
    user.wait()
    assert "gone.csv" in user.texts() and "Recovered" not in user.texts()
    user.press("Ctrl+Q")
    assert copy.exists()


def test_work_is_recovered_after_a_crash_but_not_from_a_living_window(start, saved):
    first = start(saved)
    first.type("Adam learning rate", "2")
    first.wait(lambda: not first.workspace.scheduler)
    second = start()
    second.window.document.recover()
    assert not second.window.document.is_modified
    # What the end of the process would do.
    first.window.document._copy.lock.release()
    second.window.document.recover()
    assert second.editor.experiment.optimizers[6].lr == 2
    assert second.window.document.path == saved and second.window.document.is_modified


def test_the_window_notices_another_programs_changes_and_asks_before_overwriting_them(start, saved):
    user = start(saved)
    for steps in (50, 60):
        gdsim.load(saved).replace(steps=steps).save(saved)
        user.wait(lambda steps=steps: user.editor.experiment.steps == steps)
    user.type("Adam learning rate", "2")
    gdsim.load(saved).replace(steps=70).save(saved)
    user.wait(lambda: "changed by another program" in user.texts())
    user.will_answer("Cancel")
    user.press("Ctrl+S")
    user.come_back()
    user.will_answer("Discard")
    user.click("Reload")
    assert user.editor.experiment.steps == 70


def test_dropping_a_python_file_does_not_run_it(user, tmp_path):
    (tmp_path / "a.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(tmp_path / "a.py")])
    plain = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, content, *plain))
    assert "Load optimizer" in user.texts() and not (tmp_path / "ran").exists()


@pytest.mark.qt_no_exception_capture
def test_an_error_while_painting_shows_one_dialog_and_keeps_the_work(user, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "excepthook", lambda *fault: show_fault(user.window, *fault))
    monkeypatch.setattr(user.plot, "captions", lambda: 1 / 0)
    for rate in ("2", "3"):
        user.type("Adam learning rate", rate)
        user.plot.grab()
        user.wait(QApplication.activeModalWidget)
    (box,) = user.window.findChildren(QMessageBox)
    assert "ZeroDivisionError" in box.text()
    assert gdsim.load(next(tmp_path.rglob("recovery-*.toml"))).optimizers[6].lr in (2, 3)
    monkeypatch.delattr(user.plot, "captions")
    box.close()


def test_an_offer_hides_no_part_of_the_plots_and_gives_its_room_back(start, tmp_path):
    gdsim.load("bowl").save(path := tmp_path / "mine.toml")
    user = start(path)
    panel, before = user.window.panel, user.window.panel.view_area.geometry()
    path.unlink()
    user.wait(lambda: "deleted" in user.texts())
    assert not panel.banner.geometry().intersects(panel.view_area.geometry())
    user.click("Save")
    assert path.exists() and panel.view_area.geometry() == before
