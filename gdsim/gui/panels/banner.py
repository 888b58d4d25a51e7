"""A strip over the plots for refusals, for news, and for the progress of loading and exporting."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from gdsim.gui.player import Player
from gdsim.gui.widgets import button, described, label, row, say, tool
from gdsim.tasks.jobs import Job

NEWS_MS = 8000


class Banner(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.setObjectName("banner")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.news, self.mistake = label(wrap=True), label(role="mistake", wrap=True)
        self.mistake.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.progress = described(QProgressBar(maximum=100), "Progress")
        self.progress.setFixedWidth(160)
        self.cancel = button("Cancel", "Stop, leaving everything as it was.", self._cancel)
        self.dismiss = tool("✕", "Dismiss", "Hide this message.", self.tell)
        self.setLayout(
            row((self.news, 1), (self.mistake, 1), self.progress, self.cancel, self.dismiss, margin=6)
        )
        # What is under way, by its key among the jobs: what to call it, and how to stop it.
        self._work: dict[object, tuple[str, Callable[[], None]]] = {}
        # It lies over the plots, so news goes by itself. A mistake stays until it has been read.
        self._fade = QTimer(self, singleShot=True, interval=NEWS_MS)
        self._fade.timeout.connect(self.tell)
        player.failed.connect(lambda message: self.tell(mistake=message))
        player.loading.connect(self._loading)
        player.experiment_changed.connect(self.tell)
        self.tell()

    def tell(self, news: str = "", mistake: str = "") -> None:
        doing = [title for title, _ in self._work.values()]
        say(self.news, news or " and ".join(doing) + "…" * bool(doing))
        say(self.mistake, mistake[:2000])
        for widget in (self.progress, self.cancel):
            widget.setVisible(bool(doing))
        self.dismiss.setVisible(not doing)
        self.setVisible(bool(news or mistake or doing))
        self._fade.start() if news and not mistake else self._fade.stop()

    def show_progress(self, share: float) -> None:
        self.progress.setValue(int(100 * share))

    def follow(self, title: str, job: Job[object], done: str) -> None:
        key = object()

        def finish(news: str = "", mistake: str = "") -> None:
            del self._work[key]
            self.tell(news, mistake)

        self._work[key] = title, lambda: self._player.scheduler.cancel(key)
        self._player.scheduler.start(
            key, job, lambda _: finish(done), lambda error: finish(mistake=str(error))
        )
        self.show_progress(0)
        self.tell()

    def _loading(self, share: float) -> None:
        if share < 1:
            self.show_progress(share)
            if "build" not in self._work:
                self._work["build"] = "Loading", self._player.cancel_loading
                self.tell()
        elif self._work.pop("build", None):
            self.tell()

    def _cancel(self) -> None:
        stops = [stop for _, stop in self._work.values()]
        self._work.clear()
        for stop in stops:
            stop()
        self.tell()
