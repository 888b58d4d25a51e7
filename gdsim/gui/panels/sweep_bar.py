"""Choosing what a sweep varies and what it measures."""

from functools import partial

from gdsim.errors import InputError
from gdsim.gui.display import Display, Panel
from gdsim.gui.fields import Entry
from gdsim.gui.widgets import Choice, column, label, row, say
from gdsim.studies import parse_vary
from gdsim.workspace.signals import subscribe
from gdsim.workspace.studies import sweep_axes


class SweepBar(Panel):
    def __init__(self, display: Display) -> None:
        super().__init__(display)
        sides = ("Across", "Up")
        self.names = [
            Choice(side, "The setting to vary.", partial(self._choose, at)) for at, side in enumerate(sides)
        ]
        self.ranges = [Entry(f"{side}: range", "from:to:count", self._type) for side in sides]
        self.measure = Choice(
            "Measure", "What the map shows.", lambda measure: self.editor.show(measure=measure)
        )
        self.mistake = label(role="mistake", wrap=True)
        self.mistake.hide()
        parts = (self.names[0], 5), (self.ranges[0], 5), label("×"), (self.names[1], 5), (self.ranges[1], 5)
        self.setLayout(column(row(*parts, (self.measure, 4)), self.mistake, margin=4))
        subscribe(self._follow, display.changed)
        self._follow()

    def _follow(self) -> None:
        selected = self.frame.selected
        if self.view.name != "sweep" or not selected:
            return
        optimizer, axes = selected.entrant.run.optimizer, sweep_axes(self.frame, self.view)
        offered = [
            (c.title, c.name)
            for c in optimizer.controls()
            if c.type is float and c.span and c.applies_to(optimizer)
        ]
        self.names[0].offer(offered, axes[0].name)
        others = [("nothing", ""), *(entry for entry in offered if entry[1] != axes[0].name)]
        self.names[1].offer(others, axes[1].name if len(axes) > 1 else "")
        self.ranges[1].setEnabled(len(axes) > 1)
        for entry, text in zip(self.ranges, [*map(str, axes), ""], strict=False):
            entry.show_text(text.partition("=")[2])
        self.measure.offer([("final loss", "loss"), ("steps", "steps")], self.view.measure)

    def _choose(self, at: int, name: str) -> None:
        if not (selected := self.frame.selected):
            return
        axes = sweep_axes(self.frame, self.view)
        spans = {each.name: each.span for each in selected.entrant.run.optimizer.controls()}
        texts = [str(axis) for index, axis in enumerate(axes) if index != at and axis.name != name]
        if name:
            texts.insert(at, f"{name}={spans[name][0]:g}:{spans[name][1]:g}:{len(axes[0].values)}")
        self._vary(texts)

    def _type(self, _: str) -> None:
        self._vary(
            [
                f"{axis.name}={entry.text()}"
                for axis, entry in zip(sweep_axes(self.frame, self.view), self.ranges, strict=False)
            ]
        )

    def _vary(self, texts: list[str]) -> None:
        try:
            if selected := self.frame.selected:
                self.editor.show(
                    vary=[str(parse_vary(text, selected.entrant.run.optimizer)) for text in texts]
                )
            say(self.mistake, "")
        except InputError as error:
            say(self.mistake, str(error))
