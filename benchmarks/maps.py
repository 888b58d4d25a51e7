"""Basin maps and sweeps of 65,536 runs of 500 steps, beside PyTorch and a warmed-up, jitted JAX loop.

Everyone computes in float64 with the same exact gradient, so the peers pay for no automatic differentiation.
They give only the last positions; gdsim also tests for divergence, finds the minima and times each arrival.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch

import gdsim
from benchmarks.harness import Row, best_seconds, report
from gdsim.expressions import compile_function, variable
from gdsim.studies import basin_stages

jax.config.update("jax_enable_x64", True)
torch.set_default_dtype(torch.float64)

SIZE, STEPS = 256, 500
BASINS = [("himmelblau", "adam", 0.1), ("camel", "momentum", 0.002), ("styblinski-tang", "rmsprop", 0.02)]
SWEEPS = [("bowl", "lr=1e-4:0.1:256"), ("rosenbrock", "lr=1e-6:1e-3:256")]
RULES = {
    "momentum": (partial(torch.optim.SGD, momentum=0.9), partial(optax.sgd, momentum=0.9)),
    "rmsprop": (torch.optim.RMSprop, partial(optax.rmsprop, decay=0.99, eps_in_sqrt=False)),
    "adam": (torch.optim.Adam, optax.adam),
}
# The peak that getrusage gives would include the process that this one was forked from.
PEAK_MEMORY = """
import re, gdsim
gdsim.basins(gdsim.load("himmelblau").replace(steps=500, optimizers=[gdsim.Adam(lr=0.1)]), 1024)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def experiment_on(name, **optimizer):
    return gdsim.Experiment.parse({"steps": STEPS, "problem": {"name": name}, "optimizers": [optimizer]})


def gradient_of(surface):
    """For a polynomial this is plain operators, which work on any library's arrays."""
    return compile_function(surface.formula.gradient, [*map(variable, surface.names)], "array")


def torch_basins(rule, lr, gradient, starts):
    w = torch.tensor(starts)
    optimizer = rule([w], lr=lr)
    for _ in range(STEPS):
        w.grad = torch.stack(gradient(*w))
        optimizer.step()
    return w.numpy()


def torch_sweep(gradient, starts, lr, momentum):
    w, lr, momentum = map(torch.tensor, (starts, lr, momentum))
    m = torch.zeros_like(w)
    for _ in range(STEPS):
        m = torch.stack(gradient(*w)).addcmul_(m, momentum)
        w.addcmul_(m, lr, value=-1)
    return w.numpy()


def jax_loop(make_optimizer, gradient):
    @jax.jit
    def descend(starts, *settings):
        optimizer = make_optimizer(*settings)

        def step(_, carry):
            w, state = carry
            updates, state = optimizer.update(gradient(*w), state)
            return optax.apply_updates(w, updates), state

        return jax.lax.fori_loop(0, STEPS, step, (tuple(starts), optimizer.init(tuple(starts))))[0]

    return lambda *arguments: np.array(descend(*map(jnp.asarray, arguments)))


def optax_sweep(lr, momentum):
    return optax.chain(optax.trace(momentum), optax.scale(-lr))


def with_engine(engine, study):
    with patch.dict(os.environ, GDSIM_ENGINE=engine):
        return study()


def race(what, study, in_torch, in_jax):
    engines = {
        "NumPy": partial(with_engine, "numpy", study),
        "numba": partial(with_engine, "numba", study),
        "PyTorch": in_torch,
        "JAX": in_jax,
    }
    times = {name: best_seconds(work) for name, work in engines.items()}
    for name, taken in times.items():
        yield Row(f"{what}: {name}", 1e3 * taken, "ms")
    yield Row(f"{what}: NumPy's speed against PyTorch", times["PyTorch"] / times["NumPy"], "×", at_least=1)
    yield Row(f"{what}: numba's speed against JAX", times["JAX"] / times["numba"], "×", at_least=2)


def measure_basins(name, kind, lr):
    experiment = experiment_on(name, kind=kind, lr=lr)
    surface, study = experiment.problem.build(0), partial(gdsim.basins, experiment, SIZE)
    found = with_engine("numpy", study)
    assert (found.labels == with_engine("numba", study).labels).mean() > 0.999
    starts = np.array([found.start_at(*cell) for cell in np.ndindex(SIZE, SIZE)]).T.copy()
    in_torch = partial(torch_basins, RULES[kind][0], lr, gradient_of(surface), starts)
    in_jax = partial(jax_loop(partial(RULES[kind][1], lr), gradient_of(surface)), starts)
    labels = found.labels.ravel()
    for ends in (in_torch(), in_jax()):
        nearest = np.linalg.norm(ends.T[:, None] - found.minima, axis=2).argmin(axis=1)
        assert (nearest == labels)[labels >= 0].mean() > 0.999
    yield from race(f"Basins, {kind} on {name}", study, in_torch, in_jax)
    first = partial(with_engine, "numpy", lambda: next(basin_stages(experiment, SIZE)))
    yield Row(f"Basins, {kind} on {name}: first picture, NumPy", 1e3 * best_seconds(first), "ms", at_most=50)


def measure_sweep(name, rates):
    experiment = experiment_on(name, kind="momentum")
    surface = experiment.problem.build(0)
    study = partial(gdsim.sweep, experiment, [rates, f"momentum=0:0.99:{SIZE}"])
    found = with_engine("numpy", study)
    np.testing.assert_array_equal(found.loss, with_engine("numba", study).loss)
    settings = [grid.ravel() for grid in np.meshgrid(*(axis.values for axis in found.axes))]
    starts = surface.start[:, None].repeat(SIZE**2, axis=1)
    in_torch = partial(torch_sweep, gradient_of(surface), starts, *settings)
    in_jax = partial(jax_loop(optax_sweep, gradient_of(surface)), starts, *settings)
    for ends in (in_torch(), in_jax()):
        assert np.isclose(surface.value(ends), found.loss.ravel())[~found.diverged.ravel()].mean() > 0.99
    yield from race(f"Sweep, lr × momentum on {name}", study, in_torch, in_jax)


def measure() -> Iterator[Row]:
    for case in BASINS:
        yield from measure_basins(*case)
    for case in SWEEPS:
        yield from measure_sweep(*case)
    if sys.platform == "linux":
        kilobytes = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY]))
        yield Row("Peak memory of a 1024 × 1024 basin map", kilobytes / 1e3, "MB", at_most=500)


if __name__ == "__main__":
    report(measure())
