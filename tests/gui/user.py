"""A person at the window: real clicks and keys, on controls found by their accessible names."""

import time

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QImage, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QLabel, QLineEdit, QWidget

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN = Qt.KeyboardModifier.NoModifier


def pixels_of(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return rows[..., 2::-1].astype(int)


def count_colour(widget, colour, within=30):
    return int((np.abs(pixels_of(widget) - colour.getRgb()[:3]).max(axis=2) <= within).sum())


def point(pixel):
    return QPoint(*np.rint(pixel[:2]).astype(int).tolist())


class User:
    def __init__(self, window):
        self.window, self.workspace = window, window.workspace
        self.editor, self.playback = self.workspace.editor, self.workspace.playback

    @property
    def plot(self):
        return self.window.panel.view_area.plots[0]

    def breathe(self):
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def wait(self, until=None, seconds=60):
        """By default, until the window has nothing left to do but keep its copy for recovery."""
        jobs, deadline = self.workspace.scheduler, time.monotonic() + seconds
        until = until or (lambda: not self.playback.playing and len(jobs) == (self.window.document in jobs))
        for _ in range(2):
            self.breathe()
            while not until():
                assert time.monotonic() < deadline, "the window is still busy"
                time.sleep(0.001)
                self.breathe()

    def find(self, name, within=None):
        widgets = (within or self.window).findChildren(QWidget)
        (found,) = [widget for widget in widgets if widget.accessibleName() == name and widget.isVisible()]
        return found

    def texts(self, within=None):
        labels = (within or self.window).findChildren(QLabel)
        return "\n".join(label.text() for label in labels if label.isVisible())

    def captions(self):
        return "\n".join(caption.text for caption in self.plot.captions())

    def standings(self):
        table = self.window.panel.standings.table
        rows = (table.topLevelItem(index) for index in range(table.topLevelItemCount()))
        return {row.text(0): [row.text(column) for column in (1, 2, 3)] for row in rows}

    def click(self, name, within=None, wait=True):
        widget = self.find(name, within)
        at = QPoint(7, widget.height() // 2) if isinstance(widget, QCheckBox) else widget.rect().center()
        QTest.mouseClick(widget, LEFT, PLAIN, at)
        self.wait() if wait else self.breathe()

    def press(self, keys, wait=True):
        QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(keys))
        self.wait() if wait else self.breathe()

    def type(self, name, text, within=None, enter=True, wait=True):
        field = self.find(name, within)
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        QTest.keyClicks(field, text)
        if enter:
            QTest.keyClick(field, Qt.Key.Key_Return)
        self.wait() if wait else self.breathe()

    def choose(self, name, text, within=None):
        box = self.find(name, within)
        assert box.findText(text) >= 0, text
        box.showPopup()
        box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
        QTest.keyClick(box.view(), Qt.Key.Key_Return)
        self.come_back()

    def tab(self, name, text, wait=True):
        bar = self.find(name)
        index = [bar.tabText(index) for index in range(bar.count())].index(text)
        QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(index).center())
        self.wait() if wait else self.breathe()

    def menu(self, text, wait=True):
        self.window.menus.actions[text].trigger()
        self.wait() if wait else self.breathe()

    def entries(self, *path):
        """The actions of the menu that these titles lead to, by their text."""
        menu = self.window.menuBar()
        for title in path:
            menu = next(each for each in menu.actions() if each.text().replace("&", "") == title).menu()
            menu.aboutToShow.emit()
        return {action.text(): action for action in menu.actions() if action.text()}

    def drag(self, widget, *pixels, button=LEFT, each=lambda: None):
        """Press at the first pixel and release at the last; one pixel makes a click."""
        widget = widget.viewport() if hasattr(widget, "viewport") else widget
        QTest.mousePress(widget, button, PLAIN, point(pixels[0]))
        for pixel in pixels[1:]:
            QTest.mouseMove(widget, point(pixel))
            self.breathe()
            each()
        QTest.mouseRelease(widget, button, PLAIN, point(pixels[-1]))
        self.breathe()

    def scroll(self, plot, pixel, notches):
        at, nothing = QPointF(point(pixel)), Qt.MouseButton.NoButton
        turn, phase = QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
        QApplication.sendEvent(
            plot.viewport(), QWheelEvent(at, at, QPoint(), turn, nothing, PLAIN, phase, False)
        )
        self.breathe()

    def at(self, *coordinates):
        return self.plot.mapping.pixels(np.array(coordinates, float))

    def will_pick(self, path):
        """Type this into the file dialog that opens next."""

        def answer():
            if not QApplication.activeModalWidget():
                QTimer.singleShot(5, answer)
                return
            field = QApplication.activeModalWidget().findChild(QLineEdit, "fileNameEdit")
            field.setText(str(path))
            QTest.keyClick(field, Qt.Key.Key_Return)

        QTimer.singleShot(0, answer)

    def will_answer(self, button):
        def answer():
            box = QApplication.activeModalWidget()
            QTest.mouseClick(next(each for each in box.buttons() if each.text() == button), LEFT)

        QTimer.singleShot(0, answer)

    def come_back(self):
        """With no window manager, nothing else hands the focus back after a dialog."""
        top = QApplication.activeModalWidget() or self.window
        top.activateWindow()
        self.wait(lambda: QApplication.focusWindow() is top.windowHandle())
        self.wait()
