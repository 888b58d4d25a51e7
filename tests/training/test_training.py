"""Settings, minibatches, preparation and measurement on the built-in data."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from gdsim.data.datasets import DATASETS
from gdsim.errors import Cancelled, InputError
from gdsim.problems.training import TrainingSettings


def build(seed=0, **given):
    return TrainingSettings.parse(given).build(seed)


def test_importing_loads_no_slow_library():
    slow = "{'sklearn', 'scipy', 'python_calamine', 'chardet'}"
    code = f"import sys, gdsim.problems.training; sys.exit(bool({slow} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", DATASETS)
def test_every_data_set_builds_with_a_fitting_model(name):
    settings = TrainingSettings(table="a,b", target="b", model="linear", l2=0.1).with_source(dataset=name)
    training = settings.build(0)
    assert TrainingSettings.parse(settings.model_dump(mode="json")) == settings
    assert (training.data.task, settings.l2) == (DATASETS[name].task, 0.1)
    assert np.isfinite(training.measure(training.start).loss)
    assert np.isfinite(training.objective(1).gradient(training.start)).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"dataset": "moon"}, "did you mean 'moons'"),
        ({"dataset": "moons", "file": "a.csv"}, "only one source"),
        ({"dataset": "line", "model": "logistic"}, "does not suit a regression"),
        ({"dataset": "iris", "task": "regression"}, "is for classification"),
        ({"dataset": "iris", "target": 2}, "target: applies only to a file"),
        ({"table": "a,b", "target": 0}, "target: should be a name or a number from 1"),
        ({"hidden": [400, 400]}, "weights are more than the limit of 100,000"),
        ({"dataset": "digits", "degree": 9}, "polynomial features are more than the limit"),
        ({"size": 10**9}, "size"),
        ({"start": [1, 2]}, "start: the model has 3 weights"),
    ],
)
def test_bad_settings_name_their_cause(given, message):
    with pytest.raises(InputError, match=message):
        build(**given)


def test_a_chosen_start_lasts_until_the_weights_change():
    settings = TrainingSettings(dataset="line").replace(start=np.array([1.0, 2.0]))
    assert settings.replace(batch_size=5).build(0).start.tolist() == [1, 2]
    assert settings.replace(degree=2).build(0).start.tolist() == [0, 0, 0]


def test_moons_are_split_and_prepared_as_scikit_learn_does():
    x, y = make_moons(5000, noise=0.1, random_state=42)
    train, test, _, test_targets = train_test_split(x, y, random_state=42)
    expand = PolynomialFeatures(3, include_bias=False).fit_transform
    scaler = StandardScaler().fit(expand(train))
    data = build(dataset="moons", degree=3).data
    np.testing.assert_allclose(data.test_inputs, scaler.transform(expand(test)), atol=1e-12)
    np.testing.assert_allclose(data.plane.inputs_at(train), data.train_inputs)
    assert (data.test_targets == test_targets).all() and (data.plane.train == train).all()


def test_nothing_leaks_from_the_test_rows():
    rows = [f"{'' if i % 7 == 0 else i * i},{'ab'[i % 3 == 0]},{i / 3}" for i in range(40)]
    before = build(table="\n".join(["x,kind,y", *rows])).data
    for row in before.row_numbers[len(before.train_targets) :]:
        rows[row - 2] = f"1e9,new,{row}e6"
    after = build(table="\n".join(["x,kind,y", *rows])).data
    assert (after.train_inputs == before.train_inputs).all()
    assert (after.train_targets == before.train_targets).all()
    assert (after.plane.train == before.plane.train).all()


@pytest.mark.parametrize("name", ["wine", "digits"])
def test_the_projection_is_onto_principal_components(name):
    data = build(dataset=name).data
    plane, peer = data.plane, PCA(2, svd_solver="full").fit(data.train_inputs)
    np.testing.assert_allclose(plane.test, peer.transform(data.test_inputs), atol=1e-5)
    np.testing.assert_allclose(plane.inputs_at(plane.test), peer.inverse_transform(plane.test), atol=1e-5)
    assert plane.is_projection and f"{peer.explained_variance_ratio_[1]:.0%}" in plane.labels[1]


@pytest.mark.parametrize("size", [100, 100_000])
def test_batches_depend_on_seed_and_step_alone(size):
    def gradient(training, t):
        return tuple(training.objective(t).gradient(training.start))

    one, two, other = (build(seed, dataset="xor", model="logistic", size=size) for seed in (3, 3, 4))
    steps = [1 + one.steps_per_epoch * epoch for epoch in range(6)]
    forwards = [gradient(one, t) for t in steps]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda t: gradient(two, t), steps[::-1] * 3)) == forwards[::-1] * 3
    assert len({*forwards, gradient(other, 1)}) == 7


def test_estimates_slices_and_landscapes_agree_with_the_measure():
    for name in ("blobs", "moons", "iris", "line"):
        training = build(dataset=name, l1=0.01, init="he")
        stack = np.outer(training.start, [1, -2, 0.5])
        assert training.estimate_is_exact
        assert training.estimate(training.start) == training.measure(training.start)
        exact = [training.measure(w).loss for w in stack.T]
        np.testing.assert_allclose(training.rough_losses(stack), exact, 0.02)  # It samples the rows.
    large = build(dataset="xor", size=100_000)
    assert not large.estimate_is_exact
    assert large.estimate(large.start) == pytest.approx(large.measure(large.start), abs=0.05)
    assert len(list(large.measure_in_slices(large.start))) > 5


def test_drawn_points_of_one_class_can_be_trained_on():
    training = build(points=[[0, 1, 0], [2, 1, 0]], model="logistic")
    assert (training.settings.dataset, training.data.classes) == ("drawn", ("0", "1"))
    assert training.measure(-training.objective(1).gradient(training.start)).loss < np.log(2)


def test_exports_follow_the_source():
    training = build(table="size,kind\n1,cat\n\n2,cat\n5,\n7,dog\n9,dog\n", test_fraction=0.25)
    w = np.array([5.0, 0.0])
    header, *rows = training.predictions_table(w)
    assert header == ("row", "split", "kind", "predicted", "p(cat)", "p(dog)")
    assert [(row[0], row[2], row[3]) for row in rows] == [
        (2, "cat", "cat"), (4, "cat", "cat"), (6, "dog", "dog"), (7, "dog", "dog"),
    ]  # fmt: skip
    assert sorted(row[1] for row in rows) == ["test", "train", "train", "train"]
    assert [row[0] for row in training.weights_table(w)] == ["weight", "size", "bias"]
    assert build(dataset="xor", hidden=[2]).names[3:7] == [
        "y → h1.2",
        "bias → h1.1",
        "bias → h1.2",
        "h1.1 → 0",
    ]


def test_a_build_can_be_cancelled_and_is_remembered():
    def cancel(share):
        if share > 0:
            raise Cancelled

    settings, shares = TrainingSettings(table="x,y\n" + "1,2\n3,4\n" * 2000), []
    with pytest.raises(Cancelled):
        settings.build(0, cancel)
    data = settings.build(0, shares.append).data
    assert shares == sorted(shares) and (shares[-1], data.rows) == (1, 4000)
    assert settings.replace(model="mlp", batch_size=3).build(1).data is data
