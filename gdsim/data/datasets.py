"""The built-in data: generated shapes and curves, scikit-learn's bundled sets, and drawn points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from gdsim.data.samples import Samples, Task, Variable
from gdsim.settings import Array

Generator = Callable[[int, float, int], tuple[Array, Array]]


@dataclass(frozen=True)
class Dataset:
    title: str
    description: str
    task: Task
    model: Literal["linear", "logistic", "mlp"]
    generate: Generator | None = None
    size: int = 1000
    noise: float = 0.1
    data_seed: int = 0


def _blobs(size: int, noise: float, seed: int) -> tuple[Array, Array]:
    from sklearn.datasets import make_blobs

    return make_blobs(size, n_features=2, centers=2, cluster_std=noise, random_state=seed)


def _moons(size: int, noise: float, seed: int) -> tuple[Array, Array]:
    from sklearn.datasets import make_moons

    return make_moons(size, noise=noise, random_state=seed)


def _circles(size: int, noise: float, seed: int) -> tuple[Array, Array]:
    from sklearn.datasets import make_circles

    return make_circles(size, noise=noise, factor=0.5, random_state=seed)


def _xor(size: int, noise: float, seed: int) -> tuple[Array, Array]:
    random = np.random.default_rng(seed)
    points = random.uniform(-1, 1, (size, 2))
    return points + random.normal(0, noise, (size, 2)), (points.prod(axis=1) < 0).astype(int)


def _spirals(size: int, noise: float, seed: int) -> tuple[Array, Array]:
    random = np.random.default_rng(seed)
    arm = np.arange(size) % 2
    radius = np.sqrt(random.uniform(0.01, 1, size))
    angle = np.pi * (3 * radius + arm)
    points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    return points + random.normal(0, noise, (size, 2)), arm


def _curve(f: Callable[[Array], Array], size: int, noise: float, seed: int) -> tuple[Array, Array]:
    random = np.random.default_rng(seed)
    x = random.uniform(-3, 3, size)
    return x[:, None], f(x) + random.normal(0, noise, size)


_line = partial(_curve, lambda x: 2 * x + 1)
_parabola = partial(_curve, lambda x: x * x - x - 2)
_sine = partial(_curve, lambda x: np.sin(2 * x))
_step = partial(_curve, np.sign)

_CLASSES: Task = "classification"
_VALUES: Task = "regression"

DATASETS = {
    "blobs": Dataset("Blobs", "Two clouds that a line can part.", _CLASSES, "logistic", _blobs, 12000, 2, 2),
    "moons": Dataset("Moons", "Two interlocking half circles.", _CLASSES, "mlp", _moons, 5000, 0.1, 42),
    "circles": Dataset("Circles", "One ring inside another.", _CLASSES, "mlp", _circles),
    "xor": Dataset("XOR", "Opposite quadrants share a class.", _CLASSES, "mlp", _xor, noise=0.05),
    "spirals": Dataset("Spirals", "Two arms wound round each other.", _CLASSES, "mlp", _spirals, noise=0.04),
    "line": Dataset("Line", "y = 2x + 1, with noise.", _VALUES, "linear", _line, 200, 1),
    "parabola": Dataset("Parabola", "y = x² − x − 2, with noise.", _VALUES, "mlp", _parabola, 400, 0.7),
    "sine": Dataset("Sine", "y = sin 2x, with noise.", _VALUES, "mlp", _sine, 400, 0.15),
    "step": Dataset("Step", "y jumps from −1 to 1, with noise.", _VALUES, "mlp", _step, 400, 0.15),
    "iris": Dataset("Iris", "150 flowers of 3 species; 4 measurements.", _CLASSES, "logistic"),
    "wine": Dataset("Wine", "178 wines of 3 cultivars; 13 measurements.", _CLASSES, "logistic"),
    "breast-cancer": Dataset("Breast cancer", "569 tumours of 2 kinds; 30 features.", _CLASSES, "logistic"),
    "digits": Dataset("Digits", "1,797 handwritten digits of 8 × 8 pixels.", _CLASSES, "mlp"),
    "diabetes": Dataset("Diabetes", "The disease after a year in 442 patients.", _VALUES, "linear"),
    "drawn": Dataset("Drawn points", "Points that you draw with the mouse.", _CLASSES, "mlp"),
}
GENERATED = tuple(name for name, dataset in DATASETS.items() if dataset.generate)
_BUNDLED_TARGETS = {
    "iris": "species",
    "wine": "cultivar",
    "breast-cancer": "diagnosis",
    "digits": "digit",
    "diabetes": "progression",
}


def built_in(name: str, size: int, noise: float, seed: int) -> Samples:
    dataset = DATASETS[name]
    if dataset.generate is None:
        return _bundled(name)
    inputs, targets = dataset.generate(size, noise, seed)
    if dataset.task == "regression":
        return _samples(["x"], inputs, Variable("y", targets))
    return _samples(["x", "y"], inputs, Variable("class", targets, ("0", "1")))


def drawn(points: Sequence[tuple[float, float, int]]) -> Samples:
    table = np.array(points, dtype=float).reshape(-1, 3)
    labels = table[:, 2].astype(int)
    classes = tuple(map(str, range(labels.max(initial=1) + 1)))
    return _samples(["x", "y"], table[:, :2], Variable("class", labels, classes))


def _bundled(name: str) -> Samples:
    from sklearn import datasets

    load = getattr(datasets, "load_" + name.replace("-", "_"))
    bunch = load(scaled=False) if name == "diabetes" else load()
    classes = tuple(map(str, bunch.get("target_names", ())))
    return _samples(bunch.feature_names, bunch.data, Variable(_BUNDLED_TARGETS[name], bunch.target, classes))


def _samples(names: Sequence[str], inputs: Array, target: Variable) -> Samples:
    features = [Variable(str(name), values) for name, values in zip(names, inputs.T, strict=True)]
    return Samples(features, target, np.arange(1, len(inputs) + 1))
