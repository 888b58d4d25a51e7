"""Rules from the training of large models."""

import math
from typing import Any

import numpy as np

from gdsim.optimizers import fields
from gdsim.optimizers.base import Optimizer
from gdsim.optimizers.gradient import Gradient, for_members
from gdsim.optimizers.lines import GRADIENT, MEAN, Line, Terms, decayed_step_lines, rate_line
from gdsim.settings import Array, setting


class _Decoupled(Optimizer):
    family = "Large-model methods"
    unshown = ("decay",)

    weight_decay: float = fields.decoupled_decay()


class Lion(_Decoupled):
    kind = "lion"
    title = "Lion"
    idea = "Move every coordinate the same distance, the way that a blend of momentum and gradient points."
    paper = "Chen et al. (2023), Symbolic Discovery of Optimization Algorithms"
    memory = {"m": 0.0}

    lr: float = fields.learning_rate(1e-4, "The distance that every coordinate moves at each step.")
    beta1: float = fields.share(0.9, "Beta 1", "The weight of momentum in the blend.", r"\beta_1")
    beta2: float = fields.retention(0.99, "Beta 2", "the average gradient", r"\beta_2")

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        blend = self.beta1 * last["m"] + (1 - self.beta1) * g
        m = self.beta2 * last["m"] + (1 - self.beta2) * g
        decay = -self.lr * self.weight_decay * w
        return {"g": g, "blend": blend, "m": m, "decay": decay, "delta": decay - self.lr * np.sign(blend)}

    def lines(self) -> tuple[Line, ...]:
        return (
            GRADIENT,
            Line(
                "blend", r"u_t = \beta_1 m_{t-1} + (1-\beta_1) g_t", "Blend it with the momentum.", "gradient"
            ),
            Line(
                "m",
                r"m_t = \beta_2 m_{t-1} + (1-\beta_2) g_t",
                "Update the momentum, more slowly.",
                "gradient",
            ),
            *decayed_step_lines(
                self.weight_decay, r"-\eta \, \mathrm{sign}(u_t)", "Step by the blend's sign alone."
            ),
        )


class Sophia(_Decoupled):
    kind = "sophia"
    title = "Sophia"
    idea = "Divide momentum by a cheap estimate of curvature, and cap the step in case that is wrong."
    paper = (
        "Liu et al. (2024), Sophia: A Scalable Stochastic Second-order Optimizer "
        "for Language Model Pre-training"
    )
    memory = {"m": 0.0, "sample": 0.0, "h": 0.0}

    lr: float = fields.learning_rate(1e-4, "The farthest that a coordinate moves in one step.")
    beta1: float = fields.first_moment(0.965)
    beta2: float = fields.retention(0.99, "Beta 2", "the average curvature", r"\beta_2")
    rho: float = setting(
        0.04, "Rho", "Scales the curvature; the larger it is, the fewer steps reach the cap.",
        span=(1e-3, 1e3), log=True, symbol=r"\rho", gt=0, le=fields.MAX_SETTING,
    )  # fmt: skip
    interval: int = setting(
        10, "Probe every", "The steps from one measurement of curvature to the next.",
        span=(1, 100), symbol="k", advanced=True, ge=1, le=10**6,
    )  # fmt: skip
    eps: float = fields.epsilon(1e-15)

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        m = self.beta1 * last["m"] + (1 - self.beta1) * g
        sample, h = last["sample"], last["h"]
        if (t - 1) % self.interval == 0:
            probe = for_members(random_signs(t, len(w)), w) * np.ones_like(w)
            sample = probe * grad.hessian_vector(w, probe)
            h = self.beta2 * h + (1 - self.beta2) * sample
        rate = self.lr / np.maximum(np.maximum(self.rho * h, np.abs(m)), self.eps)
        decay = -self.lr * self.weight_decay * w
        return {
            "g": g,
            "m": m,
            "sample": sample,
            "h": h,
            "rate": rate,
            "decay": decay,
            "delta": decay - rate * m,
        }

    def lines(self) -> tuple[Line, ...]:
        return (
            GRADIENT,
            MEAN,
            Line(
                "sample",
                r"\hat{h} = u \odot \nabla^2 f(w_{t-1}) \, u",
                "At step 1 and every k steps after it, probe the curvature with random signs u.",
            ),
            Line(
                "h",
                r"h_t = h_{t-1} + [\text{probed}] (1-\beta_2) (\hat{h} - h_{t-1})",
                "On those steps, add the probe to an average; on the others, leave it.",
            ),
            rate_line(
                r"\eta / \max(\rho h_t, |m_t|, \epsilon)",
                "Divide by the curvature, but never so as to move farther than the learning rate.",
            ),
            *decayed_step_lines(self.weight_decay, "-r_t m_t", "Step against the average gradient."),
        )


