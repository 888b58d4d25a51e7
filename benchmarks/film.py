"""720p video of the default race, beside matplotlib's animation writer, which needs ffmpeg on the PATH."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gdsim
from benchmarks.harness import Row, best_seconds, report, seconds
from gdsim.pictures import render

FRAMES = 150


def matplotlib_film(result: gdsim.Result, out: Path) -> None:
    from matplotlib.animation import FFMpegWriter
    from matplotlib.figure import Figure

    figure = Figure((12.8, 7.2), dpi=100)
    axes = figure.subplots()
    grid = np.array(np.meshgrid(np.linspace(-8, 12, 340), np.linspace(-3, 3, 200)))
    heights = result.simulation.problem.value(grid)
    figure.colorbar(axes.contourf(*grid, heights, 22))
    axes.contour(*grid, heights, 22, linewidths=0.5)
    lines = [axes.plot([], [], ".-", label=run.label)[0] for run in result.runs]
    axes.legend(loc="upper right")
    writer = FFMpegWriter(
        30, "libx264", extra_args=["-preset", "veryfast", "-crf", "18", "-pix_fmt", "yuv420p"]
    )
    with writer.saving(figure, out, 100):
        for step in np.linspace(0, 100, FRAMES).astype(int):
            for run, line in zip(result.runs, lines, strict=True):
                line.set_data(*run.history["position"][: step + 1].T)
            writer.grab_frame()


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        bowl, out = gdsim.load("bowl"), Path(folder)
        ours = best_seconds(lambda: render(bowl, out / "a.mp4"), 2)
        yield Row("720p MP4", FRAMES / ours, "frames/s", at_least=30)
        theirs = seconds(lambda: matplotlib_film(gdsim.run(bowl), out / "b.mp4"))
        yield Row("720p MP4, against matplotlib's writer", theirs / ours, "×", at_least=3)
        yield Row(
            "720p MP4 in 3-D",
            FRAMES / seconds(lambda: render(bowl, out / "a.mp4", "3d")),
            "frames/s",
            at_least=30,
        )
        moons = gdsim.load("moons")
        yield Row(
            "720p MP4 of training",
            FRAMES / seconds(lambda: render(moons, out / "a.mp4")),
            "frames/s",
            at_least=30,
        )
        yield Row("720p GIF", 100 / seconds(lambda: render(bowl, out / "a.gif")), "frames/s", at_least=30)


if __name__ == "__main__":
    report(measure())
