"""Play, pause, step, the timeline and the speed."""

import math

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gdsim.errors import InputError
from gdsim.gui.fields import Entry, Slider, read_number
from gdsim.gui.player import Player
from gdsim.gui.plotting.drawing import glyph_icon
from gdsim.gui.widgets import button, label, row, tool

SPEEDS = (1, 2, 3, 5, 10, 20, 30, 60, 100, 200, 500, 1000, 3000, 10_000, math.inf)


class Transport(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.setObjectName("transport")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.rewind = tool("", "Rewind", "Back to the start (Home)", player.rewind)
        self.back = tool("", "Step back", "One step back (Left)", lambda: player.step(-1))
        self.play = button("Play", "Play or pause (Space)", player.toggle, "primary")
        self.play.setMinimumWidth(88)
        self.forward = tool("", "Step forward", "One step forward (Right)", lambda: player.step(1))
        self.timeline = Slider("Timeline", "Drag to any step.")
        self.timeline.setSingleStep(1)
        self.timeline.sliderPressed.connect(player.pause)
        self.timeline.valueChanged.connect(player.seek)
        self.step = Entry("Step", "Type a step to go there.", self._type_step, 76)
        self.step.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.total = label()
        self.pace = Slider("Speed slider", "From 1 step a second to as fast as possible.", len(SPEEDS) - 1)
        self.pace.setFixedWidth(110)
        self.pace.setSingleStep(1)
        self.pace.valueChanged.connect(lambda notch: self._set_speed(SPEEDS[notch]))
        self.speed = Entry("Speed", "Steps a second, or 'max'.", self._type_speed, 56)
        self.speed.setAlignment(Qt.AlignmentFlag.AlignRight)
        buttons = row(self.rewind, self.back, self.play, self.forward, spacing=2)
        place, pace = row(label("step"), self.step, self.total), row(self.pace, self.speed, label("steps/s"))
        self.setLayout(row(buttons, (self.timeline, 1), place, pace, margin=7, spacing=18))
        self._look: object = None
        for signal in (player.readout_changed, player.playing_changed, player.experiment_changed):
            signal.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        player, theme = self._player, self._player.theme
        if self._look != (look := (theme, player.playing, player.speed)):
            self._look = look
            self.play.setText("Pause" if player.playing else "Play")
            self.play.setIcon(glyph_icon("pause" if player.playing else "play", theme.paper))
            for name in ("rewind", "back", "forward"):
                getattr(self, name).setIcon(glyph_icon(name, theme.ink))
            self.speed.show_text("max" if player.speed == math.inf else f"{player.speed:g}")
            self.pace.show_value(sum(speed < player.speed for speed in SPEEDS))
        self.timeline.blockSignals(True)
        self.timeline.setMaximum(player.simulation.steps)
        self.timeline.show_value(player.cursor)
        self.timeline.blockSignals(False)
        self.step.show_text(str(player.frame.step))
        self.total.setText(f"/ {player.simulation.steps:,}")

    def _set_speed(self, speed: float) -> None:
        self._player.speed = speed
        self._look = None
        self._follow()

    def _type_speed(self, text: str) -> None:
        speed = math.inf if text.strip().lower() == "max" else self._number(text, "speed", 0.01)
        self._set_speed(speed or self._player.speed)

    def _type_step(self, text: str) -> None:
        self._player.pause()
        step = self._number(text.replace(",", ""), "step", 0)
        self._player.seek(self._player.cursor if step is None else int(min(step, 1e12)))

    def _number(self, text: str, name: str, least: float) -> float | None:
        try:
            if not (value := read_number(text)) >= least:
                raise InputError(f"should be at least {least:g}")
        except InputError as error:
            self._player.failed.emit(f"{name}: {error}")
            return None
        return value
