"""Seeded cases for the audit of verdicts. Each has its loss written again, in unit coordinates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import gdsim

FUNCTIONS = {name: getattr(np, name) for name in ("sin", "cos", "exp", "log", "tanh", "sqrt", "abs")}
FUNCTIONS |= {"relu": lambda x: np.maximum(x, 0), "max": np.maximum}
KINDS = [
    "sgd",
    "sgd",
    "momentum",
    "nesterov",
    "adam",
    "rmsprop",
    "adagrad",
    "adadelta",
    "rprop",
    "newton",
    "lbfgs",
]
# {k} is a random number from 1 to 30.
SHAPES = [
    "U**2 + {k}*V**2",
    "(U + V)**2 + {k}*(U - 2*V)**2",
    "(U - 2*V)**2",
    "U**4 + {k}*V**2",
    "(1 - U)**2 + {k}*(V - U**2)**2",
    "(U**2 - 1)**2 + 0.3*U + V**2",
    "(U**2 + V**2 - 1)**2",
    "0.1*(U**2 + V**2) + sin(3*U)*cos(2*V)",
    "exp(U + V) + exp(U - V) + exp(-U)",
    "sqrt(1 + U**2 + {k}*V**2)",
    "abs(U) + {k}*abs(V)",
    "abs(U - V) + 0.1*(U + V)**2",
    "max(0, 1 - U) + V**2",
    "(relu(U) - 1)**2 + V**2",
    "-exp(-{k}*(U**2 + V**2))",
    "tanh(3*U)**2 + tanh(3*V)**2",
    "U**2 - V**2",
    "U**2 - V**4",
    "U**2 - V**8",
    "U**2 + V**3",
    "U**2 + (V**2 - 1)**2",
    "U**2 + V/{k}",
    "U**2 + exp(-V)",
]


class Case(NamedTuple):
    experiment: gdsim.Experiment
    # Of the unit coordinates of one point, or of one point in each column.
    loss: Callable
    to_unit: Callable
    # The smallest differences in position and loss that the scaled problem can still express.
    resolution: tuple[float, float]


def _scale(rng):
    return float(10 ** rng.uniform(-9, 9)) if rng.random() < 0.5 else 1.0


def _shift(rng):
    return float(rng.choice([-1, 1]) * 10 ** rng.uniform(0, 9)) if rng.random() < 0.3 else 0.0


def _optimizer(rng, length=1.0, height=1.0, decay=0.0):
    kind = rng.choice(KINDS)
    rate = float(10 ** rng.uniform(-3, 0.3) if rng.random() < 0.9 else 10 ** rng.uniform(-9, -3))
    settings = {"kind": str(kind), "weight_decay": decay * height / length**2}
    if kind == "adadelta" and height == length == 1:
        return settings | {"lr": 10 * rate}
    if kind == "rprop" and length == 1:
        return settings | {"lr": rate}
    if kind in ("adadelta", "rprop"):
        # Their other settings have units too.
        settings["kind"] = kind = "adam"
    if kind in ("adam", "rmsprop", "adagrad"):
        return settings | {"lr": rate * length, "eps": 1e-8 * height / length}
    return settings if kind in ("newton", "lbfgs") else settings | {"lr": rate * length**2 / height}


def surface_case(seed):
    rng = np.random.default_rng([seed, 0])
    k, is_at_the_edge = round(30 ** rng.random(), 2), rng.random() < 0.1
    shape = SHAPES[0 if is_at_the_edge else seed % len(SHAPES)].format(k=k)
    height = _scale(rng)
    # Rates and decays, which scale with length² / height, have limits of their own.
    length = float(np.clip(_scale(rng), (height / 1e6) ** 0.5, min(height * 1e11, 1e11) ** 0.5))
    lift, centre = height * _shift(rng), length * np.array([_shift(rng), _shift(rng)])
    start = rng.uniform(-2, 2, 2) * [1, rng.random() < 0.75]
    # A far start must not loosen what counts as close.
    start[0] *= 10 ** rng.uniform(0, 6) if rng.random() < 0.1 and "exp" not in shape and length < 100 else 1
    decay = 0.1 if not centre.any() and rng.random() < 0.15 else 0.0
    (x, y), code = centre.tolist(), compile(shape, "shape", "eval")
    moved = shape.replace("U", f"((x - {x!r})/{length!r})").replace("V", f"((y - {y!r})/{length!r})")
    problem = {
        "formula": f"{height!r}*({moved}) + {lift!r}".replace("- -", "+ ").replace("+ -", "- "),
        "start": (centre + length * start).tolist(),
        "box": (centre[:, None] + length * 10 ** rng.uniform(0.5, 3) * np.array([-1, 1])).ravel().tolist(),
    }
    optimizer = _optimizer(rng, length, height, decay)
    if is_at_the_edge:
        rate = (1 + rng.choice([-1, 1]) * 10 ** rng.uniform(-3, -0.7)) / (k + decay / 2)
        optimizer = {
            "kind": "sgd",
            "lr": rate * length**2 / height,
            "weight_decay": optimizer["weight_decay"],
        }
    experiment = gdsim.Experiment(
        problem=problem, optimizers=[optimizer], steps=int(10 ** rng.uniform(1.3, 3.3))
    )

    def loss(u):
        return eval(code, FUNCTIONS | {"U": u[0], "V": u[1]}) + decay / 2 * (u[0] ** 2 + u[1] ** 2)

    resolution = 1e-15 * np.abs(centre).max() / length, 1e-15 * abs(lift) / height
    return Case(experiment, loss, lambda w: (w - centre) / length, resolution)


def training_case(seed):
    """A table whose columns are scaled and shifted, and a linear, logistic or small tanh model."""
    rng = np.random.default_rng([seed, 1])
    model, hidden = [("linear", 0), ("logistic", 0), ("mlp", 3)][seed % 3]
    unit = rng.standard_normal((40, 2))
    signal = unit @ rng.standard_normal(2) + (np.sin(2 * unit[:, 0]) if hidden else 0)
    signal += rng.choice([0, 0.3, 1]) * rng.standard_normal(40)
    targets = signal > np.median(signal) if model == "logistic" else signal
    scales = np.array([_scale(rng) ** rng.random() for _ in range(2)])
    table = (unit + np.array([_shift(rng), 0])) * scales
    rows = zip(table.tolist(), np.where(targets, "b", "a") if model == "logistic" else targets, strict=True)
    l2, decay = (float(rng.choice([0, 0, 0, 0.01, 1])) for _ in range(2))
    problem = {
        "table": "p,q,target\n" + "".join(f"{p!r},{q!r},{target}\n" for (p, q), target in rows),
        "model": model,
        "standardize": bool(rng.random() < 0.6),
        "batch_size": int(rng.choice([0, 0, 0, 8])),
        "test_fraction": 0,
        "l2": l2,
    }
    if hidden:
        problem |= {"hidden": [hidden], "activation": "tanh"}
        problem |= {"init": "zeros"} if rng.random() < 0.15 else {}
    experiment = gdsim.Experiment(
        problem=problem, optimizers=[_optimizer(rng, decay=decay)], steps=int(10 ** rng.uniform(1.3, 3))
    )
    data = experiment.problem.build(0).data
    x, y = data.train_inputs, np.ravel(data.train_targets)
    mean, spread, width = x.mean(axis=0), x.std(axis=0), hidden or 1
    standard = (x - mean) / spread

    def to_unit(w):
        first = w[: 2 * width].reshape(2, width)
        bias = w[2 * width : 3 * width] + mean @ first
        return np.concatenate([(first * spread[:, None]).ravel(), bias, w[3 * width :]])

    def loss(u):
        if u.ndim == 2:
            return np.array([loss(column) for column in u.T])
        first, bias, rest = u[: 2 * width].reshape(2, width), u[2 * width : 3 * width], u[3 * width :]
        z = standard @ first + bias
        z = np.tanh(z) @ rest[:-1] + rest[-1] if hidden else z[:, 0]
        fit = np.logaddexp(0, np.where(y, -z, z)).mean() if model == "logistic" else np.mean((z - y) ** 2) / 2
        raw = first / spread[:, None]
        weights = (raw**2).sum() + (rest[:-1] ** 2).sum()
        biases = ((bias - mean @ raw) ** 2).sum() + (rest[-1:] ** 2).sum()
        return fit + (l2 + decay) / 2 * weights + decay / 2 * biases

    return Case(experiment, loss, to_unit, (1e-15 * np.abs(mean / spread).max(),) * 2)
