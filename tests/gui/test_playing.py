import math

import numpy as np
import pytest
from gui.user import RIGHT, count_colour, pixels_of
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QAbstractSlider, QComboBox, QLineEdit, QScrollBar, QTabBar

import gdsim
from gdsim.gui.theme import DARK, LIGHT

SEVEN = ["SGD", "Momentum", "Nesterov", "AdaGrad", "AdaDelta", "RMSprop", "Adam"]


def test_the_first_screen_has_seven_ready_and_nothing_clipped(user):
    assert list(user.standings()) == SEVEN
    assert {row[2] for row in user.standings().values()} == {"ready"}
    assert user.window.minimumSizeHint().width() <= 1280
    assert user.window.minimumSizeHint().height() <= 680
    for panel in (user.window.panel.sidebar, user.window.panel.standings):
        assert not [bar for bar in panel.findChildren(QScrollBar) if bar.isVisible()]


@pytest.mark.parametrize("source", ["bowl", "line-fit"])
def test_every_control_has_a_tooltip_and_a_name(start, source):
    user = start(source)
    user.click("SGD settings")
    user.click("More settings", user.window.panel.optimizers)
    for kind in (QAbstractButton, QAbstractSlider, QComboBox, QLineEdit, QTabBar):
        for widget in user.window.centralWidget().findChildren(kind):
            if widget.isVisible() and not isinstance(widget, QScrollBar):
                assert widget.accessibleName() and widget.toolTip(), widget


def test_space_plays_to_the_classic_figures(user):
    user.type("Speed", "max")
    user.press("Space")
    positions = {each.entrant.label: each.w for each in user.playback.frame.standings}
    assert positions["Adam"] == pytest.approx([5.058918, -0.240100], abs=1e-5)
    assert positions["Nesterov"] == pytest.approx([5.074655, -0.250002], abs=1e-5)
    assert user.find("Step").text() == "100"
    assert all(count_colour(user.plot, LIGHT.colour(style), 50) > 10 for style in range(1, 8))


def test_the_keys_and_buttons_move_the_cursor(user):
    for act, what, step in [
        (user.press, "Right", 1),
        (user.click, "Step forward", 2),
        (user.press, "Right", 3),
        (user.press, "Left", 2),
        (user.click, "Step back", 1),
        (user.press, "End", 100),
        (user.press, "Right", 100),
        (user.press, "Home", 0),
        (user.press, "Left", 0),
    ]:
        act(what)
        assert user.playback.frame.step == step


def test_heads_glide_between_steps_and_pause_on_one(user):
    user.type("Speed", "1")
    user.click("Play", wait=False)
    user.wait(lambda: user.playback.frame.step == 1)
    assert 0 < user.playback.glide < 1
    user.press("Space")
    assert user.playback.glide == 1


def test_scrubbing_back_leaves_no_trace_of_later_steps(user):
    user.type("Step", "20")
    early = pixels_of(user.plot)
    timeline = user.find("Timeline")
    user.drag(timeline, (30, 9), (timeline.width() / 2, 9), (timeline.width(), 9))
    assert user.playback.frame.step == 100
    assert (pixels_of(user.plot) != early).any()
    user.type("Step", "20")
    assert (pixels_of(user.plot) == early).all()


def test_dragging_the_start_redraws_as_it_goes_and_is_one_undo(user):
    user.type("Step", "30")
    seen = []

    def note():
        assert user.playback.frame.step == 30
        seen.append(tuple(user.playback.frame.selected.w))

    user.drag(user.plot, user.at(-7, 2), user.at(0, 2), user.at(8, 2), user.at(10, -2), each=note)
    assert len(set(seen)) == 3
    assert user.editor.experiment.problem.start == pytest.approx((10, -2), abs=0.03)
    user.press("Ctrl+Z")
    assert user.editor.experiment.problem.start == (-7, 2)
    user.press("Ctrl+Shift+Z")
    assert user.editor.experiment.problem.start == pytest.approx((10, -2), abs=0.03)


