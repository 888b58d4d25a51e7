"""Work that has no file of its own: copies for recovery after a crash, and untitled work that was left."""

import json
import secrets
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from gdsim.errors import InputError
from gdsim.files import file_stamp
from gdsim.workspace.lesson import Work

# Marks an example that was only clicked on, so that it is listed after real work.
START_MOVED = "Example with another start"


class RecoveryCopy:
    """A copy of unsaved work. Its window holds a lock on it, which the system releases after a crash."""

    def __init__(self, folder: Path, name: str = "") -> None:
        self.path = folder / (name or f"recovery-{secrets.token_hex(6)}.toml")
        self._notes = self.path.with_suffix(".json")

    @classmethod
    def abandoned(cls, folder: Path) -> Iterator["RecoveryCopy"]:
        """Those that no running window holds, newest first."""
        for path in sorted(
            folder.glob("recovery-*.toml"), key=lambda path: file_stamp(path)[2:], reverse=True
        ):
            if (copy := cls(folder, path.name)).acquire():
                copy.lock.release()
                yield copy

    @cached_property
    def lock(self) -> Any:
        from filelock import FileLock

        return FileLock(f"{self.path}.lock", timeout=0)

    def acquire(self) -> bool:
        with suppress(OSError):
            return self.lock.is_locked or bool(self.lock.acquire())
        return False

    @property
    def origin(self) -> tuple[str, str]:
        """The file that was being edited, if any, and the digest of what that file held."""
        with suppress(OSError, ValueError):
            file, digest = json.loads(self._notes.read_bytes())
            return file, digest
        return "", ""

    def keep(self, work: Work, file: Path | None, digest: str) -> None:
        # With nowhere to write there is no recovery, which is no reason to interrupt the work.
        with suppress(InputError, OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.acquire()
            self._notes.write_text(json.dumps([str(file or ""), digest]))
            work.experiment.save(self.path, work.problem)

    def discard(self) -> None:
        with suppress(OSError):
            self._notes.unlink(missing_ok=True)
            self.path.unlink()
            self.lock.release()
            Path(self.lock.lock_file).unlink()


class Shelf:
    """Work that was left without being saved. Nothing here is ever deleted by gdsim."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "untitled"

    def new_path(self, title: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{datetime.now():%Y-%m-%d %H.%M.%S.%f} {title:.60}.toml"

    def entries(self) -> dict[Path, str]:
        """Each file with its title in a menu, newest first."""
        paths = sorted(
            self.folder.glob("*.toml"), key=lambda path: (path.stem[27:] != START_MOVED, path), reverse=True
        )
        return {
            path: f"{path.stem[27:] or 'Untitled work'}, {path.stem[:19].replace('.', ':')}" for path in paths
        }
