"""Printing: text, JSON, tables and progress bars."""

import errno
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gdsim.errors import Progress, no_progress

# In a file or a pipe, each row stays on one line, so that grep can find it.
_UNWRAPPED = 10_000
_COLOURS = {
    "converged": "green",
    "oscillating": "yellow",
    "stalled": "yellow",
    "diverging": "red",
    "diverged": "red",
}


@contextmanager
def _closed_pipe_ignored() -> Iterator[None]:
    """A reader such as `head` may close the pipe early. Windows reports that as EINVAL."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise
        _discard_output()


def _discard_output() -> None:
    # Otherwise Python would report the error again when it flushes the stream at exit.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(text: str) -> None:
    with _closed_pipe_ignored():
        print(text, flush=True)


def say_json(data: Any) -> None:
    say(json.dumps(data, allow_nan=False))


def say_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A heading that starts with ">" is for a column of numbers. Cells are text, never markup."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        numeric = heading.startswith(">")
        justify: Any = "right" if numeric else "left"
        table.add_column(Text(heading.removeprefix(">")), justify=justify, no_wrap=numeric, overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell, _COLOURS.get(cell, "")) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    # rich would exit with status 1.
    console.on_broken_pipe = _discard_output  # type: ignore[method-assign]
    with _closed_pipe_ignored():
        console.print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal. It is erased at the end."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import console, progress

    with progress.Progress(
        console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)
