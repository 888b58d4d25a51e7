import numpy as np
import pytest
from gui.user import count_colour, pixels_of
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import gdsim
from gdsim.gui.theme import LIGHT
from gdsim.optimizers import kinds
from gdsim.optimizers.registry import PLUGINS
from gdsim.problems.surface import catalogue
from gdsim.view import OVERLAYS

PLUGIN = """
from gdsim import Optimizer

class Mine(Optimizer):
    kind = "mine"
    lr: float = 0.01

    def rule(self, w, grad, last, t):
        g = grad(w)
        return {"g": g, "delta": -self.lr * g * FACTOR}
"""


def test_three_adam_steps_can_be_checked_by_hand(user):
    w, m, v = np.array([-7.0, 2.0]), 0, 0
    for t in (1, 2, 3):
        g = np.array([w[0] - 5, 40 * w[1] + 10])
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        w = w - m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
        user.press("Right")
        user.click("Copy")
        rows = [line.split("\t") for line in QApplication.clipboard().text().splitlines()[1:]]
        copied = {name: [float(cell) for cell in cells] for name, *cells in rows}
        for name, expected in {"g": g, "m": m, "v": v, "w": w}.items():
            assert copied[name] == pytest.approx(expected, rel=1e-12)
        assert f"{v[1]:.6g}  y" in user.texts(user.window.panel.inspector)


def test_a_walk_through_lights_a_line_at_a_time(user):
    user.press("3")
    user.click("Walk through")
    count, lit = len(user.playback.lines), []
    for _ in range(count + 1):
        rows = [row for row in user.window.panel.inspector.rows if row.isVisible()]
        lit.append((user.playback.frame.step, [bool(row.property("lit")) for row in rows].index(True)))
        if user.playback.lines[user.playback.line].term == "g":
            assert count_colour(user.plot, QColor(LIGHT.accent), 4) > 50
            assert rows[-1].values.text() == "·"
        user.press("Right")
    assert lit == [*((1, line) for line in range(1, count + 1)), (2, 1)]


@pytest.mark.parametrize("view", ["Contour", "3-D"])
def test_each_overlay_draws_something(user, view):
    user.tab("View", view)
    user.type("Step", "4")
    for name, (title, _) in OVERLAYS.items():
        user.press("7" if name == "scale" else "3")
        bare = pixels_of(user.plot)
        user.menu(title)
        assert (pixels_of(user.plot) != bare).any(axis=2).sum() > 15, name
        assert name != "curvature" or "λ = (1, 40), condition number 40" in user.captions()
        user.menu(title)


def test_any_term_can_be_plotted(user):
    user.press("End")
    user.choose("Plotted quantity", "gradient")
    sgd = user.playback.frame.standings[0].entrant.run
    assert sgd.watched[1] == pytest.approx(np.hypot(12, 90))
    assert count_colour(user.window.panel.view_area.curves.loss, LIGHT.colour(1)) > 50


def test_a_branch_shares_the_past_and_replays_from_its_file(user, tmp_path):
    user.type("Step", "30")
    user.click("Adam settings")
    user.click("Branch")
    user.type("Learning rate", "0.1")
    user.press("End")
    old, new = (each.entrant.run.path for each in user.playback.frame.standings[-2:])
    assert (old[:31] == new[:31]).all() and (old[31] != new[31]).all()
    user.will_pick(tmp_path / "branch.toml")
    user.press("Ctrl+S")
    assert (gdsim.run(tmp_path / "branch.toml")["Adam from 30"].position == new[100]).all()


def test_a_duplicate_races_with_its_own_settings(user):
    user.click("SGD settings")
    user.click("Duplicate")
    user.type("Learning rate", "0.01")
    assert [each.lr for each in user.editor.experiment.optimizers if each.kind == "sgd"] == [0.04, 0.01]
    assert "SGD (2)" in user.standings()


def test_the_3d_view_turns_picks_and_hides(user):
    user.tab("View", "3-D")
    plot, terrain = user.plot, user.plot.field
    project = plot.projection(terrain, plot.mapping)[2]
    user.drag(plot, project(np.array([[6.0, 1.0]]))[0])
    assert user.editor.experiment.problem.start == pytest.approx((6, 1), abs=0.1)
    assert project(np.array([[5.0, -0.25]]))[0, 2]
    user.drag(plot, (300, 300), (250, 250), (212, 210))
    assert (user.editor.view.azimuth, user.editor.view.elevation) == pytest.approx((0, 2), abs=0.5)
    # From the side, the near wall stands in front of the minimum.
    assert not plot.projection(terrain, plot.mapping)[2](np.array([[5.0, -0.25]]))[0, 2]


