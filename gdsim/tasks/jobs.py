"""The one type of long work: a generator that can be paused and continued."""

import time
from collections.abc import Generator
from typing import Any, TypeVar

T = TypeVar("T")

Job = Generator[Any, None, T]
"""Yields every few milliseconds: None, its finished share, a partial result, or `WAIT`. Returns a `T`."""

WAIT = object()
"""The job can do nothing for now, so the scheduler leaves it until the next tick."""


def finish(job: Job[T]) -> T:
    """Run a job to its end."""
    try:
        while True:
            if next(job) is WAIT:
                time.sleep(0.0005)
    except StopIteration as done:
        return done.value


def pause(seconds: float) -> Job[None]:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        yield WAIT