def test_a_rate_is_dragged_on_a_log_scale_and_typed_exactly(user):
    user.click("SGD settings")
    assert "2/λmax = 0.05" in user.texts()
    slider, rates = user.find("Learning rate slider"), []
    places = [(6 + (slider.width() - 12) * share, 9) for share in (0, 0.25, 0.5, 0.75)]
    user.drag(slider, *places, each=lambda: rates.append(user.editor.experiment.optimizers[0].lr))
    assert rates[2] / rates[1] == pytest.approx(rates[1] / rates[0], rel=0.3)
    assert rates[1] > 10 * rates[0]
    user.type("Learning rate", "4.25e-3")
    assert user.editor.experiment.optimizers[0].lr == 0.00425


@pytest.mark.parametrize(("typed", "message"), [("-1", "greater than or equal to 0"), ("a", "not a number")])
def test_a_mistake_is_explained_beside_its_field(user, typed, message):
    user.type("Adam learning rate", typed)
    assert message in user.texts(user.window.panel.optimizers)
    assert user.editor.experiment == gdsim.load("bowl").replace(view={})


def test_a_diverging_run_says_why_and_the_view_stays_put(user):
    box = user.plot.mapping.box
    user.type("SGD learning rate", "0.06")
    user.press("End")
    assert "step 26: lr 0.06 is above 2/40 = 0.05" in user.captions()
    assert user.standings()["SGD"][2] == "diverged"
    assert user.standings()["Adam"][2] == "descending"
    assert user.plot.mapping.box == box
    assert user.window.panel.view_area.curves.loss.mapping.box[3] <= 4


def test_unticking_takes_a_path_away_and_keeps_the_others_colours(user):
    user.press("End")
    user.click("Race Momentum")
    assert "Momentum" not in user.standings()
    assert count_colour(user.plot, LIGHT.colour(2), 15) == 0
    user.click("SGD settings")
    user.click("Remove")
    assert user.editor.experiment.styles == [2, 3, 4, 5, 6, 7]


def test_zooming_and_panning_redraw_the_contours_for_the_new_view(user):
    user.scroll(user.plot, user.at(5, -0.25), 20)
    user.wait()
    left, right, _, _ = user.plot.mapping.box
    assert left < 5 < right < left + 1
    assert user.plot.margin_key().levels[-1] < -20
    user.drag(user.plot, (300, 200), (200, 200), button=RIGHT)
    assert user.plot.mapping.box[0] > left
    user.press("F")
    assert user.plot.mapping.box == (-8, 12, -3, 3)


def test_clicking_a_dot_or_the_loss_plot_moves_the_cursor(user):
    user.press("End")
    user.drag(user.plot, user.at(-7 + 0.04 * 12, 2 - 0.04 * 90))
    assert (user.playback.frame.step, user.playback.frame.selected.entrant.label) == (1, "SGD")
    loss = user.window.panel.view_area.curves.loss
    user.drag(loss, loss.mapping.pixels(np.array([60, 0])))
    assert user.playback.frame.step == 60


def test_hovering_reads_out_the_surface(user):
    QTest.mouseMove(user.plot.viewport(), user.plot.area.center())
    assert user.plot.hover_text(user.at(1, 1)) == "x 1   y 1   f 18.5   ∇f (−4, 50)"
    assert user.plot.hover is not None


def test_a_long_run_is_reached_without_blocking_and_drawn(user):
    user.type("Steps", "20000")
    user.press("End")
    assert user.playback.frame.step == 20_000
    assert user.standings()["SGD"][2] == "converged"
    assert count_colour(user.window.panel.view_area.curves.loss, LIGHT.colour(6), 60) > 100
    assert math.isfinite(user.window.panel.view_area.curves.loss.mapping.box[2])


def test_the_theme_reaches_the_plots_and_is_remembered(start):
    user = start()
    user.menu("Dark theme")
    assert pixels_of(user.plot).mean() < 70
    assert start().window.display.theme == DARK


def test_a_long_reason_is_shown_whole(start, tmp_path):
    label = "Momentum with a little weight decay, from weights that all start at zero"
    problem = {"dataset": "moons", "size": 100, "hidden": [8], "init": "zeros", "batch_size": 0}
    optimizer = gdsim.Momentum(lr=0.1, weight_decay=0.001, label=label)
    gdsim.Experiment(problem=problem, optimizers=[optimizer], steps=300).save(tmp_path / "long.toml")
    user = start(tmp_path / "long.toml")
    user.press("End")
    user.wait()
    reason = user.window.panel.standings.reason
    assert "same weights" in reason.text() and reason.height() >= reason.heightForWidth(reason.width()) > 42
