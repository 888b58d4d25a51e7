import json

import numpy as np
import pytest

import gdsim
from gdsim.errors import InputError
from gdsim.optimizers import Adam
from gdsim.optimizers.registry import BUILT_IN
from gdsim.simulation import run
from gdsim.studies import default_vary, parse_vary, sweep, sweep_stages

BLOBS = {"dataset": "blobs", "size": 300}


def assert_agrees_with_single_runs(experiment, found, cells):
    for cell in cells:
        optimizer = experiment.optimizers[0].replace(**found.settings_at(*cell))
        single = run(experiment.with_optimizer(0, optimizer)).runs[0]
        assert found.diverged[cell] == (single.status == "diverged")
        if not found.diverged[cell]:
            assert found.loss[cell] == pytest.approx(single.loss, rel=1e-6, abs=1e-9)


def test_the_stability_boundary_of_momentum(make):
    found = sweep(make("bowl", 1500, kind="momentum"), ["lr=0.01:0.12:45:linear", "momentum=0:0.9:19"])
    lr, momentum = np.meshgrid(*(axis.values for axis in found.axes))
    excess = lr / (2 * (1 + momentum) / 40)
    assert found.diverged[excess > 1.01].all()
    assert not found.diverged[excess < 0.9999].any()
    np.testing.assert_allclose(found.loss[excess < 0.99], found.floor)
    assert np.isfinite(found.steps[excess < 0.99]).all()
    assert np.isnan(found.steps[found.diverged]).all()


def test_steps_to_converge_on_a_parabola(make):
    found = sweep(make({"formula": "x^2", "start": [4]}, 100, kind="sgd"), ["lr=0.01:0.4:12"])
    arrival, rest = np.ceil(np.log([[1e-3], [1e-4]]) / np.log(1 - 2 * found.axes[0].values))
    np.testing.assert_array_equal(found.steps[0], np.where(rest <= 90, arrival, np.nan))


@pytest.mark.parametrize("kind", BUILT_IN)
def test_every_setting_of_every_rule_agrees_with_the_single_run(make, kind):
    experiment = make("himmelblau", 6, kind=kind, schedule="step", lr_every=2)
    optimizer = experiment.optimizers[0]
    assert [parse_vary(text, optimizer).name for text in default_vary(experiment, 0)][:1] == ["lr"]
    for control in optimizer.controls()[1:]:
        if control.type in (int, float) and control.applies_to(optimizer):
            found = sweep(experiment, ["lr=0.001:0.01:3", "{}={}:{}:2".format(control.name, *control.span)])
            assert_agrees_with_single_runs(experiment, found, [(0, 2), (1, 1)])


def test_only_the_settings_after_a_branch_are_varied(make):
    experiment = make({"name": "bowl", "noise": 1.0}, 40, kind="adam", earlier=[{"lr": 0.5, "until": 11}])
    assert_agrees_with_single_runs(experiment, sweep(experiment, ["lr=0.01:1:3"]), np.ndindex(1, 3))


def test_training(make, tmp_path):
    experiment = make(BLOBS | {"model": "logistic"}, 60, kind="momentum")
    found = sweep(experiment, ["lr=1e-4:1e12:5", "momentum=0:0.9:2"])
    assert_agrees_with_single_runs(experiment, found, np.ndindex(2, 5))
    assert found.diverged[:, -1].all()
    assert not found.pending.any()
    assert np.isnan(found.steps[:, 0]).all()
    assert found.steps.flat[np.nanargmin(found.loss)] < 60
    assert json.loads(json.dumps(found.to_data(), allow_nan=False))["best"]["loss"] == np.nanmin(found.loss)
    found.save_npz(tmp_path / "sweep.npz")
    with np.load(tmp_path / "sweep.npz") as saved:
        assert saved["names"].tolist() == ["lr", "momentum"]


def test_an_axis_reads_back_from_its_text():
    axis = parse_vary(" LR = 1e-4 : 1 : 5 ", Adam())
    assert (axis.name, axis.title, axis.log) == ("lr", "Learning rate", True)
    np.testing.assert_allclose(axis.values, [1e-4, 1e-3, 1e-2, 0.1, 1])
    np.testing.assert_array_equal(parse_vary(str(axis), Adam()).values, axis.values)
    assert parse_vary("beta1=0:0.5:3", Adam()).values.tolist() == [0, 0.25, 0.5]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ([], "one or two"),
        (["lr"], "NAME=FROM:TO:COUNT"),
        (["beta=0:0.5:3"], "did you mean 'beta"),
        (["lr=a:1:3"], "should be numbers"),
        (["lr=1:0.1:3"], "FROM below TO"),
        (["lr=0.1:inf:3"], "finite"),
        (["lr=0:1:3"], "log scale"),
        (["lr=0.1:1:99999999999"], "COUNT"),
        (["lr=0.1:1:3:cubic"], "unknown scale"),
        (["beta1=0:1:3"], "less than 1"),
        (["warmup=0:0.5:3"], "no effect"),
        (["lr=0.1:1:3", "lr=1:2:3"], "twice"),
        (["lr=0.1:1:200", "beta1=0:0.5:200"], "more than the limit"),
    ],
)
def test_bad_requests_are_refused_before_any_work(make, vary, message):
    with pytest.raises(InputError, match=message):
        sweep_stages(make(BLOBS, kind="adam"), vary)


@pytest.mark.parametrize("box", [[-5, 5, -5, 5], [-5e4, 5e4, -5e4, 5e4], [0, 1e-3, 0, 1e-3]])
def test_a_sweep_agrees_with_the_verdicts_whatever_the_decay_and_the_box(box):
    experiment = gdsim.load("himmelblau").with_problem(box=box).replace(optimizers=[gdsim.SGD()], steps=200)
    found = gdsim.sweep(experiment, ["weight_decay=0:1:3", "lr=1e-4:1e-2:3"])
    for cell in np.ndindex(3, 3):
        run = gdsim.run(experiment.replace(optimizers=[gdsim.SGD(**found.settings_at(*cell))])).runs[0]
        assert (run.status == "converged") == np.isfinite(found.steps[cell])
    assert 15 <= found.steps[2, 1] <= 30


def test_runs_that_share_a_plateau_have_not_arrived():
    problem = {"dataset": "moons", "hidden": [8], "init": "zeros", "batch_size": 0}
    experiment = gdsim.Experiment(problem=problem, optimizers=[gdsim.SGD()], steps=100)
    assert np.isnan(gdsim.sweep(experiment, ["lr=0.1:1:3"]).steps).all()
