import subprocess
import sys
import threading

import numpy as np
import pytest

from gdsim.engine import compiler as engines
from gdsim.engine.tracing import NOISE, STEP, STEPS, Structure, Untraceable, trace
from gdsim.errors import InputError
from gdsim.expressions import compile_function, variable
from gdsim.optimizers import SGD, Adam, Momentum, Nesterov
from gdsim.optimizers.registry import BUILT_IN
from gdsim.problems.surface import SurfaceSettings
from gdsim.simulation import run
from gdsim.studies import basins, sweep

UNTRACEABLE = {"sophia", "muon", "line-search", "conjugate-gradient", "newton", "lbfgs"}
SURFACE = SurfaceSettings(formula="a (x^2 + y - 11)^2 / 9 + (x + y^2 - 7)^2", noise=0.5).build(3)
SCHEDULES = ("step", "exponential", "cosine", "warmup-cosine", "one-cycle")


@pytest.mark.parametrize(
    "optimizer",
    [
        *(rule(lr=0.003) for kind, rule in BUILT_IN.items() if kind not in UNTRACEABLE),
        *(Adam(schedule=schedule, lr_every=7) for schedule in SCHEDULES),
        Nesterov(form="difference", clip=5.0, weight_decay=0.1),
    ],
    ids=lambda optimizer: f"{optimizer.kind}-{optimizer.schedule}",
)
def test_a_trace_does_the_rules_arithmetic_to_the_bit(optimizer):
    step = trace(Structure.of(optimizer), SURFACE.formula, noisy=True)
    before, after = (
        sum(step.memory.values(), step.position),
        sum(step.next_memory.values(), step.next_position),
    )
    inputs = [*before, *step.settings.values(), variable("a"), STEP, STEPS, *NOISE]
    advance = compile_function(after, inputs, "scalar")
    stepper = optimizer.start(SURFACE.start, 30)
    state = np.hstack([stepper.w, *stepper.memory.values()]).tolist()
    for t in range(1, 31):
        state = advance(
            *state, *(getattr(optimizer, name) for name in step.settings), 1.0, t, 30, *SURFACE.noise_at(t)
        )
        stepper.step(SURFACE.objective(t))
    assert list(state[:2]) == stepper.w.tolist()
    assert stepper.gradients == 30 * step.gradients


@pytest.mark.parametrize("delta", ["-g if g[0] > 0 else g", "-g * np.random.rand()", "-np.cumsum(g)"])
def test_what_is_not_plain_arithmetic_is_untraceable(plugin, delta):
    with pytest.raises(Untraceable):
        trace(Structure.of(plugin(delta)()), SURFACE.formula)


def test_sliders_leave_the_structure_alone():
    assert Structure.of(Momentum(lr=1.0, clip=1.0)) == Structure.of(
        Momentum(momentum=0.1, clip=2.0, label="a")
    )
    assert Structure.of(Momentum()) != Structure.of(Momentum(convention="paper"))


def with_both_engines(monkeypatch, study):
    pytest.importorskip("numba")
    plain = study()
    monkeypatch.setenv("GDSIM_ENGINE", "numba")
    monkeypatch.setattr("gdsim.engine.batch_loop.BatchRun._with_numpy", None)
    return plain, study()


@pytest.mark.parametrize(
    ("problem", "optimizer"),
    [
        ("himmelblau", {"kind": "adam", "lr": 0.2}),
        (
            {"formula": "x - a log(x) + floor(x) / 9", "noise": 0.1},
            {"kind": "nesterov", "lr": 0.05, "clip": 3.0},
        ),
    ],
)
def test_both_engines_give_the_same_basins(make, monkeypatch, problem, optimizer):
    plain, compiled = with_both_engines(monkeypatch, lambda: basins(make(problem, **optimizer), 50))
    assert len(plain.minima)
    np.testing.assert_array_equal(plain.labels, compiled.labels)
    np.testing.assert_array_equal(plain.steps, compiled.steps)


def test_both_engines_give_the_same_sweep(make, monkeypatch):
    experiment = make("rosenbrock", kind="momentum", schedule="step", earlier=[{"lr": 1e-4, "until": 9}])
    vary = ["lr=1e-5:0.1:300", "momentum=0:0.99:5"]
    plain, compiled = with_both_engines(monkeypatch, lambda: sweep(experiment, vary))
    assert 0 < plain.diverged.mean() < 1
    np.testing.assert_array_equal(plain.loss, compiled.loss)


def test_both_engines_see_a_run_diverge_that_would_come_back(make, monkeypatch):
    experiment = make(
        "|x|", 100, kind="sgd", lr=0.1, earlier=[{"lr": 0.0, "until": 50}, {"lr": 6e3, "until": 52}]
    )
    assert run(experiment).runs[0].steps == 51
    assert [found.diverged for found in with_both_engines(monkeypatch, lambda: basins(experiment, 4))] == [
        1,
        1,
    ]


def test_numpy_serves_until_the_kernel_is_ready(make, monkeypatch):
    pytest.importorskip("numba")
    monkeypatch.setenv("GDSIM_ENGINE", "auto")
    monkeypatch.setattr(engines, "PATIENCE_SECONDS", 0)
    experiment = make("x^2 + 7y^2", kind="sgd", lr=0.05)
    first = basins(experiment, 8)
    for thread in threading.enumerate():
        if thread.name == engines.COMPILER:
            thread.join()
    assert engines.engine_for(SGD(lr=0.7), experiment.problem.build(0), ()).kernel
    np.testing.assert_array_equal(basins(experiment, 8).steps, first.steps)


def test_exiting_in_the_middle_of_a_compile_is_quiet(monkeypatch):
    pytest.importorskip("numba")
    monkeypatch.setenv("GDSIM_ENGINE", "auto")
    program = """
import threading
from llvmlite.binding import ffi
from gdsim.engine import compiler as engines
from gdsim.studies import basins
inside = threading.Event()
ffi.register_lock_callback(lambda: threading.current_thread().daemon and inside.set(), lambda: None)
engines.PATIENCE_SECONDS = 0
basins("bowl", 4)
raise SystemExit(7 if inside.wait(60) else 1)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (7, "")


def test_an_unknown_engine_is_refused(monkeypatch):
    monkeypatch.setenv("GDSIM_ENGINE", "nunba")
    with pytest.raises(InputError, match="did you mean 'numba'"):
        basins("bowl", 4)
