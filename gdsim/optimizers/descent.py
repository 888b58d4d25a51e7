"""Plain descent, and the rules that give it momentum."""

from typing import Literal

import numpy as np

from gdsim.optimizers import fields
from gdsim.optimizers.base import Optimizer
from gdsim.optimizers.gradient import Gradient
from gdsim.optimizers.lines import GRADIENT, GRADIENT_AHEAD, Line, Terms, step_line
from gdsim.settings import Array, setting

_CARRY = Line("carry", r"c_t = \mu \Delta w_{t-1}", "Keep part of the last step.", "move")
_SUM = Line("m", r"m_t = \mu m_{t-1} + g_t", "Add the gradient to a fading sum of the old ones.", "gradient")
_PUSHED = step_line(r"c_t - \eta g_t", "Coast on the momentum, with a push downhill.")


class SGD(Optimizer):
    kind = "sgd"
    title = "SGD"
    family = "Descent and momentum"
    idea = "Step straight downhill, by a distance in proportion to the slope."
    paper = "Robbins and Monro (1951), A Stochastic Approximation Method"
    plain_descent = True

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        return {"g": g, "delta": -self.lr * g}

    def lines(self) -> tuple[Line, ...]:
        return GRADIENT, step_line(r"-\eta g_t", "Step against the gradient.")


class _HeavyBall(Optimizer):
    family = SGD.family
    # Every form keeps the sum `m` up to date, so that a branch to another form keeps its momentum.
    unshown = ("m",)

    momentum: float = setting(
        0.9, "Momentum", "The share of the speed that is kept from one step to the next.",
        span=(0, 0.999), symbol=r"\mu", ge=0, le=2,
    )  # fmt: skip


class Momentum(_HeavyBall):
    kind = "momentum"
    title = "Momentum"
    idea = "Roll like a heavy ball: speed builds along a valley and cancels across it."
    paper = "Polyak (1964), Some Methods of Speeding Up the Convergence of Iteration Methods"
    memory = {"m": 0.0, "delta": 0.0}

    convention: Literal["pytorch", "paper"] = fields.convention(
        "PyTorch remembers gradients; the paper and Keras remember steps. They differ once lr changes."
    )

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        kept = self.momentum * last["m"]
        carry = -self.lr * kept if self.convention == "pytorch" else self.momentum * last["delta"]
        return {"g": g, "carry": carry, "delta": carry - self.lr * g, "m": kept + g}

    def lines(self) -> tuple[Line, ...]:
        if self.convention == "paper":
            return GRADIENT, _CARRY, _PUSHED
        carry = Line(
            "carry", r"c_t = -\eta \mu m_{t-1}", "Keep moving the way the old gradients led.", "move"
        )
        return GRADIENT, carry, _SUM, _PUSHED


class Nesterov(_HeavyBall):
    kind = "nesterov"
    title = "Nesterov"
    idea = "Measure the slope where momentum is about to take you, and so brake before overshooting."
    paper = "Nesterov (1983), A Method of Solving a Convex Programming Problem with Convergence Rate O(1/k²)"
    memory = {"m": 0.0, "g": 0.0, "delta": 0.0}

    form: Literal["lookahead", "difference", "shifted"] = setting(
        "lookahead",
        "Form",
        "Measure the gradient ahead, estimate it from the last two, or use PyTorch's shifted variable.",
    )

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        mu = self.momentum
        if self.form == "lookahead":
            carry = mu * last["delta"]
            ahead = w + carry
            g = grad(ahead)
            return {
                "carry": carry,
                "ahead": ahead,
                "g": g,
                "m": mu * last["m"] + g,
                "delta": carry - self.lr * g,
            }
        g = grad(w)
        m = mu * last["m"] + g
        if self.form == "shifted":
            carry = -self.lr * mu * m
            return {"g": g, "m": m, "carry": carry, "delta": carry - self.lr * g}
        guess = np.where(t == 1, g, g + mu * (g - last["g"]))
        carry = mu * last["delta"]
        return {"g": g, "m": m, "guess": guess, "carry": carry, "delta": carry - self.lr * guess}

    def lines(self) -> tuple[Line, ...]:
        if self.form == "lookahead":
            ahead = Line("ahead", r"\tilde{w}_t = w_{t-1} + c_t", "See where that alone would lead.", "point")
            return _CARRY, ahead, GRADIENT_AHEAD, _PUSHED
        if self.form == "shifted":
            carry = Line("carry", r"c_t = -\eta \mu m_t", "Take the next step's momentum now.", "move")
            return GRADIENT, _SUM, carry, _PUSHED
        guess = Line(
            "guess",
            r"\hat{g}_t = g_t + \mu (g_t - g_{t-1})",
            "Estimate the slope ahead from how it last changed; at the first step it has not.",
            "gradient",
        )
        return GRADIENT, guess, _CARRY, step_line(r"c_t - \eta \hat{g}_t", _PUSHED.sentence)


class QHM(Optimizer):
    kind = "qhm"
    title = "QHM"
    family = SGD.family
    idea = "Blend a plain step with a momentum step, so that a long memory need not make you slow to turn."
    paper = "Ma and Yarats (2019), Quasi-Hyperbolic Momentum and Adam for Deep Learning"
    memory = {"m": 0.0}

    lr: float = fields.learning_rate(0.01)
    momentum: float = fields.retention(0.999, "Momentum", "the average gradient", r"\mu")
    nu: float = fields.share(0.7, "Nu", "The weight of momentum in the blend; 0 is plain descent.", r"\nu")

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        m = self.momentum * last["m"] + (1 - self.momentum) * g
        carry = -self.lr * self.nu * m
        return {"g": g, "m": m, "carry": carry, "delta": carry - self.lr * (1 - self.nu) * g}

    def lines(self) -> tuple[Line, ...]:
        return (
            GRADIENT,
            Line("m", r"m_t = \mu m_{t-1} + (1-\mu) g_t", "Average the recent gradients.", "gradient"),
            Line("carry", r"c_t = -\eta \nu m_t", "Take part of the step along that average.", "move"),
            step_line(r"c_t - \eta (1-\nu) g_t", "Take the rest along the newest gradient."),
        )
