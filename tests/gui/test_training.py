import csv

import numpy as np
import pytest
from gui.user import count_colour, pixels_of
from PySide6.QtWidgets import QApplication

import gdsim
from gdsim.data.datasets import DATASETS
from gdsim.gui.theme import LIGHT
from gdsim.gui.view_registry import views_of

TABLE = "Höhe;Farbe;Art\n" + "".join(
    f"{row % 2 * 3},{2 * row % 100:02};{['rot', 'blau', 'NA'][row % 3]};{'AB'[row % 2]}\n"
    for row in range(60)
)


def test_switching_to_training_gives_a_race_that_learns_and_equals_a_fresh_run(user):
    user.tab("Mode", "Training")
    user.type("Epochs", "2")
    user.press("End")
    fresh = gdsim.run(user.editor.experiment).runs
    assert [each.metrics for each in user.playback.frame.standings] == [run.metrics for run in fresh]
    assert min(run.metrics.test_accuracy for run in fresh) > 0.8
    assert all(count_colour(user.plot, LIGHT.colour(style), 60) > 20 for style in range(1, 8))
    wrong = round(3750 * (1 - fresh[6].metrics.accuracy) + 1250 * (1 - fresh[6].metrics.test_accuracy))
    assert f"Adam gets {wrong} of 5,000 points wrong" in user.captions()
    user.tab("Mode", "Surface")
    assert user.editor.experiment == gdsim.load("bowl").replace(view={})


@pytest.mark.parametrize("dataset", ["Iris", "Diabetes", "Line"])
def test_every_view_draws_every_kind_of_data(start, dataset):
    user = start("line-fit")
    user.choose("Data set", dataset)
    user.type("Epochs", "10")
    user.press("End")
    for name, title in views_of(user.editor.simulation.problem).items():
        if name not in ("sweep", "compare"):
            user.tab("View", title)
            assert (pixels_of(user.plot).min(axis=2) < 235).mean() > 0.015, name


def test_a_two_weight_landscape_is_exact_and_sets_the_start(start):
    user = start("line-fit")
    terrain, training = user.plot.field, user.editor.simulation.problem
    assert terrain.heights(np.array([1.0, -1.0])) == pytest.approx(
        training.measure(np.array([1.0, -1.0])).loss, rel=0.01
    )
    user.drag(user.plot, user.at(1, -1))
    user.wait()
    assert user.editor.simulation.problem.start == pytest.approx([1, -1], abs=0.03)


def test_a_larger_landscape_states_its_variance_and_the_true_loss(start):
    user = start("line-fit")
    user.choose("Data set", "Iris")
    user.press("End")
    assert "of the paths' variance" in user.captions()
    assert f"true loss {user.playback.frame.selected.loss:.3g}" in user.captions()


def test_points_are_drawn_erased_and_saved(start, tmp_path):
    user = start("line-fit")
    user.choose("Data set", DATASETS["drawn"].title)
    for pen, places in [("class 0", [(-3, 0), (-3, 2)]), ("class 1", [(3, 0), (3, 2)]), ("eraser", [(3, 2)])]:
        user.choose("Pen", pen)
        for place in places:
            user.drag(user.plot, user.at(*place))
            user.wait()
    user.press("End")
    assert user.playback.frame.selected.metrics.accuracy == 1
    user.will_pick(tmp_path / "drawn.toml")
    user.press("Ctrl+S")
    points = gdsim.load(tmp_path / "drawn.toml").problem.points
    assert np.array(points) == pytest.approx(np.array([(-3, 0, 0), (-3, 2, 0), (3, 0, 1)]), abs=0.03)


def test_a_file_is_previewed_trained_on_and_its_predictions_exported(user, tmp_path):
    (tmp_path / "a.csv").write_text(TABLE, encoding="utf-8")
    user.will_pick(tmp_path / "a.csv")
    user.press("Ctrl+T")
    dialog = QApplication.activeModalWidget()
    assert user.find("Separator", dialog).currentText() == "semicolon (auto)"
    user.choose("Predict", "Höhe", dialog)
    assert user.find("Task", dialog).currentText() == "regression (auto)"
    user.choose("Predict", "Art", dialog)
    user.click("Train", dialog)
    user.come_back()
    assert "60 rows" in user.texts(user.window.panel.problem) and "Farbe" in user.texts(
        user.window.panel.problem
    )
    user.type("Step", "200")
    user.will_pick(tmp_path / "out.csv")
    user.menu("Export predictions")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert len(rows) == 60 and all(row["Art"] == row["predicted"] for row in rows)


def test_a_pasted_table_with_a_stray_word_names_it_and_cannot_be_trained(user):
    QApplication.clipboard().setText(TABLE.replace("3,10", "viel", 1))
    user.press("Ctrl+V")
    dialog = QApplication.activeModalWidget()
    assert "viel" in user.texts(dialog) and not user.find("Train", dialog).isEnabled()
    user.click("Cancel", dialog)
    assert user.editor.experiment.problem.name == "bowl"


def test_steps_too_long_for_a_frame_give_the_same_result_from_their_thread(start, monkeypatch):
    monkeypatch.setattr("gdsim.workspace.playback.HEAVY_STEP", 0)
    user = start("line-fit")
    user.press("End")
    assert user.playback.is_heavy
    assert [each.loss for each in user.playback.frame.standings] == [
        run.loss for run in gdsim.run("line-fit").runs
    ]


def test_a_click_on_a_columns_name_predicts_it_and_a_perfect_fit_gets_a_caveat(user):
    QApplication.clipboard().setText(
        "side,a,b\n" + "".join(f"{'lr'[n % 2]},{n % 2 + n / 99},{n % 7 / 3}\n" for n in range(30))
    )
    user.press("Ctrl+V")
    user.come_back()
    dialog = QApplication.activeModalWidget()
    user.drag(dialog.table.horizontalHeader(), (30, 8))
    user.wait()
    user.click("Train", dialog)
    user.come_back()
    assert "Predicts side." in user.texts()
    user.type("Epochs", "30")
    user.tab("View", "Fair race")
    assert "The classes are separable" in user.texts()
