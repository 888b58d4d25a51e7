"""Cached images: drawn once, and then copied to the screen at each frame."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QImage, QPaintEngine, QPainter


def is_vector(painter: QPainter) -> bool:
    return painter.paintEngine().type() != QPaintEngine.Type.Raster


@contextmanager
def new_image(size: QSize, ratio: float) -> Iterator[tuple[QImage, QPainter]]:
    """A transparent image of `size` device pixels, and an antialiasing painter on it."""
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        yield image, painter


class Layer:
    """An image at the screen's resolution. For SVG and PDF, drawing goes directly to the file."""

    def __init__(self) -> None:
        self._key: object = None
        self._image = QImage()
        self._area = QRect()

    def paint(self, painter: QPainter, area: QRect, key: object, draw: Callable[[QPainter], object]) -> None:
        """Show the picture, calling `draw` first unless it was already drawn for this `key`."""
        if self.clear_if_stale(painter, area, key):
            with self.editing(painter) as editor:
                draw(editor)
        self.show(painter)

    def clear_if_stale(self, painter: QPainter, area: QRect, key: object) -> bool:
        if is_vector(painter):
            self._key = None
            return True
        ratio = painter.deviceTransform().m11()
        if (key, area, ratio) == self._key:
            return False
        self._key, self._area = (key, area, ratio), area
        if self._image.size() != area.size() * ratio:
            self._image = QImage(area.size() * ratio, QImage.Format.Format_ARGB32_Premultiplied)
        self._image.setDevicePixelRatio(ratio)
        self._image.fill(Qt.GlobalColor.transparent)
        return True

    @contextmanager
    def editing(self, painter: QPainter) -> Iterator[QPainter]:
        if is_vector(painter):
            with saved(painter):
                yield painter
            return
        with QPainter(self._image) as editor:
            editor.setRenderHint(QPainter.RenderHint.Antialiasing)
            editor.translate(-self._area.topLeft())
            yield editor

    def show(self, painter: QPainter) -> None:
        if not is_vector(painter):
            painter.drawImage(self._area.topLeft(), self._image)


@contextmanager
def saved(painter: QPainter) -> Iterator[None]:
    painter.save()
    try:
        yield
    finally:
        painter.restore()
        if is_vector(painter) and painter.hasClipping():
            # Qt's SVG writer would go on using the inner clip path.
            painter.setClipPath(painter.clipPath())
