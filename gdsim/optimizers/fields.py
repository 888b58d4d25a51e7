"""Settings that many rules share, so that each has one set of bounds and one kind of slider."""

from typing import Any, get_args

from pydantic.fields import FieldInfo

from gdsim.settings import Control, setting

MAX_SETTING = 1e12


def learning_rate(default: float, help: str = "Scales every step.") -> Any:
    return setting(
        default, "Learning rate", help, span=(1e-5, 10), log=True, symbol=r"\eta", ge=0, le=MAX_SETTING
    )


def retention(default: float, title: str, of: str, symbol: str) -> Any:
    """The decay rate of a running average."""
    text = f"The share of {of} that is kept from one step to the next."
    return setting(default, title, text, span=(0, max(default, 0.999)), symbol=symbol, ge=0, lt=1)


def first_moment(default: float = 0.9) -> Any:
    return retention(default, "Beta 1", "the average gradient", r"\beta_1")


def second_moment(default: float = 0.999) -> Any:
    return retention(default, "Beta 2", "the average squared gradient", r"\beta_2")


def share(default: float, title: str, help: str, symbol: str) -> Any:
    return setting(default, title, help, span=(0, 1), symbol=symbol, ge=0, le=1)


def positive(default: float, title: str, help: str, symbol: str, span: tuple[float, float]) -> Any:
    """An advanced setting that is above zero and has a logarithmic slider."""
    return setting(
        default, title, help, span=span, log=True, symbol=symbol, advanced=True, gt=0, le=MAX_SETTING
    )


def epsilon(default: float = 1e-8, help: str = "Keeps the division away from zero.") -> Any:
    return positive(default, "Epsilon", help, r"\epsilon", (1e-16, 1))


def decay(default: float, help: str) -> Any:
    # A decay that is on by default moves the minimum, so it is not an advanced setting.
    return setting(
        default, "Weight decay", help, span=(0, 1), symbol=r"\lambda", advanced=not default, ge=0, le=1e6
    )


def decoupled_decay(default: float = 0.0) -> Any:
    return decay(default, "Shrinks the weights directly, apart from the gradient; 0 is off.")


def convention(help: str) -> Any:
    return setting("pytorch", "Convention", help, advanced=True)


def guessed_control(name: str, field: FieldInfo) -> Control:
    """A control for a plain field such as `beta: float = 0.9`, with a slider around its default."""
    default, kind = field.default, field.annotation
    span: tuple[float, ...] = ()
    log = kind is float and default > 0 and not 0.1 <= default < 1
    if log:
        span = (default / 1000, default * 1000)
    elif kind in (int, float):
        span = (min(0, 2 * default), 10 * abs(default) or 10) if kind is int or default < 0 else (0, 1)
    choices = get_args(kind) if isinstance(default, str) else ()
    title = field.title or name.replace("_", " ").capitalize()
    return Control(
        name, title, field.description or f"self.{name} in the rule.", kind, default, choices, span, log
    )
