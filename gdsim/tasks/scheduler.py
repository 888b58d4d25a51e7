"""Runs jobs a slice at a time, so that the window never waits for one."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, NamedTuple

from gdsim.errors import InputError
from gdsim.tasks.jobs import WAIT, Job, T


class _Entry(NamedTuple):
    job: Job[Any]
    then: Callable[[Any], object]
    failed: Callable[[InputError], object] | None


class Scheduler:
    """Jobs by key. Starting one cancels the job that had its key."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._entries: dict[object, _Entry] = {}

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __len__(self) -> int:
        return len(self._entries)

    def start(
        self,
        key: object,
        job: Job[T],
        then: Callable[[T], object] = lambda _: None,
        failed: Callable[[InputError], object] | None = None,
    ) -> None:
        self.cancel(key)
        self._entries[key] = _Entry(job, then, failed)
        self._wake()

    def cancel(self, *keys: object) -> None:
        for key in keys:
            if entry := self._entries.pop(key, None):
                entry.job.close()

    def cancel_all(self) -> None:
        self.cancel(*self._entries)

    def run(self, seconds: float, *only: object) -> None:
        """Give the jobs a slice each, in turn, until time is up or all are done or waiting."""
        deadline = time.perf_counter() + seconds
        ready = list(only or self._entries)
        while ready := [key for key in ready if self._slice(key)]:
            if time.perf_counter() > deadline:
                break

    def _slice(self, key: object) -> bool:
        entry = self._entries.get(key)
        if entry is None:
            return False
        try:
            try:
                return next(entry.job) is not WAIT
            except BaseException as end:
                del self._entries[key]
                if not isinstance(end, StopIteration):
                    raise
                entry.then(end.value)
        except InputError as error:
            if not entry.failed:
                raise
            entry.failed(error)
        return False


class PendingResult(Generic[T]):
    """The result of a job that is run again when its key changes. A job that has begun is finished first."""

    def __init__(self, scheduler: Scheduler, changed: Callable[[], object]) -> None:
        self._scheduler, self._changed = scheduler, changed
        self._key: object = None
        self.value: T | None = None
        self.error = ""

    def request(self, key: object, job: Callable[[], Job[T]]) -> None:
        def end(value: T | None, error: object = "") -> None:
            self._key, self.value, self.error = key, value, str(error)
            self._changed()

        if key != self._key and self not in self._scheduler:
            self._scheduler.start(self, job(), end, partial(end, None))
