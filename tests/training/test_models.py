"""Derivatives against finite differences, and optima against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn import linear_model, metrics

from gdsim.optimizers import kinds
from gdsim.problems.training import TrainingSettings


def build(seed=0, **given):
    return TrainingSettings(**given).build(seed)


def differences(f, w, h=1e-6):
    return np.array([(f(w + step) - f(w - step)) / (2 * h) for step in h * np.eye(len(w))])


def optimum(training):
    whole = training.objective(1)
    options = {"gtol": 1e-11}
    return minimize(
        whole.value,
        training.start,
        jac=whole.gradient,
        hess=whole.hessian,
        method="trust-exact",
        options=options,
    ).x


@settings(max_examples=80)
@given(
    dataset=st.sampled_from(["xor", "sine", "iris"]),
    hidden=st.sampled_from([(), (1,), (3,), (3, 2)]),
    activation=st.sampled_from(["relu", "tanh", "sigmoid"]),
    bias=st.booleans(),
    penalty=st.sampled_from([0.0, 0.1]),
    reduction=st.sampled_from(["mean", "sum"]),
    batch_size=st.sampled_from([0, 1, 7]),
)
def test_derivatives_match_finite_differences(penalty, **given):
    training = build(model="mlp", size=30, l1=penalty, l2=2 * penalty, **given)
    w, v = np.random.default_rng(1).normal(size=(2, len(training.start)))
    batch = training.objective(4)
    hessian = differences(batch.gradient, w)
    np.testing.assert_allclose(batch.gradient(w), differences(batch.value, w), atol=1e-6, rtol=1e-6)
    np.testing.assert_allclose(batch.hessian(w), hessian, atol=1e-6, rtol=1e-6)
    np.testing.assert_allclose(batch.hessian_vector(w, v), hessian @ v, atol=1e-5, rtol=1e-6)
    assert sum(map(np.prod, batch.shapes)) == len(w) == len(training.names)


@pytest.mark.parametrize("batch_size", [50, 1000])
def test_an_epoch_of_summed_batches_adds_up_to_the_whole(batch_size):
    given = {"dataset": "moons", "reduction": "sum", "l2": 0.01}
    whole, split = build(batch_size=0, **given), build(batch_size=batch_size, **given)
    w, batches = whole.start, [split.objective(t + 1) for t in range(split.steps_per_epoch)]
    np.testing.assert_allclose(sum(b.gradient(w) for b in batches), whole.objective(1).gradient(w), atol=1e-9)
    assert sum(b.value(w) for b in batches) == pytest.approx(3750 * whole.measure(w).loss)
    assert batches[0].noisy and not whole.objective(1).noisy


def test_the_classic_logistic_optimum():
    training = build(dataset="blobs", test_fraction=0.0, batch_size=0)
    w = optimum(training)
    loss, accuracy, test_loss, _ = training.measure(w)
    assert (round(loss, 6), round(accuracy, 4)) == (0.040915, 0.9833)
    assert np.isnan(test_loss)
    own = dict(training.weights_in_own_units(w))
    assert own == pytest.approx({"x": 0.5823, "y": 2.1549, "bias": 11.685}, rel=1e-4)


# The newest scikit-learn prefers `alpha`, which the one for Python 3.11 lacks.
@pytest.mark.filterwarnings("ignore:'C' was deprecated")
@pytest.mark.parametrize("dataset", ["breast-cancer", "wine"])
def test_penalised_logistic_and_softmax_optima(dataset):
    training = build(dataset=dataset, l2=0.05, batch_size=0)
    data, w = training.data, optimum(training)
    peer = linear_model.LogisticRegression(C=1 / (0.05 * len(data.train_targets)), tol=1e-10, max_iter=1000)
    peer.fit(data.train_inputs, data.train_targets)
    expected = peer.predict_proba(data.test_inputs)
    np.testing.assert_allclose(training.predict(w, data.test_inputs), expected, atol=1e-5)
    guesses, found = expected.argmax(axis=1), training.measure(w)
    assert found.test_loss == pytest.approx(metrics.log_loss(data.test_targets, expected), abs=1e-5)
    assert found.test_accuracy == metrics.accuracy_score(data.test_targets, guesses)
    assert (training.confusion(w, test=True) == metrics.confusion_matrix(data.test_targets, guesses)).all()


@pytest.mark.parametrize("standardize", [True, False])
def test_polynomial_least_squares_in_own_units(standardize):
    training = build(dataset="parabola", model="linear", degree=3, batch_size=0, standardize=standardize)
    data, w = training.data, optimum(training)
    fit = np.polyfit(data.plane.train[:, 0], data.target_in_own_units(data.train_targets), 3)
    expected = dict(zip(["x^3", "x^2", "x", "bias"], fit, strict=True))
    assert dict(training.weights_in_own_units(w)) == pytest.approx(expected)
    predicted = training.predict(w, data.plane.inputs_at(data.plane.test))
    np.testing.assert_allclose(predicted, np.polyval(fit, data.plane.test[:, 0]))
    truth = data.target_in_own_units(data.test_targets)
    assert training.measure(w).test_accuracy == pytest.approx(metrics.r2_score(truth, predicted))


def test_the_elastic_net_optimum_is_stationary():
    training = build(dataset="diabetes", l1=0.03, l2=0.01, batch_size=0)
    peer = linear_model.ElasticNet(alpha=0.04, l1_ratio=0.75, tol=1e-13, max_iter=10_000)
    peer.fit(training.data.train_inputs, training.data.train_targets)
    w = np.append(peer.coef_, peer.intercept_)
    gradient = training.objective(1).gradient(w)
    assert 0 < np.count_nonzero(peer.coef_) < 10
    assert np.abs(gradient[w != 0]).max() < 1e-9
    assert np.abs(gradient).max() <= 0.03


@pytest.mark.parametrize("bias", [True, False])
def test_a_network_in_own_units_predicts_the_same(bias):
    training = build(dataset="sine", hidden=[4], activation="tanh", bias=bias)
    own = np.array([value for _, value in training.weights_in_own_units(training.start)])
    by_hand = np.tanh(training.data.plane.test * own[:4] + own[4:8]) @ own[8:12] + own[12]
    np.testing.assert_allclose(training.predict(training.start, training.data.test_inputs), by_hand)


@pytest.mark.parametrize("given", [{"dataset": "blobs"}, {"dataset": "moons"}, {"dataset": "iris"}])
def test_huge_logits_neither_overflow_nor_cap_the_loss(given):
    training = build(init="normal", **given)
    direction = training.start.copy()
    direction *= 1 if training.measure(direction).accuracy < 0.9 else -1
    near, far = (training.measure(scale * direction).loss for scale in (1e4, 1e6))
    assert 1000 < 99 * near < far < np.inf
    with np.errstate(all="ignore"):
        assert np.isfinite(training.objective(1).gradient(1e6 * direction)).all()
    np.testing.assert_allclose(training.predict(1e6 * direction, training.data.test_inputs).sum(axis=1), 1)


def test_hidden_biases_lift_the_moons_network_off_its_plateau():
    def accuracy(bias):
        given = {"init": "normal", "standardize": False, "reduction": "sum", "bias": bias}
        training = build(dataset="moons", **given)
        w = training.start
        with np.errstate(all="ignore"):
            for t in range(1, 751):
                w = w - 0.01 * training.objective(t).gradient(w)
        return training.measure(w).test_accuracy

    assert accuracy(bias=False) < 0.9 < 0.97 < accuracy(bias=True)


@pytest.mark.parametrize(
    ("kind", "given", "loss"),
    [
        ("sgd", {}, 0.0434),
        ("adagrad", {}, 0.0457),
        ("momentum", {"momentum": 0.9}, 0.0415),
        ("rmsprop", {"rho": 0.95}, 0.0415),
        ("adam", {}, 0.0415),
    ],
)
def test_the_classic_logistic_race(kind, given, loss):
    training = build(dataset="blobs", test_fraction=0.0, batch_size=150)
    steps = 40 * training.steps_per_epoch
    descent = kinds()[kind](lr=0.2, **given).start(training.start, steps)
    with np.errstate(all="ignore"):
        for t in range(1, steps + 1):
            descent.step(training.objective(t))
    found = training.measure(descent.w)
    assert (found.loss, found.accuracy) == pytest.approx((loss, 0.9835), abs=1e-3)
