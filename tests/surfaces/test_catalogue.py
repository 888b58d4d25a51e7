from pathlib import Path

import numpy as np
import pytest

from gdsim.optimizers import kinds
from gdsim.problems.surface import SurfaceSettings, catalogue

CLASSIC = ["sgd", "momentum", "nesterov", "adagrad", "adadelta", "rmsprop", "adam"]


def built(name):
    return SurfaceSettings(name=name).build(0)


def path(name, kind):
    surface, entry = built(name), catalogue()[name]
    stepper = kinds()[kind](lr=entry.rates[kind]).start(surface.start, entry.steps)
    points = [surface.start]
    for _ in range(entry.steps):
        stepper.step(surface)
        points.append(stepper.w.copy())
    return np.array(points)


@pytest.mark.parametrize("name", catalogue())
def test_minima_are_minima_and_the_floor_is_lowest(name):
    surface = built(name)
    for minimum in surface.minima:
        if name in ("ackley", "crease"):
            assert not surface.gradient(minimum).any()
        else:
            assert np.linalg.eigvalsh(surface.hessian(minimum)).min() > 0
            assert abs(np.linalg.solve(surface.hessian(minimum), surface.gradient(minimum))).max() < 1e-12
    axes = [np.linspace(low, high, 201) for low, high in np.reshape(surface.box, (-1, 2))]
    if "saddle" in name:
        assert surface.floor is None
    else:
        assert surface.value(np.meshgrid(*axes)).min() >= surface.floor - 1e-12


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("bowl", [-20.75]),
        ("himmelblau", [0, 0, 0, 0]),
        ("goldstein-price", [3, 30, 84, 840]),
        ("camel", [-1.0316, -1.0316, -0.2155, -0.2155, 2.1043, 2.1043]),
        ("styblinski-tang", [-78.3323, -64.1956, -64.1956, -50.0589]),
        *((name, [0]) for name in ["beale", "rosenbrock", "booth", "matyas", "rastrigin", "ackley"]),
    ],
)
def test_published_values(name, values):
    surface = built(name)
    assert sorted(surface.value(surface.minima.T)) == pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize("name", catalogue())
def test_every_rate_descends_inside_the_box(name):
    surface = built(name)
    assert list(catalogue()[name].rates) == CLASSIC
    for kind in CLASSIC:
        points = path(name, kind)
        assert ((surface.box[::2] <= points) & (points <= surface.box[1::2])).all(), kind
        assert surface.value(points[-1]) < surface.value(points[0]), kind


@pytest.mark.parametrize("name", ["wells", "double-well", "hills", "camel"])
def test_momentum_rolls_past_where_plain_descent_stops(name):
    surface = built(name)
    assert surface.value(path(name, "momentum")[-1]) == pytest.approx(surface.floor, abs=1e-3)
    assert surface.value(path(name, "sgd")[-1]) > surface.floor + 0.5


def test_the_cliff_throws_plain_descent_only():
    longest = {kind: abs(np.diff(path("cliff", kind), axis=0)).max() for kind in ("sgd", "adam")}
    assert longest["sgd"] > 10 * longest["adam"]


def test_the_quadratic_has_the_condition_number_and_rotation_asked_for():
    surface = SurfaceSettings(name="quadratic", parameters={"k": 250, "a": 0.3}).build(0)
    curvatures, axes = np.linalg.eigh(surface.hessian(surface.start))
    assert curvatures == pytest.approx([1, 250])
    assert axes[1, 0] / axes[0, 0] == pytest.approx(np.tan(0.3))
    assert surface.floor == 0


def test_the_manual_lists_every_surface():
    manual = (Path(__file__).parents[2] / "docs" / "surfaces.md").read_text(encoding="utf-8")
    for name, entry in catalogue().items():
        assert f"| `{name}` | {entry.group} | {entry.teaches} |" in manual
