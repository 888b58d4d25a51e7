"""Studies in a process of their own, so that a window's frames never wait for them."""

import atexit
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gdsim.errors import InputError
from gdsim.optimizers import kinds, plugin_paths
from gdsim.studies.serving import ONE_THREAD, Order, Report, send
from gdsim.studies.stages import Stages

# A job that has not made way for a newer one after this long, such as a plugin's endless loop, is killed.
STUCK_SECONDS = 5.0
_PROGRAM = """
import os
if hasattr(os, "nice"):
    os.nice(5)
from gdsim.studies.serving import serve
serve()
"""


class _Process:
    """A server, and the threads that talk to it so that its owner never blocks."""

    def __init__(self) -> None:
        self.orders: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
        # The newest report, with the newest stage of its job; replaced whole, so it needs no lock.
        self.report = Report(-1)
        self.ended = False
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS | subprocess.CREATE_NO_WINDOW
        self.child: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            creationflags=flags,
            start_new_session=True,
        )
        self._threads = [threading.Thread(target=target, daemon=True) for target in (self._write, self._read)]
        for thread in self._threads:
            thread.start()
        atexit.register(self.close)

    def _write(self) -> None:
        with suppress(OSError), self.child.stdin as pipe:
            while order := self.orders.get():
                if self.orders.empty():
                    send(pipe, order)

    def _read(self) -> None:
        # However the stream ends, nothing more can come of this process.
        with suppress(Exception), self.child.stdout as pipe:
            while True:
                report = pickle.load(pipe)
                if report.stage is None and report.number == self.report.number:
                    report = report._replace(stage=self.report.stage)
                self.report = report
        self.ended = True

    def close(self) -> None:
        atexit.unregister(self.close)
        self.orders.put(None)
        if sys.platform != "win32":
            # Its pool goes with it. The pool's janitor ignores this signal, tidies up and ends too.
            with suppress(OSError):
                os.killpg(self.child.pid, signal.SIGTERM)
        self.child.kill()
        self.child.wait()
        for thread in self._threads:
            thread.join(1)


class Worker:
    """Runs one generator of stages at a time. Use it from one thread."""

    def __init__(self) -> None:
        self.busy = False
        self._process: _Process | None = None
        self._order, self._ordered_at = Order(0, (), 0, b""), 0.0
        self._rules = kinds()
        self._delivered: Any = None
        self._failure = ""

    @property
    def pid(self) -> int | None:
        return self._process.child.pid if self._process else None

    def submit(self, stages_function: Callable[..., Stages[Any]], *arguments: Any, **keywords: Any) -> None:
        """Start `stages_function(*arguments, **keywords)` in place of whatever is running."""
        try:
            job = pickle.dumps((stages_function, arguments, keywords))
            if not self._process or self._process.ended:
                self._restart()
            self._send(job)
        except (pickle.PicklingError, AttributeError, TypeError, OSError) as error:
            self.cancel()
            self._failure = f"the background job could not be started: {error}"
        self.busy = True

    def poll(self) -> Any:
        """The newest stage of the current job that has not been returned yet, or None."""
        if not self.busy:
            return None
        process = self._process
        if self._failure or not process:
            self.busy = False
            raise InputError(self._failure)
        ended, report = process.ended, process.report
        is_current = report.number == self._order.number
        if ended and not (is_current and report.is_last):
            self.close()
            raise InputError("the background process stopped unexpectedly")
        if not is_current:
            if report.number >= 0 and time.monotonic() > self._ordered_at + STUCK_SECONDS:
                self._restart().orders.put(self._order)
            return None
        self.busy = not report.is_last
        if report.error:
            raise InputError(report.error)
        is_new, self._delivered = report.stage is not self._delivered, report.stage
        return report.stage if is_new else None

    def cancel(self) -> None:
        if self.busy:
            self._send(b"")
        self.busy = False

    def close(self) -> None:
        """End the process. A later `submit` starts another."""
        if self._process:
            self._process.close()
        self._process, self.busy = None, False

    def _restart(self) -> _Process:
        if self._process:
            self._process.close()
            self._process = None
        self._process = _Process()
        return self._process

    def _send(self, job: bytes) -> None:
        rules, last = kinds(), self._order
        self._order = Order(
            last.number + 1, plugin_paths(), last.plugin_edition + (rules != self._rules), job
        )
        self._rules, self._ordered_at, self._failure = rules, time.monotonic(), ""
        if self._process:
            self._process.orders.put(self._order)
