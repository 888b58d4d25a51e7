"""The lines that explain a rule, and those that many rules share."""

from typing import Any, Literal, NamedTuple

Terms = dict[str, Any]


class Line(NamedTuple):
    """One line of a rule, as the inspector shows it."""

    term: str
    latex: str
    sentence: str
    # How the term is drawn at the current point. gradient: an arrow in the opposite direction;
    # move: a displacement; point: a position; scale: a size for each coordinate.
    drawn: Literal["", "gradient", "move", "point", "scale"] = ""


GRADIENT = Line("g", r"g_t = \nabla f(w_{t-1})", "Measure the slope at the current point.", "gradient")
GRADIENT_AHEAD = Line(
    "g", r"g_t = \nabla f(\tilde{w}_t)", "Measure the slope there, not at the current point.", "gradient"
)
MEAN = Line("m", r"m_t = \beta_1 m_{t-1} + (1-\beta_1) g_t", "Average the recent gradients.", "gradient")
MEAN_SQUARE = Line("v", r"v_t = \beta_2 v_{t-1} + (1-\beta_2) g_t^2", "Average their squares.")
UNBIASED_MEAN = Line(
    "m_hat", r"\hat{m}_t = m_t / (1-\beta_1^t)", "Make up for the average starting at zero.", "gradient"
)
UNBIASED_SQUARE = Line(
    "v_hat", r"\hat{v}_t = v_t / (1-\beta_2^t)", "Make up for the squares starting at zero."
)


def rate_line(
    latex: str, sentence: str = "Give steep coordinates a small rate and flat ones a large."
) -> Line:
    return Line("rate", f"r_t = {latex}", sentence, "scale")


def step_line(latex: str, sentence: str) -> Line:
    return Line("delta", rf"\Delta w_t = {latex}", sentence, "move")


def decayed_step_lines(weight_decay: float, latex: str, sentence: str) -> tuple[Line, ...]:
    """The last lines of a rule with decoupled weight decay, which is shown only while it is on."""
    if not weight_decay:
        return (step_line(latex, sentence),)
    pull = Line("decay", r"d_t = -\eta \lambda w_{t-1}", "Pull every weight towards zero.", "move")
    return pull, step_line(f"{latex} + d_t", sentence)
