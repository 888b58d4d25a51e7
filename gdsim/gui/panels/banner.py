"""A strip over the plots for news, mistakes, offers, and the progress of loading and exporting."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from gdsim.gui.widgets import button, described, label, row, say, tool
from gdsim.workspace.notices import Notices

NEWS_MS = 8000


class Banner(QWidget):
    def __init__(self, notices: Notices) -> None:
        super().__init__()
        self._notices = notices
        self.setObjectName("banner")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.news, self.mistake = label(wrap=True), label(role="mistake", wrap=True)
        self.mistake.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.progress = described(QProgressBar(maximum=100), "Progress")
        self.progress.setFixedWidth(160)
        self.cancel = button("Cancel", "Stop, leaving everything as it was.", notices.cancel_tasks)
        self.accept = button("", "", lambda: [*notices.offers.values()][-1].action(), "primary")
        self.dismiss = tool("✕", "Dismiss", "Hide this message.", notices.dismiss)
        texts = (self.news, 1), (self.mistake, 1)
        self.setLayout(row(*texts, self.progress, self.cancel, self.accept, self.dismiss, margin=6))
        # It lies over the plots, so news goes by itself. A mistake stays until it has been read.
        self._fade = QTimer(self, singleShot=True, interval=NEWS_MS)
        self._fade.timeout.connect(notices.dismiss)
        notices.changed.append(self._follow)
        self._follow()

    def _follow(self) -> None:
        notices = self._notices
        doing = " and ".join(task.text for task in notices.tasks.values())
        offer = notices.shown_offer
        say(self.news, offer.text if offer else notices.news or (doing and f"{doing}…"))
        say(self.mistake, notices.mistake[:2000])
        self.progress.setValue(int(100 * notices.progress))
        for widget in (self.progress, self.cancel):
            widget.setVisible(bool(doing))
        self.accept.setVisible(bool(offer and offer.button))
        if offer:
            described(self.accept, offer.button.rstrip("…"), offer.text).setText(offer.button)
        self.dismiss.setVisible(not doing)
        self.setVisible(bool(notices.news or notices.mistake or doing or offer))
        self._fade.start() if notices.news else self._fade.stop()
