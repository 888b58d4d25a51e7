"""Formulas as people bring them. Each gives the value of a function written here, or names its mistake."""

from math import asin, atan, atan2, ceil, cos, cosh, e, exp, floor, log, log2, log10, pi, sin, sqrt, tanh

import numpy as np
import pytest
import ziamath
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gdsim.problems.surface import SurfaceSettings
from gdsim.problems.surface.formula import FormulaError, parse_formula
from gdsim.problems.surface.formula.words import FUNCTIONS

POINTS = [(0.7, 1.9), (-1.3, 0.4), (2.2, -0.6)]
K = 3.0  # The value of every parameter.


def logistic(t):
    return 1 / (1 + exp(-t))


# Each line is "variables :: formula".
READ = [
    (lambda a, b: 100 * (b - a**2) ** 2 + (1 - a) ** 2, r"""
        x₁ x₂ :: 100*(x(2)-x(1)^2)^2 + (1-x(1))^2
        x₁ x₂ :: fun = @(x)100*(x(2) - x(1)^2)^2 + (1 - x(1))^2;
        x y :: f = @(x,y) 100*(y-x.^2).^2 + (1-x).^2
        x y :: Z = 100.*(Y - X.^2).^2 + (1 - X).^2;
        x₀ x₁ :: 100.0*(x[1]-x[0]**2.0)**2.0 + (1-x[0])**2.0
        x₀ x₁ :: lambda x: 100*(x[1] - x[0]**2)**2 + (1 - x[0])**2
        p₀ p₁ :: def rosen(p): return 100*(p[1] - p[0]**2)**2 + (1 - p[0])**2
        par₀ par₁ :: lambda par: 100*(par[1] - par[0]**2)**2 + (1 - par[0])**2
        par₁ par₂ :: @(par) 100*(par(2) - par(1)^2)^2 + (1 - par(1))^2
        x₁ x₂ :: f(x) = (1.0 - x[1])^2 + 100.0 * (x[2] - x[1]^2)^2
        u₁ u₂ :: u -> (1 - u[1])^2 + 100(u[2] - u[1]^2)^2
        x y :: (x, y) -> (1 - x)^2 + 100(y - x^2)^2
        x y :: @. (1 - x)^2 + 100 * (y - x^2)^2
        x y :: (1 .- x).^2 .+ 100 .* (y .- x.^2).^2
        x y :: f[x_, y_] := (1 - x)^2 + 100 (y - x^2)^2
        x₁ x₂ :: (1 - x[[1]])^2 + 100 (x[[2]] - x[[1]]^2)^2
        x y :: f\left(x,y\right)=\left(1-x\right)^{2}+100\left(y-x^{2}\right)^{2}
        x₁ x₂ :: $$f(\mathbf{x}) = 100\,(x_2 - x_1^2)^2 + (1 - x_1)^2.$$
        x₁ x₂ :: \[ 100\bigl(x_{2}-x^2_{1}\bigr)^2 + \big(1-x_1\big)^2 \]
        θ₀ θ₁ :: 100*(theta_1 - theta_0^2)^2 + (1 - theta_0)^2
        θ₀ θ₁ :: 100*(theta1 - theta0^2)^2 + (1 - theta0)^2
        θ₀ θ₁ :: 100*(theta[1] - theta[0]**2)**2 + (1 - theta[0])**2
        θ₁ θ₂ :: 100*(theta(2) - theta(1)^2)^2 + (1 - theta(1))^2
        θ₀ θ₁ :: J(\theta) = 100(\theta_1 - \theta_0^2)^2 + (1 - \theta_0)^2
        θ₀ θ₁ :: J(θ₀, θ₁) = 100(θ₁ − θ₀²)² + (1 − θ₀)²
        β₀ β₁ :: 100(\beta_1 - \beta_0^2)^2 + (1 - \beta_0)^2
        x₀ x₁ :: 100(x1 - x0^2)^2 + (1 - x0)^2
        y₁ y₂ :: 100(y2 - y1^2)^2 + (1 - y1)^2
        u v :: f(u, v) = 100(v - u^2)^2 + (1 - u)^2
        y x :: f(y, x) = 100(x - y^2)^2 + (1 - y)^2
        A1 B1 :: =(1-A1)^2+100*(B1-A1^2)^2
        B2 B3 :: =POWER(1-$B$2,2)+100*POWER($B$3-$B$2^2,2)
        x y :: Math.pow(1 - x, 2) + 100 * Math.pow(y - x * x, 2)
        x y :: 𝑓(𝑥, 𝑦) = (1 − 𝑥)² + 100(𝑦 − 𝑥²)²
    """),
    (lambda a, b: a**2 + 2 * b**2, r"""
        w b :: w^2 + 2b^2
        b w :: b^2 + 2w^2
        w b :: L(w, b) = 2b^2 + w^2
        w b :: \mathcal{L}(w,b) := 2b^2 + w^2
        w b :: \ell(w, b) \coloneqq w^2 + 2 \cdot b^2
        w b :: \min_{w, b} 2b^2 + w^2
        w b :: \min_{w,b} L(w, b) = 2b^2 + w^2
        w b :: loss = lambda w, b: 2*b**2 + w**2
        α β :: alpha^2 + 2 beta^2
        α β :: \alpha^2+2\beta^2
        φ ξ :: \varphi^2 + 2\xi^2
        slope bias :: cost(slope, bias) = slope^2 + 2*bias^2
        my_w my_b :: f(my_w, my_b) = my_w^2 + 2my_b^2
        w_a w_b :: w_a^2 + 2w_b^2
        x₁ y₁ :: x_1^2 + 2y_1^2
        w₁ w₂ :: W1^2 + 2 W2^2
        x y :: x.^2 + 2*y.^2
        x y :: x .* x + 2 .* y .^ 2
        x y :: np.square(x) + 2*np.power(y, 2)
        x y :: Power[x, 2] + 2 y^2
        x y :: $x^2 + 2y^2$
        x y :: \(x^2 + 2 \times y^2\)
        x y :: \begin{equation} f(x,y) = x^2 + 2y^2 \label{eq:f} \end{equation}
        x y :: \begin{align*} f(x,y) &= x^2 \\ &\quad + 2y^2 \end{align*}
        x y :: \displaystyle x^2\;+\:2\!y^2~
        x y :: {x}^{2}+2\,{y}^{2}
        x y :: f(x) = x^2 + 2y^2
    """),
    (lambda a: (a - 3) ** 2, r"""
        w :: (w-3)^2
        θ :: (theta - 3)^2
        θ :: J(\theta) = (\theta - 3)^2
        θ :: J(\boldsymbol\theta) = \left( \boldsymbol{\theta} - 3 \right)^2
        t :: y = (t - 3)^2
        y :: f(y) = (y - 3)^2
        w :: L(w) = (w - a)^2
        w :: (w - w_0)^2
        x :: (x - x0)^2
        x :: f(x; target) = (x - target)^2
        x :: f(x) = (x - x_1)(x - x_2)
        x₀ :: (x[0] - 3)**2
        x₁ :: (x(1) - 3)^2
        w :: \|w - 3\|^2
        w :: \lVert w - 3 \rVert_2^2
        x :: x \mapsto (x-3)^2
    """),
    (lambda a, b: (a * K + b - K) ** 2 / 2, r"""
        w b :: L(w, b) = \frac{1}{2}(wx + b - y)^2
        w b :: L(w, b; x, y) = ½(w·x + b − y)²
        θ₁ θ₀ :: J(\theta_1, \theta_0) = \frac12 (\theta_0 + \theta_1 x_i - y_i)^2
        m c :: E(m, c) = \tfrac{1}{2}\left[y - (mx + c)\right]^2
    """),
    (lambda a, b: a**2 / 2 + sin(b), r"""
        x₁ x₂ :: \frac{1}{2}x_1^2 + \sin(x_2)
        x₁ x₂ :: \\frac{1}{2}x_1^2 + \\sin(x_2)
        x y :: \frac12x^2+\sin y
        x y :: \dfrac{x^2}2 + \sin{y}
        x y :: \frac 1 2 x^2 + \sin{\left(y \right)}
        x y :: x^2 \div 2 + \operatorname{sin}(y)
        x y :: x.^2./2 + sin.(y)
        x y :: x^2/2 + Sin[y]
        x y :: x**2/2 + torch.sin(y)
        r θ :: \frac{r^2}{2} + \sin\theta
    """),
    (lambda a, b: a * a + b * b, r"""
        w₁ w₂ :: L(w_1, w_2) = \|w\|^2
        w₁ w₂ :: L(w_1, w_2) = \left\| \mathbf{w} \right\|^2_2
        w₀ w₁ :: L(w0, w1) = ||w||_2^2
        x₁ x₂ :: norm(x)^2 + 0*x(1)
        x y :: np.linalg.norm([x, y])**2
        x y :: \|(x, y)\|^2
        x y :: \sin{x}\sin{x} + \cos{\left(x \right)}^{2} - 1 + x^2 + y^2
        x y :: Norm[{x, y}]^2
        x y :: \left|x\right|^2 + \lvert y \rvert^2
        x y :: \sqrt{x^2+y^2}^2
    """),
    (lambda a, b: (a - 1) ** 2 + K * (abs(a) + abs(b)), r"""
        w₁ w₂ :: (w_1 - 1)^2 + \lambda \|w\|_1
        w₁ w₂ :: (w₁ − 1)² + λ(|w₁| + |w₂|)
        x y :: (x-1)^2 + k (Abs[x] + Abs[y])
    """),
    (lambda a, b: max(abs(a), abs(b)), r"""
        x₁ x₂ :: f(x_1, x_2) = \|x\|_\infty
        x y :: \max\{|x|, |y|\}
        x y :: \max\left(\left|x\right|,\ \left|y\right|\right)
        x y :: np.maximum(np.abs(x), np.absolute(y))
        A1 A2 :: =MAX(ABS(A1),ABS(A2))
    """),
    (lambda a, b: abs(2 * abs(a) * b - 1), r"""
        x y :: \left|2\left|x\right|y - 1\right|
        x y :: \lvert 2\lvert x\rvert y - 1\rvert
    """),
    (lambda a, b: exp(-(a * a + b * b) / (2 * K * K)) / (2 * pi * K * K), r"""
        x y :: \frac{1}{2\pi\sigma^2} e^{-\frac{x^2+y^2}{2\sigma^2}}
        x y :: \frac{1}{2\pi\sigma^2}\exp\left\{-\frac{x^2+y^2}{2\sigma^2}\right\}
        x y :: \mathrm{e}^{-(x^2+y^2)/(2s^2)} / (2\pi s^2)
        x y :: E^(-(x^2 + y^2)/(2 s^2))/(2 Pi s^2)
        x y :: np.exp(-(x**2 + y**2) / (2*sigma**2)) / (2*np.pi*sigma**2)
        x y :: ℯ^(-(x^2 + y^2) / (2σ^2)) / (2π * σ^2)
    """),
    (logistic, r"""
        x :: sigma(x)
        x :: σ(x)
        x :: \sigma\left(x\right)
        z :: \sigma (z)
        z :: \sigma(z) \cdot 1
        x :: \operatorname{sigmoid}(x)
        x :: \frac{1}{1+e^{-x}}
        x :: 1./(1+exp(-x))
        x :: jax.nn.sigmoid(x)
        x :: expit(x)
        A1 :: =1/(1+EXP(-A1))
    """),
    (lambda a, b: -log(logistic(2 * a + b)), r"""
        w b :: -\log\sigma(2w + b)
        w b :: -ln(sigma(2*w + b))
        w b :: \log\left(1 + e^{-(2w+b)}\right)
        w b :: np.log1p(1 + np.expm1(-2*w - b))
        w b :: softplus(-2w - b)
        w b :: \log_e(1 + \exp(-2w - b))
    """),
    (lambda a: K * (a - 1), r"""
        x :: sigma*(x - 1)
        x :: \sigma \cdot (x - 1)
        x :: gamma*(x - 1)
        x :: \gamma (x - 1)
        x :: f(x; σ) = σ(x - 1)
        x :: a(x - 1)
    """),
    (lambda a: abs(a) ** (1 / 3) * (1 if a > 0 else -1), r"""
        x :: \sqrt[3]{x}
        x :: \sqrt[3]x
        x :: np.cbrt(x)
        x :: ∛x
    """),
    (lambda a: (a * a + 1) ** 0.25, r"""
        x :: \sqrt[4]{x^2+1}
        x :: \sqrt{\sqrt{x^2+1}}
        x :: (x^2+1)^\frac{1}{4}
        x :: (x^2+1)^{1/4}
        x :: Sqrt[Sqrt[x^2 + 1]]
    """),
    (lambda a: a**23, "x :: x^23\nx :: $x^{23}$\nx :: x²³\nx :: x.^23"),
    (lambda a: K * sin(a), "x :: a\\sin x\nx :: A\\sin(x)\nx :: \\alpha\\sin{x}"),
    (lambda a: sin(pi * a / 2), r"""
        x :: \sin\frac{\pi x}{2}
        x :: \sin\frac\pi2 x
        x :: \sin\left(\frac{\pi}{2}x\right)
        A1 :: =SIN(PI()*A1/2)
    """),
    (lambda a, b: sin(a) ** 2 * cos(2 * pi * b), r"""
        x y :: \sin^2 x \cos 2\pi y
        x y :: \sin^{2}{\left(x \right)} \cos{\left(2 \pi y \right)}
        θ φ :: \sin^2\theta\cos(2\pi\phi)
        x y :: Sin[x]^2 Cos[2 Pi y]
    """),
    (lambda a: log2(abs(a)) + log10(abs(a)), r"""
        x :: \log_2|x| + \log_{10}\left|x\right|
        x :: log₂(abs(x)) + np.log10(abs(x))
        C3 :: =LN(ABS(C3))/LN(2)+LOG10(ABS(C3))
    """),
    (lambda a: log(2 * a * a), "x :: \\log2x^2\nx :: \\ln 2x^2"),
    (lambda a: log(cosh(a)), "x :: \\log\\cosh(x)\nx :: Log[Cosh[x]]"),
    (lambda a: floor(a) + ceil(a), r"""
        x :: \lfloor x \rfloor + \left\lceil x \right\rceil
        x :: ⌊x⌋ + ⌈x⌉
        x :: Floor[x] + Ceiling[x]
    """),
    (lambda a: max(0, 1 - a), "x :: \\mathrm{ReLU}(1-x)\nm :: \\text{max}(0, 1-m)\nx :: tf.nn.relu(1-x)"),
    (lambda a: atan(a) + asin(tanh(a)), r"""
        x :: \arctan x + \arcsin(\tanh x)
        x :: ArcTan[x] + ArcSin[Tanh[x]]
    """),
    (lambda a, b: atan2(b, a), "x y :: np.arctan2(y, x)\nx y :: \\operatorname{atan2}(y, x)"),
    (lambda a: 2**a + 1.5e-3 * a, "x :: 2.^x + 1.5e-3.*x\nx :: 2^x + 1.5 \\times 10^{-3} x"),
    (lambda a: e ** (a / 2) * sqrt(2) * a, "x :: e^\\frac{x}{2}\\sqrt{2}x\nx :: e^{x/2}\\sqrt2 x"),
    (lambda a: 1 / (1 + 1 / (1 + a * a)), r"x :: \cfrac{1}{1+\cfrac{1}{1+x^2}}"),
    (lambda a, b: exp(a) + exp(b), "x₁ x₂ :: e^x_1 + e^x_2\nx₁ x₂ :: e^{x_1} + \\mathrm e^{x_{2}}"),
    (lambda a: -(a**2), "A1 :: =-(A1^2)\nA1 :: =0-A1^2\nx :: -x.^2"),
]  # fmt: skip

