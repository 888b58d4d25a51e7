"""Telling subscribers that something has changed."""

from collections.abc import Callable


class Signal(list[Callable[..., object]]):
    """Subscribers are called in the order in which they were added. Only the owner of a signal emits it."""

    def emit(self, *arguments: object) -> None:
        for subscriber in self:
            subscriber(*arguments)


def subscribe(subscriber: Callable[..., object], *signals: Signal) -> None:
    for signal in signals:
        signal.append(subscriber)
