"""Words on a plot: notes in its corners, the legend, and the colour bar."""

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
    # In front of the text: an optimizer's marker, or a stroke of colour.
    style: int = 0
    swatch: str = ""
    colour: str = ""


def draw_captions(
    painter: QPainter, area: QRect, theme: Theme, captions: Sequence[Caption], key_side: str
) -> None:
    """Each corner's captions on one card, as many as fit. The key goes at the top."""
    # They cover the plot, so they grow less than other type does.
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
        card.moveLeft(room.left()) if "left" in corner.replace("key", key_side) else card.moveRight(
            room.right()
        )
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
    """For when the standings are out of sight."""
    rows = [Caption(each.entrant.label[:40], "key", each.entrant.style) for each in frame.standings]
    return [Caption(f"Step {frame.step:,}", "key", colour=theme.muted), *rows]


def draw_text(painter: QPainter, at: Array | Sequence[float], text: str, align: str = "centre") -> None:
    """One line of text whose middle, left or right end is at a pixel."""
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
    # Zoomed far in, neighbouring levels differ only in late digits: show how far each is above the lowest.
    texts = [number(edges[index], 3) for index in labelled]
    if len(set(texts)) < len(texts) - 1:
        texts[1:] = [f"+{number(edges[index] - edges[0], 2)}" for index in labelled[1:]]
    painter.setFont(theme.font(10.5))
    painter.setPen(QColor(theme.muted))
    for index, text in zip(labelled, texts, strict=True):
        draw_text(painter, (bar.right() + 4, bar.bottom() - index * band), text, "left")
