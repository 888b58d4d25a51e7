import pickle
from math import cos, e, exp, log, pi, sin, sqrt

import numpy as np
import pytest
import ziamath
from hypothesis import given, settings
from hypothesis import strategies as st

from gdsim.problems.surface.formula import FormulaError, parse_formula
from gdsim.problems.surface.formula.words import FUNCTIONS

x, y = 0.7, 1.9


def value(text):
    formula = parse_formula(text)
    return formula.value_at(np.array([x, y][: formula.dimensions]), [3.0] * len(formula.parameters))[0]


SPELLINGS = [
    (x**2, ["x^2", "x**2", "x²", "X^2", "𝑥²", "xx", "x^{2}", "pow(x, 2)", "y = x^2", "f(x) := x²", "w1^2"]),
    (x * y, ["xy", "x y", "x×y", "x·y", "x1x2", "w_1 w_{2}", "θ1θ2", "theta1*theta2", "x₁x₂", "z = xy"]),
    (x - y, ["x−y", "x – y", "f(x,y) = x-y", "+x+-y", "L(w1, w2) = w1 - w2", "x\n-\ty"]),
    (x * (y + 1), ["x(y+1)", "x[y+1]", "{x}{y+1}", "(y+1)x"]),
    (x / 2, ["x÷2", "1/2 x", "1/2(x)", "½x", ".5x", "5e-1x", "x^1/2"]),
    (sin(x) ** 2, ["sin^2(x)", "sin²x", "sin^2 x", "sin(x)^2", "SIN(X)**2", "np.sin(x)*math.sin(x)"]),
    (sin(x) * cos(y), ["sin x cos y", "sinxcosy", "sin(x)cos(y)"]),
    (sin(2 * pi * x), ["sin 2 pi x", "sin(2πx)", "sin2pix"]),
    (sin(x) / x, ["sin x / x"]),
    (sin(x**2), ["sin x^2", "-sin -x²"]),
    (abs(abs(x) - y), ["||x|-y|", "abs(x-y)", "|x-y||-1|"]),
    (log(y - x), ["ln|x-y|", "log(y-x)"]),
    (sqrt(x**2 + y**2), ["√(x²+y²)", "hypot(x,y)", "(x^2+y^2)^(1/2)"]),
    (2 * exp(x), ["2e^x", "2exp(x)", "2E^x"]),
    (2 * e - x, ["2e-x"]),
    (exp(-(x**2)), ["e^-x^2", "e^{-x²}"]),
    (-(x**2), ["-x^2", "-x²"]),
    (1 / x, ["x^-1", "x⁻¹"]),
    (x ** (y**2), ["x^y^2", "x**y**2"]),
    (3 * x**2 * y, ["3x^2y", "3x²y", "ax^2y", "alpha x^2 y", "a_1 x^2 y"]),
    (x / y / 2 - 1 - y, ["x/y/2 - 1 - y"]),
    (y, ["max(x, y, 1)", "w2", "x_2", "relu(y) + relu(-x)"]),
]


@pytest.mark.parametrize(("text", "expected"), [(text, v) for v, texts in SPELLINGS for text in texts])
def test_what_people_write(text, expected):
    assert value(text) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "position", "words"),
    [
        ("", 0, "empty"),
        ("x +", 3, "missing after '+'"),
        ("x * / y", 4, "missing before '/'"),
        ("2(x+1", 1, "never closed"),
        ("x)", 1, "closes nothing"),
        ("(x]", 2, "expected ')'"),
        ("x² + $", 5, "no meaning"),
        ("f(x,y) = x2 + 1", 9, "x^2"),
        ("x3", 0, "x^3"),
        ("x[3]", 0, "two at most"),
        ("a1 x", 0, "a_1"),
        ("x1 + y", 5, "two ways"),
        ("1 + sinn(x)", 4, "did you mean 'sin'"),
        ("foo(x)", 0, "unknown function 'foo'"),
        ("sine(x)", 0, "unknown function"),
        ("epx(x)", 0, "unknown function"),
        ("log3(x)", 0, "log3"),
        ("log2.5", 0, "unknown"),
        ("lr x", 0, "one letter"),
        ("Asin(x)", 0, "A*sin"),
        ("1,5", 1, "1.5"),
        ("2 3", 2, "operator"),
        ("2½", 1, "operator"),
        ("1/2x", 3, "1/(2x)"),
        ("x/y(x+1)", 3, "two ways"),
        ("e^2x", 3, "e^(2x)"),
        ("√2x", 1, "sqrt(2x)"),
        ("sin x y", 6, "two ways"),
        ("sin x (y+1)", 6, "two ways"),
        ("sin + x", 4, "sin(x)"),
        ("sin^-1(x)", 5, "arcsin"),
        ("x²^3", 2, "brackets"),
        ("max(x)", 0, "two or more"),
        ("max|x, y|", 0, "round brackets"),
        ("y = x + y", 2, "equation"),
        ("x + y = 1", 6, "heading"),
        ("a + b + c", 8, "two variables at most"),
        ("x + 9^9^9", 4, "too large"),
        ("1e999", 0, "too large"),
        ("x + log(-1)", 4, "undefined"),
        ("x/(1-1)", 2, "zero"),
        ("__import__('os')", 0, "no meaning"),
        ("x.real", 1, "no meaning"),
        pytest.param("x+" * 10**6, 1000, "1000 characters", id="long"),
        pytest.param("(" * 400 + "x" + ")" * 400, 335, "64 deep", id="deep"),
        pytest.param("x" * 400, 0, "300 operations", id="large"),
        pytest.param("+".join(f"a_{n}" for n in range(10, 40)) + "+x", 120, "24 parameters", id="sliders"),
    ],
)
def test_a_mistake_is_named_and_placed(text, position, words):
    with pytest.raises(FormulaError) as caught:
        parse_formula(text)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.position == position
    assert words in str(error)
    assert f"position {position + 1}" in str(error)


