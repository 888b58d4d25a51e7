"""Colours and sizes, for the plots and for the widgets around them."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QColor, QFont, QPalette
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
    # The ground from lowest to highest. It is plainest in the valleys, where the paths are.
    ground: tuple[str, ...]
    # Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
    racers: tuple[str, ...]
    classes: tuple[str, ...]
    # Enlarges type and lines for a projector.
    scale: float = 1.0

    def colour(self, style: int) -> QColor:
        return QColor(self.racers[(style - 1) % len(self.racers)])

    def font(self, pixels: float = 12, bold: bool = False) -> QFont:
        font = QFont(QApplication.font())
        font.setPixelSize(round(pixels * self.scale))
        font.setBold(bold)
        return font

    def class_colours(self, count: int) -> Array:
        """RGB rows, with further hues by the golden angle once the chosen ones run out."""
        more = (QColor.fromHsvF(index * 0.382 % 1, 0.45, 0.75) for index in range(len(self.classes), count))
        return np.array([rgb(colour) for colour in (*self.classes, *more)])[:count]


LIGHT = Theme(
    paper="#ffffff", panel="#f5f6f8", ink="#20242c", muted="#626b79", rule="#d9dde4",
    accent="#2563b0", danger="#bf2f24", good="#137a4d", warning="#9a6200",
    ground=("#fffefa", "#eef1ee", "#d5dfe5", "#b3c3d4"),
    racers=("#2b2d3a", "#0067b8", "#35a9e6", "#009e73", "#cc5fa5", "#e69f00", "#e04b00",
            "#7044c4", "#8a8a12", "#8c2350"),
    classes=("#5b84b8", "#d9955a", "#68a684", "#b879a8", "#b5a84a", "#5fb0ba", "#c46f6f", "#8d80c4"),
)  # fmt: skip
DARK = Theme(
    paper="#14171d", panel="#1d2129", ink="#e6e9ef", muted="#9aa4b4", rule="#343b48",
    accent="#6aaaf5", danger="#ff8073", good="#55cf98", warning="#e9b44c",
    ground=("#0e1117", "#19212c", "#283545", "#3e5066"),
    racers=("#f1f2f6", "#3d8bff", "#7ad7ff", "#1fd19b", "#f08ccb", "#ffc233", "#ff6e30",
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
    """RGB values, along a last axis, for shares from 0 to 1."""
    places = np.linspace(0, 1, len(stops))
    return np.stack([np.interp(shares, places, channel) for channel in np.transpose([*map(rgb, stops)])], -1)


def palette(theme: Theme) -> QPalette:
    colours = QPalette(QColor(theme.panel), QColor(theme.panel))
    role = QPalette.ColorRole
    for colour, roles in {
        theme.ink: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        theme.paper: (role.Base, role.ToolTipBase, role.HighlightedText),
        theme.panel: (role.AlternateBase,),
        theme.accent: (role.Highlight, role.Link, role.Accent),
        theme.muted: (role.PlaceholderText,),
        theme.rule: (role.Mid,),
    }.items():
        for each in roles:
            colours.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        colours.setColor(QPalette.ColorGroup.Disabled, each, mixed(theme.muted, theme.panel, 0.45))
    return colours


def style_sheet(theme: Theme) -> str:
    wash, size = mixed(theme.paper, theme.accent, 0.12).name(), round(13 * theme.scale)
    return f"""
    QWidget {{ font-size: {size}px; }}
    QSplitter::handle {{ background: {theme.rule}; }}
    QScrollArea, QTreeWidget, QTextBrowser {{ border: none; }}
    QMenuBar, #transport {{ background: {theme.panel}; }}
    QMenuBar {{ border-bottom: 1px solid {theme.rule}; }}
    #transport {{ border-top: 1px solid {theme.rule}; }}
    #sheet {{ background: {theme.paper}; }}
    #heading {{ font-weight: 600; }}
    #note {{ color: {theme.muted}; font-size: {size - 2}px; }}
    #value {{ font-size: {size - 1}px; }}
    #mistake {{ color: {theme.danger}; font-size: {size - 1}px; }}
    #card {{ border: 1px solid transparent; border-radius: 6px; }}
    #card[lit="true"] {{ background: {theme.paper}; border-color: {theme.rule}; }}
    #line {{ border-radius: 6px; }}
    #line[lit="true"] {{ background: {wash}; }}
    #banner {{ background: {wash}; }}
    QLineEdit {{ background: {theme.paper}; border: 1px solid {theme.rule}; border-radius: 4px; padding: 2px; }}
    QLineEdit:focus {{ border-color: {theme.accent}; }}
    QPushButton {{
        background: {theme.paper}; border: 1px solid {theme.rule}; border-radius: 5px; padding: 4px 9px; }}
    QPushButton:hover, QPushButton:focus {{ border-color: {theme.accent}; }}
    QPushButton:checked {{ background: {wash}; border-color: {theme.accent}; }}
    QPushButton#primary {{ background: {theme.accent}; color: {theme.paper}; border: none; font-weight: 600; }}
    QPushButton#primary:disabled {{ background: {theme.rule}; }}
    QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 3px; }}
    QToolButton:hover, QToolButton:checked {{ background: {wash}; }}
    QToolButton:focus {{ border-color: {theme.accent}; }}
    QToolButton::menu-indicator {{ image: none; }}
    QTabBar::tab {{ padding: 6px 9px; color: {theme.muted}; border-bottom: 2px solid transparent; }}
    QTabBar::tab:hover {{ color: {theme.ink}; }}
    QTabBar::tab:selected {{ color: {theme.ink}; border-color: {theme.accent}; }}
    QSlider::groove:horizontal {{ height: 4px; background: {theme.rule}; border-radius: 2px; }}
    QSlider::sub-page:horizontal {{ background: {theme.accent}; border-radius: 2px; }}
    QSlider::handle:horizontal {{ width: 12px; margin: -4px 0; border-radius: 6px; background: {theme.accent}; }}
    QSlider::handle:horizontal:focus {{ background: {theme.ink}; }}
    QTreeWidget::item {{ padding: 1px 0; }}
    QTreeWidget::item:selected {{ background: {wash}; color: {theme.ink}; }}
    QHeaderView::section {{ background: {theme.paper}; color: {theme.muted}; border: none; padding: 3px; }}
    QScrollBar:vertical {{ width: 8px; background: transparent; }}
    QScrollBar::handle:vertical {{ background: {theme.rule}; border-radius: 4px; min-height: 30px; }}
    QScrollBar::add-line:vertical, QScrollBar::sub-line:vertical {{ height: 0; }}
    QScrollBar::add-page:vertical, QScrollBar::sub-page:vertical {{ background: transparent; }}
    """
