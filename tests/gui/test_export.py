import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtWidgets import QApplication

import gdsim
from gdsim.errors import Cancelled
from gdsim.gui.export import render
from gdsim.gui.theme import LIGHT

pytestmark = pytest.mark.usefixtures("qapp")


def has_colour(image, style):
    return (
        np.abs(np.asarray(image.convert("RGB"), int) - LIGHT.colour(style).getRgb()[:3]).max(axis=2) < 25
    ).any()


@pytest.mark.parametrize(
    ("source", "view"),
    [
        *(("bowl", view) for view in ("contour", "3d", "both", "basins", "compare", "loss", "all", "window")),
        *(("line-fit", view) for view in ("data", "maps", "contour", "all")),
    ],
)
def test_each_view_is_drawn_at_the_size_asked_for(tmp_path, source, view):
    render(gdsim.load(source), tmp_path / "a.png", view, size=(1001, 603))
    with Image.open(tmp_path / "a.png") as image:
        assert image.size == (1001, 603) and has_colour(image, 7 if source == "bowl" else 1)


@pytest.mark.parametrize("view", ["all", "3d"])
def test_svg_has_vector_paths_and_keeps_labels_as_text(tmp_path, view):
    label = '<script>&"ß'
    render(gdsim.load("bowl").with_optimizer(0, gdsim.SGD(label=label)), tmp_path / "a.svg", view)
    elements = list(ElementTree.parse(tmp_path / "a.svg").iter())
    tags = {element.tag.partition("}")[2] for element in elements}
    assert "polyline" in tags and not tags & {"image", "script"}
    assert {label, "Adam", "x", "y"} <= {(element.text or "").strip() for element in elements}


def test_pdf_has_fonts_and_no_pictures(tmp_path):
    render(gdsim.load("bowl"), tmp_path / "a.pdf", "all")
    content = (tmp_path / "a.pdf").read_bytes()
    assert b"/FontDescriptor" in content and not re.search(rb"/Subtype\s*/Image", content)


def test_a_gif_shows_the_race_growing(tmp_path):
    render(gdsim.load("bowl"), tmp_path / "a.gif", size=(320, 200))
    with Image.open(tmp_path / "a.gif") as film:
        first = np.asarray(film.convert("RGB"))
        film.seek(film.n_frames - 1)
        assert film.n_frames > 90 and (np.asarray(film.convert("RGB")) != first).any()


def test_an_mp4_plays_for_five_seconds(tmp_path):
    av = pytest.importorskip("av")
    render(gdsim.load("bowl"), tmp_path / "a.mp4", size=(321, 201))
    with av.open(str(tmp_path / "a.mp4")) as film:
        assert [(frame.width, frame.height) for frame in film.decode(video=0)] == [(320, 200)] * 150


def test_mp4_without_its_extra_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(gdsim.InputError, match=r"pip install.*video"):
        render(gdsim.load("bowl"), tmp_path / "a.mp4")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("asked", "message"),
    [({"view": "countour"}, "'contour'"), ({"step": 101}, "only 100 steps"), ({"size": (99999, 99)}, "size")],
)
def test_bad_requests_name_their_cause(tmp_path, asked, message):
    with pytest.raises(gdsim.InputError, match=message):
        render(gdsim.load("bowl"), tmp_path / "a.png", **asked)
    assert not list(tmp_path.iterdir())


def test_a_cancelled_film_leaves_the_old_file(tmp_path):
    def give_up(share):
        if share > 0.1:
            raise Cancelled

    (tmp_path / "a.gif").write_text("old")
    with pytest.raises(Cancelled):
        render(gdsim.load("bowl"), tmp_path / "a.gif", size=(320, 200), progress=give_up)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_window_exports_what_render_does(user, tmp_path):
    user.type("Step", "30")
    user.press("Ctrl+E")
    user.will_pick(tmp_path / "a.png")
    user.click("Export", QApplication.activeModalWidget())
    render(user.playback.snapshot(), tmp_path / "b.png", size=(1920, 1200))
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_a_film_is_cancelled_from_the_window(user, tmp_path):
    (folder := tmp_path / "films").mkdir()
    user.menu("Export film")
    user.will_pick(folder / "a.gif")
    user.click("Export", QApplication.activeModalWidget(), wait=False)
    user.wait(lambda: user.window.panel.banner.progress.value() > 2)
    user.click("Cancel", user.window.panel.banner)
    assert not list(folder.iterdir())


def test_the_clipboard_gets_a_picture_and_a_script_and_the_history_a_file(user, tmp_path):
    user.press("Ctrl+Shift+C")
    assert QApplication.clipboard().image().width() == 1600
    user.menu("Copy as Python")
    assert "gdsim.Adam(" in QApplication.clipboard().text()
    user.will_pick(tmp_path / "a.csv")
    user.menu("Export history")
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 1 + 7 * 101


@pytest.mark.parametrize(
    "command", [["render"], ["basins", "--size", "32"], ["sweep", "--vary", "lr=0.001:1:9"]]
)
def test_the_command_line_draws_with_no_display(tmp_path, monkeypatch, command):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    call = [sys.executable, "-m", "gdsim", *command, "bowl", "-o", tmp_path / "a.png"]
    done = subprocess.run(call, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    with Image.open(tmp_path / "a.png") as image:
        assert has_colour(image, 1)
