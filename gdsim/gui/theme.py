"""The colours and sizes of the light and the dark theme."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QColor, QFont
from PySide6.QtWidgets import QApplication

from gdsim.settings import Array


@dataclass(frozen=True)
class Theme:
    paper: str
    panel: str
    ink: str
    muted: str
    rule: str
    accent: str
    danger: str
    good: str
    warning: str
    # Colours for heights, from low to high. Low ones are near the background colour, so paths stand out.
    heights: tuple[str, ...]
    # For optimizers: Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
    optimizers: tuple[str, ...]
    classes: tuple[str, ...]
    # Enlarges text and lines for a projector.
    scale: float = 1.0

    def colour(self, style: int) -> QColor:
        return QColor(self.optimizers[(style - 1) % len(self.optimizers)])

    def font(self, pixels: float = 12, bold: bool = False) -> QFont:
        font = QFont(QApplication.font())
        font.setPixelSize(round(pixels * self.scale))
        font.setBold(bold)
        return font

    def class_colours(self, count: int) -> Array:
        """An RGB row for each class. After those in `classes`, each hue is a golden angle from the last."""
        more = (QColor.fromHsvF(index * 0.382 % 1, 0.45, 0.75) for index in range(len(self.classes), count))
        return np.array([*map(rgb, self.classes), *map(rgb, more)])[:count]

    def class_swatches(self, count: int) -> list[str]:
        return [QColor(*colour).name() for colour in self.class_colours(count).astype(int).tolist()]


LIGHT = Theme(
    paper="#ffffff", panel="#f5f6f8", ink="#20242c", muted="#626b79", rule="#d9dde4",
    accent="#2563b0", danger="#bf2f24", good="#137a4d", warning="#9a6200",
    heights=("#fffefa", "#eef1ee", "#d5dfe5", "#b3c3d4"),
    optimizers=("#0067b8", "#e04b00", "#009e73", "#cc5fa5", "#35a9e6", "#e69f00", "#2b2d3a",
            "#7044c4", "#8a8a12", "#8c2350"),
    classes=("#5b84b8", "#d9955a", "#68a684", "#b879a8", "#b5a84a", "#5fb0ba", "#c46f6f", "#8d80c4"),
)  # fmt: skip
DARK = Theme(
    paper="#14171d", panel="#1d2129", ink="#e6e9ef", muted="#9aa4b4", rule="#343b48",
    accent="#6aaaf5", danger="#ff8073", good="#55cf98", warning="#e9b44c",
    heights=("#0e1117", "#19212c", "#283545", "#3e5066"),
    optimizers=("#4d94ff", "#ff6e30", "#1fd19b", "#f08ccb", "#7ad7ff", "#ffc233", "#f1f2f6",
            "#ab8bff", "#c6cf45", "#e0527f"),
    classes=("#6c98d0", "#d99a62", "#6fb48e", "#c386b3", "#bdb055", "#66bcc6", "#cf7b7b", "#9a8dd2"),
)  # fmt: skip


def rgb(colour: QColor | str) -> Array:
    colour = QColor(colour)
    return np.array([colour.red(), colour.green(), colour.blue()], float)


def faded(colour: QColor | str, opacity: float) -> QColor:
    colour = QColor(colour)
    colour.setAlphaF(opacity)
    return colour


def mixed(first: QColor | str, second: QColor | str, share: float) -> QColor:
    return QColor(*np.rint(rgb(first) * (1 - share) + rgb(second) * share).astype(int).tolist())


def ramp(stops: tuple[str, ...], shares: Array) -> Array:
    """Interpolate between the colours `stops` at `shares` from 0 to 1. The last axis is RGB."""
    places = np.linspace(0, 1, len(stops))
    return np.stack([np.interp(shares, places, channel) for channel in np.transpose([*map(rgb, stops)])], -1)