def random_signs(t: int, size: int) -> Array:
    """Signs that depend on the step alone, so that a replay draws the same ones."""
    return np.where(np.random.default_rng(t).random(size) < 0.5, -1.0, 1.0)


class Muon(_Decoupled):
    kind = "muon"
    title = "Muon"
    idea = (
        "Even out each weight matrix's momentum, so that its weak directions move as far as its strong ones."
    )
    paper = "Jordan et al. (2024), Muon: An Optimizer for Hidden Layers in Neural Networks"
    memory = {"m": 0.0}

    momentum: float = fields.retention(0.95, "Momentum", "the average gradient", r"\mu")
    weight_decay: float = fields.decoupled_decay(0.1)
    iterations: int = setting(
        5, "Iterations", "The Newton-Schulz iterations that even a matrix out.",
        span=(1, 10), symbol="n", advanced=True, ge=1, le=99,
    )  # fmt: skip
    eps: float = fields.epsilon(1e-7)

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        fresh = (1 - self.momentum) * g
        m = self.momentum * last["m"] + fresh
        blend = self.momentum * m + fresh
        blocks, first = [], 0
        for shape in grad.shapes:
            size = math.prod(shape)
            # A vector is a layer with one output, so it is only brought to a length near 1.
            blocks.append(_orthogonalised(blend[first : first + size], shape[0], self.iterations, self.eps))
            first += size
        even = np.concatenate(blocks)
        decay = -self.lr * self.weight_decay * w
        return {"g": g, "m": m, "blend": blend, "even": even, "decay": decay, "delta": decay - self.lr * even}

    def lines(self) -> tuple[Line, ...]:
        return (
            GRADIENT,
            Line("m", r"m_t = \mu m_{t-1} + (1-\mu) g_t", MEAN.sentence, "gradient"),
            Line(
                "blend",
                r"u_t = \mu m_t + (1-\mu) g_t",
                "Lean towards the newest, as Nesterov does.",
                "gradient",
            ),
            Line(
                "even",
                r"o_t = \sqrt{\max(1, \frac{\mathrm{out}}{\mathrm{in}})} \, "
                r"p^n(\frac{u_t}{\max(\|u_t\|, \epsilon)})",
                "Put each layer's singular values (a vector's length) through "
                "p(s) = 3.4445 s − 4.775 s³ + 2.0315 s⁵, n times, which brings them near 1.",
                "gradient",
            ),
            *decayed_step_lines(self.weight_decay, r"-\eta o_t", "Step against the evened-out momentum."),
        )


def _orthogonalised(block: Array, inputs: int, iterations: int, eps: Any) -> Array:
    """A flat (inputs, outputs) matrix, or one for each member, with its singular values brought near 1."""
    outputs = len(block) // inputs
    block = block / np.maximum(np.linalg.norm(block, axis=0), eps)
    x = block.T.reshape(*block.shape[1:], inputs, outputs)
    # The Gram matrix is smaller on the short side.
    x = x.mT if inputs > outputs else x
    for _ in range(iterations):
        gram = x @ x.mT
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    x = x.mT if inputs > outputs else x
    return math.sqrt(max(1, outputs / inputs)) * x.reshape(block.T.shape).T
