"""Frames in the real window at 1400x900 with seven optimizers, beside matplotlib with blitting."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import Qt, QTimer

import gdsim
from benchmarks.harness import Row, report
from benchmarks.screen import for_seconds, opened, playing, settle, turns_until
from gdsim.gui.window import TICK_MS
from gdsim.view import OVERLAYS

FIRST_FRAME = """
import sys, time
from gdsim.gui.plotting.canvas import Plot
from gdsim.cli import main
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

def first(plot, painter, paint=Plot._paint):
    paint(plot, painter)
    Plot._paint = paint
    QTimer.singleShot(0, lambda: print(time.time()))
    QTimer.singleShot(6000, QApplication.quit)

Plot._paint = first
sys.argv = ["gdsim", "open", "--play"]
try:
    main()
finally:
    print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def restless(steps: int) -> gdsim.Experiment:
    """Noise keeps every path moving, so that there is always something new to draw."""
    return gdsim.load("bowl").with_problem(noise=5.0).replace(steps=steps)


def start_up() -> Iterator[Row]:
    taken, peak = min(_started() for _ in range(3))
    yield Row("From the command to the first frame", taken, "s", at_most=1)
    yield Row("Peak memory, playing the default example", peak, "MB", at_most=250)


def _started() -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        began, fresh = time.time(), os.environ | {"XDG_DATA_HOME": folder}
        shown, peak = subprocess.check_output(
            [sys.executable, "-c", FIRST_FRAME], env=fresh, text=True
        ).split()
    return float(shown) - began, int(peak) / 1000


def matplotlib_frame(window, history: int) -> float:
    """The same paths and losses in a Qt canvas of the same size, redrawn over a saved background."""
    from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
    from matplotlib.figure import Figure

    canvas = FigureCanvasQTAgg(Figure(dpi=100))
    canvas.resize(window.size())
    above, below = canvas.figure.subplots(2, height_ratios=(5, 2))
    grid = np.array(np.meshgrid(np.linspace(-8, 12, 250), np.linspace(-3, 3, 180)))
    above.contourf(*grid, window.workspace.editor.simulation.problem.value(grid), 22)
    above.set(xlim=(-8, 12), ylim=(-3, 3))
    below.set(yscale="log", xlim=(0, history), ylim=(1e-6, 1e3))
    runs = window.workspace.editor.simulation.runs
    lines = [(above.plot([], [], ".-", animated=True)[0], below.plot([], [], animated=True)[0]) for _ in runs]
    canvas.show()
    turns_until(for_seconds(0.3))
    canvas.draw()
    background = canvas.copy_from_bbox(canvas.figure.bbox)

    def frame() -> None:
        canvas.restore_region(background)
        for run, (path, loss) in zip(runs, lines, strict=True):
            path.set_data(*run.path[:history].T)
            loss.set_data(np.arange(history), run.losses[:history] + 20.75)
            above.draw_artist(path)
            below.draw_artist(loss)
        canvas.blit(canvas.figure.bbox)

    # On the same clock as gdsim's frames.
    timer = QTimer(interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer, timeout=frame)
    timer.start()
    taken = np.median(turns_until(for_seconds(2)))
    timer.stop()
    canvas.close()
    return taken


def histories() -> Iterator[Row]:
    for history, times in ((100, 3), (10_000, 50), (1_000_000, None)):
        with opened(restless(history + 400)) as window:
            window.workspace.playback.seek(history)
            settle(window)
            # Until the trails have been drawn in full.
            while turns_until(for_seconds(0.1)).max() > 1:
                pass
            yield from playing(window, f"Playing after {history:,} steps", 60)
            if times:
                window.workspace.playback.play()
                ours = np.median(turns_until(for_seconds(2)))
                window.workspace.playback.pause()
                ratio = matplotlib_frame(window, history) / ours
                yield Row(
                    f"Median frame after {history:,} steps, against matplotlib", ratio, "×", at_least=times
                )


def scenes() -> Iterator[Row]:
    with opened(restless(1_000_000)) as window:
        yield from playing(window, "Playing as fast as possible", math.inf)
    with opened(restless(400)) as window:
        window.workspace.editor.show(name="3d", overlays=list(OVERLAYS))
        settle(window)
        yield from playing(window, "3-D with all overlays", 60)
    for example, view in (("classic-logistic-race", "data"), ("moons", "data"), ("moons", "maps")):
        experiment = gdsim.load(example).replace(optimizers=gdsim.load("moons").optimizers)
        with opened(experiment) as window:
            window.workspace.editor.show(name=view)
            settle(window)
            name = f"Training on {experiment.problem.dataset}, view {view}"
            yield from playing(window, name, 60, seconds=5)


def measure() -> Iterator[Row]:
    yield from start_up()
    yield from scenes()
    yield from histories()


if __name__ == "__main__":
    report(measure())
