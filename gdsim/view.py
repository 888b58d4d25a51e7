"""How an experiment is being looked at. It is saved with the experiment but decides no result."""

from pathlib import Path
from pkgutil import iter_modules
from typing import Any, Literal

from pydantic import Field, field_validator

from gdsim.errors import InputError, unknown
from gdsim.settings import Settings

# Each file in gui/views is a view, named by the last word of the file's name. Listing them needs no Qt.
VIEW_NAMES = [
    "auto",
    *(file.name.split("_")[-1] for file in iter_modules([str(Path(__file__).parent / "gui" / "views")])),
]
OVERLAYS = {
    "gradient": ("Negative gradient", "The steepest way down from where the selected optimizer stands."),
    "momentum": ("Momentum part", "The part of the step that is carried over from earlier steps."),
    "step": ("Actual step", "The step that was taken."),
    "lookahead": ("Look-ahead point", "Where a rule such as Nesterov's reads its gradient."),
    "scale": ("Per-coordinate scale", "An adaptive rule's effective learning rate along each axis."),
    "ghost": ("Next step", "Where the selected optimizer goes next."),
    "field": ("Gradient field", "The downhill direction everywhere."),
    "flow": ("Flow lines", "The paths of infinitely small steps downhill."),
    "curvature": ("Curvature lens", "The axes of the exact Hessian, and its condition number."),
    "swarm": ("Swarm", "Thousands of starts, released at once with the selected optimizer."),
}


class View(Settings):
    name: str = "auto"
    step: int = Field(default=0, ge=0)
    # The optimizer that the inspector and the overlays follow, from 1.
    selected: int = Field(default=1, ge=1)
    overlays: tuple[str, ...] = ()
    # "loss" or the name of a term; a term is drawn at `coordinate` (from 1), or as its norm for 0.
    plot: str = Field(default="loss", max_length=60)
    coordinate: int = Field(default=0, ge=0)
    against: Literal["steps", "evaluations"] = "steps"
    log_loss: bool = True
    # The part of the plane on show as xmin, xmax, ymin, ymax; empty for the problem's own box.
    zoom: tuple[float, ...] = ()
    equal_axes: bool = False
    azimuth: float = Field(default=-35.0, ge=-180, le=180)
    elevation: float = Field(default=38.0, ge=0, le=90)
    magnify: float = Field(default=1.0, ge=0.25, le=8)
    log_height: bool = False
    # What the sweep varies, as on the command line: "lr=1e-4:1:64".
    vary: tuple[str, ...] = Field(default=(), max_length=2)
    measure: Literal["loss", "steps"] = "loss"

    # How many times each tuned optimizer runs in the fair race.
    seeds: int = Field(default=5, ge=1, le=100)

    @field_validator("name")
    @classmethod
    def _known_view(cls, name: str) -> str:
        if name.lower() not in VIEW_NAMES:
            raise InputError(unknown("view", name, VIEW_NAMES))
        return name.lower()

    @field_validator("overlays")
    @classmethod
    def _known_overlays(cls, given: tuple[str, ...]) -> Any:
        for name in given:
            if name.lower() not in OVERLAYS:
                raise InputError(unknown("overlay", name, OVERLAYS))
        return tuple(dict.fromkeys(name.lower() for name in given))

    @field_validator("zoom")
    @classmethod
    def _a_real_box(cls, box: tuple[float, ...]) -> Any:
        sides = [high - low for low, high in zip(box[::2], box[1::2], strict=False)]
        if box and (len(box) != 4 or not all(1e-12 <= side <= 1e15 for side in sides)):
            raise InputError("should be [xmin, xmax, ymin, ymax], with sides from 1e-12 to 1e15")
        return box