# Each line is "words of the message :: formula".
REFUSED = r"""
    two variables at most :: f(x,y,z) = x^2 + y^2 + z^2
    two variables at most :: u^2 + v^2 + w^2
    two variables at most :: x1^2 + x2^2 + x3^2
    two variables at most :: x[0]**2 + x[1]**2 + x[2]**2
    two variables at most :: x(1) + x(2) + x(3)
    two variables at most :: J(\theta) = \theta_0 + \theta_1 + \theta_2
    two variables at most :: L(w, b) = w_1^2 + w_2^2 + b^2
    two variables at most :: =A1+B1+C1
    two at most :: x_0^2 + x_2^2
    two at most :: $x_12$
    heading :: (\theta_0 + \theta_1 x - y)^2
    heading :: weight^2 + bias^2
    same name twice :: f(x, x) = x
    already has a meaning :: f(e) = e^2
    lists names :: f(2) = 4
    equation :: w = w^2
    heading :: x^2 + y^2 = 1
    x^2 for a power :: x2 + y2
    u^2 for a power :: u2 + v2
    x*2 for a product :: x(2) + y
    a*1 for a product :: a(1) x
    an index is 0, 1 or 2 :: x[i]**2
    an index is 0, 1 or 2 :: x[-1]**2
    an index is a number :: x_{i+1} - x_i
    whole vector :: \|w - 1\|^2 + w_1 + w_2
    no gamma function :: gamma(x)
    no gamma function :: \Gamma(x+1)
    no gamma function :: Gamma[x]
    no gamma function :: γ (x)
    two ways :: \sigma (y - x)
    both the sigmoid :: σ(x) + σ
    unknown function 'g' :: g(x) + 1
    unknown function 'phi' :: phi(x)
    unknown function 'erf' :: erf(x)
    unknown function 'sum' :: sum(x.^2)
    unknown function 'mod' :: mod(x, 2)
    unknown function 'SUMSQ' :: =SUMSQ(A1,B1)
    unknown function 'sind' :: sind(x)
    unknown function 'lg' :: lg(x)
    unknown function 'h_θ' :: (h_\theta(x) - y)^2
    unknown function 'φ' :: \phi (x)
    an index is 0, 1 or 2 :: lambda par: par[i]**2
    x_i, ξ :: xi^2
    does not show these braces :: \exp{-x}^2
    does not show these braces :: \sin{2}\pi x
    parts of the vector :: np.dot(x, x)
    parts of the vector :: norm(x, 1)
    a star :: (w - w^*)^2
    first digit :: $x^23$
    first digit :: \frac{x^10}{2}
    one digit :: \sqrt12 x
    raised index :: (\theta x^{(i)} - y^{(i)})^2
    between a number and a fraction :: 2\frac{1}{2}x
    two ways :: 1/2\sigma^2 + x
    two ways :: 1/2\sqrt{x}
    two ways :: \mathrm{e}^2x
    two ways :: \sin\omega x
    two ways :: \sin x\frac{y}{2}
    two ways :: \sin\frac{x}{2}y
    arcsin :: \sin^{-1}(x)
    bases :: \log_3 x
    one argument :: Log[2, x]
    one argument :: ArcTan[x, y]
    never closed :: \frac{1}{2
    never closed :: \left( x + 1
    never closed :: \|x
    missing :: \frac{x}
    division by zero :: \frac{x}{0}
    degree 0 :: \sqrt[0]{x}
    '\hat' has no meaning :: (\hat{y} - y)^2
    '\over' has no meaning :: {x \over 2}
    '\pm' has no meaning :: x \pm y
    write its terms out :: \sum_{i=1}^2 x_i^2
    derivatives :: \frac{d}{dx} x^2
    derivatives :: \frac{\partial f}{\partial x}
    derivatives :: \nabla f(x)
    cases and matrices :: \begin{cases} x & x > 0 \\ 0 \end{cases}
    conditions :: (x > 0) * x
    conditions :: x^2 \left\{x \le 1\right\}
    matrices :: x^T A x
    matrices :: \frac12 \mathbf{w}^{T}\mathbf{w}
    matrices :: x^\top x
    matrices :: x'*A*x
    matrices :: x @ x
    factorial :: x!
    remainder :: x % 2
    floor(x/y) :: x // 2
    radians :: \sin(30° x)
    LN or LOG10 :: =LOG(A1)
    ATAN2 :: =ATAN2(A1,B1)
    (-a)^2 :: =-A1^2
    (-a)^2 :: =EXP(-(A1-1)^2)
    (a^b)^c :: =A1^2^3
"""


