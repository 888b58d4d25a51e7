"""The one type of long work: a generator that can be paused and continued."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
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


def rationed(job: Job[T], seconds: Callable[[], float]) -> Job[T]:
    """The job, made to wait for the next tick each time that it has worked for `seconds()`."""
    spent = 0.0
    with closing(job):
        while True:
            began = time.perf_counter()
            try:
                yielded = next(job)
            except StopIteration as done:
                return done.value
            spent += time.perf_counter() - began
            yielded, spent = (WAIT, 0.0) if spent > seconds() else (yielded, spent)
            yield yielded
