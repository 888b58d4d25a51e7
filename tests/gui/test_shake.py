"""A seeded random user. GDSIM_SHAKES sets how many actions it takes, and GDSIM_SHAKE_SEED which."""

import os
import random
import time

import numpy as np
from gui.user import LEFT, PLAIN, RIGHT
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QTabBar, QTreeWidget

import gdsim
from gdsim.experiment import examples
from gdsim.formatting import number
from gdsim.gui.fields import Entry, Slider
from gdsim.gui.plotting.canvas import Plot
from gdsim.gui.widgets import Choice
from gdsim.lessons import lessons
from gdsim.optimizers import kinds
from gdsim.simulation import Simulation, finish

ACTIONS, SEED = int(os.environ.get("GDSIM_SHAKES", 400)), int(os.environ.get("GDSIM_SHAKE_SEED", 0))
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

    def button(self):
        if (button := self.pick(QAbstractButton)) and button is not self.window.stage.options:
            QTest.mouseClick(button, LEFT, PLAIN, QPoint(7, button.height() // 2))
        if popup := QApplication.activePopupWidget():
            QTest.keyClicks(popup.search, self.random.choice(list(kinds())))
            QTest.keyClick(popup.search, Qt.Key.Key_Return)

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
    player = user.player
    user.window.lesson.leave()
    user.wait(lambda: "build" not in player.scheduler)
    player.pause()
    player.seek(min(player.cursor, 5 if player.is_heavy else 300))
    user.wait(lambda: player.is_current and player.frame.exact)
    player.snapshot().save(path)
    saved = gdsim.load(path)
    fresh = finish(Simulation(saved).frame(saved.view.step))
    np.testing.assert_array_equal(
        [each.w for each in player.frame.standings], [each.w for each in fresh.standings]
    )
    shown = user.standings()
    assert len(shown) == len(fresh.standings)
    for each in fresh.standings:
        assert shown[each.entrant.label][0] in (number(each.loss, 4), number(each.loss, 6))


def test_random_use_raises_nothing_and_shows_the_truth(user, tmp_path):
    def dismiss():
        if dialog := QApplication.activeModalWidget():
            dialog.reject()

    QApplication.clipboard().setText("a,b\n" + "".join(f"{n / 3},{n % 2}\n" for n in range(30)))
    dismisser = QTimer(interval=60, timeout=dismiss)
    dismisser.start()
    shaker = Shaker(user, SEED)
    for count in range(1, ACTIONS + 1):
        shaker.random.choice(shaker.acts)()
        user.breathe()
        if count % 100 == 0:
            assert_screen_equals_a_fresh_run(user, tmp_path / "now.toml")
    dismisser.stop()
    dismiss()
    user.window.commands.open("himmelblau")
    user.player.show(name="basins")
    user.player.play()
    user.breathe()
    assert user.window.close() and not user.player.scheduler
