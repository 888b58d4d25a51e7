"""A seeded random user: `python -m gui.random_user ACTIONS SEED`, in an empty folder."""

import os
import random
import sys
import time
import traceback
from pathlib import Path

import numpy as np
from gui.user import LEFT, PLAIN, RIGHT, User, point
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QTabBar, QTreeWidget

import gdsim
from gdsim.experiment import examples
from gdsim.formatting import number
from gdsim.gui.fields import Entry, Slider
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.qapplication import application
from gdsim.gui.widgets import Choice
from gdsim.gui.window import Window
from gdsim.lessons import lessons
from gdsim.optimizers import kinds
from gdsim.simulation import Simulation, finish
from gdsim.workspace import Workspace

ANY_KEYS = [
    key for key in Qt.Key if key.value < 0x7F or Qt.Key.Key_Escape.value <= key.value <= Qt.Key.Key_F12.value
]
MOVING_KEYS = [
    key for key in ANY_KEYS if key.name[4:] in ("Up", "Down", "Left", "Right", "Tab", "Return", "Space")
]
CONTROL, SHIFT, ALT = (
    getattr(Qt.KeyboardModifier, f"{name}Modifier") for name in ("Control", "Shift", "Alt")
)
NUMBERS = [
    "0",
    "1",
    "2",
    "7",
    "50",
    "0.5",
    "0.999",
    "1e-3",
    "1e-300",
    "1e9",
    "1e300",
    "-1",
    "nan",
    "inf",
    "",
    "<b>",
]
FORMULAS = [
    "x^2",
    "log(x)+y",
    "1/(x y)",
    "e^(x^4)+y",
    "|x|+a|y|",
    "0x+0y",
    "9^9^9",
    "sqrt(-1-x^2)+y",
    "tan(x y)",
]
KEYS = [
    "Space",
    "Right",
    "Left",
    "Home",
    "End",
    "Ctrl+Z",
    "Ctrl+Z",
    "Ctrl+Y",
    "V",
    "W",
    "F",
    "PgDown",
    "PgUp",
    "2",
    "Esc",
]