def rows(table):
    return [line.strip().split(" :: ") for line in table.strip().splitlines()]


CASES = [(function, *row) for function, table in READ for row in rows(table)]


def values(formula):
    points = np.transpose(POINTS)[: formula.dimensions]
    return formula.value_at(points, [K] * len(formula.parameters))[0]


@pytest.mark.parametrize(("function", "names", "text"), CASES, ids=[case[2] for case in CASES])
def test_it_is_read_as_meant(function, names, text):
    # Through the settings, which read it again with its parameters spelled out.
    formula = SurfaceSettings(formula=text).replace().parsed
    assert formula.labels == tuple(names.split())
    expected = [function(*point[: formula.dimensions]) for point in POINTS]
    np.testing.assert_allclose(values(formula), expected, rtol=1e-12)
    assert not formula.warning


@pytest.mark.parametrize(("words", "text"), rows(REFUSED))
def test_or_the_cause_is_named(words, text):
    with pytest.raises(FormulaError) as caught:
        parse_formula(text)
    assert words in caught.value.reason
    assert 0 <= caught.value.position <= len(text)


@pytest.mark.parametrize("text", ["\frac{1}{2} x", "\theta^2", "x + \beta", "2 \times x"])
def test_latex_that_lost_its_backslash_to_an_escape_says_so(text):
    with pytest.raises(FormulaError, match="single quotes"):
        parse_formula(text)


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        (r"$\frac{\alpha}{2} \cdot \left(x + \foo\right)$", r"\foo"),
        (r"\theta_0 \cdot \cdot \theta_1", r"\cdot \theta_1"),
        (r"\left\| 1/2x \right\|", r"x \right"),
        ("np.sin(x).^2 + sinn(y)", "sinn"),
    ],
)
def test_a_mistake_is_placed_in_the_text_as_typed(text, culprit):
    with pytest.raises(FormulaError) as caught:
        parse_formula(text)
    assert caught.value.position == text.index(culprit)


