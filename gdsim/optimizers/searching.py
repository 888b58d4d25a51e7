"""The classic methods of numerical optimization: choose a direction, then search along it."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from gdsim.optimizers import fields
from gdsim.optimizers.base import Optimizer
from gdsim.optimizers.decay import adds_decay
from gdsim.optimizers.gradient import Gradient, dot
from gdsim.optimizers.line_search import WOLFE_TOLERANCE, backtrack, find_bottom
from gdsim.optimizers.lines import GRADIENT, Line, Terms, step_line
from gdsim.settings import Array, setting

Search = Literal["exact", "wolfe", "backtracking", "none"]
# PyTorch's bound on s·y, below which a pair is not kept. It depends on the scale of the loss.
_LEAST_CURVATURE = 1e-10
# With a search and no noise, the bound is on the cosine of s and y instead, and on what is safe to divide by.
_LEAST_COSINE, _LEAST_DIVISOR = 1e-14, 1e-280


def _search(default: Search) -> Any:
    text = (
        "Go to the bottom of the line (exact), go until it gets flatter (wolfe), "
        "halve the step until the loss falls (backtracking), or take it unchecked."
    )
    return setting(default, "Line search", text)


def _ratio(top: Any, bottom: Any, least: Any = 0.0) -> Any:
    """The quotient where the divisor is above `least`, and 0 elsewhere."""
    return top / np.where(bottom > least, bottom, np.inf)


class _Searching(Optimizer):
    family = "Line search and curvature"

    lr: float = fields.learning_rate(1.0, "The first length that is tried along the direction.")
    search: Search = _search("exact")
    tolerance: float = setting(
        1e-4, "Tolerance", "The search ends once the slope along the line is this share of what it was.",
        span=(1e-12, 0.9), log=True, symbol=r"\tau", advanced=True, when={"search": ("exact",)}, gt=0, lt=1,
    )  # fmt: skip

    def along(self, direction: Array, w: Array, g: Array, grad: Gradient, first: Any) -> Terms:
        """The last terms of each of these rules: the direction, how far to go, and the step."""
        if self.search == "wolfe" and grad.noisy:
            # One minibatch can look almost flat, and a huge step that helps it ruins the others.
            first = np.minimum(first, _ratio(self.lr, np.sqrt(dot(direction, direction))))
        length = first
        if self.search in ("exact", "wolfe"):
            tolerance = self.tolerance if self.search == "exact" else WOLFE_TOLERANCE
            length = find_bottom(grad, w, g, direction, first, tolerance)
        elif self.search == "backtracking":
            length = backtrack(grad, w, g, direction, first)
        return {"direction": direction, "length": length, "delta": length * direction}

    def search_lines(self, first: str = r"\eta") -> tuple[Line, Line]:
        decays = adds_decay(self)
        f, loss = (r"f_\lambda", "the penalised loss f + λ‖w‖²/2") if decays else ("f", "the loss")
        line = f"the line for the bottom of {loss}" if decays else "the line for its bottom"
        exact = rf"\mathrm{{argmin}}_{{\alpha \geq 0}} {f}(w_{{t-1}} + \alpha p_t)"
        if decays and self.clip:
            # The clipped gradient plus decay is not zero at the minimum of the penalised loss.
            exact = r"\max \alpha : p_t \cdot g(w_{t-1} + \alpha p_t) \leq 0"
            line = f"as far as g, clipped and decayed as above, leads on and {loss} is below its start"
        latex, sentence = {
            "exact": (rf"\approx {exact}", f"Search {line}; on a noisy loss, no farther than the first try."),
            "wolfe": (
                rf"= \mathrm{{Wolfe}}({f}, p_t, {first})",
                f"From this first try, search until {loss} has fallen and the slope of g along the line is "
                f"at most {WOLFE_TOLERANCE} of what it was, or a kink is reached; "
                "on a noisy loss, no farther than the first try or a distance of η.",
            ),
            "backtracking": (
                f"= {first} / 2^j",
                f"Halve the length j times, until {loss} falls by 0.0001 of what the slope promises; "
                "it is 0 if that never happens.",
            ),
            "none": (f"= {first}", "Take this length without checking the loss."),
        }[self.search]
        return Line("length", rf"\alpha_t {latex}", sentence), step_line(
            r"\alpha_t p_t", "Go that far along it."
        )


class LineSearch(_Searching):
    kind = "line-search"
    title = "Line search"
    idea = "Steepest descent: head straight downhill, and go on for as long as the ground falls."
    paper = "Cauchy (1847), Méthode générale pour la résolution des systèmes d'équations simultanées"

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        return {"g": g} | self.along(-g, w, g, grad, self.lr)

    def lines(self) -> tuple[Line, ...]:
        return (
            GRADIENT,
            Line("direction", "p_t = -g_t", "Face straight downhill.", "move"),
            *self.search_lines(),
        )


class ConjugateGradient(_Searching):
    kind = "conjugate-gradient"
    title = "Conjugate gradient"
    idea = "Bend each direction so that it does not undo the last; a bowl in n dimensions then takes n steps."
    paper = "Polak and Ribière (1969), Note sur la convergence de méthodes de directions conjuguées"
    memory = {"g": 0.0, "direction": 0.0}

    formula: Literal["polak-ribiere", "fletcher-reeves"] = setting(
        "polak-ribiere",
        "Formula",
        "How much of the last direction to keep; they agree on a bowl.",
        advanced=True,
    )

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        change = g - last["g"] if self.formula == "polak-ribiere" else g
        beta = np.maximum(_ratio(dot(g, change), dot(last["g"], last["g"])), 0.0)
        kept = beta * (beta * dot(g, last["direction"]) < dot(g, g)) * last["direction"]
        terms = self.along(kept - g, w, g, grad, self.lr)
        return {"g": g, "beta": beta, "kept": kept, "carry": terms["length"] * kept} | terms

    def lines(self) -> tuple[Line, ...]:
        beta = r"\max(0, \frac{g_t \cdot (g_t - g_{t-1})}{\|g_{t-1}\|^2})"
        if self.formula == "fletcher-reeves":
            beta = r"\|g_t\|^2 / \|g_{t-1}\|^2"
        length, step = self.search_lines()
        return (
            GRADIENT,
            Line(
                "beta",
                rf"\beta_t = {beta}",
                "Weigh the last direction; at the first step there is none.",
            ),
            Line(
                "kept",
                r"k_t = \beta_t p_{t-1} \, [\beta_t g_t \cdot p_{t-1} < \|g_t\|^2]",
                "Keep that much of it, unless the result would lead uphill.",
            ),
            Line("direction", "p_t = k_t - g_t", "Bend the downhill direction by it.", "move"),
            length,
            Line(
                "carry",
                r"c_t = \alpha_t k_t",
                "This much of the step is the old direction.",
                "move",
            ),
            step,
        )


class Newton(_Searching):
    kind = "newton"
    title = "Newton"
    idea = "Fit a bowl to the slope and curvature here, and jump to its bottom."
    paper = "Nocedal and Wright (2006), Numerical Optimization, section 3.4"

    search: Search = _search("backtracking")
    curvature: Literal["absolute", "signed"] = setting(
        "absolute",
        "Curvature",
        "Absolute always heads downhill; signed is pure Newton, drawn to saddles too.",
    )
    damping: float = setting(
        1e-8, "Damping", "Added to every curvature; much of it gives plain descent.",
        span=(1e-12, 100), log=True, symbol=r"\delta", gt=0, le=fields.MAX_SETTING,
    )  # fmt: skip

    def refusal(self, shapes: Sequence[Sequence[int]], has_hessian: bool) -> str:
        if has_hessian:
            return ""
        size = sum(int(np.prod(shape)) for shape in shapes)
        return (
            f"Newton's method needs all {size:,} × {size:,} second derivatives at every step, "
            "which is too much for this model and batch."
        )

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g = grad(w)
        hessian = grad.hessian(w).T
        # LAPACK raises on what is not finite, which would stop the other members too.
        finite: Any = np.isfinite(hessian).all(axis=(-2, -1))
        curvatures, axes = np.linalg.eigh(np.where(finite[..., None, None], hessian, 0.0))
        curvatures = np.abs(curvatures) if self.curvature == "absolute" else curvatures
        along_axes = np.einsum("...ij,i...->j...", axes, g) / (curvatures.T + self.damping)
        direction = np.where(finite, -np.einsum("...ij,j...->i...", axes, along_axes), np.nan)
        return {"g": g} | self.along(direction, w, g, grad, self.lr)

    def lines(self) -> tuple[Line, ...]:
        hessian = r"\nabla^2 f + \lambda I" if adds_decay(self) else r"\nabla^2 f"
        sentence = "Divide the slope by the curvature, along each of the Hessian's axes"
        if self.curvature == "absolute":
            hessian, sentence = f"|{hessian}|", f"{sentence}, counting downward curvature as upward"
        direction = Line("direction", rf"p_t = -({hessian} + \delta I)^{{-1}} g_t", f"{sentence}.", "move")
        return GRADIENT, direction, *self.search_lines()


class LBFGS(_Searching):
    kind = "lbfgs"
    title = "L-BFGS"
    idea = "Learn the curvature from how the gradient changed over recent steps, and use it as Newton would."
    paper = "Liu and Nocedal (1989), On the Limited Memory BFGS Method for Large Scale Optimization"
    memory = {"g": 0.0, "delta": 0.0, "scale": 1.0, "pairs": 0.0}
    scalars = ("scale",)
    unshown = ("pairs",)

    search: Search = _search("wolfe")
    history: int = setting(
        100, "History", "How many recent steps the curvature is learnt from.",
        span=(1, 100), symbol="n", ge=1, le=1000,
    )  # fmt: skip

    def first_memory(self, w: Array) -> Terms:
        # Newest first; each pair is s, y and s / (s·y).
        return super().first_memory(w) | {"pairs": np.zeros((0, 3, *w.shape))}

    def memory_size(self, weights: int, steps: int) -> int:
        history = max([self.history, *(stage.history for stage in self.earlier)])
        return (2 + 3 * min(history, steps)) * weights

    def rule(self, w: Array, grad: Gradient, last: Terms, t: int) -> Terms:
        g, s = grad(w), last["delta"]
        # Both gradients come from this minibatch, so that their difference shows only the curvature.
        y = g - (g if t == 1 else grad(w - s) if grad.noisy else last["g"])
        curvature = dot(s, y)
        least = _LEAST_CURVATURE
        if self.search != "none" and not grad.noisy:
            least = _LEAST_COSINE * np.sqrt(dot(s, s) * dot(y, y)) + _LEAST_DIVISOR
        useful: Any = curvature > least
        scale = np.where(useful, _ratio(curvature, dot(y, y)), last["scale"])[()]
        pairs = last["pairs"]
        if useful.any():
            newest = np.stack([s, y, _ratio(s, curvature, least)])[None]
            grown = np.concatenate([newest, pairs])
            pairs = grown if useful.all() else np.where(useful, grown, np.concatenate([pairs, 0 * newest]))
        pairs = pairs[: self.history]
        first = self.lr / np.maximum(1.0, np.abs(g).sum(axis=0)) if t == 1 else self.lr
        terms = {"g": g, "y": y, "scale": scale, "pairs": pairs, "first": first}
        return terms | self.along(_two_loops(-g, pairs, scale), w, g, grad, first)

    def lines(self) -> tuple[Line, ...]:
        return (
            GRADIENT,
            Line(
                "y",
                r"y_t = [t > 1] \, (g_t - g_{t-1})",
                "See how the last step changed the slope; keep the pair if the ground curved up. "
                "On a noisy loss, the earlier slope is measured again on this step's loss.",
            ),
            Line(
                "scale",
                r"q_t = \Delta w_{t-1} \cdot y_t / \|y_t\|^2 \text{ if kept, else } q_{t-1}",
                "Guess one over the curvature from the newest pair kept; it is 1 until there is one.",
            ),
            Line(
                "direction",
                r"p_t = -\mathrm{BFGS}(q_t I, \text{pairs}) \, g_t",
                "Correct that guess to fit each of the last n pairs, and apply it to the gradient.",
                "move",
            ),
            Line(
                "first",
                r"\ell_t = \eta / \max(1, [t = 1] \, \|g_t\|_1)",
                "Be careful at the first step, when nothing is known of the curvature.",
            ),
            *self.search_lines(r"\ell_t"),
        )


def _two_loops(vector: Array, pairs: Array, scale: Any) -> Array:
    """Multiply by the inverse Hessian that the pairs imply, without forming it."""
    shares = []
    for _, y, s_scaled in pairs:
        shares.append(dot(s_scaled, vector))
        vector = vector - shares[-1] * y
    vector = scale * vector
    for (s, y, s_scaled), share in zip(pairs[::-1], shares[::-1], strict=True):
        vector = vector + share * s - dot(y, vector) * s_scaled
    return vector
