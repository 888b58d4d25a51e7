"""Training beside scikit-learn and PyTorch, and loading a large table.

Everyone computes in float64, shuffles each epoch and has the data in memory; PyTorch shares the start.
The shuffles differ, so the losses reached are compared loosely. gdsim's time includes its final metrics.
"""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, linear

import gdsim
from benchmarks.harness import Row, best_seconds, report, seconds

torch.set_default_dtype(torch.float64)
warnings.simplefilter("ignore", ConvergenceWarning)

TORCH_RULES = {
    "sgd": torch.optim.SGD,
    "momentum": partial(torch.optim.SGD, momentum=0.9),
    "nesterov": partial(torch.optim.SGD, momentum=0.9, nesterov=True),
    "adagrad": torch.optim.Adagrad,
    "rmsprop": partial(torch.optim.RMSprop, alpha=0.95),
    "adam": torch.optim.Adam,
}


def with_gdsim(experiment):
    return [run.loss for run in gdsim.run(experiment).runs]


def with_torch(experiment, problem):
    inputs, targets = torch.tensor(problem.data.train_inputs), torch.tensor(problem.data.train_targets)
    blocks = np.split(problem.start, np.cumsum([np.prod(shape) for shape in problem.shapes])[:-1])
    is_network = problem.model == "mlp"
    targets = targets if is_network else targets.double()
    torch.manual_seed(0)

    def loss(weights, x, y):
        outputs = linear(x, *weights[:2])
        if is_network:
            return cross_entropy(linear(outputs.relu(), *weights[2:]), y)
        return binary_cross_entropy_with_logits(outputs[:, 0], y)

    losses = []
    for rule in experiment.optimizers:
        shaped = [block.reshape(shape).T.copy() for block, shape in zip(blocks, problem.shapes, strict=True)]
        weights = [torch.tensor(block, requires_grad=True) for block in shaped]
        optimizer = TORCH_RULES[rule.kind](weights, lr=rule.lr)
        for _ in range(experiment.epochs):
            order, size = torch.randperm(len(inputs)), problem.settings.batch_size
            for x, y in zip(inputs[order].split(size), targets[order].split(size), strict=True):
                optimizer.zero_grad()
                loss(weights, x, y).backward()
                optimizer.step()
        losses.append(loss(weights, inputs, targets).item())
    return losses


def with_scikit_learn(experiment, problem):
    settings, data = problem.settings, problem.data
    model = MLPClassifier(
        settings.hidden,
        alpha=0,
        batch_size=settings.batch_size,
        learning_rate_init=experiment.optimizers[0].lr,
        max_iter=experiment.epochs,
        n_iter_no_change=experiment.epochs,
        random_state=0,
    ).fit(data.train_inputs, data.train_targets)
    return [log_loss(data.train_targets, model.predict_proba(data.train_inputs))]


def race(name, experiment, tolerance, *peers) -> Iterator[Row]:
    problem = experiment.problem.build(experiment.seed)
    steps = experiment.epochs * problem.steps_per_epoch * len(experiment.optimizers)
    ours = best_seconds(partial(with_gdsim, experiment))
    yield Row(f"{name}: gdsim", steps / ours, "steps/s")
    for who, train, target in peers:
        np.testing.assert_allclose(train(experiment, problem), with_gdsim(experiment), atol=tolerance)
        theirs = best_seconds(partial(train, experiment, problem), repeats=2)
        yield Row(f"{name}: {who}", steps / theirs, "steps/s")
        yield Row(f"{name}: gdsim against {who}", theirs / ours, "×", at_least=target)


def network(dataset, epochs, hidden=100):
    problem = {"dataset": dataset, "hidden": [hidden], "batch_size": 50}
    return gdsim.Experiment(epochs=epochs, problem=problem, optimizers=[gdsim.Adam(lr=0.01)])


def loading(rows) -> Row:
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, 8))
    with tempfile.TemporaryDirectory() as folder:
        file, table = Path(folder, "large.csv"), np.column_stack([numbers, numbers[:, 0] > 0])
        np.savetxt(file, table, "%.6g", ",", header="a,b,c,d,e,f,g,h,class", comments="")
        settings = gdsim.Experiment(problem={"file": str(file)}).problem
        taken = seconds(settings.build)
        assert settings.build().data.rows == rows
    return Row(f"Loading {rows:,} rows of 9 columns", taken, "s", at_most=10)


def measure() -> Iterator[Row]:
    sklearn, pytorch = ("MLPClassifier", with_scikit_learn), ("PyTorch", with_torch)
    yield from race("Moons 2-100-2", network("moons", 40), 0.01, (*sklearn, 4), (*pytorch, 6))
    yield from race("Digits 64-100-10", network("digits", 40), 0.01, (*sklearn, 2.5), (*pytorch, None))
    yield from race("Moons 2-1000-2", network("moons", 20, 1000), 0.02, (*sklearn, None), (*pytorch, None))
    yield from race("Logistic race of six", gdsim.load("classic-logistic-race"), 0.002, (*pytorch, 10))
    yield loading(100_000)
    yield loading(1_000_000)


if __name__ == "__main__":
    report(measure())
