"""The far side of the processes that studies start. Each ends the moment its pipe from the parent closes."""

import os
import pickle
import queue
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from gdsim.errors import InputError
from gdsim.optimizers import describe_failure, load_plugin
from gdsim.optimizers.registry import PLUGINS

ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


class Order(NamedTuple):
    number: int
    plugins: Sequence[Path]
    # Rises whenever the parent loads a plugin.
    plugin_edition: int
    # A function and its arguments, still pickled, since plugins must load first; empty to only cancel.
    job: bytes


class Report(NamedTuple):
    number: int
    stage: Any = None
    error: str = ""
    is_last: bool = False


def send(pipe: IO[bytes], message: Order | Report) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def join_parent(lifeline: Any, plugins: Sequence[Path]) -> None:
    """Set up a process of a pool."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    _load(plugins)


def _load(plugins: Sequence[Path]) -> None:
    PLUGINS.clear()
    for path in plugins:
        # A file that has broken since must not stop the jobs that do not use it.
        with suppress(InputError):
            load_plugin(path)


def serve() -> None:
    """Take orders from standard input and report on standard output, always working on the newest."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A plugin may print or read.
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    orders: queue.SimpleQueue[Order] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                orders.put(pickle.load(incoming))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    edition = -1
    while True:
        order = orders.get()
        if not orders.empty():
            continue
        send(outgoing, Report(order.number))
        try:
            if order.plugin_edition != edition:
                edition = order.plugin_edition
                _load(order.plugins)
            if order.job:
                _work(order, outgoing, orders)
            send(outgoing, Report(order.number, is_last=True))
        except (Exception, SystemExit) as error:
            text = str(error) if isinstance(error, InputError) else describe_failure(error)
            send(outgoing, Report(order.number, error=text, is_last=True))


def _work(order: Order, outgoing: IO[bytes], orders: "queue.SimpleQueue[Order]") -> None:
    function, arguments, keywords = pickle.loads(order.job)
    with closing(function(*arguments, **keywords)) as stages:
        for stage in stages:
            if not orders.empty():
                return
            send(outgoing, Report(order.number, stage, is_last=getattr(stage, "progress", 0) == 1))
