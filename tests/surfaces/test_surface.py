import pickle
import tomllib

import numpy as np
import pytest
import tomli_w

import gdsim
from gdsim.errors import InputError
from gdsim.problems.surface import SurfaceSettings
from gdsim.problems.surface.formula import FormulaError


def test_the_default_is_the_bowl_spelled_out():
    settings = SurfaceSettings()
    assert (settings.name, settings.start, settings.box) == ("bowl", (-7, 2), (-8, 12, -3, 3))
    assert len({settings, SurfaceSettings(name="Bowl")}) == 1


@pytest.mark.parametrize("given", [{"name": "quadratic"}, {"formula": "λ x²", "start": [1e15]}])
def test_saving_and_pickling_keep_everything(given):
    settings = SurfaceSettings.parse(given)
    assert SurfaceSettings.parse(tomllib.loads(tomli_w.dumps(settings.model_dump()))) == settings
    surface = settings.build(0)
    gradient = surface.gradient(surface.start)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(surface)).gradient(surface.start), gradient)


@pytest.mark.parametrize("text", ["x^2+y^2", "log(x)+log(y)", "sqrt(1-x^2-y^2)", "log(-y)", "relu(x)"])
def test_a_typed_formula_starts_on_a_slope(text):
    surface = SurfaceSettings(formula=text).build(0)
    assert np.isfinite(surface.value(surface.start))
    assert np.linalg.norm(surface.gradient(surface.start)) > 0


def test_the_box_holds_the_start_unless_it_is_given():
    xmin, xmax, ymin, ymax = SurfaceSettings(formula="x y", start=(40, -300)).box
    assert xmin < 40 < xmax
    assert ymin < -300 < ymax
    assert 100 < SurfaceSettings(formula="x^2", box=(100, 101)).start[0] < 101
    assert SurfaceSettings(start=(9, 9), box=(0, 1, 0, 1)).box == (0, 1, 0, 1)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"name": "rosenbrok"}, "name: .*did you mean 'rosenbrock'"),
        ({"name": "bowl", "formula": "x"}, "name or formula"),
        ({"formula": "x +"}, "formula: at position 4"),
        ({"start": [1]}, r"start: should be \[x, y\]"),
        ({"formula": "x", "start": [1, 2]}, r"start: should be \[x\]"),
        ({"start": [1, float("nan")]}, r"start\[2\]"),
        ({"box": [0, 1, 0]}, "box: should be"),
        ({"box": [0, 1, 2, 2]}, "box: ymin"),
        ({"box": [0, 1e-300, 0, 1]}, "box: .*too close"),
        ({"box": [-1e308, 1e308, 0, 1]}, "box: .*between"),
        ({"parameters": {"a": 1}}, "parameters: .*'a'"),
        ({"name": "quadratic", "parameters": {"q": 1}}, "parameters: unknown parameter 'q'"),
        ({"noise": -1}, "noise"),
    ],
)
def test_mistakes_name_their_field(given, message):
    with pytest.raises(InputError, match=message):
        SurfaceSettings.parse(given)


def test_editing_the_formula_keeps_what_still_applies():
    quadratic = SurfaceSettings(name="quadratic", start=(1, 2), noise=0.5)
    assert quadratic.with_formula(quadratic.text) == quadratic
    edited = quadratic.with_formula("k x^2 + b y^2")
    assert (edited.name, edited.start, edited.box, edited.noise) == ("", (1, 2), quadratic.box, 0.5)
    assert edited.parameters == {"k": 10, "b": 1}
    curve = edited.with_formula("x^2")
    assert (curve.start, curve.box) == ((1,), (-5, 5))
    again = curve.with_formula("x y")
    assert (again.start, again.box) == ((1, 2), (-5, 5, -5, 5))
    with pytest.raises(FormulaError):
        curve.with_formula("")


def test_sliders_reach_their_values():
    controls = {control.name: control for control in SurfaceSettings(name="quadratic").parameter_controls()}
    assert (controls["k"].title, controls["k"].log) == ("Condition number", True)
    (control,) = SurfaceSettings(formula="a x", parameters={"a": -250}).parameter_controls()
    assert control.span[0] < -250


def test_minima_are_dropped_where_the_parameters_may_move_them():
    surface = SurfaceSettings(name="quadratic", parameters={"k": -1}).build(0)
    assert (surface.minima.shape, surface.floor) == ((0, 2), None)


