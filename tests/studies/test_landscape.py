import numpy as np
import pytest

from gdsim.problems.training import TrainingSettings
from gdsim.simulation import finish
from gdsim.studies import Landscape


def training(**settings):
    return TrainingSettings.parse({"size": 200} | settings).build(0)


def holds(landscape, weights):
    points, (low, high) = landscape.project(weights), np.reshape(landscape.box, (2, 2)).T
    return ((low < points) & (points < high)).all()


@pytest.mark.parametrize("bias", [True, False])
def test_a_line_has_an_exact_landscape_that_holds_its_optimum(bias):
    problem = training(dataset="line", bias=bias, standardize=False)
    landscape = Landscape.of(problem, [problem.start[None]])
    inputs, targets = problem.data.design[:150, : 1 + bias], problem.data.train_targets
    assert landscape.exact
    assert holds(landscape, np.array([problem.start, np.linalg.lstsq(inputs, targets)[0]]))
    heights = finish(landscape.heights([0, 1, 2], [-1, 3]))
    assert heights.shape == (2, 3)
    assert heights[1, 2] == pytest.approx(np.mean((inputs @ [2, 3][: 1 + bias] - targets) ** 2) / 2)
    assert landscape.loss_at((2, 3)) == pytest.approx(heights[1, 2])
    assert "all 150" in landscape.note


def test_the_plane_is_that_of_the_principal_components():
    problem = training(dataset="moons", hidden=[9])
    moves = np.random.default_rng(0).normal(0, 0.02, (3, 30, problem.start.size))
    paths = list(problem.start + moves.cumsum(axis=1))
    landscape, points = Landscape.of(problem, paths), np.vstack(paths)
    _, lengths, axes = np.linalg.svd(points - points.mean(axis=0))
    np.testing.assert_allclose(landscape.explained, lengths[:2] ** 2 / (lengths @ lengths))
    np.testing.assert_allclose(abs(landscape.axes), abs(axes[:2]), atol=1e-9)
    assert f"{landscape.explained[0]:.1%}" in landscape.labels[0]
    assert holds(landscape, points)
    w = landscape.weights_at([[0.3], [-0.2]])
    np.testing.assert_allclose(landscape.project(w.T), [[0.3, -0.2]])
    assert landscape.loss_at((0.3, -0.2)) == pytest.approx(problem.measure(w[:, 0]).loss)


@pytest.mark.parametrize(
    ("lengths", "explained"),
    [([], 0), ([0], 0), ([0, 0, 0], 0), ([0, 0.1], 1), ([0, 0.1, 0.3], 1), ([0, 0.1, 1e200, np.nan], 1)],
)
def test_paths_that_span_no_plane_still_get_one(lengths, explained):
    problem = training(dataset="moons", hidden=[9])
    path = problem.start + np.reshape(lengths, (-1, 1))
    landscape = Landscape.of(problem, [path])
    np.testing.assert_allclose(landscape.axes @ landscape.axes.T, np.eye(2), atol=1e-12)
    assert landscape.explained == pytest.approx((explained, 0))
    assert holds(landscape, path[:2])
    assert np.abs(landscape.box).max() < 10


def test_a_large_model_is_sampled_and_says_so():
    problem = training(dataset="moons", hidden=[310, 310])
    landscape = Landscape.of(problem, [problem.start * np.linspace(1, 2, 5)[:, None]])
    assert "sample of 16 of the 150" in landscape.note
    assert np.isfinite(finish(landscape.heights([0, 1], [0, 1]))).all()
