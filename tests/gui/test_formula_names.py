import numpy as np


def test_the_window_uses_the_formulas_names(user):
    user.type("Formula", "J(theta) = theta_1^2 + 2theta_0^2")
    user.type("Start θ₀", "3")
    user.type("Start θ₁", "-1")
    assert user.playback.frame.standings[0].loss == 19
    assert user.plot.axes()[1:3] == ("θ₀", "θ₁")
    user.press("Right")
    assert user.plot.field.describe(np.array([1.0, 2.0])).startswith("θ₀ 1   θ₁ 2")
    assert "3  θ₀\n−1  θ₁" in user.texts(user.window.panel.inspector)
    user.type("Formula", "(w - 3)^2")
    assert user.plot.axes()[1:3] == ("w", "f(w)")


def test_a_constant_formula_is_pointed_out_only_when_the_typing_ends(user):
    user.type("Formula", "w - w", enter=False)
    assert "does not depend" not in user.texts(user.window.panel.problem)
    user.type("Formula", "w - w")
    assert "does not depend on w" in user.texts(user.window.panel.problem)
    user.type("Formula", "w^2")
    assert "does not depend" not in user.texts(user.window.panel.problem)
