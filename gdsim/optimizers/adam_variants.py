"""Later rules that each change one thing in Adam."""

from typing import Literal

import numpy as np

from gdsim.optimizers import fields
from gdsim.optimizers.adam import ALONG_MEAN, MOMENTS, RATE, STEP, TwoMoments
from gdsim.optimizers.gradient import Gradient
from gdsim.optimizers.lines import (
    GRADIENT,
    MEAN,
    UNBIASED_MEAN,
    UNBIASED_SQUARE,
    Line,
    Terms,
    decayed_step_lines,
    rate_line,
)
from gdsim.settings import Array, setting


class NAdam(TwoMoments):
    kind = "nadam"
    title = "NAdam"
    idea = "Adam with Nesterov's trick: step with the momentum of the next step."
    paper = "Dozat (2016), Incorporating Nesterov Momentum into Adam"
    memory = {"m": 0.0, "v": 0.0, "product": 1.0}
    scalars = ("product",)

    lr: float = fields.learning_rate(2e-3)
    convention: Literal["pytorch", "keras", "optax"] = fields.convention(
        "Momentum rises from half of beta 1: slowly in PyTorch, quickly in Keras. In optax it is constant."
    )
    momentum_decay: float = setting(
        4e-3, "Momentum ramp", "How quickly momentum rises to beta 1.", span=(1e-4, 1), log=True,
        symbol=r"\psi", advanced=True, when={"convention": ("pytorch",)}, ge=0, le=1e6,
    )  # fmt: skip

    def momentum_at(self, t: int) -> float:
        if self.convention == "optax":
            return self.beta1
        return self.beta1 * (1 - 0.96 ** (t if self.convention == "keras" else t * self.momentum_decay) / 2)

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        m, v = self.moments(g, last)
        mu, mu_next = self.momentum_at(t), self.momentum_at(t + 1)
        product = last["product"] * mu
        m_hat = mu_next / (1 - product * mu_next) * m + (1 - mu) / (1 - product) * g
        v_hat = v / (1 - self.beta2**t)
        rate = self.lr / (np.sqrt(v_hat) + self.eps)
        return {
            "g": g, "m": m, "v": v, "mu": mu, "mu_next": mu_next, "product": product,
            "m_hat": m_hat, "v_hat": v_hat, "rate": rate, "delta": -rate * m_hat,
        }  # fmt: skip

    def lines(self) -> tuple[Line, ...]:
        ramp = {"pytorch": r"(1 - 0.96^{\psi @} / 2)", "keras": "(1 - 0.96^{@} / 2)", "optax": ""}[
            self.convention
        ]
        return (
            *MOMENTS,
            Line("mu", rf"\mu_t = \beta_1 {ramp.replace('@', 't')}", "Set the momentum of this step."),
            Line("mu_next", rf"\mu_{{t+1}} = \beta_1 {ramp.replace('@', '(t+1)')}", "Set that of the next."),
            Line("product", r"p_t = p_{t-1} \mu_t", "Track how much of the start at zero is left."),
            Line(
                "m_hat",
                r"\hat{m}_t = \frac{\mu_{t+1} m_t}{1 - p_t \mu_{t+1}} + \frac{(1-\mu_t) g_t}{1 - p_t}",
                "Blend the next step's momentum with the newest gradient.",
                "gradient",
            ),
            UNBIASED_SQUARE,
            RATE,
            STEP,
        )


class RAdam(TwoMoments):
    kind = "radam"
    title = "RAdam"
    idea = "Adam with its own warm-up: trust the adaptive rate only as far as enough gradients back it."
    paper = "Liu et al. (2020), On the Variance of the Adaptive Learning Rate and Beyond"

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        m, v = self.moments(g, last)
        m_hat = m / (1 - self.beta1**t)
        filled = 1 - self.beta2**t
        limit = 2 / (1 - self.beta2) - 1
        length = limit - 2 * t * self.beta2**t / filled
        # Lengths of 5 or less are not used; raising them keeps the root real.
        n, most = np.maximum(length, 5.0), np.maximum(limit, 5.0)
        trust = (length > 5) * ((n - 4) * (n - 2) * most / ((most - 4) * (most - 2) * n)) ** 0.5
        rate = np.where(length > 5, self.lr * trust * filled**0.5 / (np.sqrt(v) + self.eps), self.lr)
        return {
            "g": g, "m": m, "v": v, "m_hat": m_hat, "limit": limit, "length": length, "trust": trust,
            "rate": rate, "delta": -rate * m_hat,
        }  # fmt: skip

    def lines(self) -> tuple[Line, ...]:
        return (
            *MOMENTS,
            UNBIASED_MEAN,
            Line("limit", r"N = 2 / (1-\beta_2) - 1", "Count the gradients that the average can ever span."),
            Line("length", r"n_t = N - 2 t \beta_2^t / (1-\beta_2^t)", "Count those that it spans so far."),
            Line(
                "trust",
                r"q_t = [n_t > 5] \sqrt{\frac{(n_t-4)(n_t-2) N}{(N-4)(N-2) n_t}}",
                "Trust the adaptive rate more as the count grows, and not at all up to 5.",
            ),
            rate_line(
                r"\frac{\eta q_t \sqrt{1-\beta_2^t}}{\sqrt{v_t} + \epsilon}"
                r"\text{ if } n_t > 5 \text{, else } \eta",
                "Use Adam's rate as far as it is trusted, and the plain one until then.",
            ),
            STEP,
        )


