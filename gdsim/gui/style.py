"""Applies a theme to Qt's widgets, as a palette and a style sheet."""

from dataclasses import asdict
from string import Template

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QWidget

from gdsim.files import resource
from gdsim.gui.theme import Theme, mixed


def palette(theme: Theme) -> QPalette:
    colours = QPalette(QColor(theme.panel), QColor(theme.panel))
    role = QPalette.ColorRole
    for colour, roles in (
        (theme.ink, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (theme.paper, (role.Base, role.ToolTipBase, role.HighlightedText)),
        (theme.panel, (role.AlternateBase,)),
        (theme.accent, (role.Highlight, role.Link, role.Accent)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.rule, (role.Mid,)),
    ):
        for each in roles:
            colours.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        colours.setColor(QPalette.ColorGroup.Disabled, each, mixed(theme.muted, theme.panel, 0.45))
    return colours


def apply_theme(top: QWidget, theme: Theme) -> None:
    wash = mixed(theme.paper, theme.accent, 0.13).name()
    template = Template(resource("window.qss").read_text(encoding="utf-8"))
    sheet = template.substitute(asdict(theme), wash=wash, resources=resource().as_posix())
    if top.styleSheet() != sheet:
        top.setPalette(palette(theme))
        top.setStyleSheet(sheet)
