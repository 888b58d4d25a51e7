"""A study yields a partial result after each short turn of work, and the full result last."""

import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from gdsim.errors import Progress
from gdsim.files import replacing
from gdsim.tasks.jobs import Job, T
from gdsim.tasks.threads import POOL

TURN_SECONDS = 0.07
# More threads than this mostly wait for the GIL.
MAX_THREADS = 4


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def last_result(study: Job[None], progress: Progress) -> Any:
    with closing(study):
        for result in study:
            progress(result.progress)
    return result


def in_turns(jobs: Sequence[Job[T]], threaded: bool) -> Iterator[tuple[float, dict[int, T]]]:
    """Run jobs that yield their finished share. After each turn, yield the mean share and the new results."""
    waiting, shares = deque(enumerate(jobs)), [0.0] * len(jobs)

    @np.errstate(all="ignore")
    def work(deadline: float, results: dict[int, T]) -> None:
        while time.perf_counter() < deadline:
            try:
                index, job = waiting.popleft()
            except IndexError:
                return
            try:
                while time.perf_counter() < deadline:
                    shares[index] = next(job)
                waiting.appendleft((index, job))
            except StopIteration as done:
                shares[index], results[index] = 1.0, done.value

    others = min(cores(), MAX_THREADS, len(jobs)) - 1 if threaded else 0
    while waiting:
        deadline, results = time.perf_counter() + TURN_SECONDS, dict[int, T]()
        turns = [POOL.submit(work, deadline, results) for _ in range(others)]
        work(deadline, results)
        for turn in turns:
            turn.result()
        yield sum(shares) / len(shares), results


def unfinished(share: float) -> float:
    """Progress for any result but the last."""
    return min(share, 0.999)


class Frozen:
    """For dataclasses whose arrays are read-only, also after unpickling."""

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
