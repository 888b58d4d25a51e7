"""Finding the shipped resources, reading TOML, and writing files atomically."""

import atexit
import csv
import hashlib
import os
import re
import secrets
import shutil
import signal
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomli_w

from gdsim.comments import with_comments
from gdsim.errors import InputError, unknown

MAX_TOML_BYTES = 16_000_000
# tomllib's time grows with the square of the number of parts in a dotted key.
_LONG_KEY = rb"""(?m)(?:^|[{,])[ \t\[]*+(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){100}"""
# The drafts that are being written now, by any thread.
_drafts: set[Path] = set()


def resource(*parts: str) -> Path:
    """A shipped file or folder: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "resources"
    return (installed if installed.is_dir() else package.parent / "resources").joinpath(*parts)


def locate(source: str | os.PathLike[str], what: str, built_in: Mapping[str, Path]) -> Path:
    """The file `source` or, for a plain name that is not a file, the built-in one of that name."""
    path = Path(source)
    # Path.is_file raises for a name that is too long.
    if os.path.isfile(path) or path.name != str(source) or path.suffix:  # noqa: PTH113
        return path
    if path.name.lower() not in built_in:
        raise InputError("no such file, and " + unknown(what, source, built_in))
    return built_in[path.name.lower()]


def file_stamp(path: str | os.PathLike[str]) -> tuple[int, ...]:
    """Changes whenever the file is written or replaced; empty if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def fingerprint(path: str | os.PathLike[str]) -> str:
    """A short digest of a file's content; empty if it cannot be read."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return ""


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file. Messages leave the file's name to the caller."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TOML_BYTES + 1)
        if len(content) > MAX_TOML_BYTES:
            raise InputError(f"is larger than the limit of {MAX_TOML_BYTES // 10**6} MB")
        if content.count(b".") >= 100 and re.search(_LONG_KEY, content):
            raise InputError("has a key of more than 100 parts")
        return tomllib.loads(content.decode("utf-8-sig"))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it with the encoding UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid TOML: {error}") from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary file to write. It replaces `path` only when it is complete and on the disk."""
    target = Path(path).resolve()
    draft = target.with_name(f".gdsim-{secrets.token_hex(4)}{target.suffix}")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError(f"cannot write {path}: it is read-only or not an ordinary file")
        _drafts.add(draft)
        try:
            draft.touch(exist_ok=False)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
            _drafts.discard(draft)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


@atexit.register
def remove_drafts() -> None:
    """Delete unfinished files. Call this when the process ends while a thread or a job may be writing."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


def end_process(number: int, frame: object) -> None:
    """A signal handler that deletes unfinished files, and then lets the signal end the process."""
    remove_drafts()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def write_toml(
    path: str | os.PathLike[str], data: Mapping[str, Any], comments_from: Path | None = None
) -> None:
    """Write TOML atomically, with the comments of another file or else of the one that it replaces."""
    with replacing(path) as draft:
        source = comments_from or Path(path)
        old = source.read_text("utf-8-sig", errors="replace") if source.exists() else ""
        content = with_comments(tomli_w.dumps(data), old).encode()
        if len(content) > MAX_TOML_BYTES:
            raise InputError(
                f"cannot write {path}: it would be over the limit of {MAX_TOML_BYTES // 10**6} MB"
            )
        draft.write_bytes(content)


def write_csv(path: str | os.PathLike[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table. Text is escaped so that a spreadsheet does not run it as a formula; NaN is empty."""
    # Excel needs the byte-order mark to read UTF-8.
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([_cell(value) for value in row] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return value if value == value else ""
