"""Numbers and phrases that the sentences of a diagnosis share."""

import math

from gdsim.formatting import counted, number
from gdsim.studies.diagnosis.evidence import Evidence


def short(value: float) -> str:
    return number(value, 4 if 999 < abs(value) < 9999 else 3)


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with enough digits to tell them apart."""
    digits = next((count for count in range(3, 13) if number(first, count) != number(second, count)), 3)
    return (short(first), short(second)) if digits == 3 else (number(first, digits), number(second, digits))


def reachable(seen: Evidence) -> str:
    """A clause that says how much lower the loss can go."""
    if seen.decay or not -math.inf < seen.lowest < seen.last:
        return ""
    if not (seen.has_bottom or seen.training):
        return ", though a search from there keeps going down"
    is_tiny = abs(seen.lowest) < 1e-4 * min(abs(seen.last), 1)
    lowest = "about 0" if is_tiny else apart(seen.lowest, seen.last)[0]
    return f", though {lowest} can be reached"


def progress(seen: Evidence) -> str:
    first, last = apart(seen.first_loss, seen.end.loss)
    if first != last == short(seen.lowest):
        last = apart(seen.end.loss, seen.lowest)[0]
    went = f"stayed at {first}" if first == last else f"went from {first} to {last}"
    return f"In {counted(seen.step, 'step')} the {seen.problem.loss_name} {went}{reachable(seen)}."


def band(seen: Evidence) -> str:
    """A clause that gives the range of the loss in the second half of the run."""
    low, high = apart(float(seen.late_losses.min()), float(seen.late_losses.max()))
    moves = f"{'goes up and down' if seen.rises else 'moves'} between {low} and {high}"
    moves = f"stays at {low}" if low == high else moves
    return f"after step {seen.step // 2:,} the {seen.problem.loss_name} {moves}{reachable(seen)}"