def test_a_squared_norm_has_its_curvature_at_zero():
    formula = parse_formula(r"L(w_1, w_2) = \|w\|^2")
    assert formula.hessian_at(np.zeros(2), []) == (2, 0, 0, 2)


def test_softplus_is_smooth_at_zero_and_does_not_overflow():
    formula, points = parse_formula("softplus(x)"), np.array([[-1e3, 0, 1e3]])
    assert formula.value_at(points, [])[0] == pytest.approx([0, log(2), 1e3])
    assert formula.gradient_at(points, [])[0] == pytest.approx([0, 0.5, 1])


@pytest.mark.parametrize("text", [r"\sqrt[3]{w}", "f(my_w, bias) = my_w bias", r"\Omega_{a} \xi", "A1^2"])
def test_new_names_and_roots_are_typeset(text):
    assert "\\" not in "".join(ziamath.Latex(parse_formula(text).latex).mathml.itertext())


def combined(inner):
    forms = ["{}+{}", "{}-{}", "{}*{}", "{}/{}", "({})*({})", "({})/({})", "({})^({})", "{}*-{}", "-({})*{}"]
    forms += ["|({})|+{}", r"\sqrt[3]{{{}}}*{}", "sin^2({})*{}", r"\frac{{{}}}{{{}}}"]
    forms += [f"{name}({{}})" if f.arity == 1 else f"{name}({{}},{{}})" for name, f in FUNCTIONS.items()]
    return st.builds(str.format, st.sampled_from(forms[:13]) | st.sampled_from(forms), inner, inner)


LEAVES = ["u", "v", "u", "v", "2", "12", ".5", "1e-2", "2.5e3", "pi", "e", "sigma", "gamma", "a_1", "x", "T"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.recursive(st.sampled_from(LEAVES), combined, max_leaves=6))
def test_the_typeset_formula_reads_back_as_the_same_function(text):
    try:
        formula = parse_formula(f"f(u, v) = {text}")
    except FormulaError:
        assume(False)
    assume(r"\cdots" not in formula.latex)
    again = parse_formula(f"f(u, v) = {formula.latex}")
    assert again.parameters == formula.parameters
    np.testing.assert_allclose(values(again), values(formula), rtol=1e-7, atol=1e-9)
