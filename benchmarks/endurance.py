"""Ten minutes of play, over and over, on a surface and in training: memory should stay flat. Linux only."""

import re
from collections.abc import Iterator
from pathlib import Path

import gdsim
from benchmarks.harness import Row, report
from benchmarks.screen import for_seconds, opened, settle, turns_until

MINUTES, WARM_UP_MINUTES = 10, 2
SCENES = [("bowl", "contour"), ("himmelblau", "3d"), ("moons", "data"), ("line-fit", "contour")]


def megabytes() -> float:
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure() -> Iterator[Row]:
    with opened(gdsim.load("bowl")) as window:
        workspace, sizes = window.workspace, []
        workspace.playback.speed = 60
        for _ in range(MINUTES):
            for example, view in SCENES:
                window.document.open(example)
                settle(window)
                workspace.editor.show(name=view)
                turns_until(
                    for_seconds(60 / len(SCENES)),
                    lambda: workspace.playback.playing or workspace.playback.play(),
                )
            sizes.append(megabytes())
    yield Row(f"Memory after {WARM_UP_MINUTES} minutes of play", sizes[WARM_UP_MINUTES - 1], "MB")
    yield Row(
        f"Growth from there to {MINUTES} minutes", sizes[-1] - sizes[WARM_UP_MINUTES - 1], "MB", at_most=10
    )


if __name__ == "__main__":
    report(measure())
