"""Run each main job once with the installed gdsim. It needs the extras `fast` and `video`, and openpyxl."""

import json
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl

PLUGIN = """
import gdsim
class Mine(gdsim.Optimizer):
    kind = "mine"
    def rule(self, w, grad, last, t):
        return {"delta": -self.lr * grad(w)}
"""
OPEN_THE_WINDOW = """
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from gdsim.cli import main
app = QApplication([])
QTimer.singleShot(4000, lambda: app.exit(0 if any(w.isVisible() for w in app.topLevelWidgets()) else 1))
main(["open", "moons", "--play"])
"""


def python(*arguments: str, **variables: str) -> str:
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, text=True, timeout=600
    )
    if done.returncode or "Traceback" in done.stderr:
        sys.exit(f"Failed with status {done.returncode}: {' '.join(arguments)}\n{done.stdout}{done.stderr}")
    return done.stdout


def gdsim(command: str, **variables: str) -> str:
    print(f"gdsim {command}", flush=True)
    return python("-m", "gdsim", *command.split(), **variables)


def main() -> None:
    assert "compare" in gdsim("--help")
    assert "himmelblau" in gdsim("list")
    assert "5.05892" in gdsim("run bowl --csv steps.csv")
    for name in ("bowl.png", "bowl.svg", "bowl.pdf", "bowl.gif", "bowl.mp4"):
        gdsim(f"render bowl --step 5 --size 640x360 -o {name}")
        assert Path(name).stat().st_size > 1000
    for engine in ("numpy", "numba"):
        report = gdsim("basins himmelblau --size 32 --json -o basins.png", GDSIM_ENGINE=engine)
        assert len(json.loads(report)["minima"]) == 4
    gdsim("sweep bowl --vary lr=1e-3:1:8 -o sweep.csv")
    assert "Adam" in gdsim("compare line-fit --seeds 2")
    assert all(run["sharpness"] > 0 for run in json.loads(gdsim("diagnose line-fit --json"))["runs"])
    Path("mine.py").write_text(PLUGIN)
    gdsim("check mine.py --against sgd")

    rows = [("x", "y"), *((x / 10, 3 * x / 10 + 1) for x in range(50))]
    Path("line.csv").write_text("\n".join(f"{x},{y}" for x, y in rows))
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.worksheets[0].append(row)
    workbook.save("line.xlsx")
    data = "\n".join(f"{x},{y}" for x, y in rows[1:])
    Path("line.arff").write_text(f"@relation line\n@attribute x real\n@attribute y real\n@data\n{data}")
    for table in ("line.csv", "line.xlsx", "line.arff"):
        file = Path(f"{table}.toml")
        file.write_text(f'[problem]\nfile = "{table}"\n[[optimizers]]  # kept\nkind = "sgd"\nlr = 0.1')
        python("-c", f"import gdsim; gdsim.load('{file}').save('{file}')")
        assert "# kept" in file.read_text()
        assert json.loads(gdsim(f"run {file} --json"))["runs"][0]["loss"] < 1e-3

    folder = str(Path.cwd())
    python("-c", OPEN_THE_WINDOW, QT_QPA_PLATFORM="offscreen", XDG_DATA_HOME=folder, XDG_CONFIG_HOME=folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        main()
