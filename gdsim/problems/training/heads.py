"""What a model's outputs mean, and the loss that goes with them.

Outputs `z` have the shape (..., outputs, rows): with classes first, a softmax reduces over whole rows
of memory. `coded` is the targets in the form that a head computes with, of the shape (outputs, rows).
"""

import numpy as np

from gdsim.settings import Array

# A ufunc takes an existing array faster than it converts a Python number.
ONE = np.array(1.0)


class Head:
    outputs = 1

    def code(self, targets: Array) -> Array:
        raise NotImplementedError

    def losses(self, z: Array, coded: Array) -> Array:
        """The loss of each row."""
        raise NotImplementedError

    def slope(self, z: Array, coded: Array, scale: Array) -> Array:
        """`scale` times the derivative of each row's loss by `z`, which is overwritten."""
        raise NotImplementedError

    def curvature(self, z: Array, dz: Array) -> Array:
        """The change in the slope as `z` moves along `dz`."""
        raise NotImplementedError

    def predict(self, z: Array) -> Array:
        """Probabilities (rows, classes), or values (rows,)."""
        raise NotImplementedError

    def guess(self, z: Array) -> Array:
        """The likeliest class of each row."""
        return z.argmax(axis=0)


class Squared(Head):
    """Half the squared error."""

    def code(self, targets: Array) -> Array:
        return targets[None]

    def losses(self, z: Array, coded: Array) -> Array:
        return 0.5 * np.square(z - coded)[..., 0, :]

    def slope(self, z: Array, coded: Array, scale: Array) -> Array:
        z -= coded
        z *= scale
        return z

    def curvature(self, z: Array, dz: Array) -> Array:
        return dz

    def predict(self, z: Array) -> Array:
        return z[0]


class Sigmoid(Head):
    """Cross-entropy of two classes from one logit. Targets are coded as -1 and 1."""

    _signs = np.array([[-1.0, 1.0]])

    def code(self, targets: Array) -> Array:
        return self._signs.take(targets, axis=1)

    def logit(self, z: Array) -> Array:
        return z[..., 0, :]

    def losses(self, z: Array, coded: Array) -> Array:
        margin = self.logit(z) * coded[-1]
        return np.log1p(np.exp(-np.abs(margin))) - np.minimum(margin, 0)

    def slope(self, z: Array, coded: Array, scale: Array) -> Array:
        # An overflow is harmless: the slope becomes the 0 that it should be.
        z *= coded
        np.exp(z, z)
        z += ONE
        np.divide(coded, z, z)
        z *= -scale
        return z

    def curvature(self, z: Array, dz: Array) -> Array:
        odds = np.exp(-np.abs(z))
        return dz * (odds / np.square(1 + odds))

    def predict(self, z: Array) -> Array:
        logit = self.logit(z)
        return (1 / (1 + np.exp([logit, -logit]))).T

    def guess(self, z: Array) -> Array:
        return self.logit(z) > 0


class SoftmaxOfTwo(Sigmoid):
    """A softmax of two outputs is a sigmoid of their difference, which needs no reductions."""

    outputs = 2
    _signs = np.array([[1.0, -1.0], [-1.0, 1.0]])

    def logit(self, z: Array) -> Array:
        return z[..., 1, :] - z[..., 0, :]

    def slope(self, z: Array, coded: Array, scale: Array) -> Array:
        return super().slope(z - z[::-1], coded, scale)

    def curvature(self, z: Array, dz: Array) -> Array:
        return super().curvature(z - z[::-1], dz - dz[..., ::-1, :])


class Softmax(Head):
    """Cross-entropy of any number of classes. Targets are coded one-hot."""

    def __init__(self, classes: int) -> None:
        self.outputs = classes
        self._one_hot = np.eye(classes)

    def code(self, targets: Array) -> Array:
        return self._one_hot.take(targets, axis=1)

    def losses(self, z: Array, coded: Array) -> Array:
        z = z - z.max(axis=-2, keepdims=True)
        return np.log(np.exp(z).sum(axis=-2)) - (z * coded).sum(axis=-2)

    def slope(self, z: Array, coded: Array, scale: Array) -> Array:
        _softmax_in_place(z)
        z -= coded
        z *= scale
        return z

    def curvature(self, z: Array, dz: Array) -> Array:
        p = _softmax_in_place(z.copy())
        return p * (dz - (p * dz).sum(axis=-2, keepdims=True))

    def predict(self, z: Array) -> Array:
        return _softmax_in_place(z.copy()).T


def _softmax_in_place(z: Array) -> Array:
    z -= np.maximum.reduce(z)
    np.exp(z, z)
    z /= np.add.reduce(z)
    return z
