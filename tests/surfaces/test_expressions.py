import gc
import itertools
import math
import weakref

import numpy as np
import pytest

from gdsim.expressions import OPERATIONS, apply, compile_function, differentiate, emit, substitute, variable

x, y, z = map(variable, "xyz")
AWKWARD = [-math.inf, -800.0, -2.5, -1.0, 0.0, 0.3, 1.0, 2.0, 800.0, math.inf, math.nan]


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_dialect_and_folding_give_what_numpy_gives(name):
    inputs = [x, y, z][: OPERATIONS[name].arity]
    scalar, array = (compile_function([apply(name, *inputs)], inputs, d) for d in ("scalar", "array"))
    points = list(itertools.product(AWKWARD, repeat=len(inputs)))
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*np.transpose(points)).astype(float)
        np.testing.assert_array_equal(array(*np.transpose(points))[0], expected)
    for point, wanted in zip(points, expected, strict=True):
        wanted = pytest.approx(wanted, rel=1e-14, nan_ok=True)
        assert apply(name, *point).number == wanted
        try:
            (result,) = scalar(*point)
        except (ArithmeticError, ValueError):
            assert not math.isfinite(wanted.expected) or 0 in point
        else:
            assert float(result) == wanted


def test_array_code_is_recorded_by_running_it():
    def rule(a, b):
        return np.where(
            (a > 0) & ~(b >= 1), np.sqrt(abs(a)) / (2 - b), np.maximum(a, np.float64(0.5) * b) ** 3
        )

    points = np.random.default_rng(0).normal(size=(2, 50))
    np.testing.assert_allclose(compile_function([rule(x, y)], [x, y], "array")(*points)[0], rule(*points))


def test_what_cannot_be_recorded_is_refused():
    with pytest.raises(TypeError, match="branch"):
        bool(x > 0)
    with pytest.raises(TypeError, match="no operation 'sum'"):
        np.sum(x)


def test_equal_subexpressions_are_computed_once():
    statements, _ = emit([np.sin(x + y) * np.sin(x + y), x + y], {x: "a", y: "b"}, "scalar")
    assert statements == ["t0 = a + b", "t1 = math.sin(t0)", "t2 = t1 * t1"]


def test_unused_nodes_are_freed():
    node = weakref.ref(np.cos(x + 12345.678))
    gc.collect()
    assert node() is None


def test_substitution_is_simultaneous_and_folds():
    assert substitute([x - y], {x: y, y: x})[0] is y - x
    assert substitute([x - y**2], {x: 1, y: 3})[0].number == -8


def test_a_name_never_reaches_the_source():
    odd = variable("1/0 #")
    assert compile_function([odd + 1], [odd], "scalar")(2.0) == (3.0,)


def test_a_long_chain_needs_no_recursion_and_few_arrays():
    node = x
    for _ in range(3000):
        node = node * 1.001 + 1
    assert differentiate([node], x)[0].number == pytest.approx(1.001**3000)
    statements, _ = emit([node], {x: "a"}, "array")
    assert {statement.split()[0] for statement in statements} == {"t0"}


def test_the_unused_branch_does_not_spoil_the_slope():
    slope = differentiate([np.where(x > 0, np.sqrt(x), 3 * x)], x)
    with np.errstate(invalid="ignore"):
        assert compile_function(slope, [x], "array")(np.array([-1.0, 4.0]))[0].tolist() == [3, 0.25]
