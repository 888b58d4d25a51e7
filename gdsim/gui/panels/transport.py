"""Play, pause, step, the timeline and the speed."""

import math

from PySide6.QtCore import QSignalBlocker, Qt

from gdsim.errors import InputError
from gdsim.gui.display import Display, Panel
from gdsim.gui.fields import Entry, Slider, read_number
from gdsim.gui.plotting.drawing import glyph_icon
from gdsim.gui.widgets import button, label, row, tool
from gdsim.workspace.signals import subscribe

SPEEDS = (1, 2, 3, 5, 10, 20, 30, 60, 100, 200, 500, 1000, 3000, 10_000, math.inf)


class Transport(Panel):
    def __init__(self, display: Display) -> None:
        super().__init__(display)
        self.setObjectName("transport")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.rewind = tool("", "Rewind", "Back to the start (Home)", self.playback.rewind)
        self.back = tool("", "Step back", "One step back (Left)", lambda: self.playback.step(-1))
        self.play = button("Play", "Play or pause (Space)", self.playback.toggle, "primary")
        self.play.setMinimumWidth(88)
        self.forward = tool("", "Step forward", "One step forward (Right)", lambda: self.playback.step(1))
        self.timeline = Slider("Timeline", "Drag to any step.")
        self.timeline.setSingleStep(1)
        self.timeline.sliderPressed.connect(self.playback.pause)
        self.timeline.valueChanged.connect(self.playback.seek)
        self.step = Entry("Step", "Type a step to go there.", self._type_step, 76)
        self.step.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.total = label()
        self.speed_slider = Slider(
            "Speed slider", "From 1 step a second to as fast as possible.", len(SPEEDS) - 1
        )
        self.speed_slider.setFixedWidth(110)
        self.speed_slider.setSingleStep(1)
        self.speed_slider.valueChanged.connect(lambda notch: self._set_speed(SPEEDS[notch]))
        self.speed = Entry("Speed", "Steps a second, or 'max'.", self._type_speed, 56)
        self.speed.setAlignment(Qt.AlignmentFlag.AlignRight)
        buttons = row(self.rewind, self.back, self.play, self.forward, spacing=2)
        place = row(label("step"), self.step, self.total)
        speed = row(self.speed_slider, self.speed, label("steps/s"))
        self.setLayout(row(buttons, (self.timeline, 1), place, speed, margin=7, spacing=18))
        self._look: object = None
        subscribe(self._follow, display.changed, self.playback.playing_changed)
        self._follow()

    def _follow(self) -> None:
        theme = self.theme
        if self._look != (look := (theme, self.playback.playing, self.playback.speed)):
            self._look = look
            self.play.setText("Pause" if self.playback.playing else "Play")
            self.play.setIcon(glyph_icon("pause" if self.playback.playing else "play", theme.paper))
            for name in ("rewind", "back", "forward"):
                getattr(self, name).setIcon(glyph_icon(name, theme.ink))
            self.speed.show_text("max" if self.playback.speed == math.inf else f"{self.playback.speed:g}")
            self.speed_slider.show_value(sum(speed < self.playback.speed for speed in SPEEDS))
        with QSignalBlocker(self.timeline):
            self.timeline.setMaximum(self.editor.simulation.steps)
        self.timeline.show_value(self.playback.cursor)
        self.step.show_text(str(self.frame.step))
        self.total.setText(f"/ {self.editor.simulation.steps:,}")

    def _set_speed(self, speed: float) -> None:
        # Replace the typed text with the speed, even if the speed has not changed.
        self._look = None
        self.playback.set_speed(speed)

    def _type_speed(self, text: str) -> None:
        speed = math.inf if text.strip().lower() == "max" else self._number(text, "speed", 0.01)
        self._set_speed(speed or self.playback.speed)

    def _type_step(self, text: str) -> None:
        self.playback.pause()
        step = self._number(text.replace(",", ""), "step", 0)
        self.playback.seek(self.playback.cursor if step is None else int(min(step, 1e12)))

    def _number(self, text: str, name: str, least: float) -> float | None:
        try:
            if not (value := read_number(text)) >= least:
                raise InputError(f"should be at least {least:g}")
        except InputError as error:
            self.workspace.notices.fail(f"{name}: {error}")
            return None
        return value
