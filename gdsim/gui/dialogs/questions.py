"""The workspace's questions, as message boxes and file dialogs."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from gdsim.gui.preferences import Preferences


class Questions:
    def __init__(self, parent: QWidget, preferences: Preferences) -> None:
        self._parent, self._preferences = parent, preferences

    def ask(self, question: str, *answers: str) -> str:
        box = QMessageBox(QMessageBox.Icon.Question, "gdsim", question, parent=self._parent)
        box.setTextFormat(Qt.TextFormat.PlainText)
        buttons = [box.addButton(answer, QMessageBox.ButtonRole.ActionRole) for answer in answers]
        escape = answers.index("Cancel") if "Cancel" in answers else 0
        box.setDefaultButton(buttons[0])
        box.setEscapeButton(buttons[escape])
        box.exec()
        box.deleteLater()
        return answers[next((at for at, each in enumerate(buttons) if each is box.clickedButton()), escape)]

    def pick(self, title: str, filters: str, suggestion: str = "") -> Path | None:
        dialog = QFileDialog(self._parent, title, str(self._preferences.folder), filters)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.AnyFile if suggestion else QFileDialog.FileMode.ExistingFile)
        if suggestion:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix(Path(suggestion).suffix)
            dialog.selectFile(suggestion)
        chosen: list[str] = []
        dialog.fileSelected.connect(chosen.append)
        dialog.exec()
        if not chosen:
            return None
        self._preferences.remember_folder(Path(chosen[0]).parent)
        return Path(chosen[0])
