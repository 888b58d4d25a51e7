"""What the studies share: choosing what to study, working in turns, and handing results over."""

import os
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

import numpy as np

from gdsim.errors import InputError, Progress
from gdsim.experiment import Experiment
from gdsim.files import replacing
from gdsim.optimizers import Optimizer

T = TypeVar("T")
Stages = Generator[T, None, None]
Task = Generator[float, None, T]
"""Work that yields its finished share every few milliseconds."""

TURN_SECONDS = 0.07
# Past this, threads that run NumPy mostly wait for the interpreter's lock.
MAX_THREADS = 4


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def enabled_places(experiment: Experiment) -> list[int]:
    places = [place for place, optimizer in enumerate(experiment.optimizers) if optimizer.enabled]
    if not places:
        raise InputError("optimizers: there is nothing to study; add or enable one under [[optimizers]]")
    return places


def optimizer_at(experiment: Experiment, place: int | None) -> Optimizer:
    if place is None:
        place = enabled_places(experiment)[0]
    check_count("place", place, 0, len(experiment.optimizers) - 1)
    return experiment.optimizers[place]


def check_count(name: str, count: Any, least: int, most: int) -> None:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or not least <= count <= most:
        raise InputError(f"{name}: should be a whole number from {least} to {most:,}, not {count!r:.40}")


def check_work(runs: int, steps: int, most: int) -> None:
    if runs * steps > most:
        raise InputError(f"{runs:,} runs of {steps:,} steps are over the limit of {most:,} steps in all")


def last_stage(stages: Stages[Any], progress: Progress) -> Any:
    with closing(stages):
        for stage in stages:
            progress(stage.progress)
    return stage


def in_turns(tasks: Sequence[Task[T]], threaded: bool) -> Iterator[tuple[float, dict[int, T]]]:
    """After each turn, the finished share and the new results by index. Nothing runs between turns."""
    waiting, shares = deque(enumerate(tasks)), [0.0] * len(tasks)

    def work(deadline: float) -> dict[int, T]:
        results = {}
        while time.perf_counter() < deadline:
            try:
                index, task = waiting.popleft()
            except IndexError:
                break
            try:
                with np.errstate(all="ignore"):
                    shares[index] = next(task)
                    while time.perf_counter() < deadline:
                        shares[index] = next(task)
                waiting.appendleft((index, task))
            except StopIteration as done:
                shares[index], results[index] = 1.0, done.value
        return results

    others = min(cores(), MAX_THREADS, len(tasks)) - 1 if threaded else 0
    with ThreadPoolExecutor(max(others, 1)) as pool:
        while waiting:
            deadline = time.perf_counter() + TURN_SECONDS
            turns = [pool.submit(work, deadline) for _ in range(others)]
            results = work(deadline)
            for turn in turns:
                results |= turn.result()
            yield sum(shares) / len(shares), results


def unfinished(share: float) -> float:
    """Progress for any stage but the last."""
    return min(share, 0.999)


class Frozen:
    """For dataclasses whose arrays are read-only, also after a trip through pickle."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


def save_arrays(path: str | os.PathLike[str], arrays: dict[str, Any]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **arrays)
