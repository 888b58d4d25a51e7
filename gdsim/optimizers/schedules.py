"""Learning-rate schedules. Steps and settings may be arrays, so masks take the place of `if`."""

from typing import Any

import numpy as np

from gdsim.optimizers.lines import Line, Terms
from gdsim.optimizers.rule import Rule

# The one-cycle schedule's first and last rates, as fractions of its peak. The values are PyTorch's.
CYCLE_START = 1 / 25
CYCLE_END = CYCLE_START / 1e4


def scheduled(settings: Rule, t: Any, steps: int) -> Terms:
    """The term `lr` of step `t` out of `steps`, after `phase` for schedules that rise and then fall."""
    lr = settings.lr
    match settings.schedule:
        case "constant":
            return {"lr": lr}
        case "step":
            return {"lr": lr * settings.lr_factor ** ((t - 1) // settings.lr_every)}
        case "exponential":
            return {"lr": lr * settings.lr_factor ** ((t - 1) / settings.lr_every)}
    t = np.minimum(t, steps)
    if settings.schedule == "cosine":
        return {"lr": lr * _half_wave((t - 1) / steps)}
    if settings.schedule == "warmup-cosine":
        top = settings.warmup * steps
        rising, falling = t < top, t >= top
        phase = (t - top) / (rising * top + falling * (steps + 1 - top))
        return {"phase": phase, "lr": lr * (rising * (1 + phase) + falling * _half_wave(phase))}
    top = settings.peak * steps
    rising, falling = t < top, t >= top
    phase = (t - top) / (rising * (top - 1) + falling * (steps - top))
    low = rising * CYCLE_START + falling * CYCLE_END
    return {"phase": phase, "lr": lr * (low + (1 - low) * _half_wave(phase))}


def _half_wave(phase: Any) -> Any:
    return (1 + np.cos(np.pi * phase)) / 2


def schedule_lines(schedule: str, terms: Terms) -> tuple[Line, ...]:
    """The lines for the part of the schedule that `terms` came from."""
    match schedule:
        case "constant":
            return ()
        case "step":
            return (_lr(r"\gamma^{\lfloor (t-1)/K \rfloor}", "Cut the learning rate every K steps."),)
        case "exponential":
            return (_lr(r"\gamma^{(t-1)/K}", "Cut the learning rate a little at every step."),)
        case "cosine":
            return (
                _lr(r"(1 + \cos \frac{\pi (t-1)}{T}) / 2", "Ease the rate to zero over the run's T steps."),
            )
    rising = terms.get("phase", -1) < 0
    if schedule == "warmup-cosine":
        top, length = "a T", "a T" if rising else "T + 1 - a T"
        shape = r"(1 + \phi_t)" if rising else r"(1 + \cos \pi \phi_t) / 2"
    else:
        top, length = "b T", "b T - 1" if rising else "T - b T"
        low = "0.04" if rising else "0.000004"
        shape = rf"(1 - (1 - {low}) \sin^2 \frac{{\pi \phi_t}}{{2}})"
    return (
        Line(
            "phase",
            rf"\phi_t = (t - {top}) / ({length})",
            "Place this step among the run's T: -1 at the start, 0 at the peak, 1 at the end.",
        ),
        _lr(shape, "Raise the learning rate towards its peak." if rising else "Ease the learning rate down."),
    )


def _lr(factor: str, sentence: str) -> Line:
    return Line("lr", rf"\eta_t = \eta \, {factor}", sentence)
