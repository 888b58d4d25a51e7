import pytest


def test_the_basin_map_follows_the_zoom_and_a_click_plays_that_start(start):
    user = start("himmelblau")
    user.tab("View", "Basins")
    assert len(user.plot.basins.minima) == 4
    assert "reaches (3, 2)" in user.plot.hover_text(user.at(4, 4))
    user.type("Speed", "max")
    user.drag(user.plot, user.at(4, 4))
    user.wait()
    assert user.player.frame.selected.w == pytest.approx([3, 2], abs=1e-3)
    user.scroll(user.plot, user.at(3, 2), 10)
    user.wait()
    assert user.plot.basins.box == pytest.approx(user.plot.mapping.box)


def test_a_sweeps_cell_is_adopted_and_a_fair_race_is_applied_and_undone(user):
    user.press("1")
    user.tab("View", "Sweep")
    user.type("Across: range", "1e-3:1e-1:21")
    assert "diverges" in user.plot.hover_text(user.at(-1.1, 0))
    user.drag(user.plot, (user.at(-2, 0)[0], 100))
    assert user.player.experiment.optimizers[0].lr == pytest.approx(0.01)

    before = user.player.experiment
    user.tab("View", "Fair race")
    assert user.find("Ranking").topLevelItemCount() == 7
    user.click("Apply")
    assert 0.03 < user.player.experiment.optimizers[0].lr < 0.05
    user.press("Ctrl+Z")
    assert user.player.experiment == before


def test_a_long_study_can_be_cancelled(user):
    user.type("Steps", "50000")
    user.tab("View", "Fair race", wait=False)
    user.wait(lambda: user.window.stage.cancel.isVisible())
    user.click("Cancel", wait=False)
    assert not user.window.stage.studies.running and "Cancelled" in user.captions()


@pytest.mark.parametrize(("view", "result"), [("Basins", "basins"), ("Sweep", "sweep")])
def test_a_map_is_never_shown_under_another_optimizers_name(user, view, result):
    user.press("2")
    user.tab("View", view)
    user.player.show(selected=7)
    assert getattr(user.plot, result) is None
    user.wait()
    assert "Adam" in user.captions() and getattr(user.plot, result)


def test_a_map_of_earlier_settings_says_so_and_goes_if_the_new_one_is_cancelled(user):
    user.tab("View", "Basins")
    user.player.edit(user.player.experiment.replace(steps=50))
    assert "updating" in user.captions()
    user.window.stage.cancel.click()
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
