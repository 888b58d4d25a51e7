"""Small objectives written by hand, shared by the tests and by the script that makes the reference paths."""

import numpy as np

from gdsim.optimizers.registry import BUILT_IN


class Valley:
    """A curved valley: (1 - x)² / 2 + 2 (y - x²)². It takes populations too."""

    shapes = ((2,),)
    noisy = False
    start = np.array([-1.5, 0.7])

    def at_step(self, t):
        return self

    def value(self, w):
        x, y = w
        return (1 - x) ** 2 / 2 + 2 * (y - x * x) ** 2

    def gradient(self, w):
        x, y = w
        return np.array([x - 1 - 8 * x * (y - x * x), 4 * (y - x * x)])

    def hessian(self, w):
        x, y = w
        return np.array([[1 - 8 * y + 24 * x * x, -8 * x], [-8 * x, 4 + 0 * x]])

    def hessian_vector(self, w, v):
        return (self.hessian(w) * v).sum(axis=1)


class Network:
    """A 2-3-2 network with tanh and softmax, on four minibatches in turn."""

    shapes = ((2, 3), (3,), (3, 2), (2,))
    noisy = True
    start = np.sin(np.arange(1, 18) ** 2)
    points = 1.5 * np.sin(np.arange(1, 129) ** 2.0 / 7).reshape(64, 2)
    labels = np.eye(2)[(points.prod(axis=1) + 0.4 * np.cos(np.arange(64) ** 2) > 0).astype(int)]

    def __init__(self, rows=slice(None)):
        self.x, self.y = self.points[rows], self.labels[rows]

    def at_step(self, t):
        return Network(slice(t % 4, None, 4))

    def _forward(self, w):
        hidden = np.tanh(self.x @ w[:6].reshape(2, 3) + w[6:9])
        logits = hidden @ w[9:15].reshape(3, 2) + w[15:]
        odds = np.exp(logits - logits.real.max(axis=1, keepdims=True))
        return hidden, odds / odds.sum(axis=1, keepdims=True)

    def value(self, w):
        return -np.log((self.y * self._forward(w)[1]).sum(axis=1)).mean()

    def gradient(self, w):
        hidden, chances = self._forward(w)
        outer = (chances - self.y) / len(self.x)
        inner = outer @ w[9:15].reshape(3, 2).T * (1 - hidden * hidden)
        return np.concatenate([self.x.T @ inner, inner.sum(0), hidden.T @ outer, outer.sum(0)], axis=None)

    def hessian_vector(self, w, v):
        # A complex step differentiates with no cancellation.
        return self.gradient(w + 1e-30j * v).imag / 1e-30

    def hessian(self, w):
        return np.array([self.hessian_vector(w, axis) for axis in np.eye(len(w))])


class WholeNetwork(Network):
    """The same network on all its data at every step."""

    noisy = False

    def at_step(self, t):
        return self


OBJECTIVES = {"valley": Valley(), "network": Network(), "whole network": WholeNetwork()}


def descend(stepper, objective, steps):
    """The positions after each of the next steps."""
    path = []
    for _ in range(steps):
        stepper.step(objective.at_step(stepper.t + 1))
        path.append(stepper.w)
    return np.array(path)


def _variants():
    """Every built-in rule at its defaults, and with each other choice of each of its own settings."""
    for rule in BUILT_IN.values():
        yield rule()
        for control in rule.controls():
            if control.name != "schedule":
                yield from (rule(**{control.name: x}) for x in control.choices if x != control.default)


def name_of(optimizer):
    changed = optimizer.model_dump(exclude_defaults=True)
    return "-".join([optimizer.kind, *map(str, changed.values())])


# Without a line search, a learning rate of 1 diverges.
VARIANTS = [x.replace(lr=0.02) if getattr(x, "search", "") == "none" else x for x in _variants()]
