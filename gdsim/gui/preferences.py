"""What the window remembers between starts: its theme, its layout, the recent files and their folder."""

from pathlib import Path
from typing import cast

from PySide6.QtCore import QByteArray, QSettings, QSize
from PySide6.QtWidgets import QSplitter, QWidget

from gdsim.files import resource

MAX_RECENT = 10
FIRST_SIZE = QSize(1400, 900)


class Preferences(QSettings):
    def __init__(self, folder: Path, parent: QWidget) -> None:
        super().__init__(str(folder / "window.ini"), QSettings.Format.IniFormat, parent)

    @property
    def scheme(self) -> str:
        return str(self.value("scheme", "system"))

    @property
    def recent(self) -> list[str]:
        return cast(list[str], self.value("recent", [], list))

    def add_recent(self, path: Path) -> None:
        if resource() not in path.parents:
            self.setValue("recent", [*dict.fromkeys([str(path), *self.recent])][:MAX_RECENT])
            self.remember_folder(path.parent)

    @property
    def folder(self) -> Path:
        """Where file dialogs begin."""
        folder = Path(str(self.value("folder", "")))
        return folder.resolve() if folder.is_dir() else Path.cwd()

    def remember_folder(self, folder: Path) -> None:
        self.setValue("folder", str(folder))

    def restore_layout(self, window: QWidget, splitters: dict[str, QSplitter]) -> None:
        if not (
            isinstance(geometry := self.value("geometry"), QByteArray) and window.restoreGeometry(geometry)
        ):
            # The title bar, whose size is not known yet, must also fit on a small screen.
            window.resize(FIRST_SIZE.boundedTo(window.screen().availableSize() - QSize(8, 40)))
        for name, splitter in splitters.items():
            if isinstance(state := self.value(name), QByteArray):
                splitter.restoreState(state)

    def save_layout(self, window: QWidget, splitters: dict[str, QSplitter]) -> None:
        self.setValue("geometry", window.saveGeometry())
        for name, splitter in splitters.items():
            self.setValue(name, splitter.saveState())
        self.sync()
