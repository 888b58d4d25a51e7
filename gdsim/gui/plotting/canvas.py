"""What every plot shares: pyqtgraph's axes around an area that is drawn in pixels, with zoom and pan."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QRect, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QGraphicsItem, QGraphicsView, QWidget

from gdsim.gui.display import Display, Displayed
from gdsim.gui.plotting.captions import Caption, draw_captions, legend
from gdsim.gui.plotting.layer import Layer, is_vector, saved
from gdsim.gui.plotting.mapping import Axes, Box, Mapping
from gdsim.gui.widgets import described, plain
from gdsim.problems.base import Problem
from gdsim.settings import Array
from gdsim.tasks.jobs import pause
from gdsim.workspace.signals import subscribe

# A picture that changes again within this many seconds is being dragged, so it is drawn with less detail.
SETTLE_SECONDS = 0.12


def position(event: QMouseEvent | QWheelEvent) -> Array:
    return np.array([event.position().x(), event.position().y()])


class Plot(pg.PlotWidget, Displayed):
    """Subclasses give `axes` and `draw`, and may override `pressed`, `dragged` and `released`."""

    zoomable = False

    def __init__(self, display: Display, name: str, tip: str) -> None:
        super().__init__(background=None, enableMenu=False)
        self.attach(display)
        # Whether it can draw a problem. If it cannot, it is about to be hidden.
        self.needs: Callable[[Problem], object] = lambda problem: True
        # A control for the bar above the plot.
        self.tool: QWidget | None = None
        self.hover: Array | None = None
        self.has_legend, self.has_captions = False, True
        self._axes: tuple[Axes, object] | None = None
        self._press: Array | None = None
        self._panning = self._dragging = False
        self._changed: tuple[object, float, bool] = (None, 0.0, False)
        self._margin = Layer()
        self._margin_shown: object = None
        self._fault: Exception | None = None
        described(self, name, tip)
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        # Otherwise every panel behind a plot is painted first, at each frame.
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.viewport().setAutoFillBackground(False)
        self.setMinimumSize(120, 60)
        self.plotItem.hideButtons()
        # pyqtgraph makes this menu with no parent, so it would outlive the plot.
        self.destroyed.connect(self.plotItem.ctrlMenu.deleteLater)
        self.plotItem.vb.disableAutoRange()
        for side in ("left", "bottom"):
            self.plotItem.getAxis(side).enableAutoSIPrefix(False)
            if not self.display.for_file:
                self.plotItem.getAxis(side).setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        # The view box only places the axes.
        self.plotItem.vb.setFlag(QGraphicsItem.GraphicsItemFlag.ItemHasNoContents)
        self.plotItem.vb.sigResized.connect(self.refresh)
        subscribe(self.refresh, self.playback.moved, display.look_changed, self.studies.changed)

    # For subclasses

    def axes(self) -> Axes:
        raise NotImplementedError

    def draw(self, painter: QPainter, mapping: Mapping) -> None:
        raise NotImplementedError

    def prepare(self) -> None:
        """Start or collect whatever work the next picture needs."""

    def margin_key(self) -> object:
        """What `draw_margin` depends on, or None if there is nothing to the right of the area."""
        return None

    def draw_margin(self, painter: QPainter, margin: QRect) -> None:
        raise NotImplementedError

    def captions(self) -> list[Caption]:
        return []

    def key_side(self) -> str:
        """The top corner in which the legend covers least."""
        return "right"

    def hover_text(self, pixel: Array) -> str:
        return ""

    def pressed(self, pixel: Array) -> None: ...

    def dragged(self, pixel: Array) -> None: ...

    def released(self, pixel: Array, was_dragged: bool) -> None: ...

    def is_changing(self, key: object) -> bool:
        """Whether `key` is changing too fast for a sharp picture. If so, a redraw follows once it stops."""
        before, when, is_rough = self._changed
        now = time.perf_counter()
        if key != before:
            is_rough = now - when < 2 * SETTLE_SECONDS and not self.display.for_file
            self._changed = (key, now, is_rough)
            if is_rough:
                self.workspace.scheduler.start(
                    (self, "rest"), pause(SETTLE_SECONDS), lambda _: self._sharpen()
                )
        return is_rough

    def _sharpen(self) -> None:
        self._changed = (self._changed[0], 0.0, False)
        self.refresh()

    # Drawing

    @property
    def area(self) -> QRect:
        area = self.plotItem.vb.geometry().toRect()
        return QRect(area.x(), area.y(), max(area.width(), 2), max(area.height(), 2))

    @property
    def mapping(self) -> Mapping:
        return Mapping(self.area, (self._axes[0] if self._axes else self.axes()).box)

    def suits(self) -> bool:
        return bool(self.needs(self.frame.problem))

    def refresh(self, *_: Any) -> None:
        if not self.isVisible() or not self.suits():
            return
        with np.errstate(all="ignore"):
            self.prepare()
            axes = self.axes()
        if (axes, self.theme) != self._axes:
            self._axes = axes, self.theme
            self._set_axes(axes)
            self.viewport().update()
        self.viewport().update(self.area)

    def _set_axes(self, axes: Axes) -> None:
        theme, item = self.theme, self.plotItem
        item.layout.setContentsMargins(4, 10, round(axes.right_margin * theme.scale), 2)
        for side, title, ticks in (
            ("bottom", axes.x_title, axes.x_ticks),
            ("left", axes.y_title, axes.y_ticks),
        ):
            axis = item.getAxis(side)
            item.showAxis(side, axes.shown)
            axis.setPen(theme.rule)
            axis.setTextPen(theme.muted)
            axis.setStyle(tickFont=theme.font(11), tickLength=4, maxTickLevel=0, hideOverlappingLabels=False)
            axis.setTickDensity(1.6 / theme.scale)
            axis.setLabel(plain(title), color=theme.muted, **{"font-size": f"{round(12 * theme.scale)}px"})
            axis.setTicks(None if ticks is None else [list(ticks)])
            # Centres the new title.
            axis.resizeEvent()
        if axes.shown:
            item.getAxis("left").setWidth(round(axes.left_width * theme.scale))
            item.getAxis("bottom").setHeight(round((38 if axes.x_title else 22) * theme.scale))
        item.vb.setRange(xRange=axes.box[:2], yRange=axes.box[2:], padding=0)
        item.layout.activate()

    def showEvent(self, event: QEvent) -> None:
        super().showEvent(event)
        self.refresh()

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:
        painter.fillRect(rect, QColor(self.theme.paper))
        if is_vector(painter):
            # Qt's SVG writer cannot return to this outer clip, so one axis's clip would hide the next axis.
            painter.setClipRect(rect, Qt.ClipOperation.NoClip)
        try:
            if self._axes and self.suits():
                self._paint(painter)
        except Exception as fault:
            # An exception inside Qt's painting would end the process, and unsaved work would be lost.
            self._fault = fault
            QTimer.singleShot(0, self, self._raise_fault)

    def _raise_fault(self) -> None:
        fault, self._fault = self._fault, None
        if fault:
            raise fault

    def _paint(self, painter: QPainter) -> None:
        theme, area = self.theme, self.area
        with saved(painter), np.errstate(all="ignore"):
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            with saved(painter):
                painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
                self.draw(painter, self.mapping)
            captions = legend(self.frame, theme) if self.has_legend else []
            captions += self.captions() if self.has_captions else []
            if self.hover is not None and (text := self.hover_text(self.hover)):
                captions.append(Caption(text, "bottom right"))
            draw_captions(painter, area, theme, captions, self.key_side())
            if (key := self.margin_key()) is not None:
                margin = QRect(area.right() + 1, 0, max(2, self.width() - area.right()), self.height())
                bar = QRect(margin.x(), area.y(), margin.width(), area.height())
                self._margin.paint(painter, margin, (key, theme, bar), lambda p: self.draw_margin(p, bar))
            if key != self._margin_shown:
                self._margin_shown = key
                self.viewport().update()

    def draw_figure(self, painter: QPainter, target: QRectF) -> None:
        """Draw into a file, with the same code as on the screen."""
        QGraphicsView.render(
            self, painter, target, self.viewport().rect(), Qt.AspectRatioMode.IgnoreAspectRatio
        )
        self._raise_fault()

    # The mouse. The subclass handles the left button. Any other button, or Shift with the left, pans.

    def fitted(self, home: Box) -> Box:
        """The zoom, or else `home`, widened if the axes are to have equal scales."""
        box, area = self.view.zoom or home, self.area
        if not self.view.equal_axes:
            return box
        middle, sides = np.reshape(box, (2, 2)).mean(axis=1), np.array([area.width(), area.height()])
        reach = (np.diff(box)[::2] / sides).max() * sides / 2
        return tuple(np.column_stack([middle - reach, middle + reach]).ravel().tolist())

    def _zoom_to(self, box: Array) -> None:
        sides, far = np.diff(box)[::2], np.abs(box).max()
        if self.zoomable and far < 1e12 and sides.min() > 1e-10 * max(far, 1.0):
            self.editor.show(zoom=box.tolist())

    def wheelEvent(self, event: QWheelEvent) -> None:
        anchor = np.repeat(self.mapping.point(position(event)), 2)
        self._zoom_to(anchor + (self.mapping.box - anchor) * math.exp(-event.angleDelta().y() / 600))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.area.contains(event.position().toPoint()) or not self.suits():
            return
        shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self._panning = self.zoomable and (event.button() != Qt.MouseButton.LeftButton or shifted)
        self._press, self._dragging = position(event), False
        if not self._panning:
            self.pressed(self._press)

    mouseDoubleClickEvent = mousePressEvent

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        pixel = position(event)
        self.hover = pixel if self._press is None and self.area.contains(event.position().toPoint()) else None
        if self._press is None or not self.suits():
            self.viewport().update(self.area)
        elif self._panning:
            self._zoom_to(self.mapping.box + np.repeat((self._press - pixel) / self.mapping.scale, 2))
            self._press = pixel
        elif self._dragging or math.dist(pixel, self._press) > 3:
            self._dragging = True
            self.dragged(pixel)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._press is not None and not self._panning and self.suits():
            self.released(position(event), self._dragging)
        self._press = None
        self.editor.history.end_gesture()

    def leaveEvent(self, event: QEvent) -> None:
        self.hover = None
        self.viewport().update()
