"""A small cache for results that take long to make and report progress while they do."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[Hashable, T] = {}
        self._lock = Lock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        found = self._kept.get(key)
        # Made outside the lock, so that a slow job never holds up a quick one.
        result = make() if found is None else found
        with self._lock:
            self._kept.pop(key, None)
            self._kept[key] = result
            if len(self._kept) > self._size:
                del self._kept[next(iter(self._kept))]
        return result
