"""Every start, coloured by the minimum that the selected optimizer reaches from it."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter

from gdsim.formatting import coordinates
from gdsim.gui.display import Display
from gdsim.gui.plotting.captions import Caption, draw_colour_bar
from gdsim.gui.plotting.drawing import draw_dots, draw_pixels
from gdsim.gui.plotting.height_field import HeightField
from gdsim.gui.plotting.mapping import Mapping
from gdsim.gui.theme import Theme, mixed, ramp, rgb
from gdsim.gui.view_registry import ViewType, offers
from gdsim.gui.views.contour import ContourPlot
from gdsim.settings import Array
from gdsim.simulation import Standing
from gdsim.studies import DIVERGED, UNSETTLED, BasinMap

LISTED = 6
_PALEST = 0.78


def stripes(shape: Sequence[int], theme: Theme) -> Array:
    """Marks divergence on a map. A pattern cannot be confused with a colour of the scale."""
    diagonal = np.add.outer(np.arange(shape[0]), np.arange(shape[1])) // max(1, shape[1] // 100) % 3 == 0
    return np.where(
        diagonal[..., None], rgb(mixed(theme.muted, theme.paper, 0.2)), rgb(diverged_colour(theme))
    )


def diverged_colour(theme: Theme) -> str:
    return mixed(theme.muted, theme.paper, 0.45).name()


def _place(minimum: Array) -> str:
    return coordinates(minimum.round(6))


@ViewType("basins", "Basins", 60, offers("formula"), "positions")
class BasinPlot(ContourPlot):
    def __init__(self, display: Display) -> None:
        super().__init__(
            display, "Basin map", "Click a start to play its run. Scroll to zoom; right-drag to pan."
        )

    @property
    def shown_runs(self) -> Sequence[Standing]:
        """The selected run, and the others if there are at most two. More would hide the map."""
        selected, standings = self.frame.selected, self.frame.standings
        others = [each for each in standings if each is not selected]
        return [selected, *(others if len(others) <= 2 else ())] if selected else []

    @property
    def basins(self) -> BasinMap | None:
        found, field = self.studies.results.get("basins"), self.field
        return found if found and field and self.shown_runs and len(found.box) == len(field.home) else None

    def prepare(self) -> None:
        super().prepare()
        self.studies.set_area(self.axes().box)

    def background_key(self, key: object) -> object:
        return self.is_changing(key), self.basins

    def _step_range(self, basins: BasinMap) -> tuple[float, float]:
        settled = basins.steps[basins.labels >= 0]
        low, high = (
            np.quantile(settled[:: 1 + len(settled) // 5000], (0.02, 0.98)) if settled.size else (0, 1)
        )
        return float(low), float(max(high, low + 1))

    def draw_background(self, painter: QPainter, field: HeightField, mapping: Mapping) -> None:
        theme, basins = self.theme, self.basins
        if basins:
            low, high = self._step_range(basins)
            palette = np.vstack([theme.class_colours(max(1, len(basins.minima))), [rgb(theme.panel)] * 2])
            hues = palette[basins.labels]
            paleness = _PALEST * np.nan_to_num((basins.steps - low) / (high - low)).clip(0, 1)[..., None]
            colours = hues + paleness * (rgb(theme.paper) - hues)
            colours = np.where(
                (basins.labels == DIVERGED)[..., None], stripes(basins.labels.shape, theme), colours
            )
            draw_pixels(
                painter, colours, mapping.rectangle((*basins.box, *mapping.box[2:])[:4]), smooth=False
            )
        if len(field.labels) == 1:
            super().draw_background(painter, field, mapping)
            return
        self.grid_of(field, mapping).draw_lines(painter, mapping, theme)
        if basins:
            for colour, size in ((theme.paper, 8), (theme.ink, 5)):
                draw_dots(painter, mapping.pixels(basins.minima), colour, size * theme.scale, mapping.area)

    def margin_key(self) -> object:
        return self.basins if super().margin_key() else None

    def draw_margin(self, painter: QPainter, margin: QRect) -> None:
        if self.basins:
            theme = self.theme
            shades = ramp((theme.muted, theme.paper), np.linspace(0, _PALEST, 12))
            draw_colour_bar(
                painter, margin, theme, shades, np.rint(np.linspace(*self._step_range(self.basins), 13))
            )

    def captions(self) -> list[Caption]:
        basins, theme, captions = self.basins, self.theme, super().captions()
        if not basins:
            return [*captions, Caption(self.studies.status("Mapping…"))] if self.shown_runs else captions
        swatches = theme.class_swatches(len(basins.minima))
        for index in np.argsort(-basins.shares, kind="stable")[:LISTED]:
            place = _place(basins.minima[index])
            captions.append(Caption(f"{basins.shares[index]:.0%} {place}", "key", swatch=swatches[index]))
        if len(basins.minima) > LISTED:
            captions.append(Caption(f"{len(basins.minima) - LISTED:,} more minima", "key"))
        for share, name, swatch in (
            (basins.diverged, "diverge", diverged_colour(theme)),
            (basins.unsettled, "not yet", theme.rule),
        ):
            if share > 0:
                captions.append(Caption(f"{share:.0%} {name}", "key", swatch=swatch))
        entrant = self.shown_runs[0].entrant
        note = "updating…" if self.studies.is_outdated("basins") else "the fainter, the more steps it takes."
        return [*captions, Caption(f"Basins of {entrant.label}; {note}", style=entrant.style)]

    def hover_text(self, pixel: Array) -> str:
        basins, at = self.basins, self.point_at(pixel)
        if not basins or at is None or self.studies.is_outdated("basins"):
            return ""
        shares = (at - basins.box[::2]) / np.diff(basins.box)[::2]
        if not ((shares >= 0) & (shares < 1)).all():
            return ""
        cell = tuple((np.append(shares, 0)[1::-1] * basins.labels.shape).astype(int))
        if (found := basins.labels[cell]) < 0:
            return "not settled yet" if found == UNSETTLED else "diverges"
        return f"reaches {_place(basins.minima[found])} in about {basins.steps[cell]:,.0f} steps"

    def released(self, pixel: Array, was_dragged: bool) -> None:
        self.set_start(pixel)
        self.playback.seek(0)
        self.playback.play()
