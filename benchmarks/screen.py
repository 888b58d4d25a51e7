"""Driving the real window for the benchmarks. With no display they draw offscreen, the same pixels."""

import gc
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent

from benchmarks.harness import Row

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from gdsim.experiment import Experiment, load
from gdsim.gui.app import SWITCH_INTERVAL
from gdsim.gui.qapplication import application
from gdsim.gui.window import Window
from gdsim.workspace import Workspace
from gdsim.workspace.history import History

FRAME_MS = 16.7


def turns_until(done: Callable[[], object], each: Callable[[], object] = lambda: None) -> np.ndarray:
    """Run the event loop, and return how many ms each turn that had work took, painting included."""
    app, turns = application(), []
    while True:
        began = time.perf_counter()
        each()
        app.processEvents()
        # What a tick asked to be repainted belongs to the same frame.
        app.sendPostedEvents()
        # Qt's own loop would do this too.
        app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        turns.append(1000 * (time.perf_counter() - began))
        if done():
            return np.array([turn for turn in turns if turn > 1] or [max(turns)])
        time.sleep(0.0003)


def for_seconds(seconds: float) -> Callable[[], bool]:
    end = time.perf_counter() + seconds
    return lambda: time.perf_counter() > end


def settle(window: Window) -> np.ndarray:
    jobs = window.workspace.scheduler
    return turns_until(lambda: len(jobs) == (window.document in jobs))


@contextmanager
def opened(experiment: Experiment) -> Iterator[Window]:
    application()
    sys.setswitchinterval(SWITCH_INTERVAL)
    with tempfile.TemporaryDirectory() as folder:
        window = Window(Workspace(load("bowl")), Path(folder))
        window.resize(1400, 900)
        window.show()
        window.workspace.editor.open(experiment, History())
        turns_until(for_seconds(0.2))
        settle(window)
        gc.freeze()
        yield window
        window.document.path = None
        window.close()
        window.deleteLater()


def playing(window: Window, name: str, speed: float, seconds: float = 3) -> Iterator[Row]:
    """Frames a second that reach the main plot, and the 99th percentile of a frame's work."""
    workspace, plot, painted = window.workspace, window.panel.view_area.plots[0], []
    draw = plot.draw
    plot.draw = lambda *args: (painted.append(time.perf_counter()), draw(*args))
    over = for_seconds(seconds)
    workspace.playback.set_speed(speed)
    workspace.playback.play()
    turns = turns_until(lambda: over() or not workspace.playback.playing)
    workspace.playback.pause()
    del plot.draw
    yield Row(f"{name}: frames", (len(painted) - 1) / (painted[-1] - painted[0]), "/s", at_least=60)
    yield Row(f"{name}: 99th-percentile frame", np.percentile(turns, 99), "ms", at_most=FRAME_MS)
