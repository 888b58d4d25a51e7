"""The contours and the 3-D surface, side by side."""

from PySide6.QtWidgets import QWidget

from gdsim.gui.display import Display
from gdsim.gui.view_registry import ViewType
from gdsim.gui.views.contour import ContourPlot
from gdsim.gui.views.surface_3d import Surface3DPlot
from gdsim.gui.widgets import boxed, row


@ViewType(
    "both", "Both", 50, lambda p: "formula" in p.offers and p.start.size == 2, "positions", has_legend=True
)
def both(display: Display) -> QWidget:
    return boxed(row((ContourPlot(display), 1), (Surface3DPlot(display), 1), spacing=0))
