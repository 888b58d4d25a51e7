from PySide6.QtWidgets import QApplication

from gdsim.gui.preferences import Preferences

ROWS = "".join(
    f"{'ab'[i % 2]},{i % 2 * 9 + i % 5 / 2},{999 if i in (3, 8) else i * 7 % 11},{'uvw'[i % 3]}\n"
    for i in range(24)
)


def test_an_ambiguous_table_is_asked_about_and_a_clear_one_is_not(user, tmp_path):
    (path := tmp_path / "a.csv").write_text("Art,mass,span,Ort\n" + ROWS)
    user.window.commands.race_on(path, "")
    user.wait()
    dialog = QApplication.activeModalWidget()
    assert "could be 'Art' or 'Ort'" in user.texts(dialog) and not user.find("Train", dialog).isEnabled()
    user.click("Predict Art", dialog)
    user.click("It marks a gap", dialog)
    assert "Filled 2 missing values of 'span'" in user.texts(dialog)
    user.come_back()
    user.type("Missing", "999; w", dialog)
    assert "Filled 8 missing values of 'Ort'" in user.texts(dialog)
    user.click("Train", dialog)
    user.come_back()
    assert user.editor.simulation.problem.data.classes == ("a", "b")

    path.write_text("Art,mass,span,Ort\n" + ROWS.replace("999", "9"))
    user.window.commands.race_on(path, "mass")
    user.wait()
    assert not QApplication.activeModalWidget() and user.editor.simulation.problem.data.target_name == "mass"
    user.will_pick(tmp_path / "a.toml")
    user.press("Ctrl+S")
    user.window.document.check_files()
    user.wait()
    assert 'target = "mass"' in (tmp_path / "a.toml").read_text()
    assert not user.window.document.is_modified and not user.workspace.notices.offers


def test_an_encoding_is_previewed_and_the_folder_is_remembered(user, tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "a.csv").write_text("x,ก\n1.5,2.5\n2.5,1.5\n4.5,0.5\n", "cp874")
    user.will_pick(folder / "a.csv")
    user.press("Ctrl+O")
    dialog = QApplication.activeModalWidget()
    for entry, name in ("Cyrillic (cp1251)", "Ў"), ("Thai (cp874)", "ก"):
        user.choose("Encoding", entry, dialog)
        assert dialog.table.horizontalHeaderItem(1).text() == name
    assert user.find("Encoding", dialog).findText("cp437") > 0
    user.click("Cancel", dialog)
    assert Preferences(tmp_path / "preferences", user.window).folder == folder


def test_an_answer_about_a_total_can_be_taken_back(user, tmp_path):
    (path := tmp_path / "a.csv").write_text("mass,length\n100,2\n200,4\n300,6\n400,8\n1000,20\n")
    user.window.commands.race_on(path, "")
    user.wait()
    dialog = QApplication.activeModalWidget()
    user.click("Skip", dialog)
    assert "4 rows." in user.texts(dialog)
    user.choose("Skip totals", "no", dialog)
    assert "5 rows." in user.texts(dialog)
    user.click("Cancel", dialog)
