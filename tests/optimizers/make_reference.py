"""Write reference.json: where other people's implementations are after 15 and 200 steps.

    pip install -e ".[peers]" adabelief-pytorch lion-pytorch prodigyopt qhoptim schedulefree sophia-opt
    python -m tests.optimizers.make_reference

A setting that a case leaves out is left to each side's own default, so the defaults are compared too.
"""

import json
import math
from functools import partial
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import jax
import numpy as np
import optax
import torch
from adabelief_pytorch import AdaBelief
from lion_pytorch import Lion
from prodigyopt import Prodigy
from qhoptim.pyt import QHM, QHAdam
from schedulefree import AdamWScheduleFree
from sophia_opt import SophiaG
from torch import optim
from torch.optim import lr_scheduler

from gdsim.optimizers.large_models import random_signs
from tests.optimizers.objectives import OBJECTIVES

STEPS = 200
KEPT = (15, STEPS)


def torch_path(make, objective, scheduler=None, clip=0, decay=0):
    # PyTorch keeps a layer as (outputs, inputs), and its Muon takes only matrices.
    ends = np.cumsum([math.prod(shape) for shape in objective.shapes])[:-1]

    def blocks(flat):
        parts = zip(np.split(flat, ends), objective.shapes, strict=True)
        return [torch.tensor(part.reshape(shape[0], -1).T.copy()) for part, shape in parts]

    def position():
        return np.concatenate([weight.detach().numpy().T for weight in weights], axis=None)

    def closure(batch):
        w = position()
        for weight, gradient in zip(weights, blocks(batch.gradient(w) + decay * w), strict=True):
            weight.grad = gradient
        if clip:
            torch.nn.utils.clip_grad_norm_(weights, clip)
        return torch.tensor(batch.value(w))

    weights = [block.requires_grad_() for block in blocks(objective.start)]
    optimizer = make(weights)
    schedule = scheduler and scheduler(optimizer)
    curvature = 0
    for t in range(1, STEPS + 1):
        batch = objective.at_step(t)
        if isinstance(optimizer, SophiaG) and t % 10 == 1:
            # The package leaves the estimate of curvature to its caller: this is the paper's Hutchinson one.
            probe = random_signs(t, len(objective.start))
            curvature = 0.99 * curvature + 0.01 * probe * batch.hessian_vector(position(), probe)
            closure(batch)
            optimizer.update_hessian()
            for weight, block in zip(weights, blocks(np.maximum(curvature, 0)), strict=True):
                optimizer.state[weight]["hessian"] = block
        getattr(optimizer, "train", bool)()
        optimizer.step(partial(closure, batch), **({"bs": 1} if isinstance(optimizer, SophiaG) else {}))
        getattr(optimizer, "eval", bool)()
        if schedule and t < STEPS:
            schedule.step()
        yield position()


def optax_path(rule, objective):
    w = objective.start
    rule = optax.with_extra_args_support(rule)
    state = rule.init(w)
    for t in range(1, STEPS + 1):
        update, state = rule.update(objective.at_step(t).gradient(w), state, w)
        w = w + np.asarray(update)
        yield w


def optax_backtracking_path(objective):
    search = optax.scale_by_backtracking_linesearch(50, decrease_factor=0.5, increase_factor=math.inf)
    w = objective.start
    for t in range(1, STEPS + 1):
        batch = objective.at_step(t)
        g = batch.gradient(w)
        with jax.disable_jit():
            update, _ = search.update(
                -g, search.init(w), w, value=batch.value(w), grad=g, value_fn=partial(_as_jax, batch.value)
            )
        w = w + np.asarray(update)
        yield w


def _as_jax(function, w):
    return jax.numpy.asarray(function(np.asarray(w)))


