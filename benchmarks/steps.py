"""One optimizer step on a surface, beside torch.optim and a jitted optax step called from Python.

Everyone computes in float64 and keeps each position; `gdsim.run` also records the loss and the evaluations.
PyTorch is timed both with autograd and, for its best case, with gdsim's gradient handed to it.
"""

from collections.abc import Iterator
from functools import partial

import jax
import numpy as np
import optax
import torch

import gdsim
from benchmarks.harness import Row, best_seconds, report

jax.config.update("jax_enable_x64", True)
torch.set_default_dtype(torch.float64)

STEPS = 3000
LR = 1e-4
SURFACES = {
    "rosenbrock": lambda x, y: (1 - x) ** 2 + 100 * (y - x**2) ** 2,
    "beale": lambda x, y: (1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2 + (2.625 - x + x * y**3) ** 2,
    "himmelblau": lambda x, y: (x**2 + y - 11) ** 2 + (x + y**2 - 7) ** 2,
}
RULES = {
    "momentum": (partial(torch.optim.SGD, momentum=0.9), partial(optax.sgd, momentum=0.9)),
    "rmsprop": (torch.optim.RMSprop, partial(optax.rmsprop, decay=0.99, eps_in_sqrt=False)),
    "adam": (torch.optim.Adam, optax.adam),
}


def recorded(experiment):
    return gdsim.run(experiment).runs[0].history["position"][1:]


def stepped(optimizer, surface):
    descent, path = optimizer.start(surface.start, STEPS), []
    for _ in range(STEPS):
        descent.step(surface)
        path.append(descent.w)
    return path


def with_torch(rule, surface, function=None):
    w = torch.tensor(surface.start, requires_grad=True)
    optimizer, position, path = rule([w], lr=LR), w.detach().numpy(), []
    for _ in range(STEPS):
        if function:
            optimizer.zero_grad()
            function(*w).backward()
        else:
            w.grad = torch.from_numpy(surface.gradient(position))
        optimizer.step()
        path.append(position.copy())
    return path


def with_optax(rule, surface, function):
    optimizer = rule(LR)

    @jax.jit
    def step(w, state):
        update, state = optimizer.update(jax.grad(lambda w: function(*w))(w), state)
        return w + update, state

    def descend():
        w, path = jax.numpy.array(surface.start), []
        state = optimizer.init(w)
        for _ in range(STEPS):
            w, state = step(w, state)
            path.append(w)
        w.block_until_ready()
        return path

    return descend


def measure() -> Iterator[Row]:
    for name, function in SURFACES.items():
        for kind, (torch_rule, optax_rule) in RULES.items():
            optimizers = [{"kind": kind, "lr": LR}]
            experiment = gdsim.Experiment(steps=STEPS, problem={"name": name}, optimizers=optimizers)
            surface = experiment.problem.build(0)
            ways = {
                "gdsim.run": partial(recorded, experiment),
                "Stepper": partial(stepped, experiment.optimizers[0], surface),
                "torch with autograd": partial(with_torch, torch_rule, surface, function),
                "torch, gradient given": partial(with_torch, torch_rule, surface),
                "optax": with_optax(optax_rule, surface, function),
            }
            expected, micros = recorded(experiment), {}
            for who, work in ways.items():
                np.testing.assert_allclose(work(), expected, atol=10 * LR, err_msg=who)
                np.testing.assert_allclose(work()[199], expected[199], rtol=1e-9, err_msg=who)
                micros[who] = best_seconds(work) / STEPS * 1e6
                yield Row(f"{kind} on {name}: {who}", micros[who], "µs/step")
            for peer, target in ("torch with autograd", 4), ("torch, gradient given", None), ("optax", 1):
                ratio = micros[peer] / micros["gdsim.run"]
                yield Row(f"{kind} on {name}: gdsim.run against {peer}", ratio, "×", at_least=target)


if __name__ == "__main__":
    report(measure())
