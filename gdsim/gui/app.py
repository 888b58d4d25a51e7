"""Starting the window."""

import gc
import signal
import socket
import sys
import traceback
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QSocketNotifier, QStandardPaths, Qt
from PySide6.QtWidgets import QMessageBox

from gdsim.experiment import DEFAULT_EXAMPLE, load
from gdsim.files import end_process
from gdsim.gui.player import Player
from gdsim.gui.qapplication import application
from gdsim.gui.window import Window
from gdsim.tasks.jobs import Job, pause

# Seconds that another thread may keep the interpreter from the window. Windows cannot wait less than 1 ms.
SWITCH_INTERVAL = 0.001


def open_window(source: str | None, play: bool, speed: float | None) -> Window:
    application()
    folder = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppDataLocation))
    player = Player(load(DEFAULT_EXAMPLE))
    window = Window(player, folder)
    if source:
        window.document.open(source)
    else:
        window.document.recover()
    player.speed = speed or player.speed
    window.show()
    player.scheduler.start(window, _once_open(player), lambda _: player.play() if play else None)
    return window


def launch(source: str | None, play: bool, speed: float | None) -> int:
    sys.setswitchinterval(SWITCH_INTERVAL)
    window = open_window(source, play, speed)
    sys.excepthook = lambda *fault: show_fault(window, *fault)
    # Unsaved work is recovered at the next start.
    signal.signal(signal.SIGINT, end_process)
    # Python handles signals only while it runs, so each signal wakes Qt's loop through a socket.
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
    notifier.activated.connect(lambda: reader.recv(1))
    return application().exec()


def _once_open(player: Player) -> Job[None]:
    while "build" in player.scheduler:
        yield from pause(0.01)
    # What is loaded by now lives for ever, and a collection that looked through it would drop frames.
    gc.freeze()


def show_fault(
    window: Window, kind: type[BaseException], fault: BaseException, trace: TracebackType | None
) -> None:
    """For errors that are gdsim's own: keep the work, stop the clock, and say so once."""
    details = "".join(traceback.format_exception(kind, fault, trace))
    print(details, file=sys.stderr)
    if window.findChild(QMessageBox, details[-300:]):
        return
    window.player.playing = False
    window.document.keep_copy()
    box = QMessageBox(QMessageBox.Icon.Warning, "Unexpected error", "", parent=window)
    box.setObjectName(details[-300:])
    box.setTextFormat(Qt.TextFormat.PlainText)
    comfort = "gdsim met an error of its own. Your work is still here, and can be saved."
    box.setText(f"{comfort}\n\n{kind.__name__}: {fault}")
    box.setDetailedText(details)
    box.open()