class AdaBelief(TwoMoments):
    kind = "adabelief"
    title = "AdaBelief"
    idea = "Adam that divides by how surprising the gradients are, and so strides out on a steady slope."
    paper = (
        "Zhuang et al. (2020), AdaBelief Optimizer: Adapting Stepsizes by the Belief in Observed Gradients"
    )
    unshown = ("decay",)

    beta2: float = fields.retention(0.999, "Beta 2", "the average squared surprise", r"\beta_2")
    eps: float = fields.epsilon(1e-16)
    weight_decay: float = fields.decoupled_decay()

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        m = self.beta1 * last["m"] + (1 - self.beta1) * g
        surprise = g - m
        v = self.beta2 * last["v"] + (1 - self.beta2) * surprise * surprise + self.eps
        m_hat = m / (1 - self.beta1**t)
        v_hat = v / (1 - self.beta2**t)
        rate = self.lr / (np.sqrt(v_hat) + self.eps)
        decay = -self.lr * self.weight_decay * w
        return {
            "g": g, "m": m, "surprise": surprise, "v": v, "m_hat": m_hat, "v_hat": v_hat, "rate": rate,
            "decay": decay, "delta": decay - rate * m_hat,
        }  # fmt: skip

    def lines(self) -> tuple[Line, ...]:
        return (
            GRADIENT,
            MEAN,
            Line("surprise", "e_t = g_t - m_t", "See how far the gradient is from that average."),
            Line(
                "v", r"v_t = \beta_2 v_{t-1} + (1-\beta_2) e_t^2 + \epsilon", "Average the squared surprises."
            ),
            UNBIASED_MEAN,
            UNBIASED_SQUARE,
            RATE._replace(sentence="Give steady coordinates a large rate and erratic ones a small."),
            *decayed_step_lines(self.weight_decay, *ALONG_MEAN),
        )


class QHAdam(TwoMoments):
    kind = "qhadam"
    title = "QHAdam"
    idea = "Adam with some of the newest gradient blended into each of its averages."
    paper = "Ma and Yarats (2019), Quasi-Hyperbolic Momentum and Adam for Deep Learning"

    beta1: float = fields.first_moment(0.995)
    nu1: float = fields.share(0.7, "Nu 1", "The weight of the average gradient; 1 is Adam's.", r"\nu_1")
    nu2: float = fields.share(1.0, "Nu 2", "The weight of the average square; 1 is Adam's.", r"\nu_2")

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        m, v = self.moments(g, last)
        m_hat = self.nu1 / (1 - self.beta1**t) * m + (1 - self.nu1) * g
        v_hat = self.nu2 / (1 - self.beta2**t) * v + (1 - self.nu2) * g * g
        rate = self.lr / (np.sqrt(v_hat) + self.eps)
        return {"g": g, "m": m, "v": v, "m_hat": m_hat, "v_hat": v_hat, "rate": rate, "delta": -rate * m_hat}

    def lines(self) -> tuple[Line, ...]:
        return (
            *MOMENTS,
            Line(
                "m_hat",
                r"\hat{m}_t = \frac{\nu_1 m_t}{1-\beta_1^t} + (1-\nu_1) g_t",
                "Blend the corrected average with the newest gradient.",
                "gradient",
            ),
            Line(
                "v_hat",
                r"\hat{v}_t = \frac{\nu_2 v_t}{1-\beta_2^t} + (1-\nu_2) g_t^2",
                "Blend the squares likewise.",
            ),
            RATE,
            STEP,
        )
