"""Notation that means something else in the place that it was copied from."""

import pytest

from gdsim.errors import InputError
from gdsim.problems.surface import SurfaceSettings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x.^2.^3", "MATLAB reads"),
        ("x.^(y + 1).^2", "MATLAB reads"),
        ("@(x) x^2^3", "MATLAB reads"),
        ("x^{(1)}+2x^{(2)}", "raised index"),
    ],
)
def test_two_readings_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        SurfaceSettings.parse({"formula": text})


@pytest.mark.parametrize(("text", "value"), [("(x.^2).^3", 64), ("x.^(2.^3)", 256), ("x.^2.*x.^3", 32)])
def test_brackets_settle_a_chain_of_powers(text, value):
    assert SurfaceSettings(formula=text).build(0).value([2.0]) == value


def test_a_coefficient_that_became_a_variable_is_pointed_out():
    assert "λ is optimised too" in SurfaceSettings(formula=r"\lambda w^2 + (w-1)^2").file_warning()
    for text in r"f(w) = \lambda w^2 + (w-1)^2", "w^2 + 2b^2", "u v", "x^2 + y", "w_1^2 + w_2":
        assert not SurfaceSettings(formula=text).file_warning()
