"""Starting the window."""

import gc
import signal
import socket
import sys
import traceback
from pathlib import Path
from types import FrameType, TracebackType

from PySide6.QtCore import QSocketNotifier, QStandardPaths, Qt
from PySide6.QtWidgets import QMessageBox

from gdsim.experiment import DEFAULT_EXAMPLE, is_table, load
from gdsim.files import end_process
from gdsim.gui.qapplication import application
from gdsim.gui.window import Window
from gdsim.tasks.jobs import Job, pause
from gdsim.workspace import Workspace

# Seconds that another thread may keep the interpreter from the window. Windows cannot wait less than 1 ms.
SWITCH_INTERVAL = 0.001


def open_window(source: str | None, play: bool, speed: float | None, target: str = "") -> Window:
    application()
    folder = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppDataLocation))
    workspace = Workspace(load(DEFAULT_EXAMPLE))
    window, playback = Window(workspace, folder), workspace.playback
    table = source if source and is_table(source) else None
    if not table:
        window.document.open(source) if source else window.document.recover()
    playback.set_speed(speed or playback.speed)
    window.show()
    if table:
        # Its preview may open, and needs a window to stand on.
        window.commands.race_on(Path(table), target)
    workspace.scheduler.start(window, _once_open(workspace), lambda _: playback.play() if play else None)
    return window


def launch(source: str | None, play: bool, speed: float | None, target: str = "") -> int:
    sys.setswitchinterval(SWITCH_INTERVAL)
    window = open_window(source, play, speed, target)
    sys.excepthook = lambda *fault: show_fault(window, *fault)

    def interrupt(number: int, frame: FrameType | None) -> None:
        # Unsaved work is recovered at the next start.
        window.document.keep_copy()
        end_process(number, frame)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    # Python handles signals only while it runs, so each signal wakes Qt's loop through a socket.
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
    notifier.activated.connect(lambda: reader.recv(1))
    return application().exec()


def _once_open(workspace: Workspace) -> Job[None]:
    while workspace.editor.is_loading:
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
    window.workspace.playback.playing = False
    window.document.keep_copy()
    box = QMessageBox(QMessageBox.Icon.Warning, "Unexpected error", "", parent=window)
    box.setObjectName(details[-300:])
    box.setTextFormat(Qt.TextFormat.PlainText)
    comfort = "gdsim met an error of its own. Your work is still here, and can be saved."
    box.setText(f"{comfort}\n\n{kind.__name__}: {fault}")
    box.setDetailedText(details)
    box.open()
