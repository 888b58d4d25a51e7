"""Every command from start to exit, at its usual size and at ten times that."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gdsim
from benchmarks.harness import Row, best_seconds, report

# What is timed, its arguments, and the most seconds that it may take.
COMMANDS = [
    ("--help", "--help", 0.3),
    ("list", "list", None),
    ("check", "check mine.py --against adam", None),
    ("run, 7 × 100 steps", "run bowl", 1),
    ("run, 7 × 1,000 steps", "run long.toml", 1),
    ("run --csv, 7 × 100 steps", "run bowl --csv out.csv", None),
    ("run --csv, 7 × 1,000 steps", "run long.toml --csv out.csv", None),
    ("run, moons, 7 × 20 epochs", "run moons", None),
    ("run, moons, 7 × 200 epochs", "run long-moons.toml", None),
    ("render, PNG 1280 × 720", "render bowl -o out.png --size 1280x720", None),
    ("render, PNG 4048 × 2277", "render bowl -o out.png --size 4048x2277", None),
    ("render, PDF, 100 steps", "render bowl -o out.pdf", None),
    ("render, PDF, 1,000 steps", "render long.toml -o out.pdf", None),
    ("render, GIF, 100 steps", "render bowl -o out.gif", None),
    ("render, GIF, 1,000 steps", "render long.toml -o out.gif", None),
    ("basins, 256 × 256", "basins himmelblau", None),
    ("basins, 810 × 810", "basins himmelblau --size 810", None),
    ("sweep, 64 × 64", "sweep classic-momentum --vary lr=1e-4:1:64 --vary momentum=0:0.99:64", None),
    ("sweep, 202 × 202", "sweep classic-momentum --vary lr=1e-4:1:202 --vary momentum=0:0.99:202", None),
    ("compare, 5 seeds", "compare line-fit", None),
    ("compare, 50 seeds", "compare line-fit --seeds 50", None),
]


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        gdsim.load("bowl").replace(steps=1000).save(Path(folder, "long.toml"))
        gdsim.load("moons").replace(epochs=200).save(Path(folder, "long-moons.toml"))
        Path(folder, "mine.py").write_text("import gdsim\nclass Mine(gdsim.Adam):\n    kind = 'mine'\n")
        for what, arguments, most in COMMANDS:
            command = [sys.executable, "-m", "gdsim", *arguments.split()]
            work = partial(subprocess.run, command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            yield Row(f"gdsim {what}", best_seconds(work, repeats=3 if most else 1), "s", at_most=most)


if __name__ == "__main__":
    report(measure())
