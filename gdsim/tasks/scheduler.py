"""Runs jobs a slice at a time, so that the window never waits for one."""

import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from gdsim.errors import InputError
from gdsim.tasks.jobs import WAIT, Job, T


class _Entry(NamedTuple):
    job: Job[Any]
    then: Callable[[Any], object] | None
    failed: Callable[[InputError], object] | None


class Scheduler:
    """Jobs by key. Starting one abandons the job that had its key."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._entries: dict[Hashable, _Entry] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def __len__(self) -> int:
        return len(self._entries)

    def start(
        self,
        key: Hashable,
        job: Job[T],
        then: Callable[[T], object] | None = None,
        failed: Callable[[InputError], object] | None = None,
    ) -> None:
        self.cancel(key)
        self._entries[key] = _Entry(job, then, failed)
        self._wake()

    def cancel(self, *keys: Hashable) -> None:
        for key in keys:
            if entry := self._entries.pop(key, None):
                entry.job.close()

    def cancel_all(self) -> None:
        self.cancel(*self._entries)

    def run(self, seconds: float, *only: Hashable) -> None:
        """Give the jobs a slice each, round and round, until time is up or all are done or waiting."""
        deadline = time.perf_counter() + seconds
        ready = list(only or self._entries)
        while ready := [key for key in ready if self._slice(key)]:
            if time.perf_counter() > deadline:
                break

    def _slice(self, key: Hashable) -> bool:
        entry = self._entries.get(key)
        if entry is None:
            return False
        try:
            return next(entry.job) is not WAIT
        except StopIteration as done:
            del self._entries[key]
            if entry.then:
                entry.then(done.value)
        except Exception as error:
            del self._entries[key]
            if not (entry.failed and isinstance(error, InputError)):
                raise
            entry.failed(error)
        return False
