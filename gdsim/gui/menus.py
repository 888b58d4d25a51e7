"""The menus, their shortcuts, and the sheet that lists those."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QMainWindow, QMenu, QMessageBox, QTextBrowser, QToolButton

from gdsim.experiment import DEFAULT_EXAMPLE, examples
from gdsim.files import read_toml
from gdsim.gui.commands import Commands
from gdsim.gui.fields import commit_typing
from gdsim.gui.main_panel import MENU_TITLES, MainPanel
from gdsim.gui.preferences import MAX_RECENT, Preferences
from gdsim.gui.widgets import column, described, plain, tooltip
from gdsim.lessons import lesson_titles, lessons
from gdsim.view import OVERLAYS
from gdsim.workspace.document import Document
from gdsim.workspace.signals import subscribe

_SCALING = {"equal_axes": "Equal scales on both axes", "log_height": "Log height in 3-D"}
_MOUSE = {
    "Click or drag": "Set the start (in 3-D, dragging turns)",
    "Click a dot or the loss plot": "Go to that step",
    "Scroll": "Zoom",
    "Right-drag or Shift+drag": "Pan",
    "1 to 9": "In a lesson, choose that answer; otherwise select that optimizer",
}


class Menus:
    def __init__(
        self,
        window: QMainWindow,
        panel: MainPanel,
        commands: Commands,
        document: Document,
        preferences: Preferences,
        present: Callable[[bool], None],
        set_scheme: Callable[[str], None],
    ) -> None:
        self._window, self._panel, self._commands, self._document = window, panel, commands, document
        self._preferences, self._editor = preferences, panel.editor
        self.actions: dict[str, QAction] = {}
        self._ticks: list[tuple[QAction, Callable[[], bool]]] = []
        file, edit, view, play, examples, learn, help = map(window.menuBar().addMenu, MENU_TITLES)
        self._file(file)
        self._edit(edit)
        self._view(view, present, set_scheme)
        self._play(play)
        self._filled_when_shown(examples, self._examples)
        self._filled_when_shown(learn, self._lessons)
        self._help(help)
        subscribe(self.follow, self._editor.view_changed, document.changed, panel.workspace.notices.changed)
        self.follow()

    def follow(self) -> None:
        for action, is_on in self._ticks:
            action.setChecked(is_on())
        self.actions["Undo"].setEnabled(bool(self._editor.history.past) or self._editor.is_loading)
        self.actions["Redo"].setEnabled(bool(self._editor.history.future))

    def _add(
        self,
        menu: QMenu | None,
        text: str,
        do: Callable[[], object],
        *keys: str,
        tick: Callable[[], bool] | None = None,
    ) -> QAction:
        action = self.actions[text.rstrip("…")] = QAction(text, self._window, checkable=bool(tick))
        action.setShortcuts([QKeySequence(key) for key in keys])
        if menu and menu.title() == MENU_TITLES[0]:
            action.triggered.connect(commit_typing)
        action.triggered.connect(lambda: do())
        action.triggered.connect(self.follow)
        # On the window too, so that the shortcut works while the menu bar is hidden.
        for owner in filter(None, (menu, self._window)):
            owner.addAction(action)
        if tick:
            self._ticks.append((action, tick))
        return action

    def _file(self, menu: QMenu) -> None:
        commands = self._commands
        self._add(menu, "Open…", commands.open, "Ctrl+O")
        self._filled_when_shown(menu.addMenu("Open recent"), self._recent)
        self._add(menu, "Save", self._document.save, "Ctrl+S")
        self._add(menu, "Save as…", self._document.save_as, "Ctrl+Shift+S")
        menu.addSeparator()
        self._add(menu, "Train on a table…", commands.open_table, "Ctrl+T")
        self._add(menu, "Load optimizer…", commands.load_plugin)
        self._add(menu, "Reload optimizers", self._document.load_plugins, "Ctrl+R")
        menu.addSeparator()
        self._add(menu, "Export picture…", commands.export_picture, "Ctrl+E")
        self._add(menu, "Export film…", partial(commands.export_picture, film=True))
        for what in ("history", "weights", "predictions"):
            self._add(menu, f"Export {what}…", partial(commands.export_table, what))
        menu.addSeparator()
        self._add(menu, "Quit", self._window.close, "Ctrl+Q")

    def _edit(self, menu: QMenu) -> None:
        commands = self._commands
        self._add(menu, "Undo", self._editor.undo, "Ctrl+Z")
        self._add(menu, "Redo", self._editor.redo, "Ctrl+Shift+Z", "Ctrl+Y")
        menu.addSeparator()
        self._add(menu, "Copy picture", commands.copy_picture, "Ctrl+Shift+C")
        self._add(menu, "Copy as Python", commands.copy_script)
        self._add(menu, "Paste table", commands.paste_table, "Ctrl+V")

    def _view(self, menu: QMenu, present: Callable[[bool], None], set_scheme: Callable[[str], None]) -> None:
        area, editor = self._panel.view_area, self._editor
        overlays = menu.addMenu("Overlays")
        overlays.setToolTipsVisible(True)
        for name, (title, tip) in OVERLAYS.items():
            is_on = partial(lambda name: name in editor.view.overlays, name)
            self._add(overlays, title, partial(self._toggle_overlay, name), tick=is_on).setToolTip(tip)
        overlays.addSeparator()
        for name, title in _SCALING.items():
            is_on = partial(lambda name: getattr(editor.view, name), name)
            self._add(overlays, title, partial(self._toggle, name), tick=is_on)
        area.options.setMenu(overlays)
        area.options.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self._add(menu, "Fit", area.reset_view, "F")
        self._add(menu, "Next view", area.next_view, "V")
        menu.addSeparator()
        for scheme in ("system", "light", "dark"):
            is_on = partial(lambda scheme: self._preferences.scheme == scheme, scheme)
            self._add(menu, f"{scheme.capitalize()} theme", partial(set_scheme, scheme), tick=is_on)
        menu.addSeparator()
        self._add(menu, "Present", lambda: present(not self._panel.presenting), "F5", "F11")
        self.leave = self._add(None, "Stop presenting", lambda: present(False), "Esc")
        self.leave.setEnabled(False)

    def _play(self, menu: QMenu) -> None:
        playback, workspace = self._panel.playback, self._panel.workspace
        self.transport = [
            self._add(menu, "Play or pause", playback.toggle, "Space"),
            self._add(menu, "Step forward", partial(playback.step, 1), "Right"),
            self._add(menu, "Step back", partial(playback.step, -1), "Left"),
            self._add(menu, "Rewind", playback.rewind, "Home"),
            self._add(menu, "Go to the end", lambda: playback.go_to(self._editor.simulation.steps), "End"),
        ]
        self._add(menu, "Walk through the rule", lambda: playback.walk(playback.line is None), "W")
        menu.addSeparator()
        self._add(menu, "Clicker: forward", workspace.click_forward, "PgDown")
        self._add(menu, "Clicker: back", workspace.click_back, "PgUp")

    def _help(self, menu: QMenu) -> None:
        self._add(menu, "Shortcuts", self._show_shortcuts, "F1", "?")
        self._add(menu, "About gdsim", self._about)

    def _about(self) -> None:
        text = f"gdsim {version('gdsim')} shows how gradient-descent optimizers behave.\nMIT licence."
        QMessageBox.about(self._window, "About gdsim", text)

    def _toggle(self, name: str) -> None:
        self._editor.show(**{name: not getattr(self._editor.view, name)})

    def _toggle_overlay(self, name: str) -> None:
        wanted = set(self._editor.view.overlays) ^ {name}
        self._editor.show(overlays=[each for each in OVERLAYS if each in wanted])

    def _filled_when_shown(self, menu: QMenu, fill: Callable[[QMenu], None]) -> None:
        """Listing these means reading files, which can wait."""

        def refill() -> None:
            for submenu in menu.findChildren(QMenu):
                submenu.deleteLater()
            menu.clear()
            fill(menu)
            if menu.isEmpty():
                menu.addAction("Nothing yet").setEnabled(False)

        menu.aboutToShow.connect(refill)
        # macOS leaves out a menu that is empty.
        menu.addAction("…")

    def _offer(self, menu: QMenu, title: str, source: object, tip: str = "") -> None:
        action = menu.addAction(title.replace("&", "&&"), commit_typing)
        action.triggered.connect(lambda: self._commands.open(str(source)))
        action.setToolTip(tooltip(tip or title))
        menu.setToolTipsVisible(bool(tip))

    def _recent(self, menu: QMenu) -> None:
        for path in self._preferences.recent:
            self._offer(menu, path, path)
        menu.addSeparator()
        for count, (kept, title) in enumerate(self._document.shelf.entries().items()):
            menu = menu.addMenu("Older work") if count == MAX_RECENT else menu
            self._offer(menu, title, kept)

    def _examples(self, menu: QMenu) -> None:
        classics = QMenu("Classic experiments", menu)
        found = {name: read_toml(path) for name, path in examples().items()}
        for name in sorted(found, key=lambda name: (name != DEFAULT_EXAMPLE, found[name]["title"].lower())):
            title = found[name]["title"].removeprefix("Classic: ")
            home = classics if name.startswith("classic-") else menu
            self._offer(home, title[0].upper() + title[1:], name, found[name]["description"])
        menu.addSeparator()
        menu.addMenu(classics)

    def _lessons(self, menu: QMenu) -> None:
        for at, (name, title) in enumerate(lesson_titles().items(), 1):
            self._offer(menu, f"{at}. {title}", lessons()[name])

    def _show_shortcuts(self) -> None:
        native = QKeySequence.SequenceFormat.NativeText
        keys = {
            " or ".join(key.toString(native) for key in action.shortcuts()): name
            for name, action in self.actions.items()
            if action.shortcuts()
        }
        rows = "".join(
            f"<tr><td><b>{plain(key)}</b></td><td>{what}</td></tr>" for key, what in (keys | _MOUSE).items()
        )
        sheet = described(QTextBrowser(), "Shortcuts")
        sheet.setHtml(f'<table cellpadding="2" cellspacing="1">{rows}</table>')
        dialog = QDialog(self._window)
        dialog.setWindowTitle("Shortcuts")
        dialog.setLayout(column(sheet, margin=10))
        dialog.finished.connect(dialog.deleteLater)
        dialog.resize(620, 660)
        dialog.open()
