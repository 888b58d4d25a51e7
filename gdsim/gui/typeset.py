"""LaTeX as pictures. A formula takes 20 ms or more, so that happens once, and on another thread."""

import warnings
from functools import cache, lru_cache
from threading import Lock
from types import ModuleType

from PySide6.QtCore import QByteArray, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QSizePolicy

from gdsim.gui.display import Display, Panel
from gdsim.gui.plotting.layer import new_image
from gdsim.tasks.jobs import Job
from gdsim.tasks.threads import in_thread

# ziamath keeps global state.
_TYPESETTING = Lock()
_SIZE = 20
# Operators and fraction bars sit this fraction of the font size above the baseline.
_AXIS = 0.27


@cache
def _ziamath() -> ModuleType:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        import ziamath
    # QtSvg does not read SVG 2.
    ziamath.config.svg2 = False
    return ziamath


@lru_cache(maxsize=512)
def _svg(latex: str, inline: bool) -> str:
    try:
        with _TYPESETTING:
            return _ziamath().Latex(latex, size=_SIZE, color="#010203", inline=inline).svg()
    except Exception:  # A teacher's or a student's LaTeX may be anything; it is then shown as typed.
        return ""


def typeset(latex: str, inline: bool = False) -> Job[str]:
    """SVG, or "" if the LaTeX cannot be read."""
    return in_thread(lambda _: _svg(latex, inline), patience=0.001)


def picture(svg: str, colour: str, pixels: float, ratio: float, centred: bool = False) -> QImage:
    """At a font size in pixels. If `centred`, padded so that its middle lines up with the middle of text."""
    renderer = QSvgRenderer(QByteArray(svg.replace("#010203", colour).encode()))
    box, scale = renderer.viewBoxF(), pixels / _SIZE * ratio
    top, bottom = box.top(), box.bottom()
    if centred:
        reach = max(-_AXIS * _SIZE - top, bottom + _AXIS * _SIZE)
        top, bottom = -_AXIS * _SIZE - reach, -_AXIS * _SIZE + reach
    size = QSize(round(box.width() * scale) + 1, round((bottom - top) * scale) + 1)
    with new_image(size, 1) as (image, painter):
        renderer.render(
            painter, QRectF(0, (box.top() - top) * scale, box.width() * scale, box.height() * scale)
        )
    image.setDevicePixelRatio(ratio)
    return image


class Maths(Panel):
    """A formula, made smaller if it does not fit."""

    def __init__(self, display: Display, pixels: int = 15, least_height: int = 22) -> None:
        super().__init__(display)
        self._pixels, self._least_height = pixels, least_height
        self.latex, self._size = "", QRectF()
        # None until the first formula is typeset.
        self._svg: str | None = None
        self._picture = lru_cache(maxsize=1)(picture)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(least_height)

    def show_latex(self, latex: str) -> None:
        if latex != self.latex:
            self.latex = latex
            self.workspace.scheduler.start(self, typeset(latex), self._show)

    def abandon(self) -> None:
        self.workspace.scheduler.cancel(self)

    def _show(self, svg: str) -> None:
        self._svg = svg
        self._size = QSvgRenderer(QByteArray(svg.encode())).viewBoxF() if svg else QRectF()
        self.setFixedHeight(
            min(90, max(self._least_height, round(self._size.height() * self._pixels / _SIZE) + 2))
        )
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self._svg == "":
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, self.latex)
            elif self._svg and not self._size.isEmpty():
                fitting = _SIZE * min(
                    (self.width() - 1) / self._size.width(), self.height() / self._size.height()
                )
                pixels = min(self._pixels, fitting)
                image = self._picture(self._svg, self.theme.ink, pixels, self.devicePixelRatioF())
                painter.drawImage(
                    0, round(self.height() - image.deviceIndependentSize().height()) // 2, image
                )
