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
