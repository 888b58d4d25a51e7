"""The views by name. Each file in `views` registers one."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from PySide6.QtWidgets import QWidget

from gdsim.gui.display import Display
from gdsim.problems.base import Offer, Problem
from gdsim.view import VIEW_NAMES

Needs = Callable[[Problem], object]
Make = TypeVar("Make", bound=Callable[[Display], QWidget])


class ViewType(NamedTuple):
    """Use one as the decorator of a widget's class, or of a function from a `Display` to a widget."""

    name: str
    title: str | Callable[[Problem], str]
    # Tabs are in this order, and the first that suits a problem is its default.
    order: int = 1000
    needs: Needs = lambda problem: True
    # Views of one plane share their zoom. Those of "positions" show the paths, with their overlays.
    plane: str = ""
    has_legend: bool = False
    has_curves: bool = True

    def __call__(self, make: Make) -> Make:
        VIEWS[self.name] = self, make
        if self.name not in VIEW_NAMES:
            VIEW_NAMES.append(self.name)
        return make


VIEWS: dict[str, tuple[ViewType, Callable[[Display], QWidget]]] = {}


def offers(offer: Offer) -> Needs:
    return lambda problem: offer in problem.offers


def views_of(problem: Problem) -> dict[str, str]:
    """The names and titles of the views that suit a problem, the default first."""
    suited = sorted((view for view, _ in VIEWS.values() if view.needs(problem)), key=lambda view: view.order)
    return {view.name: view.title(problem) if callable(view.title) else view.title for view in suited}
