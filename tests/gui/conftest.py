import pytest
from gui.user import User

import gdsim
from gdsim.gui.player import Player
from gdsim.gui.qapplication import application
from gdsim.gui.window import Window


@pytest.fixture(scope="session")
def qapp():
    return application()


@pytest.fixture
def start(qtbot, tmp_path):
    """Opens windows that share one folder of preferences, as one person's would."""
    users = []

    def start(source=None):
        window = Window(Player(gdsim.load("bowl")), tmp_path / "preferences")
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
        user.window.close()
        user.window.deleteLater()


@pytest.fixture
def user(start):
    return start()
