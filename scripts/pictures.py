"""Remake the manual's pictures: `make pictures`."""

from pathlib import Path

import gdsim

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"
WINDOW = (1366, 768)
# File: the example, what is drawn, and how it is looked at.
PICTURES = {
    "race.gif": ("bowl", "all", {}),
    "window.png": ("bowl", "window", {"step": 40}),
    "overlays.png": (
        "bowl",
        "window",
        {"step": 14, "selected": 3, "overlays": ["gradient", "momentum", "step", "lookahead", "curvature"]},
    ),
    "relief.png": ("himmelblau", "window", {"name": "3d", "step": 60}),
    "training.png": ("moons", "window", {"name": "data", "step": 150, "selected": 7}),
    "basins.png": ("himmelblau", "window", {"name": "basins", "step": 150, "selected": 2}),
    "sweep.png": ("bowl", "sweep", {"selected": 2}),
}
DARK = {"relief.png"}


def main() -> None:
    for name, (example, view, looking) in PICTURES.items():
        experiment = gdsim.load(example)
        experiment = experiment.replace(view=experiment.view.replace(**looking))
        size = WINDOW if view == "window" else (900, 560)
        gdsim.render(experiment, FOLDER / name, view, size=size, dark=name in DARK)
        print(name)


if __name__ == "__main__":
    main()
