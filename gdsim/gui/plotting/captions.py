"""Text on a plot: notes in its corners, the legend, and the colour bar."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter

from gdsim.formatting import number
from gdsim.gui.plotting.drawing import draw_marker, pen
from gdsim.gui.theme import Theme, faded
from gdsim.settings import Array
from gdsim.simulation import Frame

Corner = Literal["key", "bottom left", "bottom right"]
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_WRAPPED = _LEFT | Qt.TextFlag.TextWordWrap


class Caption(NamedTuple):
    text: str
    corner: Corner = "bottom left"
    # In front of the text: an optimizer's marker (`style`), or a short coloured bar (`swatch`).
    style: int = 0
    swatch: str = ""
    colour: str = ""


def draw_captions(
    painter: QPainter, area: QRect, theme: Theme, captions: Sequence[Caption], key_side: str
) -> None:
    """Draw each corner's captions in one box, as many as fit. "key" is the top corner on `key_side`."""
    # Captions cover the plot, so the theme's scale enlarges them less than other text.
    painter.setFont(theme.font(11.5 / theme.scale**0.4))
    metrics, gap = QFontMetrics(painter.font()), round(6 * theme.scale)
    room = area.adjusted(gap, gap, -gap, -gap)
    for corner in dict.fromkeys(caption.corner for caption in captions):
        rows: list[tuple[Caption, QRect]] = []
        height = 0
        for caption in (caption for caption in captions if caption.corner == corner):
            indent = 3 * gap if caption.style or caption.swatch else 0
            bounds = QRect(0, 0, room.width() - 2 * gap - indent, 0)
            size = metrics.boundingRect(bounds, _WRAPPED, caption.text).size()
            if rows and height + size.height() > room.height() * 0.8:
                break
            rows.append((caption, QRect(indent, height, size.width() + 2, size.height() + 2)))
            height += size.height() + 2
        card = QRect(0, 0, max(row.right() for _, row in rows) + 2 * gap, height + gap)
        on_left = corner == "bottom left" or (corner == "key" and key_side == "left")
        card.moveLeft(room.left()) if on_left else card.moveRight(room.right())
        card.moveTop(room.top()) if corner == "key" else card.moveBottom(room.bottom())
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(faded(theme.paper, 0.86))
        painter.drawRoundedRect(card, 5, 5)
        for caption, row in rows:
            row.translate(card.x() + gap, card.y() + gap // 2)
            middle = np.array([row.x() - 1.9 * gap, row.y() + metrics.height() / 2 + 1])
            if caption.style:
                draw_marker(painter, theme, caption.style, middle, 4.6)
            elif caption.swatch:
                painter.fillRect(
                    QRectF(middle[0] - gap, middle[1] - gap / 3, 2 * gap, gap / 1.5), caption.swatch
                )
            painter.setPen(QColor(caption.colour or theme.ink))
            painter.drawText(row, _WRAPPED, caption.text)


def legend(frame: Frame, theme: Theme) -> list[Caption]:
    """The step and the optimizers' names, for a plot that is shown without the standings table."""
    rows = [Caption(each.entrant.label[:40], "key", each.entrant.style) for each in frame.standings]
    return [Caption(f"Step {frame.step:,}", "key", colour=theme.muted), *rows]


def draw_text(painter: QPainter, at: Array | Sequence[float], text: str, align: str = "centre") -> None:
    """Draw one line of text with its centre, its left end or its right end at the pixel `at`."""
    flags, left = {
        "left": (_LEFT, 0),
        "centre": (Qt.AlignmentFlag.AlignCenter, -400),
        "right": (Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, -800),
    }[align]
    painter.drawText(QRectF(at[0] + left, at[1] - 30, 800, 60), flags, text)


def draw_colour_bar(painter: QPainter, margin: QRect, theme: Theme, colours: Array, edges: Array) -> None:
    """A band for each colour, from the bottom up, labelled with some of the `edges` between them."""
    bar = QRectF(margin.x() + 8 * theme.scale, margin.y(), 9 * theme.scale, margin.height())
    band = bar.height() / len(colours)
    for index, colour in enumerate(colours.astype(int).tolist()):
        top = bar.bottom() - (index + 1) * band
        painter.fillRect(QRectF(bar.x(), top, bar.width(), band + (index > 0)), QColor(*colour))
    painter.setPen(pen(theme.rule))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(bar)
    labelled = range(0, len(edges), max(1, int(np.ceil(48 * theme.scale / band))))
    # At a high zoom the rounded labels are equal. Then show each level's distance from the lowest.
    texts = [number(edges[index], 3) for index in labelled]
    if len(set(texts)) < len(texts) - 1:
        texts[1:] = [f"+{number(edges[index] - edges[0], 2)}" for index in labelled[1:]]
    painter.setFont(theme.font(10.5))
    painter.setPen(QColor(theme.muted))
    for index, text in zip(labelled, texts, strict=True):
        draw_text(painter, (bar.right() + 4, bar.bottom() - index * band), text, "left")