@pytest.mark.parametrize("members", [(), (2,), (3, 4), (0,)])
@pytest.mark.parametrize(("text", "size"), [("7", 2), ("x^2", 1), ("x + y^2", 2)])
def test_results_have_their_full_shape(text, size, members):
    seen = SurfaceSettings(formula=text, noise=1.0).build(0).objective(1)
    w = np.ones((size, *members))
    assert np.shape(seen.value(w)) == members
    assert seen.gradient(w).shape == seen.hessian_vector(w, w).shape == w.shape
    assert seen.hessian(w).shape == (size, *w.shape)


def test_hessian_vector_is_the_change_in_the_gradient():
    surface = SurfaceSettings(name="beale").build(0)
    w, v = np.random.default_rng(0).normal(size=(2, 2, 5))
    change = (surface.gradient(w + 1e-6 * v) - surface.gradient(w - 1e-6 * v)) / 2e-6
    np.testing.assert_allclose(surface.hessian_vector(w, v), change, rtol=1e-6)


def test_noise_depends_only_on_seed_and_step():
    settings = SurfaceSettings(noise=3.0)
    surface = settings.build(5)
    noise = np.array([surface.noise_at(t) for t in range(1, 5001)])
    assert len(np.unique(noise)) == noise.size
    assert (noise.mean(), noise.std()) == pytest.approx((0, 3), abs=0.1)
    np.testing.assert_array_equal(settings.replace(name="beale").build(5).noise_at(2000), noise[1999])
    assert (settings.build(6).noise_at(1) != noise[0]).all()

    w = np.array([[1.0, 2.0], [3.0, 4.0]])
    np.testing.assert_array_equal(surface.objective(7).gradient(w), surface.gradient(w) + noise[6, :, None])
    assert surface.objective(7).noisy


def test_without_noise_a_step_sees_the_surface_itself():
    surface = SurfaceSettings().build(0)
    assert surface.objective(3) is surface
    assert not surface.noisy


@pytest.mark.parametrize(
    "text",
    ["7", "x - x", "0*x", "0 sin(w)", "x/x", "x^0", "(x+1)^2 - x^2 - 2x", "sin^2 x + cos^2 x", "L(w) = a"],
)
def test_a_formula_that_does_not_depend_on_its_variables_says_so(text):
    assert "does not depend on" in SurfaceSettings(formula=text).file_warning()


@pytest.mark.parametrize("text", ["floor(x)", "relu(x - 1e9)", "exp(-1e9 (x - 3.3)^2)", "1e-300 x", "0x + y"])
def test_one_that_is_only_flat_nearly_everywhere_does_not(text):
    assert not SurfaceSettings(formula=text).file_warning()


def test_a_third_coordinate_that_became_a_slider_is_pointed_out():
    assert "z is a slider" in SurfaceSettings(formula="x^2 + y^2 + z^2").file_warning()
    assert not SurfaceSettings(formula="f(x, y) = x^2 + y^2 + z^2").file_warning()


def test_a_letter_with_a_value_is_a_parameter_and_stays_one_in_edits():
    settings = SurfaceSettings(formula="(w - a)^2", parameters={"a": 3})
    assert pickle.loads(pickle.dumps(settings.parsed)).names == ("w",)
    assert settings.with_formula("(w - a)^4").build(0).value([1]) == 16
    assert settings.with_formula("a^2 + b^2").parsed.names == ("a", "b")


def test_what_was_typed_on_the_way_does_not_change_the_reading():
    settings = SurfaceSettings().with_formula("x + sigma").with_formula("x + sigma(x)")
    assert settings.build(0).value([0]) == 0.5
    with pytest.raises(FormulaError, match="unknown function"):
        settings.with_formula("x + g").with_formula("x + g(x)")


def test_messages_and_csv_files_use_the_formulas_names(tmp_path):
    with pytest.raises(InputError, match=r"start: should be \[w, b\]"):
        SurfaceSettings.parse({"formula": "w^2 + b^2", "start": [1]})
    problem = {"formula": "L(b, w1) = w1^2 + 2b^2", "start": [1, 3]}
    experiment = gdsim.Experiment(problem=problem, optimizers=[{"kind": "sgd", "lr": 0.1}], steps=1)
    gdsim.run(experiment).write_csv(tmp_path / "steps.csv")
    header, _, last = (
        line.split(",") for line in (tmp_path / "steps.csv").read_text("utf-8-sig").splitlines()
    )
    assert header[4:6] == ["b", "w1"]
    assert list(map(float, last[4:6])) == pytest.approx([0.6, 2.4])
