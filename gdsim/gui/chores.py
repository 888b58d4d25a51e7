"""Long work done a slice at a time, so that the window never waits for it."""

import time
from collections.abc import Callable, Generator, Hashable
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from typing import Any, NamedTuple, TypeVar

from gdsim.errors import Cancelled, InputError, Progress

T = TypeVar("T")
# A simulation job, which may also yield WAIT: nothing can be done before the next tick.
Chore = Generator[bool | None, None, T]
WAIT = True

_THREADS = ThreadPoolExecutor(3, "gdsim")
# One thread, so that a slice that was abandoned is over before the next touches the same runs.
_STEPPING = ThreadPoolExecutor(1, "gdsim-steps")


class _Entry(NamedTuple):
    chore: Chore[Any]
    then: Callable[[Any], object] | None
    failed: Callable[[InputError], object] | None


class Chores:
    """Chores by key. Starting one abandons the chore that had its key."""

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
        chore: Chore[T],
        then: Callable[[T], object] | None = None,
        failed: Callable[[InputError], object] | None = None,
    ) -> None:
        self.cancel(key)
        self._entries[key] = _Entry(chore, then, failed)
        self._wake()

    def cancel(self, *keys: Hashable) -> None:
        for key in keys:
            if entry := self._entries.pop(key, None):
                entry.chore.close()

    def cancel_all(self) -> None:
        self.cancel(*self._entries)

    def run(self, seconds: float, *only: Hashable) -> None:
        """Give the chores a slice each, round and round, until time is up or all are done or waiting."""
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
            return not next(entry.chore)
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


def in_thread(work: Callable[[], T], threads: Executor = _THREADS, patience: float = 0.0) -> Chore[T]:
    """Run `work` on another thread, waiting `patience` seconds for it in case it is quick."""
    future = threads.submit(work)
    try:
        wait([future], patience)
        while not future.done():
            yield WAIT
        return future.result()
    finally:
        future.cancel()


def with_progress(work: Callable[[Progress], T], show: Progress, patience: float = 0.0) -> Chore[T]:
    """Run `work` on another thread, showing its progress here. Abandoning the chore cancels the work."""
    share, abandoned = 0.0, False

    def progress(reached: float) -> None:
        nonlocal share
        share = reached
        if abandoned:
            raise Cancelled

    waiting = in_thread(lambda: work(progress), patience=patience)
    try:
        while True:
            next(waiting)
            show(share)
            yield WAIT
    except StopIteration as done:
        return done.value
    finally:
        abandoned = True
        waiting.close()


def off_thread(chore: Chore[T]) -> Chore[T]:
    """For a chore whose slices are too long for a frame. Large NumPy calls leave the GIL free."""

    def some_slices() -> tuple[T] | None:
        deadline = time.perf_counter() + 0.04
        try:
            while time.perf_counter() < deadline:
                next(chore)
        except StopIteration as done:
            return (done.value,)
        return None

    while (result := (yield from in_thread(some_slices, _STEPPING))) is None:
        pass
    return result[0]


def pause(seconds: float) -> Chore[None]:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        yield WAIT
