import pytest
from gui.user import User
from PySide6.QtCore import QEvent, QTimer
from shiboken6 import isValid

import gdsim
from gdsim.gui.qapplication import application
from gdsim.gui.window import Window
from gdsim.workspace import Workspace


@pytest.fixture(scope="session")
def qapp():
    return application()


@pytest.fixture(autouse=True)
def no_leaks(qapp, monkeypatch):
    """Fails a test that leaves a widget alive, or a timer running."""
    timers, start_timer = [], QTimer.start
    monkeypatch.setattr(
        QTimer, "start", lambda timer, *args: (timers.append(timer), start_timer(timer, *args))
    )
    before = set(qapp.topLevelWidgets())
    yield
    for _ in range(2):
        qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    leaked = [type(widget).__name__ for widget in set(qapp.topLevelWidgets()) - before]
    assert not leaked
    assert not [timer for timer in timers if isValid(timer) and timer.isActive()]


@pytest.fixture
def start(qtbot, tmp_path):
    """Opens windows that share one folder of preferences, as one person's would."""
    users = []

    def start(source=None):
        window = Window(Workspace(gdsim.load("bowl")), tmp_path / "preferences")
        window.resize(1366, 720)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        users.append(User(window))
        if source:
            window.document.open(str(source))
        users[-1].wait()
        return users[-1]

    yield start
    for user in users:
        user.window.document.path = None
        user.workspace.notices.cancel_tasks()
        assert user.window.close()
        user.window.deleteLater()


@pytest.fixture
def user(start):
    return start()
