"""Rules that give each coordinate its own learning rate."""

from typing import Literal

import numpy as np

from gdsim.optimizers import fields
from gdsim.optimizers.base import Optimizer
from gdsim.optimizers.gradient import Gradient
from gdsim.optimizers.lines import GRADIENT, Line, Terms, rate_line, step_line
from gdsim.settings import Array, setting

_MEAN_SQUARE = Line("v", r"v_t = \rho v_{t-1} + (1-\rho) g_t^2", "Average the recent squared gradients.")
_RATE = rate_line(r"\eta / (\sqrt{v_t} + \epsilon)")
_STEP = step_line("-r_t g_t", "Step against the gradient, each coordinate at its own rate.")


class AdaGrad(Optimizer):
    kind = "adagrad"
    title = "AdaGrad"
    family = "Adaptive rates"
    idea = "Slow each coordinate down by all the slope that it has ever seen."
    paper = (
        "Duchi, Hazan and Singer (2011), "
        "Adaptive Subgradient Methods for Online Learning and Stochastic Optimization"
    )
    memory = {"v": 0.0}

    lr: float = fields.learning_rate(0.01)
    eps: float = fields.epsilon(1e-10)

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        v = last["v"] + g * g
        rate = self.lr / (np.sqrt(v) + self.eps)
        return {"g": g, "v": v, "rate": rate, "delta": -rate * g}

    def lines(self) -> tuple[Line, ...]:
        return (
            GRADIENT,
            Line("v", "v_t = v_{t-1} + g_t^2", "Add up every squared gradient so far."),
            _RATE,
            _STEP,
        )


class AdaDelta(Optimizer):
    kind = "adadelta"
    title = "AdaDelta"
    family = AdaGrad.family
    idea = "Set each rate to the size of recent moves over the size of recent gradients, so that units match."
    paper = "Zeiler (2012), ADADELTA: An Adaptive Learning Rate Method"
    memory = {"v": 0.0, "u": 0.0}

    lr: float = fields.learning_rate(1.0, "Scales every step; the paper has 1.")
    rho: float = fields.retention(0.9, "Rho", "both averages", r"\rho")
    eps: float = fields.epsilon(1e-6, "Sets the size of the first steps, and keeps the division from zero.")

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        square = (1 - self.rho) * g * g
        v = self.rho * last["v"] + square
        ratio = (last["u"] + self.eps) / (v + self.eps)
        u = self.rho * last["u"] + ratio * square
        rate = self.lr * np.sqrt(ratio)
        return {"g": g, "v": v, "ratio": ratio, "u": u, "rate": rate, "delta": -rate * g}

    def lines(self) -> tuple[Line, ...]:
        return (
            GRADIENT,
            _MEAN_SQUARE,
            Line(
                "ratio",
                r"q_t = (u_{t-1} + \epsilon) / (v_t + \epsilon)",
                "Compare past moves with gradients.",
            ),
            Line(
                "u",
                r"u_t = \rho u_{t-1} + (1-\rho) q_t g_t^2",
                "Average the squared moves, which RMSprop does not.",
            ),
            rate_line(r"\eta \sqrt{q_t}", "Let coordinates that have been moving move faster."),
            _STEP,
        )


class RMSprop(Optimizer):
    kind = "rmsprop"
    title = "RMSprop"
    family = AdaGrad.family
    idea = "Divide each coordinate by the size of its recent gradients, so that all move at about one speed."
    paper = "Tieleman and Hinton (2012), Neural Networks for Machine Learning, lecture 6.5"
    memory = {"v": 0.0}

    lr: float = fields.learning_rate(0.01)
    rho: float = fields.retention(0.99, "Rho", "the average squared gradient", r"\rho")
    eps: float = fields.epsilon()
    convention: Literal["pytorch", "keras"] = fields.convention(
        "PyTorch adds epsilon outside the square root; Keras and optax add it inside."
    )

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        v = self.rho * last["v"] + (1 - self.rho) * g * g
        rate = self.lr / (np.sqrt(v) + self.eps if self.convention == "pytorch" else np.sqrt(v + self.eps))
        return {"g": g, "v": v, "rate": rate, "delta": -rate * g}

    def lines(self) -> tuple[Line, ...]:
        rate = _RATE if self.convention == "pytorch" else rate_line(r"\eta / \sqrt{v_t + \epsilon}")
        return GRADIENT, _MEAN_SQUARE, rate, _STEP


class Rprop(Optimizer):
    kind = "rprop"
    title = "Rprop"
    family = AdaGrad.family
    idea = "Use only the gradient's sign: lengthen a stride while it holds, and shorten it when it flips."
    paper = (
        "Riedmiller and Braun (1993), "
        "A Direct Adaptive Method for Faster Backpropagation Learning: The RPROP Algorithm"
    )
    memory = {"stride": 0.0, "sign": 0.0}
    uses_lr_once = True

    lr: float = fields.learning_rate(
        0.01, "The first stride. Later ones adapt, so a schedule changes only this one."
    )
    grow: float = setting(
        1.2, "Grow", "Lengthens the stride while the sign holds.", span=(1, 2), symbol="k_+", ge=1, le=100
    )
    shrink: float = fields.share(0.5, "Shrink", "Shortens the stride when the sign flips.", "k_-")
    min_stride: float = fields.positive(
        1e-6, "Least stride", "No stride is shorter.", r"\ell_{min}", (1e-12, 1)
    )
    max_stride: float = fields.positive(
        50.0, "Most stride", "No stride is longer.", r"\ell_{max}", (1e-3, 100)
    )

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        now = np.sign(g)
        agreement = now * last["sign"]
        flipped = agreement < 0
        factor = np.where(flipped, self.shrink, np.where(agreement > 0, self.grow, 1.0))
        wanted = np.where(t == 1, self.lr, factor * last["stride"])
        stride = np.minimum(np.maximum(wanted, self.min_stride), self.max_stride)
        sign = np.where(flipped, 0.0, now)
        return {"g": g, "factor": factor, "stride": stride, "sign": sign, "delta": -stride * sign}

    def lines(self) -> tuple[Line, ...]:
        return (
            GRADIENT,
            Line(
                "factor",
                r"k_t = k_+, 1, k_- \text{ as } g_t s_{t-1} >, =, < 0",
                "Grow where the slope kept its sign, and shrink where it flipped.",
            ),
            Line(
                "stride",
                r"\ell_t = \mathrm{clip}(k_t \ell_{t-1}, \ell_{min}, \ell_{max})",
                "Change each stride, which starts as the learning rate, within its limits.",
                "scale",
            ),
            Line(
                "sign",
                r"s_t = \mathrm{sign}(g_t) \, [g_t s_{t-1} \geq 0]",
                "Keep only the sign, and rest for one step where it flipped.",
                "gradient",
            ),
            step_line(r"-\ell_t s_t", "Move each coordinate by its stride."),
        )
