import numpy as np
import pytest
import sympy
from sympy.parsing import sympy_parser

from gdsim.problems.surface import SurfaceSettings, catalogue
from gdsim.problems.surface.formula.words import FUNCTIONS

x, y = sympy.symbols("x y", real=True)
NAMES = {
    "x": x,
    "y": y,
    "e": sympy.E,
    "arcsin": sympy.asin,
    "arccos": sympy.acos,
    "arctan": sympy.atan,
    "log2": lambda a: sympy.log(a, 2),
    "log10": lambda a: sympy.log(a, 10),
    "pow": sympy.Pow,
    "hypot": lambda a, b: sympy.sqrt(a**2 + b**2),
    "sigmoid": lambda a: 1 / (1 + sympy.exp(-a)),
    "square": lambda a: a**2,
    "softplus": lambda a: sympy.log(1 + sympy.exp(a)),
    "log1p": lambda a: sympy.log(1 + a),
    "expm1": lambda a: sympy.exp(a) - 1,
    "cbrt": lambda a: sympy.Piecewise((sympy.cbrt(a), a > 0), (-sympy.cbrt(-a), True)),
    "max": lambda a, b: sympy.Piecewise((a, a > b), (b, True)),
    "min": lambda a, b: sympy.Piecewise((a, a < b), (b, True)),
    "abs": lambda a: sympy.Piecewise((a, a > 0), (-a, True)),
    "relu": lambda a: sympy.Piecewise((a, a > 0), (0, True)),
    # Valid between -1 and 1, where the tests call them.
    "sign": lambda a: sympy.Piecewise((1, a > 0), (-1, True)),
    "floor": lambda a: sympy.Piecewise((0, a > 0), (-1, True)),
    "ceil": lambda a: sympy.Piecewise((1, a > 0), (0, True)),
}


def typed(text, **settings):
    return SurfaceSettings(formula=text, **settings).build(0)


def assert_matches_sympy(surface, text, points):
    rules = (*sympy_parser.standard_transformations, sympy_parser.convert_xor)
    rules += (sympy_parser.implicit_multiplication,)
    f = sympy.parse_expr(text, NAMES | surface.settings.parameters, rules)
    variables = (x, y)[: len(points)]
    gradient = [f.diff(v) for v in variables]
    hessian = [[g.diff(v) for v in variables] for g in gradient]
    for ours, exact in [(surface.value, f), (surface.gradient, gradient), (surface.hessian, hessian)]:
        reference = sympy.lambdify(variables, exact, "math")
        together = ours(points)
        for index, point in enumerate(points.T):
            for result in (ours(point), together[..., index]):
                np.testing.assert_allclose(result, reference(*point), rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("name", catalogue())
def test_built_in_surfaces_match_sympy(name):
    surface = SurfaceSettings(name=name).build(0)
    points = np.random.default_rng(0).uniform(surface.box[::2], surface.box[1::2], (5, len(surface.names))).T
    text = surface.formula.text.replace("|x|", "abs(x)").replace("|y|", "abs(y)")
    assert_matches_sympy(surface, text, points)


CALLS = [f"y*{name}(x*y)" if f.arity == 1 else f"{name}(x*y, y^2)" for name, f in FUNCTIONS.items()]


@pytest.mark.parametrize("text", [*CALLS, "x/y", "x^y", "2^(x*y)", "x^-3*y^17", "(x*y)^1.5", "abs(x-y)^3"])
def test_every_function_matches_sympy(text):
    assert_matches_sympy(typed(text), text, np.array([[0.3, 0.9], [0.8, 0.4]]))


@pytest.mark.parametrize(
    "text", ["|x|+|y|", "sqrt(x^2+y^2)", "(x^2+y^2)^0.3", "max(x,-x)+relu(y)", "sqrt|x y|", "(x^2+y^2)^a"]
)
def test_a_kink_has_slope_zero_and_finite_curvature(text):
    surface = typed(text)
    assert surface.gradient([0, 0]).tolist() == [0, 0]
    assert np.isfinite(surface.hessian([0, 0])).all()


def test_the_square_of_a_kink_is_smooth():
    assert typed("|x|^2").hessian([0]).tolist() == [[2]]


@pytest.mark.parametrize("text", ["log(x)", "sqrt(x)^2", "x^(1/3)", "0 log(x)", "max(log(x), 0)", "asin(x)"])
def test_outside_the_domain_all_is_nan(text):
    surface = typed(text)
    for w in ([-2.0], [[-2.0, -3.0]]):
        assert np.isnan([surface.value(w), surface.gradient(w)[0], surface.hessian(w)[0, 0]]).all()


def test_poles_and_overflow_neither_raise_nor_warn():
    assert np.isnan(typed("x/x").value([0]))
    assert typed("exp(x)").gradient([1000]).tolist() == [np.inf]
    assert typed("x + 1/a", parameters={"a": 0}).value([[1, 2]]).tolist() == [np.inf, np.inf]
    assert np.isnan(typed("exp(x)").hessian_vector([1000], [0])).all()


@pytest.mark.parametrize("name", ["beale", "goldstein-price", "camel"])
def test_polynomials_agree_to_the_bit_alone_and_together(name):
    surface = SurfaceSettings(name=name).build(0)
    points = np.random.default_rng(1).normal(size=(2, 100))
    np.testing.assert_array_equal(surface.gradient(points).T, [surface.gradient(p) for p in points.T])