def test_every_surface_can_be_chosen_and_nothing_diverges_at_once(user):
    for name, entry in catalogue().items():
        user.choose("Surface", entry.title)
        user.type("Step", "5")
        assert user.editor.experiment.problem.name == name
        assert "diverged" not in [row[2] for row in user.standings().values()], name


def test_a_typed_formula_is_plotted_with_sliders_and_mistakes_are_marked(user):
    user.type("Formula", "a x^2 + y^2", enter=False)
    assert user.playback.frame.standings[0].loss == 49 + 4
    user.type("a", "3")
    assert user.playback.frame.standings[0].loss == 3 * 49 + 4
    user.type("Formula", "x^2 + y^2 + )", enter=False)
    assert "position 13" in user.texts(user.window.panel.problem)
    assert count_colour(user.find("Formula"), QColor(LIGHT.danger), 5) > 20
    assert user.playback.frame.standings[0].loss == 49 + 4


def test_passing_through_a_curve_while_typing_keeps_the_start_and_the_box(user):
    before = user.editor.experiment.problem
    user.type("Formula", "x^2 + 3y^2")
    after = user.editor.experiment.problem
    assert (after.start, after.box) == (before.start, before.box)


def test_a_formula_in_x_alone_gets_a_curve_with_its_tangent(user):
    user.type("Formula", "x^2")
    assert user.find("View").tabText(0) == "Curve"
    assert "slope −14" in user.captions()


def test_where_f_is_undefined_the_plot_is_blank_and_the_run_says_so(user):
    user.type("Formula", "log(x) + y^2")
    user.type("Start x", "0.5")
    user.press("End")
    assert "f is undefined" in user.captions()
    x, y = user.at(-6, -1).astype(int)
    assert (pixels_of(user.plot)[y, x] == 255).all()


def test_every_rule_can_be_added_by_search_and_works_here(user):
    for kind in list(kinds())[7:25]:
        user.click("+ Add optimizer")
        QTest.keyClicks(user.window.panel.optimizers.menu.search, kind)
        QTest.keyClick(user.window.panel.optimizers.menu.search, Qt.Key.Key_Return)
        user.come_back()
        assert user.playback.frame.selected.entrant.run.optimizer.kind == kind
    user.press("End")
    assert max(each.loss for each in user.playback.frame.standings) < 152.5 / 4


def test_a_schedule_is_drawn_under_the_loss(user):
    user.click("SGD settings")
    user.click("More settings", user.window.panel.optimizers)
    user.choose("Schedule", "cosine")
    user.type("Learning rate", "20")
    assert count_colour(user.find("Learning-rate schedule"), LIGHT.colour(1), 60) > 100


def test_a_plugin_gets_a_panel_reloads_and_fails_alone(user, tmp_path, request):
    request.addfinalizer(PLUGINS.clear)
    path = tmp_path / "mine.py"
    path.write_text(PLUGIN.replace("FACTOR", "1"))
    user.will_pick(path)
    user.menu("Load optimizer")
    user.come_back()
    user.type("Mine learning rate", "0.01")
    user.press("Right")
    assert user.playback.frame.selected.w == pytest.approx([-6.88, 1.1])
    path.write_text(PLUGIN.replace("FACTOR", "(1 / (3 - t))"))
    user.press("Ctrl+R")
    assert user.playback.frame.selected.w == pytest.approx([-6.94, 1.55])
    user.press("End")
    assert "mine.py, line 10: ZeroDivisionError" in user.captions()
    assert user.standings()["Adam"][2] == "descending"


def test_the_inspector_owns_up_to_noise_and_terms_are_named_in_words(start):
    user = start("schedules")
    assert "g includes noise" in user.texts().replace("\N{NO-BREAK SPACE}", " ")
    user.press("Right")
    user.choose("Plotted quantity", "learning rate")
    assert user.window.panel.view_area.curves.loss.axes().y_title == "learning rate"
    assert user.window.panel.view_area.curves.schedule.isHidden()


def test_a_loss_that_only_climbs_stays_in_its_plot(start):
    user = start("feature-scaling")
    user.click("Next")
    user.press("End")
    assert (
        10 ** user.window.panel.view_area.curves.loss.axes().box[3] > user.playback.frame.selected.loss > 10
    )
