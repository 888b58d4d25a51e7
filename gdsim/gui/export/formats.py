"""Writing a figure to each kind of file. An old file is replaced only when the new one is complete."""

import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF
from PySide6.QtGui import QFont, QFontInfo, QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from gdsim.errors import InputError, Progress
from gdsim.files import replacing
from gdsim.gui.export.figure import Figure
from gdsim.gui.theme import Theme, rgb
from gdsim.settings import Array
from gdsim.tasks.jobs import Job
from gdsim.tasks.threads import in_thread

PICTURES, FILMS = (".png", ".svg", ".pdf"), (".gif", ".mp4")
# Frames a second. GIF counts in hundredths of a second, so it cannot do 30.
RATES = {".gif": 20, ".mp4": 30}
DEFAULT_SECONDS = 5.0
MAX_FILM_SIDE = 4096
# Pillow holds a whole GIF in memory, at a byte a pixel.
MAX_GIF_PIXELS = 1_500_000_000
# Gives a function that adds a frame, and one that does the slow end of the work.
FilmWriter = Iterator[tuple[Callable[[Array], None], Callable[[], None]]]


def write(
    figure: Figure, out: Path, step: int, progress: Progress, seconds: float = DEFAULT_SECONDS
) -> Job[None]:
    """Write the figure at `step`, or a film from step 0 to `step`. Then close the figure."""
    suffix = out.suffix.lower()
    try:
        if suffix not in PICTURES + FILMS:
            raise InputError(f"{out.name}: the name should end in {', '.join(PICTURES + FILMS)}")
        if figure.view == "window" and suffix in (".svg", ".pdf"):
            raise InputError("view: the whole window is not a vector figure; use .png, or the view 'all'")
        with replacing(out) as draft:
            if suffix in FILMS:
                yield from _film(figure, draft, step, progress, round(seconds * RATES[suffix]))
            else:
                yield from figure.go_to(step)
                draft.write_bytes((yield from _picture(figure, suffix)))
            # The last moment at which cancelling keeps the old file.
            yield None
    finally:
        figure.close()


def _picture(figure: Figure, suffix: str) -> Job[bytes]:
    """The file's content. It is made in memory, because Qt does not report a full disk."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if suffix == ".png":
        image = figure.image()
        yield from in_thread(lambda _: image.save(buffer, "PNG"), patience=0.02)  # type: ignore[call-overload]
        return bytes(buffer.data().data())
    page = QSizeF(figure.size) / figure.ratio
    device: QPaintDevice
    if suffix == ".svg":
        device = svg = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        svg.setOutputDevice(buffer)
        svg.setSize(figure.size)
        svg.setViewBox(QRectF(0, 0, page.width(), page.height()))
        svg.setTitle(figure.workspace.editor.experiment.title)
        svg.setDescription("Drawn by gdsim")
    else:
        device = pdf = QPdfWriter(buffer)
        pdf.setCreator("gdsim")
        pdf.setPageSize(
            QPageSize(page * 0.75, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch)
        )
        pdf.setPageMargins(QMarginsF())
    device.setResolution(96)
    with QPainter(device) as painter:
        figure.draw(painter)
    content = bytes(buffer.data().data())
    # Qt writes its own alias, such as "Sans Serif", which other programs do not know.
    families = f"font-family=\"'{QFontInfo(QFont()).family()}', Helvetica, Arial, sans-serif\"".encode()
    return re.sub(rb'font-family="[^"]*"', families, content) if suffix == ".svg" else content


def _film(figure: Figure, draft: Path, last: int, progress: Progress, frames: int) -> Job[None]:
    width, height = figure.size.width(), figure.size.height()
    if max(width, height) > MAX_FILM_SIDE or (
        draft.suffix.lower() == ".gif" and width * height * frames > MAX_GIF_PIXELS
    ):
        raise InputError(
            f"size: too large for a film; keep each side within {MAX_FILM_SIDE:,}, and a GIF short"
        )
    # Draw the last step first: it sets the axes' ranges and has all the colours for a GIF's palette.
    yield from figure.go_to(last)
    figure.workspace.playback.filming = True
    writer = _gif if draft.suffix.lower() == ".gif" else _mp4
    with writer(draft, _array(figure.image()), figure.theme) as (add, finish):
        for index, position in enumerate(np.linspace(0, last, max(frames, 2))):
            progress(index / (frames + 1))
            step = math.ceil(position)
            yield from figure.go_to(step, 1 - (step - position))
            add(_array(figure.image()))
            yield None
        yield from in_thread(lambda _: finish(), patience=0.02)


def _array(image: QImage) -> Array:
    """A copy, as rows of (blue, green, red, 255)."""
    return np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4).copy()


@contextmanager
def _gif(draft: Path, last: Array, theme: Theme) -> FilmWriter:
    """One palette for all frames and no dithering, which is many times faster and does not flicker."""
    from PIL import Image

    def picture(pixels: Array) -> Image.Image:
        return Image.frombuffer("RGB", pixels.shape[1::-1], pixels, "raw", "BGRX", 0, 1)

    exact = [int(value) for colour in (theme.paper, theme.ink, *theme.optimizers) for value in rgb(colour)]
    found = picture(last).quantize(256 - len(exact) // 3, Image.Quantize.FASTOCTREE).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette([*exact, *found][:768])
    frames: list[Image.Image] = []
    content = io.BytesIO()

    def finish() -> None:
        durations = [1000 // RATES[".gif"]] * (len(frames) - 1) + [1500]
        frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)

    def add(pixels: Array) -> None:
        frames.append(picture(pixels).quantize(palette=palette, dither=Image.Dither.NONE))

    yield add, finish
    draft.write_bytes(content.getvalue())


@contextmanager
def _mp4(draft: Path, last: Array, theme: Theme) -> FilmWriter:
    try:
        import av
    except ImportError:
        raise InputError(
            'MP4 needs the video extra: in the gdsim folder, run pip install ".[video]"'
        ) from None
    with av.open(str(draft), "w", "mp4", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", RATES[".mp4"], options={"preset": "veryfast", "crf": "18"})
        # yuv420p, the pixel format that every player reads, needs an even width and height.
        codec = stream.codec_context
        codec.height, codec.width = (side - side % 2 for side in last.shape[:2])
        codec.pix_fmt, codec.thread_type = "yuv420p", "FRAME"
        # In FFmpeg's tables, 1 means BT.709 and the limited range.
        codec.colorspace = codec.color_primaries = codec.color_trc = codec.color_range = 1
        converter = av.video.reformatter.VideoReformatter()

        def add(pixels: Array) -> None:
            even = np.ascontiguousarray(pixels[: codec.height, : codec.width])
            frame = av.VideoFrame.from_numpy_buffer(even, "bgra")
            container.mux(stream.encode(converter.reformat(frame, format="yuv420p", dst_colorspace="ITU709")))

        yield add, lambda: None
        container.mux(stream.encode())
