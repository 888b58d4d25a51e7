"""Delaying Ctrl+C until it is safe to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def delayed_ctrl_c() -> Iterator[list[object]]:
    """Raise KeyboardInterrupt only after the block. In a call from Qt, it would be lost or crash Qt."""
    presses: list[object] = []
    usual = signal.default_int_handler
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) != usual:
        yield presses
        return
    # A second Ctrl+C acts at once, in case a user's rule never returns.
    signal.signal(signal.SIGINT, lambda *_: presses.append(signal.signal(signal.SIGINT, usual)))
    try:
        yield presses
    finally:
        signal.signal(signal.SIGINT, usual)
    if presses:
        raise KeyboardInterrupt
