"""A problem and a view that are registered from outside reach the window, the files and the exports."""

import numpy as np
import pytest
from gui.user import count_colour
from PIL import Image
from PySide6.QtGui import QColor
from toy import descended

import gdsim
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.plotting.mapping import Axes
from gdsim.gui.view_registry import VIEWS, ViewType, views_of
from gdsim.view import VIEW_NAMES

GREEN = QColor(1, 200, 2)


class Bars(Plot):
    def __init__(self, display):
        super().__init__(display, "Bars", "A bar for each coordinate.")

    def axes(self):
        return Axes((0, self.frame.problem.start.size, 0, 1))

    def draw(self, painter, mapping):
        for at, height in enumerate(self.frame.selected.w):
            painter.fillRect(mapping.rectangle((at, at + 1, 0, height)), GREEN)


@pytest.fixture
def bars():
    ViewType("bars", "Bars", needs=lambda problem: problem.start.size > 2)(Bars)
    yield
    del VIEWS["bars"]
    VIEW_NAMES.remove("bars")


def test_they_are_shown_edited_saved_and_exported(toy, bars, start, tmp_path):
    user = start()
    assert "bars" not in views_of(user.playback.frame.problem)
    user.tab("Mode", "Toy")
    user.type("Dimensions", "4")
    user.press("1")
    user.type("SGD learning rate", "0.1")
    user.tab("View", "Bars")
    user.type("Step", "3")
    heights, area = descended(4, 0.1, 3), user.plot.area
    share = count_colour(user.plot, GREEN, 0) / (area.width() * area.height())
    assert share == pytest.approx(heights.mean(), abs=0.02)
    assert f"{heights[-1]:.6g}" in user.texts(user.window.panel.inspector)
    user.will_pick(tmp_path / "toy.toml")
    user.press("Ctrl+S")
    assert start(tmp_path / "toy.toml").window.panel.view_area.view_name == "bars"
    gdsim.render(tmp_path / "toy.toml", tmp_path / "toy.png")
    with Image.open(tmp_path / "toy.png") as image:
        share = (np.asarray(image.convert("RGB")) == GREEN.getRgb()[:3]).all(axis=2).mean()
    assert share == pytest.approx(heights.mean(), rel=0.2)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_the_general_views_draw_the_toy_problem(toy, start, tmp_path, size):
    toy.with_problem(size=size).replace(steps=30).save(tmp_path / "toy.toml")
    user = start(tmp_path / "toy.toml")
    user.press("End")
    assert list(views_of(user.playback.frame.problem)) == ["contour", "3d", "sweep", "compare"]
    for title in ("Landscape", "3-D", "Fair race"):
        user.tab("View", title)
        assert count_colour(user.plot, user.window.display.theme.colour(1), 60) > 20, title
