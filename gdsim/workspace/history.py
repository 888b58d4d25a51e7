"""Undo and redo: two stacks of experiments."""

from collections import deque
from collections.abc import Hashable

from gdsim.experiment import Experiment

MAX_UNDO = 500


class History:
    def __init__(self) -> None:
        self.past: deque[Experiment] = deque(maxlen=MAX_UNDO)
        self.future: list[Experiment] = []
        self._gesture: Hashable = None

    def record(self, before: Experiment, gesture: Hashable = None) -> None:
        """Note an edit. Successive edits of one gesture, such as a drag, are undone together."""
        if gesture is None or gesture != self._gesture:
            self.past.append(before)
        self._gesture = gesture
        self.future.clear()

    def end_gesture(self) -> None:
        self._gesture = None

    def undone(self, left: Experiment) -> None:
        self.past.pop()
        self.future.append(left)
        self.end_gesture()

    def redone(self, left: Experiment) -> None:
        self.future.pop()
        self.past.append(left)
        self.end_gesture()
