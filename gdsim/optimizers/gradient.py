"""What a rule may ask about the loss, with clipping and weight decay applied and every evaluation counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdsim.errors import InputError
from gdsim.optimizers.lines import Terms
from gdsim.settings import Array

Function = Callable[[Array], Any]
# PyTorch's guard against dividing by the norm of a zero gradient.
CLIP_EPS = 1e-6


def dot(a: Array, b: Array) -> Any:
    """The inner product: one number, or one for each member of a population."""
    return (a * b).sum(axis=0)


def for_members(vector: Array, w: Array) -> Array:
    """Add an axis for the members if `w` is a population, so that the array broadcasts."""
    return vector[..., None] if w.ndim == 2 else vector


class Gradient:
    """The `grad` of a rule. Call it for the gradient; `value` and the rest give more.

    A Hessian-vector product counts as one gradient, and a Hessian as one for each of its columns.
    That is their cost with finite differences.
    """

    __slots__ = ("_altered", "_clip", "_decay", "gradients", "objective", "terms", "values")

    def __init__(self, gradients: int, values: int, clip: Any, decay: Any) -> None:
        """`clip` and `decay` are None when they are off."""
        self.objective: Any = None
        self.gradients, self.values, self._clip, self._decay = gradients, values, clip, decay
        self._altered = clip is not None or decay is not None
        # How this step's first gradient was altered, for the inspector.
        self.terms: Terms = {}

    def __call__(self, w: Array) -> Array:
        self.gradients += 1
        g = self.objective.gradient(w)
        if not self._altered:
            return g
        terms = {"raw": g}
        if self._clip is not None:
            shrink = np.minimum(1.0, self._clip / (np.sqrt(dot(g, g)) + CLIP_EPS))
            terms["clip"] = shrink = shrink + (self._clip == 0)
            g = shrink * g
        self.terms = self.terms or terms
        return g if self._decay is None else g + self._decay * w

    def value(self, w: Array) -> Any:
        self.values += 1
        loss = self.objective.value(w)
        return loss if self._decay is None else loss + self._decay / 2 * dot(w, w)

    def hessian(self, w: Array) -> Array:
        """The shape is (parameters, parameters), with one more axis for the members of a population."""
        self.gradients += len(w)
        matrix = self.objective.hessian(w)
        return matrix if self._decay is None else matrix + self._decay * for_members(np.eye(len(w)), w)

    def hessian_vector(self, w: Array, v: Array) -> Array:
        self.gradients += 1
        product = self.objective.hessian_vector(w, v)
        return product if self._decay is None else product + self._decay * v

    @property
    def shapes(self) -> Sequence[Sequence[int]]:
        """The blocks of weights in the flat vector; a matrix is (inputs, outputs)."""
        return self.objective.shapes

    @property
    def noisy(self) -> bool:
        """Whether the next step will see another loss, such as another minibatch."""
        return self.objective.noisy


@dataclass(slots=True)
class Functions:
    """An objective made of a caller's own functions."""

    gradient_of: Function
    value_of: Function | None
    hessian_of: Function | None
    shapes: Sequence[Sequence[int]]
    noisy: bool

    def gradient(self, w: Array) -> Array:
        # A copy, because the caller may reuse its array while it is still in a rule's memory.
        g = np.array(self.gradient_of(w), float)
        if g.shape != w.shape:
            raise InputError(f"the gradient has the shape {g.shape}, but the position has {w.shape}")
        return g

    def value(self, w: Array) -> Any:
        if self.value_of is None:
            raise InputError("this optimizer needs the loss itself: call step(gradient, value=loss)")
        return self.value_of(w)

    def hessian(self, w: Array) -> Array:
        if self.hessian_of is None:
            raise InputError("this optimizer needs second derivatives: call step(gradient, hessian=hessian)")
        return np.asarray(self.hessian_of(w), float)

    def hessian_vector(self, w: Array, v: Array) -> Array:
        return np.einsum("ij...,j...->i...", self.hessian(w), v)
