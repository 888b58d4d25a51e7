"""Rules that need no schedule, or no tuned learning rate."""

import numpy as np

from gdsim.optimizers import fields
from gdsim.optimizers.base import Optimizer
from gdsim.optimizers.gradient import Gradient, dot
from gdsim.optimizers.lines import (
    GRADIENT,
    GRADIENT_AHEAD,
    MEAN_SQUARE,
    Line,
    Terms,
    rate_line,
    step_line,
)
from gdsim.settings import Array

# Turns 0 / 0 into 0 and leaves every other quotient as it is.
_TINY = 1e-300


class ScheduleFree(Optimizer):
    kind = "schedule-free"
    title = "Schedule-Free"
    family = "Self-tuning"
    idea = (
        "Let a scout run at full rate and stand at the average of its path, which settles with no schedule."
    )
    paper = "Defazio et al. (2024), The Road Less Scheduled"
    memory = {"z": 0.0, "v": 0.0, "top_lr": 0.0, "total": 0.0}
    scalars = ("top_lr", "total")

    lr: float = fields.learning_rate(0.0025)
    beta1: float = fields.share(
        0.9, "Beta 1", "Where the gradient is measured: 0 at the scout, 1 at the average.", r"\beta_1"
    )
    beta2: float = fields.second_moment()
    eps: float = fields.epsilon()
    weight_decay: float = fields.decoupled_decay()

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        last_z = np.where(t == 1, w, last["z"])
        ahead = self.beta1 * w + (1 - self.beta1) * last_z
        g = grad(ahead)
        v = self.beta2 * last["v"] + (1 - self.beta2) * g * g
        rate = self.lr / (np.sqrt(v / (1 - self.beta2**t)) + self.eps)
        z = last_z - rate * g - self.lr * self.weight_decay * ahead
        top_lr = np.maximum(last["top_lr"], self.lr)
        total = last["total"] + top_lr * top_lr
        delta = top_lr * top_lr / (total + _TINY) * (z - w)
        return {
            "ahead": ahead,
            "g": g,
            "v": v,
            "rate": rate,
            "z": z,
            "top_lr": top_lr,
            "total": total,
            "delta": delta,
        }

    def lines(self) -> tuple[Line, ...]:
        decay = r" - \eta \lambda \tilde{w}_t" if self.weight_decay else ""
        return (
            Line(
                "ahead",
                r"\tilde{w}_t = \beta_1 w_{t-1} + (1-\beta_1) z_{t-1}",
                "Look a little way towards the scout z, which sets out from the start.",
                "point",
            ),
            GRADIENT_AHEAD,
            MEAN_SQUARE._replace(sentence="Average the squared gradients."),
            rate_line(r"\eta / (\sqrt{v_t / (1-\beta_2^t)} + \epsilon)"),
            Line("z", f"z_t = z_{{t-1}} - r_t g_t{decay}", "Move the scout against the gradient.", "point"),
            Line("top_lr", r"p_t = \max(p_{t-1}, \eta)", "Note the highest learning rate so far."),
            Line("total", "S_t = S_{t-1} + p_t^2", "Add its square to the total weight of the average."),
            step_line(r"\frac{p_t^2}{S_t} (z_t - w_{t-1})", "Move to the new average of the scout's path."),
        )


class Prodigy(Optimizer):
    kind = "prodigy"
    title = "Prodigy"
    family = ScheduleFree.family
    idea = "Adam that finds its own learning rate, from a growing estimate of the distance to the minimum."
    paper = "Mishchenko and Defazio (2024), Prodigy: An Expeditiously Adaptive Parameter-Free Learner"
    memory = {"origin": 0.0, "m": 0.0, "v": 0.0, "s": 0.0, "progress": 0.0, "distance": 0.0}
    scalars = ("progress", "distance")
    unshown = ("origin",)

    lr: float = fields.learning_rate(1.0, "Scales the rate that the rule finds; 1 is meant to do.")
    beta1: float = fields.first_moment()
    beta2: float = fields.second_moment()
    d0: float = fields.positive(
        1e-6, "First distance", "The first, low guess at the distance.", "D_0", (1e-9, 1)
    )
    eps: float = fields.epsilon()
    weight_decay: float = fields.decoupled_decay()

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        origin = np.where(t == 1, w, last["origin"])
        d = np.maximum(last["distance"], self.d0)
        g = grad(w)
        m = self.beta1 * last["m"] + (1 - self.beta1) * d * g
        v = self.beta2 * last["v"] + (1 - self.beta2) * d * d * g * g
        fade, weight = self.beta2**0.5, self.lr * d * d
        progress = fade * last["progress"] + weight * dot(g, origin - w)
        s = fade * last["s"] + weight * g
        distance = np.maximum(d, progress / (np.abs(s).sum(axis=0) + _TINY))
        rate = self.lr * d / (np.sqrt(v) + distance * self.eps)
        return {
            "origin": origin, "g": g, "m": m, "v": v, "progress": progress, "s": s, "distance": distance,
            "rate": rate, "delta": -self.lr * d * self.weight_decay * w - rate * m,
        }  # fmt: skip

    def lines(self) -> tuple[Line, ...]:
        decay = r" - \eta D_{t-1} \lambda w_{t-1}" if self.weight_decay else ""
        return (
            GRADIENT,
            Line(
                "m",
                r"m_t = \beta_1 m_{t-1} + (1-\beta_1) D_{t-1} g_t",
                "Average the gradients, weighted by the estimated distance D.",
                "gradient",
            ),
            Line(
                "v", r"v_t = \beta_2 v_{t-1} + (1-\beta_2) D_{t-1}^2 g_t^2", "Average their squares likewise."
            ),
            Line(
                "progress",
                r"p_t = \sqrt{\beta_2} p_{t-1} + \eta D_{t-1}^2 g_t \cdot (w_0 - w_{t-1})",
                "Add up how much the slope still leads away from the start.",
            ),
            Line(
                "s",
                r"s_t = \sqrt{\beta_2} s_{t-1} + \eta D_{t-1}^2 g_t",
                "Add up the gradients, weighted alike.",
            ),
            Line(
                "distance",
                r"D_t = \max(D_{t-1}, p_t / \|s_t\|_1)",
                "Raise the estimate if their ratio is larger.",
            ),
            rate_line(
                r"\eta D_{t-1} / (\sqrt{v_t} + D_t \epsilon)", "Scale Adam's rate by the estimated distance."
            ),
            step_line(f"-r_t m_t{decay}", "Step against the average gradient."),
        )
