"""Work in another process, for jobs that would hold the GIL or might never end."""

import ctypes
import math
import os
import pickle
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import Pipe, current_process
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from gdsim.errors import InputError
from gdsim.tasks.jobs import Job

# A job that has not stopped this long after it was cancelled is killed, with its process.
STUCK_SECONDS = 5.0
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")
_STARTING = Lock()


@dataclass
class _Replies:
    newest: deque[Any] = field(default_factory=lambda: deque(maxlen=1))
    error: str = ""
    ended: bool = False


class Process:
    """Runs one job at a time. Use it from one thread; no method waits for the job."""

    def __init__(self, describe: Callable[[BaseException], str] = repr, low_priority: bool = True) -> None:
        # Called in the process before a job is unpickled there: once, and again if this is replaced.
        self.setup: Sequence[Callable[[], object]] = ()
        self._options = describe, low_priority
        self._child: Any = None
        self._replies: _Replies | None = None
        self._running = Lock()

    @property
    def busy(self) -> bool:
        return self._replies is not None

    def submit(self, function: Callable[..., Job[Any]], /, *arguments: Any, **keywords: Any) -> None:
        """Start `function(*arguments, **keywords)` in place of the current job. It is pickled later."""
        self._replies = _Replies()
        call = partial(function, *arguments, **keywords)
        Thread(target=self._run, args=(self.setup, call, self._replies), daemon=True).start()

    def poll(self) -> Any:
        """The newest result that the current job has yielded, if not returned before; otherwise None."""
        if not (replies := self._replies):
            return None
        if replies.ended:
            self._replies = None
            if replies.error:
                raise InputError(replies.error)
        return replies.newest.pop() if replies.newest else None

    def cancel(self) -> None:
        self._replies = None

    def close(self) -> None:
        """End the process. A later `submit` starts another."""
        self.cancel()
        self._kill()

    def _kill(self) -> None:
        with _STARTING:
            if self._child:
                self._child.terminate()
                self._child.join()

    def _start(self) -> None:
        # Unlike multiprocessing, loky does not run the parent's script again in the child.
        from joblib.externals.loky.backend import get_context

        (self._pipe, pipe), (parent_alive, self._parent_alive) = Pipe(), Pipe(duplex=False)
        arguments = (pipe, parent_alive, *self._options)
        child = get_context("loky").Process(target=_child_main, args=arguments, daemon=True, env=_ONE_THREAD)
        # Without this, a file such as random.py in the current folder would run in the new processes.
        before, os.environ["PYTHONSAFEPATH"] = os.environ.get("PYTHONSAFEPATH", ""), "1"
        try:
            with pipe, parent_alive:
                child.start()
        finally:
            os.environ["PYTHONSAFEPATH"] = before
        self._child, self._setup_done = child, None

    def _run(self, setup: Any, call: Callable[[], Job[Any]], replies: _Replies) -> None:
        with self._running:
            try:
                with _STARTING:
                    if replies is not self._replies:
                        return
                    if not (self._child and self._child.is_alive()):
                        self._start()
                self._send([call] if setup is self._setup_done else [*setup, call])
                self._setup_done = setup
                self._receive(replies)
            except (EOFError, OSError):
                self._kill()
                replies.error = "the background process stopped unexpectedly, perhaps short of memory"
            except Exception as error:
                self._kill()
                replies.error = f"the background job could not be run: {error}"
            replies.ended = True

    def _send(self, calls: list[Callable[[], Any]]) -> None:
        import cloudpickle

        # Arrays go outside the pickle, because copying a large one into it would hold the GIL.
        arrays: list[pickle.PickleBuffer] = []
        pickles = [cloudpickle.dumps(call, buffer_callback=arrays.append) for call in calls]
        self._pipe.send((pickles, len(arrays)))
        for array in arrays:
            self._pipe.send_bytes(array.raw())

    def _receive(self, replies: _Replies) -> None:
        deadline = math.inf
        while time.monotonic() < deadline:
            if replies is not self._replies and deadline == math.inf:
                self._pipe.send(None)
                deadline = time.monotonic() + STUCK_SECONDS
            if self._pipe.poll(0.01):
                result, replies.error = self._pipe.recv()
                if result is None:
                    return
                replies.newest.append(result)
        raise TimeoutError


def _child_main(
    pipe: Any, parent_alive: Any, describe: Callable[[BaseException], str], low_priority: bool
) -> None:
    """The child's main loop. It receives a job, or None to stop one, and replies with (result, error)."""
    Thread(target=_exit_with_parent, args=(parent_alive,), daemon=True).start()
    if low_priority:
        if sys.platform == "win32":
            this_process, below_normal = ctypes.c_void_p(-1), 0x4000
            ctypes.windll.kernel32.SetPriorityClass(this_process, below_normal)
        else:
            os.nice(5)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr = Path(os.devnull).open("w", errors="ignore")  # noqa: SIM115
    # A daemon may not start processes, and a job may need to.
    current_process().daemon = False
    while True:
        if order := pipe.recv():
            try:
                _work(pipe, *order)
                pipe.send((None, ""))
            except (Exception, SystemExit) as error:
                pipe.send((None, str(error) if isinstance(error, InputError) else describe(error)))


def _work(pipe: Any, pickles: list[bytes], count: int) -> None:
    import cloudpickle

    arrays = iter([bytearray(pipe.recv_bytes()) for _ in range(count)])
    *_, job = (pickle.loads(call, buffers=arrays)() for call in pickles)
    with closing(job):
        for result in job:
            if pipe.poll():
                return
            if result is not None:
                pipe.send_bytes(cloudpickle.dumps((result, "")))


def _exit_with_parent(parent_alive: Any) -> None:
    # Nothing is ever sent, so this returns only when the parent has gone.
    with suppress(EOFError, OSError):
        parent_alive.recv()
    os._exit(0)
