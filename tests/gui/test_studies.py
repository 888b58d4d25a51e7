import pytest
from PySide6.QtWidgets import QApplication


def test_the_basin_map_follows_the_zoom_and_a_click_plays_that_start(start):
    user = start("himmelblau")
    user.tab("View", "Basins")
    assert len(user.plot.basins.minima) == 4
    assert "reaches (3, 2)" in user.plot.hover_text(user.at(4, 4))
    user.type("Speed", "max")
    user.drag(user.plot, user.at(4, 4))
    user.wait()
    assert user.playback.frame.selected.w == pytest.approx([3, 2], abs=1e-3)
    user.scroll(user.plot, user.at(3, 2), 10)
    user.wait()
    assert user.plot.basins.box == pytest.approx(user.plot.mapping.box)


def test_a_sweeps_cell_is_adopted_and_a_fair_race_is_applied_and_undone(user):
    user.press("1")
    user.tab("View", "Sweep")
    user.type("Across: range", "1e-3:1e-1:21")
    assert "diverges" in user.plot.hover_text(user.at(-1.1, 0))
    user.drag(user.plot, (user.at(-2, 0)[0], 100))
    assert user.editor.experiment.optimizers[0].lr == pytest.approx(0.01)

    before = user.editor.experiment
    user.tab("View", "Fair race")
    assert user.find("Ranking").topLevelItemCount() == 7
    user.click("Apply")
    assert 0.03 < user.editor.experiment.optimizers[0].lr < 0.05
    user.press("Ctrl+Z")
    assert user.editor.experiment == before


def test_the_first_visit_to_the_sweep_fills_its_controls(user):
    user.tab("View", "Sweep")
    assert user.find("Across").currentText() == "Learning rate" and user.find("Across: range").text()


def test_the_fair_race_keeps_its_seeds_and_follows_a_new_name_into_the_export(start, tmp_path):
    user = start("classic-momentum")
    user.tab("View", "Fair race")
    user.choose("Seeds", "3 seeds")
    user.tab("View", "Contour")
    user.editor.set_optimizer(0, label="Ball")
    user.tab("View", "Fair race")
    assert user.find("Seeds").currentText() == "3 seeds"
    assert "Ball" in user.find("Ranking").topLevelItem(0).text(0)
    user.press("Ctrl+E")
    user.choose("Format", "SVG, vector", QApplication.activeModalWidget())
    user.will_pick(tmp_path / "a.svg")
    user.click("Export", QApplication.activeModalWidget())
    figure = (tmp_path / "a.svg").read_text("utf-8")
    assert "1. Ball" in figure and "3 fresh seeds" in figure


def test_a_long_study_can_be_cancelled(user):
    user.type("Steps", "50000")
    user.tab("View", "Fair race", wait=False)
    user.wait(lambda: user.window.panel.view_area.cancel.isVisible())
    user.click("Cancel", wait=False)
    assert not user.window.panel.view_area.studies.running and "Cancelled" in user.captions()


@pytest.mark.parametrize(("view", "result"), [("Basins", "basins"), ("Sweep", "sweep")])
def test_a_map_is_never_shown_under_another_optimizers_name(user, view, result):
    user.press("2")
    user.tab("View", view)
    user.editor.show(selected=7)
    assert getattr(user.plot, result) is None
    user.wait()
    assert "Adam" in user.captions() and getattr(user.plot, result)


def test_a_map_of_earlier_settings_says_so_and_goes_if_the_new_one_is_cancelled(user):
    user.tab("View", "Basins")
    user.editor.edit(lambda experiment: experiment.replace(steps=50))
    assert "updating" in user.captions()
    user.window.panel.view_area.cancel.click()
    assert user.plot.basins is None and "Cancelled" in user.captions()
    user.tab("View", "Contour")
    user.tab("View", "Basins")
    assert user.plot.basins


def test_a_fair_race_follows_every_setting_but_the_one_that_it_tunes(start):
    user = start("classic-adam")
    user.tab("View", "Fair race")
    first = user.plot.comparison
    user.type("Adam learning rate", "0.123")
    assert user.plot.comparison is first
    user.click("Adam settings")
    user.type("Beta 1", "0.5")
    assert user.plot.comparison.rows[0].optimizer.beta1 == 0.5