def cases():
    """Each is the source, gdsim's settings, and a function from an objective to the source's path."""

    def by(make, scheduler=None, clip=0, decay=0, **settings):
        return partial(torch_path, partial(make, **settings), scheduler=scheduler, clip=clip, decay=decay)

    def case(source, kind, path, **settings):
        return source, {"kind": kind} | settings, path

    pytorch = partial(case, "torch")
    betas = {"beta1": 0.8, "beta2": 0.95}
    tuned = {"lr": 0.005, "eps": 1e-3, "weight_decay": 0.05}
    adams = {"adam": optim.Adam, "adamw": optim.AdamW, "adamax": optim.Adamax, "nadam": optim.NAdam}
    adams |= {"radam": optim.RAdam, "amsgrad": partial(optim.Adam, amsgrad=True)}
    for kind, make in adams.items():
        yield pytorch(kind, by(make))
        yield pytorch(kind, by(make, betas=(0.8, 0.95), **tuned), **betas, **tuned)
    for kind, make, rho in (("adagrad", optim.Adagrad, ""), ("adadelta", optim.Adadelta, "rho")):
        yield pytorch(kind, by(make))
        yield pytorch(
            kind, by(make, **tuned, **{rho: 0.8} if rho else {}), **tuned, **{rho: 0.8} if rho else {}
        )
    yield pytorch("rmsprop", by(optim.RMSprop))
    yield pytorch("rmsprop", by(optim.RMSprop, alpha=0.8, **tuned), rho=0.8, **tuned)
    yield pytorch("sgd", by(optim.SGD))
    yield pytorch(
        "sgd", by(optim.SGD, clip=0.3, lr=0.05, weight_decay=0.1), clip=0.3, lr=0.05, weight_decay=0.1
    )
    yield pytorch("adamw", by(optim.AdamW, clip=0.3), clip=0.3)
    yield pytorch("momentum", by(optim.SGD, momentum=0.9))
    yield pytorch("nesterov", by(optim.SGD, momentum=0.9, nesterov=True), form="shifted")
    yield pytorch("rprop", by(optim.Rprop))
    strides = {"shrink": 0.4, "grow": 1.1, "min_stride": 1e-3, "max_stride": 0.02}
    yield pytorch("rprop", by(optim.Rprop, etas=(0.4, 1.1), step_sizes=(1e-3, 0.02)), **strides)
    yield pytorch("muon", by(optim.Muon))
    yield pytorch(
        "muon", by(optim.Muon, lr=0.004, momentum=0.8, ns_steps=3), lr=0.004, momentum=0.8, iterations=3
    )
    yield pytorch("nadam", by(optim.NAdam, momentum_decay=1.0), convention="keras")
    one_iteration = partial(optim.LBFGS, max_iter=1, tolerance_grad=0, tolerance_change=0)
    yield pytorch("lbfgs", by(one_iteration, decay=0.05), search="none", weight_decay=0.05)
    yield pytorch(
        "lbfgs",
        by(one_iteration, decay=0.05, lr=0.5, history_size=5),
        search="none",
        lr=0.5,
        history=5,
        weight_decay=0.05,
    )

    drop = partial(lr_scheduler.StepLR, step_size=30, gamma=0.5)
    schedulers = {
        "step": drop,
        "exponential": partial(lr_scheduler.ExponentialLR, gamma=0.5 ** (1 / 30)),
        "cosine": partial(lr_scheduler.CosineAnnealingLR, T_max=STEPS),
        "one-cycle": partial(lr_scheduler.OneCycleLR, max_lr=1e-3, total_steps=STEPS, cycle_momentum=False),
    }
    for schedule, scheduler in schedulers.items():
        yield pytorch("momentum", by(optim.SGD, scheduler, momentum=0.9), schedule=schedule)
    yield pytorch("adamw", by(optim.AdamW, schedulers["one-cycle"]), schedule="one-cycle")
    yield pytorch(
        "nesterov", by(optim.SGD, drop, momentum=0.9, nesterov=True), form="shifted", schedule="step"
    )

    def by_optax(kind, rule, **settings):
        return case("optax", kind, partial(optax_path, rule), **settings)

    warm = optax.warmup_cosine_decay_schedule(0, 0.005, STEPS // 10, STEPS + 1)
    yield by_optax(
        "adam", optax.adam(lambda count: warm(count + np.int64(1))), lr=0.005, schedule="warmup-cosine"
    )
    steps_inside = optax.chain(optax.sgd(lambda count: 1e-3 * 0.5 ** (int(count) // 30)), optax.trace(0.9))
    yield by_optax("momentum", steps_inside, convention="paper", schedule="step")
    yield by_optax("rmsprop", optax.rmsprop(0.005, eps=1e-3), convention="keras", lr=0.005, rho=0.9, eps=1e-3)
    yield by_optax("amsgrad", optax.amsgrad(0.01), convention="optax", lr=0.01)
    yield by_optax("nadam", optax.nadam(2e-3), convention="optax")
    yield case("optax", "line-search", optax_backtracking_path, search="backtracking")

    slow = {"lr": 0.003, "weight_decay": 0.1}
    belief = partial(AdaBelief, rectify=False, print_change_log=False)
    for source, kind, make in (
        ("adabelief-pytorch", "adabelief", belief),
        ("lion-pytorch", "lion", Lion),
        ("schedulefree", "schedule-free", AdamWScheduleFree),
        ("sophia-opt", "sophia", partial(SophiaG, weight_decay=0)),
        ("qhoptim", "qhm", partial(QHM, lr=0.01, momentum=0.999, nu=0.7)),
    ):
        yield case(source, kind, by(make))
        yield case(source, kind, by(make, **slow), **slow)
    yield case("schedulefree", "schedule-free", by(AdamWScheduleFree, drop), schedule="step")
    yield case("sophia-opt", "sophia", by(SophiaG, rho=100, **slow), rho=100, **slow)
    yield case("qhoptim", "qhadam", by(QHAdam, nus=(0.7, 1), betas=(0.995, 0.999)))
    yield case("qhoptim", "qhadam", by(QHAdam, nus=(0.6, 0.8), betas=(0.8, 0.95)), nu1=0.6, nu2=0.8, **betas)
    yield case("prodigyopt", "prodigy", by(Prodigy))
    yield case(
        "prodigyopt",
        "prodigy",
        by(Prodigy, lr=0.5, d0=1e-3, weight_decay=0.1),
        lr=0.5,
        d0=1e-3,
        weight_decay=0.1,
    )


def main():
    torch.set_default_dtype(torch.float64)
    jax.config.update("jax_enable_x64", True)
    rows = []
    for source, settings, path in cases():
        # PyTorch's L-BFGS is not meant for minibatches.
        for name in ("valley", "whole network" if settings["kind"] == "lbfgs" else "network"):
            # PyTorch's Muon rounds to bfloat16, which would hide any error below 1 %.
            with patch.object(torch, "bfloat16", torch.float64):
                points = list(path(OBJECTIVES[name]))
            after = {t: [round(x, 12) for x in points[t - 1].tolist()] for t in KEPT}
            row = {"source": source, "version": version(source).partition("+")[0], "settings": settings}
            rows.append(json.dumps(row | {"objective": name, "after": after}, allow_nan=False))
    Path(__file__).with_name("reference.json").write_text("[\n" + ",\n".join(rows) + "\n]\n")


if __name__ == "__main__":
    main()
