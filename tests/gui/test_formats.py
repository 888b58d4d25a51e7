"""Other programs must show an SVG, a PDF or an MP4 as the PNG looks."""

import io

import numpy as np
import pypdfium2
import pytest
import resvg_py
from PIL import Image, ImageFilter

import gdsim
from gdsim.gui.theme import LIGHT, rgb

pytestmark = pytest.mark.usefixtures("qapp")
WIDTH, HEIGHT = SIZE = (800, 520)


def example(name, problem=None, **view):
    experiment = gdsim.load(name)
    return experiment.replace(
        problem=experiment.problem.replace(**problem or {}),
        optimizers=experiment.optimizers[:2],
        view=experiment.view.replace(step=5, **view),
    )


def shown(experiment, path, view=None, dark=False):
    gdsim.render(experiment, path, view, size=SIZE, dark=dark)
    if path.suffix == ".svg":
        image = Image.open(io.BytesIO(resvg_py.svg_to_bytes(svg_path=str(path), dpi=96, width=WIDTH)))
    elif path.suffix == ".pdf":
        with pypdfium2.PdfDocument(path.read_bytes()) as document:
            image = document[0].render(scale=96 / 72).to_pil()
    else:
        image = Image.open(io.BytesIO(path.read_bytes()))
    return image.convert("RGB").crop((0, 0, WIDTH, HEIGHT))


def blurred(image):
    """Programs smooth edges and place letters a little differently."""
    return np.asarray(image.filter(ImageFilter.GaussianBlur(3)), float)


@pytest.mark.parametrize(
    ("experiment", "view", "dark"),
    [
        (example("bowl", overlays=["gradient", "field", "swarm"]), "all", True),
        (example("himmelblau"), "3d", False),
        (example("himmelblau"), "basins", False),
        (example("bowl", vary=["lr=0.001:1:9", "weight_decay=0:1:5"]), "sweep", False),
        (example("moons", {"size": 300}), "maps", False),
        (example("moons", {"size": 30_000}), "data", False),
        (example("moons", {"size": 300}), "confusion", False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_svg_and_pdf_look_like_the_png(tmp_path, experiment, view, dark):
    png = blurred(shown(experiment, tmp_path / "a.png", view, dark))
    for name in ("a.svg", "a.pdf"):
        difference = np.abs(blurred(shown(experiment, tmp_path / name, view, dark)) - png)
        assert difference.mean() < 0.7 and difference.max() < 30, name
    assert b"/DCTDecode" not in (tmp_path / "a.pdf").read_bytes(), "an image is stored as JPEG"


def test_an_svg_has_its_axis_line(tmp_path):
    # The line is too pale for the comparison above to notice.
    experiment = example("line-fit")
    png, svg = (np.asarray(shown(experiment, tmp_path / name, "weights"), int) for name in ("a.png", "a.svg"))
    column = (png == rgb(LIGHT.rule)).all(axis=2).sum(axis=0).argmax()
    ink = [(255 - image[20:400, column - 1 : column + 2]).sum() for image in (png, svg)]
    assert ink[1] == pytest.approx(ink[0], rel=0.2)


def test_an_mp4_is_bt709_and_says_so(tmp_path):
    av = pytest.importorskip("av")
    experiment = example("bowl", vary=["lr=0.001:1:4", "weight_decay=0:1:4"])
    gdsim.render(experiment, tmp_path / "a.png", "sweep", size=(320, 208))
    gdsim.render(experiment, tmp_path / "a.mp4", "sweep", size=(320, 208))
    with av.open(str(tmp_path / "a.mp4")) as film, Image.open(tmp_path / "a.png") as png:
        codec = film.streams.video[0].codec_context
        luma = next(film.decode(video=0)).to_ndarray()[:208]
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (1, 1, 1, 1)
        colours = np.asarray(png.convert("RGB"), float)
    # The weights and the range of 16 to 235 are those of ITU-R BT.709.
    expected = 16 + 219 / 255 * colours @ (0.2126, 0.7152, 0.0722)
    assert np.median(np.abs(luma - expected)[np.ptp(colours, axis=2) > 60]) < 1
