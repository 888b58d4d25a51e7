"""Every model is a stack of dense layers over one flat vector of weights.

A layer is its (inputs, outputs) matrix followed by its biases, which in memory is one matrix with an
extra row. `inputs` are (rows, features), with a last column of ones if the model has biases;
activations are (units, rows).
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from gdsim.data.limits import MAX_WEIGHTS, refuse_beyond
from gdsim.problems.training.heads import ONE, Head, Sigmoid, Softmax, SoftmaxOfTwo, Squared
from gdsim.settings import Array

_ZERO, _MINUS_ONE = np.array(0.0), np.array(-1.0)
_CACHED_CELLS = 1 << 16
_ZEROS = np.zeros(_CACHED_CELLS)


class Activation(NamedTuple):
    """`apply` works in place; the derivatives are given in terms of its result."""

    apply: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    second_over_slope: Callable[[Array], Array]
    # The first weights that suit it.
    init: str = "glorot"


def _relu(z: Array) -> Array:
    # Against a whole array of zeros, `maximum` is vectorised; against one zero, it is not.
    zeros = _ZEROS[: z.size].reshape(z.shape) if z.size <= len(_ZEROS) else _ZERO
    return np.maximum(z, zeros, out=z)


def _sigmoid(z: Array) -> Array:
    np.exp(np.negative(z, z), z)
    z += ONE
    return np.reciprocal(z, z)


ACTIVATIONS = {
    "relu": Activation(_relu, lambda a: a > _ZERO, lambda a: _ZERO, "he"),
    "tanh": Activation(lambda z: np.tanh(z, z), lambda a: ONE - a * a, lambda a: -2 * a),
    "sigmoid": Activation(_sigmoid, lambda a: a * (ONE - a), lambda a: 1 - 2 * a),
}


class Network:
    def __init__(self, inputs: int, hidden: Sequence[int], head: Head, activation: str, bias: bool) -> None:
        self.head, self.bias = head, bias
        self.activation = ACTIVATIONS[activation]
        self.sizes = (inputs, *hidden, head.outputs)
        shapes = [(before + bias, after) for before, after in pairwise(self.sizes)]
        ends = [0, *accumulate(rows * columns for rows, columns in shapes)]
        self.size = ends[-1]
        refuse_beyond(MAX_WEIGHTS, self.size, "weights", "use smaller hidden layers or fewer inputs")
        self._spans = [(slice(*span), shape) for span, shape in zip(pairwise(ends), shapes, strict=True)]
        self.shapes: tuple[tuple[int, ...], ...] = tuple(
            shape for matrix in pairwise(self.sizes) for shape in (matrix, matrix[1:])[: 1 + bias]
        )
        # So many rows' activations stay in the processor's cache.
        self.chunk = max(_CACHED_CELLS // (max(self.sizes) + 2), 32)

    def layers(self, w: Array) -> list[Array]:
        """Views of `w` (..., weights), one for each layer, with the biases as the last row."""
        return [w[..., span].reshape(w.shape[:-1] + shape) for span, shape in self._spans]

    def pack(self, inputs: Array, targets: Array) -> tuple[Array, Array]:
        """Rows in the form that `gradient` and the other methods with `coded` take them."""
        return inputs, self.head.code(targets)

    def outputs(self, w: Array, inputs: Array) -> Array:
        """(..., outputs, rows) for one set of weights or a stack of them."""
        first, *later = self.layers(w)
        z = first.mT @ inputs.T
        for layer in later:
            z = self._affine(layer, self.activation.apply(z))
        return z

    def hidden(self, w: Array, inputs: Array) -> list[Array]:
        """The activations of each hidden layer."""
        layers: list[Array] = []
        for layer in self.layers(w)[:-1]:
            layers.append(
                self.activation.apply(self._affine(layer, layers[-1]) if layers else layer.T @ inputs.T)
            )
        return layers

    def gradient(self, w: Array, inputs: Array, coded: Array, scale: Array) -> Array:
        """`scale` times the summed gradient of the rows' losses, in as few NumPy calls as can be."""
        apply, slope, _, _ = self.activation
        spans, sizes = self._spans, self.sizes
        layers = [w[span].reshape(shape) for span, shape in spans]
        below = [inputs.T]
        for depth in range(1, len(layers)):
            active = np.empty((len(layers[depth]), len(inputs)))
            active[-1] = 1.0  # Feeds the biases; without any, the product below overwrites it.
            apply(layers[depth - 1].T.dot(below[-1], active[: sizes[depth]]))
            below.append(active)
        delta = self.head.slope(layers[-1].T.dot(below[-1]), coded, scale)
        gradient = np.empty(self.size)
        for depth in range(len(layers) - 1, -1, -1):
            span, shape = spans[depth]
            below[depth].dot(delta.T, gradient[span].reshape(shape))
            if depth:
                delta = layers[depth][: sizes[depth]].dot(delta)
                delta *= slope(below[depth][: sizes[depth]])
        return gradient

    def hessian_times(self, w: Array, directions: Array, inputs: Array, coded: Array) -> Array:
        """The summed Hessian times each of `directions` (count, weights), exactly.

        Each quantity of backpropagation is carried along with its derivative in each direction, `d_...`.
        """
        apply, slope, second_over_slope, _ = self.activation
        layers, d_layers = self.layers(w), self.layers(directions)
        z, d_z = layers[0].T @ inputs.T, d_layers[0].mT @ inputs.T
        hidden = []
        for layer, d_layer in zip(layers[1:], d_layers[1:], strict=True):
            a = apply(z)
            d_a = slope(a) * d_z
            hidden.append((a, d_a, d_z))
            z, d_z = self._affine(layer, a), self._affine(d_layer, a) + layer[: len(a)].T @ d_a
        d_delta = self.head.curvature(z, d_z)
        delta = self.head.slope(z, coded, ONE)
        blocks = []
        for depth in range(len(hidden), 0, -1):
            a, d_a, d_z = hidden[depth - 1]
            matrix, d_matrix = layers[depth][: len(a)], d_layers[depth][:, : len(a)]
            if self.bias:
                blocks.append(d_delta.sum(axis=-1))
            blocks.append(a @ d_delta.mT + d_a @ delta.T)
            back, d_back = matrix @ delta, matrix @ d_delta + d_matrix @ delta
            delta, d_delta = slope(a) * back, slope(a) * (d_back + back * second_over_slope(a) * d_z)
        blocks.append(inputs.T @ d_delta.mT)
        return np.hstack([block.reshape(len(directions), -1) for block in reversed(blocks)])

    def first_weights(self, init: str, random: np.random.Generator) -> Array:
        """Normal weights with the deviation that `init` names, and biases of zero."""
        w = np.zeros(self.size)
        if init != "zeros":
            for layer, (before, after) in zip(self.layers(w), pairwise(self.sizes), strict=True):
                variance = {"he": 2 / before, "glorot": 2 / (before + after), "normal": 1}[init]
                layer[:before] = random.normal(0, variance**0.5, (before, after))
        return w

    def penalised(self) -> Array:
        """1 for each weight and 0 for each bias."""
        return np.concatenate([np.full(shape, len(shape) - 1.0).ravel() for shape in self.shapes])

    def _affine(self, layer: Array, active: Array) -> Array:
        if not self.bias:
            return layer.mT @ active
        z = layer[..., :-1, :].mT @ active
        z += layer[..., -1, :, None]
        return z