class Shaker:
    def __init__(self, user, seed):
        self.user, self.window, self.random = user, user.window, random.Random(seed)
        self.acts = [self.key] * 5 + [self.button, self.plot, self.tab] * 3 + [self.entry, self.choice] * 2
        self.acts += [self.any_keys, self.any_click] * 8
        self.acts += [self.slider, self.slider, self.menu, self.rare, self.standing, self.linger]

    def pick(self, kind):
        top = QApplication.activeModalWidget() or self.window
        found = [each for each in top.findChildren(kind) if each.isVisible() and each.isEnabled()]
        return self.random.choice(found) if found else None

    def somewhere(self, widget):
        return np.array([self.random.uniform(1, widget.width()), self.random.uniform(1, widget.height())])

    def key(self):
        self.window.activateWindow()
        self.window.setFocus()
        self.user.press(self.random.choice(KEYS), wait=False)

    def any_keys(self):
        """Whatever has the focus gets keys that it may not expect."""
        for _ in range(self.random.randint(1, 4)):
            popup = QApplication.activePopupWidget()
            top = popup or QApplication.activeModalWidget() or self.window
            key = self.random.choice(self.random.choice([ANY_KEYS, MOVING_KEYS]))
            modifier = self.random.choice([PLAIN] * 6 + [CONTROL, SHIFT, ALT])
            if not isinstance(top, QFileDialog):
                QTest.keyClick(top.focusWidget() or top, key, modifier)

    def any_click(self):
        top = QApplication.activePopupWidget() or QApplication.activeModalWidget() or self.window
        click = self.random.choice([QTest.mouseClick] * 4 + [QTest.mouseDClick])
        # Sent to the window, so that Qt finds the widget and moves the focus as it does for a real mouse.
        if not isinstance(top, QFileDialog):
            click(
                top.windowHandle(),
                self.random.choice([LEFT] * 5 + [RIGHT]),
                PLAIN,
                point(self.somewhere(top)),
            )

    def button(self):
        if (button := self.pick(QAbstractButton)) and button is not self.window.panel.view_area.options:
            QTest.mouseClick(button, LEFT, PLAIN, QPoint(7, button.height() // 2))
        if search := getattr(QApplication.activePopupWidget(), "search", None):
            QTest.keyClicks(search, self.random.choice(["", *kinds()]))
            self.any_keys()

    def plot(self):
        if (plot := self.pick(Plot)) and self.random.random() < 0.3:
            self.user.scroll(plot, self.somewhere(plot), self.random.choice([-40, -2, 1, 3, 60]))
        elif plot:
            places = [self.somewhere(plot) for _ in range(self.random.choice([1, 3]))]
            self.user.drag(plot, *places, button=self.random.choice([LEFT, LEFT, RIGHT]))

    def tab(self):
        if bar := self.pick(QTabBar):
            QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(self.random.randrange(bar.count())).center())

    def entry(self):
        if entry := self.pick(Entry):
            entry.selectAll()
            QTest.keyClicks(
                entry, self.random.choice(FORMULAS if entry.accessibleName() == "Formula" else NUMBERS)
            )
            QTest.keyClick(entry, Qt.Key.Key_Return)

    def choice(self):
        if (choice := self.pick(Choice)) and choice.count():
            for _ in range(self.random.randint(1, 4)):
                QTest.keyClick(choice, self.random.choice([Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Up]))

    def slider(self):
        if slider := self.pick(Slider):
            self.user.drag(slider, self.somewhere(slider), self.somewhere(slider))

    def standing(self):
        if table := self.pick(QTreeWidget):
            self.user.drag(table, self.somewhere(table))

    def menu(self):
        self.user.menu(
            self.random.choice([name for name in self.window.menus.actions if name != "Quit"]), wait=False
        )

    def rare(self):
        if self.random.random() < 0.4:
            self.window.resize(self.random.randint(600, 1920), self.random.randint(400, 1080))
        else:
            self.window.commands.open(self.random.choice([*examples(), *lessons()]))

    def linger(self):
        end = time.monotonic() + self.random.choice([0.02, 0.02, 0.15])
        self.user.wait(lambda: time.monotonic() > end)


def assert_screen_equals_a_fresh_run(user, path):
    workspace = user.workspace
    user.window.workspace.lesson.leave()
    user.wait(lambda: not workspace.editor.is_loading)
    workspace.playback.pause()
    workspace.playback.seek(min(workspace.playback.cursor, 5 if workspace.playback.is_heavy else 300))
    user.wait(lambda: workspace.playback.is_current and workspace.playback.frame.exact)
    workspace.playback.snapshot().save(path)
    saved = gdsim.load(path)
    fresh = finish(Simulation(saved).frame(saved.view.step))
    np.testing.assert_array_equal(
        [each.w for each in workspace.playback.frame.standings], [each.w for each in fresh.standings]
    )
    shown = user.standings()
    assert len(shown) == len(fresh.standings)
    for each in fresh.standings:
        assert shown[each.entrant.label][0] in (number(each.loss, 4), number(each.loss, 6))


def stop(*fault):
    traceback.print_exception(*fault)
    os._exit(1)


def main(actions, seed):
    def dismiss():
        if top := QApplication.activePopupWidget() or QApplication.activeModalWidget():
            top.close()
        return top

    def in_a_dialog():
        """A dialog or a menu holds up the main loop, so a timer uses it and then closes it."""
        top = QApplication.activePopupWidget() or QApplication.activeModalWidget()
        # Random keys in a file dialog could rename or delete any file.
        if top and not window.findChildren(QFileDialog) and shaker.random.random() < 0.7:
            shaker.random.choice([shaker.any_keys, shaker.any_click])()
        elif top:
            dismiss()

    sys.excepthook = stop
    application().setQuitOnLastWindowClosed(False)
    window = Window(Workspace(gdsim.load("bowl")), Path("preferences").resolve())
    # It goes on after Quit.
    window.menus.actions["Quit"].setEnabled(False)
    window.resize(1366, 720)
    window.show()
    shaker = Shaker(user := User(window), seed)
    QApplication.clipboard().setText("a,b\n" + "".join(f"{n / 3},{n % 2}\n" for n in range(30)))
    timers = [QTimer(interval=interval, timeout=in_a_dialog) for interval in (40, 70, 110)]
    for timer in timers:
        timer.start()
    for count in range(1, actions + 1):
        shaker.random.choice(shaker.acts)()
        user.breathe()
        if count % 100 == 0:
            user.wait(lambda: not dismiss())
            assert_screen_equals_a_fresh_run(user, Path("now.toml"))
    window.commands.open("himmelblau")
    user.editor.show(name="basins")
    user.playback.play()
    user.breathe()
    user.workspace.notices.cancel_tasks()
    assert window.close() and not user.workspace.scheduler
    print("finished")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
