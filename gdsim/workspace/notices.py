"""What the user is being told: news, a mistake, offers that wait for an answer, and work in progress."""

from collections.abc import Callable
from typing import NamedTuple

from gdsim.tasks.jobs import Job
from gdsim.tasks.scheduler import Scheduler
from gdsim.workspace.signals import Signal


class Notice(NamedTuple):
    text: str
    # The button beside it.
    button: str = ""
    action: Callable[[], object] = lambda: None


class Notices:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self.changed = scheduler, Signal()
        self.news = self.mistake = ""
        # Offers stay until they are accepted or withdrawn. The action of a task cancels it.
        self.offers: dict[object, Notice] = {}
        self.tasks: dict[object, Notice] = {}
        self.progress = 0.0

    def tell(self, news: str = "", mistake: object = "") -> None:
        self.news, self.mistake = news, str(mistake)
        self.changed.emit()

    def fail(self, mistake: object) -> None:
        self.tell(mistake=mistake)

    def offer(self, key: object, notice: Notice) -> None:
        self.offers[key] = notice
        self.tell()

    @property
    def shown_offer(self) -> Notice | None:
        """The newest, once there is nothing else to say."""
        return None if self.news or self.mistake or self.tasks else next(reversed(self.offers.values()), None)

    def dismiss(self) -> None:
        if self.shown_offer:
            self.offers.popitem()
        self.tell()

    def withdraw(self, *keys: object) -> None:
        """Remove these offers or tasks."""
        if any([self.offers.pop(key, None) or self.tasks.pop(key, None) for key in keys]):  # noqa: C419
            self.changed.emit()

    def show_progress(self, share: float) -> None:
        self.progress = share
        self.changed.emit()

    def start_task(self, title: str, job: Job[object], done: str) -> None:
        def end(news: str = "", mistake: object = "") -> None:
            self._scheduler.cancel(job)
            del self.tasks[job]
            self.tell(news, mistake)

        self.tasks[job], self.progress = Notice(title, "Cancel", end), 0.0
        self._scheduler.start(job, job, lambda _: end(done), lambda error: end(mistake=error))
        self.tell()

    def cancel_tasks(self) -> None:
        for task in list(self.tasks.values()):
            task.action()