class LinearRegression(Network):
    def gradient(self, w: Array, inputs: Array, coded: Array, scale: Array) -> Array:
        error = inputs.dot(w)
        error -= coded[0]
        gradient = error.dot(inputs)
        gradient *= scale
        return gradient


class LogisticRegression(Network):
    def pack(self, inputs: Array, targets: Array) -> tuple[Array, Array]:
        # A row of class 0, negated, is a row of class 1. That leaves the gradient no targets to handle.
        signs = self.head.code(targets)
        return inputs * signs.T, np.ones_like(signs)

    def gradient(self, w: Array, inputs: Array, coded: Array, scale: Array) -> Array:
        z = inputs.dot(w)
        np.exp(z, z)
        return np.divide(scale, np.subtract(_MINUS_ONE, z, z), z).dot(inputs)


def network_for(inputs: int, hidden: Sequence[int], classes: int, activation: str, bias: bool) -> Network:
    """The model for so many classes, or for regression if there are none."""
    if classes > 2:
        return Network(inputs, hidden, Softmax(classes), activation, bias)
    if hidden:
        return Network(inputs, hidden, SoftmaxOfTwo() if classes else Squared(), activation, bias)
    if classes:
        return LogisticRegression(inputs, (), Sigmoid(), activation, bias)
    return LinearRegression(inputs, (), Squared(), activation, bias)
