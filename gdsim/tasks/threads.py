"""Work on another thread, as a job. Use it for work that is brief or releases the GIL."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Lock

from gdsim.errors import Cancelled, Progress, no_progress
from gdsim.tasks.jobs import WAIT, Job, T

# Threads are started only as they are needed.
POOL = ThreadPoolExecutor(32, "gdsim")
# A slice of a cancelled job must end before the next job uses the same runs.
_SLICING = Lock()


def in_thread(work: Callable[[Progress], T], show: Progress = no_progress, patience: float = 0.0) -> Job[T]:
    """Wait `patience` seconds in case `work` is quick. Closing the job makes its progress callback raise."""
    share, cancelled = 0.0, False

    def progress(reached: float) -> None:
        nonlocal share
        share = reached
        if cancelled:
            raise Cancelled

    future = POOL.submit(work, progress)
    try:
        wait([future], patience)
        while not future.done():
            show(share)
            yield WAIT
        return future.result()
    finally:
        cancelled = True
        future.cancel()


def slices_in_thread(job: Job[T]) -> Job[T]:
    """For a job whose slices are too long for a frame."""

    def some_slices(progress: Progress) -> tuple[T] | None:
        with _SLICING:
            deadline = time.perf_counter() + 0.04
            try:
                while time.perf_counter() < deadline:
                    progress(0)
                    if next(job) is WAIT:
                        break
            except StopIteration as done:
                return (done.value,)
        return None

    while (result := (yield from in_thread(some_slices))) is None:
        pass
    return result[0]
