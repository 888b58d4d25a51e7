"""Checking what a study is asked to work on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.optimizers import Optimizer
from gdsim.problems.surface import Surface


def enabled_places(experiment: Experiment) -> list[int]:
    places = [place for place, optimizer in enumerate(experiment.optimizers) if optimizer.enabled]
    if not places:
        raise InputError("optimizers: there is nothing to study; add or enable one under [[optimizers]]")
    return places


def optimizer_at(experiment: Experiment, place: int | None) -> Optimizer:
    place = enabled_places(experiment)[0] if place is None else place
    check_count("place", place, 0, len(experiment.optimizers) - 1)
    return experiment.optimizers[place]


def surface_and_box(experiment: Experiment, box: Sequence[float] | None) -> tuple[Surface, tuple[float, ...]]:
    settings: Any = experiment.problem
    if "formula" not in settings.offers:
        raise InputError(f"problem: starts can be mapped only on a surface, and this is {settings.noun}")
    if box is not None:
        # The view of a curve has a second pair of numbers, for height.
        box = settings.replace(box=tuple(map(float, box[: 2 if len(settings.box) == 2 else None]))).box
    return settings.build(experiment.seed), tuple(box or settings.box)


def check_count(name: str, count: Any, least: int, most: int) -> None:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or not least <= count <= most:
        raise InputError(f"{name}: should be a whole number from {least} to {most:,}, not {count!r:.40}")


def check_work(runs: int, steps: int, most: int) -> None:
    if runs * steps > most:
        raise InputError(f"{runs:,} runs of {steps:,} steps are over the limit of {most:,} steps in all")
