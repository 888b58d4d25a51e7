"""The QApplication: a lasting one for the window, and a temporary one for drawing to files."""

import locale
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import takewhile

from PySide6.QtCore import QEvent, QThread, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from gdsim.errors import InputError
from gdsim.files import resource
from gdsim.gui.startup import why_no_window
from gdsim.tasks.interrupts import delayed_ctrl_c
from gdsim.tasks.jobs import Job, finish


def application() -> QApplication:
    """For the window. If Qt cannot use the display, the process ends with a message and status 2."""
    if isinstance(running := QApplication.instance(), QApplication):
        return running
    qInstallMessageHandler(_exit_if_fatal)
    app = QApplication(["gdsim", "-style", "Fusion"])
    qInstallMessageHandler(None)
    app.setWindowIcon(QIcon(str(resource("icon.svg"))))
    return app


def _exit_if_fatal(kind: QtMsgType, _: object, text: str) -> None:
    # Qt's warnings are left out: they report a missing library even when only the display is missing.
    if kind == QtMsgType.QtDebugMsg:
        print(text, file=sys.stderr)
    elif kind == QtMsgType.QtFatalMsg:
        print(f"gdsim: {why_no_window()}".replace("\n", "\ngdsim: "), file=sys.stderr, flush=True)
        # Qt aborts when this function returns, and no exception can pass through it.
        os._exit(2)


def finish_drawing(start: Callable[[], Job[None]]) -> None:
    """Start and finish a job that draws with widgets, and leave the process as it was."""
    with delayed_ctrl_c() as presses, _any_application(), closing(start()) as job:
        finish(item for item in takewhile(lambda _: not presses, job))


@contextmanager
def _any_application() -> Iterator[None]:
    if not QThread.currentThread().isMainThread():
        raise InputError(
            "Qt can draw only on the thread that first used it; to draw in parallel, use processes"
        )
    if running := QApplication.instance():
        if not isinstance(running, QApplication):
            raise InputError(
                "gdsim draws with widgets, so your program's Qt application must be a QApplication"
            )
        yield
        return
    # Qt changes the locale when it starts.
    callers_locale = locale.setlocale(locale.LC_ALL)
    # Windows and macOS always have a display, and only their own platforms have fonts.
    platform = ["-platform", "offscreen"] if sys.platform == "linux" else []
    app = QApplication(["gdsim", "-style", "Fusion", *platform])
    try:
        yield
    finally:
        # No event loop runs here to do this, and each figure would stay in memory.
        app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        # The caller's own windows, such as matplotlib's, would be invisible in this application.
        app.shutdown()
        locale.setlocale(locale.LC_ALL, callers_locale)