@pytest.mark.parametrize(
    ("text", "dimensions", "parameters"),
    [("b x + a + b", 1, ("b", "a")), ("y", 2, ()), ("pi + e", 2, ()), ("lambda w1 + λ + A", 1, ("λ", "A"))],
)
def test_variables_and_parameters(text, dimensions, parameters):
    formula = parse_formula(text)
    assert (formula.dimensions, formula.parameters) == (dimensions, parameters)


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("z = 1 + ((y))*x", "1 + y x"),
        ("(x+1)/(2y)", r"\frac{x + 1}{2 y}"),
        ("x-(y-1)+(x*y)", r"x - \left(y - 1\right) + x y"),
        ("2*3*-x", r"2 \cdot 3 \left(-x\right)"),
        ("(x^2)^(y+1)", r"\left(x^{2}\right)^{y + 1}"),
        ("2.5e-3 w1²", r"2.5 \cdot 10^{-3} w_{1}^{2}"),
        ("sqrt(abs(x))/x", r"\frac{\sqrt{\left|x\right|}}{x}"),
    ],
)
def test_latex_keeps_the_order_and_drops_spare_brackets(text, latex):
    assert parse_formula(text).latex == latex


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_is_typeset(name):
    latex = parse_formula(f"{name}(x)" if FUNCTIONS[name].arity == 1 else f"{name}(x, y)").latex
    assert "\\" not in "".join(ziamath.Latex(latex).mathml.itertext())


def test_a_deep_formula_is_abridged_but_computed_whole():
    text, expected = "x", x
    for _ in range(40):
        text, expected = f"sin({text})", sin(expected)
    latex = parse_formula(text).latex
    assert r"\cdots" in latex
    assert latex.count(r"\left") == latex.count(r"\right") < 10
    assert value(text) == pytest.approx(expected)


PIECES = [*"xyae12.,+-*/^()[]{}|²⁻⁽½√π_= ", "sin", "max", "log", "x1", "w_2", "1e3", "**", "9^9", "np."]


@settings(max_examples=1000, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join) | st.text(max_size=8))
def test_any_text_gives_a_formula_or_a_placed_mistake(text):
    try:
        formula = parse_formula(text)
    except FormulaError as error:
        assert 0 <= error.position <= len(text)
    else:
        hessian = formula.hessian_at(np.zeros(formula.dimensions), [0.0] * len(formula.parameters))
        assert [type(entry) for entry in hessian] == [float] * formula.dimensions**2


def joined(inner):
    pairs = st.tuples(inner, st.sampled_from("+-*/"), inner).map("".join)
    return pairs | inner.map("({})".format) | inner.map("-{}".format) | inner.map("({})**2".format)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.recursive(st.sampled_from(["x", "y", "2.5", "y**x", "x**-3"]), joined, max_leaves=8))
def test_precedence_is_pythons(text):
    try:
        expected = eval(text, {"x": x, "y": y})
    except ZeroDivisionError:
        return
    assert value(text) == pytest.approx(expected, rel=1e-9, abs=1e-9)
