"""How long each thing that people do keeps the window from answering."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

import gdsim
from benchmarks.frames import restless
from benchmarks.harness import Row, report, seconds
from benchmarks.screen import for_seconds, opened, playing, settle, turns_until
from gdsim.data.datasets import DATASETS
from gdsim.gui.view_registry import views_of
from gdsim.optimizers import kinds
from gdsim.problems.surface import SurfaceSettings, catalogue
from gdsim.problems.training import TrainingSettings
from gdsim.view import OVERLAYS
from gdsim.workspace import edits

BLOCK_MS = 100


def longest(window, *acts: Callable[[], object]) -> float:
    """The longest turn of the event loop, in ms, from each act until the window is at rest again."""
    return max(max(turns_until(lambda: True, act).max(), settle(window).max()) for act in acts)


def dragging(name: str, move: Callable[[int], object]) -> Row:
    moves = count()
    turns = turns_until(for_seconds(2), lambda: move(next(moves)))
    return Row(name, 1000 / turns.mean(), "frames/s", at_least=30)


def on_surfaces() -> Iterator[Row]:
    with opened(gdsim.load("rosenbrock").replace(steps=1000)) as window:
        workspace = window.workspace

        def set_rate(move: int) -> None:
            workspace.editor.set_optimizer(6, lr=0.05 + move / 1000)
            assert workspace.playback.frame.step == 1000

        workspace.playback.seek(1000)
        settle(window)
        yield dragging("Dragging a slider at step 1,000", set_rate)
        yield dragging(
            "Dragging the start at step 1,000",
            lambda move: workspace.editor.set_problem(start=(move / 200 - 1.5, 2)),
        )
        workspace.editor.show(name="3d", overlays=list(OVERLAYS))
        settle(window)
        yield dragging(
            "Turning the 3-D view, all overlays on", lambda move: workspace.editor.show(azimuth=move % 180)
        )

    with opened(restless(100_000)) as window:
        workspace, steps = window.workspace, np.random.default_rng(0).integers(100_000, size=30).tolist()
        worst = max(
            turns_until(lambda: workspace.playback.is_current, lambda s=s: workspace.playback.seek(s)).sum()
            for s in steps
        )
        yield Row("Slowest of 30 seeks in 100,000 steps", worst, "ms", at_most=50)

    with opened(gdsim.load("bowl")) as window:
        workspace = window.workspace
        acts = [
            lambda name=name: edits.switch_problem(workspace, SurfaceSettings(name=name))
            for name in catalogue()
        ]
        yield Row("Choosing any surface", longest(window, *acts), "ms", at_most=BLOCK_MS)
        longest(window, lambda: edits.switch_problem(workspace, SurfaceSettings(name="rastrigin")))
        acts = [
            lambda side=side: workspace.editor.show(zoom=(-side, side) * 2) for side in (20, 9, 3, 1, 0.01)
        ]
        yield Row("Zoom redraw on Rastrigin", longest(window, *acts), "ms", at_most=BLOCK_MS)
        text = catalogue()["goldstein-price"].formula
        acts = [
            lambda n=n: window.panel.problem.surface.formula.textEdited.emit(text[:n])
            for n in range(len(text) + 1)
        ]
        yield Row("A key while typing a formula", longest(window, *acts), "ms", at_most=BLOCK_MS)
        acts = [lambda rule=rule: edits.add_kind(workspace, rule) for rule in kinds().values()]
        yield Row("Adding any optimizer, up to 32", longest(window, *acts), "ms", at_most=BLOCK_MS)

    with opened(gdsim.load("himmelblau")) as window:
        workspace = window.workspace
        acts = [
            lambda name=name: workspace.editor.show(name=name)
            for name in views_of(workspace.editor.simulation.problem)
        ]
        yield Row("Opening any view of a surface", longest(window, *acts), "ms", at_most=BLOCK_MS)
        acts = [
            lambda name=name: window.document.open(name) for name in ("heavy-ball", "local-minima", "moons")
        ]
        yield Row("Opening a lesson or an example", longest(window, *acts), "ms", at_most=BLOCK_MS)
        acts = [lambda: window.set_scheme("dark"), lambda: window.set_scheme("light")]
        yield Row("Changing the theme", longest(window, *acts), "ms", at_most=BLOCK_MS)

    with opened(gdsim.load("himmelblau").replace(steps=5000)) as window:
        window.workspace.editor.show(name="compare")
        turns_until(for_seconds(0.2))
        window.workspace.editor.show(name="basins", selected=7)
        frames, _ = playing(window, "Playing while a basin map is worked out", 60)
        yield frames._replace(at_least=30)

    with opened(gdsim.load("himmelblau").replace(steps=500)) as window:
        workspace, waits = window.workspace, []
        workspace.editor.show(name="basins", selected=7)
        for lr in np.linspace(0.05, 0.3, 40):
            move = partial(workspace.editor.set_optimizer, 6, lr=lr)
            waits.append(seconds(partial(longest, window, move)))
        yield Row("From a slider's move to a sharp 256×256 basin map", 1000 * np.median(waits[-10:]), "ms")


def in_training() -> Iterator[Row]:
    with opened(gdsim.load("moons")) as window:
        workspace = window.workspace
        acts = [
            lambda name=name: edits.switch_problem(workspace, TrainingSettings(dataset=name))
            for name in DATASETS
        ]
        yield Row("Choosing any data set", longest(window, *acts), "ms", at_most=BLOCK_MS)

    rows = np.random.default_rng(1).normal(size=(1_000_000, 6))
    with tempfile.TemporaryDirectory() as folder, opened(gdsim.load("moons")) as window:
        path, workspace, turns = Path(folder) / "large.csv", window.workspace, []
        table = np.column_stack([rows, rows[:, 0] * rows[:, 1] > 0])
        np.savetxt(path, table, "%.6g", ",", header="a,b,c,d,e,f,kind", comments="")
        settings = TrainingSettings(file=str(path), model="mlp", hidden=(32,), batch_size=256)
        taken = seconds(
            lambda: turns.append(longest(window, lambda: edits.switch_problem(workspace, settings)))
        )
        yield Row("1,000,000 rows: loading in the window", taken, "s", at_most=10)
        yield Row("1,000,000 rows: longest block while loading", turns[0], "ms", at_most=BLOCK_MS)
        acts = [
            lambda name=name: workspace.editor.show(name=name)
            for name in list(views_of(workspace.editor.simulation.problem))[:-2]
        ]
        blocked = longest(
            window, lambda: workspace.playback.seek(2000), *acts, lambda: workspace.playback.seek(700)
        )
        yield Row("1,000,000 rows: longest block seeking and in each view", blocked, "ms", at_most=BLOCK_MS)
        whole = workspace.editor.experiment.with_problem(batch_size=0).replace(epochs=3)
        blocked = longest(window, lambda: workspace.editor.replace(whole), lambda: workspace.playback.seek(2))
        yield Row("1,000,000 rows: longest block with full batches", blocked, "ms", at_most=BLOCK_MS)


def measure() -> Iterator[Row]:
    yield from on_surfaces()
    yield from in_training()


if __name__ == "__main__":
    report(measure())
