"""What every optimizer is: its settings, one pure rule, and the lines that explain the rule."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from numpy.typing import ArrayLike

from gdsim.settings import Array, Settings, setting

if TYPE_CHECKING:
    from gdsim.optimizers.stepper import Gradient, Stepper

Terms = dict[str, Any]


class Line(NamedTuple):
    """One line of a rule, as the inspector shows it."""

    term: str
    latex: str
    sentence: str
    # How the term is drawn at the current point: its negative as a direction, a displacement,
    # a position, or a size for each coordinate.
    drawn: Literal["", "gradient", "move", "point", "scale"] = ""


class Optimizer(Settings):
    """Subclass this, name a `kind`, declare the settings and write `rule`.

    Five names of terms have a fixed meaning, which the overlays rely on: `g` is the gradient used,
    `delta` the step, `carry` the part of the step that comes from momentum, `ahead` a look-ahead
    point, and `rate` the effective learning rate of each coordinate.
    """

    kind: ClassVar[str]
    title: ClassVar[str] = ""
    family: ClassVar[str] = "Your own"
    idea: ClassVar[str] = ""
    paper: ClassVar[str] = ""
    # The terms that the next step needs, with their values before the first step.
    memory: ClassVar[Mapping[str, float]] = {}

    label: str = ""
    enabled: bool = True
    # Which colour and marker, from 1; 0 takes the first that is free.
    style: int = 0
    # A branch keeps the settings that it ran with before, each with the step at which they ended.
    earlier: tuple[Self, ...] = ()
    until: int = 0

    lr: float = setting(1e-3, "Learning rate", "Scales every step.", span=(1e-5, 10), log=True, ge=0)

    def rule(self, w: Array, grad: "Gradient", last: Terms, t: int) -> Terms:
        """The named terms of step `t` (from 1) at `w`, given the memory `last`; `delta` is the step.

        `w` has the shape (parameters,) or (parameters, members). Write plain array arithmetic: change
        nothing in place, reduce over axis 0 only, and use `np.where` in place of a branch on a value.
        """
        raise NotImplementedError

    def lines(self) -> tuple[Line, ...]:
        """The rule as it reads with these settings. Terms without a line are shown by name."""
        return ()

    def start(self, w: ArrayLike, steps: int = 100) -> "Stepper":
        """Begin a descent from `w`. Schedules spread over `steps`."""
        raise NotImplementedError
