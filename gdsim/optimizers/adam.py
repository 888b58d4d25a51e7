"""Adam, AdamW, AMSGrad and Adamax."""

from typing import Literal

import numpy as np

from gdsim.optimizers import fields
from gdsim.optimizers.base import Optimizer
from gdsim.optimizers.gradient import Gradient
from gdsim.optimizers.lines import (
    GRADIENT,
    MEAN,
    MEAN_SQUARE,
    UNBIASED_MEAN,
    UNBIASED_SQUARE,
    Line,
    Terms,
    decayed_step_lines,
    rate_line,
    step_line,
)
from gdsim.settings import Array

MOMENTS = (GRADIENT, MEAN, MEAN_SQUARE)
RATE = rate_line(r"\eta / (\sqrt{\hat{v}_t} + \epsilon)")
ALONG_MEAN = (r"-r_t \hat{m}_t", "Step against the average gradient, each coordinate at its own rate.")
STEP = step_line(*ALONG_MEAN)


class TwoMoments(Optimizer):
    family = "Adam and its kin"
    memory = {"m": 0.0, "v": 0.0}

    beta1: float = fields.first_moment()
    beta2: float = fields.second_moment()
    eps: float = fields.epsilon()

    def moments(self, g: Array, last: Terms) -> tuple[Array, Array]:
        beta1, beta2 = self.beta1, self.beta2
        return beta1 * last["m"] + (1 - beta1) * g, beta2 * last["v"] + (1 - beta2) * g * g


class Adam(TwoMoments):
    kind = "adam"
    title = "Adam"
    idea = "Momentum for the direction and RMSprop for the rate, both corrected for starting at zero."
    paper = "Kingma and Ba (2015), Adam: A Method for Stochastic Optimization"

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        m, v = self.moments(g, last)
        m_hat = m / (1 - self.beta1**t)
        v_hat = v / (1 - self.beta2**t)
        rate = self.lr / (np.sqrt(v_hat) + self.eps)
        return {"g": g, "m": m, "v": v, "m_hat": m_hat, "v_hat": v_hat, "rate": rate, "delta": -rate * m_hat}

    def lines(self) -> tuple[Line, ...]:
        return *MOMENTS, UNBIASED_MEAN, UNBIASED_SQUARE, RATE, STEP


class AdamW(Adam):
    kind = "adamw"
    title = "AdamW"
    idea = "Adam, with weight decay kept out of the averages so that it shrinks every weight alike."
    paper = "Loshchilov and Hutter (2019), Decoupled Weight Decay Regularization"
    unshown = ("decay",)

    weight_decay: float = fields.decoupled_decay(0.01)

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        terms = super().rule(w, grad, last, t)
        decay = -self.lr * self.weight_decay * w
        return terms | {"decay": decay, "delta": terms["delta"] + decay}

    def lines(self) -> tuple[Line, ...]:
        return *super().lines()[:-1], *decayed_step_lines(self.weight_decay, *ALONG_MEAN)


class AMSGrad(TwoMoments):
    kind = "amsgrad"
    title = "AMSGrad"
    idea = "Adam that never forgets its largest average squared gradient, so that rates do not creep back up."
    paper = "Reddi, Kale and Kumar (2018), On the Convergence of Adam and Beyond"
    memory = {"m": 0.0, "v": 0.0, "v_max": 0.0}

    convention: Literal["pytorch", "optax"] = fields.convention(
        "PyTorch corrects for the start at zero after taking the maximum; optax does it before."
    )

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        m, v = self.moments(g, last)
        m_hat = m / (1 - self.beta1**t)
        terms = {"g": g, "m": m, "v": v, "m_hat": m_hat}
        if self.convention == "pytorch":
            terms["v_max"] = np.maximum(last["v_max"], v)
            terms["v_hat"] = square = terms["v_max"] / (1 - self.beta2**t)
        else:
            terms["v_hat"] = v / (1 - self.beta2**t)
            terms["v_max"] = square = np.maximum(last["v_max"], terms["v_hat"])
        rate = self.lr / (np.sqrt(square) + self.eps)
        return terms | {"rate": rate, "delta": -rate * m_hat}

    def lines(self) -> tuple[Line, ...]:
        largest = Line("v_max", r"u_t = \max(u_{t-1}, v_t)", "Keep the largest average square so far.")
        if self.convention == "pytorch":
            middle = largest, UNBIASED_SQUARE._replace(latex=r"\hat{v}_t = u_t / (1-\beta_2^t)"), RATE
        else:
            largest = largest._replace(latex=r"u_t = \max(u_{t-1}, \hat{v}_t)")
            middle = UNBIASED_SQUARE, largest, rate_line(r"\eta / (\sqrt{u_t} + \epsilon)")
        return *MOMENTS, UNBIASED_MEAN, *middle, STEP


class Adamax(TwoMoments):
    kind = "adamax"
    title = "Adamax"
    idea = "Adam that divides by the largest recent gradient in place of their root mean square."
    paper = Adam.paper
    memory = {"m": 0.0, "u": 0.0}

    lr: float = fields.learning_rate(2e-3)
    beta2: float = fields.retention(0.999, "Beta 2", "the largest gradient", r"\beta_2")

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        m = self.beta1 * last["m"] + (1 - self.beta1) * g
        u = np.maximum(self.beta2 * last["u"], np.abs(g) + self.eps)
        m_hat = m / (1 - self.beta1**t)
        rate = self.lr / u
        return {"g": g, "m": m, "u": u, "m_hat": m_hat, "rate": rate, "delta": -rate * m_hat}

    def lines(self) -> tuple[Line, ...]:
        largest = Line(
            "u", r"u_t = \max(\beta_2 u_{t-1}, |g_t| + \epsilon)", "Keep the largest gradient, slowly fading."
        )
        return GRADIENT, MEAN, largest, UNBIASED_MEAN, rate_line(r"\eta / u_t"), STEP
